//! Importing, and `sys.modules`.

use krait_vm::language::import::{import, import_module, is_initializing};

use super::dicts::borrowed_value;
use super::objects::call_builtin;
use crate::prelude::*;

fn add_module(name: &Obj) -> PyResult<Obj> {
    let modules = &interpreter().modules;
    if let Some(module) = modules.get(name)?.filter(Obj::is_a::<Module>) {
        return Ok(module);
    }
    let module = Module::new(name.clone())?.into_obj();
    modules.set(name.clone(), module.clone()).map(|()| module)
}

fn import_at_level(name: &Obj, globals: Option<Obj>, from_list: Option<Obj>, level: c_int) -> PyResult<Obj> {
    import(name, globals.as_ref(), from_list.as_ref(), level)
}

/// Runs code as the body of a module, which is forgotten again if the code fails.
fn execute_as(name: &Obj, code: Obj, path: Option<Obj>, cached: Option<Obj>) -> PyResult<Obj> {
    let (modules, namespace) = (&interpreter().modules, add_module(name)?.get_attr(name!("__dict__"))?);
    let path = path.map_or_else(|| code.get_attr(name!("co_filename")), Ok)?;
    let details = [namespace.clone(), name.clone(), path, cached.into_obj()];
    call_in("_frozen_importlib_external", name!("_fix_up_module"), &details)?;
    call_builtin(name!("exec"), &[code, namespace]).inspect_err(|_| drop(modules.remove(name)))?;
    modules.get(name)?.ok_or_else(|| error!(ImportError, "Loaded module was not found in sys.modules"))
}

api! {
    fn PyImport_GetModuleDict() -> P { address(&interpreter().modules) }
    fn PyImport_Import(name: Ref<Str>) -> Obj { import_module(&name)? }
    fn PyImport_ImportModule(name: Name) -> Obj { import_module(&name.0)? }
    fn PyImport_ImportModuleNoBlock(name: Name) -> Obj { import_module(&name.0)? }
    fn PyImport_ImportModuleAttr(module: Ref<Str>, name: Ref<Str>) -> Obj { import_module(&module)?.get_attr(&name)? }
    fn PyImport_ImportModuleAttrString(module: Name, name: Name) -> Obj { import_module(&module.0)?.get_attr(&name.0)? }
    fn PyImport_ReloadModule(module: Obj) -> Obj { call_in("importlib", name!("reload"), &[module])? }
    fn PyImport_AddModuleRef(name: Name) -> Obj { add_module(name.0.as_obj())? }
    fn PyImport_AddModuleObject(name: Obj) -> P { add_module(&name).and_then(|_| borrowed_value(&interpreter().modules, &name))? }
    fn PyImport_AddModule(name: Name) -> P { PyImport_AddModuleObject(address(&name.0)) }

    fn PyImport_GetModule(name: Obj) -> Option<Obj> {
        let module = interpreter().modules.get(&name)?;
        if let Some(module) = module.as_ref().filter(|module| !module.is_none()) && is_initializing(module)? {
            call_in("_frozen_importlib", name!("_lock_unlock_module"), &[name])?;
        }
        module
    }

    fn PyImport_ImportModuleLevelObject(name: Obj, globals: Option<Obj>, _locals: P, names: Option<Obj>, level: c_int) -> Obj {
        import_at_level(&name, globals, names, level)?
    }

    fn PyImport_ImportModuleLevel(name: Name, globals: Option<Obj>, _locals: P, names: Option<Obj>, level: c_int) -> Obj {
        import_at_level(name.0.as_obj(), globals, names, level)?
    }

    fn PyImport_GetImporter(path: Obj) -> Obj { call_in("pkgutil", name!("get_importer"), &[path])? }
    fn PyImport_GetMagicNumber() -> i64 { interpreter().import_from("_imp", name!("pyc_magic_number_token"))?.parse()? }
    fn PyImport_ExecCodeModule(name: Name, code: Obj) -> Obj { execute_as(name.0.as_obj(), code, None, None)? }
    fn PyImport_ExecCodeModuleEx(name: Chars, code: P, path: Chars) -> P { PyImport_ExecCodeModuleWithPathnames(name, code, path, null()) }
    fn PyImport_ExecCodeModuleObject(name: Obj, code: Obj, path: Option<Obj>, cached: Option<Obj>) -> Obj { execute_as(&name, code, path, cached)? }

    fn PyImport_ExecCodeModuleWithPathnames(name: Name, code: Obj, path: Option<&str>, cached: Option<&str>) -> Obj {
        execute_as(name.0.as_obj(), code, path.map(IntoObj::into_obj), cached.map(IntoObj::into_obj))?
    }

    fn PyImport_GetMagicTag() -> *const u8 {
        interpreter().import_from("sys", name!("implementation"))?.get_attr(name!("cache_tag"))?.parse::<&str>()?.as_ptr()
    }
}
