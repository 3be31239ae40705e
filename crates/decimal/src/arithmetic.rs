//! Addition, multiplication, the kinds of division, and square roots.

use std::cmp::Ordering;

use dashu_int::UBig;
use dashu_int::ops::{BitTest, DivRem, SquareRootRem};

use crate::context::condition::*;
use crate::context::{Operation, Rounding};
use crate::digits::{self, POWERS, Result, scale};
use crate::number::{Decimal, Kind};

/// The coefficients of two numbers at their lower exponent, if they are small and close enough.
#[inline(always)]
pub fn aligned_words(a: &Decimal, b: &Decimal) -> Option<(u128, u128)> {
    let (x, y, gap) = (u128::from(a.word()?), u128::from(b.word()?), a.exponent - b.exponent);
    let factor = u128::from(*POWERS[..19].get(gap.unsigned_abs() as usize)? as u64);
    Some(if gap > 0 { (x * factor, y) } else { (x, y * factor) })
}

impl Operation {
    #[inline]
    pub fn add(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.sum(a, b, b.negative)
    }

    #[inline]
    pub fn subtract(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.sum(a, b, !b.negative)
    }

    /// The sign of a sum, from the signs of its terms and the order of their magnitudes.
    #[inline]
    fn sign_of_sum(&self, a: bool, b: bool, order: Ordering) -> bool {
        match order {
            Ordering::Equal if a != b => self.context.rounding == Rounding::Floor,
            Ordering::Less => b,
            _ => a,
        }
    }

    #[inline(always)]
    fn sum(&mut self, a: &Decimal, b: &Decimal, b_negative: bool) -> Result<Decimal> {
        let Some((x, y)) = aligned_words(a, b) else { return self.long_sum(a, b, b_negative) };
        let total = if a.negative == b_negative { x + y } else { x.abs_diff(y) };
        self.fit(Decimal::finite(
            self.sign_of_sum(a.negative, b_negative, x.cmp(&y)),
            total,
            a.exponent.min(b.exponent),
        ))
    }

