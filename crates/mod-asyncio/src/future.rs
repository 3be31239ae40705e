//! `Future`, and the iterator that awaits one.
//!
//! Invariant: a future leaves the pending state once, and then hands each of its callbacks to its loop, in order.

use std::cell::Cell;

use krait_mod_runtime::copy_context;
use krait_object::prelude::*;
use krait_object::types::Set;
use krait_vm::Step;

use crate::{call_in_context, invalid_state, library_error, registry, report};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum State {
    #[default]
    Pending,
    Cancelled,
    Finished,
}

/// A function, and the context to run it in.
type Callback = (Obj, Obj);

/// A list that is nearly always empty or has one item, which then needs no allocation.
#[derive(Default, Trace)]
struct Callbacks {
    first: Field<Option<Callback>>,
    later: Field<Vec<Callback>>,
}

impl Callbacks {
    fn push(&self, callback: Callback) {
        if !self.first.is_some() {
            return self.first.set(Some(callback));
        }
        let mut later = self.later.replace(Vec::new());
        later.push(callback);
        self.later.set(later);
    }

    fn take(&self) -> impl Iterator<Item = Callback> + use<> {
        self.first.take().into_iter().chain(self.later.replace(Vec::new()))
    }

    fn to_vec(&self) -> Vec<Callback> {
        self.first.get().into_iter().chain(self.later.get()).collect()
    }
}

/// A result that is not there yet: Future(*, loop=None).
#[py_class("_asyncio.Future", subclassable, dict, weakref)]
#[derive(Default)]
pub struct Future {
    pub event_loop: Field<Option<Obj>>,
    callbacks: Callbacks,
    /// The result; or, with an exception, its traceback when it was set.
    value: Field<Obj>,
    exception: Field<Option<Exc>>,
    pub source_traceback: Field<Option<Obj>>,
    pub cancel_message: Field<Option<Obj>>,
    /// The error that ended a task's coroutine, kept for the first to ask.
    pub cancellation: Field<Option<Exc>>,
    /// The one future that awaits this, or with `has_many_waiters` a set of them.
    waiters: Field<Option<Obj>>,
    has_many_waiters: Cell<bool>,
    pub state: Cell<State>,
    pub logs_exception: Cell<bool>,
    pub blocking: Cell<bool>,
}

impl Future {
    pub fn event_loop(&self) -> PyResult<Obj> {
        self.event_loop.get().ok_or_else(|| error!(RuntimeError, "Future object is not initialized."))
    }

    fn settle(this: &Ref<Self>, state: State) -> PyResult<()> {
        let event_loop = this.event_loop()?;
        this.state.set(state);
        this.callbacks.take().try_for_each(|(function, context)| {
            call_in_context(name!("call_soon"), &[event_loop.clone(), function, this.to_obj(), context])
        })
    }

    fn check_pending(&self) -> PyResult<()> {
        self.event_loop()?;
        if self.done() { Err(invalid_state("invalid state")) } else { Ok(()) }
    }

    pub fn add_waiter(&self, waiter: &Obj) -> PyResult<()> {
        let Some(present) = self.waiters.get() else {
            self.waiters.set(Some(waiter.clone()));
            return Ok(());
        };
        if let Some(set) = present.cast::<Set>().filter(|_| self.has_many_waiters.get()) {
            return set.add(waiter.clone());
        }
        let set = Set::new();
        [present, waiter.clone()].into_iter().try_for_each(|waiter| set.add(waiter))?;
        self.has_many_waiters.set(true);
        self.waiters.set(Some(set.into()));
        Ok(())
    }

    pub fn discard_waiter(&self, waiter: &Obj) -> PyResult<()> {
        match self.waiters.get() {
            Some(set) if self.has_many_waiters.get() => {
                set.parse::<&Set>()?.discard_hashed(waiter, waiter.hash()?)?;
            }
            Some(only) if only.is(waiter) => self.waiters.set(None),
            _ => {}
        }
        Ok(())
    }
}

pub fn not_deleted(value: Option<&Obj>) -> PyResult<&Obj> {
    value.ok_or_else(|| error!(AttributeError, "cannot delete attribute"))
}

#[py_methods]
impl Future {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    pub fn __init__(&self, #[arg(keyword, none, name = "loop")] event_loop: Option<Obj>) -> PyResult<()> {
        let event_loop = event_loop.map_or_else(registry::Functions::get_event_loop, Ok)?;
        if self.event_loop.replace(Some(event_loop.clone())).is_some() {
            drop((self.callbacks.take(), self.exception.take(), self.cancellation.take(), self.cancel_message.take()));
            self.state.set(State::Pending);
            self.logs_exception.set(false);
        }
        if event_loop.call_method(name!("get_debug"), &[])?.is_true()? && !interpreter().finalizing.get() {
            self.source_traceback.set(Some(interpreter().import_from("traceback", name!("extract_stack"))?.call(&[])?));
        }
        Ok(())
    }

