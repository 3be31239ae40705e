//! CPython 3.14's bytecode as plain data, shared by the compiler and the runtime.
//!
//! Invariant: nothing here panics on malformed input. Offsets are in bytes, and all text is generalised UTF-8, in
//! which a lone surrogate is encoded like any other three-byte code point.

#![forbid(unsafe_code)]

mod code;
mod decode;
pub mod exception_table;
pub mod image;
pub mod location_table;
pub mod oparg;
mod opcode;

pub use code::{Code, Const, Text, flags, local_kind};
pub use decode::{Instruction, Instructions, instructions};
pub use image::{CodeView, ConstView};
pub use location_table::Location;
pub use opcode::{Opcode, PseudoOpcode};

/// The first four bytes of a `.pyc` file.
pub const MAGIC_NUMBER: [u8; 4] = *b"+\x0e\r\n";

/// Bytes that are not valid bytecode, or not a valid table; holds the reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Malformed(pub &'static str);

impl std::fmt::Display for Malformed {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(self.0)
    }
}

impl std::error::Error for Malformed {}
