//! A growable run of code points.
//!
//! Invariant: the buffer widens only when a code point needs it, so unless it has been truncated or was made wide,
//! its width is the least that holds its contents. Only the `try_` methods may be given sizes that a program chooses freely.

use std::collections::TryReserveError;
use std::fmt;

use crate::codec::{Codec, Handler, ascii_prefix_len};
use crate::{MAX_CHAR, Text, Unit, with_units, words};

/// An allocation failed, or its size overflowed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NoMemory;

impl From<TryReserveError> for NoMemory {
    fn from(_: TryReserveError) -> Self {
        NoMemory
    }
}

#[derive(Clone)]
enum Storage {
    Latin1(Vec<u8>),
    Ucs2(Vec<u16>),
    Ucs4(Vec<u32>),
}

macro_rules! with_vec {
    ($storage:expr, $vec:ident => $body:expr) => {
        match $storage {
            Storage::Latin1($vec) => $body,
            Storage::Ucs2($vec) => $body,
            Storage::Ucs4($vec) => $body,
        }
    };
}

/// A buffer of code points that widens on demand.
#[derive(Clone)]
pub struct TextBuf(Storage);

impl TextBuf {
    #[inline]
    pub const fn new() -> Self {
        Self(Storage::Latin1(Vec::new()))
    }

    #[inline]
    pub fn with_capacity(capacity: usize) -> Self {
        Self(Storage::Latin1(Vec::with_capacity(capacity)))
    }

    /// An empty buffer for an edited copy of `text`: as wide as that, with room for `capacity` code points.
    #[inline(always)]
    pub fn as_wide_as(text: Text<'_>, capacity: usize) -> Result<Self, NoMemory> {
        Ok(Self(match text {
            Text::Latin1(_) => Storage::Latin1(with_room(capacity)?),
            Text::Ucs2(_) => Storage::Ucs2(with_room(capacity)?),
            Text::Ucs4(_) => Storage::Ucs4(with_room(capacity)?),
        }))
    }

    /// Takes each byte as a code point.
    #[inline]
    pub fn from_latin1(units: Vec<u8>) -> Self {
        Self(Storage::Latin1(units))
    }

    /// Takes each unit as a code point.
    #[inline]
    pub fn from_ucs2(units: Vec<u16>) -> Self {
        Self(Storage::Ucs2(units))
    }

    /// Decodes UTF-8 in which surrogates may be encoded too. Each malformed sequence becomes U+FFFD.
    pub fn from_wtf8(bytes: &[u8]) -> Self {
        let mut out = Self::with_capacity(bytes.len());
        let mut position = 0;
        while let Err(fault) = Codec::Utf8.decode(bytes, position, true, &mut out) {
            let mut repair = |handler: Handler| {
                handler.replace_undecodable(bytes, fault.start..fault.end, Some(Codec::Utf8), &mut out)
            };
            position = repair(Handler::SurrogatePass).or_else(|| repair(Handler::Replace)).unwrap_or(fault.end);
        }
        out
    }

