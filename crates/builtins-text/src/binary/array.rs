//! The members that only `bytearray` has.
//!
//! Invariant: an index is checked against the length only after every conversion, any of which can resize the array.

use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray, MemoryView, SliceIndices};

use super::{Byte, addend, compare, repeat_prefix, source, warn_if_asked};
use crate::iterators::ByteArrayIterator;
use crate::shared::{self, CStr, Subscript};

fn subscript(key: &Obj) -> PyResult<Subscript> {
    Subscript::parse(key)?
        .ok_or_else(|| type_error!("bytearray indices must be integers or slices, not {}", key.class().name()))
}

#[inline]
fn position(array: &ByteArray, index: isize) -> PyResult<usize> {
    shared::position(index, array.len()).ok_or_else(|| error!(IndexError, "bytearray index out of range"))
}

fn convert(source: &Obj) -> PyResult<Buffer> {
    source::contents(source, "byte")?
        .ok_or_else(|| type_error!("cannot convert '{}' object to bytearray", source.class().name()))
}

/// `bytes`, or a copy if they are the array's own, which would keep it from being resized.
fn apart_from(array: &Ref<ByteArray>, bytes: Buffer) -> Buffer {
    if bytes.owner().is(array.as_obj()) { Buffer::of_bytes(&Bytes::new(&bytes)) } else { bytes }
}

fn assign_slice(array: &ByteArray, indices: SliceIndices, bytes: &[u8]) -> PyResult<()> {
    let (SliceIndices { start, step, .. }, count) = indices.within(array.len());
    if step == 1 {
        return array.splice(start as usize..start as usize + count, bytes);
    }
    let selected = indices.select(array.len());
    if bytes.is_empty() {
        array.check_resizable()?;
        let lowest = selected.min().unwrap_or(0);
        let is_selected = |index: usize| {
            (index - lowest).is_multiple_of(step.unsigned_abs()) && (index - lowest) / step.unsigned_abs() < count
        };
        array.edit(|all| {
            for (target, source) in (lowest..).zip((lowest..all.len()).filter(|&index| !is_selected(index))) {
                all[target] = all[source];
            }
        });
        return array.resize(array.len() - count);
    }
    if bytes.len() != count {
        return Err(value_error!("attempt to assign bytes of size {} to extended slice of size {count}", bytes.len()));
    }
    selected.zip(bytes.to_vec()).for_each(|(index, byte)| _ = array.set(index, byte));
    Ok(())
}

fn repeat(array: &ByteArray, count: usize) -> PyResult<()> {
    let length = array.len();
    array.resize(length.checked_mul(count).ok_or_else(memory_error)?)?;
    array.edit(|bytes| repeat_prefix(bytes, length));
    Ok(())
}

#[py_methods(ByteArray)]
impl ByteArraySlots {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<ByteArray>> {
        Ref::new_of(class, ByteArray::default())
    }

    fn __init__(
        this: &Ref<ByteArray>,
        #[arg(named)] source: Option<&Obj>,
        encoding: Option<CStr<'_>>,
        errors: Option<CStr<'_>>,
    ) -> PyResult<()> {
        if !this.is_empty() {
            this.resize(0)?;
        }
        if let (Some(bytes), None, None) = (source.and_then(Obj::exact::<Bytes>), encoding, errors) {
            return this.extend(bytes);
        }
        match (source::encoded(source, encoding, errors)?, source) {
            (Some(bytes), _) => this.extend(&bytes),
            (None, None) => Ok(()),
            (None, Some(source)) if let Some(count) = source::zero_count(source)? => this.resize(count),
            (None, Some(source)) if source.is_iterator() => {
                source.iterate()?.try_for_each(|item| this.push(item?.parse::<Byte>()?.0))
            }
            (None, Some(source)) => this.extend(&apart_from(this, convert(source)?)),
        }
    }

