//! The format-spec mini-language, and the parsers for `str.format` and `%` templates.
//!
//! Invariant: widths and precisions come from the program, so every allocation that depends on them is fallible.

mod float;
mod layout;
pub mod percent;
mod spec;
pub mod template;
mod values;

pub use float::{FloatRepr, FloatStyle, Notation, float_digits};
pub use layout::{Locale, Number};
pub use spec::{Align, Sign, Spec};
pub use values::{
    complex_repr, decimal, format_complex, format_float, format_int, format_small_int, format_str, small_digits,
};
