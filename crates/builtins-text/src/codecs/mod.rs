//! Encoding and decoding: the built-in codecs, the registry of others, and error handlers.
//!
//! Invariant: the UTF encodings, ASCII and Latin-1 work with the built-in handlers without importing anything.

mod charmap;
mod driver;
mod handlers;
mod module;
mod registry;

pub use driver::{Repairer, decode_part, encode_into};
use krait_object::prelude::*;
use krait_text::codec::{Codec, Endian, Handler};
pub use module::MODULE;
pub use registry::{Direction, lookup_error, lookup_text_encoding};

use crate::shared::{CStr, latin1};

/// The encoding and the error handler, with the defaults of `encode` and `decode` for those left out.
#[inline]
pub(crate) fn with_defaults<'a>(encoding: Option<CStr<'a>>, errors: Option<CStr<'a>>) -> PyResult<(&'a str, &'a str)> {
    let names = (encoding.map_or("utf-8", |name| name.0), errors.map_or("strict", |name| name.0));
    let is_unusual = encoding.is_some_and(|name| Codec::from_name(name.0).is_none())
        || errors.is_some_and(|name| Handler::from_name(name.0).is_none());
    // Development mode checks the names even where the input has no use for them.
    if is_unusual && interpreter().flag(name!("dev_mode"))? {
        registry::lookup(names.0).and(lookup_error(names.1))?;
    }
    Ok(names)
}

/// `string.encode(encoding, errors)`.
pub fn encode(string: &Ref<Str>, encoding: &str, errors: &str) -> PyResult<Ref<Bytes>> {
    if let Some(codec) = Codec::from_name(encoding) {
        return encode_with(codec, string, errors);
    }
    let codec = lookup_text_encoding(encoding, Some(Direction::Encode))?;
    let encoded = Direction::Encode.call(&codec, string.as_obj(), encoding, Some(errors))?;
    encoded.downcast().map_err(|other| {
        let actual = other.class().name();
        type_error!("'{encoding}' encoder returned '{actual}' instead of 'bytes'; use codecs.encode() to encode to arbitrary types")
    })
}

/// Encodes with a built-in codec, byte order mark included.
#[inline]
pub fn encode_with(codec: Codec, string: &Ref<Str>, errors: &str) -> PyResult<Ref<Bytes>> {
    ensure_room(string.len())?;
    if string.is_ascii() && codec.extends_ascii() {
        return Ok(Bytes::new(latin1(string.text())));
    }
    let mut out = codec.byte_order_mark();
    encode_into(codec, string, errors, &mut out)?;
    ensure_room(out.len()).map(|()| Bytes::new(&out))
}

/// `bytes.decode(encoding, errors)`.
pub fn decode(bytes: &[u8], encoding: &str, errors: &str) -> PyResult<Ref<Str>> {
    match Codec::from_name(encoding) {
        Some(codec) => return Ok(decode_with(codec, bytes, errors, true)?.0),
        None if bytes.is_empty() => return Ok(Str::empty()),
        None => {}
    }
    let codec = lookup_text_encoding(encoding, Some(Direction::Decode))?;
    let decoded = Direction::Decode.call(&codec, Bytes::new(bytes).as_obj(), encoding, Some(errors))?;
    decoded.downcast().map_err(|other| {
        let actual = other.class().name();
        type_error!("'{encoding}' decoder returned '{actual}' instead of 'str'; use codecs.decode() to decode to arbitrary types")
    })
}

/// Decodes with a built-in codec, after any byte order mark, and says how many bytes that took.
#[inline]
pub fn decode_with(codec: Codec, bytes: &[u8], errors: &str, is_final: bool) -> PyResult<(Ref<Str>, usize)> {
    ensure_room(bytes.len())?;
    if let Some(ascii) = codec.extends_ascii().then(|| Str::from_ascii(bytes)).flatten() {
        return Ok((ascii, bytes.len()));
    }
    if codec == Codec::Latin1 {
        return Ok((Str::from_text(Text::Latin1(bytes)), bytes.len()));
    }
    let marked = codec.read_byte_order_mark(bytes);
    let start = if marked.is_some() { codec.unit_size() } else { 0 };
    let mut out = TextBuf::new();
    let consumed =
        decode_part(codec.or_endian(marked.unwrap_or(Endian::NATIVE)), bytes, start, errors, is_final, &mut out)?;
    ensure_room(crate::shared::size_of_text(out.as_text()))?;
    Ok((Str::from_text(out.as_text()), consumed))
}

/// `os.fsencode`: UTF-8, with `surrogateescape`.
pub fn fs_encode(string: &Ref<Str>) -> PyResult<Vec<u8>> {
    let mut out = Vec::new();
    if let Some(ascii) = string.as_ascii() {
        // Most callers add a final zero.
        out.try_reserve_exact(ascii.len() + 1)?;
        out.extend_from_slice(ascii.as_bytes());
        return Ok(out);
    }
    encode_into(Codec::Utf8, string, "surrogateescape", &mut out).map(|()| out)
}

/// `os.fsdecode`: UTF-8, with `surrogateescape`.
pub fn fs_decode(bytes: &[u8]) -> Ref<Str> {
    if let Some(ascii) = Str::from_ascii(bytes) {
        return ascii;
    }
    let mut out = TextBuf::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        out.push_str(chunk.valid());
        out.extend(chunk.invalid().iter().map(|&byte| 0xDC00 + u32::from(byte)));
    }
    Str::from_text(out.as_text())
}
