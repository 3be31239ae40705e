//! The interpreter lock.
//!
//! A free lock goes to whoever asks, so a thread that lets go for a short call seldom has to sleep.
//!
//! Invariant: waiting threads get the lock in the order they asked. Once the first of them has been first for a whole
//! switch interval, nobody may overtake it, and the holder lets go at its next poll.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::poll::{self, Request};
use super::thread::{self, Thread};

struct Lock {
    is_held: bool,
    waiting: VecDeque<std::thread::Thread>,
    /// Whether the lock is kept for the first waiter.
    is_reserved: bool,
    /// Whether the first waiter has been woken and has yet to look.
    is_waking: bool,
}

/// How the calling thread stands to the lock.
#[derive(Clone, Copy)]
pub(super) enum Hold {
    Unknown,
    Held,
    Released(*const Thread),
}

thread_local!(pub(super) static HOLD: Cell<Hold> = const { Cell::new(Hold::Unknown) });

/// It is replaced in the child of a fork, and is otherwise only shared.
static mut LOCK: Mutex<Lock> = fresh(false);

const fn fresh(is_held: bool) -> Mutex<Lock> {
    Mutex::new(Lock { is_held, waiting: VecDeque::new(), is_reserved: false, is_waking: false })
}

/// `sys.getswitchinterval()`, in microseconds.
pub static SWITCH_INTERVAL: AtomicU64 = AtomicU64::new(5000);

fn lock() -> MutexGuard<'static, Lock> {
    let shared = &raw const LOCK;
    // SAFETY: it is replaced only while the process has one thread.
    unsafe { &*shared }.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(super) fn acquire() {
    let mut state = lock();
    if state.is_held || state.is_reserved {
        return wait_in_line(state);
    }
    state.is_held = true;
}

#[cold]
fn wait_in_line(mut state: MutexGuard<'static, Lock>) {
    let (own, mut first_since) = (std::thread::current(), None);
    state.waiting.push_back(own.clone());
    loop {
        let mut patience = None;
        if state.waiting.front().is_some_and(|first| first.id() == own.id()) {
            state.is_waking = false;
            if !state.is_held {
                break;
            }
            let interval = Duration::from_micros(SWITCH_INTERVAL.load(Ordering::Relaxed).max(1));
            patience = interval.checked_sub(first_since.get_or_insert_with(Instant::now).elapsed());
            if patience.is_none() {
                state.is_reserved = true;
                poll::request(Request::SwitchThread);
            }
        }
        drop(state);
        patience.map_or_else(std::thread::park, std::thread::park_timeout);
        state = lock();
    }
    state.waiting.pop_front();
    (state.is_held, state.is_reserved) = (true, false);
    poll::take(Request::SwitchThread);
    // The next in line starts to count its interval.
    wake_first(state);
}

fn wake_first(mut state: MutexGuard<'static, Lock>) {
    if let Some(first) = state.waiting.front().filter(|_| !state.is_waking).cloned() {
        state.is_waking = true;
        drop(state);
        first.unpark();
    }
}

pub(super) fn release() {
    let mut state = lock();
    state.is_held = false;
    wake_first(state);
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

/// Lets go of the lock until `take_back`, for C code, which does the two in separate calls.
///
/// # Safety
/// The calling thread must hold the lock, and touch no object meanwhile.
pub unsafe fn let_go() {
    HOLD.set(Hold::Released(thread::thread()));
    release();
}

/// Takes the lock again if the calling thread has let go of it, and says whether it had.
pub fn take_back() -> bool {
    let Hold::Released(state) = HOLD.get() else { return false };
    // SAFETY: a thread's state outlives its time without the lock.
    resume(unsafe { &*state });
    HOLD.set(Hold::Held);
    true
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
    if current.interruption.is_some() {
        poll::request(Request::Interruption);
    }
}

/// Forgets the threads that were waiting for the lock, whatever they were in the middle of.
///
/// # Safety
/// The caller must be the only thread, in the child of a fork that it made with the lock held.
pub unsafe fn restart_after_fork() {
    // SAFETY: the caller's promise.
    unsafe { (&raw mut LOCK).write(fresh(true)) };
}
