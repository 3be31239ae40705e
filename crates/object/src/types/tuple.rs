//! Tuples, in CPython's layout: the items follow the payload.
//!
//! Invariant: an exact tuple that holds no collectable object is not tracked.

use std::cell::{Cell, OnceCell};

use crate::memory::alloc::{self, check_layout, object_size, prefix_size, start_instance, start_object};
use crate::memory::cell::Locked;
use crate::memory::trace::Visitor;
use crate::memory::tracking;
use crate::prelude::*;
use crate::value::{Header, Word};

/// An immutable sequence: tuple(iterable) holds the iterable's items.
#[py_class("tuple", symbol = "PyTuple_Type", subclassable, sequence, no_methods, manual_trace, flags = flags::TUPLE | flags::HAS_TAIL | flags::MATCH_SELF)]
pub struct Tuple {
    length: usize,
    hash: Cell<i64>,
}

const PRIMES: [u64; 3] = [11400714785074694791, 14029467366897019727, 2870177450012600261];

// SAFETY: only making tuples, which needs the lock, touches it.
static EMPTY: Locked<OnceCell<Ref<Tuple>>> = unsafe { Locked::new(OnceCell::new()) };

impl Tuple {
    #[inline(always)]
    pub const fn block_size(length: usize) -> usize {
        prefix_size(Self::FLAGS) + object_size::<Self>() + length * 8
    }

    /// # Safety
    /// The object must be new, with a tail for `length` items; `item` must give an owned value each time.
    #[inline(always)]
    pub(super) unsafe fn fill(object: *mut Header, length: usize, mut item: impl FnMut(usize) -> Word) -> bool {
        let mut may_be_in_cycle = false;
        // SAFETY: the caller's promise.
        unsafe {
            let payload = object.add(1).cast::<Self>();
            payload.write(Self { length, hash: Cell::new(-1) });
            for index in 0..length {
                let word = item(index);
                may_be_in_cycle |= word.is_pointer() && (*word.pointer()).class().has(crate::class::flags::COLLECTABLE);
                payload.add(1).cast::<Word>().add(index).write(word);
            }
        }
        may_be_in_cycle
    }

    /// Makes an exact tuple in a block.
    ///
    /// # Safety
    /// The block must have `block_size(length)` bytes; `item` must give an owned value each time.
    #[inline(always)]
    pub unsafe fn in_block(block: *mut u8, length: usize, item: impl FnMut(usize) -> Word) -> Ref<Self> {
        // SAFETY: the caller's promise; the tuple is tracked only once it is whole.
        unsafe {
            let object = start_object::<Self>(block);
            if Self::fill(object, length, item) {
                tracking::track(object);
            }
            Ref::from_pointer(object)
        }
    }

    #[inline(always)]
    pub fn from_fn(length: usize, mut item: impl FnMut(usize) -> Obj) -> Ref<Self> {
        if length == 0 {
            return Self::empty();
        }
        assert!(length <= isize::MAX as usize / 16);
        // SAFETY: the block has the right size.
        unsafe { Self::in_block(alloc::block(Self::block_size(length)), length, |index| item(index).into_word()) }
    }

    /// Like [`Self::from_fn`], for a length that the program chose.
    #[inline(always)]
    pub fn try_from_fn(length: usize, item: impl FnMut(usize) -> Obj) -> PyResult<Ref<Self>> {
        ensure_room(length.saturating_mul(8)).map(|()| Self::from_fn(length, item))
    }

    /// Frees an exact tuple whose items have been moved out.
    ///
    /// # Safety
    /// The caller must own the only reference, and takes over the items' references.
    /// `alloc::can_keep` must hold for its block.
    #[inline(always)]
    pub unsafe fn free_emptied(object: *mut Header, length: usize) {
        // SAFETY: the caller's promise.
        unsafe {
            // Freeing overwrites the mark, so its position is read first.
            tracking::untrack(object);
            alloc::keep_block(object.cast::<u8>().sub(prefix_size(Self::FLAGS)), Self::block_size(length));
        }
    }

