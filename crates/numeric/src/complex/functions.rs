//! The elementary functions of `cmath`, after Kahan's "Branch Cuts for Complex Elementary Functions".
//!
//! Invariant: the sign of a zero picks the side of a branch cut, no intermediate value overflows
//! when the result does not, and non-finite arguments follow Annex G of the C standard.

use std::f64::consts::{E, FRAC_PI_2, LN_2, LN_10};

use super::Complex;
use crate::math::libm::{self, ldexp};
use crate::{Error, Result};

const INF: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
/// Above this, sums of parts may overflow.
const LARGE: f64 = f64::MAX / 4.0;

fn is_large(z: Complex) -> bool {
    z.re.abs() > LARGE || z.im.abs() > LARGE
}

fn is_subnormal(z: Complex) -> bool {
    z.re.abs() < f64::MIN_POSITIVE && z.im.abs() < f64::MIN_POSITIVE
}

/// `log(abs(z))` for a large `z`.
fn log_of_large(z: Complex) -> f64 {
    z.scale(0.5).norm().ln()
}

/// `log(2 * abs(z))`, the limit of the inverse hyperbolic functions for a large or infinite `z`.
fn log_of_twice(z: Complex) -> f64 {
    log_of_large(z) + 2.0 * LN_2
}

/// `function(z * 1j) / 1j`, which turns a hyperbolic function into its circular twin.
fn rotated(function: fn(Complex) -> Result<Complex>, z: Complex) -> Result<Complex> {
    function(Complex::new(-z.im, z.re)).map(|w| Complex::new(w.im, -w.re))
}

fn unit(angle: f64) -> Complex {
    Complex::new(angle.cos(), angle.sin())
}

/// `a * b`, except that an exact zero beats an infinity or a NaN.
fn times(a: f64, b: f64) -> f64 {
    match (a == 0.0, b == 0.0) {
        (true, _) if !b.is_finite() => {
            if b.is_nan() {
                0.0
            } else {
                a * b.signum()
            }
        }
        (_, true) if !a.is_finite() => {
            if a.is_nan() {
                b
            } else {
                b * a.signum()
            }
        }
        _ => a * b,
    }
}

fn root(z: Complex) -> Complex {
    if z.im.is_infinite() {
        return Complex::new(INF, z.im);
    }
    if z.is_zero() {
        return Complex::new(0.0, z.im);
    }
    let (x, y) = (z.re.abs(), z.im.abs());
    let major = if is_subnormal(z) {
        let x = ldexp(x, 53);
        ldexp((x + x.hypot(ldexp(y, 53))).sqrt(), -27)
    } else {
        2.0 * (x / 8.0 + (x / 8.0).hypot(y / 8.0)).sqrt()
    };
    let minor = y / (2.0 * major);
    if z.re >= 0.0 { Complex::new(major, minor.copysign(z.im)) } else { Complex::new(minor, major.copysign(z.im)) }
}

pub fn sqrt(z: Complex) -> Result<Complex> {
    Ok(root(z))
}

pub fn log(z: Complex) -> Result<Complex> {
    if z.is_zero() {
        return Err(Error::DOMAIN);
    }
    let norm = z.norm();
    let re = if is_large(z) {
        log_of_large(z) + LN_2
    } else if is_subnormal(z) {
        z.map(|part| ldexp(part, 53)).norm().ln() - 53.0 * LN_2
    } else if (0.71..=1.73).contains(&norm) {
        let (major, minor) = (z.re.abs().max(z.im.abs()), z.re.abs().min(z.im.abs()));
        ((major - 1.0) * (major + 1.0) + minor * minor).ln_1p() / 2.0
    } else {
        norm.ln()
    };
    Ok(Complex::new(re, z.phase()))
}

pub fn log10(z: Complex) -> Result<Complex> {
    log(z)?.divide_by_real(LN_10)
}

pub fn acos(z: Complex) -> Result<Complex> {
    Ok(if z.re == 0.0 && z.im.is_nan() {
        Complex::new(FRAC_PI_2, NAN)
    } else if is_large(z) {
        Complex::new(z.im.abs().atan2(z.re), log_of_twice(z).copysign(if z.im.is_nan() { 1.0 } else { -z.im }))
    } else {
        let (a, b) = (root(Complex::new(1.0 - z.re, -z.im)), root(Complex::new(1.0 + z.re, z.im)));
        Complex::new(2.0 * a.re.atan2(b.re), libm::asinh(b.re * a.im - b.im * a.re))
    })
}

pub fn acosh(z: Complex) -> Result<Complex> {
    Ok(if z.re == 0.0 && z.im.is_nan() {
        Complex::new(NAN, FRAC_PI_2)
    } else if is_large(z) {
        Complex::new(log_of_twice(z), z.phase())
    } else {
        let (a, b) = (root(Complex::new(z.re - 1.0, z.im)), root(Complex::new(z.re + 1.0, z.im)));
        Complex::new(libm::asinh(a.re * b.re + a.im * b.im), 2.0 * a.im.atan2(b.re))
    })
}

pub fn asinh(z: Complex) -> Result<Complex> {
    Ok(if z.re.is_nan() && z.im == 0.0 {
        z
    } else if is_large(z) {
        Complex::new(log_of_twice(z).copysign(if z.re.is_nan() { 1.0 } else { z.re }), z.im.atan2(z.re.abs()))
    } else {
        let (a, b) = (root(Complex::new(1.0 + z.im, -z.re)), root(Complex::new(1.0 - z.im, z.re)));
        Complex::new(libm::asinh(a.re * b.im - b.re * a.im), z.im.atan2(a.re * b.re - a.im * b.im))
    })
}

