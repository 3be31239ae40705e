//! The table of objects that the cycle collector watches.
//!
//! Invariant: a tracked object's mark holds its position in the table. Older objects come first,
//! so a generation is a suffix. A freed object leaves a hole until the next collection.

use std::cell::{Cell, UnsafeCell};
use std::ptr::null_mut;

use super::cell::Locked;
use crate::state::poll::{self, Request};
use crate::value::Header;

/// The word before a collectable object's header.
#[repr(C)]
pub struct Mark {
    pub(super) position: Cell<u32>,
    /// The flags below; the collector counts references in the bits above them.
    pub(super) bits: Cell<u32>,
}

pub(super) const UNTRACKED: u32 = u32::MAX;
pub(super) const FINALIZED: u32 = 1;
pub(super) const WEAKLY_REFERENCED: u32 = 2;
/// Set on a tuple whose items C code may read.
pub(super) const EXPOSED: u32 = 4;

/// # Safety
/// The object must be alive, mortal and of a collectable class.
#[inline(always)]
pub(super) unsafe fn mark<'a>(object: *const Header) -> &'a Mark {
    // SAFETY: such an object has a mark just before its header.
    unsafe { &*object.cast::<Mark>().sub(1) }
}

pub(super) struct Table {
    objects: UnsafeCell<Vec<*mut Header>>,
    /// The length at which to ask for a collection.
    pub limit: Cell<usize>,
    pub holes: Cell<usize>,
}

// SAFETY: only allocation, release and the collector, which need the lock, touch it.
pub(super) static TABLE: Locked<Table> =
    unsafe { Locked::new(Table { objects: UnsafeCell::new(Vec::new()), limit: Cell::new(0), holes: Cell::new(0) }) };

/// # Safety
/// The result must not be used after any object is allocated or freed.
#[inline(always)]
pub(super) unsafe fn objects<'a>() -> &'a mut Vec<*mut Header> {
    // SAFETY: the caller's promise rules out a second borrow.
    unsafe { &mut *TABLE.objects.get() }
}

/// # Safety
/// The object must be new, with room for a mark.
#[inline(always)]
pub unsafe fn start_untracked(object: *mut Header) {
    // SAFETY: the caller's promise.
    unsafe { object.cast::<Mark>().sub(1).write(Mark { position: Cell::new(UNTRACKED), bits: Cell::new(0) }) }
}

/// # Safety
/// The object must be new, with room for a mark, and be whole before the next poll.
#[inline(always)]
pub unsafe fn start_tracked(object: *mut Header) {
    // SAFETY: the caller's promise.
    unsafe {
        start_untracked(object);
        track(object);
    }
}

/// # Safety
/// The object must be alive, collectable and untracked.
#[inline(always)]
pub unsafe fn track(object: *mut Header) {
    if !has_room() {
        make_room();
    }
    // SAFETY: the caller's promise, and there is room now.
    unsafe { track_within_room(object) }
}

/// Whether one more object can be tracked without a call.
#[inline(always)]
pub fn has_room() -> bool {
    // SAFETY: the borrow ends at once.
    unsafe { objects() }.len() < TABLE.limit.get()
}

/// # Safety
/// As for `track`, and `has_room` must hold.
#[inline(always)]
pub unsafe fn track_within_room(object: *mut Header) {
    // SAFETY: the caller's promise; the table is borrowed only here.
    unsafe {
        let objects = objects();
        let position = objects.len();
        objects.as_mut_ptr().add(position).write(object);
        objects.set_len(position + 1);
        mark(object).position.set(position as u32);
    }
}

/// Keeps `limit` within the capacity, so that tracking needs one test.
#[cold]
#[inline(never)]
fn make_room() {
    poll::request(Request::Collect);
    // SAFETY: no object is allocated or freed during the borrow.
    set_limit(unsafe { objects() }.len() + 256);
}

pub(super) fn set_limit(limit: usize) {
    // SAFETY: no object is allocated or freed during the borrow.
    let objects = unsafe { objects() };
    // The table grows early, so that if it cannot, there is room enough to reach the poll that raises the error.
    if objects.try_reserve((limit + limit / 16).saturating_sub(objects.len())).is_err() {
        poll::request(Request::MemoryError);
        objects.reserve_exact(1);
    }
    let limit = limit.min(objects.capacity());
    TABLE.limit.set(if super::checked::ENABLED { 0 } else { limit });
}

/// # Safety
/// The object must be alive, mortal and collectable.
#[inline(always)]
pub unsafe fn untrack(object: *mut Header) {
    // SAFETY: the caller's promise; a tracked object's position is within the table.
    unsafe {
        let position = mark(object).position.replace(UNTRACKED);
        if position != UNTRACKED {
            let objects = objects();
            if position as usize + 1 == objects.len() {
                objects.set_len(position as usize);
            } else {
                *objects.get_unchecked_mut(position as usize) = null_mut();
                TABLE.holes.set(TABLE.holes.get() + 1);
            }
        }
    }
}

/// The mark of an object that has one.
#[inline(always)]
pub(super) fn mark_of(object: &crate::Obj) -> Option<&Mark> {
    let header = object.header()?;
    let marked = header.class().has(crate::class::flags::COLLECTABLE) && header.immortal.get() == 0;
    // SAFETY: mortal instances of collectable classes have a mark.
    marked.then(|| unsafe { mark(header) })
}

pub fn is_tracked(object: &crate::Obj) -> bool {
    mark_of(object).is_some_and(|mark| mark.position.get() != UNTRACKED)
}

pub fn is_finalized(object: &crate::Obj) -> bool {
    mark_of(object).is_some_and(|mark| mark.bits.get() & FINALIZED != 0)
}

/// False only where it is certain that no weak reference points at the object.
pub fn may_have_weak_references(object: &crate::Obj) -> bool {
    mark_of(object).is_none_or(|mark| mark.bits.get() & WEAKLY_REFERENCED != 0)
}

/// Records whether C code may read a tuple's items, and returns what was recorded before.
#[inline]
pub fn set_exposed(tuple: &crate::Obj, exposed: bool) -> bool {
    let bit = if exposed { EXPOSED } else { 0 };
    mark_of(tuple).is_none_or(|mark| mark.bits.replace(mark.bits.get() & !EXPOSED | bit) & EXPOSED != 0)
}
