//! Loads an extension module, and on the first occasion readies the runtime for C code.

use std::ffi::CString;
use std::sync::atomic::{AtomicBool, Ordering};

use krait_object::class::StaticType;
use krait_object::class::foreign::{self, Gateway, Hooks};
use krait_object::types::{Bool, BoundMethod, Slice};

use crate::api::modules::{Definition, Loading, ModuleSpec};
use crate::classes::{descriptors, instances, slots, view};
use crate::prelude::*;

pub const GATEWAY: Gateway = Gateway {
    create_module: create,
    execute_module: execute,
    datetime_capsule: crate::api::datetime::capsule,
    enter: || enter().map(|()| activate()),
    leave: thread_state::check,
};

static HOOKS: Hooks = Hooks {
    expose: crate::boundary::expose::expose,
    class_changed: view::class_changed,
    allocate: instances::allocate_for_runtime,
    is_sequence: |class| !class.has(flags::DICT) && c_type(class).slot(slots::SEQUENCE_ITEM) != 0,
    destroy: instances::destroy,
};

/// The modules that are initialised in a single phase, which happens once for each name and file.
#[derive(Default)]
struct Initialized(Guarded<Vec<(String, Obj)>>);

/// Prepares the classes that the other crates export, since C code uses them without asking.
macro_rules! prepare_exported {
    ($($class:ident)*) => {
        #[expect(improper_ctypes, reason = "these are Rust's own statics")]
        unsafe extern "C" {
            $(safe static $class: StaticType;)*
        }
        for class in [$(&$class),*] {
            class.class();
        }
    };
}

static IS_IN_USE: AtomicBool = AtomicBool::new(false);

/// Whether any C code may have used the API. This needs no lock.
#[inline(always)]
pub fn is_in_use() -> bool {
    IS_IN_USE.load(Ordering::Relaxed)
}

fn activate() {
    if !foreign::install(&HOOKS) {
        return;
    }
    IS_IN_USE.store(true, Ordering::SeqCst);
    descriptors::install();
    Object::class().with_descendants().iter().for_each(|class| view::class_changed(class, None));
    prepare_exported! {
        PyAsyncGen_Type PyByteArray_Type PyCFunction_Type PyCapsule_Type PyCell_Type PyClassMethodDescr_Type
        PyClassMethod_Type PyCode_Type PyComplex_Type PyContextVar_Type PyCoro_Type PyDictProxy_Type PyDict_Type
        PyEnum_Type PyFilter_Type PyFrame_Type PyFrozenSet_Type PyFunction_Type PyGen_Type PyGetSetDescr_Type
        PyInstanceMethod_Type PyListIter_Type PyList_Type PyMap_Type PyMemberDescr_Type PyMemoryView_Type
        PyMethodDescr_Type PyMethod_Type PyModuleDef_Type PyODict_Type PyProperty_Type PyRangeIter_Type PyRange_Type
        PyReversed_Type PySeqIter_Type PySet_Type PySlice_Type PyStaticMethod_Type PySuper_Type PyTraceBack_Type
        PyTupleIter_Type PyWrapperDescr_Type PyZip_Type Py_GenericAliasType _PyWeakref_RefType
        PyByteArrayIter_Type PyBytesIter_Type PyUnicodeIter_Type PyCallIter_Type PyListRevIter_Type PyLongRangeIter_Type
        PySetIter_Type PyDictKeys_Type PyDictValues_Type PyDictItems_Type PyDictIterKey_Type PyDictIterValue_Type
        PyDictIterItem_Type PyDictRevIterKey_Type PyDictRevIterValue_Type PyDictRevIterItem_Type PyContext_Type
        PyContextToken_Type _PyWeakref_ProxyType _PyWeakref_CallableProxyType
    }
    for class in exc::ALL {
        class.class();
    }
    for class in [Slice::class(), BoundMethod::class(), krait_vm::Code::class()] {
        c_type(class).flags |= c_flags::HAS_VALUES;
    }
    // Cython compares this size with its header's. No instance is ever allocated by it.
    c_type(Bool::class()).basic_size = 24;
    // Compiled code gives away references to these without counting them, as they are immortal in CPython.
    let empty = [Tuple::empty().into_obj(), Str::empty().into(), Bytes::new(b"").into()];
    for constant in empty.into_iter().chain((0..256).map(|code_point| Str::from_char(code_point).into())) {
        // SAFETY: each is an object that is never freed, and that the collector does not track.
        unsafe { make_immortal(constant.into_word().pointer()) };
    }
    crate::formats::link();
}

