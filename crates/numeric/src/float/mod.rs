//! Floats: Python's operators here, conversions in the submodules.
//!
//! Invariant: results equal CPython's bit for bit, signed zeros included.

/// Splits a finite float so that `value.abs() == mantissa * 2**exponent`, with `mantissa < 2**53`.
#[inline]
pub fn decompose(value: f64) -> (u64, i32) {
    let fraction = value.to_bits() & ((1 << 52) - 1);
    match (value.to_bits() >> 52) as i32 & 0x7ff {
        0 => (fraction, -1074),
        biased => (fraction | 1 << 52, biased - 1075),
    }
}

/// `a % b` for a non-zero `b`.
#[inline]
pub fn floor_mod(a: f64, b: f64) -> f64 {
    let remainder = a % b;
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
    let remainder = a % b;
    let overshoots = remainder != 0.0 && (remainder < 0.0) != (b < 0.0);
    let quotient = (a - remainder) / b - f64::from(u8::from(overshoots));
    if quotient == 0.0 {
        return 0.0_f64.copysign(a / b);
    }
    // The exact quotient is an integer; undo the rounding error of the division.
    let below = quotient.floor();
    if quotient - below > 0.5 { below + 1.0 } else { below }
}
