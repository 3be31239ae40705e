//! Unpacking, and finding the iterators of `yield from`, `await` and `async for`.

use krait_bytecode::flags;
use krait_object::prelude::*;
use krait_object::protocol::Iteration;

use super::At;
use crate::generator::awaitable_iterator;
use crate::{AsyncGenerator, Coroutine, Generator};

/// The first `count` items. `at_least` is the number wanted in all, if a starred target takes more.
fn leading_items(source: &Obj, count: usize, at_least: Option<usize>) -> PyResult<(Vec<Obj>, Iteration)> {
    if !source.is_iterable() {
        return Err(type_error!("cannot unpack non-iterable {} object", source.class().name()));
    }
    let (mut items, mut iteration) = (List::storage(count)?, source.iterate()?);
    for item in iteration.by_ref().take(count) {
        items.push(item?);
    }
    if items.len() < count {
        Err(too_few(at_least.unwrap_or(count), at_least.is_some(), items.len()))
    } else {
        Ok((items, iteration))
    }
}

#[cold]
fn too_few(wanted: usize, starred: bool, got: usize) -> Exc {
    value_error!("not enough values to unpack (expected {}{wanted}, got {got})", if starred { "at least " } else { "" })
}

/// Exactly `count` items.
#[inline]
pub fn unpack(source: &Obj, count: usize) -> PyResult<Ref<Tuple>> {
    match (source.exact::<Tuple>(), source.exact::<List>()) {
        (Some(tuple), _) if tuple.len() == count => return Ok(tuple.clone()),
        (_, Some(list)) if list.len() == count => {
            return Ok(Tuple::from_fn(count, |index| list.get(index).unwrap_or_default()));
        }
        _ => {}
    }
    let (items, mut rest) = leading_items(source, count, None)?;
    if rest.next().transpose()?.is_none() {
        return Ok(Tuple::from_vec(items));
    }
    let is_sized =
        source.exact::<List>().is_some() || source.exact::<Tuple>().is_some() || source.exact::<Dict>().is_some();
    let got = is_sized.then(|| source.length()).transpose()?.filter(|&length| length > count);
    Err(value_error!(
        "too many values to unpack (expected {count}{})",
        got.map(|length| format!(", got {length}")).unwrap_or_default()
    ))
}

pub fn unpack_with_star(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (before, after) = (at.arg as usize & 0xff, at.arg as usize >> 8);
    let (mut items, starred) = match operands[0].exact::<List>() {
        Some(list) if list.len() >= before => {
            (list.copy_range(0, before)?, List::new(list.copy_range(before, list.len())?))
        }
        _ => {
            let (items, rest) = leading_items(&operands[0], before, Some(before + after))?;
            let starred = List::new(Vec::new());
            rest.into_iter().try_for_each(|item| starred.push(item?))?;
            (items, starred)
        }
    };
    items.reserve_exact(after + 1);
    let split =
        starred.len().checked_sub(after).ok_or_else(|| too_few(before + after, true, before + starred.len()))?;
    items.push(starred.to_obj());
    if after != 0 {
        starred.edit(|starred| items.extend(starred.drain(split..)));
    }
    items.reverse();
    Ok(if before + after == 0 { starred.into() } else { Tuple::from_vec(items).into() })
}

pub fn yield_from_iterator(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    match &operands[0] {
        generator if generator.is_a::<Generator>() => Ok(generator.clone()),
        other if !other.is_a::<Coroutine>() => other.get_iter(),
        coroutine if at.frame.code().has(flags::COROUTINE | flags::ITERABLE_COROUTINE) => Ok(coroutine.clone()),
        _ => Err(type_error!("cannot 'yield from' a coroutine object in a non-coroutine generator")),
    }
}

pub fn awaitable(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let value = &operands[0];
    if let Some(coroutine) = value.exact::<Coroutine>() {
        return if coroutine.is_being_awaited() {
            Err(error!(RuntimeError, "coroutine is being awaited already"))
        } else {
            Ok(value.clone())
        };
    }
    let is_old_coroutine =
        value.exact::<Generator>().is_some_and(|generator| generator.code().has(flags::ITERABLE_COROUTINE));
    match ["__aenter__", "__aexit__"].get((at.arg as usize).wrapping_sub(1)) {
        Some(method) if value.class().slots().await_().is_none() && !is_old_coroutine => Err(type_error!(
            "'async with' received an object from {method} that does not implement __await__: {}",
            value.class().name()
        )),
        _ => awaitable_iterator(value),
    }
}

pub fn async_iterator(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let class = operands[0].class();
    let get = class
        .slots()
        .aiter()
        .ok_or_else(|| type_error!("'async for' requires an object with __aiter__ method, got {}", class.name()))?;
    match get(&operands[0])? {
        iterator if iterator.class().slots().anext().is_some() => Ok(iterator),
        other => Err(type_error!(
            "'async for' received an object from __aiter__ that does not implement __anext__: {}",
            other.class().name()
        )),
    }
}

pub fn async_next(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let class = operands[0].class();
    let next = class
        .slots()
        .anext()
        .ok_or_else(|| type_error!("'async for' requires an iterator with __anext__ method, got {}", class.name()))?;
    let step = next(&operands[0])?;
    if class.is_exactly::<AsyncGenerator>() {
        return Ok(step);
    }
    awaitable_iterator(&step).map_err(|cause| {
        type_error!("'async for' received an invalid object from __anext__: {}", step.class().name()).caused_by(cause)
    })
}
