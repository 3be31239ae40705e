//! `gc`: the controls of the cycle collector.

use std::cell::Cell;
use std::time::Instant;

use krait_object::memory::collector::{COLLECTOR, trace_object};
use krait_object::memory::tracking;
use krait_object::prelude::*;

pub const MODULE: ModuleDef = ModuleDef { name: "gc", doc: "The controls of the cycle collector.", init };

const DEBUG_STATS: i32 = 1;
const DEBUG_COLLECTABLE: i32 = 2;
const DEBUG_UNCOLLECTABLE: i32 = 4;
const DEBUG_SAVEALL: i32 = 32;

struct State {
    callbacks: Ref<List>,
    garbage: Ref<List>,
    debug: Cell<i32>,
    started: Cell<Option<Instant>>,
}

impl Default for State {
    fn default() -> Self {
        Self {
            callbacks: List::new(Vec::new()),
            garbage: List::new(Vec::new()),
            debug: Cell::new(0),
            started: Cell::new(None),
        }
    }
}

fn state() -> &'static State {
    interpreter().state()
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    COLLECTOR.observer.set(Some(observe));
    COLLECTOR.is_observed.set(|| state().debug.get() != 0 || !state().callbacks.is_empty());
    COLLECTOR.inspector.set(Some(inspect));
    module.add_functions::<Functions>()?;
    module.set("callbacks", &state().callbacks)?;
    module.set("garbage", &state().garbage)?;
    module.set("DEBUG_STATS", DEBUG_STATS)?;
    module.set("DEBUG_COLLECTABLE", DEBUG_COLLECTABLE)?;
    module.set("DEBUG_UNCOLLECTABLE", DEBUG_UNCOLLECTABLE)?;
    module.set("DEBUG_SAVEALL", DEBUG_SAVEALL)?;
    module.set("DEBUG_LEAK", DEBUG_COLLECTABLE | DEBUG_UNCOLLECTABLE | DEBUG_SAVEALL)
}

/// Counts by name. No object is ever uncollectable.
fn counts(counts: [(&str, usize); 2]) -> PyResult<Ref<Dict>> {
    let dict = Dict::new();
    counts.into_iter().chain([("uncollectable", 0)]).try_for_each(|(name, count)| dict.set_str(name, count))?;
    Ok(dict)
}

fn debug(flag: i32, message: impl FnOnce() -> String) {
    if let Some(file) = interpreter().sys.get_name(name!("stderr")).filter(|_| state().debug.get() & flag != 0) {
        // There is nowhere to report that the report failed.
        _ = file.call_method(name!("write"), &[format!("gc: {}\n", message()).into_obj()]);
    }
}

fn observe(phase: &str, generation: usize, collected: usize) {
    if phase == "start" {
        state().started.set((state().debug.get() & DEBUG_STATS != 0).then(Instant::now));
        let [young, middle, old] = [0, 1, 2].map(|generation| move || COLLECTOR.tracked(Some(generation)).len());
        debug(DEBUG_STATS, || format!("collecting generation {generation}..."));
        debug(DEBUG_STATS, || format!("objects in each generation: {} {} {}", young(), middle(), old()));
        debug(DEBUG_STATS, || format!("objects in permanent generation: {}", COLLECTOR.frozen_count()));
    } else if let Some(seconds) = state().started.take().map(|started| started.elapsed().as_secs_f64()) {
        debug(DEBUG_STATS, || format!("done, {collected} unreachable, 0 uncollectable, {seconds:.4}s elapsed"));
    }
    for callback in state().callbacks.iter() {
        let details = counts([("generation", generation), ("collected", collected)]);
        if let Err(error) = details.and_then(|details| callback.call2(&phase.into_obj(), details.as_obj())) {
            interpreter().report_unraisable(error, "Exception ignored while calling GC callback", Some(&callback));
        }
    }
}

fn inspect(garbage: &[Obj]) -> bool {
    if state().debug.get() & DEBUG_COLLECTABLE != 0 {
        garbage.iter().for_each(|object| {
            debug(DEBUG_COLLECTABLE, || format!("collectable <{} {:#x}>", object.class().name(), object.id()))
        });
    }
    state().debug.get() & DEBUG_SAVEALL != 0
        && garbage.iter().all(|object| state().garbage.push(object.clone()).is_ok())
}

/// The variables of a running generator or coroutine, which the collector leaves to its thread.
fn running_variables(object: &Obj) -> PyResult<Vec<Obj>> {
    let (flag, frame) = match object.class() {
        class if class.is_exactly::<krait_vm::Generator>() => (name!("gi_running"), name!("gi_frame")),
        class if class.is_exactly::<krait_vm::Coroutine>() => (name!("cr_running"), name!("cr_frame")),
        _ => return Ok(Vec::new()),
    };
    if !object.get_attr(flag)?.is_true()? {
        return Ok(Vec::new());
    }
    object.get_attr(frame)?.get_attr(name!("f_locals"))?.call_method(name!("values"), &[])?.to_vec()
}

