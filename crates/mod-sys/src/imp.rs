//! `_imp`: what importlib needs from the interpreter, and the library inside the binary.
#![forbid(unsafe_code)]

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_vm::Code;

pub const MODULE: ModuleDef = ModuleDef { name: "_imp", doc: "The interpreter's side of importlib.", init };

/// The modules that must be found before `sys.path` works, with their names in the library.
const ESSENTIAL: [(&str, &str); 4] = [
    ("_frozen_importlib", "importlib._bootstrap"),
    ("_frozen_importlib_external", "importlib._bootstrap_external"),
    ("_embedded_library", "_embedded_library"),
    ("zipimport", "zipimport"),
];

/// The library's examples of frozen modules.
const EXAMPLES: [&str; 5] = ["__hello__", "__phello__", "__phello__.ham", "__phello__.ham.eggs", "__phello__.spam"];

#[derive(Default)]
struct ExamplesAreHidden(Cell<bool>);

struct Frozen {
    original_name: &'static str,
    is_package: bool,
    file: krait_stdlib::File,
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Imp>()?;
    module.set("check_hash_based_pycs", "default")?;
    module.set("pyc_magic_number_token", u32::from_le_bytes(krait_bytecode::MAGIC_NUMBER))
}

pub fn native_modules() -> impl Iterator<Item = &'static ModuleDef> {
    interpreter().services.native_modules.iter().copied().flatten()
}

/// A new native module, not yet filled.
fn create(definition: &'static ModuleDef) -> PyResult<Ref<Module>> {
    let module = Module::new(Str::intern(definition.name).into())?;
    module.definition.set(Some(definition));
    module.set("__doc__", definition.doc).map(|()| module)
}

/// Makes a native module without importlib, and lists it in `sys.modules`.
pub fn load_native(name: &str) -> PyResult<Obj> {
    let module = create(
        native_modules()
            .find(|known| known.name == name)
            .ok_or_else(|| error!(ImportError, "no built-in module named {name}"))?,
    )?;
    Imp::exec_builtin(module.as_obj())?;
    interpreter().modules.set_str(name, &module).map(|()| module.into())
}

/// Each frozen module's name, and its name in the library.
fn frozen_names() -> impl Iterator<Item = (&'static str, &'static str)> {
    let examples = if interpreter().state::<ExamplesAreHidden>().0.get() { &[][..] } else { &EXAMPLES };
    ESSENTIAL.into_iter().chain(examples.iter().map(|&name| (name, name)))
}

impl Frozen {
    fn find(name: &str) -> Option<Self> {
        let (_, original_name) = frozen_names().find(|(frozen, _)| *frozen == name)?;
        let stem = original_name.replace('.', "/");
        let is_package = krait_stdlib::is_dir(&stem);
        let file = krait_stdlib::find(&(stem + if is_package { "/__init__.py" } else { ".py" }))?;
        Some(Self { original_name, is_package, file })
    }

    fn missing(name: &str) -> Exc {
        error!(ImportError, "No such frozen object named '{name}'")
    }
}

pub fn frozen_code(name: &str) -> PyResult<Ref<Code>> {
    let load = |frozen: Frozen| {
        Some(Code::from_embedded(frozen.file.code()?, &Str::new(&format!("<frozen {}>", frozen.original_name))))
    };
    Frozen::find(name).and_then(load).ok_or_else(|| Frozen::missing(name))
}

/// The lock that importlib holds while it makes a module's own lock.
#[derive(Default)]
struct ImportLock {
    owner: Cell<u64>,
    depth: Cell<usize>,
}

#[py_functions]
impl Imp {
    fn acquire_lock() {
        let lock = interpreter().state::<ImportLock>();
        while lock.depth.get() > 0 && lock.owner.get() != thread().ident.get() {
            krait_object::state::without_lock(|| std::thread::sleep(std::time::Duration::from_micros(50)));
        }
        lock.owner.set(thread().ident.get());
        lock.depth.set(lock.depth.get() + 1);
    }

    fn release_lock() -> PyResult<()> {
        let lock = interpreter().state::<ImportLock>();
        let depth = lock.depth.get().checked_sub(1).filter(|_| lock.owner.get() == thread().ident.get());
        depth.map(|depth| lock.depth.set(depth)).ok_or_else(|| error!(RuntimeError, "not holding the import lock"))
    }

    fn lock_held() -> bool {
        interpreter().state::<ImportLock>().depth.get() > 0
    }

