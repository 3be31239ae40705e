//! `typing.TypeAliasType`, the object that a `type` statement makes.
//!
//! Invariant: the value is not computed until it is asked for, so an alias can mention itself.

use krait_object::prelude::*;

use crate::lazy::Lazy;
use crate::variables::{default_of, unpack, unpack_variadic};
use crate::{GenericAlias, calling_module, union_of};

/// A name for a type, as the type statement makes.
#[py_class("typing.TypeAliasType")]
pub(crate) struct TypeAliasType {
    pub name: Ref<Str>,
    pub parameters: Ref<Tuple>,
    pub value: Lazy,
    pub module: Obj,
}

fn check_parameters(parameters: Obj) -> PyResult<Ref<Tuple>> {
    let parameters = parameters.downcast::<Tuple>().map_err(|_| type_error!("type_params must be a tuple"))?;
    let mut seen_default = false;
    for parameter in parameters.iter() {
        let Some(default) = default_of(parameter) else {
            return Err(type_error!("Expected a type param, got {}", parameter.repr()?));
        };
        if default.is_no_default() && seen_default {
            return Err(type_error!(
                "non-default type parameter '{}' follows default type parameter",
                parameter.repr()?
            ));
        }
        seen_default |= !default.is_no_default();
    }
    Ok(parameters)
}

#[py_methods]
impl TypeAliasType {
    fn __new__(
        _cls: &Type,
        #[arg(named)] name: Ref<Str>,
        value: Obj,
        #[arg(keyword)] type_params: Option<Obj>,
    ) -> PyResult<Ref<Self>> {
        let parameters = type_params.map_or_else(|| Ok(Tuple::empty()), check_parameters)?;
        Ok(Ref::new(Self { name, parameters, value: Lazy::known(value), module: calling_module()? }))
    }

    fn __repr__(&self) -> Ref<Str> {
        self.name.clone()
    }

    fn __reduce__(&self) -> Ref<Str> {
        self.name.clone()
    }

    fn __iter__(this: &Obj) -> PyResult<Obj> {
        Tuple::new([unpack(this)?]).as_obj().get_iter()
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union_of(this, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        union_of(other, this)
    }

    fn __getitem__(this: Ref<Self>, key: &Obj) -> PyResult<Ref<GenericAlias>> {
        if this.parameters.is_empty() {
            return Err(type_error!("Only generic type aliases are subscriptable"));
        }
        Ok(GenericAlias::new(this.into(), key))
    }

    #[py(getter)]
    fn __name__(&self) -> Ref<Str> {
        self.name.clone()
    }

    #[py(getter)]
    fn __module__(&self) -> Obj {
        self.module.clone()
    }

    #[py(getter)]
    fn __type_params__(&self) -> Ref<Tuple> {
        self.parameters.clone()
    }

    #[py(getter)]
    fn __parameters__(&self) -> PyResult<Ref<Tuple>> {
        unpack_variadic(&self.parameters)
    }

    #[py(getter)]
    fn __value__(&self) -> PyResult<Obj> {
        self.value.get()
    }

    #[py(getter)]
    fn evaluate_value(&self) -> Obj {
        self.value.evaluator()
    }
}
