//! The encodings that switch between character sets: the ISO 2022 family, and HZ.
//!
//! Invariant: a set of two-byte characters is read from the table of the EUC encoding that holds it, in which its bytes
//! have their top bits set.

use krait_object::prelude::*;

use super::scheme::Step;
use super::table::{self, Table, key_of};

const ESC: u8 = 0x1B;
const SHIFT_OUT: u8 = 0x0E;
const SHIFT_IN: u8 = 0x0F;

/// A set goes by the last byte of the escape sequence that selects it, with this bit if it has two bytes a character.
const WIDE: u8 = 0x80;
const ASCII: u8 = b'B';
const ROMAN: u8 = b'J';
const KATAKANA: u8 = b'I';
const LATIN: u8 = b'A';
const GREEK: u8 = b'F';
const JIS_1978: u8 = b'@' | WIDE;
const GB_2312: u8 = b'A' | WIDE;
const JIS_0208: u8 = b'B' | WIDE;
const KS_1001: u8 = b'C' | WIDE;
const JIS_0212: u8 = b'D' | WIDE;
const JIS_2000: u8 = b'O' | WIDE;
const JIS_PLANE_2: u8 = b'P' | WIDE;
const JIS_2004: u8 = b'Q' | WIDE;

/// Which sets are selected.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct State {
    /// For normal text, for shifted text, and for single shifts; zero is ASCII.
    pub sets: [u8; 3],
    pub shifted: bool,
}

