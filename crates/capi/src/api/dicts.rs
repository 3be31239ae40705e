//! Dicts and sets.
//!
//! Invariant: a key or a value that C code borrows is boxed in its entry, so it lives as long as the entry does.

use krait_builtins_containers::MappingProxy;
use krait_object::types::{FrozenSet, Set, SetTable};

use crate::boundary::expose::expose_in_place;
use crate::prelude::*;

/// A key's value, or null.
pub fn borrowed_value(dict: &Dict, key: &Obj) -> PyResult<P> {
    dict.own_entries();
    let words = dict.position_of(key)?.and_then(|position| dict.words_at(position));
    // SAFETY: these are the key and the value of a live entry.
    Ok(words.map_or(null_mut(), |words| unsafe { expose_in_place(words.cast::<Obj>().add(1)) }))
}

/// The same, for the old functions that hide errors.
fn quietly(dict: Option<Obj>, key: &Obj) -> P {
    let dict = dict.as_ref().and_then(Obj::cast::<Dict>);
    dict.and_then(|dict| thread_state::current().sheltered(|| borrowed_value(dict, key).ok())).unwrap_or_default()
}

fn delete(dict: &Dict, key: &Obj) -> PyResult<()> {
    dict.remove(key)?.map(drop).ok_or_else(|| exc::KeyError.with(key))
}

fn merge(dict: &Dict, other: &Obj, overrides: bool) -> PyResult<()> {
    if overrides {
        return dict.update_from_mapping(other);
    }
    other.mapping_keys()?.into_iter().try_for_each(|key| match dict.contains(&key)? {
        true => Ok(()),
        false => dict.set(key.clone(), other.get_item(&key)?),
    })
}

fn table(set: &Obj) -> PyResult<&SetTable> {
    set.as_set().ok_or_else(bad_call)
}

fn filled(iterable: Option<Obj>) -> PyResult<SetTable> {
    let table = SetTable::default();
    iterable.map_or(Ok(()), |iterable| table.update(&iterable)).map(|()| table)
}

