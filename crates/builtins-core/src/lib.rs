//! The data model as Python code sees it: `object`, `type`, descriptors, modules, exceptions, and
//! the builtin functions that work on any object.
#![forbid(unsafe_code)]
#![allow(non_snake_case, clippy::new_ret_no_self)]

mod annotations;
mod class;
mod decorators;
mod descriptors;
mod exceptions;
mod functions;
mod module;
mod namespace;
mod object;
mod reduce;
mod singletons;

use krait_object::prelude::*;
use krait_object::types::{ClassMethod, Property, StaticMethod};
pub use namespace::Namespace;

pub static MODULES: &[ModuleDef] = &[namespace::TYPES];

/// Completes the core classes. Call it before the interpreter starts.
pub fn install() {
    extend::<Object, object::ObjectMethods>();
    extend::<Object, reduce::Pickling>();
    extend::<Type, class::TypeMethods>();
    extend::<Type, annotations::OfClass>();
    extend::<Module, module::ModuleMethods>();
    extend::<Module, annotations::OfModule>();
    decorators::install();
    descriptors::install();
    exceptions::install();
    singletons::install();
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    builtins.set("None", ())?;
    builtins.set("Ellipsis", krait_object::ellipsis())?;
    builtins.set("NotImplemented", not_implemented())?;
    builtins.set("False", false)?;
    builtins.set("True", true)?;
    let classes = [
        Object::class,
        Type::class,
        Property::class,
        ClassMethod::class,
        StaticMethod::class,
        krait_vm::language::Super::class,
    ];
    classes.into_iter().try_for_each(|class| builtins.add_type(class()))?;
    builtins.add_functions::<functions::Functions>()?;
    exceptions::add_builtins(builtins)
}

/// `==` and `!=` for a class that has no order.
fn equality(op: CompareOp, equal: Option<bool>) -> Obj {
    equal.filter(|_| op.is_equality()).map_or_else(not_implemented, |equal| Obj::bool(equal == (op == CompareOp::Eq)))
}
