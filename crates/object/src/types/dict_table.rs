//! The storage of a dict: an open-addressed index, then the entries in insertion order.
//!
//! ```text
//! | index: u32 × slots | entries: (key, value) × capacity | hashes: i64 × capacity, unless simple |
//! ```
//! Invariant: in a simple table every key is an exact string or an integer word, whose hash is at
//! hand. A deleted entry's key is `EMPTY`. At most `capacity` slots are ever taken, so probing ends.

use std::cell::Cell;

use krait_numeric::hash::hash_i64;

use crate::memory::alloc;
use crate::prelude::*;
use crate::value::Word;

const FREE: u32 = u32::MAX;
const DELETED: u32 = u32::MAX - 1;

/// The index of every table without storage.
static NO_INDEX: [u32; 2] = [FREE; 2];

#[derive(Clone, Copy)]
#[repr(C)]
pub struct Entry {
    pub key: Word,
    pub value: Word,
}

pub struct Table {
    pub index: Cell<*mut u32>,
    pub mask: Cell<u32>,
    /// Entries in use, deleted ones included.
    pub filled: Cell<u32>,
    /// How many more entries can be added, above the dict's `MARKS`.
    pub room_and_marks: Cell<u32>,
    /// The dict's. It lies here, as its marks do, so that a dict is no larger than CPython's, which C classes extend.
    pub version: Cell<u32>,
}

/// The bits that the dict keeps for itself. They and the version stay when the storage is replaced.
pub const MARKS: u32 = 7;
const ONE_ENTRY: u32 = MARKS + 1;

/// The slots that a hash visits, in order.
pub struct Probe {
    slot: usize,
    perturb: u64,
}

#[inline(always)]
pub fn is_simple_key(key: &Obj) -> bool {
    key.word().is_int() || key.exact::<Str>().is_some()
}

const fn capacity(slots: usize) -> usize {
    slots * 2 / 3
}

const fn block_size(slots: usize, simple: bool) -> usize {
    slots * 4 + capacity(slots) * if simple { 16 } else { 24 }
}

impl Table {
    pub const fn empty() -> Self {
        Self {
            index: Cell::new(NO_INDEX.as_ptr().cast_mut()),
            mask: Cell::new(0),
            filled: Cell::new(0),
            room_and_marks: Cell::new(0),
            version: Cell::new(0),
        }
    }

    #[inline]
    pub fn with_room(room: usize, simple: bool) -> PyResult<Self> {
        if room > 1 << 30 {
            return Err(memory_error());
        }
        let slots = (room * 3).div_ceil(2).next_power_of_two().max(8);
        let index = alloc::try_block(block_size(slots, simple))?.cast::<u32>();
        // SAFETY: the block starts with this many slots.
        unsafe { if slots == 8 { index.cast::<[u32; 8]>().write([FREE; 8]) } else { index.write_bytes(0xff, slots) } };
        let table = Self { index: Cell::new(index), mask: Cell::new(slots as u32 - 1), ..Self::empty() };
        table.count_room();
        Ok(table)
    }

    /// Sets the room of a new table, as far as the field can say it. A huge one is merely rebuilt sooner.
    #[inline]
    pub fn count_room(&self) {
        let room = capacity(self.mask.get() as usize + 1) as u32 - self.filled.get();
        self.room_and_marks.set(room.min(u32::MAX / ONE_ENTRY) * ONE_ENTRY);
    }

    /// A bitwise copy; the caller retains the keys and values.
    pub fn duplicate(&self, simple: bool) -> PyResult<Self> {
        let index = alloc::try_block(self.size(simple))?;
        // SAFETY: both blocks have this size.
        unsafe { index.copy_from_nonoverlapping(self.index.get().cast(), self.size(simple)) };
        Ok(Self {
            index: Cell::new(index.cast()),
            mask: self.mask.clone(),
            filled: self.filled.clone(),
            room_and_marks: self.room_and_marks.clone(),
            version: Cell::new(0),
        })
    }

    #[inline(always)]
    pub fn room(&self) -> usize {
        (self.room_and_marks.get() / ONE_ENTRY) as usize
    }

    pub fn size(&self, simple: bool) -> usize {
        if self.mask.get() == 0 { 0 } else { block_size(self.mask.get() as usize + 1, simple) }
    }

    /// Frees the block, without releasing the entries.
    #[inline]
    pub fn free(self, simple: bool) {
        if self.mask.get() != 0 {
            // SAFETY: the table owns a block of this size.
            unsafe { alloc::free_block(self.index.get().cast(), self.size(simple)) };
        }
    }

    #[inline]
    pub fn replace(&self, other: Self) -> Self {
        let room_and_marks = other.room_and_marks.get() & !MARKS | self.room_and_marks.get() & MARKS;
        Self {
            index: Cell::new(self.index.replace(other.index.get())),
            mask: Cell::new(self.mask.replace(other.mask.get())),
            filled: Cell::new(self.filled.replace(other.filled.get())),
            room_and_marks: Cell::new(self.room_and_marks.replace(room_and_marks)),
            version: Cell::new(0),
        }
    }