pub fn asin(z: Complex) -> Result<Complex> {
    rotated(asinh, z)
}

pub fn atanh(z: Complex) -> Result<Complex> {
    let quarter_turn = if z.im.is_nan() { NAN } else { FRAC_PI_2.copysign(z.im) };
    if z.is_infinite() || (z.re == 0.0 && z.im.is_nan()) {
        return Ok(Complex::new(if z.re.is_nan() { 0.0 } else { 0.0_f64.copysign(z.re) }, quarter_turn));
    }
    if z.is_nan() {
        return Ok(Complex::NAN);
    }
    if z.re < 0.0 {
        return atanh(-z).map(|w| -w);
    }
    let (x, y) = (z.re, z.im.abs());
    if x > LARGE.sqrt() || y > LARGE.sqrt() {
        let half_norm = z.scale(0.5).norm();
        Ok(Complex::new(x / 4.0 / half_norm / half_norm, quarter_turn))
    } else if x != 1.0 || y >= f64::MIN_POSITIVE.sqrt() {
        let re = (4.0 * x / ((1.0 - x) * (1.0 - x) + y * y)).ln_1p() / 4.0;
        Ok(Complex::new(re, -(-2.0 * z.im).atan2((1.0 - x) * (1.0 + x) - y * y) / 2.0))
    } else if y == 0.0 {
        Err(Error::DOMAIN)
    } else {
        Ok(Complex::new(-(y.sqrt() / y.hypot(2.0).sqrt()).ln(), (2.0_f64.atan2(-y) / 2.0).copysign(z.im)))
    }
}

pub fn atan(z: Complex) -> Result<Complex> {
    rotated(atanh, z)
}

/// `even(x) * cos(y) + odd(x) * sin(y) * 1j`, where both functions grow as `exp` does.
fn exponential(z: Complex, even: fn(f64) -> f64, odd: fn(f64) -> f64) -> Result<Complex> {
    if z.im.is_infinite() && !z.re.is_nan() {
        return Err(Error::DOMAIN);
    }
    let turn = unit(z.im);
    if !z.is_finite() {
        let re = if z.re.is_infinite() && z.im.is_nan() { INF } else { times(even(z.re), turn.re) };
        return Ok(Complex::new(re, times(odd(z.re), turn.im)));
    }
    // Near overflow, set one factor of e aside until the cosine and sine have shrunk the value.
    let near_overflow = z.re.abs() > LARGE.ln() && even(z.re).abs() > 1.0;
    let (x, rest) = if near_overflow { (z.re - z.re.signum(), E) } else { (z.re, 1.0) };
    let result = Complex::new(turn.re * even(x), turn.im * odd(x)).scale(rest);
    if result.is_infinite() { Err(Error::RANGE) } else { Ok(result) }
}

pub fn exp(z: Complex) -> Result<Complex> {
    if z.re == -INF {
        return Ok(if z.im.is_finite() { unit(z.im).scale(0.0) } else { Complex::default() });
    }
    if z.re.is_finite() && z.im.is_nan() { Ok(Complex::NAN) } else { exponential(z, f64::exp, f64::exp) }
}

pub fn cosh(z: Complex) -> Result<Complex> {
    if z.re.is_nan() && z.im == 0.0 {
        return Ok(NAN.into());
    }
    exponential(z, f64::cosh, f64::sinh)
}

pub fn cos(z: Complex) -> Result<Complex> {
    cosh(Complex::new(-z.im, z.re))
}

pub fn sinh(z: Complex) -> Result<Complex> {
    exponential(z, f64::sinh, f64::cosh)
}

pub fn sin(z: Complex) -> Result<Complex> {
    rotated(sinh, z)
}

pub fn tanh(z: Complex) -> Result<Complex> {
    if z.im.is_infinite() && z.re.is_finite() {
        Err(Error::DOMAIN)
    } else if z.re.is_infinite() && !z.im.is_finite() {
        Ok(z.re.signum().into())
    } else if z.is_nan() {
        Ok(z.map(|part| if part == 0.0 { part } else { NAN }))
    } else if z.re.abs() > LARGE.ln() {
        Ok(Complex::new(z.re.signum(), 4.0 * z.im.sin() * z.im.cos() * (-2.0 * z.re.abs()).exp()))
    } else {
        let (tanh, tan, sech) = (z.re.tanh(), z.im.tan(), 1.0 / z.re.cosh());
        let denominator = 1.0 + (tanh * tan) * (tanh * tan);
        Ok(Complex::new(tanh * (1.0 + tan * tan) / denominator, tan / denominator * sech * sech))
    }
}

pub fn tan(z: Complex) -> Result<Complex> {
    rotated(tanh, z)
}

/// The number with this modulus and phase.
pub fn rect(modulus: f64, phase: f64) -> Result<Complex> {
    if phase.is_infinite() && modulus != 0.0 && !modulus.is_nan() {
        Err(Error::DOMAIN)
    } else if modulus.is_infinite() && phase.is_nan() {
        Ok(Complex::new(INF, NAN))
    } else if modulus.is_nan() && phase == 0.0 {
        Ok(NAN.into())
    } else {
        Ok(unit(phase).map(|part| times(modulus, part)))
    }
}
