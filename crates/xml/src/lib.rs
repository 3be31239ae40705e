//! A streaming, non-validating XML 1.0 parser that reports the events, errors and positions that Expat does.
//!
//! Invariant: nothing here recurses on the document, and entities can multiply it only as far as [`Limit`] allows.
#![forbid(unsafe_code)]

mod attributes;
mod content;
mod declarations;
mod dtd;
mod encoding;
mod error;
mod event;
mod markup;
mod parser;
mod prolog;
mod scan;

pub use dtd::Limit;
pub use error::Code;
pub use event::{Attributes, Event, ExternalId, Particle, Reply, Sink};
pub use parser::{Parser, Position, Settings};
