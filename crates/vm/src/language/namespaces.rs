//! Finding and deleting names, and the errors for those that are missing.

use krait_object::prelude::*;

use super::At;
use crate::{CellObject, Code, Function};

#[cold]
fn name_error(message: String, name: &Ref<Str>) -> Exc {
    let error = exc::NameError.with(message);
    error.set_field(0, Some(name.to_obj()));
    error
}

#[cold]
fn undefined(name: &Ref<Str>) -> Exc {
    name_error(format!("name '{name}' is not defined"), name)
}

#[cold]
pub fn unbound_variable(code: &Code, index: usize) -> Exc {
    let name = code.local_name(index);
    if index + (code.free_count as usize) < code.local_names().len() {
        return error!(
            UnboundLocalError,
            "cannot access local variable '{name}' where it is not associated with a value"
        );
    }
    name_error(
        format!("cannot access free variable '{name}' where it is not associated with a value in enclosing scope"),
        &name,
    )
}

fn load_builtin(function: &Function, name: &Ref<Str>) -> PyResult<Obj> {
    function.builtins.find_item(name.as_obj())?.ok_or_else(|| undefined(name))
}

pub fn load_global(function: &Function, name: &Ref<Str>) -> PyResult<Obj> {
    function.globals.as_obj().find_item(name.as_obj())?.map_or_else(|| load_builtin(function, name), Ok)
}

pub fn load_name(function: &Function, namespace: &Obj, name: &Ref<Str>) -> PyResult<Obj> {
    namespace.find_item(name.as_obj())?.map_or_else(|| load_global(function, name), Ok)
}

pub fn delete(namespace: &Obj, name: &Ref<Str>) -> PyResult<Obj> {
    namespace.del_item(name.as_obj()).map(|()| none()).map_err(|_| undefined(name))
}

fn cell(at: At<'_>) -> Option<Ref<CellObject>> {
    at.frame.local(at.arg as usize)?.downcast().ok()
}

pub fn load_from_class_or_cell(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let in_class = operands[0].find_item(at.frame.code().local_name(at.arg as usize).as_obj())?;
    in_class.or_else(|| cell(at)?.contents.get()).ok_or_else(|| unbound_variable(at.frame.code(), at.arg as usize))
}

pub fn empty_cell(at: At<'_>, _: &[Obj]) -> PyResult<Obj> {
    cell(at)
        .and_then(|cell| cell.contents.take())
        .map(|_| none())
        .ok_or_else(|| unbound_variable(at.frame.code(), at.arg as usize))
}

pub fn class_builder(at: At<'_>, _: &[Obj]) -> PyResult<Obj> {
    at.function()
        .builtins
        .find_item(name!("__build_class__").as_obj())?
        .ok_or_else(|| error!(NameError, "__build_class__ not found"))
}

pub fn set_up_annotations(at: At<'_>, _: &[Obj]) -> PyResult<Obj> {
    let (namespace, key) = (at.namespace(), name!("__annotations__").as_obj());
    if namespace.find_item(key)?.is_none() {
        namespace.set_item(key, Dict::new().as_obj())?;
    }
    Ok(none())
}
