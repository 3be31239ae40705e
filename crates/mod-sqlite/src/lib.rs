//! `_sqlite3`, the native half of `sqlite3`, on a bundled SQLite.
//!
//! Invariant: SQLite's own locks on a connection are off; `database::Database` makes threads take turns instead.

mod blob;
mod callbacks;
mod connection;
mod constants;
mod cursor;
mod database;
mod errors;
mod row;
mod statement;
mod values;

use std::cell::Cell;
use std::ffi::CString;

use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use self::connection::Connection;

pub static MODULES: &[ModuleDef] = &[ModuleDef { name: "_sqlite3", doc: "The SQLite database engine.", init }];

const PARSE_DECLTYPES: i32 = 1;
const PARSE_COLNAMES: i32 = 2;

struct State {
    adapters: Ref<Dict>,
    converters: Ref<Dict>,
    /// Whether an adapter has been registered for a type that SQLite stores as it is.
    adapts_plain_types: Cell<bool>,
    reports_callback_errors: Cell<bool>,
}

impl Default for State {
    fn default() -> Self {
        let (adapts_plain_types, reports_callback_errors) = Default::default();
        Self { adapters: Dict::new(), converters: Dict::new(), adapts_plain_types, reports_callback_errors }
    }
}

fn state() -> &'static State {
    interpreter().state()
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    // SAFETY: the call takes nothing, and may be repeated.
    if unsafe { ffi::sqlite3_initialize() } != ffi::SQLITE_OK {
        return Err(error!(ImportError, "SQLite could not be initialized"));
    }
    errors::add_classes(module)?;
    let constants = [constants::RESULT_CODES, constants::SWITCHES, constants::OTHERS];
    constants.into_iter().flatten().try_for_each(|&(name, value)| module.set(name, value))?;
    module.set("PARSE_DECLTYPES", PARSE_DECLTYPES)?;
    module.set("PARSE_COLNAMES", PARSE_COLNAMES)?;
    module.set("LEGACY_TRANSACTION_CONTROL", -1)?;
    module.set("threadsafety", 3)?;
    module.set("sqlite_version", &*ffi::SQLITE_VERSION.to_string_lossy())?;
    module.set("adapters", &state().adapters)?;
    module.set("converters", &state().converters)?;
    module.add_class::<blob::Blob>()?;
    module.add_class::<Connection>()?;
    module.add_class::<cursor::Cursor>()?;
    module.add_class::<PrepareProtocol>()?;
    module.add_class::<row::Row>()?;
    module.add_functions::<Functions>()
}

fn c_string(text: impl Into<Vec<u8>>) -> PyResult<CString> {
    CString::new(text).map_err(|_| value_error!("embedded null character"))
}

/// The protocol that values are adapted to before they are stored.
#[py_class("sqlite3.PrepareProtocol")]
struct PrepareProtocol;

#[py_methods]
impl PrepareProtocol {
    fn __new__(_: &Type, _args: Args) -> Ref<Self> {
        Ref::new(Self)
    }
}

#[py_functions]
impl Functions {
    /// Open a database. The arguments are those of Connection, and go to the factory.
    fn connect(args: Args) -> PyResult<Obj> {
        if (2..=8).contains(&args.values().len()) {
            connection::warn_of_positional("sqlite3.connect")?;
        }
        let named = args.keywords().iter().find(|(name, _)| name.eq_str("factory")).map(|(_, factory)| factory);
        args.values().get(5).or(named).unwrap_or(Connection::class().as_obj()).call_args(args)
    }

    /// Whether the text ends with a complete SQL statement.
    fn complete_statement(#[arg(named)] statement: &str) -> PyResult<bool> {
        // SAFETY: the C string lasts for the call.
        Ok(unsafe { ffi::sqlite3_complete(c_string(statement)?.as_ptr()) } != 0)
    }

    /// Name the function that turns a type's values into something SQLite can store.
    fn register_adapter(#[arg(name = "type")] class: Obj, adapter: Obj) -> PyResult<()> {
        if class.cast::<Type>().is_some_and(|class| values::is_plain(class)) {
            state().adapts_plain_types.set(true);
        }
        state().adapters.set((class, PrepareProtocol::class()).into_obj(), adapter)
    }

    /// Name the function that turns the bytes of a column type into a value.
    fn register_converter(typename: &Ref<Str>, converter: Obj) -> PyResult<()> {
        state().converters.set(typename.as_obj().call_method(name!("upper"), &[])?, converter)
    }

    /// Choose whether exceptions in callbacks are reported or dropped.
    fn enable_callback_tracebacks(enable: i32) {
        state().reports_callback_errors.set(enable != 0);
    }

    /// The object, adapted to a protocol, or else alt.
    fn adapt(obj: &Obj, proto: Option<&Obj>, alt: Option<Obj>) -> PyResult<Obj> {
        let adapted = values::adapt(obj, proto.unwrap_or(PrepareProtocol::class().as_obj()))?;
        adapted.or(alt).ok_or_else(|| errors::misuse("can't adapt"))
    }
}