    pub fn empty() -> Ref<Self> {
        // SAFETY: the block has the right size, and there are no items.
        EMPTY.get_or_init(|| unsafe { Self::in_block(alloc::block(Self::block_size(0)), 0, |_| Word::EMPTY) }).clone()
    }

    #[inline(always)]
    pub fn new<const N: usize>(items: [Obj; N]) -> Ref<Self> {
        let items = std::mem::ManuallyDrop::new(items);
        // SAFETY: each item is read once, and the array is not dropped.
        Self::from_fn(N, |index| unsafe { std::ptr::read(&raw const items[index]) })
    }

    pub fn from_slice(items: &[Obj]) -> Ref<Self> {
        Self::from_fn(items.len(), |index| items[index].clone())
    }

    pub fn from_vec(items: Vec<Obj>) -> Ref<Self> {
        let mut items = std::mem::ManuallyDrop::new(items);
        // SAFETY: each item is moved out once, and then the vector's block, an array of words, is freed without them.
        unsafe {
            let tuple = Self::from_fn(items.len(), |index| items.as_ptr().add(index).read());
            if items.capacity() != 0 {
                alloc::free_block(items.as_mut_ptr().cast(), items.capacity() * 8);
            }
            tuple
        }
    }

    /// An instance of `tuple` or of a subclass. It raises `MemoryError` if there is no room.
    pub fn new_of(class: &Type, items: &[Obj]) -> PyResult<Ref<Self>> {
        if items.is_empty() && class.is_exactly::<Self>() {
            return Ok(Self::empty());
        }
        check_layout::<Self>(class)?;
        if !class.has(crate::class::flags::HEAP_TYPE | crate::class::flags::FOREIGN) && !class.is_exactly::<Self>() {
            return Err(type_error!("tuple.__new__({0}) is not safe, use {0}.__new__()", class.name()));
        }
        // SAFETY: the instance has a tail for the items, which are written before any poll.
        unsafe {
            let object = start_instance(class, items.len() * 8)?;
            Self::fill(object, items.len(), |index| items[index].clone().into_word());
            Ok(Ref::from_pointer(object))
        }
    }

    #[inline(always)]
    pub fn as_slice(&self) -> &[Obj] {
        // SAFETY: the items follow the payload.
        unsafe { std::slice::from_raw_parts(std::ptr::from_ref(self).add(1).cast(), self.length) }
    }

    /// xxHash's round over the items' hashes.
    #[inline]
    pub fn mix_hashes(items: &[Obj]) -> PyResult<u64> {
        thread().check_stack()?;
        items.iter().try_fold(PRIMES[2], |state, item| {
            Ok(state
                .wrapping_add((item.hash()? as u64).wrapping_mul(PRIMES[1]))
                .rotate_left(31)
                .wrapping_mul(PRIMES[0]))
        })
    }

    #[inline(always)]
    pub fn known_hash(&self) -> Option<i64> {
        Some(self.hash.get()).filter(|&hash| hash != -1)
    }

    /// CPython's value.
    pub fn hash(&self) -> PyResult<i64> {
        if self.hash.get() == -1 {
            let hash = Self::mix_hashes(self)?.wrapping_add(self.length as u64 ^ (PRIMES[2] ^ 3527539)) as i64;
            self.hash.set(if hash == -1 { 1546275796 } else { hash });
        }
        Ok(self.hash.get())
    }
}

impl std::ops::Deref for Tuple {
    type Target = [Obj];

    #[inline(always)]
    fn deref(&self) -> &[Obj] {
        self.as_slice()
    }
}

// SAFETY: a tuple owns its items.
unsafe impl Trace for Tuple {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.iter().for_each(|item| item.trace(visit));
    }
}

impl Drop for Tuple {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the tuple is dying, so each item is released once.
        self.iter().rev().for_each(|item| unsafe { item.word().release() });
    }
}
