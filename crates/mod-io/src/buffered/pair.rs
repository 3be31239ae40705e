//! `BufferedRWPair`: a reader and a writer that pass for one stream.

use krait_object::prelude::*;

use super::{BufferedReader, BufferedWriter};
use crate::DEFAULT_BUFFER_SIZE;
use crate::base::BufferedIOBase;
use crate::support::{Inner, both};

/// Reads one raw stream and writes another: BufferedRWPair(reader, writer, buffer_size=DEFAULT_BUFFER_SIZE).
#[py_class("_io.BufferedRWPair", subclassable, base = BufferedIOBase)]
#[derive(Default)]
pub struct BufferedRWPair {
    base: BufferedIOBase,
    reader: Inner,
    writer: Inner,
}

fn forward(side: &Inner, method: &Ref<Str>, arguments: &[Obj]) -> PyResult<Obj> {
    side.get("stream")?.call_method(method, arguments)
}

macro_rules! pair_methods {
    ($($side:ident: $($method:ident)*;)*) => {
        #[py_methods]
        impl BufferedRWPair {
            fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
                Ref::new_of(class, Self::default())
            }

            fn __init__(
                &self,
                reader: &Obj,
                writer: &Obj,
                #[arg(default = DEFAULT_BUFFER_SIZE as isize)] buffer_size: isize,
            ) -> PyResult<()> {
                crate::base::check_able(writer, name!("writable"))?;
                let (reader, writer) = (BufferedReader::wrap(reader, buffer_size)?, BufferedWriter::wrap(writer, buffer_size)?);
                self.reader.set(Some(reader));
                self.writer.set(Some(writer));
                Ok(())
            }

            /// Closes both streams.
            fn close(&self) -> PyResult<Obj> {
                both(forward(&self.writer, name!("close"), &[]), forward(&self.reader, name!("close"), &[]))
            }

            /// Whether either stream is a terminal.
            fn isatty(&self) -> PyResult<bool> {
                let is_terminal = |side| forward(side, name!("isatty"), &[])?.is_true();
                Ok(is_terminal(&self.writer)? || is_terminal(&self.reader)?)
            }

            #[py(getter)]
            fn closed(&self) -> PyResult<Obj> {
                let refuse = || error!(RuntimeError, "the BufferedRWPair object is being garbage-collected");
                self.writer.peek().ok_or_else(refuse)?.get_attr(name!("closed"))
            }

            $($(fn $method(&self, args: &[Obj]) -> PyResult<Obj> {
                forward(&self.$side, name!(stringify!($method)), args)
            })*)*
        }
    };
}

pair_methods! {
    reader: read peek read1 readinto readinto1 readable;
    writer: write flush writable;
}
