//! `_queue`: the queue behind `queue.SimpleQueue`.
//!
//! Invariant: `put` never waits and runs no Python code, so a finalizer or a signal handler may call it at any time.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use krait_object::class::new_class;
use krait_object::prelude::*;

use super::locks::{RawLock, seconds};

pub const MODULE: ModuleDef = ModuleDef { name: "_queue", doc: "The fast part of queue.", init };

#[derive(Default)]
struct EmptyClass(Field<Option<Ref<Type>>>);

fn empty_class() -> PyResult<Ref<Type>> {
    let EmptyClass(kept) = interpreter().state();
    let make = || new_class("_queue.Empty", &[exc::Exception.class()], "The queue has no item to get.");
    kept.get().map_or_else(make, Ok).inspect(|class| kept.set(Some(class.clone())))
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_type(&*empty_class()?)?;
    module.add_class::<SimpleQueue>()
}

/// A first-in, first-out queue without a limit, which threads can share.
#[py_class("_queue.SimpleQueue", subclassable, weakref)]
#[derive(Default)]
pub struct SimpleQueue {
    items: Guarded<VecDeque<Obj>>,
    /// Released whenever there may be an item; a thread that finds none waits by taking it.
    ready: RawLock,
}

#[py_methods]
impl SimpleQueue {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        if !args.all().is_empty() && !super::local::has_init(class) {
            return Err(type_error!("SimpleQueue() takes no arguments"));
        }
        Ref::new_of(class, Self::default())
    }

    /// Adds an item. The other arguments are there to match Queue.put, and mean nothing.
    fn put(&self, #[arg(named)] item: Obj, _block: Option<bool>, _timeout: Option<&Obj>) -> PyResult<()> {
        self.put_nowait(item)
    }

    /// Adds an item.
    fn put_nowait(&self, #[arg(named)] item: Obj) -> PyResult<()> {
        let reserved = self.items.borrow_mut().try_reserve(1);
        reserved?;
        self.items.borrow_mut().push_back(item);
        self.ready.release();
        Ok(())
    }

    /// Removes and returns the oldest item, waiting for at most timeout seconds. Raises Empty if there is none.
    fn get(&self, #[arg(named, default = true)] block: bool, #[arg(none)] timeout: Option<&Obj>) -> PyResult<Obj> {
        let deadline = match timeout.filter(|_| block).map(seconds).transpose()? {
            Some(seconds) if seconds < 0.0 => return Err(value_error!("'timeout' must be a non-negative number")),
            seconds => seconds.map(|seconds| Instant::now() + Duration::from_secs_f64(seconds)),
        };
        loop {
            let item = self.items.borrow_mut().pop_front();
            if let Some(item) = item {
                if !self.empty() {
                    self.ready.release();
                }
                return Ok(item);
            }
            let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
            if !block || !self.ready.acquire(left)? {
                return Err(empty_class()?.raise(Tuple::empty()));
            }
        }
    }

    /// Removes and returns the oldest item. Raises Empty if there is none.
    fn get_nowait(&self) -> PyResult<Obj> {
        self.get(false, None)
    }

    /// Whether there is no item at this moment.
    fn empty(&self) -> bool {
        self.qsize() == 0
    }

    /// The number of items at this moment.
    fn qsize(&self) -> usize {
        self.items.borrow().len()
    }

    /// A generic alias such as SimpleQueue[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }
}
