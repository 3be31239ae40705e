//! Lists, in CPython's layout.
//!
//! Invariant: the three fields are the parts of a `Vec<Obj>`. No method lends out the items,
//! except `edit`, during which the list itself is empty. In an *exposed* list, which C code may read, every item
//! is exposed too, and the capacity is stored as it is. Any other list stores its complement, so that fast paths,
//! which take the complement again, find no room in an exposed one.

use std::cell::Cell;
use std::mem::ManuallyDrop;
use std::ptr::NonNull;

use crate::class::foreign::hooks;
use crate::memory::alloc;
use crate::memory::cell::NoPython;
use crate::memory::trace::Visitor;
use crate::prelude::*;
use crate::types::SliceIndices;

/// A mutable sequence: list(iterable) holds the iterable's items.
#[py_class("list", symbol = "PyList_Type", subclassable, sequence, no_methods, manual_trace, flags = flags::LIST | flags::MATCH_SELF)]
pub struct List {
    length: Cell<usize>,
    items: Cell<*mut Obj>,
    capacity: Cell<usize>,
}

impl Default for List {
    #[inline(always)]
    fn default() -> Self {
        Vec::new().into()
    }
}

impl From<Vec<Obj>> for List {
    #[inline(always)]
    fn from(items: Vec<Obj>) -> Self {
        let mut items = ManuallyDrop::new(items);
        Self {
            length: Cell::new(items.len()),
            items: Cell::new(items.as_mut_ptr()),
            capacity: Cell::new(!items.capacity()),
        }
    }
}

impl List {
    #[inline]
    pub fn new(items: Vec<Obj>) -> Ref<Self> {
        Ref::new(items.into())
    }

    /// An empty vector with room for exactly `capacity` items, from the cache of small blocks.
    #[inline(always)]
    pub fn storage(capacity: usize) -> PyResult<Vec<Obj>> {
        if capacity == 0 {
            return Ok(Vec::new());
        }
        let block = alloc::try_block(capacity.checked_mul(8).ok_or_else(memory_error)?)?;
        // SAFETY: blocks come from the global allocator with the layout of an array of words.
        Ok(unsafe { Vec::from_raw_parts(block.cast(), 0, capacity) })
    }

    /// A vector of one item, `count` times over.
    pub fn copies(item: &Obj, count: usize) -> PyResult<Vec<Obj>> {
        let mut items = Self::storage(count)?;
        // SAFETY: there is room for the words, and the item gains a unit of its count for each.
        unsafe {
            items.spare_capacity_mut().iter_mut().for_each(|place| _ = place.write(Obj::from_word(item.word())));
            item.header().iter().for_each(|header| header.count.set(header.count.get().wrapping_add(count as u32)));
            items.set_len(count);
        }
        Ok(items)
    }

