//! The generational cycle collector.
//!
//! A generation's objects whose counts exceed the references from within it are held from
//! outside. They, and all that they reach, live; the rest is garbage. The collector runs only at
//! polls and on request, never during a borrow.

use std::cell::{Cell, RefCell};

use super::cell::{Locked, NoPython};
use super::release::finalize;
use super::trace::Visitor;
use super::tracking::{self, FINALIZED, TABLE, UNTRACKED, WEAKLY_REFERENCED, mark, mark_of, objects};
use super::weak::WeakLink;
use crate::class::attributes::Attributes;
use crate::class::flags;
use crate::prelude::*;
use crate::state::poll::{self, Request};
use crate::value::Word;

const FLAG_BITS: u32 = FINALIZED | WEAKLY_REFERENCED | tracking::EXPOSED;
/// One reference, in the bits of a mark above its flags.
const ONE: u32 = FLAG_BITS + 1;

#[derive(Clone, Copy, Default)]
pub struct Statistics {
    pub collections: usize,
    pub collected: usize,
}

/// Told of each collection's phase (`start` or `stop`), generation and number of objects freed.
pub type Observer = fn(&str, usize, usize);

/// Shown the objects that are about to be cleared. It returns true if it has kept them all alive instead.
pub type Inspector = fn(&[Obj]) -> bool;

#[derive(Clone, Copy, PartialEq)]
pub enum Cause {
    Asked,
    Poll,
    /// A poll at which no Python code may run. A collection that would need some asks for another poll.
    QuietPoll,
}

pub struct Collector {
    /// Whether the observer or the inspector would run Python code.
    pub is_observed: Cell<fn() -> bool>,
    pub enabled: Cell<bool>,
    pub thresholds: Cell<[usize; 3]>,
    pub statistics: RefCell<[Statistics; 3]>,
    pub observer: Cell<Option<Observer>>,
    pub inspector: Cell<Option<Inspector>>,
    running: Cell<bool>,
    /// Where in the table the young, middle and old generations start. Frozen objects lie before them.
    starts: Cell<[usize; 3]>,
    /// Collections of the young generation since the last of the middle one.
    young_collections: Cell<usize>,
    /// The table's length after the last full collection.
    long_lived: Cell<usize>,
    /// The number of live objects after the last collection, or the least since.
    survivors: Cell<usize>,
}

// SAFETY: only the interpreter's polls and the `gc` module, which hold the lock, touch it.
pub static COLLECTOR: Locked<Collector> = unsafe {
    Locked::new(Collector {
        is_observed: Cell::new(|| false),
        enabled: Cell::new(true),
        thresholds: Cell::new([2000, 10, 10]),
        statistics: RefCell::new([Statistics { collections: 0, collected: 0 }; 3]),
        observer: Cell::new(None),
        inspector: Cell::new(None),
        running: Cell::new(false),
        starts: Cell::new([0; 3]),
        young_collections: Cell::new(0),
        long_lived: Cell::new(0),
        survivors: Cell::new(0),
    })
};

/// Visits every reference that an object owns.
pub fn trace_object(object: &Obj, visit: &mut Visitor<'_>) {
    let Some(header) = object.header() else { return };
    let class = header.class();
    if class.has(flags::HEAP_TYPE) {
        visit(class.as_obj());
    }
    object.members().iter().for_each(|member| member.trace(visit));
    if let Some(attributes) = Attributes::of_object(object) {
        attributes.trace(visit);
    }
    // SAFETY: the class describes this object's payload.
    unsafe { (class.state().payload.trace)(header, visit) };
}

/// Like [`trace_object`], with no call for each item of a list or a tuple.
///
/// # Safety
/// `visit` must not change the object.
#[inline(always)]
unsafe fn each_child(object: &Obj, mut visit: impl FnMut(&Obj)) {
    let items = match (object.exact::<List>(), object.exact::<Tuple>()) {
        // SAFETY: the caller's promise.
        (Some(list), _) => unsafe { list.peek() },
        (_, Some(tuple)) => tuple.as_slice(),
        _ => return trace_object(object, &mut visit),
    };
    for item in items {
        if item.word().is_pointer() {
            visit(item);
        }
    }
}

