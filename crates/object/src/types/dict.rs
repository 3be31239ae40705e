//! Dicts: compact and ordered. One can also be a view of an instance's attributes.
//!
//! Invariant: while `version` is not zero, the set of keys and the address of each value are
//! what they were when it was issued. No version is issued twice.

use std::cell::Cell;

use krait_numeric::hash::hash_i64;

use super::dict_table::{Entry, MARKS, Table, is_simple_key};
use crate::class::attributes::Attributes;
use crate::memory::cell::Locked;
use crate::memory::trace::Visitor;
use crate::prelude::*;
use crate::value::Word;

/// The marks of a dict. Its table is not simple.
const GENERAL: u32 = 1;
/// The table's index pointer holds the address of an instance's attributes instead.
const VIEW: u32 = 2;
/// This is the namespace of a class that caches may point into.
const CACHED_NAMESPACE: u32 = 4;

/// A mutable mapping that keeps its keys in the order they were added.
#[py_class("dict", symbol = "PyDict_Type", subclassable, mapping, no_methods, manual_trace, flags = flags::DICT | flags::MATCH_SELF)]
pub struct Dict {
    used: Cell<usize>,
    table: Table,
}

const _: () = assert!(size_of::<Dict>() == 32 && (GENERAL | VIEW | CACHED_NAMESPACE) == MARKS);

// SAFETY: only filling caches, which needs the lock, touches it.
static LAST_VERSION: Locked<Cell<u32>> = unsafe { Locked::new(Cell::new(0)) };

impl Default for Dict {
    #[inline(always)]
    fn default() -> Self {
        Self { used: Cell::new(0), table: Table::empty() }
    }
}

/// Hashes a key, and words the error as a dict does.
#[inline(always)]
pub fn hash_key(key: &Obj) -> PyResult<i64> {
    key.hash().map_err(|error| key.explain_unhashable(error, "dict key"))
}

impl Dict {
    /// Where in the payload the version lies.
    pub const VERSION_OFFSET: usize = std::mem::offset_of!(Self, table.version);
    /// Where the table's index, its mask and its number of entries lie. A view has no entries.
    pub const TABLE_OFFSETS: [usize; 3] = [
        std::mem::offset_of!(Self, table.index),
        std::mem::offset_of!(Self, table.mask),
        std::mem::offset_of!(Self, table.filled),
    ];
    /// Where the word lies that has the dict's marks, and the mark of a view.
    pub const VIEW_MARK: (usize, u32) = (std::mem::offset_of!(Self, table.room_and_marks), VIEW);

    #[inline(always)]
    fn has_mark(&self, marks: u32) -> bool {
        self.table.room_and_marks.get() & marks != 0
    }

    #[inline(always)]
    fn set_marks(&self, which: u32, marks: u32) {
        self.table.room_and_marks.set(self.table.room_and_marks.get() & !which | marks);
    }

    #[inline(always)]
    fn set_simple(&self, simple: bool) {
        self.set_marks(GENERAL | VIEW, if simple { 0 } else { GENERAL });
    }

    /// Says that no cache points into this namespace any more.
    pub(crate) fn forget_caches(&self) {
        self.set_marks(CACHED_NAMESPACE, 0);
    }

    #[inline]
    pub fn new() -> Ref<Self> {
        Ref::new(Self::default())
    }

    pub(crate) fn view_of(attributes: &Attributes) -> Ref<Self> {
        let dict = Self::new();
        dict.set_marks(VIEW, VIEW);
        dict.table.index.set(std::ptr::from_ref(attributes).cast_mut().cast());
        dict
    }

    /// Turns a view into a dict of its own, with these distinct exact strings as keys.
    pub(crate) fn end_view(&self, entries: impl ExactSizeIterator<Item = (Ref<Str>, Obj)>) {
        self.set_simple(true);
        self.table.replace(Table::empty());
        if self.reserve(entries.len()).is_ok() {
            entries.for_each(|(name, value)| drop(self.add(name.to_obj(), name.hash(), value)));
        }
    }

    #[inline(always)]
    fn viewed(&self) -> Option<&Attributes> {
        // SAFETY: an instance ends the view before it dies.
        self.has_mark(VIEW).then(|| unsafe { &*self.table.index.get().cast() })
    }

    /// Ends a view, so that the entries lie in the dict itself.
    #[inline(always)]
    pub fn own_entries(&self) {
        if let Some(attributes) = self.viewed() {
            attributes.move_to_dict();
        }
    }