    #[inline]
    pub fn as_text(&self) -> Text<'_> {
        with_vec!(&self.0, units => Unit::text(units))
    }

    #[inline]
    pub fn len(&self) -> usize {
        self.as_text().len()
    }

    #[inline]
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The contents as bytes, if every code point is stored in one.
    pub fn into_latin1(self) -> Option<Vec<u8>> {
        if let Storage::Latin1(units) = self.0 { Some(units) } else { None }
    }

    /// The bytes, if every code point is stored in one.
    #[inline]
    pub fn latin1_mut(&mut self) -> Option<&mut Vec<u8>> {
        if let Storage::Latin1(units) = &mut self.0 { Some(units) } else { None }
    }

    /// Empties the buffer and returns it to the narrowest width.
    #[inline]
    pub fn clear(&mut self) {
        match &mut self.0 {
            Storage::Latin1(units) => units.clear(),
            _ => *self = Self::new(),
        }
    }

    #[inline]
    pub fn truncate(&mut self, len: usize) {
        with_vec!(&mut self.0, units => units.truncate(len));
    }

    /// Makes room for `additional` more code points at the present width.
    #[inline]
    pub fn try_reserve(&mut self, additional: usize) -> Result<(), NoMemory> {
        Ok(with_vec!(&mut self.0, units => units.try_reserve(additional))?)
    }

    #[inline]
    pub fn push(&mut self, c: u32) {
        match &mut self.0 {
            Storage::Latin1(units) if c <= 0xFF => units.push(c as u8),
            Storage::Ucs2(units) if c <= 0xFFFF => units.push(c as u16),
            Storage::Ucs4(units) => units.push(c),
            _ => self.widen_and_push(c),
        }
    }

    #[cold]
    fn widen_and_push(&mut self, c: u32) {
        expect_memory(self.widen(c));
        self.push(c);
    }

    #[inline]
    pub fn push_str(&mut self, text: &str) {
        if words::is_ascii(text.as_bytes()) {
            self.push_text(Text::Latin1(text.as_bytes()));
        } else {
            self.push_non_ascii(text);
        }
    }

    fn push_non_ascii(&mut self, text: &str) {
        // The greatest leading byte tells the width, so that the loop below need not check it.
        let max_char = match text.bytes().fold(0, u8::max) {
            ..0xC4 => 0xFF,
            0xC4..0xF0 => 0xFFFF,
            0xF0.. => MAX_CHAR,
        };
        expect_memory(self.widen(max_char).and_then(|()| self.try_reserve(text.chars().count())));
        with_vec!(&mut self.0, units => extend_from_str(units, text));
    }

    #[inline]
    pub fn push_text(&mut self, text: Text<'_>) {
        expect_memory(self.try_push_text(text));
    }

    #[inline(always)]
    pub fn try_push_text(&mut self, text: Text<'_>) -> Result<(), NoMemory> {
        if let (Storage::Latin1(units), Text::Latin1(more)) = (&mut self.0, text) {
            units.try_reserve(more.len())?;
            match *more {
                [] => {}
                [only] => units.push(only),
                _ => units.extend_from_slice(more),
            }
            return Ok(());
        }
        self.push_wide_text(text)
    }

    /// Appends an integer in decimal.
    #[inline]
    pub fn try_push_int(&mut self, value: i64) -> Result<(), NoMemory> {
        self.try_push_text(Text::Latin1(crate::format::decimal(&mut [0; 20], value)))
    }

    #[inline(never)]
    fn push_wide_text(&mut self, text: Text<'_>) -> Result<(), NoMemory> {
        if let Storage::Ucs2(units) = &mut self.0
            && units.capacity() - units.len() >= text.len()
            && !matches!(text, Text::Ucs4(_))
        {
            extend(units, text);
            return Ok(());
        }
        self.widen_for(text)?;
        self.try_reserve(text.len())?;
        with_vec!(&mut self.0, units => extend(units, text));
        Ok(())
    }

    /// Appends `count` copies of `c`.
    #[inline(always)]
    pub fn try_push_repeated(&mut self, c: u32, count: usize) -> Result<(), NoMemory> {
        if count == 0 { Ok(()) } else { self.push_copies(c, count) }
    }

    fn push_copies(&mut self, c: u32, count: usize) -> Result<(), NoMemory> {
        self.widen(c)?;
        self.try_reserve(count)?;
        with_vec!(&mut self.0, units => units.resize(units.len() + count, Unit::narrow(c)));
        Ok(())
    }

    /// Writes `text` at `position`, over what is there. A gap before it is filled with NULs.
    #[inline]
    pub fn try_write_at(&mut self, position: usize, text: Text<'_>) -> Result<(), NoMemory> {
        if position == self.len() {
            return self.try_push_text(text);
        }
        let end = position.checked_add(text.len()).ok_or(NoMemory)?;
        self.widen_for(text)?;
        self.try_push_repeated(0, end.saturating_sub(self.len()))?;
        with_vec!(&mut self.0, units => text.copy_to(&mut units[position..end]));
        Ok(())
    }

    fn widen_for(&mut self, text: Text<'_>) -> Result<(), NoMemory> {
        match (&self.0, text) {
            (_, Text::Latin1(_)) | (Storage::Ucs2(_), Text::Ucs2(_)) | (Storage::Ucs4(_), _) => Ok(()),
            _ => self.widen(text.max_char()),
        }
    }

    /// Makes the buffer wide enough for `c`, keeping the room that was reserved.
    fn widen(&mut self, c: u32) -> Result<(), NoMemory> {
        let capacity = with_vec!(&self.0, units => units.capacity());
        self.0 = match (&self.0, c) {
            (Storage::Latin1(_), 0x100..=0xFFFF) => Storage::Ucs2(converted(self.as_text(), capacity)?),
            (Storage::Latin1(_) | Storage::Ucs2(_), 0x1_0000..) => Storage::Ucs4(converted(self.as_text(), capacity)?),
            _ => return Ok(()),
        };
        Ok(())
    }
}

