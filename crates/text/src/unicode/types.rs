//! The character properties and case mappings that string methods use.
//!
//! Invariant: a row holds 16 bits of flags, a digit value and four mappings. An even mapping is twice the distance to
//! the mapped code point; an odd one is twice the number of an expansion, plus one.

use super::table::{look_up, table, u16_at, u32_at};

table!(INDEX, "type_index");
table!(TYPES, "types");
table!(EXPANSIONS, "case_expansions");

const ALPHA: u16 = 1 << 0;
const DECIMAL: u16 = 1 << 1;
const DIGIT: u16 = 1 << 2;
const NUMERIC: u16 = 1 << 3;
const LOWER: u16 = 1 << 4;
const UPPER: u16 = 1 << 5;
const TITLE: u16 = 1 << 6;
const SPACE: u16 = 1 << 7;
const PRINTABLE: u16 = 1 << 8;
const IDENTIFIER_START: u16 = 1 << 9;
const IDENTIFIER_CONTINUE: u16 = 1 << 10;
const CASED: u16 = 1 << 11;
const CASE_IGNORABLE: u16 = 1 << 12;

#[inline]
fn row(c: u32) -> &'static [u8; 20] {
    &TYPES.as_chunks().0[look_up(INDEX, c)]
}

fn has_any(c: u32, flags: u16) -> bool {
    u16_at(row(c), 0) & flags != 0
}

/// Declares predicates, each from its ASCII members and its flags.
macro_rules! predicates {
    ($($name:ident: $ascii:pat => $flags:expr;)*) => {$(
        #[inline]
        pub fn $name(c: u32) -> bool {
            if c < 0x80 { matches!(c as u8, $ascii) } else { has_any(c, $flags) }
        }
    )*};
}

predicates! {
    is_alpha: b'a'..=b'z' | b'A'..=b'Z' => ALPHA;
    is_alnum: b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' => ALPHA | DECIMAL | DIGIT | NUMERIC;
    is_decimal: b'0'..=b'9' => DECIMAL;
    is_digit: b'0'..=b'9' => DIGIT;
    is_numeric: b'0'..=b'9' => NUMERIC;
    is_lower: b'a'..=b'z' => LOWER;
    is_upper: b'A'..=b'Z' => UPPER;
    is_upper_or_title: b'A'..=b'Z' => UPPER | TITLE;
    is_space: 9..=13 | 0x1C..=0x20 => SPACE;
    is_printable: 0x20..=0x7E => PRINTABLE;
    is_identifier_start: b'a'..=b'z' | b'A'..=b'Z' | b'_' => IDENTIFIER_START;
    is_identifier_continue: b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' => IDENTIFIER_CONTINUE;
    is_cased: b'a'..=b'z' | b'A'..=b'Z' => CASED;
    is_case_ignorable: b'\'' | b'.' | b':' | b'^' | b'`' => CASE_IGNORABLE;
}

#[inline]
pub fn is_line_break(c: u32) -> bool {
    matches!(c, 0x0A..=0x0D | 0x1C..=0x1E | 0x85 | 0x2028 | 0x2029)
}

/// The value of a decimal digit of any script.
#[inline]
pub fn decimal_value(c: u32) -> Option<u8> {
    if c < 0x80 { is_decimal(c).then(|| c as u8 - b'0') } else { digit_value(c).filter(|_| is_decimal(c)) }
}

/// The value of a digit, including such as superscripts.
pub fn digit_value(c: u32) -> Option<u8> {
    is_digit(c).then(|| row(c)[2])
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    Lower,
    Upper,
    Title,
    Fold,
}

impl Case {
    /// The full mapping of `c`: its first code point, then up to two more, padded with zeros.
    #[inline]
    pub fn expand(self, c: u32) -> [u32; 3] {
        let mapping = u32_at(row(c), 1 + self as usize).cast_signed();
        if mapping & 1 == 0 {
            [c.wrapping_add_signed(mapping >> 1), 0, 0]
        } else {
            [0, 1, 2].map(|part| u32_at(EXPANSIONS, (mapping >> 1) as usize * 3 + part))
        }
    }

    /// The first code point of the full mapping of `c`.
    #[inline]
    pub fn map(self, c: u32) -> u32 {
        if c < 0x80 { self.map_ascii(c as u8).into() } else { self.expand(c)[0] }
    }

    #[inline]
    pub fn map_ascii(self, byte: u8) -> u8 {
        match self {
            Case::Lower | Case::Fold => byte.to_ascii_lowercase(),
            Case::Upper | Case::Title => byte.to_ascii_uppercase(),
        }
    }
}
