//! Compiled statements, their parameters, and the cache that keeps them.
//!
//! Invariant: a statement is reset whenever no cursor holds it, and is used only in a session of its own database.

use std::cell::Cell;
use std::collections::HashMap;
use std::ptr::null_mut;
use std::rc::Rc;

use krait_object::prelude::*;
use libsqlite3_sys as ffi;

use crate::database::{Database, Session};
use crate::errors::{Kind, misuse};
use crate::values::{self, Stored, lent_text};
use crate::{PrepareProtocol, state};

pub struct Statement {
    /// Null for text that holds no statement.
    pub raw: *mut ffi::sqlite3_stmt,
    pub database: Rc<Database>,
    /// Whether it inserts, updates, deletes or replaces.
    pub changes_rows: bool,
    /// Each parameter's name, with its sigil.
    parameters: Vec<Option<String>>,
    /// The columns' description, and how often the statement had been recompiled when it was made.
    pub description: Field<Option<(i32, Obj)>>,
    last_use: Cell<u64>,
}

/// The text after any spaces and comments.
fn skip_blank(mut sql: &str) -> &str {
    loop {
        sql = sql.trim_start_matches([' ', '\t', '\x0c', '\n', '\r']);
        let end = match sql.get(..2) {
            Some("--") => "\n",
            Some("/*") => "*/",
            _ => return sql,
        };
        sql = sql[2..].split_once(end).map_or("", |(_, rest)| rest);
    }
}

pub fn check_length(session: &Session, sql: &str) -> PyResult<()> {
    let fits = sql.len() <= session.limit(ffi::SQLITE_LIMIT_SQL_LENGTH, -1) as usize;
    if fits { Ok(()) } else { Err(Kind::Data.raise("query string is too large")) }
}

impl Statement {
    pub fn compile(session: &Session, sql: &str) -> PyResult<Self> {
        check_length(session, sql)?;
        let text = crate::c_string(sql).map_err(|_| misuse("the query contains a null character"))?;
        let (mut raw, mut tail) = (null_mut(), text.as_ptr());
        // SAFETY: the handle is open, and the text is a C string.
        let code =
            session.call(|| unsafe { ffi::sqlite3_prepare_v2(session.raw(), text.as_ptr(), -1, &mut raw, &mut tail) });
        session.check(code)?;
        // SAFETY: the statement is alive or null, and its names are copied at once.
        let parameters = unsafe {
            let name = |index| lent_text(ffi::sqlite3_bind_parameter_name(raw, index));
            (1..=ffi::sqlite3_bind_parameter_count(raw))
                .map(|index| Some(String::from_utf8_lossy(name(index)?).into()))
                .collect()
        };
        let start = skip_blank(sql);
        let starts_with = |word: &&str| start.get(..word.len()).is_some_and(|start| start.eq_ignore_ascii_case(word));
        let changes_rows = ["insert", "update", "delete", "replace"].iter().any(starts_with);
        let (database, description, last_use) = (session.database().clone(), Field::default(), Cell::new(0));
        let statement = Self { raw, database, changes_rows, parameters, description, last_use };
        match sql.get(tail.addr() - text.as_ptr().addr()..).map(skip_blank) {
            Some("") => Ok(statement),
            _ => Err(misuse("You can only execute one statement at a time.")),
        }
    }

    pub fn bind(&self, session: &Session, parameters: &Obj) -> PyResult<()> {
        let tuple = parameters.exact::<Tuple>();
        if tuple.is_none() && parameters.is_a::<Dict>() {
            return self.bind_by_name(session, parameters);
        }
        if tuple.is_none() && !parameters.is_sequence() {
            return Err(misuse("parameters are of unsupported type"));
        }
        let (needed, supplied) =
            (self.parameters.len(), tuple.map_or_else(|| parameters.length(), |tuple| Ok(tuple.len()))?);
        if needed != supplied {
            return Err(misuse(format!(
                "Incorrect number of bindings supplied. The current statement uses {needed}, and there are {supplied} supplied."
            )));
        }
        for (index, name) in self.parameters.iter().enumerate() {
            let value =
                tuple.map_or_else(|| parameters.get_item(&index.into_obj()), |tuple| Ok(tuple[index].clone()))?;
            if let Some(name) = name.as_ref().filter(|name| !name.starts_with('?')) {
                return Err(misuse(format!(
                    "Binding {} ('{name}') is a named parameter, but you supplied a sequence which requires nameless \
                     (qmark) placeholders.",
                    index + 1
                )));
            }
            self.bind_one(session, index + 1, value)?;
        }
        Ok(())
    }

