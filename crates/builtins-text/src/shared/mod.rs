//! What `str`, `bytes` and `bytearray` have in common, written once for all three.
//!
//! Invariant: converting an argument can resize a `bytearray`, so that comes before it is read or while it is held.

mod methods;
mod operations;

use std::ops::Range;

use krait_object::native::Parameter;
use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray, Loan, Slice, SliceIndices};
use krait_text::Alphabet;
pub use methods::{ByteArrayMethods, BytesMethods, StrMethods};
pub use operations::{recase, replace};

/// A string argument with no NUL in it, such as the name of an encoding.
#[derive(Clone, Copy)]
pub struct CStr<'a>(pub &'a str);

impl<'a> FromArg<'a> for CStr<'a> {
    #[inline]
    fn from_arg(value: &'a Obj, parameter: Parameter) -> PyResult<Self> {
        let text = <&str>::from_arg(value, parameter)?;
        if text.contains('\0') { Err(value_error!("embedded null character")) } else { Ok(Self(text)) }
    }
}

/// Something that holds text still while it is read.
pub trait View {
    fn view(&self) -> Text<'_>;
}

impl View for Text<'_> {
    #[inline(always)]
    fn view(&self) -> Text<'_> {
        *self
    }
}

impl View for Buffer {
    #[inline(always)]
    fn view(&self) -> Text<'_> {
        Text::Latin1(self)
    }
}

impl View for Loan<'_> {
    #[inline(always)]
    fn view(&self) -> Text<'_> {
        Text::Latin1(self)
    }
}

/// What differs between the three classes.
pub trait Stringlike: Payload {
    const ALPHABET: Alphabet;
    const IS_MUTABLE: bool = false;
    /// An argument of a compatible type.
    type Operand<'a>: View + FromArg<'a>;

    fn contents(&self) -> impl View;

    /// An exact instance with this text.
    fn make(text: Text<'_>) -> PyResult<Obj>;

    /// An exact instance with part of this one's text.
    #[inline]
    fn part(&self, range: Range<usize>) -> PyResult<Obj> {
        Self::make(self.contents().view().slice(range))
    }

    /// An exact instance with this one's text, padded as [`krait_text::edit::padding`] says.
    fn padded(&self, fill: u32, [kept, left, right]: [usize; 3]) -> PyResult<Obj> {
        let contents = self.contents();
        let (head, tail) = latin1(contents.view()).split_at(kept);
        let padded = Bytes::build_over(fill as u8, kept + left + tail.len() + right, |bytes| {
            bytes[..kept].copy_from_slice(head);
            bytes[kept + left..][..tail.len()].copy_from_slice(tail);
        })?;
        if Self::IS_MUTABLE { Self::make(Text::Latin1(&padded)) } else { Ok(padded.into()) }
    }
}

impl Stringlike for Str {
    const ALPHABET: Alphabet = Alphabet::Unicode;
    type Operand<'a> = Text<'a>;

    #[inline(always)]
    fn contents(&self) -> impl View {
        self.text()
    }

    #[inline]
    fn make(text: Text<'_>) -> PyResult<Obj> {
        ensure_room(size_of_text(text)).map(|()| text.into_obj())
    }

    #[inline(always)]
    fn part(&self, range: Range<usize>) -> PyResult<Obj> {
        if range.len() > 1024 {
            ensure_room(size_of_text(self.text().slice(range.clone())))?;
        }
        Ok(self.slice(range).into())
    }

    fn padded(&self, fill: u32, padding: [usize; 3]) -> PyResult<Obj> {
        Str::padded(self, fill, padding).map(Obj::from)
    }
}

/// How many bytes the text takes.
#[inline(always)]
pub fn size_of_text(text: Text<'_>) -> usize {
    krait_text::with_units!(text, units => size_of_val(units))
}

/// The bytes of text that came from bytes.
#[inline]
pub fn latin1(text: Text<'_>) -> &[u8] {
    if let Text::Latin1(bytes) = text { bytes } else { &[] }
}

impl Stringlike for Bytes {
    const ALPHABET: Alphabet = Alphabet::Ascii;
    type Operand<'a> = Buffer;

