//! Plain and reentrant locks.
//!
//! Invariant: a waiting thread takes the lock before it takes the interpreter lock back, so a busy thread that
//! releases and acquires in a loop cannot starve it.

use std::cell::Cell;
use std::io::ErrorKind;
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};

use krait_object::prelude::*;
use krait_object::state::without_lock;

use super::system;

/// The longest timeout in seconds, whose nanoseconds still fit 63 bits.
pub const TIMEOUT_MAX: f64 = 9_223_372_036.0;

#[derive(Default)]
pub struct RawLock {
    /// 1 while it is held.
    word: AtomicU32,
    waiters: Cell<usize>,
}

fn try_take(word: &AtomicU32) -> bool {
    word.swap(1, Ordering::Acquire) == 0
}

impl RawLock {
    pub fn is_locked(&self) -> bool {
        self.word.load(Ordering::Relaxed) != 0
    }

    /// Takes the lock, and says whether that happened in time. Signal handlers run during the wait.
    #[inline]
    pub fn acquire(&self, timeout: Option<Duration>) -> PyResult<bool> {
        if try_take(&self.word) { Ok(true) } else { self.wait(timeout, || interpreter().check_signals()) }
    }

    #[cold]
    fn wait(&self, timeout: Option<Duration>, on_signal: fn() -> PyResult<()>) -> PyResult<bool> {
        let (word, deadline) = (&self.word, timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
        let left = move || deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        while left() != Some(Duration::ZERO) {
            on_signal()?;
            self.waiters.set(self.waiters.get() + 1);
            let taken = without_lock(|| {
                while !try_take(word) {
                    let outcome = system::wait(word, 1, left());
                    if outcome.is_err_and(|error| matches!(error.kind(), ErrorKind::Interrupted | ErrorKind::TimedOut))
                    {
                        return false;
                    }
                }
                true
            });
            self.waiters.set(self.waiters.get() - 1);
            if taken {
                return Ok(true);
            }
        }
        Ok(try_take(word))
    }

    #[inline]
    pub fn release(&self) {
        self.word.store(0, Ordering::Release);
        if self.waiters.get() > 0 {
            system::wake_one(&self.word);
        }
    }
}

/// A timeout argument in seconds.
pub fn seconds(timeout: &Obj) -> PyResult<f64> {
    match timeout.float_value().map_or_else(|| timeout.to_index()?.to_f64(), Ok)? {
        seconds if seconds.is_nan() => Err(value_error!("Invalid value NaN (not a number)")),
        seconds if seconds.abs() > TIMEOUT_MAX + 0.5 => {
            Err(error!(OverflowError, "timestamp out of range for C PyTime_t"))
        }
        seconds => Ok(seconds),
    }
}

/// How long `acquire` may wait; `None` is for ever.
#[inline]
fn patience(blocking: bool, timeout: Option<&Obj>) -> PyResult<Option<Duration>> {
    match timeout.map(seconds).transpose()?.filter(|&seconds| seconds != -1.0) {
        None => Ok((!blocking).then_some(Duration::ZERO)),
        Some(_) if !blocking => Err(value_error!("can't specify a timeout for a non-blocking call")),
        Some(seconds) if seconds < 0.0 => Err(value_error!("timeout value must be a non-negative number")),
        Some(seconds) => Ok(Some(Duration::from_secs_f64(seconds))),
    }
}

fn state_word(locked: bool) -> &'static str {
    if locked { "locked" } else { "unlocked" }
}

/// A lock that any thread can release.
#[py_class("_thread.lock", weakref)]
#[derive(Default)]
pub struct Lock(RawLock);

#[py_methods]
impl Lock {
    fn __new__(class: &Type) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    /// Takes the lock, waiting for at most timeout seconds, and says whether it did.
    fn acquire(&self, #[arg(named, default = true)] blocking: bool, timeout: Option<&Obj>) -> PyResult<bool> {
        self.0.acquire(patience(blocking, timeout)?)
    }

    /// Releases the lock, which has to be held.
    fn release(&self) -> PyResult<()> {
        self.locked().then(|| self.0.release()).ok_or_else(|| error!(RuntimeError, "release unlocked lock"))
    }

