//! `ast.AST`, the base of every node class.
//!
//! Invariant: it goes by the class's `_fields`, `_field_types` and `_attributes`, so it serves programs' own
//! subclasses too.

use krait_mod_typing::{GenericAlias, Union};
use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;

use super::classes::Classes;

/// How many levels of nodes `repr` shows.
const REPR_DEPTH: usize = 3;

/// A node of a syntax tree.
#[py_class("ast.AST", subclassable, dict)]
pub(crate) struct Ast;

fn listed(class: &Type, attribute: &Ref<Str>) -> PyResult<Vec<Obj>> {
    class.as_obj().find_attr(attribute)?.map_or_else(|| Ok(Vec::new()), |names| names.to_vec())
}

fn position(names: &[Obj], wanted: &Obj) -> PyResult<Option<usize>> {
    names
        .iter()
        .enumerate()
        .find_map(|(index, name)| name.equals(wanted).map(|equal| equal.then_some(index)).transpose())
        .transpose()
}

fn deprecated(message: String) -> PyResult<()> {
    interpreter().warn(&exc::DeprecationWarning, &format!("{message} in Python 3.15."))
}

/// Gives a field that the constructor was not given the default for its type.
fn default_field(node: &Obj, field: &Obj, types: &Obj) -> PyResult<()> {
    let class = node.class().name();
    let classes = Classes::get()?;
    match types.find_item(field)? {
        None => deprecated(format!(
            "Field {} is missing from {class}._field_types. This will become an error",
            field.repr()?
        )),
        Some(kind) if kind.is_a::<Union>() => Ok(()),
        Some(kind) if kind.is_a::<GenericAlias>() => {
            node.set_attr(field.attribute_name()?, List::new(Vec::new()).as_obj())
        }
        Some(kind) if kind.is(classes.named("expr_context").class.as_obj()) => {
            node.set_attr(field.attribute_name()?, &classes.shared("Load")?)
        }
        Some(_) => deprecated(format!(
            "{class}.__init__ missing 1 required positional argument: {}. This will become an error",
            field.repr()?
        )),
    }
}

fn describe(value: &Obj, depth: usize) -> PyResult<String> {
    if !value.is_a::<Ast>() {
        return Ok(value.repr()?.to_string());
    }
    let class = value.class().short_name();
    let Some(_guard) = (depth > 0).then(|| ReprGuard::enter(value)).flatten() else {
        return Ok(format!("{class}(...)"));
    };
    let mut parts = Vec::new();
    for name in listed(value.class(), name!("_fields"))? {
        let field = value.get_attr(name.attribute_name()?)?;
        let (open, close) = if field.is_a::<List>() { ('[', ']') } else { ('(', ')') };
        let items = if field.is_a::<List>() || field.is_a::<Tuple>() { field.to_vec()? } else { Vec::new() };
        let text = match &items[..] {
            [] => describe(&field, depth - 1)?,
            [only] => format!("{open}{}{close}", describe(only, depth - 1)?),
            [first, middle @ .., last] => {
                let gap = if middle.is_empty() { "" } else { " ...," };
                format!("{open}{},{gap} {}{close}", describe(first, depth - 1)?, describe(last, depth - 1)?)
            }
        };
        parts.push(format!("{}={text}", name.str()?));
    }
    Ok(format!("{class}({})", parts.join(", ")))
}

#[py_methods]
impl Ast {
    #[py(constant)]
    fn _fields() -> Ref<Tuple> {
        Tuple::empty()
    }

    #[py(constant)]
    fn _attributes() -> Ref<Tuple> {
        Tuple::empty()
    }

    #[py(constant)]
    fn __match_args__() -> Ref<Tuple> {
        Tuple::empty()
    }

    fn __new__(cls: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(cls, Self)
    }

