//! The views and the iterator of an `OrderedDict`.
//!
//! Invariant: the iterator looks one place ahead, so a change after the last entry goes unnoticed.

use std::cell::Cell;

use krait_builtins_containers::{DictItems, DictKeys, DictValues, builtin_iter};
use krait_object::prelude::*;

use super::ordered_dict::OrderedDict;
use crate::ring::END;

#[derive(Clone, Copy)]
pub enum Part {
    Key,
    Value,
    Item,
}

#[py_class("odict_iterator")]
pub struct OrderedIterator {
    source: Field<Option<Ref<OrderedDict>>>,
    upcoming: Cell<usize>,
    version: u64,
    length: usize,
    part: Part,
    backwards: bool,
}

impl OrderedIterator {
    pub fn new(source: Ref<OrderedDict>, part: Part, backwards: bool) -> Ref<Self> {
        let upcoming = Cell::new(source.ring.borrow().neighbour(END, backwards));
        let (version, length) = (source.version.get(), source.dict.len());
        Ref::new(Self { source: Field::new(Some(source)), upcoming, version, length, part, backwards })
    }
}

#[py_methods]
impl OrderedIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let at = self.upcoming.replace(END);
        let Some(source) = self.source.get().filter(|_| at != END) else { return Ok(self.source.take().and(None)) };
        source.check_unchanged(self.version)?;
        if source.dict.len() != self.length {
            return Err(error!(RuntimeError, "OrderedDict changed size during iteration"));
        }
        let ring = source.ring.borrow();
        self.upcoming.set(ring.neighbour(at, self.backwards));
        let Some((key, hash)) = ring.get(at) else { return Ok(None) };
        drop(ring);
        let value = || source.dict.get_hashed(&key, hash)?.ok_or_else(|| exc::KeyError.with(&key));
        Ok(Some(match self.part {
            Part::Key => key,
            Part::Value => value()?,
            Part::Item => (&key, value()?).into_obj(),
        }))
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let copy = Ref::new(Self { source: Field::new(self.source.get()), upcoming: self.upcoming.clone(), ..*self });
        Ok((builtin_iter()?, (copy.as_obj().to_vec()?,)).into_obj())
    }
}

macro_rules! views {
    ($($view:ident $name:tt, $base:ident, $part:ident;)*) => {$(
        #[py_class($name, base = $base)]
        pub struct $view(pub $base);

        #[py_methods]
        impl $view {
            fn __iter__(&self) -> PyResult<Ref<OrderedIterator>> {
                Ok(OrderedIterator::new(self.0.dict.as_obj().parse()?, Part::$part, false))
            }

            /// An iterator from the last entry to the first.
            fn __reversed__(&self) -> PyResult<Ref<OrderedIterator>> {
                Ok(OrderedIterator::new(self.0.dict.as_obj().parse()?, Part::$part, true))
            }
        }
    )*};
}

views! {
    OrderedKeys "odict_keys", DictKeys, Key;
    OrderedValues "odict_values", DictValues, Value;
    OrderedItems "odict_items", DictItems, Item;
}
