//! `send`, `throw` and `close`, and how they pass through `yield from` and `await`.

use krait_bytecode::flags;
use krait_object::prelude::*;

use super::asynchronous::AsyncStep;
use super::{Coroutine, Generator, Resumable};
use crate::frame::{self, Link, State, stack};
use crate::{Traceback, run};

/// How a resumed generator gave control back.
pub enum Step {
    Yielded(Obj),
    Returned(Obj),
}

impl Step {
    /// As a method reports it: returning raises `StopIteration`.
    #[inline]
    pub fn or_stop(self) -> PyResult<Obj> {
        match self {
            Self::Yielded(value) => Ok(value),
            Self::Returned(value) if value.is_none() => Err(exc::StopIteration.bare()),
            Self::Returned(value) => Err(exc::StopIteration.with(value)),
        }
    }

    /// As the next slot reports it: returning `None` needs no exception.
    #[inline(always)]
    pub(super) fn or_exhausted(self) -> PyResult<Option<Obj>> {
        match self {
            Self::Returned(value) if value.is_none() => Ok(None),
            step => step.or_stop().map(Some),
        }
    }
}

/// The value of a `StopIteration`; any other exception stays an error.
pub(crate) fn stop_iteration_value(error: Exc) -> PyResult<Obj> {
    if error.matches(&exc::StopIteration) { Ok(error.field(0)) } else { Err(error) }
}

fn resumable(object: &Obj) -> Option<&Resumable> {
    object
        .exact::<Generator>()
        .map(|generator| &generator.0)
        .or_else(|| object.exact::<Coroutine>().map(|coroutine| &coroutine.0))
}

/// Sends a value to any iterator, as `yield from` does.
pub fn send_to(receiver: &Obj, value: &Obj) -> PyResult<Step> {
    if let Some(step) = receiver.exact::<AsyncStep>() {
        return step.advance(value);
    }
    if let Some(generator) = resumable(receiver) {
        return generator.send(value);
    }
    let result = match value.is_none() && receiver.is_iterator() {
        true => receiver.next_or_stop(),
        false => receiver.call_method(name!("send"), std::slice::from_ref(value)).map(Some),
    };
    match result {
        Ok(item) => Ok(item.map_or(Step::Returned(none()), Step::Yielded)),
        Err(error) => stop_iteration_value(error).map(Step::Returned),
    }
}

/// The iterator that `await object` drives.
pub fn awaitable_iterator(object: &Obj) -> PyResult<Obj> {
    let is_coroutine =
        |object| resumable(object).is_some_and(|inner| inner.code.has(flags::COROUTINE | flags::ITERABLE_COROUTINE));
    if is_coroutine(object) {
        return Ok(object.clone());
    }
    let get = object
        .class()
        .slots()
        .await_()
        .ok_or_else(|| type_error!("'{}' object can't be awaited", object.class().name()))?;
    let iterator = get(object)?;
    match () {
        () if is_coroutine(&iterator) => Err(type_error!("__await__() returned a coroutine")),
        () if !iterator.is_iterator() => {
            Err(type_error!("__await__() returned non-iterator of type '{}'", iterator.class().name()))
        }
        () => Ok(iterator.clone()),
    }
}

pub(super) fn warn_of_old_signature(method: &str, arguments: &[Obj]) -> PyResult<()> {
    if !(2..=3).contains(&arguments.len()) {
        return Ok(());
    }
    let message =
        format!("the (type, exc, tb) signature of {method}() is deprecated, use the single-arg signature instead.");
    interpreter().warn(&exc::DeprecationWarning, &message)
}

pub(super) fn thrown_exception(method: &str, arguments: &[Obj]) -> PyResult<Exc> {
    warn_of_old_signature(method, arguments).and_then(|()| described_exception(method, arguments))
}

