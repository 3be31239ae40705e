//! UTF-7, as RFC 2152 defines it.
//!
//! Invariant: decoding stops and resumes only outside a base-64 section.

use super::{Fault, fault};
use crate::binary::base64::{ALPHABET, value_of};
use crate::{Text, TextBuf, join_surrogates, split_surrogates};

pub(super) fn decode(input: &[u8], mut position: usize, is_final: bool, out: &mut TextBuf) -> Result<usize, Fault> {
    loop {
        match input[position..] {
            [] => return Ok(position),
            [b'+', b'-', ..] => {
                out.push(b'+'.into());
                position += 2;
            }
            [b'+', ref rest @ ..] => {
                let len = rest.iter().map_while(|&byte| value_of(byte)).count();
                if len == rest.len() && !is_final {
                    return Ok(position);
                }
                position = decode_section(input, position, position + 1 + len, out)?;
            }
            [0x80..=0xFF, ..] => return fault(position, position + 1, "unexpected special character"),
            [byte, ..] => {
                out.push(byte.into());
                position += 1;
            }
        }
    }
}

/// Decodes the base-64 section whose plus sign is at `start`, and returns the position after it.
fn decode_section(input: &[u8], start: usize, end: usize, out: &mut TextBuf) -> Result<usize, Fault> {
    let (mut bits, mut count, mut high) = (0, 0, None);
    for value in input[start + 1..end].iter().filter_map(|&byte| value_of(byte)) {
        (bits, count) = (bits << 6 | u32::from(value), count + 6);
        if count >= 16 {
            count -= 16;
            let unit = bits >> count;
            bits &= (1 << count) - 1;
            match (high.take(), unit) {
                (Some(high), 0xDC00..0xE000) => out.push(join_surrogates(high, unit)),
                (unpaired, 0xD800..0xDC00) => {
                    out.extend(unpaired);
                    high = Some(unit);
                }
                (unpaired, _) => out.extend(unpaired.into_iter().chain([unit])),
            }
        }
    }
    match input.get(end) {
        None if high.is_some() || count >= 6 || bits != 0 => fault(start, end, "unterminated shift sequence"),
        None => Ok(end),
        Some(_) if end == start + 1 => fault(start, end + 1, "ill-formed sequence"),
        Some(_) if count >= 6 => fault(start, end + 1, "partial character in shift sequence"),
        Some(_) if bits != 0 => fault(start, end + 1, "non-zero padding bits in shift sequence"),
        Some(&next) => {
            out.extend(high.filter(|_| next.is_ascii()));
            Ok(end + usize::from(next == b'-'))
        }
    }
}

pub(super) fn encode(text: Text<'_>, out: &mut Vec<u8>) {
    let is_direct = |c: u32| matches!(c, 0x09 | 0x0A | 0x0D | 0x20..0x7E) && c != b'+'.into() && c != b'\\'.into();
    let mut chars = text.iter().peekable();
    while let Some(&c) = chars.peek() {
        if is_direct(c) || c == b'+'.into() {
            out.push(c as u8);
            out.extend((!is_direct(c)).then_some(b'-'));
            chars.next();
            continue;
        }
        out.push(b'+');
        let (mut bits, mut count) = (0_u64, 0);
        while let Some(c) = chars.next_if(|&c| !is_direct(c)) {
            (bits, count) = match split_surrogates(c) {
                Some([high, low]) => (bits << 32 | u64::from(high << 16 | low), count + 32),
                None => (bits << 16 | u64::from(c), count + 16),
            };
            while count >= 6 {
                count -= 6;
                out.push(ALPHABET[(bits >> count) as usize & 63]);
            }
        }
        if count > 0 {
            out.push(ALPHABET[(bits << (6 - count)) as usize & 63]);
        }
        if chars.peek().is_none_or(|&next| next == b'-'.into() || value_of(next as u8).is_some()) {
            out.push(b'-');
        }
    }
}
