//! `round(float, digits)`.
//!
//! Invariant: the exact binary value is rounded to the decimal place (ties to even), and that decimal
//! is rounded once more, to the nearest float.

use super::{as_integer_ratio, decompose, shift_rounding};
use crate::int::big::{nearest_quotient, true_div};
use crate::int::big_to_f64;
use crate::{Error, IBig, Result};

/// With more digits than this, rounding changes no float.
const MOST_DIGITS: i64 = 323;
/// With fewer digits than this, every float rounds to zero.
const FEWEST_DIGITS: i64 = -308;
/// The largest power of ten that a float holds exactly.
const EXACT_DIGITS: i64 = 22;

pub fn round(value: f64, digits: i64) -> Result<f64> {
    if !value.is_finite() || digits > MOST_DIGITS {
        return Ok(value);
    }
    if digits < FEWEST_DIGITS {
        return Ok(0.0 * value);
    }
    let magnitude = match round_in_words(value, digits) {
        Some(magnitude) => magnitude,
        None => round_exactly(value.abs(), digits)?,
    };
    Ok(magnitude.copysign(value))
}

fn round_in_words(value: f64, digits: i64) -> Option<f64> {
    if !(0..=EXACT_DIGITS).contains(&digits) {
        return None;
    }
    let (mantissa, exponent) = decompose(value);
    let scale = 10_u128.pow(digits as u32);
    let units = shift_rounding(u128::from(mantissa) * scale, u32::try_from(-exponent).ok()?);
    (units >> f64::MANTISSA_DIGITS == 0).then(|| units as u64 as f64 / scale as f64)
}

fn round_exactly(value: f64, digits: i64) -> Result<f64> {
    let (numerator, denominator) = as_integer_ratio(value)?;
    let scale = IBig::from(10).pow(digits.unsigned_abs() as usize);
    if digits >= 0 {
        return true_div(&nearest_quotient(&(numerator * &scale), &denominator)?, &scale);
    }
    let rounded = nearest_quotient(&numerator, &(denominator * &scale))? * scale;
    big_to_f64(&rounded).ok_or(Error::Overflow("rounded value too large to represent"))
}
