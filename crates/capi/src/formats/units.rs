//! The units of a format for parsing arguments: each converts one value, and stores it where the caller says.

use krait_object::types::ByteArray;
use krait_object::types::buffer::request::{SIMPLE, WRITABLE};
use smallvec::SmallVec;

use super::{Rest, next_byte, skip};
use crate::api::buffers::{PyBuffer_FillInfo, PyBuffer_Release, PyObject_GetBuffer, View};
use crate::api::codecs::WANTS_CLEANUP;
use crate::api::floats::{CComplex, to_complex};
use crate::api::ints::low_bits;
use crate::api::memory::{PyMem_Free, copy_to_c};
use crate::boundary::expose::pointers_in;
use crate::classes::slots::RELEASE_BUFFER;
use crate::prelude::*;

type Converter = unsafe extern "C" fn(P, *mut c_void) -> c_int;

pub enum Failure {
    Raised(Exc),
    /// The end of a sentence that starts with the argument's name.
    Mismatch(String),
}

impl From<Exc> for Failure {
    fn from(error: Exc) -> Self {
        Self::Raised(error)
    }
}

/// What a unit has acquired, and must give back if a later one fails.
enum Acquired {
    Buffer(*mut View),
    Memory(*mut *mut u8),
    Converted(Converter, *mut c_void),
}

pub struct Units<'a> {
    pub format: &'a [u8],
    rest: Rest,
    acquired: SmallVec<[Acquired; 4]>,
}

fn mismatch(expected: &str, value: &Obj) -> Failure {
    let actual = if value.is_none() { "None".to_owned() } else { value.class().name() };
    Failure::Mismatch(format!(" must be {expected}, not {actual}"))
}

fn within(value: &Obj, range: std::ops::RangeInclusive<i64>, kind: &str) -> PyResult<i64> {
    match value.parse::<i64>()? {
        small if small < *range.start() => Err(error!(OverflowError, "{kind} is less than minimum")),
        large if large > *range.end() => Err(error!(OverflowError, "{kind} is greater than maximum")),
        fitting => Ok(fitting),
    }
}

/// How many units there are before the format, or the bracket that it is inside, ends.
pub fn count(format: &[u8]) -> usize {
    let mut depth = 0;
    let starts = format.iter().map_while(|&byte| {
        let is_unit = depth == 0 && (byte == b'(' || (byte.is_ascii_alphabetic() && byte != b'e'));
        depth += i32::from(byte == b'(') - i32::from(byte == b')');
        (depth >= 0).then_some(usize::from(is_unit))
    });
    starts.sum()
}

impl<'a> Units<'a> {
    pub fn new(format: &'a [u8], rest: Rest) -> Self {
        Self { format, rest, acquired: SmallVec::new() }
    }

    /// Gives back what the units have acquired.
    pub unsafe fn undo(self) {
        for acquired in self.acquired {
            match acquired {
                Acquired::Buffer(view) => _ = PyBuffer_Release(view),
                Acquired::Memory(place) => _ = PyMem_Free(place.replace(null_mut()).cast()),
                Acquired::Converted(convert, place) => _ = convert(null_mut(), place),
            }
        }
    }

