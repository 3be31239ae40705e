//! Immutable bytes, in CPython's layout: the data follows the payload and ends in a zero.

use std::cell::Cell;
use std::mem::MaybeUninit;

use crate::memory::alloc::{self, check_layout, object_size, start_instance, start_object};
use crate::prelude::*;
use crate::value::Header;

/// bytes(source) makes an immutable sequence of integers from 0 to 255: from such integers, from a bytes-like object,
/// from a string and an encoding, or from a number of zeros.
#[py_class("bytes", subclassable, no_methods, flags = flags::BYTES | flags::HAS_TAIL | flags::MATCH_SELF)]
pub struct Bytes {
    length: usize,
    hash: Cell<i64>,
}

const fn tail(length: usize) -> usize {
    (length + 1).next_multiple_of(8)
}

impl Bytes {
    /// # Safety
    /// The object must be new, with a tail for the data.
    unsafe fn finish(object: *mut Header, data: &[u8]) -> Ref<Self> {
        // SAFETY: the caller's promise.
        unsafe {
            let payload = object.add(1).cast::<Self>();
            payload.write(Self { length: data.len(), hash: Cell::new(-1) });
            super::str::copy_bytes(data, payload.add(1).cast());
            payload.add(1).cast::<u8>().add(data.len()).write(0);
            Ref::from_pointer(object)
        }
    }

    pub fn new(data: &[u8]) -> Ref<Self> {
        // SAFETY: the block has room for the data.
        unsafe { Self::finish(start_object::<Self>(alloc::block(object_size::<Self>() + tail(data.len()))), data) }
    }

    /// An instance of `bytes` or of a subclass. It raises `MemoryError` if there is no room.
    pub fn new_of(class: &Type, data: &[u8]) -> PyResult<Ref<Self>> {
        check_layout::<Self>(class)?;
        // SAFETY: the instance has a tail for the data.
        unsafe { Ok(Self::finish(start_instance(class, tail(data.len()))?, data)) }
    }

    /// Bytes that start as zeros, and that `fill` writes in place.
    pub fn build(length: usize, fill: impl FnOnce(&mut [u8])) -> PyResult<Ref<Self>> {
        if length > isize::MAX as usize - 64 {
            return Err(memory_error());
        }
        // SAFETY: the tail is zeroed before it is lent out, and no one else has seen the object.
        unsafe {
            let object = start_instance(Self::class(), tail(length))?;
            let payload = object.add(1).cast::<Self>();
            payload.write(Self { length, hash: Cell::new(-1) });
            payload.add(1).cast::<u8>().write_bytes(0, length + 1);
            fill(std::slice::from_raw_parts_mut(payload.add(1).cast(), length));
            Ok(Ref::from_pointer(object))
        }
    }

    /// At most `capacity` bytes, which `fill` writes in place and counts: the result of a read.
    ///
    /// # Safety
    /// `fill` must initialise as many bytes as it reports, from the start.
    pub unsafe fn read_into(
        capacity: usize,
        fill: impl FnOnce(&mut [MaybeUninit<u8>]) -> PyResult<usize>,
    ) -> PyResult<Ref<Self>> {
        let words = |length: usize| (object_size::<Self>() + tail(length)) / 8;
        let mut block = Vec::<MaybeUninit<u64>>::new();
        block.try_reserve_exact(words(capacity.min(isize::MAX as usize)))?;
        // SAFETY: the data lies within the block, which is cut to the size that `length` implies and then adopted.
        unsafe {
            let data = block.as_mut_ptr().byte_add(object_size::<Self>()).cast();
            let length = fill(std::slice::from_raw_parts_mut(data, capacity))?.min(capacity);
            block.set_len(words(length));
            let object = start_object::<Self>(Box::into_raw(block.into_boxed_slice()).cast());
            let payload = object.add(1).cast::<Self>();
            payload.write(Self { length, hash: Cell::new(-1) });
            payload.add(1).cast::<u8>().add(length).write(0);
            Ok(Ref::from_pointer(object))
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[u8] {
        // SAFETY: the data follows the payload.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).add(1).cast(), self.length) }
    }

    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(super::hash_bytes(self.as_slice()));
        }
        self.hash.get()
    }
}

impl std::ops::Deref for Bytes {
    type Target = [u8];

    #[inline(always)]
    fn deref(&self) -> &[u8] {
        self.as_slice()
    }
}