    #[inline(always)]
    fn contents(&self) -> impl View {
        Text::Latin1(self)
    }

    #[inline]
    fn make(text: Text<'_>) -> PyResult<Obj> {
        ensure_room(text.len()).map(|()| Self::new(latin1(text)).into())
    }
}

impl Stringlike for ByteArray {
    const ALPHABET: Alphabet = Alphabet::Ascii;
    const IS_MUTABLE: bool = true;
    type Operand<'a> = Buffer;

    #[inline(always)]
    fn contents(&self) -> impl View {
        self.bytes()
    }

    fn make(text: Text<'_>) -> PyResult<Obj> {
        Ok(Self::new(latin1(text))?.into())
    }
}

/// Part of `this`; the object itself if that is all of it and it can be shared.
#[inline]
pub fn part<T: Stringlike>(this: &Ref<T>, range: Range<usize>) -> PyResult<Obj> {
    let whole = !T::IS_MUTABLE && range.len() == this.contents().view().len() && this.as_obj().exact::<T>().is_some();
    if whole { Ok(this.to_obj()) } else { this.part(range) }
}

/// The edited text, or `this` unchanged.
pub fn edited<T: Stringlike>(this: &Ref<T>, text: Option<TextBuf>) -> PyResult<Obj> {
    text.map_or_else(|| part(this, 0..this.contents().view().len()), |text| T::make(text.as_text()))
}

/// What a subscript selects.
pub enum Subscript {
    Index(isize),
    Slice(SliceIndices),
}

impl Subscript {
    /// `None` if the key is neither an integer nor a slice.
    #[inline]
    pub fn parse(key: &Obj) -> PyResult<Option<Self>> {
        Ok(Some(match key.small_int() {
            Some(index) => Self::Index(index as isize),
            None if let Some(slice) = key.exact::<Slice>() => Self::Slice(slice.unpack()?),
            None if key.has_index() => Self::Index(key.to_size(&exc::IndexError)?),
            None => return Ok(None),
        }))
    }
}

/// The position that an index, which may count from the end, has in a sequence of this length.
#[inline]
pub fn position(index: isize, length: usize) -> Option<usize> {
    Some(if index < 0 { length.wrapping_add_signed(index) } else { index as usize }).filter(|&index| index < length)
}

/// `this[indices]`.
#[inline]
pub fn slice<T: Stringlike>(this: &Ref<T>, indices: SliceIndices) -> PyResult<Obj> {
    let contents = this.contents();
    let text = contents.view();
    match indices.within(text.len()) {
        (indices, count) if indices.step == 1 => part(this, indices.start as usize..indices.start as usize + count),
        _ => krait_text::with_units!(text, units => {
            ensure_room(size_of_val(units) / indices.step.unsigned_abs())?;
            let selected: Vec<_> = match indices.within(units.len()) {
                (_, 0) => Vec::new(),
                (SliceIndices { start, step: -1, .. }, count) => {
                    units[start as usize + 1 - count..=start as usize].iter().rev().copied().collect()
                }
                _ => indices.select(units.len()).map(|index| units[index]).collect(),
            };
            T::make(krait_text::Unit::text(&selected))
        }),
    }
}

/// The number of copies that `*` makes.
pub fn repeat_count(count: &Obj) -> PyResult<usize> {
    Ok(count.to_size(&exc::OverflowError)?.max(0) as usize)
}

/// The items of the argument of `join`, as a list that no other code can change.
pub fn items_to_join(iterable: &Obj) -> PyResult<Vec<Obj>> {
    if iterable.is_iterable() { iterable.to_vec() } else { Err(type_error!("can only join an iterable")) }
}
