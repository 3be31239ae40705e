//! Takes a suspended generator apart and puts one together, in the terms of the public bytecode.
//!
//! Invariant: a *blank* is a finished generator whose frame has no `ip`. Only a blank can be filled, and only with
//! a state that fits one of the places where its code rests.

use std::mem::ManuallyDrop;

use krait_object::prelude::*;
use krait_object::value::Word;

use super::asynchronous::{AsyncStep, Operation, Progress};
use super::{AsyncGenerator, Coroutine, Generator, Resumable, create};
use crate::frame::{Frame, HANDLING, State};
use crate::register::Body;
use crate::run::resume::{make_generator, yield_handler};
use crate::{CellObject, Code, Function};

/// All that an unfinished generator holds. An unbound variable, or the null before a call's arguments, is `None`.
pub struct Suspension {
    /// Of the `RETURN_GENERATOR` or `YIELD_VALUE` that ran last.
    pub offset: u32,
    pub variables: Vec<Option<Obj>>,
    /// Where a handler remembers an instruction, this has its offset.
    pub stack: Vec<Option<Obj>>,
    pub handled: Option<Exc>,
    /// An async generator's: whether it has been closed, and whether a step is under way.
    pub closed: bool,
    pub awaited: bool,
}

fn as_resumable(object: &Obj) -> Option<&Resumable> {
    (object.exact::<Generator>().map(|own| &own.0))
        .or_else(|| object.exact::<Coroutine>().map(|own| &own.0))
        .or_else(|| object.exact::<AsyncGenerator>().map(|own| &own.0))
}

fn resumable(object: &Obj) -> PyResult<&Resumable> {
    as_resumable(object).ok_or_else(|| type_error!("expected a generator, not {}", object.class().name()))
}

/// Rewrites the entries of a stack that stand for instructions.
fn convert_positions(code: &Code, offset: u32, stack: &mut [Option<Obj>], convert: impl Fn(usize) -> usize) {
    // The search is slow, and such an entry has an exception or None right above it.
    let may_be_one = |pair: &[Option<Obj>]| match pair {
        [Some(low), Some(high)] => low.tagged_int().is_some() && (high.is_none() || high.is_a::<Exception>()),
        _ => false,
    };
    if stack.windows(2).any(may_be_one) {
        for position in crate::tracing::saved_positions(code, offset) {
            if let Some(Some(value)) = stack.get_mut(position)
                && let Some(number) = value.tagged_int()
            {
                *value = convert(number as usize).into_obj();
            }
        }
    }
}

/// Gives a copy of a frame's stack the offsets that CPython would have there.
pub(crate) fn show_offsets(frame: &Frame, stack: &mut [Option<Obj>]) {
    let (sites, site) = (&frame.body().sites, frame.site());
    convert_positions(frame.code(), site.offset, stack, |index| sites.get(index).unwrap_or(site).offset as usize);
}

pub(crate) fn code_of(generator: &Obj) -> Option<Ref<Code>> {
    as_resumable(generator).map(|own| own.code.clone())
}

/// A generator's globals and state, unless it has finished.
pub fn save(generator: &Obj) -> PyResult<Option<(Ref<Dict>, Suspension)>> {
    let own = resumable(generator)?;
    match own.state() {
        State::Running => return Err(value_error!("it is running")),
        State::Finished => return Ok(None),
        _ => {}
    }
    // SAFETY: the frame is suspended, and no Python code runs here.
    let frame = unsafe { &*own.frame() };
    let (body, site) = (frame.body(), frame.site());
    // SAFETY: these are words that the frame owns: at a yield, that is the whole stack.
    let held = |word: Word| (word != Word::EMPTY).then(|| unsafe { Obj::from_word(word.retain()) });
    // SAFETY: as above.
    let register = |index| held(unsafe { *frame.register(index) });
    let mut stack: Vec<_> = (body.locals..body.locals + usize::from(site.depth)).map(register).collect();
    show_offsets(frame, &mut stack);
    let state = Suspension {
        offset: site.offset,
        variables: (0..body.locals).map(register).collect(),
        stack,
        handled: frame.has(HANDLING).then(|| held(frame.extra)?.downcast().ok()).flatten(),
        closed: own.closed.get(),
        awaited: own.awaited.get(),
    };
    Ok(Some((frame.function.globals.clone(), state)))
}

/// A function for restored frames to belong to. Their cells are among their variables, so its own stay empty.
pub fn origin(code: Ref<Code>, globals: Ref<Dict>) -> PyResult<Ref<Function>> {
    let cells = Tuple::from_fn(code.free_count as usize, |_| CellObject::new(None).into());
    let function = Function::new(code, globals);
    function.set_closure(cells).map(|()| function)
}

