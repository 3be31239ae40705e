//! The ways in which formatting can fail.
//!
//! Invariant: each variant stands for the Python exception of the same name, and holds its message.

use crate::NoMemory;

/// A failure to parse or apply a format.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    Value(String),
    Overflow(&'static str),
    Memory,
}

impl Error {
    #[cold]
    pub(crate) fn value<T>(message: impl Into<String>) -> Result<T, Self> {
        Err(Self::Value(message.into()))
    }
}

impl From<NoMemory> for Error {
    fn from(_: NoMemory) -> Self {
        Self::Memory
    }
}
