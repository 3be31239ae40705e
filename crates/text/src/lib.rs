//! Algorithms on code points and bytes that need no Python objects.
//!
//! Invariant: a code point is any number up to [`MAX_CHAR`], lone surrogates included.
#![forbid(unsafe_code)]

mod alphabet;
mod buf;
pub mod edit;
mod error;
pub mod format;
mod repr;
pub mod search;
pub mod split;
pub mod unicode;
mod unit;
mod view;

pub use alphabet::{Alphabet, Recase, is_identifier, recase_ascii};
pub use error::Error;
pub use buf::{NoMemory, TextBuf};
pub use repr::{bytes_repr, escape_non_ascii, push_escape, push_escaped, repr};
pub use unit::Unit;
pub use view::{Chars, Text};

/// The greatest code point.
pub const MAX_CHAR: u32 = 0x10_FFFF;

/// Whether `c` is one of the code points that UTF-16 reserves for pairs.
#[inline]
pub const fn is_surrogate(c: u32) -> bool {
    c & !0x7FF == 0xD800
}
