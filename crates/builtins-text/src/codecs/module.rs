//! `_codecs`: the registry and the built-in codecs, as Python sees them.
//!
//! Invariant: each codec function returns its output, and how much of its input it used.

use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::codec::{
    BytesEscapeError, Codec, EncodingMap, Endian, Handler, decode_bytes_escape, decode_unicode_escape,
};

use super::driver::Repairer;
use super::registry::{self, Direction};
use super::{charmap, decode_with, encode_with};
use crate::shared::{CStr, latin1};

pub const MODULE: ModuleDef = ModuleDef {
    name: "_codecs",
    doc: "The codec registry and the built-in codecs.",
    init: |module| {
        module.add_functions::<Functions>()?;
        module.add_functions::<Codecs>()
    },
};

type Errors<'a> = Option<CStr<'a>>;
type Encoded = PyResult<(Ref<Bytes>, usize)>;
type Decoded = PyResult<(Ref<Str>, usize)>;

/// Bytes, or a string that stands for its UTF-8 form.
struct BytesOrUtf8(Buffer);

impl FromArg<'_> for BytesOrUtf8 {
    fn from_arg(value: &Obj, _: Parameter) -> PyResult<Self> {
        value.cast().map_or_else(|| Buffer::of(value), Buffer::of_str).map(Self)
    }
}

fn handler(errors: Errors<'_>) -> &str {
    errors.map_or("strict", |name| name.0)
}

fn encode(codec: Codec, string: &Ref<Str>, errors: Errors<'_>) -> Encoded {
    Ok((encode_with(codec, string, handler(errors))?, string.len()))
}

fn endian(byteorder: i32) -> Option<Endian> {
    (byteorder != 0).then_some(if byteorder < 0 { Endian::Little } else { Endian::Big })
}

/// Decodes, and also returns the byte order that was given or that a mark has set.
fn decode_ex(
    codec: Codec,
    data: &[u8],
    errors: Errors<'_>,
    byteorder: i32,
    is_final: bool,
) -> PyResult<(Ref<Str>, usize, i32)> {
    let (text, consumed) = decode_with(codec, data, handler(errors), is_final)?;
    let marked = codec.read_byte_order_mark(data).map(|endian| if endian == Endian::Little { -1 } else { 1 });
    Ok((text, consumed, marked.unwrap_or(byteorder)))
}

