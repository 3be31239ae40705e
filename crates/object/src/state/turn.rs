//! Lets one thread at a time use an object, although it gives up the interpreter lock while it does.
//!
//! Invariant: threads get their turns in the order they asked. One that will never run again loses its turn.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::without_lock;
use crate::prelude::*;

/// Counts the turns that were handed to a waiting thread, on any object.
static HANDOVERS: Mutex<u64> = Mutex::new(0);
static HANDED_OVER: Condvar = Condvar::new();

/// Threads are known by the address of their state, and zero is nobody.
#[derive(Default)]
pub struct Turns {
    holder: Cell<usize>,
    waiting: RefCell<VecDeque<usize>>,
    /// The holder may take the turn once more.
    lent: Cell<bool>,
}

/// The right to use the object.
pub struct Turn<'a> {
    turns: &'a Turns,
    is_nested: bool,
}

impl Turn<'_> {
    /// Lets `work` use the object without any other thread getting in between.
    pub fn lend<R>(&self, work: impl FnOnce() -> R) -> R {
        self.turns.lent.set(true);
        let result = work();
        self.turns.lent.set(false);
        result
    }
}

impl Turns {
    #[inline]
    pub fn is_free(&self) -> bool {
        self.holder.get() == 0
    }

    /// Waits for this thread's turn. `None` if it has the turn already, as a signal handler can find.
    #[inline]
    pub fn take(&self) -> Option<Turn<'_>> {
        let me = std::ptr::from_ref(thread()).addr();
        match self.holder.get() {
            0 => self.holder.set(me),
            holder if holder == me => return self.lent.take().then(|| Turn { turns: self, is_nested: true }),
            _ => self.wait(me),
        }
        Some(Turn { turns: self, is_nested: false })
    }

    #[cold]
    fn wait(&self, me: usize) {
        self.waiting.borrow_mut().push_back(me);
        while self.holder.get() != me {
            let mut alive = false;
            interpreter().each_thread(|other| alive |= std::ptr::from_ref(other).addr() == self.holder.get());
            if !alive {
                self.hand_over();
                continue;
            }
            let handovers = || HANDOVERS.lock().unwrap_or_else(PoisonError::into_inner);
            let seen = *handovers();
            without_lock(|| {
                drop(HANDED_OVER.wait_timeout_while(handovers(), Duration::from_secs(1), |count| *count == seen))
            });
        }
    }

    #[inline]
    fn hand_over(&self) {
        self.holder.set(self.waiting.borrow_mut().pop_front().unwrap_or(0));
        if !self.is_free() {
            *HANDOVERS.lock().unwrap_or_else(PoisonError::into_inner) += 1;
            HANDED_OVER.notify_all();
        }
    }
}

impl Drop for Turn<'_> {
    #[inline]
    fn drop(&mut self) {
        if self.is_nested { self.turns.lent.set(true) } else { self.turns.hand_over() }
    }
}
