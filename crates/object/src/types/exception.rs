//! Exceptions: their layout, and how native code makes them.
//!
//! An error is an ordinary value in a `Result`; the thread holds only the exception being handled.

use std::cell::Cell;

pub use super::exception_classes as exc;
use crate::class::{Slot, StaticType};
use crate::prelude::*;

pub type Exc = Ref<Exception>;
pub type PyResult<T> = Result<T, Exc>;

/// The base of all exceptions.
#[py_class("BaseException", symbol = "_PyExc_BaseException", subclassable, dict, no_methods, flags = flags::EXCEPTION)]
pub struct Exception {
    _c_dict: usize,
    pub args: Field<Option<Ref<Tuple>>>,
    _c_notes: usize,
    pub traceback: Field<Option<Obj>>,
    pub context: Field<Option<Exc>>,
    pub cause: Field<Option<Exc>>,
    pub suppress_context: Cell<bool>,
}

const _: () = assert!(crate::memory::alloc::object_size::<Exception>() == 72);

impl Exception {
    /// An instance of an exception class, on which `__init__` has not run.
    pub fn new_of(class: &Type, args: Ref<Tuple>) -> PyResult<Exc> {
        Ref::new_of(class, Self::with_args(args))
    }

    fn with_args(args: Ref<Tuple>) -> Self {
        let (traceback, context, cause, suppress_context) = Default::default();
        Self { _c_dict: 0, args: Field::new(Some(args)), _c_notes: 0, traceback, context, cause, suppress_context }
    }

    pub fn args(&self) -> Ref<Tuple> {
        self.args.get().unwrap_or_else(Tuple::empty)
    }
}

impl Exc {
    /// Whether `except class` would catch it.
    #[inline]
    pub fn matches(&self, class: &'static ExceptionClass) -> bool {
        self.as_obj().class().is_subclass(class.class())
    }

    /// One of the fields that the class's table entry names, such as `StopIteration`'s `value`.
    pub fn field(&self, index: usize) -> Obj {
        self.as_obj().members().get(index).and_then(Field::get).unwrap_or_default()
    }

    pub fn set_field(&self, index: usize, value: Option<Obj>) {
        self.as_obj().members().get(index).into_iter().for_each(|field| field.set(value.clone()));
    }

    /// Makes the exception being handled this one's context, as raising does.
    #[inline]
    pub fn raised(self) -> Self {
        match thread().handled.get() {
            Some(handled) => self.with_context(handled),
            None => self,
        }
    }

    /// Sets `__context__`, first cutting any chain that would lead back here.
    pub fn with_context(self, context: Self) -> Self {
        if context.as_obj().is(self.as_obj()) {
            return self;
        }
        // The chain may already hold a cycle, so a second cursor follows at half speed.
        let (mut link, mut slow, mut steps) = (context.clone(), context.clone(), 0usize);
        while let Some(next) = link.context.get().filter(|_| !self.as_obj().is_unique()) {
            if next.as_obj().is(self.as_obj()) {
                link.context.set(None);
            }
            if next.as_obj().is(self.as_obj()) || next.as_obj().is(slow.as_obj()) {
                break;
            }
            (link, steps) = (next, steps + 1);
            if steps % 2 == 0 {
                slow = slow.context.get().unwrap_or(slow);
            }
        }
        self.context.set(Some(context));
        self
    }

    /// `raise self from cause`, inside the handler of `cause`.
    pub fn caused_by(self, cause: Self) -> Self {
        self.cause.set(Some(cause.clone()));
        self.suppress_context.set(true);
        self.with_context(cause)
    }

    /// Calls `add_note`; a failure becomes the error, with this one as its context.
    pub fn with_note(self, note: &str) -> Self {
        match self.as_obj().call_method(name!("add_note"), &[note.into_obj()]) {
            Ok(_) => self,
            Err(error) => error.with_context(self),
        }
    }
}

/// A builtin exception class. Its methods make an exception that is ready to return as an error.
#[repr(transparent)]
pub struct ExceptionClass(pub StaticType);

