//! Reads, writes and compares the items of views.
//!
//! Invariant: the memory is asked for after the last conversion, so that a view released meanwhile is noticed.

use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut, MemoryView, Slice, ViewLayout};

use super::geometry::{self, gather, locate, offsets};
use super::items::{ItemFormat, bare};

/// The bytes of a bytes-like object, copied if they do not lie side by side.
pub fn gathered(object: &Obj) -> PyResult<Buffer> {
    if object.exact::<Bytes>().is_some() || object.exact::<krait_object::types::ByteArray>().is_some() {
        return Buffer::of(object);
    }
    let view = MemoryView::of(object)?;
    match view.layout.is_contiguous(false) {
        true => view.contiguous(),
        false => Ok(Buffer::of_bytes(&gather(&view.memory()?, &view.layout, false)?)),
    }
}

/// The position of the one item that `key` selects; `None` if the key is a slice.
#[inline]
fn find_item(layout: &ViewLayout, key: &Obj) -> PyResult<Option<usize>> {
    let dimensions = layout.shape_and_strides().0.len();
    let tuple = key.cast::<Tuple>();
    if dimensions == 0 && !key.is(&krait_object::ellipsis()) && !tuple.is_some_and(|tuple| tuple.is_empty()) {
        return Err(type_error!("invalid indexing of 0-dim memory"));
    }
    match tuple {
        _ if dimensions == 0 => Ok(Some(layout.offset)),
        None if key.is_a::<Slice>() => Ok(None),
        None if key.has_index() && dimensions == 1 => locate(layout, &[key.to_size(&exc::IndexError)?]).map(Some),
        None if key.has_index() => Err(error!(NotImplementedError, "multi-dimensional sub-views are not implemented")),
        Some(keys) if keys.iter().all(Obj::has_index) => match keys.len() {
            count if count < dimensions => Err(error!(NotImplementedError, "sub-views are not implemented")),
            count if count > dimensions => {
                Err(type_error!("cannot index {dimensions}-dimension view with {count}-element tuple"))
            }
            _ => locate(layout, &keys.iter().map(|key| key.to_size(&exc::IndexError)).collect::<PyResult<Vec<_>>>()?)
                .map(Some),
        },
        Some(keys) if keys.iter().all(Obj::is_a::<Slice>) => {
            Err(error!(NotImplementedError, "multi-dimensional slicing is not implemented"))
        }
        _ => Err(type_error!("memoryview: invalid slice key")),
    }
}

/// Where a plain index lies in a flat view of unsigned bytes, which is what most views are.
#[inline]
fn find_byte(layout: &ViewLayout, key: &Obj) -> Option<usize> {
    let (&[length], &[1], "B") = (layout.shape_and_strides().0, layout.shape_and_strides().1, bare(&layout.format))
    else {
        return None;
    };
    Some(layout.offset + crate::shared::position(key.small_int()? as isize, length as usize)?)
}

pub fn get(view: &Ref<MemoryView>, key: &Obj) -> PyResult<Obj> {
    let (layout, memory) = (&view.layout, view.memory()?);
    if let Some(&byte) = find_byte(layout, key).and_then(|offset| memory.get(offset)) {
        return Ok(byte.into_obj());
    }
    if layout.shape_and_strides().0.is_empty() && key.is(&krait_object::ellipsis()) {
        return Ok(view.to_obj());
    }
    if let Some(slice) = key.exact::<Slice>().filter(|_| !layout.shape_and_strides().0.is_empty()) {
        view.check_unrestricted()?;
        return Ok(MemoryView::new(memory, geometry::slice(layout, slice.unpack()?)).into());
    }
    drop(memory);
    let offset = find_item(layout, key)?.unwrap_or(layout.offset);
    Ok(ItemFormat::of(layout)?.read(&view.memory()?, offset))
}

pub fn writable(view: &MemoryView) -> PyResult<BufferMut> {
    let memory = view.memory()?.into_writable().filter(|_| !view.layout.readonly);
    memory.ok_or_else(|| type_error!("cannot modify read-only memory"))
}

