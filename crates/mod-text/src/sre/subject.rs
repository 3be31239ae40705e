//! The string or bytes that a pattern is matched against.
//!
//! Invariant: a bytes-like subject cannot be resized while it is held.

use std::ops::Range;

use krait_object::prelude::*;
use krait_object::types::Buffer;

#[derive(Clone, Trace)]
pub enum Subject {
    Str(Ref<Str>),
    Bytes(Buffer),
}

impl Subject {
    #[inline]
    pub fn of(object: &Obj) -> PyResult<Self> {
        match object.cast::<Str>() {
            Some(string) => Ok(Self::Str(string.clone())),
            None => Buffer::of(object)
                .map(Self::Bytes)
                .map_err(|_| type_error!("expected string or bytes-like object, got '{}'", object.class().name())),
        }
    }

    #[inline]
    pub fn is_bytes(&self) -> bool {
        matches!(self, Self::Bytes(_))
    }

    #[inline]
    pub fn text(&self) -> Text<'_> {
        match self {
            Self::Str(string) => string.text(),
            Self::Bytes(bytes) => Text::Latin1(bytes),
        }
    }

    /// Part of the subject, as an exact `str` or `bytes`. The range is cut to fit, as a `bytearray` may have shrunk.
    #[inline]
    pub fn slice(&self, range: Range<usize>) -> Obj {
        let length = self.text().len();
        let range = range.start.min(length)..range.end.min(length);
        match self {
            Self::Str(string) if range.len() == length && string.as_obj().exact::<Str>().is_some() => string.to_obj(),
            Self::Str(string) => string.slice(range).into(),
            Self::Bytes(bytes) if range.len() == length && bytes.owner().exact::<Bytes>().is_some() => {
                bytes.owner().clone()
            }
            Self::Bytes(bytes) => Bytes::new(&bytes[range]).into(),
        }
    }

    /// Text of the same kind as the subject.
    pub fn make(&self, text: &TextBuf) -> Obj {
        match (self, text.as_text()) {
            (Self::Bytes(_), Text::Latin1(bytes)) => Bytes::new(bytes).into(),
            (_, text) => text.into_obj(),
        }
    }

    /// Appends `piece`, which has to be of the subject's kind. `index` is its place among the pieces, for the error.
    #[inline]
    pub fn append(&self, out: &mut TextBuf, piece: &Obj, index: usize) -> PyResult<()> {
        let Some(piece) = Self::of(piece).ok().filter(|piece| piece.is_bytes() == self.is_bytes()) else {
            let expected = if self.is_bytes() { "a bytes-like object" } else { "str instance" };
            return Err(type_error!("sequence item {index}: expected {expected}, {} found", piece.class().name()));
        };
        Ok(out.try_push_text(piece.text())?)
    }
}
