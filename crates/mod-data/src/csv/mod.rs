//! The `_csv` module.
//!
//! Invariant: a registered dialect is always a checked, immutable [`Dialect`].

mod dialect;
mod reader;
mod writer;

use std::cell::Cell;

use krait_object::prelude::*;

use self::dialect::{Dialect, QUOTINGS};
use self::reader::Reader;
use self::writer::Writer;

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_csv", doc: "Reads and writes comma-separated values.", init };

struct State {
    error: Field<Option<Ref<Type>>>,
    dialects: Ref<Dict>,
    field_limit: Cell<isize>,
}

impl Default for State {
    fn default() -> Self {
        Self { error: Field::default(), dialects: Dict::new(), field_limit: Cell::new(128 << 10) }
    }
}

fn state() -> &'static State {
    interpreter().state()
}

fn csv_error(message: impl Into<String>) -> Exc {
    crate::raise(&state().error, message.into())
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    crate::add_error(module, &state().error, "_csv.Error", exc::Exception.class())?;
    QUOTINGS.into_iter().try_for_each(|(name, quoting)| module.set(name, quoting as u8))?;
    module.set("_dialects", &state().dialects)?;
    module.set("Reader", Reader::class())?;
    module.set("Writer", Writer::class())?;
    module.add_class::<Dialect>()?;
    module.add_functions::<Functions>()
}

#[py_functions]
impl Functions {
    /// Return an iterator over the rows in an iterable of lines.
    fn reader(iterable: &Obj, dialect: Option<&Obj>, fmtparams: Keywords) -> PyResult<Ref<Reader>> {
        Ok(Reader::new(iterable.get_iter()?, Dialect::of(dialect, fmtparams)?))
    }

    /// Return an object that writes rows to a file.
    fn writer(fileobj: &Obj, dialect: Option<&Obj>, fmtparams: Keywords) -> PyResult<Ref<Writer>> {
        let write = fileobj.find_attr(name!("write"))?.filter(Obj::is_callable);
        let write = write.ok_or_else(|| type_error!("argument 1 must have a \"write\" method"))?;
        Ok(Ref::new(Writer { write, dialect: Dialect::of(dialect, fmtparams)? }))
    }

    /// Give a dialect a name.
    fn register_dialect(name: &Obj, dialect: Option<&Obj>, fmtparams: Keywords) -> PyResult<()> {
        let name = name.cast::<Str>().ok_or_else(|| type_error!("dialect name must be a string"))?;
        state().dialects.set(name.to_obj(), Dialect::of(dialect, fmtparams)?.into())
    }

    /// Forget the dialect with this name.
    fn unregister_dialect(#[arg(named)] name: &Obj) -> PyResult<()> {
        state().dialects.remove(name)?.map(drop).ok_or_else(|| csv_error("unknown dialect"))
    }

    /// Return the dialect with this name.
    fn get_dialect(#[arg(named)] name: &Obj) -> PyResult<Obj> {
        state().dialects.get(name)?.ok_or_else(|| csv_error("unknown dialect"))
    }

    /// Return the names of the dialects.
    fn list_dialects() -> PyResult<Vec<Obj>> {
        state().dialects.as_obj().to_vec()
    }

    /// Return the limit on a field's length, and set a new one if it is given.
    fn field_size_limit(#[arg(named)] new_limit: Option<&Obj>) -> PyResult<isize> {
        match new_limit {
            None => Ok(state().field_limit.get()),
            Some(limit) if limit.class().is_exactly::<Int>() => Ok(state().field_limit.replace(limit.parse()?)),
            Some(_) => Err(type_error!("limit must be an integer")),
        }
    }
}
