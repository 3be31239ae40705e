//! `typing.Generic`, whose behaviour `typing` supplies.
//!
//! Invariant: it is an ordinary class without a layout of its own, so that it mixes with any other base.

use krait_object::native::Members;
use krait_object::prelude::*;
use krait_object::types::ClassMethod;

#[derive(Default)]
struct State(Field<Option<Ref<Type>>>);

#[py_functions]
impl GenericMethods {
    /// Parameterize a generic class, or declare its type parameters.
    fn __class_getitem__(args: Args) -> PyResult<Obj> {
        interpreter().import_from("typing", name!("_generic_class_getitem"))?.call_args(args)
    }

    /// Work out the type parameters of a new subclass.
    fn __init_subclass__(args: Args) -> PyResult<Obj> {
        interpreter().import_from("typing", name!("_generic_init_subclass"))?.call_args(args)
    }
}

pub(crate) fn class() -> PyResult<Ref<Type>> {
    let known = &interpreter().state::<State>().0;
    if let Some(class) = known.get() {
        return Ok(class);
    }
    let namespace = Dict::new();
    namespace.set_str("__module__", "typing")?;
    namespace.set_str("__doc__", "The base of generic classes.")?;
    namespace.set_str("__slots__", Tuple::empty())?;
    for member in GenericMethods::MEMBERS {
        let function = Field::new(NativeFunction::new(member, none()).into());
        namespace.set_str(member.name(), Ref::new(ClassMethod { function }))?;
    }
    let class = Type::create(Type::class(), name!("Generic"), &Tuple::empty(), namespace, &|_| Ok(()))?;
    class.set_attribute(name!("__slots__"), None)?;
    known.set(Some(class.clone()));
    Ok(class)
}
