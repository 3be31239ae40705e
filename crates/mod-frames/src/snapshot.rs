//! What `krait.snapshot` cannot do in Python: read and make the state of generators and of `itertools`' iterators.
//!
//! Invariant: the caller's `absent` stands for an unbound variable or a null, in both directions.

use krait_mod_collections::saved_iterators;
use krait_object::prelude::*;
use krait_vm::saved::{self, Suspension};
use krait_vm::{AsyncGenerator, Code, Function};

const CLOSED: usize = 1;
const AWAITED: usize = 2;

#[py_functions]
impl Snapshots {
    /// Return a generator's globals and (offset, variables, stack, handled, flags), or None if it has finished.
    fn generator_state(generator: &Obj, absent: &Obj) -> PyResult<Option<(Ref<Dict>, Obj)>> {
        let tuple = |values: Vec<Option<Obj>>| {
            Tuple::from_vec(values.into_iter().map(|value| value.unwrap_or_else(|| absent.clone())).collect())
        };
        Ok(saved::save(generator)?.map(|(globals, state)| {
            let flags = usize::from(state.closed) * CLOSED + usize::from(state.awaited) * AWAITED;
            (globals, (state.offset, tuple(state.variables), tuple(state.stack), state.handled, flags).into_obj())
        }))
    }

    /// Return a function for restored generators to belong to.
    fn origin(code: Ref<Code>, globals: Ref<Dict>) -> PyResult<Ref<Function>> {
        saved::origin(code, globals)
    }

    /// Return a generator of a function's code, which counts as finished until it is filled.
    fn blank(function: &Ref<Function>) -> PyResult<Obj> {
        saved::blank(function)
    }

    /// Give a blank the state that generator_state() returned.
    fn fill(generator: &Obj, function: &Ref<Function>, state: &Ref<Tuple>, absent: &Obj) -> PyResult<()> {
        let [offset, variables, stack, handled, flags] = state.as_slice() else {
            return Err(value_error!("a generator's state has 5 parts, not {}", state.len()));
        };
        let values = |all: &Obj| -> PyResult<_> {
            Ok(all.parse::<&Ref<Tuple>>()?.iter().map(|value| (!value.is(absent)).then(|| value.clone())).collect())
        };
        let flags: usize = flags.parse()?;
        let state = Suspension {
            offset: offset.parse()?,
            variables: values(variables)?,
            stack: values(stack)?,
            handled: (!handled.is_none()).then(|| handled.parse()).transpose()?,
            closed: flags & CLOSED != 0,
            awaited: flags & AWAITED != 0,
        };
        saved::fill(generator, function, state)
    }

    /// Return the arguments of step() for an asend, athrow or aclose, and None for anything else.
    fn step_parts(step: &Obj) -> Obj {
        saved::step_parts(step).into_obj()
    }

    /// Return an asend, athrow or aclose that has got as far as a saved one.
    fn step(generator: Ref<AsyncGenerator>, argument: Obj, operation: usize, progress: usize) -> PyResult<Obj> {
        saved::step(generator, argument, operation, progress)
    }

    /// Return the state of one of itertools' iterators, and None for anything else.
    fn iterator_state(iterator: &Obj) -> Option<Obj> {
        saved_iterators::save(iterator)
    }

    /// Return an iterator with the state that iterator_state() returned.
    fn iterator(class: &Ref<Type>, state: &Obj) -> PyResult<Obj> {
        saved_iterators::load(class, state)
    }
}
