//! The filters, and the choice of an action for a warning.
//!
//! Invariant: once `warnings` is imported, its attributes overrule the settings here, which keep their last values.

use std::cell::Cell;

use krait_object::prelude::*;

use crate::context::ContextVar;
use crate::thread::RLock;

pub struct State {
    pub filters: Field<Ref<List>>,
    pub once_registry: Field<Ref<Dict>>,
    pub default_action: Field<Ref<Str>>,
    pub context: Ref<ContextVar>,
    /// Counts the changes to the filters.
    pub version: Cell<i64>,
    pub lock: RLock,
}

impl Default for State {
    fn default() -> Self {
        let ignored =
            [&exc::DeprecationWarning, &exc::PendingDeprecationWarning, &exc::ImportWarning, &exc::ResourceWarning];
        let in_main = ("default", (), exc::DeprecationWarning.class(), "__main__", 0).into_obj();
        let filters = [in_main].into_iter().chain(ignored.map(|class| ("ignore", (), class.class(), (), 0).into_obj()));
        Self {
            filters: Field::new(List::new(filters.collect())),
            once_registry: Field::new(Dict::new()),
            default_action: Field::new(Str::new("default")),
            context: ContextVar::new("_warnings_context"),
            version: Cell::new(0),
            lock: RLock::default(),
        }
    }
}

/// The present value of a setting. `refuse` words the error, given the name of the wrong type.
fn setting<T: Payload>(kept: &Field<Ref<T>>, name: &Ref<Str>, refuse: fn(String) -> Exc) -> PyResult<Ref<T>> {
    let module = interpreter().modules.get_name(name!("warnings"));
    if let Some(value) = module.map(|module| module.find_attr(name)).transpose()?.flatten() {
        kept.set(value.downcast().map_err(|other| refuse(other.class().name()))?);
    }
    Ok(kept.get())
}

/// Whether a filter's message or module admits `text`: it is `None`, an equal string, or a pattern that matches.
fn admits(pattern: &Obj, text: &Obj) -> PyResult<bool> {
    match pattern.exact::<Str>() {
        Some(_) => pattern.equals(text),
        None => Ok(pattern.is_none() || pattern.call_method(name!("match"), std::slice::from_ref(text))?.is_true()?),
    }
}

impl State {
    pub fn get() -> &'static Self {
        interpreter().state()
    }

    pub fn current_once_registry(&self) -> PyResult<Ref<Dict>> {
        setting(&self.once_registry, name!("onceregistry"), |actual| {
            type_error!("_warnings.onceregistry must be a dict, not '{actual}'")
        })
    }

    fn current_filters(&self) -> PyResult<Ref<List>> {
        let Some(context) = ContextVar::value(&self.context)?.filter(|context| !context.is_none()) else {
            return setting(&self.filters, name!("filters"), |_| value_error!("_warnings.filters must be a list"));
        };
        let filters = context.get_attr(name!("_filters"))?;
        filters.downcast().map_err(|_| value_error!("_filters of warnings._warnings_context must be a list"))
    }

    /// The action for a warning, and the filter that chose it.
    pub fn action(&self, category: &Obj, text: &Obj, module: &Obj, line: i32) -> PyResult<(Ref<Str>, Obj)> {
        for (index, filter) in self.current_filters()?.iter().enumerate() {
            let Some([action, message, class, origin, wanted_line]) =
                filter.cast::<Tuple>().map(|fields| fields.as_slice())
            else {
                return Err(value_error!("_warnings.filters item {index} isn't a 5-tuple"));
            };
            let action = action
                .cast::<Str>()
                .ok_or_else(|| type_error!("action must be a string, not '{}'", action.class().name()))?;
            let applies = admits(message, text)? & admits(origin, module)? & category.is_subclass_of(class)?;
            if applies & [0, line.into()].contains(&wanted_line.parse::<i64>()?) {
                return Ok((action.clone(), filter.clone()));
            }
        }
        let refuse = |actual| type_error!("_warnings.defaultaction must be a string, not '{actual}'");
        Ok((setting(&self.default_action, name!("defaultaction"), refuse)?, none()))
    }
}
