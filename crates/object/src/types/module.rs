//! Modules, and the definitions of native ones.

use crate::class::attributes::Attributes;
use crate::native::Members;
use crate::prelude::*;

/// A namespace that import makes: module(name, doc=None).
#[py_class("module", symbol = "PyModule_Type", subclassable, dict, weakref, no_methods)]
#[derive(Default)]
pub struct Module {
    /// The definition of a native module.
    pub definition: std::cell::Cell<Option<&'static ModuleDef>>,
    /// The definition of an extension module, and its state.
    pub c_definition: std::cell::Cell<*mut ()>,
    pub c_state: std::cell::Cell<*mut ()>,
}

/// A native module. `init` fills a new module at each import.
pub struct ModuleDef {
    pub name: &'static str,
    pub doc: &'static str,
    pub init: fn(&Ref<Module>) -> PyResult<()>,
}

impl Module {
    pub fn new(name: Obj) -> PyResult<Ref<Self>> {
        let module = Ref::new(Self::default());
        module.initialize(name, none())?;
        Ok(module)
    }
}

impl Ref<Module> {
    /// What `module.__init__` does.
    pub fn initialize(&self, name: Obj, doc: Obj) -> PyResult<()> {
        let dict = self.dict();
        dict.set(name!("__name__").to_obj(), name)?;
        dict.set(name!("__doc__").to_obj(), doc)?;
        [name!("__package__"), name!("__loader__"), name!("__spec__")]
            .into_iter()
            .try_for_each(|key| dict.set(key.to_obj(), none()))
    }

    pub fn dict(&self) -> Ref<Dict> {
        // SAFETY: modules have a `__dict__`.
        unsafe { Attributes::of(self.pointer()) }.move_to_dict()
    }

    pub fn set(&self, name: &str, value: impl IntoObj) -> PyResult<()> {
        self.dict().set_str(name, value)
    }

    /// Adds a builtin class under its `__name__`.
    pub fn add_class<T: Payload>(&self) -> PyResult<()> {
        self.add_type(T::class())
    }

    pub fn add_type(&self, class: &Type) -> PyResult<()> {
        self.dict().set(class.short_name().into(), class.to_obj())
    }

    /// Adds the functions of a `#[py_functions]` block.
    pub fn add_functions<M: Members>(&self) -> PyResult<()> {
        self.add_members(M::MEMBERS)
    }

    fn add_members(&self, members: &'static [crate::native::Member]) -> PyResult<()> {
        let dict = self.dict();
        let module_name = dict.get_name(name!("__name__"));
        dict.reserve(members.len())?;
        members.iter().try_for_each(|member| {
            let function = NativeFunction::new(member, self.to_obj());
            function.module.set(module_name.clone());
            dict.set_str(member.name(), function)
        })
    }
}
