//! The objects that compress and decompress piece by piece.
//!
//! Invariant: an object lets its stream go once it has been flushed to its end.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use libz_rs_sys::{Z_FINISH, Z_NO_FLUSH, Z_STREAM_ERROR};

use super::decompressor;
use super::stream::{Stream, failure};
use crate::engine::{Inflow, RUN, Shared, Step, inflow_methods, pump, to_bytes};

struct Slot(Shared<Option<Stream>>);

impl Slot {
    fn new(stream: Stream) -> Self {
        Self(Shared::new(Some(stream)))
    }

    fn step(&self, activity: &str, input: &[u8], flush: i32, limit: usize) -> PyResult<Step> {
        self.0.with(|stream| {
            pump(stream.as_mut().ok_or_else(|| failure(Z_STREAM_ERROR, activity, None))?, input, flush, limit)
        })
    }

    fn duplicate(&self) -> PyResult<Self> {
        self.0
            .with(|stream| stream.as_mut().ok_or_else(|| value_error!("Inconsistent stream state"))?.duplicate())
            .map(Self::new)
    }

    fn release(&self) -> PyResult<()> {
        self.0.with(|stream| Ok(stream.take())).map(drop)
    }
}

#[py_class("zlib.Compress")]
pub struct Compressor {
    stream: Slot,
}

impl Compressor {
    pub fn new(stream: Stream) -> Ref<Self> {
        Ref::new(Self { stream: Slot::new(stream) })
    }
}

#[py_methods]
impl Compressor {
    /// Take more data, and return whatever output is ready.
    fn compress(&self, data: Buffer) -> PyResult<Ref<Bytes>> {
        Ok(self.stream.step("compressing data", &data, Z_NO_FLUSH, usize::MAX)?.output)
    }

    /// Return the output that is held back. The default mode, Z_FINISH, ends the stream.
    fn flush(&self, #[arg(default = 4)] mode: i32) -> PyResult<Ref<Bytes>> {
        let step = self.stream.step("flushing", &[], mode, usize::MAX)?;
        if mode == Z_FINISH {
            self.stream.release()?;
        }
        Ok(step.output)
    }

    /// Another compressor in the same state.
    fn copy(&self) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self { stream: self.stream.duplicate()? }))
    }

    fn __copy__(&self) -> PyResult<Ref<Self>> {
        self.copy()
    }

    fn __deepcopy__(&self, _memo: &Obj) -> PyResult<Ref<Self>> {
        self.copy()
    }
}

#[py_class("zlib.Decompress")]
pub struct Decompressor {
    stream: Slot,
    unused: Field<Ref<Bytes>>,
    tail: Field<Ref<Bytes>>,
    ended: Cell<bool>,
}

impl Decompressor {
    pub fn new(stream: Stream) -> Ref<Self> {
        let empty = || Field::new(Bytes::new(&[]));
        Ref::new(Self { stream: Slot::new(stream), unused: empty(), tail: empty(), ended: Cell::new(false) })
    }

    /// Returns the output, and how much of the input is yet to be decompressed.
    fn feed(&self, input: &[u8], limit: usize) -> PyResult<(Ref<Bytes>, usize)> {
        let Step { output, consumed, ended } = self.stream.step("decompressing data", input, RUN, limit)?;
        self.ended.set(self.ended.get() || ended);
        if ended && consumed < input.len() {
            self.unused.set(to_bytes(&[&self.unused.get(), &input[consumed..]].concat())?);
        }
        Ok((output, if ended { 0 } else { input.len() - consumed }))
    }

    fn feed_keeping_tail(&self, input: &[u8], limit: usize) -> PyResult<Ref<Bytes>> {
        let (output, left) = self.feed(input, limit)?;
        self.tail.set(to_bytes(&input[input.len() - left..])?);
        Ok(output)
    }
}

#[py_methods]
impl Decompressor {
    /// Take more data, and return its output. With a max_length, the input that is left is in unconsumed_tail.
    fn decompress(&self, data: Buffer, #[arg(named, default = 0)] max_length: isize) -> PyResult<Ref<Bytes>> {
        let limit = usize::try_from(max_length).map_err(|_| value_error!("max_length must be non-negative"))?;
        self.feed_keeping_tail(&data, if limit == 0 { usize::MAX } else { limit })
    }

    /// Return the output of the input that is left.
    fn flush(&self, #[arg(default = 16384)] length: isize) -> PyResult<Ref<Bytes>> {
        if length <= 0 {
            return Err(value_error!("length must be greater than zero"));
        }
        let output =
            if self.ended.get() { Bytes::new(&[]) } else { self.feed_keeping_tail(&self.tail.get(), usize::MAX)? };
        if self.ended.get() {
            self.stream.release()?;
        }
        Ok(output)
    }

    /// Another decompressor in the same state.
    fn copy(&self) -> PyResult<Ref<Self>> {
        let (unused, tail) = (Field::new(self.unused.get()), Field::new(self.tail.get()));
        Ok(Ref::new(Self { stream: self.stream.duplicate()?, unused, tail, ended: self.ended.clone() }))
    }

    fn __copy__(&self) -> PyResult<Ref<Self>> {
        self.copy()
    }

    fn __deepcopy__(&self, _memo: &Obj) -> PyResult<Ref<Self>> {
        self.copy()
    }

    /// Whether the end of the stream has been reached.
    #[py(getter)]
    fn eof(&self) -> bool {
        self.ended.get()
    }

    /// The bytes that came after the end of the stream.
    #[py(getter)]
    fn unused_data(&self) -> Ref<Bytes> {
        self.unused.get()
    }

    /// The input that max_length left over.
    #[py(getter)]
    fn unconsumed_tail(&self) -> Ref<Bytes> {
        self.tail.get()
    }
}

/// A decompressor that keeps the input that it has not used yet.
#[py_class("zlib._ZlibDecompressor")]
pub struct BufferingDecompressor(Inflow<Stream>);

inflow_methods!(BufferingDecompressor, "End of stream already reached", {
    fn __new__(_: &Type, #[arg(named, default = 15)] wbits: i32, zdict: Option<&Obj>) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self(Inflow::new(decompressor(wbits, zdict)?))))
    }
});
