//! The functions of `math` that reduce many numbers to one.
//!
//! Invariant: unboxed shortcuts apply only to exact ints and floats; other terms use their own operators.

use krait_numeric::math::sums::{DotProduct, ExactSum, norm};
use krait_object::prelude::*;

/// The length of the vector whose coordinates `coordinate` gives.
fn norm_of(count: usize, coordinate: impl Fn(usize) -> PyResult<f64>) -> PyResult<f64> {
    let (mut few, mut many) = ([0.0; 8], Vec::new());
    let coordinates = few.get_mut(..count).unwrap_or_else(|| {
        many.resize(count, 0.0);
        &mut many
    });
    coordinates.iter_mut().enumerate().try_for_each(|(at, place)| coordinate(at).map(|value| *place = value))?;
    Ok(norm(coordinates))
}

/// Two factors as floats, if one is an exact float and the other an exact float, int or bool.
fn float_factors(p: &Obj, q: &Obj) -> Option<(f64, f64)> {
    let plain_int = |value: &Obj| {
        value.int_view().filter(|_| value.class().is_exactly::<Int>() || value.as_bool().is_some())?.to_f64().ok()
    };
    match (p.exact_float(), q.exact_float()) {
        (Some(p), Some(q)) => Some((p, q)),
        (Some(p), None) => Some((p, plain_int(q)?)),
        (None, q) => Some((plain_int(p)?, q?)),
    }
}

#[py_functions]
impl Sums {
    /// The sum of floats, rounded only once.
    fn fsum(seq: &Obj) -> PyResult<f64> {
        let mut sum = ExactSum::default();
        for term in seq.iterate()? {
            sum.add(term?.to_f64()?)?;
        }
        Ok(sum.total()?)
    }

    /// The start, which is 1 by default, times all the items.
    fn prod(iterable: &Obj, #[arg(keyword)] start: Option<Obj>) -> PyResult<Obj> {
        let (mut factors, mut product) = (iterable.iterate()?, start.unwrap_or(Obj::int(1)));
        while let Some(mut factor) = factors.next().transpose()? {
            if let Some(mut running) = product.exact_float() {
                while let Some(real) = factor.exact_float() {
                    running *= real;
                    let Some(next) = factors.next().transpose()? else { return Ok(Obj::float(running)) };
                    factor = next;
                }
                product = Obj::float(running);
            }
            let small = product.small_int().zip(factor.small_int()).and_then(|(a, b)| a.checked_mul(b));
            product = small.map_or_else(|| product.binary(BinaryOp::Mul, &factor), |small| Ok(Obj::int(small)))?;
        }
        Ok(product)
    }

    /// The sum of the products of matching items of two iterables of the same length.
    fn sumprod(p: &Obj, q: &Obj) -> PyResult<Obj> {
        let (mut p, mut q) = (p.iterate()?, q.iterate()?);
        let mut next_pair = || match (p.next().transpose()?, q.next().transpose()?) {
            (p, q) if p.is_some() == q.is_some() => Ok(p.zip(q)),
            _ => Err(value_error!("Inputs are not the same length")),
        };
        let (mut pair, mut whole, mut fractional) = (next_pair()?, 0_i64, None::<DotProduct>);
        while let Some(sum) =
            pair.as_ref().and_then(|(p, q)| whole.checked_add(p.small_int()?.checked_mul(q.small_int()?)?))
        {
            (whole, pair) = (sum, next_pair()?);
        }
        while let Some((p, q)) = pair.as_ref().and_then(|(p, q)| float_factors(p, q))
            && let Some(sum) = fractional.unwrap_or_default().with_product(p, q)
        {
            (fractional, pair) = (Some(sum), next_pair()?);
        }
        let mut total = fractional.map_or(Obj::int(whole), |sum| Obj::float(whole as f64 + sum.total()));
        while let Some((p, q)) = pair {
            total = total.binary(BinaryOp::Add, &p.binary(BinaryOp::Mul, &q)?)?;
            pair = next_pair()?;
        }
        Ok(total)
    }

    /// The distance from the origin to the point with these coordinates.
    fn hypot(coordinates: &[Obj]) -> PyResult<f64> {
        norm_of(coordinates.len(), |at| coordinates[at].to_f64())
    }

    /// The distance between two points, each given by its coordinates.
    fn dist(p: &Obj, q: &Obj) -> PyResult<f64> {
        let (p, q) = (p.to_tuple()?, q.to_tuple()?);
        if p.len() != q.len() {
            return Err(value_error!("both points must have the same number of dimensions"));
        }
        norm_of(p.len(), |at| Ok(p[at].to_f64()? - q[at].to_f64()?))
    }
}
