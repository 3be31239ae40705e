//! Powers: exact where the result is short, and otherwise estimated until its rounding is certain.

use std::cmp::Ordering;

use dashu_int::fast_div::ConstDivisor;
use dashu_int::ops::{BitTest, NthRoot};
use dashu_int::{IBig, UBig};

use crate::context::Operation;
use crate::context::condition::*;
use crate::digits::{self, Result, scale};
use crate::elementary::{bits_for, exp_fixed, ln_fixed, magnitude, magnitude_of_ln, times};
use crate::number::Decimal;

/// The power of a base without trailing zeros, if it ends within about `most` digits.
fn exact_power(
    base: &Decimal,
    (numerator, denominator): &(UBig, UBig),
    inverts: bool,
    most: i64,
) -> Result<Option<Decimal>> {
    let Some(degree) = i64::try_from(denominator).ok().filter(|degree| base.exponent % degree == 0) else {
        return Ok(None);
    };
    let (mut root, mut exponent) = (base.coefficient.clone(), base.exponent / degree);
    if degree > 1 && !root.is_one() {
        root =
            if degree as usize >= root.bit_len() { return Ok(None) } else { NthRoot::nth_root(&root, degree as usize) };
        if root.pow(degree as usize) != base.coefficient {
            return Ok(None);
        }
    }
    let Ok(count) = i64::try_from(numerator) else { return Ok(None) };
    if inverts {
        let places = root.bit_len() as i64;
        let ten = scale(&UBig::ONE, places)?;
        if !(&ten % &root).is_zero() {
            return Ok(None);
        }
        Decimal { coefficient: root, exponent, .. } =
            Decimal::finite(false, ten / root, -exponent - places).trimmed(places);
    }
    let length = digits::log10(&root) * count as f64;
    if length > most as f64 {
        return Ok(None);
    }
    digits::check_room(length as i64)?;
    Ok(exponent.checked_mul(count).map(|exponent| Decimal::finite(false, root.pow(count as usize), exponent)))
}

/// Estimates a whole power by squaring, with products cut short.
fn estimate_whole_power(base: &Decimal, count: u32, inverts: bool, wanted: i64) -> Result<(UBig, i64)> {
    let working = wanted + digits::count_wide(count.into()) + 3;
    let cut = |(coefficient, exponent): (UBig, i64), kept: i64| match digits::count(&coefficient) - kept {
        dropped @ 1.. => (digits::shorten(&coefficient, dropped).0, exponent + dropped),
        _ => (coefficient, exponent),
    };
    let mut factor = (base.coefficient.clone(), base.exponent);
    if inverts {
        let places = working + base.digits();
        factor = (scale(&UBig::ONE, places)? / factor.0, -factor.1 - places);
    }
    let factor = cut(factor, working);
    let power = (0..count.ilog2()).rev().fold(factor.clone(), |(coefficient, exponent), bit| {
        let square = (coefficient.sqr(), 2 * exponent);
        cut(if count >> bit & 1 == 1 { (square.0 * &factor.0, square.1 + factor.1) } else { square }, working)
    });
    Ok(cut(power, wanted))
}