#[py_functions]
impl Functions {
    /// Turns automatic collection on.
    fn enable() {
        COLLECTOR.enabled.set(true);
    }

    /// Turns automatic collection off.
    fn disable() {
        COLLECTOR.enabled.set(false);
    }

    /// Whether collection is automatic.
    fn isenabled() -> bool {
        COLLECTOR.enabled.get()
    }

    /// Collects a generation and the younger ones, and returns the number of unreachable objects.
    fn collect(#[arg(named, default = 2)] generation: i32) -> PyResult<usize> {
        if (0..3).contains(&generation) {
            Ok(COLLECTOR.collect(generation as usize))
        } else {
            Err(value_error!("invalid generation"))
        }
    }

    /// Sets the DEBUG_ flags.
    fn set_debug(flags: i32) {
        state().debug.set(flags);
    }

    /// The DEBUG_ flags.
    fn get_debug() -> i32 {
        state().debug.get()
    }

    /// Sets how many new objects start a collection, and how many collections start one of the next generation.
    fn set_threshold(threshold0: i32, threshold1: Option<i32>, threshold2: Option<i32>) {
        let (old, new) = (COLLECTOR.thresholds.get(), [Some(threshold0), threshold1, threshold2]);
        COLLECTOR.thresholds.set([0, 1, 2].map(|index| new[index].map_or(old[index], |value| value.max(0) as usize)));
        krait_object::state::poll::request(krait_object::state::poll::Request::Collect);
    }

    /// The three thresholds.
    fn get_threshold() -> (usize, usize, usize) {
        COLLECTOR.thresholds.get().into()
    }

    /// The three counts that are compared with the thresholds.
    fn get_count() -> (usize, usize, usize) {
        COLLECTOR.counts().into()
    }

    /// For each generation, how many collections there have been and what they found.
    fn get_stats() -> PyResult<Vec<Ref<Dict>>> {
        let statistics = *COLLECTOR.statistics.borrow();
        statistics
            .iter()
            .map(|totals| counts([("collections", totals.collections), ("collected", totals.collected)]))
            .collect()
    }

    /// The objects that the collector tracks, in one generation or in all.
    fn get_objects(#[arg(named, none)] generation: Option<isize>) -> PyResult<Vec<Obj>> {
        match generation {
            None | Some(-1) => Ok(COLLECTOR.tracked(None)),
            Some(generation @ 0..3) => Ok(COLLECTOR.tracked(Some(generation as usize))),
            Some(..0) => Err(value_error!("generation parameter cannot be negative")),
            Some(_) => {
                Err(value_error!("generation parameter must be less than the number of available generations (3)"))
            }
        }
    }

    /// The tracked objects that refer directly to any of these.
    fn get_referrers(objs: &[Obj]) -> Vec<Obj> {
        let mut referrers = COLLECTOR.tracked(None);
        referrers.retain(|candidate| {
            let mut refers = false;
            trace_object(candidate, &mut |referent| refers |= objs.iter().any(|object| object.is(referent)));
            let is_wanted = |variable: &Obj| objs.iter().any(|object| object.is(variable));
            refers || running_variables(candidate).is_ok_and(|variables| variables.iter().any(is_wanted))
        });
        referrers
    }

    /// The objects that these refer to directly.
    fn get_referents(objs: &[Obj]) -> Vec<Obj> {
        let mut referents = Vec::new();
        for object in objs {
            // Tracing skips the values that are held in a word, which a program expects to find in a container.
            match (object.exact::<List>(), object.exact::<Tuple>(), object.exact::<Dict>()) {
                (Some(list), ..) => referents.extend(list.iter()),
                (_, Some(tuple), _) => referents.extend_from_slice(tuple),
                (.., Some(dict)) => {
                    let names_only = dict.entries().all(|(key, _)| key.exact::<Str>().is_some());
                    referents.extend(
                        dict.entries().flat_map(|(key, value)| [value].into_iter().chain((!names_only).then_some(key))),
                    );
                }
                _ => trace_object(object, &mut |referent| referents.push(referent.clone())),
            }
        }
        referents
    }

    /// Whether the collector tracks the object.
    fn is_tracked(obj: &Obj) -> bool {
        tracking::is_tracked(obj)
    }

    /// Whether the object's finalizer has run.
    fn is_finalized(obj: &Obj) -> bool {
        tracking::is_finalized(obj)
    }

    /// Leaves all present objects out of future collections.
    fn freeze() {
        COLLECTOR.freeze();
    }

    /// Returns the frozen objects to the oldest generation.
    fn unfreeze() {
        COLLECTOR.unfreeze();
    }

    /// How many objects are frozen.
    fn get_freeze_count() -> usize {
        COLLECTOR.frozen_count()
    }
}
