//! Sums of floats that lose less than plain addition does.
//!
//! Invariant: each is built from error-free steps, which return a rounded result and its exact error.

use super::frexp;
use super::libm::ldexp;
use crate::{Error, Result};

#[inline]
fn two_sum(a: f64, b: f64) -> (f64, f64) {
    let sum = a + b;
    let b_part = sum - a;
    (sum, (a - (sum - b_part)) + (b - b_part))
}

/// [`two_sum`] without its intermediate overflow next to the largest float.
#[inline]
fn ordered_two_sum(a: f64, b: f64) -> (f64, f64) {
    let (large, small) = if a.abs() >= b.abs() { (a, b) } else { (b, a) };
    let sum = large + small;
    (sum, (large - sum) + small)
}

#[inline]
fn two_product(a: f64, b: f64) -> (f64, f64) {
    let product = a * b;
    (product, a.mul_add(b, -product))
}

/// Neumaier's compensated sum, as used by the builtin `sum`.
#[derive(Clone, Copy, Debug)]
pub struct CompensatedSum {
    pub sum: f64,
    pub error: f64,
}

impl CompensatedSum {
    pub fn new(start: f64) -> Self {
        Self { sum: start, error: 0.0 }
    }

    #[inline]
    pub fn add(&mut self, term: f64) {
        let (sum, error) = ordered_two_sum(self.sum, term);
        self.sum = sum;
        self.error += error;
    }

    pub fn total(self) -> f64 {
        // Adding a zero error would lose the sign of a zero, and a non-finite one would turn infinity into NaN.
        if self.error != 0.0 && self.error.is_finite() { self.sum + self.error } else { self.sum }
    }
}

/// Shewchuk's exact sum, as used by `math.fsum`.
#[derive(Debug, Default)]
pub struct ExactSum {
    /// Non-zero, non-overlapping and growing in size; together they equal the sum of the finite terms.
    partials: Vec<f64>,
    infinities: f64,
    has_nan: bool,
}

impl ExactSum {
    pub fn add(&mut self, mut term: f64) -> Result<()> {
        if !term.is_finite() {
            if term.is_nan() {
                self.has_nan = true
            } else {
                self.infinities += term
            }
            self.partials.clear();
            return Ok(());
        }
        self.partials.retain_mut(|partial| {
            (term, *partial) = ordered_two_sum(term, *partial);
            *partial != 0.0
        });
        if !term.is_finite() {
            return Err(Error::Overflow("intermediate overflow in fsum"));
        }
        if term != 0.0 {
            self.partials.push(term);
        }
        Ok(())
    }

    pub fn total(mut self) -> Result<f64> {
        if self.infinities.is_nan() {
            return Err(Error::Value("-inf + inf in fsum"));
        }
        if self.has_nan || self.infinities != 0.0 {
            return Ok(if self.has_nan { f64::NAN } else { self.infinities });
        }
        let (mut sum, mut error) = (0.0, 0.0);
        while error == 0.0
            && let Some(partial) = self.partials.pop()
        {
            (sum, error) = ordered_two_sum(sum, partial);
        }
        // What looked like a tie is none if the rest pulls the same way as the error.
        let pulled = self.partials.last().is_some_and(|rest| (*rest < 0.0) == (error < 0.0));
        let other = sum + 2.0 * error;
        Ok(if pulled && other - sum == 2.0 * error { other } else { sum })
    }
}

/// A dot product in threefold precision (Ogita, Rump and Oishi), as used by `math.sumprod`.
#[derive(Clone, Copy, Debug, Default)]
pub struct DotProduct {
    high: f64,
    low: f64,
    tiny: f64,
}

impl DotProduct {
    /// The sum with `a * b` added, or `None` if that is not finite.
    #[inline]
    pub fn with_product(self, a: f64, b: f64) -> Option<Self> {
        let (product, product_error) = two_product(a, b);
        let (high, high_error) = two_sum(self.high, product);
        let (middle, middle_error) = two_sum(self.low, product_error);
        let (low, low_error) = two_sum(middle, high_error);
        high.is_finite().then_some(Self { high, low, tiny: self.tiny + middle_error + low_error })
    }

    pub fn total(self) -> f64 {
        let (sum, error) = two_sum(self.low, self.high);
        self.tiny + error + sum
    }
}

/// The Euclidean length of a vector, almost always correctly rounded.
pub fn norm(coordinates: &[f64]) -> f64 {
    let largest = coordinates.iter().fold(0.0, |largest: f64, x| largest.max(x.abs()));
    if largest.is_finite() && coordinates.iter().any(|x| x.is_nan()) {
        return f64::NAN;
    }
    if largest == 0.0 || largest.is_infinite() {
        return largest;
    }
    // Scaling by a power of two is exact, and keeps the squares in range.
    let exponent = if (1e-100..1e100).contains(&largest) { 0 } else { frexp(largest).1 };
    let rescale = |x: f64, exponent| if exponent == 0 { x } else { ldexp(x, exponent) };
    let add_product = |sum: DotProduct, a, b| sum.with_product(a, b).unwrap_or(sum);
    let scaled = coordinates.iter().map(|&x| rescale(x, -exponent));
    let squares = scaled.fold(DotProduct::default(), |sum, x| add_product(sum, x, x));
    // One Newton step on the exact residual corrects the square root.
    let root = squares.total().sqrt();
    rescale(root + add_product(squares, -root, root).total() / (2.0 * root), exponent)
}
