//! One open SQLite handle, and the right to call the library with it.
//!
//! Invariant: every call is made inside a [`Session`]. One thread at a time has sessions, and the handle stays open
//! until the last of them ends, whatever a callback does meanwhile.

use std::cell::{Cell, RefCell};
use std::ffi::CStr;
use std::ptr::null_mut;
use std::rc::Rc;

use krait_object::prelude::*;
use krait_object::state::lock::with_lock;
use krait_object::state::{Turn, Turns, without_lock};
use libsqlite3_sys as ffi;

use crate::connection::Connection;
use crate::errors::failure;

// The bindings leave this one out.
unsafe extern "C" {
    fn sqlite3_close_v2(database: *mut ffi::sqlite3) -> i32;
}

type Chore = Box<dyn FnOnce()>;

pub struct Database {
    raw: Cell<*mut ffi::sqlite3>,
    turns: Turns,
    sessions: Cell<usize>,
    is_closed: Cell<bool>,
    /// Tidying that had to wait for another thread's session.
    chores: RefCell<Vec<Chore>>,
}

pub struct Session<'a> {
    database: Rc<Database>,
    connection: &'a Connection,
    // Declared last, but dropped by hand before the database that it borrows.
    turn: Option<Turn<'static>>,
}

thread_local! {
    /// The connection that this thread is calling the library for.
    static CALLER: Cell<Option<*const Connection>> = const { Cell::new(None) };
}

/// Lets raw pointers into a closure that stays on its thread.
struct SameThread<T>(T);

// SAFETY: `without_lock` runs its closure on the calling thread.
unsafe impl<T> Send for SameThread<T> {}

impl<R, F: FnOnce() -> R> SameThread<F> {
    fn run(self) -> R {
        self.0()
    }
}

impl Database {
    pub fn open(path: &CStr, is_uri: bool, timeout: f64) -> PyResult<Rc<Self>> {
        let flags = ffi::SQLITE_OPEN_READWRITE | ffi::SQLITE_OPEN_CREATE | ffi::SQLITE_OPEN_NOMUTEX;
        // SAFETY: the path is a C string, and the handle is used only if it was opened.
        let (raw, code) = without_lock(|| unsafe {
            let mut raw = null_mut();
            let uri = if is_uri { ffi::SQLITE_OPEN_URI } else { 0 };
            let code = ffi::sqlite3_open_v2(path.as_ptr(), &mut raw, flags | uri, std::ptr::null());
            if code == ffi::SQLITE_OK {
                ffi::sqlite3_busy_timeout(raw, (timeout * 1000.0) as i32);
                // The bundled build enforces foreign keys unless told otherwise; SQLite's own default is not to.
                ffi::sqlite3_db_config(raw, ffi::SQLITE_DBCONFIG_ENABLE_FKEY, 0, null_mut::<i32>());
            }
            (raw, code)
        });
        let (turns, sessions, is_closed, chores) = Default::default();
        let database = Rc::new(Self { raw: Cell::new(raw), turns, sessions, is_closed, chores });
        if code == ffi::SQLITE_OK { Ok(database) } else { Err(database.failure()) }
    }

    pub fn is_closed(&self) -> bool {
        self.is_closed.get()
    }

    fn failure(&self) -> Exc {
        // SAFETY: the library accepts a null handle, and the message is copied before its next call.
        unsafe {
            failure(ffi::sqlite3_extended_errcode(self.raw.get()), CStr::from_ptr(ffi::sqlite3_errmsg(self.raw.get())))
        }
    }

    /// Waits for this thread's turn. `None` if the database is closed by then.
    #[inline]
    pub fn enter<'a>(self: Rc<Self>, connection: &'a Connection) -> Option<Session<'a>> {
        // SAFETY: the session owns the database, and drops the turn first.
        let turn = unsafe { &*Rc::as_ptr(&self) }.turns.take();
        self.sessions.set(self.sessions.get() + 1);
        let session = Session { database: self, connection, turn };
        (!session.database.is_closed()).then_some(session)
    }

    /// Does a little work with the library, which no callback answers: at once if no session is open.
    pub fn tidy(&self, chore: impl FnOnce() + 'static) {
        if self.turns.is_free() { chore() } else { self.chores.borrow_mut().push(Box::new(chore)) }
    }

    /// Asks a running statement to stop. This alone needs no session.
    pub fn interrupt(&self) {
        if !self.raw.get().is_null() {
            // SAFETY: the handle is open, and is closed only under the interpreter lock.
            unsafe { ffi::sqlite3_interrupt(self.raw.get()) }
        }
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        // SAFETY: the handle is null or open, and is not used again.
        unsafe { sqlite3_close_v2(self.raw.get()) };
    }
}

impl Session<'_> {
    pub fn raw(&self) -> *mut ffi::sqlite3 {
        self.database.raw.get()
    }

    pub fn database(&self) -> &Rc<Database> {
        &self.database
    }

    /// Calls the library while other threads run. `work` must touch no object.
    #[inline]
    pub fn call<R>(&self, work: impl FnOnce() -> R) -> R {
        CALLER.set(Some(self.connection));
        let work = SameThread(work);
        let result = without_lock(|| work.run());
        CALLER.set(None);
        result
    }

    /// The exception for the call that has just failed.
    #[cold]
    pub fn failure(&self) -> Exc {
        self.database.failure()
    }

    #[inline]
    pub fn check(&self, code: i32) -> PyResult<()> {
        if code == ffi::SQLITE_OK { Ok(()) } else { Err(self.failure()) }
    }

    pub fn execute(&self, sql: &CStr) -> PyResult<()> {
        // SAFETY: the handle is open, and the text is a C string.
        self.check(self.call(|| unsafe { ffi::sqlite3_exec(self.raw(), sql.as_ptr(), None, null_mut(), null_mut()) }))
    }

    pub fn is_in_transaction(&self) -> bool {
        // SAFETY: the handle is open.
        unsafe { ffi::sqlite3_get_autocommit(self.raw()) == 0 }
    }

    /// Reads a limit, and changes it unless `new` is negative.
    pub fn limit(&self, category: i32, new: i32) -> i32 {
        // SAFETY: the handle is open, and the library checks the category.
        unsafe { ffi::sqlite3_limit(self.raw(), category, new) }
    }

    pub fn close(&self) {
        self.database.is_closed.set(true);
    }
}

impl Drop for Session<'_> {
    #[inline]
    fn drop(&mut self) {
        let database = &self.database;
        if database.sessions.get() == 1 {
            while let Some(chore) = { database.chores.borrow_mut().pop() } {
                chore();
            }
            if database.is_closed() {
                // SAFETY: the handle is null or open. The library keeps what statements still need until they are finalized.
                unsafe { sqlite3_close_v2(database.raw.replace(null_mut())) };
            }
        }
        database.sessions.set(database.sessions.get() - 1);
        self.turn = None;
    }
}

/// Runs the body of a callback under the interpreter lock. `None` if the library was not entered through
/// [`Session::call`], in which case the lock is held already, but Python code must not run.
pub fn called_back<R>(work: impl FnOnce(&Connection) -> R) -> Option<R> {
    let connection = CALLER.take()?;
    // SAFETY: `Session::call` is under way on this thread: it borrows the connection.
    let result = with_lock(|| work(unsafe { &*connection }));
    CALLER.set(Some(connection));
    Some(result)
}
