//! The members that `bytes` and `bytearray` have and `str` lacks.

mod array;
mod immutable;
mod methods;
mod source;

pub use array::ByteArraySlots;
pub use immutable::BytesSlots;
use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};
use krait_text::binary::hex;
pub use methods::{ByteArrayMethods, BytesMethods};
pub use source::{bytes_from, call_bytes_method};

/// An integer argument from 0 to 255.
pub struct Byte(pub u8);

impl FromArg<'_> for Byte {
    #[inline]
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        u8::try_from(value.to_clamped()?).map(Self).map_err(|_| value_error!("byte must be in range(0, 256)"))
    }
}

/// The contents of a `bytes` or a `bytearray`.
#[inline]
pub fn byte_string(object: &Obj) -> Option<Buffer> {
    let of_array = || Some(Buffer::of_store(object.cast::<ByteArray>()?, |array| &array.0));
    object.cast().map(Buffer::of_bytes).or_else(of_array)
}

/// The hexadecimal digits of `data`, with `separator` between groups of `group` bytes.
pub fn hex_digits(data: &[u8], separator: Option<&Obj>, group: i32, ascii_only: bool) -> PyResult<Vec<u8>> {
    let parse = |separator: &Obj| {
        if separator.length()? != 1 {
            return Err(value_error!("sep must be length 1."));
        }
        let c = match (separator.cast::<Str>(), separator.cast::<Bytes>()) {
            (Some(string), _) => string.text().get(0),
            (_, Some(bytes)) => Text::Latin1(bytes).get(0),
            _ => return Err(type_error!("sep must be str or bytes.")),
        };
        let byte = u8::try_from(c.unwrap_or(0)).ok().filter(|byte| byte.is_ascii() || !ascii_only);
        byte.ok_or_else(|| value_error!("sep must be ASCII."))
    };
    Ok(hex::encode(data, separator.map(parse).transpose()?, group as isize)?)
}

/// Issues a `BytesWarning` if the interpreter was started with `-b`.
fn warn_if_asked(message: &str) -> PyResult<()> {
    if interpreter().flag(name!("bytes_warning"))? { interpreter().warn(&exc::BytesWarning, message) } else { Ok(()) }
}

fn compare(left: &[u8], right: &[u8], op: CompareOp) -> Obj {
    Obj::bool(if op.is_equality() {
        krait_text::words::same(left, right) == (op == CompareOp::Eq)
    } else {
        op.holds(left.cmp(right))
    })
}

/// The right operand of `+`.
fn addend(left: &Obj, right: &Obj) -> PyResult<Buffer> {
    Buffer::of(right).map_err(|_| type_error!("can't concat {} to {}", right.class().name(), left.class().name()))
}

/// Fills `bytes` with copies of its first `length` bytes.
fn repeat_prefix(bytes: &mut [u8], mut length: usize) {
    while 0 < length && length < bytes.len() {
        bytes.copy_within(..length.min(bytes.len() - length), length);
        length *= 2;
    }
}
