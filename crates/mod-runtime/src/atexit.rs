//! `atexit`: functions to call when the program ends.
//!
//! Invariant: they run last to first, each once, and one that fails does not stop the others.

use std::rc::Rc;

use krait_object::prelude::*;

pub const MODULE: ModuleDef = ModuleDef {
    name: "atexit",
    doc: "Functions to call when the program ends.",
    init: |module| module.add_functions::<Functions>(),
};

struct Call {
    function: Obj,
    args: Ref<Tuple>,
    keywords: Ref<Dict>,
}

#[derive(Default)]
struct Calls(Guarded<Vec<Rc<Call>>>);

fn calls() -> &'static Guarded<Vec<Rc<Call>>> {
    &interpreter().state::<Calls>().0
}

/// Calls and forgets the registered functions.
pub fn run_exit_functions() {
    let registered = calls().borrow().clone();
    for call in registered.iter().rev() {
        if let Err(error) = call.function.call_with_dict(&call.args, Some(&call.keywords)) {
            interpreter().report_unraisable(error, "Exception ignored in atexit callback", Some(&call.function));
        }
    }
    Functions::_clear();
}

#[py_functions]
impl Functions {
    /// Has func(*args, **kwargs) called when the program ends, and returns func.
    fn register(func: Obj, args: &[Obj], kwargs: Keywords<'_>) -> PyResult<Obj> {
        if !func.is_callable() {
            return Err(type_error!("the first argument must be callable"));
        }
        let call = Call { function: func.clone(), args: Tuple::from_slice(args), keywords: kwargs.to_dict()? };
        calls().borrow_mut().push(Rc::new(call));
        Ok(func)
    }

    /// Cancels every call of a function equal to this one.
    fn unregister(func: &Obj) -> PyResult<()> {
        let registered = calls().borrow().clone();
        for call in registered.iter().rev() {
            if call.function.equals(func)? {
                calls().borrow_mut().retain(|other| !Rc::ptr_eq(other, call));
            }
        }
        Ok(())
    }

    /// Calls and forgets the registered functions.
    fn _run_exitfuncs() {
        run_exit_functions();
    }

    /// Forgets the registered functions.
    fn _clear() {
        calls().replace(Vec::new());
    }

    /// How many calls are registered.
    fn _ncallbacks() -> usize {
        calls().borrow().len()
    }
}
