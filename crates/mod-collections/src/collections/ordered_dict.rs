//! `collections.OrderedDict`.
//!
//! Invariant: the dict holds the values, the ring the order, and `places` each key's place in the ring.
//! `version` changes with the order. Calling `dict`'s own methods on one can set them at odds, which
//! then shows as a `KeyError`.

use std::cell::Cell;

use krait_builtins_containers::sequence::guarded_repr;
use krait_builtins_containers::{DictItems, DictKeys, DictValues};
use krait_object::prelude::*;
use krait_object::types::hash_key;

use super::ordered_views::{OrderedItems, OrderedIterator, OrderedKeys, OrderedValues, Part};
use crate::call_repr;
use crate::ring::{END, Ring};

/// A dict whose order can be rearranged, and counts when two are compared.
#[py_class("collections.OrderedDict", symbol = "PyODict_Type", subclassable, dict, weakref, base = Dict)]
#[derive(Default)]
pub struct OrderedDict {
    pub(super) dict: Dict,
    places: Dict,
    pub(super) ring: Guarded<Ring>,
    pub(super) version: Cell<u64>,
}

impl OrderedDict {
    fn rearrange<R>(&self, work: impl FnOnce(&mut Ring) -> R) -> R {
        self.version.set(self.version.get() + 1);
        work(&mut self.ring.borrow_mut())
    }

    pub(super) fn check_unchanged(&self, version: u64) -> PyResult<()> {
        if self.version.get() == version {
            Ok(())
        } else {
            Err(error!(RuntimeError, "OrderedDict mutated during iteration"))
        }
    }

    /// Removes a key, and returns its value.
    fn take(&self, key: &Obj, hash: i64) -> PyResult<Option<Obj>> {
        if let Some(place) = self.places.remove_hashed(key, hash)?.as_ref().and_then(Obj::small_int) {
            self.rearrange(|ring| ring.remove(place as usize));
        }
        self.dict.remove_hashed(key, hash)
    }
}

fn store_pairs(target: &Obj, pairs: &Obj) -> PyResult<()> {
    pairs.iterate()?.try_for_each(|pair| match pair?.iterate()?.take(3).collect::<PyResult<Vec<_>>>()?.as_slice() {
        [key, value] => target.set_item(key, value),
        [] => Err(value_error!("need more than 0 values to unpack")),
        [_] => Err(value_error!("need more than 1 value to unpack")),
        _ => Err(value_error!("too many values to unpack (expected 2)")),
    })
}

/// Stores a mapping's entries, or an iterable's pairs, through the target's `__setitem__`.
fn store_all(target: &Obj, source: &Obj) -> PyResult<()> {
    if let Some(dict) = source.exact::<Dict>() {
        return dict.copy()?.entries().try_for_each(|(key, value)| target.set_item(&key, &value));
    }
    if let Some(keys) = source.find_attr(name!("keys"))? {
        return keys
            .call(&[])?
            .iterate()?
            .try_for_each(|key| key.and_then(|key| target.set_item(&key, &source.get_item(&key)?)));
    }
    store_pairs(target, &source.find_attr(name!("items"))?.map_or_else(|| Ok(source.clone()), |items| items.call(&[]))?)
}

fn union(class: &Type, left: &Obj, right: &Obj) -> PyResult<Obj> {
    if !left.is_a::<Dict>() || !right.is_a::<Dict>() {
        return Ok(not_implemented());
    }
    OrderedDict::__ior__(class.as_obj().call1(left)?, right)
}

fn same_order(left: &Ref<OrderedDict>, right: &Ref<OrderedDict>) -> PyResult<bool> {
    let walks = [left, right].map(|dict| (dict, dict.version.get(), OrderedDict::__iter__(dict.clone())));
    loop {
        let (a, b) = (walks[0].2.as_obj().next()?, walks[1].2.as_obj().next()?);
        let (Some(a), Some(b)) = (&a, &b) else { return Ok(a.is_none() && b.is_none()) };
        let equal = a.equals(b)?;
        walks.iter().try_for_each(|(dict, version, _)| dict.check_unchanged(*version))?;
        if !equal {
            return Ok(false);
        }
    }
}

#[py_methods]
impl OrderedDict {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(this: &Obj, other: Option<&Obj>, kwargs: Keywords<'_>) -> PyResult<()> {
        Self::update(this, other, kwargs)
    }

    fn __setitem__(&self, key: &Obj, value: Obj) -> PyResult<()> {
        let hash = hash_key(key)?;
        if self.places.get_hashed(key, hash)?.is_none() {
            let place = self.rearrange(|ring| ring.push(key.clone(), hash))?;
            self.places
                .set_hashed(key.clone(), hash, place.into_obj())
                .inspect_err(|_| drop(self.rearrange(|ring| ring.remove(place))))?;
        }
        self.dict.set_hashed(key.clone(), hash, value)
    }

    fn __delitem__(&self, key: &Obj) -> PyResult<()> {
        self.pop(key, None).map(drop)
    }

    fn __iter__(this: Ref<Self>) -> Ref<OrderedIterator> {
        OrderedIterator::new(this, Part::Key, false)
    }

    /// An iterator over the keys, from the last to the first.
    fn __reversed__(this: Ref<Self>) -> Ref<OrderedIterator> {
        OrderedIterator::new(this, Part::Key, true)
    }

