//! Runs a task's coroutine from one suspension to the next.
//!
//! Invariant: an unfinished task is always either running, scheduled on its loop, or among the callbacks of the
//! future that it awaits.

use krait_object::prelude::*;
use krait_vm::{Generator, Step, send_to};

use crate::future::Future;
use crate::registry::Functions;
use crate::task::Task;
use crate::{call_in_context, invalid_state};

/// A task's next step: for its loop to call, or for a future to call with itself.
#[py_class("_asyncio.TaskStepMethWrapper")]
struct Resumption {
    task: Ref<Task>,
    error: Option<Exc>,
    is_wakeup: bool,
}

#[py_methods]
impl Resumption {
    fn __call__(&self, args: Args<'_>) -> PyResult<()> {
        let error = match args.all() {
            [] if !self.is_wakeup => self.error.clone(),
            [future] if self.is_wakeup => {
                Functions::future_discard_from_awaited_by(future, self.task.as_obj())?;
                native(future).map_or_else(|| future.call_method(name!("result"), &[]), |future| future.result()).err()
            }
            _ => return Err(type_error!("function takes {} arguments", u8::from(self.is_wakeup))),
        };
        let event_loop = self.task.future.event_loop()?;
        Functions::_enter_task(&event_loop, self.task.as_obj())?;
        let outcome = advance(&self.task, error);
        Functions::_leave_task(&event_loop, self.task.as_obj()).and(outcome)
    }

    #[py(getter)]
    fn __self__(&self) -> Ref<Task> {
        self.task.clone()
    }

    fn __repr__(&self) -> &'static str {
        if self.is_wakeup { "Task.task_wakeup" } else { "Task.task_step" }
    }
}

/// The future, if no subclass can have changed its methods.
fn native(object: &Obj) -> Option<&Ref<Future>> {
    object.exact::<Future>().or_else(|| object.exact::<Task>().and_then(|_| object.cast()))
}

pub fn schedule(task: &Ref<Task>, error: Option<Exc>) -> PyResult<()> {
    let step = Ref::new(Resumption { task: task.clone(), error, is_wakeup: false });
    call_in_context(name!("call_soon"), &[task.future.event_loop()?, step.into(), task.context.get()])
}

pub fn cancel(awaited: &Obj, message: Option<Obj>) -> PyResult<bool> {
    awaited.get_attr(name!("cancel"))?.call_with_keywords(&[], &[("msg", message.into_obj())])?.is_true()
}

pub fn start_eagerly(task: &Ref<Task>) -> PyResult<()> {
    let event_loop = task.future.event_loop()?;
    let outer = Functions::_swap_current_task(&event_loop, task.to_obj())?;
    let outcome = thread().check_stack().and_then(|()| {
        krait_mod_runtime::run_in_context(&task.context.get(), &mut || advance(task, None).map(IntoObj::into_obj))
    });
    Functions::_swap_current_task(&event_loop, outer)?;
    if task.future.done() {
        task.coroutine.set(none());
    }
    outcome.map(drop)
}

fn is_cancellation(error: &Exc) -> PyResult<bool> {
    Ok(error
        .as_obj()
        .class()
        .is_subclass(interpreter().import_from("asyncio.exceptions", name!("CancelledError"))?.parse()?))
}

fn advance(task: &Ref<Task>, mut error: Option<Exc>) -> PyResult<()> {
    let future = Task::as_future(task)?;
    if future.done() {
        return Err(invalid_state(&format!(
            "__step(): already done: {} {}",
            task.as_obj().repr()?,
            error.into_obj().repr()?
        )));
    }
    if task.must_cancel.replace(false) && !error.as_ref().map_or(Ok(false), is_cancellation)? {
        error = Some(future._make_cancelled_error());
    }
    task.awaited.set(None);
    let coroutine = task.coroutine.get();
    let outcome = match error.map(|error| coroutine.call_method(name!("throw"), &[error.into()])) {
        None => send_to(&coroutine, &none()),
        Some(Err(stop)) if stop.matches(&exc::StopIteration) => Ok(Step::Returned(stop.field(0))),
        Some(thrown) => thrown.map(Step::Yielded),
    };
    if let Ok(Step::Yielded(awaited)) = &outcome {
        return match suspend(task, awaited)? {
            Some(complaint) => schedule(task, Some(exc::RuntimeError.with(complaint))),
            None => Ok(()),
        };
    }
    task.seat.leave();
    match outcome {
        Ok(_) if task.must_cancel.replace(false) => Future::cancel(future, future.cancel_message.get()).map(drop),
        Ok(Step::Returned(value) | Step::Yielded(value)) => Future::set_result(future, value),
        Err(error) if is_cancellation(&error)? => {
            future.cancellation.set(Some(error));
            Future::cancel(future, None).map(drop)
        }
        Err(error) => {
            Future::set_exception(future, error.to_obj())?;
            if error.matches(&exc::KeyboardInterrupt) || error.matches(&exc::SystemExit) { Err(error) } else { Ok(()) }
        }
    }
}

/// Arranges for the next step after the coroutine yielded a value, or says what is wrong with the value.
fn suspend(task: &Ref<Task>, awaited: &Obj) -> PyResult<Option<String>> {
    if awaited.is_none() {
        return schedule(task, None).map(|()| None);
    }
    let (own, flag) = (native(awaited), name!("_asyncio_future_blocking"));
    let shown = || Ok::<_, Exc>((task.as_obj().repr()?, awaited.repr()?));
    let blocking = own.map_or_else(|| awaited.find_attr(flag), |own| Ok(Some(Obj::bool(own.blocking.get()))))?;
    let Some(blocking) = blocking.filter(|blocking| !blocking.is_none()) else {
        let (task, value) = shown()?;
        return Ok(Some(match awaited.is_a::<Generator>() {
            true => format!("yield was used instead of yield from for generator in task {task} with {value}"),
            false => format!("Task got bad yield: {value}"),
        }));
    };
    let its_loop = match own {
        Some(own) => own.event_loop()?,
        None => awaited
            .find_attr(name!("get_loop"))?
            .map_or_else(|| awaited.get_attr(name!("_loop")), |get| get.call(&[]))?,
    };
    if !its_loop.is(&task.future.event_loop()?) {
        return shown()
            .map(|(task, value)| Some(format!("Task {task} got Future {value} attached to a different loop")));
    }
    if !blocking.is_true()? {
        return shown()
            .map(|(task, value)| Some(format!("yield was used instead of yield from in task {task} with {value}")));
    }
    if awaited.is(task.as_obj()) {
        return shown().map(|(task, _)| Some(format!("Task cannot await on itself: {task}")));
    }
    Functions::future_add_to_awaited_by(awaited, task.as_obj())?;
    let wakeup = Ref::new(Resumption { task: task.clone(), error: None, is_wakeup: true }).into_obj();
    if let Some(own) = own {
        own.blocking.set(false);
        Future::add_done_callback(own, wakeup, Some(task.context.get()))?;
    } else {
        awaited.set_attr(flag, &Obj::bool(false))?;
        call_in_context(name!("add_done_callback"), &[awaited.clone(), wakeup, task.context.get()])?;
    }
    task.awaited.set(Some(awaited.clone()));
    if task.must_cancel.get() && cancel(awaited, task.future.cancel_message.get())? {
        task.must_cancel.set(false);
    }
    Ok(None)
}
