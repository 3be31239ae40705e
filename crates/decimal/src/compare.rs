//! The orders of numbers, by value and by representation, and the operations that choose by them.

use std::cmp::Ordering;

use crate::arithmetic::aligned_words;
use crate::context::{Operation, Rounding, condition};
use crate::digits::{self, Result};
use crate::number::{Decimal, Kind};

impl Decimal {
    fn compare_magnitudes(&self, other: &Self) -> Ordering {
        if let Some((x, y)) = aligned_words(self, other) {
            return x.cmp(&y);
        }
        let size = |number: &Self| (number.kind, (!number.is_zero()).then(|| number.adjusted()));
        // With leading digits in the same place, the longer coefficient can be cut to the other's length.
        let cut = |long: &Self, short: &Self| {
            let (kept, rest) = digits::shorten(&long.coefficient, short.exponent - long.exponent);
            kept.cmp(&short.coefficient).then(rest.is_some().cmp(&false))
        };
        size(self).cmp(&size(other)).then_with(|| match self.exponent.cmp(&other.exponent) {
            _ if self.is_zero() => Ordering::Equal,
            Ordering::Equal => self.coefficient.cmp(&other.coefficient),
            Ordering::Less => cut(self, other),
            Ordering::Greater => cut(other, self).reverse(),
        })
    }

    /// The order of the values. `None` if either is a NaN.
    #[inline]
    pub fn compare(&self, other: &Self) -> Option<Ordering> {
        (!self.is_nan() && !other.is_nan()).then(|| {
            match (self.negative && !self.is_zero(), other.negative && !other.is_zero()) {
                (false, false) => self.compare_magnitudes(other),
                (true, true) => other.compare_magnitudes(self),
                (mine, theirs) => theirs.cmp(&mine),
            }
        })
    }

    /// The order of the representations, without their signs.
    pub fn compare_total_magnitudes(&self, other: &Self) -> Ordering {
        self.compare_magnitudes(other).then(self.exponent.cmp(&other.exponent))
    }

    pub fn compare_total(&self, other: &Self) -> Ordering {
        let order = self.compare_total_magnitudes(other);
        other.negative.cmp(&self.negative).then(if self.negative { order.reverse() } else { order })
    }

    pub fn has_same_quantum(&self, other: &Self) -> bool {
        (self.is_nan() && other.is_nan()) || (self.kind, self.exponent) == (other.kind, other.exponent)
    }
}

impl Operation {
    pub fn compare(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.nan_among(&[a, b]).unwrap_or_else(|| Ok(a.compare(b).map_or(0, |order| order as i64).into()))
    }

    pub fn compare_signal(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.conditions |= if a.is_nan() || b.is_nan() { condition::INVALID_OPERATION } else { 0 };
        self.compare(a, b)
    }

    /// Chooses `b` if that is how `a` compares with it. A quiet NaN loses to any number.
    fn choose(&mut self, a: &Decimal, b: &Decimal, by_magnitude: bool, loses: Ordering) -> Result<Decimal> {
        let chosen = match (a.kind, b.kind) {
            (Kind::Nan, _) if !b.is_nan() => b,
            (_, Kind::Nan) if !a.is_nan() => a,
            _ if let Some(nan) = self.nan_among(&[a, b]) => return nan,
            _ => {
                let order = if by_magnitude { a.compare_magnitudes(b) } else { Ordering::Equal };
                if order.then_with(|| a.compare_total(b)) == loses { b } else { a }
            }
        };
        self.fit(chosen.clone())
    }

    pub fn max(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.choose(a, b, false, Ordering::Less)
    }

    pub fn min(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.choose(a, b, false, Ordering::Greater)
    }

    pub fn max_mag(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.choose(a, b, true, Ordering::Less)
    }

    pub fn min_mag(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.choose(a, b, true, Ordering::Greater)
    }

    fn neighbour(&mut self, a: &Decimal, downwards: bool) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a]) {
            return nan;
        }
        if a.is_infinite() {
            return if a.negative == downwards { Ok(a.clone()) } else { self.largest(a.negative) };
        }
        let mut quiet = self.context.begin();
        quiet.context.rounding = if downwards { Rounding::Floor } else { Rounding::Ceiling };
        let rounded = quiet.fit(a.clone())?;
        let nudge = Decimal::finite(downwards, 1u8, self.context.tiny_exponent() - 1);
        if quiet.conditions & condition::INEXACT == 0 { quiet.add(a, &nudge) } else { Ok(rounded) }
    }

    pub fn next_minus(&mut self, a: &Decimal) -> Result<Decimal> {
        self.neighbour(a, true)
    }

    pub fn next_plus(&mut self, a: &Decimal) -> Result<Decimal> {
        self.neighbour(a, false)
    }

    pub fn next_toward(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        use condition::*;
        let next = match a.compare(b) {
            None => return self.compare(a, b),
            Some(Ordering::Equal) => return Ok(a.with_sign(b.negative)),
            Some(order) => self.neighbour(a, order == Ordering::Greater)?,
        };
        if next.is_infinite() {
            self.conditions |= OVERFLOW | INEXACT | ROUNDED;
        } else if next.adjusted() < self.context.min_exponent {
            self.conditions |= UNDERFLOW | SUBNORMAL | INEXACT | ROUNDED | if next.is_zero() { CLAMPED } else { 0 };
        }
        Ok(next)
    }
}
