//! Modules: their definitions and their contents.

use krait_object::value::Header;

use super::memory::PyMem_Calloc;
use super::objects::Py_DecRef;
use crate::classes::functions::CFunction;
use crate::prelude::*;

const CREATE: c_int = 1;
const EXECUTE: c_int = 2;
const LAST_SLOT: c_int = 4;

/// The class of a module's definition.
#[py_class("moduledef", symbol = "PyModuleDef_Type", no_methods)]
pub struct Definition;

/// A `PyModuleDef`.
#[repr(C)]
pub struct ModuleSpec {
    head: CObject,
    _unused: [usize; 2],
    /// The module that `PyState_FindModule` gives.
    registered: Field<Option<Obj>>,
    name: Chars,
    doc: Chars,
    state_size: isize,
    functions: *const MethodDef,
    slots: *const NumberedSlot,
}

/// The full name of the module whose initialisation function is running.
#[derive(Default)]
pub struct Loading(pub Field<Option<Ref<Str>>>);

fn name_of(module: &Obj) -> PyResult<Ref<Str>> {
    let name = module.cast::<Module>().ok_or_else(bad_argument)?.dict().get_name(name!("__name__"));
    name.and_then(|name| name.downcast().ok()).ok_or_else(|| error!(SystemError, "nameless module"))
}

unsafe fn add_functions(module: &Obj, name: &Ref<Str>, functions: *const MethodDef) -> PyResult<()> {
    named(functions).try_for_each(|definition| {
        let function = CFunction::new(definition, Some(module.clone()), Some(name.to_obj()), None);
        module.set_attr(&Str::intern(&definition.name()), function.as_obj())
    })
}

impl ModuleSpec {
    unsafe fn slots(&self) -> impl Iterator<Item = &'static NumberedSlot> + use<> {
        entries::<_, c_int>(self.slots)
    }

    unsafe fn fill(&self, module: &Obj, name: &Ref<Str>) -> PyResult<()> {
        if let Some(module) = module.cast::<Module>() {
            module.c_definition.set(std::ptr::from_ref(self).cast_mut().cast());
        }
        add_functions(module, name, self.functions)?;
        if self.doc.is_null() { Ok(()) } else { module.set_attr(name!("__doc__"), &(*c_text(self.doc)).into_obj()) }
    }

    unsafe fn give_state(&self, module: &Module) {
        if module.c_state.get().is_null() {
            module.c_state.set(PyMem_Calloc(1, self.state_size.max(0) as usize).cast());
        }
    }

    /// The first phase of initialisation.
    pub unsafe fn create(&self, spec: &Obj) -> PyResult<Obj> {
        let name = spec.get_attr(name!("name"))?.parse::<Ref<Str>>()?;
        if let Some(unknown) = self.slots().find(|slot| !(CREATE..=LAST_SLOT).contains(&slot.number)) {
            return Err(error!(SystemError, "module {name} uses unknown slot ID {}", unknown.number));
        }
        let module = match self.slots().find(|slot| slot.number == CREATE) {
            Some(slot) => outcome(typed::<unsafe extern "C" fn(P, *const Self) -> P>(slot.value)(lend(spec).0, self))?,
            None => Module::new(name.to_obj())?.into(),
        };
        module.cast::<Module>().into_iter().for_each(|module| module.c_state.set(null_mut()));
        self.fill(&module, &name).map(|()| module)
    }

    /// The second phase.
    pub unsafe fn execute(&self, module: &Ref<Module>) -> PyResult<()> {
        self.give_state(module);
        for slot in self.slots().filter(|slot| slot.number == EXECUTE) {
            if typed::<unsafe extern "C" fn(P) -> c_int>(slot.value)(address(module)) != 0 {
                return Err(thread_state::failure());
            }
            thread_state::check()?;
        }
        Ok(())
    }

    pub fn register(&self, module: Option<Obj>) {
        self.registered.set(module);
    }
}