    #[inline(always)]
    fn is_simple(&self) -> bool {
        !self.has_mark(GENERAL | VIEW)
    }

    #[inline(always)]
    pub fn len(&self) -> usize {
        self.viewed().map_or(self.used.get(), |attributes| attributes.shape.get().length())
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The bytes of storage outside the object.
    pub fn storage_size(&self) -> usize {
        self.table.size(self.is_simple())
    }

    /// The number that caches guard on, or zero.
    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.table.version.get()
    }

    /// Gives the dict a version if it can have one, and returns it.
    pub fn ensure_version(&self) -> u32 {
        self.own_entries();
        if self.table.version.get() == 0
            && self.is_simple()
            && !self.has_mark(CACHED_NAMESPACE)
            && let Some(version) = LAST_VERSION.get().checked_add(1)
        {
            LAST_VERSION.set(version);
            self.table.version.set(version);
        }
        self.table.version.get()
    }

    /// From now on, values are stored only where the class hears of it.
    pub(crate) fn cache_as_namespace(&self) {
        self.set_marks(CACHED_NAMESPACE, CACHED_NAMESPACE);
        self.table.version.set(0);
    }

    /// Where a name's value is stored, for as long as the version lasts.
    #[inline]
    pub fn value_address(&self, name: &Ref<Str>) -> Option<*mut Word> {
        let position = self.is_simple().then(|| self.find_str(name, name.hash()))??;
        // SAFETY: the position is that of an entry.
        Some(unsafe { &raw mut (*self.table.entry(position)).value })
    }

    #[inline(always)]
    fn key_at(&self, position: usize) -> &Obj {
        // SAFETY: callers pass the position of a live entry, and run no other code during the borrow.
        unsafe { Obj::borrow_word(&(*self.table.entry(position)).key) }
    }

    #[inline(always)]
    fn value_at(&self, position: usize) -> &Field<Obj> {
        // SAFETY: as for `key_at`.
        unsafe { &*(&raw const (*self.table.entry(position)).value).cast() }
    }

    /// Searches a simple table for a string.
    #[inline(always)]
    fn find_str(&self, name: &Ref<Str>, hash: i64) -> Option<usize> {
        let mut probe = self.table.probe(hash);
        loop {
            let position = self.table.next_candidate(&mut probe)?;
            let key = self.key_at(position);
            let equal = |key: &Ref<Str>| key.known_hash() == Some(hash) && key.equals(name);
            // SAFETY: the pointers in a simple table are strings.
            if key.is(name.as_obj()) || (key.word().is_pointer() && equal(unsafe { key.cast_unchecked() })) {
                return Some(position);
            }
        }
    }

    /// Searches for a key, unless that could run Python code.
    #[inline(always)]
    fn find_quickly(&self, key: &Obj) -> Option<Option<usize>> {
        if !self.is_simple() {
            return None;
        }
        if let Some(value) = key.tagged_int() {
            let mut probe = self.table.probe(hash_i64(value));
            return Some(
                std::iter::from_fn(|| self.table.next_candidate(&mut probe)).find(|&at| self.key_at(at).is(key)),
            );
        }
        let name = key.exact::<Str>()?;
        Some(self.find_str(name, name.hash()))
    }

    /// Where a key's value is, or null if it is absent, unless finding out would need a comparison.
    #[inline(always)]
    pub fn locate(&self, key: &Obj) -> Option<*mut Word> {
        let hash = key.ready_hash().filter(|_| !self.has_mark(VIEW))?;
        let mut probe = self.table.probe(hash);
        while let Some(position) = self.table.next_candidate(&mut probe) {
            if self.key_at(position).is(key) {
                // SAFETY: a candidate is a live entry.
                return Some(unsafe { &raw mut (*self.table.entry(position)).value });
            }
            // SAFETY: as above.
            if unsafe { self.table.hash_at(position, self.is_simple()) } == hash {
                return None;
            }
        }
        Some(std::ptr::null_mut())
    }

    /// The same, for code that can afford a call, to hash or to compare a string.
    #[inline(always)]
    pub fn locate_plainly(&self, key: &Obj) -> Option<*mut Word> {
        // SAFETY: the position is that of an entry.
        let place = |position| unsafe { &raw mut (*self.table.entry(position)).value };
        self.find_quickly(key).map(|found| found.map_or(std::ptr::null_mut(), place)).or_else(|| self.locate(key))
    }

