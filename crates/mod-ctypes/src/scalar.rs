//! C's scalar types, by the letters of `_type_`: their sizes, and their values as Python objects.
//!
//! Invariant: encoding a value touches no instance, so Python code that it runs cannot move the target.

use std::ffi::CStr;

use krait_numeric::IBig;
use krait_object::prelude::*;
use krait_object::types::{ByteArray, Complex};
use krait_object::value::Word;

use crate::long_double;

pub const CODES: &str = "cbBhHiIlLdDFGfuzZqQPOv?g";

/// Room for any scalar, aligned for all of them.
#[derive(Clone, Copy, Default)]
#[repr(C, align(16))]
pub struct Raw(pub [u8; 32]);

impl Raw {
    pub fn of_word(word: u64) -> Self {
        Self::of(&word.to_ne_bytes())
    }

    pub fn of(bytes: &[u8]) -> Self {
        let mut raw = Self::default();
        raw.0[..bytes.len()].copy_from_slice(bytes);
        raw
    }

    fn part<const N: usize>(&self, index: usize) -> [u8; N] {
        std::array::from_fn(|byte| self.0[index * N + byte])
    }

    /// The first eight bytes. All supported machines are little-endian, so a narrower integer reads as itself.
    pub fn word(&self) -> u64 {
        u64::from_le_bytes(self.part(0))
    }
}

#[derive(Clone, Copy, PartialEq)]
pub struct Scalar {
    pub code: u8,
    /// Whether the bytes are in the other order than the machine's.
    pub swapped: bool,
}

/// The low 64 bits of an integer.
pub fn low_bits(value: &Obj) -> PyResult<u64> {
    match value.small_int() {
        Some(small) => Ok(small as u64),
        None => Ok(u64::try_from(value.parse::<IBig>()? & IBig::from(u64::MAX)).unwrap_or_default()),
    }
}

pub fn encode_wide(text: Text<'_>) -> Vec<u8> {
    text.iter().flat_map(u32::to_ne_bytes).collect()
}

pub fn decode_wide(bytes: &[u8]) -> PyResult<Obj> {
    let units = bytes.as_chunks().0.iter().map(|&unit| u32::from_ne_bytes(unit));
    if let Some(unit) = units.clone().find(|&unit| unit > 0x10_ffff) {
        return Err(value_error!("character U+{unit:x} is not in range [U+0000; U+10ffff]"));
    }
    Ok(units.collect::<TextBuf>().into_obj())
}

/// # Safety
/// The address must be that of a wide string that ends in a zero.
pub unsafe fn wide_at<'a>(address: *const u8) -> &'a [u8] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(address, libc::wcslen(address.cast()) * 4) }
}

fn complex_parts(value: &Obj) -> PyResult<[f64; 2]> {
    if value.is_a::<Str>() {
        return value.to_f64().map(|real| [real, 0.0]);
    }
    let number = Complex::class().as_obj().call1(value)?;
    number.parse::<&Complex>().map(|number| [number.real, number.imag])
}

fn one_byte(value: &Obj) -> PyResult<u8> {
    let expected = "one character bytes, bytearray, or an integer in range(256) expected";
    let single = |bytes: &[u8], kind| match bytes {
        &[byte] => Ok(byte),
        _ => Err(type_error!("{expected}, not {kind} of length {}", bytes.len())),
    };
    match (value.cast::<Bytes>(), value.cast::<ByteArray>(), value.int_view()) {
        (Some(bytes), ..) => single(bytes, "bytes"),
        (_, Some(array), _) => single(&array.bytes(), "bytearray"),
        (.., Some(number)) => u8::try_from(number.clamped()).map_err(|_| type_error!("integer not in range(256)")),
        _ => Err(type_error!("{expected}, not {}", value.class().name())),
    }
}

impl Scalar {
    pub const INT: Self = Self::new(b'i');
    pub const POINTER: Self = Self::new(b'P');

    pub const fn new(code: u8) -> Self {
        Self { code, swapped: false }
    }

    pub fn size(self) -> usize {
        match self.code {
            b'c' | b'b' | b'B' | b'?' => 1,
            b'h' | b'H' | b'v' => 2,
            b'i' | b'I' | b'f' | b'u' => 4,
            b'g' | b'D' => 16,
            b'G' => 32,
            _ => 8,
        }
    }

    pub fn alignment(self) -> usize {
        if b"FDG".contains(&self.code) { self.size() / 2 } else { self.size() }
    }

    pub fn is_signed(self) -> bool {
        b"bhilqv".contains(&self.code)
    }

    pub fn is_integer(self) -> bool {
        b"bBhHiIlLqQ".contains(&self.code)
    }

    pub fn is_float(self) -> bool {
        b"fdgFDG".contains(&self.code)
    }

    pub fn is_pointer(self) -> bool {
        b"PzZO".contains(&self.code)
    }

