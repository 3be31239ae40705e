//! `types.GenericAlias`: a class with arguments, such as `list[int]`.
//!
//! Invariant: an attribute comes from the origin unless it concerns the alias itself.

use krait_object::prelude::*;

use crate::substitution::{as_arguments, cached_parameters, substitute};
use crate::type_repr::{push_all, push_type};
use crate::union_of;

/// Attributes that are never taken from the origin.
const OWN_ATTRIBUTES: &[&str] = &[
    "__args__",
    "__bases__",
    "__class__",
    "__copy__",
    "__deepcopy__",
    "__mro_entries__",
    "__origin__",
    "__parameters__",
    "__reduce__",
    "__reduce_ex__",
    "__typing_unpacked_tuple_args__",
    "__unpacked__",
];

/// A generic class with type arguments, such as list[int].
#[py_class("types.GenericAlias", symbol = "Py_GenericAliasType", subclassable, weakref)]
pub struct GenericAlias {
    origin: Obj,
    arguments: Ref<Tuple>,
    parameters: Field<Option<Ref<Tuple>>>,
    unpacked: bool,
}

impl GenericAlias {
    pub fn new(origin: Obj, key: &Obj) -> Ref<Self> {
        Ref::new(Self::with(origin, as_arguments(key), false))
    }

    fn with(origin: Obj, arguments: Ref<Tuple>, unpacked: bool) -> Self {
        Self { origin, arguments, parameters: Field::new(None), unpacked }
    }

    fn copy(&self, unpacked: bool) -> Ref<Self> {
        Ref::new(Self::with(self.origin.clone(), self.arguments.clone(), unpacked))
    }
}

/// The arguments of a `ParamSpec` come as a list.
fn push_argument(text: &mut TextBuf, argument: &Obj) -> PyResult<()> {
    let Some(list) = argument.exact::<List>() else { return push_type(text, argument) };
    text.push_str("[");
    for index in 0..list.len() {
        text.push_str(if index > 0 { ", " } else { "" });
        push_type(text, &list.get(index).ok_or_else(|| error!(IndexError, "list index out of range"))?)?;
    }
    text.push_str("]");
    Ok(())
}

#[py_methods]
impl GenericAlias {
    fn __new__(cls: &Type, origin: Obj, args: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(cls, Self::with(origin, as_arguments(args), false))
    }

    fn __repr__(&self) -> PyResult<TextBuf> {
        let mut text = TextBuf::from(if self.unpacked { "*" } else { "" });
        push_type(&mut text, &self.origin)?;
        text.push_str(if self.arguments.is_empty() { "[()" } else { "[" });
        push_all(&mut text, &self.arguments, ", ", push_argument)?;
        text.push_str("]");
        Ok(text)
    }

    fn __hash__(&self) -> PyResult<i64> {
        thread().check_stack()?;
        Ok(Some(self.origin.hash()? ^ self.arguments.hash()?).filter(|&hash| hash != -1).unwrap_or(-2))
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>().filter(|_| op.is_equality()) else { return Ok(not_implemented()) };
        let equal = self.unpacked == other.unpacked
            && self.origin.equals(&other.origin)?
            && self.arguments.as_obj().equals(other.arguments.as_obj())?;
        Ok(Obj::bool(equal == (op == CompareOp::Eq)))
    }

    fn __call__(this: &Ref<Self>, args: Args) -> PyResult<Obj> {
        let instance = this.origin.call_args(args)?;
        match instance.set_attr(name!("__orig_class__"), this.as_obj()) {
            Err(error) if !error.matches(&exc::AttributeError) && !error.matches(&exc::TypeError) => Err(error),
            _ => Ok(instance),
        }
    }

    fn __getattribute__(this: &Ref<Self>, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        if OWN_ATTRIBUTES.iter().any(|own| name.eq_str(own)) {
            return this.as_obj().generic_get_attr(name);
        }
        thread().check_stack()?;
        this.origin.get_attr(name)
    }

    fn __getitem__(this: &Ref<Self>, key: &Obj) -> PyResult<Ref<Self>> {
        let arguments = substitute(this.as_obj(), &this.arguments, &this.__parameters__()?, key)?;
        Ok(Ref::new(Self::with(this.origin.clone(), Tuple::from_vec(arguments), this.unpacked)))
    }

    fn __iter__(this: Ref<Self>) -> Ref<AliasIterator> {
        Ref::new(AliasIterator { alias: Field::new(Some(this)) })
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union_of(this, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union_of(other, this)
    }

    fn __mro_entries__(&self, _bases: &Obj) -> Ref<Tuple> {
        Tuple::new([self.origin.clone()])
    }

    fn __instancecheck__(_this: &Obj, _instance: &Obj) -> PyResult<bool> {
        Err(type_error!("isinstance() argument 2 cannot be a parameterized generic"))
    }

    fn __subclasscheck__(_this: &Obj, _subclass: &Obj) -> PyResult<bool> {
        Err(type_error!("issubclass() argument 2 cannot be a parameterized generic"))
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<(Obj, Ref<Tuple>)> {
        if this.unpacked {
            return Ok((interpreter().builtin(name!("next"))?, Tuple::new([this.copy(false).as_obj().get_iter()?])));
        }
        Ok((this.as_obj().class().to_obj(), Tuple::new([this.origin.clone(), this.arguments.to_obj()])))
    }

    fn __dir__(&self) -> PyResult<Obj> {
        let names = interpreter().builtin(name!("dir"))?.call1(&self.origin)?;
        for name in OWN_ATTRIBUTES.iter().filter(|name| !["__bases__", "__copy__", "__deepcopy__"].contains(name)) {
            if !names.contains(&name.into_obj())? {
                names.call_method(name!("append"), &[name.into_obj()])?;
            }
        }
        Ok(names)
    }

    #[py(getter)]
    fn __origin__(&self) -> Obj {
        self.origin.clone()
    }

    #[py(getter)]
    fn __args__(&self) -> Ref<Tuple> {
        self.arguments.clone()
    }

    #[py(getter)]
    fn __unpacked__(&self) -> bool {
        self.unpacked
    }

    /// The type variables among the arguments.
    #[py(getter)]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        cached_parameters(&self.parameters, &self.arguments)
    }

    #[py(getter)]
    fn __typing_unpacked_tuple_args__(&self) -> Option<Ref<Tuple>> {
        (self.unpacked && self.origin.is(Tuple::class().as_obj())).then(|| self.arguments.clone())
    }
}

/// Yields the alias once, unpacked, so that `*tuple[int]` works.
#[py_class("generic_alias_iterator")]
struct AliasIterator {
    alias: Field<Option<Ref<GenericAlias>>>,
}

#[py_methods]
impl AliasIterator {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.alias.take().map(|alias| alias.copy(true).into())
    }

    fn __reduce__(&self) -> PyResult<(Obj, Ref<Tuple>)> {
        let iter = interpreter().builtin(name!("iter"))?;
        Ok((iter, Tuple::new([self.alias.get().map_or_else(|| Tuple::empty().into(), Obj::from)])))
    }
}
