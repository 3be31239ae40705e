//! Sets and frozensets: one open-addressed table, with CPython's probing and growth, so that both
//! iterate in CPython's order.
//!
//! Invariant: the table has no storage, or a power of two of slots of which at least one is unused.

use std::cell::Cell;
use std::ops::Deref;

use crate::memory::alloc;
use crate::memory::trace::Visitor;
use crate::prelude::*;
use crate::value::Word;

const MIN_SLOTS: usize = 8;
/// How many slots a walk looks at together.
const GROUP: usize = MIN_SLOTS;
/// How many neighbours a probe tries before it jumps.
const NEIGHBOURS: usize = 9;
/// The hash of a slot whose key was removed. No key has it.
const REMOVED: i64 = -1;

#[derive(Clone, Default)]
struct Slot {
    key: Option<Obj>,
    hash: i64,
}

/// The slots that a hash visits, in order.
struct Probe {
    start: usize,
    offset: usize,
    perturb: u64,
    mask: usize,
}

impl Probe {
    #[inline(always)]
    fn new(hash: i64, slots: usize) -> Self {
        Self { start: hash as usize & (slots - 1), offset: 0, perturb: hash as u64, mask: slots - 1 }
    }

    #[inline(always)]
    fn at(&self) -> usize {
        self.start + self.offset
    }

    #[inline(always)]
    fn advance(&mut self) {
        if self.offset < NEIGHBOURS && self.start + NEIGHBOURS <= self.mask {
            self.offset += 1;
        } else {
            self.perturb >>= 5;
            (self.start, self.offset) = ((self.start * 5 + 1).wrapping_add(self.perturb as usize) & self.mask, 0);
        }
    }
}

enum Search {
    Found(usize),
    /// Where the key would go.
    Absent(usize),
}

/// What `set` and `frozenset` share.
#[derive(Default)]
#[repr(C)]
pub struct SetTable {
    /// Slots that hold a key, or once did.
    filled: Cell<usize>,
    used: Cell<usize>,
    slots: Field<Box<[Slot]>>,
}

/// A mutable collection of distinct hashable items: set(iterable) holds the iterable's.
#[py_class("set", symbol = "PySet_Type", subclassable, weakref, no_methods, flags = flags::MATCH_SELF)]
#[derive(Default)]
pub struct Set {
    table: SetTable,
    /// Where `pop` resumes its search.
    finger: Cell<usize>,
}

/// An immutable, hashable collection of distinct items: frozenset(iterable) holds the iterable's.
#[py_class("frozenset", symbol = "PyFrozenSet_Type", subclassable, weakref, no_methods, flags = flags::MATCH_SELF)]
pub struct FrozenSet {
    table: SetTable,
    hash: Cell<i64>,
}

/// Puts a key that is known to be absent in a table without removed slots.
#[inline(always)]
fn place(slots: &mut [Slot], slot: Slot) {
    let mut probe = Probe::new(slot.hash, slots.len());
    while slots[probe.at()].key.is_some() {
        probe.advance();
    }
    // An unused slot has nothing to release.
    std::mem::forget(std::mem::replace(&mut slots[probe.at()], slot));
}

/// Unused slots, from the cache of small blocks.
#[inline]
fn new_slots(count: usize) -> PyResult<Box<[Slot]>> {
    let block = alloc::try_block(count.checked_mul(size_of::<Slot>()).ok_or_else(memory_error)?)?.cast::<Slot>();
    // SAFETY: the block has the layout of this many slots, and zeros make an unused one.
    unsafe {
        block.write_bytes(0, count);
        Ok(Box::from_raw(std::ptr::slice_from_raw_parts_mut(block, count)))
    }
}

/// A bit for each slot whose key's word, or else zero, passes a test. Walking the bits spares a branch for each slot,
/// which no processor could predict.
#[inline(always)]
fn mark_slots(group: &[Slot; GROUP], test: impl Fn(u64) -> bool) -> u32 {
    let mut marks = 0;
    for (at, slot) in group.iter().enumerate() {
        marks |= u32::from(test(slot.key.as_ref().map_or(0, Obj::id))) << at;
    }
    marks
}

/// Hands each slot whose key is `wanted` to `take`, and gives the block back to the cache.
#[inline(always)]
fn consume_slots(slots: Box<[Slot]>, wanted: impl Fn(u64) -> bool, mut take: impl FnMut(Slot)) {
    let (size, slots) = (size_of_val(&*slots), Box::into_raw(slots));
    // SAFETY: each slot is moved out once, and then the block is freed without them.
    unsafe {
        for group in (*slots).as_chunks::<GROUP>().0 {
            let mut marks = mark_slots(group, &wanted);
            while marks != 0 {
                take(group.as_ptr().add(marks.trailing_zeros() as usize).read());
                marks &= marks - 1;
            }
        }
        if size != 0 {
            alloc::free_block(slots.cast(), size);
        }
    }
}