    fn long_sum(&mut self, a: &Decimal, b: &Decimal, b_negative: bool) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a, b]) {
            return nan;
        }
        match (a.kind, b.kind) {
            (Kind::Infinite, Kind::Infinite) if a.negative != b_negative => return self.invalid(),
            (Kind::Infinite, _) => return Ok(a.clone()),
            (_, Kind::Infinite) => return Ok(Decimal::infinity(b_negative)),
            _ => {}
        }
        let ((high, high_negative), (mut low, low_negative)) = if a.exponent >= b.exponent {
            ((a, a.negative), (b, b_negative))
        } else {
            ((b, b_negative), (a, a.negative))
        };
        // A term that lies wholly below the other's last digit, and below where the sum is rounded, counts only by its sign.
        let (floor, stand_in) =
            (high.exponent.min(high.adjusted() - self.context.precision - 1) - 1, u8::from(!low.is_zero()));
        let stand_in = Decimal::finite(low_negative, stand_in, floor);
        if !high.is_zero() && low.exponent < floor && low.adjusted() < floor {
            low = &stand_in;
        }
        let (x, y) = (scale(&high.coefficient, high.exponent - low.exponent)?, &low.coefficient);
        let order = x.cmp(y);
        let total = if high_negative == low_negative {
            x + y
        } else if order == Ordering::Less {
            y - x
        } else {
            x - y
        };
        self.fit(Decimal::finite(self.sign_of_sum(high_negative, low_negative, order), total, low.exponent))
    }

    /// The unrounded product of numbers that are not NaN. `None` for zero times infinity.
    fn exact_product(a: &Decimal, b: &Decimal) -> Result<Option<Decimal>> {
        let negative = a.negative != b.negative;
        if a.is_infinite() || b.is_infinite() {
            return Ok((!a.is_zero() && !b.is_zero()).then(|| Decimal::infinity(negative)));
        }
        digits::check_room((a.coefficient.bit_len() + b.coefficient.bit_len()) as i64 / 3)?;
        Ok(Some(Decimal::finite(negative, &a.coefficient * &b.coefficient, a.exponent + b.exponent)))
    }

    #[inline]
    pub fn multiply(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        if let (Some(x), Some(y)) = (a.word(), b.word()) {
            return self.fit(Decimal::finite(
                a.negative != b.negative,
                u128::from(x) * u128::from(y),
                a.exponent + b.exponent,
            ));
        }
        self.short_product(a, b).map(Ok).or_else(|| self.nan_among(&[a, b])).unwrap_or_else(|| {
            match Self::exact_product(a, b)? {
                Some(product) => self.fit(product),
                None => self.invalid(),
            }
        })
    }

    pub fn fma(&mut self, a: &Decimal, b: &Decimal, c: &Decimal) -> Result<Decimal> {
        let product = match [a, b].into_iter().find(|factor| factor.is_nan()) {
            Some(_) if a.kind == Kind::SignalingNan || b.kind == Kind::SignalingNan => return self.multiply(a, b),
            Some(nan) => Some(nan.clone()),
            None => Self::exact_product(a, b)?,
        };
        match product {
            Some(product) => self.add(&product, c),
            None => self.invalid(),
        }
    }

    /// The quotient when an operand is not finite or the divisor is zero, unless only the divisor is infinite.
    fn special_quotient(&mut self, a: &Decimal, b: &Decimal) -> Option<Result<Decimal>> {
        self.nan_among(&[a, b]).or_else(|| match (a.is_infinite(), b.is_zero()) {
            (false, false) => None,
            (true, _) if b.is_infinite() => Some(self.invalid()),
            _ if a.is_zero() => Some(self.fail(DIVISION_UNDEFINED)),
            _ => {
                self.conditions |= if a.is_finite() { DIVISION_BY_ZERO } else { 0 };
                Some(Ok(Decimal::infinity(a.negative != b.negative)))
            }
        })
    }

    pub fn divide(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        if let Some(quotient) = self.short_quotient(a, b).map(Ok).or_else(|| self.special_quotient(a, b)) {
            return quotient;
        }
        let (negative, ideal) = (a.negative != b.negative, a.exponent - b.exponent);
        if b.is_infinite() {
            self.conditions |= CLAMPED;
            return Ok(Decimal::finite(negative, 0u8, self.context.tiny_exponent()));
        }
        let needed = (b.digits() - a.digits() + self.context.precision + 1).max(0);
        // A quotient that ends at all does so within as many places as the divisor has bits.
        let enough = b.coefficient.bit_len() as i64;
        let mut shift = if enough < needed.min(20).max(needed / 4) { enough } else { needed };
        loop {
            let (quotient, rest) = scale(&a.coefficient, shift)?.div_rem(&b.coefficient);
            if rest.is_zero() {
                let exponent = if quotient.is_zero() { ideal } else { ideal - shift };
                return self.fit(Decimal::finite(negative, quotient, exponent).trimmed(shift));
            }
            if shift == needed {
                return self.fit_inexact(negative, quotient, ideal - shift);
            }
            shift = needed;
        }
    }

    /// The whole quotient of a finite number and one that is not zero, and the unrounded remainder.
    /// `None` if the quotient has too many digits.
    fn split(&self, a: &Decimal, b: &Decimal, to_nearest: bool) -> Result<Option<(Decimal, Decimal)>> {
        let (negative, gap) = (a.negative != b.negative, a.adjusted() - b.adjusted());
        let exponent = if b.is_infinite() { a.exponent } else { a.exponent.min(b.exponent) };
        let (mut quotient, mut rest_negative) = (UBig::ZERO, a.negative);
        let is_small = b.is_infinite() || a.is_zero() || gap < -1;
        if !is_small && gap > self.context.precision {
            return Ok(None);
        }
        let mut rest = scale(&a.coefficient, a.exponent - exponent)?;
        if !is_small {
            let divisor = scale(&b.coefficient, b.exponent - exponent)?;
            (quotient, rest) = rest.div_rem(&divisor);
            if to_nearest && (&rest << 1) + u8::from(quotient.bit(0)) > divisor {
                (quotient, rest, rest_negative) = (quotient + 1u8, divisor - rest, !rest_negative);
            }
        }
        let fits = digits::count(&quotient) <= self.context.precision;
        Ok(fits.then(|| (Decimal::finite(negative, quotient, 0), Decimal::finite(rest_negative, rest, exponent))))
    }

    pub fn divide_whole(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.special_quotient(a, b).unwrap_or_else(|| match self.split(a, b, false)? {
            Some((quotient, _)) => self.fit(quotient),
            None => self.fail(DIVISION_IMPOSSIBLE),
        })
    }

    fn any_remainder(&mut self, a: &Decimal, b: &Decimal, to_nearest: bool) -> Result<Decimal> {
        self.nan_among(&[a, b]).unwrap_or_else(|| match () {
            () if a.is_zero() && b.is_zero() => self.fail(DIVISION_UNDEFINED),
            () if a.is_infinite() || b.is_zero() => self.invalid(),
            () => match self.split(a, b, to_nearest)? {
                Some((_, rest)) => self.fit(rest),
                None => self.fail(DIVISION_IMPOSSIBLE),
            },
        })
    }

    pub fn remainder(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.any_remainder(a, b, false)
    }

    pub fn remainder_near(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.any_remainder(a, b, true)
    }

    pub fn divmod(&mut self, a: &Decimal, b: &Decimal) -> Result<(Decimal, Decimal)> {
        if a.is_finite()
            && b.is_finite()
            && !b.is_zero()
            && let Some((quotient, rest)) = self.split(a, b, false)?
        {
            return Ok((self.fit(quotient)?, self.fit(rest)?));
        }
        Ok((self.divide_whole(a, b)?, self.remainder(a, b)?))
    }

    fn signed(&mut self, a: &Decimal, negative: bool) -> Result<Decimal> {
        let negative = negative && (!a.is_zero() || self.context.rounding == Rounding::Floor);
        self.nan_among(&[a]).unwrap_or_else(|| self.fit(a.with_sign(negative)))
    }

    pub fn plus(&mut self, a: &Decimal) -> Result<Decimal> {
        self.signed(a, a.negative)
    }

    pub fn minus(&mut self, a: &Decimal) -> Result<Decimal> {
        self.signed(a, !a.negative)
    }

    pub fn abs(&mut self, a: &Decimal) -> Result<Decimal> {
        self.signed(a, false)
    }

    pub fn sqrt(&mut self, a: &Decimal) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a]) {
            return nan;
        }
        let ideal = a.exponent >> 1;
        if a.negative && !a.is_zero() {
            return self.invalid();
        }
        let square = scale(&a.coefficient, a.exponent & 1)?;
        let (root, rest) = square.sqrt_rem();
        self.rounding(Rounding::HalfEven, |this| {
            if rest.is_zero() {
                return this.fit(Decimal { coefficient: root, exponent: ideal, ..*a });
            }
            let shift = (this.context.precision + 1 - digits::count(&root)).max(0);
            this.fit_inexact(false, scale(&square, 2 * shift)?.sqrt_rem().0, ideal - shift)
        })
    }
}
