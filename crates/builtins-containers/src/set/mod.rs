//! The methods of `set` and `frozenset`.
//!
//! Invariant: a new set is of the receiver's builtin class, whatever subclass the receiver has.

pub mod algebra;
mod iterator;

use std::ops::Deref;

use iterator::SetIterator;
use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::{FrozenSet, Set, SetTable};

use crate::sequence::{guarded_repr, join_reprs};

/// A set or a frozenset.
#[derive(Clone, Copy)]
struct AnySet<'a> {
    object: &'a Obj,
    table: &'a SetTable,
}

impl<'a> FromArg<'a> for AnySet<'a> {
    #[inline]
    fn from_arg(object: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        object.as_set().map(|table| Self { object, table }).ok_or_else(|| parameter.mismatch("set", object))
    }
}

impl Deref for AnySet<'_> {
    type Target = SetTable;

    fn deref(&self) -> &SetTable {
        self.table
    }
}

impl AnySet<'_> {
    fn with_items(self, table: SetTable) -> Obj {
        if self.object.is_a::<Set>() {
            Ref::new(Set::from(table)).into()
        } else {
            Ref::new(FrozenSet::from(table)).into()
        }
    }
}

/// The hash by which to look for an item. A set is looked for as the frozenset that equals it.
#[inline]
fn lookup_hash(item: &Obj) -> PyResult<i64> {
    SetTable::hash_item(item).or_else(|error| match item.cast::<Set>() {
        Some(set) if error.matches(&exc::TypeError) => Ok(set.hash_contents()),
        _ => Err(error),
    })
}

fn intersect_all(table: &SetTable, others: &[Obj]) -> PyResult<SetTable> {
    let Some((first, rest)) = others.split_first() else { return algebra::copy(table) };
    rest.iter().try_fold(algebra::intersection(table, first)?, |result, other| algebra::intersection(&result, other))
}

/// An operator is its named method, restricted to operands that are both sets.
fn operator(left: &Obj, method: fn(AnySet<'_>, &[Obj]) -> PyResult<Obj>, right: &Obj) -> PyResult<Obj> {
    match left.as_set().filter(|_| right.as_set().is_some()) {
        Some(table) => method(AnySet { object: left, table }, std::slice::from_ref(right)),
        None => Ok(not_implemented()),
    }
}

fn in_place(set: &Ref<Set>, method: fn(&Set, &[Obj]) -> PyResult<()>, other: &Obj) -> PyResult<Obj> {
    if other.as_set().is_none() {
        Ok(not_implemented())
    } else {
        method(set, std::slice::from_ref(other)).map(|()| set.to_obj())
    }
}

#[py_methods(Set)]
impl SharedSetMethods {
    fn __repr__(this: AnySet<'_>) -> PyResult<Obj> {
        let (class, name) = (this.object.class(), this.object.class().name());
        if this.is_empty() {
            return Ok(format!("{name}()").into_obj());
        }
        let (open, close) =
            if class.is_exactly::<Set>() { ("{".to_owned(), "}") } else { (format!("{name}({{"), "})") };
        guarded_repr(this.object, &format!("{name}(...)"), || {
            join_reprs(&open, this.entries().map(|(item, _)| item).collect::<Vec<_>>().into_iter(), close)
        })
    }

    fn __richcmp__(this: AnySet<'_>, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.as_set() else { return Ok(not_implemented()) };
        algebra::compare((this.len(), other.len()), op, |swap| {
            if swap { algebra::is_subset(other, &this) } else { algebra::is_subset(&this, other) }
        })
    }

    fn __len__(this: AnySet<'_>) -> usize {
        this.len()
    }

    fn __iter__(this: AnySet<'_>) -> Ref<SetIterator> {
        SetIterator::new(this.object.clone(), this.len())
    }

    fn __contains__(this: AnySet<'_>, item: &Obj) -> PyResult<bool> {
        this.contains_hashed(item, lookup_hash(item)?)
    }

    /// Whether the set has this item.
    #[py(name = "__contains__", beside_slot)]
    fn has_item(this: AnySet<'_>, key: &Obj) -> PyResult<bool> {
        Self::__contains__(this, key)
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        operator(this, Self::union, other)
    }

    fn __and__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        operator(this, Self::intersection, other)
    }

    fn __sub__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        operator(this, Self::difference, other)
    }

    fn __xor__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        operator(this, |this, others| Self::symmetric_difference(this, &others[0]), other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__or__(other, this)
    }

    fn __rand__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__and__(other, this)
    }

    fn __rsub__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__sub__(other, this)
    }

    fn __rxor__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__xor__(other, this)
    }

    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        Ok((this.class(), (this.to_vec()?,), this.call_method(name!("__getstate__"), &[])?).into_obj())
    }

    /// The size of the set in memory, in bytes.
    fn __sizeof__(this: AnySet<'_>) -> usize {
        this.object.class().basic_size() + this.storage_size()
    }

    /// A generic alias, such as set[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// A set of the same items.
    fn copy(this: AnySet<'_>) -> PyResult<Obj> {
        if this.object.exact::<FrozenSet>().is_some() { Ok(this.object.clone()) } else { Self::union(this, &[]) }
    }

    /// A new set of the items that are in this one or in any of the others.
    fn union(this: AnySet<'_>, others: &[Obj]) -> PyResult<Obj> {
        let result = algebra::copy(&this)?;
        others.iter().filter(|other| !other.is(this.object)).try_for_each(|other| result.update(other))?;
        Ok(this.with_items(result))
    }

    /// A new set of the items that are in this one and in all of the others.
    fn intersection(this: AnySet<'_>, others: &[Obj]) -> PyResult<Obj> {
        Ok(this.with_items(intersect_all(&this, others)?))
    }

    /// A new set of the items that are in this one and in none of the others.
    fn difference(this: AnySet<'_>, others: &[Obj]) -> PyResult<Obj> {
        let Some((first, rest)) = others.split_first() else { return Self::union(this, &[]) };
        let result = algebra::difference(&this, first)?;
        rest.iter().try_for_each(|other| algebra::subtract(&result, other))?;
        Ok(this.with_items(result))
    }

    /// A new set of the items that are in exactly one of the two.
    fn symmetric_difference(this: AnySet<'_>, other: &Obj) -> PyResult<Obj> {
        let result = algebra::collect(other)?;
        algebra::toggle(&result, this.object)?;
        Ok(this.with_items(result))
    }

    /// Whether the two have no item in common.
    fn isdisjoint(this: AnySet<'_>, other: &Obj) -> PyResult<bool> {
        let is_exact = other.class().is_exactly::<Set>() || other.class().is_exactly::<FrozenSet>();
        Ok(!match other.as_set().filter(|_| is_exact) {
            Some(other) if other.len() > this.len() => algebra::has_some_entry(other, &this, true)?,
            Some(other) => algebra::has_some_entry(&this, other, true)?,
            None => algebra::has_some_item(&this, other, true)?,
        })
    }

    /// Whether every item of this set is in the other.
    fn issubset(this: AnySet<'_>, other: &Obj) -> PyResult<bool> {
        match other.as_set() {
            Some(other) => algebra::is_subset(&this, other),
            None => Ok(algebra::intersection(&this, other)?.len() == this.len()),
        }
    }

    /// Whether every item of the other is in this set.
    fn issuperset(this: AnySet<'_>, other: &Obj) -> PyResult<bool> {
        match other.as_set() {
            Some(other) => algebra::is_subset(other, &this),
            None => Ok(!algebra::has_some_item(&this, other, false)?),
        }
    }
}

