//! `import` statements and `__import__`. Finding and loading a module is importlib's work.

use krait_object::prelude::*;
use krait_object::types::{FrozenSet, Set};

use super::At;
use crate::Traceback;

/// Holds `importlib._bootstrap`, once the interpreter has loaded it.
#[derive(Default)]
pub struct Importlib(pub Field<Option<Obj>>);

/// What start-up put first on `sys.path`, where a user's file can hide a module of the library.
#[derive(Default)]
pub struct ScriptFolder(pub Field<Option<Obj>>);

fn call_importlib(function: &Ref<Str>, arguments: &[Obj]) -> PyResult<Obj> {
    let importlib = interpreter().state::<Importlib>().0.get();
    importlib.ok_or_else(|| error!(ImportError, "importlib is not loaded"))?.call_method(function, arguments)
}

/// Whether importlib is still running the module's code.
pub fn is_initializing(module: &Obj) -> PyResult<bool> {
    let spec = module
        .exact::<Module>()
        .map_or_else(|| module.find_attr(name!("__spec__")), |_| Ok(module.own_attribute(name!("__spec__"))))?;
    spec.map(|spec| spec.find_attr(name!("_initializing")))
        .transpose()?
        .flatten()
        .map_or(Ok(false), |flag| flag.is_true())
}

/// Removes importlib's own frames from a traceback: all of them for an `ImportError`, else the runs
/// that end in running the module's code.
fn hide_importlib(error: Exc) -> Exc {
    let (mut kept, mut run_start) = (Vec::new(), None);
    for step in std::iter::successors(Traceback::of(&error), |step| step.next.get()) {
        let code = step.frame.code();
        let is_importlib =
            code.filename.get().as_ascii().is_some_and(|file| file.starts_with("<frozen importlib._bootstrap"));
        run_start = is_importlib.then(|| run_start.unwrap_or(kept.len()));
        kept.push(step);
        if let Some(start) =
            run_start.filter(|_| error.matches(&exc::ImportError) || code.name().eq_str("_call_with_frames_removed"))
        {
            kept.truncate(start);
        }
    }
    let first = kept.into_iter().rev().fold(None, |next, step| {
        step.next.set(next);
        Some(step)
    });
    error.traceback.set(first.map(Obj::from));
    error
}

/// The module with this absolute name.
pub fn import_module(name: &Ref<Str>) -> PyResult<Obj> {
    let loaded = || interpreter().modules.get_name(name).filter(|module| !module.is_none());
    let mut module = loaded();
    if let Some(unfinished) = &module
        && is_initializing(unfinished)?
    {
        // Waits for another thread that is running it, unless that would deadlock; it may fail meanwhile.
        call_importlib(name!("_lock_unlock_module"), &[name.to_obj()])?;
        module = loaded();
    }
    match module {
        Some(module) => Ok(module),
        None => {
            let [path, finders, hooks] =
                [name!("path"), name!("meta_path"), name!("path_hooks")].map(|name| interpreter().sys.get_name(name));
            let arguments =
                || Tuple::new([name.to_obj(), none(), path.into_obj(), finders.into_obj(), hooks.into_obj()]);
            interpreter().audit("import", arguments)?;
            let import = interpreter().original_builtin(name!("__import__")).unwrap_or_default();
            call_importlib(name!("_find_and_load"), &[name.to_obj(), import]).map_err(hide_importlib)
        }
    }
}

fn absolute_name(name: &Ref<Str>, globals: Option<&Obj>, level: usize) -> PyResult<Ref<Str>> {
    let globals = globals.ok_or_else(|| exc::KeyError.with("'__name__' not in globals"))?;
    if !globals.is_a::<Dict>() {
        return Err(type_error!("globals must be a dict"));
    }
    let package = call_importlib(name!("_calc___package__"), std::slice::from_ref(globals))?;
    if !package.cast::<Str>().ok_or_else(|| type_error!("package must be a string"))?.is_empty() {
        return call_importlib(name!("_resolve_name"), &[name.to_obj(), package, level.into_obj()])?.parse();
    }
    Err(error!(ImportError, "attempted relative import with no known parent package"))
}

/// What `builtins.__import__` does.
pub fn import(name: &Obj, globals: Option<&Obj>, from_list: Option<&Obj>, level: i32) -> PyResult<Obj> {
    let name = name.cast::<Str>().ok_or_else(|| type_error!("module name must be a string"))?;
    let absolute = match usize::try_from(level).map_err(|_| value_error!("level must be >= 0"))? {
        0 if name.is_empty() => return Err(value_error!("Empty module name")),
        0 => name.clone(),
        level => absolute_name(name, globals, level).map_err(hide_importlib)?,
    };
    let module = import_module(&absolute)?;
    if let Some(from_list) = from_list
        && from_list.is_true()?
    {
        let is_present = |name: &Obj| name.cast().is_some_and(|name| module.own_attribute(name).is_some());
        if from_list.exact::<Tuple>().is_some_and(|names| names.iter().all(is_present))
            || !module.has_attr(name!("__path__"))?
        {
            return Ok(module);
        }
        let import = interpreter().original_builtin(name!("__import__")).unwrap_or_default();
        return call_importlib(name!("_handle_fromlist"), &[module, from_list.clone(), import]).map_err(hide_importlib);
    }
    match name.text().iter().position(|c| c == u32::from(b'.')) {
        Some(dot) => {
            let top = Str::from_text(absolute.text().slice(..absolute.len() - (name.len() - dot)));
            if level > 0 && interpreter().modules.get_name(&top).is_none() {
                return Err(error!(KeyError, "{} not in sys.modules as expected", top.as_obj().repr()?));
            }
            import_module(&top)
        }
        None => Ok(module),
    }
}

