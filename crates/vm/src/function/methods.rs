//! What Python code sees of a function.

#![allow(non_snake_case)]

use krait_bytecode::flags;
use krait_object::prelude::*;
use krait_object::types::BoundMethod;

use super::{CellObject, Function};
use crate::Code;

/// A value of one class, or `None` for `None` or a deletion.
fn optional<T: Payload>(value: Option<&Obj>, complaint: &str) -> PyResult<Option<Ref<T>>> {
    let value = value.filter(|value| !value.is_none());
    value.map(|value| value.cast().cloned().ok_or_else(|| exc::TypeError.with(complaint))).transpose()
}

fn required<T: Payload>(value: Option<&Obj>, complaint: &str) -> PyResult<Ref<T>> {
    optional(value, complaint)?.ok_or_else(|| exc::TypeError.with(complaint))
}

#[py_methods]
impl Function {
    fn __new__(
        _class: &Type,
        #[arg(named)] code: Ref<Code>,
        globals: Ref<Dict>,
        name: Option<&Obj>,
        argdefs: Option<&Obj>,
        closure: Option<&Obj>,
        kwdefaults: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        let complaint = if code.free_count == 0 {
            "arg 5 (closure) must be None or tuple"
        } else {
            "arg 5 (closure) must be tuple"
        };
        let function = Self::new(code.clone(), globals);
        function.name.set(optional(name, "arg 3 (name) must be None or string")?);
        function.defaults.set(optional(argdefs, "arg 4 (defaults) must be None or tuple")?);
        function.keyword_defaults.set(optional(kwdefaults, "arg 6 (kwdefaults) must be None or dict")?);
        match optional::<Tuple>(closure, complaint)? {
            Some(ref cells) if let Some(other) = cells.iter().find(|cell| !cell.is_a::<CellObject>()) => {
                return Err(type_error!("arg 5 (closure) expected cell, found {}", other.class().name()));
            }
            Some(cells) => function.set_closure(cells)?,
            None if code.free_count != 0 => return Err(exc::TypeError.with(complaint)),
            None => {}
        }
        Ok(function)
    }

    fn __call__(this: &Ref<Self>, args: Args<'_>) -> PyResult<Obj> {
        crate::run::check_reentry()?;
        let frame = Self::push_frame(this, None, args)?;
        // SAFETY: the frame was just pushed.
        unsafe { crate::run::run_from_native(frame) }
    }

    fn __get__(this: Obj, instance: Option<&Obj>, _: Option<&Obj>) -> Obj {
        match instance {
            Some(instance) => BoundMethod::new(this, instance.clone()).into(),
            None => this,
        }
    }

    fn __repr__(this: &Ref<Self>) -> String {
        format!("<function {} at {:#x}>", this.qualname(), this.as_obj().id())
    }

    #[py(setter)]
    fn set___code__(&self, code: Option<&Obj>) -> PyResult<()> {
        const KINDS: u32 = flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR;
        let (new, old) = (required::<Code>(code, "__code__ must be set to a code object")?, self.code());
        if new.free_count != old.free_count {
            return Err(value_error!(
                "{}() requires a code object with {} free vars, not {}",
                self.name(),
                old.free_count,
                new.free_count
            ));
        }
        if (new.flags ^ old.flags) & KINDS != 0 {
            let message = "Assigning a code object of non-matching type is deprecated (e.g., from a generator to a plain function)";
            interpreter().warn(&exc::DeprecationWarning, message)?;
        }
        self.name.set(Some(self.name()));
        self.qualname.set(Some(self.qualname()));
        self.doc.set(Some(self.__doc__()));
        if !self.body.get().is_null() {
            let replaced = self.replaced_code.get().unwrap_or_else(|| List::new(Vec::new()));
            if !replaced.iter().any(|code| code.is(self.code().as_obj())) {
                replaced.push(self.code().into())?;
            }
            self.replaced_code.set(Some(replaced));
        }
        self.body.set(std::ptr::null());
        self.plain_parameters.set(usize::MAX);
        self.code.set(new);
        Ok(())
    }