    /// Takes the next unit and its places. Without an object, it stores nothing.
    pub unsafe fn convert(&mut self, object: Option<P>) -> Result<(), Failure> {
        let bad_format = || Failure::Raised(error!(SystemError, "bad format string"));
        let code = next_byte(&mut self.format).ok_or_else(bad_format)?;
        if code == b'(' {
            return self.group(object);
        }
        let encodes_all = code == b'e' && next_byte(&mut self.format) == Some(b's');
        let suffix = b"#*!&".iter().copied().find(|&suffix| skip(&mut self.format, suffix));
        let detail = (code == b'e' || matches!(suffix, Some(b'!' | b'&'))).then(|| self.rest.pointer::<c_void>());
        let place = self.rest.pointer::<c_void>();
        let length = if suffix == Some(b'#') { self.rest.pointer::<isize>() } else { null_mut() };
        let Some(object) = object else { return Ok(()) };
        let keep_if = |is_right: bool, expected: &dyn Fn() -> String| match is_right {
            true => {
                place.cast::<P>().write(object);
                Ok(())
            }
            false => Err(mismatch(&expected(), &peek(object))),
        };
        match (code, suffix, detail) {
            (b'O', None, _) => keep_if(true, &String::new),
            (b'O', Some(b'!'), Some(class)) => {
                let class = Ref::<Type>::from_c(class.cast())?;
                keep_if(peek(object).class().is_subclass(&class), &|| class.name())
            }
            (b'O', Some(b'&'), Some(convert)) => {
                let convert = typed::<Converter>(convert as Function);
                match convert(object, place) {
                    0 => {
                        return Err(thread_state::check()
                            .err()
                            .map_or(Failure::Mismatch(" (unspecified)".into()), Failure::Raised));
                    }
                    WANTS_CLEANUP => self.acquired.push(Acquired::Converted(convert, place)),
                    _ => {}
                }
                Ok(())
            }
            (b'S', ..) => keep_if(peek(object).is_a::<Bytes>(), &|| "bytes".into()),
            (b'U', ..) => keep_if(peek(object).is_a::<Str>(), &|| "str".into()),
            (b'Y', ..) => keep_if(peek(object).is_a::<ByteArray>(), &|| "bytearray".into()),
            (b's' | b'z' | b'y' | b'w', Some(b'*'), _) => self.buffer(code, object, place.cast()),
            (b's' | b'z' | b'y', ..) => text(code, object, place.cast(), length),
            (b'e', _, Some(encoding)) => self.encoded(&own(object), encoding.cast(), encodes_all, place.cast(), length),
            _ => number(code, &own(object), place),
        }
    }

    unsafe fn group(&mut self, object: Option<P>) -> Result<(), Failure> {
        let (expected, value) = (count(self.format), object.map(|object| own(object)));
        let is_text = |value: &Obj| value.is_a::<Str>() || value.is_a::<Bytes>() || value.is_a::<ByteArray>();
        if let Some(other) = value.as_ref().filter(|value| !value.is_sequence() || is_text(value)) {
            return Err(mismatch(&format!("{expected}-item tuple"), other));
        }
        let items = value.as_ref().map(Obj::to_tuple).transpose()?;
        if let Some((items, value)) = items.as_ref().zip(value.as_ref()).filter(|(items, _)| items.len() != expected) {
            let kind = if value.is_a::<Tuple>() { "tuple" } else { "sequence" };
            return Err(Failure::Mismatch(format!(" must be {kind} of length {expected}, not {}", items.len())));
        }
        for index in 0..expected {
            self.convert(items.as_ref().map(|items| pointers_in(lend(items.as_obj()).0)[index])).map_err(
                |failure| match failure {
                    Failure::Mismatch(complaint) => Failure::Mismatch(format!(", item {index}{complaint}")),
                    raised => raised,
                },
            )?;
        }
        skip(&mut self.format, b')');
        Ok(())
    }

    unsafe fn buffer(&mut self, code: u8, object: P, view: *mut View) -> Result<(), Failure> {
        let value = peek(object);
        let outcome = match value.cast::<Str>() {
            _ if code == b'z' && value.is_none() => PyBuffer_FillInfo(view, null_mut(), null_mut(), 0, 1, SIMPLE),
            Some(string) if matches!(code, b's' | b'z') => {
                let text = string.as_str()?;
                PyBuffer_FillInfo(view, object, text.as_ptr().cast_mut(), text.len() as isize, 1, SIMPLE)
            }
            _ => PyObject_GetBuffer(object, view, if code == b'w' { WRITABLE } else { SIMPLE }),
        };
        status(outcome).map_err(|error| {
            if code == b'w' { mismatch("read-write bytes-like object", &value) } else { error.into() }
        })?;
        self.acquired.push(Acquired::Buffer(view));
        Ok(())
    }

