//! Text streams on top of binary ones.

mod decoder;
mod newline;
mod position;
mod reading;
mod setup;
mod wrapper;

pub use decoder::NewlineDecoder;
pub use newline::{Newline, NewlineTracker};
pub use setup::{Settings, implied_encoding};
pub use wrapper::TextIOWrapper;
