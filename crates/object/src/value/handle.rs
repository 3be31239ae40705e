//! Owned handles: `Obj` for any value, `Ref<T>` for an object whose payload is a `T`.
//! A reference to either is the borrowed handle.
//!
//! Invariant: a handle holds one unit of its object's count, and stays on the thread that holds
//! the interpreter lock.

use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::ptr::NonNull;

use super::{Header, Word};
use crate::class::{Payload, Type};
use crate::types::{Float, Int};

#[repr(transparent)]
pub struct Obj(NonNull<Header>);

impl Obj {
    /// # Safety
    /// The word must be a value, and the caller gives up a unit of its count.
    #[inline(always)]
    pub const unsafe fn from_word(word: Word) -> Self {
        // SAFETY: no value's word is zero.
        Self(unsafe { NonNull::new_unchecked(word.pointer()) })
    }

    /// # Safety
    /// The object must be alive, and the caller gives up a unit of its count.
    #[inline(always)]
    pub const unsafe fn from_pointer(object: *const Header) -> Self {
        // SAFETY: a live object's address is not null.
        Self(unsafe { NonNull::new_unchecked(object.cast_mut()) })
    }

    /// Borrows the value that a word holds.
    ///
    /// # Safety
    /// The word must be a value that stays alive while it is borrowed.
    #[inline(always)]
    pub unsafe fn borrow_word(word: &Word) -> &Self {
        // SAFETY: both are one non-zero machine word.
        unsafe { &*std::ptr::from_ref(word).cast() }
    }

    #[inline(always)]
    pub fn word(&self) -> Word {
        Word::from_pointer(self.0.as_ptr())
    }

    #[inline(always)]
    pub fn into_word(self) -> Word {
        ManuallyDrop::new(self).word()
    }

    #[inline(always)]
    pub fn header(&self) -> Option<&Header> {
        // SAFETY: our unit of the count keeps the object allocated while `self` is borrowed.
        if self.word().is_pointer() { Some(unsafe { self.0.as_ref() }) } else { None }
    }

    /// `type(self)`.
    #[inline(always)]
    pub fn class(&self) -> &Type {
        match self.header() {
            Some(header) => header.class(),
            None if self.word().is_int() => Int::static_type().unprepared(),
            None => Float::static_type().unprepared(),
        }
    }

    /// Python's `is`. Exact floats, and exact ints that fit a word, are the same when their values are.
    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        self.word() == other.word()
    }

    /// Python's `id`.
    #[inline(always)]
    pub fn id(&self) -> u64 {
        self.word().0
    }

    /// The payload, if the object is a `T` or of a subclass. Ints and floats that fit a word have
    /// none: use `int_view` and `float_value` for them.
    #[inline(always)]
    pub fn cast<T: Payload>(&self) -> Option<&Ref<T>> {
        // SAFETY: the class says that the payload starts with a `T`.
        self.header()?.class().holds::<T>().then(|| unsafe { self.cast_unchecked() })
    }

    /// The payload, if the object's class is `T` itself.
    #[inline(always)]
    pub fn exact<T: Payload>(&self) -> Option<&Ref<T>> {
        // SAFETY: instances of `T`'s class have a `T` as payload.
        (self.header()?.class.get() == T::static_type().address()).then(|| unsafe { self.cast_unchecked() })
    }

    #[inline(always)]
    pub fn is_a<T: Payload>(&self) -> bool {
        self.class().holds::<T>()
    }

    /// Like `cast`, but keeps ownership, and gives the object back on failure.
    #[inline]
    pub fn downcast<T: Payload>(self) -> Result<Ref<T>, Self> {
        if self.cast::<T>().is_some() { Ok(Ref(self, PhantomData)) } else { Err(self) }
    }

    /// # Safety
    /// The object's payload must start with a `T`.
    #[inline(always)]
    pub unsafe fn cast_unchecked<T>(&self) -> &Ref<T> {
        // SAFETY: `Ref` is a transparent wrapper, and the caller vouches for the payload.
        unsafe { &*std::ptr::from_ref(self).cast() }
    }

    /// The number of references, or `None` for an immortal value.
    pub fn reference_count(&self) -> Option<u32> {
        self.header().filter(|header| header.immortal.get() == 0).map(|header| header.count.get())
    }

    /// Whether this handle is the object's only reference.
    #[inline(always)]
    pub fn is_unique(&self) -> bool {
        self.header().is_some_and(|header| header.count.get() == 1 && header.immortal.get() == 0)
    }
}

impl Clone for Obj {
    #[inline(always)]
    fn clone(&self) -> Self {
        // SAFETY: we hold the object alive, and the new handle gets the new unit.
        unsafe { Self::from_word(self.word().retain()) }
    }
}

impl Drop for Obj {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: this handle owns a unit, and is never used again.
        unsafe { self.word().release() }
    }
}

impl std::fmt::Debug for Obj {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "<{} at {:#x}>", self.class().name(), self.id())
    }
}

#[repr(transparent)]
pub struct Ref<T>(Obj, PhantomData<T>);

impl<T> Ref<T> {
    /// # Safety
    /// The object must be alive with a `T` as payload, and the caller gives up a unit of its count.
    #[inline(always)]
    pub const unsafe fn from_pointer(object: *const Header) -> Self {
        // SAFETY: the caller's promise.
        Self(unsafe { Obj::from_pointer(object) }, PhantomData)
    }

    /// A new handle to the object around a payload.
    ///
    /// # Safety
    /// The payload must lie in a live object.
    #[inline(always)]
    pub unsafe fn from_payload(payload: &T) -> Self {
        // SAFETY: a payload directly follows its header.
        unsafe {
            let object = std::ptr::from_ref(payload).cast::<Header>().sub(1);
            Word::from_pointer(object).retain_pointer();
            Self::from_pointer(object)
        }
    }

    #[inline(always)]
    pub fn as_obj(&self) -> &Obj {
        // SAFETY: a `Ref` always holds a pointer word; saying so spares tag tests.
        unsafe { std::hint::assert_unchecked(self.0.word().is_pointer()) };
        &self.0
    }

    #[inline(always)]
    pub fn to_obj(&self) -> Obj {
        self.as_obj().clone()
    }

    #[inline(always)]
    pub fn into_obj(self) -> Obj {
        self.0
    }

    #[inline(always)]
    pub fn pointer(&self) -> *mut Header {
        self.0.0.as_ptr()
    }
}

impl<T> Deref for Ref<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        // SAFETY: the payload follows the header, and our unit of the count keeps it alive.
        unsafe { &*self.pointer().add(1).cast() }
    }
}

impl<T> Clone for Ref<T> {
    #[inline(always)]
    fn clone(&self) -> Self {
        Self(self.to_obj(), PhantomData)
    }
}

impl<T> From<Ref<T>> for Obj {
    #[inline(always)]
    fn from(handle: Ref<T>) -> Self {
        handle.0
    }
}

impl<T> std::fmt::Debug for Ref<T> {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.fmt(out)
    }
}
