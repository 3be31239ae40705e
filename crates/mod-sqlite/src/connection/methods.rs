//! The methods and attributes of `Connection`.

use std::ffi::CString;
use std::ptr::null_mut;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use libsqlite3_sys as ffi;

use super::{Connection, LEVELS, kept, parse_autocommit, parse_level, transfer, warn_of_positional};
use crate::blob::Blob;
use crate::callbacks::{self, FunctionKind};
use crate::constants::SWITCHES;
use crate::cursor::Cursor;
use crate::database::Database;
use crate::errors::{Kind, misuse};
use crate::statement::Statement;
use crate::{c_string, values};

/// A compiled statement, which shows that its text is valid.
#[py_class("sqlite3.Statement", no_methods)]
struct Compiled(Statement);

fn parse_path(path: &Obj) -> PyResult<CString> {
    let path = match path.cast::<Str>().and_then(|path| path.as_ascii()) {
        Some(path) => path.into(),
        None => interpreter().import_from("os", name!("fsencode"))?.call1(path)?.parse::<&Bytes>()?.to_vec(),
    };
    CString::new::<Vec<u8>>(path).map_err(|_| value_error!("embedded null byte"))
}

/// Warns if any of the first parameters, which are to become positional-only, was given by name.
fn warn_of_names(args: Args, method: &str, names: &[&str]) -> PyResult<()> {
    if args.values().len() >= names.len() {
        return Ok(());
    }
    let (plural, listed) = match names {
        [first, second, third] => ("s", format!("'{first}', '{second}' and '{third}'")),
        _ => ("", format!("'{}'", names.concat())),
    };
    let message = format!(
        "Passing keyword argument{plural} {listed} to _sqlite3.Connection.{method}() is deprecated. Parameter{plural} \
         {listed} will become positional-only in Python 3.15."
    );
    interpreter().warn(&exc::DeprecationWarning, &message)
}

impl Connection {
    fn new_cursor(this: &Ref<Self>, factory: Option<&Obj>) -> PyResult<Ref<Cursor>> {
        this.check_thread().and_then(|()| this.check_open())?;
        let cursor = match factory {
            None => Cursor::of(this)?,
            Some(factory) => (factory.call1(this.as_obj())?.downcast())
                .map_err(|other| type_error!("factory must return a cursor, not {}", other.class().name()))?,
        };
        Some(this.row_factory.get())
            .filter(|factory| !factory.is_none())
            .into_iter()
            .for_each(|factory| cursor.row_factory.set(factory));
        Ok(cursor)
    }

    /// Reads a switch, after changing it unless `new` is negative.
    fn switch(&self, op: i32, new: i32) -> PyResult<bool> {
        let (session, mut state) = (self.session()?, 0);
        if !SWITCHES.iter().any(|&(_, known)| known == op) {
            return Err(value_error!("unknown config 'op': {op}"));
        }
        // SAFETY: the handle is open, and every listed option takes these two arguments.
        session.check(unsafe { ffi::sqlite3_db_config(session.raw(), op, new, &raw mut state) }).map(|()| state != 0)
    }
}