    pub fn from_slice(items: &[Obj]) -> PyResult<Ref<Self>> {
        let mut copy = Self::storage(items.len())?;
        copy.extend(items.iter().cloned());
        Ok(Self::new(copy))
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.length.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn capacity(&self) -> usize {
        self.capacity.get() ^ self.inversion()
    }

    /// The bits in which the stored capacity differs from the true one.
    #[inline]
    fn inversion(&self) -> usize {
        (self.capacity.get() as isize >> 63) as usize
    }

    #[inline]
    fn set_capacity(&self, capacity: usize) {
        self.capacity.set(capacity ^ self.inversion());
    }

    /// Whether any value can be appended as it is, without growing.
    #[inline]
    pub fn has_room(&self) -> bool {
        (self.len() as isize) < !self.capacity.get() as isize
    }

    #[inline]
    pub fn is_exposed(&self) -> bool {
        self.inversion() == 0
    }

    /// Changes the mark alone: the items are the caller's business.
    pub fn set_exposed(&self, exposed: bool) {
        self.capacity.set(if exposed { self.capacity() } else { !self.capacity() });
    }

    /// An item in the form that this list holds.
    #[inline]
    fn admit(&self, item: Obj) -> Obj {
        if self.is_exposed() {
            std::hint::cold_path();
            (hooks().expose)(item)
        } else {
            item
        }
    }

    /// Gives that form to the items from `start` on.
    #[inline]
    fn admit_from(&self, start: usize) {
        if self.is_exposed() {
            std::hint::cold_path();
            for index in start..self.len() {
                drop(self.get(index).map(|item| self.replace(index, item)));
            }
        }
    }

    /// # Safety
    /// The list must not change while the result is in use.
    #[inline(always)]
    pub unsafe fn peek(&self) -> &[Obj] {
        // SAFETY: by the invariant and the caller's promise.
        unsafe { std::slice::from_raw_parts(self.items.get(), self.len()) }
    }

    #[inline(always)]
    pub fn get(&self, index: usize) -> Option<Obj> {
        // SAFETY: cloning runs no other code.
        unsafe { self.peek() }.get(index).cloned()
    }

    /// Stores an item and returns the old one, or gives the new one back if the index is too large.
    #[inline(always)]
    pub fn replace(&self, index: usize, item: Obj) -> Result<Obj, Obj> {
        let item = self.admit(item);
        // SAFETY: the index is checked.
        if index < self.len() { Ok(unsafe { self.items.get().add(index).replace(item) }) } else { Err(item) }
    }

    /// Appends if there is room, or gives the item back.
    #[inline(always)]
    pub fn push_within_capacity(&self, item: Obj) -> Result<(), Obj> {
        let length = self.len();
        if !self.has_room() {
            return Err(item);
        }
        // SAFETY: there is room.
        unsafe { self.items.get().add(length).write(item) };
        self.length.set(length + 1);
        Ok(())
    }

    #[inline(always)]
    pub fn push(&self, item: Obj) -> PyResult<()> {
        #[inline(never)]
        fn grow_and_push(list: &List, item: Obj) -> PyResult<()> {
            list.reserve(1)?;
            let item = list.admit(item);
            // SAFETY: there is room for one more.
            unsafe { list.items.get().add(list.len()).write(item) };
            list.length.set(list.len() + 1);
            Ok(())
        }
        self.push_within_capacity(item).or_else(|item| grow_and_push(self, item))
    }

    #[inline(always)]
    pub fn pop(&self) -> Option<Obj> {
        self.length.set(self.len().checked_sub(1)?);
        // SAFETY: the list no longer claims this item.
        Some(unsafe { self.items.get().add(self.len()).read() })
    }

    /// Makes room for more items, and for some beyond them.
    #[inline]
    pub fn reserve(&self, additional: usize) -> PyResult<()> {
        if additional <= self.capacity() - self.len() { Ok(()) } else { self.grow(additional) }
    }

    #[inline(never)]
    fn grow(&self, additional: usize) -> PyResult<()> {
        let (length, old_capacity) = (self.len(), self.capacity());
        let needed = length.checked_add(additional).ok_or_else(memory_error)?;
        let capacity = needed.max(if length < 32 {
            (length * 2).max(4)
        } else {
            length + length / if length < 4096 { 2 } else { 8 }
        });
        if old_capacity > 64 {
            return self.edit(|items| items.try_reserve_exact(capacity - length)).map_err(|_| memory_error());
        }
        let mut larger = ManuallyDrop::new(Self::storage(capacity)?);
        // SAFETY: the items move to the larger block, and the old one is freed without them.
        unsafe {
            if length != 0 {
                larger.as_mut_ptr().copy_from_nonoverlapping(self.items.get(), length);
            }
            self.free_storage();
        }
        self.items.set(larger.as_mut_ptr());
        self.set_capacity(capacity);
        Ok(())
    }

    #[inline(always)]
    unsafe fn free_storage(&self) {
        if self.capacity() != 0 {
            // SAFETY: the caller has emptied the block, and does not use it again.
            unsafe { alloc::free_block(self.items.get().cast(), self.capacity() * 8) };
        }
    }

    /// Takes all the items, and leaves the list empty.
    #[inline(always)]
    pub fn take(&self) -> Vec<Obj> {
        let items = self.items.replace(NonNull::dangling().as_ptr());
        // SAFETY: by the invariant; the list no longer claims these parts.
        unsafe {
            Vec::from_raw_parts(
                items,
                self.length.replace(0),
                self.capacity.replace(self.inversion()) ^ self.inversion(),
            )
        }
    }

    /// Gives the list other items, and returns those it had.
    #[inline(always)]
    pub fn swap(&self, items: Vec<Obj>) -> Vec<Obj> {
        let (old, new) = (self.take(), ManuallyDrop::new(Self::from(items)));
        self.length.set(new.len());
        self.items.set(new.items.get());
        self.set_capacity(new.capacity());
        self.admit_from(0);
        old
    }

    /// Works on the items as a vector. `work` must run no Python code, and would find this list empty.
    #[inline(always)]
    pub fn edit<R>(&self, work: impl FnOnce(&mut Vec<Obj>) -> R) -> R {
        let _token = NoPython::begin();
        let mut items = self.take();
        let result = work(&mut items);
        drop(self.swap(items));
        result
    }

    /// Exchanges two items, and says whether both indices were in range.
    #[inline(always)]
    pub fn exchange(&self, first: usize, second: usize) -> bool {
        let in_range = first.max(second) < self.len();
        if in_range {
            // SAFETY: both indices are checked.
            unsafe { self.items.get().add(first).swap(self.items.get().add(second)) };
        }
        in_range
    }

    /// A copy of the items in a range, cut to the list's length.
    #[inline]
    pub fn copy_range(&self, start: usize, end: usize) -> PyResult<Vec<Obj>> {
        // SAFETY: allocating and cloning run no other code.
        let items = unsafe { self.peek() }.get(start..end.min(self.len())).unwrap_or_default();
        let mut copy = Self::storage(items.len())?;
        copy.extend(items.iter().cloned());
        Ok(copy)
    }

    /// A copy of the items that a slice selects.
    #[inline]
    pub fn select(&self, bounds: SliceIndices) -> PyResult<Vec<Obj>> {
        let (SliceIndices { start, step, .. }, count) = bounds.within(self.len());
        let mut copy = Self::storage(count)?;
        // SAFETY: the bounds lie within the list, there is room, and cloning runs no other code.
        unsafe {
            for turn in 0..count {
                copy.as_mut_ptr().add(turn).write((*self.items.get().offset(start + turn as isize * step)).clone());
            }
            copy.set_len(count);
        }
        Ok(copy)
    }

    /// Assigns another list's items to a slice, if that selects as many. Finalizers wait until it is done.
    #[inline]
    pub fn overwrite(&self, bounds: SliceIndices, source: &Self) -> bool {
        let (SliceIndices { start, step, .. }, count) = bounds.within(self.len());
        let _whole_first = NoPython::begin();
        let fits = source.len() == count && !std::ptr::eq(self, source);
        for turn in (0..count).filter(|_| fits) {
            drop(self.replace((start + turn as isize * step) as usize, source.get(turn).unwrap_or_default()));
        }
        fits
    }

    pub fn to_vec(&self) -> PyResult<Vec<Obj>> {
        self.copy_range(0, usize::MAX)
    }

    /// The items, one at a time; it sees changes to the list as a `for` loop does.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = Obj> {
        (0..).map_while(|index| self.get(index))
    }

