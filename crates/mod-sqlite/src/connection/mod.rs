//! A connection's state, and how it controls transactions.
//!
//! Invariant: the cached statements and the listed blobs belong to the database that is open now.

mod methods;
mod transfer;

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::rc::{Rc, Weak};

use krait_object::prelude::*;

use crate::blob;
use crate::callbacks::Callables;
use crate::database::{Database, Session};
use crate::errors::misuse;
use crate::statement::{Cache, Statement};

/// Each isolation level, and the statement that begins its transactions.
const LEVELS: [(&str, &CStr); 4] = [
    ("", c"BEGIN "),
    ("DEFERRED", c"BEGIN DEFERRED"),
    ("IMMEDIATE", c"BEGIN IMMEDIATE"),
    ("EXCLUSIVE", c"BEGIN EXCLUSIVE"),
];

/// An open database.
#[py_class("sqlite3.Connection", subclassable)]
#[derive(Default)]
pub struct Connection {
    pub row_factory: Field<Obj>,
    pub text_factory: Field<Obj>,
    pub callables: Guarded<Callables>,
    pub detect_types: Cell<i32>,
    database: Field<Option<Rc<Database>>>,
    cache: RefCell<Cache>,
    blobs: RefCell<Vec<Weak<blob::Handle>>>,
    /// The one thread that may use it, if there is one.
    owner: Cell<Option<u64>>,
    level: Cell<Option<(&'static str, &'static CStr)>>,
    /// `None` leaves transactions to the isolation level.
    autocommit: Cell<Option<bool>>,
}

pub fn warn_of_positional(function: &str) -> PyResult<()> {
    let message = format!(
        "Passing more than 1 positional argument to {function}() is deprecated. Parameters 'timeout', 'detect_types', \
         'isolation_level', 'check_same_thread', 'factory', 'cached_statements' and 'uri' will become keyword-only \
         parameters in Python 3.15."
    );
    interpreter().warn(&exc::DeprecationWarning, &message)
}

/// The new value of an attribute that cannot be deleted.
pub fn kept<T>(value: Option<T>, name: &str) -> PyResult<T> {
    value.ok_or_else(|| error!(AttributeError, "cannot delete {name} attribute"))
}

fn parse_level(level: &Obj) -> PyResult<Option<(&'static str, &'static CStr)>> {
    if level.is_none() {
        return Ok(None);
    }
    let name = level.cast::<Str>().ok_or_else(|| type_error!("isolation_level must be str or None"))?.as_str()?;
    crate::c_string(name)?;
    let level = LEVELS.into_iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    level
        .map(Some)
        .ok_or_else(|| value_error!("isolation_level string must be '', 'DEFERRED', 'IMMEDIATE', or 'EXCLUSIVE'"))
}

fn parse_autocommit(mode: &Obj) -> PyResult<Option<bool>> {
    if mode.as_bool().is_none() && mode.int_view().and_then(IntView::to_i64) != Some(-1) {
        return Err(value_error!("autocommit must be True, False, or sqlite3.LEGACY_TRANSACTION_CONTROL"));
    }
    Ok(mode.as_bool())
}

fn closed() -> Exc {
    misuse("Cannot operate on a closed database.")
}

impl Connection {
    #[inline]
    pub fn check_thread(&self) -> PyResult<()> {
        match (self.owner.get(), thread().ident.get()) {
            (Some(owner), current) if owner != current => Err(misuse(format!(
                "SQLite objects created in a thread can only be used in that same thread. The object was created in \
                 thread id {owner} and this is thread id {current}."
            ))),
            _ => Ok(()),
        }
    }

    #[inline]
    fn database(&self) -> PyResult<Rc<Database>> {
        self.database.get().ok_or_else(|| misuse("Base Connection.__init__ not called."))
    }

    #[inline]
    pub fn check_open(&self) -> PyResult<()> {
        if self.database()?.is_closed() { Err(closed()) } else { Ok(()) }
    }

    #[inline]
    fn session_on_any_thread(&self) -> PyResult<Session<'_>> {
        self.database()?.enter(self).ok_or_else(closed)
    }

    pub fn session(&self) -> PyResult<Session<'_>> {
        self.check_thread()?;
        self.session_on_any_thread()
    }

    pub fn statement(&self, session: &Session, sql: &str) -> PyResult<Rc<Statement>> {
        let known = self.cache.borrow_mut().find(sql);
        if let Some(statement) = known.filter(|statement| Rc::ptr_eq(&statement.database, session.database())) {
            return Ok(statement);
        }
        let statement = Rc::new(Statement::compile(session, sql)?);
        if !session.database().is_closed() {
            self.cache.borrow_mut().add(sql, &statement);
        }
        Ok(statement)
    }

    pub fn begin_implicitly(&self, session: &Session) -> PyResult<()> {
        match (self.autocommit.get(), self.level.get()) {
            (None, Some((_, begin))) if !session.is_in_transaction() => session.execute(begin),
            _ => Ok(()),
        }
    }

    pub fn commit_implicitly(&self, session: &Session) -> PyResult<()> {
        if self.autocommit.get().is_none() { self.end_transaction(session, c"COMMIT") } else { Ok(()) }
    }

    fn end_transaction(&self, session: &Session, verb: &CStr) -> PyResult<()> {
        match self.autocommit.get() {
            None if session.is_in_transaction() => session.execute(verb),
            Some(false) => session.execute(verb).and_then(|()| session.execute(c"BEGIN")),
            _ => Ok(()),
        }
    }

    /// Lets go of the database. Unless `at_once`, it stays open for the cursors that are reading it.
    fn shut(&self, at_once: bool) -> PyResult<()> {
        let Some(session) = self.database.get().and_then(|database| database.enter(self)) else { return Ok(()) };
        self.blobs.take().iter().filter_map(Weak::upgrade).for_each(|blob| blob.close());
        let rolls_back =
            self.autocommit.get() == Some(false) && session.is_in_transaction() && !interpreter().finalizing.get();
        let result = if rolls_back { session.execute(c"ROLLBACK") } else { Ok(()) };
        if at_once {
            session.close();
        }
        self.cache.take();
        drop(self.callables.replace(Callables::default()));
        result
    }
}
