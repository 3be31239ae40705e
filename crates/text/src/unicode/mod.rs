//! The Unicode 16 character database, and the 3.2 one that IDNA needs.
//!
//! Invariant: the tables, which `data/generate.py` writes, hold no pointers and so add nothing to start-up time.

mod database;
pub mod names;
mod normalize;
mod table;
mod types;

pub use database::{Record, Version};
pub use normalize::{Form, is_normalized, normalize};
pub use types::*;

/// The version of Unicode that the tables follow.
pub const VERSION: &str = "16.0.0";
