//! The built-in codecs and error handlers.
//!
//! Invariant: a codec stops at the first fault and keeps no state, so the caller can run any error handler, which may
//! even replace the input, and then resume wherever the handler says.

mod charmap;
mod escape;
mod handlers;
mod utf;
mod utf7;

pub use charmap::{EncodingMap, UNMAPPED, UNMAPPED_REASON, decode_charmap};
pub use escape::{BytesEscapeError, InvalidEscape, decode_bytes_escape, decode_unicode_escape};
pub use handlers::{Handler, Replacement};

use crate::{Text, TextBuf, Unit, with_units};

/// A stretch of input that a codec cannot convert.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    pub start: usize,
    pub end: usize,
    pub reason: &'static str,
}

fn fault<T>(start: usize, end: usize, reason: &'static str) -> Result<T, Fault> {
    Err(Fault { start, end, reason })
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endian {
    Little,
    Big,
}

impl Endian {
    pub const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

/// A codec that needs no tables. `Utf16(None)` and `Utf32(None)` start with a byte order mark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Codec {
    Ascii,
    Latin1,
    Utf8,
    Utf16(Option<Endian>),
    Utf32(Option<Endian>),
    Utf7,
    UnicodeEscape,
    RawUnicodeEscape,
}

impl Codec {
    /// The codec for one of the usual spellings of ASCII, Latin-1, UTF-8, UTF-16 or UTF-32.
    pub fn from_name(name: &str) -> Option<Self> {
        if name == "utf-8" {
            return Some(Self::Utf8);
        }
        let mut buffer = [0; 14];
        let spelling = buffer.get_mut(..name.len())?;
        for (slot, byte) in spelling.iter_mut().zip(name.bytes()) {
            *slot = if matches!(byte, b'_' | b' ') { b'-' } else { byte.to_ascii_lowercase() };
        }
        Some(match &*spelling {
            b"utf-8" | b"utf8" => Self::Utf8,
            b"ascii" | b"us-ascii" | b"ansi-x3.4-1968" => Self::Ascii,
            b"latin-1" | b"latin1" | b"iso-8859-1" | b"iso8859-1" => Self::Latin1,
            b"utf-16" | b"utf16" => Self::Utf16(None),
            b"utf-16-le" | b"utf-16le" => Self::Utf16(Some(Endian::Little)),
            b"utf-16-be" | b"utf-16be" => Self::Utf16(Some(Endian::Big)),
            b"utf-32" | b"utf32" => Self::Utf32(None),
            b"utf-32-le" | b"utf-32le" => Self::Utf32(Some(Endian::Little)),
            b"utf-32-be" | b"utf-32be" => Self::Utf32(Some(Endian::Big)),
            _ => return None,
        })
    }

    /// The name that errors give.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ascii => "ascii",
            Self::Latin1 => "latin-1",
            Self::Utf8 => "utf-8",
            Self::Utf16(None) => "utf-16",
            Self::Utf16(Some(Endian::Little)) => "utf-16-le",
            Self::Utf16(Some(Endian::Big)) => "utf-16-be",
            Self::Utf32(None) => "utf-32",
            Self::Utf32(Some(Endian::Little)) => "utf-32-le",
            Self::Utf32(Some(Endian::Big)) => "utf-32-be",
            Self::Utf7 => "utf7",
            Self::UnicodeEscape => "unicodeescape",
            Self::RawUnicodeEscape => "rawunicodeescape",
        }
    }

    /// Whether ASCII text is the same in this encoding.
    #[inline]
    pub fn extends_ascii(self) -> bool {
        matches!(self, Self::Ascii | Self::Latin1 | Self::Utf8)
    }

    /// The size of a code unit in bytes.
    pub fn unit_size(self) -> usize {
        match self {
            Self::Utf16(_) => 2,
            Self::Utf32(_) => 4,
            _ => 1,
        }
    }

    /// What encoded text starts with.
    pub fn byte_order_mark(self) -> Vec<u8> {
        let mut mark = Vec::new();
        if matches!(self, Self::Utf16(None) | Self::Utf32(None)) {
            self.push_unit(&mut mark, 0xFEFF);
        }
        mark
    }

    /// The byte order that a mark at the start of `input` sets, if this codec looks for one.
    pub fn read_byte_order_mark(self, input: &[u8]) -> Option<Endian> {
        match (self, input) {
            (Self::Utf16(None), [0xFF, 0xFE, ..]) | (Self::Utf32(None), [0xFF, 0xFE, 0, 0, ..]) => Some(Endian::Little),
            (Self::Utf16(None), [0xFE, 0xFF, ..]) | (Self::Utf32(None), [0, 0, 0xFE, 0xFF, ..]) => Some(Endian::Big),
            _ => None,
        }
    }

    /// This codec with `endian` as its byte order, unless it has one or needs none.
    pub fn or_endian(self, endian: Endian) -> Self {
        match self {
            Self::Utf16(None) => Self::Utf16(Some(endian)),
            Self::Utf32(None) => Self::Utf32(Some(endian)),
            other => other,
        }
    }

    /// Decodes `input` from `start`, and returns where it stopped: short of the end only if more input may follow.
    pub fn decode(self, input: &[u8], start: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
        match self {
            Self::Ascii | Self::Latin1 => {
                let end = if self == Self::Ascii { start + ascii_prefix_len(&input[start..]) } else { input.len() };
                out.push_text(Text::Latin1(&input[start..end]));
                if end < input.len() { fault(end, end + 1, "ordinal not in range(128)") } else { Ok(end) }
            }
            Self::Utf8 => utf::decode_utf8(input, start, is_final, out),
            Self::Utf16(_) => utf::decode_utf16(self, input, start, is_final, out),
            Self::Utf32(_) => utf::decode_utf32(self, input, start, is_final, out),
            Self::Utf7 => utf7::decode(input, start, is_final, out),
            Self::UnicodeEscape => decode_unicode_escape(input, start, is_final, out, &mut None),
            Self::RawUnicodeEscape => escape::decode_raw(input, start, is_final, out),
        }
    }

    /// Encodes `text` from `start`, without a byte order mark.
    pub fn encode(self, text: Text<'_>, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        match self {
            Self::Ascii => encode_narrow(text, start, 0x7F, "ordinal not in range(128)", out)?,
            Self::Latin1 => encode_narrow(text, start, 0xFF, "ordinal not in range(256)", out)?,
            Self::Utf8 => utf::encode_utf8(text, start, out)?,
            Self::Utf16(_) | Self::Utf32(_) => utf::encode_wide(self, text, start, out)?,
            Self::Utf7 => utf7::encode(text.slice(start..), out),
            Self::UnicodeEscape => escape::encode(text.slice(start..), out),
            Self::RawUnicodeEscape => escape::encode_raw(text.slice(start..), out),
        }
        Ok(())
    }
}

