//! The iterators of ranges.
//!
//! Invariant: each pickles as a fresh iterator over the range that remains.

use krait_numeric::IBig;
use krait_object::prelude::*;
use krait_object::types::RangeIterator;

use super::builtin_iter;
use crate::range::Progression;

fn reduce(rest: &Progression) -> PyResult<Obj> {
    Ok((builtin_iter()?, (rest.to_range()?,), ()).into_obj())
}

#[py_methods(RangeIterator)]
impl RangeIteratorMethods {
    fn __length_hint__(this: &RangeIterator) -> u64 {
        this.remaining.get()
    }

    fn __reduce__(this: &RangeIterator) -> PyResult<Obj> {
        reduce(&Progression {
            first: this.next.get().into(),
            step: this.step.into(),
            length: this.remaining.get().into(),
        })
    }

    fn __setstate__(this: &RangeIterator, index: i64) {
        let skipped = (index.max(0) as u64).min(this.remaining.get());
        this.next.set(this.next.get().wrapping_add(this.step.wrapping_mul(skipped as i64)));
        this.remaining.set(this.remaining.get() - skipped);
    }
}

#[py_class("longrange_iterator", symbol = "PyLongRangeIter_Type")]
pub struct LongRangeIterator {
    rest: Field<Progression>,
}

impl LongRangeIterator {
    pub fn new(items: Progression) -> Ref<Self> {
        Ref::new(Self { rest: Field::new(items) })
    }

    fn skip(&self, count: &IBig) {
        let rest = self.rest.get();
        self.rest.set(Progression { first: rest.item(count), length: rest.length - count, ..rest });
    }
}

#[py_methods]
impl LongRangeIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let Progression { first, length, .. } = self.rest.get();
        (!length.is_zero()).then(|| {
            self.skip(&IBig::ONE);
            first.into_obj()
        })
    }

    fn __length_hint__(&self) -> IBig {
        self.rest.get().length
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        reduce(&self.rest.get())
    }

    fn __setstate__(&self, index: &Obj) -> PyResult<()> {
        if !index.class().is_exactly::<Int>() {
            return Err(type_error!("state must be an int, not {}", index.class().name()));
        }
        self.skip(&index.parse::<IBig>()?.clamp(IBig::ZERO, self.rest.get().length));
        Ok(())
    }
}