    /// Stores a value where `locate_plainly` would find it, unless a cache watches this dict. Returns the old value, or `None`.
    #[inline(always)]
    pub fn replace_plainly(&self, key: &Obj, value: &Obj) -> Option<Obj> {
        let place =
            self.locate_plainly(key).filter(|_| self.table.version.get() == 0 && !self.has_mark(CACHED_NAMESPACE))?;
        if place.is_null() {
            return self.add(key.clone(), key.ready_hash()?, value.clone()).ok().map(|()| none());
        }
        // SAFETY: the entry owns its value.
        Some(unsafe { Obj::from_word(place.replace(value.clone().into_word())) })
    }

    /// As `locate`, for a value that is about to be replaced.
    #[inline(always)]
    pub fn locate_for_store(&self, key: &Obj) -> Option<*mut Word> {
        self.locate(key).filter(|place| !place.is_null() && !self.has_mark(CACHED_NAMESPACE))
    }

    /// The position of a key, or else the slot for it; `None` if this is a view, or a comparison could run Python code.
    #[inline(always)]
    fn search(&self, key: &Obj, hash: i64) -> Option<Result<usize, *mut u32>> {
        if self.has_mark(VIEW) {
            return None;
        }
        self.table.search(hash, |position| match self.key_at(position) {
            rival if rival.is(key) => Some(true),
            // SAFETY: the search offers only live entries.
            rival if unsafe { self.table.hash_at(position, self.is_simple()) } == hash => rival.equals_as_key(key),
            _ => Some(false),
        })
    }

    /// Searches for any key.
    #[inline]
    fn find(&self, key: &Obj, hash: i64) -> PyResult<Option<usize>> {
        self.search(key, hash).map_or_else(|| self.find_by_comparing(key, hash), |found| Ok(found.ok()))
    }

    /// A comparison may change the dict, and then the search starts again.
    #[inline(never)]
    fn find_by_comparing(&self, key: &Obj, hash: i64) -> PyResult<Option<usize>> {
        self.own_entries();
        let mut probe = self.table.probe(hash);
        while let Some(position) = self.table.next_candidate(&mut probe) {
            if self.key_at(position).is(key) {
                return Ok(Some(position));
            }
            // SAFETY: a candidate is live.
            if unsafe { self.table.hash_at(position, self.is_simple()) } == hash {
                let (rival, first_entry) = (self.key_at(position).clone(), self.table.entry(0));
                let (index, equal) = (self.table.index.get(), rival.equals(key)?);
                let word = rival.word();
                drop(rival);
                let same_table = self.table.index.get() == index && self.table.entry(0) == first_entry;
                if !(same_table && self.is_live(position) && self.key_at(position).word() == word) {
                    probe = self.table.probe(hash);
                } else if equal {
                    return Ok(Some(position));
                }
            }
        }
        Ok(None)
    }

    /// Looks up a string without raising; errors from comparing it with odd keys count as a miss.
    #[inline]
    pub fn get_name(&self, name: &Ref<Str>) -> Option<Obj> {
        if self.is_simple() {
            return self.find_str(name, name.hash()).map(|position| self.value_at(position).get());
        }
        self.get(name.as_obj()).ok().flatten()
    }

    pub fn get_str(&self, name: &str) -> Option<Obj> {
        self.get_name(&Str::new(name))
    }

    pub fn get(&self, key: &Obj) -> PyResult<Option<Obj>> {
        match self.find_quickly(key) {
            Some(found) => Ok(found.map(|position| self.value_at(position).get())),
            None => self.get_hashed(key, hash_key(key)?),
        }
    }

    #[inline(never)]
    pub fn get_hashed(&self, key: &Obj, hash: i64) -> PyResult<Option<Obj>> {
        match (self.viewed(), key.exact::<Str>()) {
            (Some(attributes), Some(name)) => Ok(attributes.get(name)),
            _ => Ok(self.find(key, hash)?.map(|position| self.value_at(position).get())),
        }
    }

    #[inline]
    pub fn contains(&self, key: &Obj) -> PyResult<bool> {
        Ok(self.get(key)?.is_some())
    }

    #[inline]
    pub fn set(&self, key: Obj, value: Obj) -> PyResult<()> {
        let hash = hash_key(&key)?;
        self.set_hashed(key, hash, value)
    }

