//! What the `math` module needs beyond the C library.
//!
//! Invariant: a NaN or an infinity passes through; only one made from finite arguments is an error.

pub mod gamma;
pub mod libm;
pub mod sums;

use crate::float::decompose;
use crate::int::{big, big_to_f64};
use crate::{Error, IBig, Result};

/// Checks the result of a two-argument C function.
pub fn check_binary(x: f64, y: f64, result: f64) -> Result<f64> {
    if result.is_nan() && !x.is_nan() && !y.is_nan() {
        Err(Error::DOMAIN)
    } else if result.is_infinite() && x.is_finite() && y.is_finite() {
        Err(Error::RANGE)
    } else {
        Ok(result)
    }
}

pub fn pow(x: f64, y: f64) -> Result<f64> {
    if x == 0.0 && y < 0.0 && y.is_finite() { Err(Error::DOMAIN) } else { check_binary(x, y, x.powf(y)) }
}

pub fn fma(x: f64, y: f64, z: f64) -> Result<f64> {
    let result = x.mul_add(y, z);
    if result.is_nan() && ![x, y, z].iter().any(|operand| operand.is_nan()) {
        Err(Error::Value("invalid operation in fma"))
    } else if result.is_infinite() && [x, y, z].iter().all(|operand| operand.is_finite()) {
        Err(Error::Overflow("overflow in fma"))
    } else {
        Ok(result)
    }
}

/// A mantissa whose size is in `[0.5, 1)`, and the power of two that scales it to `x`.
pub fn frexp(x: f64) -> (f64, i32) {
    if x == 0.0 || !x.is_finite() {
        return (x, 0);
    }
    let (mantissa, lowest) = decompose(x);
    let exponent = lowest + mantissa.ilog2() as i32 + 1;
    (libm::ldexp(x, -exponent), exponent)
}

pub fn ldexp(x: f64, exponent: i64) -> Result<f64> {
    check_binary(x, 0.0, libm::ldexp(x, exponent.clamp(i32::MIN.into(), i32::MAX.into()) as i32))
}

/// The fractional and integer parts, both with the sign of `x`.
pub fn modf(x: f64) -> (f64, f64) {
    (if x.is_infinite() { 0.0 } else { x.fract() }.copysign(x), x.trunc())
}

/// Applies a logarithm to an integer of any size.
pub fn log_of_int(value: &IBig, log: fn(f64) -> f64) -> Result<f64> {
    if *value <= IBig::ZERO {
        return Err(Error::Value("expected a positive input"));
    }
    Ok(big_to_f64(value).map(log).unwrap_or_else(|| {
        let (mantissa, exponent) = big::frexp(value);
        log(mantissa) + log(2.0) * exponent as f64
    }))
}

/// The float `steps` places after `x` on the way to `y`, stopping at `y`. Without a count it is C's
/// `nextafter`, whose one step onto a zero keeps the sign of `x`.
pub fn next_after(x: f64, y: f64, steps: Option<u64>) -> f64 {
    if steps == Some(0) || x.is_nan() {
        return x;
    }
    // Floats of one sign are ordered as their bits are; both zeros have place 0.
    let place = |value: f64| i128::from(value.abs().to_bits()) * value.signum() as i128;
    let distance = place(y) - place(x);
    if y.is_nan() || distance.abs() <= steps.unwrap_or(0).into() {
        return y;
    }
    let reached = place(x) + distance.signum() * i128::from(steps.unwrap_or(1));
    f64::from_bits(reached.unsigned_abs() as u64).copysign(if reached == 0 { x } else { reached as f64 })
}

/// The value of the least significant bit.
pub fn ulp(x: f64) -> f64 {
    if x.is_finite() { libm::ldexp(1.0, decompose(x).1) } else { x.abs() }
}

/// The test of `isclose`, for unequal finite values of these sizes that lie `distance` apart.
pub fn within_tolerance(distance: f64, sizes: [f64; 2], relative: f64, absolute: f64) -> bool {
    distance <= absolute || sizes.iter().any(|size| distance <= relative * size)
}
