//! Growable bytes that can be lent out, whatever the fields that describe them.
//!
//! Invariant: while any loan is counted among the exports, the bytes neither move nor change in number.
//! Their values can still change, through another loan, whenever Python code or another thread runs.

use std::cell::Cell;
use std::ops::{Deref, Range};

use crate::prelude::*;

/// The fields of a store, which C code reads, and the allocator behind them.
///
/// # Safety
/// `start` must give `length` bytes, which only the last two methods may move or change in number.
pub unsafe trait Parts {
    fn length(&self) -> usize;
    fn capacity(&self) -> usize;
    fn start(&self) -> *mut u8;
    fn exports(&self) -> &Cell<usize>;
    /// Sets the length, and leaves any new bytes unwritten.
    fn finish_resize(&self, length: usize) -> PyResult<()>;

    /// Drops some bytes at the front without moving the others, and says whether it could.
    fn drop_front(&self, _count: usize) -> bool {
        false
    }
}

/// The storage of a class that exports a buffer.
#[derive(Default)]
#[repr(transparent)]
pub struct Store<P>(pub(super) P);

/// A loan of a store's bytes.
pub struct Loan<'a> {
    bytes: *const [u8],
    exports: &'a Cell<usize>,
}

impl Deref for Loan<'_> {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the loan is counted, so these bytes stay allocated.
        unsafe { &*self.bytes }
    }
}

impl Drop for Loan<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        self.exports.set(self.exports.get() - 1);
    }
}

impl<P: Parts> Store<P> {
    #[inline(always)]
    pub fn len(&self) -> usize {
        self.0.length()
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn capacity(&self) -> usize {
        self.0.capacity()
    }

    #[inline(always)]
    pub fn is_exported(&self) -> bool {
        self.0.exports().get() != 0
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
        self.0.exports().set(self.0.exports().get() + 1);
        Loan { bytes: std::ptr::slice_from_raw_parts(self.0.start(), self.len()), exports: self.0.exports() }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<u8> {
        // SAFETY: the index is within the bytes.
        (index < self.len()).then(|| unsafe { self.0.start().add(index).read() })
    }

    /// Stores a byte, and says whether the index is in range.
    #[inline(always)]
    pub fn set(&self, index: usize, byte: u8) -> bool {
        // SAFETY: the index is within the bytes.
        (index < self.len()).then(|| unsafe { self.0.start().add(index).write(byte) }).is_some()
    }

    /// Changes the bytes in place. `work` must not read them by any other route.
    #[inline]
    pub fn edit<R>(&self, work: impl FnOnce(&mut [u8]) -> R) -> R {
        let _loan = self.bytes();
        // SAFETY: the loan keeps these bytes allocated.
        work(unsafe { std::slice::from_raw_parts_mut(self.0.start(), self.len()) })
    }

    /// Copies `bytes`, which may be part of this store, over those at `offset`.
    #[inline]
    pub fn write(&self, offset: usize, bytes: &[u8]) {
        assert!(offset <= self.len() && bytes.len() <= self.len() - offset);
        // SAFETY: the target is within the bytes, and the copy allows for overlap.
        unsafe { self.0.start().add(offset).copy_from(bytes.as_ptr(), bytes.len()) }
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
                .map(|()| self.0.start().add(old.min(length)).write_bytes(0, length.saturating_sub(old)))
        }
    }

    /// Replaces the bytes in `range`, which lies within the store.
    pub fn splice(&self, range: Range<usize>, bytes: &[u8]) -> PyResult<()> {
        let old = self.len();
        assert!(range.start <= range.end && range.end <= old);
        if range.start == old {
            return self.extend(bytes);
        }
        let length = old - range.len() + bytes.len();
        if length != old {
            self.check_resizable()?;
            if !(range.start == 0 && length < old && self.0.drop_front(old - length)) {
                self.resize(length.max(old))?;
                self.edit(|all| all.copy_within(range.end..old, range.start + bytes.len()));
            }
            self.0.finish_resize(length)?;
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
        self.0.finish_resize(length)
    }
}

/// The capacity for a new length. Steady growth gets room to spare; a jump gets just what it asks for.
pub(super) fn roomy(old: usize, length: usize) -> usize {
    length.saturating_add(if length <= old.saturating_mul(2) { length / 2 } else { 0 })
}
