//! Reads the arguments of `bytes(...)` and `bytearray(...)`.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use crate::shared::CStr;
use crate::{codecs, memory_view};

/// The encoded string, if the arguments are a string and an encoding.
pub fn encoded(
    source: Option<&Obj>,
    encoding: Option<CStr<'_>>,
    errors: Option<CStr<'_>>,
) -> PyResult<Option<Ref<Bytes>>> {
    match (source.and_then(Obj::cast::<Str>), encoding, errors) {
        (Some(string), Some(_), _) => {
            let (encoding, errors) = codecs::with_defaults(encoding, errors)?;
            codecs::encode(string, encoding, errors).map(Some)
        }
        (_, None, None) => Ok(None),
        (Some(_), None, _) => Err(type_error!("string argument without an encoding")),
        (None, Some(_), _) => Err(type_error!("encoding without a string argument")),
        (None, None, _) => Err(type_error!("errors without a string argument")),
    }
}

/// The number of zeros to make, if the source is an integer. A string is refused.
pub fn zero_count(source: &Obj) -> PyResult<Option<usize>> {
    if source.is_a::<Str>() {
        return Err(type_error!("string argument without an encoding"));
    }
    match source.has_index().then(|| source.to_size(&exc::OverflowError)) {
        Some(Ok(count)) => count.try_into().map(Some).map_err(|_| value_error!("negative count")),
        Some(Err(error)) if !error.matches(&exc::TypeError) => Err(error),
        _ => Ok(None),
    }
}

/// The bytes of a bytes-like object or of an iterable of integers; `None` for anything else.
/// `noun` is the word with which an integer that is out of range is refused.
pub fn contents(source: &Obj, noun: &str) -> PyResult<Option<Buffer>> {
    if source.has_buffer() {
        return memory_view::gathered(source).map(Some);
    }
    let items = match source.iterate() {
        Err(error) if error.matches(&exc::TypeError) => return Ok(None),
        items => items?,
    };
    let mut bytes = Vec::new();
    bytes.try_reserve(source.length_hint(32)?)?;
    for item in items {
        let byte = u8::try_from(item?.to_clamped()?).map_err(|_| value_error!("{noun} must be in range(0, 256)"))?;
        bytes.try_reserve(1)?;
        bytes.push(byte);
    }
    Ok(Some(Buffer::of_bytes(&Bytes::new(&bytes))))
}

/// The result of `__bytes__`, if the object has that method.
pub fn call_bytes_method(object: &Obj) -> PyResult<Option<Ref<Bytes>>> {
    let refuse = |other: Obj| type_error!("__bytes__ returned non-bytes (type {})", other.class().name());
    object.call_special(name!("__bytes__"), &[])?.map(|bytes| bytes.downcast().map_err(refuse)).transpose()
}

/// `bytes(object)`, for an object that is not to be taken as a count.
pub fn bytes_from(object: &Obj) -> PyResult<Ref<Bytes>> {
    call_bytes_method(object)?.map_or_else(|| copy_of(object), Ok)
}

pub fn copy_of(object: &Obj) -> PyResult<Ref<Bytes>> {
    match if object.is_a::<Str>() { None } else { contents(object, "bytes")? } {
        Some(bytes) => bytes.owner().exact().cloned().map_or_else(|| Bytes::new_of(Bytes::class(), &bytes), Ok),
        None => Err(type_error!("cannot convert '{}' object to bytes", object.class().name())),
    }
}
