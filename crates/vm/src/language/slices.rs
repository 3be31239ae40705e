//! Slicing, without a slice object where the bounds are plain and the sequence is a builtin one.

use krait_object::prelude::*;
use krait_object::types::{Slice, SliceIndices};

use super::At;

pub fn slice_of(bounds: &[Obj]) -> Obj {
    let [start, stop, step] = [0, 1, 2].map(|index| bounds.get(index).cloned().unwrap_or_default());
    Ref::new(Slice { start, stop, step }).into()
}

#[inline(always)]
fn plain_indices(bounds: [&Obj; 3]) -> Option<SliceIndices> {
    let is_plain = |bound: &Obj| bound.word().is_int() || bound.is_none();
    let [start, stop, step] = bounds;
    (is_plain(start) && is_plain(stop) && is_plain(step)).then(|| Slice::unpack_bounds(start, stop, step).ok())?
}

/// `sequence[start:stop:step]`. Nothing here runs Python code or frees an object.
#[inline(always)]
pub fn take_plainly(sequence: &Obj, bounds: [&Obj; 3]) -> Option<Obj> {
    let indices = plain_indices(bounds)?;
    if let Some(list) = sequence.exact::<List>() {
        return Some(List::new(list.select(indices).ok()?).into());
    }
    let part = |length: usize, take: &dyn Fn(std::ops::Range<usize>) -> Obj| {
        let (SliceIndices { start, step, .. }, count) = indices.within(length);
        // A large copy is left to code that can report a lack of memory.
        (step == 1 && count < 1 << 16)
            .then(|| if count == length { sequence.clone() } else { take(start as usize..start as usize + count) })
    };
    match (sequence.exact::<Str>(), sequence.exact::<Tuple>(), sequence.exact::<Bytes>()) {
        (Some(string), ..) => part(string.len(), &|range| string.slice(range).into()),
        (_, Some(tuple), _) => part(tuple.len(), &|range| Tuple::from_slice(&tuple[range]).into()),
        (.., Some(bytes)) => part(bytes.len(), &|range| Bytes::new(&bytes[range]).into()),
        _ => None,
    }
}

/// `sequence[start:stop:step] = value`.
#[inline(always)]
pub fn assign_with(sequence: &Obj, bounds: [&Obj; 3], value: &Obj) -> PyResult<Obj> {
    let lists = sequence.exact::<List>().zip(value.exact::<List>());
    if !lists.zip(plain_indices(bounds)).is_some_and(|((list, source), indices)| list.overwrite(indices, source)) {
        sequence.set_item(&slice_of(&bounds.map(Obj::clone)), value)?;
    }
    Ok(none())
}

pub fn take(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    take_plainly(&operands[0], [&operands[1], &operands[2], &none()])
        .map_or_else(|| operands[0].get_item(&slice_of(&operands[1..])), Ok)
}

pub fn assign(_: At<'_>, operands: &[Obj]) -> PyResult<Obj> {
    assign_with(&operands[1], [&operands[2], &operands[3], &none()], &operands[0])
}
