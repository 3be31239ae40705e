//! The methods of `str`, `bytes`, `bytearray` and `memoryview`, with formatting and codecs.
//!
//! The algorithms are in `krait-text`; this crate converts their arguments, results and errors.
#![forbid(unsafe_code)]

mod binary;
pub mod codecs;
mod formatting;
mod iterators;
mod memory_view;
mod shared;
mod string;

pub use binary::{bytes_from, hex_digits};
pub use codecs::{decode, encode, fs_decode, fs_encode};
pub use formatting::format_into;
pub use iterators::{AsciiIterator, BytesIterator};
use krait_object::prelude::*;
use krait_object::types::{ByteArray, MemoryView};
pub use shared::CStr;

pub static MODULES: &[ModuleDef] = &[codecs::MODULE, formatting::MODULE];

/// Gives the classes their methods.
pub fn install() {
    extend::<Str, string::Slots>();
    extend::<Str, string::Methods>();
    extend::<Str, shared::StrMethods>();
    extend::<Bytes, binary::BytesSlots>();
    extend::<Bytes, binary::BytesMethods>();
    extend::<Bytes, shared::BytesMethods>();
    extend::<ByteArray, binary::ByteArraySlots>();
    extend::<ByteArray, binary::ByteArrayMethods>();
    extend::<ByteArray, shared::ByteArrayMethods>();
    extend::<MemoryView, memory_view::Methods>();
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    builtins.add_class::<Str>()?;
    builtins.add_class::<Bytes>()?;
    builtins.add_class::<ByteArray>()?;
    builtins.add_class::<MemoryView>()?;
    builtins.add_functions::<Functions>()
}

#[py_functions]
impl Functions {
    /// The string of one character with this code point.
    fn chr(i: &Obj) -> PyResult<Ref<Str>> {
        match u32::try_from(i.to_clamped()?) {
            Ok(c @ ..=krait_text::MAX_CHAR) => Ok(Str::from_char(c)),
            _ => Err(value_error!("chr() arg not in range(0x110000)")),
        }
    }

    /// The code point of a string of one character, or the value of a single byte.
    fn ord(character: &Obj) -> PyResult<u32> {
        let only = |text: Text<'_>| {
            let c = text.get(0).filter(|_| text.len() == 1);
            c.ok_or_else(|| type_error!("ord() expected a character, but string of length {} found", text.len()))
        };
        match character.cast::<Str>() {
            Some(string) => only(string.text()),
            None if let Some(bytes) = binary::byte_string(character) => only(Text::Latin1(&bytes)),
            None => Err(type_error!("ord() expected string of length 1, but {} found", character.class().name())),
        }
    }
}
