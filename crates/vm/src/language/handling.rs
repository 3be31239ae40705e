//! `raise`, `except`, `except*` and `with`.

use krait_bytecode::oparg::SpecialMethod;
use krait_object::class::flags;
use krait_object::prelude::*;

use super::At;

fn instance_of(value: Obj, complaint: &str) -> PyResult<Exc> {
    match value.cast::<Type>().filter(|class| class.holds::<Exception>()) {
        Some(class) => value.call(&[])?.downcast().map_err(|made| {
            type_error!(
                "calling <class '{}'> should have returned an instance of BaseException, not <class '{}'>",
                class.full_name(),
                made.class().full_name()
            )
        }),
        None => value.downcast().map_err(|_| exc::TypeError.with(complaint)),
    }
}

pub(crate) fn exception_to_raise(value: Obj, cause: Option<Obj>) -> PyResult<Exc> {
    let error = instance_of(value, "exceptions must derive from BaseException")?;
    if let Some(cause) = cause {
        error.cause.set(
            (!cause.is_none())
                .then(|| instance_of(cause, "exception causes must derive from BaseException"))
                .transpose()?,
        );
        error.suppress_context.set(true);
    }
    Ok(error.raised())
}

/// The classes that an `except` clause names.
fn caught_classes(clause: &Obj) -> PyResult<impl Iterator<Item = &Ref<Type>>> {
    let classes = clause.cast::<Tuple>().map_or(std::slice::from_ref(clause), |classes| classes);
    match classes.iter().all(|class| class.cast::<Type>().is_some_and(|class| class.holds::<Exception>())) {
        true => Ok(classes.iter().filter_map(Obj::cast)),
        false => Err(type_error!("catching classes that do not inherit from BaseException is not allowed")),
    }
}

pub(crate) fn matches(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    Ok(Obj::bool(caught_classes(&operands[1])?.any(|class| operands[0].class().is_subclass(class))))
}

fn is_group(value: &Obj) -> bool {
    value.class().is_subclass(exc::BaseExceptionGroup.class())
}

fn group_of(errors: Obj) -> PyResult<Obj> {
    exc::BaseExceptionGroup.class().as_obj().call2(Str::empty().as_obj(), &errors)
}

/// Splits an exception into what an `except*` clause leaves, and what it catches.
pub(crate) fn split_group(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (error, clause) = (&operands[0], &operands[1]);
    if caught_classes(clause)?.any(|class| class.is_subclass(exc::BaseExceptionGroup.class())) {
        return Err(type_error!("catching ExceptionGroups with except* is not allowed. Use except instead."));
    }
    let (caught, rest) = match (matches(at, operands)?.is_true()?, is_group(error)) {
        (true, true) => (error.clone(), none()),
        (true, false) => {
            let group: Exc = group_of((error,).into_obj())?.parse()?;
            // SAFETY: a rule runs in the innermost frame, whose `ip` is saved.
            unsafe { crate::Traceback::record(&group, crate::frame::innermost()) };
            (group.into(), none())
        }
        (false, false) => (none(), error.clone()),
        (false, true) => {
            let (pair, class) =
                (error.call_method(name!("split"), std::slice::from_ref(clause))?, error.class().name());
            match pair.exact::<Tuple>().map(|pair| pair.as_slice()) {
                Some([caught, rest, ..]) => (caught.clone(), rest.clone()),
                Some(short) => {
                    return Err(type_error!("{class}.split must return a 2-tuple, got tuple of size {}", short.len()));
                }
                None => return Err(type_error!("{class}.split must return a tuple, not {}", pair.class().name())),
            }
        }
    };
    caught.cast::<Exception>().into_iter().for_each(|caught| thread().handled.set(Some(caught.clone())));
    Ok((rest, caught).into_obj())
}

/// The exceptions in a group; any other exception has none.
pub fn group_members(error: &Exc) -> Option<Ref<Tuple>> {
    is_group(error.as_obj()).then(|| error.field(1).downcast().ok())?
}

/// Splits an exception by a test, into groups shaped like it: those that pass, and, if asked, the rest.
pub fn split(error: &Exc, passes: &dyn Fn(&Exc) -> PyResult<bool>, keep_rest: bool) -> PyResult<[Option<Obj>; 2]> {
    thread().check_stack()?;
    if passes(error)? {
        return Ok([Some(error.to_obj()), None]);
    }
    let Some(members) = group_members(error) else { return Ok([None, keep_rest.then(|| error.to_obj())]) };
    let mut halves = [Vec::new(), Vec::new()];
    for member in members.iter().filter_map(Obj::cast) {
        halves.iter_mut().zip(split(member, passes, keep_rest)?).for_each(|(half, part)| half.extend(part));
    }
    let [passed, rest] = halves.map(|half| (!half.is_empty()).then_some(half));
    Ok([passed.map(|half| derive(error, half)).transpose()?, rest.map(|half| derive(error, half)).transpose()?])
}