fn add(module: &Obj, name: Name, value: impl IntoObj) -> PyResult<()> {
    let module = module
        .cast::<Module>()
        .ok_or_else(|| type_error!("PyModule_AddObjectRef() first argument must be a module"))?;
    module.dict().set(name.0.interned().into(), value.into_obj())
}

api! {
    fn PyModuleDef_Init(definition: *mut ModuleSpec) -> *mut Header {
        (*definition).head.class = c_type(Definition::class());
        make_immortal(definition.cast());
        definition.cast()
    }

    fn PyModule_Create2(definition: *mut ModuleSpec, _version: c_int) -> Obj {
        PyModuleDef_Init(definition);
        let (definition, short) = (&*definition, c_text((*definition).name));
        let full = thread().state::<Loading>().0.get().filter(|full| full.to_string().rsplit('.').next() == Some(&*short));
        let name = full.unwrap_or_else(|| Str::new(&short));
        let module = Module::new(name.to_obj())?;
        definition.give_state(&module);
        definition.fill(module.as_obj(), &name).map(|()| module.into())?
    }

    fn PyModule_FromDefAndSpec2(definition: *mut ModuleSpec, spec: Obj, _version: c_int) -> Obj {
        (*PyModuleDef_Init(definition).cast::<ModuleSpec>()).create(&spec)?
    }

    fn PyModule_ExecDef(module: Ref<Module>, definition: *mut ModuleSpec) { (*definition).execute(&module)? }
    fn PyModule_New(name: Name) -> Ref<Module> { Module::new(name.0.into())? }
    fn PyModule_NewObject(name: Obj) -> Ref<Module> { Module::new(name)? }
    fn PyModule_GetDict(module: Ref<Module>) -> P { address(&module.dict()) }
    fn PyModule_GetDef(module: Ref<Module>) -> *mut () { module.c_definition.get() }
    fn PyModule_GetState(module: Ref<Module>) -> *mut () { module.c_state.get() }
    fn PyModule_GetNameObject(module: Obj) -> Ref<Str> { name_of(&module)? }
    fn PyModule_GetName(module: Obj) -> *const u8 { name_of(&module)?.as_str()?.as_ptr() }
    fn PyModule_SetDocString(module: Obj, doc: &str) { module.set_attr(name!("__doc__"), &doc.into_obj())? }
    fn PyModule_AddFunctions(module: Obj, functions: *const MethodDef) { add_functions(&module, &name_of(&module)?, functions)? }
    fn PyModule_AddObjectRef(module: Obj, name: Name, value: Stored) { add(&module, name, value.0)? }
    fn PyModule_AddIntConstant(module: Obj, name: Name, value: i64) { add(&module, name, value)? }
    fn PyModule_AddStringConstant(module: Obj, name: Name, value: Name) { add(&module, name, value.0)? }
    fn PyUnstable_Module_SetGIL(_module: P, _choice: P) {}

    fn PyModule_GetFilenameObject(module: Ref<Module>) -> Obj {
        module.dict().get_name(name!("__file__")).ok_or_else(|| error!(SystemError, "module filename missing"))?
    }

    fn PyModule_Add(module: P, name: Chars, value: P) -> c_int {
        (PyModule_AddObjectRef(module, name, value), Py_DecRef(value)).0
    }

    fn PyModule_AddObject(module: Obj, name: Name, value: P) {
        add(&module, name, Stored::from_c(value)?.0).map(|()| Py_DecRef(value))?
    }

    fn PyModule_AddType(module: Obj, class: *mut CType) {
        crate::classes::ready(class)?;
        add(&module, Name((*class).class().short_name()), (*class).class())?
    }

    fn PyState_FindModule(definition: *mut ModuleSpec) -> P { (*definition).registered.get().map_or(null_mut(), |module| lend(&module).0) }
    fn PyState_AddModule(module: Obj, definition: *mut ModuleSpec) { (*definition).register(Some(module)) }
    fn PyState_RemoveModule(definition: *mut ModuleSpec) { (*definition).register(None) }
    fn PyModule_GetFilename(module: P) -> *const u8 { outcome(PyModule_GetFilenameObject(module))?.parse::<&str>()?.as_ptr() }
}
