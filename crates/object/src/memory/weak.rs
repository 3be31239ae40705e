//! Weak references, kept in a side table so that other objects pay nothing for them.
//!
//! Invariant: a link is in the table, under its referent's address, exactly while it has a referent.
//! The links that can be shared come first in a referent's list, so finding one takes no search.

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;

use foldhash::fast::FixedState;
use hashbrown::HashMap;

use super::cell::{Field, Locked};
use super::release::outside_release;
use super::tracking::{self, WEAKLY_REFERENCED};
use crate::class::flags;
use crate::prelude::*;
use crate::value::{Header, Word};

/// The part that weak references and proxies share.
#[py_class("weakref._Link", subclassable, no_methods)]
#[derive(Default)]
pub struct WeakLink {
    referent: Cell<*mut Header>,
    /// Neighbours in the referent's list: the shared links, and then the others, newest first.
    newer: Cell<*const WeakLink>,
    older: Cell<*const WeakLink>,
    pub callback: Field<Option<Obj>>,
}

type Table = HashMap<*mut Header, *const WeakLink, FixedState>;

// SAFETY: only operations on objects, which need the lock, touch it.
static NEWEST: Locked<RefCell<Table>> =
    unsafe { Locked::new(RefCell::new(HashMap::with_hasher(FixedState::with_seed(0)))) };

// SAFETY: as above.
static DEATHS: Locked<RefCell<Option<Vec<u64>>>> = unsafe { Locked::new(RefCell::new(None)) };

/// Returns the addresses of the watched objects that were freed since the last call, perhaps among others, and says
/// whether to go on collecting them.
pub fn take_deaths(goes_on: bool) -> Vec<u64> {
    DEATHS.replace(goes_on.then(Vec::new)).unwrap_or_default()
}

/// Asks to hear when an object is freed, in a way that no program can see. Returns whether that was asked before,
/// or `None` for an object that the collector does not know.
pub fn watch(object: &Obj) -> Option<bool> {
    let bits = &tracking::mark_of(object)?.bits;
    Some(bits.replace(bits.get() | WEAKLY_REFERENCED) & WEAKLY_REFERENCED != 0)
}

impl WeakLink {
    /// Points a new link at its referent. `link` is any object whose payload starts with a `WeakLink`.
    pub fn attach(link: &Ref<Self>, referent: &Obj, callback: Option<Obj>) -> PyResult<()> {
        if !referent.class().has(flags::WEAKREFABLE) {
            return Err(type_error!("cannot create weak reference to '{}' object", referent.class().name()));
        }
        link.detach();
        if let Some(mark) = tracking::mark_of(referent) {
            mark.bits.set(mark.bits.get() | WEAKLY_REFERENCED);
        }
        referent.note_weak_reference();
        link.referent.set(referent.word().pointer());
        let this = std::ptr::from_ref::<Self>(link);
        link.callback.set(callback);
        let mut table = NEWEST.borrow_mut();
        let first = table.entry(link.referent.get()).or_insert(std::ptr::null());
        // SAFETY: links in a list lie in allocated objects.
        unsafe {
            let is_passed = |other: &&Self| !link.is_shared() && other.is_shared();
            let newer = Self::chain(*first).take_while(is_passed).last();
            let older = newer.map_or_else(|| std::mem::replace(first, this), |newer| newer.older.replace(this));
            link.newer.set(newer.map_or(std::ptr::null(), std::ptr::from_ref));
            link.older.set(older);
            older.as_ref().iter().for_each(|older| older.newer.set(this));
        }
        Ok(())
    }

    /// # Safety
    /// `first` must be null or in a list, which must not change while the result is in use.
    #[inline(always)]
    unsafe fn chain<'a>(first: *const Self) -> impl Iterator<Item = &'a Self> {
        // SAFETY: links in a list lie in allocated objects.
        unsafe { std::iter::successors(first.as_ref(), |link| link.older.get().as_ref()) }
    }

    #[inline(always)]
    fn header(&self) -> &Header {
        // SAFETY: a link is the start of a payload, which follows its header.
        unsafe { &*std::ptr::from_ref(self).cast::<Header>().sub(1) }
    }

