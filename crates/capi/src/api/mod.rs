//! The exported functions and data, by subject.

pub mod buffers;
mod bytes;
pub mod calls;
mod capsules;
mod code;
pub mod codecs;
mod datetime;
pub mod dicts;
pub mod errors;
pub mod floats;
pub mod ints;
pub mod memory;
pub mod modules;
mod numbers;
pub mod objects;
mod sequences;
mod system;
pub mod text;
mod threads;
