//! What sequence classes share: subscripts, searching, comparison, repetition and `repr`.
//!
//! Invariant: items arrive one at a time from an iterator, so the sequence may change meanwhile.

use std::ops::Range;

use krait_object::prelude::*;
use krait_object::protocol::ReprGuard;
use krait_object::types::{Slice, SliceIndices};

pub enum Subscript {
    Index(isize),
    Slice(SliceIndices),
}

impl Subscript {
    /// Converts the key of a subscript; `class` names the sequence in the error.
    #[inline]
    pub fn parse(key: &Obj, class: &str) -> PyResult<Self> {
        match key.exact::<Slice>() {
            Some(slice) => slice.unpack().map(Self::Slice),
            None if key.has_index() => key.to_size(&exc::IndexError).map(Self::Index),
            None => Err(type_error!("{class} indices must be integers or slices, not {}", key.class().name())),
        }
    }
}

/// Where an index, which may count from the end, lies within a sequence.
#[inline(always)]
pub fn position(index: isize, length: usize) -> Option<usize> {
    Some(if index < 0 { length.wrapping_add_signed(index) } else { index as usize }).filter(|&at| at < length)
}

/// Like [`position`], but an index before the start becomes zero, and one after the end stays.
#[inline]
pub fn boundary(index: isize, length: usize) -> usize {
    if index < 0 { length.saturating_add_signed(index) } else { index as usize }
}

/// The positions that `index(value, start, stop)` searches.
pub fn search_range(start: Option<&Obj>, stop: Option<&Obj>, length: impl Fn() -> usize) -> PyResult<Range<usize>> {
    let convert = |bound: &Obj| match bound.has_index() {
        true => bound.to_clamped(),
        false => Err(type_error!("slice indices must be integers or have an __index__ method")),
    };
    let (start, stop) = (start.map_or(Ok(0), convert)?, stop.map_or(Ok(isize::MAX), convert)?);
    Ok(boundary(start, length())..boundary(stop, length()))
}

/// The first position in `range` whose item equals `value`; `get` gives `None` past the end.
#[inline]
pub fn find(range: Range<usize>, get: impl Fn(usize) -> Option<Obj>, value: &Obj) -> PyResult<Option<usize>> {
    let text = value.exact::<Str>();
    for at in range {
        let Some(item) = get(at) else { break };
        if text.zip(item.exact::<Str>()).map_or_else(|| item.equals(value), |(text, item)| Ok(text.equals(item)))? {
            return Ok(Some(at));
        }
    }
    Ok(None)
}

#[inline]
pub fn count(mut items: impl Iterator<Item = Obj>, value: &Obj) -> PyResult<usize> {
    items.try_fold(0, |count, item| Ok(count + usize::from(item.equals(value)?)))
}

/// Compares by the first pair of items that differ, or else by the two lengths.
#[inline]
pub fn compare<T: std::borrow::Borrow<Obj>>(
    pairs: impl Iterator<Item = (T, T)>,
    lengths: impl Fn() -> (usize, usize),
    op: CompareOp,
) -> PyResult<Obj> {
    for (at, (a, b)) in pairs.enumerate() {
        let (a, b) = (a.borrow(), b.borrow());
        if a.equals(b)? {
            continue;
        }
        return match (lengths(), a.small_int().zip(b.small_int())) {
            ((left, right), _) if at >= left.min(right) => break,
            _ if op.is_equality() => Ok(Obj::bool(op == CompareOp::Ne)),
            (_, Some((a, b))) => Ok(Obj::bool(op.apply(a, b))),
            _ => a.rich_compare(b, op),
        };
    }
    let (left, right) = lengths();
    Ok(Obj::bool(op.apply(left, right)))
}

/// The operand of `*`; a negative one counts as zero.
pub fn repeat_count(count: &Obj) -> PyResult<usize> {
    Ok(count.to_size(&exc::OverflowError)?.max(0) as usize)
}

/// The items, `count` times over.
pub fn repeated(items: &[Obj], count: usize) -> PyResult<Vec<Obj>> {
    if let [only] = items {
        return List::copies(only, count);
    }
    let mut result = List::storage(items.len().checked_mul(count).ok_or_else(memory_error)?)?;
    (0..if items.is_empty() { 0 } else { count }).for_each(|_| result.extend(items.iter().cloned()));
    Ok(result)
}

/// Appends the `repr` of an item, without making a string for the commonest kinds.
#[inline]
pub fn push_repr(out: &mut TextBuf, item: &Obj) -> PyResult<()> {
    if let Some(string) = item.exact::<Str>().filter(|string| string.len() < 1 << 16) {
        out.try_reserve(string.len() + 2)?;
        krait_text::push_repr(out, string.text());
    } else if let Some(integer) = item.small_int() {
        out.try_push_int(integer)?;
    } else {
        out.try_push_text(item.repr()?.text())?;
    }
    Ok(())
}

/// The `repr`s of the items, with commas between them and the two brackets around them.
pub fn join_reprs(open: &str, items: impl Iterator<Item = Obj>, close: &str) -> PyResult<TextBuf> {
    let mut out = TextBuf::with_capacity(64);
    out.push_str(open);
    for (at, item) in items.enumerate() {
        out.try_push_text(Text::Latin1(if at == 0 { b"" } else { b", " }))?;
        push_repr(&mut out, &item)?;
    }
    out.push_str(close);
    Ok(out)
}

/// Writes a container's `repr`, or `placeholder` if that is already being written further out.
pub fn guarded_repr(container: &Obj, placeholder: &str, write: impl FnOnce() -> PyResult<TextBuf>) -> PyResult<Obj> {
    match ReprGuard::enter(container) {
        Some(_guard) => write().and_then(|text| ensure_room(text.len()).map(|()| text.into_obj())),
        None => Ok(placeholder.into_obj()),
    }
}

/// `operator.countOf`.
pub fn count_of(iterable: &Obj, value: &Obj) -> PyResult<usize> {
    iterable.iterate()?.try_fold(0, |count, item| Ok(count + usize::from(item?.equals(value)?)))
}

/// `operator.indexOf`.
pub fn index_of(iterable: &Obj, value: &Obj) -> PyResult<usize> {
    for (at, item) in iterable.iterate()?.enumerate() {
        if item?.equals(value)? {
            return Ok(at);
        }
    }
    Err(value_error!("sequence.index(x): x not in sequence"))
}
