//! Parses a `struct` format string into the places of its values.
//!
//! Invariant: every field lies within `size`, which fits an `isize`.

use std::ffi::c_long;
use std::ops::Range;

use super::ByteOrder;
use crate::literal::split_digits;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Padding,
    Char,
    Bool,
    Signed,
    Unsigned,
    Pointer,
    Float,
    Complex,
    Bytes,
    /// A length byte, then the data.
    PascalBytes,
}

/// What a format character stores, and in how many bytes. `native` selects the C compiler's sizes.
pub fn describe(code: u8, native: bool) -> Option<(Kind, usize)> {
    let integer = if code.is_ascii_lowercase() { Kind::Signed } else { Kind::Unsigned };
    Some(match code {
        b'x' => (Kind::Padding, 1),
        b'c' => (Kind::Char, 1),
        b'?' => (Kind::Bool, 1),
        b's' => (Kind::Bytes, 1),
        b'p' => (Kind::PascalBytes, 1),
        b'b' | b'B' => (integer, 1),
        b'h' | b'H' => (integer, 2),
        b'l' | b'L' if native => (integer, size_of::<c_long>()),
        b'i' | b'I' | b'l' | b'L' => (integer, 4),
        b'q' | b'Q' => (integer, 8),
        b'n' | b'N' if native => (integer, size_of::<usize>()),
        b'P' if native => (Kind::Pointer, size_of::<usize>()),
        b'e' => (Kind::Float, 2),
        b'f' => (Kind::Float, 4),
        b'd' => (Kind::Float, 8),
        b'F' => (Kind::Complex, 8),
        b'D' => (Kind::Complex, 16),
        _ => return None,
    })
}

/// A run of `count` values of one kind, each of `size` bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub code: u8,
    pub kind: Kind,
    offset: usize,
    size: usize,
    count: usize,
}

#[derive(Clone, Debug)]
pub struct Format {
    pub order: ByteOrder,
    /// The packed size in bytes.
    pub size: usize,
    /// How many values it packs.
    pub value_count: usize,
    fields: Vec<Field>,
}

const TOO_LONG: &str = "total struct size too long";

impl Format {
    /// Fails with the message for `struct.error`.
    pub fn parse(text: &[u8]) -> Result<Self, &'static str> {
        if text.contains(&0) {
            return Err("embedded null character");
        }
        let (order, native, mut rest) = match text {
            [b'<', rest @ ..] => (ByteOrder::Little, false, rest),
            [b'>' | b'!', rest @ ..] => (ByteOrder::Big, false, rest),
            [b'=', rest @ ..] => (ByteOrder::NATIVE, false, rest),
            [b'@', rest @ ..] | rest => (ByteOrder::NATIVE, true, rest),
        };
        let mut format = Self { order, size: 0, value_count: 0, fields: Vec::new() };
        while let [first, after @ ..] = rest {
            if matches!(first, b' ' | b'\t'..=b'\r') {
                rest = after;
                continue;
            }
            let (digits, after) = split_digits(rest, 10);
            let push_digit = |count: isize, digit: &u8| count.checked_mul(10)?.checked_add((digit - b'0').into());
            let count = if digits.is_empty() { 1 } else { digits.iter().try_fold(0, push_digit).ok_or(TOO_LONG)? };
            let (&code, after) = after.split_first().ok_or("repeat count given without format specifier")?;
            format.push(code, count.unsigned_abs(), native)?;
            rest = after;
        }
        Ok(format)
    }

    fn push(&mut self, code: u8, count: usize, native: bool) -> Result<(), &'static str> {
        let (kind, size) = describe(code, native).ok_or("bad char in struct format")?;
        let alignment = if kind == Kind::Complex { size / 2 } else { size };
        let offset = if native { self.size.next_multiple_of(alignment) } else { self.size };
        let end = count.checked_mul(size).and_then(|length| length.checked_add(offset));
        self.size = end.filter(|&end| isize::try_from(end).is_ok()).ok_or(TOO_LONG)?;
        let (size, count) = match kind {
            Kind::Padding => return Ok(()),
            Kind::Bytes | Kind::PascalBytes => (count, 1),
            _ => (size, count),
        };
        self.value_count = isize::try_from(self.value_count + count).map_err(|_| TOO_LONG)?.unsigned_abs();
        self.fields.push(Field { code, kind, offset, size, count });
        Ok(())
    }

    /// Each value's field and bytes, in order.
    pub fn places(&self) -> impl Iterator<Item = (&Field, Range<usize>)> {
        self.fields.iter().flat_map(|field| {
            (0..field.count)
                .map(move |at| (field, field.offset + at * field.size..field.offset + (at + 1) * field.size))
        })
    }
}
