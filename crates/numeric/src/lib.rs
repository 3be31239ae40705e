//! Python's arithmetic on plain Rust numbers, shared by the builtin types and the interpreter's fast paths.
//!
//! Invariant: nothing here knows about Python objects, and no input makes a function panic.
#![deny(unsafe_code)]

pub mod binary;
pub mod compare;
pub mod complex;
mod error;
pub mod float;
pub mod hash;
pub mod int;
mod literal;
pub mod math;
pub mod twister;

pub use dashu_int::{IBig, Sign, UBig, ops};
pub use error::{Error, Result};
