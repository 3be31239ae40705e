//! The objects behind type expressions and t-strings, and the `_typing` module.
//!
//! Invariant: syntax alone never imports `typing`; that happens only when a check or a substitution needs it.

#![forbid(unsafe_code)]

mod alias;
mod generic;
mod lazy;
mod substitution;
mod template;
mod type_alias;
mod type_repr;
mod union;
mod variables;

pub use alias::GenericAlias;
use krait_object::prelude::*;
pub use template::{Interpolation, Template};
pub use union::{Union, union_of};

use crate::lazy::{Lazy, NoDefault};
use crate::type_alias::TypeAliasType;
use crate::variables::{ParamSpec, ParamSpecArgs, ParamSpecKwargs, TypeVar, TypeVarTuple};

pub static MODULES: &[ModuleDef] = &[ModuleDef { name: "_typing", doc: "The native parts of typing.", init }];

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<TypeVar>()?;
    module.add_class::<TypeVarTuple>()?;
    module.add_class::<ParamSpec>()?;
    module.add_class::<ParamSpecArgs>()?;
    module.add_class::<ParamSpecKwargs>()?;
    module.add_class::<TypeAliasType>()?;
    module.add_class::<Union>()?;
    module.set("Generic", generic::class()?)?;
    module.set("NoDefault", NoDefault::get())?;
    module.add_functions::<Intrinsics>()
}

/// Calls a function of the `typing` module.
fn call_typing(function: &Ref<Str>, arguments: &[Obj]) -> PyResult<Obj> {
    interpreter().import_from("typing", function)?.call(arguments)
}

/// Returns `value` as a type, or raises `TypeError` with `message`.
fn type_check(value: &Obj, message: &str) -> PyResult<Obj> {
    if value.is_none() {
        return Ok(value.class().to_obj());
    }
    call_typing(name!("_type_check"), &[value.clone(), message.into_obj()])
}

/// The `__name__` of the module whose code is running.
fn calling_module() -> PyResult<Obj> {
    interpreter().import_from("sys", name!("_getframemodulename"))?.call(&[])
}

#[py_functions]
impl Intrinsics {
    /// Return the argument.
    fn _idfunc(x: Obj) -> Obj {
        x
    }

    /// Make the type parameter that `[T]` declares.
    fn _make_typevar(name: Ref<Str>) -> PyResult<Obj> {
        TypeVar::declared(name, None, None)
    }

    /// Make the type parameter that `[T: bound]` declares.
    fn _make_bound_typevar(name: Ref<Str>, evaluate: Obj) -> PyResult<Obj> {
        TypeVar::declared(name, Some(Lazy::pending(evaluate)), None)
    }

    /// Make the type parameter that `[T: (a, b)]` declares.
    fn _make_constrained_typevar(name: Ref<Str>, evaluate: Obj) -> PyResult<Obj> {
        TypeVar::declared(name, None, Some(Lazy::pending(evaluate)))
    }

    /// Make the type parameter that `[**P]` declares.
    fn _make_paramspec(name: Ref<Str>) -> PyResult<Obj> {
        ParamSpec::declared(name)
    }

    /// Make the type parameter that `[*Ts]` declares.
    fn _make_typevartuple(name: Ref<Str>) -> PyResult<Obj> {
        TypeVarTuple::declared(name)
    }

    /// Give a type parameter the default that `evaluate` computes, and return the parameter.
    fn _set_default(parameter: Obj, evaluate: Obj) -> PyResult<Obj> {
        let default = variables::default_of(&parameter)
            .ok_or_else(|| type_error!("Expected a type param, got {}", parameter.class().name()))?;
        default.defer(evaluate);
        Ok(parameter)
    }

    /// Make the implicit base of a class with these type parameters.
    fn _subscript_generic(parameters: &Ref<Tuple>) -> PyResult<Obj> {
        call_typing(name!("_GenericAlias"), &[generic::class()?.into(), variables::unpack_variadic(parameters)?.into()])
    }

    /// Make the object of a `type` statement from its name, its type parameters and the function for its value.
    fn _make_type_alias(parts: &Tuple) -> PyResult<Ref<TypeAliasType>> {
        let [name, parameters, evaluate] = parts.as_slice() else { return Err(type_error!("expected three items")) };
        let parameters = parameters.cast().cloned().unwrap_or_else(Tuple::empty);
        let module = evaluate.find_attr(name!("__module__"))?.unwrap_or_default();
        Ok(Ref::new(TypeAliasType { name: name.parse()?, parameters, value: Lazy::pending(evaluate.clone()), module }))
    }

    /// Make the value of a t-string.
    fn _make_template(strings: Ref<Tuple>, interpolations: Ref<Tuple>) -> Ref<Template> {
        Ref::new(Template { strings, interpolations })
    }

    /// Make a replacement field of a t-string.
    fn _make_interpolation(value: Obj, expression: Obj, conversion: Obj, format_spec: Obj) -> Ref<Interpolation> {
        Ref::new(Interpolation { value, expression, conversion, format_spec })
    }
}
