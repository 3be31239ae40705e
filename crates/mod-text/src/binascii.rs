//! `binascii`: conversions between bytes and their ASCII encodings, and two checksums.

use krait_object::class::new_class;
use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::Error;
use krait_text::binary::{base64, hex, quoted, uu};

pub const MODULE: ModuleDef = ModuleDef { name: "binascii", doc: "Conversions between bytes and ASCII.", init };

#[derive(Default)]
struct ErrorClass(Field<Option<Ref<Type>>>);

fn init(module: &Ref<Module>) -> PyResult<()> {
    let ErrorClass(known) = interpreter().state();
    let make = || new_class("binascii.Error", &[exc::ValueError.class()], "The data is not validly encoded.");
    let error = known.get().map_or_else(make, Ok)?;
    module.add_type(&error)?;
    known.set(Some(error));
    module.add_type(&*new_class("binascii.Incomplete", &[exc::Exception.class()], "The data ends too early.")?)?;
    module.add_functions::<Functions>()
}

fn finish(result: Result<Vec<u8>, impl Into<Error>>) -> PyResult<Ref<Bytes>> {
    result.map(|bytes| Bytes::new(&bytes)).map_err(|error| {
        match (error.into(), interpreter().state::<ErrorClass>().0.get()) {
            (Error::Value(message), Some(class)) => class.raise(Tuple::new([message.into_obj()])),
            (error, _) => error.into(),
        }
    })
}

/// Bytes, or a string of ASCII.
struct Ascii(Buffer);

impl FromArg<'_> for Ascii {
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        match value.cast::<Str>() {
            Some(string) if string.is_ascii() => Buffer::of_str(string),
            Some(_) => Err(value_error!("string argument should contain only ASCII characters")),
            None if value.has_buffer() => Buffer::of(value),
            None => {
                Err(type_error!("argument should be bytes, buffer or ASCII string, not '{}'", value.class().name()))
            }
        }
        .map(Self)
    }
}

/// The low 32 bits of an integer.
fn low_bits(value: &Obj) -> PyResult<u32> {
    value.to_index()?.binary(BinaryOp::And, &u32::MAX.into_obj())?.parse()
}

#[py_functions]
impl Functions {
    /// Decodes one line of uuencoded data.
    fn a2b_uu(data: Ascii) -> PyResult<Ref<Bytes>> {
        finish(uu::decode(&data.0))
    }

    /// Uuencodes at most 45 bytes as one line.
    fn b2a_uu(data: Buffer, #[arg(keyword, default = false)] backtick: bool) -> PyResult<Ref<Bytes>> {
        finish(uu::encode(&data, backtick))
    }

    /// Decodes base 64. In strict mode, anything out of place is an error.
    fn a2b_base64(data: Ascii, #[arg(keyword, default = false)] strict_mode: bool) -> PyResult<Ref<Bytes>> {
        finish(base64::decode(&data.0, strict_mode))
    }

    /// Encodes bytes as one line of base 64.
    fn b2a_base64(data: Buffer, #[arg(keyword, default = true)] newline: bool) -> PyResult<Ref<Bytes>> {
        finish(base64::encode(&data, newline))
    }

    /// Decodes pairs of hexadecimal digits.
    fn a2b_hex(hexstr: Ascii) -> PyResult<Ref<Bytes>> {
        finish(hex::decode(&hexstr.0))
    }

    /// The same as a2b_hex.
    fn unhexlify(hexstr: Ascii) -> PyResult<Ref<Bytes>> {
        Self::a2b_hex(hexstr)
    }

    /// Two hexadecimal digits for each byte, with sep between groups counted from the right.
    fn b2a_hex(
        #[arg(named)] data: Buffer,
        sep: Option<&Obj>,
        #[arg(default = 1)] bytes_per_sep: i32,
    ) -> PyResult<Ref<Bytes>> {
        Ok(Bytes::new(&krait_builtins_text::hex_digits(&data, sep, bytes_per_sep, false)?))
    }

    /// The same as b2a_hex.
    fn hexlify(
        #[arg(named)] data: Buffer,
        sep: Option<&Obj>,
        #[arg(default = 1)] bytes_per_sep: i32,
    ) -> PyResult<Ref<Bytes>> {
        Self::b2a_hex(data, sep, bytes_per_sep)
    }

    /// Decodes quoted-printable data.
    fn a2b_qp(#[arg(named)] data: Ascii, #[arg(default = false)] header: bool) -> PyResult<Ref<Bytes>> {
        finish(quoted::decode(&data.0, header))
    }

    /// Encodes bytes as quoted-printable.
    fn b2a_qp(
        #[arg(named)] data: Buffer,
        #[arg(default = false)] quotetabs: bool,
        #[arg(default = true)] istext: bool,
        #[arg(default = false)] header: bool,
    ) -> PyResult<Ref<Bytes>> {
        finish(quoted::encode(&data, quoted::Options { quote_tabs: quotetabs, is_text: istext, header }))
    }

    /// Continues a CRC-CCITT checksum.
    fn crc_hqx(data: Buffer, crc: &Obj) -> PyResult<u16> {
        // Multiplying by the polynomial x^16 + x^12 + x^5 + 1, a byte at a time.
        Ok(data.iter().fold(low_bits(crc)? as u16, |crc, &byte| {
            let top = crc >> 8 ^ u16::from(byte);
            let quotient = top ^ top >> 4;
            crc << 8 ^ quotient << 12 ^ quotient << 5 ^ quotient
        }))
    }

    /// Continues a CRC-32 checksum.
    fn crc32(data: Buffer, crc: Option<&Obj>) -> PyResult<u32> {
        let mut hasher = crc32fast::Hasher::new_with_initial(crc.map_or(Ok(0), low_bits)?);
        hasher.update(&data);
        Ok(hasher.finalize())
    }
}
