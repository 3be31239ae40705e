//! The precision, rounding and range of results, and how an exact result is fitted to them.

use std::cmp::Ordering;

use dashu_int::UBig;

use self::condition::*;
use crate::digits::{self, Result, scale};
use crate::number::{Decimal, Kind};

pub const MAX_PRECISION: i64 = 999_999_999_999_999_999;
pub const MAX_EXPONENT: i64 = MAX_PRECISION;
pub const MIN_TINY_EXPONENT: i64 = -MAX_EXPONENT - MAX_PRECISION + 1;

/// What an operation can report, as bits.
pub mod condition {
    pub const CLAMPED: u16 = 1;
    pub const CONVERSION_SYNTAX: u16 = 1 << 1;
    pub const DIVISION_BY_ZERO: u16 = 1 << 2;
    pub const DIVISION_IMPOSSIBLE: u16 = 1 << 3;
    pub const DIVISION_UNDEFINED: u16 = 1 << 4;
    pub const INEXACT: u16 = 1 << 5;
    pub const INVALID_CONTEXT: u16 = 1 << 6;
    pub const INVALID_OPERATION: u16 = 1 << 7;
    pub const FLOAT_OPERATION: u16 = 1 << 8;
    pub const OVERFLOW: u16 = 1 << 9;
    pub const ROUNDED: u16 = 1 << 10;
    pub const SUBNORMAL: u16 = 1 << 11;
    pub const UNDERFLOW: u16 = 1 << 12;
    /// The conditions that share one signal.
    pub const ANY_INVALID: u16 =
        CONVERSION_SYNTAX | DIVISION_IMPOSSIBLE | DIVISION_UNDEFINED | INVALID_CONTEXT | INVALID_OPERATION;
}

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Rounding {
    Up,
    Down,
    Ceiling,
    Floor,
    HalfUp,
    HalfDown,
    HalfEven,
    ZeroFiveUp,
}

impl Rounding {
    /// A coefficient without its last digits, and whether they mattered.
    #[inline]
    pub(crate) fn shorten(self, coefficient: &UBig, dropped: i64, negative: bool) -> (UBig, bool) {
        if let (&[word], ..20) = (coefficient.as_words(), dropped) {
            let unit = digits::POWERS[dropped as usize] as u64;
            let (kept, rest) = (word / unit, word % unit);
            let goes_up = rest != 0 && self.goes_up(rest.cmp(&(unit / 2)), negative, || (kept % 10) as u8);
            return ((kept + u64::from(goes_up)).into(), rest != 0);
        }
        let (kept, rest) = digits::shorten(coefficient, dropped);
        let goes_up = rest.is_some_and(|half| self.goes_up(half, negative, || &kept % 10u8));
        (if goes_up { kept + 1u8 } else { kept }, rest.is_some())
    }

