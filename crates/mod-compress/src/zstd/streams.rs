//! The objects that compress and decompress Zstandard frames piece by piece.
//!
//! Invariant: a context is freed before the dictionary that it points into, and starts a new frame after a failure.

use std::cell::Cell;
use std::ptr::NonNull;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use zstd_sys::ZSTD_ResetDirective::ZSTD_reset_session_only;
use zstd_sys::{self as z, ZSTD_EndDirective as Directive};

use super::dictionary::{Dictionary, Usage};
use super::{
    INVALID_SIZE, LEVEL, UNKNOWN_SIZE, ZSTD_CCtx_setParameter, ZSTD_DCtx_setParameter, bad_parameter, bounds, check,
    failure, is_error, read_options,
};
use crate::engine::{Engine, Inflow, RUN, Room, Shared, Status, inflow_methods, pump};

const FLUSH_BLOCK: i32 = 1;
const FLUSH_FRAME: i32 = 2;

struct Encoder(NonNull<z::ZSTD_CCtx>, Option<Ref<Dictionary>>);
struct Decoder(NonNull<z::ZSTD_DCtx>, Option<Ref<Dictionary>>);

// SAFETY: a context belongs to no thread, and the handle is touched only when it is made and dropped, under the lock.
unsafe impl Send for Encoder {}
// SAFETY: as for the encoder.
unsafe impl Send for Decoder {}

fn buffers(input: &[u8], room: Room<'_>) -> (z::ZSTD_inBuffer, z::ZSTD_outBuffer) {
    (
        z::ZSTD_inBuffer { src: input.as_ptr().cast(), size: input.len(), pos: 0 },
        z::ZSTD_outBuffer { dst: room.as_mut_ptr().cast(), size: room.len(), pos: 0 },
    )
}

// SAFETY: the library reports how much of the room it filled.
unsafe impl Engine for Encoder {
    fn run(&mut self, input: &[u8], room: Room<'_>, action: i32) -> (usize, usize, Status) {
        let (mut input, mut output) = buffers(input, room);
        let directive = [Directive::ZSTD_e_continue, Directive::ZSTD_e_flush, Directive::ZSTD_e_end][action as usize];
        // SAFETY: the context is alive, and the buffers describe the slices.
        let status = match unsafe { z::ZSTD_compressStream2(self.0.as_ptr(), &mut output, &mut input, directive) } {
            left if is_error(left) => {
                // SAFETY: the context is alive.
                unsafe { z::ZSTD_CCtx_reset(self.0.as_ptr(), ZSTD_reset_session_only) };
                Status::Failed(left as i64)
            }
            _ if action == RUN => Status::Waiting,
            0 => Status::Ended,
            _ => Status::Busy,
        };
        (input.pos, output.pos, status)
    }

    fn failure(&self, code: i64) -> Exc {
        failure("compress Zstandard data", code as usize)
    }
}

// SAFETY: the library reports how much of the room it filled.
unsafe impl Engine for Decoder {
    fn run(&mut self, input: &[u8], room: Room<'_>, _: i32) -> (usize, usize, Status) {
        let (mut input, mut output) = buffers(input, room);
        // SAFETY: the context is alive, and the buffers describe the slices.
        let status = match unsafe { z::ZSTD_decompressStream(self.0.as_ptr(), &mut output, &mut input) } {
            left if is_error(left) => {
                // SAFETY: the context is alive.
                unsafe { z::ZSTD_DCtx_reset(self.0.as_ptr(), ZSTD_reset_session_only) };
                Status::Failed(left as i64)
            }
            0 => Status::Ended,
            _ => Status::Waiting,
        };
        (input.pos, output.pos, status)
    }

    fn failure(&self, code: i64) -> Exc {
        failure("decompress Zstandard data", code as usize)
    }
}

impl Drop for Encoder {
    fn drop(&mut self) {
        // SAFETY: the context is not used again.
        unsafe { z::ZSTD_freeCCtx(self.0.as_ptr()) };
    }
}

