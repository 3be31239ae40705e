//! Two hexadecimal digits for each byte.
//!
//! Invariant: output is lowercase; input may be either case.

use super::with_capacity;
use crate::{Error, NoMemory, Text};

#[inline]
pub(crate) fn digits(byte: u8) -> [u8; 2] {
    [byte >> 4, byte & 15].map(|nibble| nibble + if nibble < 10 { b'0' } else { b'a' - 10 })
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
    let size = if separator.is_some() { group.unsigned_abs() } else { usize::MAX };
    let (head, rest) = data.split_at(if group > 0 { data.len() % size } else { 0 });
    for chunk in [head].into_iter().chain(rest.chunks(size)) {
        out.extend(separator.filter(|_| !out.is_empty()));
        out.extend(chunk.iter().flat_map(|&byte| digits(byte)));
    }
    Ok(out)
}

/// Decodes digits with nothing between them.
pub fn decode(text: &[u8]) -> Result<Vec<u8>, Error> {
    let (pairs, []) = text.as_chunks() else { return Error::value("Odd-length string") };
    let mut out = with_capacity(pairs.len())?;
    for &pair in pairs {
        let Some(byte) = byte_of(pair) else { return Error::value("Non-hexadecimal digit found") };
        out.push(byte);
    }
    Ok(out)
}

/// Decodes pairs of digits that may have spaces between them, as `bytes.fromhex` does.
pub fn decode_spaced(text: Text<'_>) -> Result<Vec<u8>, Error> {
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
