//! `float.hex` and `float.fromhex`.
//!
//! Invariant: reading what was written gives the same float back.

use super::parse::{parse, strip_special};
use super::{compose, decompose};
use crate::literal::{split_digits, split_sign, strip_prefix_ignoring_case, trim};
use crate::{Error, Result};

const INVALID: Error = Error::Value("invalid hexadecimal floating-point string");

pub fn to_hex(value: f64) -> String {
    let sign = if value.is_sign_negative() { "-" } else { "" };
    if value.is_nan() {
        "nan".to_owned()
    } else if value.is_infinite() {
        format!("{sign}inf")
    } else if value == 0.0 {
        format!("{sign}0x0.0p+0")
    } else {
        let (mantissa, exponent) = decompose(value);
        format!("{sign}0x{}.{:013x}p{:+}", mantissa >> 52, mantissa & ((1 << 52) - 1), exponent + 52)
    }
}

pub fn from_hex(text: &[u8]) -> Result<f64> {
    let (negative, unsigned) = split_sign(trim(text));
    if strip_special(unsigned).is_some() {
        return parse(text).ok_or(INVALID);
    }
    let (whole, rest) = split_digits(strip_prefix_ignoring_case(unsigned, b"0x").unwrap_or(unsigned), 16);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), |fraction| split_digits(fraction, 16));
    if whole.is_empty() && fraction.is_empty() {
        return Err(INVALID);
    }
    let mut exponent = parse_exponent(rest)?.saturating_sub(4 * fraction.len() as i64);
    let mut mantissa = 0_u64;
    for digit in whole.iter().chain(fraction).filter_map(|&byte| char::from(byte).to_digit(16)) {
        if mantissa >> 60 == 0 {
            mantissa = mantissa << 4 | u64::from(digit);
        } else {
            // Digits that no longer fit can only break a tie.
            mantissa |= u64::from(digit != 0);
            exponent = exponent.saturating_add(4);
        }
    }
    let magnitude = compose(mantissa, exponent);
    if magnitude.is_infinite() {
        return Err(Error::Overflow("hexadecimal value too large to represent as a float"));
    }
    Ok(if negative { -magnitude } else { magnitude })
}

fn parse_exponent(text: &[u8]) -> Result<i64> {
    if text.is_empty() {
        return Ok(0);
    }
    let (negative, unsigned) = split_sign(strip_prefix_ignoring_case(text, b"p").ok_or(INVALID)?);
    let (digits @ [_, ..], []) = split_digits(unsigned, 10) else { return Err(INVALID) };
    let size = digits.iter().fold(0_i64, |size, digit| size.saturating_mul(10).saturating_add((digit - b'0').into()));
    Ok(if negative { -size } else { size })
}
