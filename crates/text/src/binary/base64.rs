//! Base 64, as RFC 4648 defines it.
//!
//! Invariant: lenient decoding skips everything outside the alphabet, padding included.

use super::{octets, sextets, with_capacity};
use crate::{Error, NoMemory};

pub(crate) const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

/// The value of each byte, or 255 outside the alphabet.
static VALUES: [u8; 256] = {
    let (mut values, mut value) = ([u8::MAX; 256], 0);
    while value < 64 {
        values[ALPHABET[value] as usize] = value as u8;
        value += 1;
    }
    values
};

/// The two letters for each value of twelve bits, the first in the low byte.
static PAIRS: [u16; 4096] = {
    let (mut pairs, mut value) = ([0; 4096], 0);
    while value < 4096 {
        pairs[value] = u16::from_le_bytes([ALPHABET[value >> 6], ALPHABET[value & 63]]);
        value += 1;
    }
    pairs
};

/// Decodes the whole groups of letters at the start of `text`, and returns the rest.
fn decode_groups<'a>(text: &'a [u8], out: &mut Vec<u8>) -> &'a [u8] {
    let (mut block, mut rest) = ([[0; 3]; 64], text);
    loop {
        let mut count = 0;
        for (place, &[a, b, c, d]) in block.iter_mut().zip(rest.as_chunks().0) {
            let value = |letter: u8| i32::from(VALUES[usize::from(letter)].cast_signed());
            // A letter outside the alphabet has the value -1, and so makes the whole negative.
            let bits @ 0.. = value(a) << 18 | value(b) << 12 | value(c) << 6 | value(d) else { break };
            (*place, count) = ([(bits >> 16) as u8, (bits >> 8) as u8, bits as u8], count + 1);
        }
        out.extend_from_slice(block[..count].as_flattened());
        rest = &rest[4 * count..];
        if count < block.len() {
            return rest;
        }
    }
}

#[inline]
pub(crate) fn value_of(byte: u8) -> Option<u8> {
    Some(VALUES[usize::from(byte)]).filter(|&value| value < 64)
}

pub fn encode(data: &[u8], newline: bool) -> Result<Vec<u8>, NoMemory> {
    let letters = |group: &[u8]| sextets(group).map(|sextet| ALPHABET[usize::from(sextet)]);
    let mut out = with_capacity(data.len().div_ceil(3) * 4 + 1)?;
    let (groups, rest) = data.as_chunks::<3>();
    out.resize(4 * groups.len(), 0);
    for (place, &[a, b, c]) in out.as_chunks_mut::<4>().0.iter_mut().zip(groups) {
        let bits = u32::from_be_bytes([0, a, b, c]) as usize;
        *place = (u32::from(PAIRS[bits >> 12]) | u32::from(PAIRS[bits & 0xFFF]) << 16).to_le_bytes();
    }
    if !rest.is_empty() {
        out.extend(&letters(rest)[..=rest.len()]);
        out.extend(&b"=="[rest.len() - 1..]);
    }
    out.extend(newline.then_some(b'\n'));
    Ok(out)
}

pub fn decode(mut text: &[u8], strict: bool) -> Result<Vec<u8>, Error> {
    let mut out = with_capacity(text.len() / 4 * 3 + 3)?;
    let (mut group, mut filled, mut pads) = ([0; 4], 0, 0);
    loop {
        if filled == 0 && text.len() >= 4 && value_of(text[0]).is_some() {
            text = decode_groups(text, &mut out);
        }
        let Some(&byte) = text.split_off_first() else { break };
        match value_of(byte) {
            Some(_) if strict && filled + pads == 4 => return Error::value("Excess data after padding"),
            Some(_) if strict && pads > 0 => return Error::value("Discontinuous padding not allowed"),
            Some(value) => {
                group[filled] = value;
                (filled, pads) = ((filled + 1) % 4, 0);
                if filled == 0 {
                    out.extend(octets(group));
                }
            }
            None if byte == b'=' && filled >= 2 && (filled + pads < 4 || !strict) => pads += 1,
            None if !strict => {}
            None if byte != b'=' => return Error::value("Only base64 data is allowed"),
            None if filled == 1 => break,
            None if filled == 0 && out.is_empty() => return Error::value("Leading padding not allowed"),
            None => return Error::value("Excess padding not allowed"),
        }
    }
    match filled {
        0 => {}
        1 => {
            let count = out.len() / 3 * 4 + 1;
            return Error::value(format!(
                "Invalid base64-encoded string: number of data characters ({count}) cannot be 1 more than a multiple of 4"
            ));
        }
        _ if filled + pads < 4 => return Error::value("Incorrect padding"),
        _ => out.extend(&octets(group)[..filled - 1]),
    }
    Ok(out)
}
