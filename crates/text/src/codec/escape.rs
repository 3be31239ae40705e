//! The codecs that read and write backslash escapes.
//!
//! Invariant: bytes outside escapes stand for the code points with the same numbers.

use std::fmt;

use super::{Fault, Handler, fault};
use crate::unicode::names;
use crate::{MAX_CHAR, Text, TextBuf, push_escape, push_escaped};

/// An escape that is accepted with a warning.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InvalidEscape {
    Unknown(u8),
    /// An octal escape above `\377`.
    Octal(u32),
}

impl fmt::Display for InvalidEscape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match *self {
            Self::Unknown(byte) => write!(f, "\"\\{}\" is an invalid escape sequence.", char::from(byte))?,
            Self::Octal(value) => write!(f, "\"\\{value:o}\" is an invalid octal escape sequence.")?,
        }
        f.write_str(" Such sequences will not work in the future. ")
    }
}

/// Copies `input` from `start` up to the next backslash, and returns its position.
fn copy_to_backslash(input: &[u8], start: usize, out: &mut TextBuf) -> Option<usize> {
    let found = memchr::memchr(b'\\', &input[start..]).map(|len| start + len);
    out.push_text(Text::Latin1(&input[start..found.unwrap_or(input.len())]));
    found
}

/// The value and the length of up to `limit` digits at the start of `input`.
fn read_digits(input: &[u8], radix: u32, limit: usize) -> (u32, usize) {
    let digits = input.iter().take(limit).map_while(|&byte| char::from(byte).to_digit(radix));
    digits.fold((0, 0), |(value, len), digit| (value * radix + digit, len + 1))
}

/// Decodes an escape that strings and bytes share, given what follows the backslash. Returns how much of that it used.
fn decode_common(rest: &[u8], mask: u32, out: &mut TextBuf, first_invalid: &mut Option<InvalidEscape>) -> usize {
    match rest[0] {
        b'\n' => {}
        byte @ (b'\\' | b'\'' | b'"') => out.push(byte.into()),
        b'0'..=b'7' => {
            let (value, len) = read_digits(rest, 8, 3);
            if value > 0xFF {
                first_invalid.get_or_insert(InvalidEscape::Octal(value));
            }
            out.push(value & mask);
            return len;
        }
        byte => match memchr::memchr(byte, b"abtnvfr") {
            Some(offset) => out.push(7 + offset as u32),
            None => {
                first_invalid.get_or_insert(InvalidEscape::Unknown(byte));
                out.extend([b'\\', byte].map(u32::from));
            }
        },
    }
    1
}

/// Decodes the `\x`, `\u` or `\U` escape at `start`, and returns its end.
fn decode_hex(input: &[u8], start: usize, too_big: &'static str, out: &mut TextBuf) -> Result<usize, Fault> {
    let (count, truncated) = match input[start + 1] {
        b'x' => (2, "truncated \\xXX escape"),
        b'u' => (4, "truncated \\uXXXX escape"),
        _ => (8, "truncated \\UXXXXXXXX escape"),
    };
    let (c, len) = read_digits(&input[start + 2..], 16, count);
    let end = start + 2 + len;
    if len < count || c > MAX_CHAR {
        return fault(start, end, if len < count { truncated } else { too_big });
    }
    out.push(c);
    Ok(end)
}

/// Decodes the `\N` escape at `start`, and returns its end.
fn decode_name(input: &[u8], start: usize, out: &mut TextBuf) -> Result<usize, Fault> {
    const MALFORMED: &str = "malformed \\N character escape";
    let Some(rest) = input[start + 2..].strip_prefix(b"{") else { return fault(start, start + 2, MALFORMED) };
    match memchr::memchr(b'}', rest) {
        None => fault(start, input.len(), MALFORMED),
        Some(0) => fault(start, start + 3, MALFORMED),
        Some(len) => {
            let end = start + 4 + len;
            let c = str::from_utf8(&rest[..len]).ok().and_then(names::lookup_char);
            out.push(c.ok_or(Fault { start, end, reason: "unknown Unicode character name" })?);
            Ok(end)
        }
    }
}

