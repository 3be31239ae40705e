//! The machine that runs register code.
//!
//! Each instruction holds its handler, and each handler ends by jumping to the next one's, so the
//! instruction and frame pointers stay in machine registers. A *fast* handler has no stack frame:
//! whatever it cannot do at once, it hands, untouched, to another. A *slow* one saves `ip`, does
//! its work in an ordinary function, and may raise, which unwinds to a catcher.
//!
//! Invariant for every handler: `ip` is an instruction of the innermost frame `fp`, as the
//! translator emitted it. That is the safety condition of everything in this module.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

/// Defines fast handlers. Their bodies must not take the address of a local variable, which would
/// keep the compiler from turning the last call into a jump.
macro_rules! fast {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident $(<$(const $parameter:ident: $kind:ty),*>)? ($cx:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        $visibility unsafe extern "C" fn $name$(<$(const $parameter: $kind),*>)?(ip: *mut Instr, fp: *mut Frame) -> Next {
            let $cx = Cx { ip, fp };
            $body
        }
    )*};
}

/// Defines slow handlers, whose bodies return where to go on, or an exception. A body is also
/// `handler::work`, for compiled code to call.
macro_rules! slow {
    ($($(#[$doc:meta])* $visibility:vis fn $name:ident $(<$(const $parameter:ident: $kind:ty),*>)? ($cx:ident) $body:block)*) => {$(
        $(#[$doc])*
        #[inline(never)]
        $visibility unsafe extern "C" fn $name$(<$(const $parameter: $kind),*>)?(ip: *mut Instr, fp: *mut Frame) -> Next {
            #[inline(never)]
            unsafe extern "C" fn guarded$(<$(const $parameter: $kind),*>)?(ip: *mut Instr, fp: *mut Frame) -> Next {
                (*fp).ip = ip;
                $name::work$(::<$($parameter),*>)?(Cx { ip, fp }).unwrap_or_else(|error| $crate::run::unwind::raise_in(fp, error))
            }
            let next = guarded$(::<$($parameter),*>)?(ip, fp);
            // Returning unwinds any call that the compiler failed to turn into a jump.
            if poll::is_due() { next } else { $crate::run::dispatch(next) }
        }

        #[allow(non_camel_case_types)]
        $visibility struct $name {}

        impl $name {
            #[inline(always)]
            pub unsafe fn work$(<$(const $parameter: $kind),*>)?($cx: Cx) -> PyResult<Next> $body
        }
    )*};
}

/// Picks the instance of a generic handler for booleans known at run time, after any fixed parameters.
macro_rules! pick {
    ($handler:ident$([$($fixed:tt),*])?) => { $handler::<$($($fixed),*)?> as Handler };
    ($handler:ident$([$($fixed:tt),*])?, $first:expr $(, $rest:expr)*) => {
        if $first { pick!($handler[$($($fixed,)*)? true] $(, $rest)*) } else { pick!($handler[$($($fixed,)*)? false] $(, $rest)*) }
    };
}

pub mod arithmetic;
pub mod attribute;
pub mod attribute_cache;
pub mod branch;
pub mod call;
pub mod containers;
pub mod context;
pub mod iteration;
pub mod leave;
pub mod moves;
pub mod names;
mod native_call;
pub mod probe;
pub mod resume;
pub mod rules;
pub mod store_attribute;
pub mod unwind;

/// What every file of handlers needs.
mod prelude {
    pub use krait_object::prelude::*;
    pub use krait_object::state::poll;
    pub use krait_object::types::singletons::{FALSE, NONE, TRUE};
    pub use krait_object::value::Word;

    pub use super::context::Cx;
    pub use super::dispatch;
    pub use crate::frame::{Frame, Link, State, stack};
    pub use crate::register::*;
}

use krait_object::memory::cell::NoPython;
use krait_object::memory::collector::{COLLECTOR, Cause};
use krait_object::state::poll::Request;
use prelude::*;

/// Goes on with an instruction: by a jump in an optimised build, else through the loop in `finish`.
#[inline(always)]
pub unsafe fn dispatch(next: Next) -> Next {
    if cfg!(threaded) { ((*next.ip).handler)(next.ip, next.fp) } else { next }
}

/// A tag that no value has, which marks an outcome as an exception.
pub const RAISED: u64 = 4;

/// Ends the run, and hands a result to the native code that began it.
#[inline(always)]
fn stop(result: PyResult<Obj>) -> Next {
    unsafe extern "C" fn stopped(_: *mut Instr, outcome: *mut Frame) -> Next {
        Next { ip: std::ptr::null_mut(), fp: outcome }
    }
    static STOP: Instr = Instr::new(stopped);
    let outcome = result.map_or_else(|error| error.into_obj().into_word().0 | RAISED, |value| value.into_word().0);
    Next { ip: (&raw const STOP).cast_mut(), fp: outcome as *mut Frame }
}

/// Runs until the frame that is linked to native code returns, yields or raises.
#[inline(always)]
pub unsafe fn finish(mut next: Next) -> PyResult<Obj> {
    loop {
        next = ((*next.ip).handler)(next.ip, next.fp);
        if next.ip.is_null() {
            break;
        }
    }
    match next.fp as u64 {
        outcome if outcome & 7 == RAISED && outcome != Word::EMPTY.0 => {
            Err(Ref::from_pointer(Word(outcome - RAISED).pointer()))
        }
        outcome => Ok(Obj::from_word(Word(outcome))),
    }
}

/// Runs a frame that has just been pushed.
#[inline(always)]
pub(crate) unsafe fn run_from_native(frame: *mut Frame) -> PyResult<Obj> {
    (*frame).status.link = Link::Native;
    stack::link(thread(), frame, crate::frame::innermost());
    finish(Next { ip: (*frame).body().entry, fp: frame })
}

/// Checks that native code may start running Python code, and answers any poll.
#[inline(always)]
pub(crate) fn check_reentry() -> PyResult<()> {
    #[cold]
    fn refuse() -> Exc {
        error!(SystemError, "Python code cannot run while an object's contents are borrowed")
    }
    if NoPython::in_force() {
        return Err(refuse());
    }
    thread().check_stack()?;
    if poll::is_due() { answer_requests() } else { Ok(()) }
}

/// Collects, lets another thread run, or runs signal handlers, as asked.
#[cold]
#[inline(never)]
pub fn answer_requests() -> PyResult<()> {
    if poll::take(Request::Collect) {
        COLLECTOR.collect_if_due(Cause::Poll);
    }
    if poll::take(Request::SwitchThread) {
        krait_object::state::without_lock(|| ());
    }
    let handled = interpreter().check_signals();
    poll::rearm();
    handled
}
