//! Converts between the items of a view and Python values.
//!
//! Invariant: a value is converted before the view's memory is asked for, as converting can release the view.

use krait_numeric::binary::format::{Kind, describe};
use krait_numeric::binary::{ByteOrder, integer_range};
use krait_object::prelude::*;
use krait_object::types::ViewLayout;

/// One of `struct`'s native formats.
#[derive(Clone, Copy, PartialEq)]
pub struct ItemFormat {
    code: u8,
    kind: Kind,
    pub size: usize,
}

/// A format without the prefix that only says that it is native.
#[inline]
pub fn bare(format: &Str) -> &str {
    let format = format.as_ascii().unwrap_or_default();
    format.strip_prefix('@').unwrap_or(format)
}

impl ItemFormat {
    #[inline]
    pub fn parse(format: &Str) -> Option<Self> {
        let &[code] = bare(format).as_bytes() else { return None };
        let (kind, size) = describe(code, true)?;
        (!matches!(kind, Kind::Padding | Kind::Bytes | Kind::PascalBytes | Kind::Complex)).then_some(Self {
            code,
            kind,
            size,
        })
    }

    #[inline]
    pub fn of(layout: &ViewLayout) -> PyResult<Self> {
        Self::parse(&layout.format).filter(|format| format.size == layout.item_size).ok_or_else(|| {
            match bare(&layout.format) {
                format if format.len() == 1 => error!(NotImplementedError, "memoryview: format {format} not supported"),
                _ => error!(NotImplementedError, "memoryview: unsupported format {}", layout.format),
            }
        })
    }

    pub fn is_byte(self) -> bool {
        matches!(self.code, b'B' | b'b' | b'c')
    }

    /// Whether two items are equal exactly when their bytes are.
    pub fn compares_as_bytes(self) -> bool {
        !matches!(self.kind, Kind::Float | Kind::Bool)
    }

    /// The item at `offset`.
    #[inline(always)]
    pub fn read(self, memory: &[u8], offset: usize) -> Obj {
        let bytes = &memory[offset..offset + self.size];
        match (self.kind, bytes) {
            (Kind::Unsigned, &[byte]) => byte.into_obj(),
            (Kind::Char, _) => Bytes::new(bytes).into(),
            (Kind::Bool, _) => Obj::bool(bytes != [0]),
            (Kind::Signed, _) => Obj::int(ByteOrder::NATIVE.read_signed(bytes)),
            (Kind::Float, _) => Obj::float(ByteOrder::NATIVE.read_float(bytes)),
            _ => ByteOrder::NATIVE.read_unsigned(bytes).into_obj(),
        }
    }

    /// The bytes of an item, at the start of the array.
    pub fn pack(self, value: &Obj) -> PyResult<[u8; 8]> {
        let code = char::from(self.code);
        let invalid = || value_error!("memoryview: invalid value for format '{code}'");
        let reword = |error: Exc| match () {
            () if error.matches(&exc::TypeError) => type_error!("memoryview: invalid type for format '{code}'"),
            () if error.matches(&exc::OverflowError) || error.matches(&exc::ValueError) => invalid(),
            () => error,
        };
        let mut packed = [0; 8];
        let bytes = &mut packed[..self.size];
        match self.kind {
            Kind::Bool => bytes[0] = value.is_true()?.into(),
            Kind::Char => match value.parse::<&Bytes>().map_err(reword)?.as_slice() {
                &[byte] => bytes[0] = byte,
                _ => return Err(invalid()),
            },
            Kind::Float if self.size == 4 => {
                bytes.copy_from_slice(&(value.to_f64().map_err(reword)? as f32).to_ne_bytes())
            }
            Kind::Float => {
                ByteOrder::NATIVE.write_float(value.to_f64().map_err(reword)?, bytes).map_err(|_| invalid())?
            }
            kind => {
                let integer = match value.small_int() {
                    Some(small) => small.into(),
                    None => {
                        i128::try_from(value.parse::<krait_numeric::IBig>().map_err(reword)?).map_err(|_| invalid())?
                    }
                };
                let least = integer_range(self.size, kind != Kind::Unsigned).0;
                if !(least..=integer_range(self.size, kind == Kind::Signed).1).contains(&integer) {
                    return Err(invalid());
                }
                ByteOrder::NATIVE.write_bits(integer as u64, bytes);
            }
        }
        Ok(packed)
    }
}
