//! The functions of `math` that take integers, of any size.

use krait_numeric::int::{self, big, combinatorics};
use krait_numeric::{IBig, UBig};
use krait_object::prelude::*;

/// Those that fit a word.
static FACTORIALS: [i64; 21] = {
    let (mut factorials, mut n) = ([1; 21], 1);
    while n < factorials.len() {
        factorials[n] = factorials[n - 1] * n as i64;
        n += 1;
    }
    factorials
};

#[py_functions]
impl Integers {
    /// The greatest common divisor.
    fn gcd(integers: &[Obj]) -> PyResult<Obj> {
        integers.iter().try_fold(Obj::int(0), |divisor, integer| {
            Ok(match divisor.small_int().zip(integer.small_int()) {
                Some((a, b)) => int::gcd(a.unsigned_abs(), b.unsigned_abs()).into_obj(),
                None => big::gcd(&divisor.parse()?, &integer.parse()?).into_obj(),
            })
        })
    }

    /// The least common multiple.
    fn lcm(integers: &[Obj]) -> PyResult<UBig> {
        integers.iter().try_fold(UBig::ONE, |multiple, integer| Ok(big::lcm(multiple.as_ibig(), &integer.parse()?)?))
    }

    /// The greatest integer whose square is at most n.
    fn isqrt(n: &Obj) -> PyResult<Obj> {
        n.small_int()
            .and_then(i64::checked_isqrt)
            .map_or_else(|| Ok(big::isqrt(&n.parse()?)?.into_obj()), |root| Ok(Obj::int(root)))
    }

    /// The product of the integers from 1 to n.
    fn factorial(n: &Obj) -> PyResult<Obj> {
        match n.small_int() {
            Some(small @ 0..=20) => Ok(Obj::int(FACTORIALS[small as usize])),
            _ => Ok(combinatorics::factorial(&n.parse()?)?.into_obj()),
        }
    }

    /// How many ways there are to choose k of n items, in any order.
    fn comb(n: &Obj, k: &Obj) -> PyResult<Obj> {
        match (n.small_int(), k.small_int()) {
            (Some(n @ 0..=20), Some(k)) if (0..=n).contains(&k) => {
                Ok(Obj::int(FACTORIALS[n as usize] / (FACTORIALS[k as usize] * FACTORIALS[(n - k) as usize])))
            }
            _ => Ok(combinatorics::comb(&n.parse()?, &k.parse()?)?.into_obj()),
        }
    }

    /// How many ways there are to choose k of n items, by default all, in a particular order.
    fn perm(n: IBig, #[arg(none)] k: Option<IBig>) -> PyResult<UBig> {
        Ok(k.map_or_else(|| combinatorics::factorial(&n), |k| combinatorics::perm(&n, &k))?)
    }
}