    pub fn set_str(&self, name: &str, value: impl IntoObj) -> PyResult<()> {
        self.set(Str::intern(name).into(), value.into_obj())
    }

    #[inline(never)]
    pub fn set_hashed(&self, key: Obj, hash: i64, value: Obj) -> PyResult<()> {
        let suits_table = || !self.is_simple() || (is_simple_key(&key) && key.ready_hash() == Some(hash));
        match self.search(&key, hash).filter(|_| !self.has_mark(CACHED_NAMESPACE)) {
            Some(Ok(position)) => self.value_at(position).set(value),
            Some(Err(slot)) if self.table.room() != 0 && suits_table() => {
                let entry = Entry { key: key.into_word(), value: value.into_word() };
                // SAFETY: there is room, the table suits the key, and the search gave the slot.
                unsafe { self.table.append_at(slot, entry, hash, self.is_simple()) };
                self.used.set(self.used.get() + 1);
                self.table.version.set(0);
            }
            Some(Err(_)) => return self.add(key, hash, value),
            None => return self.set_by_comparing(key, hash, value),
        }
        Ok(())
    }

    #[inline(never)]
    fn set_by_comparing(&self, key: Obj, hash: i64, value: Obj) -> PyResult<()> {
        if let (Some(attributes), Some(name)) = (self.viewed(), key.exact::<Str>()) {
            return attributes.set(name, value);
        }
        match self.find_by_comparing(&key, hash)? {
            Some(position) => self.replace_at(position, value),
            None => self.add(key, hash, value)?,
        }
        Ok(())
    }

    /// `dict.setdefault`.
    pub fn set_default(&self, key: &Obj, default: Obj) -> PyResult<Obj> {
        let hash = hash_key(key)?;
        if let Some(value) = self.get_hashed(key, hash)? {
            return Ok(value);
        }
        match self.viewed() {
            Some(_) => self.set_hashed(key.clone(), hash, default.clone())?,
            None => self.add(key.clone(), hash, default.clone())?,
        }
        Ok(default)
    }

    /// Python code can get hold of a class's own dict, and a change to it must reach the class's caches.
    #[inline(always)]
    fn before_change(&self) {
        if self.has_mark(CACHED_NAMESPACE) {
            Type::namespace_changes(self);
        }
    }

    #[inline(always)]
    fn replace_at(&self, position: usize, value: Obj) {
        self.before_change();
        self.value_at(position).set(value);
    }

    /// Adds a key that is known to be absent, to a dict that is no view.
    #[inline(never)]
    fn add(&self, key: Obj, hash: i64, value: Obj) -> PyResult<()> {
        self.before_change();
        let simple = self.is_simple() && is_simple_key(&key) && key.hash()? == hash;
        if self.table.room() == 0 || simple != self.is_simple() {
            let used = self.used.get();
            self.rebuild(if self.table.room() == 0 { (used * 2).max(1) } else { used + 1 }, simple)?;
        }
        // SAFETY: there is room, and the table suits the key.
        unsafe { self.table.append(Entry { key: key.into_word(), value: value.into_word() }, hash, simple) };
        self.used.set(self.used.get() + 1);
        self.table.version.set(0);
        Ok(())
    }

    #[inline(never)]
    fn rebuild(&self, room: usize, simple: bool) -> PyResult<()> {
        let (table, was_simple) = (Table::with_room(room, simple)?, self.is_simple());
        // SAFETY: the new table has room for all live entries, which move to it.
        unsafe {
            self.table
                .live()
                .for_each(|(position, entry)| table.append(*entry, self.table.hash_at(position, was_simple), simple))
        };
        table.count_room();
        self.table.replace(table).free(was_simple);
        self.set_simple(simple);
        self.table.version.set(0);
        Ok(())
    }

    #[inline]
    pub fn reserve(&self, additional: usize) -> PyResult<()> {
        if additional <= self.table.room() || self.viewed().is_some() {
            return Ok(());
        }
        self.rebuild(self.used.get().saturating_add(additional).max(self.used.get() * 2), self.is_simple())
    }

    #[inline]
    fn remove_at(&self, position: usize) -> (Obj, Obj) {
        self.before_change();
        self.used.set(self.used.get() - 1);
        self.table.version.set(0);
        // SAFETY: callers pass a live entry, whose references pass to the result.
        unsafe {
            let entry = self.table.remove(position, self.is_simple());
            (Obj::from_word(entry.key), Obj::from_word(entry.value))
        }
    }

