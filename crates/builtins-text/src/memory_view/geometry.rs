//! Finds the items of a view in its memory, and derives new layouts from old.
//!
//! Invariant: a derived layout reaches no byte that the original does not.

use krait_object::prelude::*;
use krait_object::types::{Dimensions, SliceIndices, ViewLayout};

use super::items::ItemFormat;
use crate::shared;

const MAX_DIMENSIONS: usize = 64;

/// The position of each item, with the last index varying fastest, or the first in Fortran's order.
pub fn offsets(layout: &ViewLayout, fortran: bool) -> impl Iterator<Item = usize> {
    let (shape, strides) = layout.shape_and_strides();
    (0..shape.iter().product::<isize>()).map(move |number| {
        let step = |(number, offset): (isize, usize), (length, stride): (&isize, &isize)| {
            (number / length, offset.wrapping_add_signed(number % length * stride))
        };
        let (dimensions, start) = (shape.iter().zip(strides), (number, layout.offset));
        if fortran { dimensions.fold(start, step).1 } else { dimensions.rfold(start, step).1 }
    })
}

/// The bytes of the items, side by side.
pub fn gather(memory: &[u8], layout: &ViewLayout, fortran: bool) -> PyResult<Ref<Bytes>> {
    match layout.byte_len() {
        0 => Ok(Bytes::new(b"")),
        length if layout.is_contiguous(fortran) => Ok(Bytes::new(&memory[layout.offset..][..length])),
        length => Bytes::build(length, |bytes| {
            for (item, offset) in bytes.chunks_mut(layout.item_size).zip(offsets(layout, fortran)) {
                item.copy_from_slice(&memory[offset..][..item.len()]);
            }
        }),
    }
}

/// The position of the item with one index for each dimension.
#[inline]
pub fn locate(layout: &ViewLayout, indices: &[isize]) -> PyResult<usize> {
    let (shape, strides) = layout.shape_and_strides();
    let mut offset = layout.offset;
    for (dimension, ((&index, &length), stride)) in (1..).zip(indices.iter().zip(shape).zip(strides)) {
        let index = shared::position(index, length as usize);
        let index = index.ok_or_else(|| error!(IndexError, "index out of bounds on dimension {dimension}"))?;
        offset = offset.wrapping_add_signed(index as isize * stride);
    }
    Ok(offset)
}

/// The layout of a slice of the first dimension.
pub fn slice(layout: &ViewLayout, indices: SliceIndices) -> ViewLayout {
    let mut sliced = layout.clone();
    let numbers: &mut [isize] = match &mut sliced.dimensions {
        Dimensions::One(numbers) => numbers,
        Dimensions::Other(numbers) => numbers,
    };
    if let ([length, ..], [stride, ..]) = numbers.split_at_mut(numbers.len() / 2) {
        let (indices, count) = indices.within(*length as usize);
        sliced.offset = layout.offset.wrapping_add_signed(if count > 0 { indices.start * *stride } else { 0 });
        (*length, *stride) = (count as isize, stride.wrapping_mul(indices.step));
    }
    sliced
}

/// The layout of the same bytes with another format and shape.
pub fn cast(layout: &ViewLayout, format: &Ref<Str>, shape: Option<&Obj>) -> PyResult<ViewLayout> {
    let old_shape = layout.shape_and_strides().0;
    if !layout.is_contiguous(false) {
        return Err(type_error!("memoryview: casts are restricted to C-contiguous views"));
    }
    if (shape.is_some() || old_shape.len() != 1) && old_shape.contains(&0) {
        return Err(type_error!("memoryview: cannot cast view with zeros in shape or strides"));
    }
    let shape = shape.map(|shape| match shape.is_a::<List>() || shape.is_a::<Tuple>() {
        true => shape.to_vec(),
        false => Err(type_error!("shape must be a list or a tuple")),
    });
    let shape = shape.transpose()?;
    match shape.as_ref().map_or(1, Vec::len) {
        1 => {}
        count if count > MAX_DIMENSIONS => {
            return Err(value_error!("memoryview: number of dimensions must not exceed {MAX_DIMENSIONS}"));
        }
        _ if old_shape.len() != 1 => return Err(type_error!("memoryview: cast must be 1D -> ND or ND -> 1D")),
        _ => {}
    }
    let item = ItemFormat::parse(format).ok_or_else(|| {
        value_error!(
            "memoryview: destination format must be a native single character format prefixed with an optional '@'"
        )
    })?;
    if !item.is_byte() && !ItemFormat::parse(&layout.format).is_some_and(ItemFormat::is_byte) {
        return Err(type_error!("memoryview: cannot cast between two non-byte formats"));
    }
    if !layout.byte_len().is_multiple_of(item.size) {
        return Err(type_error!("memoryview: length is not a multiple of itemsize"));
    }
    let dimensions = match shape {
        Some(shape) => dimensions_for(&shape, item.size, layout.byte_len())?,
        None => Dimensions::One([(layout.byte_len() / item.size) as isize, item.size as isize]),
    };
    Ok(ViewLayout { item_size: item.size, format: Str::from_text(format.text()), dimensions, ..*layout })
}

fn dimensions_for(shape: &[Obj], item_size: usize, byte_len: usize) -> PyResult<Dimensions> {
    let mut numbers = vec![0; 2 * shape.len()];
    let mut stride = item_size as isize;
    for (dimension, length) in shape.iter().enumerate().rev() {
        if length.int_view().is_none() {
            return Err(type_error!("memoryview.cast(): elements of shape must be integers"));
        }
        let length: isize = length.parse()?;
        if length <= 0 {
            return Err(value_error!("memoryview.cast(): elements of shape must be integers > 0"));
        }
        (numbers[dimension], numbers[shape.len() + dimension]) = (length, stride);
        stride =
            stride.checked_mul(length).ok_or_else(|| value_error!("memoryview.cast(): product(shape) > SSIZE_MAX"))?;
    }
    if stride as usize != byte_len {
        return Err(type_error!("memoryview: product(shape) * itemsize != buffer size"));
    }
    Ok(Dimensions::Other(numbers.into()))
}
