//! `_lzma`: the XZ and LZMA formats.
//!
//! Invariant: the library copies a filter's options while a stream is set up, and keeps no pointer to them.

mod filters;

use filters::{Filter, unsigned};
use krait_object::prelude::*;
use krait_object::types::Buffer;
use liblzma_sys as xz;

use crate::engine::{Engine, ErrorClass, Inflow, Outflow, Room, Status, inflow_methods};

const FORMAT_AUTO: i32 = 0;
const FORMAT_XZ: i32 = 1;
const FORMAT_ALONE: i32 = 2;
const FORMAT_RAW: i32 = 3;
const CHECK_UNKNOWN: u32 = 16;

#[derive(Default)]
struct LzmaError(ErrorClass);

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    macro_rules! export {
        ($($name:ident)*) => { $(module.set(&stringify!($name)["LZMA_".len()..], xz::$name)?;)* };
    }
    export!(
        LZMA_CHECK_NONE LZMA_CHECK_CRC32 LZMA_CHECK_CRC64 LZMA_CHECK_SHA256 LZMA_FILTER_LZMA1 LZMA_FILTER_LZMA2
        LZMA_FILTER_DELTA LZMA_FILTER_X86 LZMA_FILTER_IA64 LZMA_FILTER_ARM LZMA_FILTER_ARMTHUMB LZMA_FILTER_SPARC
        LZMA_FILTER_POWERPC LZMA_MF_HC3 LZMA_MF_HC4 LZMA_MF_BT2 LZMA_MF_BT3 LZMA_MF_BT4 LZMA_MODE_FAST LZMA_MODE_NORMAL
        LZMA_PRESET_DEFAULT LZMA_PRESET_EXTREME
    );
    for (format, name) in ["FORMAT_AUTO", "FORMAT_XZ", "FORMAT_ALONE", "FORMAT_RAW"].into_iter().enumerate() {
        module.set(name, format)?;
    }
    module.set("CHECK_ID_MAX", CHECK_UNKNOWN - 1)?;
    module.set("CHECK_UNKNOWN", CHECK_UNKNOWN)?;
    interpreter().state::<LzmaError>().0.add(module, "_lzma.LZMAError")?;
    module.add_class::<Compressor>()?;
    module.add_class::<Decompressor>()?;
    module.add_functions::<Functions>()
}

fn lzma_error(message: impl IntoObj) -> Exc {
    interpreter().state::<LzmaError>().0.raise(message)
}

fn failure(code: xz::lzma_ret) -> Exc {
    lzma_error(match code {
        xz::LZMA_MEM_ERROR => return memory_error(),
        xz::LZMA_UNSUPPORTED_CHECK => "Unsupported integrity check",
        xz::LZMA_MEMLIMIT_ERROR => "Memory usage limit exceeded",
        xz::LZMA_FORMAT_ERROR => "Input format not supported by decoder",
        xz::LZMA_OPTIONS_ERROR => "Invalid or unsupported options",
        xz::LZMA_DATA_ERROR => "Corrupt input data",
        xz::LZMA_BUF_ERROR => "Insufficient buffer space",
        xz::LZMA_PROG_ERROR => "Internal error",
        _ => return lzma_error(format!("Unrecognized error from liblzma: {code}")),
    })
}

fn check(code: xz::lzma_ret) -> PyResult<()> {
    if code == xz::LZMA_OK { Ok(()) } else { Err(failure(code)) }
}

struct Stream {
    raw: Box<xz::lzma_stream>,
    check: u32,
}

// SAFETY: the library's state belongs to this stream alone, and to no thread.
unsafe impl Send for Stream {}

impl Stream {
    fn new(integrity: u32, start: impl FnOnce(&mut xz::lzma_stream) -> xz::lzma_ret) -> PyResult<Self> {
        // SAFETY: zeroes are what the library expects of a fresh stream.
        let mut stream = Self { raw: Box::new(unsafe { std::mem::zeroed() }), check: integrity };
        check(start(&mut stream.raw)).map(|()| stream)
    }
}

// SAFETY: the library counts down the room as it fills it.
unsafe impl Engine for Stream {
    fn run(&mut self, input: &[u8], room: Room<'_>, action: i32) -> (usize, usize, Status) {
        let raw = &mut *self.raw;
        (raw.next_in, raw.avail_in) = (input.as_ptr(), input.len());
        (raw.next_out, raw.avail_out) = (room.as_mut_ptr().cast(), room.len());
        // SAFETY: the stream is initialised, and points at the input and the room.
        let status = match unsafe { xz::lzma_code(raw, action as u32) } {
            xz::LZMA_STREAM_END => Status::Ended,
            xz::LZMA_GET_CHECK | xz::LZMA_NO_CHECK => {
                // SAFETY: the library has just said that the check is known.
                self.check = unsafe { xz::lzma_get_check(raw) };
                Status::Busy
            }
            xz::LZMA_OK if action as u32 == xz::LZMA_FINISH => Status::Busy,
            xz::LZMA_OK => Status::Waiting,
            xz::LZMA_BUF_ERROR if input.is_empty() || room.is_empty() => Status::Waiting,
            code => Status::Failed(code.into()),
        };
        (input.len() - raw.avail_in, room.len() - raw.avail_out, status)
    }

    fn failure(&self, code: i64) -> Exc {
        failure(code as u32)
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is not used again, and the library accepts one that has no state.
        unsafe { xz::lzma_end(&mut *self.raw) }
    }
}

fn no_raw_filters() -> Exc {
    value_error!("Must specify filters for FORMAT_RAW")
}