    fn __repr__(this: &Obj) -> PyResult<Obj> {
        guarded_repr(this, "...", || {
            let entries = if this.length()? == 0 { None } else { Some(Dict::class().as_obj().call1(this)?) };
            call_repr(&this.class().short_name().to_string(), entries.as_slice(), None)
        })
    }

    fn __richcmp__(this: &Ref<Self>, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let as_dicts = Dict::class()
            .slots()
            .compare()
            .map_or(Ok(not_implemented()), |compare| compare(this.as_obj(), other, op))?;
        match other.cast::<Self>() {
            Some(other) if as_dicts.as_bool() == Some(op == CompareOp::Eq) => {
                Ok(Obj::bool(same_order(this, other)? == (op == CompareOp::Eq)))
            }
            _ => Ok(as_dicts),
        }
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union(this.class(), this, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union(this.class(), other, this)
    }

    fn __ior__(this: Obj, other: &Obj) -> PyResult<Obj> {
        store_all(&this, other).map(|()| this)
    }

    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        let (state, items) = (this.call_method(name!("__getstate__"), &[])?, this.call_method(name!("items"), &[])?);
        Ok((this.class(), Tuple::empty(), state, (), items.get_iter()?).into_obj())
    }

    /// The size of the dict in memory, in bytes.
    fn __sizeof__(this: &Ref<Self>) -> usize {
        this.as_obj().class().basic_size()
            + this.dict.storage_size()
            + this.places.storage_size()
            + this.ring.borrow().storage_size()
    }

    /// Remove every entry.
    fn clear(&self) {
        let _keys = self.rearrange(std::mem::take);
        self.places.clear();
        self.dict.clear();
    }

    /// A new ordered dict of the same entries.
    fn copy(this: &Ref<Self>) -> PyResult<Obj> {
        let (copy, version) = (this.as_obj().class().as_obj().call(&[])?, this.version.get());
        for key in Self::__iter__(this.clone()).as_obj().iterate()? {
            let key = key?;
            copy.set_item(&key, &this.as_obj().get_item(&key)?)?;
            this.check_unchanged(version)?;
        }
        Ok(copy)
    }

    /// A new ordered dict in which each item of the iterable is a key for the one value.
    #[py(classmethod)]
    fn fromkeys(class: &Type, #[arg(named)] iterable: &Obj, #[arg(none)] value: Option<Obj>) -> PyResult<Obj> {
        let (result, value) = (class.as_obj().call(&[])?, value.unwrap_or_default());
        iterable.iterate()?.try_for_each(|key| result.set_item(&key?, &value)).map(|()| result)
    }

    /// A live, set-like view of the keys.
    fn keys(this: Ref<Dict>) -> Ref<OrderedKeys> {
        Ref::new(OrderedKeys(DictKeys { dict: this }))
    }

    /// A live view of the values.
    fn values(this: Ref<Dict>) -> Ref<OrderedValues> {
        Ref::new(OrderedValues(DictValues { dict: this }))
    }

    /// A live, set-like view of the (key, value) pairs.
    fn items(this: Ref<Dict>) -> Ref<OrderedItems> {
        Ref::new(OrderedItems(DictItems { dict: this }))
    }

    /// Make a key the last, or else the first; KeyError if it is absent.
    fn move_to_end(&self, #[arg(named)] key: &Obj, #[arg(default = true)] last: bool) -> PyResult<()> {
        let place = self.places.get(key)?.ok_or_else(|| exc::KeyError.with(key))?.parse()?;
        if self.ring.borrow().neighbour(END, last) != place {
            self.rearrange(|ring| ring.move_to_end(place, last));
        }
        Ok(())
    }

    /// Remove a key and return its value. If it is absent, return the default or else raise KeyError.
    fn pop(&self, #[arg(named)] key: &Obj, default: Option<Obj>) -> PyResult<Obj> {
        self.take(key, hash_key(key)?)?.or(default).ok_or_else(|| exc::KeyError.with(key))
    }

    /// Remove the last entry, or else the first, and return it as a (key, value) pair.
    fn popitem(&self, #[arg(named, default = true)] last: bool) -> PyResult<(Obj, Obj)> {
        let entry = self.rearrange(|ring| ring.get(ring.neighbour(END, last)));
        let (key, hash) = entry.ok_or_else(|| exc::KeyError.with("dictionary is empty"))?;
        let value = self.take(&key, hash)?.ok_or_else(|| exc::KeyError.with(&key))?;
        Ok((key, value))
    }

    /// The value for a key, after storing the default there if the key is absent.
    fn setdefault(this: &Obj, #[arg(named)] key: &Obj, #[arg(none)] default: Option<Obj>) -> PyResult<Obj> {
        let default = default.unwrap_or_default();
        if this.contains(key)? { this.get_item(key) } else { this.set_item(key, &default).map(|()| default) }
    }

    /// Store the entries of a mapping or an iterable of pairs, and then the keyword arguments.
    fn update(this: &Obj, other: Option<&Obj>, kwargs: Keywords<'_>) -> PyResult<()> {
        other.map_or(Ok(()), |other| store_all(this, other))?;
        kwargs.iter().try_for_each(|(name, value)| this.set_item(name.as_obj(), value))
    }
}
