//! Makes and fills the objects that a pickle describes.
//!
//! Invariant: a builtin container is filled directly, and any other object through its own methods.

use std::vec::Drain;

use krait_object::prelude::*;
use krait_object::types::Set;

use super::unpickling_error;

/// Calls `__new__`, given the class, a tuple of arguments and perhaps a dict of keywords.
pub(super) fn new_object(parts: &[Obj]) -> PyResult<Obj> {
    let opcode = if parts.len() == 2 { "NEWOBJ" } else { "NEWOBJ_EX" };
    let misfit = |role: &str, kind: &str, part: &Obj| {
        unpickling_error(format!("{opcode} {role} argument must be a {kind}, not {}", part.class().name()))
    };
    let class = parts[0].cast::<Type>().ok_or_else(|| misfit("class", "type", &parts[0]))?.as_obj();
    let arguments = parts[1].cast::<Tuple>().ok_or_else(|| misfit("args", "tuple", &parts[1]))?;
    let keywords =
        parts.get(2).map(|part| part.cast::<Dict>().ok_or_else(|| misfit("kwargs", "dict", part))).transpose()?;
    if let Some(new) = class.cast::<Type>().and_then(|class| class.slots().new()) {
        return Args::with_dict(arguments, keywords.map(|all| &**all), |args| new(class, args));
    }
    class
        .get_attr(name!("__new__"))?
        .call_with_dict(&[std::slice::from_ref(class), arguments].concat(), keywords.map(|all| &**all))
}

/// Makes an instance in the way of protocols 0 and 1, which skips `__init__` unless there are arguments for it.
pub(super) fn instantiate(class: &Obj, arguments: &[Obj]) -> PyResult<Obj> {
    if arguments.is_empty() && class.is_a::<Type>() && !class.has_attr(name!("__getinitargs__"))? {
        return class.call_method(name!("__new__"), std::slice::from_ref(class));
    }
    class.call(arguments)
}

pub(super) fn append(target: &Obj, mut items: Drain<'_, Obj>) -> PyResult<()> {
    if let Some(list) = target.exact::<List>() {
        return list.extend_exactly(items.len(), || items.next());
    }
    let items: Vec<_> = items.collect();
    match if items.is_empty() { None } else { target.find_attr(name!("extend"))? } {
        Some(extend) => extend.call1(List::new(items).as_obj()).map(drop),
        None => items.into_iter().try_for_each(|item| target.call_method(name!("append"), &[item]).map(drop)),
    }
}

pub(super) fn add(target: &Obj, items: Vec<Obj>) -> PyResult<()> {
    items.into_iter().try_for_each(|item| match target.cast::<Set>() {
        Some(set) => set.add(item),
        None => target.call_method(name!("add"), &[item]).map(drop),
    })
}

pub(super) fn set_items(target: &Obj, mut items: Drain<'_, Obj>, opcode: &str) -> PyResult<()> {
    if !items.len().is_multiple_of(2) {
        return Err(unpickling_error(format!("odd number of items for {opcode}")));
    }
    let dict = target.exact::<Dict>();
    dict.map_or(Ok(()), |dict| dict.reserve(items.len() / 2))?;
    while let Some((key, value)) = items.next().zip(items.next()) {
        match dict {
            Some(dict) => dict.set(key, value)?,
            None => target.set_item(&key, &value)?,
        }
    }
    Ok(())
}

/// Without `__setstate__`, the state is a dict of attributes, or a pair of that and a dict of slots.
pub(super) fn set_state(object: &Obj, state: &Obj) -> PyResult<()> {
    if let Some(setter) = object.find_attr(name!("__setstate__"))? {
        return setter.call1(state).map(drop);
    }
    let (attributes, slots) = match state.cast::<Tuple>().map(|pair| pair.as_slice()) {
        Some([attributes, slots]) => (attributes, Some(slots)),
        _ => (state, None),
    };
    if !attributes.is_none() {
        let attributes = attributes.cast::<Dict>().ok_or_else(|| unpickling_error("state is not a dictionary"))?;
        let namespace = object.get_attr(name!("__dict__"))?;
        let interned = |key: Obj| key.exact::<Str>().map(|name| name.clone().interned().into()).unwrap_or(key);
        attributes.entries().try_for_each(|(key, value)| namespace.set_item(&interned(key), &value))?;
    }
    let slots = slots
        .map(|slots| slots.cast::<Dict>().ok_or_else(|| unpickling_error("slot state is not a dictionary")))
        .transpose()?;
    slots
        .iter()
        .flat_map(|slots| slots.entries())
        .try_for_each(|(name, value)| object.set_attr(name.attribute_name()?, &value))
}