    fn __repr__(this: &Ref<ByteArray>) -> TextBuf {
        let bytes = this.bytes();
        let quote = if bytes.contains(&b'\'') && !bytes.contains(&b'"') { "\"" } else { "'" };
        let mut out = TextBuf::from(this.as_obj().class().short_name().text());
        ["(b", quote].into_iter().for_each(|part| out.push_str(part));
        krait_text::push_escaped(&mut out, Text::Latin1(&bytes), Some(b'\''), |_| false);
        [quote, ")"].into_iter().for_each(|part| out.push_str(part));
        out
    }

    fn __str__(this: &Ref<ByteArray>) -> PyResult<TextBuf> {
        warn_if_asked("str() on a bytearray instance").map(|()| Self::__repr__(this))
    }

    fn __richcmp__(this: &ByteArray, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        if op.is_equality() && other.is_a::<Str>() {
            warn_if_asked("Comparison between bytearray and string")?;
        }
        Ok(Buffer::find(other).ok().flatten().map_or_else(not_implemented, |other| compare(&this.bytes(), &other, op)))
    }

    fn __iter__(this: &Ref<ByteArray>) -> Obj {
        ByteArrayIterator::over(this)
    }

    fn __getitem__(this: &Ref<ByteArray>, key: &Obj) -> PyResult<Obj> {
        match subscript(key)? {
            Subscript::Index(index) => Ok(this.get(position(this, index)?).into_obj()),
            Subscript::Slice(indices) => shared::slice(this, indices),
        }
    }

    fn __setitem__(this: &Ref<ByteArray>, key: &Obj, value: &Obj) -> PyResult<()> {
        if let (Some(index), Some(byte @ 0..=255)) = (key.small_int(), value.small_int()) {
            return position(this, index as isize).map(|at| _ = this.set(at, byte as u8));
        }
        match subscript(key)? {
            Subscript::Index(index) => {
                let Byte(byte) = value.parse()?;
                this.set(position(this, index)?, byte);
                Ok(())
            }
            Subscript::Slice(_) if value.has_index() || value.is_a::<Float>() || value.is_a::<Str>() => {
                Err(type_error!("can assign only bytes, buffers, or iterables of ints in range(0, 256)"))
            }
            Subscript::Slice(indices) => {
                let bytes = convert(value)?;
                if bytes.is_readonly() && bytes.owner().is_a::<Bytes>() {
                    return assign_slice(this, indices, &bytes);
                }
                // The value may be a view of this very array.
                let copy = bytes.to_vec();
                drop(bytes);
                assign_slice(this, indices, &copy)
            }
        }
    }

    fn __delitem__(this: &ByteArray, key: &Obj) -> PyResult<()> {
        match subscript(key)? {
            Subscript::Index(index) => {
                position(this, index).and_then(|position| this.splice(position..position + 1, &[]))
            }
            Subscript::Slice(indices) => assign_slice(this, indices, &[]),
        }
    }

    fn __concat__(this: &Ref<ByteArray>, other: &Obj) -> PyResult<Ref<ByteArray>> {
        let (right, sum) = (addend(this.as_obj(), other)?, Self::copy(this)?);
        sum.extend(&right).map(|()| sum)
    }

    fn __iconcat__(this: Ref<ByteArray>, other: &Obj) -> PyResult<Ref<ByteArray>> {
        this.extend(&addend(this.as_obj(), other)?).map(|()| this)
    }

    fn __repeat__(this: &ByteArray, count: &Obj) -> PyResult<Ref<ByteArray>> {
        let (count, copy) = (shared::repeat_count(count)?, Self::copy(this)?);
        repeat(&copy, count).map(|()| copy)
    }

    fn __irepeat__(this: Ref<ByteArray>, count: &Obj) -> PyResult<Ref<ByteArray>> {
        repeat(&this, shared::repeat_count(count)?).map(|()| this)
    }

    /// A memoryview of the bytes.
    fn __buffer__(this: &Ref<ByteArray>, flags: i32) -> PyResult<Ref<MemoryView>> {
        MemoryView::export(Buffer::of_store(this, |array| &array.0), "B", 1, flags)
    }

    /// Releases a view that __buffer__ returned.
    fn __release_buffer__(this: &Obj, buffer: &Obj) -> PyResult<()> {
        MemoryView::give_back(this, buffer)
    }

