//! A flat form of a code object and all those nested in it, which is read in place.
//!
//! Invariant: an image is a sequence of unaligned little-endian fields, and every reference in it is an offset from
//! its start. It is ordered by how soon an import needs each part: the headers of all code objects (the outermost
//! first), their names, the module and class bodies, the function bodies, and last the location tables.

mod view;
mod writer;

pub use view::{CodeView, ConstView, Consts, Names};
pub use writer::write;

/// An offset and a length, of four bytes each.
const SPAN_SIZE: usize = 8;
/// A tag byte, then a span or an immediate value.
const CONST_SIZE: usize = 1 + SPAN_SIZE;

/// Where each field lies in the header of a code object.
mod header {
    pub const FIRST_LINE: usize = 0;
    pub const ARGCOUNT: usize = 4;
    pub const POSONLYARGCOUNT: usize = 8;
    pub const KWONLYARGCOUNT: usize = 12;
    pub const STACKSIZE: usize = 16;
    pub const FLAGS: usize = 20;
    pub const FREE_COUNT: usize = 24;
    pub const NAME: usize = 28;
    pub const QUALNAME: usize = 36;
    pub const BYTECODE: usize = 44;
    pub const CONSTS: usize = 52;
    pub const NAMES: usize = 60;
    pub const LOCALSPLUS_NAMES: usize = 68;
    pub const LOCALSPLUS_KINDS: usize = 76;
    pub const LINETABLE: usize = 84;
    pub const EXCEPTIONTABLE: usize = 92;
    pub const SIZE: usize = 100;
}

mod tag {
    pub const NONE: u8 = 0;
    pub const ELLIPSIS: u8 = 1;
    pub const FALSE: u8 = 2;
    pub const TRUE: u8 = 3;
    pub const INT: u8 = 4;
    pub const POSITIVE_BIG_INT: u8 = 5;
    pub const NEGATIVE_BIG_INT: u8 = 6;
    pub const FLOAT: u8 = 7;
    pub const COMPLEX: u8 = 8;
    pub const STR: u8 = 9;
    pub const BYTES: u8 = 10;
    pub const TUPLE: u8 = 11;
    pub const FROZEN_SET: u8 = 12;
    pub const SLICE: u8 = 13;
    pub const CODE: u8 = 14;
}