api! {
    fn PyDict_New() -> Ref<Dict> { Dict::new() }
    fn PyDict_Size(dict: Ref<Dict>) -> usize { dict.len() }
    fn PyDict_Clear(dict: Obj) { dict.cast::<Dict>().into_iter().for_each(|dict| Dict::clear(dict)) }
    fn PyDict_Copy(dict: Ref<Dict>) -> Ref<Dict> { dict.copy()? }
    fn PyDict_Contains(dict: Ref<Dict>, key: Obj) -> bool { dict.contains(&key)? }
    fn PyDict_ContainsString(dict: Ref<Dict>, key: Name) -> bool { dict.contains(key.0.as_obj())? }
    fn PyDict_GetItem(dict: Option<Obj>, key: Obj) -> P { quietly(dict, &key) }
    fn PyDict_GetItemString(dict: Option<Obj>, key: Name) -> P { quietly(dict, key.0.as_obj()) }
    fn PyDict_GetItemWithError(dict: Ref<Dict>, key: Obj) -> P { borrowed_value(&dict, &key)? }
    fn _PyDict_GetItem_KnownHash(dict: Ref<Dict>, key: Obj, _hash: i64) -> P { borrowed_value(&dict, &key)? }
    fn PyDict_GetItemRef(dict: Ref<Dict>, key: Obj, result: *mut P) -> bool { store_found(result, dict.get(&key))? }
    fn PyDict_GetItemStringRef(dict: Ref<Dict>, key: Name, result: *mut P) -> bool { store_found(result, dict.get(key.0.as_obj()))? }
    fn PyDict_SetItem(dict: Ref<Dict>, key: Obj, value: Stored) { dict.set(key, value.0)? }
    fn PyDict_SetItemString(dict: Ref<Dict>, key: Name, value: Stored) { dict.set(key.0.interned().into(), value.0)? }
    fn _PyDict_SetItem_KnownHash(dict: Ref<Dict>, key: Obj, value: Stored, _hash: i64) { dict.set(key, value.0)? }
    fn _PyDict_SetItem_KnownHash_LockHeld(dict: Ref<Dict>, key: Obj, value: Stored, _hash: i64) { dict.set(key, value.0)? }
    fn PyDict_DelItem(dict: Ref<Dict>, key: Obj) { delete(&dict, &key)? }
    fn PyDict_DelItemString(dict: Ref<Dict>, key: Name) { delete(&dict, key.0.as_obj())? }
    fn PyDict_Pop(dict: Ref<Dict>, key: Obj, result: *mut P) -> bool { store_found(result, dict.remove(&key))? }
    fn PyDict_PopString(dict: Ref<Dict>, key: Name, result: *mut P) -> bool { store_found(result, dict.remove(key.0.as_obj()))? }
    fn PyDict_Keys(dict: Ref<Dict>) -> Ref<List> { List::new(dict.entries().map(|entry| entry.0).collect()) }
    fn PyDict_Values(dict: Ref<Dict>) -> Ref<List> { List::new(dict.entries().map(|entry| entry.1).collect()) }
    fn PyDict_Items(dict: Ref<Dict>) -> Ref<List> { List::new(dict.entries().map(IntoObj::into_obj).collect()) }
    fn PyDict_Update(dict: Ref<Dict>, other: Obj) { merge(&dict, &other, true)? }
    fn PyDict_Merge(dict: Ref<Dict>, other: Obj, overrides: bool) { merge(&dict, &other, overrides)? }
    fn PyDictProxy_New(mapping: Obj) -> Obj { MappingProxy::class().as_obj().call1(&mapping)? }

    fn _PyDict_NewPresized(room: usize) -> Ref<Dict> {
        let dict = Dict::new();
        dict.reserve(room.min(1 << 17)).map(|()| dict)?
    }

    fn PyDict_MergeFromSeq2(dict: Ref<Dict>, pairs: Obj, overrides: bool) {
        merge(&dict, &Dict::class().as_obj().call1(&pairs.get_iter()?)?, overrides)?
    }

    fn PyDict_SetDefault(dict: Ref<Dict>, key: Obj, default: Held) -> P {
        dict.set_default(&key, default.0)?;
        borrowed_value(&dict, &key)?
    }

    fn PyDict_SetDefaultRef(dict: Ref<Dict>, key: Obj, default: Obj, result: *mut P) -> bool {
        let length = dict.len();
        store_found(result, dict.set_default(&key, default).map(Some))?;
        dict.len() == length
    }

    fn PyDict_Next(dict: P, position: *mut usize, key: *mut P, value: *mut P) -> bool {
        let this = peek(dict);
        let Some(dict) = this.cast::<Dict>() else { return Ok(false) };
        if position.read() == 0 {
            dict.own_entries();
            // Only a table that keeps its hashes can hold a boxed key.
            let has_word = |at| dict.words_at(at).is_some_and(|words| (*words)[0].is_int());
            if !key.is_null() && (0..dict.positions()).any(has_word) {
                dict.store_hashes()?;
            }
        }
        let found = (position.read()..dict.positions()).find_map(|at| Some((at, dict.words_at(at)?.cast::<Obj>())));
        let Some((at, words)) = found else { return Ok(false) };
        position.write(at + 1);
        for (place, field) in [(key, words), (value, words.add(1))].into_iter().filter(|(place, _)| !place.is_null()) {
            place.write(expose_in_place(field));
        }
        true
    }

    fn PySet_New(iterable: Option<Obj>) -> Ref<Set> { Ref::new(filled(iterable)?.into()) }
    fn PyFrozenSet_New(iterable: Option<Obj>) -> Ref<FrozenSet> { Ref::new(filled(iterable)?.into()) }
    fn PySet_Size(set: Obj) -> usize { table(&set)?.len() }
    fn PySet_Add(set: Obj, item: Obj) { table(&set)?.add(item)? }
    fn PySet_Contains(set: Obj, item: Obj) -> bool { table(&set)?.contains(&item)? }
    fn PySet_Discard(set: Ref<Set>, item: Obj) -> bool { set.discard_hashed(&item, SetTable::hash_item(&item)?)? }
    fn PySet_Clear(set: Ref<Set>) { SetTable::clear(&set) }
    fn PySet_Pop(set: Ref<Set>) -> Obj { set.pop().ok_or_else(|| error!(KeyError, "pop from an empty set"))? }
    fn _PySet_Update(set: Obj, items: Obj) { table(&set)?.update(&items)? }
    fn PyODict_New() -> Obj { call_in("_collections", name!("OrderedDict"), &[])? }
    fn PyODict_SetItem(dict: Obj, key: Obj, value: Obj) { dict.set_item(&key, &value)? }
    fn PyODict_DelItem(dict: Obj, key: Obj) { dict.del_item(&key)? }
    fn _PyDict_GetItemStringWithError(dict: Ref<Dict>, key: Name) -> P { borrowed_value(&dict, key.0.as_obj())? }

    fn _PyDict_Pop(dict: Ref<Dict>, key: Obj, default: Option<Obj>) -> Obj {
        dict.remove(&key)?.or(default).ok_or_else(|| exc::KeyError.with(&key))?
    }
}