    /// Removes a key, and returns its value.
    pub fn remove(&self, key: &Obj) -> PyResult<Option<Obj>> {
        let found = self.find_quickly(key).map_or_else(|| self.find(key, hash_key(key)?), Ok)?;
        Ok(found.map(|position| self.remove_at(position).1))
    }

    pub fn remove_hashed(&self, key: &Obj, hash: i64) -> PyResult<Option<Obj>> {
        Ok(self.find(key, hash)?.map(|position| self.remove_at(position).1))
    }

    /// `dict.popitem`.
    pub fn pop_last(&self) -> Option<(Obj, Obj)> {
        self.own_entries();
        let position = (0..self.positions()).rev().find(|&position| self.is_live(position))?;
        let entry = self.remove_at(position);
        self.table.filled.set(position as u32);
        Some(entry)
    }

    pub fn clear(&self) {
        self.own_entries();
        self.before_change();
        self.release_entries();
    }

    #[inline]
    fn release_entries(&self) {
        let (table, simple) = (self.table.replace(Table::empty()), self.is_simple());
        self.set_simple(true);
        self.used.set(0);
        self.table.version.set(0);
        // SAFETY: the table is detached, so releasing cannot change it; each reference goes once.
        unsafe {
            table.live().for_each(|(_, entry)| [entry.key, entry.value].into_iter().for_each(|word| word.release()))
        };
        table.free(simple);
    }

    /// One more than the last position that may hold an entry.
    #[inline(always)]
    pub fn positions(&self) -> usize {
        if self.viewed().is_some() { self.len() } else { self.table.filled.get() as usize }
    }

    #[inline(always)]
    fn is_live(&self, position: usize) -> bool {
        // SAFETY: the first `filled` entries are initialised.
        position < self.table.filled.get() as usize && unsafe { (*self.table.entry(position)).key } != Word::EMPTY
    }

    /// The key and value at a position, unless it is a gap or beyond the end.
    #[inline(always)]
    pub fn entry_at(&self, position: usize) -> Option<(Obj, Obj)> {
        match self.is_live(position) {
            true => Some((self.key_at(position).clone(), self.value_at(position).get())),
            false => self.viewed()?.entry(position),
        }
    }

    /// The position of a key's entry.
    pub fn position_of(&self, key: &Obj) -> PyResult<Option<usize>> {
        self.find_quickly(key).map_or_else(|| self.find(key, hash_key(key)?), Ok)
    }

    /// Where the key and the value at a position lie, so that each can be exchanged for its boxed form.
    pub fn words_at(&self, position: usize) -> Option<*mut [Word; 2]> {
        self.is_live(position).then(|| self.table.entry(position).cast())
    }

    /// Stores the hashes, after which a key may be boxed. This can change the positions.
    pub fn store_hashes(&self) -> PyResult<()> {
        if self.is_simple() { self.rebuild(self.len() + 1, false) } else { Ok(()) }
    }

    /// The hash of the key at a position.
    pub fn hash_at(&self, position: usize) -> Option<i64> {
        match self.is_live(position) {
            // SAFETY: the entry is live.
            true => Some(unsafe { self.table.hash_at(position, self.is_simple()) }),
            false => self.entry_at(position)?.0.hash().ok(),
        }
    }

    /// The first entry at or after `position`, which moves past it.
    #[inline(always)]
    pub fn next_entry(&self, position: &mut usize) -> Option<(Obj, Obj)> {
        self.next_with(position, |key, value| (key.clone(), value.clone()))
    }

    /// Like `next_entry`, for the key alone.
    #[inline(always)]
    pub fn next_key(&self, position: &mut usize) -> Option<Obj> {
        self.next_with(position, |key, _| key.clone())
    }

    /// Like `next_entry`, for the value alone.
    #[inline(always)]
    pub fn next_value(&self, position: &mut usize) -> Option<Obj> {
        self.next_with(position, |_, value| value.clone())
    }

    /// `pick` must run no Python code.
    #[inline(always)]
    fn next_with<R>(&self, position: &mut usize, pick: impl Fn(&Obj, &Obj) -> R) -> Option<R> {
        while *position < self.table.filled.get() as usize {
            // SAFETY: the first `filled` entries are initialised, and a live one holds two values.
            unsafe {
                let entry = &*self.table.entry(*position);
                *position += 1;
                if entry.key != Word::EMPTY {
                    return Some(pick(Obj::borrow_word(&entry.key), Obj::borrow_word(&entry.value)));
                }
            }
        }
        let (key, value) = self.viewed()?.entry(*position)?;
        *position += 1;
        Some(pick(&key, &value))
    }

