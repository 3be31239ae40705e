//! A backtracking engine for the code that Python's `re._compiler` emits.
//!
//! That code is checked and translated (`translate`) into instructions of our own (`program`), annotated with the code
//! points that can come next at each (`analysis`), and run on explicit stacks (`matcher`, `search`).
//!
//! Invariant: nothing here recurses, so neither a pattern nor a subject can exhaust the machine stack.
#![forbid(unsafe_code)]

mod analysis;
mod class;
mod matcher;
mod opcode;
mod prefix;
mod program;
mod search;
mod translate;

pub use class::Locale;
pub use matcher::{Abort, Matcher};
pub use program::Program;
pub use search::{Anchor, Query};
pub use translate::InvalidCode;

/// The version of the code format, which `re._compiler` checks.
pub const MAGIC: u32 = 20_230_612;
/// The repeat count that stands for no limit.
pub const MAX_REPEAT: u32 = u32::MAX;
/// The most groups that a pattern can have.
pub const MAX_GROUPS: usize = i32::MAX as usize / 2;
