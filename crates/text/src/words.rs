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

/// Not zero if some byte is not printable ASCII, or is one of two others.
#[inline(always)]
pub(crate) fn needs_escape(word: u64, first: u8, second: u8) -> u64 {
    (word | word.wrapping_add(ONES)) & HIGH_BITS | below(word, 0x20) | equal_to(word, first) | equal_to(word, second)
}

/// Two words that together hold every one of 1 to 16 bytes.
#[inline(always)]
fn ends(bytes: &[u8]) -> [u64; 2] {
    if let Some((&first, &last)) = bytes.first_chunk().zip(bytes.last_chunk()) {
        return [first, last].map(u64::from_le_bytes);
    }
    let [low, high] = match bytes.first_chunk().zip(bytes.last_chunk()) {
        Some((&first, &last)) => [first, last],
        None => [[bytes[0], bytes[bytes.len() / 2], bytes[bytes.len() - 1], bytes[0]]; 2],
    };
    [u64::from(u32::from_le_bytes(low)) | u64::from(u32::from_le_bytes(high)) << 32; 2]
}

/// Whether `test` gives zero for words that together hold all the bytes.
#[inline(always)]
pub(crate) fn none_of(bytes: &[u8], test: impl Fn(u64) -> u64) -> bool {
    let of_ends = |bytes: &[u8]| {
        let [first, last] = ends(bytes);
        test(first) | test(last) == 0
    };
    match bytes.len() {
        0 => true,
        1..=16 => of_ends(bytes),
        length => bytes.as_chunks::<16>().0.iter().all(|block| of_ends(block)) && of_ends(&bytes[length - 16..]),
    }
}

#[inline]
pub fn is_ascii(bytes: &[u8]) -> bool {
    if bytes.len() > 128 { bytes.is_ascii() } else { none_of(bytes, |word| word & HIGH_BITS) }
}

/// `a == b`, without a call if they are short.
#[inline(always)]
pub fn same(a: &[u8], b: &[u8]) -> bool {
    match a.len() {
        length if length != b.len() => false,
        1..=16 => ends(a) == ends(b),
        _ => a == b,
    }
}

/// The index of the first `byte` among at most 16.
#[inline(always)]
pub(crate) fn find_among_few(bytes: &[u8], byte: u8) -> Option<usize> {
    if bytes.len() < 8 {
        return bytes.iter().position(|&other| other == byte);
    }
    match ends(bytes).map(|word| equal_to(word, byte)) {
        [0, 0] => None,
        [0, last] => Some(bytes.len() - 8 + last.trailing_zeros() as usize / 8),
        [first, _] => Some(first.trailing_zeros() as usize / 8),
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
                let is_plain = (0x20..0x7F).contains(&byte) && !b"'/".contains(&byte);
                assert_eq!(none_of(&bytes, |word| needs_escape(word, b'\'', b'/')), is_plain);
                if length <= 16 {
                    assert_eq!(find_among_few(&bytes, byte), Some(if byte == b'a' { 0 } else { at }));
                    assert_eq!(find_among_few(&plain, byte).is_some(), byte == b'a');
                }
            }
        }
    }
}
