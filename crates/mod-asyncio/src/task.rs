//! `Task`: a future whose result is that of a coroutine.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, Ordering};

use krait_mod_runtime::copy_context;
use krait_object::memory::roster::Seat;
use krait_object::prelude::*;

use crate::future::{Future, not_deleted};
use crate::{registry, report, step};

/// The number in the next default name.
static NEXT_NUMBER: AtomicU64 = AtomicU64::new(1);

/// Runs a coroutine in an event loop: Task(coro, *, loop=None, name=None, context=None, eager_start=False).
#[py_class("_asyncio.Task", base = Future, subclassable)]
#[derive(Default)]
pub struct Task {
    pub future: Future,
    pub coroutine: Field<Obj>,
    pub context: Field<Obj>,
    /// A string, or the number from which the name is made when it is first asked for.
    name: Field<Obj>,
    /// The future that the coroutine is suspended on.
    pub awaited: Field<Option<Obj>>,
    pub seat: Seat,
    cancel_requests: Cell<u32>,
    /// Whether the next step throws `CancelledError`.
    pub must_cancel: Cell<bool>,
    logs_destruction: Cell<bool>,
}

impl Task {
    pub fn as_future(this: &Ref<Self>) -> PyResult<&Ref<Future>> {
        this.as_obj().parse()
    }
}

fn is_coroutine(object: &Obj) -> PyResult<bool> {
    Ok(object.is_a::<krait_vm::Coroutine>()
        || interpreter().import_from("asyncio.coroutines", name!("iscoroutine"))?.call1(object)?.is_true()?)
}

#[py_methods]
impl Task {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        this: &Ref<Self>,
        #[arg(named)] coro: Obj,
        #[arg(keyword, none, name = "loop")] event_loop: Option<Obj>,
        #[arg(none)] name: Option<&Obj>,
        #[arg(none)] context: Option<Obj>,
        #[arg(default = false)] eager_start: bool,
    ) -> PyResult<()> {
        this.future.__init__(event_loop)?;
        if !is_coroutine(&coro)? {
            return Err(type_error!("a coroutine was expected, got {}", coro.repr()?));
        }
        this.coroutine.set(coro);
        this.context.set(context.unwrap_or_else(copy_context));
        this.awaited.set(None);
        this.must_cancel.set(false);
        this.cancel_requests.set(0);
        match name {
            Some(name) => this.set_name(name)?,
            None => this.name.set(NEXT_NUMBER.fetch_add(1, Ordering::Relaxed).into_obj()),
        }
        this.logs_destruction.set(true);
        registry::register(this);
        if eager_start && this.future.event_loop()?.call_method(name!("is_running"), &[])?.is_true()? {
            step::start_eagerly(this)
        } else {
            step::schedule(this, None)
        }
    }

    /// Ask the coroutine to stop, by raising CancelledError in it, and say whether it was still running.
    fn cancel(&self, #[arg(named, none)] msg: Option<Obj>) -> PyResult<bool> {
        self.future.logs_exception.set(false);
        if self.future.done() {
            return Ok(false);
        }
        self.cancel_requests.set(self.cancel_requests.get().saturating_add(1));
        thread().check_stack()?;
        if !self.awaited.get().map_or(Ok(false), |awaited| step::cancel(&awaited, msg.clone()))? {
            self.must_cancel.set(true);
            self.future.cancel_message.set(msg);
        }
        Ok(true)
    }

    /// How many requests to cancel are outstanding.
    fn cancelling(&self) -> u32 {
        self.cancel_requests.get()
    }

    /// Withdraw one request to cancel, and return how many are left.
    fn uncancel(&self) -> u32 {
        let requests = self.cancel_requests.get();
        self.cancel_requests.set(requests.saturating_sub(1));
        self.must_cancel.set(self.must_cancel.get() && requests != 1);
        self.cancel_requests.get()
    }

    /// A task refuses this.
    fn set_result(&self, _result: &Obj) -> PyResult<()> {
        Err(error!(RuntimeError, "Task does not support set_result operation"))
    }

    /// A task refuses this.
    fn set_exception(&self, _exception: &Obj) -> PyResult<()> {
        Err(error!(RuntimeError, "Task does not support set_exception operation"))
    }

    /// The frame where the coroutine is suspended, or those of its exception's traceback.
    fn get_stack(this: Obj, #[arg(keyword, none)] limit: Option<Obj>) -> PyResult<Obj> {
        interpreter().import_from("asyncio.base_tasks", name!("_task_get_stack"))?.call2(&this, &limit.into_obj())
    }

    /// Print the frames that get_stack returns.
    fn print_stack(
        this: Obj,
        #[arg(keyword, none)] limit: Option<Obj>,
        #[arg(none)] file: Option<Obj>,
    ) -> PyResult<Obj> {
        interpreter().import_from("asyncio.base_tasks", name!("_task_print_stack"))?.call(&[
            this,
            limit.into_obj(),
            file.into_obj(),
        ])
    }

    /// The task's name.
    fn get_name(&self) -> Obj {
        if let Some(number) = self.name.get().small_int() {
            self.name.set(format!("Task-{number}").into_obj());
        }
        self.name.get()
    }

    /// Set the task's name to str(value).
    fn set_name(&self, value: &Obj) -> PyResult<()> {
        value.str().map(|name| self.name.set(name.into()))
    }

    /// The coroutine, or None if it finished eagerly.
    fn get_coro(&self) -> Obj {
        self.coroutine.get()
    }

    /// The context in which the coroutine runs.
    fn get_context(&self) -> Obj {
        self.context.get()
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        this.future.event_loop()?;
        interpreter().import_from("asyncio.base_tasks", name!("_task_repr"))?.call1(this.as_obj())
    }

    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        if !this.future.done() && this.logs_destruction.get() {
            report(
                &this.future,
                &[("message", "Task was destroyed but it is pending!".into_obj()), ("task", this.to_obj())],
            )?;
        }
        Future::__del__(Self::as_future(this)?)
    }

    #[py(getter)]
    fn _log_destroy_pending(&self) -> bool {
        self.logs_destruction.get()
    }

    #[py(setter, name = "_log_destroy_pending")]
    fn set_log_destroy_pending(&self, value: Option<&Obj>) -> PyResult<()> {
        not_deleted(value)?.is_true().map(|value| self.logs_destruction.set(value))
    }

    #[py(getter)]
    fn _must_cancel(&self) -> bool {
        self.must_cancel.get()
    }

    #[py(getter)]
    fn _coro(&self) -> Obj {
        self.coroutine.get()
    }

    #[py(getter)]
    fn _fut_waiter(&self) -> Option<Obj> {
        self.awaited.get()
    }
}
