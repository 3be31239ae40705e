//! Which tasks exist, and which loop and task each thread is running.
//!
//! Invariant: an unfinished native task is on a roster, which does not keep it alive. Tasks of other kinds are in the sets
//! of `asyncio.tasks`.

use std::cell::{Cell, RefCell};
use std::rc::{Rc, Weak};

use krait_mod_runtime::process_generation;
use krait_object::memory::roster::Roster;
use krait_object::prelude::*;
use krait_object::types::Set;

use crate::future::Future;
use crate::task::Task;

#[derive(Default)]
struct NativeTasks(Roster);

pub fn register(task: &Ref<Task>) {
    interpreter().state::<NativeTasks>().0.enrol(task, |task| &task.seat);
}

#[derive(Default)]
struct Running {
    event_loop: Field<Option<Obj>>,
    task: Field<Option<Obj>>,
    /// The process in which the loop was set. The child of a fork does not inherit the task.
    generation: Cell<u32>,
}

/// The threads that have run a loop, so that another can ask for their tasks.
#[derive(Default)]
struct Runners(RefCell<Vec<Weak<Running>>>);

fn running_in(event_loop: &Obj) -> PyResult<Rc<Running>> {
    let running = thread().state::<Running>();
    match running.event_loop.get() {
        Some(own) if own.is(event_loop) => Ok(running),
        _ => Err(error!(RuntimeError, "{} is not the running loop", event_loop.repr()?)),
    }
}

fn foreign_tasks(set: &Ref<Str>) -> PyResult<Obj> {
    interpreter().import_from("asyncio.tasks", set)
}

fn record(task: &Obj, set: &Ref<Str>, is_added: bool) -> PyResult<()> {
    match task.cast::<Task>() {
        Some(task) if is_added => register(task),
        Some(task) => task.seat.leave(),
        None => drop(
            foreign_tasks(set)?
                .call_method(if is_added { name!("add") } else { name!("discard") }, std::slice::from_ref(task))?,
        ),
    }
    Ok(())
}

#[py_functions]
impl Functions {
    /// This thread's running loop, or None.
    fn _get_running_loop() -> Option<Obj> {
        thread().state::<Running>().event_loop.get()
    }

    /// Record this thread's running loop, or with None that it has none.
    fn _set_running_loop(#[arg(name = "loop")] event_loop: Obj) {
        let running = thread().state::<Running>();
        if running.generation.replace(process_generation()) != process_generation() {
            running.task.set(None);
        }
        running.event_loop.set(Some(event_loop).filter(|event_loop| !event_loop.is_none()));
        let (mut runners, own) = (interpreter().state::<Runners>().0.borrow_mut(), Rc::downgrade(&running));
        runners.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&own));
        runners.push(own);
    }

    /// This thread's running loop; without one, RuntimeError.
    fn get_running_loop() -> PyResult<Obj> {
        Self::_get_running_loop().ok_or_else(|| error!(RuntimeError, "no running event loop"))
    }

    /// The running loop, or else the one that was set for this thread.
    pub fn get_event_loop() -> PyResult<Obj> {
        let policy = || interpreter().import_from("asyncio.events", name!("_get_event_loop_policy"))?.call(&[]);
        Self::_get_running_loop().map_or_else(|| policy()?.call_method(name!("get_event_loop"), &[]), Ok)
    }

    /// The task that a loop is running, or None.
    fn current_task(#[arg(named, none, name = "loop")] event_loop: Option<Obj>) -> PyResult<Option<Obj>> {
        let Some(event_loop) = event_loop else {
            return Self::get_running_loop().map(|_| thread().state::<Running>().task.get());
        };
        let runners: Vec<_> = interpreter().state::<Runners>().0.borrow().iter().filter_map(Weak::upgrade).collect();
        Ok(runners
            .iter()
            .find(|running| running.event_loop.get().is_some_and(|own| own.is(&event_loop)))
            .and_then(|running| running.task.get()))
    }

    /// The set of a loop's unfinished tasks.
    fn all_tasks(#[arg(named, none, name = "loop")] event_loop: Option<Obj>) -> PyResult<Ref<Set>> {
        let (event_loop, tasks) = (event_loop.map_or_else(Self::get_running_loop, Ok)?, Set::new());
        let mut all = interpreter().state::<NativeTasks>().0.members();
        for set in [name!("_eager_tasks"), name!("_scheduled_tasks")] {
            all.extend(foreign_tasks(set)?.call_method(name!("copy"), &[])?.to_vec()?);
        }
        for task in all {
            let its_loop = task
                .find_attr(name!("get_loop"))?
                .map_or_else(|| task.get_attr(name!("_loop")), |get| get.call(&[]))?;
            if its_loop.is(&event_loop) && !task.call_method(name!("done"), &[])?.is_true()? {
                tasks.add(task)?;
            }
        }
        Ok(tasks)
    }

    fn _register_task(#[arg(named)] task: &Obj) -> PyResult<()> {
        record(task, name!("_scheduled_tasks"), true)
    }

    fn _unregister_task(#[arg(named)] task: &Obj) -> PyResult<()> {
        record(task, name!("_scheduled_tasks"), false)
    }

    fn _register_eager_task(#[arg(named)] task: &Obj) -> PyResult<()> {
        record(task, name!("_eager_tasks"), true)
    }

    fn _unregister_eager_task(#[arg(named)] task: &Obj) -> PyResult<()> {
        record(task, name!("_eager_tasks"), false)
    }

    pub fn _enter_task(#[arg(named, name = "loop")] event_loop: &Obj, task: &Obj) -> PyResult<()> {
        let running = running_in(event_loop)?;
        if let Some(other) = running.task.get() {
            return Err(error!(
                RuntimeError,
                "Cannot enter into task {} while another task {} is being executed.",
                task.repr()?,
                other.repr()?
            ));
        }
        running.task.set(Some(task.clone()));
        Ok(())
    }

    pub fn _leave_task(#[arg(named, name = "loop")] event_loop: &Obj, task: &Obj) -> PyResult<()> {
        let running = running_in(event_loop)?;
        let current = running.task.get().into_obj();
        if !current.is(task) {
            return Err(error!(
                RuntimeError,
                "Invalid attempt to leave task {} while task {} is entered.",
                task.repr()?,
                current.repr()?
            ));
        }
        running.task.set(None);
        Ok(())
    }

    pub fn _swap_current_task(#[arg(named, name = "loop")] event_loop: &Obj, task: Obj) -> PyResult<Obj> {
        Ok(running_in(event_loop)?.task.replace(Some(task).filter(|task| !task.is_none())).into_obj())
    }

    /// Record that waiter awaits fut, for tools that show the graph of tasks.
    pub fn future_add_to_awaited_by(fut: &Obj, waiter: &Obj) -> PyResult<()> {
        fut.cast::<Future>().filter(|_| waiter.is_a::<Future>()).map_or(Ok(()), |future| future.add_waiter(waiter))
    }

    /// Record that waiter no longer awaits fut.
    pub fn future_discard_from_awaited_by(fut: &Obj, waiter: &Obj) -> PyResult<()> {
        fut.cast::<Future>().filter(|_| waiter.is_a::<Future>()).map_or(Ok(()), |future| future.discard_waiter(waiter))
    }
}
