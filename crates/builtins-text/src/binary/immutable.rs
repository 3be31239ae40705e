//! The members that only `bytes` has.

use krait_object::prelude::*;
use krait_object::types::{Buffer, MemoryView};

use super::{addend, compare, source, warn_if_asked};
use crate::iterators::BytesIterator;
use crate::shared::{self, CStr, Subscript, part};

#[py_methods(Bytes)]
impl BytesSlots {
    fn __new__(
        class: &Type,
        #[arg(named)] source: Option<&Obj>,
        encoding: Option<CStr<'_>>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<Ref<Bytes>> {
        let bytes = match (source::encoded(source, encoding, errors)?, source) {
            (Some(bytes), _) => bytes,
            (None, None) => Bytes::new(b""),
            (None, Some(source)) if let Some(bytes) = source::call_bytes_method(source)? => bytes,
            (None, Some(source)) if let Some(count) = source::zero_count(source)? => Bytes::build(count, |_| ())?,
            (None, Some(source)) => source::copy_of(source)?,
        };
        if class.is_exactly::<Bytes>() { Ok(bytes) } else { Bytes::new_of(class, &bytes) }
    }

    fn __repr__(this: &Bytes) -> PyResult<TextBuf> {
        ensure_room(3 * this.len()).map(|()| krait_text::bytes_repr(this))
    }

    fn __str__(this: &Bytes) -> PyResult<TextBuf> {
        warn_if_asked("str() on a bytes instance").and_then(|()| Self::__repr__(this))
    }

    fn __hash__(this: &Bytes) -> i64 {
        this.hash()
    }

    fn __richcmp__(this: &Bytes, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Bytes>() {
            Some(other) => return Ok(compare(this, other, op)),
            None if op.is_equality() && other.is_a::<Str>() => warn_if_asked("Comparison between bytes and string")?,
            None if op.is_equality() && other.is_a::<Int>() => warn_if_asked("Comparison between bytes and int")?,
            None => {}
        }
        Ok(not_implemented())
    }

    fn __iter__(this: &Ref<Bytes>) -> Obj {
        BytesIterator::over(this)
    }

    fn __getitem__(this: &Ref<Bytes>, key: &Obj) -> PyResult<Obj> {
        match Subscript::parse(key)? {
            Some(Subscript::Index(index)) => match shared::position(index, this.len()) {
                Some(position) => Ok(this[position].into_obj()),
                None => Err(error!(IndexError, "index out of range")),
            },
            Some(Subscript::Slice(indices)) => shared::slice(this, indices),
            None => Err(type_error!("byte indices must be integers or slices, not {}", key.class().name())),
        }
    }

    fn __concat__(this: &Ref<Bytes>, other: &Obj) -> PyResult<Obj> {
        if let Some(other) = other.exact::<Bytes>().filter(|other| !other.is_empty() && !this.is_empty()) {
            return Ok(Bytes::join(&[], [&this[..], &other[..]].iter().copied())?.into());
        }
        let right = addend(this.as_obj(), other)?;
        match other.exact::<Bytes>() {
            Some(other) if this.is_empty() => return Ok(other.to_obj()),
            _ if right.is_empty() => return Self::__bytes__(this),
            _ => {}
        }
        Ok(Bytes::join(&[], [&this[..], &right[..]].iter().copied())?.into())
    }

    fn __repeat__(this: &Ref<Bytes>, count: &Obj) -> PyResult<Obj> {
        let length =
            this.len().checked_mul(shared::repeat_count(count)?).filter(|&length| length < isize::MAX as usize - 32);
        match length.ok_or_else(|| error!(OverflowError, "repeated bytes are too long"))? {
            length if length <= this.len() => part(this, 0..length),
            length => Ok(Bytes::repeat(this, length / this.len())?.into()),
        }
    }

    /// The same bytes, as an exact instance.
    fn __bytes__(this: &Ref<Bytes>) -> PyResult<Obj> {
        part(this, 0..this.len())
    }

    /// A read-only memoryview of the bytes.
    fn __buffer__(this: &Ref<Bytes>, flags: i32) -> PyResult<Ref<MemoryView>> {
        MemoryView::export(Buffer::of_bytes(this), "B", 1, flags)
    }

    fn __getnewargs__(this: &Bytes) -> (Ref<Bytes>,) {
        (Bytes::new(this),)
    }
}
