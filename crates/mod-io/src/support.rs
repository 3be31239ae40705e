//! Arguments, errors and calls that every kind of stream needs.

use std::cell::{Cell, OnceCell};

use krait_object::class::new_class;
use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;

/// A size argument, in which `None` and any negative number mean no limit.
#[derive(Clone, Copy)]
pub struct Size(pub isize);

impl Size {
    pub const ALL: Self = Self(-1);

    #[inline]
    pub fn limit(self) -> usize {
        self.0.try_into().unwrap_or(usize::MAX)
    }
}

impl FromArg<'_> for Size {
    #[inline]
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        match value {
            _ if value.is_none() => Ok(Self::ALL),
            _ if value.has_index() => value.to_size(&exc::OverflowError).map(Self),
            _ => Err(type_error!("argument should be integer or None, not '{}'", value.class().name())),
        }
    }
}

#[derive(Default)]
struct UnsupportedOperation(OnceCell<Ref<Type>>);

pub fn unsupported_operation() -> PyResult<&'static Type> {
    let UnsupportedOperation(class) = interpreter().state();
    if let Some(class) = class.get() {
        return Ok(class);
    }
    let bases = [exc::OSError.class(), exc::ValueError.class()];
    let made = new_class("io.UnsupportedOperation", &bases, "The stream cannot do that.")?;
    Ok(class.get_or_init(|| made))
}

#[cold]
pub fn unsupported<T>(message: &str) -> PyResult<T> {
    Err(unsupported_operation()?.raise(Tuple::new([message.into_obj()])))
}

#[cold]
pub fn closed_file<T>() -> PyResult<T> {
    Err(value_error!("I/O operation on closed file."))
}

#[cold]
pub fn cannot_pickle(stream: &Obj) -> PyResult<()> {
    Err(type_error!("cannot pickle '{}' instances", stream.class().short_name()))
}

/// Calls a method again for as long as a signal interrupts it.
pub fn call_retrying(stream: &Obj, method: &Ref<Str>, arguments: &[Obj]) -> PyResult<Obj> {
    loop {
        match stream.call_method(method, arguments) {
            Err(error) if error.matches(&exc::OSError) && error.field(0).small_int() == Some(libc::EINTR.into()) => {}
            result => return result,
        }
    }
}

/// The outcome of two steps that both had to run. If both failed, the first error is the context of the second.
pub fn both<T>(first: PyResult<Obj>, second: PyResult<T>) -> PyResult<T> {
    match (first, second) {
        (Err(first), Err(second)) => Err(second.with_context(first)),
        (first, second) => first.and(second),
    }
}

/// Flushes a wrapper and closes the stream below it, which is warned first if the wrapper is being finalized.
pub fn close_wrapper(wrapper: &Obj, inner: &Obj, finalizing: bool) -> PyResult<Obj> {
    if finalizing {
        // A stream need not have this method.
        _ = inner.call_method(name!("_dealloc_warn"), std::slice::from_ref(wrapper));
    }
    both(wrapper.call_method(name!("flush"), &[]), inner.call_method(name!("close"), &[]))
}

/// Marks a `repr` as under way.
pub fn enter_repr(stream: &Obj) -> PyResult<ReprGuard> {
    ReprGuard::enter(stream)
        .ok_or_else(|| error!(RuntimeError, "reentrant call inside {}.__repr__", stream.class().name()))
}

/// Text such as ` name='x'` for a `repr`, or nothing if the stream has no such attribute or is detached.
pub fn describe_attribute(stream: &Obj, name: &Ref<Str>) -> PyResult<String> {
    match stream.find_attr(name) {
        Ok(Some(value)) => Ok(format!(" {name}={}", value.repr()?)),
        Err(error) if !error.matches(&exc::ValueError) => Err(error),
        _ => Ok(String::new()),
    }
}

/// The stream below a wrapper, which it has only between `__init__` and `detach`.
#[derive(Default, Trace)]
pub struct Inner {
    stream: Field<Option<Obj>>,
    detached: Cell<bool>,
}

impl Inner {
    /// The stream, or an error in which `noun` says what has been detached.
    #[inline]
    pub fn get(&self, noun: &str) -> PyResult<Obj> {
        self.stream.get().ok_or_else(|| match self.detached.get() {
            true => value_error!("{noun} has been detached"),
            false => value_error!("I/O operation on uninitialized object"),
        })
    }

    #[inline]
    pub fn peek(&self) -> Option<Obj> {
        self.stream.get()
    }

    pub fn is_detached(&self) -> bool {
        self.detached.get()
    }

    pub fn set(&self, stream: Option<Obj>) {
        self.detached.set(false);
        self.stream.set(stream);
    }

    pub fn detach(&self) -> Option<Obj> {
        self.detached.set(true);
        self.stream.take()
    }
}

/// The chunks as one `bytes`.
pub fn concatenate(chunks: &[Ref<Bytes>]) -> PyResult<Ref<Bytes>> {
    if let [only] = chunks {
        return Ok(only.clone());
    }
    Bytes::join(b"", chunks.iter().map(|chunk| chunk.as_slice()))
}

/// Reads chunks until one is empty. `None` if the very first read would block.
pub fn read_to_end(
    mut chunks: Vec<Ref<Bytes>>,
    mut read: impl FnMut(usize) -> PyResult<Option<Ref<Bytes>>>,
) -> PyResult<Option<Ref<Bytes>>> {
    let mut total = 0;
    loop {
        match read(total)? {
            None if chunks.is_empty() => return Ok(None),
            Some(chunk) if !chunk.is_empty() => {
                total += chunk.len();
                chunks.push(chunk);
            }
            _ => return concatenate(&chunks).map(Some),
        }
    }
}

/// The result of a `read` method: bytes, or `None` if it would block.
pub fn bytes_or_none(result: Obj, method: &str) -> PyResult<Option<Ref<Bytes>>> {
    (!result.is_none())
        .then(|| result.downcast().map_err(|_| type_error!("{method}() should return bytes")))
        .transpose()
}

/// The length of the first line of `bytes`, with its newline, if there is one.
#[inline]
pub fn line_len(bytes: &[u8]) -> Option<usize> {
    krait_text::search::find_char(Text::Latin1(bytes), b'\n'.into()).map(|index| index + 1)
}
