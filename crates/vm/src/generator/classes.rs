//! What Python code sees of generators and coroutines.
#![allow(non_snake_case)]

use krait_object::native::Parameter;
use krait_object::prelude::*;

use super::protocol::thrown_exception;
use super::{AsyncGenerator, Resumable, free_resumable};
use crate::frame::State;
use crate::{Code, FrameObject};

/// A function's frame, run from one yield to the next.
#[py_class("generator", symbol = "PyGen_Type", weakref, dealloc = free_resumable)]
pub struct Generator(pub(super) Resumable);

/// The frame of an async function, run from one suspension to the next.
#[py_class("coroutine", symbol = "PyCoro_Type", weakref, dealloc = free_resumable)]
pub struct Coroutine(pub(super) Resumable);

#[py_class("coroutine_wrapper")]
struct CoroutineIterator(Ref<Coroutine>);

pub(super) fn install() {
    extend::<Generator, Named>();
    extend::<Coroutine, Named>();
    extend::<AsyncGenerator, Named>();
    extend::<Generator, Driven>();
    extend::<Coroutine, Driven>();
    extend::<CoroutineIterator, Driven>();
}

/// The receiver of a shared method.
struct Any<'a>(&'a Resumable);

impl<'a> FromArg<'a> for Any<'a> {
    #[inline(always)]
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        (value.exact::<Generator>().map(|own| &own.0))
            .or_else(|| value.exact::<Coroutine>().map(|own| &own.0))
            .or_else(|| value.exact::<AsyncGenerator>().map(|own| &own.0))
            .or_else(|| value.exact::<CoroutineIterator>().map(|own| &own.0.0))
            .map(Self)
            .ok_or_else(|| parameter.mismatch("generator", value))
    }
}

fn string(value: Option<&Obj>, attribute: &str) -> PyResult<Option<Ref<Str>>> {
    value
        .and_then(Obj::cast)
        .cloned()
        .map(Some)
        .ok_or_else(|| type_error!("{attribute} must be set to a string object"))
}

#[py_methods(Generator)]
impl Named {
    fn __repr__(this: &Obj) -> PyResult<String> {
        Ok(format!("<{} object {} at {:#x}>", this.class().name(), this.parse::<Any>()?.0.qualname(), this.id()))
    }

    fn __del__(this: Any<'_>) {
        this.0.finalize();
    }

    fn __sizeof__(this: Any<'_>) -> usize {
        super::BEFORE_FRAME + this.0.frame_size as usize
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// The name of the coroutine or generator.
    #[py(getter)]
    fn __name__(this: Any<'_>) -> Ref<Str> {
        this.0.name()
    }

    #[py(setter)]
    fn set___name__(this: Any<'_>, name: Option<&Obj>) -> PyResult<()> {
        string(name, "__name__").map(|name| this.0.rare().name.set(name))
    }

    /// The dotted name of the coroutine or generator.
    #[py(getter)]
    fn __qualname__(this: Any<'_>) -> Ref<Str> {
        this.0.qualname()
    }

    #[py(setter)]
    fn set___qualname__(this: Any<'_>, name: Option<&Obj>) -> PyResult<()> {
        string(name, "__qualname__").map(|name| this.0.rare().qualname.set(name))
    }
}

#[py_methods(Generator)]
impl Driven {
    /// Pass a value into coroutine or generator code, and return what it yields next or raise StopIteration.
    fn send(this: Any<'_>, value: &Obj) -> PyResult<Obj> {
        this.0.send(value)?.or_stop()
    }

    /// Raise an exception in coroutine or generator code where it waits, and return what it yields next.
    fn throw(this: Any<'_>, exception: &[Obj]) -> PyResult<Obj> {
        this.0.throw(thrown_exception("throw", exception)?, true)?.or_stop()
    }

    /// End the work inside coroutine or generator code, by raising GeneratorExit where it waits.
    fn close(this: Any<'_>) -> PyResult<Obj> {
        this.0.close()
    }
}

#[py_methods]
impl CoroutineIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.0.0.send(&none())?.or_exhausted()
    }
}

impl Coroutine {
    /// Whether another `await` is already driving it.
    #[inline]
    pub(crate) fn is_being_awaited(&self) -> bool {
        self.0.state() == State::Delegating
    }
}

impl Generator {
    pub(crate) fn code(&self) -> &Code {
        &self.0.code
    }
}

#[py_methods]
impl Generator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.0.send(&none())?.or_exhausted()
    }

    #[py(getter)]
    fn gi_frame(&self) -> Option<Ref<FrameObject>> {
        self.0.frame_object()
    }

    #[py(getter)]
    fn gi_code(&self) -> &Ref<Code> {
        &self.0.code
    }

    #[py(getter)]
    fn gi_running(&self) -> bool {
        self.0.state() == State::Running
    }

    #[py(getter)]
    fn gi_suspended(&self) -> bool {
        matches!(self.0.state(), State::Suspended | State::Delegating)
    }

    #[py(getter)]
    fn gi_yieldfrom(&self) -> Option<Obj> {
        self.0.delegate()
    }
}

#[py_methods]
impl Coroutine {
    fn __await__(this: Ref<Self>) -> Obj {
        Ref::new(CoroutineIterator(this)).into()
    }

    #[py(getter)]
    fn cr_frame(&self) -> Option<Ref<FrameObject>> {
        self.0.frame_object()
    }

    #[py(getter)]
    fn cr_code(&self) -> &Ref<Code> {
        &self.0.code
    }

    #[py(getter)]
    fn cr_running(&self) -> bool {
        self.0.state() == State::Running
    }

    #[py(getter)]
    fn cr_suspended(&self) -> bool {
        matches!(self.0.state(), State::Suspended | State::Delegating)
    }

    #[py(getter)]
    fn cr_await(&self) -> Option<Obj> {
        self.0.delegate()
    }

    #[py(getter)]
    fn cr_origin(&self) -> Option<Obj> {
        self.0.rare.get()?.attachment.get()
    }
}
