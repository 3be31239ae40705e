//! The two iterators of a deque.
//!
//! Invariant: a step after the deque has changed raises.

use std::cell::Cell;

use krait_object::prelude::*;

use super::deque::{Deque, mutated};

#[derive(Trace)]
struct Cursor {
    deque: Ref<Deque>,
    version: u64,
    length: usize,
    remaining: Cell<usize>,
}

impl Cursor {
    #[inline]
    fn next(&self, backwards: bool) -> PyResult<Option<Obj>> {
        let remaining = self.remaining.get();
        if remaining == 0 && backwards {
            return Ok(None);
        }
        if self.deque.version.get() != self.version {
            self.remaining.set(0);
            return Err(mutated(&exc::RuntimeError));
        }
        self.remaining.set(remaining.saturating_sub(1));
        Ok(self.deque.get(if backwards { remaining - 1 } else { self.length - remaining }))
    }
}

macro_rules! deque_iterators {
    ($($iterator:ident $name:tt, backwards: $backwards:literal;)*) => {$(
        #[py_class($name, flags = flags::QUIET_ITERATOR)]
        pub struct $iterator {
            cursor: Cursor,
        }

        impl $iterator {
            pub fn new(deque: Ref<Deque>, skipped: usize) -> Ref<Self> {
                let (version, length) = (deque.version.get(), deque.len());
                Ref::new(Self { cursor: Cursor { deque, version, length, remaining: Cell::new(length.saturating_sub(skipped)) } })
            }
        }

        #[py_methods]
        impl $iterator {
            fn __new__(_: &Type, deque: Ref<Deque>, #[arg(default = 0)] index: isize) -> Ref<Self> {
                Self::new(deque, index.max(0) as usize)
            }

            fn __iter__(this: Obj) -> Obj {
                this
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                self.cursor.next($backwards)
            }

            fn __length_hint__(&self) -> usize {
                self.cursor.remaining.get()
            }

            fn __reduce__(&self) -> Obj {
                let Cursor { deque, remaining, .. } = &self.cursor;
                (Self::class(), (deque, deque.len().saturating_sub(remaining.get()))).into_obj()
            }
        }
    )*};
}

deque_iterators! {
    DequeIterator "collections._deque_iterator", backwards: false;
    DequeReverseIterator "collections._deque_reverse_iterator", backwards: true;
}