    /// Whether a magnitude grows, given how what it loses compares with half a unit, and the last digit that it keeps.
    #[inline(always)]
    pub(crate) fn goes_up(self, half: Ordering, negative: bool, last_digit: impl FnOnce() -> u8) -> bool {
        match self {
            Self::Up => true,
            Self::Down => false,
            Self::Ceiling => !negative,
            Self::Floor => negative,
            Self::HalfUp => half != Ordering::Less,
            Self::HalfDown => half == Ordering::Greater,
            Self::HalfEven => half == Ordering::Greater || (half == Ordering::Equal && last_digit() % 2 == 1),
            Self::ZeroFiveUp => last_digit().is_multiple_of(5),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Context {
    pub precision: i64,
    pub min_exponent: i64,
    pub max_exponent: i64,
    pub rounding: Rounding,
    /// Whether exponents are lowered to where a full coefficient would have them.
    pub clamps: bool,
}

impl Context {
    pub const WIDEST: Self = Self {
        precision: MAX_PRECISION,
        min_exponent: -MAX_EXPONENT,
        max_exponent: MAX_EXPONENT,
        rounding: Rounding::HalfEven,
        clamps: false,
    };

    /// The least exponent of a subnormal number.
    #[inline]
    pub fn tiny_exponent(&self) -> i64 {
        self.min_exponent - self.precision + 1
    }

    /// The greatest exponent of a full coefficient.
    #[inline]
    pub fn top_exponent(&self) -> i64 {
        self.max_exponent - self.precision + 1
    }

    #[inline]
    pub fn begin(self) -> Operation {
        Operation { context: self, conditions: 0 }
    }
}

/// Arithmetic in a context, and the conditions that it has met.
pub struct Operation {
    pub context: Context,
    pub conditions: u16,
}

impl Operation {
    pub fn fail(&mut self, condition: u16) -> Result<Decimal> {
        self.conditions |= condition;
        Ok(Decimal::nan())
    }

    pub fn invalid(&mut self) -> Result<Decimal> {
        self.fail(INVALID_OPERATION)
    }

    /// The result of an operation, if one of its operands is a NaN.
    #[inline]
    pub(crate) fn nan_among(&mut self, operands: &[&Decimal]) -> Option<Result<Decimal>> {
        let first = operands.iter().find(|operand| operand.is_nan())?;
        let signaling = operands.iter().find(|operand| operand.kind == Kind::SignalingNan);
        self.conditions |= signaling.map_or(0, |_| INVALID_OPERATION);
        Some(self.fit(Decimal { kind: Kind::Nan, ..(*signaling.unwrap_or(first)).clone() }))
    }

    /// Runs `work` with another rounding.
    #[inline(always)]
    pub fn rounding<R>(&mut self, rounding: Rounding, work: impl FnOnce(&mut Self) -> R) -> R {
        let usual = std::mem::replace(&mut self.context.rounding, rounding);
        (work(self), self.context.rounding = usual).0
    }

    /// Rounds a number to the precision, and brings it within the range.
    #[inline(always)]
    pub fn fit(&mut self, number: Decimal) -> Result<Decimal> {
        let context = &self.context;
        let is_in_range = (context.min_exponent..=context.top_exponent()).contains(&number.exponent);
        if is_in_range && number.is_finite() && number.digits() <= context.precision {
            Ok(number)
        } else {
            self.refit(number)
        }
    }

    fn refit(&mut self, mut number: Decimal) -> Result<Decimal> {
        let context = self.context;
        let highest = if context.clamps { context.top_exponent() } else { context.max_exponent };
        if !number.is_finite() {
            number.coefficient = digits::last(&number.coefficient, context.precision - i64::from(context.clamps));
            return Ok(number);
        }
        if number.is_zero() {
            let exponent = number.exponent.clamp(context.tiny_exponent(), highest);
            self.conditions |= if exponent == number.exponent { 0 } else { CLAMPED };
            return Ok(Decimal { exponent, ..number });
        }
        let adjusted = number.adjusted();
        let (is_subnormal, lowest) = (adjusted < context.min_exponent, adjusted - context.precision + 1);
        let lowest = lowest.max(context.tiny_exponent());
        self.conditions |= if is_subnormal { SUBNORMAL } else { 0 };
        if adjusted <= context.max_exponent && number.exponent < lowest {
            let (kept, is_inexact) =
                context.rounding.shorten(&number.coefficient, lowest - number.exponent, number.negative);
            number = Decimal::finite(number.negative, kept, lowest);
            if number.digits() > context.precision {
                number = number.trimmed(1);
            }
            self.conditions |= ROUNDED | if is_inexact { INEXACT } else { 0 };
            self.conditions |=
                if is_inexact && is_subnormal { UNDERFLOW } else { 0 } | if number.is_zero() { CLAMPED } else { 0 };
        }
        if number.adjusted() > context.max_exponent {
            return self.overflow(number.negative);
        }
        if number.exponent > highest {
            self.conditions |= CLAMPED;
            number = Decimal::finite(number.negative, scale(&number.coefficient, number.exponent - highest)?, highest);
        }
        Ok(number)
    }

    pub(crate) fn largest(&self, negative: bool) -> Result<Decimal> {
        Ok(Decimal::finite(negative, scale(&UBig::ONE, self.context.precision)? - 1u8, self.context.top_exponent()))
    }

    pub(crate) fn overflow(&mut self, negative: bool) -> Result<Decimal> {
        self.conditions |= OVERFLOW | INEXACT | ROUNDED;
        match (self.context.rounding, negative) {
            (Rounding::Down | Rounding::ZeroFiveUp, _) | (Rounding::Ceiling, true) | (Rounding::Floor, false) => {
                self.largest(negative)
            }
            _ => Ok(Decimal::infinity(negative)),
        }
    }

    /// Fits a number that lies a little above a coefficient, which has at least one digit too many.
    pub(crate) fn fit_inexact(&mut self, negative: bool, coefficient: UBig, exponent: i64) -> Result<Decimal> {
        // A last digit of 0 or 5 would look exact, or like a tie.
        let nudge = u8::from(&coefficient % 5u8 == 0);
        self.fit(Decimal::finite(negative, coefficient + nudge, exponent))
    }
}