/// The exception that the arguments of `throw` describe.
pub(super) fn described_exception(method: &str, arguments: &[Obj]) -> PyResult<Exc> {
    let (kind, value, traceback) = match arguments {
        [] => return Err(type_error!("{method} expected at least 1 argument, got 0")),
        [_, _, _, _, ..] => return Err(type_error!("{method} expected at most 3 arguments, got {}", arguments.len())),
        [kind, rest @ ..] => {
            (kind, rest.first().filter(|value| !value.is_none()), rest.get(1).filter(|value| !value.is_none()))
        }
    };

    if traceback.is_some_and(|traceback| !traceback.is_a::<Traceback>()) {
        return Err(type_error!("throw() third argument must be a traceback object"));
    }
    let error = match (kind.cast::<Type>().filter(|class| class.holds::<Exception>()), kind.cast::<Exception>()) {
        (Some(class), _) => match value {
            Some(value) if let Some(error) = value.cast::<Exception>().filter(|_| value.class().is_subclass(class)) => {
                error.clone()
            }
            Some(value) => {
                class.instantiate_exception(value.cast().cloned().unwrap_or_else(|| Tuple::new([value.clone()])))
            }
            None => class.instantiate_exception(Tuple::empty()),
        },
        (_, Some(_)) if value.is_some() => return Err(type_error!("instance exception may not have a separate value")),
        (_, Some(error)) => error.clone(),
        _ => {
            return Err(type_error!(
                "exceptions must be classes or instances deriving from BaseException, not {}",
                kind.class().name()
            ));
        }
    };
    traceback.into_iter().for_each(|traceback| error.traceback.set(Some(traceback.clone())));
    Ok(error)
}

fn close_delegate(delegate: &Obj) -> PyResult<()> {
    if let Some(generator) = resumable(delegate) {
        return generator.close().map(drop);
    }
    let close = delegate.find_attr(name!("close")).unwrap_or_else(|error| {
        interpreter().report_unraisable(error, "Exception ignored while closing generator", Some(delegate));
        None
    });
    close.map_or(Ok(()), |close| close.call(&[]).map(drop))
}

impl Resumable {
    #[inline(always)]
    fn step_from(&self, result: PyResult<Obj>) -> PyResult<Step> {
        result.map(if self.state() == State::Finished { Step::Returned } else { Step::Yielded })
    }

    #[cold]
    fn refuse_running(&self) -> Exc {
        value_error!("{} already executing", self.kind())
    }

    #[cold]
    fn refuse_finished(&self) -> PyResult<()> {
        if self.code.has(flags::COROUTINE) {
            Err(error!(RuntimeError, "cannot reuse already awaited coroutine"))
        } else {
            Ok(())
        }
    }

    fn check_depth() -> PyResult<()> {
        run::check_reentry()?;
        if thread().calls_left.get() > 0 { Ok(()) } else { Err(stack::too_deep()) }
    }

    #[inline(always)]
    pub(super) fn send(&self, value: &Obj) -> PyResult<Step> {
        match self.state() {
            State::Running => return Err(self.refuse_running()),
            State::Finished => return self.refuse_finished().map(|()| Step::Returned(none())),
            State::Created if !value.is_none() => {
                return Err(type_error!("can't send non-None value to a just-started {}", self.kind()));
            }
            _ => Self::check_depth()?,
        }
        // SAFETY: the frame is suspended, and our caller's handle keeps the generator alive.
        self.step_from(unsafe {
            run::finish(run::resume::enter(self.frame(), frame::innermost(), Link::Native, value.clone().into_word()))
        })
    }

    /// Raises an exception at the yield where the frame itself is suspended.
    fn raise_inside(&self, error: Exc) -> PyResult<Step> {
        match self.state() {
            State::Running => return Err(self.refuse_running()),
            State::Finished => return self.refuse_finished().and(Err(error)),
            _ => Self::check_depth()?,
        }
        // SAFETY: as in `send`.
        self.step_from(unsafe { run::finish(run::resume::enter_raising(self.frame(), error)) })
    }

