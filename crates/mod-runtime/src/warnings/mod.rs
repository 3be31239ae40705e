//! `_warnings`: issues warnings, and applies the filters to them.
//!
//! Invariant: `warnings` is imported only to show a warning, so one that is filtered out costs no import.

mod filters;
mod issue;

use filters::State;
use issue::Warning;
use krait_object::prelude::*;
use krait_text::search;
use krait_vm::{FrameObject, current};

pub const MODULE: ModuleDef = ModuleDef { name: "_warnings", doc: "The fast parts of warnings.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    let state = State::get();
    module.add_functions::<Functions>()?;
    module.set("filters", state.filters.get())?;
    module.set("_onceregistry", state.once_registry.get())?;
    module.set("_defaultaction", state.default_action.get())?;
    module.set("_warnings_context", &state.context)
}

fn is_import_machinery(filename: &Str) -> bool {
    ["importlib", "_bootstrap"].into_iter().all(|word| search::find(filename.text(), Text::ascii(word)).is_some())
}

/// The frame to blame. Frames of the import system, and of files with these prefixes, do not count as levels.
fn blamed_frame(stack_level: isize, prefixes: &[Ref<Str>]) -> Option<Ref<FrameObject>> {
    let mut frame = current::frame(0)?;
    let skips = !is_import_machinery(&frame.code().filename.get());
    let mut levels = stack_level.saturating_sub(1);
    while levels > 0 {
        let caller = frame.back()?;
        let name = caller.code().filename.get();
        let is_hidden =
            is_import_machinery(&name) || prefixes.iter().any(|prefix| search::starts_with(name.text(), prefix.text()));
        (frame, levels) = (caller, levels - isize::from(!(skips && is_hidden)));
    }
    Some(frame)
}

fn category_of(message: &Obj, category: Option<&Obj>) -> PyResult<Obj> {
    let base = exc::Warning.class().as_obj();
    let category = if message.is_instance(base)? {
        message.class().as_obj()
    } else {
        category.unwrap_or(exc::UserWarning.class().as_obj())
    };
    match category.is_subclass_of(base) {
        Ok(true) => Ok(category.clone()),
        _ => Err(type_error!("category must be a Warning subclass, not '{}'", category.class().name())),
    }
}

/// A line of the source of the module with these globals, if its loader has it.
fn line_from_loader(globals: &Obj, line: i32) -> PyResult<Option<Obj>> {
    let loader = interpreter().import_from("_frozen_importlib_external", name!("_bless_my_loader"))?.call1(globals)?;
    let found = loader.find_attr(name!("get_source"))?.zip(globals.find_item(name!("__name__").as_obj())?);
    let source = match found.map(|(get_source, name)| get_source.call1(&name)) {
        Some(Ok(source)) if !source.is_none() => source,
        Some(Err(error)) if !error.matches(&exc::ImportError) => return Err(error),
        _ => return Ok(None),
    };
    let text = source.parse::<Text<'_>>()?;
    let lines = krait_text::with_units!(text, units => krait_text::split::lines(units, krait_text::Alphabet::Unicode, false).collect::<Vec<_>>());
    let mut lines = lines.into_iter();
    Ok(usize::try_from(line)
        .ok()
        .and_then(|line| lines.nth(line.checked_sub(1)?))
        .map(|range| text.slice(range).into_obj()))
}

#[py_functions]
impl Functions {
    /// Issues a warning, blaming the frame that is stacklevel calls up. The filters may hide it or raise it.
    fn warn(
        #[arg(named)] message: &Obj,
        #[arg(none)] category: Option<&Obj>,
        #[arg(default = 1)] stacklevel: isize,
        #[arg(none)] source: Option<&Obj>,
        #[arg(keyword)] skip_file_prefixes: Option<&Tuple>,
    ) -> PyResult<()> {
        let category = category_of(message, category)?;
        let as_prefix = |prefix: &Obj| {
            prefix
                .cast()
                .cloned()
                .ok_or_else(|| type_error!("Found non-str '{}' in skip_file_prefixes.", prefix.class().name()))
        };
        let prefixes =
            skip_file_prefixes.iter().flat_map(|tuple| tuple.iter()).map(as_prefix).collect::<PyResult<Vec<_>>>()?;
        // Compiled code has not written its frames out while Python code is ruled out.
        if krait_object::memory::cell::NoPython::in_force() {
            return Err(error!(SystemError, "a warning cannot be issued here"));
        }
        let (globals, filename, line) =
            match blamed_frame(if prefixes.is_empty() { stacklevel } else { stacklevel.max(2) }, &prefixes) {
                Some(frame) => (frame.globals(), frame.code().filename.get(), frame.line().unwrap_or(-1)),
                None => (interpreter().sys.clone(), Str::new("<sys>"), 0),
            };
        let registry = globals.set_default(name!("__warningregistry__").as_obj(), Dict::new().into())?;
        let module = globals.get_name(name!("__name__")).filter(|name| name.is_none() || name.is_a::<Str>());
        let module = module.unwrap_or_else(|| "<string>".into_obj());
        Warning { filename: &filename, line, module, source, source_line: None }.issue(
            message,
            &category,
            Some(&registry),
        )
    }

    /// Issues a warning for a given place. The registry remembers which have been shown.
    fn warn_explicit(
        #[arg(named)] message: &Obj,
        category: &Obj,
        filename: &Ref<Str>,
        lineno: i32,
        module: Option<Obj>,
        #[arg(none)] registry: Option<&Obj>,
        #[arg(none)] module_globals: Option<&Obj>,
        #[arg(none)] source: Option<&Obj>,
    ) -> PyResult<()> {
        if let Some(other) = module_globals.filter(|globals| !globals.is_a::<Dict>()) {
            return Err(type_error!("module_globals must be a dict, not '{}'", other.class().name()));
        }
        let module = module.unwrap_or_else(|| match search::ends_with(filename.text(), Text::ascii(".py")) {
            true => filename.slice(0..filename.len() - 3).into(),
            false if filename.is_empty() => "<unknown>".into_obj(),
            false => filename.to_obj(),
        });
        let source_line = module_globals.map(|globals| line_from_loader(globals, lineno)).transpose()?.flatten();
        Warning { filename, line: lineno, module, source, source_line }.issue(message, category, registry)
    }

    /// Notes that the filters have changed, so that warnings already seen are looked at again.
    fn _filters_mutated_lock_held() {
        State::get().version.update(|version| version + 1);
    }

    /// Takes the lock on the filters.
    fn _acquire_lock() -> PyResult<()> {
        State::get().lock.take(None).map(drop)
    }

    /// Releases the lock on the filters.
    fn _release_lock() -> PyResult<()> {
        State::get().lock.release()
    }
}
