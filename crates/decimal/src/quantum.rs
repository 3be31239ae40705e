//! The operations on a number's exponent: rounding to a place, scaling, and classifying.

use crate::context::condition::*;
use crate::context::{Context, Operation, Rounding};
use crate::digits::{Result, scale};
use crate::number::{Decimal, Kind};

impl Decimal {
    /// A finite number at another exponent, and whether its value has changed.
    #[inline]
    pub fn rescaled(&self, exponent: i64, rounding: Rounding) -> Result<(Self, bool)> {
        let (coefficient, is_inexact) = match self.exponent - exponent {
            zeros @ 0.. => (scale(&self.coefficient, zeros)?, false),
            zeros => rounding.shorten(&self.coefficient, -zeros, self.negative),
        };
        Ok((Self::finite(self.negative, coefficient, exponent), is_inexact))
    }

    /// The value of a plain integer no further from zero than `limit`.
    pub(crate) fn small_integer(&self, limit: i64) -> Option<i64> {
        let magnitude = self.word().filter(|&word| self.exponent == 0 && word <= limit as u64)? as i64;
        Some(if self.negative { -magnitude } else { magnitude })
    }

    pub fn is_subnormal(&self, context: &Context) -> bool {
        self.is_finite() && !self.is_zero() && self.adjusted() < context.min_exponent
    }

    pub fn is_normal(&self, context: &Context) -> bool {
        self.is_finite() && !self.is_zero() && !self.is_subnormal(context)
    }

    pub fn class(&self, context: &Context) -> String {
        let class = match self.kind {
            Kind::Nan => return "NaN".into(),
            Kind::SignalingNan => return "sNaN".into(),
            Kind::Infinite => "Infinity",
            Kind::Finite if self.is_zero() => "Zero",
            Kind::Finite if self.is_subnormal(context) => "Subnormal",
            Kind::Finite => "Normal",
        };
        format!("{}{class}", if self.negative { '-' } else { '+' })
    }
}

impl Operation {
    #[inline]
    pub fn quantize(&mut self, a: &Decimal, like: &Decimal) -> Result<Decimal> {
        let (context, exponent) = (self.context, like.exponent);
        if !a.is_finite() || !like.is_finite() {
            return self
                .nan_among(&[a, like])
                .unwrap_or_else(|| if a.kind == like.kind { Ok(a.clone()) } else { self.invalid() });
        }
        let is_in_range = (context.tiny_exponent()..=context.max_exponent).contains(&exponent);
        if !is_in_range || (a.exponent > exponent && !a.is_zero() && a.adjusted() - exponent >= context.precision) {
            return self.invalid();
        }
        let (result, is_inexact) = a.rescaled(exponent, context.rounding)?;
        let digits = result.digits();
        if digits > context.precision || exponent + digits - 1 > context.max_exponent {
            return self.invalid();
        }
        self.conditions |=
            if exponent > a.exponent && !a.is_zero() { ROUNDED } else { 0 } | if is_inexact { INEXACT } else { 0 };
        self.fit(result)
    }

    pub fn to_integral_exact(&mut self, a: &Decimal) -> Result<Decimal> {
        if a.exponent >= 0 {
            return self.nan_among(&[a]).unwrap_or_else(|| Ok(a.clone()));
        }
        let (result, is_inexact) = a.rescaled(0, self.context.rounding)?;
        self.conditions |= if a.is_zero() { 0 } else { ROUNDED } | if is_inexact { INEXACT } else { 0 };
        Ok(result)
    }

    pub fn to_integral_value(&mut self, a: &Decimal) -> Result<Decimal> {
        (self.to_integral_exact(a), self.conditions &= !(ROUNDED | INEXACT)).0
    }

    pub fn normalize(&mut self, a: &Decimal) -> Result<Decimal> {
        let fitted = self.nan_among(&[a]).unwrap_or_else(|| self.fit(a.clone()))?;
        let highest = if self.context.clamps { self.context.top_exponent() } else { self.context.max_exponent };
        Ok(match fitted {
            _ if !fitted.is_finite() => fitted,
            _ if fitted.is_zero() => Decimal { exponent: 0, ..fitted },
            _ => fitted.trimmed(highest - fitted.exponent),
        })
    }

    pub fn logb(&mut self, a: &Decimal) -> Result<Decimal> {
        self.conditions |= if a.is_zero() { DIVISION_BY_ZERO } else { 0 };
        self.nan_among(&[a]).unwrap_or_else(|| match a.is_zero() || a.is_infinite() {
            true => Ok(Decimal::infinity(a.is_zero())),
            false => self.fit(a.adjusted().into()),
        })
    }

    pub fn scaleb(&mut self, a: &Decimal, by: &Decimal) -> Result<Decimal> {
        self.nan_among(&[a, by]).unwrap_or_else(|| {
            match by.small_integer(2 * (self.context.max_exponent + self.context.precision)) {
                None => self.invalid(),
                Some(_) if a.is_infinite() => Ok(a.clone()),
                Some(places) => self.fit(Decimal { exponent: a.exponent + places, ..a.clone() }),
            }
        })
    }
}
