//! The functions of `math` that take integers, of any size.

use krait_numeric::int::{self, big, combinatorics};
use krait_numeric::{IBig, UBig};
use krait_object::prelude::*;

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
    fn factorial(n: IBig) -> PyResult<UBig> {
        Ok(combinatorics::factorial(&n)?)
    }

    /// How many ways there are to choose k of n items, in any order.
    fn comb(n: IBig, k: IBig) -> PyResult<UBig> {
        Ok(combinatorics::comb(&n, &k)?)
    }

    /// How many ways there are to choose k of n items, by default all, in a particular order.
    fn perm(n: IBig, #[arg(none)] k: Option<IBig>) -> PyResult<UBig> {
        Ok(k.map_or_else(|| combinatorics::factorial(&n), |k| combinatorics::perm(&n, &k))?)
    }
}
