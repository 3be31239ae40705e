//! Decimal floating-point arithmetic, as the General Decimal Arithmetic specification defines it.
//!
//! Invariant: every operation is correctly rounded, and works in proportion to its operands' digits and the precision,
//! never to an exponent. Exponents stay within ±2.1 × 10¹⁸, so the sum of any two fits an `i64`.
#![forbid(unsafe_code)]

mod arithmetic;
mod brief;
mod compare;
mod context;
mod digits;
mod digitwise;
mod elementary;
mod number;
mod power;
mod quantum;
mod short;
mod text;

pub use brief::{Brief, Outcome};
pub use context::{Context, MAX_EXPONENT, MAX_PRECISION, MIN_TINY_EXPONENT, Operation, Rounding, condition};
pub use dashu_int::UBig;
pub use digits::{Result, TooLarge, scale};
pub use number::{Decimal, Kind};
pub use text::Notation;
