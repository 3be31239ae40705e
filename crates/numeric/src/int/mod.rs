//! Integers: machine-word fast paths here, big integers in the submodules.
//!
//! Invariant: quotients round towards negative infinity, so a remainder has its divisor's sign.

pub mod big;
pub mod bytes;
pub mod combinatorics;
pub mod parse;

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

/// `pow(base, exponent, modulus)`, or `None` unless the exponent is non-negative and the modulus positive.
pub fn pow_mod(base: i64, exponent: i64, modulus: i64) -> Option<i64> {
    if exponent < 0 || modulus <= 0 {
        return None;
    }
    let multiply = |a: u64, b: u64| (u128::from(a) * u128::from(b) % modulus as u128) as u64;
    let (mut square, mut bits, mut result) = (base.rem_euclid(modulus) as u64, exponent, u64::from(modulus > 1));
    while bits != 0 {
        if bits & 1 == 1 {
            result = multiply(result, square);
        }
        square = multiply(square, square);
        bits >>= 1;
    }
    Some(result as i64)
}

/// The greatest common divisor, by Stein's binary method.
pub fn gcd(mut a: u64, mut b: u64) -> u64 {
    if a == 0 || b == 0 {
        return a | b;
    }
    let twos = (a | b).trailing_zeros();
    a >>= a.trailing_zeros();
    while b != 0 {
        b >>= b.trailing_zeros();
        (a, b) = (a.min(b), a.abs_diff(b));
    }
    a << twos
}
