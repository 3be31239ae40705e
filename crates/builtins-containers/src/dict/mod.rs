//! The methods of `dict`.
//!
//! Invariant: only `__getitem__` consults a subclass's `__missing__`.

mod iterators;
mod proxy;
mod views;

use iterators::ReverseKeyIterator;
pub use iterators::{ItemIterator, KeyIterator, ValueIterator};
use krait_object::prelude::*;
use krait_object::types::{FrozenSet, Set};
pub use proxy::MappingProxy;
pub use views::{DictItems, DictKeys, DictValues, SetLikeViewMethods};

use crate::sequence::{guarded_repr, push_repr};

/// `dict.update(source)`: the source is a mapping, or an iterable of pairs.
pub fn update_dict(dict: &Dict, source: &Obj) -> PyResult<()> {
    if source.exact::<Dict>().is_some() || source.has_attr(name!("keys"))? {
        return dict.update_from_mapping(source);
    }
    for (at, element) in source.iterate()?.enumerate() {
        let element = element?;
        if let Some([key, value]) = element.exact::<Tuple>().map(|pair| pair.as_slice()) {
            dict.set(key.clone(), value.clone())?;
            continue;
        }
        let pair = if element.is_iterable() { element.to_tuple() } else { Err(type_error!("object is not iterable")) };
        let pair = pair.map_err(|error| match error.matches(&exc::TypeError) {
            true => error.with_note(&format!("Cannot convert dictionary update sequence element #{at} to a sequence")),
            false => error,
        })?;
        let [key, value] = pair.as_slice() else {
            let length = pair.len();
            return Err(value_error!("dictionary update sequence element #{at} has length {length}; 2 is required"));
        };
        dict.set(key.clone(), value.clone())?;
    }
    Ok(())
}