    /// The result. It raises the exception if there is one, and CancelledError or InvalidStateError if neither is set.
    pub fn result(&self) -> PyResult<Obj> {
        match self.state.get() {
            State::Pending => return Err(invalid_state("Result is not set.")),
            State::Cancelled => return Err(self._make_cancelled_error()),
            State::Finished => self.logs_exception.set(false),
        }
        let Some(exception) = self.exception.get() else { return Ok(self.value.get()) };
        exception.traceback.set(Some(self.value.get()).filter(|traceback| !traceback.is_none()));
        Err(exception.raised())
    }

    /// The exception, or None. It raises CancelledError or InvalidStateError if there is no outcome.
    fn exception(&self) -> PyResult<Option<Exc>> {
        match self.state.get() {
            State::Pending => return Err(invalid_state("Exception is not set.")),
            State::Cancelled => return Err(self._make_cancelled_error()),
            State::Finished => self.logs_exception.set(false),
        }
        Ok(self.exception.get())
    }

    /// Finish with a result.
    pub fn set_result(this: &Ref<Self>, result: Obj) -> PyResult<()> {
        this.check_pending()?;
        this.value.set(result);
        Self::settle(this, State::Finished)
    }

    /// Finish with an exception.
    pub fn set_exception(this: &Ref<Self>, exception: Obj) -> PyResult<()> {
        this.check_pending()?;
        let is_class = exception.cast::<Type>().is_some_and(|class| class.is_subclass(Exception::class()));
        let exception = if is_class { exception.call(&[])? } else { exception };
        let mut exception = exception.downcast::<Exception>().map_err(|_| type_error!("invalid exception object"))?;
        if exception.matches(&exc::StopIteration) {
            exception = error!(
                RuntimeError,
                "StopIteration interacts badly with generators and cannot be raised into a Future"
            )
            .caused_by(exception);
        }
        this.check_pending()?;
        this.value.set(exception.traceback.get().unwrap_or_default());
        this.exception.set(Some(exception));
        this.logs_exception.set(true);
        Self::settle(this, State::Finished)
    }

    /// Have the loop call fn with this future once it is done.
    pub fn add_done_callback(
        this: &Ref<Self>,
        #[arg(name = "fn")] function: Obj,
        #[arg(keyword, none)] context: Option<Obj>,
    ) -> PyResult<()> {
        let (event_loop, context) = (this.event_loop()?, context.unwrap_or_else(copy_context));
        if this.done() {
            return call_in_context(name!("call_soon"), &[event_loop, function, this.to_obj(), context]);
        }
        this.callbacks.push((function, context));
        Ok(())
    }

    /// Remove each callback that equals fn, and return how many there were.
    fn remove_done_callback(&self, #[arg(name = "fn")] function: &Obj) -> PyResult<usize> {
        self.event_loop()?;
        // Comparing can run any code, so the list is changed only afterwards, by identity.
        let mut matches = Vec::new();
        for (candidate, _) in self.callbacks.to_vec() {
            if candidate.equals(function)? {
                matches.push(candidate);
            }
        }
        matches.sort_by_key(Obj::id);
        let is_match = |callback: &Callback| matches.binary_search_by_key(&callback.0.id(), Obj::id).is_ok();
        let (removed, kept): (Vec<_>, Vec<_>) = self.callbacks.take().partition(is_match);
        kept.into_iter().for_each(|callback| self.callbacks.push(callback));
        Ok(removed.len())
    }

    /// Cancel the future unless it is done, and say whether that happened.
    pub fn cancel(this: &Ref<Self>, #[arg(named, none)] msg: Option<Obj>) -> PyResult<bool> {
        this.event_loop()?;
        this.logs_exception.set(false);
        if this.done() {
            return Ok(false);
        }
        this.cancel_message.set(msg);
        Self::settle(this, State::Cancelled).map(|()| true)
    }

    /// Whether it was cancelled.
    fn cancelled(&self) -> bool {
        self.state.get() == State::Cancelled
    }

    /// Whether it has a result or an exception, or was cancelled.
    pub fn done(&self) -> bool {
        self.state.get() != State::Pending
    }

    /// The event loop that it belongs to.
    fn get_loop(&self) -> PyResult<Obj> {
        self.event_loop()
    }

    pub fn _make_cancelled_error(&self) -> Exc {
        self.cancellation.take().unwrap_or_else(|| library_error(name!("CancelledError"), self.cancel_message.get()))
    }

    fn __await__(this: &Ref<Self>) -> PyResult<Ref<Waiting>> {
        this.event_loop().map(|_| Ref::new(Waiting(Field::new(Some(this.clone())))))
    }

    fn __iter__(this: &Ref<Self>) -> PyResult<Ref<Waiting>> {
        Self::__await__(this)
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        this.event_loop()?;
        interpreter().import_from("asyncio.base_futures", name!("_future_repr"))?.call1(this.as_obj())
    }

    pub fn __del__(this: &Ref<Self>) -> PyResult<()> {
        if !this.logs_exception.replace(false) {
            return Ok(());
        }
        let message = format!("{} exception was never retrieved", this.as_obj().class().short_name()).into_obj();
        report(this, &[("message", message), ("exception", this.exception.get().into_obj()), ("future", this.to_obj())])
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, item: &Obj) -> PyResult<Obj> {
        class.generic_alias(item)
    }

