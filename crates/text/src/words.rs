//! Tests runs of bytes a machine word at a time, with no loop for the short runs that most strings are.
//!
//! Invariant: a word holds only bytes of the run. A short run fills its word by repeating them.

const ONES: u64 = u64::MAX / 255;
const HIGH_BITS: u64 = ONES * 0x80;

/// The top bit of the first byte below `limit`, which is at most 128, and perhaps of later bytes.
#[inline(always)]
pub(crate) fn below(word: u64, limit: u8) -> u64 {
    word.wrapping_sub(ONES * u64::from(limit)) & !word & HIGH_BITS
}

/// Like [`below`], for the first byte that is `byte`.
#[inline(always)]
pub(crate) fn equal_to(word: u64, byte: u8) -> u64 {
    below(word ^ (ONES * u64::from(byte)), 1)
}

/// Two words that together hold every one of 1 to 16 bytes.
#[inline(always)]
fn ends(bytes: &[u8]) -> (u64, u64) {
    if let (Some(&first), Some(&last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        return (u64::from_le_bytes(first), u64::from_le_bytes(last));
    }
    let word = match (bytes.first_chunk(), bytes.last_chunk(), bytes) {
        (Some(&first), Some(&last), _) => {
            u64::from(u32::from_le_bytes(first)) | u64::from(u32::from_le_bytes(last)) << 32
        }
        (.., &[first, .., last]) => (u64::from(first) * ONES) << 16 | u64::from(bytes[1]) << 8 | u64::from(last),
        _ => u64::from(bytes[0]) * ONES,
    };
    (word, word)
}

/// Whether every byte is printable ASCII, and is neither `quote` nor a backslash.
#[inline(always)]
pub(crate) fn is_plain(bytes: &[u8], quote: u8) -> bool {
    #[inline(always)]
    fn faults(word: u64, quote: u8) -> u64 {
        (word | word.wrapping_add(ONES)) & HIGH_BITS | below(word, 0x20) | equal_to(word, quote) | equal_to(word, b'\\')
    }
    /// A test without branches lets the compiler use vector instructions.
    #[inline(never)]
    fn is_long_plain(bytes: &[u8], quote: u8) -> bool {
        let passes = |block: &[u8; 16]| {
            block
                .iter()
                .fold(true, |all, &byte| all & (byte.wrapping_sub(0x20) < 0x5F) & (byte != quote) & (byte != b'\\'))
        };
        bytes.as_chunks().0.iter().all(passes) && bytes.last_chunk().is_some_and(passes)
    }
    match bytes.len() {
        0 => true,
        1..=16 => {
            let (first, last) = ends(bytes);
            faults(first, quote) | faults(last, quote) == 0
        }
        _ => is_long_plain(bytes, quote),
    }
}

#[inline(always)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    #[inline(never)]
    fn is_long_ascii(bytes: &[u8]) -> bool {
        if bytes.len() > 128 {
            return bytes.is_ascii();
        }
        let last = bytes.last_chunk().map_or(0, |&last| u64::from_le_bytes(last));
        bytes.as_chunks().0.iter().fold(last, |bits, &word| bits | u64::from_le_bytes(word)) & HIGH_BITS == 0
    }
    match bytes.len() {
        0 => true,
        1..=16 => {
            let (first, last) = ends(bytes);
            (first | last) & HIGH_BITS == 0
        }
        _ => is_long_ascii(bytes),
    }
}

/// `a == b`, without a call if they are short.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    #[inline(always)]
    fn same_ends<const N: usize>(a: &[u8], b: &[u8]) -> bool {
        (a.first_chunk::<N>() == b.first_chunk()) & (a.last_chunk::<N>() == b.last_chunk())
    }
    match a.len() {
        length if length != b.len() => false,
        17.. => a == b,
        8.. => same_ends::<8>(a, b),
        4.. => same_ends::<4>(a, b),
        2.. => same_ends::<2>(a, b),
        _ => same_ends::<1>(a, b),
    }
}

/// How many bytes at the start are ASCII and no control characters; it may count too few near the end.
#[inline(always)]
pub(crate) fn printable_prefix(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&block) = bytes[length..].first_chunk() {
        let word = u64::from_le_bytes(block);
        match below(word, 0x20) | word & HIGH_BITS {
            0 => length += 8,
            found => return length + found.trailing_zeros() as usize / 8,
        }
    }
    length
}

/// The index of the first `byte` among at most 16.
#[inline(always)]
pub(crate) fn find_among_few(bytes: &[u8], byte: u8) -> Option<usize> {
    if bytes.len() < 8 {
        return bytes.iter().position(|&other| other == byte);
    }
    let (first, last) = ends(bytes);
    match (equal_to(first, byte), equal_to(last, byte)) {
        (0, 0) => None,
        (0, last) => Some(bytes.len() - 8 + last.trailing_zeros() as usize / 8),
        (first, _) => Some(first.trailing_zeros() as usize / 8),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_one_byte_is_noticed_at_any_place() {
        for (length, at) in (1..40).flat_map(|length| (0..length).map(move |at| (length, at))) {
            for byte in 0..=u8::MAX {
                let (plain, mut bytes) = (vec![b'a'; length], vec![b'a'; length]);
                bytes[at] = byte;
                assert_eq!(is_ascii(&bytes), byte < 0x80);
                assert_eq!(same(&bytes, &plain), byte == b'a');
                assert_eq!(is_plain(&bytes, b'"'), (0x20..0x7F).contains(&byte) && !b"\"\\".contains(&byte));
                if length <= 16 {
                    assert_eq!(find_among_few(&bytes, byte), Some(if byte == b'a' { 0 } else { at }));
                    assert_eq!(find_among_few(&plain, byte).is_some(), byte == b'a');
                }
            }
        }
    }
}