/// How many bytes at the start are ASCII.
#[inline]
pub fn ascii_prefix_len(bytes: &[u8]) -> usize {
    let is_ascii = |chunk: &&[u8; 16]| u128::from_ne_bytes(**chunk) & u128::from_ne_bytes([0x80; 16]) == 0;
    let skipped = bytes.as_chunks().0.iter().take_while(is_ascii).count() * 16;
    skipped + bytes[skipped..].iter().take_while(|byte| byte.is_ascii()).count()
}

fn encode_narrow(text: Text<'_>, start: usize, max: u32, reason: &'static str, out: &mut Vec<u8>) -> Result<(), Fault> {
    let rest = text.slice(start..);
    let len = match rest {
        Text::Latin1(bytes) if max == 0xFF => bytes.len(),
        Text::Latin1(bytes) => ascii_prefix_len(bytes),
        _ => rest.iter().take_while(|&c| c <= max).count(),
    };
    with_units!(rest, units => out.extend(units[..len].iter().map(|unit| unit.code() as u8)));
    if len == rest.len() { Ok(()) } else { Err(unencodable_run(text, start + len, reason, |c| c > max)) }
}

/// The fault that covers the code points from `start` on that `is_bad` accepts.
fn unencodable_run(text: Text<'_>, start: usize, reason: &'static str, is_bad: impl Fn(u32) -> bool) -> Fault {
    Fault { start, end: start + text.slice(start..).iter().take_while(|&c| is_bad(c)).count(), reason }
}