impl Operation {
    pub fn power(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a, b]) {
            return nan;
        }
        if b.is_zero() {
            return if a.is_zero() { self.invalid() } else { Ok(1.into()) };
        }
        if let (Some(base @ 1..), Some(count @ 1..=64)) = (a.word(), b.small_integer(64))
            && let Some(power) = u128::from(base).checked_pow(count as u32)
            && a.exponent.abs() < 1 << 50
        {
            return self.fit(Decimal::finite(a.negative && count % 2 == 1, power, a.exponent * count));
        }
        let b = b.trimmed(-b.exponent);
        let is_whole = b.is_finite() && b.exponent >= 0;
        if a.negative && !is_whole && !a.is_zero() {
            return self.invalid();
        }
        let (negative, base) = (a.negative && is_whole && b.exponent == 0 && b.coefficient.bit(0), a.with_sign(false));
        let order = base.compare(&1.into());
        if order == Some(Ordering::Equal) {
            return self.power_of_one(negative, a.exponent, &b, is_whole);
        }
        let shrinks = (order == Some(Ordering::Less)) != b.negative;
        if a.is_zero() || a.is_infinite() || b.is_infinite() {
            return Ok(if shrinks { Decimal::finite(negative, 0u8, 0) } else { Decimal::infinity(negative) });
        }
        if let Some(extreme) = self.extreme_exponential(negative, shrinks, magnitude_of_ln(&base)? + magnitude(&b)) {
            return extreme;
        }
        let (ratio, precision) = (b.ratio()?, self.context.precision);
        if let Some(exact) = exact_power(&base.trimmed(i64::MAX), &ratio, b.negative, (precision + 4).max(100))? {
            // A whole power keeps the zeros of its base; any other counts as inexact, and so fills the precision.
            let ideal = i64::try_from(&ratio.0).map_or(i64::MIN, |count| count.saturating_mul(a.exponent));
            let wanted = if !is_whole {
                i64::MAX
            } else if b.negative {
                0
            } else {
                exact.exponent.saturating_sub(ideal)
            };
            let zeros = wanted.min(precision + 1 - exact.digits()).max(0);
            let result = self.fit(Decimal::finite(negative, scale(&exact.coefficient, zeros)?, exact.exponent - zeros));
            if !is_whole {
                self.conditions |= INEXACT | if self.conditions & SUBNORMAL == 0 { 0 } else { UNDERFLOW };
            }
            return result;
        }
        if let Some(count) = u32::try_from(&ratio.0).ok().filter(|_| is_whole) {
            return self.refine(negative, |digits| estimate_whole_power(&base, count, b.negative, digits));
        }
        self.refine(negative, |digits| {
            let bits = bits_for(digits + 1 + b.adjusted().max(0))?;
            exp_fixed(times(&ln_fixed(&base, bits)?, &b)?, bits, digits)
        })
    }

    fn power_of_one(&mut self, negative: bool, exponent: i64, b: &Decimal, is_whole: bool) -> Result<Decimal> {
        let most = self.context.precision - 1;
        let zeros = match () {
            () if !is_whole => i64::MAX,
            () if b.negative || exponent == 0 => 0,
            () if b.adjusted() > 18 => i64::MAX,
            () => i64::try_from(times(&IBig::from(-exponent), b)?).unwrap_or(i64::MAX),
        };
        self.conditions |= if zeros > most { ROUNDED } else { 0 } | if is_whole { 0 } else { INEXACT };
        self.fit(Decimal::finite(negative, scale(&UBig::ONE, zeros.min(most))?, -zeros.min(most)))
    }

    /// The remainder of a whole power, without working out that power.
    pub fn modular_power(&mut self, a: &Decimal, b: &Decimal, modulus: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a, b, modulus]) {
            return nan;
        }
        let whole = |number: &Decimal| {
            let trimmed = if number.is_zero() {
                Decimal::finite(number.negative, 0u8, 0)
            } else {
                number.trimmed(-number.exponent)
            };
            Some(trimmed).filter(|number| number.is_finite() && number.exponent >= 0)
        };
        let [Some(a), Some(b), Some(modulus)] = [a, b, modulus].map(whole) else { return self.invalid() };
        if modulus.is_zero()
            || modulus.adjusted() >= self.context.precision
            || if b.is_zero() { a.is_zero() } else { b.negative }
        {
            return self.invalid();
        }
        let ring = ConstDivisor::new(modulus.ratio()?.0);
        let base = ring.reduce(a.coefficient) * ring.reduce(10u8).pow(&UBig::from(a.exponent as u64));
        let negative = a.negative && b.exponent == 0 && b.coefficient.bit(0);
        let residue = if ring.value().is_one() { UBig::ZERO } else { base.pow(&b.ratio()?.0).residue() };
        Ok(Decimal::finite(negative, residue, 0))
    }
}
