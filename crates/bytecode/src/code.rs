//! An owned code object and its constants.
//!
//! Invariant: `localsplus_names` and `localsplus_kinds` have one entry per slot, in the order locals (arguments
//! first), cells that are not also locals, free variables.

/// Generalised UTF-8.
pub type Text = Vec<u8>;

/// The bits of `co_flags`.
pub mod flags {
    pub const OPTIMIZED: u32 = 0x1;
    pub const NEWLOCALS: u32 = 0x2;
    pub const VARARGS: u32 = 0x4;
    pub const VARKEYWORDS: u32 = 0x8;
    pub const NESTED: u32 = 0x10;
    pub const GENERATOR: u32 = 0x20;
    pub const COROUTINE: u32 = 0x80;
    pub const ITERABLE_COROUTINE: u32 = 0x100;
    pub const ASYNC_GENERATOR: u32 = 0x200;
    pub const FUTURE_BARRY_AS_BDFL: u32 = 0x40_0000;
    pub const FUTURE_ANNOTATIONS: u32 = 0x100_0000;
    /// Every `__future__` bit, those of features that are now always on included.
    pub const FUTURE_MASK: u32 = 0x1FE_0000;
    pub const NO_MONITORING_EVENTS: u32 = 0x200_0000;
    /// The first constant is the docstring.
    pub const HAS_DOCSTRING: u32 = 0x400_0000;
    pub const METHOD: u32 = 0x800_0000;
}

/// The bits of an entry in `localsplus_kinds`.
pub mod local_kind {
    pub const ARG_POSITIONAL: u8 = 0x02;
    pub const ARG_KEYWORD: u8 = 0x04;
    pub const ARG_VARIADIC: u8 = 0x08;
    /// A variable of a comprehension inlined into a module or class body.
    pub const HIDDEN: u8 = 0x10;
    pub const LOCAL: u8 = 0x20;
    pub const CELL: u8 = 0x40;
    pub const FREE: u8 = 0x80;
}

/// Everything in a code object but its file name.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Code {
    pub name: Text,
    pub qualname: Text,
    pub first_line: u32,
    pub argcount: u32,
    pub posonlyargcount: u32,
    pub kwonlyargcount: u32,
    pub stacksize: u32,
    pub flags: u32,
    pub bytecode: Vec<u8>,
    pub consts: Vec<Const>,
    pub names: Vec<Text>,
    pub localsplus_names: Vec<Text>,
    pub localsplus_kinds: Vec<u8>,
    pub linetable: Vec<u8>,
    pub exceptiontable: Vec<u8>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Const {
    None,
    Ellipsis,
    Bool(bool),
    Int(i64),
    /// An integer outside the range of `i64`; the magnitude is little-endian.
    BigInt {
        negative: bool,
        magnitude: Vec<u8>,
    },
    Float(f64),
    /// The real and imaginary parts.
    Complex(f64, f64),
    Str(Text),
    Bytes(Vec<u8>),
    Tuple(Vec<Const>),
    /// The items, in the order in which they are to be inserted.
    FrozenSet(Vec<Const>),
    /// Start, stop and step.
    Slice(Box<[Const; 3]>),
    Code(Box<Code>),
}
