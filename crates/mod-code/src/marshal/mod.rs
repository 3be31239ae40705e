//! The `marshal` module: the format of `.pyc` files.
//!
//! Invariant: the format is CPython's, versions 0 to 5. Each value starts with a tag, whose top bit says that later
//! values may refer back to it by its number among those so marked.

mod reader;
mod writer;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use self::reader::{Input, Reader};

pub(crate) const MODULE: ModuleDef =
    ModuleDef { name: "marshal", doc: "Python's own binary format for simple values and code.", init };

const VERSION: i32 = 5;
const MAX_DEPTH: usize = 2000;
const DIGIT_BITS: usize = 15;

mod tag {
    pub const END: u8 = b'0';
    pub const NONE: u8 = b'N';
    pub const FALSE: u8 = b'F';
    pub const TRUE: u8 = b'T';
    pub const STOP_ITERATION: u8 = b'S';
    pub const ELLIPSIS: u8 = b'.';
    pub const INT: u8 = b'i';
    pub const INT64: u8 = b'I';
    pub const LONG: u8 = b'l';
    pub const TEXT_FLOAT: u8 = b'f';
    pub const FLOAT: u8 = b'g';
    pub const TEXT_COMPLEX: u8 = b'x';
    pub const COMPLEX: u8 = b'y';
    pub const BYTES: u8 = b's';
    pub const UNICODE: u8 = b'u';
    pub const INTERNED: u8 = b't';
    pub const ASCII: u8 = b'a';
    pub const ASCII_INTERNED: u8 = b'A';
    pub const SHORT_ASCII: u8 = b'z';
    pub const SHORT_ASCII_INTERNED: u8 = b'Z';
    pub const TUPLE: u8 = b'(';
    pub const SMALL_TUPLE: u8 = b')';
    pub const LIST: u8 = b'[';
    pub const DICT: u8 = b'{';
    pub const SET: u8 = b'<';
    pub const FROZEN_SET: u8 = b'>';
    pub const SLICE: u8 = b':';
    pub const CODE: u8 = b'c';
    pub const REFERENCE: u8 = b'r';
    pub const REFERABLE: u8 = 0x80;
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.set("version", VERSION)?;
    module.add_functions::<Functions>()
}

/// The value at the start of `bytes`.
pub fn loads(bytes: &[u8]) -> PyResult<Obj> {
    Reader::new(Input::Bytes(bytes), true).value()
}

#[py_functions]
impl Functions {
    /// Return the bytes that stand for value; raise ValueError if it holds an unsupported type.
    fn dumps(
        value: &Obj,
        #[arg(default = VERSION)] version: i32,
        #[arg(keyword, default = true)] allow_code: bool,
    ) -> PyResult<Ref<Bytes>> {
        interpreter().audit("marshal.dumps", || (value, version))?;
        Ok(Bytes::new(&writer::write(value, version, allow_code, 0)?))
    }

    /// Write value to a binary file.
    fn dump(
        value: &Obj,
        file: &Obj,
        #[arg(default = VERSION)] version: i32,
        #[arg(keyword, default = true)] allow_code: bool,
    ) -> PyResult<Obj> {
        file.call_method(name!("write"), &[Self::dumps(value, version, allow_code)?.into()])
    }

    /// Return the value that the bytes start with.
    fn loads(bytes: Buffer, #[arg(keyword, default = true)] allow_code: bool) -> PyResult<Obj> {
        interpreter().audit("marshal.loads", || Tuple::new([Bytes::new(&bytes).into()]))?;
        Reader::new(Input::Bytes(&bytes), allow_code).value()
    }

    /// Read one value from a binary file.
    fn load(file: &Obj, #[arg(keyword, default = true)] allow_code: bool) -> PyResult<Obj> {
        let probe = file.call_method(name!("read"), &[Obj::int(0)])?;
        if !probe.is_a::<Bytes>() {
            return Err(type_error!("file.read() returned not bytes but {}", probe.class().name()));
        }
        interpreter().audit("marshal.load", Tuple::empty)?;
        Reader::new(Input::File(file), allow_code).value()
    }
}