fn clear_object(object: &Obj) {
    object.members().iter().for_each(|member| member.set(None));
    if let Some(attributes) = Attributes::of_object(object) {
        attributes.clear();
    }
    // SAFETY: tracked objects are on the heap, and the class describes the payload.
    unsafe { (object.class().state().payload.clear)(object.word().pointer()) };
}

/// Closes the holes in the table from `start` on, and returns the new length.
fn compact(start: usize) -> usize {
    // SAFETY: nothing is allocated or freed here, and every entry that is not a hole is alive.
    unsafe {
        let objects = objects();
        let mut end = start.min(objects.len());
        for position in start..objects.len() {
            let object = objects[position];
            if !object.is_null() {
                if end != position {
                    objects[end] = object;
                    mark(object).position.set(end as u32);
                }
                end += 1;
            }
        }
        TABLE.holes.set(TABLE.holes.get() - (objects.len() - end));
        objects.truncate(end);
        end
    }
}

/// Finds the tracked objects from `start` on that nothing else holds. Each has `held` references
/// that belong to the collector.
fn find_unreachable(start: usize, held: u32) -> Vec<Obj> {
    let length = compact(start);
    let start = start.min(length);
    // SAFETY: tracing allocates and frees no objects, and the table has no holes from `start` on.
    unsafe {
        let candidates: &[Obj] = std::slice::from_raw_parts(objects().as_ptr().add(start).cast(), length - start);
        let is_candidate = move |position: u32| (position as usize).wrapping_sub(start) < length - start;
        let own_bits = |object: &Obj| &mark(object.word().pointer()).bits;
        for object in candidates {
            // A count too large for the mark saturates far above any number of references found.
            let count = ((*object.word().pointer()).count.get() - held).min(u32::MAX / ONE);
            own_bits(object).set((own_bits(object).get() & FLAG_BITS) | (count * ONE));
        }
        for object in candidates {
            let mut may_be_in_cycle = object.exact::<Tuple>().is_none();
            each_child(object, |child| {
                if let Some(mark) = mark_of(child) {
                    may_be_in_cycle |= mark.position.get() != UNTRACKED;
                    if is_candidate(mark.position.get()) {
                        mark.bits.set(mark.bits.get().wrapping_sub(ONE));
                    }
                }
            });
            if !may_be_in_cycle && held == 0 {
                // It stays in the table for this pass only.
                mark(object.word().pointer()).position.set(UNTRACKED);
            }
        }
        let mut pending: Vec<Word> = Vec::new();
        let all_held = candidates.iter().all(|object| own_bits(object).get() >= ONE);
        for (position, object) in (start..).zip(candidates).filter(|_| !all_held) {
            if mark(object.word().pointer()).position.get() == UNTRACKED || own_bits(object).get() < ONE {
                continue;
            }
            pending.push(object.word());
            while let Some(live) = pending.pop() {
                each_child(Obj::borrow_word(&live), |child| {
                    if let Some(mark) = mark_of(child)
                        && mark.bits.get() < ONE
                        && is_candidate(mark.position.get())
                    {
                        mark.bits.set(mark.bits.get() | ONE);
                        // Later objects are traced when the scan reaches them.
                        if (mark.position.get() as usize) < position {
                            pending.push(child.word());
                        }
                    }
                });
            }
        }
        let mut unreachable = Vec::new();
        for entry in &mut objects()[start..] {
            if mark(*entry).position.get() == UNTRACKED {
                *entry = std::ptr::null_mut();
                TABLE.holes.set(TABLE.holes.get() + 1);
            } else if mark(*entry).bits.get() < ONE {
                unreachable.push(Obj::from_word(Word::from_pointer(*entry).retain()));
            }
        }
        unreachable
    }
}

/// Clears weak references into the garbage, and runs the callbacks of those that live on.
fn clear_weak_references(garbage: &[Obj]) {
    garbage.iter().filter_map(Obj::cast::<WeakLink>).for_each(|link| link.detach());
    let weakly_referenced =
        |object: &&Obj| mark_of(object).is_some_and(|mark| mark.bits.get() & WEAKLY_REFERENCED != 0);
    let waiting: Vec<_> = garbage.iter().filter(weakly_referenced).map(WeakLink::detach_all).collect();
    waiting.iter().flatten().for_each(WeakLink::run_callback);
}