    fn bind_by_name(&self, session: &Session, parameters: &Obj) -> PyResult<()> {
        for (number, name) in (1..).zip(&self.parameters) {
            let name = name.as_ref().and_then(|name| name.get(1..)).ok_or_else(|| {
                misuse(format!("Binding {number} has no name, but you supplied a dictionary (which has only names)."))
            })?;
            let value = match parameters.get_item(&name.into_obj()) {
                Err(error) if error.matches(&exc::LookupError) => {
                    Err(misuse(format!("You did not supply a value for binding parameter :{name}.")))
                }
                value => value,
            };
            self.bind_one(session, number, value?)?;
        }
        Ok(())
    }

    fn bind_one(&self, session: &Session, number: usize, mut value: Obj) -> PyResult<()> {
        if !values::is_plain(value.class()) || state().adapts_plain_types.get() {
            value = values::adapt(&value, PrepareProtocol::class().as_obj())?.unwrap_or(value);
        }
        let stored = Stored::of(&value)?.ok_or_else(|| {
            misuse(format!("Error binding parameter {number}: type '{}' is not supported", value.class().name()))
        })?;
        // SAFETY: the statement is alive, since it has a parameter, and this is its session.
        session.check(unsafe { stored.bind(self.raw, number as i32) })
    }

    /// Runs to the next row, and says whether there is one. If not, the statement is reset.
    pub fn step(&self, session: &Session) -> PyResult<bool> {
        // SAFETY: the statement is alive, and this is its session. Resetting it keeps its error.
        let step = || unsafe {
            let code = ffi::sqlite3_step(self.raw);
            if code == ffi::SQLITE_ROW { code } else { ffi::sqlite3_reset(self.raw) }
        };
        match if self.raw.is_null() { ffi::SQLITE_OK } else { session.call(step) } {
            ffi::SQLITE_ROW => Ok(true),
            code => session.check(code).map(|()| false),
        }
    }

    /// Gives up the rows that remain, and with them the statement's locks.
    pub fn abandon(self: Rc<Self>, session: Option<&Session>) {
        let raw = self.raw;
        // SAFETY: `self` keeps the statement alive, and no other thread is in session.
        let reset = move || _ = unsafe { ffi::sqlite3_reset(raw) };
        match session.filter(|session| Rc::ptr_eq(session.database(), &self.database)) {
            Some(session) => session.call(reset),
            None => self.database.clone().tidy(move || (reset(), drop(self)).0),
        }
    }
}

impl Drop for Statement {
    fn drop(&mut self) {
        let raw = self.raw;
        // SAFETY: the statement is alive or null, and is not used again.
        self.database.tidy(move || _ = unsafe { ffi::sqlite3_finalize(raw) });
    }
}

/// The statements that were used most recently.
#[derive(Default)]
pub struct Cache {
    statements: HashMap<Box<str>, Rc<Statement>>,
    pub capacity: usize,
    clock: u64,
}

impl Cache {
    /// A statement that no cursor holds.
    pub fn find(&mut self, sql: &str) -> Option<Rc<Statement>> {
        let statement = self.statements.get(sql).filter(|statement| Rc::strong_count(statement) == 1)?;
        self.clock += 1;
        statement.last_use.set(self.clock);
        Some(statement.clone())
    }

    pub fn add(&mut self, sql: &str, statement: &Rc<Statement>) {
        if self.statements.len() >= self.capacity {
            // Making room for many at once keeps the cost of each constant.
            let mut uses: Vec<_> = self.statements.values().map(|statement| statement.last_use.get()).collect();
            uses.sort_unstable();
            let Some(&stale) = uses.get(uses.len() / 8) else { return };
            self.statements.retain(|_, statement| statement.last_use.get() > stale);
        }
        self.clock += 1;
        statement.last_use.set(self.clock);
        self.statements.insert(sql.into(), statement.clone());
    }
}