    /// How many of the first positions hold the very same keys and values in both dicts.
    pub fn shared_prefix(&self, other: &Self) -> usize {
        let count = self.table.filled.get().min(other.table.filled.get()) as usize;
        // SAFETY: the first `filled` entries of each are initialised.
        let entries = |dict: &Self| unsafe { std::slice::from_raw_parts(dict.table.entry(0), count) };
        match count {
            0 => 0,
            _ => entries(self)
                .iter()
                .zip(entries(other))
                .take_while(|(a, b)| (a.key, a.value) == (b.key, b.value))
                .count(),
        }
    }

    /// The entries, one at a time. Changing the dict meanwhile is safe, and goes unreported.
    #[inline]
    pub fn entries(&self) -> impl Iterator<Item = (Obj, Obj)> {
        let mut position = 0;
        std::iter::from_fn(move || self.next_entry(&mut position))
    }

    /// The keys with their hashes, as [`Self::entries`] would find them.
    pub fn hashed_keys(&self) -> impl Iterator<Item = (Obj, i64)> {
        let mut position = 0;
        std::iter::from_fn(move || Some((self.next_entry(&mut position)?.0, self.hash_at(position - 1)?)))
    }

    pub fn copy(&self) -> PyResult<Ref<Self>> {
        let copy = Self::new();
        copy.update_from(self)?;
        Ok(copy)
    }

    /// Adds another dict's entries, without hashing their keys again.
    pub fn update_from(&self, other: &Self) -> PyResult<()> {
        let (length, dense) = (other.len(), other.used.get() * 3 > other.table.filled.get() as usize * 2);
        if dense && self.storage_size() == 0 && self.viewed().is_none() {
            self.table.replace(other.table.duplicate(other.is_simple())?);
            self.set_simple(other.is_simple());
            self.used.set(length);
            self.table.version.set(0);
            // SAFETY: the other dict holds these objects alive, and the copy now shares them.
            unsafe { self.table.live().for_each(|(_, entry)| _ = (entry.key.retain(), entry.value.retain())) };
            return Ok(());
        }
        self.reserve(length.saturating_sub(self.len()))?;
        let mut position = 0;
        while let Some((key, value)) = other.next_entry(&mut position) {
            self.set_hashed(key, other.hash_at(position - 1).unwrap_or_default(), value)?;
            if other.len() != length {
                return Err(error!(RuntimeError, "dict mutated during update"));
            }
        }
        Ok(())
    }

    /// Adds the entries of any object with `keys` and `__getitem__`.
    pub fn update_from_mapping(&self, mapping: &Obj) -> PyResult<()> {
        match mapping.as_plain_dict() {
            Some(dict) => self.update_from(dict),
            None => {
                mapping.mapping_keys()?.into_iter().try_for_each(|key| self.set(key.clone(), mapping.get_item(&key)?))
            }
        }
    }
}

impl Obj {
    /// The dict, if iterating over it gives its own keys.
    pub fn as_plain_dict(&self) -> Option<&Ref<Dict>> {
        self.cast::<Dict>().filter(|_| self.class().slots().same(Dict::class().slots(), crate::class::Slot::Iter))
    }
}

// SAFETY: a dict owns its keys and values; a view answers for the values of its instance.
unsafe impl Trace for Dict {
    fn trace(&self, visit: &mut Visitor<'_>) {
        if let Some(attributes) = self.viewed() {
            return attributes.trace_values(visit);
        }
        // SAFETY: visitors do not change dicts, and live entries hold values.
        unsafe {
            for (_, entry) in self.table.live() {
                if !self.is_simple() {
                    Obj::borrow_word(&entry.key).trace(visit);
                }
                Obj::borrow_word(&entry.value).trace(visit);
            }
        }
    }

    fn break_cycles(&self) {
        // Otherwise its class is garbage too, and clears it.
        if !self.has_mark(CACHED_NAMESPACE) {
            Self::clear(self);
        }
    }
}

impl Drop for Dict {
    #[inline]
    fn drop(&mut self) {
        self.release_entries();
    }
}
