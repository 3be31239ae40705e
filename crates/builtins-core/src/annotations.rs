//! The lazily evaluated annotations of classes and modules.

use krait_object::class::flags;
use krait_object::prelude::*;

use crate::class::{check_mutable, no_attribute};

/// Calls the owner's `__annotate__` for the values, if it has one.
fn evaluate(annotate: Option<Obj>) -> PyResult<Obj> {
    match annotate.filter(Obj::is_callable).map(|annotate| annotate.call1(&Obj::int(1))).transpose()? {
        Some(other) if !other.is_a::<Dict>() => {
            Err(type_error!("__annotate__ returned non-dict of type '{}'", other.class().name()))
        }
        annotations => Ok(annotations.unwrap_or_else(|| Dict::new().into())),
    }
}

fn check_annotate(value: Option<Obj>) -> PyResult<Obj> {
    let value = value.ok_or_else(|| type_error!("cannot delete __annotate__ attribute"))?;
    if value.is_none() || value.is_callable() {
        Ok(value)
    } else {
        Err(type_error!("__annotate__ must be callable or None"))
    }
}

/// A class's own value under the name that users write, or else the one that the runtime keeps.
fn stored(class: &Type, names: [&Ref<Str>; 2]) -> PyResult<Option<Obj>> {
    if !class.has(flags::HEAP_TYPE) {
        return Err(no_attribute(class, names[0]));
    }
    names.into_iter().find_map(|name| class.dict().get_name(name)).map(|value| value.bind(None, class)).transpose()
}

#[py_methods(Type)]
impl OfClass {
    #[py(getter)]
    fn __annotate__(class: &Type) -> PyResult<Option<Obj>> {
        stored(class, [name!("__annotate__"), name!("__annotate_func__")])
    }

    #[py(setter)]
    fn set___annotate__(class: &Type, annotate: Option<Obj>) -> PyResult<()> {
        let annotate = check_annotate(annotate)?;
        check_mutable(class, "__annotate__")?;
        if !annotate.is_none() {
            class.set_attribute(name!("__annotations_cache__"), None)?;
        }
        class.set_attribute(name!("__annotate_func__"), Some(annotate)).map(drop)
    }

    #[py(getter)]
    fn __annotations__(class: &Type) -> PyResult<Obj> {
        if let Some(annotations) = stored(class, [name!("__annotations__"), name!("__annotations_cache__")])? {
            return Ok(annotations);
        }
        let annotations = evaluate(Some(class.as_obj().get_attr(name!("__annotate__"))?))?;
        class.set_attribute(name!("__annotations_cache__"), Some(annotations.clone()))?;
        Ok(annotations)
    }

    #[py(setter)]
    fn set___annotations__(class: &Type, annotations: Option<Obj>) -> PyResult<()> {
        check_mutable(class, "__annotations__")?;
        let (written, deleting) = (class.dict().get_name(name!("__annotations__")).is_some(), annotations.is_none());
        if written {
            class.set_attribute(name!("__annotations_cache__"), None)?;
        }
        if class
            .set_attribute(
                if written { name!("__annotations__") } else { name!("__annotations_cache__") },
                annotations,
            )?
            .is_none()
            && deleting
        {
            return Err(exc::AttributeError.with("__annotations__"));
        }
        [name!("__annotate_func__"), name!("__annotate__")]
            .into_iter()
            .try_for_each(|name| class.set_attribute(name, None).map(drop))
    }
}

#[py_methods(Module)]
impl OfModule {
    #[py(getter)]
    fn __annotate__(module: &Ref<Module>) -> PyResult<Obj> {
        module.dict().set_default(name!("__annotate__").as_obj(), none())
    }

    #[py(setter)]
    fn set___annotate__(module: &Ref<Module>, annotate: Option<Obj>) -> PyResult<()> {
        let annotate = check_annotate(annotate)?;
        if !annotate.is_none() {
            module.dict().remove(name!("__annotations__").as_obj())?;
        }
        module.set("__annotate__", annotate)
    }

    /// They are not kept while the module is still being imported, since more may follow.
    #[py(getter)]
    fn __annotations__(module: &Ref<Module>) -> PyResult<Obj> {
        if let Some(annotations) = module.dict().get_name(name!("__annotations__")) {
            return Ok(annotations);
        }
        let unfinished = krait_vm::language::import::is_initializing(module.as_obj())?;
        let annotations = evaluate(module.dict().get_name(name!("__annotate__")))?;
        if !unfinished {
            module.set("__annotations__", &annotations)?;
        }
        Ok(annotations)
    }

    #[py(setter)]
    fn set___annotations__(module: &Ref<Module>, annotations: Option<Obj>) -> PyResult<()> {
        match annotations {
            Some(annotations) => module.set("__annotations__", annotations)?,
            None => drop(
                module
                    .dict()
                    .remove(name!("__annotations__").as_obj())?
                    .ok_or_else(|| exc::AttributeError.with("__annotations__"))?,
            ),
        }
        module.dict().remove(name!("__annotate__").as_obj()).map(drop)
    }
}
