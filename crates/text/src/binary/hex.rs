//! Two hexadecimal digits for each byte.
//!
//! Invariant: output is lowercase; input may be either case.

use super::with_capacity;
use crate::{Error, NoMemory, Text};

#[inline]
pub(crate) fn digits(byte: u8) -> [u8; 2] {
    let digit = |nibble: u8| nibble + if nibble < 10 { b'0' } else { b'a' - 10 };
    [digit(byte >> 4), digit(byte & 15)]
}

#[inline]
pub(crate) fn value_of(c: u32) -> Option<u8> {
    char::from(u8::try_from(c).ok()?).to_digit(16).map(|digit| digit as u8)
}

#[inline]
pub(crate) fn byte_of([high, low]: [u8; 2]) -> Option<u8> {
    Some(value_of(high.into())? << 4 | value_of(low.into())?)
}

/// The digits of `data`, with a separator between groups counted from the right, or from the left if negative.
pub fn encode(data: &[u8], separator: Option<u8>, group: isize) -> Result<Vec<u8>, NoMemory> {
    let separator = separator.filter(|_| group != 0);
    let mut out = with_capacity(data.len().saturating_mul(2 + usize::from(separator.is_some())))?;
    if separator.is_none() && data.len() <= 16 {
        data.iter().for_each(|&byte| out.extend_from_slice(&digits(byte)));
        return Ok(out);
    }
    let size = if separator.is_some() { group.unsigned_abs() } else { usize::MAX };
    let (head, rest) = data.split_at(if group > 0 { data.len() % size } else { 0 });
    for chunk in [head].into_iter().chain(rest.chunks(size)) {
        out.extend(separator.filter(|_| !out.is_empty()));
        let start = out.len();
        out.resize(start + 2 * chunk.len(), 0);
        out[start..].as_chunks_mut().0.iter_mut().zip(chunk).for_each(|(place, &byte)| *place = digits(byte));
    }
    Ok(out)
}

/// Decodes digits with nothing between them.
pub fn decode(text: &[u8]) -> Result<Vec<u8>, Error> {
    let (pairs, []) = text.as_chunks() else { return Error::value("Odd-length string") };
    decode_pairs(pairs)?.map_or_else(|| Error::value("Non-hexadecimal digit found"), Ok)
}

/// `None` if anything is not a digit. There are no branches, so that the compiler can use vector instructions.
fn decode_pairs(pairs: &[[u8; 2]]) -> Result<Option<Vec<u8>>, NoMemory> {
    let is_digit = |byte: u8| (byte.wrapping_sub(b'0') < 10) | ((byte | 0x20).wrapping_sub(b'a') < 6);
    if !pairs.as_flattened().iter().fold(true, |all, &byte| all & is_digit(byte)) {
        return Ok(None);
    }
    let (mut out, value) = (with_capacity(pairs.len())?, |byte: u8| (byte & 15) + 9 * (byte >> 6));
    out.extend(pairs.iter().map(|&[high, low]| value(high) << 4 | value(low)));
    Ok(Some(out))
}

/// Decodes pairs of digits that may have spaces between them, as `bytes.fromhex` does.
pub fn decode_spaced(text: Text<'_>) -> Result<Vec<u8>, Error> {
    if let Text::Latin1(bytes) = text
        && let (pairs, []) = bytes.as_chunks()
        && let Some(out) = decode_pairs(pairs)?
    {
        return Ok(out);
    }
    let invalid = |index| Error::Value(format!("non-hexadecimal number found in fromhex() arg at position {index}"));
    let mut out = with_capacity(text.len() / 2)?;
    let mut chars = text.iter().enumerate();
    while let Some((index, high)) = chars.find(|&(_, c)| !crate::Alphabet::Ascii.is_space(c)) {
        let high = value_of(high).ok_or_else(|| invalid(index))?;
        let Some((index, low)) = chars.next() else {
            return Error::value("fromhex() arg must contain an even number of hexadecimal digits");
        };
        out.push(high << 4 | value_of(low).ok_or_else(|| invalid(index))?);
    }
    Ok(out)
}
