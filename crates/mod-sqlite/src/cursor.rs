//! Cursors, which run statements and turn their rows into objects.
//!
//! Invariant: a cursor holds a statement only while that rests on a row that has not been handed out.

use std::cell::Cell;
use std::rc::Rc;

use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use crate::connection::Connection;
use crate::database::Session;
use crate::errors::{Kind, misuse};
use crate::statement::{Statement, check_length};
use crate::values::{self, lent_text, to_bytes};
use crate::{PARSE_COLNAMES, PARSE_DECLTYPES, c_string, state};

/// Runs statements, and iterates over their rows.
#[py_class("sqlite3.Cursor", subclassable, weakref)]
#[derive(Default)]
pub struct Cursor {
    connection: Field<Option<Ref<Connection>>>,
    pub description: Field<Obj>,
    pub row_factory: Field<Obj>,
    /// Each column's converter or `None`, if the connection detects types.
    converters: Field<Option<Ref<Tuple>>>,
    statement: Cell<Option<Rc<Statement>>>,
    last_row_id: Cell<Option<i64>>,
    row_count: Cell<i64>,
    batch_size: Cell<u32>,
    is_closed: Cell<bool>,
    is_busy: Cell<bool>,
}

impl Drop for Cursor {
    fn drop(&mut self) {
        self.abandon(None);
    }
}

fn recursive_use() -> Exc {
    misuse("Recursive use of cursors not allowed.")
}

fn size_of_batch(size: &Obj) -> PyResult<u32> {
    if size.to_clamped()? < 0 { Err(value_error!("Cannot convert negative int")) } else { size.parse() }
}

fn find_converter(name: &[u8]) -> PyResult<Option<Obj>> {
    state().converters.get(&values::decode(name)?.call_method(name!("upper"), &[])?)
}

impl Cursor {
    pub fn of(connection: &Ref<Connection>) -> PyResult<Ref<Self>> {
        let cursor = Ref::new(Self::default());
        cursor.__init__(connection.clone()).map(|()| cursor)
    }

    fn abandon(&self, session: Option<&Session>) {
        if let Some(statement) = self.statement.take() {
            statement.abandon(session);
        }
    }

    fn owner(&self) -> PyResult<Ref<Connection>> {
        self.connection.get().ok_or_else(|| misuse("Base Cursor.__init__ not called."))
    }

    /// Runs `work` in a session, during which callbacks cannot use this cursor.
    #[inline]
    fn exclusively<R>(&self, work: impl FnOnce(&Connection, &Session) -> PyResult<R>) -> PyResult<R> {
        let connection = self.owner()?;
        if self.is_closed.get() {
            return Err(misuse("Cannot operate on a closed cursor."));
        }
        let session = connection.session()?;
        if self.is_busy.replace(true) {
            return Err(recursive_use());
        }
        let result = work(&connection, &session);
        self.is_busy.set(false);
        result
    }

    /// Runs a statement once for each set of parameters, or with the one set given.
    pub fn run(&self, sql: &str, parameters: &Obj, many: bool) -> PyResult<()> {
        let result = self.exclusively(|connection, session| {
            let sets = many.then(|| parameters.iterate()).transpose()?;
            self.description.set(none());
            self.abandon(Some(session));
            let statement = connection.statement(session, sql)?;
            // SAFETY: the statement is alive or null.
            if many && unsafe { ffi::sqlite3_stmt_readonly(statement.raw) } != 0 {
                return Err(misuse("executemany() can only execute DML statements."));
            }
            self.row_count.set(if statement.changes_rows { 0 } else { -1 });
            if statement.changes_rows {
                connection.begin_implicitly(session)?;
            }
            let Some(sets) = sets else {
                self.start(connection, session, statement, parameters)?;
                // SAFETY: the handle is open.
                self.last_row_id.set(Some(unsafe { ffi::sqlite3_last_insert_rowid(session.raw()) }));
                return Ok(());
            };
            for parameters in sets {
                self.start(connection, session, statement.clone(), &parameters?)?;
                self.abandon(Some(session));
            }
            Ok(())
        });
        result.inspect_err(|_| self.row_count.set(-1))
    }

    fn start(
        &self,
        connection: &Connection,
        session: &Session,
        statement: Rc<Statement>,
        parameters: &Obj,
    ) -> PyResult<()> {
        statement.bind(session, parameters)?;
        // An adapter or an iterator may have closed the connection.
        connection.check_open()?;
        self.advance(session, statement.clone())?;
        self.describe(&statement, connection.detect_types.get()).inspect_err(|_| self.abandon(Some(session)))
    }

