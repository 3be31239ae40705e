//! Factorials, permutations and combinations.
//!
//! Invariant: long products are split in halves, so that fast multiplication sees balanced operands.

use super::big::{check_size, is_negative, log2};
use crate::{Error, IBig, Result, UBig};

/// The product of `count` integers counting down from `top`, which is at least `count`.
fn falling_product(top: &UBig, count: u64) -> UBig {
    match u64::try_from(top) {
        _ if count == 0 => UBig::ONE,
        _ if count == 1 => top.clone(),
        Ok(top) if count <= u64::from(u128::BITS / (top.ilog2() + 1)) => {
            (0..count).map(|step| u128::from(top - step)).product::<u128>().into()
        }
        _ => falling_product(top, count / 2) * falling_product(&(top - count / 2), count - count / 2),
    }
}

/// `top` choose `count`. Halving keeps the intermediate values near the size of the result.
fn binomial(top: &UBig, count: u64) -> UBig {
    if count <= 64 {
        return falling_product(top, count) / falling_product(&count.into(), count);
    }
    let half = count / 2;
    binomial(top, half) * binomial(&(top - half), count - half) / binomial(&count.into(), half)
}

fn non_negative<'a>(n: &'a IBig, k: &'a IBig) -> Result<(&'a UBig, &'a UBig)> {
    let n = n.as_ubig().ok_or(Error::Value("n must be a non-negative integer"))?;
    Ok((n, k.as_ubig().ok_or(Error::Value("k must be a non-negative integer"))?))
}

fn count(value: &UBig, too_large: &'static str) -> Result<u64> {
    i64::try_from(value).map(i64::unsigned_abs).map_err(|_| Error::Overflow(too_large))
}

pub fn factorial(n: &IBig) -> Result<UBig> {
    if is_negative(n) {
        return Err(Error::Value("factorial() not defined for negative values"));
    }
    i64::try_from(n).map_err(|_| Error::Overflow("factorial() argument should not exceed 9223372036854775807"))?;
    perm(n, n)
}

pub fn perm(n: &IBig, k: &IBig) -> Result<UBig> {
    let (n, k) = non_negative(n, k)?;
    if k > n {
        return Ok(UBig::ZERO);
    }
    let k = count(k, "k must not exceed 9223372036854775807")?;
    if k > 1 {
        check_size(log2(n.as_ibig()) * k as f64)?;
    }
    Ok(falling_product(n, k))
}

pub fn comb(n: &IBig, k: &IBig) -> Result<UBig> {
    let (n, k) = non_negative(n, k)?;
    if k > n {
        return Ok(UBig::ZERO);
    }
    let k = count(k.min(&(n - k)), "min(n - k, k) must not exceed 9223372036854775807")?;
    if k > 1 {
        check_size((log2(n.as_ibig()) - (k as f64).log2() + 3.0) * k as f64)?;
    }
    Ok(binomial(n, k))
}