/// Words the system's complaint about a library.
fn explain(name: &Str, complaint: &str) -> String {
    match complaint.rsplit_once("undefined symbol: ").map(|(_, symbol)| symbol) {
        Some(symbol) if symbol.trim_start_matches('_').starts_with("Py") => {
            format!("cannot import '{name}': it needs {symbol}, a part of CPython that krait does not have")
        }
        _ => complaint.to_owned(),
    }
}

/// The initialisation function of a library. Every symbol is bound now, so a missing one cannot end a later call.
unsafe fn open(name: &Str, path: &Ref<Str>) -> PyResult<Result<unsafe extern "C" fn() -> P, String>> {
    let mut file = krait_builtins_text::fs_encode(path)?;
    if !file.contains(&b'/') {
        file.splice(..0, *b"./");
    }
    let mode = call_in("sys", name!("getdlopenflags"), &[]).and_then(|mode| mode.parse::<c_int>()).unwrap_or(0);
    let library =
        libc::dlopen(CString::new(file).unwrap_or_default().as_ptr(), mode & !libc::RTLD_LAZY | libc::RTLD_NOW);
    if library.is_null() {
        return Ok(Err(explain(name, &c_text(libc::dlerror()))));
    }
    let short = name.as_str()?.rsplit('.').next().unwrap_or_default();
    let symbol = match short.is_ascii() {
        true => format!("PyInit_{short}"),
        false => format!(
            "PyInitU_{}",
            String::from_utf8_lossy(&krait_builtins_text::encode(&Str::new(short), "punycode", "strict")?)
        ),
    };
    let function = libc::dlsym(library, CString::new(symbol.replace('-', "_")).unwrap_or_default().as_ptr());
    let missing = || format!("dynamic module does not define module export function ({symbol})");
    Ok(typed::<Option<_>>(function as Function).ok_or_else(missing))
}

fn create(spec: &Obj) -> PyResult<Obj> {
    let name = spec.get_attr(name!("name"))?.parse::<Ref<Str>>()?;
    let path = spec.get_attr(name!("origin"))?.parse::<Ref<Str>>()?;
    let (key, initialized) = (format!("{name}\0{path}"), &interpreter().state::<Initialized>().0);
    if let Some((_, module)) = initialized.borrow().iter().find(|(known, _)| *known == key) {
        return Ok(module.clone());
    }
    interpreter().audit("import", || (&name, &path, none(), none(), none()))?;
    enter()?;
    // A library's constructors may call the API before its initialisation function does.
    activate();
    // SAFETY: the program answers for the library that it imports.
    let initialize = match unsafe { open(&name, &path) }? {
        Ok(initialize) => initialize,
        Err(complaint) => {
            let details = [("name", name.into()), ("path", path.into())];
            return Err(exc::ImportError
                .class()
                .as_obj()
                .call_with_keywords(&[complaint.into_obj()], &details)?
                .parse()?);
        }
    };
    let loading = thread().state::<Loading>();
    let outer = loading.0.replace(Some(name.clone()));
    // SAFETY: this is a module's initialisation function, and the lock is held.
    let result = unsafe { outcome(initialize()) };
    loading.0.set(outer);
    let result = result.and_then(|result| thread_state::check().map(|()| result))?;
    if result.is_a::<Definition>() {
        // SAFETY: only a `PyModuleDef` has that class.
        return unsafe { (*result.word().pointer().cast::<ModuleSpec>()).create(spec) };
    }
    let definition = result.cast::<Module>().and_then(|module| definition_of(module));
    let definition =
        definition.ok_or_else(|| error!(SystemError, "initialization of {name} did not return an extension module"))?;
    definition.register(Some(result.clone()));
    result.set_attr(name!("__file__"), path.as_obj())?;
    initialized.borrow_mut().push((key, result.clone()));
    Ok(result)
}

fn definition_of(module: &Module) -> Option<&'static ModuleSpec> {
    // SAFETY: the field is null, or a definition, which an extension keeps for good.
    unsafe { module.c_definition.get().cast::<ModuleSpec>().as_ref() }
}

fn execute(module: &Obj) -> PyResult<()> {
    let unfinished = module.cast::<Module>().filter(|module| module.c_state.get().is_null());
    match unfinished.and_then(|module| Some((module, definition_of(module)?))) {
        // SAFETY: the module was made from this definition.
        Some((module, definition)) => enter().and_then(|()| unsafe { definition.execute(module) }),
        None => Ok(()),
    }
}
