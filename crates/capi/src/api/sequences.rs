//! Lists, tuples, slices, and what can be asked of any sequence.

use krait_object::memory::tracking;
use krait_object::types::{Slice, SliceIndices};

use crate::boundary::expose::{expose_in_place, items_of};
use crate::classes::outbound::{Callee, from_end};
use crate::classes::slots::{MAPPING_ITEM, MAPPING_LENGTH, SEQUENCE_ITEM, SEQUENCE_LENGTH, SEQUENCE_STORE};
use crate::prelude::*;

fn count(length: isize) -> PyResult<usize> {
    length.try_into().map_err(|_| bad_call())
}

/// A tuple for C code to fill. `None` stands where CPython has null, and needs no releasing either.
fn blank_tuple(length: isize) -> PyResult<Ref<Tuple>> {
    let tuple = Tuple::try_from_fn(count(length)?, |_| none())?;
    tracking::set_exposed(tuple.as_obj(), true);
    if length != 0 && !tracking::is_tracked(tuple.as_obj()) {
        // SAFETY: the tuple is whole, and is not tracked yet.
        unsafe { tracking::track(tuple.pointer()) };
    }
    Ok(tuple)
}

fn slice(start: isize, stop: isize) -> Obj {
    Ref::new(Slice { start: start.into_obj(), stop: stop.into_obj(), step: none() }).into()
}

/// The bounds that the concrete classes take: negative ones do not count from the end.
fn clamped(start: isize, stop: isize, length: usize) -> std::ops::Range<usize> {
    let start = start.clamp(0, length as isize);
    start as usize..stop.clamp(start, length as isize) as usize
}

fn place(sequence: P, length: usize, index: isize, complaint: &str) -> PyResult<*mut Obj> {
    if (index as usize) < length {
        // SAFETY: the index is within the list or the tuple.
        Ok(unsafe { items_of(sequence).offset(index) })
    } else {
        Err(exc::IndexError.with(complaint))
    }
}

/// A slot of a sequence. `mapping_slot` tells whether the object is a mapping instead.
fn slot(sequence: &Obj, at: u32, mapping_slot: u32, complaint: fn(String) -> String) -> PyResult<Callee> {
    let (class, name) = (c_type(sequence.class()), || sequence.class().name());
    match class.slot(at) {
        0 if class.slot(mapping_slot) != 0 => Err(type_error!("{} is not a sequence", name())),
        0 => Err(exc::TypeError.with(complaint(name()))),
        function => Callee::new(function),
    }
}

fn assign(sequence: &Obj, index: isize, value: Option<&Obj>) -> PyResult<()> {
    let store = slot(sequence, SEQUENCE_STORE, MAPPING_ITEM, |name| {
        format!("'{name}' object does not support item assignment")
    })?;
    store.store_at(sequence, from_end(sequence, index)?, value).map(drop)
}

fn length(sequence: &Obj) -> PyResult<usize> {
    match (sequence.exact::<List>(), sequence.exact::<Tuple>()) {
        (Some(list), _) => Ok(list.len()),
        (_, Some(tuple)) => Ok(tuple.len()),
        _ => slot(sequence, SEQUENCE_LENGTH, MAPPING_LENGTH, |name| format!("object of type '{name}' has no len()"))?
            .length(sequence),
    }
}

/// Concatenates or repeats, through the sequence's own slot if it has one.
fn combine(sequence: &Obj, other: &Obj, op: BinaryOp, in_place: bool) -> PyResult<Obj> {
    let slots = sequence.class().slots();
    let (changing, plain, verb) = match op {
        BinaryOp::Add => (slots.iconcat(), slots.concat(), "concatenated"),
        _ => (slots.irepeat(), slots.repeat(), "repeated"),
    };
    match changing.filter(|_| in_place).or(plain) {
        Some(function) => function(sequence, other),
        None if !sequence.is_sequence() => Err(type_error!("'{}' object can't be {verb}", sequence.class().name())),
        None if in_place => sequence.in_place(op, other),
        None => sequence.binary(op, other),
    }
}

unsafe fn write_bounds(bounds: SliceIndices, [start, stop, step]: [*mut isize; 3]) {
    store(start, bounds.start);
    store(stop, bounds.stop);
    store(step, bounds.step);
}

