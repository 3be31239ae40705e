//! The iterator of an array.
//!
//! Invariant: it sees later appends, and lets the array go for good at the end.

use std::cell::Cell;

use krait_builtins_containers::builtin_iter;
use krait_object::prelude::*;

use super::Array;

#[py_class("array.arrayiterator", flags = flags::QUIET_ITERATOR)]
pub struct ArrayIterator {
    array: Field<Option<Ref<Array>>>,
    index: Cell<usize>,
}

impl ArrayIterator {
    pub fn new(array: Ref<Array>) -> Ref<Self> {
        Ref::new(Self { array: Field::new(Some(array)), index: Cell::new(0) })
    }
}

#[py_methods]
impl ArrayIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let item = self.array.get().and_then(|array| array.get(self.index.replace(self.index.get() + 1)));
        item.or_else(|| self.array.take().and(None)).transpose()
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let iter = builtin_iter()?;
        Ok(match self.array.get() {
            Some(array) => (iter, (array,), self.index.get()).into_obj(),
            None => (iter, (Tuple::empty(),)).into_obj(),
        })
    }

    fn __setstate__(&self, index: isize) {
        self.index.set((index.max(0) as usize).min(self.array.get().map_or(0, |array| array.len())));
    }
}