struct Entries<'a> {
    table: &'a SetTable,
    next_group: usize,
    /// The slots of the group before that which held keys, and are still to be visited.
    marks: u32,
}

impl Iterator for Entries<'_> {
    type Item = (Obj, i64);

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let groups = self.table.peek().as_chunks::<GROUP>().0;
        loop {
            while self.marks == 0 {
                self.marks = mark_slots(groups.get(self.next_group)?, |word| word != 0);
                self.next_group += 1;
            }
            let slot = &groups.get(self.next_group - 1)?[self.marks.trailing_zeros() as usize % GROUP];
            self.marks &= self.marks - 1;
            if let Some(key) = &slot.key {
                return Some((key.clone(), slot.hash));
            }
        }
    }
}

impl Drop for SetTable {
    #[inline]
    fn drop(&mut self) {
        let is_object = |word: u64| (word != 0) & Word(word).is_pointer();
        // SAFETY: each key is released once.
        consume_slots(self.slots.replace(Box::default()), is_object, |slot| unsafe {
            slot.key.unwrap_unchecked().into_word().release();
        });
    }
}

impl SetTable {
    /// Hashes an item, and words the error as a set does.
    #[inline(always)]
    pub fn hash_item(item: &Obj) -> PyResult<i64> {
        item.hash().map_err(|error| item.explain_unhashable(error, "set element"))
    }

    /// The result must be dropped before anything runs that could change the table.
    #[inline(always)]
    fn peek(&self) -> &[Slot] {
        // SAFETY: callers, all in this file, keep the rule above.
        unsafe { self.slots.peek() }
    }

    /// `work` must run no Python code, and so release no key.
    #[inline(always)]
    fn edit<R>(&self, work: impl FnOnce(&mut [Slot]) -> R) -> R {
        let mut slots = self.slots.replace(Box::default());
        let result = work(&mut slots);
        std::mem::forget(self.slots.replace(slots));
        result
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.used.get()
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    #[inline(always)]
    fn slot_count(&self) -> usize {
        self.peek().len().max(MIN_SLOTS)
    }

    /// The bytes of storage outside the object.
    pub fn storage_size(&self) -> usize {
        size_of_val(self.peek())
    }

    /// A comparison may change the set, and then the search starts again.
    #[inline(always)]
    fn search(&self, item: &Obj, hash: i64) -> PyResult<Search> {
        'again: loop {
            let (storage, count) = (self.peek().as_ptr(), self.peek().len());
            if count == 0 {
                return Ok(Search::Absent(hash as usize % MIN_SLOTS));
            }
            let (mut probe, mut vacated) = (Probe::new(hash, count), None);
            loop {
                let (at, slot) = (probe.at(), &self.peek()[probe.at()]);
                match &slot.key {
                    None if slot.hash == REMOVED => vacated = Some(at),
                    None => {
                        return Ok(Search::Absent(vacated.filter(|&at| self.peek()[at].key.is_none()).unwrap_or(at)));
                    }
                    Some(key) if key.is(item) => return Ok(Search::Found(at)),
                    Some(key) if slot.hash == hash => {
                        let (word, equal) = (key.word(), key.clone().equals(item)?);
                        let slots = self.peek();
                        if slots.as_ptr() != storage
                            || slots.len() != count
                            || slots[at].key.as_ref().is_none_or(|key| key.word() != word)
                        {
                            continue 'again;
                        }
                        if equal {
                            return Ok(Search::Found(at));
                        }
                    }
                    Some(_) => {}
                }
                probe.advance();
            }
        }
    }

    #[inline]
    pub fn contains(&self, item: &Obj) -> PyResult<bool> {
        self.contains_hashed(item, Self::hash_item(item)?)
    }

    #[inline(always)]
    pub fn contains_hashed(&self, item: &Obj, hash: i64) -> PyResult<bool> {
        self.contains_itself(item, hash).map_or_else(|| self.contains_equal(item, hash), Ok)
    }

    /// Most searches end at the item itself or at an unused slot, and so compare nothing.
    #[inline(always)]
    pub fn contains_itself(&self, item: &Obj, hash: i64) -> Option<bool> {
        let slots = self.peek();
        let mut probe = Probe::new(hash, slots.len().max(1));
        while let Some(slot) = slots.get(probe.at()) {
            match &slot.key {
                Some(key) if key.is(item) => return Some(true),
                None if slot.hash != REMOVED => break,
                _ if slot.hash == hash => return None,
                _ => probe.advance(),
            }
        }
        Some(false)
    }

    #[inline(never)]
    fn contains_equal(&self, item: &Obj, hash: i64) -> PyResult<bool> {
        Ok(matches!(self.search_plainly(item, hash).map_or_else(|| self.search(item, hash), Ok)?, Search::Found(_)))
    }

