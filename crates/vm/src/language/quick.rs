//! The cases of common operations that need no call: they run no Python code, allocate nothing and
//! cannot fail. Each gives `None` for any other case.
//!
//! Invariant: every word passed is a live value, and a word returned is borrowed from one of them.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

use std::mem::ManuallyDrop;

use krait_object::class::Slot;
use krait_object::prelude::*;
use krait_object::types::singletons::{FALSE, NONE, TRUE};
use krait_object::types::{FrozenSet, Set};
use krait_object::value::Word;

/// The payload of a word that points at an instance of `T` itself.
#[inline(always)]
pub unsafe fn exact<'a, T: Payload>(word: Word) -> Option<&'a T> {
    (word.is_pointer() && (*word.pointer()).class().is_exactly::<T>()).then(|| &*word.pointer().add(1).cast())
}

#[inline(always)]
pub unsafe fn lend(word: Word) -> ManuallyDrop<Obj> {
    ManuallyDrop::new(Obj::from_word(word))
}

/// Whether an integer converts to a float exactly.
#[inline(always)]
pub fn fits_float(value: i64) -> bool {
    value.wrapping_add(1 << 53) as u64 <= 1 << 54
}

#[inline(always)]
pub fn compare_numbers(operator: CompareOp, left: Word, right: Word) -> Option<bool> {
    if left.0 & right.0 & 1 != 0 {
        return Some(operator.apply(left.0 as i64, right.0 as i64));
    }
    let as_float = |word: Word| {
        if word.is_float() {
            Some(word.float())
        } else {
            (word.is_int() && fits_float(word.int())).then(|| word.int() as f64)
        }
    };
    Some(operator.apply(as_float(left)?, as_float(right)?))
}

/// `left == right`.
#[inline(always)]
pub unsafe fn equal(left: Word, right: Word) -> Option<bool> {
    // Strings and numbers decline to be compared with anything else.
    let declines = |word: Word| !word.is_pointer() || lend(word).is_plain_identity();
    match (exact::<Str>(left), exact::<Str>(right)) {
        (Some(left), Some(right)) => left.plainly_equals(right),
        (Some(_), None) => declines(right).then_some(false),
        (None, Some(_)) => declines(left).then_some(false),
        _ if !left.is_pointer() && !right.is_pointer() => compare_numbers(CompareOp::Eq, left, right),
        _ => (declines(left) && declines(right)).then_some(left == right),
    }
}

#[inline(always)]
pub unsafe fn length(object: Word) -> Option<usize> {
    (exact::<List>(object).map(List::len))
        .or_else(|| exact::<Str>(object).map(Str::len))
        .or_else(|| exact::<Tuple>(object).map(|tuple| tuple.len()))
        .or_else(|| exact::<Dict>(object).map(Dict::len))
        .or_else(|| exact::<Bytes>(object).map(|bytes| bytes.len()))
        .or_else(|| exact::<Set>(object).map(|set| set.len()))
}

#[inline(always)]
pub unsafe fn truth(value: Word) -> Option<bool> {
    if !value.is_pointer() {
        return Some(if value.is_int() { value.int() != 0 } else { value.float() != 0.0 });
    }
    if value == TRUE.word() || value == FALSE.word() || value == NONE.word() {
        return Some(value == TRUE.word());
    }
    let slots = (*value.pointer()).class().slots();
    length(value).map(|length| length != 0).or((!slots.has(Slot::Bool) && !slots.has(Slot::Len)).then_some(true))
}

/// The position that an index word selects; out of range if the index is.
#[inline(always)]
pub fn position(index: Word, length: usize) -> usize {
    if index.int() < 0 {
        // A branch, where a conditional move would make every item wait for the length.
        std::hint::cold_path();
        return (index.int() as usize).wrapping_add(length);
    }
    index.int() as usize
}

#[inline(always)]
pub unsafe fn sequence_item(container: Word, index: Word) -> Option<Word> {
    let items =
        exact::<List>(container).map(|list| list.peek()).or_else(|| exact::<Tuple>(container).map(Tuple::as_slice));
    items.filter(|_| index.is_int()).and_then(|items| items.get(position(index, items.len()))).map(Obj::word)
}

/// An item of a string or of bytes.
#[inline(always)]
pub unsafe fn text_item(container: Word, index: Word) -> Option<Word> {
    match (index.is_int().then(|| exact::<Str>(container))?, exact::<Bytes>(container)) {
        (Some(string), _) => Some(string.shared_char(position(index, string.len()))?.as_obj().word()),
        (_, Some(bytes)) => Some(Word::small((*bytes.get(position(index, bytes.len()))?).into())),
        _ => None,
    }
}

#[inline(always)]
pub unsafe fn dict_item(container: Word, key: Word) -> Option<Word> {
    exact::<Dict>(container)?.locate(&lend(key))?.as_ref().copied()
}

/// `item in container`.
#[inline(always)]
pub unsafe fn contains(container: Word, item: Word) -> Option<bool> {
    if let Some(dict) = exact::<Dict>(container) {
        return Some(!dict.locate(&lend(item))?.is_null());
    }
    if let Some(set) =
        exact::<FrozenSet>(container).map(|set| &**set).or_else(|| exact::<Set>(container).map(|set| &**set))
    {
        return set.contains_itself(&lend(item), lend(item).ready_hash()?);
    }
    let members =
        exact::<Tuple>(container).map(Tuple::as_slice).or_else(|| exact::<List>(container).map(|list| list.peek()))?;
    for member in members.get(..members.len()).filter(|members| members.len() <= 32)? {
        if member.word() == item || (member.word().0 & item.0 & 1 == 0 && equal(member.word(), item)?) {
            return Some(true);
        }
    }
    Some(false)
}

/// `isinstance(object, classes)`, for a class or a tuple of classes that have no hooks.
#[inline(always)]
pub unsafe fn is_instance(object: Word, classes: Word) -> Option<bool> {
    let object = lend(object);
    let own = object.class();
    let test = |class: Word| {
        if class == own.as_obj().word() {
            return Some(true);
        }
        let class = (class.is_pointer() && (*class.pointer()).class().checks_instances_plainly())
            .then(|| &*class.pointer().add(1).cast::<Type>())?;
        // Only a class that overrides `__class__` can claim to be what it is not.
        if own.is_subclass_inline(class) {
            Some(true)
        } else {
            (object.header().is_none() || own.is_honest_about_class()).then_some(false)
        }
    };
    let Some(classes) = exact::<Tuple>(classes) else { return test(classes) };
    for class in classes.iter() {
        if test(class.word())? {
            return Some(true);
        }
    }
    Some(false)
}
