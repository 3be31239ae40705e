//! Reads the generated tables.
//!
//! Invariant: a table is an array of little-endian rows, all of one size.

/// Declares a static that holds a file of the data folder.
macro_rules! table {
    ($name:ident, $file:literal) => {
        static $name: &[u8] = include_bytes!(concat!("../../data/", $file, ".bin"));
    };
}
pub(super) use table;

#[inline]
pub(super) fn u16_at(table: &[u8], index: usize) -> u16 {
    u16::from_le_bytes(table.as_chunks().0[index])
}

#[inline]
pub(super) fn u32_at(table: &[u8], index: usize) -> u32 {
    u32::from_le_bytes(table.as_chunks().0[index])
}

/// The value for `c` in a trie: the number of each block of 128 code points, then the values in each distinct block.
#[inline]
pub(super) fn look_up(trie: &[u8], c: u32) -> usize {
    const BLOCKS: usize = 0x11_0000 >> 7;
    let c = c.min(crate::MAX_CHAR) as usize;
    u16_at(trie, BLOCKS + (usize::from(u16_at(trie, c >> 7)) << 7 | c & 127)).into()
}
