//! Finds the type variables among a type's arguments, and substitutes for them.
//!
//! Invariant: a class counts as having no variables, even a generic one. Variables are told apart by identity.

use krait_object::prelude::*;

/// The items of a tuple, or the value as the only item.
pub(crate) fn as_arguments(value: &Obj) -> Ref<Tuple> {
    value.cast().cloned().unwrap_or_else(|| Tuple::new([value.clone()]))
}

fn nested_arguments(argument: &Obj) -> PyResult<Option<Ref<Tuple>>> {
    thread().check_stack()?;
    (argument.is_a::<Tuple>() || argument.is_a::<List>()).then(|| argument.to_tuple()).transpose()
}

/// The variables in `arguments`, in order of first appearance, computed once and kept in `cache`.
pub(crate) fn cached_parameters(cache: &Field<Option<Ref<Tuple>>>, arguments: &[Obj]) -> PyResult<Ref<Tuple>> {
    let found = cache.get().map_or_else(|| parameters(arguments), Ok)?;
    cache.set(Some(found.clone()));
    Ok(found)
}

fn parameters(arguments: &[Obj]) -> PyResult<Ref<Tuple>> {
    let mut found: Vec<Obj> = Vec::new();
    for argument in arguments.iter().filter(|argument| !argument.is_a::<Type>()) {
        let own = if argument.has_attr(name!("__typing_subst__"))? {
            Some(Tuple::new([argument.clone()]))
        } else if let Some(declared) = argument.find_attr(name!("__parameters__"))? {
            declared.downcast().ok()
        } else {
            nested_arguments(argument)?.map(|nested| parameters(&nested)).transpose()?
        };
        for parameter in own.iter().flat_map(|own| own.iter()) {
            if !found.iter().any(|known| known.is(parameter)) {
                found.push(parameter.clone());
            }
        }
    }
    Ok(Tuple::from_vec(found))
}

/// The items of `key`, with each `*tuple[a, b]` spelled out.
fn spread(key: &Obj) -> PyResult<Obj> {
    let mut items = Vec::new();
    for item in as_arguments(key).iter() {
        let inner = if item.is_a::<Type>() { None } else { item.find_attr(name!("__typing_unpacked_tuple_args__"))? };
        match inner.as_ref().and_then(Obj::cast::<Tuple>) {
            Some(inner) if !inner.last().is_some_and(|last| last.is(&krait_object::ellipsis())) => {
                items.extend_from_slice(inner)
            }
            _ => items.push(item.clone()),
        }
    }
    Ok(Tuple::from_vec(items).into())
}

/// The `arguments` of `alias[key]`.
pub(crate) fn substitute(alias: &Obj, arguments: &[Obj], parameters: &[Obj], key: &Obj) -> PyResult<Vec<Obj>> {
    if parameters.is_empty() {
        return Err(type_error!("{} is not a generic class", alias.repr()?));
    }
    let mut key = spread(key)?;
    for parameter in parameters {
        if let Some(prepare) = parameter.find_attr(name!("__typing_prepare_subst__"))?.filter(|found| !found.is_none())
        {
            key = prepare.call2(alias, as_arguments(&key).as_obj())?;
        }
    }
    let values = as_arguments(&key);
    let (actual, expected) = (values.len(), parameters.len());
    if actual != expected {
        let amount = if actual > expected { "many" } else { "few" };
        return Err(type_error!("Too {amount} arguments for {}; actual {actual}, expected {expected}", alias.repr()?));
    }
    Substitution { parameters, values: &values }.apply(arguments)
}

struct Substitution<'a> {
    parameters: &'a [Obj],
    values: &'a [Obj],
}

impl Substitution<'_> {
    fn value_of(&self, parameter: &Obj) -> Option<&Obj> {
        self.parameters.iter().position(|known| known.is(parameter)).map(|index| &self.values[index])
    }

    fn apply(&self, arguments: &[Obj]) -> PyResult<Vec<Obj>> {
        let mut results = Vec::with_capacity(arguments.len());
        for argument in arguments {
            if argument.is_a::<Type>() {
                results.push(argument.clone());
            } else if let Some(nested) = nested_arguments(argument)? {
                let items = self.apply(&nested)?;
                results.push(if argument.is_a::<List>() {
                    List::new(items).into()
                } else {
                    Tuple::from_vec(items).into()
                });
            } else {
                let unpacked = argument.find_attr(name!("__typing_is_unpacked_typevartuple__"))?;
                let unpacked = unpacked.map_or(Ok(false), |flag| flag.is_true())?;
                let result = self.apply_to(argument)?;
                match result.cast::<Tuple>() {
                    _ if !unpacked => results.push(result),
                    Some(items) => results.extend_from_slice(items),
                    None => {
                        let (owner, got) = (argument.class().full_name(), result.class().full_name());
                        return Err(type_error!(
                            "expected __typing_subst__ of {owner} objects to return a tuple, not {got}"
                        ));
                    }
                }
            }
        }
        Ok(results)
    }

    fn apply_to(&self, argument: &Obj) -> PyResult<Obj> {
        if let Some(substitute) = argument.find_attr(name!("__typing_subst__"))? {
            return match self.value_of(argument) {
                Some(value) => substitute.call1(value),
                None => Err(type_error!(
                    "argument {} with __typing_subst__ was not found in __parameters__",
                    argument.repr()?
                )),
            };
        }
        let inner = argument.find_attr(name!("__parameters__"))?.and_then(|inner| inner.downcast::<Tuple>().ok());
        let Some(inner) = inner.filter(|inner| !inner.is_empty()) else { return Ok(argument.clone()) };
        let mut key = Vec::new();
        for parameter in inner.iter() {
            let value = self.value_of(parameter).unwrap_or(parameter);
            // Only a variable that stands for several types is iterable.
            match value.cast::<Tuple>().filter(|_| parameter.class().slots().iter().is_some()) {
                Some(items) => key.extend_from_slice(items),
                None => key.push(value.clone()),
            }
        }
        argument.get_item(Tuple::from_vec(key).as_obj())
    }
}