/// Compresses data piece by piece.
#[py_class("_lzma.LZMACompressor")]
struct Compressor(Outflow<Stream>);

#[py_methods]
impl Compressor {
    fn __new__(
        _: &Type,
        #[arg(named, default = 1)] format: i32,
        #[arg(default = -1)] check: i32,
        #[arg(none)] preset: Option<&Obj>,
        #[arg(none)] filters: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        if format != FORMAT_XZ && check != -1 && check != 0 {
            return Err(lzma_error("Integrity checks are only supported by FORMAT_XZ"));
        }
        if preset.is_some() && filters.is_some() {
            return Err(value_error!("Cannot specify both preset and filter chain"));
        }
        let preset = preset.map_or(Ok(xz::LZMA_PRESET_DEFAULT), unsigned)?;
        let check = if check == -1 { xz::LZMA_CHECK_CRC64 } else { check as u32 };
        let mut filters = filters.map(Filter::parse_chain).transpose()?;
        match (format, filters.as_deref()) {
            (FORMAT_ALONE, None) => filters = Some(vec![Filter::of_preset(preset)?]),
            (FORMAT_ALONE, Some([Filter { id: xz::LZMA_FILTER_LZMA1, .. }])) => {}
            (FORMAT_ALONE, _) => {
                return Err(value_error!("Invalid filter chain for FORMAT_ALONE - must be a single LZMA1 filter"));
            }
            (FORMAT_RAW, None) => return Err(no_raw_filters()),
            (FORMAT_XZ | FORMAT_RAW, _) => {}
            _ => return Err(value_error!("Invalid container format: {format}")),
        }
        let chain = filters.as_deref().map(Filter::raw_chain);
        // SAFETY: the stream is fresh, and the chain is terminated and points into `filters`.
        let stream = Stream::new(check, |raw| unsafe {
            match (format, chain) {
                (_, None) => xz::lzma_easy_encoder(raw, preset, check),
                (FORMAT_XZ, Some(chain)) => xz::lzma_stream_encoder(raw, chain.as_ptr(), check),
                (FORMAT_ALONE, Some(chain)) => xz::lzma_alone_encoder(raw, chain[0].options.cast()),
                (_, Some(chain)) => xz::lzma_raw_encoder(raw, chain.as_ptr()),
            }
        })?;
        Ok(Ref::new(Self(Outflow::new(stream))))
    }

    /// Take more data, and return whatever output is ready.
    fn compress(&self, data: Buffer) -> PyResult<Ref<Bytes>> {
        self.0.compress(&data)
    }

    /// End the stream, and return the rest of its output.
    fn flush(&self) -> PyResult<Ref<Bytes>> {
        self.0.finish(xz::LZMA_FINISH as i32)
    }
}

fn decoder(format: i32, limit: Option<&Obj>, filters: Option<&Obj>) -> PyResult<Stream> {
    match (format == FORMAT_RAW, limit, filters) {
        (true, Some(_), _) => return Err(value_error!("Cannot specify memory limit with FORMAT_RAW")),
        (true, _, None) => return Err(no_raw_filters()),
        (false, _, Some(_)) => return Err(value_error!("Cannot specify filters except with FORMAT_RAW")),
        _ if !(FORMAT_AUTO..=FORMAT_RAW).contains(&format) => {
            return Err(value_error!("Invalid container format: {format}"));
        }
        _ => {}
    }
    let (limit, flags) = (limit.map_or(Ok(u64::MAX), unsigned)?, xz::LZMA_TELL_ANY_CHECK | xz::LZMA_TELL_NO_CHECK);
    let filters = filters.map(Filter::parse_chain).transpose()?.unwrap_or_default();
    // SAFETY: the stream is fresh, and the chain is terminated and points into `filters`.
    Stream::new(if format <= FORMAT_XZ { CHECK_UNKNOWN } else { xz::LZMA_CHECK_NONE }, |raw| unsafe {
        match format {
            FORMAT_AUTO => xz::lzma_auto_decoder(raw, limit, flags),
            FORMAT_XZ => xz::lzma_stream_decoder(raw, limit, flags),
            FORMAT_ALONE => xz::lzma_alone_decoder(raw, limit),
            _ => xz::lzma_raw_decoder(raw, Filter::raw_chain(&filters).as_ptr()),
        }
    })
}

/// Decompresses data piece by piece.
#[py_class("_lzma.LZMADecompressor")]
struct Decompressor(Inflow<Stream>);

inflow_methods!(Decompressor, "Already at end of stream", {
    fn __new__(
        _: &Type,
        #[arg(named, default = 0)] format: i32,
        #[arg(none)] memlimit: Option<&Obj>,
        #[arg(none)] filters: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self(Inflow::new(decoder(format, memlimit, filters)?))))
    }

    /// The kind of integrity check that the stream has.
    #[py(getter)]
    fn check(&self) -> PyResult<u32> {
        self.0.inspect(|stream| stream.check)
    }
});

#[py_functions]
impl Functions {
    /// Whether a kind of integrity check is available.
    fn is_check_supported(check_id: i32) -> bool {
        // SAFETY: the library accepts any number.
        unsafe { xz::lzma_check_is_supported(check_id as u32) != 0 }
    }

    /// The options of a filter, as the bytes that a header holds.
    fn _encode_filter_properties(filter: &Obj) -> PyResult<Ref<Bytes>> {
        Filter::parse(filter)?.encode()
    }

    /// The specifier of a filter, from the bytes that a header holds.
    fn _decode_filter_properties(filter_id: &Obj, encoded_props: Buffer) -> PyResult<Ref<Dict>> {
        filters::decode(unsigned(filter_id)?, &encoded_props)
    }
}
