//! Floats: Python's operators here, conversions in the submodules.
//!
//! Invariant: results equal CPython's bit for bit, signed zeros included.

pub mod hex;
pub mod parse;
mod round;

pub use round::round;

use crate::complex::Complex;
use crate::{Error, IBig, Result};

/// Splits a finite float so that `value.abs() == mantissa * 2**exponent`, with `mantissa < 2**53`.
#[inline]
pub fn decompose(value: f64) -> (u64, i32) {
    let fraction = value.to_bits() & ((1 << 52) - 1);
    match (value.to_bits() >> 52) as i32 & 0x7ff {
        0 => (fraction, -1074),
        biased => (fraction | 1 << 52, biased - 1075),
    }
}

/// C's `fmod`, which is slow in general, but not for whole numbers or a small dividend.
#[inline]
fn truncated_mod(a: f64, b: f64) -> f64 {
    const EXACT: f64 = (1u64 << 53) as f64;
    let (whole_a, whole_b) = (a as i64, b as i64);
    match a.abs() {
        size if size < b.abs() => a,
        size if size < EXACT && whole_a as f64 == a && whole_b as f64 == b && whole_b != 0 => {
            ((whole_a % whole_b) as f64).copysign(a)
        }
        _ => a % b,
    }
}

/// `a % b` for a non-zero `b`.
#[inline]
pub fn floor_mod(a: f64, b: f64) -> f64 {
    let remainder = truncated_mod(a, b);
    if remainder == 0.0 {
        0.0_f64.copysign(b)
    } else if (remainder < 0.0) == (b < 0.0) {
        remainder
    } else {
        remainder + b
    }
}

/// `a // b` for a non-zero `b`.
#[inline]
pub fn floor_div(a: f64, b: f64) -> f64 {
    let remainder = truncated_mod(a, b);
    let overshoots = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let quotient = (a - remainder) / b - f64::from(u8::from(overshoots));
    if quotient == 0.0 {
        return 0.0_f64.copysign(a / b);
    }
    // The exact quotient is an integer; undo the rounding error of the division.
    let below = quotient.floor();
    if quotient - below > 0.5 { below + 1.0 } else { below }
}

/// `base ** exponent` if that is a finite float and needs no special care.
#[inline]
pub fn finite_pow(base: f64, exponent: f64) -> Option<f64> {
    Some(base.powf(exponent)).filter(|power| power.is_finite())
}

/// The result of [`pow`]: a negative base with a fractional exponent leaves the reals.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Power {
    Real(f64),
    Complex(Complex),
}

/// `base ** exponent`.
pub fn pow(base: f64, exponent: f64) -> Result<Power> {
    let power = base.powf(exponent);
    if power.is_finite() || !base.is_finite() || !exponent.is_finite() {
        Ok(Power::Real(power))
    } else if base == 0.0 {
        Err(Error::ZeroDivision("zero to a negative power"))
    } else if power.is_nan() {
        Complex::from(base).pow(exponent.into()).map(Power::Complex)
    } else {
        Err(Error::OutOfRange)
    }
}

/// The integer part, failing as `int(value)` does.
pub fn truncate(value: f64) -> Result<IBig> {
    crate::int::f64_to_big(value).ok_or(if value.is_nan() {
        Error::Value("cannot convert float NaN to integer")
    } else {
        Error::Overflow("cannot convert float infinity to integer")
    })
}

/// The exact value as a numerator and a positive denominator, in lowest terms.
pub fn as_integer_ratio(value: f64) -> Result<(IBig, IBig)> {
    if value.is_nan() {
        return Err(Error::Value("cannot convert NaN to integer ratio"));
    }
    if value.is_infinite() {
        return Err(Error::Overflow("cannot convert Infinity to integer ratio"));
    }
    if value.fract() == 0.0 {
        return Ok((truncate(value)?, IBig::ONE));
    }
    let (mantissa, exponent) = decompose(value);
    let twos = mantissa.trailing_zeros();
    let numerator = (mantissa >> twos) as i64 * value.signum() as i64;
    Ok((numerator.into(), IBig::ONE << (exponent.unsigned_abs() - twos) as usize))
}

/// `value / 2**shift`, rounded to the nearest integer with ties to even.
pub(crate) fn shift_rounding(value: u128, shift: u32) -> u128 {
    let Some(halves) = value.checked_shr(shift.saturating_sub(1)) else { return 0 };
    if shift == 0 {
        return value;
    }
    let above_half = halves << (shift - 1) != value;
    (halves >> 1) + u128::from(halves & 1 == 1 && (above_half || halves & 2 == 2))
}

/// The float nearest to `mantissa * 2**exponent` (ties to even), which may be infinite.
pub(crate) fn compose(mantissa: u64, exponent: i64) -> f64 {
    let top = exponent.saturating_add(i64::from(u64::BITS - mantissa.leading_zeros()));
    if mantissa == 0 || top < -1074 {
        return 0.0;
    }
    if top > 1024 {
        return f64::INFINITY;
    }
    let lowest = (top - 53).max(-1074).max(exponent);
    let rounded = shift_rounding(mantissa.into(), (lowest - exponent) as u32);
    crate::math::libm::ldexp(rounded as f64, lowest as i32)
}