    /// The format that a buffer of this type reports.
    pub fn format(self) -> String {
        let code = match self.code {
            b'l' => b'q',
            b'L' => b'Q',
            other => other,
        };
        format!("{}{}", if self.swapped { '>' } else { '<' }, code as char)
    }

    /// Changes between the stored order of bytes and the machine's.
    pub fn reorder(self, mut raw: Raw) -> Raw {
        if self.swapped {
            raw.0[..self.size()].chunks_mut(self.alignment()).for_each(<[u8]>::reverse);
        }
        raw
    }

    /// An integer of this signedness from the low `bits` of `word`.
    pub fn integer(self, word: u64, bits: u32) -> Obj {
        let top = word << (64 - bits);
        if self.is_signed() { (top as i64 >> (64 - bits)).into_obj() } else { (top >> (64 - bits)).into_obj() }
    }

    /// # Safety
    /// If the type is a string or an object, the bytes must be null or the address of one.
    pub unsafe fn decode(self, raw: Raw) -> PyResult<Obj> {
        let raw = self.reorder(raw);
        let word = raw.word() & (u64::MAX >> (64 - 8 * self.size().min(8)));
        let real = |index| match self.alignment() {
            4 => f32::from_ne_bytes(raw.part(index)).into(),
            8 => f64::from_ne_bytes(raw.part(index)),
            _ => long_double::narrow(u128::from_ne_bytes(raw.part(index))),
        };
        Ok(match self.code {
            b'c' => Bytes::new(&raw.0[..1]).into(),
            b'u' => decode_wide(&raw.0[..4])?,
            b'?' | b'v' => Obj::bool(word != 0),
            b'f' | b'd' | b'g' => Obj::float(real(0)),
            b'F' | b'D' | b'G' => Ref::new(Complex { real: real(0), imag: real(1) }).into(),
            b'O' if word == 0 => return Err(value_error!("PyObject is NULL")),
            b'P' | b'z' | b'Z' if word == 0 => none(),
            // SAFETY: the caller's promise.
            b'O' => unsafe { Obj::from_word(Word(word).retain()) },
            // SAFETY: the caller's promise.
            b'z' => Bytes::new(unsafe { CStr::from_ptr(word as _) }.to_bytes()).into(),
            // SAFETY: the caller's promise.
            b'Z' => decode_wide(unsafe { wide_at(word as _) })?,
            _ => self.integer(word, 8 * self.size() as u32),
        })
    }

    /// The value's bytes, and the object that must live as long as they are in use.
    pub fn encode(self, value: &Obj) -> PyResult<(Raw, Option<Obj>)> {
        let pointing = |bytes: Ref<Bytes>| Ok((Raw::of_word(bytes.as_ptr() as u64), Some(bytes.into())));
        let reals = |parts: &[f64]| {
            let mut raw = Raw::default();
            for (target, &part) in raw.0.chunks_mut(self.alignment()).zip(parts) {
                match target.len() {
                    4 => target.copy_from_slice(&(part as f32).to_ne_bytes()),
                    8 => target.copy_from_slice(&part.to_ne_bytes()),
                    _ => target.copy_from_slice(&long_double::widen(part).to_ne_bytes()),
                }
            }
            raw
        };
        let class = || value.class().name();
        let raw = match self.code {
            b'c' => Raw::of(&[one_byte(value)?]),
            b'u' => match value.cast::<Str>().map(|text| text.text()) {
                Some(text) if text.len() == 1 => Raw::of(&encode_wide(text)),
                Some(text) => {
                    return Err(type_error!("a unicode character expected, not a string of length {}", text.len()));
                }
                None => return Err(type_error!("a unicode character expected, not instance of {}", class())),
            },
            b'?' => Raw::of_word(value.is_true()?.into()),
            b'v' => Raw::of_word(if value.is_true()? { u64::MAX } else { 0 }),
            b'f' | b'd' | b'g' => reals(&[value.to_f64()?]),
            b'F' | b'D' | b'G' => reals(&complex_parts(value)?),
            b'O' => return Ok((Raw::of_word(value.word().0), Some(value.clone()))),
            b'P' | b'z' | b'Z' if value.is_none() => Raw::default(),
            b'z' if value.is_a::<Bytes>() => return pointing(value.parse()?),
            b'Z' if value.is_a::<Str>() => {
                return pointing(Bytes::new(&[encode_wide(value.parse()?), vec![0; 4]].concat()));
            }
            b'P' if !value.is_a::<Int>() => {
                return Err(type_error!("'{}' object cannot be interpreted as ctypes.c_void_p", class()));
            }
            b'z' if !value.is_a::<Int>() => {
                return Err(type_error!("bytes or integer address expected instead of {} instance", class()));
            }
            b'Z' if !value.is_a::<Int>() => {
                return Err(type_error!("unicode string or integer address expected instead of {} instance", class()));
            }
            _ => Raw::of_word(low_bits(value)?),
        };
        Ok((self.reorder(raw), None))
    }
}
