//! `enumerate`, `zip`, `map`, `filter`, and the iterator of `iter(callable, sentinel)`.
//!
//! Invariant: each takes from its sources only what the next result needs, from left to right.

use std::cell::Cell;
use std::mem::offset_of;

use krait_object::prelude::*;

use super::{builtin_iter, pull};

/// An iterator of (count, item) pairs, with the count going up from start.
#[py_class("enumerate", symbol = "PyEnum_Type", subclassable)]
pub struct Enumerate {
    pub source: Obj,
    pub count: Field<Obj>,
}

#[py_methods]
impl Enumerate {
    fn __new__(class: &Type, #[arg(named)] iterable: &Obj, start: Option<&Obj>) -> PyResult<Ref<Self>> {
        let count = Field::new(start.map_or(Ok(Obj::int(0)), Obj::to_index)?);
        Ref::new_of(class, Self { source: iterable.get_iter()?, count })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(item) = pull(&self.source)? else { return Ok(None) };
        let count = self.count.get();
        self.count.set(
            count
                .small_int()
                .map_or_else(|| count.binary(BinaryOp::Add, &Obj::int(1)), |count| Ok(Obj::int(count + 1)))?,
        );
        Ok(Some((count, item).into_obj()))
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        (this.as_obj().class(), (&this.source, this.count.get())).into_obj()
    }

    /// A generic alias, such as enumerate[str].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }
}

/// Iterators that advance together.
#[derive(Trace)]
struct Lockstep {
    sources: Ref<Tuple>,
    /// Whether it is an error for them to end at different times.
    strict: Cell<bool>,
}

impl Lockstep {
    fn new(iterables: &[Obj], strict: bool) -> PyResult<Self> {
        let sources = match iterables {
            [only] => Tuple::new([only.get_iter()?]),
            [first, second] => Tuple::new([first.get_iter()?, second.get_iter()?]),
            _ => Tuple::from_vec(iterables.iter().map(Obj::get_iter).collect::<PyResult<_>>()?),
        };
        Ok(Self { sources, strict: Cell::new(strict) })
    }

    /// Takes an item from each source. `on_pair` serves the common case of two without allocating.
    #[inline(always)]
    fn next(
        &self,
        name: &str,
        on_pair: impl FnOnce([Obj; 2]) -> PyResult<Obj>,
        on_others: impl FnOnce(Vec<Obj>) -> PyResult<Obj>,
    ) -> PyResult<Option<Obj>> {
        if let [first, second] = self.sources.as_slice() {
            let Some(first) = pull(first)? else { return self.ended(name, 0) };
            let Some(second) = pull(second)? else { return self.ended(name, 1) };
            return on_pair([first, second]).map(Some);
        }
        let mut items = List::storage(self.sources.len())?;
        for source in self.sources.iter() {
            let Some(item) = pull(source)? else { return self.ended(name, items.len()) };
            items.push(item);
        }
        if items.is_empty() { Ok(None) } else { on_others(items).map(Some) }
    }

    /// The source at this position has ended.
    fn ended(&self, name: &str, position: usize) -> PyResult<Option<Obj>> {
        let uneven = |position: usize, comparison: &str| {
            let earlier = if position == 1 { "argument 1".to_owned() } else { format!("arguments 1-{position}") };
            Err(value_error!("{name}() argument {} is {comparison} than {earlier}", position + 1))
        };
        if !self.strict.get() {
            return Ok(None);
        }
        if position > 0 {
            return uneven(position, "shorter");
        }
        for (position, source) in self.sources.iter().enumerate().skip(1) {
            if pull(source)?.is_some() {
                return uneven(position, "longer");
            }
        }
        Ok(None)
    }

    fn reduce(&self, owner: &Obj, function: Option<&Obj>) -> Obj {
        let arguments = Tuple::from_vec(function.into_iter().chain(self.sources.iter()).cloned().collect());
        if self.strict.get() {
            (owner.class(), arguments, true).into_obj()
        } else {
            (owner.class(), arguments).into_obj()
        }
    }
}

