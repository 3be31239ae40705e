//! The iterator of a set or a frozenset.
//!
//! Invariant: once the set's size has changed, every later step raises.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::SetTable;

use crate::iterators::builtin_iter;

#[py_class("set_iterator", symbol = "PySetIter_Type", flags = flags::QUIET_ITERATOR)]
pub struct SetIterator {
    set: Field<Option<Obj>>,
    position: Cell<usize>,
    expected_length: Cell<usize>,
    remaining: Cell<usize>,
}

impl SetIterator {
    pub fn new(set: Obj, length: usize) -> Ref<Self> {
        let length = Cell::new(length);
        Ref::new(Self {
            set: Field::new(Some(set)),
            position: Cell::new(0),
            expected_length: length.clone(),
            remaining: length,
        })
    }
}

#[py_methods]
impl SetIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let set = self.set.get();
        let Some(table) = set.as_ref().and_then(Obj::as_set) else { return Ok(None) };
        if table.len() != self.expected_length.get() {
            self.expected_length.set(usize::MAX);
            return Err(error!(RuntimeError, "Set changed size during iteration"));
        }
        let mut position = self.position.get();
        let Some((item, _)) = table.next_entry(&mut position) else { return Ok(self.set.take().and(None)) };
        self.position.set(position);
        self.remaining.set(self.remaining.get().saturating_sub(1));
        Ok(Some(item))
    }

    fn __length_hint__(&self) -> usize {
        let length = self.set.get().as_ref().and_then(Obj::as_set).map(SetTable::len);
        if length == Some(self.expected_length.get()) { self.remaining.get() } else { 0 }
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let copy = Self {
            set: Field::new(self.set.get()),
            position: self.position.clone(),
            expected_length: self.expected_length.clone(),
            remaining: self.remaining.clone(),
        };
        let rest = Ref::new(copy).as_obj().to_vec()?;
        Ok((builtin_iter()?, (rest,)).into_obj())
    }
}