    unsafe fn encoded(
        &mut self,
        value: &Obj,
        encoding: Chars,
        only_str: bool,
        place: *mut *mut u8,
        length: *mut isize,
    ) -> Result<(), Failure> {
        let bytes = match value.cast::<Str>() {
            Some(string) => {
                krait_builtins_text::encode(string, Option::from_c(encoding)?.unwrap_or("utf-8"), "strict")?
            }
            None if !only_str && (value.is_a::<Bytes>() || value.is_a::<ByteArray>()) => {
                krait_builtins_text::bytes_from(value)?
            }
            None => return Err(mismatch(if only_str { "str" } else { "str, bytes or bytearray" }, value)),
        };
        if length.is_null() && bytes.contains(&0) {
            return Err(mismatch("encoded string without null bytes", value));
        }
        if length.is_null() || place.read().is_null() {
            place.write(copy_to_c(&bytes)?);
            self.acquired.push(Acquired::Memory(place));
        } else if (bytes.len() as isize) < length.read() {
            place.read().copy_from(bytes.as_ptr(), bytes.len() + 1);
        } else {
            return Err(value_error!(
                "encoded string too long ({}, maximum length {})",
                bytes.len(),
                length.read() - 1
            )
            .into());
        }
        store(length, bytes.len() as isize);
        Ok(())
    }
}

/// Stores a pointer to bytes that last as long as the object.
unsafe fn text(code: u8, object: P, place: *mut *const u8, length: *mut isize) -> Result<(), Failure> {
    let value = peek(object);
    let (start, size) = match value.cast::<Str>() {
        _ if code == b'z' && value.is_none() => (null(), 0),
        Some(string) if code != b'y' => string.as_str().map(|text| (text.as_ptr(), text.len() as isize))?,
        _ if code != b'y' && length.is_null() => {
            return Err(mismatch(if code == b'z' { "str or None" } else { "str" }, &value));
        }
        _ if class_of(object).slot(RELEASE_BUFFER) != 0 => return Err(mismatch("read-only bytes-like object", &value)),
        _ => {
            let mut view = View::default();
            status(PyObject_GetBuffer(object, &raw mut view, SIMPLE))?;
            PyBuffer_Release(&raw mut view);
            (view.start.cast_const(), view.length)
        }
    };
    if length.is_null() && array(start, size)?.contains(&0) {
        return Err(value_error!("embedded null {}", if code == b'y' { "byte" } else { "character" }).into());
    }
    place.write(start);
    store(length, size);
    Ok(())
}

unsafe fn number(code: u8, value: &Obj, place: *mut c_void) -> Result<(), Failure> {
    match code {
        b'b' => store(place.cast(), within(value, 0..=255, "unsigned byte integer")? as u8),
        b'h' => store(place.cast(), within(value, i16::MIN.into()..=i16::MAX.into(), "signed short integer")? as i16),
        b'i' => store(place.cast(), within(value, i32::MIN.into()..=i32::MAX.into(), "signed integer")? as i32),
        b'l' | b'L' => store(place.cast(), value.parse::<i64>()?),
        b'n' => store(place.cast(), value.parse::<isize>()?),
        b'B' => store(place.cast(), low_bits(value)? as u8),
        b'H' => store(place.cast(), low_bits(value)? as u16),
        b'I' => store(place.cast(), low_bits(value)? as u32),
        b'k' | b'K' if !value.has_index() => return Err(mismatch("int", value)),
        b'k' | b'K' => store(place.cast(), low_bits(value)?),
        b'f' => store(place.cast(), value.to_f64()? as f32),
        b'd' => store(place.cast(), value.to_f64()?),
        b'D' => store(place.cast::<CComplex>(), to_complex(value)?),
        b'p' => store(place.cast(), c_int::from(value.is_true()?)),
        b'c' => {
            let bytes =
                (value.is_a::<Bytes>() || value.is_a::<ByteArray>()).then(|| krait_builtins_text::bytes_from(value));
            let bytes = bytes.transpose()?.filter(|bytes| bytes.len() == 1);
            store(place.cast(), bytes.ok_or_else(|| mismatch("a byte string of length 1", value))?[0]);
        }
        b'C' => {
            let only = value.cast::<Str>().filter(|string| string.len() == 1).and_then(|string| string.text().get(0));
            store(place.cast(), only.ok_or_else(|| mismatch("a unicode character", value))?);
        }
        _ => return Err(error!(SystemError, "bad format char").into()),
    }
    Ok(())
}
