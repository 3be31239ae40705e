//! CPython 3.14's C API, as a layer over the runtime's own operations. `docs/extensions.md` gives the design.
//!
//! Invariant: nothing here runs, and no hook is installed, until the first extension is loaded.
//!
//! The contract of every `unsafe fn` here is CPython's: its pointers are as the documentation of the C API says, and the
//! caller has the interpreter lock unless CPython's function needs none.
#![allow(unsafe_op_in_unsafe_fn, non_snake_case, non_upper_case_globals)]
#![allow(clippy::missing_safety_doc)]

#[macro_use]
mod boundary;
mod api;
mod classes;
mod formats;
mod loader;

pub use api::interrupts::answer_requests;
pub use loader::{GATEWAY, is_in_use};

/// What nearly every file of this crate needs.
mod prelude {
    pub use std::ffi::{CStr, c_char, c_int, c_void};
    pub use std::ptr::{null, null_mut};

    pub use krait_object::class::{Slot, flags};
    pub use krait_object::prelude::*;

    pub use crate::boundary::convert::*;
    pub use crate::boundary::expose::{give, lend, own, peek, take};
    pub use crate::boundary::layout::*;
    pub use crate::boundary::thread_state::{self, enter, outcome, status};
}