/// Finalizes objects in the order they were made, except for streams. Those come last, since other
/// finalizers may write to them, and newest first, so that a buffer is flushed before its file closes.
fn finalize_in_order(objects: &[Obj]) {
    let is_stream = |object: &&Obj| object.class().layout_owner().name().starts_with("_io.");
    let (streams, others): (Vec<_>, Vec<_>) =
        objects.iter().filter(|object| object.class().slots().del().is_some()).partition(is_stream);
    others.into_iter().chain(streams.into_iter().rev()).for_each(finalize);
}

fn needs_python(garbage: &Obj) -> bool {
    garbage.class().has(flags::FOREIGN)
        || garbage.class().slots().del().is_some()
        || mark_of(garbage).is_some_and(|mark| mark.bits.get() & WEAKLY_REFERENCED != 0)
}

fn free_garbage(mut garbage: Vec<Obj>) -> usize {
    clear_weak_references(&garbage);
    if garbage.iter().any(|object| object.class().slots().del().is_some()) {
        finalize_in_order(&garbage);
        // Finalizers may have revived some: move the garbage to the table's end and look again.
        // SAFETY: our handles keep these collectable objects alive.
        let start = unsafe {
            garbage.iter().for_each(|object| tracking::untrack(object.word().pointer()));
            let start = objects().len();
            garbage.iter().for_each(|object| tracking::track(object.word().pointer()));
            start
        };
        garbage = find_unreachable(start, 1);
        garbage.iter().for_each(|object| drop(WeakLink::detach_all(object)));
    }
    if !COLLECTOR.inspector.get().is_some_and(|inspect| inspect(&garbage)) {
        garbage.iter().for_each(clear_object);
    }
    garbage.len()
}

impl Collector {
    /// Collects a generation (0 to 2) and the younger ones, and returns the number of objects freed.
    pub fn collect(&self, generation: usize) -> usize {
        self.run(generation, Cause::Asked)
    }

    fn run(&self, generation: usize, cause: Cause) -> usize {
        if NoPython::in_force() || self.running.replace(true) {
            return 0;
        }
        let put_off = || {
            poll::request(Request::Collect);
            self.running.set(false);
            0
        };
        if cause == Cause::QuietPoll && self.is_observed.get()() {
            return put_off();
        }
        let observer = self.observer.get().unwrap_or(|_, _, _| ());
        observer("start", generation, 0);
        let mut starts = self.starts.get();
        let garbage = find_unreachable(starts[generation], 0);
        let collected = match cause {
            Cause::QuietPoll if garbage.iter().any(needs_python) => return put_off(),
            Cause::QuietPoll => NoPython::during(|| free_garbage(garbage)),
            _ => free_garbage(garbage),
        };
        let length = compact(starts[generation]);
        // A young generation without any garbage is taken to be lasting data, and skips the middle one.
        let lasting = cause != Cause::Asked && collected == 0 && starts[0] == starts[1];
        starts[..=generation.min(1).max(lasting.into())].fill(length);
        self.survivors.set(length - TABLE.holes.get());
        self.starts.set(starts.map(|start| start.min(length)));
        self.young_collections.set(if generation == 0 { self.young_collections.get() + 1 } else { 0 });
        if generation == 2 {
            self.long_lived.set(length);
        }
        let mut statistics = self.statistics.borrow_mut();
        statistics[generation].collections += 1;
        statistics[generation].collected += collected;
        drop(statistics);
        tracking::set_limit(length + self.thresholds.get()[0].clamp(1, 1 << 20));
        observer("stop", generation, collected);
        self.running.set(false);
        collected
    }