    fn advance(&self, session: &Session, statement: Rc<Statement>) -> PyResult<()> {
        if statement.step(session).inspect_err(|_| self.row_count.set(-1))? {
            self.statement.set(Some(statement));
        } else if statement.changes_rows {
            // SAFETY: the handle is open.
            self.row_count.set(self.row_count.get() + unsafe { ffi::sqlite3_changes64(session.raw()) });
        }
        Ok(())
    }

    /// Finds the columns' names and converters.
    fn describe(&self, statement: &Statement, detect: i32) -> PyResult<()> {
        let raw = statement.raw;
        // SAFETY: the statement is alive or null.
        let count = unsafe { ffi::sqlite3_column_count(raw) };
        if count == 0 {
            return Ok(());
        }
        // SAFETY: the statement is alive, and this thread does not run it while a name is in use.
        let name = |column| unsafe { lent_text(ffi::sqlite3_column_name(raw, column)) }.unwrap_or_default();
        // SAFETY: the statement is alive.
        let version = unsafe { ffi::sqlite3_stmt_status(raw, ffi::SQLITE_STMTSTATUS_REPREPARE, 0) };
        let bracket = |name: &[u8]| name.iter().position(|&byte| byte == b'[').filter(|_| detect & PARSE_COLNAMES != 0);
        let entry = |name: &[u8]| {
            let name = bracket(name).map_or(name, |end| name[..end].strip_suffix(b" ").unwrap_or(&name[..end]));
            Ok(Tuple::new([values::decode(name)?, none(), none(), none(), none(), none(), none()]).into())
        };
        let description = match statement.description.get() {
            Some((known, description)) if known == version => description,
            _ => Tuple::from_vec((0..count).map(name).map(entry).collect::<PyResult<_>>()?).into(),
        };
        statement.description.set(Some((version, description.clone())));
        self.description.set(description);
        let converter = |column| {
            let name = name(column);
            let end =
                bracket(name).and_then(|start| Some(start + name[start..].iter().position(|&byte| byte == b']')?));
            let named = end.and_then(|end| name[..end].rsplit(|&byte| byte == b'[').next());
            // SAFETY: as for the name.
            let declared = unsafe { lent_text(ffi::sqlite3_column_decltype(raw, column)) }
                .filter(|_| detect & PARSE_DECLTYPES != 0)
                .and_then(|declared| declared.split(|byte| b" (".contains(byte)).next());
            let found = [named, declared].into_iter().flatten().find_map(|name| find_converter(name).transpose());
            found.unwrap_or(Ok(none()))
        };
        let converters = (detect != 0).then(|| (0..count).map(converter).collect::<PyResult<_>>()).transpose()?;
        self.converters.set(converters.map(Tuple::from_vec));
        Ok(())
    }

    fn read_row(&self, connection: &Connection, statement: &Statement) -> PyResult<Obj> {
        let (raw, converters, factory) = (statement.raw, self.converters.get(), connection.text_factory.get());
        let text = |column: usize, text: &[u8]| match std::str::from_utf8(text) {
            _ if !factory.is(Str::class().as_obj()) => factory.call1(&to_bytes(text)?),
            Ok(text) => Ok(text.into_obj()),
            Err(_) => {
                // SAFETY: the statement is alive, and the name is copied at once.
                let name = unsafe { lent_text(ffi::sqlite3_column_name(raw, column as i32)) }.unwrap_or_default();
                let [name, text] = [name, text].map(String::from_utf8_lossy);
                Err(Kind::Operational.raise(format!("Could not decode to UTF-8 column '{name}' with text '{text}'")))
            }
        };
        // SAFETY: the statement rests on a row, and only this busy cursor can move it.
        let read = |column: usize| unsafe {
            let value = ffi::sqlite3_column_value(raw, column as i32);
            match converters.as_ref().and_then(|converters| converters.get(column)).filter(|found| !found.is_none()) {
                Some(_) if values::content(value).is_empty() => Ok(none()),
                Some(converter) => converter.call1(&to_bytes(values::content(value))?),
                None => values::load(value, |content| text(column, content)),
            }
        };
        // SAFETY: the statement is alive.
        let count = unsafe { ffi::sqlite3_data_count(raw) } as usize;
        if converters.is_some() || !factory.is(Str::class().as_obj()) {
            return Ok(Tuple::from_vec((0..count).map(read).collect::<PyResult<_>>()?).into());
        }
        // No Python code runs here, so the tuple can be filled in place.
        let mut outcome = Ok(());
        let row =
            Tuple::from_fn(count, |column| read(column).map_err(|error| outcome = Err(error)).unwrap_or_default());
        outcome.map(|()| row.into())
    }

