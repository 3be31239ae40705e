//! Encodings of bytes as ASCII text.
//!
//! Invariant: a failure is an [`crate::Error::Value`] with Python's message, or a lack of memory.

pub mod base64;
pub mod hex;
pub mod quoted;
pub mod uu;

use crate::NoMemory;

fn with_capacity(capacity: usize) -> Result<Vec<u8>, NoMemory> {
    let mut out = Vec::new();
    out.try_reserve_exact(capacity)?;
    Ok(out)
}

/// The four groups of six bits in up to three bytes, padded with zeros.
#[inline]
fn sextets(group: &[u8]) -> [u8; 4] {
    let byte = |index: usize| group.get(index).copied().unwrap_or(0);
    let bits = u32::from_be_bytes([0, byte(0), byte(1), byte(2)]);
    [18, 12, 6, 0].map(|shift| (bits >> shift) as u8 & 63)
}

/// The three bytes that four groups of six bits make.
#[inline]
fn octets(sextets: [u8; 4]) -> [u8; 3] {
    let [_, bytes @ ..] = sextets.into_iter().fold(0, |bits, sextet| bits << 6 | u32::from(sextet)).to_be_bytes();
    bytes
}
