//! Encodes and decodes strings, and reaches the registry of codecs.

use krait_builtins_text::{decode, encode, fs_decode, fs_encode};
use krait_object::types::Buffer;

use crate::prelude::*;

/// What a converter for `O&` returns when it wants to be called again, with null, if parsing fails.
pub const WANTS_CLEANUP: c_int = 0x20000;

#[unsafe(no_mangle)]
static Py_FileSystemDefaultEncoding: Shared<Chars> = Shared(c"utf-8".as_ptr());

#[unsafe(no_mangle)]
static Py_FileSystemDefaultEncodeErrors: Shared<Chars> = Shared(c"surrogateescape".as_ptr());

fn decoded(bytes: &[u8], encoding: Option<&str>, errors: Option<&str>) -> PyResult<Ref<Str>> {
    match encoding {
        None => utf8(bytes).or_else(|_| decode(bytes, "utf-8", errors.unwrap_or("strict"))),
        Some(encoding) => decode(bytes, encoding, errors.unwrap_or("strict")),
    }
}

/// Decodes UTF-16 or UTF-32 in the order given, or else in the one that the text's mark gives.
unsafe fn decoded_in_order(
    bytes: &[u8],
    bits: u32,
    errors: Option<&str>,
    order: *mut c_int,
    consumed: *mut isize,
) -> PyResult<Obj> {
    let given = order.as_ref().map_or(0, |order| *order);
    let values = [Bytes::new(bytes).into(), errors.into_obj(), given.into_obj(), consumed.is_null().into_obj()];
    let result = call_in("_codecs", &Str::intern(&format!("utf_{bits}_ex_decode")), &values)?;
    store(order, result.get_item(&Obj::int(2))?.parse()?);
    first_of(&result, consumed)
}

/// Decodes as much as is whole if the caller asks how much that was, and otherwise everything.
unsafe fn decoded_so_far(
    decoder: &Ref<Str>,
    bytes: &[u8],
    errors: Option<&str>,
    consumed: *mut isize,
) -> PyResult<Obj> {
    first_of(
        &call_in("_codecs", decoder, &[Bytes::new(bytes).into(), errors.into_obj(), consumed.is_null().into_obj()])?,
        consumed,
    )
}

/// The output in what a codec has returned.
unsafe fn first_of(result: &Obj, consumed: *mut isize) -> PyResult<Obj> {
    store(consumed, result.get_item(&Obj::int(1))?.parse()?);
    result.get_item(&Obj::int(0))
}

fn path_of(object: &Obj) -> PyResult<Obj> {
    call_in("posix", name!("fspath"), std::slice::from_ref(object))
}

/// Runs a converter for `O&`, which fails with 0, and which null asks to release its result.
unsafe fn convert(object: P, result: *mut P, work: fn(&Obj) -> PyResult<Obj>) -> c_int {
    if object.is_null() {
        drop(Stolen::from_c(result.replace(null_mut())));
        return 1;
    }
    let converted = path_of(&own(object)).and_then(|path| work(&path));
    converted.map(|value| result.write(give(value))).map_err(thread_state::raise).map_or(0, |()| WANTS_CLEANUP)
}

fn with_errors(mut values: Vec<Obj>, errors: Option<&str>) -> Vec<Obj> {
    values.extend(errors.map(IntoObj::into_obj));
    values
}

macro_rules! codecs {
    ($($encoding:literal $($encode:ident)?, $($decode:ident)?;)*) => { api! {$(
        $(fn $encode(string: Ref<Str>) -> Ref<Bytes> { encode(&string, $encoding, "strict")? })?
        $(fn $decode(start: *const u8, length: isize, errors: Option<&str>) -> Ref<Str> {
            decoded(array(start, length)?, Some($encoding), errors)?
        })?
    )*}};
}

codecs! {
    "utf-8" PyUnicode_AsUTF8String,;
    "ascii" PyUnicode_AsASCIIString, PyUnicode_DecodeASCII;
    "latin-1" PyUnicode_AsLatin1String, PyUnicode_DecodeLatin1;
    "utf-7", PyUnicode_DecodeUTF7;
    "utf-16" PyUnicode_AsUTF16String,;
    "utf-32" PyUnicode_AsUTF32String,;
    "unicode-escape" PyUnicode_AsUnicodeEscapeString, PyUnicode_DecodeUnicodeEscape;
    "raw-unicode-escape" PyUnicode_AsRawUnicodeEscapeString, PyUnicode_DecodeRawUnicodeEscape;
}