pub(crate) fn import_name(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (function, level, from_list) = (at.function(), &operands[0], &operands[1]);
    let hook = function
        .builtins
        .find_item(name!("__import__").as_obj())?
        .ok_or_else(|| error!(ImportError, "__import__ not found"))?;
    if interpreter().original_builtin(name!("__import__")).is_some_and(|original| original.is(&hook)) {
        return import(at.name().as_obj(), Some(function.globals.as_obj()), Some(from_list), level.parse()?);
    }
    hook.call(&[
        at.name().to_obj(),
        function.globals.to_obj(),
        at.frame.namespace().into_obj(),
        from_list.clone(),
        level.clone(),
    ])
}

/// Where a module was loaded from, and advice if its file hides a library module or it is half imported.
pub struct Diagnosis {
    pub origin: Option<Obj>,
    pub is_initializing: bool,
    pub advice: Option<String>,
}

pub fn diagnose(module: &Obj, module_name: &Obj) -> PyResult<Diagnosis> {
    let (sys, spec) = (&interpreter().sys, module.own_attribute(name!("__spec__")).unwrap_or_default());
    let has_location = spec.find_attr(name!("has_location"))?.map_or(Ok(false), |flag| flag.is_true())?;
    let origin = if has_location { spec.find_attr(name!("origin"))?.filter(Obj::is_a::<Str>) } else { None };
    let (is_initializing, mut advice) = (is_initializing(module)?, None);
    if let Some((file, first_folder)) = origin.as_ref().zip(interpreter().state::<ScriptFolder>().0.get()) {
        let (file_text, first_folder) = (file.str()?.to_string(), first_folder.str()?.to_string());
        let folder = std::path::Path::new(file_text.trim_end_matches("/__init__.py")).parent();
        let script_folder =
            if first_folder.is_empty() { std::env::current_dir().unwrap_or_default() } else { first_folder.into() };
        let library = sys.get_name(name!("stdlib_module_names"));
        let library = library.filter(|names| names.is_a::<FrozenSet>() || names.is_a::<Set>());
        let in_library = || library.map_or(Ok(false), |names| names.contains(module_name));
        let (file, name) = (file.repr()?, module_name.repr()?);
        advice = match folder == Some(&script_folder) {
            true if in_library()? => Some(format!(
                "consider renaming {file} since it has the same name as the standard library module named {name} and prevents importing that standard library module"
            )),
            true if is_initializing => {
                Some(format!("consider renaming {file} if it has the same name as a library you intended to import"))
            }
            _ => None,
        };
    }
    Ok(Diagnosis { origin, is_initializing, advice })
}

pub(crate) fn import_from(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (module, name) = (&operands[0], at.name());
    if let Some(value) = module.find_attr(name)? {
        return Ok(value);
    }
    let module_name = module.find_attr(name!("__name__"))?.filter(Obj::is_a::<Str>);
    // In a circular import, a submodule is in `sys.modules` before it is in its package.
    if let Some(found) = module_name
        .as_ref()
        .and_then(|package| interpreter().modules.get_str(&format!("{}.{name}", package.cast::<Str>()?)))
    {
        return Ok(found);
    }
    let shown = module_name.clone().unwrap_or_else(|| "<unknown module name>".into_obj());
    let Diagnosis { origin, is_initializing, advice } = diagnose(module, &shown)?;
    let origin = origin.or_else(|| module.own_attribute(name!("__file__")).filter(Obj::is_a::<Str>));
    let place = origin.as_ref().and_then(Obj::cast::<Str>).map(|file| format!(" ({file})"));
    let source = match advice {
        Some(advice) => format!("{} ({advice})", shown.repr()?),
        None if is_initializing => format!(
            "partially initialized module {} (most likely due to a circular import){}",
            shown.repr()?,
            place.unwrap_or_default()
        ),
        None => format!("{}{}", shown.repr()?, place.unwrap_or(" (unknown location)".into())),
    };
    let error = error!(ImportError, "cannot import name {} from {source}", name.as_obj().repr()?);
    [module_name, origin, Some(name.to_obj())]
        .into_iter()
        .zip(1..)
        .for_each(|(value, field)| error.set_field(field, value));
    Err(error)
}

pub(crate) fn import_star(at: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    let (module, namespace) = (&operands[0], at.namespace());
    let (names, listed) = match (module.find_attr(name!("__all__"))?, module.find_attr(name!("__dict__"))?) {
        (Some(names), _) => (names.to_vec()?, true),
        (None, Some(dict)) => (dict.mapping_keys()?, false),
        (None, None) => return Err(error!(ImportError, "from-import-* object has no __dict__ and no __all__")),
    };
    for name in &names {
        let Some(name) = name.cast::<Str>() else {
            let (role, place) = if listed { ("Item", "__all__") } else { ("Key", "__dict__") };
            return Err(type_error!(
                "{role} in {}.{place} must be str, not {}",
                module.get_attr(name!("__name__"))?.str()?,
                name.class().name()
            ));
        };
        if listed || name.text().get(0) != Some(b'_'.into()) {
            namespace.set_item(name.as_obj(), &module.get_attr(name)?)?;
        }
    }
    Ok(none())
}
