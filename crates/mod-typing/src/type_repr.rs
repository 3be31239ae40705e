//! Spells the arguments of type expressions.
//!
//! Invariant: a class is spelled as it would be written, and anything else by its `repr`.

use krait_object::prelude::*;

pub(crate) fn push_type(text: &mut TextBuf, value: &Obj) -> PyResult<()> {
    if value.is(&krait_object::ellipsis()) || value.is(none().class().as_obj()) {
        text.push_str(if value.is_a::<Type>() { "None" } else { "..." });
        return Ok(());
    }
    let is_alias = value.has_attr(name!("__origin__"))? && value.has_attr(name!("__args__"))?;
    let qualname = if is_alias { None } else { value.find_attr(name!("__qualname__"))? };
    let module = if qualname.is_some() { value.find_attr(name!("__module__"))? } else { None };
    let (Some(qualname), Some(module)) = (qualname, module.filter(|module| !module.is_none())) else {
        return Ok(text.try_push_text(value.repr()?.text())?);
    };
    if !module.cast::<Str>().is_some_and(|module| module.eq_str("builtins")) {
        text.try_push_text(module.str()?.text())?;
        text.push_str(".");
    }
    Ok(text.try_push_text(qualname.str()?.text())?)
}

pub(crate) fn push_all(
    text: &mut TextBuf,
    items: &[Obj],
    separator: &str,
    push: fn(&mut TextBuf, &Obj) -> PyResult<()>,
) -> PyResult<()> {
    items.iter().enumerate().try_for_each(|(index, item)| {
        text.push_str(if index > 0 { separator } else { "" });
        push(text, item)
    })
}
