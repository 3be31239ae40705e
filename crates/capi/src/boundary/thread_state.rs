//! CPython's `PyThreadState`, which holds the pending error of C code.
//!
//! Invariant: the runtime takes the pending error out as soon as C code reports a failure to it.

use std::cell::{Cell, RefCell};
use std::mem::offset_of;

use krait_object::memory::cell::NoPython;
use krait_object::state::Thread;

use super::expose::reclaim;
use crate::prelude::*;

#[repr(C)]
pub struct ThreadState {
    _neighbours: [usize; 2],
    pub interpreter: *const c_void,
    _evaluation: [usize; 11],
    pub error: Cell<P>,
    /// The innermost link in the chain of exceptions being handled. The outermost is the runtime's own field.
    pub handled: Cell<*mut Handled>,
    pub dict: Field<Option<Ref<Dict>>>,
    /// How many calls of `PyGILState_Ensure` are open, and one more unless such a call made the state.
    pub holds: Cell<c_int>,
    _interrupt: usize,
    pub ident: u64,
    _rest: [usize; 84],
    /// How deep C destructors are nested, and the objects that wait for them to return.
    pub depth: Cell<u32>,
    pub dying: RefCell<Vec<P>>,
    /// The runtime's state for a thread that C code started.
    pub owned: Cell<Option<Box<Thread>>>,
}

#[repr(C)]
pub struct Handled {
    pub error: P,
    pub outer: *mut Handled,
}

const _: () = assert!(offset_of!(ThreadState, error) == 112 && offset_of!(ThreadState, depth) == 832);

/// Stands for the one `PyInterpreterState`, whose fields are private to CPython.
pub static INTERPRETER: [usize; 8] = [0; 8];

thread_local!(static CURRENT: Cell<*const ThreadState> = const { Cell::new(null()) });

impl Default for ThreadState {
    fn default() -> Self {
        Self {
            _neighbours: [0; 2],
            interpreter: INTERPRETER.as_ptr().cast(),
            _evaluation: [0; _],
            error: Cell::default(),
            handled: Cell::new((&raw const thread().handled).cast_mut().cast()),
            dict: Field::default(),
            holds: Cell::new(1),
            _interrupt: 0,
            ident: thread().ident.get(),
            _rest: [0; _],
            depth: Cell::new(0),
            dying: RefCell::default(),
            owned: Cell::new(None),
        }
    }
}

impl Drop for ThreadState {
    fn drop(&mut self) {
        if std::ptr::eq(existing(), self) {
            CURRENT.set(null());
        }
        drop(self.take_error());
    }
}

impl ThreadState {
    #[inline]
    pub fn take_error(&self) -> Option<Exc> {
        let error = self.error.take();
        // SAFETY: the field owned a reference to an exception.
        (!error.is_null()).then(|| unsafe { Ref::from_pointer(error) })
    }

    pub fn set_error(&self, error: Option<Exc>) {
        let old = self.take_error();
        self.error.set(error.map_or(null_mut(), give));
        drop(old);
    }

    /// Runs `work` with no error pending, and then brings back the one that was.
    #[inline]
    pub fn sheltered<R>(&self, work: impl FnOnce() -> R) -> R {
        let pending = self.take_error();
        let result = work();
        if pending.is_some() {
            self.set_error(pending);
        }
        result
    }
}

/// The calling thread's state, or null if it has had no need of one. This needs no lock.
#[inline]
pub fn existing() -> *const ThreadState {
    CURRENT.get()
}

#[inline]
pub fn current() -> &'static ThreadState {
    #[cold]
    fn first_use() -> &'static ThreadState {
        CURRENT.set(std::rc::Rc::as_ptr(&thread().state::<ThreadState>()));
        current()
    }
    // SAFETY: a state clears the pointer when it is dropped.
    unsafe { existing().as_ref() }.unwrap_or_else(first_use)
}

/// Makes an error the pending one.
#[cold]
pub fn raise(error: Exc) {
    current().set_error(Some(error));
}

/// The error behind a failure that C code has reported.
#[cold]
pub fn failure() -> Exc {
    current().take_error().unwrap_or_else(|| error!(SystemError, "error return without exception set"))
}

/// The pending error, if there is one.
#[inline]
pub fn check() -> PyResult<()> {
    current().take_error().map_or(Ok(()), Err)
}

/// Checks that C code may be called. It can run Python code, and so counts as such.
#[inline]
pub fn enter() -> PyResult<()> {
    #[cold]
    fn refuse() -> Exc {
        error!(SystemError, "an extension cannot run while an object's contents are borrowed")
    }
    if NoPython::in_force() { Err(refuse()) } else { thread().check_stack() }
}

/// What a C function that returns a new reference has done.
#[inline]
pub unsafe fn outcome(result: P) -> PyResult<Obj> {
    if result.is_null() {
        return Err(failure());
    }
    let value = take(result);
    if value.class().has(flags::LIST | flags::TUPLE | flags::DICT) {
        reclaim(&value, 8);
    }
    Ok(value)
}

/// What a C function that fails with a negative number has done.
#[inline]
pub fn status<T: Default + PartialOrd>(result: T) -> PyResult<T> {
    if result < T::default() { Err(failure()) } else { Ok(result) }
}
