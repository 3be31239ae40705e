//! Python's arithmetic on plain Rust numbers, shared by the builtin types and the interpreter's fast paths.
//!
//! Invariant: nothing here knows about Python objects, and no input makes a function panic.
#![forbid(unsafe_code)]

pub mod compare;
pub mod float;
pub mod hash;
pub mod int;

pub use dashu_int::{IBig, Sign, UBig, ops};
