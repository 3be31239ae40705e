//! Profile functions written in C, and the events that C code offers to `sys.monitoring`.
//!
//! Invariant: every such event is reported to C code as unwatched, so the firing functions have no tool to tell.

use crate::boundary::expose::lend_optional;
use crate::prelude::*;

/// By their numbers in C.
const EVENTS: [&str; 7] = ["call", "exception", "line", "return", "c_call", "c_exception", "c_return"];

/// Stands for a C function in `sys.setprofile`.
#[py_class("c_profile_function")]
struct Profiler {
    function: Function,
    state: Option<Obj>,
}

#[py_methods]
impl Profiler {
    fn __call__(&self, frame: &Ref<krait_vm::FrameObject>, event: &str, argument: &Obj) -> PyResult<()> {
        let number = EVENTS.iter().position(|known| *known == event).ok_or_else(bad_call)? as c_int;
        let (state, argument) = (lend_optional(self.state.as_ref()), lend(argument));
        enter()?;
        // SAFETY: C code gave this function and its state.
        status(unsafe {
            typed::<unsafe extern "C" fn(P, P, c_int, P) -> c_int>(self.function)(
                state.0,
                address(frame),
                number,
                argument.0,
            )
        })
        .map(drop)
    }
}

api! {
    fn PyEval_SetProfile(function: Function, state: Option<Obj>) {
        let profiler = (function != 0).then(|| Ref::new(Profiler { function, state }));
        drop(interpreter().import_from("sys", name!("setprofile"))?.call1(&profiler.into_obj())?)
    }

    /// A state is a byte that says which tools watch, and one more.
    fn PyMonitoring_EnterScope(states: *mut [u8; 2], _version: *mut u64, _events: *const u8, count: usize) {
        (0..count).for_each(|index| (*states.add(index))[0] = 0)
    }

    fn PyMonitoring_ExitScope() {}
}

macro_rules! unwatched {
    ($($name:ident)*) => { api! { $(fn $name() {})* } };
}

unwatched! {
    _PyMonitoring_FirePyStartEvent _PyMonitoring_FirePyResumeEvent _PyMonitoring_FirePyReturnEvent
    _PyMonitoring_FirePyYieldEvent _PyMonitoring_FirePyThrowEvent _PyMonitoring_FirePyUnwindEvent
    _PyMonitoring_FireCallEvent _PyMonitoring_FireCReturnEvent _PyMonitoring_FireCRaiseEvent _PyMonitoring_FireLineEvent
    _PyMonitoring_FireJumpEvent _PyMonitoring_FireBranchLeftEvent _PyMonitoring_FireBranchRightEvent
    _PyMonitoring_FireRaiseEvent _PyMonitoring_FireReraiseEvent _PyMonitoring_FireExceptionHandledEvent
    _PyMonitoring_FireStopIterationEvent
}
