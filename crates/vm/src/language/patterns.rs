//! The class and mapping patterns of `match`. A pattern that fails gives `None`.

use krait_object::class::flags;
use krait_object::prelude::*;
use krait_object::types::Set;

use super::At;

pub fn keys(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (subject, seen, missing) = (&operands[0], Set::new(), Ref::new(Object).into_obj());
    let mut values = Vec::new();
    for key in operands[1].parse::<&Tuple>()?.iter() {
        if seen.contains(key)? {
            return Err(value_error!("mapping pattern checks duplicate key ({})", key.repr()?));
        }
        seen.add(key.clone())?;
        match subject.call_method(name!("get"), &[key.clone(), missing.clone()])? {
            value if value.is(&missing) => return Ok(none()),
            value => values.push(value),
        }
    }
    Ok(Tuple::from_vec(values).into())
}

pub fn class(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (subject, count) = (&operands[0], at.arg as usize);
    let class = operands[1].cast::<Type>().ok_or_else(|| type_error!("called match pattern must be a class"))?;
    if !subject.is_instance(class.as_obj())? {
        return Ok(none());
    }
    let declared = (count > 0).then(|| class.as_obj().find_attr(name!("__match_args__"))).transpose()?.flatten();
    let matches_itself = count > 0 && declared.is_none() && class.has(flags::MATCH_SELF);
    let positional: &[Obj] = match &declared {
        Some(names) => names.exact::<Tuple>().ok_or_else(|| {
            type_error!("{}.__match_args__ must be a tuple (got {})", class.name(), names.class().name())
        })?,
        None => &[],
    };
    let allowed = positional.len() + usize::from(matches_itself);
    if count > allowed {
        let plural = if allowed == 1 { "" } else { "s" };
        return Err(type_error!("{}() accepts {allowed} positional sub-pattern{plural} ({count} given)", class.name()));
    }
    let (mut values, mut seen): (Vec<_>, Vec<&Ref<Str>>) =
        (matches_itself.then(|| subject.clone()).into_iter().collect(), Vec::new());
    for name in positional.iter().take(count).chain(operands[2].parse::<&Tuple>()?.iter()) {
        let name = name
            .exact::<Str>()
            .ok_or_else(|| type_error!("__match_args__ elements must be strings (got {})", name.class().name()))?;
        if seen.iter().any(|other| other.equals(name)) {
            return Err(type_error!(
                "{}() got multiple sub-patterns for attribute {}",
                class.name(),
                name.as_obj().repr()?
            ));
        }
        seen.push(name);
        let Some(value) = subject.find_attr(name)? else { return Ok(none()) };
        values.push(value);
    }
    Ok(Tuple::from_vec(values).into())
}
