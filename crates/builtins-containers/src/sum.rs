//! The builtin `sum`.
//!
//! Invariant: the total stays unboxed while it is an exact int, float or complex and the terms suit
//! it; floats are added with compensation. Each phase hands the first unsuitable term to `+`.

use krait_numeric::complex::Complex as Number;
use krait_numeric::math::sums::CompensatedSum;
use krait_object::prelude::*;
use krait_object::types::{ByteArray, Complex};

/// Feeds terms to `absorb` until it declines one. `Err`s and the declined term end the phase.
#[inline(always)]
fn run(terms: &mut impl Iterator<Item = PyResult<Obj>>, mut absorb: impl FnMut(&Obj) -> bool) -> PyResult<Option<Obj>> {
    for term in terms {
        let term = term?;
        if !absorb(&term) {
            return Ok(Some(term));
        }
    }
    Ok(None)
}

#[inline(always)]
fn real_term(term: &Obj) -> Option<f64> {
    term.exact_float().or_else(|| term.int_view()?.to_f64().ok())
}

pub fn sum(iterable: &Obj, start: Obj) -> PyResult<Obj> {
    let terms = iterable.iterate()?;
    refuse_text(&start)?;
    continue_sum(terms, start, 0.0)
}

/// Adds terms to a total. If that is a float, `error` is what rounding has lost so far.
pub fn continue_sum(mut terms: impl Iterator<Item = PyResult<Obj>>, mut total: Obj, error: f64) -> PyResult<Obj> {
    // Ends a phase: returns its total at the end of the terms, or else adds the declined term to it.
    macro_rules! settle {
        ($declined:expr, $total:expr) => {
            match ($declined?, $total.into_obj()) {
                (Some(term), partial) => total = partial.binary(BinaryOp::Add, &term)?,
                (None, whole) => return Ok(whole),
            }
        };
    }
    if let Some(mut sum) = total.small_int() {
        let word = |term: &Obj| term.small_int().or_else(|| term.as_bool().map(i64::from));
        settle!(
            run(&mut terms, |term| word(term).and_then(|term| sum.checked_add(term)).map(|next| sum = next).is_some()),
            sum
        );
    }
    if let Some(mut sum) = total.exact_float().map(|sum| CompensatedSum { sum, error }) {
        settle!(run(&mut terms, |term| real_term(term).map(|term| sum.add(term)).is_some()), sum.total());
    }
    if let Some([mut re, mut im]) =
        total.exact::<Complex>().map(|start| [start.real, start.imag].map(CompensatedSum::new))
    {
        let absorb = |term: &Obj| {
            let complex = term.exact::<Complex>().inspect(|term| im.add(term.imag));
            complex.map(|term| term.real).or_else(|| real_term(term)).map(|term| re.add(term)).is_some()
        };
        settle!(run(&mut terms, absorb), Number::new(re.total(), im.total()));
    }
    terms.try_fold(total, |total, term| total.binary(BinaryOp::Add, &term?))
}

fn refuse_text(start: &Obj) -> PyResult<()> {
    let (kind, empty) = match start {
        _ if !start.word().is_pointer() => return Ok(()),
        _ if start.is_a::<Str>() => ("strings", "''"),
        _ if start.is_a::<Bytes>() => ("bytes", "b''"),
        _ if start.is_a::<ByteArray>() => ("bytearray", "b''"),
        _ => return Ok(()),
    };
    Err(type_error!("sum() can't sum {kind} [use {empty}.join(seq) instead]"))
}
