//! The iterators that pass on some of their source's items, unchanged and in order.

use std::cell::Cell;

use krait_builtins_containers::{next_where, pull};
use krait_object::prelude::*;

use super::pull_or_close;

/// The items of data whose matching selector is true.
#[py_class("itertools.compress", subclassable)]
pub struct Compress {
    data: Obj,
    selectors: Obj,
}

#[py_methods]
impl Compress {
    fn __new__(class: &Type, #[arg(named)] data: &Obj, selectors: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { data: data.get_iter()?, selectors: selectors.get_iter()? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while let Some(item) = pull(&self.data)?
            && let Some(selector) = pull(&self.selectors)?
        {
            if selector.is_true()? {
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

/// The items from the first one for which the predicate is false.
#[py_class("itertools.dropwhile", subclassable)]
pub struct DropWhile {
    predicate: Obj,
    source: Obj,
    dropping: Cell<bool>,
}

#[py_methods]
impl DropWhile {
    fn __new__(class: &Type, predicate: Obj, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { predicate, source: iterable.get_iter()?, dropping: Cell::new(true) })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while let Some(item) = pull(&self.source)? {
            if !self.dropping.get() || !self.predicate.call1(&item)?.is_true()? {
                self.dropping.set(false);
                return Ok(Some(item));
            }
        }
        Ok(None)
    }
}

/// The items before the first one for which the predicate is false.
#[py_class("itertools.takewhile", subclassable)]
pub struct TakeWhile {
    predicate: Obj,
    source: Obj,
    taking: Cell<bool>,
}

#[py_methods]
impl TakeWhile {
    fn __new__(class: &Type, predicate: Obj, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { predicate, source: iterable.get_iter()?, taking: Cell::new(true) })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.taking.get()
            && let Some(item) = pull(&self.source)?
        {
            if self.predicate.call1(&item)?.is_true()? {
                return Ok(Some(item));
            }
            self.taking.set(false);
        }
        Ok(None)
    }
}

/// The items for which a function returns false, or with None, that are false themselves.
#[py_class("itertools.filterfalse", subclassable)]
pub struct FilterFalse {
    function: Obj,
    source: Obj,
}

#[py_methods]
impl FilterFalse {
    fn __new__(class: &Type, function: Obj, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { function, source: iterable.get_iter()? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        next_where(&self.function, false, &self.source)
    }
}

/// The items that a slice would select: islice(iterable, stop) or islice(iterable, start, stop[, step]).
#[py_class("itertools.islice", subclassable)]
pub struct ISlice {
    source: Field<Option<Obj>>,
    consumed: Cell<usize>,
    wanted: Cell<usize>,
    stop: usize,
    step: usize,
}

#[py_methods]
impl ISlice {
    fn __new__(
        class: &Type,
        iterable: &Obj,
        start: &Obj,
        stop: Option<&Obj>,
        step: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        const RANGE: &str = "for islice() must be None or an integer: 0 <= x <= sys.maxsize.";
        let convert = |bound: Option<&Obj>, default: isize| match bound.filter(|bound| !bound.is_none()) {
            Some(bound) => bound.to_size(&exc::OverflowError).ok().filter(|&bound| bound != -1),
            None => Some(default),
        };
        let (start, stop) = if stop.is_some() { (Some(start), stop) } else { (None, Some(start)) };
        let stop = convert(stop, isize::MAX).ok_or_else(|| value_error!("Stop argument {RANGE}"))?;
        let start = convert(start, 0)
            .filter(|&start| start >= 0 && stop >= 0)
            .ok_or_else(|| value_error!("Indices {RANGE}"))?;
        let step = convert(step, 1).filter(|&step| step > 0);
        let step = step.ok_or_else(|| value_error!("Step for islice() must be a positive integer or None."))? as usize;
        let (source, wanted) = (Field::new(Some(iterable.get_iter()?)), Cell::new(start as usize));
        Ref::new_of(class, Self { source, consumed: Cell::new(0), wanted, stop: stop as usize, step })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        while self.consumed.get() < self.stop.max(self.wanted.get())
            && let Some(item) = pull_or_close(&self.source)?
        {
            if self.consumed.replace(self.consumed.get() + 1) >= self.wanted.get() {
                self.wanted.set(self.wanted.get().saturating_add(self.step).min(self.stop));
                return Ok(Some(item));
            }
        }
        Ok(self.source.take().and(None))
    }
}

super::saved::by_fields! {
    Compress { data, selectors }
    DropWhile { predicate, source, dropping }
    TakeWhile { predicate, source, taking }
    FilterFalse { function, source }
    ISlice { source, consumed, wanted, stop, step }
}