fn are_equal(dict: &Dict, other: &Dict) -> PyResult<bool> {
    if dict.len() != other.len() {
        return Ok(false);
    }
    let mut position = dict.shared_prefix(other);
    while let Some((key, value)) = dict.next_entry(&mut position) {
        let counterpart = other.get_hashed(&key, dict.hash_at(position - 1).unwrap_or_default())?;
        if !counterpart.map_or(Ok(false), |counterpart| value.equals(&counterpart))? {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Gives each item of `keys` the value, reusing the hashes that a dict or a set has stored.
fn fill(dict: &Dict, keys: &Obj, value: &Obj) -> PyResult<()> {
    let add = |(key, hash)| dict.set_hashed(key, hash, value.clone());
    match (keys.exact::<Dict>(), keys.as_set()) {
        (Some(source), _) => source.hashed_keys().try_for_each(add),
        (_, Some(source)) if keys.class().is_exactly::<Set>() || keys.class().is_exactly::<FrozenSet>() => {
            source.entries().try_for_each(add)
        }
        _ => keys.iterate()?.try_for_each(|key| dict.set(key?, value.clone())),
    }
}

#[py_methods(Dict)]
impl DictMethods {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Dict>> {
        if class.is_exactly::<Dict>() { Ok(Dict::new()) } else { Ref::new_of(class, Dict::default()) }
    }

    fn __init__(this: &Dict, source: Option<&Obj>, kwargs: Keywords<'_>) -> PyResult<()> {
        Self::update(this, source, kwargs)
    }

    fn __repr__(this: &Ref<Dict>) -> PyResult<Obj> {
        guarded_repr(this.as_obj(), "{...}", || {
            let mut out = TextBuf::with_capacity(64);
            out.push_str("{");
            for (at, (key, value)) in this.entries().enumerate() {
                out.try_push_text(Text::Latin1(if at == 0 { b"" } else { b", " }))?;
                push_repr(&mut out, &key)?;
                out.try_push_text(Text::Latin1(b": "))?;
                push_repr(&mut out, &value)?;
            }
            out.push_str("}");
            Ok(out)
        })
    }

    fn __richcmp__(this: &Dict, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Dict>() {
            Some(other) if op.is_equality() => Ok(Obj::bool(are_equal(this, other)? == (op == CompareOp::Eq))),
            _ => Ok(not_implemented()),
        }
    }

    fn __len__(this: &Dict) -> usize {
        this.len()
    }

    fn __iter__(this: &Ref<Dict>) -> Ref<KeyIterator> {
        KeyIterator::new(this)
    }

    fn __contains__(this: &Dict, key: &Obj) -> PyResult<bool> {
        this.contains(key)
    }

    /// Whether the dict has this key.
    #[py(name = "__contains__", beside_slot)]
    fn has_key(this: &Dict, key: &Obj) -> PyResult<bool> {
        Self::__contains__(this, key)
    }

    fn __getitem__(this: &Ref<Dict>, key: &Obj) -> PyResult<Obj> {
        let found = match this.get(key)? {
            None if this.as_obj().exact::<Dict>().is_none() => {
                this.as_obj().call_special(name!("__missing__"), std::slice::from_ref(key))?
            }
            found => found,
        };
        found.ok_or_else(|| exc::KeyError.with(key))
    }

    /// The value of a key.
    #[py(name = "__getitem__", beside_slot)]
    fn value_of(this: &Ref<Dict>, key: &Obj) -> PyResult<Obj> {
        Self::__getitem__(this, key)
    }

    fn __setitem__(this: &Dict, key: Obj, value: Obj) -> PyResult<()> {
        this.set(key, value)
    }

    fn __delitem__(this: &Dict, key: &Obj) -> PyResult<()> {
        this.remove(key)?.map(drop).ok_or_else(|| exc::KeyError.with(key))
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        let (Some(this), Some(_)) = (this.cast::<Dict>(), other.cast::<Dict>()) else { return Ok(not_implemented()) };
        Self::__ior__(Self::copy(this)?, other).map(Obj::from)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__or__(other, this)
    }

    fn __ior__(this: Ref<Dict>, other: &Obj) -> PyResult<Ref<Dict>> {
        update_dict(&this, other).map(|()| this)
    }

    /// An iterator over the keys, from the last added to the first.
    fn __reversed__(this: &Ref<Dict>) -> Ref<ReverseKeyIterator> {
        ReverseKeyIterator::new(this)
    }

    /// The size of the dict in memory, in bytes.
    fn __sizeof__(this: &Ref<Dict>) -> usize {
        this.as_obj().class().basic_size() + this.storage_size()
    }

    /// A generic alias, such as dict[str, int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, #[arg(name = "object")] parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// Remove every entry.
    fn clear(this: &Dict) {
        this.clear();
    }

    /// A new dict of the same entries.
    fn copy(this: &Ref<Dict>) -> PyResult<Ref<Dict>> {
        let copy = Dict::new();
        if !this.is_empty() {
            copy.update_from_mapping(this.as_obj())?;
        }
        Ok(copy)
    }

    /// A new dict in which each item of the iterable is a key for the one value.
    #[py(classmethod)]
    fn fromkeys(class: &Type, iterable: &Obj, #[arg(none)] value: Option<Obj>) -> PyResult<Obj> {
        let (result, value) = (class.as_obj().call(&[])?, value.unwrap_or_default());
        match result.exact::<Dict>() {
            Some(dict) => fill(dict, iterable, &value)?,
            None => iterable.iterate()?.try_for_each(|key| result.set_item(&key?, &value))?,
        }
        Ok(result)
    }

    /// The value for a key, or the default if the key is absent.
    fn get(this: &Dict, key: &Obj, #[arg(none)] default: Option<&Obj>) -> PyResult<Option<Obj>> {
        Ok(this.get(key)?.or_else(|| default.cloned()))
    }

    /// A live, set-like view of the (key, value) pairs.
    fn items(this: Ref<Dict>) -> Ref<DictItems> {
        Ref::new(DictItems { dict: this })
    }

    /// A live, set-like view of the keys.
    fn keys(this: Ref<Dict>) -> Ref<DictKeys> {
        Ref::new(DictKeys { dict: this })
    }

    /// A live view of the values.
    fn values(this: Ref<Dict>) -> Ref<DictValues> {
        Ref::new(DictValues { dict: this })
    }

    /// Remove a key and return its value. If it is absent, return the default or else raise KeyError.
    fn pop(this: &Dict, key: &Obj, default: Option<Obj>) -> PyResult<Obj> {
        let removed = if this.is_empty() { None } else { this.remove(key)? };
        removed.or(default).ok_or_else(|| exc::KeyError.with(key))
    }

    /// Remove the entry that was added last, and return it as a (key, value) pair.
    fn popitem(this: &Dict) -> PyResult<(Obj, Obj)> {
        this.pop_last().ok_or_else(|| exc::KeyError.with("popitem(): dictionary is empty"))
    }

    /// The value for a key, after storing the default there if the key is absent.
    fn setdefault(this: &Dict, key: &Obj, #[arg(none)] default: Option<Obj>) -> PyResult<Obj> {
        this.set_default(key, default.unwrap_or_default())
    }

    /// Store the entries of a mapping or an iterable of pairs, and then the keyword arguments.
    fn update(this: &Dict, source: Option<&Obj>, kwargs: Keywords<'_>) -> PyResult<()> {
        source.map_or(Ok(()), |source| update_dict(this, source))?;
        kwargs.iter().try_for_each(|(name, value)| this.set(name.to_obj(), value.clone()))
    }
}
