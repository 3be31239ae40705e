//! The store of an `array.array`, with the fields of CPython's, which Cython code reads and resizes by itself.
//!
//! Invariant: the block is null, or the global allocator's with room for `room` items.

use std::alloc::{self, Layout};
use std::cell::Cell;

use super::store::{Parts, Store, roomy};
use crate::prelude::*;

/// What describes a kind of item. It starts with the type code and the size, as two C ints.
pub trait Item: 'static {
    /// A power of two.
    fn size(&self) -> usize;
}

pub type ItemStore<T> = Store<ItemParts<T>>;

#[repr(C)]
pub struct ItemParts<T: Item> {
    count: Cell<usize>,
    block: Cell<*mut u8>,
    room: Cell<usize>,
    item: &'static T,
    _c_weak_references: usize,
    exports: Cell<usize>,
}

impl<T: Item> ItemStore<T> {
    pub fn new(item: &'static T) -> Self {
        let (count, block, room, exports) = Default::default();
        Self(ItemParts { count, block, room, item, _c_weak_references: 0, exports })
    }

    #[inline(always)]
    pub fn item(&self) -> &'static T {
        self.0.item
    }

    #[inline(always)]
    pub fn count(&self) -> usize {
        self.0.count.get()
    }
}

impl<T: Item> Drop for ItemParts<T> {
    fn drop(&mut self) {
        if let Some(layout) = self.layout(self.room.get()).filter(|_| !self.block.get().is_null()) {
            // SAFETY: the invariant.
            unsafe { alloc::dealloc(self.block.get(), layout) };
        }
    }
}

impl<T: Item> ItemParts<T> {
    fn layout(&self, room: usize) -> Option<Layout> {
        Layout::from_size_align(room.checked_mul(self.item.size())?.max(1), 8).ok()
    }

    #[inline(never)]
    fn reallocate(&self, count: usize) -> PyResult<()> {
        let (block, room) = (self.block.get(), roomy(self.count.get(), count).max(4));
        let (old, new) = self.layout(self.room.get()).zip(self.layout(room)).ok_or_else(memory_error)?;
        // SAFETY: the invariant. After a failure the old block stays.
        let block = unsafe { if block.is_null() { alloc::alloc(new) } else { alloc::realloc(block, old, new.size()) } };
        if block.is_null() {
            return Err(memory_error());
        }
        self.block.set(block);
        self.room.set(room);
        Ok(())
    }
}

// SAFETY: the block has room for `count` items.
unsafe impl<T: Item> Parts for ItemParts<T> {
    #[inline(always)]
    fn length(&self) -> usize {
        self.count.get() * self.item.size()
    }

    fn capacity(&self) -> usize {
        self.room.get() * self.item.size()
    }

    #[inline(always)]
    fn start(&self) -> *mut u8 {
        if self.block.get().is_null() { std::ptr::dangling_mut() } else { self.block.get() }
    }

    #[inline(always)]
    fn exports(&self) -> &Cell<usize> {
        &self.exports
    }

    #[inline(always)]
    fn finish_resize(&self, length: usize) -> PyResult<()> {
        let count = length.saturating_add(self.item.size() - 1) >> self.item.size().trailing_zeros();
        if count > self.room.get() || (count < self.count.get() && count < self.room.get() / 4) {
            self.reallocate(count)?;
        }
        self.count.set(count);
        Ok(())
    }
}