#[py_methods]
impl Connection {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        &self,
        #[arg(named)] database: &Obj,
        #[arg(default = 5.0)] timeout: f64,
        #[arg(default = 0)] detect_types: i32,
        isolation_level: Option<&Obj>,
        #[arg(default = true)] check_same_thread: bool,
        #[arg(name = "factory")] _factory: Option<&Obj>,
        #[arg(default = 128)] cached_statements: i32,
        #[arg(default = false)] uri: bool,
        #[arg(keyword)] autocommit: Option<&Obj>,
        #[arg(raw)] args: Args,
    ) -> PyResult<()> {
        if args.values().len() > 1 {
            warn_of_positional("_sqlite3.Connection")?;
        }
        let level = isolation_level.map_or(Ok(Some(LEVELS[0])), parse_level)?;
        let (autocommit, path) = (autocommit.map_or(Ok(None), parse_autocommit)?, parse_path(database)?);
        interpreter().audit("sqlite3.connect", || (database,))?;
        self.shut(false)?;
        self.database.set(None);
        self.database.set(Some(Database::open(&path, uri, timeout)?));
        self.cache.borrow_mut().capacity = cached_statements.max(0) as usize;
        self.detect_types.set(detect_types);
        self.level.set(level);
        self.autocommit.set(autocommit);
        self.owner.set(check_same_thread.then(|| thread().ident.get()));
        self.row_factory.set(none());
        self.text_factory.set(Str::class().to_obj());
        if autocommit == Some(false) { self.session()?.execute(c"BEGIN") } else { Ok(()) }
    }

    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        if this.database.get().is_none_or(|database| database.is_closed()) {
            return Ok(());
        }
        let warned =
            interpreter().warn(&exc::ResourceWarning, &format!("unclosed database in {}", this.as_obj().repr()?));
        this.shut(true).and(warned)
    }

    fn __call__(&self, sql: Option<&str>) -> PyResult<Ref<Compiled>> {
        let session = self.session()?;
        let sql = sql.ok_or_else(|| type_error!("function takes exactly 1 argument (0 given)"))?;
        Ok(Ref::new(Compiled(Statement::compile(&session, sql)?)))
    }

    #[py(getter)]
    fn __text_signature__(&self) -> &'static str {
        "(sql, /)"
    }

    fn __enter__(this: Ref<Self>) -> PyResult<Ref<Self>> {
        this.check_open().map(|()| this)
    }

    fn __exit__(&self, #[arg(name = "type")] class: &Obj, value: &Obj, traceback: &Obj) -> PyResult<bool> {
        if [class, value, traceback].iter().all(|part| part.is_none()) {
            self.commit().map_err(|error| match self.rollback() {
                Ok(()) => error,
                Err(later) => later.with_context(error),
            })?;
        } else {
            self.rollback()?;
        }
        Ok(false)
    }

    /// Close the database, without committing.
    fn close(&self) -> PyResult<()> {
        self.check_thread()?;
        self.database().and_then(|_| self.shut(true))
    }

    /// Commit the transaction, if there is one.
    fn commit(&self) -> PyResult<()> {
        self.end_transaction(&self.session()?, c"COMMIT")
    }

    /// Undo the transaction, if there is one.
    fn rollback(&self) -> PyResult<()> {
        self.end_transaction(&self.session()?, c"ROLLBACK")
    }

    /// A new cursor.
    fn cursor(this: &Ref<Self>, #[arg(named)] factory: Option<&Obj>) -> PyResult<Ref<Cursor>> {
        Self::new_cursor(this, factory)
    }

    /// Run one statement on a new cursor.
    fn execute(this: &Ref<Self>, sql: &str, parameters: Option<Obj>) -> PyResult<Ref<Cursor>> {
        let cursor = Self::new_cursor(this, None)?;
        cursor.run(sql, &parameters.unwrap_or_else(|| Tuple::empty().into()), false).map(|()| cursor)
    }

    /// Run one statement for each set of parameters, on a new cursor.
    fn executemany(this: &Ref<Self>, sql: &str, parameters: &Obj) -> PyResult<Ref<Cursor>> {
        let cursor = Self::new_cursor(this, None)?;
        cursor.run(sql, parameters, true).map(|()| cursor)
    }

    /// Run any number of statements on a new cursor.
    fn executescript(this: &Ref<Self>, sql_script: &str) -> PyResult<Ref<Cursor>> {
        let cursor = Self::new_cursor(this, None)?;
        cursor.run_script(sql_script).map(|()| cursor)
    }

    /// Open one stored value for reading and writing in place.
    fn blobopen(
        this: &Ref<Self>,
        table: &str,
        column: &str,
        rowid: i64,
        #[arg(keyword, default = false)] readonly: bool,
        #[arg(default = "main")] name: &str,
    ) -> PyResult<Ref<Blob>> {
        let blob = Blob::open(this, [name, table, column], rowid, readonly)?;
        let mut blobs = this.blobs.borrow_mut();
        if blobs.len() == blobs.capacity() {
            blobs.retain(|blob| blob.strong_count() > 0);
        }
        blobs.push(Rc::downgrade(&blob.handle));
        Ok(blob)
    }

    /// Define an SQL function.
    fn create_function(
        &self,
        #[arg(named)] name: &str,
        narg: i32,
        func: &Obj,
        #[arg(keyword, default = false)] deterministic: bool,
        #[arg(raw)] args: Args,
    ) -> PyResult<()> {
        warn_of_names(args, "create_function", &["name", "narg", "func"])?;
        callbacks::set_function(
            self,
            FunctionKind::Scalar { is_deterministic: deterministic },
            name,
            ("narg", narg),
            func,
        )
    }

    /// Define an SQL aggregate, by a class with step() and finalize().
    fn create_aggregate(
        &self,
        #[arg(named)] name: &str,
        n_arg: i32,
        aggregate_class: &Obj,
        #[arg(raw)] args: Args,
    ) -> PyResult<()> {
        warn_of_names(args, "create_aggregate", &["name", "n_arg", "aggregate_class"])?;
        callbacks::set_function(self, FunctionKind::Aggregate, name, ("n_arg", n_arg), aggregate_class)
    }

    /// Define an SQL window function, by a class that also has value() and inverse(). None removes it.
    fn create_window_function(&self, name: &str, num_params: i32, aggregate_class: &Obj) -> PyResult<()> {
        callbacks::set_function(self, FunctionKind::Window, name, ("num_params", num_params), aggregate_class)
    }

    /// Define an order of texts. None removes it.
    fn create_collation(&self, name: &str, callback: &Obj) -> PyResult<()> {
        callbacks::set_collation(self, name, callback)
    }

    /// Name the function that allows or denies each access.
    fn set_authorizer(&self, #[arg(named)] authorizer_callback: &Obj, #[arg(raw)] args: Args) -> PyResult<()> {
        warn_of_names(args, "set_authorizer", &["authorizer_callback"])?;
        callbacks::set_authorizer(self, authorizer_callback)
    }

    /// Name a function to call every n instructions. A true result stops the statement.
    fn set_progress_handler(
        &self,
        #[arg(named)] progress_handler: &Obj,
        n: i32,
        #[arg(raw)] args: Args,
    ) -> PyResult<()> {
        warn_of_names(args, "set_progress_handler", &["progress_handler"])?;
        callbacks::set_progress_handler(self, progress_handler, n)
    }

    /// Name a function to call with the text of each statement.
    fn set_trace_callback(&self, #[arg(named)] trace_callback: &Obj, #[arg(raw)] args: Args) -> PyResult<()> {
        warn_of_names(args, "set_trace_callback", &["trace_callback"])?;
        callbacks::set_tracer(self, trace_callback)
    }

    /// Stop the running statement. Any thread may call this.
    fn interrupt(&self) -> PyResult<()> {
        self.check_open().and_then(|()| self.database()).map(|database| database.interrupt())
    }

    /// An iterator over SQL that would rebuild the database.
    fn iterdump(this: &Ref<Self>, #[arg(keyword, none)] filter: Option<Obj>) -> PyResult<Obj> {
        this.check_open()?;
        let dump = interpreter().import_from("sqlite3.dump", name!("_iterdump"))?;
        dump.call_with_keywords(&[this.to_obj()], &[("filter", filter.into_obj())])
    }

    /// Copy the database to another connection, some pages at a time.
    fn backup(
        &self,
        #[arg(named)] target: &Self,
        #[arg(keyword, default = -1)] pages: i32,
        #[arg(none)] progress: Option<&Obj>,
        #[arg(default = "main")] name: &str,
        #[arg(default = 0.25)] sleep: f64,
    ) -> PyResult<()> {
        self.check_thread()?;
        // Two threads that copy in opposite directions must take their turns in the same order.
        let (source, destination) = if std::ptr::from_ref(self) < target {
            (self.session()?, target.session_on_any_thread()?)
        } else {
            let destination = target.session_on_any_thread()?;
            (self.session()?, destination)
        };
        if std::ptr::eq(self, target) {
            return Err(value_error!("target cannot be the same connection instance"));
        }
        if progress.is_some_and(|progress| !progress.is_callable()) {
            return Err(type_error!("progress argument must be a callable"));
        }
        transfer::backup(&source, &destination, name, pages, progress, sleep)
    }

    /// The bytes that the database would have as a file.
    fn serialize(&self, #[arg(keyword, default = "main")] name: &str) -> PyResult<Obj> {
        transfer::serialize(&self.session()?, name)
    }

    /// Replace the database by one in memory, made from the bytes of a file.
    fn deserialize(&self, data: Buffer, #[arg(keyword, default = "main")] name: &str) -> PyResult<()> {
        transfer::deserialize(&self.session()?, name, &data)
    }

    /// Change a limit, and return what it was.
    fn setlimit(&self, category: i32, limit: i32) -> PyResult<i32> {
        Some(self.session()?.limit(category, limit))
            .filter(|&old| old >= 0)
            .ok_or_else(|| misuse("'category' is out of bounds"))
    }

    /// A limit.
    fn getlimit(&self, category: i32) -> PyResult<i32> {
        self.setlimit(category, -1)
    }

    /// Turn an option on or off.
    fn setconfig(&self, op: i32, #[arg(default = true)] enable: bool) -> PyResult<()> {
        if self.switch(op, enable.into())? == enable {
            Ok(())
        } else {
            Err(Kind::Operational.raise("Unable to set config"))
        }
    }

    /// Whether an option is on.
    fn getconfig(&self, op: i32) -> PyResult<bool> {
        self.switch(op, -1)
    }

    /// Allow or forbid loading SQLite's extensions.
    fn enable_load_extension(&self, enable: bool) -> PyResult<()> {
        let session = self.session()?;
        // SAFETY: the handle is open.
        session.check(unsafe { ffi::sqlite3_enable_load_extension(session.raw(), enable.into()) })
    }

    /// Load an extension of SQLite's from a shared library.
    fn load_extension(&self, name: &str, #[arg(keyword, none)] entrypoint: Option<&str>) -> PyResult<()> {
        let (session, name, entry) = (self.session()?, c_string(name)?, entrypoint.map(c_string).transpose()?);
        let (entry, mut message) = (entry.as_ref().map_or(std::ptr::null(), |entry| entry.as_ptr()), null_mut());
        // SAFETY: the handle is open, the names are C strings or null, and the message is ours to free.
        unsafe {
            if session.call(|| ffi::sqlite3_load_extension(session.raw(), name.as_ptr(), entry, &mut message))
                == ffi::SQLITE_OK
            {
                return Ok(());
            }
            let error =
                Kind::Operational.raise(&*String::from_utf8_lossy(values::lent_text(message).unwrap_or_default()));
            ffi::sqlite3_free(message.cast());
            Err(error)
        }
    }

    #[py(getter)]
    fn isolation_level(&self) -> PyResult<Option<&'static str>> {
        self.check_open().map(|()| self.level.get().map(|(name, _)| name))
    }

    #[py(setter)]
    fn set_isolation_level(&self, level: Option<&Obj>) -> PyResult<()> {
        self.level.set(parse_level(level.ok_or_else(|| error!(AttributeError, "cannot delete attribute"))?)?);
        if self.level.get().is_none() { self.commit() } else { Ok(()) }
    }

    #[py(getter)]
    fn autocommit(&self) -> PyResult<Obj> {
        self.session().map(|_| self.autocommit.get().map_or(Obj::int(-1), Obj::bool))
    }

    #[py(setter)]
    fn set_autocommit(&self, mode: Option<&Obj>) -> PyResult<()> {
        let (mode, session) = (parse_autocommit(kept(mode, "autocommit")?)?, self.session()?);
        self.autocommit.set(mode);
        match (mode, session.is_in_transaction()) {
            (Some(true), true) => session.execute(c"COMMIT"),
            (Some(false), false) => session.execute(c"BEGIN"),
            _ => Ok(()),
        }
    }

    #[py(getter)]
    fn in_transaction(&self) -> PyResult<bool> {
        Ok(self.session_on_any_thread()?.is_in_transaction())
    }

    #[py(getter)]
    fn total_changes(&self) -> PyResult<i64> {
        // SAFETY: the handle is open.
        self.session_on_any_thread().map(|session| unsafe { ffi::sqlite3_total_changes64(session.raw()) })
    }

    #[py(getter)]
    fn row_factory(&self) -> Obj {
        self.row_factory.get()
    }

    #[py(setter)]
    fn set_row_factory(&self, factory: Option<Obj>) -> PyResult<()> {
        kept(factory, "row_factory").map(|factory| self.row_factory.set(factory))
    }

    #[py(getter)]
    fn text_factory(&self) -> Obj {
        self.text_factory.get()
    }

    #[py(setter)]
    fn set_text_factory(&self, factory: Option<Obj>) -> PyResult<()> {
        kept(factory, "text_factory").map(|factory| self.text_factory.set(factory))
    }

    #[py(constant, name = "Warning")]
    fn warning_class() -> Ref<Type> {
        Kind::Warning.class()
    }

    #[py(constant, name = "Error")]
    fn error_class() -> Ref<Type> {
        Kind::Error.class()
    }

    #[py(constant, name = "InterfaceError")]
    fn interface_class() -> Ref<Type> {
        Kind::Interface.class()
    }

    #[py(constant, name = "DatabaseError")]
    fn database_class() -> Ref<Type> {
        Kind::Database.class()
    }

    #[py(constant, name = "InternalError")]
    fn internal_class() -> Ref<Type> {
        Kind::Internal.class()
    }

    #[py(constant, name = "OperationalError")]
    fn operational_class() -> Ref<Type> {
        Kind::Operational.class()
    }

    #[py(constant, name = "ProgrammingError")]
    fn programming_class() -> Ref<Type> {
        Kind::Programming.class()
    }

    #[py(constant, name = "IntegrityError")]
    fn integrity_class() -> Ref<Type> {
        Kind::Integrity.class()
    }

    #[py(constant, name = "DataError")]
    fn data_class() -> Ref<Type> {
        Kind::Data.class()
    }

    #[py(constant, name = "NotSupportedError")]
    fn not_supported_class() -> Ref<Type> {
        Kind::NotSupported.class()
    }
}
