//! `bytes` and `bytearray`.

use krait_builtins_text::bytes_from;
use krait_object::types::{Buffer, ByteArray};

use crate::prelude::*;

#[unsafe(no_mangle)]
static _PyByteArray_empty_string: [u8; 1] = [0];

fn required(object: &Obj) -> PyResult<&Ref<Bytes>> {
    object.cast().ok_or_else(|| type_error!("expected bytes, {} found", object.class().name()))
}

fn size(length: isize, function: &str) -> PyResult<usize> {
    length.try_into().map_err(|_| error!(SystemError, "Negative size passed to {function}"))
}

fn joined(left: &Obj, right: &Obj) -> PyResult<Vec<u8>> {
    Ok([&*Buffer::of(left)?, &*Buffer::of(right)?].concat())
}

api! {
    fn PyBytes_FromString(text: Chars) -> Ref<Bytes> { Bytes::new(c_bytes(text)) }
    fn PyBytes_FromObject(object: Obj) -> Ref<Bytes> { bytes_from(&object)? }
    fn PyBytes_Size(bytes: Obj) -> usize { required(&bytes)?.len() }
    fn PyBytes_AsString(bytes: Obj) -> *const u8 { required(&bytes)?.as_ptr() }
    fn PyBytes_Join(separator: Obj, parts: Obj) -> Obj { call_own::<Bytes>(name!("join"), &[separator, parts])? }
    fn PyBytes_Repr(bytes: Obj, _smart_quotes: bool) -> Obj { call_own::<Bytes>(name!("__repr__"), &[bytes])? }

    fn PyObject_Bytes(object: Obj) -> Obj {
        let converts = object.class().lookup(name!("__bytes__")).is_some();
        if converts { Bytes::class().as_obj().call1(&object)? } else { bytes_from(&object)?.into() }
    }

    fn PyBytes_FromStringAndSize(start: *const u8, length: isize) -> Ref<Bytes> {
        let size = size(length, "PyBytes_FromStringAndSize")?;
        if start.is_null() { Bytes::build(size, |_| ())? } else { Bytes::new_of(Bytes::class(), array(start, length)?)? }
    }

    fn PyBytes_AsStringAndSize(bytes: Obj, start: *mut *const u8, length: *mut usize) {
        let bytes = required(&bytes)?;
        start.write(bytes.as_ptr());
        store(length, bytes.len());
        if length.is_null() && bytes.contains(&0) {
            return Err(value_error!("embedded null byte"));
        }
    }

    fn _PyBytes_Resize(bytes: *mut P, length: isize) {
        let old = take(present(bytes.replace(null_mut()))?);
        let (old, length) = (required(&old)?, size(length, "_PyBytes_Resize")?);
        let kept = length.min(old.len());
        bytes.write(give(Bytes::build(length, |new| new[..kept].copy_from_slice(&old[..kept]))?));
    }

    fn PyBytes_Concat(bytes: *mut P, other: Option<Obj>) {
        if let Some((left, right)) = Stolen::from_c(bytes.replace(null_mut()))?.0.zip(other) {
            bytes.write(give(Bytes::new(&joined(&left, &right)?)));
        }
    }

    fn PyBytes_ConcatAndDel(bytes: *mut P, other: P) {
        PyBytes_Concat(bytes, other);
        drop(Stolen::from_c(other));
    }

    fn PyByteArray_FromObject(object: Obj) -> Obj { ByteArray::class().as_obj().call1(&object)? }
    fn PyByteArray_Concat(left: Obj, right: Obj) -> Ref<ByteArray> { ByteArray::new(&joined(&left, &right)?)? }
    fn PyByteArray_Size(array: Ref<ByteArray>) -> usize { array.len() }
    fn PyByteArray_Resize(array: Ref<ByteArray>, length: isize) { array.resize(size(length, "PyByteArray_Resize")?)? }

    fn PyByteArray_AsString(array: Ref<ByteArray>) -> *const u8 {
        if array.is_empty() { _PyByteArray_empty_string.as_ptr() } else { array.bytes().as_ptr() }
    }

    fn PyByteArray_FromStringAndSize(start: *const u8, length: isize) -> Ref<ByteArray> {
        let size = size(length, "PyByteArray_FromStringAndSize")?;
        let made = ByteArray::new(if start.is_null() { &[] } else { array(start, length)? })?;
        made.resize(size).map(|()| made)?
    }

    /// The position of a part, counted from `offset`, or -1.
    fn _PyBytes_Find(start: *const u8, length: usize, part: *const u8, part_length: usize, offset: isize) -> isize {
        let found = libc::memmem(start.cast(), length, part.cast(), part_length).cast::<u8>();
        if found.is_null() { -1 } else { found.offset_from(start) + offset }
    }

    fn PyBytes_DecodeEscape(start: *const u8, length: isize, errors: Option<&str>, _unused: isize, _recode: Chars) -> Obj {
        call_in("_codecs", name!("escape_decode"), &[Bytes::new(array(start, length)?).into(), errors.into_obj()])?.get_item(&Obj::int(0))?
    }
}
