//! The iterator protocol.

use std::cell::Cell;

use crate::prelude::*;
use crate::types::SequenceIterator;

/// Walks a Python iterable from Rust: `for item in iterable.iterate()? { let item = item?; }`.
pub enum Iteration {
    List(Ref<List>, usize),
    Tuple(Ref<Tuple>, usize),
    Other(Obj),
}

impl Iterator for Iteration {
    type Item = PyResult<Obj>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        let advance = |index: &mut usize| std::mem::replace(index, *index + 1);
        match self {
            Self::List(list, index) => list.get(advance(index)).map(Ok),
            Self::Tuple(tuple, index) => tuple.get(advance(index)).cloned().map(Ok),
            Self::Other(iterator) => ensure_room(0).and_then(|()| iterator.next()).transpose(),
        }
    }
}

impl Obj {
    pub fn is_iterable(&self) -> bool {
        self.class().slots().iter().is_some() || self.is_sequence()
    }

    pub fn is_iterator(&self) -> bool {
        self.class().slots().next().is_some()
    }

    /// `iter(self)`.
    pub fn get_iter(&self) -> PyResult<Self> {
        match self.class().slots().iter() {
            Some(iter) => match iter(self)? {
                iterator if iterator.is_iterator() => Ok(iterator),
                other => Err(type_error!("iter() returned non-iterator of type '{}'", other.class().name())),
            },
            None if self.is_sequence() && self.class().lookup(name!("__iter__")).is_none() => {
                Ok(Ref::new(SequenceIterator { index: Cell::new(0), sequence: Field::new(Some(self.clone())) }).into())
            }
            None => Err(type_error!("'{}' object is not iterable", self.class().name())),
        }
    }

    /// The next slot's own result, in which a `StopIteration` error keeps its value.
    #[inline(always)]
    pub fn next_or_stop(&self) -> PyResult<Option<Self>> {
        #[cold]
        fn not_iterator(object: &Obj) -> Exc {
            type_error!("'{}' object is not an iterator", object.class().name())
        }
        self.class().slots().next().ok_or_else(|| not_iterator(self))?(self)
    }

    /// The next item of an iterator, or `None` at its end.
    #[inline(always)]
    pub fn next(&self) -> PyResult<Option<Self>> {
        #[inline(never)]
        fn unless_stop(error: Exc) -> PyResult<Option<Obj>> {
            if error.matches(&exc::StopIteration) { Ok(None) } else { Err(error) }
        }
        self.next_or_stop().or_else(unless_stop)
    }

    #[inline]
    pub fn iterate(&self) -> PyResult<Iteration> {
        Ok(match (self.exact::<List>(), self.exact::<Tuple>()) {
            (Some(list), _) => Iteration::List(list.clone(), 0),
            (_, Some(tuple)) => Iteration::Tuple(tuple.clone(), 0),
            _ => Iteration::Other(self.get_iter()?),
        })
    }

    /// The items of `list(self)`.
    pub fn to_vec(&self) -> PyResult<Vec<Self>> {
        let list = List::default();
        list.extend(self)?;
        Ok(list.take())
    }

    /// `tuple(self)`.
    pub fn to_tuple(&self) -> PyResult<Ref<Tuple>> {
        Ok(match (self.exact::<Tuple>(), self.exact::<List>()) {
            (Some(tuple), _) => tuple.clone(),
            (_, Some(list)) => Tuple::try_from_fn(list.len(), |index| list.get(index).unwrap_or_default())?,
            _ => {
                let items = self.to_vec()?;
                ensure_room(size_of_val(&*items)).map(|()| Tuple::from_vec(items))?
            }
        })
    }
}