    /// Whether the lock is held.
    fn locked(&self) -> bool {
        self.0.is_locked()
    }

    /// An old name for acquire.
    fn acquire_lock(&self, #[arg(named, default = true)] blocking: bool, timeout: Option<&Obj>) -> PyResult<bool> {
        self.acquire(blocking, timeout)
    }

    /// An old name for release.
    fn release_lock(&self) -> PyResult<()> {
        self.release()
    }

    /// An old name for locked.
    fn locked_lock(&self) -> bool {
        self.locked()
    }

    fn __enter__(&self) -> PyResult<bool> {
        self.0.acquire(None)
    }

    fn __exit__(&self, _exc_info: &[Obj]) -> PyResult<()> {
        self.release()
    }

    fn _at_fork_reinit(&self) {
        self.0.release();
    }

    fn __repr__(this: &Ref<Self>) -> String {
        format!("<{} _thread.lock object at {:#x}>", state_word(this.locked()), this.as_obj().id())
    }
}

/// A lock that the thread which holds it can take again.
#[py_class("_thread.RLock", subclassable, weakref)]
#[derive(Default)]
pub struct RLock {
    raw: RawLock,
    owner: Cell<u64>,
    depth: Cell<u64>,
}

impl RLock {
    #[inline]
    pub fn take(&self, timeout: Option<Duration>) -> PyResult<bool> {
        let taken = self._is_owned() || self.raw.acquire(timeout)?;
        if taken {
            self.owner.set(thread().ident.get());
            self.depth.set(self.depth.get() + 1);
        }
        Ok(taken)
    }

    fn check_owned(&self) -> PyResult<()> {
        if self._is_owned() { Ok(()) } else { Err(error!(RuntimeError, "cannot release un-acquired lock")) }
    }
}

#[py_methods]
impl RLock {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    /// Takes the lock, waiting for at most timeout seconds, and says whether it did.
    fn acquire(&self, #[arg(named, default = true)] blocking: bool, timeout: Option<&Obj>) -> PyResult<bool> {
        self.take(patience(blocking, timeout)?)
    }

    /// Undoes one acquire of this thread.
    pub fn release(&self) -> PyResult<()> {
        self.check_owned()?;
        if self.depth.replace(self.depth.get() - 1) == 1 {
            self._at_fork_reinit();
        }
        Ok(())
    }

    /// Whether any thread holds the lock.
    fn locked(&self) -> bool {
        self.raw.is_locked()
    }

    fn __enter__(&self) -> PyResult<bool> {
        self.take(None)
    }

    fn __exit__(&self, _exc_info: &[Obj]) -> PyResult<()> {
        self.release()
    }

    /// Whether this thread holds the lock.
    fn _is_owned(&self) -> bool {
        self.depth.get() > 0 && self.owner.get() == thread().ident.get()
    }

    /// How many times this thread holds the lock.
    fn _recursion_count(&self) -> u64 {
        if self._is_owned() { self.depth.get() } else { 0 }
    }

    /// Releases the lock altogether, and returns what _acquire_restore needs.
    fn _release_save(&self) -> PyResult<(u64, u64)> {
        self.check_owned()?;
        let state = (self.depth.get(), self.owner.get());
        self._at_fork_reinit();
        Ok(state)
    }

    /// Takes the lock back as it was before _release_save. Signal handlers wait until it has.
    fn _acquire_restore(&self, state: &Tuple) -> PyResult<()> {
        let [depth, owner] = state.as_slice() else { return Err(type_error!("the state must have 2 items")) };
        let (depth, owner) = (depth.parse::<u32>()?, owner.parse()?);
        if !try_take(&self.raw.word) {
            self.raw.wait(None, || Ok(()))?;
        }
        self.depth.set(depth.into());
        self.owner.set(owner);
        Ok(())
    }

    fn _at_fork_reinit(&self) {
        self.depth.set(0);
        self.owner.set(0);
        self.raw.release();
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let (state, class, address) = (state_word(this.locked()), this.as_obj().class().name(), this.as_obj().id());
        format!("<{state} {class} object owner={} count={} at {address:#x}>", this.owner.get(), this.depth.get())
    }
}