    /// The number of bytes allocated.
    fn __alloc__(this: &ByteArray) -> usize {
        this.capacity()
    }

    /// The size of the array in memory, in bytes.
    fn __sizeof__(this: &Ref<ByteArray>) -> usize {
        this.as_obj().class().basic_size() + this.capacity()
    }

    /// The state, for pickling.
    fn __reduce__(this: &Ref<ByteArray>) -> PyResult<(&Type, Obj, Obj)> {
        Self::__reduce_ex__(this, 2)
    }

    /// The state, for pickling with the given protocol.
    fn __reduce_ex__(this: &Ref<ByteArray>, #[arg(default = 0)] proto: i32) -> PyResult<(&Type, Obj, Obj)> {
        let state = this.as_obj().call_method(name!("__getstate__"), &[])?;
        let arguments = match &*this.bytes() {
            [] => Tuple::empty().into(),
            bytes if proto < 3 => (Text::Latin1(bytes), "latin-1").into_obj(),
            bytes => (Bytes::new(bytes),).into_obj(),
        };
        Ok((this.as_obj().class(), arguments, state))
    }

    /// Adds a byte at the end.
    fn append(this: &ByteArray, item: Byte) -> PyResult<()> {
        this.push(item.0)
    }

    /// Adds the bytes of a bytes-like object, or of an iterable of integers, at the end.
    fn extend(this: &Ref<ByteArray>, iterable_of_ints: &Obj) -> PyResult<()> {
        let (source, end) = (iterable_of_ints, this.len());
        if source.cast::<Str>().is_some_and(|string| !string.is_empty()) {
            return Err(type_error!("expected iterable of integers; got: 'str'"));
        }
        let bytes = if source.has_buffer() { Some(Buffer::of(source)?) } else { source::contents(source, "byte")? };
        let bytes = bytes.ok_or_else(|| type_error!("can't extend bytearray with {}", source.class().name()))?;
        ensure_room(if source.is(this.as_obj()) { bytes.len() } else { 0 })?;
        let end = if source.has_buffer() { end.min(this.len()) } else { this.len() };
        this.splice(end..end, &apart_from(this, bytes))
    }

    /// Adds a byte before the one at the index.
    fn insert(this: &ByteArray, index: isize, item: Byte) -> PyResult<()> {
        let position = if index < 0 { this.len().saturating_add_signed(index) } else { this.len().min(index as usize) };
        this.splice(position..position, &[item.0])
    }

    /// Removes the byte at the index, and returns it.
    fn pop(this: &ByteArray, #[arg(default = -1)] index: isize) -> PyResult<Option<u8>> {
        let reason = if this.is_empty() { "pop from empty bytearray" } else { "pop index out of range" };
        let position = shared::position(index, this.len()).ok_or_else(|| exc::IndexError.with(reason))?;
        let byte = this.get(position);
        this.splice(position..position + 1, &[]).map(|()| byte)
    }

    /// Removes the first byte with this value.
    fn remove(this: &ByteArray, value: Byte) -> PyResult<()> {
        let found = krait_text::search::find_char(Text::Latin1(&this.bytes()), value.0.into());
        let position = found.ok_or_else(|| value_error!("value not found in bytearray"))?;
        this.splice(position..position + 1, &[])
    }

    /// Removes all the bytes.
    fn clear(this: &ByteArray) -> PyResult<()> {
        this.resize(0)
    }

    /// A new bytearray with the same bytes.
    fn copy(this: &ByteArray) -> PyResult<Ref<ByteArray>> {
        ByteArray::new(&this.bytes())
    }

    /// Cuts the array to the size, or pads it with zeros.
    fn resize(this: &ByteArray, size: isize) -> PyResult<()> {
        this.resize(size.try_into().map_err(|_| value_error!("Can only resize to positive sizes, got {size}"))?)
    }

    /// Reverses the bytes in place.
    fn reverse(this: &ByteArray) {
        this.edit(<[u8]>::reverse);
    }
}
