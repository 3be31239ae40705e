//! The properties of characters, and the tables for ASCII that the headers' macros read.

use krait_text::unicode::{self, Case};

use crate::prelude::*;

macro_rules! tables {
    ($($name:ident: [$entry:ty; $length:literal] = |$byte:ident| $value:expr;)*) => {$(
        #[unsafe(no_mangle)]
        static $name: [$entry; $length] = {
            let (mut table, mut index) = ([0; $length], 0);
            while index < $length {
                let $byte = index as u8;
                table[index] = $value;
                index += 1;
            }
            table
        };
    )*};
}

tables! {
    _Py_ascii_whitespace: [u8; 128] = |byte| matches!(byte, 9..=13 | 0x1c..=0x20) as u8;
    _Py_ctype_tolower: [u8; 256] = |byte| byte.to_ascii_lowercase();
    _Py_ctype_toupper: [u8; 256] = |byte| byte.to_ascii_uppercase();
    _Py_ctype_table: [u32; 256] = |byte| byte.is_ascii_lowercase() as u32
        | (byte.is_ascii_uppercase() as u32) << 1
        | (byte.is_ascii_digit() as u32) << 2
        | (matches!(byte, 9..=13 | b' ') as u32) << 3
        | (byte.is_ascii_hexdigit() as u32) << 4;
}

#[unsafe(no_mangle)]
static Py_hexdigits: Shared<Chars> = Shared(c"0123456789abcdef".as_ptr());

api! {
    fn _PyUnicode_IsAlpha(c: u32) -> bool { unicode::is_alpha(c) }
    fn _PyUnicode_IsDecimalDigit(c: u32) -> bool { unicode::is_decimal(c) }
    fn _PyUnicode_IsDigit(c: u32) -> bool { unicode::is_digit(c) }
    fn _PyUnicode_IsNumeric(c: u32) -> bool { unicode::is_numeric(c) }
    fn _PyUnicode_IsLowercase(c: u32) -> bool { unicode::is_lower(c) }
    fn _PyUnicode_IsUppercase(c: u32) -> bool { unicode::is_upper(c) }
    fn _PyUnicode_IsTitlecase(c: u32) -> bool { unicode::is_upper_or_title(c) && !unicode::is_upper(c) }
    fn _PyUnicode_IsWhitespace(c: u32) -> bool { unicode::is_space(c) }
    fn _PyUnicode_IsLinebreak(c: u32) -> bool { unicode::is_line_break(c) }
    fn _PyUnicode_IsPrintable(c: u32) -> bool { unicode::is_printable(c) }
    fn _PyUnicode_ToLowercase(c: u32) -> u32 { Case::Lower.map(c) }
    fn _PyUnicode_ToUppercase(c: u32) -> u32 { Case::Upper.map(c) }
    fn _PyUnicode_ToTitlecase(c: u32) -> u32 { Case::Title.map(c) }
    fn _PyUnicode_ToDecimalDigit(c: u32) -> c_int { unicode::decimal_value(c).map_or(-1, c_int::from) }
    fn _PyUnicode_ToDigit(c: u32) -> c_int { unicode::digit_value(c).map_or(-1, c_int::from) }
}
