//! `_pickle.Pickler`.
//!
//! Invariant: the memo lasts from one `dump` to the next, and hooks are looked up afresh for each.

use std::cell::Cell;

use krait_object::prelude::*;

use super::memo::Memo;
use super::save::Saver;
use super::{HIGHEST_PROTOCOL, exclusively, pickling_error};

#[derive(Clone, Trace)]
pub(super) struct Settings {
    /// The file's method, or `None` to collect the bytes.
    pub write: Option<Obj>,
    pub buffer_callback: Option<Obj>,
    pub protocol: u8,
    pub fix_imports: bool,
}

impl Settings {
    pub fn new(
        file: Option<&Obj>,
        protocol: Option<i64>,
        fix_imports: bool,
        buffer_callback: Option<Obj>,
    ) -> PyResult<Self> {
        let protocol = match protocol {
            None | Some(..0) => HIGHEST_PROTOCOL,
            Some(low) if low <= HIGHEST_PROTOCOL.into() => low as u8,
            Some(_) => return Err(value_error!("pickle protocol must be <= {HIGHEST_PROTOCOL}")),
        };
        let write = file.map(|file| {
            file.find_attr(name!("write"))?.ok_or_else(|| type_error!("file must have a 'write' attribute"))
        });
        if buffer_callback.is_some() && protocol < 5 {
            return Err(value_error!("buffer_callback needs protocol >= 5"));
        }
        Ok(Self { write: write.transpose()?, buffer_callback, protocol, fix_imports: fix_imports && protocol < 3 })
    }
}

/// Writes pickles to a binary file.
#[py_class("_pickle.Pickler", subclassable, dict)]
pub(super) struct Pickler {
    settings: Field<Option<Settings>>,
    memo: Field<Ref<Memo>>,
    /// Only shown: the protocol decides what is written.
    bin: Cell<i32>,
    fast: Cell<i32>,
    busy: Cell<bool>,
}

/// The method `name` of `object`, unless it is the native default.
pub(super) fn hook(object: &Obj, name: &Ref<Str>) -> PyResult<Option<Obj>> {
    Ok(object
        .find_attr(name)?
        .filter(|method| !method.cast::<NativeFunction>().is_some_and(|native| native.receiver.is(object))))
}

#[py_methods]
impl Pickler {
    fn __new__(cls: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(
            cls,
            Self {
                settings: Field::default(),
                memo: Field::new(Memo::new()),
                bin: Cell::new(0),
                fast: Cell::new(0),
                busy: Cell::new(false),
            },
        )
    }

    fn __init__(
        &self,
        #[arg(named)] file: &Obj,
        #[arg(none)] protocol: Option<i64>,
        #[arg(default = true)] fix_imports: bool,
        #[arg(none)] buffer_callback: Option<Obj>,
    ) -> PyResult<()> {
        let settings =
            exclusively(&self.busy, "Pickler", || Settings::new(Some(file), protocol, fix_imports, buffer_callback))?;
        self.bin.set((settings.protocol > 0).into());
        self.settings.set(Some(settings));
        self.memo.set(Memo::new());
        Ok(())
    }

    /// Write the pickle of obj.
    fn dump(this: &Ref<Self>, obj: &Obj) -> PyResult<()> {
        let uninitialized = || {
            pickling_error(format!("Pickler.__init__() was not called by {}.__init__()", this.as_obj().class().name()))
        };
        let mut saver = Saver::new(this.settings.get().ok_or_else(uninitialized)?, this.memo.get());
        saver.persistent_id = hook(this.as_obj(), name!("persistent_id"))?;
        saver.reducer_override = this.as_obj().find_attr(name!("reducer_override"))?;
        saver.dispatch_table = this.as_obj().find_attr(name!("dispatch_table"))?;
        saver.without_memo = this.fast.get() != 0;
        exclusively(&this.busy, "Pickler", || saver.dump(obj).map(drop))
    }

    /// Forget the objects that have been written, so that they are written in full again.
    fn clear_memo(&self) {
        self.memo.get().clear();
    }

    /// Return None; override it to return a reference that is written in place of obj.
    fn persistent_id(_this: &Obj, #[arg(name = "obj")] _obj: &Obj) {}

    #[py(getter)]
    fn bin(&self) -> i32 {
        self.bin.get()
    }

    #[py(setter)]
    fn set_bin(&self, bin: Option<i32>) -> PyResult<()> {
        numeric(bin).map(|bin| self.bin.set(bin))
    }

    #[py(getter)]
    fn fast(&self) -> i32 {
        self.fast.get()
    }

    #[py(setter)]
    fn set_fast(&self, fast: Option<i32>) -> PyResult<()> {
        numeric(fast).map(|fast| self.fast.set(fast))
    }

    /// The number and the object for the id of each object that has been written.
    #[py(getter)]
    fn memo(&self) -> Ref<Memo> {
        self.memo.get()
    }

    #[py(setter)]
    fn set_memo(&self, memo: Option<&Obj>) -> PyResult<()> {
        Memo::from_object(memo.ok_or_else(|| type_error!("attribute deletion is not supported"))?)
            .map(|memo| self.memo.set(memo))
    }
}

fn numeric(value: Option<i32>) -> PyResult<i32> {
    value.ok_or_else(|| type_error!("can't delete numeric/char attribute"))
}