    /// Whether it is a plain reference or proxy without a callback.
    #[inline(always)]
    fn is_shared(&self) -> bool {
        !self.callback.is_some() && !self.header().class().has(flags::HEAP_TYPE)
    }

    /// The referent, while it lives.
    #[inline]
    pub fn referent(&self) -> Option<Obj> {
        // SAFETY: a referent clears its links before it is freed; while that is postponed, its count is zero.
        unsafe {
            let referent = self.referent.get().as_ref()?;
            (referent.count.get() != 0).then(|| Obj::from_word(Word::from_pointer(referent).retain()))
        }
    }

    pub(super) fn detach(&self) {
        let referent = self.referent.replace(null_mut());
        if referent.is_null() {
            return;
        }
        let (newer, older) = (self.newer.replace(null_mut()), self.older.replace(null_mut()));
        // SAFETY: links in a list are alive.
        unsafe {
            if let Some(older) = older.as_ref() {
                older.newer.set(newer);
            }
            match newer.as_ref() {
                Some(newer) => newer.older.set(older),
                None if older.is_null() => drop(NEWEST.borrow_mut().remove(&referent)),
                None => drop(NEWEST.borrow_mut().insert(referent, older)),
            }
        }
    }

    /// The live links to an object: the shared ones, and then the others, newest first.
    pub fn links_to(referent: &Obj) -> impl Iterator<Item = Ref<Self>> + use<> {
        let first = NEWEST.borrow().get(&referent.word().pointer()).map_or(std::ptr::null(), |&first| first);
        // SAFETY: cloning changes no list, and links with a count of zero are left out.
        let live = unsafe {
            Self::chain(first).filter(|link| link.header().count.get() != 0).map(|link| Ref::from_payload(link))
        };
        live.collect::<Vec<_>>().into_iter()
    }

    /// The live link of a builtin class to an object that has no callback, if there is one.
    #[inline]
    pub fn shared(referent: &Obj, class: &Type) -> Option<Ref<Self>> {
        let first = NEWEST.borrow().get(&referent.word().pointer()).copied()?;
        // SAFETY: as in `links_to`.
        unsafe {
            let mut shared = Self::chain(first).take_while(|link| link.is_shared());
            shared
                .find(|link| link.header().class().is(class) && link.header().count.get() != 0)
                .map(|link| Ref::from_payload(link))
        }
    }

    /// Clears all links to an object, and returns those that have a callback to run.
    pub(super) fn detach_all(referent: &Obj) -> Vec<Ref<Self>> {
        let waiting = Self::links_to(referent).filter(|link| link.callback.is_some()).collect();
        let newest = || NEWEST.borrow().get(&referent.word().pointer()).copied();
        while let Some(link) = newest() {
            // SAFETY: links in the table are allocated.
            unsafe { (*link).detach() };
        }
        if let Some(mark) = tracking::mark_of(referent).filter(|_| DEATHS.borrow().is_none()) {
            mark.bits.set(mark.bits.get() & !WEAKLY_REFERENCED);
        }
        waiting
    }

    pub(super) fn run_callback(link: &Ref<Self>) {
        if let Some(callback) = link.callback.take()
            && let Err(error) = callback.call1(link.as_obj())
        {
            interpreter().report_unraisable(error, "Exception ignored while calling weakref callback", Some(&callback));
        }
    }
}

impl Drop for WeakLink {
    fn drop(&mut self) {
        self.detach();
    }
}

/// # Safety
/// The object must still be allocated.
#[cold]
pub unsafe fn referent_died(object: *mut Header) {
    let word = Word::from_pointer(object);
    DEATHS.borrow_mut().iter_mut().for_each(|deaths| deaths.push(word.0));
    // SAFETY: the borrowed handle is used only for its address and its mark.
    let waiting = WeakLink::detach_all(unsafe { Obj::borrow_word(&word) });
    if !waiting.is_empty() {
        outside_release(|| waiting.iter().for_each(WeakLink::run_callback));
    }
}
