//! Classes across the boundary: those that C code defines, and what it sees of all the others.

pub mod descriptors;
pub mod functions;
mod inbound;
pub mod instances;
mod members;
pub mod outbound;
mod ready;
pub mod slots;
mod spec;
mod struct_sequences;
pub mod view;

pub use ready::ready;
