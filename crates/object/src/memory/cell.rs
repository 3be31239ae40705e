//! Interior mutability for payloads, which Python code can reach at any time.
//!
//! Invariant: no Python code runs while a [`Guarded`] value is borrowed. Finalizers and weak
//! reference callbacks wait until the last borrow ends, and the interpreter refuses to be entered.

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ops::{Deref, DerefMut};

use super::release;
use super::trace::{Trace, Visitor};

/// Process state that only the holder of the interpreter lock touches.
#[repr(transparent)]
pub struct Locked<T>(T);

// SAFETY: by the contract of `new`, the interpreter lock orders all accesses.
unsafe impl<T> Sync for Locked<T> {}

impl<T> Locked<T> {
    /// # Safety
    /// The value may be used only while the interpreter lock is held.
    pub const unsafe fn new(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Locked<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.0
    }
}

/// A mutable field that holds handles. Reading clones, so nothing stays borrowed.
#[repr(transparent)]
#[derive(Default)]
pub struct Field<T>(UnsafeCell<T>);

impl<T> Field<T> {
    pub const fn new(value: T) -> Self {
        Self(UnsafeCell::new(value))
    }

    #[inline(always)]
    pub fn get(&self) -> T
    where
        T: Clone,
    {
        // SAFETY: cloning handles runs no code that could reach this field.
        unsafe { self.peek() }.clone()
    }

    #[inline(always)]
    pub fn replace(&self, value: T) -> T {
        // SAFETY: no reference to the contents outlives a safe method of this type.
        unsafe { self.0.get().replace(value) }
    }

    /// Stores the new value before it releases the old one.
    #[inline(always)]
    pub fn set(&self, value: T) {
        drop(self.replace(value));
    }

    /// # Safety
    /// The field must not change while the result is in use.
    #[inline(always)]
    pub unsafe fn peek(&self) -> &T {
        // SAFETY: the caller's promise.
        unsafe { &*self.0.get() }
    }
}

impl<T> Field<Option<T>> {
    #[inline(always)]
    pub fn take(&self) -> Option<T> {
        self.replace(None)
    }

    #[inline(always)]
    pub fn is_some(&self) -> bool {
        // SAFETY: the borrow ends at once.
        unsafe { self.peek() }.is_some()
    }
}

// SAFETY: forwards to the contents, which no one else has borrowed.
unsafe impl<T: Trace> Trace for Field<T> {
    const HOLDS_OBJECTS: bool = T::HOLDS_OBJECTS;

    fn trace(&self, visit: &mut Visitor<'_>) {
        // SAFETY: visitors do not change fields.
        unsafe { self.peek() }.trace(visit);
    }

    fn break_cycles(&self) {
        // SAFETY: only the collector clears, and it holds every garbage object alive meanwhile,
        // so whatever is released here cannot reach this field.
        unsafe { &mut *self.0.get() }.break_cycles_mut();
    }
}

// SAFETY: only borrows of payloads, which need the lock, touch it.
static BORROWS: Locked<Cell<usize>> = unsafe { Locked::new(Cell::new(0)) };

/// While one exists, Python code may not run.
pub struct NoPython(std::marker::PhantomData<*mut ()>);

impl NoPython {
    #[inline(always)]
    pub fn begin() -> Self {
        BORROWS.set(BORROWS.get() + 1);
        Self(std::marker::PhantomData)
    }

    /// Runs `work` with Python code ruled out. What that postpones waits for `release::resume_postponed`.
    #[inline(always)]
    pub fn during<R>(work: impl FnOnce() -> R) -> R {
        BORROWS.set(BORROWS.get() + 1);
        let result = work();
        BORROWS.set(BORROWS.get() - 1);
        result
    }

    #[inline(always)]
    pub fn in_force() -> bool {
        BORROWS.get() != 0
    }
}

impl Drop for NoPython {
    #[inline(always)]
    fn drop(&mut self) {
        BORROWS.set(BORROWS.get() - 1);
        release::resume_postponed();
    }
}

/// A `RefCell` for a payload's larger state. Keep borrows short: during one, call nothing that
/// could run Python code (comparing, hashing, converting, iterating) or release the lock.
#[derive(Default)]
pub struct Guarded<T>(RefCell<T>);

/// A borrow of a [`Guarded`] value.
pub struct Borrow<B> {
    contents: B,
    _token: NoPython,
}

impl<T> Guarded<T> {
    pub const fn new(value: T) -> Self {
        Self(RefCell::new(value))
    }

    #[inline(always)]
    pub fn borrow(&self) -> Borrow<std::cell::Ref<'_, T>> {
        Borrow { contents: self.0.borrow(), _token: NoPython::begin() }
    }

    #[inline(always)]
    pub fn borrow_mut(&self) -> Borrow<std::cell::RefMut<'_, T>> {
        Borrow { contents: self.0.borrow_mut(), _token: NoPython::begin() }
    }

    pub fn replace(&self, value: T) -> T {
        self.0.replace(value)
    }
}

impl<B: Deref> Deref for Borrow<B> {
    type Target = B::Target;

    #[inline(always)]
    fn deref(&self) -> &B::Target {
        &self.contents
    }
}

impl<B: DerefMut> DerefMut for Borrow<B> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut B::Target {
        &mut self.contents
    }
}

// SAFETY: forwards to the contents; skipping a borrowed value only keeps more objects alive.
unsafe impl<T: Trace> Trace for Guarded<T> {
    const HOLDS_OBJECTS: bool = T::HOLDS_OBJECTS;

    fn trace(&self, visit: &mut Visitor<'_>) {
        if let Ok(contents) = self.0.try_borrow() {
            contents.trace(visit);
        }
    }

    fn break_cycles(&self) {
        if let Ok(mut contents) = self.0.try_borrow_mut() {
            contents.break_cycles_mut();
        }
    }
}
