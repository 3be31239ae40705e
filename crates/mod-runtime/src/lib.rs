//! Python's native modules about the running program: `_weakref`, `_thread`, `_queue`, `_contextvars`, `_abc`, `gc`,
//! `atexit`, `_tracemalloc` and `_warnings`.
//!
//! Invariant: none of them imports a module written in Python when it is imported, as the import system needs them.
#![deny(unsafe_code)]

mod abc;
mod atexit;
mod context;
mod gc;
mod thread;
pub mod tracemalloc;
mod warnings;
mod weakref;

pub use atexit::run_exit_functions;
pub use context::{ContextStamp, ContextVar, copy_context, enter_context, exit_context, run_in_context};
use krait_object::prelude::*;
pub use thread::{leave_thread, main_thread_ident, process_generation};

pub static MODULES: &[ModuleDef] = &[
    weakref::MODULE,
    thread::MODULE,
    thread::queue::MODULE,
    context::MODULE,
    abc::MODULE,
    gc::MODULE,
    atexit::MODULE,
    tracemalloc::MODULE,
    warnings::MODULE,
];