    #[py(getter)]
    fn _state(&self) -> PyResult<Obj> {
        self.event_loop()
            .map(|_| [name!("PENDING"), name!("CANCELLED"), name!("FINISHED")][self.state.get() as usize].to_obj())
    }

    #[py(getter)]
    fn _loop(&self) -> Option<Obj> {
        self.event_loop.get()
    }

    #[py(getter)]
    fn _callbacks(&self) -> Option<Vec<Callback>> {
        Some(self.callbacks.to_vec()).filter(|callbacks| !callbacks.is_empty())
    }

    #[py(getter)]
    fn _result(&self) -> Option<Obj> {
        (!self.exception.is_some()).then(|| self.value.get())
    }

    #[py(getter)]
    fn _exception(&self) -> Option<Exc> {
        self.exception.get()
    }

    #[py(getter)]
    fn _source_traceback(&self) -> Option<Obj> {
        self.source_traceback.get()
    }

    #[py(getter)]
    fn _asyncio_awaited_by(&self) -> PyResult<Option<Obj>> {
        let waiters = self
            .waiters
            .get()
            .map(|waiters| if self.has_many_waiters.get() { waiters.to_vec() } else { Ok(vec![waiters]) });
        waiters.map(|waiters| krait_object::types::FrozenSet::from_items(&waiters?).map(Obj::from)).transpose()
    }

    #[py(getter)]
    fn _asyncio_future_blocking(&self) -> bool {
        self.blocking.get()
    }

    #[py(setter, name = "_asyncio_future_blocking")]
    fn set_asyncio_future_blocking(&self, value: Option<&Obj>) -> PyResult<()> {
        not_deleted(value)?.is_true().map(|value| self.blocking.set(value))
    }

    #[py(getter)]
    fn _log_traceback(&self) -> bool {
        self.logs_exception.get()
    }

    #[py(setter, name = "_log_traceback")]
    fn set_log_traceback(&self, value: Option<&Obj>) -> PyResult<()> {
        if not_deleted(value)?.is_true()? {
            return Err(value_error!("_log_traceback can only be set to False"));
        }
        self.logs_exception.set(false);
        Ok(())
    }

    #[py(getter)]
    fn _cancel_message(&self) -> Option<Obj> {
        self.cancel_message.get()
    }

    #[py(setter, name = "_cancel_message")]
    fn set_cancel_message(&self, value: Option<&Obj>) -> PyResult<()> {
        not_deleted(value).map(|value| self.cancel_message.set(Some(value.clone()).filter(|value| !value.is_none())))
    }
}

/// Yields a future until it is done, and then returns its result.
#[py_class("_asyncio.FutureIter")]
pub struct Waiting(Field<Option<Ref<Future>>>);

#[py_methods]
impl Waiting {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(future) = self.0.get() else { return Ok(None) };
        if !future.done() {
            return match future.blocking.replace(true) {
                true => Err(error!(RuntimeError, "await wasn't used with future")),
                false => Ok(Some(future.into())),
            };
        }
        self.close();
        let result = future.result()?;
        if result.is_none() { Ok(None) } else { Step::Returned(result).or_stop().map(Some) }
    }

    /// Go on waiting; the value is ignored.
    fn send(&self, _value: &Obj) -> PyResult<Obj> {
        self.__next__()?.ok_or_else(|| exc::StopIteration.bare())
    }

    /// Stop waiting, and raise an exception.
    fn throw(&self, exception: &Obj, value: Option<&Obj>, traceback: Option<&Obj>) -> PyResult<()> {
        if value.is_some() {
            interpreter().warn(
                &exc::DeprecationWarning,
                "the (type, exc, tb) signature of throw() is deprecated, use the single-arg signature instead.",
            )?;
        }
        let [value, traceback] = [value, traceback].map(|given| given.filter(|given| !given.is_none()));
        if traceback.is_some_and(|traceback| !traceback.is_a::<krait_vm::Traceback>()) {
            return Err(type_error!("throw() third argument must be a traceback"));
        }
        let error = match (exception.cast::<Exception>(), exception.cast::<Type>(), value) {
            (Some(_), _, Some(_)) => return Err(type_error!("instance exception may not have a separate value")),
            (Some(error), ..) => error.clone(),
            (_, Some(class), _) if class.is_subclass(Exception::class()) => {
                match value.and_then(Obj::cast::<Exception>) {
                    Some(error) if error.as_obj().class().is_subclass(class) => error.clone(),
                    _ => class.instantiate_exception(Tuple::from_slice(value.cloned().as_slice())),
                }
            }
            _ => {
                return Err(type_error!(
                    "exceptions must be classes deriving BaseException or instances of such a class"
                ));
            }
        };
        traceback.into_iter().for_each(|traceback| error.traceback.set(Some(traceback.clone())));
        self.close();
        Err(error)
    }

    /// Stop waiting.
    fn close(&self) {
        self.0.take();
    }
}
