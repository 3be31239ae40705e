//! The built-in error handlers.
//!
//! Invariant: a handler that cannot repair a fault returns `None` and writes nothing.

use std::fmt::Write;
use std::ops::Range;

use super::{Codec, utf};
use crate::unicode::names;
use crate::{Text, TextBuf, is_surrogate, push_escape};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Handler {
    Strict,
    Ignore,
    Replace,
    BackslashReplace,
    XmlCharRefReplace,
    NameReplace,
    SurrogateEscape,
    SurrogatePass,
}

/// What stands in for text that cannot be encoded.
pub enum Replacement {
    /// Text that is still to be encoded.
    Text(TextBuf),
    Bytes(Vec<u8>),
}

impl Handler {
    pub fn from_name(name: &str) -> Option<Self> {
        Some(match name {
            "strict" => Self::Strict,
            "ignore" => Self::Ignore,
            "replace" => Self::Replace,
            "backslashreplace" => Self::BackslashReplace,
            "xmlcharrefreplace" => Self::XmlCharRefReplace,
            "namereplace" => Self::NameReplace,
            "surrogateescape" => Self::SurrogateEscape,
            "surrogatepass" => Self::SurrogatePass,
            _ => return None,
        })
    }

    /// The replacement for `bad`, which `codec` cannot encode.
    pub fn replace_unencodable(self, bad: Text<'_>, codec: Option<Codec>) -> Option<Replacement> {
        let mut text = TextBuf::new();
        let mut bytes = Vec::new();
        for c in bad {
            match self {
                Self::Strict => return None,
                Self::Ignore => {}
                Self::Replace => text.push(b'?'.into()),
                Self::XmlCharRefReplace => write!(text, "&#{c};").ok()?,
                Self::NameReplace if let Some(name) = names::name(c) => write!(text, "\\N{{{name}}}").ok()?,
                Self::NameReplace | Self::BackslashReplace => push_escape(&mut text, c),
                Self::SurrogateEscape => bytes.push((0xDC80..=0xDCFF).contains(&c).then_some(c as u8)?),
                Self::SurrogatePass => match codec.filter(|_| is_surrogate(c))? {
                    Codec::Utf8 => utf::push_utf8(&mut bytes, c),
                    codec @ (Codec::Utf16(_) | Codec::Utf32(_)) => codec.push_unit(&mut bytes, c),
                    _ => return None,
                },
            }
        }
        let gives_bytes = matches!(self, Self::SurrogateEscape | Self::SurrogatePass);
        Some(if gives_bytes { Replacement::Bytes(bytes) } else { Replacement::Text(text) })
    }

    /// Appends the replacement for `input[bad]`, which `codec` cannot decode, and returns where to resume.
    pub fn replace_undecodable(
        self,
        input: &[u8],
        bad: Range<usize>,
        codec: Option<Codec>,
        out: &mut TextBuf,
    ) -> Option<usize> {
        let bytes = input.get(bad.clone()).unwrap_or_default();
        match self {
            Self::Strict | Self::XmlCharRefReplace | Self::NameReplace => return None,
            Self::Ignore => {}
            Self::Replace => out.push(0xFFFD),
            Self::BackslashReplace => bytes.iter().for_each(|&byte| push_escape(out, byte.into())),
            Self::SurrogateEscape => {
                let len = bytes.iter().take(4).take_while(|byte| !byte.is_ascii()).count();
                out.extend(bytes[..len].iter().map(|&byte| 0xDC00 + u32::from(byte)));
                return (len > 0).then_some(bad.start + len);
            }
            Self::SurrogatePass => {
                let (c, len) = match (codec?, input.get(bad.start..)?) {
                    (Codec::Utf8, &[0xED, second @ 0x80..=0xBF, third @ 0x80..=0xBF, ..]) => {
                        (0xD000 | u32::from(second & 0x3F) << 6 | u32::from(third & 0x3F), 3)
                    }
                    (codec @ (Codec::Utf16(_) | Codec::Utf32(_)), rest) => {
                        (codec.read_unit(rest, 0)?, codec.unit_size())
                    }
                    _ => return None,
                };
                out.push(is_surrogate(c).then_some(c)?);
                return Some(bad.start + len);
            }
        }
        Some(bad.end)
    }
}