/// An iterator of tuples with one item from each iterable. It ends with the shortest, or if strict,
/// raises ValueError when their lengths differ.
///
/// ```text
/// >>> list(zip('xyz', [10, 20]))
/// [('x', 10), ('y', 20)]
/// ```
#[py_class("zip", symbol = "PyZip_Type", subclassable)]
pub struct Zip {
    items: Lockstep,
}

impl Zip {
    /// Where in the payload the tuple of sources lies, and the byte that says whether it is strict.
    pub const OFFSETS: [usize; 2] = [offset_of!(Self, items.sources), offset_of!(Self, items.strict)];

    pub fn lenient_sources(&self) -> Option<&Tuple> {
        (!self.items.strict.get()).then_some(&self.items.sources)
    }
}

#[py_methods]
impl Zip {
    fn __new__(class: &Type, iterables: &[Obj], #[arg(default = false)] strict: bool) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { items: Lockstep::new(iterables, strict)? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.items.next("zip", |pair| Ok(Tuple::new(pair).into()), |items| Ok(Tuple::from_vec(items).into()))
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        this.items.reduce(this.as_obj(), None)
    }

    fn __setstate__(&self, strict: bool) {
        self.items.strict.set(strict);
    }
}

/// An iterator of what a function returns for one item from each iterable. It ends with the
/// shortest, or if strict, raises ValueError when their lengths differ.
#[py_class("map", symbol = "PyMap_Type", subclassable)]
pub struct Map {
    pub function: Obj,
    arguments: Lockstep,
}

#[py_methods]
impl Map {
    fn __new__(class: &Type, args: &[Obj], #[arg(default = false)] strict: bool) -> PyResult<Ref<Self>> {
        let [function, _, ..] = args else { return Err(type_error!("map() must have at least two arguments.")) };
        Ref::new_of(class, Self { function: function.clone(), arguments: Lockstep::new(&args[1..], strict)? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        match self.arguments.sources.as_slice() {
            [only] => pull(only)?.map(|item| self.function.call1(&item)).transpose(),
            _ => self.arguments.next("map", |pair| self.function.call(&pair), |items| self.function.call(&items)),
        }
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        this.arguments.reduce(this.as_obj(), Some(&this.function))
    }

    fn __setstate__(&self, strict: bool) {
        self.arguments.strict.set(strict);
    }
}

/// An iterator of the items for which a function returns true, or with None, that are true themselves.
#[py_class("filter", symbol = "PyFilter_Type", subclassable)]
pub struct Filter {
    function: Obj,
    source: Obj,
}

#[py_methods]
impl Filter {
    fn __new__(class: &Type, function: Obj, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { function, source: iterable.get_iter()? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        next_where(&self.function, true, &self.source)
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        (this.as_obj().class(), (&this.function, &this.source)).into_obj()
    }
}

/// The next item for which `predicate`, or the item itself if that is `None`, has this truth value.
#[inline]
pub fn next_where(predicate: &Obj, truth: bool, source: &Obj) -> PyResult<Option<Obj>> {
    while let Some(item) = pull(source)? {
        if truth == if predicate.is_none() { item.is_true()? } else { predicate.call1(&item)?.is_true()? } {
            return Ok(Some(item));
        }
    }
    Ok(None)
}

#[py_class("callable_iterator", symbol = "PyCallIter_Type")]
pub struct CallableIterator {
    /// The callable and the sentinel.
    parts: Field<Option<(Obj, Obj)>>,
}

impl CallableIterator {
    pub fn new(callable: Obj, sentinel: Obj) -> Ref<Self> {
        Ref::new(Self { parts: Field::new(Some((callable, sentinel))) })
    }
}

#[py_methods]
impl CallableIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some((callable, sentinel)) = self.parts.get() else { return Ok(None) };
        thread().check_stack()?;
        match callable.call(&[]) {
            Ok(item) if self.parts.is_some() && !sentinel.equals(&item)? => Ok(Some(item)),
            Err(error) if !error.matches(&exc::StopIteration) => Err(error),
            _ => Ok(self.parts.take().and(None)),
        }
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        Ok((builtin_iter()?, self.parts.get().map_or_else(|| (Tuple::empty(),).into_obj(), IntoObj::into_obj))
            .into_obj())
    }
}
