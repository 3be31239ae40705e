//! Immutable bytes, in CPython's layout: the data follows the payload and ends in a zero.

use std::cell::{Cell, OnceCell};
use std::mem::MaybeUninit;

use crate::memory::alloc::{self, check_layout, object_size, start_instance, start_object};
use crate::memory::cell::Locked;
use crate::prelude::*;
use crate::value::Header;

/// bytes(source) makes an immutable sequence of integers from 0 to 255: from such integers, from a bytes-like object,
/// from a string and an encoding, or from a number of zeros.
#[py_class("bytes", symbol = "PyBytes_Type", subclassable, no_methods, flags = flags::BYTES | flags::HAS_TAIL | flags::MATCH_SELF)]
pub struct Bytes {
    length: usize,
    hash: Cell<i64>,
}

/// Each single byte, and then the empty bytes.
// SAFETY: only making bytes, which needs the lock, touches it.
static SHORT: Locked<[OnceCell<Ref<Bytes>>; 257]> = unsafe { Locked::new([const { OnceCell::new() }; _]) };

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

    /// Bytes shorter than two are shared.
    pub fn new(data: &[u8]) -> Ref<Self> {
        #[cold]
        fn share(place: &OnceCell<Ref<Bytes>>, data: &[u8]) -> Ref<Bytes> {
            place.get_or_init(|| Bytes::copy_of(data)).clone()
        }
        let place = match *data {
            [] => &SHORT[256],
            [only] => &SHORT[usize::from(only)],
            _ => return Self::copy_of(data),
        };
        place.get().cloned().unwrap_or_else(|| share(place, data))
    }

    #[inline(always)]
    fn copy_of(data: &[u8]) -> Ref<Self> {
        // SAFETY: the block has room for the data.
        unsafe { Self::finish(start_object::<Self>(alloc::block(object_size::<Self>() + tail(data.len()))), data) }
    }

    /// An instance of `bytes` or of a subclass. It raises `MemoryError` if there is no room.
    pub fn new_of(class: &Type, data: &[u8]) -> PyResult<Ref<Self>> {
        if class.is_exactly::<Self>() && data.len() <= 1024 {
            return Ok(Self::new(data));
        }
        check_layout::<Self>(class)?;
        // SAFETY: the instance has a tail for the data.
        unsafe { Ok(Self::finish(start_instance(class, tail(data.len()))?, data)) }
    }

    /// # Safety
    /// The caller writes all the data, through the pointer, before any other use.
    #[inline(always)]
    unsafe fn start(length: usize) -> PyResult<(Ref<Self>, *mut u8)> {
        if length > isize::MAX as usize - 64 {
            return Err(memory_error());
        }
        // SAFETY: the block has room for the payload, the data and the final zero.
        unsafe {
            let object = start_object::<Self>(alloc::try_block(object_size::<Self>() + tail(length))?);
            let payload = object.add(1).cast::<Self>();
            payload.write(Self { length, hash: Cell::new(-1) });
            payload.add(1).cast::<u8>().add(length).write(0);
            Ok((Ref::from_pointer(object), payload.add(1).cast()))
        }
    }

    /// Bytes that start as zeros, and that `fill` writes in place.
    #[inline]
    pub fn build(length: usize, fill: impl FnOnce(&mut [u8])) -> PyResult<Ref<Self>> {
        Self::build_over(0, length, fill)
    }

    /// Like [`Self::build`], but they start as copies of `byte`.
    #[inline]
    pub fn build_over(byte: u8, length: usize, fill: impl FnOnce(&mut [u8])) -> PyResult<Ref<Self>> {
        // SAFETY: the data is written before it is lent out, and no one else has seen the object.
        unsafe {
            let (bytes, data) = Self::start(length)?;
            data.write_bytes(byte, length);
            fill(std::slice::from_raw_parts_mut(data, length));
            Ok(bytes)
        }
    }

    /// The pieces, with the separator between them.
    #[inline]
    pub fn join<'a>(separator: &[u8], pieces: impl Iterator<Item = &'a [u8]> + Clone) -> PyResult<Ref<Self>> {
        let total = pieces.clone().fold(0_usize, |total, piece| total.saturating_add(separator.len() + piece.len()));
        let (length, mut position) = (total.saturating_sub(separator.len()), 0);
        // SAFETY: each piece is checked to fit, whatever the iterator yields this time, and all of them to fill the data.
        unsafe {
            let (bytes, data) = Self::start(length)?;
            for (index, piece) in pieces.enumerate() {
                let gap = if index > 0 { separator } else { &[] };
                assert!(gap.len() + piece.len() <= length - position);
                if !gap.is_empty() {
                    super::str::copy_bytes(gap, data.add(position));
                }
                super::str::copy_bytes(piece, data.add(position + gap.len()));
                position += gap.len() + piece.len();
            }
            assert_eq!(position, length);
            Ok(bytes)
        }
    }

    /// `data * count`.
    pub fn repeat(data: &[u8], count: usize) -> PyResult<Ref<Self>> {
        let length = data.len().saturating_mul(count);
        // SAFETY: the first copy is cut to fit, and each step doubles what has been written.
        unsafe {
            let ((bytes, target), mut done) = (Self::start(length)?, data.len().min(length));
            if let [only] = *data {
                target.write_bytes(only, length);
                return Ok(bytes);
            }
            super::str::copy_bytes(&data[..done], target);
            while done < length {
                target.add(done).copy_from_nonoverlapping(target, done.min(length - done));
                done *= 2;
            }
            Ok(bytes)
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
