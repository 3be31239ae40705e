//! Iterators that hold a sequence and an index: their length hints and pickling, and the reverse ones.
//!
//! Invariant: an exhausted iterator pickles as one over an empty sequence.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::{ListIterator, SequenceIterator, TupleIterator};

use super::builtin_iter;

fn reduce(maker: Obj, sequence: Option<impl IntoObj>, index: impl IntoObj, empty: impl IntoObj) -> Obj {
    match sequence {
        Some(sequence) => (maker, (sequence,), index).into_obj(),
        None => (maker, (empty,)).into_obj(),
    }
}

fn clamp(index: isize, length: usize) -> usize {
    (index.max(0) as usize).min(length)
}

#[py_methods(ListIterator)]
impl ListIteratorMethods {
    fn __length_hint__(this: &ListIterator) -> usize {
        this.list.get().map_or(0, |list| list.len().saturating_sub(this.index.get()))
    }

    fn __reduce__(this: &ListIterator) -> PyResult<Obj> {
        Ok(reduce(builtin_iter()?, this.list.get(), this.index.get(), List::new(Vec::new())))
    }

    fn __setstate__(this: &ListIterator, index: isize) {
        this.list.set(this.list.get().filter(|_| index >= 0));
        this.index.set(clamp(index, this.list.get().map_or(0, |list| list.len())));
    }
}

#[py_methods(TupleIterator)]
impl TupleIteratorMethods {
    fn __length_hint__(this: &TupleIterator) -> usize {
        this.tuple.get().map_or(0, |tuple| tuple.len().saturating_sub(this.index.get()))
    }

    fn __reduce__(this: &TupleIterator) -> PyResult<Obj> {
        Ok(reduce(builtin_iter()?, this.tuple.get(), this.index.get(), Tuple::empty()))
    }

    fn __setstate__(this: &TupleIterator, index: isize) {
        this.index.set(clamp(index, this.tuple.get().map_or(0, |tuple| tuple.len())));
    }
}

#[py_methods(SequenceIterator)]
impl SequenceIteratorMethods {
    fn __length_hint__(this: &SequenceIterator) -> PyResult<Obj> {
        Ok(match this.sequence.get() {
            Some(sequence) if sequence.class().slots().len().is_none() => not_implemented(),
            Some(sequence) => sequence.length()?.saturating_sub(this.index.get() as usize).into_obj(),
            None => Obj::int(0),
        })
    }

    fn __reduce__(this: &SequenceIterator) -> PyResult<Obj> {
        Ok(reduce(builtin_iter()?, this.sequence.get(), this.index.get(), Tuple::empty()))
    }

    fn __setstate__(this: &SequenceIterator, index: isize) {
        this.index.set(index.max(0) as i64);
    }
}

#[py_class("list_reverseiterator", symbol = "PyListRevIter_Type", flags = flags::QUIET_ITERATOR)]
pub struct ListReverseIterator {
    /// One more than the next index.
    remaining: Cell<usize>,
    list: Field<Option<Ref<List>>>,
}

impl ListReverseIterator {
    pub fn new(list: Ref<List>) -> Ref<Self> {
        Self::with_remaining(list.len(), list)
    }

    pub fn with_remaining(remaining: usize, list: Ref<List>) -> Ref<Self> {
        Ref::new(Self { remaining: Cell::new(remaining), list: Field::new(Some(list)) })
    }
}

#[py_methods]
impl ListReverseIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.remaining.set(self.remaining.get().wrapping_sub(1));
        self.list.get().and_then(|list| list.get(self.remaining.get())).or_else(|| self.list.take().and(None))
    }

    fn __length_hint__(&self) -> usize {
        self.list.get().filter(|list| list.len() >= self.remaining.get()).map_or(0, |_| self.remaining.get())
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        let maker = interpreter().builtin(name!("reversed"))?;
        Ok(reduce(maker, self.list.get(), (self.remaining.get() as isize).wrapping_sub(1), List::new(Vec::new())))
    }

    fn __setstate__(&self, index: isize) {
        self.remaining.set(clamp(index.saturating_add(1), self.list.get().map_or(0, |list| list.len())));
    }
}

/// An iterator over a sequence, from its last item to its first.
#[py_class("reversed", symbol = "PyReversed_Type", subclassable)]
pub struct Reversed {
    /// One more than the next index.
    remaining: Cell<usize>,
    sequence: Field<Option<Obj>>,
}

#[py_methods]
impl Reversed {
    fn __new__(class: &Type, sequence: &Obj) -> PyResult<Obj> {
        match sequence.class().lookup(name!("__reversed__")) {
            Some(method) if !method.is_none() => {
                krait_object::protocol::call::call_descriptor(&method, sequence, Args::positional(&[]))
            }
            None if sequence.is_sequence() => {
                let remaining = Cell::new(sequence.length()?);
                Ok(Ref::new_of(class, Self { remaining, sequence: Field::new(Some(sequence.clone())) })?.into())
            }
            _ => Err(type_error!("'{}' object is not reversible", sequence.class().name())),
        }
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some((sequence, index)) = self.sequence.get().zip(self.remaining.get().checked_sub(1)) else {
            return Ok(self.sequence.take().and(None));
        };
        self.remaining.set(index);
        sequence.get_item(&index.into_obj()).map(Some).or_else(|error| {
            self.sequence.take();
            if error.matches(&exc::IndexError) || error.matches(&exc::StopIteration) { Ok(None) } else { Err(error) }
        })
    }

    fn __length_hint__(&self) -> PyResult<usize> {
        let length = self.sequence.get().map_or(Ok(0), |sequence| sequence.length())?;
        Ok(if length < self.remaining.get() { 0 } else { self.remaining.get() })
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        reduce(this.as_obj().class().to_obj(), this.sequence.get(), this.remaining.get() as isize - 1, Tuple::empty())
    }

    fn __setstate__(&self, index: isize) -> PyResult<()> {
        let length = self.sequence.get().map_or(Ok(0), |sequence| sequence.length())?;
        self.remaining.set(clamp(index.saturating_add(1), length));
        Ok(())
    }
}
