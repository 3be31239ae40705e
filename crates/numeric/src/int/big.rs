//! Python's operators on big integers.
//!
//! Invariant: an operation whose result can dwarf its operands passes [`check_size`] first, because
//! the integer library aborts when an allocation fails.

use dashu_int::fast_div::ConstDivisor;

use crate::float::compose;
use crate::ops::{DivRem, Gcd, SquareRoot, UnsignedAbs};
use crate::{Error, IBig, Result, Sign, UBig};

/// Results up to this many bits (1 MiB) are made without asking the allocator first.
const UNCHECKED_BITS: f64 = (1_u64 << 23) as f64;
/// The largest integer, in bits (4 GiB). An allocator that overcommits would grant far more than exists.
const MAX_BITS: f64 = (1_u64 << 35) as f64;
/// Fast multiplication needs scratch space of a few times its result.
const WORKING_COPIES: f64 = 4.0;

/// Fails unless an integer of about this many bits can be computed.
#[inline]
pub(crate) fn check_size(bits: f64) -> Result<()> {
    if bits <= UNCHECKED_BITS {
        return Ok(());
    }
    let granted = || Vec::<u8>::new().try_reserve_exact((bits / 8.0 * WORKING_COPIES) as usize).is_ok();
    if bits <= MAX_BITS && granted() { Ok(()) } else { Err(Error::Memory) }
}

#[inline]
pub fn is_negative(value: &IBig) -> bool {
    value.sign() == Sign::Negative
}

/// The number of bits in the absolute value.
#[inline]
pub fn bit_length(value: &IBig) -> usize {
    let (_, words) = value.as_sign_words();
    words.last().map_or(0, |top| words.len() * 64 - top.leading_zeros() as usize)
}

/// The number of ones in the absolute value.
pub fn bit_count(value: &IBig) -> usize {
    value.as_sign_words().1.iter().map(|word| word.count_ones() as usize).sum()
}

/// The low 64 bits of the two's complement form.
#[inline]
pub fn low_bits(value: &IBig) -> u64 {
    let low = value.as_sign_words().1.first().copied().unwrap_or(0);
    if is_negative(value) { low.wrapping_neg() } else { low }
}

/// The low 128 bits of `abs(value) >> shift`.
fn window(value: &IBig, shift: usize) -> u128 {
    let (_, words) = value.as_sign_words();
    let word = |offset: usize| u128::from(words.get(shift / 64 + offset).copied().unwrap_or(0));
    let bit = shift % 64;
    (word(0) | word(1) << 64) >> bit | word(2) << 64 << (64 - bit)
}

/// A mantissa in `[0.5, 1)` and an exponent whose product is nearest to a non-zero `abs(value)`.
pub fn frexp(value: &IBig) -> (f64, usize) {
    let bits = bit_length(value);
    let shift = bits.saturating_sub(64);
    let sticky = value.trailing_zeros().is_some_and(|zeros| zeros < shift);
    let mantissa = compose(window(value, shift) as u64 | u64::from(sticky), shift as i64 - bits as i64);
    if mantissa == 1.0 { (0.5, bits + 1) } else { (mantissa, bits) }
}

#[inline]
pub fn mul(a: &IBig, b: &IBig) -> Result<IBig> {
    if a.is_zero() || b.is_zero() {
        return Ok(IBig::ZERO);
    }
    check_size((bit_length(a) + bit_length(b)) as f64)?;
    Ok(a * b)
}

/// `a // b` from the leading bits alone, when they settle it. That takes constant time, and they
/// nearly always do when the quotient is short and the division inexact.
fn short_quotient(a: &IBig, b: &IBig) -> Option<IBig> {
    let shift = bit_length(a).max(bit_length(b)).checked_sub(127)?;
    let (a_top, b_top) = (window(a, shift), window(b, shift));
    let quotient = a_top.checked_div(b_top)?;
    // The true ratio is above a_top / (b_top + 1), and below quotient + 1.
    let settled = a_top - quotient * b_top >= quotient && !a.is_zero();
    settled.then(|| if a.sign() == b.sign() { quotient.into() } else { !IBig::from(quotient) })
}

pub fn floor_div(a: &IBig, b: &IBig) -> Result<IBig> {
    match short_quotient(a, b) {
        Some(quotient) => Ok(quotient),
        None if a.sign() == b.sign() && !b.is_zero() => Ok(a / b),
        None => div_mod(a, b).map(|(quotient, _)| quotient),
    }
}

pub fn floor_mod(a: &IBig, b: &IBig) -> Result<IBig> {
    if b.is_zero() {
        return Err(Error::DIVISION_BY_ZERO);
    }
    let remainder = a % b;
    Ok(if remainder.is_zero() || remainder.sign() == b.sign() { remainder } else { remainder + b })
}

pub fn div_mod(a: &IBig, b: &IBig) -> Result<(IBig, IBig)> {
    if b.is_zero() {
        return Err(Error::DIVISION_BY_ZERO);
    }
    let (quotient, remainder) = a.div_rem(b);
    if remainder.is_zero() || remainder.sign() == b.sign() {
        Ok((quotient, remainder))
    } else {
        Ok((quotient - IBig::ONE, remainder + b))
    }
}

