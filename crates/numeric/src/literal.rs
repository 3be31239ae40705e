//! The lexical rules that `int()`, `float()` and `complex()` share.
//!
//! Invariant: input is ASCII; callers first map other digits and spaces to it.

use std::borrow::Cow;

pub(crate) fn trim(mut text: &[u8]) -> &[u8] {
    while let [b' ' | b'\t'..=b'\r', rest @ ..] | [rest @ .., b' ' | b'\t'..=b'\r'] = text {
        text = rest;
    }
    text
}

/// Whether the text starts with a minus, and what follows any sign.
pub(crate) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [sign @ (b'+' | b'-'), rest @ ..] => (*sign == b'-', rest),
        _ => (false, text),
    }
}

/// Splits off the leading digits of a radix.
pub(crate) fn split_digits(text: &[u8], radix: u32) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|&&byte| char::from(byte).is_digit(radix)).count())
}

pub(crate) fn strip_prefix_ignoring_case<'a>(text: &'a [u8], prefix: &[u8]) -> Option<&'a [u8]> {
    text.split_at_checked(prefix.len()).filter(|(head, _)| head.eq_ignore_ascii_case(prefix)).map(|(_, rest)| rest)
}

/// Removes underscores, or returns `None` if one is not between two digits.
pub(crate) fn without_underscores(text: &[u8], radix: u32) -> Option<Cow<'_, [u8]>> {
    if !text.contains(&b'_') {
        return Some(Cow::Borrowed(text));
    }
    let is_digit = |at: usize| text.get(at).is_some_and(|&byte| char::from(byte).is_digit(radix));
    let well_placed = (0..text.len()).all(|at| text[at] != b'_' || (is_digit(at.wrapping_sub(1)) && is_digit(at + 1)));
    well_placed.then(|| text.iter().copied().filter(|&byte| byte != b'_').collect())
}
