//! Comparison of an int with a float.
//!
//! Invariant: the result is that of the two exact values, and `None` only for NaN.

use std::cmp::Ordering;

use crate::IBig;
use crate::int::f64_to_big;

#[inline]
pub fn i64_with_f64(int: i64, float: f64) -> Option<Ordering> {
    // Rounding is monotonic, so only a tie needs a second look; the float is then an integer.
    match (int as f64).partial_cmp(&float)? {
        Ordering::Equal => Some(i128::from(int).cmp(&(float as i128))),
        unequal => Some(unequal),
    }
}

pub fn big_with_f64(int: &IBig, float: f64) -> Option<Ordering> {
    match f64_to_big(float) {
        Some(whole) => Some(int.cmp(&whole).then(0.0.partial_cmp(&float.fract())?)),
        None => 0.0.partial_cmp(&float),
    }
}