/// The float nearest to the exact quotient.
pub fn true_div(a: &IBig, b: &IBig) -> Result<f64> {
    if b.is_zero() {
        return Err(Error::DIVISION_BY_ZERO);
    }
    // Scale so that the quotient has 62 or 63 bits; its last bit then records any remainder.
    let exponent = bit_length(a) as i64 - bit_length(b) as i64 - 62;
    let (dividend, divisor, shift) = (a.unsigned_abs(), b.unsigned_abs(), exponent.unsigned_abs() as usize);
    let (quotient, remainder) =
        if exponent < 0 { (dividend << shift).div_rem(divisor) } else { dividend.div_rem(divisor << shift) };
    let magnitude = compose(low_bits(quotient.as_ibig()) | u64::from(!remainder.is_zero()), exponent);
    if magnitude.is_infinite() {
        return Err(Error::Overflow("integer division result too large for a float"));
    }
    Ok(if a.sign() == b.sign() { magnitude } else { -magnitude })
}

/// The integer nearest to `a / b` (ties to even), for a positive `b`.
pub(crate) fn nearest_quotient(a: &IBig, b: &IBig) -> Result<IBig> {
    let (quotient, remainder) = div_mod(a, b)?;
    let up = (remainder << 1) + (low_bits(&quotient) & 1) > *b;
    Ok(quotient + u8::from(up))
}

/// `round(value, digits)`.
pub fn round(value: &IBig, digits: i64) -> Result<IBig> {
    let places = digits.unsigned_abs();
    if digits >= 0 {
        Ok(value.clone())
    } else if places > bit_length(value) as u64 / 3 + 1 {
        Ok(IBig::ZERO)
    } else {
        let unit = pow(&10.into(), &places.into())?;
        Ok(nearest_quotient(value, &unit)? * unit)
    }
}

/// The base-2 logarithm of a non-zero `abs(value)`.
pub(crate) fn log2(value: &IBig) -> f64 {
    let (mantissa, exponent) = frexp(value);
    mantissa.log2() + exponent as f64
}

/// `base ** abs(exponent)`.
pub fn pow(base: &IBig, exponent: &IBig) -> Result<IBig> {
    if bit_length(base) <= 1 && !exponent.is_zero() {
        return Ok(base.pow(2 - (low_bits(exponent) & 1) as usize));
    }
    let exponent = usize::try_from(exponent.unsigned_abs()).map_err(|_| Error::Memory)?;
    if exponent > 1 {
        check_size(log2(base) * exponent as f64)?;
    }
    Ok(base.pow(exponent))
}

/// `pow(base, exponent, modulus)`; a negative exponent uses the modular inverse.
pub fn pow_mod(base: &IBig, exponent: &IBig, modulus: &IBig) -> Result<IBig> {
    match bit_length(modulus) {
        0 => return Err(Error::Value("pow() 3rd argument cannot be 0")),
        1 => return Ok(IBig::ZERO),
        _ => {}
    }
    let ring = ConstDivisor::new(modulus.unsigned_abs());
    let mut base = ring.reduce(base.clone());
    if is_negative(exponent) {
        base = base.inv().ok_or(Error::Value("base is not invertible for the given modulus"))?;
    }
    floor_mod(&base.pow(&exponent.unsigned_abs()).residue().into(), modulus)
}

/// A shift count, or `None` if it exceeds the length of any integer.
fn shift_count(count: &IBig) -> Result<Option<usize>> {
    if is_negative(count) {
        return Err(Error::Value("negative shift count"));
    }
    Ok(isize::try_from(count).ok().map(isize::unsigned_abs))
}

pub fn shift_left(value: &IBig, count: &IBig) -> Result<IBig> {
    let count = shift_count(count)?;
    if value.is_zero() {
        return Ok(IBig::ZERO);
    }
    let count = count.ok_or(Error::Overflow("too many digits in integer"))?;
    check_size(bit_length(value) as f64 + count as f64)?;
    Ok(value << count)
}

pub fn shift_right(value: &IBig, count: &IBig) -> Result<IBig> {
    Ok(match shift_count(count)? {
        Some(count) if count < bit_length(value) => value >> count,
        _ => -IBig::from(is_negative(value)),
    })
}

pub fn isqrt(value: &IBig) -> Result<UBig> {
    value.as_ubig().map(SquareRoot::sqrt).ok_or(Error::Value("isqrt() argument must be nonnegative"))
}

pub fn gcd(a: &IBig, b: &IBig) -> UBig {
    if a.is_zero() { b.unsigned_abs() } else { a.gcd(b) }
}

pub fn lcm(a: &IBig, b: &IBig) -> Result<UBig> {
    if a.is_zero() {
        return Ok(UBig::ZERO);
    }
    Ok(mul(&(a / IBig::from(gcd(a, b))), b)?.unsigned_abs())
}

/// Whether the value has more than `limit` decimal digits. Only near misses cost more than constant time.
pub fn has_more_digits_than(value: &IBig, limit: usize) -> bool {
    let slack = bit_length(value) as f64 - limit as f64 * std::f64::consts::LOG2_10;
    if slack.abs() > 2.0 {
        return slack > 0.0;
    }
    value.unsigned_abs() >= UBig::from(10_u8).pow(limit)
}
