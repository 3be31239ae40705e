//! `PyUnicodeWriter`, which builds a string piece by piece.

use super::text::{from_code_points, from_wide};
use crate::prelude::*;

unsafe fn written<'a>(start: Chars, length: isize) -> PyResult<&'a [u8]> {
    if length < 0 { Ok(c_bytes(start)) } else { array(start.cast(), length) }
}

api! {
    fn PyUnicodeWriter_Create(_room: isize) -> *mut TextBuf { Box::into_raw(Box::default()) }
    fn PyUnicodeWriter_Discard(writer: *mut TextBuf) { drop((!writer.is_null()).then(|| Box::from_raw(writer))) }
    fn PyUnicodeWriter_Finish(writer: *mut TextBuf) -> Obj { Box::from_raw(writer).as_text().into_obj() }
    fn PyUnicodeWriter_WriteChar(writer: *mut TextBuf, c: u32) { (*writer).push_text(from_code_points(&[c])?.text()) }
    fn PyUnicodeWriter_WriteStr(writer: *mut TextBuf, object: Obj) { (*writer).try_push_text(object.str()?.text())? }
    fn PyUnicodeWriter_WriteRepr(writer: *mut TextBuf, object: Obj) { (*writer).try_push_text(object.repr()?.text())? }

    fn PyUnicodeWriter_WriteUTF8(writer: *mut TextBuf, start: Chars, length: isize) {
        (*writer).try_push_text(utf8(written(start, length)?)?.text())?
    }

    fn PyUnicodeWriter_WriteASCII(writer: *mut TextBuf, start: Chars, length: isize) {
        (*writer).try_push_text(Text::Latin1(written(start, length)?))?
    }

    fn PyUnicodeWriter_WriteWideChar(writer: *mut TextBuf, start: *const u32, length: isize) {
        (*writer).try_push_text(from_wide(start, length.max(-1))?.text())?
    }

    fn PyUnicodeWriter_WriteUCS4(writer: *mut TextBuf, start: *const u32, length: isize) {
        (*writer).try_push_text(from_code_points(array(start, length)?)?.text())?
    }

    fn PyUnicodeWriter_WriteSubstring(writer: *mut TextBuf, string: Ref<Str>, start: usize, end: usize) {
        if start > end || end > string.len() {
            return Err(value_error!("invalid {} argument", if start > end { "start" } else { "end" }));
        }
        (*writer).try_push_text(string.text().slice(start..end))?
    }

    fn PyUnicodeWriter_DecodeUTF8Stateful(writer: P, start: Chars, length: isize, errors: Chars, consumed: *mut isize) {
        let bytes = written(start, length)?;
        let text = outcome(super::codecs::PyUnicode_DecodeUTF8Stateful(bytes.as_ptr(), bytes.len() as isize, errors, consumed))?;
        (*writer.cast::<TextBuf>()).try_push_text(text.str()?.text())?
    }
}