/// Whether more input could complete the escape at fault.
fn is_incomplete(fault: &Fault, input: &[u8]) -> bool {
    fault.end == input.len()
        && ["truncated", "malformed", "\\ at end"].iter().any(|kind| fault.reason.starts_with(kind))
}

/// Decodes as [`super::Codec::UnicodeEscape`] does, and notes the first escape that deserves a warning.
pub fn decode_unicode_escape(
    input: &[u8],
    mut position: usize,
    is_final: bool,
    out: &mut TextBuf,
    first_invalid: &mut Option<InvalidEscape>,
) -> Result<usize, Fault> {
    while let Some(start) = copy_to_backslash(input, position, out) {
        let end = match input.get(start + 1) {
            None => fault(start, input.len(), "\\ at end of string"),
            Some(b'x' | b'u' | b'U') => decode_hex(input, start, "illegal Unicode character", out),
            Some(b'N') => decode_name(input, start, out),
            Some(_) => Ok(start + 1 + decode_common(&input[start + 1..], u32::MAX, out, first_invalid)),
        };
        position = match end {
            Err(fault) if !is_final && is_incomplete(&fault, input) => return Ok(start),
            end => end?,
        };
    }
    Ok(input.len())
}

pub(super) fn decode_raw(input: &[u8], mut position: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
    while let Some(start) = copy_to_backslash(input, position, out) {
        position = match input.get(start + 1) {
            None if !is_final => return Ok(start),
            Some(b'u' | b'U') => match decode_hex(input, start, "\\Uxxxxxxxx out of range", out) {
                Err(fault) if !is_final && is_incomplete(&fault, input) => return Ok(start),
                end => end?,
            },
            _ => {
                let end = input.len().min(start + 2);
                out.push_text(Text::Latin1(&input[start..end]));
                end
            }
        };
    }
    Ok(input.len())
}

/// Why the inside of a bytes literal cannot be decoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BytesEscapeError {
    TrailingBackslash,
    /// A malformed `\x` escape at this position, which the handler did not repair.
    Hex(usize),
}

/// Decodes the inside of a bytes literal, and notes the first escape that deserves a warning.
pub fn decode_bytes_escape(
    input: &[u8],
    handler: Option<Handler>,
) -> Result<(Vec<u8>, Option<InvalidEscape>), BytesEscapeError> {
    let mut out = TextBuf::with_capacity(input.len());
    let mut first_invalid = None;
    let mut position = 0;
    while let Some(start) = copy_to_backslash(input, position, &mut out) {
        position = match input.get(start + 1) {
            None => return Err(BytesEscapeError::TrailingBackslash),
            Some(b'x') => match (decode_hex(input, start, "", &mut out), handler) {
                (Ok(end), _) | (Err(Fault { end, .. }), Some(Handler::Ignore)) => end,
                (Err(fault), Some(Handler::Replace)) => {
                    out.push(b'?'.into());
                    fault.end
                }
                (Err(_), _) => return Err(BytesEscapeError::Hex(start)),
            },
            Some(_) => start + 1 + decode_common(&input[start + 1..], 0xFF, &mut out, &mut first_invalid),
        };
    }
    Ok((out.into_latin1().unwrap_or_default(), first_invalid))
}

pub(super) fn encode(text: Text<'_>, out: &mut Vec<u8>) {
    let mut escaped = TextBuf::from_latin1(std::mem::take(out));
    push_escaped(&mut escaped, text, None, |_| false);
    *out = escaped.into_latin1().unwrap_or_default();
}

pub(super) fn encode_raw(text: Text<'_>, out: &mut Vec<u8>) {
    let mut escaped = TextBuf::from_latin1(std::mem::take(out));
    text.iter().for_each(|c| if c <= 0xFF { escaped.push(c) } else { push_escape(&mut escaped, c) });
    *out = escaped.into_latin1().unwrap_or_default();
}
