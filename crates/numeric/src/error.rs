//! The ways arithmetic fails.
//!
//! Invariant: each variant stands for one Python exception, and carries its exact message.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Error {
    ZeroDivision(&'static str),
    Overflow(&'static str),
    Value(&'static str),
    /// `OverflowError` with C's `ERANGE` as its arguments.
    OutOfRange,
    Memory,
}

pub type Result<T> = std::result::Result<T, Error>;

impl Error {
    pub const DIVISION_BY_ZERO: Self = Self::ZeroDivision("division by zero");
    pub const INT_TOO_LARGE: Self = Self::Overflow("int too large to convert to float");
    pub const DOMAIN: Self = Self::Value("math domain error");
    pub const RANGE: Self = Self::Overflow("math range error");
}