    fn __init__(this: &Obj, args: Args) -> PyResult<()> {
        let (class, given) = (this.class().to_ref(), args.values().len());
        let fields = class.as_obj().get_attr(name!("_fields"))?.to_vec()?;
        if given > fields.len() {
            let (count, limit) = (fields.len(), if fields.is_empty() { "" } else { "at most " });
            let plural = if count == 1 { "" } else { "s" };
            return Err(type_error!(
                "{} constructor takes {limit}{count} positional argument{plural}",
                class.short_name()
            ));
        }
        fields.iter().zip(args.values()).try_for_each(|(name, value)| this.set_attr(name.attribute_name()?, value))?;
        let mut missing: Vec<_> =
            fields.iter().enumerate().map(|(index, field)| (index >= given).then_some(field)).collect();
        for (name, value) in args.keywords().iter() {
            match position(&fields, name.as_obj())? {
                Some(index) if missing[index].take().is_none() => {
                    return Err(type_error!(
                        "{} got multiple values for argument {}",
                        class.name(),
                        name.as_obj().repr()?
                    ));
                }
                None if position(&listed(&class, name!("_attributes"))?, name.as_obj())?.is_none() => {
                    deprecated(format!(
                        "{}.__init__ got an unexpected keyword argument {}. Support for arbitrary keyword arguments is \
                     deprecated and will be removed",
                        class.name(),
                        name.as_obj().repr()?
                    ))?
                }
                _ => {}
            }
            this.set_attr(name, value)?;
        }
        let Some(types) = class.as_obj().find_attr(name!("_field_types"))? else { return Ok(()) };
        missing.into_iter().flatten().try_for_each(|field| default_field(this, field, &types))
    }

    fn __repr__(this: &Obj) -> PyResult<String> {
        describe(this, REPR_DEPTH)
    }

    /// The constructor gets None for each leading field, so that it has no cause to warn; the state then sets them.
    fn __reduce__(this: &Obj) -> PyResult<(Obj, Ref<Tuple>, Obj)> {
        let state = this.get_attr(name!("__dict__"))?;
        let mut count = 0;
        for field in listed(this.class(), name!("_fields"))? {
            if !state.contains(&field)? {
                break;
            }
            count += 1;
        }
        Ok((this.class().to_obj(), Tuple::from_fn(count, |_| none()), state))
    }

    /// Return a copy of the node with some fields or attributes changed.
    fn __replace__(this: &Obj, changes: Keywords) -> PyResult<Obj> {
        let class = this.class().to_ref();
        let (fields, attributes) = (listed(&class, name!("_fields"))?, listed(&class, name!("_attributes"))?);
        let (state, values) = (this.get_attr(name!("__dict__"))?, Dict::new());
        for name in fields.iter().chain(&attributes) {
            state.find_item(name)?.map_or(Ok(()), |value| values.set(name.clone(), value))?;
        }
        for (name, value) in changes.iter() {
            if position(&fields, name.as_obj())?.or(position(&attributes, name.as_obj())?).is_none() {
                return Err(type_error!(
                    "{}.__replace__ got an unexpected keyword argument {}.",
                    class.name(),
                    name.as_obj().repr()?
                ));
            }
            values.set(name.to_obj(), value.clone())?;
        }
        let types = class.as_obj().find_attr(name!("_field_types"))?.unwrap_or_else(|| Dict::new().into());
        let mut missing = Vec::new();
        for field in &fields {
            if !values.contains(field)? && !types.find_item(field)?.is_some_and(|kind| kind.is_a::<Union>()) {
                missing.push(field.repr()?.to_string());
            }
        }
        missing.sort();
        match missing.len() {
            0 => class.as_obj().call_with_dict(&[], Some(&values)),
            count => {
                let plural = if count == 1 { "" } else { "s" };
                Err(type_error!(
                    "{}.__replace__ missing {count} keyword argument{plural}: {}.",
                    class.name(),
                    missing.join(", ")
                ))
            }
        }
    }
}
