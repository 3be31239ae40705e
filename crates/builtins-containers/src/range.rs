//! The methods of `range`.
//!
//! Invariant: bounds may be integers of any size; those that fit a word take shorter paths to the same results.

use std::cell::Cell;

use krait_numeric::IBig;
use krait_numeric::int::big::is_negative;
use krait_object::prelude::*;
use krait_object::types::{Bool, Range, RangeIterator, Slice};

use crate::iterators::LongRangeIterator;
use crate::sequence::{count_of, index_of, join_reprs, position};
use crate::slice::big_indices;

/// A range's items, as the first, the step and how many.
#[derive(Clone)]
pub struct Progression {
    pub first: IBig,
    pub step: IBig,
    pub length: IBig,
}

impl Progression {
    fn of(range: &Range) -> PyResult<Self> {
        Ok(Self { first: range.start.parse()?, step: range.step.parse()?, length: range.length.parse()? })
    }

    pub fn item(&self, index: &IBig) -> IBig {
        &self.first + index * &self.step
    }

    fn index_of(&self, item: &IBig) -> Option<IBig> {
        let index = (item - &self.first) / &self.step;
        (!is_negative(&index) && index < self.length && self.item(&index) == *item).then_some(index)
    }

    pub fn to_range(&self) -> PyResult<Ref<Range>> {
        new_range(self.first.clone().into_obj(), self.item(&self.length).into_obj(), self.step.clone().into_obj())
    }

    fn into_iterator(self) -> Obj {
        let fit = [&self.first, &self.step, &self.length, &self.item(&self.length)].map(i64::try_from);
        match fit {
            [Ok(first), Ok(step), Ok(length), Ok(_)] => word_iterator(first, step, length),
            _ => LongRangeIterator::new(self).into(),
        }
    }
}

#[inline]
fn word_iterator(first: i64, step: i64, length: i64) -> Obj {
    Ref::new(RangeIterator { next: Cell::new(first), step, remaining: Cell::new(length as u64) }).into()
}

/// The first item, the step and the length, if all of the range is held in words.
#[inline]
fn words(range: &Range) -> Option<(i64, i64, i64)> {
    range.stop.small_int()?;
    Some((range.start.small_int()?, range.step.small_int()?, range.length.small_int()?))
}

/// The arguments are exact ints.
#[inline]
fn new_range(start: Obj, stop: Obj, step: Obj) -> PyResult<Ref<Range>> {
    let length = match (start.small_int(), stop.small_int(), step.small_int()) {
        (.., Some(0)) => return Err(value_error!("range() arg 3 must not be zero")),
        (Some(start), Some(stop), Some(1)) => Obj::int((stop - start).max(0)),
        (Some(start), Some(stop), Some(step)) => {
            (((stop - start) * step.signum()).max(0) as u64).div_ceil(step.unsigned_abs()).into_obj()
        }
        _ => big_length(&start, &stop, &step)?,
    };
    Ok(Ref::new(Range { start, stop, step, length }))
}

/// `range[slice]`, if every number on the way fits a word.
fn slice_in_words(range: &Range, slice: &Slice) -> Option<PyResult<Ref<Range>>> {
    let (first, step, length) = words(range)?;
    [&slice.start, &slice.stop, &slice.step]
        .iter()
        .all(|bound| bound.is_none() || bound.word().is_int())
        .then_some(())?;
    let bounds = slice.unpack().ok()?.within(length as usize).0;
    let item = |index: isize| Some(Obj::int(first.checked_add(step.checked_mul(index as i64)?)?));
    Some(new_range(item(bounds.start)?, item(bounds.stop)?, Obj::int(step.checked_mul(bounds.step as i64)?)))
}

fn big_length(start: &Obj, stop: &Obj, step: &Obj) -> PyResult<Obj> {
    let (span, step) = (stop.parse::<IBig>()? - start.parse::<IBig>()?, step.parse::<IBig>()?);
    Ok(((span + &step - step.signum()) / step).max(IBig::ZERO).into_obj())
}

/// Whether equality with the range's items is that of plain ints.
fn is_plain_int(value: &Obj) -> bool {
    value.class().is_exactly::<Int>() || value.class().is_exactly::<Bool>()
}

/// What decides equality: the length, and the start and step where they matter.
fn identity(range: &Range) -> Obj {
    let length = range.length.small_int().unwrap_or(i64::MAX);
    (&range.length, (length > 0).then_some(&range.start), (length > 1).then_some(&range.step)).into_obj()
}

