//! The native modules for data formats: `_csv`, `_pickle`, `_stat` and `_uuid`.
//!
//! Invariant: no borrow is held while a file, an iterator or a hook runs, so each may use the object that called it.

#![forbid(unsafe_code)]

mod csv;
mod file_modes;
mod pickle;
mod uuid;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[csv::MODULE, file_modes::MODULE, pickle::MODULE, uuid::MODULE];

/// Raises an exception of a class that its module made, and kept in `class`.
fn raise(class: &Field<Option<Ref<Type>>>, message: String) -> Exc {
    class.get().unwrap_or_else(|| Exception::class().to_ref()).raise(Tuple::new([message.into_obj()]))
}

/// Adds an exception class to `module`. It is made once, however often the module is.
fn add_error(module: &Ref<Module>, known: &Field<Option<Ref<Type>>>, name: &str, base: &Type) -> PyResult<Ref<Type>> {
    let class = known.get().map_or_else(|| krait_object::class::new_class(name, &[base], ""), Ok)?;
    known.set(Some(class.clone()));
    module.add_type(&class).map(|()| class)
}
