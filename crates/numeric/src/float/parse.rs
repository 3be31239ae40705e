//! Reads a decimal float as `float(text)` does.
//!
//! Invariant: the result is the float nearest to the written value.

use crate::literal::{split_digits, split_sign, strip_prefix_ignoring_case, trim, without_underscores};

/// Parses ASCII text, which may have spaces around it and underscores between digits.
pub fn parse(text: &[u8]) -> Option<f64> {
    parse_bare(&without_underscores(trim(text), 10)?)
}

fn parse_bare(text: &[u8]) -> Option<f64> {
    str::from_utf8(text).ok()?.parse().ok()
}

/// What follows a leading name of infinity or NaN.
pub(crate) fn strip_special(text: &[u8]) -> Option<&[u8]> {
    [&b"infinity"[..], b"inf", b"nan"].iter().find_map(|name| strip_prefix_ignoring_case(text, name))
}

/// The longest float at the start of the text, and what follows it.
pub(crate) fn parse_prefix(text: &[u8]) -> Option<(f64, &[u8])> {
    let (_, unsigned) = split_sign(text);
    let rest = strip_special(unsigned).unwrap_or_else(|| {
        let (_, rest) = split_digits(unsigned, 10);
        let rest = rest.strip_prefix(b".").map_or(rest, |fraction| split_digits(fraction, 10).1);
        match strip_prefix_ignoring_case(rest, b"e").map(|exponent| split_digits(split_sign(exponent).1, 10)) {
            Some(([_, ..], after)) => after,
            _ => rest,
        }
    });
    Some((parse_bare(&text[..text.len() - rest.len()])?, rest))
}
