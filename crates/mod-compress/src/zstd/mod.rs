//! `_zstd`: the module, its parameters, and its functions on frames.

mod dictionary;
mod streams;

use std::ffi::{CStr, c_int};

use krait_object::prelude::*;
use krait_object::types::Buffer;
use zstd_sys as z;

use crate::engine::ErrorClass;

// The bindings take enums here, which could not hold a number that the library does not know.
unsafe extern "C" {
    safe fn ZSTD_cParam_getBounds(parameter: c_int) -> z::ZSTD_bounds;
    safe fn ZSTD_dParam_getBounds(parameter: c_int) -> z::ZSTD_bounds;
    fn ZSTD_CCtx_setParameter(context: *mut z::ZSTD_CCtx, parameter: c_int, value: c_int) -> usize;
    fn ZSTD_DCtx_setParameter(context: *mut z::ZSTD_DCtx, parameter: c_int, value: c_int) -> usize;
}

const LEVEL: i32 = 100;
const UNKNOWN_SIZE: u64 = u64::MAX;
const INVALID_SIZE: u64 = u64::MAX - 1;

/// Each parameter's number, its name in the library, and its name in Python.
const COMPRESSION_PARAMETERS: &[(i32, &str, &str)] = &[
    (LEVEL, "compressionLevel", "compression_level"),
    (101, "windowLog", "window_log"),
    (102, "hashLog", "hash_log"),
    (103, "chainLog", "chain_log"),
    (104, "searchLog", "search_log"),
    (105, "minMatch", "min_match"),
    (106, "targetLength", "target_length"),
    (107, "strategy", "strategy"),
    (160, "enableLongDistanceMatching", "enable_long_distance_matching"),
    (161, "ldmHashLog", "ldm_hash_log"),
    (162, "ldmMinMatch", "ldm_min_match"),
    (163, "ldmBucketSizeLog", "ldm_bucket_size_log"),
    (164, "ldmHashRateLog", "ldm_hash_rate_log"),
    (200, "contentSizeFlag", "content_size_flag"),
    (201, "checksumFlag", "checksum_flag"),
    (202, "dictIDFlag", "dict_id_flag"),
    (400, "nbWorkers", "nb_workers"),
    (401, "jobSize", "job_size"),
    (402, "overlapLog", "overlap_log"),
];
const DECOMPRESSION_PARAMETERS: &[(i32, &str, &str)] = &[(100, "windowLogMax", "window_log_max")];

#[derive(Default)]
struct State {
    error: ErrorClass,
    /// The classes of the keys for decompression, then for compression.
    key_classes: [Field<Option<Ref<Type>>>; 2],
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    for (prefix, parameters) in [("c", COMPRESSION_PARAMETERS), ("d", DECOMPRESSION_PARAMETERS)] {
        parameters.iter().try_for_each(|&(number, name, _)| module.set(&format!("ZSTD_{prefix}_{name}"), number))?;
    }
    for (number, name) in (1..).zip("fast dfast greedy lazy lazy2 btlazy2 btopt btultra btultra2".split(' ')) {
        module.set(&format!("ZSTD_{name}"), Obj::int(number))?;
    }
    // SAFETY: these calls take nothing, and the version is a static C string.
    unsafe {
        module.set("zstd_version", &*CStr::from_ptr(z::ZSTD_versionString()).to_string_lossy())?;
        module.set("zstd_version_number", z::ZSTD_versionNumber())?;
        module.set("ZSTD_DStreamOutSize", z::ZSTD_DStreamOutSize())?;
    }
    module.set("ZSTD_CLEVEL_DEFAULT", z::ZSTD_CLEVEL_DEFAULT)?;
    interpreter().state::<State>().error.add(module, "compression.zstd.ZstdError")?;
    module.add_class::<dictionary::Dictionary>()?;
    module.add_class::<streams::Compressor>()?;
    module.add_class::<streams::Decompressor>()?;
    module.add_functions::<dictionary::Training>()?;
    module.add_functions::<Functions>()
}

fn zstd_error(message: impl IntoObj) -> Exc {
    interpreter().state::<State>().error.raise(message)
}

fn is_error(result: usize) -> bool {
    // SAFETY: the library accepts any number.
    unsafe { z::ZSTD_isError(result) != 0 }
}

fn error_name(result: usize) -> String {
    // SAFETY: the library accepts any number, and returns a static C string.
    unsafe { CStr::from_ptr(z::ZSTD_getErrorName(result)) }.to_string_lossy().into_owned()
}