#[py_methods(Range)]
impl RangeMethods {
    fn __new__(_: &Type, start: &Obj, stop: Option<&Obj>, step: Option<&Obj>) -> PyResult<Ref<Range>> {
        let (start, stop) = match stop {
            Some(stop) => (start.to_index()?, stop.to_index()?),
            None => (Obj::int(0), start.to_index()?),
        };
        new_range(start, stop, step.map_or(Ok(Obj::int(1)), Obj::to_index)?)
    }

    fn __repr__(this: &Range) -> PyResult<TextBuf> {
        let shown = if this.step.small_int() == Some(1) { 2 } else { 3 };
        join_reprs("range(", [&this.start, &this.stop, &this.step].into_iter().take(shown).cloned(), ")")
    }

    fn __hash__(this: &Range) -> PyResult<i64> {
        identity(this).hash()
    }

    fn __richcmp__(this: &Range, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.exact::<Range>() {
            Some(other) if op.is_equality() => identity(this).rich_compare(&identity(other), op),
            _ => Ok(not_implemented()),
        }
    }

    fn __bool__(this: &Range) -> bool {
        this.length.small_int() != Some(0)
    }

    fn __len__(this: &Range) -> PyResult<usize> {
        Ok(this.length.parse::<isize>()? as usize)
    }

    fn __iter__(this: &Range) -> PyResult<Obj> {
        match words(this) {
            Some((first, step, length)) => Ok(word_iterator(first, step, length)),
            None => Ok(Progression::of(this)?.into_iterator()),
        }
    }

    /// An iterator from the last item to the first.
    fn __reversed__(this: &Range) -> PyResult<Obj> {
        if let Some((first, step, length)) = words(this) {
            return Ok(word_iterator(first + (length - 1) * step, -step, length));
        }
        let items = Progression::of(this)?;
        Ok(Progression { first: items.item(&(&items.length - 1)), step: -items.step, ..items }.into_iterator())
    }

    fn __contains__(this: &Ref<Range>, value: &Obj) -> PyResult<bool> {
        match words(this).zip(value.small_int()) {
            Some(((first, step, length), value)) => {
                Ok((value - first) % step == 0 && (0..length).contains(&((value - first) / step)))
            }
            None if is_plain_int(value) => Ok(Progression::of(this)?.index_of(&value.parse()?).is_some()),
            None => this.as_obj().get_iter()?.contains(value),
        }
    }

    fn __getitem__(this: &Range, key: &Obj) -> PyResult<Obj> {
        let out_of_range = || error!(IndexError, "range object index out of range");
        if let Some(((first, step, length), index)) = words(this).zip(key.small_int()) {
            return position(index as isize, length as usize)
                .map(|at| Obj::int(first + at as i64 * step))
                .ok_or_else(out_of_range);
        }
        if let Some(part) = key.exact::<Slice>().and_then(|slice| slice_in_words(this, slice)) {
            return part.map(Obj::from);
        }
        let items = Progression::of(this)?;
        if let Some(slice) = key.exact::<Slice>() {
            let (start, stop, step) = big_indices(slice, &items.length)?;
            let [start, stop, step] = [items.item(&start), items.item(&stop), step * &items.step].map(Obj::big_int);
            return new_range(start, stop, step).map(Obj::from);
        }
        if !key.has_index() {
            return Err(type_error!("range indices must be integers or slices, not {}", key.class().name()));
        }
        let index = key.parse::<IBig>()?;
        let index = if is_negative(&index) { index + &items.length } else { index };
        if is_negative(&index) || index >= items.length {
            Err(out_of_range())
        } else {
            Ok(items.item(&index).into_obj())
        }
    }

    fn __reduce__(this: &Range) -> Obj {
        (Range::class(), (&this.start, &this.stop, &this.step)).into_obj()
    }

    /// How many items equal the value.
    fn count(this: &Ref<Range>, value: &Obj) -> PyResult<usize> {
        if is_plain_int(value) {
            Self::__contains__(this, value).map(usize::from)
        } else {
            count_of(this.as_obj(), value)
        }
    }

    /// The index of the item that equals the value; ValueError if there is none.
    fn index(this: &Ref<Range>, value: &Obj) -> PyResult<IBig> {
        if !is_plain_int(value) {
            return index_of(this.as_obj(), value).map(IBig::from);
        }
        Progression::of(this)?.index_of(&value.parse()?).ok_or_else(|| value_error!("range.index(x): x not in range"))
    }

    #[py(getter)]
    fn start(this: &Range) -> Obj {
        this.start.clone()
    }

    #[py(getter)]
    fn stop(this: &Range) -> Obj {
        this.stop.clone()
    }

    #[py(getter)]
    fn step(this: &Range) -> Obj {
        this.step.clone()
    }
}
