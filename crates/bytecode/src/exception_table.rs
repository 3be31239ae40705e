//! Reads and writes `co_exceptiontable`.
//!
//! Invariant: an entry is four big-endian varints of six bits a byte (start, length, target, depth and lasti), and
//! only an entry's first byte has its top bit set. The table counts two-byte units; this interface counts bytes.

use crate::Malformed;

const ENTRY_START: u8 = 0x80;
const CONTINUES: u8 = 0x40;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub start: u32,
    /// Exclusive.
    pub end: u32,
    pub target: u32,
    /// How many stack items survive the unwinding.
    pub depth: u32,
    /// Whether the offset of the raising instruction is pushed beneath the exception.
    pub push_lasti: bool,
}

/// Appends `entry` to `table`.
pub fn write(table: &mut Vec<u8>, entry: Entry) {
    let first = table.len();
    let length = entry.end.saturating_sub(entry.start);
    for value in [entry.start / 2, length / 2, entry.target / 2, entry.depth << 1 | u32::from(entry.push_lasti)] {
        for shift in [30, 24, 18, 12, 6] {
            if value >> shift != 0 {
                table.push((value >> shift) as u8 & 0x3F | CONTINUES);
            }
        }
        table.push(value as u8 & 0x3F);
    }
    table[first] |= ENTRY_START;
}

/// The entries of `table`; an error ends the iteration.
pub fn entries(mut table: &[u8]) -> impl Iterator<Item = Result<Entry, Malformed>> + Clone {
    std::iter::from_fn(move || {
        if table.is_empty() {
            return None;
        }
        let entry = read_entry(&mut table);
        if entry.is_none() {
            table = &[];
        }
        Some(entry.ok_or(Malformed("malformed exception table")))
    })
}

/// The entry that covers the instruction at `offset`.
pub fn find(table: &[u8], offset: u32) -> Result<Option<Entry>, Malformed> {
    entries(table).find(|entry| entry.map_or(true, |entry| (entry.start..entry.end).contains(&offset))).transpose()
}

fn read_entry(table: &mut &[u8]) -> Option<Entry> {
    let start = read_varint(table)?.checked_mul(2)?;
    let end = start.checked_add(read_varint(table)?.checked_mul(2)?)?;
    let target = read_varint(table)?.checked_mul(2)?;
    let packed = read_varint(table)?;
    Some(Entry { start, end, target, depth: packed >> 1, push_lasti: packed & 1 != 0 })
}

fn read_varint(table: &mut &[u8]) -> Option<u32> {
    let mut value = 0u32;
    loop {
        let byte = *table.split_off_first()?;
        value = value.checked_mul(64)? | u32::from(byte & 0x3F);
        if byte & CONTINUES == 0 {
            return Some(value);
        }
    }
}
