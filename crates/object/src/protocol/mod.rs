//! Python's operations on any object, as methods of `Obj`. Each can run Python code.

mod attribute;
pub mod call;
mod compare;
mod item;
mod iteration;
mod number;
mod text;

pub use compare::CompareOp;
pub use iteration::Iteration;
pub use number::{BinaryOp, PowerByModulus, warn_of_subclass};
pub use text::ReprGuard;
