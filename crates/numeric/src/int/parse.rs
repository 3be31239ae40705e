//! Reads an integer as `int(text, base)` does.
//!
//! Invariant: the digit limit is checked before any work that grows faster than the text.

use crate::literal::{split_digits, split_sign, trim, without_underscores};
use crate::{IBig, UBig};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ParseError {
    Invalid,
    /// The text has this many digits, which is over the limit.
    TooManyDigits(usize),
}

/// The value of text that is nothing but a few decimal digits.
#[inline]
pub fn parse_short_decimal(text: &[u8]) -> Option<i64> {
    let push = |value: i64, byte: &u8| byte.is_ascii_digit().then(|| value * 10 + i64::from(byte - b'0'));
    (1..=i64::MAX.ilog10() as usize).contains(&text.len()).then(|| text.iter().try_fold(0, push))?
}

/// Parses ASCII text in a base from 2 to 36, or 0 to go by its prefix. Bases that are not powers
/// of two accept at most `max_digits` digits, unless that is 0.
pub fn parse(text: &[u8], base: u32, max_digits: usize) -> Result<IBig, ParseError> {
    if base == 1 || base > 36 {
        return Err(ParseError::Invalid);
    }
    let (negative, unsigned) = split_sign(trim(text));
    let prefixed = match unsigned {
        [b'0', b'b' | b'B', rest @ ..] => Some((2, rest)),
        [b'0', b'o' | b'O', rest @ ..] => Some((8, rest)),
        [b'0', b'x' | b'X', rest @ ..] => Some((16, rest)),
        _ => None,
    };
    let (radix, body) = match prefixed {
        Some((radix, rest)) if base == 0 || base == radix => (radix, rest.strip_prefix(b"_").unwrap_or(rest)),
        _ => (if base == 0 { 10 } else { base }, unsigned),
    };
    let body = without_underscores(body, radix).ok_or(ParseError::Invalid)?;
    let (digits @ [first, ..], []) = split_digits(&body, radix) else { return Err(ParseError::Invalid) };
    if !radix.is_power_of_two() && max_digits != 0 && digits.len() > max_digits {
        return Err(ParseError::TooManyDigits(digits.len()));
    }
    let digits = str::from_utf8(digits).map_err(|_| ParseError::Invalid)?;
    let magnitude = match u64::from_str_radix(digits, radix) {
        Ok(small) => small.into(),
        Err(_) => UBig::from_str_radix(digits, radix).map_err(|_| ParseError::Invalid)?,
    };
    let looks_octal = base == 0 && radix == 10 && *first == b'0' && !magnitude.is_zero();
    if looks_octal {
        return Err(ParseError::Invalid);
    }
    Ok(if negative { -magnitude } else { magnitude.into() })
}
