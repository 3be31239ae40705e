//! Set algebra on the table that `set` and `frozenset` share.
//!
//! Invariant: which operand is walked, and so the order and the identity of the result's items, is
//! as in CPython. A stored hash is never computed again.

use krait_object::prelude::*;
use krait_object::types::SetTable;

pub fn copy(table: &SetTable) -> PyResult<SetTable> {
    let copy = SetTable::default();
    copy.merge(table).map(|()| copy)
}

pub fn collect(iterable: &Obj) -> PyResult<SetTable> {
    let table = SetTable::default();
    table.update(iterable).map(|()| table)
}

fn is_same(table: &SetTable, other: &Obj) -> bool {
    other.as_set().is_some_and(|other| std::ptr::eq(table, other))
}

/// The items of `table` for which `keep`, given the hash too, is true.
#[inline(always)]
fn select(table: &SetTable, keep: impl Fn(&Obj, i64) -> PyResult<bool>) -> PyResult<SetTable> {
    let result = SetTable::default();
    for (item, hash) in table.entries() {
        if keep(&item, hash)? {
            result.add_hashed(item, hash)?;
        }
    }
    Ok(result)
}

/// Whether `table` holds some item of `items`, or with `wanted` false, lacks some.
pub fn has_some_entry(table: &SetTable, items: &SetTable, wanted: bool) -> PyResult<bool> {
    for (item, hash) in items.entries() {
        if table.contains_hashed(&item, hash)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

/// Like [`has_some_entry`], for any iterable.
pub fn has_some_item(table: &SetTable, items: &Obj, wanted: bool) -> PyResult<bool> {
    for item in items.iterate()? {
        if table.contains(&item?)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

pub fn is_subset(table: &SetTable, other: &SetTable) -> PyResult<bool> {
    Ok(table.len() <= other.len() && !has_some_entry(other, table, false)?)
}

/// Compares two sets of these lengths. `included(false)` says whether the left's items are all in
/// the right, and `included(true)` the converse.
pub fn compare(
    (left, right): (usize, usize),
    op: CompareOp,
    included: impl FnOnce(bool) -> PyResult<bool>,
) -> PyResult<Obj> {
    let test = if op == CompareOp::Ne { CompareOp::Eq } else { op };
    let holds = test.apply(left, right) && included(matches!(op, CompareOp::Gt | CompareOp::Ge))?;
    Ok(Obj::bool(holds != (op == CompareOp::Ne)))
}

pub fn intersection(table: &SetTable, other: &Obj) -> PyResult<SetTable> {
    if is_same(table, other) {
        return copy(table);
    }
    if let Some(other) = other.as_set() {
        let (walked, probed) = if other.len() > table.len() { (table, other) } else { (other, table) };
        return select(walked, |item, hash| probed.contains_hashed(item, hash));
    }
    let result = SetTable::default();
    for item in other.iterate()? {
        let item = item?;
        let hash = item.hash()?;
        if table.contains_hashed(&item, hash)? {
            result.add_hashed(item, hash)?;
            if result.len() >= table.len() {
                break;
            }
        }
    }
    Ok(result)
}

pub fn difference(table: &SetTable, other: &Obj) -> PyResult<SetTable> {
    // Against a much smaller operand, it is cheaper to copy and then remove.
    let is_comparable = |length: usize| table.len() / 4 <= length;
    match (other.as_set(), other.exact::<Dict>()) {
        (Some(other), _) if is_comparable(other.len()) => {
            select(table, |item, hash| Ok(!other.contains_hashed(item, hash)?))
        }
        (_, Some(other)) if is_comparable(other.len()) => {
            select(table, |item, hash| Ok(other.get_hashed(item, hash)?.is_none()))
        }
        _ => copy(table).and_then(|result| subtract(&result, other).map(|()| result)),
    }
}

/// `difference_update`.
pub fn subtract(table: &SetTable, other: &Obj) -> PyResult<()> {
    let discard_all =
        |items: &SetTable| items.entries().try_for_each(|(item, hash)| table.discard_hashed(&item, hash).map(drop));
    match other.as_set() {
        _ if is_same(table, other) => table.clear(),
        Some(items) if items.len() / 8 > table.len() => discard_all(&intersection(table, other)?)?,
        Some(items) => discard_all(items)?,
        None => other.iterate()?.try_for_each(|item| {
            item.and_then(|item| table.discard_hashed(&item, SetTable::hash_item(&item)?)).map(drop)
        })?,
    }
    table.tidy()
}

/// `symmetric_difference_update`.
pub fn toggle(table: &SetTable, other: &Obj) -> PyResult<()> {
    let flip = |(item, hash)| if table.discard_hashed(&item, hash)? { Ok(()) } else { table.add_hashed(item, hash) };
    match (other.as_set(), other.exact::<Dict>()) {
        _ if is_same(table, other) => table.clear(),
        (Some(items), _) => items.entries().try_for_each(flip)?,
        (_, Some(dict)) => dict.hashed_keys().try_for_each(flip)?,
        _ => collect(other)?.entries().try_for_each(flip)?,
    }
    Ok(())
}
