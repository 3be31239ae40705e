//! `repr`, `str` and `format`.

use crate::prelude::*;

/// Marks a container whose `repr` is under way, so that a cycle prints as `...`.
pub struct ReprGuard(std::marker::PhantomData<*mut ()>);

impl ReprGuard {
    /// `None` if this thread is already inside the object's `repr`.
    pub fn enter(object: &Obj) -> Option<Self> {
        let mut active = thread().reprs.borrow_mut();
        (!active.iter().rev().any(|&id| id == object.id())).then(|| {
            active.push(object.id());
            Self(std::marker::PhantomData)
        })
    }
}

impl Drop for ReprGuard {
    fn drop(&mut self) {
        thread().reprs.borrow_mut().pop();
    }
}

impl Obj {
    fn text_through(&self, function: Option<fn(&Self) -> PyResult<Self>>, method: &str) -> PyResult<Ref<Str>> {
        thread().check_stack()?;
        let Some(function) = function else {
            return Ok(Str::new(&format!("<{} object at {:#x}>", self.class().name(), self.id())));
        };
        function(self)?
            .downcast()
            .map_err(|other| type_error!("{method} returned non-string (type {})", other.class().name()))
    }

    pub fn repr(&self) -> PyResult<Ref<Str>> {
        self.text_through(self.class().slots().repr(), "__repr__")
    }

    pub fn str(&self) -> PyResult<Ref<Str>> {
        self.exact::<Str>()
            .map_or_else(|| self.text_through(self.class().slots().str(), "__str__"), |string| Ok(string.clone()))
    }

    pub fn ascii(&self) -> PyResult<Ref<Str>> {
        let repr = self.repr()?;
        Ok(if repr.is_ascii() { repr } else { Str::from_text(krait_text::escape_non_ascii(repr.text()).as_text()) })
    }

    /// `format(self, spec)`.
    pub fn format(&self, spec: &Ref<Str>) -> PyResult<Ref<Str>> {
        if spec.is_empty() && (!self.word().is_pointer() || self.exact::<Str>().is_some()) {
            return self.str();
        }
        let result = self.call_special(name!("__format__"), std::slice::from_ref(spec.as_obj()))?;
        let result = result.ok_or_else(|| type_error!("Type {} doesn't define __format__", self.class().name()))?;
        result.downcast().map_err(|other| type_error!("__format__ must return a str, not {}", other.class().name()))
    }
}
