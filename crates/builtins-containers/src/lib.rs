//! Python's builtin containers and iterators.
#![forbid(unsafe_code)]

pub mod sort;