    fn is_builtin(name: &Str) -> i32 {
        if name.eq_str("sys") || name.eq_str("builtins") {
            -1
        } else {
            native_modules().any(|known| name.eq_str(known.name)).into()
        }
    }

    fn create_builtin(spec: &Obj) -> PyResult<Option<Ref<Module>>> {
        let name = spec.get_attr(name!("name"))?.parse::<Ref<Str>>()?;
        native_modules().find(|known| name.eq_str(known.name)).map(create).transpose()
    }

    /// Fill a native module, the first time only.
    fn exec_builtin(module: &Obj) -> PyResult<i32> {
        let unfilled = module.cast::<Module>().and_then(|module| Some((module, module.definition.take()?)));
        unfilled.map_or(Ok(()), |(module, definition)| (definition.init)(module)).map(|()| 0)
    }

    fn is_frozen(name: &Str) -> bool {
        name.as_ascii().and_then(Frozen::find).is_some()
    }

    fn is_frozen_package(name: &str) -> PyResult<bool> {
        Frozen::find(name).map(|frozen| frozen.is_package).ok_or_else(|| Frozen::missing(name))
    }

    fn find_frozen(name: &Str, #[arg(keyword)] _withdata: Option<bool>) -> Option<((), bool, &'static str)> {
        Frozen::find(name.as_ascii()?).map(|frozen| ((), frozen.is_package, frozen.original_name))
    }

    /// Return a frozen module's code, or the code that data holds in marshal's format.
    fn get_frozen_object(name: &str, #[arg(none)] data: Option<Buffer>) -> PyResult<Obj> {
        let Some(data) = data else { return Ok(frozen_code(name)?.into()) };
        match interpreter().import_from("marshal", name!("loads"))?.call1(Bytes::new(&data).as_obj()) {
            Ok(code) if code.is_a::<Code>() => Ok(code),
            Ok(_) => Err(type_error!("frozen object '{name}' is not a code object")),
            Err(_) => Err(error!(ImportError, "Frozen object named '{name}' is invalid")),
        }
    }

    fn _frozen_module_names() -> Vec<&'static str> {
        frozen_names().map(|(name, _)| name).collect()
    }

    /// Given a negative number, hide the frozen modules that importing itself does not need.
    fn _override_frozen_modules_for_tests(choice: i32) {
        interpreter().state::<ExamplesAreHidden>().0.set(choice < 0);
    }

    /// The endings of extension modules.
    fn extension_suffixes() -> Vec<String> {
        vec![format!(".cpython-314-{}-linux-gnu.so", std::env::consts::ARCH), ".abi3.so".into(), ".so".into()]
    }

    fn create_dynamic(spec: &Obj, _file: Option<&Obj>) -> PyResult<Obj> {
        for attribute in [name!("name"), name!("origin")] {
            if spec.get_attr(attribute)?.parse::<&str>()?.contains('\0') {
                return Err(value_error!("embedded null character"));
            }
        }
        (interpreter().services.c_api.create_module)(spec)
    }

    fn exec_dynamic(module: &Obj) -> PyResult<i32> {
        (interpreter().services.c_api.execute_module)(module)?;
        Self::exec_builtin(module)
    }

    fn _fix_co_filename(code: &Code, path: &Ref<Str>) {
        if !code.filename.get().equals(path) {
            code.set_filename(path);
        }
    }

    fn source_hash(#[arg(named)] key: i64, source: Buffer) -> Ref<Bytes> {
        Bytes::new(&siphasher::sip::SipHasher13::new_with_keys(key as u64, 0).hash(&source).to_le_bytes())
    }

    /// Tell whether a path in the library is a file.
    fn _library_is_file(path: &Str) -> bool {
        path.as_ascii().and_then(krait_stdlib::find).is_some()
    }

    /// Tell whether a path in the library is a folder.
    fn _library_is_folder(path: &Str) -> bool {
        path.as_ascii().is_some_and(krait_stdlib::is_dir)
    }

    /// List the names in a folder of the library.
    fn _library_list(path: &str) -> Vec<&'static str> {
        krait_stdlib::list_dir(path)
    }

    /// Return the contents of a file in the library, or None.
    fn _library_data(path: &str) -> Option<Ref<Bytes>> {
        krait_stdlib::find(path).map(|file| Bytes::new(&file.contents()))
    }

    /// Return the compiled code of a module in the library, or None.
    fn _library_code(path: &str, filename: &Ref<Str>) -> Option<Ref<Code>> {
        let code = krait_stdlib::find(path)?.code()?;
        krait_stdlib::pages::will_read(code.image());
        Some(Code::from_embedded(code, filename))
    }
}
