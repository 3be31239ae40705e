//! Complex numbers and their operators.
//!
//! Invariant: infinities follow Annex G of the C standard, and a real operand has no imaginary part
//! (rather than a zero one), which keeps signed zeros and infinities intact.

pub mod functions;
mod parse;

use std::ops::{Add, Mul, Neg, Sub};

pub use parse::{ParseError, parse};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C)]
pub struct Complex {
    pub re: f64,
    pub im: f64,
}

/// Integer powers up to this size are computed by multiplication, which is exact for small Gaussian integers.
const MAX_MULTIPLIED_POWER: f64 = 100.0;

/// A part of an infinite number, reduced to its direction: 1 if infinite and 0 otherwise, with its sign.
fn direction(part: f64) -> f64 {
    f64::from(u8::from(part.is_infinite())).copysign(part)
}

fn zero_if_nan(part: f64) -> f64 {
    if part.is_nan() { 0.0_f64.copysign(part) } else { part }
}

impl Complex {
    pub const ONE: Self = Self::new(1.0, 0.0);
    pub const NAN: Self = Self::new(f64::NAN, f64::NAN);

    pub const fn new(re: f64, im: f64) -> Self {
        Self { re, im }
    }

    fn map(self, function: impl Fn(f64) -> f64) -> Self {
        Self::new(function(self.re), function(self.im))
    }

    pub fn is_zero(self) -> bool {
        self.re == 0.0 && self.im == 0.0
    }

    pub fn is_finite(self) -> bool {
        self.re.is_finite() && self.im.is_finite()
    }

    pub fn is_infinite(self) -> bool {
        self.re.is_infinite() || self.im.is_infinite()
    }

    pub fn is_nan(self) -> bool {
        self.re.is_nan() || self.im.is_nan()
    }

    fn is_all_nan(self) -> bool {
        self.re.is_nan() && self.im.is_nan()
    }

    pub fn conjugate(self) -> Self {
        Self::new(self.re, -self.im)
    }

    /// The distance from zero; infinite if that overflows.
    pub fn norm(self) -> f64 {
        self.re.hypot(self.im)
    }

    pub fn abs(self) -> Result<f64> {
        let norm = self.norm();
        if norm.is_infinite() && self.is_finite() { Err(Error::Overflow("absolute value too large")) } else { Ok(norm) }
    }

    pub fn phase(self) -> f64 {
        self.im.atan2(self.re)
    }

    pub fn scale(self, factor: f64) -> Self {
        self.map(|part| part * factor)
    }

    fn plain_product(self, other: Self) -> Self {
        Self::new(self.re * other.re - self.im * other.im, self.re * other.im + self.im * other.re)
    }

    /// The product when the plain formula gave two NaNs: infinite if a factor or a partial product is.
    #[cold]
    fn recover_product(self, other: Self) -> Self {
        if !(self.is_infinite()
            || other.is_infinite()
            || self.scale(other.re).is_infinite()
            || self.scale(other.im).is_infinite())
        {
            return self.plain_product(other);
        }
        let tame = |factor: Self| factor.map(if factor.is_infinite() { direction } else { zero_if_nan });
        tame(self).plain_product(tame(other)).scale(f64::INFINITY)
    }

    pub fn divide_by_real(self, divisor: f64) -> Result<Self> {
        if divisor == 0.0 { Err(Error::DIVISION_BY_ZERO) } else { Ok(self.map(|part| part / divisor)) }
    }

    /// Smith's method: the divisor over its larger part, and what to divide by afterwards.
    fn reduced_divisor(self) -> Result<(Self, f64)> {
        if self.is_zero() {
            Err(Error::DIVISION_BY_ZERO)
        } else if self.re.abs() >= self.im.abs() {
            let ratio = self.im / self.re;
            Ok((Self::new(1.0, ratio), self.re + self.im * ratio))
        } else {
            let ratio = self.re / self.im;
            Ok((Self::new(ratio, 1.0), self.re * ratio + self.im))
        }
    }

    pub fn divide(self, divisor: Self) -> Result<Self> {
        let (reduced, denominator) = divisor.reduced_divisor()?;
        let quotient = self.plain_product(reduced.conjugate()).map(|part| part / denominator);
        Ok(if !quotient.is_all_nan() {
            quotient
        } else if self.is_infinite() && divisor.is_finite() {
            self.map(direction).plain_product(divisor.conjugate()).scale(f64::INFINITY)
        } else if divisor.is_infinite() && self.is_finite() {
            self.plain_product(divisor.map(direction).conjugate()).scale(0.0)
        } else {
            Self::NAN
        })
    }

    /// `dividend / self`.
    pub fn divide_real(self, dividend: f64) -> Result<Self> {
        let (reduced, denominator) = self.reduced_divisor()?;
        let quotient = reduced.conjugate().map(|part| dividend * part / denominator);
        let vanishes = quotient.is_all_nan() && self.is_infinite() && dividend.is_finite();
        Ok(if vanishes { self.map(direction).conjugate().scale(dividend).scale(0.0) } else { quotient })
    }

    pub fn pow(self, exponent: Self) -> Result<Self> {
        const POLE: Error = Error::ZeroDivision("zero to a negative or complex power");
        let power = if exponent.im == 0.0 && exponent.re.fract() == 0.0 && exponent.re.abs() <= MAX_MULTIPLIED_POWER {
            let power = self.pow_by_squaring(exponent.re.abs() as u32);
            if exponent.re > 0.0 { power } else { Self::ONE.divide(power).map_err(|_| POLE)? }
        } else if !self.is_zero() {
            let (norm, angle) = (self.norm(), self.phase());
            let (mut length, mut phase) = (norm.powf(exponent.re), angle * exponent.re);
            if exponent.im != 0.0 {
                length *= (-angle * exponent.im).exp();
                phase += exponent.im * norm.ln();
            }
            if phase.is_infinite() {
                return Err(POLE);
            }
            Self::new(phase.cos(), phase.sin()).scale(length)
        } else if exponent.im != 0.0 || exponent.re < 0.0 {
            return Err(POLE);
        } else {
            Self::default()
        };
        if power.is_infinite() { Err(Error::Overflow("complex exponentiation")) } else { Ok(power) }
    }

    fn pow_by_squaring(self, mut exponent: u32) -> Self {
        let (mut square, mut result) = (self, Self::ONE);
        while exponent != 0 {
            if exponent & 1 == 1 {
                result = result * square;
            }
            square = square * square;
            exponent >>= 1;
        }
        result
    }
}

impl From<f64> for Complex {
    fn from(re: f64) -> Self {
        Self::new(re, 0.0)
    }
}

impl Add for Complex {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.re + other.re, self.im + other.im)
    }
}

impl Sub for Complex {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self::new(self.re - other.re, self.im - other.im)
    }
}

impl Neg for Complex {
    type Output = Self;

    fn neg(self) -> Self {
        Self::new(-self.re, -self.im)
    }
}

impl Mul for Complex {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        let product = self.plain_product(other);
        if product.is_all_nan() { self.recover_product(other) } else { product }
    }
}