fn failure(activity: &str, result: usize) -> Exc {
    zstd_error(format!("Unable to {activity}: {}", error_name(result)))
}

fn check(activity: &str, result: usize) -> PyResult<usize> {
    if is_error(result) { Err(failure(activity, result)) } else { Ok(result) }
}

fn direction(compresses: bool) -> &'static str {
    if compresses { "compression" } else { "decompression" }
}

fn bounds(compresses: bool, parameter: i32) -> z::ZSTD_bounds {
    if compresses { ZSTD_cParam_getBounds(parameter) } else { ZSTD_dParam_getBounds(parameter) }
}

fn bad_parameter(compresses: bool, key: i32, value: i32) -> Exc {
    let known = if compresses { COMPRESSION_PARAMETERS } else { DECOMPRESSION_PARAMETERS };
    let name = known.iter().find(|(number, ..)| *number == key);
    let name = name.map_or_else(|| format!("unknown parameter (key {key})"), |(.., name)| name.to_string());
    let (direction, z::ZSTD_bounds { error, lowerBound: low, upperBound: high }) =
        (direction(compresses), bounds(compresses, key));
    if is_error(error) {
        return value_error!("invalid {direction} parameter '{name}'");
    }
    value_error!("{direction} parameter '{name}' received an illegal value {value}; the valid range is [{low}, {high}]")
}

/// The numbers in an `options` argument.
fn read_options(compresses: bool, options: &Obj) -> PyResult<Vec<(i32, i32)>> {
    let (owner, other) = if compresses { ("Compressor", "Decompression") } else { ("Decompressor", "Compression") };
    let options = options.cast::<Dict>().ok_or_else(|| {
        type_error!("Zstd{owner}() argument 'options' must be dict, not {}", options.class().full_name())
    })?;
    let foreign = interpreter().state::<State>().key_classes[usize::from(!compresses)].get();
    let read = |(key, value): (Obj, Obj)| {
        if foreign.as_ref().is_some_and(|class| key.class().is(class)) {
            let direction = direction(compresses);
            return Err(type_error!("{direction} options dictionary key must not be a {other}Parameter attribute"));
        }
        Ok((key.parse()?, value.parse()?))
    };
    options.entries().map(read).collect()
}

#[py_functions]
impl Functions {
    /// The least and the greatest value of a parameter.
    fn get_param_bounds(#[arg(named)] parameter: i32, is_compress: bool) -> PyResult<(i32, i32)> {
        let bounds = bounds(is_compress, parameter);
        check(&format!("get zstd {} parameter bounds", direction(is_compress)), bounds.error)?;
        Ok((bounds.lowerBound, bounds.upperBound))
    }

    /// The compressed size of the frame at the start of a buffer.
    fn get_frame_size(#[arg(named)] frame_buffer: Buffer) -> PyResult<usize> {
        // SAFETY: the pointer and the length describe the buffer.
        let size = unsafe { z::ZSTD_findFrameCompressedSize(frame_buffer.as_ptr().cast(), frame_buffer.len()) };
        if is_error(size) {
            return Err(zstd_error(format!(
                "Error when finding the compressed size of a Zstandard frame. Ensure the frame_buffer argument starts \
                 from the beginning of a frame, and its length is not less than this complete frame. Zstd error \
                 message: {}.",
                error_name(size)
            )));
        }
        Ok(size)
    }

    /// The decompressed size, if it is known, and the dictionary id of the frame at the start of a buffer.
    fn get_frame_info(#[arg(named)] frame_buffer: Buffer) -> PyResult<(Option<u64>, u32)> {
        let (data, length) = (frame_buffer.as_ptr().cast(), frame_buffer.len());
        // SAFETY: the pointer and the length describe the buffer.
        match unsafe { (z::ZSTD_getFrameContentSize(data, length), z::ZSTD_getDictID_fromFrame(data, length)) } {
            (INVALID_SIZE, _) => Err(zstd_error(
                "Error when getting information from the header of a Zstandard frame. Ensure the frame_buffer argument \
                 starts from the beginning of a frame, and its length is not less than the frame header (6~18 bytes).",
            )),
            (size, id) => Ok(((size != UNKNOWN_SIZE).then_some(size), id)),
        }
    }

    /// Name the classes of option keys, so that one is not taken for the other.
    fn set_parameter_types(#[arg(named)] c_parameter_type: Ref<Type>, d_parameter_type: Ref<Type>) {
        let [decompression, compression] = &interpreter().state::<State>().key_classes;
        compression.set(Some(c_parameter_type));
        decompression.set(Some(d_parameter_type));
    }
}
