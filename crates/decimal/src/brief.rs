//! The commonest operations on numbers whose coefficients fit two words, with nothing to allocate or to release.
//!
//! Invariant: each operation gives the number and the conditions that the general code would, or else `None`.

use crate::context::condition::{INEXACT, ROUNDED};
use crate::context::{Context, Rounding};
use crate::digits::{POWERS, count_wide};
use crate::number::Decimal;

/// A finite number.
#[derive(Clone, Copy, Debug)]
pub struct Brief {
    coefficient: u128,
    exponent: i64,
    negative: bool,
}

/// A result, and the conditions that it met.
pub type Outcome = Option<(Brief, u16)>;

impl From<i64> for Brief {
    #[inline(always)]
    fn from(value: i64) -> Self {
        Self { coefficient: value.unsigned_abs().into(), exponent: 0, negative: value < 0 }
    }
}

impl From<Brief> for Decimal {
    #[inline(always)]
    fn from(number: Brief) -> Self {
        Self::finite(number.negative, number.coefficient, number.exponent)
    }
}

impl Decimal {
    #[inline(always)]
    pub fn brief(&self) -> Option<Brief> {
        let coefficient = u128::try_from(&self.coefficient).ok().filter(|_| self.is_finite())?;
        Some(Brief { coefficient, exponent: self.exponent, negative: self.negative })
    }
}

/// A division of single words is much the quicker.
#[inline(always)]
fn divide(dividend: u128, divisor: u128) -> (u128, u128) {
    let quotient =
        if (dividend | divisor) >> 64 == 0 { (dividend as u64 / divisor as u64).into() } else { dividend / divisor };
    (quotient, dividend - quotient * divisor)
}

impl Brief {
    /// The coefficient at an exponent that is no higher.
    #[inline(always)]
    fn scaled_to(self, exponent: i64) -> Option<u128> {
        match self.exponent - exponent {
            0 => Some(self.coefficient),
            zeros => self.coefficient.checked_mul(*POWERS.get(zeros as usize)?),
        }
    }

    /// The number without its last digits, of which there is at least one.
    #[inline(always)]
    fn shortened(self, dropped: i64, rounding: Rounding) -> Outcome {
        let unit = *POWERS.get(dropped as usize)?;
        let (kept, rest) = divide(self.coefficient, unit);
        // 2⁶⁴ ends in a six.
        let last_digit = || ((kept as u64 % 10 + (kept >> 64) as u64 % 10 * 6) % 10) as u8;
        let goes_up = rest != 0 && rounding.goes_up(rest.cmp(&(unit / 2)), self.negative, last_digit);
        let shorter = Self { coefficient: kept + u128::from(goes_up), exponent: self.exponent + dropped, ..self };
        Some((shorter, if rest == 0 { ROUNDED } else { ROUNDED | INEXACT }))
    }

    #[inline(always)]
    fn fits(self, context: &Context) -> bool {
        (context.min_exponent..=context.top_exponent()).contains(&self.exponent)
            && POWERS.get(context.precision as usize).is_none_or(|&limit| self.coefficient < limit)
    }

    #[inline(always)]
    fn fitted(self, context: &Context) -> Outcome {
        if self.fits(context) {
            return Some((self, 0));
        }
        let dropped = Some(count_wide(self.coefficient) - context.precision).filter(|&dropped| dropped > 0)?;
        self.shortened(dropped, context.rounding).filter(|(shorter, _)| shorter.fits(context))
    }

    #[inline(always)]
    pub fn add(self, other: Self, context: &Context) -> Outcome {
        let exponent = self.exponent.min(other.exponent);
        let (x, y) = (self.scaled_to(exponent)?, other.scaled_to(exponent)?);
        let (coefficient, negative) = match self.negative == other.negative {
            true => (x.checked_add(y)?, self.negative),
            false if x == y => (0, context.rounding == Rounding::Floor),
            false => (x.abs_diff(y), self.negative == (x > y)),
        };
        Self { coefficient, exponent, negative }.fitted(context)
    }

    #[inline(always)]
    pub fn subtract(self, other: Self, context: &Context) -> Outcome {
        self.add(Self { negative: !other.negative, ..other }, context)
    }

    #[inline(always)]
    pub fn multiply(self, other: Self, context: &Context) -> Outcome {
        let coefficient = self.coefficient.checked_mul(other.coefficient)?;
        Self { coefficient, exponent: self.exponent + other.exponent, negative: self.negative != other.negative }
            .fitted(context)
    }

