//! How the cycle collector sees the references that a payload owns.

use std::collections::{HashMap, VecDeque};
use std::marker::PhantomData;

use crate::{Obj, Ref};

pub type Visitor<'a> = dyn FnMut(&Obj) + 'a;

/// Derive this; `#[py_class]` does.
///
/// # Safety
/// `trace` must visit only handles that the value owns, each at most once.
pub unsafe trait Trace {
    const HOLDS_OBJECTS: bool = true;

    fn trace(&self, visit: &mut Visitor<'_>);

    /// Releases what the mutable fields hold. Every cycle passes through one.
    fn break_cycles(&self) {}

    /// Releases what a value inside a mutable field holds.
    fn break_cycles_mut(&mut self) {
        self.break_cycles();
    }
}

// SAFETY: a handle owns its one reference.
unsafe impl Trace for Obj {
    #[inline]
    fn trace(&self, visit: &mut Visitor<'_>) {
        if self.word().is_pointer() {
            visit(self);
        }
    }

    fn break_cycles_mut(&mut self) {
        *self = crate::none();
    }
}

// SAFETY: a handle owns its one reference.
unsafe impl<T> Trace for Ref<T> {
    fn trace(&self, visit: &mut Visitor<'_>) {
        visit(self.as_obj());
    }
}

macro_rules! trace_collections {
    ($([$($parameters:tt)*] $collection:ty, $items:ident;)*) => {$(
        // SAFETY: a collection owns its items, and yields each once.
        unsafe impl<$($parameters)*> Trace for $collection {
            const HOLDS_OBJECTS: bool = T::HOLDS_OBJECTS;

            fn trace(&self, visit: &mut Visitor<'_>) {
                self.$items().for_each(|item| item.trace(visit));
            }

            fn break_cycles(&self) {
                self.$items().for_each(T::break_cycles);
            }

            fn break_cycles_mut(&mut self) {
                drop(std::mem::take(self));
            }
        }
    )*};
}

trace_collections! {
    [T: Trace] Option<T>, iter;
    [T: Trace] Vec<T>, iter;
    [T: Trace] Box<[T]>, iter;
    [T: Trace] VecDeque<T>, iter;
    [K, T: Trace, S: Default] HashMap<K, T, S>, values;
}

// SAFETY: a box owns its contents.
unsafe impl<T: Trace> Trace for Box<T> {
    const HOLDS_OBJECTS: bool = T::HOLDS_OBJECTS;

    fn trace(&self, visit: &mut Visitor<'_>) {
        T::trace(self, visit);
    }

    fn break_cycles(&self) {
        T::break_cycles(self);
    }

    fn break_cycles_mut(&mut self) {
        T::break_cycles_mut(self);
    }
}

// SAFETY: a pair owns both halves.
unsafe impl<A: Trace, B: Trace> Trace for (A, B) {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.0.trace(visit);
        self.1.trace(visit);
    }
}

/// Lets the derive trace a field only if its type can be: inherent items win over `Untraced`'s.
#[doc(hidden)]
pub struct Probe<T>(PhantomData<T>);

impl<T: Trace> Probe<T> {
    pub const HOLDS_OBJECTS: bool = T::HOLDS_OBJECTS;

    pub fn trace(field: &T, visit: &mut Visitor<'_>) {
        field.trace(visit);
    }

    pub fn break_cycles(field: &T) {
        field.break_cycles();
    }

    pub fn break_cycles_mut(field: &mut T) {
        field.break_cycles_mut();
    }
}

#[doc(hidden)]
pub trait Untraced<T> {
    const HOLDS_OBJECTS: bool = false;

    fn trace(_: &T, _: &mut Visitor<'_>) {}
    fn break_cycles(_: &T) {}
    fn break_cycles_mut(_: &mut T) {}
}

impl<T> Untraced<T> for Probe<T> {}
