//! What machine code calls.
//!
//! An *outcome* is an owned value, or an exception with the tag `RAISED`. An *attempt* runs with Python
//! code ruled out, so its caller need not write its frames out. It gives `EMPTY` if it fails, having
//! changed nothing, and the interpreter then does the statement again.

pub mod attempts;
mod exit;
pub mod objects;
pub mod preserving;

pub use exit::{After, Consumer, Exit, ExitFrame, Item, Place, Reason, Source, leave};
use krait_object::native::{Getter, NativeFn};
use krait_object::prelude::*;
use krait_object::value::Word;
use krait_vm::frame::{Frame, Link};
use krait_vm::language::quick::lend;
use krait_vm::register::{Instr, Next};
use krait_vm::run::context::Cx;
use krait_vm::run::{RAISED, finish};

use crate::profile::Work;

#[inline(always)]
fn outcome(result: PyResult<Obj>) -> Word {
    result.map_or_else(|error| Word(error.into_obj().into_word().0 | RAISED), Obj::into_word)
}

/// What the call of a class gives, once `__init__` has returned.
fn initialized(instance: Obj, returned: Obj) -> PyResult<Obj> {
    if returned.is_none() { Ok(instance) } else { Err(krait_vm::run::leave::returned_from_init(returned)) }
}

/// Does a statement as the interpreter does, to the end of any call that it makes. Returns the
/// address of the instruction that comes next, or an exception.
#[expect(improper_ctypes_definitions, reason = "machine code only passes the address on")]
pub unsafe extern "C" fn run_statement(work: Work, ip: *mut Instr, fp: *mut Frame) -> Word {
    let cx = Cx { ip, fp };
    let next = work(cx).and_then(|next| {
        if next.fp == fp {
            return Ok(next);
        }
        let is_init = std::mem::replace(&mut (*next.fp).status.link, Link::Native) == Link::Init;
        let instance = is_init.then(|| Obj::from_word((*next.fp).extra));
        let returned = finish(next)?;
        Ok(cx.store(if let Some(instance) = instance { initialized(instance, returned)? } else { returned }))
    });
    next.map_or_else(|error| outcome(Err(error)), |next| Word(next.ip as u64))
}

/// Goes on with a callee that has handed control back before its end.
pub unsafe extern "C" fn finish_call(ip: *mut Instr, fp: *mut Frame) -> Word {
    outcome(finish(Next { ip, fp }))
}

/// The outcome of resuming a generator that can be entered, with an owned value.
pub unsafe extern "C" fn resume(frame: *mut Frame, back: *mut Frame, value: Word) -> Word {
    outcome(finish(krait_vm::run::resume::enter(frame, back, Link::Native, value)))
}

/// The exception for a generator that has returned this to `next` or `send`.
pub unsafe extern "C" fn stop_iteration(value: Word) -> Word {
    outcome(krait_vm::Step::Returned(Obj::from_word(value)).or_stop())
}

/// Gives the result of a frame that has just been popped to the instruction that waits for it.
pub unsafe extern "C" fn hand_back(fp: *mut Frame, value: Word) -> Next {
    let result = if (*fp).status.link == Link::Init { (*fp).extra } else { value };
    Cx { ip: (*(*fp).back).ip, fp: (*fp).back }.store(Obj::from_word(result))
}

/// The values are the receiver and then the arguments.
#[inline(always)]
unsafe fn apply(function: NativeFn, values: *const Obj, count: usize, names: *const Tuple) -> PyResult<Obj> {
    function(&*values, Args::new(std::slice::from_raw_parts(values.add(1), count), names.as_ref()))
}

/// Like the interpreter, it then answers a signal, unless the function is an `__enter__`.
#[expect(improper_ctypes_definitions, reason = "machine code only passes the address on")]
pub unsafe extern "C" fn call_native<const ENTERS: bool>(
    function: NativeFn,
    values: *const Obj,
    count: usize,
    names: *const Tuple,
) -> Word {
    let result = apply(function, values, count, names);
    outcome(if ENTERS { result } else { result.and_then(|value| interpreter().check_signals().map(|()| value)) })
}

#[expect(improper_ctypes_definitions, reason = "machine code only passes the address on")]
pub unsafe extern "C" fn call_getter(getter: Getter, object: Word) -> Word {
    outcome(getter(&lend(object)))
}

pub unsafe extern "C" fn release(word: Word) {
    word.release();
}
