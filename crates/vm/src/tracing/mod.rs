//! Tracing, profiling and monitoring.
//!
//! Code that is not watched pays nothing. When watching begins, every instruction of every body is
//! made to divert its frame to a second, unfolded translation, which has a probe before each
//! bytecode instruction. A body puts its own handlers back once it finds that watching has ended.

mod events;
mod jump;
pub mod observer;

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::HashSet;
use std::sync::atomic::{AtomicBool, Ordering};

pub use events::Event;
pub(crate) use events::fire;
pub(crate) use jump::{jump_to_line, saved_positions};
use krait_object::memory::collector::COLLECTOR;
use krait_object::prelude::*;
use krait_object::state::Thread;

use crate::Code;
use crate::register::Body;
use crate::translate::{self, Crossing};

pub const TOOLS: usize = 6;

static WATCHING: AtomicBool = AtomicBool::new(false);

#[inline(always)]
pub fn is_watching() -> bool {
    WATCHING.load(Ordering::Relaxed)
}

/// A thread's `sys.settrace` and `sys.setprofile` functions.
#[derive(Default)]
pub struct Tracers {
    pub trace: Field<Option<Obj>>,
    pub profile: Field<Option<Obj>>,
    /// The event that a callback is handling. No others are raised meanwhile.
    pub handling: Cell<Option<Event>>,
    observation: observer::Observation,
}

/// One user of `sys.monitoring`.
#[derive(Default)]
pub struct Tool {
    pub name: Field<Option<Obj>>,
    pub callbacks: [Field<Option<Obj>>; Event::COUNT],
    /// A bit for each event that it wants from all code.
    pub events: Cell<u32>,
    /// Whether it has asked for events from particular code.
    pub wants_local: Cell<bool>,
}

pub struct Monitoring {
    pub tools: [Tool; TOOLS],
    /// What a callback returns to hear no more from that place, and what stands for a missing argument.
    pub disable: Obj,
    pub missing: Obj,
}

impl Default for Monitoring {
    fn default() -> Self {
        Self { tools: Default::default(), disable: Ref::new(Object).into(), missing: Ref::new(Object).into() }
    }
}

/// What a code object needs only once it has been watched.
#[derive(Default)]
pub struct Watched {
    /// For each tool, a bit for each event that it wants from this code.
    pub events: [Cell<u32>; TOOLS],
    /// The tools, events and offsets that a callback has switched off.
    pub disabled: RefCell<HashSet<(usize, Event, u32)>>,
    probed: OnceCell<Body>,
    crossings: OnceCell<Vec<Option<Crossing>>>,
}

impl Watched {
    /// The unfolded translation, and where a frame at an instruction of the usual one can cross to it.
    pub(crate) fn crossing<'a>(&'a self, code: &Ref<Code>, index: usize) -> Option<(&'a Body, &'a Crossing)> {
        let crossing = self.crossings.get_or_init(|| translate::crossings(code)).get(index)?.as_ref()?;
        if self.probed.get().is_none() {
            drop(self.probed.set(translate::translate_with_probes(code).ok()?));
        }
        Some((self.probed.get()?, crossing))
    }
}

/// Every code object that exists.
pub fn all_code() -> impl Iterator<Item = Ref<Code>> {
    COLLECTOR
        .select(0..usize::MAX, |object| object.exact::<Code>().is_some())
        .into_iter()
        .filter_map(|code| code.downcast().ok())
}

/// Set while something reads the frames at any allocation, which machine code would not have written out.
#[derive(Default)]
pub struct NeedsFrames(pub Cell<bool>);

/// Starts or ends watching, after any change to the tracers or to what a tool wants.
pub fn refresh() {
    let mut wanted =
        interpreter().state::<Monitoring>().tools.iter().any(|tool| tool.events.get() != 0 || tool.wants_local.get());
    wanted |= interpreter().state::<NeedsFrames>().0.get();
    interpreter().each_thread(|thread: &Thread| {
        let tracers = thread.state::<Tracers>();
        wanted |= tracers.trace.is_some() || tracers.profile.is_some() || tracers.observation.is_active();
    });
    if !WATCHING.swap(wanted, Ordering::Relaxed) && wanted {
        crate::tiering::disturb();
        all_code().for_each(|code| crate::run::probe::start_diverting(&code));
    }
}