#[py_methods(FrozenSet)]
impl FrozenSetMethods {
    fn __new__(class: &Type, iterable: Option<&Obj>) -> PyResult<Ref<FrozenSet>> {
        match iterable.and_then(Obj::exact::<FrozenSet>) {
            Some(same) if class.is_exactly::<FrozenSet>() => Ok(same.clone()),
            _ => Ref::new_of(class, iterable.map(algebra::collect).transpose()?.unwrap_or_default().into()),
        }
    }

    fn __hash__(this: &FrozenSet) -> i64 {
        this.hash()
    }
}

#[py_methods(Set)]
impl SetMethods {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Set>> {
        if class.is_exactly::<Set>() { Ok(Set::new()) } else { Ref::new_of(class, Set::default()) }
    }

    fn __init__(this: &Set, iterable: Option<&Obj>, keywords: Keywords<'_>) -> PyResult<()> {
        if !keywords.is_empty() {
            return Err(type_error!("set() takes no keyword arguments"));
        }
        SetTable::clear(this);
        iterable.map_or(Ok(()), |iterable| this.update(iterable))
    }

    fn __ior__(this: &Ref<Set>, other: &Obj) -> PyResult<Obj> {
        in_place(this, Self::update, other)
    }

    fn __iand__(this: &Ref<Set>, other: &Obj) -> PyResult<Obj> {
        in_place(this, Self::intersection_update, other)
    }

    fn __isub__(this: &Ref<Set>, other: &Obj) -> PyResult<Obj> {
        in_place(this, Self::difference_update, other)
    }

    fn __ixor__(this: &Ref<Set>, other: &Obj) -> PyResult<Obj> {
        in_place(this, |this, others| algebra::toggle(this, &others[0]), other)
    }

    /// Add an item, unless an equal one is there.
    fn add(this: &Set, object: Obj) -> PyResult<()> {
        this.add(object)
    }

    /// Remove every item.
    fn clear(this: &Set) {
        SetTable::clear(this);
    }

    /// Remove an item if it is there.
    fn discard(this: &Set, object: &Obj) -> PyResult<()> {
        this.discard_hashed(object, lookup_hash(object)?).map(drop)
    }

    /// Remove an item; KeyError if it is not there.
    fn remove(this: &Set, object: &Obj) -> PyResult<()> {
        if this.discard_hashed(object, lookup_hash(object)?)? { Ok(()) } else { Err(exc::KeyError.with(object)) }
    }

    /// Remove some item and return it; KeyError if there is none.
    fn pop(this: &Set) -> PyResult<Obj> {
        this.pop().ok_or_else(|| exc::KeyError.with("pop from an empty set"))
    }

    /// Add the items of all the others.
    fn update(this: &Set, others: &[Obj]) -> PyResult<()> {
        others.iter().try_for_each(|other| this.update(other))
    }

    /// Keep only the items that are in all of the others.
    fn intersection_update(this: &Set, others: &[Obj]) -> PyResult<()> {
        intersect_all(this, others).map(|kept| drop(this.replace(kept)))
    }

    /// Remove the items that are in any of the others.
    fn difference_update(this: &Set, others: &[Obj]) -> PyResult<()> {
        others.iter().try_for_each(|other| algebra::subtract(this, other))
    }

    /// Keep the items that are in exactly one of the two.
    fn symmetric_difference_update(this: &Set, other: &Obj) -> PyResult<()> {
        algebra::toggle(this, other)
    }
}