/// The instruction where a body rests at an offset, and the state that it leaves the frame in.
fn resting_place(body: &Body, offset: Option<u32>) -> Option<(usize, State)> {
    let mut candidates = (0..body.sites.len()).filter(|&index| offset.is_none_or(|at| body.sites[index].offset == at));
    candidates.find_map(|index| {
        let is = |handler: crate::register::Handler| std::ptr::fn_addr_eq(body.own_handler(index), handler);
        // SAFETY: the instruction exists.
        let delegates = unsafe { (*body.instr(index)).c } == State::Delegating as u16;
        match is(yield_handler(true)) || is(yield_handler(false)) {
            true => Some((index, if delegates { State::Delegating } else { State::Suspended })),
            false => is(make_generator).then_some((index, State::Created)),
        }
    })
}

/// A generator of a function's code that counts as finished until it is filled.
pub fn blank(function: &Ref<Function>) -> PyResult<Obj> {
    let body = function.body()?;
    let (start, _) = resting_place(body, None).ok_or_else(|| value_error!("{} never yields", function.qualname()))?;
    let mut words = vec![Word::EMPTY; size_of::<Frame>() / 8 + body.locals];
    // SAFETY: the words make a frame that has only just started, with no variable bound. It owns a reference to the
    // function, which abandoning it releases.
    unsafe {
        let frame = words.as_mut_ptr().cast::<Frame>();
        (&raw mut (*frame).function).write(ManuallyDrop::new(function.clone()));
        (&raw mut (*frame).status).write(crate::frame::Status::CALLED);
        ((*frame).body, (*frame).ip) = (body, body.instr(start));
        let generator = create(frame);
        let own = resumable(&generator)?;
        own.abandon();
        (*own.frame()).ip = std::ptr::null_mut();
        Ok(generator)
    }
}

/// Makes a blank go on from a saved state, as a frame of a function with the blank's code.
pub fn fill(generator: &Obj, function: &Ref<Function>, mut state: Suspension) -> PyResult<()> {
    let (own, body) = (resumable(generator)?, function.body()?);
    let misfit = |what: &str| value_error!("the state does not fit {}: {what}", own.qualname());
    // SAFETY: the frame's header stays readable for the generator's whole life.
    if !unsafe { (*own.frame()).ip }.is_null() || body.code != own.code.as_obj().word() {
        return Err(misfit("it is no blank of that function"));
    }
    let (index, resting) = resting_place(body, Some(state.offset))
        .ok_or_else(|| misfit(&format!("it does not rest at offset {}", state.offset)))?;
    if state.variables.len() != body.locals {
        return Err(misfit(&format!("it has {} variables, not {}", body.locals, state.variables.len())));
    }
    let depth = usize::from(body.sites[index].depth);
    if state.stack.len() != depth {
        return Err(misfit(&format!("its stack has {depth} values there, not {}", state.stack.len())));
    }
    if resting == State::Delegating && !matches!(state.stack.last(), Some(Some(_))) {
        return Err(misfit("it has nothing to wait for"));
    }
    let instruction_at = |offset| body.sites.iter().position(|site| site.offset as usize == offset).unwrap_or(index);
    convert_positions(&own.code, state.offset, &mut state.stack, instruction_at);
    own.closed.set(state.closed);
    own.awaited.set(state.awaited);
    // SAFETY: a blank owns nothing, and has room for its body's registers. It gets all that the site says it owns
    // before the state tells the collector to look.
    unsafe {
        let frame = own.frame();
        for (index, value) in state.variables.into_iter().chain(state.stack).enumerate() {
            (*frame).register(index).write(value.map_or(Word::EMPTY, Obj::into_word));
        }
        if let Some(handled) = state.handled {
            (*frame).extra = handled.into_obj().into_word();
            (*frame).status.flags |= HANDLING;
        }
        (&raw mut (*frame).function).write(ManuallyDrop::new(function.clone()));
        ((*frame).ip, (*frame).back, (*frame).status.state) = (body.instr(index), std::ptr::null_mut(), resting);
    }
    Ok(())
}

const OPERATIONS: [Operation; 3] = [Operation::Send, Operation::Throw, Operation::Close];
const PROGRESS: [Progress; 3] = [Progress::New, Progress::Started, Progress::Done];

/// The arguments of `step`, if the object is an `asend`, `athrow` or `aclose`.
pub fn step_parts(object: &Obj) -> Option<(Ref<AsyncGenerator>, Obj, usize, usize)> {
    let step = object.exact::<AsyncStep>()?;
    Some((step.generator.clone(), step.argument.clone(), step.operation as usize, step.progress.get() as usize))
}

pub fn step(generator: Ref<AsyncGenerator>, argument: Obj, operation: usize, progress: usize) -> PyResult<Obj> {
    let known = OPERATIONS.get(operation).zip(PROGRESS.get(progress));
    let (&operation, &progress) = known.ok_or_else(|| value_error!("an async generator has no such step"))?;
    Ok(Ref::new(AsyncStep { generator, argument, operation, progress: progress.into() }).into())
}
