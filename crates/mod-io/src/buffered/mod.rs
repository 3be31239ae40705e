//! The buffered stream classes: three faces of one `Buffered` state, and a pair of two of them.

mod pair;
mod reading;
mod state;
mod writing;

use krait_object::native::strict_bool;
use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut};
pub use pair::BufferedRWPair;
pub use state::Buffered;

use crate::DEFAULT_BUFFER_SIZE;
use crate::base::{BufferedIOBase, next_line};
use crate::support::{Size, cannot_pickle, describe_attribute, enter_repr};

/// The state of `stream`, if it is exactly one of the three classes.
#[inline]
pub fn state_of(stream: &Obj) -> Option<&Buffered> {
    let writer = || stream.exact::<BufferedWriter>().map(|stream| &stream.state);
    let reader = || stream.exact::<BufferedReader>().map(|stream| &stream.state);
    writer().or_else(reader).or_else(|| stream.exact::<BufferedRandom>().map(|stream| &stream.state))
}

/// Defines a class that has the methods for reading, for writing, or both. The markers only select them.
macro_rules! buffered_class {
    ($(#[doc = $doc:literal])* $class:ident $name:literal needs $($ability:literal)*;
        $(reads $readable:ident;)? $(forwards $flush:ident;)? $(writes $writable:ident;)?) => {
        $(#[doc = $doc])*
        #[py_class($name, subclassable, base = BufferedIOBase)]
        #[derive(Default)]
        pub struct $class {
            base: BufferedIOBase,
            state: Buffered,
        }

        impl $class {
            const WRITES: bool = !concat!($(stringify!($writable))?).is_empty();

            pub fn wrap(raw: &Obj, buffer_size: isize) -> PyResult<Obj> {
                let stream = Ref::new(Self::default());
                stream.__init__(raw, buffer_size).map(|()| stream.into())
            }
        }

        #[py_methods]
        impl $class {
            fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
                Ref::new_of(class, Self::default())
            }

            fn __init__(
                &self,
                #[arg(named)] raw: &Obj,
                #[arg(default = DEFAULT_BUFFER_SIZE as isize)] buffer_size: isize,
            ) -> PyResult<()> {
                self.state.initialize(raw, buffer_size, &[$(name!($ability)),*])
            }

            fn __repr__(this: &Obj) -> PyResult<String> {
                let _guard = enter_repr(this)?;
                Ok(format!("<{}{}>", this.class().name(), describe_attribute(this, name!("name"))?))
            }

            fn __sizeof__(this: &Ref<Self>) -> usize {
                this.as_obj().class().basic_size() + if this.state.is_closed().unwrap_or(true) { 0 } else { this.state.size.get() }
            }

            fn __getstate__(this: &Obj) -> PyResult<()> {
                cannot_pickle(this)
            }

            /// Flushes and closes the stream, unless it is closed already.
            fn close(this: &Ref<Self>) -> PyResult<Obj> {
                this.state.close(this.as_obj())
            }

            /// Flushes the stream, gives up the raw stream, and returns it.
            fn detach(this: &Ref<Self>) -> PyResult<Option<Obj>> {
                this.state.raw()?;
                this.as_obj().call_method(name!("flush"), &[])?;
                Ok(this.state.inner.detach())
            }

            /// Moves to an offset from the start (0), the present position (1) or the end (2).
            fn seek(this: &Ref<Self>, target: &Obj, #[arg(default = 0)] whence: i32) -> PyResult<i64> {
                this.state.seek(this.as_obj(), target, whence)
            }

            /// The present position.
            fn tell(&self) -> PyResult<i64> {
                self.state.tell()
            }

            /// Sets the size of the stream, by default to the present position.
            fn truncate(this: &Ref<Self>, #[arg(none)] pos: Option<&Obj>) -> PyResult<Obj> {
                this.state.truncate(this.as_obj(), pos, Self::WRITES)
            }

            fn seekable(&self) -> PyResult<Obj> {
                self.state.raw()?.call_method(name!("seekable"), &[])
            }

            fn fileno(&self) -> PyResult<Obj> {
                self.state.raw()?.call_method(name!("fileno"), &[])
            }

            fn isatty(&self) -> PyResult<Obj> {
                self.state.raw()?.call_method(name!("isatty"), &[])
            }

            fn _dealloc_warn(&self, source: Obj) {
                // A raw stream need not have this method.
                _ = self.state.raw().and_then(|raw| raw.call_method(name!("_dealloc_warn"), &[source]));
            }

            #[py(getter)]
            fn raw(&self) -> Option<Obj> {
                self.state.inner.peek()
            }

            #[py(getter)]
            fn closed(&self) -> PyResult<Obj> {
                self.state.raw()?.get_attr(name!("closed"))
            }

            #[py(getter)]
            fn name(&self) -> PyResult<Obj> {
                self.state.raw()?.get_attr(name!("name"))
            }

            #[py(getter)]
            fn mode(&self) -> PyResult<Obj> {
                self.state.raw()?.get_attr(name!("mode"))
            }

            #[py(getter)]
            fn _finalizing(&self) -> bool {
                self.state.finalizing.get()
            }

            #[py(setter, name = "_finalizing")]
            fn set_finalizing(&self, value: Option<&Obj>) -> PyResult<()> {
                strict_bool(value).map(|value| self.state.finalizing.set(value))
            }

            $(
                fn $readable(&self) -> PyResult<Obj> {
                    self.state.raw()?.call_method(name!("readable"), &[])
                }

                fn __next__(this: &Ref<Self>) -> PyResult<Option<Obj>> {
                    if this.as_obj().exact::<Self>().is_none() {
                        return this.state.raw().and_then(|_| next_line(this.as_obj()));
                    }
                    Ok(Some(Self::readline(this, Size::ALL)?).filter(|line| !line.is_empty()).map(Obj::from))
                }

                /// Reads size bytes, or as many as there are. Returns None if none can be read without blocking.
                fn read(this: &Ref<Self>, #[arg(default = Size::ALL)] size: Size) -> PyResult<Option<Ref<Bytes>>> {
                    this.state.read(this.as_obj(), size)
                }

                /// Reads at most size bytes, with at most one raw read.
                fn read1(this: &Ref<Self>, #[arg(default = -1)] size: isize) -> PyResult<Ref<Bytes>> {
                    this.state.read1(this.as_obj(), size)
                }

                /// Some of the bytes that come next, without moving past them.
                fn peek(this: &Ref<Self>, #[arg(default = 0)] _size: isize) -> PyResult<Ref<Bytes>> {
                    this.state.peek(this.as_obj())
                }

                /// Fills a buffer as read would, and returns the count.
                fn readinto(this: &Ref<Self>, buffer: BufferMut) -> PyResult<Option<usize>> {
                    this.state.read_into(this.as_obj(), &buffer, false)
                }

                /// Fills a buffer with at most one raw read, and returns the count.
                fn readinto1(this: &Ref<Self>, buffer: BufferMut) -> PyResult<Option<usize>> {
                    this.state.read_into(this.as_obj(), &buffer, true)
                }

                /// Reads one line, or at most size bytes of it.
                fn readline(this: &Ref<Self>, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Bytes>> {
                    this.state.read_line(this.as_obj(), size.limit())
                }
            )?

            $(
                fn $flush(&self) -> PyResult<Obj> {
                    self.state.raw()?.call_method(name!("flush"), &[])
                }
            )?

            $(
                fn $writable(&self) -> PyResult<Obj> {
                    self.state.raw()?.call_method(name!("writable"), &[])
                }

                /// Writes all of a bytes-like object, and returns its size.
                fn write(this: &Ref<Self>, buffer: Buffer) -> PyResult<usize> {
                    this.state.write(this.as_obj(), &buffer)
                }

                /// Hands whatever is buffered to the raw stream.
                fn flush(this: &Ref<Self>) -> PyResult<()> {
                    this.state.flush(this.as_obj())
                }
            )?
        }
    };
}

buffered_class! {
    /// Reads a raw stream through a buffer: BufferedReader(raw, buffer_size=DEFAULT_BUFFER_SIZE).
    BufferedReader "_io.BufferedReader" needs "readable"; reads readable; forwards flush;
}

buffered_class! {
    /// Writes a raw stream through a buffer: BufferedWriter(raw, buffer_size=DEFAULT_BUFFER_SIZE).
    BufferedWriter "_io.BufferedWriter" needs "writable"; writes writable;
}

buffered_class! {
    /// Reads and writes a seekable raw stream through a buffer: BufferedRandom(raw, buffer_size=DEFAULT_BUFFER_SIZE).
    BufferedRandom "_io.BufferedRandom" needs "seekable" "readable" "writable"; reads readable; writes writable;
}
