//! The ways in which C code breaks into running Python code: signals, pending calls, and exceptions for a thread.

use std::collections::VecDeque;
use std::sync::{Mutex, PoisonError};

use krait_object::state::poll::{self, Request};

use crate::prelude::*;

/// The functions that wait for the main thread, each with its argument. Any thread may add one, without the lock.
static PENDING: Mutex<VecDeque<(Function, usize)>> = Mutex::new(VecDeque::new());

fn make_pending_calls() -> PyResult<()> {
    while let Some((function, argument)) = { PENDING.lock().unwrap_or_else(PoisonError::into_inner).pop_front() } {
        enter()?;
        // SAFETY: C code gave this function and its argument.
        let result = unsafe { typed::<unsafe extern "C" fn(usize) -> c_int>(function)(argument) };
        // After a failure, the others wait for the next poll.
        status(result).inspect_err(|_| poll::request(Request::PendingCall))?;
    }
    Ok(())
}

/// Does what C code has asked of the running thread.
pub fn answer_requests() -> PyResult<()> {
    if poll::take(Request::Interruption)
        && let Some(class) = thread().interruption.take()
    {
        return Err(super::errors::raised(&class, None));
    }
    let is_main = thread().ident.get() == krait_mod_runtime::main_thread_ident();
    if is_main && poll::take(Request::PendingCall) { make_pending_calls() } else { Ok(()) }
}

api! {
    fn Py_MakePendingCalls() { interpreter().check_signals()? }

    fn Py_AddPendingCall(function: Function, argument: usize) {
        PENDING.lock().unwrap_or_else(PoisonError::into_inner).push_back((function, argument));
        poll::request(Request::PendingCall);
    }

    /// Returns how many threads have this id.
    fn PyThreadState_SetAsyncExc(ident: u64, class: Option<Obj>) -> c_int {
        let mut replaced = Vec::new();
        interpreter().each_thread(|other| replaced.extend((other.ident.get() == ident).then(|| other.interruption.replace(class.clone()))));
        poll::request(Request::Interruption);
        replaced.len() as c_int
    }

    fn PyErr_SetInterrupt() { PyErr_SetInterruptEx(libc::SIGINT); }
    fn PyErr_SetInterruptEx(signal: c_int) -> c_int { -libc::raise(signal).abs().min(1) }
    fn PyOS_setsig(signal: c_int, handler: usize) -> usize { libc::signal(signal, handler) }

    fn PyOS_getsig(signal: c_int) -> usize {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, null(), &raw mut action) == 0 { action.sa_sigaction } else { libc::SIG_ERR }
    }
}
