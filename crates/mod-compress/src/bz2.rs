//! `_bz2`: the bzip2 format.
//!
//! Invariant: a stream that has failed is not given to the library again.

use krait_object::prelude::*;
use krait_object::types::Buffer;
use libbz2_rs_sys::{self as bz, bz_stream};

use crate::engine::{Engine, Inflow, Outflow, Room, Status, inflow_methods};

/// The code for using a stream after its failure.
const SPOILED: i32 = i32::MIN;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Compressor>()?;
    module.add_class::<Decompressor>()
}

struct Stream {
    raw: Box<bz_stream>,
    compresses: bool,
    has_failed: bool,
}

// SAFETY: the library's state belongs to this stream alone, and to no thread.
unsafe impl Send for Stream {}

impl Stream {
    /// A compressor at a level, or else a decompressor.
    fn new(level: Option<i32>) -> PyResult<Self> {
        // SAFETY: zeroes are what the library expects of a fresh stream, which stays in its box.
        let (raw, status) = unsafe {
            let mut raw = Box::new(std::mem::zeroed());
            let status = match level {
                Some(level) => bz::BZ2_bzCompressInit(&mut *raw, level, 0, 0),
                None => bz::BZ2_bzDecompressInit(&mut *raw, 0, 0),
            };
            (raw, status)
        };
        let stream = Self { raw, compresses: level.is_some(), has_failed: false };
        if status == bz::BZ_OK { Ok(stream) } else { Err(stream.failure(status.into())) }
    }
}

// SAFETY: the library counts down the room as it fills it.
unsafe impl Engine for Stream {
    fn run(&mut self, input: &[u8], room: Room<'_>, action: i32) -> (usize, usize, Status) {
        if self.has_failed {
            return (0, 0, Status::Failed(SPOILED.into()));
        }
        let raw = &mut *self.raw;
        (raw.next_in, raw.avail_in) = (input.as_ptr().cast(), input.len() as u32);
        (raw.next_out, raw.avail_out) = (room.as_mut_ptr().cast(), room.len() as u32);
        // SAFETY: the stream is initialised, and points at the input and the room.
        let code = unsafe { if self.compresses { bz::BZ2_bzCompress(raw, action) } else { bz::BZ2_bzDecompress(raw) } };
        let status = match code {
            bz::BZ_STREAM_END => Status::Ended,
            bz::BZ_FINISH_OK => Status::Busy,
            // A compressor that has filled the room exactly refuses to be called with nothing to do.
            bz::BZ_PARAM_ERROR if input.is_empty() => Status::Waiting,
            0.. => Status::Waiting,
            _ => Status::Failed(code.into()),
        };
        self.has_failed = matches!(status, Status::Failed(_));
        (input.len() - raw.avail_in as usize, room.len() - raw.avail_out as usize, status)
    }

    fn failure(&self, code: i64) -> Exc {
        match code as i32 {
            SPOILED => value_error!("Decompressor is unusable after a previous error"),
            bz::BZ_MEM_ERROR => memory_error(),
            bz::BZ_DATA_ERROR | bz::BZ_DATA_ERROR_MAGIC => error!(OSError, "Invalid data stream"),
            _ => error!(OSError, "Unrecognized error from libbzip2: {code}"),
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        let raw = &mut *self.raw;
        // SAFETY: the stream is not used again, and the library accepts one that has no state.
        unsafe { if self.compresses { bz::BZ2_bzCompressEnd(raw) } else { bz::BZ2_bzDecompressEnd(raw) } };
    }
}

/// Compresses data piece by piece.
#[py_class("_bz2.BZ2Compressor")]
struct Compressor(Outflow<Stream>);

#[py_methods]
impl Compressor {
    fn __new__(_: &Type, #[arg(default = 9)] compresslevel: i32) -> PyResult<Ref<Self>> {
        if !(1..=9).contains(&compresslevel) {
            return Err(value_error!("compresslevel must be between 1 and 9"));
        }
        Ok(Ref::new(Self(Outflow::new(Stream::new(Some(compresslevel))?))))
    }

    /// Take more data, and return whatever output is ready.
    fn compress(&self, data: Buffer) -> PyResult<Ref<Bytes>> {
        self.0.compress(&data)
    }

    /// End the stream, and return the rest of its output.
    fn flush(&self) -> PyResult<Ref<Bytes>> {
        self.0.finish(bz::BZ_FINISH)
    }
}

/// Decompresses data piece by piece.
#[py_class("_bz2.BZ2Decompressor")]
struct Decompressor(Inflow<Stream>);

inflow_methods!(Decompressor, "End of stream already reached", {
    fn __new__(_: &Type) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self(Inflow::new(Stream::new(None)?))))
    }
});