impl Drop for Decoder {
    fn drop(&mut self) {
        // SAFETY: the context is not used again.
        unsafe { z::ZSTD_freeDCtx(self.0.as_ptr()) };
    }
}

fn bad_level(shown: &str) -> Exc {
    let range = bounds(true, LEVEL);
    value_error!("illegal compression level{shown}; the valid range is [{}, {}]", range.lowerBound, range.upperBound)
}

impl Encoder {
    fn new(options: &[(i32, i32)], dictionary: Option<&Obj>) -> PyResult<Self> {
        // SAFETY: the call takes nothing.
        let mut encoder = Self(NonNull::new(unsafe { z::ZSTD_createCCtx() }).ok_or_else(memory_error)?, None);
        let (context, mut level) = (encoder.0.as_ptr(), z::ZSTD_CLEVEL_DEFAULT as i32);
        for &(key, value) in options {
            if key == LEVEL {
                let range = bounds(true, LEVEL);
                if !(range.lowerBound..=range.upperBound).contains(&value) {
                    return Err(bad_level(&format!(" {value}")));
                }
                level = value;
            }
            // SAFETY: the context is alive, and the library checks the numbers.
            if is_error(unsafe { ZSTD_CCtx_setParameter(context, key, value) }) {
                return Err(bad_parameter(true, key, value));
            }
        }
        let Some(dictionary) = dictionary else { return Ok(encoder) };
        let (dictionary, usage) = Dictionary::choose(dictionary, Usage::Undigested)?;
        let dictionary = encoder.1.insert(dictionary);
        let (content, length) = (dictionary.content.as_ptr().cast(), dictionary.content.len());
        // SAFETY: the context is alive, and keeps the dictionary so.
        let result = unsafe {
            match usage {
                Usage::Digested => z::ZSTD_CCtx_refCDict(context, dictionary.digest_for_level(level)?),
                Usage::Undigested => z::ZSTD_CCtx_loadDictionary(context, content, length),
                Usage::Prefix => z::ZSTD_CCtx_refPrefix(context, content, length),
            }
        };
        check("load Zstandard dictionary or prefix for compression", result).map(|_| encoder)
    }
}

impl Decoder {
    fn new(dictionary: Option<&Obj>, options: Option<&Obj>) -> PyResult<Self> {
        // SAFETY: the call takes nothing.
        let mut decoder = Self(NonNull::new(unsafe { z::ZSTD_createDCtx() }).ok_or_else(memory_error)?, None);
        let context = decoder.0.as_ptr();
        if let Some(dictionary) = dictionary {
            let (dictionary, usage) = Dictionary::choose(dictionary, Usage::Digested)?;
            let dictionary = decoder.1.insert(dictionary);
            let (content, length) = (dictionary.content.as_ptr().cast(), dictionary.content.len());
            // SAFETY: the context is alive, and keeps the dictionary so.
            let result = unsafe {
                match usage {
                    Usage::Digested => z::ZSTD_DCtx_refDDict(context, dictionary.digest_for_decompression()?),
                    Usage::Undigested => z::ZSTD_DCtx_loadDictionary(context, content, length),
                    Usage::Prefix => z::ZSTD_DCtx_refPrefix(context, content, length),
                }
            };
            check("load Zstandard dictionary or prefix for decompression", result)?;
        }
        for (key, value) in options.map_or(Ok(Vec::new()), |options| read_options(false, options))? {
            // SAFETY: the context is alive, and the library checks the numbers.
            if is_error(unsafe { ZSTD_DCtx_setParameter(context, key, value) }) {
                return Err(bad_parameter(false, key, value));
            }
        }
        Ok(decoder)
    }
}

/// Compresses data piece by piece, into one frame after another.
#[py_class("compression.zstd.ZstdCompressor")]
pub struct Compressor {
    encoder: Shared<Encoder>,
    last_mode: Cell<i32>,
}

impl Compressor {
    fn step(&self, data: &[u8], mode: i32) -> PyResult<Ref<Bytes>> {
        self.encoder.with(|encoder| {
            let step = pump(encoder, data, mode, usize::MAX);
            self.last_mode.set(if step.is_ok() { mode } else { FLUSH_FRAME });
            Ok(step?.output)
        })
    }
}