impl ExceptionClass {
    #[inline]
    pub fn class(&'static self) -> &'static Type {
        self.0.class()
    }

    /// With no arguments.
    #[cold]
    pub fn bare(&'static self) -> Exc {
        self.class().raise(Tuple::empty())
    }

    /// With one argument, usually the message.
    #[cold]
    pub fn with(&'static self, argument: impl IntoObj) -> Exc {
        self.class().raise(Tuple::new([argument.into_obj()]))
    }

    /// With the items of a Rust tuple as arguments.
    #[cold]
    pub fn with_args(&'static self, arguments: impl IntoObj) -> Exc {
        self.class().raise(arguments.into_obj().downcast().unwrap_or_else(|single| Tuple::new([single])))
    }

    #[cold]
    #[inline(never)]
    pub fn formatted(&'static self, message: std::fmt::Arguments<'_>) -> Exc {
        self.with(std::fmt::format(message))
    }
}

impl Type {
    /// `raise self(*args)`: the exception, or the one that making it raised.
    pub fn raise(&self, args: Ref<Tuple>) -> Exc {
        self.instantiate_exception(args).raised()
    }

    /// `self(*args)`, with no context yet, or the exception that making it raised.
    #[inline(never)]
    pub fn instantiate_exception(&self, args: Ref<Tuple>) -> Exc {
        let plain = |slot| self.slots().same(Exception::class().slots(), slot);
        let made = if self.holds::<Exception>() && plain(Slot::New) && plain(Slot::Init) {
            Exception::new_of(self, args)
        } else {
            self.as_obj().call(&args).and_then(|made| {
                made.downcast().map_err(|made| {
                    let (class, made) = (self.full_name(), made.class().name());
                    type_error!(
                        "calling <class '{class}'> should have returned an instance of BaseException, not {made}"
                    )
                })
            })
        };
        made.unwrap_or_else(|error| error)
    }
}

#[cold]
pub fn memory_error() -> Exc {
    exc::MemoryError.bare()
}

impl From<std::collections::TryReserveError> for Exc {
    fn from(_: std::collections::TryReserveError) -> Self {
        memory_error()
    }
}

impl From<krait_numeric::Error> for Exc {
    #[cold]
    fn from(error: krait_numeric::Error) -> Self {
        use krait_numeric::Error;
        match error {
            Error::ZeroDivision(message) => exc::ZeroDivisionError.with(message),
            Error::Overflow(message) => exc::OverflowError.with(message),
            Error::Value(message) => exc::ValueError.with(message),
            Error::OutOfRange => exc::OverflowError.with_args((34, "Numerical result out of range")),
            Error::Memory => memory_error(),
        }
    }
}

impl From<krait_text::NoMemory> for Exc {
    fn from(_: krait_text::NoMemory) -> Self {
        memory_error()
    }
}

impl From<krait_text::Error> for Exc {
    fn from(error: krait_text::Error) -> Self {
        match error {
            krait_text::Error::Value(message) => exc::ValueError.with(message),
            krait_text::Error::Overflow(message) => exc::OverflowError.with(message),
            krait_text::Error::Memory => memory_error(),
        }
    }
}

/// An `OSError`, or the subclass for its number.
impl From<std::io::Error> for Exc {
    fn from(error: std::io::Error) -> Self {
        os_error(&error, None, None)
    }
}

/// The `OSError` for a failed system call on up to two files.
#[cold]
pub fn os_error(error: &std::io::Error, filename: Option<&Obj>, other: Option<&Obj>) -> Exc {
    let text = error.to_string();
    let (number, reason) = (error.raw_os_error().unwrap_or(libc::EINVAL), text.split(" (os error").next());
    match (filename, other) {
        (None, _) => exc::OSError.with_args((number, reason)),
        (_, None) => exc::OSError.with_args((number, reason, filename)),
        _ => exc::OSError.with_args((number, reason, filename, none(), other)),
    }
}

/// An exception with a formatted message: `error!(IndexError, "no item {index}")`.
#[macro_export]
macro_rules! error {
    ($class:ident, $($message:tt)*) => { $crate::exc::$class.formatted(format_args!($($message)*)) };
}

#[macro_export]
macro_rules! type_error {
    ($($message:tt)*) => { $crate::error!(TypeError, $($message)*) };
}

#[macro_export]
macro_rules! value_error {
    ($($message:tt)*) => { $crate::error!(ValueError, $($message)*) };
}
