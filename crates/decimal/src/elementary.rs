//! Exponentials and logarithms, worked out in binary fixed point until their rounding is certain.
//!
//! Invariant: each fixed-point result is wrong by far fewer than `GUARD` bits, so an estimate's last digit is wrong by
//! less than `SLACK`.

use std::cell::RefCell;
use std::f64::consts::LOG2_10;

use dashu_int::ops::{BitTest, DivRemEuclid, UnsignedAbs};
use dashu_int::{IBig, UBig};

use crate::context::{Context, Operation, Rounding};
use crate::digits::{self, Result, scale};
use crate::number::Decimal;

const GUARD: usize = 32;
const SLACK: u8 = 3;

/// The bits of fraction that so many digits need.
pub fn bits_for(digits: i64) -> Result<usize> {
    digits::check_room(digits.saturating_mul(4)).map(|()| (digits as f64 * LOG2_10) as usize + GUARD)
}

/// `factor` times a decimal number, rounded towards zero.
pub fn times(factor: &IBig, number: &Decimal) -> Result<IBig> {
    let product = factor.unsigned_abs() * &number.coefficient;
    let magnitude = if number.exponent < 0 {
        digits::shorten(&product, -number.exponent).0
    } else {
        scale(&product, number.exponent)?
    };
    Ok(if number.negative == (*factor < IBig::ZERO) { magnitude.into() } else { -IBig::from(magnitude) })
}

/// The logarithm of `(1 + z) / (1 - z)`, for a small `z` that is not negative.
fn log_series(z: UBig, bits: usize) -> UBig {
    let (square, mut power, mut sum) = (z.sqr() >> bits, z, UBig::ZERO);
    for divisor in (1u64..).step_by(2) {
        if power.is_zero() {
            break;
        }
        sum += &power / divisor;
        power = (power * &square) >> bits;
    }
    sum << 1
}

fn ln_10(bits: usize) -> IBig {
    thread_local!(static BEST: RefCell<(usize, UBig)> = RefCell::default());
    BEST.with_borrow_mut(|(known, value)| {
        if *known < bits + GUARD {
            *known = bits + bits / 4 + GUARD;
            *value = ln_of_mantissa(UBig::from(10u8) << *known, *known).unsigned_abs();
        }
        (&*value >> (*known - bits)).into()
    })
}

/// The exponential of a number between zero and about three.
fn exp_of_small(x: UBig, bits: usize) -> UBig {
    // Halving the argument shortens the series, and each squaring afterwards costs one bit.
    let halvings = bits.isqrt();
    let working = bits + halvings;
    let (mut term, mut sum) = (x.clone(), UBig::ONE << working);
    for divisor in 2u64.. {
        if term.is_zero() {
            break;
        }
        sum += &term;
        term = ((term * &x) >> working) / divisor;
    }
    (0..halvings).fold(sum, |value, _| value.sqr() >> working) >> halvings
}

/// The logarithm of a number between one and ten: a guess from fewer bits, and a short series for what is left.
fn ln_of_mantissa(m: UBig, bits: usize) -> IBig {
    let guess = if bits > 2000 {
        ln_of_mantissa(&m >> (bits - bits / 8), bits / 8).unsigned_abs() << (bits - bits / 8)
    } else {
        let leading = u64::try_from(&m >> (bits - 30)).unwrap_or(0) as f64 / f64::from(1 << 30);
        UBig::from((leading.ln() * f64::from(1 << 30)) as u64) << (bits - 30)
    };
    let near = exp_of_small(guess.clone(), bits);
    let gap = IBig::from(m.clone()) - &near;
    IBig::from(guess) + gap.sign() * IBig::from(log_series((gap.unsigned_abs() << bits) / (m + near), bits))
}

/// The logarithm of a positive number.
pub fn ln_fixed(a: &Decimal, bits: usize) -> Result<IBig> {
    let mantissa = times(&(IBig::ONE << bits), &Decimal::finite(false, a.coefficient.clone(), 1 - a.digits()))?;
    Ok(ln_of_mantissa(mantissa.unsigned_abs(), bits) + ((ln_10(bits + 64) * a.adjusted()) >> 64))
}

/// The coefficient, of more than `digits` digits, and the exponent of an exponential that is not far out of range.
pub fn exp_fixed(x: IBig, bits: usize, digits: i64) -> Result<(UBig, i64)> {
    let (tens, rest) = (x << 64).div_rem_euclid(ln_10(bits + 64));
    Ok((scale(&exp_of_small(rest >> 64, bits), digits)? >> bits, i64::try_from(tens).unwrap_or(0) - digits))
}

