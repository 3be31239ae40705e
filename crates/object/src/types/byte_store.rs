//! Growable bytes that can be lent out, and `bytearray`, which is nothing more.
//!
//! Invariant: while any loan is counted in `exports`, the bytes neither move nor change in number.
//! Their values can still change, through another loan, whenever Python code or another thread runs.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ops::{Deref, Range};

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

/// The storage of a class that exports a buffer, in the layout of CPython's `bytearray`.
#[repr(C)]
pub struct ByteStore {
    length: Cell<usize>,
    /// Zero, or the capacity of the `Vec` at `block`, in which a zero follows the bytes.
    capacity: Cell<usize>,
    block: Cell<*mut u8>,
    /// Lies beyond `block` after deletions at the front.
    pub(super) start: Cell<*mut u8>,
    pub(super) exports: Cell<usize>,
}

/// A loan of a store's bytes.
pub struct Loan<'a>(&'a ByteStore);

impl Deref for Loan<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the loan is counted, so these bytes stay allocated.
        unsafe { std::slice::from_raw_parts(self.0.start.get(), self.0.len()) }
    }
}

impl Drop for Loan<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.0.exports.set(self.0.exports.get() - 1);
    }
}

impl Default for ByteStore {
    fn default() -> Self {
        let (length, capacity, exports) = Default::default();
        let nowhere = Cell::new(std::ptr::dangling_mut());
        Self { length, capacity, block: nowhere.clone(), start: nowhere, exports }
    }
}

impl Drop for ByteStore {
    fn drop(&mut self) {
        // SAFETY: these are the parts of a `Vec`, which no one uses again.
        drop(unsafe { Vec::from_raw_parts(self.block.get(), 0, self.capacity.get()) });
    }
}

impl ByteStore {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn capacity(&self) -> usize {
        self.capacity.get()
    }

    #[inline(always)]
    pub fn is_exported(&self) -> bool {
        self.exports.get() != 0
    }

    #[inline]
    pub fn check_resizable(&self) -> PyResult<()> {
        if self.is_exported() {
            Err(exc::BufferError.with("Existing exports of data: object cannot be re-sized"))
        } else {
            Ok(())
        }
    }

    /// The bytes. Resizing raises `BufferError` until the loan ends.
    #[inline(always)]
    pub fn bytes(&self) -> Loan<'_> {
        self.exports.set(self.exports.get() + 1);
        Loan(self)
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<u8> {
        // SAFETY: the index is within the bytes.
        (index < self.len()).then(|| unsafe { self.start.get().add(index).read() })
    }

    /// Stores a byte, and says whether the index is in range.
    #[inline(always)]
    pub fn set(&self, index: usize, byte: u8) -> bool {
        // SAFETY: the index is within the bytes.
        (index < self.len()).then(|| unsafe { self.start.get().add(index).write(byte) }).is_some()
    }

    /// Changes the bytes in place. `work` must not read them by any other route.
    #[inline]
    pub fn edit<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> R {
        let _loan = self.bytes();
        // SAFETY: the loan keeps these bytes allocated.
        work(unsafe { std::slice::from_raw_parts_mut(self.start.get(), self.len()) })
    }

    /// Copies `bytes`, which may be part of this store, over those at `offset`.
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.len() && bytes.len() <= self.len() - offset);
        // SAFETY: the target is within the bytes, and the copy allows for overlap.
        unsafe { self.start.get().add(offset).copy_from(bytes.as_ptr(), bytes.len()) }
    }

    #[inline(always)]
    pub fn push(&self, byte: u8) -> PyResult<()> {
        self.extend(&[byte])
    }

    #[inline(always)]
    pub fn extend(&self, bytes: &[u8]) -> PyResult<()> {
        let end = self.len();
        // SAFETY: the new bytes are written at once.
        unsafe { self.set_length(end + bytes.len()) }.map(|()| self.write(end, bytes))
    }

    /// Cuts the bytes short, or adds zeros.
    pub fn resize(&self, length: usize) -> PyResult<()> {
        let old = self.len();
        // SAFETY: any new bytes are written at once.
        unsafe {
            self.set_length(length)
                .map(|()| self.start.get().add(old.min(length)).write_bytes(0, length.saturating_sub(old)))
        }
    }

    /// Removes all the bytes, but keeps their memory for the next ones.
    pub fn recycle(&self) -> PyResult<()> {
        self.check_resizable()?;
        self.start.set(self.block.get());
        self.length.set(0);
        Ok(())
    }

    /// Replaces the bytes in `range`, which lies within the store. Deleting at the front takes constant time.
    pub fn splice(&self, range: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let old = self.len();
        assert!(range.start <= range.end && range.end <= old);
        if range.start == old {
            return self.extend(bytes);
        }
        let length = old - range.len() + bytes.len();
        if length != old {
            self.check_resizable()?;
            if range.start == 0 && length < old {
                self.start.set(self.start.get().wrapping_add(old - length));
                self.length.set(length);
            } else {
                self.resize(length.max(old))?;
                self.edit(|all| all.copy_within(range.end..old, range.start + bytes.len()));
            }
            self.finish_resize(length)?;
        }
        self.write(range.start, bytes);
        Ok(())
    }

    /// # Safety
    /// The caller writes any bytes that this adds.
    #[inline(always)]
    unsafe fn set_length(&self, length: usize) -> PyResult<()> {
        if length == self.len() {
            return Ok(());
        }
        self.check_resizable()?;
        self.finish_resize(length)
    }

    #[inline(always)]
    fn finish_resize(&self, length: usize) -> PyResult<()> {
        let room = self.capacity() - (self.start.get().addr() - self.block.get().addr());
        if length >= room || (length <= self.len() && length < self.capacity() / 4 && self.capacity() > 64) {
            self.reallocate(length)?;
        }
        self.length.set(length);
        // SAFETY: there is room for one more byte than the length.
        unsafe { self.start.get().add(length).write(0) };
        Ok(())
    }

    #[inline(never)]
    fn reallocate(&self, length: usize) -> PyResult<()> {
        // Steady growth gets room to spare; a jump gets just what it asks for.
        let spare = if length <= self.len().saturating_mul(2) { length / 2 } else { 0 };
        let capacity = length.saturating_add(spare).saturating_add(1).max(16);
        // SAFETY: these are the parts of a `Vec`, which is handed back below. The bytes that are kept move to its front
        // first, and are the only ones that it is said to hold.
        let mut block = unsafe {
            let kept = self.len().min(length);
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