#[py_methods]
impl Compressor {
    fn __new__(
        _: &Type,
        #[arg(named, none)] level: Option<&Obj>,
        #[arg(none)] options: Option<&Obj>,
        #[arg(none)] zstd_dict: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        let options = match (level, options) {
            (Some(_), Some(_)) => return Err(type_error!("Only one of level or options should be used.")),
            (Some(level), _) if !level.is_a::<Int>() => {
                return Err(type_error!("invalid type for level, expected int"));
            }
            (Some(level), _) => vec![(LEVEL, level.parse().map_err(|_| bad_level(""))?)],
            (_, Some(options)) => read_options(true, options)?,
            _ => Vec::new(),
        };
        let encoder = Shared::new(Encoder::new(&options, zstd_dict)?);
        Ok(Ref::new(Self { encoder, last_mode: Cell::new(FLUSH_FRAME) }))
    }

    /// Take more data, and return whatever output is ready. The mode may also end the block or the frame.
    fn compress(&self, #[arg(named)] data: Buffer, #[arg(default = 0)] mode: i32) -> PyResult<Ref<Bytes>> {
        if !(RUN..=FLUSH_FRAME).contains(&mode) {
            return Err(value_error!(
                "mode argument wrong value, it should be one of ZstdCompressor.CONTINUE, ZstdCompressor.FLUSH_BLOCK, \
                 ZstdCompressor.FLUSH_FRAME."
            ));
        }
        self.step(&data, mode)
    }

    /// End the frame or the block, and return the output that was held back.
    fn flush(&self, #[arg(named, default = 2)] mode: i32) -> PyResult<Ref<Bytes>> {
        if !(FLUSH_BLOCK..=FLUSH_FRAME).contains(&mode) {
            return Err(value_error!(
                "mode argument wrong value, it should be ZstdCompressor.FLUSH_FRAME or ZstdCompressor.FLUSH_BLOCK."
            ));
        }
        self.step(&[], mode)
    }

    /// Promise the size of the next frame's data, so that its header can state it.
    fn set_pledged_input_size(&self, size: &Obj) -> PyResult<()> {
        let size = if size.is_none() {
            UNKNOWN_SIZE
        } else {
            (size.to_index()?.parse().ok().filter(|&size| size < INVALID_SIZE))
                .ok_or_else(|| value_error!("size argument should be a positive int less than {INVALID_SIZE}"))?
        };
        self.encoder.with(|encoder| {
            if self.last_mode.get() != FLUSH_FRAME {
                return Err(value_error!(
                    "set_pledged_input_size() method must be called when last_mode == FLUSH_FRAME"
                ));
            }
            // SAFETY: the context is alive.
            let result = unsafe { z::ZSTD_CCtx_setPledgedSrcSize(encoder.0.as_ptr(), size) };
            check("set pledged uncompressed content size", result).map(drop)
        })
    }

    /// The mode of the last call.
    #[py(getter)]
    fn last_mode(&self) -> i32 {
        self.last_mode.get()
    }

    #[py(constant, name = "CONTINUE")]
    fn continue_mode() -> i32 {
        RUN
    }

    #[py(constant, name = "FLUSH_BLOCK")]
    fn block_mode() -> i32 {
        FLUSH_BLOCK
    }

    #[py(constant, name = "FLUSH_FRAME")]
    fn frame_mode() -> i32 {
        FLUSH_FRAME
    }
}

/// Decompresses one frame piece by piece.
#[py_class("compression.zstd.ZstdDecompressor")]
pub struct Decompressor(Inflow<Decoder>);

inflow_methods!(Decompressor, "Already at the end of a Zstandard frame.", {
    fn __new__(
        _: &Type,
        #[arg(named, none)] zstd_dict: Option<&Obj>,
        #[arg(none)] options: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self(Inflow::new(Decoder::new(zstd_dict, options)?))))
    }
});