    #[inline(always)]
    pub fn entry(&self, position: usize) -> *mut Entry {
        self.index.get().wrapping_add(self.mask.get() as usize + 1).cast::<Entry>().wrapping_add(position)
    }

    #[inline(always)]
    fn stored_hash(&self, position: usize) -> *mut i64 {
        self.entry(capacity(self.mask.get() as usize + 1)).cast::<i64>().wrapping_add(position)
    }

    /// The live entries, with their positions.
    ///
    /// # Safety
    /// The table must not change while the result is in use.
    #[inline]
    pub unsafe fn live(&self) -> impl Iterator<Item = (usize, &Entry)> {
        // SAFETY: the first `filled` entries are initialised.
        let entries = (0..self.filled.get() as usize).map(|position| (position, unsafe { &*self.entry(position) }));
        entries.filter(|(_, entry)| entry.key != Word::EMPTY)
    }

    /// # Safety
    /// The entry must be live, and `simple` must describe the table.
    #[inline(always)]
    pub unsafe fn hash_at(&self, position: usize, simple: bool) -> i64 {
        // SAFETY: the caller's promise, and the invariant.
        unsafe {
            let key = &(*self.entry(position)).key;
            match simple {
                false => *self.stored_hash(position),
                true if key.is_int() => hash_i64(key.int()),
                true => Obj::borrow_word(key).cast_unchecked::<Str>().known_hash().unwrap_unchecked(),
            }
        }
    }

    #[inline(always)]
    pub fn probe(&self, hash: i64) -> Probe {
        Probe { slot: hash as usize & self.mask.get() as usize, perturb: hash as u64 }
    }

    #[inline(always)]
    fn advance(&self, probe: &mut Probe) -> *mut u32 {
        let slot = self.index.get().wrapping_add(probe.slot);
        probe.perturb >>= 5;
        probe.slot = (probe.slot * 5 + 1).wrapping_add(probe.perturb as usize) & self.mask.get() as usize;
        slot
    }

    /// The next live entry along a probe of this table, as it was when the probe began.
    #[inline(always)]
    pub fn next_candidate(&self, probe: &mut Probe) -> Option<usize> {
        loop {
            // SAFETY: a probe's slots are within the index.
            match unsafe { *self.advance(probe) } {
                FREE => return None,
                DELETED => {}
                position => return Some(position as usize),
            }
        }
    }

    /// The first live entry along a hash's probe that `matches` accepts, or else the slot for a new one.
    /// `None` if `matches` cannot tell.
    #[inline(always)]
    pub fn search(&self, hash: i64, matches: impl Fn(usize) -> Option<bool>) -> Option<Result<usize, *mut u32>> {
        let (mut probe, mut vacated) = (self.probe(hash), None);
        loop {
            let slot = self.advance(&mut probe);
            // SAFETY: a probe's slots are within the index.
            match unsafe { *slot } {
                FREE => return Some(Err(vacated.unwrap_or(slot))),
                DELETED => vacated = vacated.or(Some(slot)),
                position if matches(position as usize)? => return Some(Ok(position as usize)),
                _ => {}
            }
        }
    }

    #[inline(always)]
    fn find_slot(&self, hash: i64, wanted: impl Fn(u32) -> bool) -> *mut u32 {
        let mut probe = self.probe(hash);
        loop {
            let slot = self.advance(&mut probe);
            // SAFETY: a probe's slots are within the index.
            if wanted(unsafe { *slot }) {
                return slot;
            }
        }
    }

    /// # Safety
    /// There must be room, the key must be new and suit the table, and the entry must be owned.
    #[inline(always)]
    pub unsafe fn append(&self, entry: Entry, hash: i64, simple: bool) {
        // SAFETY: the caller's promise, and the slot is the first vacant one.
        unsafe { self.append_at(self.find_slot(hash, |slot| slot >= DELETED), entry, hash, simple) }
    }

    /// # Safety
    /// As for `append`, and the slot must be the first vacant one along the hash's probe.
    #[inline(always)]
    pub unsafe fn append_at(&self, slot: *mut u32, entry: Entry, hash: i64, simple: bool) {
        let position = self.filled.get();
        // SAFETY: the caller's promise.
        unsafe {
            *slot = position;
            self.entry(position as usize).write(entry);
            if !simple {
                self.stored_hash(position as usize).write(hash);
            }
        }
        self.filled.set(position + 1);
        self.room_and_marks.set(self.room_and_marks.get().wrapping_sub(ONE_ENTRY));
    }

    /// # Safety
    /// The entry must be live, and `simple` must describe the table.
    #[inline]
    pub unsafe fn remove(&self, position: usize, simple: bool) -> Entry {
        // SAFETY: the caller's promise; a live entry has a slot along its hash's probe.
        unsafe {
            *self.find_slot(self.hash_at(position, simple), |slot| slot as usize == position) = DELETED;
            self.entry(position).replace(Entry { key: Word::EMPTY, value: Word::EMPTY })
        }
    }
}
