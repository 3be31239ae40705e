//! Integers: machine-word fast paths here, big integers in the submodules.
//!
//! Invariant: quotients round towards negative infinity, so a remainder has its divisor's sign.

use crate::IBig;
use crate::float::decompose;

/// `a // b`, or `None` if `b` is zero or the quotient overflows.
#[inline]
pub fn floor_div(a: i64, b: i64) -> Option<i64> {
    let quotient = a.checked_div(b)?;
    Some(quotient - i64::from(a % b != 0 && (a ^ b) < 0))
}

/// `a % b`, or `None` if `b` is zero or the quotient overflows.
#[inline]
pub fn floor_mod(a: i64, b: i64) -> Option<i64> {
    let remainder = a.checked_rem(b)?;
    Some(if remainder != 0 && (remainder ^ b) < 0 { remainder + b } else { remainder })
}

/// `a << count`, or `None` if `count` is negative or the result overflows.
#[inline]
pub fn shift_left(a: i64, count: i64) -> Option<i64> {
    let shifted = a.checked_shl(u32::try_from(count).ok()?)?;
    (shifted >> count == a).then_some(shifted)
}

/// `a >> count`, or `None` if `count` is negative.
#[inline]
pub fn shift_right(a: i64, count: i64) -> Option<i64> {
    (count >= 0).then(|| a >> count.min(63))
}

/// `a / b`, or `None` if `b` is zero or a float cannot hold both operands exactly.
#[inline]
pub fn true_div(a: i64, b: i64) -> Option<f64> {
    let exact = (a.unsigned_abs() | b.unsigned_abs()) >> f64::MANTISSA_DIGITS == 0;
    (exact && b != 0).then(|| a as f64 / b as f64)
}

/// The nearest float (ties to even), or `None` if that is infinite.
#[inline]
pub fn big_to_f64(value: &IBig) -> Option<f64> {
    Some(value.to_f64().value()).filter(|float| float.is_finite())
}

/// The integer part of a float, or `None` if it does not fit (NaN and infinities included).
#[inline]
pub fn f64_to_i64(value: f64) -> Option<i64> {
    (value.abs() < i64::MAX as f64).then_some(value as i64)
}

/// The integer part of a float, or `None` for NaN and infinities.
pub fn f64_to_big(value: f64) -> Option<IBig> {
    if let Some(small) = f64_to_i64(value) {
        return Some(small.into());
    }
    value.is_finite().then(|| {
        let (mantissa, exponent) = decompose(value);
        let magnitude = IBig::from(mantissa) << exponent as usize;
        if value < 0.0 { -magnitude } else { magnitude }
    })
}