    #[inline]
    pub fn add(&self, item: Obj) -> PyResult<()> {
        let hash = Self::hash_item(&item)?;
        self.add_hashed(item, hash)
    }

    /// Like `search`, unless it meets a removed slot or a comparison that could run Python code.
    #[inline(always)]
    fn search_plainly(&self, item: &Obj, hash: i64) -> Option<Search> {
        let slots = self.peek();
        let mut probe = Probe::new(hash, slots.len().max(1));
        loop {
            let slot = slots.get(probe.at())?;
            match &slot.key {
                None => return (slot.hash != REMOVED).then_some(Search::Absent(probe.at())),
                Some(key) if slot.hash == hash && (key.is(item) || key.equals_as_key(item)?) => {
                    return Some(Search::Found(probe.at()));
                }
                Some(_) => probe.advance(),
            }
        }
    }

    #[inline]
    pub fn add_hashed(&self, item: Obj, hash: i64) -> PyResult<()> {
        match self.search_plainly(&item, hash) {
            Some(Search::Found(_)) => {}
            Some(Search::Absent(at)) if !self.is_crowded_with(1) => {
                self.edit(|slots| std::mem::forget(std::mem::replace(&mut slots[at], Slot { key: Some(item), hash })));
                self.used.set(self.len() + 1);
                self.filled.set(self.filled.get() + 1);
            }
            _ => return self.add_in_general(item, hash),
        }
        Ok(())
    }

    #[inline(never)]
    fn add_in_general(&self, item: Obj, hash: i64) -> PyResult<()> {
        let Search::Absent(at) = self.search(&item, hash)? else { return Ok(()) };
        if self.peek().is_empty() {
            self.resize(0)?;
        } else if self.filled.get() + 1 == self.peek().len() {
            // Only after growing failed for lack of memory.
            return Err(memory_error());
        }
        let old = self.edit(|slots| std::mem::replace(&mut slots[at], Slot { key: Some(item), hash }));
        self.used.set(self.len() + 1);
        if old.hash == REMOVED {
            return Ok(());
        }
        self.filled.set(self.filled.get() + 1);
        if self.is_crowded_with(0) { self.grow() } else { Ok(()) }
    }

    #[inline(always)]
    fn is_crowded_with(&self, more: usize) -> bool {
        (self.filled.get() + more) * 5 >= (self.slot_count() - 1) * 3
    }

    fn grow(&self) -> PyResult<()> {
        self.resize(self.len() * if self.len() > 50_000 { 2 } else { 4 })
    }

    /// Moves the keys to a table of more than `least` slots.
    #[inline(never)]
    fn resize(&self, least: usize) -> PyResult<()> {
        let mut slots = new_slots((least + 1).next_power_of_two().max(MIN_SLOTS))?;
        consume_slots(self.slots.replace(Box::default()), |word| word != 0, |slot| place(&mut slots, slot));
        self.slots.set(slots);
        self.filled.set(self.len());
        Ok(())
    }

    fn make_room(&self, more: usize) -> PyResult<()> {
        if self.is_crowded_with(more) { self.resize((self.len() + more) * 2) } else { Ok(()) }
    }

    /// Rebuilds the table if removals have left much of it unusable.
    pub fn tidy(&self) -> PyResult<()> {
        if self.filled.get() - self.len() > (self.slot_count() - 1) / 4 { self.grow() } else { Ok(()) }
    }

    fn remove_at(&self, at: usize) -> Option<Obj> {
        self.used.set(self.len() - 1);
        self.edit(|slots| std::mem::replace(&mut slots[at], Slot { key: None, hash: REMOVED }).key)
    }

    /// Removes an item, and says whether it was there.
    pub fn discard_hashed(&self, item: &Obj, hash: i64) -> PyResult<bool> {
        Ok(matches!(self.search(item, hash)?, Search::Found(at) if self.remove_at(at).is_some()))
    }

    /// Takes another table's items, and returns a table of those it had.
    pub fn replace(&self, other: Self) -> Self {
        self.filled.swap(&other.filled);
        self.used.swap(&other.used);
        other.slots.set(self.slots.replace(other.slots.replace(Box::default())));
        other
    }

    pub fn clear(&self) {
        drop(self.replace(Self::default()));
    }

    /// The first item at or after `position`, with its hash; `position` moves past it.
    #[inline]
    pub fn next_entry(&self, position: &mut usize) -> Option<(Obj, i64)> {
        let (slots, mut at) = (self.peek(), *position);
        while let Some(slot) = slots.get(at) {
            at += 1;
            if let Some(key) = &slot.key {
                *position = at;
                return Some((key.clone(), slot.hash));
            }
        }
        *position = at;
        None
    }