/// An empty vector. A small one is made directly, which is quicker than growing it from nothing.
#[inline(always)]
pub(crate) fn with_room<U>(capacity: usize) -> Result<Vec<U>, NoMemory> {
    if capacity <= 1024 {
        return Ok(Vec::with_capacity(capacity));
    }
    let mut units = Vec::new();
    units.try_reserve_exact(capacity)?;
    Ok(units)
}

fn converted<U: Unit>(text: Text<'_>, capacity: usize) -> Result<Vec<U>, NoMemory> {
    let mut units = with_room(capacity)?;
    extend(&mut units, text);
    Ok(units)
}

#[inline(always)]
fn extend<U: Unit>(units: &mut Vec<U>, text: Text<'_>) {
    match U::units(text) {
        Some(more) => units.extend_from_slice(more),
        None => with_units!(text, more => units.extend(more.iter().map(|unit| U::narrow(unit.code())))),
    }
}

fn extend_from_str<U: Unit>(units: &mut Vec<U>, mut text: &str) {
    while !text.is_empty() {
        let (ascii, rest) = text.split_at(ascii_prefix_len(text.as_bytes()));
        units.extend(ascii.bytes().map(|byte| U::narrow(byte.into())));
        let mut chars = rest.chars();
        units.extend(chars.by_ref().take(16).map(|c| U::narrow(c.into())));
        text = chars.as_str();
    }
}

/// Ends the process as a failed `Vec::push` would.
#[inline]
fn expect_memory(result: Result<(), NoMemory>) {
    if result.is_err() {
        std::alloc::handle_alloc_error(std::alloc::Layout::new::<u32>());
    }
}

impl Default for TextBuf {
    fn default() -> Self {
        Self::new()
    }
}

impl From<&str> for TextBuf {
    fn from(text: &str) -> Self {
        let mut out = Self::new();
        out.push_str(text);
        out
    }
}

impl From<Text<'_>> for TextBuf {
    fn from(text: Text<'_>) -> Self {
        let mut out = Self::new();
        out.push_text(text);
        out
    }
}

impl Extend<u32> for TextBuf {
    fn extend<I: IntoIterator<Item = u32>>(&mut self, chars: I) {
        chars.into_iter().for_each(|c| self.push(c));
    }
}

impl FromIterator<u32> for TextBuf {
    fn from_iter<I: IntoIterator<Item = u32>>(chars: I) -> Self {
        let mut out = Self::new();
        out.extend(chars);
        out
    }
}

impl PartialEq for TextBuf {
    fn eq(&self, other: &Self) -> bool {
        self.as_text() == other.as_text()
    }
}

impl Eq for TextBuf {}

impl fmt::Write for TextBuf {
    #[inline]
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}

impl fmt::Display for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(&self.as_text(), f)
    }
}

impl fmt::Debug for TextBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Debug::fmt(&self.as_text(), f)
    }
}
