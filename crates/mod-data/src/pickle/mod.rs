//! The `_pickle` module.
//!
//! Invariant: the bytes written are a function of the value and the protocol, and any Python 3 can read them.

mod buffer;
mod globals;
mod input;
mod load;
mod memo;
mod opcode;
mod output;
mod pickler;
mod rebuild;
mod recalled;
mod reduce;
mod save;
mod unpickler;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use self::input::Input;
use self::pickler::Pickler;
use self::recalled::Recalled;
use self::unpickler::Unpickler;

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_pickle", doc: "The fast implementation of pickle.", init };

const HIGHEST_PROTOCOL: u8 = 5;

#[derive(Default)]
struct Errors {
    base: Field<Option<Ref<Type>>>,
    pickling: Field<Option<Ref<Type>>>,
    unpickling: Field<Option<Ref<Type>>>,
}

/// Two tables of `copyreg`, which are looked up once.
#[derive(Default)]
struct Tables {
    dispatch: Field<Option<Obj>>,
    extensions: Field<Option<Obj>>,
}

fn copyreg_table(place: fn(&Tables) -> &Field<Option<Obj>>, name: &Ref<Str>) -> PyResult<Obj> {
    let place = place(interpreter().state());
    let look_up = || interpreter().import_from("copyreg", name).inspect(|table| place.set(Some(table.clone())));
    place.get().map_or_else(look_up, Ok)
}

fn pickling_error(message: impl Into<String>) -> Exc {
    crate::raise(&interpreter().state::<Errors>().pickling, message.into())
}

fn unpickling_error(message: impl Into<String>) -> Exc {
    crate::raise(&interpreter().state::<Errors>().unpickling, message.into())
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    let errors = interpreter().state::<Errors>();
    let base = crate::add_error(module, &errors.base, "_pickle.PickleError", exc::Exception.class())?;
    crate::add_error(module, &errors.pickling, "_pickle.PicklingError", &base)?;
    crate::add_error(module, &errors.unpickling, "_pickle.UnpicklingError", &base)?;
    module.add_class::<buffer::PickleBuffer>()?;
    module.add_class::<Pickler>()?;
    module.add_class::<Unpickler>()?;
    module.add_functions::<Functions>()
}

/// Marks a pickler or an unpickler as busy while `work` runs, since neither can be used from its own hooks.
fn exclusively<T>(busy: &std::cell::Cell<bool>, class: &str, work: impl FnOnce() -> PyResult<T>) -> PyResult<T> {
    if busy.replace(true) {
        return Err(error!(RuntimeError, "{class} object is already used"));
    }
    let result = work();
    busy.set(false);
    result
}

#[py_functions]
impl Functions {
    /// Write the pickle of obj to a binary file.
    fn dump(
        #[arg(named)] obj: &Obj,
        file: &Obj,
        #[arg(none)] protocol: Option<i64>,
        #[arg(keyword, default = true)] fix_imports: bool,
        #[arg(none)] buffer_callback: Option<Obj>,
    ) -> PyResult<()> {
        let settings = pickler::Settings::new(Some(file), protocol, fix_imports, buffer_callback)?;
        save::Saver::new(settings, memo::Memo::new()).dump(obj).map(drop)
    }

    /// Return the pickle of obj.
    fn dumps(
        #[arg(named)] obj: &Obj,
        #[arg(none)] protocol: Option<i64>,
        #[arg(keyword, default = true)] fix_imports: bool,
        #[arg(none)] buffer_callback: Option<Obj>,
    ) -> PyResult<Ref<Bytes>> {
        let settings = pickler::Settings::new(None, protocol, fix_imports, buffer_callback)?;
        Bytes::new_of(Bytes::class(), &save::Saver::new(settings, memo::Memo::new()).dump(obj)?)
    }

    /// Read one pickle from a binary file, and return its value.
    fn load(
        #[arg(named)] file: &Obj,
        #[arg(keyword, default = true)] fix_imports: bool,
        #[arg(default = "ASCII")] encoding: &str,
        #[arg(default = "strict")] errors: &str,
        #[arg(none)] buffers: Option<&Obj>,
    ) -> PyResult<Obj> {
        let settings = unpickler::Settings::new(fix_imports, encoding, errors, buffers)?;
        load::Loader::new(Input::of_file(file)?, settings, Recalled::new(), None).load()
    }

    /// Return the value of the pickle that data starts with.
    fn loads(
        data: &Obj,
        #[arg(keyword, default = true)] fix_imports: bool,
        #[arg(default = "ASCII")] encoding: &str,
        #[arg(default = "strict")] errors: &str,
        #[arg(none)] buffers: Option<&Obj>,
    ) -> PyResult<Obj> {
        let settings = unpickler::Settings::new(fix_imports, encoding, errors, buffers)?;
        load::Loader::new(Input::of_bytes(Buffer::of(data)?), settings, Recalled::new(), None).load()
    }
}
