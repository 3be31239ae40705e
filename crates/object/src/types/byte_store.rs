//! `bytearray`, and its kind of store, where deleting at the front takes constant time.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::Deref;

use super::store::{Parts, Store, roomy};
use crate::prelude::*;

/// bytearray(source) makes a mutable sequence of integers from 0 to 255: from such integers, from a bytes-like
/// object, from a string and an encoding, or from a number of zeros.
#[py_class("bytearray", symbol = "PyByteArray_Type", subclassable, no_methods, flags = flags::MATCH_SELF)]
#[derive(Default)]
pub struct ByteArray(pub ByteStore);

impl ByteArray {
    pub fn new(bytes: &[u8]) -> PyResult<Ref<Self>> {
        let array = Ref::new(Self::default());
        array.extend(bytes)?;
        Ok(array)
    }
}

impl Deref for ByteArray {
    type Target = ByteStore;

    #[inline(always)]
    fn deref(&self) -> &ByteStore {
        &self.0
    }
}

pub type ByteStore = Store<ByteParts>;

/// The fields of CPython's `bytearray`.
#[repr(C)]
pub struct ByteParts {
    length: Cell<usize>,
    /// Zero, or the capacity of the `Vec` at `block`, in which a zero follows the bytes.
    capacity: Cell<usize>,
    block: Cell<*mut u8>,
    /// Lies beyond `block` after deletions at the front.
    start: Cell<*mut u8>,
    exports: Cell<usize>,
}

impl Default for ByteParts {
    fn default() -> Self {
        let (length, capacity, exports) = Default::default();
        let nowhere = Cell::new(std::ptr::dangling_mut());
        Self { length, capacity, block: nowhere.clone(), start: nowhere, exports }
    }
}

impl Drop for ByteParts {
    fn drop(&mut self) {
        // SAFETY: these are the parts of a `Vec`, which no one uses again.
        drop(unsafe { Vec::from_raw_parts(self.block.get(), 0, self.capacity.get()) });
    }
}

impl ByteStore {
    /// Removes all the bytes, but keeps their memory for the next ones.
    pub fn recycle(&self) -> PyResult<()> {
        self.check_resizable()?;
        self.0.start.set(self.0.block.get());
        self.0.length.set(0);
        Ok(())
    }
}

// SAFETY: the bytes lie within the block.
unsafe impl Parts for ByteParts {
    #[inline(always)]
    fn length(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    fn capacity(&self) -> usize {
        self.capacity.get()
    }

    #[inline(always)]
    fn start(&self) -> *mut u8 {
        self.start.get()
    }

    #[inline(always)]
    fn exports(&self) -> &Cell<usize> {
        &self.exports
    }

    fn drop_front(&self, count: usize) -> bool {
        self.start.set(self.start().wrapping_add(count));
        self.length.set(self.length() - count);
        true
    }

    #[inline(always)]
    fn finish_resize(&self, length: usize) -> PyResult<()> {
        let room = self.capacity() - (self.start.get().addr() - self.block.get().addr());
        if length >= room || (length <= self.length() && length < self.capacity() / 4 && self.capacity() > 64) {
            self.reallocate(length)?;
        }
        self.length.set(length);
        // SAFETY: there is room for one more byte than the length.
        unsafe { self.start.get().add(length).write(0) };
        Ok(())
    }
}

impl ByteParts {
    #[inline(never)]
    fn reallocate(&self, length: usize) -> PyResult<()> {
        let capacity = roomy(self.length(), length).saturating_add(1).max(16);
        // SAFETY: these are the parts of a `Vec`, which is handed back below. The bytes that are kept move to its front
        // first, and are the only ones that it is said to hold.
        let mut block = unsafe {
            let kept = self.length().min(length);
            self.block.get().copy_from(self.start.replace(self.block.get()), kept);
            ManuallyDrop::new(Vec::from_raw_parts(self.block.get(), kept, self.capacity()))
        };
        let additional = capacity - block.len();
        block.try_reserve_exact(additional)?;
        block.shrink_to(capacity);
        self.capacity.set(block.capacity());
        self.block.set(block.as_mut_ptr());
        self.start.set(block.as_mut_ptr());
        Ok(())
    }
}
