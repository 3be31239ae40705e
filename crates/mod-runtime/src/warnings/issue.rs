//! Carries out the action for one warning.
//!
//! Invariant: a registry remembers warnings only for as long as the filters stay the same.

use krait_object::prelude::*;

use super::filters::State;

/// Where a warning comes from.
pub struct Warning<'a> {
    pub filename: &'a Ref<Str>,
    pub line: i32,
    pub module: Obj,
    /// The object that a `ResourceWarning` is about.
    pub source: Option<&'a Obj>,
    pub source_line: Option<Obj>,
}

/// Whether the registry has the key, after emptying it if the filters have changed.
fn has_seen(registry: &Dict, key: &Obj) -> PyResult<bool> {
    let (name, version) = (name!("version"), State::get().version.get());
    if registry.get_name(name).and_then(|known| known.small_int()) != Some(version) {
        registry.clear();
        registry.set(name.to_obj(), Obj::int(version))?;
    }
    registry.get(key)?.map_or(Ok(false), |seen| seen.is_true())
}

/// Adds the key to the registry, and says whether it is new there.
fn is_first(registry: &Dict, key: Obj) -> PyResult<bool> {
    Ok(!has_seen(registry, &key)? && registry.set(key, Obj::bool(true)).map(|()| true)?)
}

impl Warning<'_> {
    pub fn issue(&self, message: &Obj, category: &Obj, registry: Option<&Obj>) -> PyResult<()> {
        // A module without a name is being torn down.
        if self.module.is_none() {
            return Ok(());
        }
        let registry = registry.filter(|registry| !registry.is_none());
        let registry = registry
            .map(|registry| registry.cast::<Dict>().ok_or_else(|| type_error!("'registry' must be a dict or None")));
        let registry = registry.transpose()?;
        let (text, instance, category) = match message.is_instance(exc::Warning.class().as_obj())? {
            true => (message.str()?.into(), message.clone(), message.class().as_obj()),
            false => (message.clone(), category.call1(message)?, category),
        };
        let lock = &State::get().lock;
        lock.take(None)?;
        let shown = self.is_shown(&text, &instance, category, registry.map(|registry| &**registry));
        lock.release()?;
        if shown? { self.show(&text, instance, category) } else { Ok(()) }
    }

    fn is_shown(&self, text: &Obj, instance: &Obj, category: &Obj, registry: Option<&Dict>) -> PyResult<bool> {
        let (state, here, anywhere) =
            (State::get(), (text, category, self.line).into_obj(), || (text, category).into_obj());
        if registry.map_or(Ok(false), |registry| has_seen(registry, &here))? {
            return Ok(false);
        }
        let (action, filter) = state.action(category, text, &self.module, self.line)?;
        let remember = || registry.map_or(Ok(()), |registry| registry.set(here, Obj::bool(true)));
        match (action.as_ascii().unwrap_or_default(), registry) {
            ("error", _) => Err(instance.cast::<Exception>().map_or_else(
                || type_error!("exceptions must derive from BaseException"),
                |error| error.clone().raised(),
            )),
            ("ignore", _) => Ok(false),
            ("always" | "all", _) => Ok(true),
            ("once" | "module", Some(registry)) => remember().and_then(|()| is_first(registry, anywhere())),
            ("once", None) => is_first(&*state.current_once_registry()?, anywhere()),
            ("default" | "module", _) => remember().map(|()| true),
            _ => Err(error!(
                RuntimeError,
                "Unrecognized action ({}) in warnings.filters:\n {}",
                action.as_obj().repr()?,
                filter.repr()?
            )),
        }
    }

    fn show(&self, text: &Obj, instance: Obj, category: &Obj) -> PyResult<()> {
        let module = interpreter().modules.get_name(name!("warnings"));
        let module =
            module.or_else(|| (!interpreter().finalizing.get()).then(|| interpreter().import("warnings").ok())?);
        let Some((show, module)) =
            module.as_ref().map(|module| module.find_attr(name!("_showwarnmsg"))).transpose()?.flatten().zip(module)
        else {
            return self.show_plainly(text, category);
        };
        if !show.is_callable() {
            return Err(type_error!("warnings._showwarnmsg() must be set to a callable"));
        }
        let class = module.find_attr(name!("WarningMessage"))?;
        let class = class.ok_or_else(|| error!(RuntimeError, "unable to get warnings.WarningMessage"))?;
        let fields = [
            instance,
            category.clone(),
            self.filename.to_obj(),
            self.line.into_obj(),
            none(),
            self.source_line.clone().into_obj(),
            self.source.into_obj(),
        ];
        show.call1(&class.call(&fields)?).map(drop)
    }

    /// Writes the warning without the help of `warnings`, which is not to be had during start-up and shutdown.
    fn show_plainly(&self, text: &Obj, category: &Obj) -> PyResult<()> {
        let name = category.get_attr(name!("__name__"))?.str()?;
        let line = format!("{}:{}: {name}: {}\n", self.filename, self.line, text.str()?);
        // Without a working stderr, the warning is lost.
        _ = interpreter()
            .sys
            .get_name(name!("stderr"))
            .map(|file| file.call_method(name!("write"), &[line.into_obj()]));
        Ok(())
    }
}
