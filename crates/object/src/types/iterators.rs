//! The iterators that the interpreter steps without a call.

use std::cell::Cell;

use crate::prelude::*;

/// A list and an index. It sees later appends, and lets the list go for good at the end.
#[py_class("list_iterator", symbol = "PyListIter_Type", flags = flags::QUIET_ITERATOR)]
pub struct ListIterator {
    pub index: Cell<usize>,
    pub list: Field<Option<Ref<List>>>,
}

#[py_class("tuple_iterator", symbol = "PyTupleIter_Type", flags = flags::QUIET_ITERATOR)]
pub struct TupleIterator {
    pub index: Cell<usize>,
    pub tuple: Field<Option<Ref<Tuple>>>,
}

/// Steps through a range whose items all fit an `i64`.
#[py_class("range_iterator", symbol = "PyRangeIter_Type", flags = flags::QUIET_ITERATOR)]
pub struct RangeIterator {
    pub next: Cell<i64>,
    pub step: i64,
    pub remaining: Cell<u64>,
}

/// Calls `__getitem__` with 0, 1, 2 and so on, until it raises IndexError.
#[py_class("iterator", symbol = "PySeqIter_Type")]
pub struct SequenceIterator {
    pub index: Cell<i64>,
    pub sequence: Field<Option<Obj>>,
}

impl ListIterator {
    #[inline(always)]
    pub fn new(list: Ref<List>) -> Ref<Self> {
        Ref::new(Self { index: Cell::new(0), list: Field::new(Some(list)) })
    }

    /// The next item, without letting the list go at the end.
    #[inline(always)]
    pub fn step(&self) -> Option<Obj> {
        // SAFETY: nothing changes the field during the borrow.
        let item = unsafe { self.list.peek() }.as_ref()?.get(self.index.get())?;
        self.index.set(self.index.get() + 1);
        Some(item)
    }
}

impl TupleIterator {
    #[inline(always)]
    pub fn new(tuple: Ref<Tuple>) -> Ref<Self> {
        Ref::new(Self { index: Cell::new(0), tuple: Field::new(Some(tuple)) })
    }

    /// The next item, without letting the tuple go at the end.
    #[inline(always)]
    pub fn step(&self) -> Option<Obj> {
        // SAFETY: nothing changes the field during the borrow.
        let item = unsafe { self.tuple.peek() }.as_ref()?.get(self.index.get())?.clone();
        self.index.set(self.index.get() + 1);
        Some(item)
    }
}

impl RangeIterator {
    #[inline(always)]
    pub fn advance(&self) -> Option<i64> {
        self.remaining.set(self.remaining.get().checked_sub(1)?);
        Some(self.next.replace(self.next.get().wrapping_add(self.step)))
    }
}

#[py_methods]
impl ListIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.step().or_else(|| self.list.take().and(None))
    }
}

#[py_methods]
impl TupleIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.step().or_else(|| self.tuple.take().and(None))
    }
}

#[py_methods]
impl RangeIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.advance().map(Obj::int)
    }
}

#[py_methods]
impl SequenceIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(sequence) = self.sequence.get() else { return Ok(None) };
        let next = self.index.get().checked_add(1).ok_or_else(|| error!(OverflowError, "iter index too large"))?;
        match sequence.get_item(&Obj::int(next - 1)) {
            Ok(item) => {
                self.index.set(next);
                Ok(Some(item))
            }
            Err(error) if error.matches(&exc::IndexError) || error.matches(&exc::StopIteration) => {
                Ok(self.sequence.take().and(None))
            }
            Err(error) => Err(error),
        }
    }
}