    /// How many of the first items are the very same in both lists.
    pub fn shared_prefix(&self, other: &Self) -> usize {
        // SAFETY: comparing words runs no other code.
        let (mine, theirs) = unsafe { (self.peek(), other.peek()) };
        let differences =
            |(a, b): (&[Obj], &[Obj])| a.iter().zip(b).fold(0, |bits, (a, b)| bits | a.word().0 ^ b.word().0);
        let blocks = mine.as_chunks::<8>().0.iter().zip(theirs.as_chunks::<8>().0);
        let skipped = 8 * blocks.take_while(|(a, b)| differences((*a, *b)) == 0).count();
        skipped + mine[skipped..].iter().zip(&theirs[skipped..]).take_while(|(a, b)| a.is(b)).count()
    }

    /// Appends at most `count` items from `next`, which must run no Python code.
    #[inline(always)]
    pub fn extend_exactly(&self, count: usize, mut next: impl FnMut() -> Option<Obj>) -> PyResult<()> {
        self.reserve(count)?;
        self.edit(|items| {
            let mut added = 0;
            for place in &mut items.spare_capacity_mut()[..count] {
                let Some(item) = next() else { break };
                place.write(item);
                added += 1;
            }
            // SAFETY: this many more items have just been written.
            unsafe { items.set_len(items.len() + added) };
        });
        Ok(())
    }