fn derive(original: &Exc, members: Vec<Obj>) -> PyResult<Obj> {
    let derived = original.as_obj().call_method(name!("derive"), &[members.into_obj()])?;
    let group = derived.cast::<Exception>().filter(|_| is_group(&derived));
    let group = group.ok_or_else(|| type_error!("derive must return an instance of BaseExceptionGroup"))?;
    group.traceback.set(original.traceback.get());
    group.context.set(original.context.get());
    group.cause.set(original.cause.get());
    group.suppress_context.set(true);
    if let Some(notes) = original.as_obj().find_attr(name!("__notes__"))?.filter(Obj::is_sequence) {
        derived.set_attr(name!("__notes__"), &notes.to_vec()?.into_obj())?;
    }
    Ok(derived)
}

/// What a whole `try` with `except*` raises, from the original and what each clause left or raised.
pub(crate) fn combine_for_reraise(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (original, outcomes) = (operands[0].parse::<&Exc>()?, operands[1].to_vec()?);
    if !is_group(original.as_obj()) {
        return Ok(outcomes.into_iter().next().unwrap_or_default());
    }
    let history = |error: &Exc| {
        [error.traceback.get(), error.cause.get().map(Obj::from), error.context.get().map(Obj::from)]
            .map(|part| part.map(|part| part.id()))
    };
    let errors = outcomes.into_iter().filter_map(|outcome| outcome.downcast::<Exception>().ok());
    let (mut pending, raised): (Vec<_>, Vec<_>) = errors.partition(|error| history(error) == history(original));
    let mut leaves = std::collections::HashSet::new();
    while let Some(error) = pending.pop() {
        match group_members(&error) {
            Some(members) => pending.extend(members.iter().filter_map(Obj::cast).cloned()),
            None => _ = leaves.insert(error.as_obj().id()),
        }
    }
    let [reraised, _] = split(original, &|error| Ok(leaves.contains(&error.as_obj().id())), false)?;
    let mut all: Vec<_> = raised.into_iter().map(Obj::from).chain(reraised).collect();
    if all.len() > 1 { group_of(all.into_obj()) } else { Ok(all.pop().unwrap_or_default()) }
}

/// A context manager's method, with its receiver unless it is already bound.
pub(crate) fn context_method(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (manager, name, is_async) =
        (&operands[0], context_method_name(at.arg), at.arg >= SpecialMethod::AsyncEnter as u32);
    match manager.class().lookup(name) {
        Some(method) if method.class().has(flags::METHOD_DESCRIPTOR) => Ok((method, manager).into_obj()),
        Some(attribute) => Ok((attribute.bind(Some(manager), manager.class())?,).into_obj()),
        None => {
            let protocol = |is_async| if is_async { "asynchronous context manager" } else { "context manager" };
            let mut message = format!(
                "'{}' object does not support the {} protocol (missed {name} method)",
                manager.class().full_name(),
                protocol(is_async)
            );
            if (if is_async { 0..2 } else { 2..4 })
                .all(|other| manager.class().lookup(context_method_name(other)).is_some())
            {
                let statement = if is_async { "with" } else { "async with" };
                message += &format!(
                    " but it supports the {} protocol. Did you mean to use '{statement}'?",
                    protocol(!is_async)
                );
            }
            Err(exc::TypeError.with(message))
        }
    }
}

/// Calls `__exit__`, which lies lowest with its receiver, for the exception on top.
pub(crate) fn exit_with_exception(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let error = operands[4].parse::<&Exc>()?;
    let arguments =
        [operands[1].clone(), error.as_obj().class().to_obj(), error.to_obj(), error.traceback.get().into_obj()];
    operands[0].call(&arguments[usize::from(operands[1].word() == krait_object::value::Word::EMPTY)..])
}

/// The name that the argument of `LOAD_SPECIAL` selects.
#[inline(always)]
pub fn context_method_name(arg: u32) -> &'static Ref<Str> {
    match arg {
        0 => name!("__enter__"),
        1 => name!("__exit__"),
        2 => name!("__aenter__"),
        _ => name!("__aexit__"),
    }
}
