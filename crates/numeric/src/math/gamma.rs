//! The gamma function and its logarithm, by Lanczos' approximation.
//!
//! Invariant: poles give NaN and overflow gives an infinity. The 13-term coefficient set is the
//! usual one for doubles, so results agree with CPython's in the last digit, which libm's do not.

use std::f64::consts::PI;

const G: f64 = 6.024_680_040_776_73;
/// The Lanczos sum as a rational function: numerator and denominator coefficients, constant term first.
const TERMS: [(f64, f64); 13] = [
    (23531376880.41076, 0.0),
    (42919803642.6491, 39916800.0),
    (35711959237.35567, 120543840.0),
    (17921034426.03721, 150917976.0),
    (6039542586.352028, 105258076.0),
    (1439720407.3117216, 45995730.0),
    (248874557.86205417, 13339535.0),
    (31426415.585400194, 2637558.0),
    (2876370.6289353725, 357423.0),
    (186056.26539522348, 32670.0),
    (8071.672002365816, 1925.0),
    (210.82427775157936, 66.0),
    (2.5066282746310002, 1.0),
];
/// Below this size, gamma is the reciprocal to full precision.
const TINY: f64 = 1e-20;

fn lanczos_sum(x: f64) -> f64 {
    // Horner's rule in x, or in 1/x where the powers of x could overflow.
    let (numerator, denominator) = if x < 5.0 {
        TERMS.iter().rev().fold((0.0, 0.0), |sum, term| (sum.0 * x + term.0, sum.1 * x + term.1))
    } else {
        TERMS.iter().fold((0.0, 0.0), |sum, term| (sum.0 / x + term.0, sum.1 / x + term.1))
    };
    numerator / denominator
}

/// `sin(pi * x)` for a non-negative `x`, reduced exactly to within a quarter turn of an axis.
fn sin_pi(x: f64) -> f64 {
    let turn = x % 2.0;
    match (2.0 * turn).round() as u8 {
        0 => (PI * turn).sin(),
        1 => (PI * (turn - 0.5)).cos(),
        2 => (PI * (1.0 - turn)).sin(),
        3 => -(PI * (turn - 1.5)).cos(),
        _ => (PI * (turn - 2.0)).sin(),
    }
}

pub fn gamma(x: f64) -> f64 {
    let size = x.abs();
    if x.is_nan() || (x <= 0.0 && x == x.floor()) {
        return f64::NAN;
    }
    if x == x.floor() && x <= 23.0 {
        return (1..x as u8).map(f64::from).product();
    }
    if size < TINY {
        return 1.0 / x;
    }
    if size > 200.0 {
        return if x > 0.0 { f64::INFINITY } else { -0.0 / sin_pi(size) };
    }
    let base = size + (G - 0.5);
    // The rounding error in `base` is magnified by the power, so correct for it to first order.
    let correction = ((base - size.max(G - 0.5)) - size.min(G - 0.5)) * G / base;
    // A power that could overflow on its own is applied as two square roots.
    let powers = if size < 140.0 { [base.powf(size - 0.5), 1.0] } else { [base.powf(size / 2.0 - 0.25); 2] };
    if x > 0.0 {
        let factor = lanczos_sum(size) / base.exp();
        (factor + correction * factor) * powers[0] * powers[1]
    } else {
        let factor = -PI / sin_pi(size) / size * base.exp() / lanczos_sum(size);
        (factor - correction * factor) / powers[0] / powers[1]
    }
}

pub fn ln_gamma(x: f64) -> f64 {
    let size = x.abs();
    if !x.is_finite() {
        return size;
    }
    if x == x.floor() && x <= 2.0 {
        return if x > 0.0 { 0.0 } else { f64::NAN };
    }
    if size < TINY {
        return -size.ln();
    }
    let positive = lanczos_sum(size).ln() - G + (size - 0.5) * ((size + G - 0.5).ln() - 1.0);
    if x > 0.0 { positive } else { PI.ln() - sin_pi(size).abs().ln() - size.ln() - positive }
}