    /// `list.extend`.
    pub fn extend(&self, iterable: &Obj) -> PyResult<()> {
        let length = iterable.exact::<Self>().map(|list| list.len()).or_else(|| Some(iterable.exact::<Tuple>()?.len()));
        if let Some(length) =
            length.or_else(|| iterable.cast::<Self>().filter(|list| std::ptr::eq(&***list, self)).map(|_| self.len()))
        {
            self.reserve(length)?;
            // SAFETY: there is room, and cloning runs no other code; the source is borrowed after the move.
            unsafe {
                let source = iterable
                    .cast::<Self>()
                    .map_or_else(|| iterable.cast_unchecked::<Tuple>().as_slice(), |list| list.peek());
                source
                    .iter()
                    .zip(self.len()..)
                    .for_each(|(item, index)| self.items.get().add(index).write(item.clone()));
            }
            self.length.set(self.len() + length);
            self.admit_from(self.len() - length);
            return Ok(());
        }
        let (mut position, class) = (0, iterable.class());
        if let Some(dict) = iterable.exact::<Dict>() {
            return self.extend_exactly(dict.len(), || dict.next_key(&mut position));
        }
        if let Some(set) =
            iterable.as_set().filter(|_| class.is_exactly::<super::Set>() || class.is_exactly::<super::FrozenSet>())
        {
            let mut entries = set.entries();
            return self.extend_exactly(set.len(), || Some(entries.next()?.0));
        }
        if let Some(string) = iterable.exact::<Str>() {
            ensure_room(if string.max_char() > 0xff { string.len().saturating_mul(64) } else { 0 })?;
            return krait_text::with_units!(string.text(), units => {
                let mut chars = units.iter().map(|&unit| Str::from_char(krait_text::Unit::code(unit)).into());
                self.extend_exactly(units.len(), || chars.next())
            });
        }
        let iterator = iterable.iterate()?;
        let hint = iterable.length_hint(0)?;
        // As in CPython, only a hint that overflows is taken for a lie.
        if hint <= isize::MAX as usize - self.len() {
            self.reserve(hint)?;
        }
        iterator.into_iter().try_for_each(|item| self.push(item?))
    }
}

// SAFETY: a list owns its items.
unsafe impl Trace for List {
    fn trace(&self, visit: &mut Visitor<'_>) {
        // SAFETY: visitors do not change lists.
        unsafe { self.peek() }.iter().for_each(|item| item.trace(visit));
    }

    fn break_cycles(&self) {
        drop(self.take());
    }
}

impl Drop for List {
    #[inline(always)]
    fn drop(&mut self) {
        // SAFETY: the list is dying, so each item is released once, and then the block.
        unsafe {
            self.peek().iter().rev().for_each(|item| item.word().release());
            self.free_storage();
        }
    }
}
