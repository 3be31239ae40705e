//! The methods of `slice`.
//!
//! Invariant: a slice compares and hashes by its three parts.

use krait_numeric::IBig;
use krait_numeric::int::big::is_negative;
use krait_object::prelude::*;
use krait_object::types::Slice;

use crate::sequence::join_reprs;

fn parts(slice: &Slice) -> [Obj; 3] {
    [&slice.start, &slice.stop, &slice.step].map(Obj::clone)
}

/// The start, stop and step within a sequence of any length.
pub fn big_indices(slice: &Slice, length: &IBig) -> PyResult<(IBig, IBig, IBig)> {
    let convert = |bound: &Obj| match bound.is_none() {
        true => Ok(None),
        false if bound.has_index() => bound.parse::<IBig>().map(Some),
        false => Err(type_error!("slice indices must be integers or None or have an __index__ method")),
    };
    let step = convert(&slice.step)?.unwrap_or(IBig::ONE);
    if step.is_zero() {
        return Err(value_error!("slice step cannot be zero"));
    }
    let lowest = -IBig::from(is_negative(&step));
    let highest = length + &lowest;
    let fit = |bound: IBig| {
        if is_negative(&bound) { (bound + length).max(lowest.clone()) } else { bound.min(highest.clone()) }
    };
    let (first, last) = if is_negative(&step) { (&highest, &lowest) } else { (&lowest, &highest) };
    let start = convert(&slice.start)?.map_or_else(|| first.clone(), fit);
    Ok((start, convert(&slice.stop)?.map_or_else(|| last.clone(), fit), step))
}

#[py_methods(Slice)]
impl SliceMethods {
    fn __new__(_: &Type, start: Obj, stop: Option<Obj>, step: Option<Obj>) -> Ref<Slice> {
        Ref::new(match stop {
            Some(stop) => Slice { start, stop, step: step.unwrap_or_default() },
            None => Slice { start: none(), stop: start, step: none() },
        })
    }

    fn __repr__(this: &Slice) -> PyResult<TextBuf> {
        join_reprs("slice(", parts(this).into_iter(), ")")
    }

    fn __hash__(this: &Slice) -> PyResult<i64> {
        let hash = Tuple::mix_hashes(&parts(this))? as i64;
        Ok(if hash == -1 { 1_546_275_796 } else { hash })
    }

    fn __richcmp__(this: &Slice, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.exact::<Slice>() else { return Ok(not_implemented()) };
        Tuple::new(parts(this)).as_obj().rich_compare(Tuple::new(parts(other)).as_obj(), op)
    }

    fn __reduce__(this: &Slice) -> (&'static Type, Ref<Tuple>) {
        (Slice::class(), Tuple::new(parts(this)))
    }

    /// The start, stop and step that the slice stands for in a sequence of this length.
    fn indices(this: &Slice, length: IBig) -> PyResult<(IBig, IBig, IBig)> {
        if is_negative(&length) {
            Err(value_error!("length should not be negative"))
        } else {
            big_indices(this, &length)
        }
    }

    #[py(getter)]
    fn start(this: &Slice) -> Obj {
        this.start.clone()
    }

    #[py(getter)]
    fn stop(this: &Slice) -> Obj {
        this.stop.clone()
    }

    #[py(getter)]
    fn step(this: &Slice) -> Obj {
        this.step.clone()
    }
}
