//! Reads a complex number as `complex(text)` does.
//!
//! Invariant: whatever `repr` writes reads back with the same parts, signed zeros included.

use super::Complex;
use crate::float::parse::parse_prefix;
use crate::literal::{split_sign, trim, without_underscores};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    MisplacedUnderscore,
    Malformed,
}

/// Parses ASCII text, which may have spaces and one pair of parentheses around it.
pub fn parse(text: &[u8]) -> Result<Complex, ParseError> {
    let text = without_underscores(text, 10).ok_or(ParseError::MisplacedUnderscore)?;
    let text = match trim(&text) {
        [b'(', inner @ .., b')'] => trim(inner),
        bare => bare,
    };
    let number = match parse_prefix(text) {
        Some((re, [])) => Some(re.into()),
        Some((re, rest @ [b'+' | b'-', ..])) => parse_imaginary(rest).map(|im| Complex::new(re, im)),
        _ => parse_imaginary(text).map(|im| Complex::new(0.0, im)),
    };
    number.ok_or(ParseError::Malformed)
}

fn parse_imaginary(text: &[u8]) -> Option<f64> {
    let (value, rest) = parse_prefix(text).unwrap_or_else(|| {
        let (negative, rest) = split_sign(text);
        (if negative { -1.0 } else { 1.0 }, rest)
    });
    rest.eq_ignore_ascii_case(b"j").then_some(value)
}