    pub fn run_script(&self, script: &str) -> PyResult<()> {
        let text = c_string(script)?;
        self.exclusively(|connection, session| {
            check_length(session, script)?;
            connection.commit_implicitly(session)?;
            session.execute(&text)
        })
    }

    fn fetch(this: &Ref<Self>, most: usize) -> PyResult<Vec<Obj>> {
        this.exclusively(|_, _| Ok(()))?;
        std::iter::from_fn(|| Self::__next__(this).transpose()).take(most).collect()
    }
}

#[py_methods]
impl Cursor {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, connection: Ref<Connection>) -> PyResult<()> {
        if self.is_busy.get() {
            return Err(recursive_use());
        }
        connection.check_thread()?;
        self.abandon(None);
        self.connection.set(Some(connection));
        self.description.set(none());
        self.row_factory.set(none());
        self.last_row_id.set(None);
        self.row_count.set(-1);
        self.batch_size.set(1);
        Ok(())
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        let row = this.exclusively(|connection, session| {
            let Some(statement) = this.statement.take() else { return Ok(None) };
            // If the connection has been opened anew, the rows still come from the former database.
            let is_former = !Rc::ptr_eq(&statement.database, session.database());
            let former = is_former.then(|| statement.database.clone().enter(connection));
            let Some(session) = former.as_ref().map_or(Some(session), Option::as_ref) else { return Ok(None) };
            let row = this.read_row(connection, &statement);
            if row.is_ok() {
                this.advance(session, statement)?
            } else {
                this.statement.set(Some(statement))
            }
            row.map(Some)
        })?;
        let factory = this.row_factory.get();
        row.map(|row| if factory.is_none() { Ok(row) } else { factory.call2(this.as_obj(), &row) }).transpose()
    }

    /// Run one statement.
    fn execute(this: Ref<Self>, sql: &str, parameters: Option<Obj>) -> PyResult<Ref<Self>> {
        this.run(sql, &parameters.unwrap_or_else(|| Tuple::empty().into()), false).map(|()| this)
    }

    /// Run one statement for each set of parameters.
    fn executemany(this: Ref<Self>, sql: &str, seq_of_parameters: &Obj) -> PyResult<Ref<Self>> {
        this.run(sql, seq_of_parameters, true).map(|()| this)
    }

    /// Run any number of statements.
    fn executescript(this: Ref<Self>, sql_script: &str) -> PyResult<Ref<Self>> {
        this.run_script(sql_script).map(|()| this)
    }

    /// The next row, or None.
    fn fetchone(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        Self::__next__(this)
    }

    /// A list of the next rows: at most size, which defaults to arraysize.
    fn fetchmany(this: &Ref<Self>, #[arg(named)] size: Option<&Obj>) -> PyResult<Vec<Obj>> {
        Self::fetch(this, size.map_or(Ok(this.batch_size.get()), size_of_batch)? as usize)
    }

    /// A list of the rows that remain.
    fn fetchall(this: &Ref<Self>) -> PyResult<Vec<Obj>> {
        Self::fetch(this, usize::MAX)
    }

    /// Does nothing; the database API asks for it.
    fn setinputsizes(&self, _sizes: &Obj) {}

    /// Does nothing; the database API asks for it.
    fn setoutputsize(&self, _size: &Obj, _column: Option<&Obj>) {}

    /// Give up the remaining rows, and refuse any further use.
    fn close(&self) -> PyResult<()> {
        if self.is_busy.get() {
            return Err(recursive_use());
        }
        self.abandon(Some(&self.owner()?.session()?));
        self.is_closed.set(true);
        Ok(())
    }

    #[py(getter)]
    fn connection(&self) -> Option<Ref<Connection>> {
        self.connection.get()
    }

    #[py(getter)]
    fn description(&self) -> Obj {
        self.description.get()
    }

    #[py(getter)]
    fn lastrowid(&self) -> Option<i64> {
        self.last_row_id.get()
    }

    #[py(getter)]
    fn rowcount(&self) -> i64 {
        self.row_count.get()
    }

    #[py(getter)]
    fn arraysize(&self) -> u32 {
        self.batch_size.get()
    }

    #[py(setter)]
    fn set_arraysize(&self, size: Option<&Obj>) -> PyResult<()> {
        let refusal = || error!(AttributeError, "attribute 'arraysize' of 'sqlite3.Cursor' objects cannot be deleted");
        size_of_batch(size.ok_or_else(refusal)?).map(|size| self.batch_size.set(size))
    }

    #[py(getter)]
    fn row_factory(&self) -> Obj {
        self.row_factory.get()
    }

    #[py(setter)]
    fn set_row_factory(&self, factory: Option<Obj>) -> PyResult<()> {
        crate::connection::kept(factory, "row_factory").map(|factory| self.row_factory.set(factory))
    }
}