api! {
    fn PyTuple_New(length: isize) -> Ref<Tuple> { blank_tuple(length)? }
    fn PyTuple_Size(tuple: Ref<Tuple>) -> usize { tuple.len() }

    fn PyTuple_GetItem(tuple: Ref<Tuple>, index: isize) -> P {
        expose_in_place(place(address(&tuple), tuple.len(), index, "tuple index out of range")?)
    }

    fn PyTuple_SetItem(tuple: P, index: isize, item: Stolen) {
        let length = Ref::<Tuple>::from_c(tuple)?.len();
        drop(place(tuple, length, index, "tuple assignment index out of range")?.replace(item.0.unwrap_or_default()))
    }

    fn PyTuple_GetSlice(tuple: Ref<Tuple>, start: isize, stop: isize) -> Ref<Tuple> {
        Tuple::from_slice(&tuple[clamped(start, stop, tuple.len())])
    }

    fn _PyTuple_Resize(tuple: *mut P, length: isize) {
        let (old, new) = (Ref::<Tuple>::from_pointer(tuple.replace(null_mut())), blank_tuple(length)?);
        old.iter().take(new.len()).zip(0..).for_each(|(item, at)| items_of(address(&new)).add(at).write(item.clone()));
        tuple.write(give(new));
    }

    fn PyList_New(length: isize) -> Ref<List> {
        let mut items = List::storage(count(length)?)?;
        items.resize_with(length as usize, none);
        let list = List::new(items);
        list.set_exposed(true);
        list
    }

    fn PyList_Size(list: Ref<List>) -> usize { list.len() }
    fn PyList_Append(list: Ref<List>, item: Held) { list.push(item.0)? }
    fn PyList_Extend(list: Ref<List>, items: Obj) { list.extend(&items)? }
    fn PyList_Clear(list: Ref<List>) { drop(list.take()) }
    fn PyList_Reverse(list: Ref<List>) { list.edit(|items| items.reverse()) }
    fn PyList_Sort(list: Ref<List>) { krait_builtins_containers::sort_list(&list, None, false)? }
    fn PyList_AsTuple(list: Ref<List>) -> Ref<Tuple> { Tuple::from_slice(list.peek()) }
    fn PyList_GetItemRef(list: P, index: isize) -> P { super::objects::Py_NewRef(PyList_GetItem(list, index)) }

    fn PyList_GetItem(list: Ref<List>, index: isize) -> P {
        expose_in_place(place(address(&list), list.len(), index, "list index out of range")?)
    }

    fn PyList_SetItem(list: P, index: isize, item: Stolen) {
        let length = Ref::<List>::from_c(list)?.len();
        drop(place(list, length, index, "list assignment index out of range")?.replace(item.0.unwrap_or_default()))
    }

    fn PyList_Insert(list: Obj, index: isize, item: Held) {
        call_own::<List>(name!("insert"), &[list, index.into_obj(), item.0])?;
    }

    fn PyList_GetSlice(list: Ref<List>, start: isize, stop: isize) -> Ref<List> {
        let range = clamped(start, stop, list.len());
        List::new(list.copy_range(range.start, range.end)?)
    }

    fn PyList_SetSlice(list: Ref<List>, start: isize, stop: isize, items: Option<Obj>) {
        let (range, items) = (clamped(start, stop, list.len()), items.unwrap_or_else(|| Tuple::empty().into()));
        call_own::<List>(name!("__setitem__"), &[list.into(), slice(range.start as isize, range.end as isize), items])?;
    }

    fn PySequence_Check(object: P) -> bool {
        !class_of(object).has(flags::DICT) && class_of(object).slot(SEQUENCE_ITEM) != 0
    }

    fn PySequence_Size(sequence: Obj) -> usize { length(&sequence)? }
    fn PySequence_Length(sequence: Obj) -> usize { length(&sequence)? }
    fn PySequence_SetItem(sequence: Obj, index: isize, value: Option<Obj>) { assign(&sequence, index, value.as_ref())? }
    fn PySequence_DelItem(sequence: Obj, index: isize) { assign(&sequence, index, None)? }
    fn PySequence_GetSlice(sequence: Obj, start: isize, stop: isize) -> Obj { sequence.get_item(&slice(start, stop))? }
    fn PySequence_SetSlice(sequence: Obj, start: isize, stop: isize, items: Obj) { sequence.set_item(&slice(start, stop), &items)? }
    fn PySequence_DelSlice(sequence: Obj, start: isize, stop: isize) { sequence.del_item(&slice(start, stop))? }
    fn PySequence_Contains(sequence: Obj, item: Obj) -> bool { sequence.contains(&item)? }
    fn PySequence_In(sequence: Obj, item: Obj) -> bool { sequence.contains(&item)? }
    fn PySequence_Count(sequence: Obj, item: Obj) -> isize { call_in("_operator", name!("countOf"), &[sequence, item])?.parse()? }
    fn PySequence_Index(sequence: Obj, item: Obj) -> isize { call_in("_operator", name!("indexOf"), &[sequence, item])?.parse()? }
    fn PySequence_List(iterable: Obj) -> Ref<List> { List::new(iterable.to_vec()?) }
    fn PySequence_Tuple(iterable: Obj) -> Ref<Tuple> { iterable.to_tuple()? }
    fn PySequence_Concat(left: Obj, right: Obj) -> Obj { combine(&left, &right, BinaryOp::Add, false)? }
    fn PySequence_InPlaceConcat(left: Obj, right: Obj) -> Obj { combine(&left, &right, BinaryOp::Add, true)? }
    fn PySequence_Repeat(sequence: Obj, count: isize) -> Obj { combine(&sequence, &count.into_obj(), BinaryOp::Mul, false)? }
    fn PySequence_InPlaceRepeat(sequence: Obj, count: isize) -> Obj { combine(&sequence, &count.into_obj(), BinaryOp::Mul, true)? }

    fn PySequence_GetItem(sequence: Obj, index: isize) -> Obj {
        let at_hand = match (sequence.exact::<List>(), sequence.exact::<Tuple>()) {
            (Some(list), _) => list.get(index as usize),
            (_, tuple) => tuple.and_then(|tuple| tuple.get(index as usize).cloned()),
        };
        let by_slot = || {
            let item = slot(&sequence, SEQUENCE_ITEM, MAPPING_ITEM, |name| format!("'{name}' object does not support indexing"))?;
            item.with_number(&sequence, from_end(&sequence, index)?)
        };
        at_hand.map_or_else(by_slot, Ok)?
    }

    fn PySequence_Fast(iterable: Obj, complaint: Chars) -> Obj {
        if iterable.exact::<List>().is_some() || iterable.exact::<Tuple>().is_some() {
            return Ok(iterable);
        }
        let reword = |error: Exc| if error.matches(&exc::TypeError) { exc::TypeError.with(&*c_text(complaint)) } else { error };
        List::new(iterable.get_iter().map_err(reword)?.to_vec()?).into()
    }

    fn PySlice_New(start: Option<Obj>, stop: Option<Obj>, step: Option<Obj>) -> Ref<Slice> {
        Ref::new(Slice { start: start.into_obj(), stop: stop.into_obj(), step: step.into_obj() })
    }

    fn PySlice_Unpack(slice: Ref<Slice>, start: *mut isize, stop: *mut isize, step: *mut isize) {
        write_bounds(slice.unpack()?, [start, stop, step])
    }

    fn PySlice_AdjustIndices(length: usize, start: *mut isize, stop: *mut isize, step: isize) -> usize {
        let (bounds, count) = SliceIndices { start: start.read(), stop: stop.read(), step }.within(length);
        write_bounds(bounds, [start, stop, null_mut()]);
        count
    }

    fn PySlice_GetIndicesEx(slice: Ref<Slice>, length: usize, start: *mut isize, stop: *mut isize, step: *mut isize, count: *mut usize) {
        let (bounds, selected) = slice.unpack()?.within(length);
        write_bounds(bounds, [start, stop, step]);
        store(count, selected);
    }

    fn PySlice_GetIndices(slice: P, length: usize, start: *mut isize, stop: *mut isize, step: *mut isize) -> c_int {
        PySlice_GetIndicesEx(slice, length, start, stop, step, null_mut())
    }
}
