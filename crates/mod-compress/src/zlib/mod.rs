//! `zlib`: the module, and its functions that work on all of the data at once.

mod objects;
mod stream;

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::Buffer;
use libz_rs_sys::{self as z, Z_DEFAULT_STRATEGY, Z_DEFLATED, Z_FINISH};
use objects::{BufferingDecompressor, Compressor, Decompressor};
use stream::{Stream, failure};

use crate::engine::{ErrorClass, RUN, pump};

const DEFAULT_MEMORY_LEVEL: i32 = 8;

#[derive(Default)]
struct ZlibError(ErrorClass);

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    macro_rules! export {
        ($($name:ident)*) => { $(module.set(stringify!($name), z::$name)?;)* };
    }
    export!(
        Z_NO_COMPRESSION Z_BEST_SPEED Z_BEST_COMPRESSION Z_DEFAULT_COMPRESSION Z_FILTERED Z_HUFFMAN_ONLY Z_RLE Z_FIXED
        Z_DEFAULT_STRATEGY Z_NO_FLUSH Z_PARTIAL_FLUSH Z_SYNC_FLUSH Z_FULL_FLUSH Z_FINISH Z_BLOCK Z_TREES
    );
    let limits =
        [("MAX_WBITS", 15), ("DEFLATED", Z_DEFLATED), ("DEF_MEM_LEVEL", DEFAULT_MEMORY_LEVEL), ("DEF_BUF_SIZE", 16384)];
    limits.into_iter().try_for_each(|(name, value)| module.set(name, value))?;
    // SAFETY: the version is a static C string.
    let version = unsafe { std::ffi::CStr::from_ptr(z::zlibVersion()) }.to_string_lossy();
    ["ZLIB_VERSION", "ZLIB_RUNTIME_VERSION"].into_iter().try_for_each(|name| module.set(name, &*version))?;
    interpreter().state::<ZlibError>().0.add(module, "zlib.error")?;
    module.add_class::<BufferingDecompressor>()?;
    module.add_functions::<Zlib>()
}

fn zlib_error(message: impl IntoObj) -> Exc {
    interpreter().state::<ZlibError>().0.raise(message)
}

/// Continues a checksum, which other threads need not wait for if the data is long.
fn checksum(data: &[u8], value: u64, function: unsafe extern "C" fn(u64, *const u8, usize) -> u64) -> u64 {
    // SAFETY: the pointer and the length describe the slice.
    let work = || unsafe { function(value, data.as_ptr(), data.len()) };
    if data.len() < 1 << 16 { work() } else { without_lock(work) }
}

fn bad_option(_status: i32) -> Exc {
    value_error!("Invalid initialization option")
}

fn decompressor(window: i32, dictionary: Option<&Obj>) -> PyResult<Stream> {
    let find = |dictionary| {
        Buffer::find(dictionary)?.ok_or_else(|| type_error!("zdict argument must support the buffer protocol"))
    };
    Stream::decompressor(window, dictionary.map(find).transpose()?.as_deref()).map_err(bad_option)
}

/// The low 32 bits of a running checksum.
fn running(value: Option<&Obj>, start: u64) -> PyResult<u64> {
    value.map_or(Ok(start), |value| value.to_index()?.binary(BinaryOp::And, &u32::MAX.into_obj())?.parse())
}

#[py_functions]
impl Zlib {
    /// The Adler-32 checksum of the data, continuing from a value.
    fn adler32(data: Buffer, value: Option<&Obj>) -> PyResult<u64> {
        running(value, 1).map(|value| checksum(&data, value, z::adler32_z))
    }

    /// The CRC-32 checksum of the data, continuing from a value.
    fn crc32(data: Buffer, value: Option<&Obj>) -> PyResult<u64> {
        running(value, 0).map(|value| checksum(&data, value, z::crc32_z))
    }

    /// The data, compressed. wbits chooses the window size and the header.
    fn compress(
        data: Buffer,
        #[arg(named, default = -1)] level: i32,
        #[arg(default = 15)] wbits: i32,
    ) -> PyResult<Ref<Bytes>> {
        let stream = Stream::compressor([level, Z_DEFLATED, wbits, DEFAULT_MEMORY_LEVEL, Z_DEFAULT_STRATEGY], None);
        Ok(pump(&mut stream.map_err(|_| zlib_error("Bad compression level"))?, &data, Z_FINISH, usize::MAX)?.output)
    }

    /// The data, decompressed. wbits chooses the window size and the header.
    fn decompress(
        data: Buffer,
        #[arg(named, default = 15)] wbits: i32,
        #[arg(default = 16384)] bufsize: isize,
    ) -> PyResult<Ref<Bytes>> {
        if bufsize < 0 {
            return Err(value_error!("bufsize must be non-negative"));
        }
        let mut stream = Stream::decompressor(wbits, None)
            .map_err(|status| failure(status, "preparing to decompress data", None))?;
        let step = pump(&mut stream, &data, RUN, usize::MAX)?;
        if step.ended { Ok(step.output) } else { Err(failure(z::Z_BUF_ERROR, "decompressing data", None)) }
    }

    /// An object that compresses data piece by piece.
    fn compressobj(
        #[arg(named, default = -1)] level: i32,
        #[arg(default = 8)] method: i32,
        #[arg(default = 15)] wbits: i32,
        #[arg(name = "memLevel", default = 8)] memory_level: i32,
        #[arg(default = 0)] strategy: i32,
        zdict: Option<Buffer>,
    ) -> PyResult<Ref<Compressor>> {
        Stream::compressor([level, method, wbits, memory_level, strategy], zdict.as_deref())
            .map(Compressor::new)
            .map_err(bad_option)
    }

    /// An object that decompresses data piece by piece.
    fn decompressobj(#[arg(named, default = 15)] wbits: i32, zdict: Option<&Obj>) -> PyResult<Ref<Decompressor>> {
        decompressor(wbits, zdict).map(Decompressor::new)
    }
}
