//! The methods of modules.

use krait_object::prelude::*;
use krait_vm::language::import::{Diagnosis, Importlib, diagnose};

#[cold]
fn missing(module: &Obj, name: &Ref<Str>) -> PyResult<Exc> {
    let Some(module_name) = module.own_attribute(name!("__name__")).filter(Obj::is_a::<Str>) else {
        return Ok(error!(AttributeError, "module has no attribute '{name}'"));
    };
    let Diagnosis { origin, is_initializing, advice } = diagnose(module, &module_name)?;
    let (module_name, circular) = (module_name.str()?, "(most likely due to a circular import)");
    let loading = module
        .own_attribute(name!("__spec__"))
        .map(|spec| spec.find_attr(name!("_uninitialized_submodules")))
        .transpose()?
        .flatten();
    Ok(exc::AttributeError.with(match advice {
        Some(advice) => format!("module '{module_name}' has no attribute '{name}' ({advice})"),
        None if is_initializing => {
            let origin = origin
                .map(|origin| origin.str().map(|origin| format!(" from '{origin}'")))
                .transpose()?
                .unwrap_or_default();
            format!("partially initialized module '{module_name}'{origin} has no attribute '{name}' {circular}")
        }
        None if loading.map_or(Ok(false), |names| names.contains(name.as_obj()))? => {
            format!("cannot access submodule '{name}' of module '{module_name}' {circular}")
        }
        None => format!("module '{module_name}' has no attribute '{name}'"),
    }))
}

#[py_methods(Module)]
impl ModuleMethods {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Module>> {
        Ref::new_of(class, Module::default())
    }

    fn __init__(module: &Ref<Module>, #[arg(named)] name: Ref<Str>, #[arg(default = none())] doc: Obj) -> PyResult<()> {
        module.initialize(name.into(), doc)
    }

    fn __getattribute__(module: &Obj, name: &Obj) -> PyResult<Obj> {
        let name = name.attribute_name()?;
        module.find_module_attr(name)?.map_or_else(|| Err(missing(module, name)?), Ok)
    }

    fn __repr__(module: &Obj) -> PyResult<Obj> {
        interpreter()
            .state::<Importlib>()
            .0
            .get()
            .unwrap_or_default()
            .call_method(name!("_module_repr"), std::slice::from_ref(module))
    }

    /// List the module's names.
    fn __dir__(module: &Obj) -> PyResult<Obj> {
        let names = module
            .get_attr(name!("__dict__"))?
            .downcast::<Dict>()
            .map_err(|_| type_error!("<module>.__dict__ is not a dictionary"))?;
        names
            .get_name(name!("__dir__"))
            .map_or_else(|| names.as_obj().to_vec().map(IntoObj::into_obj), |own| own.call(&[]))
    }

    #[py(getter)]
    fn __dict__(module: &Ref<Module>) -> Ref<Dict> {
        module.dict()
    }
}
