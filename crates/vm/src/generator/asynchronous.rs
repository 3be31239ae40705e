//! Async generators, and the awaitables that step them.
//!
//! A frame that is `Delegating` has yielded for an `await`, and the value passes through to the
//! event loop; one that is `Suspended` has yielded an item, which completes the step.

use std::cell::Cell;

use krait_object::prelude::*;

use super::protocol::{described_exception, thrown_exception, warn_of_old_signature};
use super::{Resumable, Step, free_resumable};
use crate::frame::{Frame, State};
use crate::{Code, FrameObject};

/// A thread's `sys.get_asyncgen_hooks()`.
#[derive(Default)]
pub struct AsyncGeneratorHooks {
    pub first_iteration: Field<Option<Obj>>,
    pub finalizer: Field<Option<Obj>>,
}

/// The frame of an async function with yield, run by async for.
#[py_class("async_generator", symbol = "PyAsyncGen_Type", weakref, dealloc = free_resumable)]
pub struct AsyncGenerator(pub(super) Resumable);

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Progress {
    New,
    Started,
    Done,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Operation {
    Send,
    Throw,
    Close,
}

/// One `asend`, `athrow` or `aclose`, as an awaitable.
#[py_class("async_generator_asend", dealloc = free_step)]
pub(crate) struct AsyncStep {
    pub(super) generator: Ref<AsyncGenerator>,
    /// The value to send, or the arguments of `athrow`.
    pub(super) argument: Obj,
    pub(super) operation: Operation,
    pub(super) progress: Cell<Progress>,
}

unsafe extern "C" fn free_step(object: *mut krait_object::value::Header) {
    // SAFETY: the caller passes a dying step, which is collectable.
    unsafe {
        let never_awaited = (*object.add(1).cast::<AsyncStep>()).progress.get() == Progress::New;
        if !(never_awaited && krait_object::memory::release::survives_finalizer(object)) {
            krait_object::memory::release::free_native::<AsyncStep>(object);
        }
    }
}

impl AsyncGenerator {
    #[inline]
    fn step(this: &Ref<Self>, operation: Operation, argument: Obj) -> PyResult<Obj> {
        if !this.0.hooked.replace(true) {
            let hooks = thread().state::<AsyncGeneratorHooks>();
            hooks.finalizer.get().into_iter().for_each(|finalizer| this.0.rare().attachment.set(Some(finalizer)));
            hooks.first_iteration.get().map(|hook| hook.call1(this.as_obj())).transpose()?;
        }
        Ok(Ref::new(AsyncStep { generator: this.clone(), argument, operation, progress: Cell::new(Progress::New) })
            .into())
    }
}

/// For `async for`, which steps the generator without an awaitable while it can.
impl AsyncGenerator {
    /// # Safety
    /// The frame must lie in a live async generator.
    #[inline(always)]
    pub(crate) unsafe fn around<'a>(frame: *mut Frame) -> &'a Self {
        // SAFETY: the payload directly precedes its frame.
        unsafe { &*frame.cast::<Self>().sub(1) }
    }

    #[inline(always)]
    pub(crate) fn is_hooked(&self) -> bool {
        self.0.hooked.get()
    }

    /// Says whether no other step is under way.
    #[inline(always)]
    pub(crate) fn begin_step(&self) -> bool {
        !self.0.awaited.replace(true)
    }

    #[inline(always)]
    pub(crate) fn end_step(&self) {
        self.0.awaited.set(false);
    }

    /// The awaitable that `__anext__` would have given.
    pub(crate) fn next_step(generator: Ref<Self>, has_begun: bool) -> Obj {
        let progress = Cell::new(if has_begun { Progress::Started } else { Progress::New });
        Ref::new(AsyncStep { generator, argument: none(), operation: Operation::Send, progress }).into()
    }
}

impl AsyncStep {
    fn method(&self) -> &'static str {
        ["asend", "athrow", "aclose"][self.operation as usize]
    }

    /// Checks that the step may go on, and says whether this is its first turn.
    #[inline]
    fn begin(&self) -> PyResult<bool> {
        let sends = self.operation == Operation::Send;
        match self.progress.get() {
            Progress::Started => Ok(false),
            Progress::Done => Err(error!(
                RuntimeError,
                "cannot reuse already awaited {}",
                if sends { "__anext__()/asend()" } else { "aclose()/athrow()" }
            )),
            Progress::New if self.generator.0.awaited.replace(true) => {
                self.progress.set(Progress::Done);
                let method = if sends { "anext" } else { self.method() };
                Err(error!(RuntimeError, "{method}(): asynchronous generator is already running"))
            }
            Progress::New => {
                self.progress.set(Progress::Started);
                Ok(true)
            }
        }
    }

    /// Turns what the generator did into what this awaitable does.
    #[inline]
    fn conclude(&self, result: PyResult<Step>) -> PyResult<Step> {
        let (generator, closing) = (&self.generator.0, self.operation == Operation::Close);
        if generator.state() == State::Delegating && result.is_ok() {
            return result;
        }
        generator.awaited.set(false);
        self.progress.set(Progress::Done);
        let error = match result {
            Ok(Step::Yielded(_)) if closing => {
                return Err(error!(RuntimeError, "async generator ignored GeneratorExit"));
            }
            Ok(Step::Yielded(item)) => return Ok(Step::Returned(item)),
            Ok(Step::Returned(_)) => exc::StopAsyncIteration.bare(),
            Err(error) => error,
        };
        let ended = error.matches(&exc::StopAsyncIteration) || error.matches(&exc::GeneratorExit);
        generator.closed.set(generator.closed.get() || ended);
        if closing && ended { Ok(Step::Returned(none())) } else { Err(error) }
    }

    pub(super) fn advance(&self, value: &Obj) -> PyResult<Step> {
        let generator = &self.generator.0;
        if self.operation != Operation::Send && self.progress.get() != Progress::Done {
            if generator.state() == State::Finished {
                self.progress.set(Progress::Done);
                return Ok(Step::Returned(none()));
            }
            if self.progress.get() == Progress::New
                && !generator.awaited.get()
                && !generator.closed.get()
                && !value.is_none()
            {
                return Err(error!(RuntimeError, "can't send non-None value to a just-started coroutine"));
            }
        }
        self.conclude(match (self.begin()?, self.operation) {
            (true, Operation::Send) if value.is_none() => generator.send(&self.argument),
            (false, _) | (_, Operation::Send) => generator.send(value),
            (true, _) if generator.closed.get() => Err(exc::StopAsyncIteration.bare()),
            (true, Operation::Throw) => described_exception("athrow", &self.argument.to_tuple()?)
                .and_then(|error| generator.throw(error, false)),
            (true, Operation::Close) => {
                generator.closed.set(true);
                generator.throw(exc::GeneratorExit.class().instantiate_exception(Tuple::empty()), false)
            }
        })
    }
}

