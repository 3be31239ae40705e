//! `_pickle.Unpickler`.
//!
//! Invariant: the memo lasts from one `load` to the next.

use std::borrow::Cow;
use std::cell::Cell;

use krait_object::prelude::*;

use super::input::{File, Input};
use super::load::Loader;
use super::recalled::Recalled;
use super::{exclusively, globals, unpickling_error};

#[derive(Clone, Trace)]
pub(super) struct Settings {
    pub fix_imports: bool,
    /// How the byte strings of Python 2 are decoded.
    pub encoding: Cow<'static, str>,
    pub errors: Cow<'static, str>,
    /// An iterator over the buffers that were passed out of band.
    pub buffers: Option<Obj>,
}

impl Settings {
    pub fn new(fix_imports: bool, encoding: &str, errors: &str, buffers: Option<&Obj>) -> PyResult<Self> {
        let keep = |name: &str, usual: &'static str| if name == usual { usual.into() } else { name.to_owned().into() };
        Ok(Self {
            fix_imports,
            encoding: keep(encoding, "ASCII"),
            errors: keep(errors, "strict"),
            buffers: buffers.map(Obj::get_iter).transpose()?,
        })
    }
}

#[derive(Clone, Trace)]
struct Source {
    file: File,
    settings: Settings,
}

pub(super) fn no_persistent_load() -> Exc {
    unpickling_error("A load persistent id instruction was encountered, but no persistent_load function was specified.")
}

/// Reads pickles from a binary file.
#[py_class("_pickle.Unpickler", subclassable, dict)]
pub(super) struct Unpickler {
    source: Field<Option<Source>>,
    memo: Field<Ref<Recalled>>,
    /// That of the pickle being read.
    pub protocol: Cell<u8>,
    busy: Cell<bool>,
}

#[py_methods]
impl Unpickler {
    fn __new__(cls: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(
            cls,
            Self {
                source: Field::default(),
                memo: Field::new(Recalled::new()),
                protocol: Cell::new(0),
                busy: Cell::new(false),
            },
        )
    }

    fn __init__(
        &self,
        #[arg(named)] file: &Obj,
        #[arg(keyword, default = true)] fix_imports: bool,
        #[arg(default = "ASCII")] encoding: &str,
        #[arg(default = "strict")] errors: &str,
        #[arg(none)] buffers: Option<&Obj>,
    ) -> PyResult<()> {
        let open =
            || Ok(Source { file: File::new(file)?, settings: Settings::new(fix_imports, encoding, errors, buffers)? });
        self.source.set(Some(exclusively(&self.busy, "Unpickler", open)?));
        self.memo.set(Recalled::new());
        Ok(())
    }

    /// Read the next pickle, and return its value.
    fn load(this: &Ref<Self>) -> PyResult<Obj> {
        let uninitialized = || {
            unpickling_error(format!(
                "Unpickler.__init__() was not called by {}.__init__()",
                this.as_obj().class().name()
            ))
        };
        let Source { file, settings } = this.source.get().ok_or_else(uninitialized)?;
        exclusively(&this.busy, "Unpickler", || {
            this.protocol.set(0);
            Loader::new(Input::new(file), settings, this.memo.get(), Some(this.clone())).load()
        })
    }

    /// Import a module and return an object from it; override it to restrict what a pickle may use.
    fn find_class(&self, module_name: Obj, global_name: Obj) -> PyResult<Obj> {
        globals::find(
            module_name,
            global_name,
            self.protocol.get(),
            self.source.get().is_some_and(|source| source.settings.fix_imports),
        )
    }

    /// Raise UnpicklingError; override it to return the object that a reference stands for.
    fn persistent_load(_this: &Obj, #[arg(name = "pid")] _pid: &Obj) -> PyResult<()> {
        Err(no_persistent_load())
    }

    /// The objects that have been read, by number.
    #[py(getter)]
    fn memo(&self) -> Ref<Recalled> {
        self.memo.get()
    }

    #[py(setter)]
    fn set_memo(&self, memo: Option<&Obj>) -> PyResult<()> {
        let memo = memo.ok_or_else(|| type_error!("attribute deletion is not supported"))?;
        Recalled::from_object(memo).map(|memo| self.memo.set(memo))
    }
}
