//! The interpreter lock.
//!
//! Invariant: threads get the lock in the order they asked. One that has waited a whole switch
//! interval asks the holder to let go at its next poll.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::poll::{self, Request};
use super::thread::{self, Thread};

struct Tickets {
    next: u64,
    serving: u64,
}

/// How the calling thread stands to the lock.
#[derive(Clone, Copy)]
pub(super) enum Hold {
    Unknown,
    Held,
    Released(*const Thread),
}

thread_local!(pub(super) static HOLD: Cell<Hold> = const { Cell::new(Hold::Unknown) });

static TICKETS: Mutex<Tickets> = Mutex::new(Tickets { next: 0, serving: 0 });
static TURN: Condvar = Condvar::new();

/// `sys.getswitchinterval()`, in microseconds.
pub static SWITCH_INTERVAL: AtomicU64 = AtomicU64::new(5000);

fn tickets() -> MutexGuard<'static, Tickets> {
    TICKETS.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn acquire() {
    let mut tickets = tickets();
    let ticket = tickets.next;
    tickets.next += 1;
    while tickets.serving != ticket {
        let (holder, interval) =
            (tickets.serving, Duration::from_micros(SWITCH_INTERVAL.load(Ordering::Relaxed).max(1)));
        tickets = TURN.wait_timeout(tickets, interval).unwrap_or_else(PoisonError::into_inner).0;
        if tickets.serving == holder {
            poll::request(Request::SwitchThread);
        }
    }
}

pub(super) fn release() {
    let mut tickets = tickets();
    tickets.serving += 1;
    if tickets.serving != tickets.next {
        poll::take(Request::SwitchThread);
        TURN.notify_all();
    }
}

/// Lets other threads run during `work`, which can therefore touch no object.
pub fn without_lock<R>(work: impl FnOnce() -> R + Send) -> R {
    let current: &Thread = thread::thread();
    let outer = HOLD.replace(Hold::Released(current));
    release();
    let result = work();
    resume(current);
    HOLD.set(outer);
    result
}

/// Whether the calling thread has the lock. It is safe in a signal handler.
pub fn is_held() -> bool {
    matches!(HOLD.get(), Hold::Held)
}

/// Runs `work` with the lock, for a call from C. The thread may have the lock, have let go of it, or be C's own.
pub fn with_lock<R>(work: impl FnOnce() -> R) -> R {
    match HOLD.get() {
        Hold::Held => work(),
        Hold::Unknown => Thread::run(work),
        Hold::Released(state) => {
            // SAFETY: the state outlives the call of `without_lock` that this one is inside.
            resume(unsafe { &*state });
            HOLD.set(Hold::Held);
            let result = work();
            HOLD.set(Hold::Released(state));
            release();
            result
        }
    }
}

fn resume(current: &Thread) {
    acquire();
    if current.must_not_resume.get() {
        // The interpreter has shut down, and this daemon thread's objects are no longer its to use.
        release();
        loop {
            std::thread::park();
        }
    }
    current.make_current();
}

/// Runs `fork` with the lock's own state held still. In the child, no other thread is waiting.
pub fn across_fork(fork: impl FnOnce() -> i32) -> i32 {
    let mut tickets = tickets();
    let child = fork();
    if child == 0 {
        tickets.next = tickets.serving + 1;
    }
    child
}
