//! Algorithms on code points and bytes that need no Python objects.
//!
//! Invariant: a code point is any number up to [`MAX_CHAR`], lone surrogates included.
#![forbid(unsafe_code)]

mod alphabet;
pub mod binary;
mod buf;
pub mod codec;
pub mod edit;
mod error;
pub mod format;
pub mod json;
mod repr;
pub mod search;
pub mod split;
pub mod unicode;
mod unit;
mod view;
pub mod words;

pub use alphabet::{Alphabet, Recase, is_identifier, recase_ascii};
pub use buf::{NoMemory, TextBuf};
pub use error::Error;
pub use repr::{bytes_repr, escape_non_ascii, push_escape, push_escaped, push_repr, repr};
pub use unit::Unit;
pub use view::{Chars, Text};

/// The greatest code point.
pub const MAX_CHAR: u32 = 0x10_FFFF;

/// Whether `c` is one of the code points that UTF-16 reserves for pairs.
#[inline]
pub const fn is_surrogate(c: u32) -> bool {
    c & !0x7FF == 0xD800
}

/// The code point that a UTF-16 pair stands for.
#[inline]
pub const fn join_surrogates(high: u32, low: u32) -> u32 {
    0x1_0000 + ((high & 0x3FF) << 10 | low & 0x3FF)
}

/// The UTF-16 pair for `c`, if it needs one.
#[inline]
pub fn split_surrogates(c: u32) -> Option<[u32; 2]> {
    c.checked_sub(0x1_0000).map(|offset| [0xD800 | offset >> 10, 0xDC00 | offset & 0x3FF])
}
