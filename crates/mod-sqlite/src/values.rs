//! Converts between Python's values and SQLite's.
//!
//! Invariant: the library copies each text and blob that it is given, and what it lends is copied at once.

use std::ffi::{CStr, c_char};

use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};
use libsqlite3_sys as ffi;

/// A value in one of SQLite's storage classes.
pub enum Stored<'a> {
    Null,
    Integer(i64),
    Real(f64),
    Text(&'a str),
    Blob(Buffer),
}

const UTF8: u8 = ffi::SQLITE_UTF8 as u8;

impl<'a> Stored<'a> {
    /// `None` if SQLite has no class for the value.
    #[inline]
    pub fn of(value: &'a Obj) -> PyResult<Option<Self>> {
        Ok(Some(if let Some(integer) = value.int_view() {
            let integer = integer.to_i64();
            Self::Integer(
                integer.ok_or_else(|| error!(OverflowError, "Python int too large to convert to SQLite INTEGER"))?,
            )
        } else if let Some(text) = value.cast::<Str>() {
            Self::Text(text.as_str()?)
        } else if let Some(real) = value.float_value() {
            Self::Real(real)
        } else if value.is_none() {
            Self::Null
        } else {
            return Ok(Buffer::find(value)?.map(Self::Blob));
        }))
    }

    /// # Safety
    /// The statement is alive, and its database is in session.
    #[inline]
    pub unsafe fn bind(&self, to: *mut ffi::sqlite3_stmt, index: i32) -> i32 {
        let copy = ffi::SQLITE_TRANSIENT();
        // SAFETY: by the contract, and each pointer and length describe a slice.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_bind_null(to, index),
                Self::Integer(value) => ffi::sqlite3_bind_int64(to, index, *value),
                Self::Real(value) => ffi::sqlite3_bind_double(to, index, *value),
                Self::Text(text) => {
                    ffi::sqlite3_bind_text64(to, index, text.as_ptr().cast(), text.len() as u64, copy, UTF8)
                }
                Self::Blob(data) if data.is_empty() => ffi::sqlite3_bind_zeroblob(to, index, 0),
                Self::Blob(data) => ffi::sqlite3_bind_blob64(to, index, data.as_ptr().cast(), data.len() as u64, copy),
            }
        }
    }

    /// # Safety
    /// The context is that of a function that is being called.
    pub unsafe fn answer(&self, to: *mut ffi::sqlite3_context) {
        let copy = ffi::SQLITE_TRANSIENT();
        // SAFETY: by the contract, and each pointer and length describe a slice.
        unsafe {
            match self {
                Self::Null => ffi::sqlite3_result_null(to),
                Self::Integer(value) => ffi::sqlite3_result_int64(to, *value),
                Self::Real(value) => ffi::sqlite3_result_double(to, *value),
                Self::Text(text) => ffi::sqlite3_result_text64(to, text.as_ptr().cast(), text.len() as u64, copy, UTF8),
                Self::Blob(data) if data.is_empty() => ffi::sqlite3_result_zeroblob(to, 0),
                Self::Blob(data) => ffi::sqlite3_result_blob64(to, data.as_ptr().cast(), data.len() as u64, copy),
            }
        }
    }
}

/// # Safety
/// `data` is null, or points at `length` bytes that last for `'a`.
pub unsafe fn lent<'a, T>(data: *const T, length: i32) -> &'a [u8] {
    // SAFETY: by the contract.
    if data.is_null() { &[] } else { unsafe { std::slice::from_raw_parts(data.cast(), length as usize) } }
}

/// # Safety
/// `text` is null, or a C string that lasts for `'a`.
pub unsafe fn lent_text<'a>(text: *const c_char) -> Option<&'a [u8]> {
    // SAFETY: by the contract.
    (!text.is_null()).then(|| unsafe { CStr::from_ptr(text) }.to_bytes())
}

/// The bytes of a value of any class.
///
/// # Safety
/// The value is alive and unchanged for `'a`, and its database is in session.
pub unsafe fn content<'a>(value: *mut ffi::sqlite3_value) -> &'a [u8] {
    // SAFETY: by the contract. The length is asked for after the conversion.
    unsafe {
        let is_text = ffi::sqlite3_value_type(value) == ffi::SQLITE_TEXT;
        let data = if is_text { ffi::sqlite3_value_text(value) } else { ffi::sqlite3_value_blob(value).cast() };
        lent(data, ffi::sqlite3_value_bytes(value))
    }
}

/// # Safety
/// The value is alive, and its database is in session.
#[inline]
pub unsafe fn load(value: *mut ffi::sqlite3_value, text: impl FnOnce(&[u8]) -> PyResult<Obj>) -> PyResult<Obj> {
    // SAFETY: by the contract.
    unsafe {
        match ffi::sqlite3_value_type(value) {
            ffi::SQLITE_INTEGER => Ok(Obj::int(ffi::sqlite3_value_int64(value))),
            ffi::SQLITE_FLOAT => Ok(Obj::float(ffi::sqlite3_value_double(value))),
            ffi::SQLITE_TEXT => text(content(value)),
            ffi::SQLITE_BLOB => to_bytes(content(value)),
            _ => Ok(none()),
        }
    }
}

pub fn to_bytes(data: &[u8]) -> PyResult<Obj> {
    Bytes::new_of(Bytes::class(), data).map(Obj::from)
}

pub fn decode(text: &[u8]) -> PyResult<Obj> {
    std::str::from_utf8(text)
        .map_or_else(|_| to_bytes(text)?.call_method(name!("decode"), &[]), |text| Ok(text.into_obj()))
}

/// Whether SQLite stores the values of exactly this class as they are.
pub fn is_plain(class: &Type) -> bool {
    class.is_exactly::<Int>()
        || class.is_exactly::<Str>()
        || class.is_exactly::<Float>()
        || class.is_exactly::<Bytes>()
        || class.is_exactly::<ByteArray>()
        || class.is(none().class())
}

/// Asks the registry, then the protocol, then the value.
pub fn adapt(value: &Obj, protocol: &Obj) -> PyResult<Option<Obj>> {
    if let Some(adapter) = crate::state().adapters.get(&(value.class(), protocol).into_obj())? {
        return adapter.call1(value).map(Some);
    }
    for (asked, method, argument) in [(protocol, name!("__adapt__"), value), (value, name!("__conform__"), protocol)] {
        match asked.find_attr(method)?.map(|method| method.call1(argument)) {
            Some(Ok(adapted)) if !adapted.is_none() => return Ok(Some(adapted)),
            Some(Err(error)) if !error.matches(&exc::TypeError) => return Err(error),
            _ => {}
        }
    }
    Ok(None)
}
