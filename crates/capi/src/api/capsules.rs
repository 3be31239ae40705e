//! Capsules.

use krait_object::types::Capsule;

use crate::prelude::*;

/// A destructor calls these functions on a capsule whose count is zero, so they take no reference.
unsafe fn capsule<'a>(object: P, function: &str) -> PyResult<&'a Capsule> {
    let is_capsule = !object.is_null() && peek(object).is_a::<Capsule>();
    is_capsule
        .then(|| &*object.add(1).cast())
        .ok_or_else(|| value_error!("{function} called with invalid PyCapsule object"))
}

unsafe fn has_name(capsule: &Capsule, name: Chars) -> bool {
    capsule.name() == (!name.is_null()).then(|| CStr::from_ptr(name))
}

fn not_null(pointer: *mut c_void, function: &str) -> PyResult<*mut c_void> {
    if pointer.is_null() { Err(value_error!("{function} called with null pointer")) } else { Ok(pointer) }
}

api! {
    fn PyCapsule_New(pointer: *mut c_void, name: Chars, destructor: Function) -> Ref<Capsule> {
        let capsule = Capsule::default();
        capsule.pointer.set(not_null(pointer, "PyCapsule_New")?);
        capsule.set_name(name);
        capsule.destructor.set(typed(destructor));
        Ref::new(capsule)
    }

    fn PyCapsule_IsValid(object: P, name: Chars) -> bool {
        !object.is_null() && peek(object).cast::<Capsule>().is_some_and(|capsule| has_name(capsule, name))
    }

    fn PyCapsule_GetPointer(object: P, name: Chars) -> *mut c_void {
        let named = Some(capsule(object, "PyCapsule_GetPointer")?).filter(|capsule| has_name(capsule, name));
        named.ok_or_else(|| value_error!("PyCapsule_GetPointer called with incorrect name"))?.pointer.get()
    }

    fn PyCapsule_SetPointer(object: P, pointer: *mut c_void) {
        capsule(object, "PyCapsule_SetPointer")?.pointer.set(not_null(pointer, "PyCapsule_SetPointer")?)
    }

    fn PyCapsule_GetName(object: P) -> Chars { capsule(object, "PyCapsule_GetName")?.name().map_or(null(), CStr::as_ptr) }
    fn PyCapsule_SetName(object: P, name: Chars) { capsule(object, "PyCapsule_SetName")?.set_name(name) }
    fn PyCapsule_GetContext(object: P) -> *mut c_void { capsule(object, "PyCapsule_GetContext")?.context.get() }
    fn PyCapsule_SetContext(object: P, context: *mut c_void) { capsule(object, "PyCapsule_SetContext")?.context.set(context) }

    fn PyCapsule_GetDestructor(object: P) -> *const () {
        capsule(object, "PyCapsule_GetDestructor")?.destructor.get().map_or(null(), |destructor| destructor as _)
    }

    fn PyCapsule_SetDestructor(object: P, destructor: Function) {
        capsule(object, "PyCapsule_SetDestructor")?.destructor.set(typed(destructor))
    }

    fn PyCapsule_Import(name: Chars, _no_block: c_int) -> *mut c_void {
        let dotted = <&str>::from_c(name)?;
        let mut parts = dotted.split('.');
        let module = interpreter().import(parts.next().unwrap_or_default())?;
        let found = parts.try_fold(module, |object, part| object.get_attr(&Str::new(part)))?;
        let capsule = found.cast::<Capsule>().filter(|capsule| has_name(capsule, name));
        capsule.ok_or_else(|| error!(AttributeError, "PyCapsule_Import \"{dotted}\" is not valid"))?.pointer.get()
    }
}