#[py_methods]
impl AsyncStep {
    fn __await__(this: Obj) -> Obj {
        this
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.advance(&none())?.or_exhausted()
    }

    fn __del__(&self) -> PyResult<()> {
        let message = format!(
            "coroutine method '{}' of {} was never awaited",
            self.method(),
            self.generator.0.qualname().as_obj().repr()?
        );
        if self.progress.get() == Progress::New { interpreter().warn(&exc::RuntimeWarning, &message) } else { Ok(()) }
    }

    fn send(&self, value: &Obj) -> PyResult<Obj> {
        self.advance(value)?.or_stop()
    }

    fn throw(&self, exception: &[Obj]) -> PyResult<Obj> {
        self.begin()?;
        self.conclude(thrown_exception("throw", exception).and_then(|error| self.generator.0.throw(error, true)))?
            .or_stop()
    }

    fn close(&self) -> PyResult<()> {
        if self.progress.get() == Progress::Done {
            return Ok(());
        }
        match self.throw(&[exc::GeneratorExit.class().to_obj()]) {
            Ok(_) => Err(error!(RuntimeError, "coroutine ignored GeneratorExit")),
            Err(error)
                if [&exc::StopIteration, &exc::StopAsyncIteration, &exc::GeneratorExit]
                    .into_iter()
                    .any(|class| error.matches(class)) =>
            {
                Ok(())
            }
            Err(error) => Err(error),
        }
    }
}

pub(super) fn install() {
    AsyncStep::static_type().keep_dealloc();
}

#[py_methods]
impl AsyncGenerator {
    fn __aiter__(this: Obj) -> Obj {
        this
    }

    fn __anext__(this: &Ref<Self>) -> PyResult<Obj> {
        Self::step(this, Operation::Send, none())
    }

    /// Return an awaitable that resumes the generator with a value.
    fn asend(this: &Ref<Self>, value: Obj) -> PyResult<Obj> {
        Self::step(this, Operation::Send, value)
    }

    /// Return an awaitable that raises an exception in the generator.
    fn athrow(this: &Ref<Self>, exception: &[Obj]) -> PyResult<Obj> {
        warn_of_old_signature("athrow", exception)?;
        Self::step(this, Operation::Throw, Tuple::from_slice(exception).into())
    }

    /// Return an awaitable that raises GeneratorExit in the generator.
    fn aclose(this: &Ref<Self>) -> PyResult<Obj> {
        Self::step(this, Operation::Close, none())
    }

    #[py(getter)]
    fn ag_frame(&self) -> Option<Ref<FrameObject>> {
        self.0.frame_object()
    }

    #[py(getter)]
    fn ag_code(&self) -> &Ref<Code> {
        &self.0.code
    }

    #[py(getter)]
    fn ag_running(&self) -> bool {
        self.0.awaited.get()
    }

    #[py(getter)]
    fn ag_suspended(&self) -> bool {
        matches!(self.0.state(), State::Suspended | State::Delegating)
    }

    #[py(getter)]
    fn ag_await(&self) -> Option<Obj> {
        self.0.delegate()
    }
}
