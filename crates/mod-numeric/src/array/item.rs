//! The item types of an array, and conversion between items and Python values.
//!
//! Invariant: an item is stored in the machine's own size and byte order.

use std::sync::LazyLock;

use krait_numeric::binary::format::{self, Kind as FormatKind};
use krait_numeric::binary::{ByteOrder, integer_range};
use krait_object::prelude::*;

pub const TYPE_CODES: &str = "bBuwhHiIlLqQfd";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Signed,
    Unsigned,
    Single,
    Double,
    Character,
}

#[derive(Clone, Copy, PartialEq, Eq)]
#[repr(C)]
pub struct ItemType {
    pub code: char,
    c_size: u32,
    pub kind: Kind,
    pub size: usize,
}

/// The first `size` bytes hold an item.
pub type Packed = [u8; 8];

impl krait_object::types::Item for ItemType {
    #[inline(always)]
    fn size(&self) -> usize {
        self.size
    }
}

impl ItemType {
    pub fn from_code(code: u32) -> Option<&'static Self> {
        static ALL: LazyLock<Vec<ItemType>> = LazyLock::new(|| TYPE_CODES.chars().map(ItemType::describe).collect());
        ALL.iter().find(|item| u32::from(item.code) == code)
    }

    fn describe(code: char) -> Self {
        let (kind, size) = match format::describe(code as u8, true) {
            Some((FormatKind::Signed, size)) => (Kind::Signed, size),
            Some((FormatKind::Unsigned, size)) => (Kind::Unsigned, size),
            Some((_, size)) => (if code == 'f' { Kind::Single } else { Kind::Double }, size),
            None => (Kind::Character, 4),
        };
        Self { code, c_size: size as u32, kind, size }
    }

    /// Reads an item from the start of `bytes`.
    #[inline(always)]
    pub fn unpack(self, bytes: &[u8]) -> PyResult<Obj> {
        match (self.kind, bytes.first_chunk()) {
            (Kind::Double, Some(&bytes)) => Ok(Obj::float(f64::from_ne_bytes(bytes))),
            _ => self.kind.read(ByteOrder::NATIVE, &bytes[..self.size]),
        }
    }

    #[inline(always)]
    pub fn pack(self, value: &Obj) -> PyResult<Packed> {
        let bits = match self.kind {
            Kind::Double => return Ok(value.to_f64()?.to_ne_bytes()),
            Kind::Single => (value.to_f64()? as f32).to_bits().into(),
            Kind::Character => character(value, "array item")?.into(),
            Kind::Signed | Kind::Unsigned => self.integer_bits(value)?,
        };
        Ok(if cfg!(target_endian = "big") { bits << (64 - 8 * self.size) } else { bits }.to_ne_bytes())
    }

    fn integer_bits(self, value: &Obj) -> PyResult<u64> {
        let integer = match value.small_int() {
            Some(small) => small.into(),
            None => {
                let big = value.parse::<krait_numeric::IBig>()?;
                i128::try_from(&big).unwrap_or(if big < 0.into() { i128::MIN } else { i128::MAX })
            }
        };
        let (least, greatest) = integer_range(self.size, self.kind == Kind::Signed);
        if (least..=greatest).contains(&integer) { Ok(integer as u64) } else { Err(self.out_of_range(integer)) }
    }

    /// CPython converts through wider C types, and the first that is too narrow words the error.
    #[cold]
    fn out_of_range(self, value: i128) -> Exc {
        let beyond =
            |name| format!("{name} is {}", if value < 0 { "less than minimum" } else { "greater than maximum" });
        exc::OverflowError.with(match self.code {
            'Q' if value < 0 => "can't convert negative int to unsigned".into(),
            'q' | 'Q' => "int too big to convert".into(),
            'I' | 'L' if value < 0 => "can't convert negative value to unsigned int".into(),
            'I' if u64::try_from(value).is_ok() => beyond("unsigned int"),
            'I' | 'L' => "Python int too large to convert to C unsigned long".into(),
            _ if i64::try_from(value).is_err() => "Python int too large to convert to C long".into(),
            'B' => beyond("unsigned byte integer"),
            'b' if i16::try_from(value).is_ok() => beyond("signed char"),
            'b' | 'h' => beyond("signed short integer"),
            'H' if i32::try_from(value).is_ok() => beyond("unsigned short"),
            _ => beyond("signed integer"),
        })
    }
}

impl Kind {
    /// Reads the item that fills `bytes`.
    pub fn read(self, order: ByteOrder, bytes: &[u8]) -> PyResult<Obj> {
        Ok(match self {
            Self::Signed => order.read_signed(bytes).into_obj(),
            Self::Unsigned => order.read_unsigned(bytes).into_obj(),
            Self::Single | Self::Double => order.read_float(bytes).into_obj(),
            Self::Character => Str::from_char(code_point(order.read_unsigned(bytes) as u32)?).into(),
        })
    }
}

pub fn code_point(unit: u32) -> PyResult<u32> {
    if unit <= krait_text::MAX_CHAR {
        Ok(unit)
    } else {
        Err(value_error!("character U+{unit:x} is not in range [U+0000; U+10ffff]"))
    }
}

/// The code point of a string of length one; `role` names it in the error.
pub fn character(value: &Obj, role: &str) -> PyResult<u32> {
    let actual = match value.cast::<Str>().map(|string| string.text()) {
        Some(text) if text.len() == 1 => return Ok(text.get(0).unwrap_or_default()),
        Some(text) => format!("a string of length {}", text.len()),
        None => value.class().name(),
    };
    Err(type_error!("{role} must be a unicode character, not {actual}"))
}