/// One of the ISO 2022 encodings: the sets that it has, in the order in which encoding tries them.
#[derive(Clone, Copy)]
pub struct Variant(&'static [u8]);

impl Variant {
    pub fn named(name: &str) -> Option<Self> {
        Some(Self(match name {
            "iso2022_kr" => &[KS_1001],
            "iso2022_jp" => &[JIS_0208, ROMAN, JIS_1978],
            "iso2022_jp_1" => &[JIS_0208, JIS_0212, ROMAN, JIS_1978],
            "iso2022_jp_2" => &[JIS_0208, JIS_0212, KS_1001, GB_2312, ROMAN, JIS_1978, LATIN, GREEK],
            "iso2022_jp_2004" => &[JIS_0208, JIS_2004, JIS_PLANE_2],
            "iso2022_jp_3" => &[JIS_0208, JIS_2000, JIS_PLANE_2],
            "iso2022_jp_ext" => &[JIS_0208, JIS_0212, ROMAN, KATAKANA, JIS_1978],
            _ => return None,
        }))
    }

    /// The Korean encoding shifts between two sets instead of selecting one after another.
    fn shifts(self) -> bool {
        self.0 == [KS_1001]
    }

    /// The table of a wide set, and the bits that its keys have beyond the two bytes.
    fn table(self, set: u8) -> Option<(&'static Table, u32)> {
        let name = match set {
            JIS_1978 | JIS_0208 | JIS_0212 => "euc_jp",
            GB_2312 => "gb2312",
            KS_1001 => "euc_kr",
            JIS_2000 | JIS_PLANE_2 if self.0.contains(&JIS_2000) => "euc_jisx0213",
            JIS_2004 | JIS_PLANE_2 => "euc_jis_2004",
            _ => return None,
        };
        Some((table::named(name)?, if matches!(set, JIS_0212 | JIS_PLANE_2) { 0x8F_8080 } else { 0x8080 }))
    }

    /// The set in which two code points can be one character.
    fn set_with_pairs(self) -> Option<u8> {
        self.0.iter().copied().find(|set| matches!(*set, JIS_2000 | JIS_2004))
    }

    pub fn table_with_pairs(self) -> Option<&'static Table> {
        Some(self.table(self.set_with_pairs()?)?.0)
    }

    /// The code of a character in a set, and the number of code points that it covers.
    fn code_in(self, set: u8, c: u32, next: Option<u32>) -> Option<(u16, usize)> {
        match (set, c) {
            (ROMAN, 0xA5) => Some((0x5C, 1)),
            (ROMAN, 0x203E) => Some((0x7E, 1)),
            (KATAKANA, 0xFF61..=0xFF9F) => Some(((c - 0xFF40) as u16, 1)),
            _ => {
                let (table, bits) = self.table(set)?;
                let (key, count) = table.key_for(c, next)?;
                (key & 0xFF_8080 == bits && has_row(set, (key >> 8) as u8 & 0x7F))
                    .then_some((key as u16 & 0x7F7F, count))
            }
        }
    }

    /// Encodes one character, and returns the number of code points that it took.
    pub fn encode(self, state: &mut State, c: u32, next: Option<u32>, out: &mut Vec<u8>) -> Option<usize> {
        if c < 0x80 {
            Self::finish(state, out);
            out.push(c as u8);
            return Some(1);
        }
        let try_set = |set| Some((set, self.code_in(set, c, next)?));
        let as_pair = self.set_with_pairs().and_then(try_set).filter(|(_, (_, count))| *count == 2);
        let (set, (code, count)) = as_pair.or_else(|| self.0.iter().copied().find_map(try_set))?;
        if std::mem::replace(&mut state.sets[usize::from(self.shifts())], set) != set {
            let introducer: &[u8] = match set {
                _ if self.shifts() => b"$)",
                JIS_0208 => b"$",
                WIDE.. => b"$(",
                _ => b"(",
            };
            out.extend([&[ESC], introducer, &[set & !WIDE]].concat());
        }
        if self.shifts() && !std::mem::replace(&mut state.shifted, true) {
            out.push(SHIFT_OUT);
        }
        out.extend(&code.to_be_bytes()[usize::from(set < WIDE)..]);
        Some(count)
    }

    /// Returns to ASCII.
    pub fn finish(state: &mut State, out: &mut Vec<u8>) {
        out.extend(std::mem::take(&mut state.shifted).then_some(SHIFT_IN));
        if std::mem::take(&mut state.sets[0]) != 0 {
            out.extend(b"\x1B(B");
        }
    }

    /// Decodes the character or the escape sequence at the start of `input`, which is not empty.
    pub fn decode(self, state: &mut State, input: &[u8], out: &mut TextBuf) -> Step {
        let set = state.sets[usize::from(state.shifted)];
        let (c, length) = match (input, set) {
            ([ESC], _) => return Step::Incomplete,
            ([ESC, b'(' | b')' | b'$' | b'.' | b'&', ..], _) => return self.select(state, input),
            ([ESC, b'N', rest @ ..], _) if self.0.contains(&LATIN) => {
                let Some(&byte) = rest.first() else { return Step::Incomplete };
                let Some(c) = single_shift(state.sets[2], byte) else { return Step::Illegal(3) };
                (c, 3)
            }
            // Another kind of escape sequence passes through whole.
            ([ESC, rest @ ..], _) => {
                let length = rest.iter().position(ends_escape).map_or(input.len(), |last| last + 2);
                out.push_text(Text::Latin1(&input[..length]));
                return Step::Took(length);
            }
            ([shift @ (SHIFT_IN | SHIFT_OUT), ..], _) if self.shifts() => {
                state.shifted = *shift == SHIFT_OUT;
                return Step::Took(1);
            }
            ([control @ ..=0x1F, ..], _) => {
                state.shifted &= *control != b'\n';
                (u32::from(*control), 1)
            }
            ([] | [0x80..=0xFF, ..], _) => return Step::Illegal(1),
            ([_], WIDE..) => return Step::Incomplete,
            ([first, second @ ..0x80, ..], WIDE..) if has_row(set, *first) => {
                let found = self
                    .table(set)
                    .is_some_and(|(table, bits)| table.push_text(key_of(&[*first, *second]) | bits, out));
                return if found { Step::Took(2) } else { Step::Illegal(2) };
            }
            (_, WIDE..) => return Step::Illegal(2),
            ([b'\\', ..], ROMAN) => (0xA5, 1),
            ([b'~', ..], ROMAN) => (0x203E, 1),
            ([byte, ..], 0 | ROMAN) => (u32::from(*byte), 1),
            ([byte @ 0x21..=0x5F, ..], KATAKANA) => (0xFF40 + u32::from(*byte), 1),
            _ => return Step::Illegal(1),
        };
        out.push(c);
        Step::Took(length)
    }

    fn select(self, state: &mut State, input: &[u8]) -> Step {
        // JIS X 0208 of 1990 has an announcement before it.
        let start = if input.starts_with(b"\x1B&@") && self.0.contains(&JIS_0208) { 3 } else { 0 };
        let Some(last) = input.iter().take(16).skip(start).position(ends_escape) else {
            return if input.len() < 16 { Step::Incomplete } else { Step::Illegal(1) };
        };
        let length = start + last + 1;
        let (slot, set) = match input[start..length] {
            [ESC, b'$', set] | [ESC, b'$', b'(', set] => (0, set | WIDE),
            [ESC, b'$', b')', set] => (1, set | WIDE),
            [ESC, b'(', set] => (0, set),
            [ESC, b')', set] => (1, set),
            [ESC, b'.', set] if self.0.contains(&LATIN) => (2, set),
            _ => return Step::Illegal(length),
        };
        if set != ASCII && !self.0.contains(&set) {
            return Step::Illegal(length);
        }
        state.sets[slot] = if set == ASCII { 0 } else { set };
        Step::Took(length)
    }
}

