//! Single-byte codecs that a table of 256 code points defines.
//!
//! Invariant: [`UNMAPPED`] in a table marks a byte that stands for nothing.

use super::{Fault, fault, unencodable_run};
use crate::{Text, TextBuf};

pub const UNMAPPED: u32 = 0xFFFE;
pub const UNMAPPED_REASON: &str = "character maps to <undefined>";

/// Decodes `input` from `start`, looking each byte up in `table`.
pub fn decode_charmap(input: &[u8], start: usize, table: Text<'_>, out: &mut TextBuf) -> Result<usize, Fault> {
    let (mut block, mut start) = ([0; 128], start);
    if let Text::Ucs2(units) = table
        && let Some(units) = units.first_chunk::<256>()
    {
        for bytes in input[start..].chunks(block.len()) {
            let block = &mut block[..bytes.len()];
            (0..bytes.len()).for_each(|at| block[at] = units[usize::from(bytes[at])]);
            if block.contains(&(UNMAPPED as u16)) {
                break;
            }
            out.push_text(Text::Ucs2(block));
            start += bytes.len();
        }
    }
    for (index, &byte) in input.iter().enumerate().skip(start) {
        match table.get(byte.into()) {
            None | Some(UNMAPPED) => return fault(index, index + 1, UNMAPPED_REASON),
            Some(c) => out.push(c),
        }
    }
    Ok(input.len())
}

/// The inverse of a decoding table.
pub struct EncodingMap {
    narrow: [Option<u8>; 256],
    /// Sorted by code point.
    wide: Vec<(u32, u8)>,
}

impl EncodingMap {
    /// Where several bytes stand for one code point, the last is chosen.
    pub fn new(table: Text<'_>) -> Self {
        let mut map = Self { narrow: [None; 256], wide: Vec::new() };
        for (byte, c) in (0..=u8::MAX).zip(table).filter(|&(_, c)| c != UNMAPPED) {
            match map.narrow.get_mut(c as usize) {
                Some(slot) => *slot = Some(byte),
                None => map.wide.push((c, byte)),
            }
        }
        map.wide.sort_unstable_by_key(|&(c, byte)| (c, !byte));
        map.wide.dedup_by_key(|&mut (c, _)| c);
        map
    }

    #[inline]
    pub fn get(&self, c: u32) -> Option<u8> {
        match self.narrow.get(c as usize) {
            Some(&byte) => byte,
            None => self.wide.binary_search_by_key(&c, |&(c, _)| c).ok().map(|index| self.wide[index].1),
        }
    }

    /// The memory that the map takes, in bytes.
    pub fn size(&self) -> usize {
        size_of::<Self>() + size_of_val(&self.wide[..])
    }

    /// Encodes `text` from `start`.
    pub fn encode(&self, text: Text<'_>, start: usize, out: &mut Vec<u8>) -> Result<(), Fault> {
        for (index, c) in (start..).zip(text.slice(start..)) {
            out.push(
                self.get(c).ok_or_else(|| unencodable_run(text, index, UNMAPPED_REASON, |c| self.get(c).is_none()))?,
            );
        }
        Ok(())
    }
}
