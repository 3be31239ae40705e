//! The exported functions and data, by subject.

pub mod buffers;
mod bytes;
pub mod calls;
mod capsules;
mod characters;
mod code;
pub mod codecs;
mod contexts;
pub mod datetime;
pub mod dicts;
pub mod errors;
pub mod floats;
mod imports;
mod int_digits;
pub mod interrupts;
pub mod ints;
pub mod memory;
pub mod modules;
mod numbers;
pub mod objects;
mod process;
mod sequences;
mod system;
pub mod text;
mod text_writer;
mod threads;
mod watching;