/// Whether a wide set has characters with this first byte. EUC fills the gaps in the second plane with JIS X 0212.
fn has_row(set: u8, first: u8) -> bool {
    match first.wrapping_sub(0x20) {
        1 | 3..=5 | 8 | 12..=15 | 78..=94 => true,
        row => set != JIS_PLANE_2 && (1..=94).contains(&row),
    }
}

fn ends_escape(byte: &u8) -> bool {
    matches!(byte, b'@'..=b'Z')
}

/// The character in the upper half of ISO 8859-1 or ISO 8859-7.
fn single_shift(set: u8, byte: u8) -> Option<u32> {
    let upper = u32::from(byte) | 0x80;
    match (set, upper) {
        _ if !byte.is_ascii() => None,
        (0, _) => Some(byte.into()),
        (LATIN, _) | (GREEK, ..=0xA0 | 0xA3 | 0xA6..=0xA9 | 0xAB..=0xAD | 0xB0..=0xB3 | 0xB7 | 0xBB | 0xBD) => {
            Some(upper)
        }
        (GREEK, 0xA1 | 0xA2) => Some(0x2018 + upper - 0xA1),
        (GREEK, 0xAF) => Some(0x2015),
        (GREEK, 0xB4..=0xD1 | 0xD3..=0xFE) => Some(0x2D0 + upper),
        _ => None,
    }
}

/// Encodes one character in HZ, which brackets GB 2312 between `~{` and `~}`.
pub fn encode_hz(state: &mut State, c: u32, out: &mut Vec<u8>) -> Option<usize> {
    if c < 0x80 {
        finish_hz(state, out);
        out.extend(std::iter::repeat_n(c as u8, 1 + usize::from(c == b'~'.into())));
    } else {
        let (code, _) = Variant(&[]).code_in(GB_2312, c, None)?;
        if !std::mem::replace(&mut state.shifted, true) {
            out.extend(b"~{");
        }
        out.extend(code.to_be_bytes());
    }
    Some(1)
}

pub fn finish_hz(state: &mut State, out: &mut Vec<u8>) {
    if std::mem::take(&mut state.shifted) {
        out.extend(b"~}");
    }
}

pub fn decode_hz(state: &mut State, input: &[u8], out: &mut TextBuf) -> Step {
    match (input, state.shifted) {
        ([b'~', b'~', ..], false) => out.push(b'~'.into()),
        ([b'~', b'\n', ..], false) => {}
        ([b'~', b'{', ..], false) | ([b'~', b'}', ..], true) => state.shifted = !state.shifted,
        ([b'~'], _) | ([..0x80], true) => return Step::Incomplete,
        ([b'~', ..], _) => return Step::Illegal(1),
        ([byte @ ..0x80, ..], false) => {
            out.push(u32::from(*byte));
            return Step::Took(1);
        }
        ([..0x80, ..0x80, ..], true)
            if table::named("gb2312").is_some_and(|table| table.push_text(key_of(&input[..2]) | 0x8080, out)) => {}
        _ => return Step::Illegal(1),
    }
    Step::Took(2)
}
