//! `collections.deque`, as a ring buffer.
//!
//! Invariant: it never holds more than its limit, and `version` changes whenever items are added,
//! removed or moved, which is how iterators and searches notice.

use std::cell::Cell;
use std::collections::VecDeque;
use std::ops::Range;

use krait_builtins_containers::sequence::{self, boundary, position};
use krait_object::prelude::*;
use krait_object::types::ExceptionClass;

use super::deque_iterators::{DequeIterator, DequeReverseIterator};

/// A buffer of fewer items than this is not worth shrinking.
const KEPT_CAPACITY: usize = 1024;

/// A sequence with fast appends and pops at both ends. With a maxlen, adding at one end drops from the other.
#[py_class("collections.deque", subclassable, sequence, weakref)]
#[derive(Default)]
pub struct Deque {
    items: Guarded<VecDeque<Obj>>,
    limit: Cell<Option<usize>>,
    pub(super) version: Cell<u64>,
}

#[derive(Clone, Copy)]
enum End {
    Left,
    Right,
}

pub fn mutated(class: &'static ExceptionClass) -> Exc {
    class.with("deque mutated during iteration")
}

impl Deque {
    pub fn len(&self) -> usize {
        self.items.borrow().len()
    }

    #[inline]
    pub fn get(&self, at: usize) -> Option<Obj> {
        self.items.borrow().get(at).cloned()
    }

    #[inline(always)]
    fn change<R>(&self, work: impl FnOnce(&mut VecDeque<Obj>) -> R) -> R {
        self.version.set(self.version.get() + 1);
        work(&mut self.items.borrow_mut())
    }

    #[inline(always)]
    fn push(&self, end: End, item: Obj) -> PyResult<()> {
        self.version.set(self.version.get() + 1);
        let mut items = self.items.borrow_mut();
        if items.len() == items.capacity() {
            items.try_reserve(1)?;
        }
        let is_full = Some(items.len()) == self.limit.get();
        match end {
            End::Left => items.push_front(item),
            End::Right => items.push_back(item),
        }
        if is_full {
            drop(if let End::Left = end { items.pop_back() } else { items.pop_front() });
        }
        Ok(())
    }

    #[inline(always)]
    fn take(&self, end: End) -> PyResult<Obj> {
        #[cold]
        fn shrink(items: &mut VecDeque<Obj>) {
            items.shrink_to(items.len() * 2);
        }
        self.version.set(self.version.get() + 1);
        let mut items = self.items.borrow_mut();
        if items.capacity() > KEPT_CAPACITY && items.len() < items.capacity() / 4 {
            shrink(&mut items);
        }
        let item = if let End::Left = end { items.pop_front() } else { items.pop_back() };
        drop(items);
        item.ok_or_else(|| error!(IndexError, "pop from an empty deque"))
    }

    fn push_all(this: &Ref<Self>, end: End, iterable: &Obj) -> PyResult<()> {
        let source = if iterable.is(this.as_obj()) { &iterable.to_vec()?.into_obj() } else { iterable };
        source.iterate()?.try_for_each(|item| this.push(end, item?))
    }

    #[inline]
    fn locate(&self, index: &Obj) -> PyResult<usize> {
        if !index.has_index() {
            return Err(type_error!("sequence index must be integer, not '{}'", index.class().name()));
        }
        position(index.to_size(&exc::IndexError)?, self.len())
            .ok_or_else(|| error!(IndexError, "deque index out of range"))
    }

    /// The first position in `range` whose item equals `value`. A change meanwhile raises `on_change`.
    fn find(&self, range: Range<usize>, value: &Obj, on_change: &'static ExceptionClass) -> PyResult<Option<usize>> {
        let version = self.version.get();
        let found = sequence::find(range, |at| self.get(at).filter(|_| self.version.get() == version), value)?;
        if self.version.get() == version { Ok(found) } else { Err(mutated(on_change)) }
    }
}

