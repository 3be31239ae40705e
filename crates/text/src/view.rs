//! A borrowed run of code points.
//!
//! Invariant: a view may be wider than its contents need, so nothing here infers content from width.

use std::cmp::Ordering;
use std::fmt::{self, Write};
use std::ops::{Bound, RangeBounds};

use crate::{MAX_CHAR, Unit, words};

/// A view of code points, each in a unit of the same width.
#[derive(Clone, Copy)]
pub enum Text<'a> {
    Latin1(&'a [u8]),
    Ucs2(&'a [u16]),
    Ucs4(&'a [u32]),
}

/// Evaluates `$body` with `$units` bound to the slice behind a [`Text`], once for each width.
#[macro_export]
macro_rules! with_units {
    ($text:expr, $units:ident => $body:expr) => {
        match $text {
            $crate::Text::Latin1($units) => $body,
            $crate::Text::Ucs2($units) => $body,
            $crate::Text::Ucs4($units) => $body,
        }
    };
}

impl<'a> Text<'a> {
    pub const EMPTY: Text<'static> = Text::Latin1(&[]);

    /// A view of a string that holds only ASCII.
    #[inline]
    pub const fn ascii(text: &'a str) -> Self {
        debug_assert!(text.is_ascii());
        Text::Latin1(text.as_bytes())
    }

    #[inline]
    pub fn len(self) -> usize {
        with_units!(self, units => units.len())
    }

    #[inline]
    pub fn is_empty(self) -> bool {
        self.len() == 0
    }

    #[inline]
    pub fn get(self, index: usize) -> Option<u32> {
        with_units!(self, units => units.get(index).map(|unit| unit.code()))
    }

    /// The code points in `range`, which must lie within the view.
    #[inline(always)]
    pub fn slice(self, range: impl RangeBounds<usize>) -> Self {
        let start = match range.start_bound() {
            Bound::Included(&start) => start,
            Bound::Excluded(&before) => before + 1,
            Bound::Unbounded => 0,
        };
        let end = match range.end_bound() {
            Bound::Included(&last) => last + 1,
            Bound::Excluded(&end) => end,
            Bound::Unbounded => self.len(),
        };
        with_units!(self, units => Unit::text(&units[start..end]))
    }

    #[inline]
    pub fn iter(self) -> Chars<'a> {
        Chars { text: self, front: 0, back: self.len() }
    }

    /// The least of 0x7F, 0xFF, 0xFFFF and 0x10FFFF that no code point exceeds.
    #[inline]
    pub fn max_char(self) -> u32 {
        let bits = match self {
            Text::Latin1(units) => return if words::is_ascii(units) { 0x7F } else { 0xFF },
            Text::Ucs2(units) => union_of_bits(units),
            Text::Ucs4(units) => union_of_bits(units),
        };
        match bits {
            0..=0x7F => 0x7F,
            0x80..=0xFF => 0xFF,
            0x100..=0xFFFF => 0xFFFF,
            _ => MAX_CHAR,
        }
    }

    /// Whether this has the same code points as `other`.
    pub fn eq_str(self, other: &str) -> bool {
        match self {
            Text::Latin1(units) if other.is_ascii() => units == other.as_bytes(),
            _ => self.iter().eq(other.chars().map(u32::from)),
        }
    }

    /// The text as UTF-8, or the index of its first surrogate.
    pub fn to_utf8(self) -> Result<String, usize> {
        if let Some(ascii) = self.as_ascii() {
            return Ok(ascii.to_owned());
        }
        let mut out = Vec::with_capacity(self.len() + 16);
        crate::codec::Codec::Utf8.encode(self, 0, &mut out).map_err(|fault| fault.start)?;
        Ok(String::from_utf8(out).unwrap_or_default())
    }

    /// The text as a Rust string, if it is ASCII stored in bytes.
    #[inline]
    pub fn as_ascii(self) -> Option<&'a str> {
        match self {
            Text::Latin1(units) if words::is_ascii(units) => str::from_utf8(units).ok(),
            _ => None,
        }
    }

    /// Copies the code points into `target`, which has the same length and is wide enough for them.
    #[inline]
    pub fn copy_to<U: Unit>(self, target: &mut [U]) {
        match U::units(self) {
            Some(units) => target.copy_from_slice(units),
            None => with_units!(self, units => {
                target.iter_mut().zip(units).for_each(|(slot, unit)| *slot = U::narrow(unit.code()));
            }),
        }
    }
}

/// The bitwise or of the units, cut short once it proves that they need their full width.
fn union_of_bits<U: Unit>(units: &[U]) -> u32 {
    let narrower = if U::MAX > 0xFFFF { 0xFFFF } else { 0xFF };
    let mut bits = 0;
    for chunk in units.chunks(64) {
        bits |= chunk.iter().fold(0, |bits, unit| bits | unit.code());
        if bits > narrower {
            break;
        }
    }
    bits
}

impl PartialEq for Text<'_> {
    #[inline]
    fn eq(&self, other: &Self) -> bool {
        match (*self, *other) {
            (Text::Latin1(a), Text::Latin1(b)) => words::same(a, b),
            (Text::Ucs2(a), Text::Ucs2(b)) => a == b,
            (Text::Ucs4(a), Text::Ucs4(b)) => a == b,
            (a, b) => a.len() == b.len() && a.iter().eq(b.iter()),
        }
    }
}

impl Eq for Text<'_> {}

impl Ord for Text<'_> {
    #[inline]
    fn cmp(&self, other: &Self) -> Ordering {
        match (*self, *other) {
            (Text::Latin1([a, ..]), Text::Latin1([b, ..])) if a != b => a.cmp(b),
            (Text::Latin1(a), Text::Latin1(b)) => a.cmp(b),
            (Text::Ucs2(a), Text::Ucs2(b)) => a.cmp(b),
            (Text::Ucs4(a), Text::Ucs4(b)) => a.cmp(b),
            (a, b) => a.iter().cmp(b.iter()),
        }
    }
}

impl PartialOrd for Text<'_> {
    #[inline]
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

/// Surrogates are shown as U+FFFD.
impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.as_ascii() {
            Some(ascii) => f.write_str(ascii),
            None => self.iter().try_for_each(|c| f.write_char(char::from_u32(c).unwrap_or('\u{FFFD}'))),
        }
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&crate::repr(*self), f)
    }
}

impl<'a> IntoIterator for Text<'a> {
    type Item = u32;
    type IntoIter = Chars<'a>;

    #[inline]
    fn into_iter(self) -> Chars<'a> {
        self.iter()
    }
}

/// The code points of a [`Text`].
#[derive(Clone)]
pub struct Chars<'a> {
    text: Text<'a>,
    front: usize,
    back: usize,
}

impl Iterator for Chars<'_> {
    type Item = u32;

    #[inline]
    fn next(&mut self) -> Option<u32> {
        if self.front == self.back {
            return None;
        }
        self.front += 1;
        self.text.get(self.front - 1)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.back - self.front, Some(self.back - self.front))
    }
}

impl DoubleEndedIterator for Chars<'_> {
    #[inline]
    fn next_back(&mut self) -> Option<u32> {
        if self.front == self.back {
            return None;
        }
        self.back -= 1;
        self.text.get(self.back)
    }
}

impl ExactSizeIterator for Chars<'_> {}