    /// The items with their hashes. Changing the set meanwhile is safe, and goes unreported.
    #[inline(always)]
    pub fn entries(&self) -> impl Iterator<Item = (Obj, i64)> {
        Entries { table: self, next_group: 0, marks: 0 }
    }

    /// Adds another table's items, without hashing them again.
    pub fn merge(&self, other: &Self) -> PyResult<()> {
        if other.is_empty() || std::ptr::eq(self, other) {
            return Ok(());
        }
        self.make_room(other.len())?;
        if self.filled.get() != 0 {
            return other.entries().try_for_each(|(item, hash)| self.add_hashed(item, hash));
        }
        if self.peek().is_empty() {
            self.resize(0)?;
        }
        let is_alike = self.peek().len() == other.peek().len() && other.filled.get() == other.len();
        self.edit(|slots| {
            if is_alike {
                // SAFETY: the unused slots own nothing, and each copied key gets a unit of its count.
                unsafe { slots.as_mut_ptr().copy_from_nonoverlapping(other.peek().as_ptr(), slots.len()) };
                other.entries().for_each(std::mem::forget);
            } else {
                other.entries().for_each(|(key, hash)| place(slots, Slot { key: Some(key), hash }));
            }
        });
        self.filled.set(other.len());
        self.used.set(other.len());
        Ok(())
    }

    /// `set.update`.
    pub fn update(&self, iterable: &Obj) -> PyResult<()> {
        if let Some(other) = iterable.as_set() {
            return self.merge(other);
        }
        if let Some(string) = iterable.exact::<Str>() {
            return string.text().iter().try_for_each(|c| self.add(Str::from_char(c).into()));
        }
        let Some(dict) = iterable.exact::<Dict>() else {
            return iterable.iterate()?.try_for_each(|item| self.add(item?));
        };
        self.make_room(dict.len())?;
        dict.hashed_keys().try_for_each(|(key, hash)| self.add_hashed(key, hash))
    }

    /// The hash of a frozenset of these items, which is CPython's.
    pub fn hash_contents(&self) -> i64 {
        let spread = |hash: u64| (hash ^ 89_869_747 ^ hash << 16).wrapping_mul(3_644_798_167);
        let live = self.peek().iter().filter(|slot| slot.key.is_some());
        let mut hash = live.fold(0, |mixed, slot| mixed ^ spread(slot.hash as u64));
        hash ^= (self.len() as u64 + 1).wrapping_mul(1_927_868_237);
        hash ^= hash >> 11 ^ hash >> 25;
        match hash.wrapping_mul(69_069).wrapping_add(907_133_923) as i64 {
            -1 => 590_923_713,
            hash => hash,
        }
    }
}

// SAFETY: a table owns its keys.
unsafe impl Trace for SetTable {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.peek().iter().for_each(|slot| slot.key.trace(visit));
    }

    fn break_cycles(&self) {
        Self::clear(self);
    }
}

impl Set {
    pub fn new() -> Ref<Self> {
        Ref::new(Self::default())
    }

    /// `set.pop`.
    pub fn pop(&self) -> Option<Obj> {
        if self.is_empty() {
            return None;
        }
        let (slots, finger) = (self.peek(), self.finger.get());
        let at = (finger..).map(|at| at & (slots.len() - 1)).find(|&at| slots[at].key.is_some())?;
        self.finger.set(at + 1);
        self.remove_at(at)
    }
}

impl FrozenSet {
    pub fn from_items(items: &[Obj]) -> PyResult<Ref<Self>> {
        let table = SetTable::default();
        items.iter().try_for_each(|item| table.add(item.clone()))?;
        Ok(Ref::new(table.into()))
    }

    pub fn hash(&self) -> i64 {
        if self.hash.get() == -1 {
            self.hash.set(self.hash_contents());
        }
        self.hash.get()
    }
}

impl From<SetTable> for Set {
    fn from(table: SetTable) -> Self {
        Self { table, finger: Cell::new(0) }
    }
}

impl From<SetTable> for FrozenSet {
    fn from(table: SetTable) -> Self {
        Self { table, hash: Cell::new(-1) }
    }
}

impl Deref for Set {
    type Target = SetTable;

    #[inline(always)]
    fn deref(&self) -> &SetTable {
        &self.table
    }
}

impl Deref for FrozenSet {
    type Target = SetTable;

    #[inline(always)]
    fn deref(&self) -> &SetTable {
        &self.table
    }
}

impl Obj {
    /// The table of a set or a frozenset, or of an instance of a subclass.
    #[inline]
    pub fn as_set(&self) -> Option<&SetTable> {
        self.cast::<Set>().map(|set| &set.table).or_else(|| self.cast::<FrozenSet>().map(|set| &set.table))
    }
}