macro_rules! codec_functions {
    (encoders: $($encoder:ident = $encoding:expr),*; decoders: $($decoder:ident = $decoding:expr),*;) => {
        #[py_functions]
        impl Codecs {
            $(fn $encoder(str: &Ref<Str>, #[arg(none)] errors: Option<CStr<'_>>) -> Encoded {
                encode($encoding, str, errors)
            })*

            $(fn $decoder(data: Buffer, #[arg(none)] errors: Option<CStr<'_>>, #[arg(default = false)] r#final: bool) -> Decoded {
                decode_with($decoding, &data, handler(errors), r#final)
            })*
        }
    };
}

codec_functions! {
    encoders: ascii_encode = Codec::Ascii, latin_1_encode = Codec::Latin1, utf_7_encode = Codec::Utf7,
        utf_8_encode = Codec::Utf8, utf_16_le_encode = Codec::Utf16(endian(-1)),
        utf_16_be_encode = Codec::Utf16(endian(1)), utf_32_le_encode = Codec::Utf32(endian(-1)),
        utf_32_be_encode = Codec::Utf32(endian(1)), unicode_escape_encode = Codec::UnicodeEscape,
        raw_unicode_escape_encode = Codec::RawUnicodeEscape;
    decoders: utf_7_decode = Codec::Utf7, utf_8_decode = Codec::Utf8, utf_16_decode = Codec::Utf16(None),
        utf_16_le_decode = Codec::Utf16(endian(-1)), utf_16_be_decode = Codec::Utf16(endian(1)),
        utf_32_decode = Codec::Utf32(None), utf_32_le_decode = Codec::Utf32(endian(-1)),
        utf_32_be_decode = Codec::Utf32(endian(1));
}

#[py_functions]
impl Functions {
    /// Adds a function that finds a codec by name, or returns None.
    fn register(search_function: Obj) -> PyResult<()> {
        if search_function.is_callable() {
            registry::register(search_function)
        } else {
            Err(type_error!("argument must be callable"))
        }
    }

    /// Removes a search function, and forgets the codecs found so far.
    fn unregister(search_function: &Obj) -> PyResult<()> {
        registry::unregister(search_function)
    }

    /// The CodecInfo for an encoding.
    fn lookup(encoding: CStr<'_>) -> PyResult<Ref<Tuple>> {
        registry::lookup(encoding.0)
    }

    /// Encodes any object with the named codec.
    fn encode(
        #[arg(named)] obj: &Obj,
        #[arg(default = CStr("utf-8"))] encoding: CStr<'_>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<Obj> {
        Direction::Encode.call(&*registry::lookup(encoding.0)?, obj, encoding.0, errors.map(|name| name.0))
    }

    /// Decodes any object with the named codec.
    fn decode(
        #[arg(named)] obj: &Obj,
        #[arg(default = CStr("utf-8"))] encoding: CStr<'_>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<Obj> {
        Direction::Decode.call(&*registry::lookup(encoding.0)?, obj, encoding.0, errors.map(|name| name.0))
    }

    /// Names a function that takes a Unicode error, and returns a replacement and the position to resume at.
    fn register_error(errors: CStr<'_>, handler: &Obj) -> PyResult<()> {
        if !handler.is_callable() {
            return Err(type_error!("handler must be callable"));
        }
        registry::error_handlers()?.set_str(errors.0, handler)
    }

    /// Removes an error handler, and says whether there was one.
    fn _unregister_error(errors: CStr<'_>) -> PyResult<bool> {
        if Handler::from_name(errors.0).is_some() {
            return Err(value_error!("cannot un-register built-in error handler '{}'", errors.0));
        }
        Ok(registry::error_handlers()?.remove(&errors.0.into_obj())?.is_some())
    }

    /// The error handler with this name.
    fn lookup_error(name: CStr<'_>) -> PyResult<Obj> {
        registry::lookup_error(name.0)
    }

    fn ascii_decode(data: Buffer, #[arg(none)] errors: Option<CStr<'_>>) -> Decoded {
        decode_with(Codec::Ascii, &data, handler(errors), true)
    }

    fn latin_1_decode(data: Buffer, #[arg(none)] errors: Option<CStr<'_>>) -> Decoded {
        decode_with(Codec::Latin1, &data, handler(errors), true)
    }

    fn utf_16_encode(
        str: &Ref<Str>,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = 0)] byteorder: i32,
    ) -> Encoded {
        encode(Codec::Utf16(endian(byteorder)), str, errors)
    }

    fn utf_32_encode(
        str: &Ref<Str>,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = 0)] byteorder: i32,
    ) -> Encoded {
        encode(Codec::Utf32(endian(byteorder)), str, errors)
    }

    fn utf_16_ex_decode(
        data: Buffer,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = 0)] byteorder: i32,
        #[arg(default = false)] r#final: bool,
    ) -> PyResult<(Ref<Str>, usize, i32)> {
        decode_ex(Codec::Utf16(endian(byteorder)), &data, errors, byteorder, r#final)
    }

    fn utf_32_ex_decode(
        data: Buffer,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = 0)] byteorder: i32,
        #[arg(default = false)] r#final: bool,
    ) -> PyResult<(Ref<Str>, usize, i32)> {
        decode_ex(Codec::Utf32(endian(byteorder)), &data, errors, byteorder, r#final)
    }

    fn unicode_escape_decode(
        data: BytesOrUtf8,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = true)] r#final: bool,
    ) -> PyResult<(TextBuf, usize)> {
        let (mut out, mut invalid) = (TextBuf::new(), None);
        let mut step = |input: &[u8], start, out: &mut TextBuf| {
            Ok(decode_unicode_escape(input, start, r#final, out, &mut invalid))
        };
        let consumed =
            Repairer::for_codec(Codec::UnicodeEscape, handler(errors)).decode(&data.0, 0, &mut out, &mut step)?;
        invalid.map_or(Ok(()), |escape| interpreter().warn(&exc::DeprecationWarning, &escape.to_string()))?;
        Ok((out, if r#final { data.0.len() } else { consumed }))
    }

    fn raw_unicode_escape_decode(
        data: BytesOrUtf8,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(default = true)] r#final: bool,
    ) -> Decoded {
        decode_with(Codec::RawUnicodeEscape, &data.0, handler(errors), r#final)
    }

    fn escape_encode(data: &Bytes, #[arg(none)] _errors: Option<CStr<'_>>) -> (Ref<Bytes>, usize) {
        let mut out = TextBuf::with_capacity(data.len());
        krait_text::push_escaped(&mut out, Text::Latin1(data), Some(b'\''), |_| false);
        (Bytes::new(latin1(out.as_text())), data.len())
    }

    fn escape_decode(data: BytesOrUtf8, #[arg(none)] errors: Option<CStr<'_>>) -> Encoded {
        let errors = handler(errors);
        let (bytes, invalid) =
            decode_bytes_escape(&data.0, Handler::from_name(errors)).map_err(|error| match error {
                BytesEscapeError::TrailingBackslash => value_error!("Trailing \\ in string"),
                BytesEscapeError::Hex(position) if errors == "strict" => {
                    value_error!("invalid \\x escape at position {position}")
                }
                BytesEscapeError::Hex(_) => value_error!("decoding error; unknown error handling code: {errors}"),
            })?;
        invalid.map_or(Ok(()), |escape| interpreter().warn(&exc::DeprecationWarning, &format!("b{escape}")))?;
        Ok((Bytes::new(&bytes), data.0.len()))
    }

    fn readbuffer_encode(data: BytesOrUtf8, #[arg(none)] _errors: Option<CStr<'_>>) -> (Ref<Bytes>, usize) {
        (Bytes::new(&data.0), data.0.len())
    }

    fn charmap_encode(
        str: &Ref<Str>,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(none)] mapping: Option<&Obj>,
    ) -> Encoded {
        let Some(mapping) = mapping else { return encode(Codec::Latin1, str, errors) };
        Ok((charmap::encode(str, mapping, handler(errors))?, str.len()))
    }

    fn charmap_decode(
        data: Buffer,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(none)] mapping: Option<&Obj>,
    ) -> Decoded {
        let Some(mapping) = mapping else { return Self::latin_1_decode(data, errors) };
        Ok((Str::from_text(charmap::decode(&data, mapping, handler(errors))?.as_text()), data.len()))
    }

    /// The mapping for charmap_encode that undoes a decoding table.
    fn charmap_build(map: Text<'_>) -> PyResult<Ref<charmap::EncodingMap>> {
        if map.is_empty() {
            return Err(type_error!("bad argument type for built-in operation"));
        }
        Ok(Ref::new(charmap::EncodingMap(EncodingMap::new(map))))
    }
}