    /// Answers a poll: collects if the number of live objects has grown by the threshold.
    pub fn collect_if_due(&self, cause: Cause) {
        let [threshold, young_per_middle, _] = self.thresholds.get();
        let mut starts = self.starts.get();
        if !self.running.get() {
            // Most holes lie among the newest objects.
            // SAFETY: the borrow ends at once.
            compact(unsafe { objects() }.len().saturating_sub(4000).max(starts[0]));
        }
        // SAFETY: nothing is allocated or freed during the borrow.
        let table = unsafe { objects() };
        if TABLE.holes.get() > table.len() / 2 && !self.running.get() {
            starts = starts.map(|start| table.iter().take(start).filter(|entry| !entry.is_null()).count());
            compact(0);
        }
        // SAFETY: as above.
        let length = unsafe { objects() }.len();
        self.starts.set(starts.map(|start| start.min(length)));
        if super::checked::ENABLED && self.enabled.get() && threshold != 0 {
            let turn = self.statistics.borrow()[0].collections;
            self.run(0, cause);
            [(100, 1), (5000, 2)]
                .into_iter()
                .filter(|(every, _)| turn.is_multiple_of(*every))
                .for_each(|(_, older)| _ = self.run(older, cause));
            return;
        }
        let live = length - TABLE.holes.get();
        self.survivors.set(self.survivors.get().min(live));
        if !self.enabled.get()
            || threshold == 0
            || self.running.get()
            || live - self.survivors.get() < threshold - threshold / 4
        {
            return tracking::set_limit(
                length + if self.enabled.get() && threshold != 0 { threshold.min(1 << 20) } else { 2000 },
            );
        }
        let generation = match self.young_collections.get() >= young_per_middle {
            false => 0,
            // Waiting for the old generation to double keeps the total work linear.
            true if starts[1] > 2 * self.long_lived.get() + 20 * threshold => 2,
            true => 1,
        };
        self.run(generation, cause);
    }

    /// Leaves every present object out of future collections.
    pub fn freeze(&self) {
        if !self.running.get() {
            self.starts.set([compact(0); 3]);
        }
    }

    pub fn unfreeze(&self) {
        self.starts.update(|[young, middle, _]| [young, middle, 0]);
    }

    pub fn frozen_count(&self) -> usize {
        // SAFETY: the borrow of the table ends at once.
        unsafe { objects() }.iter().take(self.starts.get()[2]).filter(|entry| !entry.is_null()).count()
    }

    /// At shutdown: finalizes every object but some streams and what those hold.
    pub fn finalize_all(&self, spared: &[Obj]) {
        let mut kept: Vec<_> = spared.iter().filter(|stream| !stream.class().has(flags::HEAP_TYPE)).cloned().collect();
        // A text stream holds a buffer, which holds a file.
        for _ in 0..2 {
            kept.clone().iter().for_each(|stream| trace_object(stream, &mut |held| kept.push(held.clone())));
        }
        let wanted = |object: &Obj| object.class().slots().del().is_some() && !kept.iter().any(|kept| kept.is(object));
        finalize_in_order(&self.select(0..usize::MAX, wanted));
    }

    /// New objects since the last collection, and young collections since the last older one.
    pub fn counts(&self) -> [usize; 3] {
        [self.tracked(Some(0)).len(), self.young_collections.get(), 0]
    }

    /// The tracked objects of one generation, or of all.
    pub fn tracked(&self, generation: Option<usize>) -> Vec<Obj> {
        let starts = self.starts.get();
        let start = starts[generation.unwrap_or(2)];
        let end =
            generation.and_then(|generation| generation.checked_sub(1)).map_or(usize::MAX, |younger| starts[younger]);
        self.select(start..end, |_| true)
    }

    /// The tracked objects at some positions of the table that pass a test, which must free nothing.
    pub fn select(&self, positions: std::ops::Range<usize>, wanted: impl Fn(&Obj) -> bool) -> Vec<Obj> {
        // SAFETY: entries that are not holes are live objects, and testing and cloning them frees nothing.
        unsafe {
            let entries = objects().iter().take(positions.end).skip(positions.start).filter(|entry| !entry.is_null());
            entries
                .map(|entry| &*std::ptr::from_ref(entry).cast::<Obj>())
                .filter(|object| wanted(object))
                .cloned()
                .collect()
        }
    }
}
