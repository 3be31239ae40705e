//! The binary operators of `int`.
//!
//! Invariant: each tries machine words first, and falls back on big integers, which also raise its errors.

use krait_numeric::int::{self, big};
use krait_numeric::{IBig, Result};
use krait_object::prelude::*;

use crate::{float, operators};

#[inline(always)]
fn operand(value: &Obj) -> PyResult<Option<IntView<'_>>> {
    Ok(value.int_view())
}

#[inline(always)]
fn tiered<W: IntoObj, B: IntoObj>(
    on_words: impl Fn(i64, i64) -> Option<W>,
    on_big: impl Fn(&IBig, &IBig) -> Result<B>,
) -> impl Fn(IntView<'_>, IntView<'_>) -> PyResult<Obj> {
    move |a, b| match a.to_i64().zip(b.to_i64()).and_then(|(a, b)| on_words(a, b)) {
        Some(result) => Ok(result.into_obj()),
        None => {
            let (a, b) = (a.to_big(), b.to_big());
            ensure_room(size_of_val(a.as_sign_words().1) + size_of_val(b.as_sign_words().1))?;
            Ok(on_big(&a, &b)?.into_obj())
        }
    }
}

/// The operand of `&`, if it is a mask of at most 64 bits: how hashes and generators wrap their arithmetic.
#[inline]
fn word_mask(value: IntView<'_>) -> Option<u64> {
    match value {
        IntView::Small(small) => small.try_into().ok(),
        IntView::Big(big) => big.try_into().ok(),
    }
}

fn and(a: IntView<'_>, b: IntView<'_>) -> PyResult<Obj> {
    match (a, word_mask(b)) {
        (IntView::Big(a), Some(mask)) => Ok((big::low_bits(a) & mask).into_obj()),
        _ => tiered(|a, b| Some(a & b), |a, b| Ok(a & b))(a, b),
    }
}

operators! {
    Int, IntOperators, operand:
    __add__ __radd__ = tiered(i64::checked_add, |a, b| Ok(a + b));
    __sub__ __rsub__ = tiered(i64::checked_sub, |a, b| Ok(a - b));
    __mul__ __rmul__ = tiered(|a, b| Some(i128::from(a) * i128::from(b)), big::mul);
    __floordiv__ __rfloordiv__ = tiered(int::floor_div, big::floor_div);
    __mod__ __rmod__ = tiered(int::floor_mod, big::floor_mod);
    __divmod__ __rdivmod__ = tiered(|a, b| int::floor_div(a, b).zip(int::floor_mod(a, b)), big::div_mod);
    __truediv__ __rtruediv__ = tiered(int::true_div, big::true_div);
    __lshift__ __rlshift__ = tiered(int::shift_left, big::shift_left);
    __rshift__ __rrshift__ = tiered(int::shift_right, big::shift_right);
    __and__ __rand__ = and;
    __or__ __ror__ = tiered(|a, b| Some(a | b), |a, b| Ok(a | b));
    __xor__ __rxor__ = tiered(|a, b| Some(a ^ b), |a, b| Ok(a ^ b));
}

pub fn power(base: &Obj, exponent: &Obj, modulus: &Obj) -> PyResult<Obj> {
    let Some((base, exponent)) = base.int_view().zip(exponent.int_view()) else { return Ok(not_implemented()) };
    match modulus.int_view() {
        Some(modulus) => tiered(
            |base, exponent| int::pow_mod(base, exponent, modulus.to_i64()?),
            |base, exponent| big::pow_mod(base, exponent, &modulus.to_big()),
        )(base, exponent),
        None if !modulus.is_none() => Ok(not_implemented()),
        None if exponent.is_negative() => float::power(base.to_f64()?, exponent.to_f64()?),
        None => tiered(|base, exponent| base.checked_pow(exponent.try_into().ok()?), big::pow)(base, exponent),
    }
}
