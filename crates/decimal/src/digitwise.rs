//! The operations that see a coefficient as a row of digits, as long as the precision.

use dashu_int::UBig;

use crate::context::Operation;
use crate::digits::{self, Result, scale};
use crate::number::Decimal;

impl Operation {
    /// The digits of a number that has only zeros and ones, as bits.
    fn bits(&self, a: &Decimal) -> Option<UBig> {
        let text = (a.is_finite() && !a.negative && a.exponent == 0).then(|| a.coefficient.to_string())?;
        let mut bits = UBig::from_str_radix(&text, 2).ok()?;
        bits.clear_high_bits(text.len().min(self.context.precision as usize));
        Some(bits)
    }

    fn logical(&mut self, a: Option<UBig>, b: Option<UBig>, combine: fn(UBig, UBig) -> UBig) -> Result<Decimal> {
        let Some((a, b)) = a.zip(b) else { return self.invalid() };
        Ok(Decimal::finite(false, format!("{:b}", combine(a, b)).parse::<UBig>().unwrap_or_default(), 0))
    }

    pub fn logical_and(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.logical(self.bits(a), self.bits(b), |a, b| a & b)
    }

    pub fn logical_or(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.logical(self.bits(a), self.bits(b), |a, b| a | b)
    }

    pub fn logical_xor(&mut self, a: &Decimal, b: &Decimal) -> Result<Decimal> {
        self.logical(self.bits(a), self.bits(b), |a, b| a ^ b)
    }

    pub fn logical_invert(&mut self, a: &Decimal) -> Result<Decimal> {
        digits::check_room(self.context.precision)?;
        self.logical(self.bits(a), Some(UBig::ones(self.context.precision as usize)), |a, ones| a ^ ones)
    }

    fn move_digits(&mut self, a: &Decimal, by: &Decimal, wraps: bool) -> Result<Decimal> {
        if let Some(nan) = self.nan_among(&[a, by]) {
            return nan;
        }
        let precision = self.context.precision;
        let Some(places) = by.small_integer(precision) else { return self.invalid() };
        let row = digits::last(&a.coefficient, precision);
        let left = |places| scale(&digits::last(&row, precision - places), places);
        let right = |places| digits::shorten(&row, places).0;
        let coefficient = match (wraps, places) {
            (true, _) => left(places.rem_euclid(precision))? + right(precision - places.rem_euclid(precision)),
            (false, 0..) => left(places)?,
            (false, _) => right(-places),
        };
        Ok(Decimal { coefficient, ..*a })
    }

    pub fn rotate(&mut self, a: &Decimal, by: &Decimal) -> Result<Decimal> {
        self.move_digits(a, by, true)
    }

    pub fn shift(&mut self, a: &Decimal, by: &Decimal) -> Result<Decimal> {
        self.move_digits(a, by, false)
    }
}
