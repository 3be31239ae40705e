//! Values: the tagged word, and the safe handles around it.

mod handle;
mod word;

pub use handle::{Obj, Ref};
pub use word::{FLOAT_OFFSET, Header, Word};