/// About the decimal logarithm of the magnitude of a positive number's natural logarithm. The number is not one.
pub fn magnitude_of_ln(a: &Decimal) -> Result<f64> {
    if (-1..=0).contains(&a.adjusted()) {
        let gap = Context::WIDEST.begin().subtract(a, &1.into())?;
        if gap.adjusted() < -4 {
            return Ok(magnitude(&gap));
        }
    }
    Ok((magnitude(a).abs() * std::f64::consts::LN_10).log10())
}

/// About the decimal logarithm of a number's magnitude.
pub fn magnitude(a: &Decimal) -> f64 {
    digits::log10(&a.coefficient) + a.exponent as f64
}

impl Operation {
    /// Rounds a number that is no short decimal. `estimate` gives its coefficient, of at least so many digits, and exponent.
    pub(crate) fn refine(&mut self, negative: bool, estimate: impl Fn(i64) -> Result<(UBig, i64)>) -> Result<Decimal> {
        let (precision, mut extra) = (self.context.precision, 6);
        loop {
            let (coefficient, exponent) = estimate(precision + extra)?;
            let dropped = digits::count(&coefficient) - precision - 2;
            if dropped > 1 {
                let [low, high] =
                    [&coefficient - SLACK, coefficient + SLACK].map(|bound| digits::shorten(&bound, dropped).0);
                if low == high {
                    return self.fit_inexact(negative, low, exponent + dropped);
                }
            }
            extra *= 3;
        }
    }

    /// The exponential of a number of about this `magnitude`, if that alone settles it.
    pub(crate) fn extreme_exponential(
        &mut self,
        negative: bool,
        shrinks: bool,
        magnitude: f64,
    ) -> Option<Result<Decimal>> {
        let Context { precision, max_exponent, .. } = self.context;
        let tiny = self.context.tiny_exponent();
        let reach = (if shrinks { 3 - tiny } else { 3 + max_exponent } as f64 * std::f64::consts::LN_10).log10();
        if magnitude > reach + 0.01 {
            return Some(if shrinks {
                self.fit(Decimal::finite(negative, 1u8, tiny - 2))
            } else {
                self.overflow(negative)
            });
        }
        (magnitude < -(precision as f64) - 4.0)
            .then(|| self.fit_inexact(negative, scale(&UBig::ONE, precision + 2)? - u8::from(shrinks), -precision - 2))
    }

    pub fn exp(&mut self, a: &Decimal) -> Result<Decimal> {
        match self.nan_among(&[a]) {
            Some(nan) => nan,
            None if a.is_infinite() => Ok(if a.negative { 0.into() } else { a.clone() }),
            None if a.is_zero() => Ok(1.into()),
            None => self.rounding(Rounding::HalfEven, |this| {
                let estimate =
                    |digits| bits_for(digits).and_then(|bits| exp_fixed(times(&(IBig::ONE << bits), a)?, bits, digits));
                this.extreme_exponential(false, a.negative, magnitude(a))
                    .unwrap_or_else(|| this.refine(false, estimate))
            }),
        }
    }

    fn logarithm(&mut self, a: &Decimal, is_decimal: bool) -> Result<Decimal> {
        let is_power_of_ten = || a.trimmed(i64::MAX).coefficient.is_one() && (is_decimal || a.adjusted() == 0);
        self.nan_among(&[a]).unwrap_or_else(|| match () {
            () if a.is_zero() => Ok(Decimal::infinity(true)),
            () if a.negative => self.invalid(),
            () if a.is_infinite() => Ok(a.clone()),
            () if is_power_of_ten() => self.rounding(Rounding::HalfEven, |this| this.fit(a.adjusted().into())),
            () => {
                let leading_zeros = 1 - magnitude_of_ln(a)?.min(0.0) as i64;
                let estimate = |digits| {
                    let (places, bits) = (digits + leading_zeros, bits_for(digits + leading_zeros)?);
                    let scaled = scale(&ln_fixed(a, bits)?.unsigned_abs(), places)?;
                    let spare = scaled.bit_len().saturating_sub(2 * bits) + 8;
                    Ok((
                        if is_decimal {
                            (scaled << spare) / ln_10(bits + spare).unsigned_abs()
                        } else {
                            scaled >> bits
                        },
                        -places,
                    ))
                };
                self.rounding(Rounding::HalfEven, |this| this.refine(a.adjusted() < 0, estimate))
            }
        })
    }

    pub fn ln(&mut self, a: &Decimal) -> Result<Decimal> {
        self.logarithm(a, false)
    }

    pub fn log10(&mut self, a: &Decimal) -> Result<Decimal> {
        self.logarithm(a, true)
    }
}