    /// Only an exact quotient at the ideal exponent, or one that does not end.
    #[inline(always)]
    pub fn divide(self, other: Self, context: &Context) -> Outcome {
        let divisor = Some(other.coefficient).filter(|&divisor| divisor != 0)?;
        let (exponent, negative) = (self.exponent - other.exponent, self.negative != other.negative);
        let shift = (count_wide(divisor) - count_wide(self.coefficient) + context.precision + 1).max(0);
        if let Some(dividend) = self.scaled_to(self.exponent - shift)
            && let (quotient, 1..) = divide(dividend, divisor)
        {
            // A last digit of 0 or 5 would look exact, or like a tie. 2⁶⁴ leaves one when divided by five.
            let nudge = (quotient as u64 % 5 + (quotient >> 64) as u64 % 5).is_multiple_of(5);
            return Self { coefficient: quotient + u128::from(nudge), exponent: exponent - shift, negative }
                .fitted(context);
        }
        let (coefficient, 0) = (self.coefficient >> 64 == 0).then(|| divide(self.coefficient, divisor))? else {
            return None;
        };
        Self { coefficient, exponent, negative }.fitted(context)
    }

    /// The whole quotient and the remainder.
    #[inline(always)]
    fn split(self, other: Self, context: &Context) -> Option<(Self, Self)> {
        let exponent = self.exponent.min(other.exponent);
        let (whole, rest) =
            divide(self.scaled_to(exponent)?, other.scaled_to(exponent).filter(|&divisor| divisor != 0)?);
        let whole = Self { coefficient: whole, exponent: 0, negative: self.negative != other.negative };
        whole.fits(context).then_some((whole, Self { coefficient: rest, exponent, ..self }))
    }

    #[inline(always)]
    pub fn divide_whole(self, other: Self, context: &Context) -> Outcome {
        Some((self.split(other, context)?.0, 0))
    }

    #[inline(always)]
    pub fn remainder(self, other: Self, context: &Context) -> Outcome {
        self.split(other, context)?.1.fitted(context)
    }

    #[inline(always)]
    pub fn quantize(self, like: Self, context: &Context) -> Outcome {
        let outcome = match like.exponent - self.exponent {
            dropped @ 1.. if self.coefficient != 0 => self.shortened(dropped, context.rounding),
            1.. => None,
            _ => Some((Self { coefficient: self.scaled_to(like.exponent)?, exponent: like.exponent, ..self }, 0)),
        };
        outcome.filter(|(result, _)| result.fits(context))
    }

    /// The text of a number of one word that is written with no exponent, at the end of `buffer`.
    #[inline]
    pub fn plain_text(self, buffer: &mut [u8; 32]) -> Option<&[u8]> {
        let mut rest = u64::try_from(self.coefficient).ok()?;
        if self.exponent > 0 || self.exponent + count_wide(self.coefficient) <= -6 {
            return None;
        }
        let (mut start, places) = (buffer.len(), -self.exponent as usize);
        let mut put = |byte: u8| {
            start -= 1;
            buffer[start] = byte;
        };
        for written in 1.. {
            put(b'0' + (rest % 10) as u8);
            rest /= 10;
            if written == places {
                put(b'.');
            } else if written > places && rest == 0 {
                break;
            }
        }
        if self.negative {
            put(b'-');
        }
        Some(&buffer[start..])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::context::Operation;
    use crate::digits::Result;

    type Quick = fn(Brief, Brief, &Context) -> Outcome;
    type General = fn(&mut Operation, &Decimal, &Decimal) -> Result<Decimal>;

    #[test]
    fn each_operation_agrees_with_the_general_one() {
        use Rounding::*;
        let pairs: [(Quick, General); 7] = [
            (Brief::add, Operation::add),
            (Brief::subtract, Operation::subtract),
            (Brief::multiply, Operation::multiply),
            (Brief::divide, Operation::divide),
            (Brief::divide_whole, Operation::divide_whole),
            (Brief::remainder, Operation::remainder),
            (Brief::quantize, Operation::quantize),
        ];
        let (mut random, mut answered) = (fastrand::Rng::with_seed(1), 0);
        for _ in 0..60_000 {
            let [a, b] = [(); 2].map(|()| {
                let limit = POWERS[random.usize(..39) >> random.u32(..4)];
                let coefficient =
                    [random.u128(..=limit), limit - 1, limit / 2, u128::MAX][random.usize(..12).saturating_sub(8)];
                Brief { coefficient, exponent: random.i64(-40..40) >> random.u32(..5), negative: random.bool() }
            });
            let (reach, rounding) =
                (random.i64(0..120), [Up, Down, Ceiling, Floor, HalfUp, HalfDown, HalfEven, ZeroFiveUp]);
            let (precision, rounding, clamps) = (random.i64(1..42), rounding[random.usize(..8)], random.bool());
            let context = Context { precision, min_exponent: -reach, max_exponent: reach, rounding, clamps };
            for (number, (quick, general)) in pairs.into_iter().enumerate() {
                let Some((result, conditions)) = quick(a, b, &context) else { continue };
                let mut operation = context.begin();
                let expected = (general(&mut operation, &a.into(), &b.into()).unwrap(), operation.conditions);
                assert_eq!((result.into(), conditions), expected, "{number} {a:?} {b:?} {context:?}");
                answered += 1;
            }
            if let Some(text) = a.plain_text(&mut [0; 32]) {
                assert_eq!(text, Decimal::from(a).to_text(crate::Notation::Scientific, true).as_bytes());
            }
        }
        assert!(answered > 100_000);
    }
}