#[py_methods]
impl Deque {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        this: &Ref<Self>,
        #[arg(named)] iterable: Option<&Obj>,
        #[arg(none)] maxlen: Option<&Obj>,
    ) -> PyResult<()> {
        let convert = |limit: &Obj| match limit.is_a::<Int>() {
            true => usize::try_from(limit.parse::<isize>()?).map_err(|_| value_error!("maxlen must be non-negative")),
            false => Err(type_error!("an integer is required")),
        };
        this.limit.set(maxlen.map(convert).transpose()?);
        Self::clear(this);
        iterable.map_or(Ok(()), |iterable| Self::extend(this, iterable))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<Obj> {
        let open = format!("{}([", this.as_obj().class().short_name());
        let close = this.limit.get().map_or("])".to_owned(), |limit| format!("], maxlen={limit})"));
        sequence::guarded_repr(this.as_obj(), "[...]", || {
            sequence::join_reprs(&open, this.as_obj().to_vec()?.into_iter(), &close)
        })
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>() else { return Ok(not_implemented()) };
        if op.is_equality() && self.len() != other.len() {
            return Ok(Obj::bool(op == CompareOp::Ne));
        }
        let versions = || (self.version.get(), other.version.get());
        let (before, disturbed) = (versions(), Cell::new(false));
        let pairs = (0..).map_while(|at| {
            disturbed.set(versions() != before);
            self.get(at).zip(other.get(at)).filter(|_| !disturbed.get())
        });
        let result = sequence::compare(pairs, || (self.len(), other.len()), op)?;
        if disturbed.get() { Err(mutated(&exc::RuntimeError)) } else { Ok(result) }
    }

    fn __len__(&self) -> usize {
        self.len()
    }

    fn __iter__(this: Ref<Self>) -> Ref<DequeIterator> {
        DequeIterator::new(this, 0)
    }

    /// An iterator from the right end to the left.
    fn __reversed__(this: Ref<Self>) -> Ref<DequeReverseIterator> {
        DequeReverseIterator::new(this, 0)
    }

    fn __contains__(&self, value: &Obj) -> PyResult<bool> {
        Ok(self.find(0..usize::MAX, value, &exc::RuntimeError)?.is_some())
    }

    fn __getitem__(&self, index: &Obj) -> PyResult<Option<Obj>> {
        Ok(self.get(self.locate(index)?))
    }

    fn __setitem__(&self, index: &Obj, value: Obj) -> PyResult<()> {
        let at = self.locate(index)?;
        self.items.borrow_mut()[at] = value;
        Ok(())
    }

    fn __delitem__(&self, index: &Obj) -> PyResult<()> {
        self.locate(index).map(|at| drop(self.change(|items| items.remove(at))))
    }

    fn __concat__(this: &Ref<Self>, other: &Obj) -> PyResult<Ref<Self>> {
        if !other.is_a::<Self>() {
            return Err(type_error!("can only concatenate deque (not \"{}\") to deque", other.class().name()));
        }
        Self::__iconcat__(Self::copy(this)?, other)
    }

    fn __iconcat__(this: Ref<Self>, iterable: &Obj) -> PyResult<Ref<Self>> {
        Self::extend(&this, iterable).map(|()| this)
    }

    fn __repeat__(this: &Ref<Self>, count: &Obj) -> PyResult<Ref<Self>> {
        Self::__irepeat__(Self::copy(this)?, count)
    }

    fn __irepeat__(this: Ref<Self>, count: &Obj) -> PyResult<Ref<Self>> {
        let count = sequence::repeat_count(count)?;
        let total =
            this.len().checked_mul(count).filter(|&total| isize::try_from(total).is_ok()).ok_or_else(memory_error)?;
        let kept = total.min(this.limit.get().unwrap_or(usize::MAX));
        let mut repeated = List::storage(kept)?;
        this.change(|items| {
            repeated.extend((total - kept..total).map(|at| items[at % items.len()].clone()));
            *items = repeated.into();
        });
        Ok(this)
    }

    /// A new deque of the same items and maxlen.
    fn __copy__(this: &Ref<Self>) -> PyResult<Ref<Self>> {
        Self::copy(this)
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
        let (object, limit) = (this.as_obj(), this.limit.get());
        let arguments = limit.map_or_else(|| Tuple::empty().into(), |limit| (Tuple::empty(), limit).into_obj());
        Ok((object.class(), arguments, object.call_method(name!("__getstate__"), &[])?, object.get_iter()?).into_obj())
    }

    /// The size of the deque in memory, in bytes.
    fn __sizeof__(this: &Ref<Self>) -> usize {
        this.as_obj().class().basic_size() + this.items.borrow().capacity() * size_of::<Obj>()
    }

    /// A generic alias, such as deque[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// Add an item at the right end.
    fn append(&self, item: Obj) -> PyResult<()> {
        self.push(End::Right, item)
    }

    /// Add an item at the left end.
    fn appendleft(&self, item: Obj) -> PyResult<()> {
        self.push(End::Left, item)
    }

    /// Remove the rightmost item, and return it.
    fn pop(&self) -> PyResult<Obj> {
        self.take(End::Right)
    }

    /// Remove the leftmost item, and return it.
    fn popleft(&self) -> PyResult<Obj> {
        self.take(End::Left)
    }

    /// Add each of an iterable's items at the right end.
    fn extend(this: &Ref<Self>, iterable: &Obj) -> PyResult<()> {
        Self::push_all(this, End::Right, iterable)
    }

    /// Add each of an iterable's items at the left end, which reverses their order.
    fn extendleft(this: &Ref<Self>, iterable: &Obj) -> PyResult<()> {
        Self::push_all(this, End::Left, iterable)
    }

    /// Remove every item.
    fn clear(&self) {
        if self.len() > 0 {
            drop(self.change(std::mem::take));
        }
    }

    /// A new deque of the same items and maxlen.
    fn copy(this: &Ref<Self>) -> PyResult<Ref<Self>> {
        let (class, limit) = (this.as_obj().class(), this.limit.get());
        if class.is_exactly::<Self>() {
            let items = Guarded::new(this.items.borrow().clone());
            return Ok(Ref::new(Self { items, limit: Cell::new(limit), version: Cell::new(0) }));
        }
        let copy = class.as_obj().call(&[this.to_obj(), limit.into_obj()][..=usize::from(limit.is_some())])?;
        copy.downcast()
            .map_err(|other| type_error!("{}() must return a deque, not {}", class.name(), other.class().name()))
    }

    /// How many items equal the value.
    fn count(&self, value: &Obj) -> PyResult<usize> {
        let (mut count, mut start) = (0, 0);
        while let Some(at) = self.find(start..usize::MAX, value, &exc::RuntimeError)? {
            (count, start) = (count + 1, at + 1);
        }
        Ok(count)
    }

    /// The index of the first item that equals the value; ValueError if there is none.
    fn index(&self, value: &Obj, start: Option<&Obj>, stop: Option<&Obj>) -> PyResult<usize> {
        self.find(sequence::search_range(start, stop, || self.len())?, value, &exc::RuntimeError)?
            .ok_or_else(|| value_error!("deque.index(x): x not in deque"))
    }

    /// Add an item before the one at an index; IndexError if the deque is full.
    fn insert(&self, index: isize, value: Obj) -> PyResult<()> {
        if Some(self.len()) == self.limit.get() {
            return Err(error!(IndexError, "deque already at its maximum size"));
        }
        self.change(|items| {
            Ok(items.try_reserve(1).map(|()| items.insert(boundary(index, items.len()).min(items.len()), value))?)
        })
    }

    /// Remove the first item that equals the value; ValueError if there is none.
    fn remove(&self, value: &Obj) -> PyResult<()> {
        let found = self.find(0..usize::MAX, value, &exc::IndexError)?;
        found
            .map(|at| drop(self.change(|items| items.remove(at))))
            .ok_or_else(|| value_error!("deque.remove(x): x not in deque"))
    }

    /// Reverse the items in place.
    fn reverse(&self) {
        self.change(|items| items.make_contiguous().reverse());
    }

    /// Move each item n places to the right, wrapping round at the end.
    fn rotate(&self, #[arg(default = 1)] n: isize) {
        if self.len() > 1 {
            self.change(|items| items.rotate_right(n.rem_euclid(items.len() as isize) as usize));
        }
    }

    /// The most items it may hold, or None.
    #[py(getter)]
    fn maxlen(&self) -> Option<usize> {
        self.limit.get()
    }
}
