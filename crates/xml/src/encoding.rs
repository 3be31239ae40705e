//! Turns the bytes of a document into text.
//!
//! Invariant: the text holds only characters that XML allows. Decoding stops for good before the first that it does not.

use crate::error::Code;

#[derive(Clone, Default, PartialEq)]
pub enum Encoding {
    #[default]
    Utf8,
    Utf16 {
        is_big_endian: bool,
    },
    Bytes(Box<[char; 256]>),
}

pub fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// The length of the start of `text` that holds only allowed characters.
fn allowed_length(text: &str) -> usize {
    let is_suspect = |byte: u8| (byte < 0x20) & (byte != b'\t') & (byte != b'\n') & (byte != b'\r') | (byte == 0xEF);
    for (number, block) in text.as_bytes().chunks(128).enumerate() {
        if block.iter().fold(false, |any, &byte| any | is_suspect(byte)) {
            let suspects = (128 * number..).zip(block).filter(|(_, byte)| is_suspect(**byte));
            if let Some((at, _)) = { suspects }.find(|(at, _)| !text[*at..].starts_with(is_allowed)) {
                return at;
            }
        }
    }
    text.len()
}

impl Encoding {
    /// What the first bytes say, and the length of their byte order mark. `None` if more are needed.
    pub fn sniff(start: &[u8]) -> Option<(Option<Self>, usize)> {
        let wide = |is_big_endian| Some(Self::Utf16 { is_big_endian });
        Some(match start {
            [] | [0 | b'<' | 0xEF | 0xFE | 0xFF] | [0xEF, 0xBB] => return None,
            [0xEF, 0xBB, 0xBF, ..] => (Some(Self::Utf8), 3),
            [0xFE, 0xFF, ..] => (wide(true), 2),
            [0xFF, 0xFE, ..] => (wide(false), 2),
            [0, ..] => (wide(true), 0),
            [_, 0, ..] => (wide(false), 0),
            _ => (None, 0),
        })
    }

    /// The encoding of a name, where `current` settles the byte order of plain UTF-16.
    pub fn named(name: &str, current: &Self, lookup: impl FnOnce() -> Option<Box<[char; 256]>>) -> Result<Self, Code> {
        let map =
            |last| Box::new(std::array::from_fn(|byte| if byte <= last { byte as u8 as char } else { '\u{FFFD}' }));
        Ok(match &*name.to_ascii_uppercase() {
            "UTF-8" => Self::Utf8,
            "UTF-16" if current.is_wide() => current.clone(),
            "UTF-16" | "UTF-16BE" => Self::Utf16 { is_big_endian: true },
            "UTF-16LE" => Self::Utf16 { is_big_endian: false },
            "ISO-8859-1" => Self::Bytes(map(0xFF)),
            "US-ASCII" => Self::Bytes(map(0x7F)),
            _ => {
                // The characters of markup must be where ASCII has them, and nowhere else.
                let is_markup = |c: char| c.is_ascii() && is_allowed(c) && !"$@\\^`{}~\x7f".contains(c);
                let fits =
                    |(byte, &c): (usize, &char)| c as usize == byte || !(is_markup(c) || is_markup(byte as u8 as char));
                Self::Bytes(lookup().filter(|map| map.iter().enumerate().all(fits)).ok_or(Code::UnknownEncoding)?)
            }
        })
    }

    pub fn is_wide(&self) -> bool {
        matches!(self, Self::Utf16 { .. })
    }

    /// How many bytes of the document a text came from.
    pub fn size_of(&self, text: &str) -> usize {
        match self {
            Self::Utf8 => text.len(),
            Self::Utf16 { .. } => 2 * text.encode_utf16().count(),
            Self::Bytes(_) => text.chars().count(),
        }
    }

    pub fn encode(&self, text: &str) -> Vec<u8> {
        match self {
            Self::Utf8 => text.into(),
            Self::Utf16 { is_big_endian: true } => text.encode_utf16().flat_map(u16::to_be_bytes).collect(),
            Self::Utf16 { .. } => text.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            Self::Bytes(map) => {
                text.chars().filter_map(|c| Some(map.iter().position(|&known| known == c)? as u8)).collect()
            }
        }
    }

    /// Appends whole characters to `text`, and returns how many bytes they took. `None` at an invalid one.
    pub fn decode(&self, bytes: &[u8], text: &mut String) -> Option<usize> {
        match self {
            Self::Utf8 => {
                let (valid, is_sound) = match std::str::from_utf8(bytes) {
                    Ok(valid) => (valid, true),
                    Err(error) => {
                        (std::str::from_utf8(&bytes[..error.valid_up_to()]).ok()?, error.error_len().is_none())
                    }
                };
                let length = allowed_length(valid);
                text.push_str(&valid[..length]);
                (is_sound && length == valid.len()).then_some(length)
            }
            Self::Utf16 { is_big_endian } => {
                let read = if *is_big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
                let mut units = bytes.as_chunks().0;
                if units.last().is_some_and(|&last| (0xD800..0xDC00).contains(&read(last))) {
                    units = &units[..units.len() - 1];
                }
                for character in char::decode_utf16(units.iter().copied().map(read)) {
                    text.push(character.ok().filter(|&character| is_allowed(character))?);
                }
                Some(2 * units.len())
            }
            Self::Bytes(map) => {
                for &byte in bytes {
                    text.push(Some(map[usize::from(byte)]).filter(|&c| is_allowed(c) && c != '\u{FFFD}')?);
                }
                Some(bytes.len())
            }
        }
    }
}
