//! The numbers themselves, and their exact conversions from and to binary ones.

use dashu_int::ops::UnsignedAbs;
use dashu_int::{IBig, Sign, UBig};

use crate::digits::{self, Result, scale};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Debug, Default)]
pub enum Kind {
    #[default]
    Finite,
    Infinite,
    SignalingNan,
    Nan,
}

/// A NaN's coefficient is its payload. Only a finite number has an exponent other than zero.
#[derive(Clone, PartialEq, Debug, Default)]
pub struct Decimal {
    pub coefficient: UBig,
    pub exponent: i64,
    pub negative: bool,
    pub kind: Kind,
}

impl From<i64> for Decimal {
    #[inline]
    fn from(value: i64) -> Self {
        Self::finite(value < 0, value.unsigned_abs(), 0)
    }
}

impl From<&IBig> for Decimal {
    fn from(value: &IBig) -> Self {
        Self::finite(value.sign() == Sign::Negative, value.unsigned_abs(), 0)
    }
}

impl From<f64> for Decimal {
    fn from(value: f64) -> Self {
        let (negative, bits) = (value.is_sign_negative(), value.to_bits());
        let (fraction, biased) = (bits & ((1 << 52) - 1), (bits >> 52 & 0x7FF) as i64);
        let (mantissa, power) = match biased {
            0x7FF if fraction == 0 => return Self::infinity(negative),
            0x7FF => return Self::nan(),
            0 if fraction == 0 => return Self::finite(negative, 0u8, 0),
            0 => (fraction, -1074),
            _ => (fraction | 1 << 52, biased - 1075),
        };
        let (odd, power) =
            (UBig::from(mantissa >> mantissa.trailing_zeros()), power + i64::from(mantissa.trailing_zeros()));
        match usize::try_from(power) {
            Ok(power) => Self::finite(negative, odd << power, 0),
            Err(_) => Self::finite(negative, odd * UBig::from(5u8).pow(-power as usize), power),
        }
    }
}

impl Decimal {
    #[inline]
    pub fn finite(negative: bool, coefficient: impl Into<UBig>, exponent: i64) -> Self {
        Self { coefficient: coefficient.into(), exponent, negative, kind: Kind::Finite }
    }

    pub fn infinity(negative: bool) -> Self {
        Self { negative, kind: Kind::Infinite, ..Self::default() }
    }

    pub fn nan() -> Self {
        Self { kind: Kind::Nan, ..Self::default() }
    }

    #[inline]
    pub fn is_finite(&self) -> bool {
        self.kind == Kind::Finite
    }

    #[inline]
    pub fn is_infinite(&self) -> bool {
        self.kind == Kind::Infinite
    }

    #[inline]
    pub fn is_nan(&self) -> bool {
        self.kind > Kind::Infinite
    }

    #[inline]
    pub fn is_zero(&self) -> bool {
        self.is_finite() && self.coefficient.is_zero()
    }

    /// The coefficient of a finite number, if it fits a word.
    #[inline]
    pub(crate) fn word(&self) -> Option<u64> {
        match *self.coefficient.as_words() {
            _ if !self.is_finite() => None,
            [] => Some(0),
            [word] => Some(word),
            _ => None,
        }
    }

    #[inline]
    pub fn digits(&self) -> i64 {
        digits::count(&self.coefficient)
    }

    /// The exponent of the leading digit.
    #[inline]
    pub fn adjusted(&self) -> i64 {
        self.exponent + self.digits() - 1
    }

    pub fn with_sign(&self, negative: bool) -> Self {
        Self { negative, ..self.clone() }
    }

    /// The same value without up to `most` trailing zeros.
    pub(crate) fn trimmed(&self, most: i64) -> Self {
        let (coefficient, zeros) = digits::trim(&self.coefficient, most);
        Self { coefficient, exponent: self.exponent + zeros, ..*self }
    }

    /// The value of a finite number as a fraction in lowest terms, without its sign.
    pub fn ratio(&self) -> Result<(UBig, UBig)> {
        use dashu_int::ops::Gcd;
        if self.exponent >= 0 || self.is_zero() {
            return Ok((scale(&self.coefficient, self.exponent.max(0))?, UBig::ONE));
        }
        let denominator = scale(&UBig::ONE, -self.exponent)?;
        let common = (&self.coefficient).gcd(&denominator);
        Ok((&self.coefficient / &common, denominator / common))
    }

    /// The magnitude of a finite number modulo a prime other than 2 and 5.
    pub fn residue(&self, prime: u64) -> u64 {
        let times = |a: u64, b: u64| (u128::from(a) * u128::from(b) % u128::from(prime)) as u64;
        // A tenth is the one multiple of the prime that, plus one, ends in a zero.
        let tenth =
            (1..10).map(|k| k * u128::from(prime) + 1).find(|sum| sum % 10 == 0).map_or(0, |sum| (sum / 10) as u64);
        let (mut base, mut count) = (if self.exponent < 0 { tenth } else { 10 }, self.exponent.unsigned_abs());
        let mut result = &self.coefficient % prime;
        while count > 0 {
            result = if count & 1 == 1 { times(result, base) } else { result };
            (base, count) = (times(base, base), count / 2);
        }
        result
    }

    /// The nearest float.
    pub fn to_f64(&self) -> f64 {
        let magnitude = match (self.kind, self.word()) {
            // Both operands are exact, so their one operation rounds correctly.
            (_, Some(word)) if word < 1 << 53 && (-19..=0).contains(&self.exponent) => {
                word as f64 / digits::POWERS[-self.exponent as usize] as u64 as f64
            }
            (Kind::Finite, _) => format!("{}e{}", self.coefficient, self.exponent).parse().unwrap_or(f64::NAN),
            (Kind::Infinite, _) => f64::INFINITY,
            _ => f64::NAN,
        };
        if self.negative { -magnitude } else { magnitude }
    }
}