macro_rules! error_handlers {
    ($($function:ident $name:literal),*) => { api! {$(
        fn $function(error: Obj) -> Obj { call_in("_codecs", name!("lookup_error"), &[$name.into_obj()])?.call1(&error)? }
    )*}};
}

error_handlers! {
    PyCodec_StrictErrors "strict", PyCodec_IgnoreErrors "ignore", PyCodec_ReplaceErrors "replace",
    PyCodec_BackslashReplaceErrors "backslashreplace", PyCodec_NameReplaceErrors "namereplace",
    PyCodec_XMLCharRefReplaceErrors "xmlcharrefreplace"
}

api! {
    fn PyUnicode_GetDefaultEncoding() -> Chars { c"utf-8".as_ptr() }
    fn PyUnicode_DecodeUTF8(start: *const u8, length: isize, errors: Option<&str>) -> Ref<Str> { decoded(array(start, length)?, None, errors)? }
    fn PyUnicode_DecodeFSDefault(text: Chars) -> Ref<Str> { fs_decode(c_bytes(text)) }
    fn PyUnicode_DecodeFSDefaultAndSize(start: *const u8, length: isize) -> Ref<Str> { fs_decode(array(start, length)?) }
    fn PyUnicode_EncodeFSDefault(string: Ref<Str>) -> Ref<Bytes> { Bytes::new(&fs_encode(&string)?) }
    fn PyUnicode_DecodeLocale(text: Chars, errors: Option<&str>) -> Ref<Str> { decoded(c_bytes(text), None, errors)? }
    fn PyUnicode_EncodeLocale(string: Ref<Str>, errors: Option<&str>) -> Ref<Bytes> { encode(&string, "utf-8", errors.unwrap_or("strict"))? }
    fn PyOS_FSPath(object: Obj) -> Obj { path_of(&object)? }

    fn PyUnicode_DecodeLocaleAndSize(start: *const u8, length: isize, errors: Option<&str>) -> Ref<Str> {
        decoded(array(start, length)?, None, errors)?
    }

    fn PyUnicode_Decode(start: *const u8, length: isize, encoding: Option<&str>, errors: Option<&str>) -> Ref<Str> {
        decoded(array(start, length)?, encoding, errors)?
    }

    fn PyUnicode_DecodeUTF8Stateful(start: *const u8, length: isize, errors: Option<&str>, consumed: *mut isize) -> Obj {
        decoded_so_far(name!("utf_8_decode"), array(start, length)?, errors, consumed)?
    }

    fn PyUnicode_DecodeUTF7Stateful(start: *const u8, length: isize, errors: Option<&str>, consumed: *mut isize) -> Obj {
        decoded_so_far(name!("utf_7_decode"), array(start, length)?, errors, consumed)?
    }

    fn PyUnicode_DecodeUTF16Stateful(start: *const u8, length: isize, errors: Option<&str>, order: *mut c_int, consumed: *mut isize) -> Obj {
        decoded_in_order(array(start, length)?, 16, errors, order, consumed)?
    }

    fn PyUnicode_DecodeUTF32Stateful(start: *const u8, length: isize, errors: Option<&str>, order: *mut c_int, consumed: *mut isize) -> Obj {
        decoded_in_order(array(start, length)?, 32, errors, order, consumed)?
    }

    fn PyUnicode_DecodeUTF16(start: *const u8, length: isize, errors: Chars, order: *mut c_int) -> P {
        PyUnicode_DecodeUTF16Stateful(start, length, errors, order, null_mut())
    }

    fn PyUnicode_DecodeUTF32(start: *const u8, length: isize, errors: Chars, order: *mut c_int) -> P {
        PyUnicode_DecodeUTF32Stateful(start, length, errors, order, null_mut())
    }

    fn PyUnicode_BuildEncodingMap(table: Obj) -> Obj { call_in("_codecs", name!("charmap_build"), &[table])? }

    fn PyUnicode_AsCharmapString(string: Obj, table: Obj) -> Obj {
        first_of(&call_in("_codecs", name!("charmap_encode"), &[string, none(), table])?, null_mut())?
    }

    fn PyUnicode_DecodeCharmap(start: *const u8, length: isize, table: Option<Obj>, errors: Option<&str>) -> Obj {
        let values = [Bytes::new(array(start, length)?).into(), errors.into_obj(), table.into_obj()];
        first_of(&call_in("_codecs", name!("charmap_decode"), &values)?, null_mut())?
    }

    fn Py_DecodeLocale(text: Chars, length: *mut usize) -> *mut u32 {
        let wide: Vec<u32> = fs_decode(c_bytes(text)).text().iter().chain([0]).collect();
        let copy = present(libc::malloc(size_of_val(&wide[..])))?.cast::<u32>();
        copy.copy_from(wide.as_ptr(), wide.len());
        store(length, wide.len() - 1);
        copy
    }

    fn Py_EncodeLocale(text: *const u32, bad_position: *mut usize) -> *mut u8 {
        store(bad_position, usize::MAX);
        super::memory::copy_to_c(&fs_encode(&super::text::from_wide(text, -1)?)?)?
    }

    fn PyUnicode_AsEncodedString(string: Ref<Str>, encoding: Option<&str>, errors: Option<&str>) -> Ref<Bytes> {
        encode(&string, encoding.unwrap_or("utf-8"), errors.unwrap_or("strict"))?
    }

    fn PyUnicode_FromEncodedObject(object: Obj, encoding: Option<&str>, errors: Option<&str>) -> Ref<Str> {
        if object.is_a::<Str>() {
            return Err(type_error!("decoding str is not supported"));
        }
        let refuse = || type_error!("decoding to str: need a bytes-like object, {} found", object.class().name());
        decoded(&Buffer::find(&object)?.ok_or_else(refuse)?, encoding, errors)?
    }

    fn PyUnicode_FSConverter(object: P, result: *mut P) -> c_int {
        convert(object, result, |path| {
            let bytes = path.cast::<Str>().map_or_else(|| path.parse(), |text| Ok(Bytes::new(&fs_encode(text)?)))?;
            if bytes.contains(&0) { Err(value_error!("embedded null byte")) } else { Ok(bytes.into()) }
        })
    }

    fn PyUnicode_FSDecoder(object: P, result: *mut P) -> c_int {
        convert(object, result, |path| {
            let text = path.cast::<Bytes>().map_or_else(|| path.parse(), |bytes| Ok(fs_decode(bytes)))?;
            if text.text().iter().any(|c| c == 0) { Err(value_error!("embedded null character")) } else { Ok(text.into()) }
        })
    }

    fn PyCodec_Register(search: Obj) { call_in("_codecs", name!("register"), &[search])?; }
    fn PyCodec_Unregister(search: Obj) { call_in("_codecs", name!("unregister"), &[search])?; }
    fn PyCodec_KnownEncoding(encoding: &str) -> bool { call_in("_codecs", name!("lookup"), &[encoding.into_obj()]).is_ok() }
    fn PyCodec_Encoder(encoding: &str) -> Obj { call_in("codecs", name!("getencoder"), &[encoding.into_obj()])? }
    fn PyCodec_Decoder(encoding: &str) -> Obj { call_in("codecs", name!("getdecoder"), &[encoding.into_obj()])? }
    fn PyCodec_RegisterError(name: &str, handler: Obj) { call_in("_codecs", name!("register_error"), &[name.into_obj(), handler])?; }
    fn PyCodec_LookupError(name: Option<&str>) -> Obj { call_in("_codecs", name!("lookup_error"), &[name.unwrap_or("strict").into_obj()])? }

    fn PyCodec_Encode(object: Obj, encoding: &str, errors: Option<&str>) -> Obj {
        call_in("_codecs", name!("encode"), &with_errors(vec![object, encoding.into_obj()], errors))?
    }

    fn PyCodec_Decode(object: Obj, encoding: &str, errors: Option<&str>) -> Obj {
        call_in("_codecs", name!("decode"), &with_errors(vec![object, encoding.into_obj()], errors))?
    }

    fn PyCodec_IncrementalEncoder(encoding: &str, errors: Option<&str>) -> Obj {
        call_in("codecs", name!("getincrementalencoder"), &[encoding.into_obj()])?.call(&with_errors(Vec::new(), errors))?
    }

    fn PyCodec_IncrementalDecoder(encoding: &str, errors: Option<&str>) -> Obj {
        call_in("codecs", name!("getincrementaldecoder"), &[encoding.into_obj()])?.call(&with_errors(Vec::new(), errors))?
    }

    fn PyCodec_StreamReader(encoding: &str, stream: Obj, errors: Option<&str>) -> Obj {
        call_in("codecs", name!("getreader"), &[encoding.into_obj()])?.call(&with_errors(vec![stream], errors))?
    }

    fn PyCodec_StreamWriter(encoding: &str, stream: Obj, errors: Option<&str>) -> Obj {
        call_in("codecs", name!("getwriter"), &[encoding.into_obj()])?.call(&with_errors(vec![stream], errors))?
    }
}