    #[py(getter)]
    fn __annotations__(&self) -> PyResult<Ref<Dict>> {
        let annotations = match (self.annotations.get(), self.annotate.get().filter(Obj::is_callable)) {
            (Some(annotations), _) => annotations,
            (None, None) => Dict::new(),
            (None, Some(annotate)) => (annotate.call1(&Obj::int(1))?.downcast())
                .map_err(|other| type_error!("__annotate__ returned non-dict of type '{}'", other.class().name()))?,
        };
        self.annotations.set(Some(annotations.clone()));
        Ok(annotations)
    }

    #[py(setter)]
    fn set___annotations__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.annotations.set(optional(value, "__annotations__ must be set to a dict object")?);
        self.annotate.set(None);
        Ok(())
    }

    #[py(setter)]
    fn set___annotate__(&self, value: Option<Obj>) -> PyResult<()> {
        match value.ok_or_else(|| type_error!("__annotate__ cannot be deleted"))? {
            value if value.is_none() => self.annotate.set(None),
            value if value.is_callable() => {
                // Fixing its name tells it apart from the function that the `def` made.
                value.cast::<Self>().into_iter().for_each(|given| given.qualname.set(Some(given.qualname())));
                self.annotate.set(Some(value));
                self.annotations.set(None);
            }
            _ => return Err(type_error!("__annotate__ must be callable or None")),
        }
        Ok(())
    }

    #[py(getter)]
    fn __code__(&self) -> Ref<Code> {
        self.code()
    }

    #[py(member)]
    fn __globals__(&self) -> &Ref<Dict> {
        &self.globals
    }

    #[py(member)]
    fn __builtins__(&self) -> &Obj {
        &self.builtins
    }

    #[py(member)]
    fn __closure__(&self) -> Option<Ref<Tuple>> {
        self.closure.get()
    }

    #[py(getter)]
    fn __annotate__(&self) -> Option<Obj> {
        let annotate = self.annotate.get()?;
        // The one that the `def` made is named after its function, which only matters once it can be seen.
        if let Some(made) = annotate.cast::<Self>().filter(|made| !made.is_renamed()) {
            made.qualname.set(Some(Str::new(&format!("{}.__annotate__", self.code().qualname()))));
        }
        Some(annotate)
    }

    #[py(getter)]
    fn __name__(&self) -> Ref<Str> {
        self.name()
    }

    #[py(setter)]
    fn set___name__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.name.set(Some(required(value, "__name__ must be set to a string object")?));
        Ok(())
    }

    #[py(getter)]
    fn __qualname__(&self) -> Ref<Str> {
        self.qualname()
    }

    #[py(setter)]
    fn set___qualname__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.qualname.set(Some(required(value, "__qualname__ must be set to a string object")?));
        Ok(())
    }

    #[py(getter)]
    fn __defaults__(&self) -> Option<Ref<Tuple>> {
        self.defaults.get()
    }

    #[py(setter)]
    fn set___defaults__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.defaults.set(optional(value, "__defaults__ must be set to a tuple object")?);
        Ok(())
    }

    #[py(getter)]
    fn __kwdefaults__(&self) -> Option<Ref<Dict>> {
        self.keyword_defaults.get()
    }

    #[py(setter)]
    fn set___kwdefaults__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.keyword_defaults.set(optional(value, "__kwdefaults__ must be set to a dict object")?);
        Ok(())
    }

    #[py(getter)]
    fn __type_params__(&self) -> Obj {
        self.type_params.get().unwrap_or_else(|| Tuple::empty().into())
    }

    #[py(setter)]
    fn set___type_params__(&self, value: Option<&Obj>) -> PyResult<()> {
        self.type_params.set(Some(required::<Tuple>(value, "__type_params__ must be set to a tuple")?.into()));
        Ok(())
    }

    #[py(getter)]
    fn __doc__(&self) -> Obj {
        let doc = self.doc.get().unwrap_or_else(|| self.code().docstring());
        self.doc.set(Some(doc.clone()));
        doc
    }

    #[py(setter)]
    fn set___doc__(&self, value: Option<Obj>) {
        self.doc.set(Some(value.unwrap_or_default()));
    }

    #[py(getter)]
    fn __module__(&self) -> Option<Obj> {
        self.module.get()
    }

    #[py(setter)]
    fn set___module__(&self, value: Option<Obj>) {
        self.module.set(value);
    }
}