    /// Works on the delegate while this generator counts as running, and is on the call stack.
    fn while_running<R>(&self, work: impl FnOnce() -> R) -> R {
        // SAFETY: the frame is delegating, and is put back as it was; meanwhile nothing can resume it.
        unsafe {
            let delegate = (*self.frame()).back;
            (*self.frame()).status.state = State::Running;
            stack::link(thread(), self.frame(), frame::innermost());
            let result = work();
            stack::unlink(thread(), self.frame());
            ((*self.frame()).status.state, (*self.frame()).back) = (State::Delegating, delegate);
            result
        }
    }

    /// `throw`. `GeneratorExit` closes a delegate, unless this is an async generator's `aclose`.
    pub(super) fn throw(&self, error: Exc, closes_delegate: bool) -> PyResult<Step> {
        let Some(delegate) = self.delegate() else { return self.raise_inside(error) };
        Self::check_depth()?;
        if closes_delegate && error.matches(&exc::GeneratorExit) {
            let error = self.while_running(|| close_delegate(&delegate)).err().unwrap_or(error);
            drop(delegate);
            return self.raise_inside(error);
        }
        let result = match resumable(&delegate) {
            Some(inner) => self.while_running(|| inner.throw(error, closes_delegate)).and_then(Step::or_stop),
            None => match self.while_running(|| delegate.find_attr(name!("throw")))? {
                Some(throw) => self.while_running(|| throw.call1(error.as_obj())),
                None => Err(error),
            },
        };
        drop(delegate);
        result.map(Step::Yielded).or_else(|error| self.raise_inside(error))
    }

    pub(super) fn close(&self) -> PyResult<Obj> {
        if self.state() == State::Finished || self.closes_quietly() {
            self.abandon();
            return Ok(none());
        }
        match self.throw(exc::GeneratorExit.class().instantiate_exception(Tuple::empty()), true) {
            Ok(Step::Yielded(_)) => Err(error!(RuntimeError, "{} ignored GeneratorExit", self.kind())),
            Ok(Step::Returned(value)) => Ok(value),
            Err(error) if error.matches(&exc::GeneratorExit) => Ok(none()),
            Err(error) => Err(error),
        }
    }

    /// `warnings` adds the coroutine's origin; if it cannot, a plain warning is issued.
    fn warn_unawaited(&self, this: &Obj) -> PyResult<()> {
        let warn = interpreter().import_from("warnings", name!("_warn_unawaited_coroutine"));
        match warn.map(|warn| warn.call1(this)) {
            Ok(Ok(_)) => return Ok(()),
            Ok(Err(error)) if error.matches(&exc::RuntimeWarning) => return Err(error),
            Ok(Err(error)) => {
                interpreter().report_unraisable(error, "Exception ignored while finalizing coroutine", Some(this))
            }
            Err(_) => {}
        }
        interpreter().warn(&exc::RuntimeWarning, &format!("coroutine '{}' was never awaited", self.qualname()))
    }

    /// What happens when the last reference to an unfinished generator goes.
    pub(crate) fn finalize(&self) {
        // SAFETY: a `Resumable` exists only as the payload of a live generator.
        let this: Obj = unsafe { Ref::from_payload(self) }.into();
        let finalizer = self.rare.get().and_then(|rare| rare.attachment.get());
        let (result, doing) = match finalizer.filter(|_| self.code.has(flags::ASYNC_GENERATOR) && !self.closed.get()) {
            _ if self.state() == State::Finished => return,
            Some(finalizer) => (finalizer.call1(&this), "finalizing generator"),
            None if self.state() == State::Created && self.code.has(flags::COROUTINE) => {
                (self.warn_unawaited(&this).and_then(|()| self.close()), "finalizing coroutine")
            }
            None => (self.close(), "closing generator"),
        };
        if let Err(error) = result {
            if !error.traceback.is_some() && !frame::innermost().is_null() {
                // SAFETY: the innermost frame is running, and saved its `ip` before it released this generator.
                unsafe { Traceback::record(&error, frame::innermost()) };
            }
            interpreter().report_unraisable(error, &format!("Exception ignored while {doing}"), Some(&this));
        }
    }
}