pub fn set(view: &MemoryView, key: &Obj, value: &Obj) -> PyResult<()> {
    let layout = &view.layout;
    let memory = writable(view)?;
    if let Some((offset, byte)) =
        find_byte(layout, key).zip(value.small_int().and_then(|value| u8::try_from(value).ok()))
    {
        memory.edit(|bytes| bytes[offset] = byte);
        return Ok(());
    }
    drop(memory);
    let format = ItemFormat::of(layout)?;
    if let Some(offset) = find_item(layout, key)? {
        let packed = format.pack(value)?;
        writable(view)?.write(offset, &packed[..format.size]);
        return Ok(());
    }
    if layout.shape_and_strides().0.len() != 1 {
        return Err(error!(NotImplementedError, "memoryview slice assignments are currently restricted to ndim = 1"));
    }
    let target = geometry::slice(layout, key.parse::<&Slice>()?.unpack()?);
    if let Some(bytes) = value.exact::<Bytes>()
        && (target.shape_and_strides(), bare(&target.format)) == ((&[bytes.len() as isize][..], &[1][..]), "B")
    {
        return writable(view).map(|memory| memory.write(target.offset, bytes));
    }
    let source = MemoryView::request(value, krait_object::types::buffer::request::FULL_READ_ONLY)?;
    let memory = writable(view)?;
    if bare(&target.format) != bare(&source.layout.format) || !same_shape(&target, &source.layout) {
        return Err(value_error!("memoryview assignment: lvalue and rvalue have different structures"));
    }
    if target.is_contiguous(false) && source.layout.is_contiguous(false) {
        memory.write(target.offset, &source.contiguous()?);
    } else {
        let items = gather(&source.memory()?, &source.layout, false)?;
        offsets(&target, false).zip(items.chunks(format.size)).for_each(|(offset, item)| memory.write(offset, item));
    }
    Ok(())
}

/// Whether the shapes agree, as far as the first dimension that is empty.
fn same_shape(left: &ViewLayout, right: &ViewLayout) -> bool {
    let (left, right) = (left.shape_and_strides().0, right.shape_and_strides().0);
    let count = left.iter().position(|&length| length == 0).map_or(left.len(), |empty| empty + 1);
    left.len() == right.len() && left[..count] == right[..count]
}

pub fn equals(left: &Ref<MemoryView>, right: &Ref<MemoryView>) -> PyResult<bool> {
    if !same_shape(&left.layout, &right.layout) {
        return Ok(false);
    }
    let _holds = [left.hold(0..0)?, right.hold(0..0)?];
    let formats = [left, right].map(|view| ItemFormat::of(&view.layout).ok());
    if formats[0] == formats[1] && formats[0].is_some_and(ItemFormat::compares_as_bytes) {
        return Ok(*gathered(left.as_obj())? == *gathered(right.as_obj())?);
    }
    let read = |view: &MemoryView, format: Option<ItemFormat>, offset: usize| match format {
        Some(format) => Ok(Some(format.read(&view.memory()?, offset))),
        None => unpack_with_struct(&view.layout.format, &view.memory()?[offset..][..view.layout.item_size]),
    };
    for (first, second) in offsets(&left.layout, false).zip(offsets(&right.layout, false)) {
        match (read(left, formats[0], first)?, read(right, formats[1], second)?) {
            (Some(first), Some(second)) if first.compare(&second, CompareOp::Eq)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// The value of an item in a format that is not native; `None` if `struct` does not know it either.
fn unpack_with_struct(format: &Ref<Str>, item: &[u8]) -> PyResult<Option<Obj>> {
    let unpack = interpreter().import_from("struct", name!("unpack"))?;
    let values = unpack.call2(format.as_obj(), Bytes::new(item).as_obj()).ok();
    Ok(values.map(|values| match values.cast::<Tuple>().map(|values| values.as_slice()) {
        Some([only]) => only.clone(),
        _ => values,
    }))
}

/// The items as nested lists, from the given dimension inwards.
pub fn to_list(
    memory: &[u8],
    format: ItemFormat,
    offset: usize,
    (shape, strides): (&[isize], &[isize]),
) -> PyResult<Obj> {
    let ([length, shape @ ..], [stride, strides @ ..]) = (shape, strides) else {
        return Ok(format.read(memory, offset));
    };
    let mut items = List::storage(*length as usize)?;
    if shape.is_empty() {
        items.extend((0..*length).map(|index| format.read(memory, offset.wrapping_add_signed(index * stride))));
        return Ok(List::new(items).into());
    }
    for index in 0..*length {
        items.push(to_list(memory, format, offset.wrapping_add_signed(index * stride), (shape, strides))?);
    }
    Ok(List::new(items).into())
}
