//! Building strings, slices, displays, functions and the arguments of a call.

use krait_bytecode::oparg::{Conversion, FunctionAttribute};
use krait_object::prelude::*;
use krait_object::types::Set;
use krait_object::value::Word;

use super::At;
use crate::Function;

pub fn convert(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let text = match Conversion::from_arg(at.arg) {
        Some(Conversion::Repr) => operands[0].repr(),
        Some(Conversion::Ascii) => operands[0].ascii(),
        _ => operands[0].str(),
    };
    text.map(Obj::from)
}

pub fn string(_: At<'_>, parts: &[Obj]) -> PyResult<Obj> {
    Str::join(None, parts.iter().filter_map(|part| part.cast::<Str>().map(|part| &**part))).map(Obj::from)
}

pub fn set(_: At<'_>, items: &[Obj]) -> PyResult<Obj> {
    let set = Set::new();
    items.iter().try_for_each(|item| set.add(item.clone()).map(drop))?;
    Ok(set.into())
}

pub fn dict(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let dict = Dict::new();
    dict.reserve(operands.len() / 2)?;
    operands.as_chunks().0.iter().try_for_each(|[key, value]| dict.set(key.clone(), value.clone()))?;
    Ok(dict.into())
}

/// The container, which lies lowest, and what is added to it, which lies on top.
fn ends<T: Payload>(operands: &[Obj]) -> PyResult<(&T, &Obj)> {
    Ok((operands[0].parse()?, &operands[operands.len() - 1]))
}

pub fn extend_list(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (list, items) = ends::<List>(operands)?;
    if !items.is_iterable() {
        return Err(type_error!("Value after * must be an iterable, not {}", items.class().name()));
    }
    list.extend(items).map(|()| none())
}

pub fn update_set(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (set, items) = ends::<Set>(operands)?;
    set.update(items).map(|()| none())
}

fn is_mapping(value: &Obj) -> PyResult<bool> {
    Ok(value.is_a::<Dict>() || value.has_attr(name!("keys"))?)
}

pub fn update_dict(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (dict, other) = ends::<Dict>(operands)?;
    if !is_mapping(other)? {
        return Err(type_error!("'{}' object is not a mapping", other.class().name()));
    }
    dict.update_from_mapping(other).map(|()| none())
}

/// How a message names a callable: `module.qualname()`.
fn describe(callable: &Obj) -> PyResult<String> {
    let Some(name) = callable.find_attr(name!("__qualname__"))? else { return Ok(callable.str()?.to_string()) };
    match callable
        .find_attr(name!("__module__"))?
        .filter(|module| !module.is_none())
        .map(|module| module.str())
        .transpose()?
    {
        Some(module) if !module.eq_str("builtins") => Ok(format!("{module}.{}()", name.str()?)),
        _ => Ok(format!("{}()", name.str()?)),
    }
}

/// Adds `**mapping` to the keywords of the callable that lies lowest.
pub fn merge_keywords(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (keywords, other) = ends::<Dict>(&operands[3..])?;
    add_keywords(&operands[0], keywords, other).map(|()| none())
}

/// The dict for `callable(*positional, **mapping)`, if it has keywords. The translator leaves it to this to copy a lone mapping.
#[inline(always)]
pub fn keyword_arguments(callable: &Obj, positional: &Obj, mapping: Obj) -> PyResult<Obj> {
    if mapping.word() == Word::EMPTY || (mapping.exact::<Dict>().is_some() && positional.exact::<Tuple>().is_some()) {
        return Ok(mapping);
    }
    let keywords = Dict::new();
    add_keywords(callable, &keywords, &mapping).map(|()| keywords.into())
}

fn add_keywords(callable: &Obj, keywords: &Dict, other: &Obj) -> PyResult<()> {
    if !is_mapping(other)? {
        return Err(type_error!(
            "{} argument after ** must be a mapping, not {}",
            describe(callable)?,
            other.class().name()
        ));
    }
    let add = |key: Obj, value: &dyn Fn(&Obj) -> PyResult<Obj>| match keywords.contains(&key)? {
        true => Err(type_error!("{} got multiple values for keyword argument '{}'", describe(callable)?, key.str()?)),
        false => keywords.set(key.clone(), value(&key)?),
    };
    match other.as_plain_dict() {
        Some(dict) if keywords.is_empty() => keywords.update_from(dict)?,
        Some(dict) => dict.entries().try_for_each(|(key, value)| add(key, &|_| Ok(value.clone())))?,
        None => other.mapping_keys()?.into_iter().try_for_each(|key| add(key, &|key| other.get_item(key)))?,
    }
    Ok(())
}

/// The tuple for `callable(*iterable)`.
pub fn positional_arguments(callable: &Obj, iterable: Obj) -> PyResult<Ref<Tuple>> {
    if !iterable.is_iterable() {
        return Err(type_error!(
            "{} argument after * must be an iterable, not {}",
            describe(callable)?,
            iterable.class().name()
        ));
    }
    iterable.to_tuple()
}

/// The code is on top, and the closure below it if that is set at once.
pub fn function(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let code = operands[operands.len() - 1].parse()?;
    let function = Function::with_builtins(code, at.function().globals.clone(), at.function().builtins.clone());
    if let [closure, _] = operands {
        function.set_closure(closure.parse()?)?;
    }
    Ok(function.into())
}

pub fn set_function_attribute(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (value, function) = (&operands[0], operands[1].parse::<&Function>()?);
    match FunctionAttribute::from_arg(at.arg) {
        Some(FunctionAttribute::Closure) => function.set_closure(value.parse()?)?,
        Some(FunctionAttribute::Defaults) => function.defaults.set(Some(value.parse()?)),
        Some(FunctionAttribute::KwDefaults) => function.keyword_defaults.set(Some(value.parse()?)),
        Some(FunctionAttribute::Annotate) => function.annotate.set(Some(value.clone())),
        Some(FunctionAttribute::Annotations) => {
            let pairs = dict(at, value.parse::<&Tuple>()?)?;
            function.annotations.set(pairs.downcast().ok());
        }
        None => return Err(error!(SystemError, "a function has no attribute number {}", at.arg)),
    }
    Ok(operands[1].clone())
}
