//! `list.sort`.
//!
//! Keys of one builtin kind are abbreviated to machine integers, which settle most comparisons
//! without touching an object. Invariant: a smaller abbreviation means a smaller key.

mod merge;

use std::cmp::Ordering;
use std::mem::take;

use krait_object::prelude::*;

/// A key's abbreviation, and its position before sorting.
type Entry = (i64, usize);

/// A way to abbreviate keys; it gives `None` for a key of another kind.
type Abbreviate = fn(&Obj) -> Option<i64>;

fn abbreviate_float(key: &Obj) -> Option<i64> {
    let value = key.exact_float().filter(|value| !value.is_nan())?;
    let magnitude = value.abs().to_bits() as i64;
    Some(if value < 0.0 { -magnitude } else { magnitude })
}

/// The first few code points, one to a byte, up to the first that needs more.
fn abbreviate_str(key: &Obj) -> Option<i64> {
    let mut prefix = [0; 8];
    for (place, c) in prefix[1..].iter_mut().zip(key.exact::<Str>()?.text().iter()) {
        *place = c.min(0xff) as u8;
        if c >= 0xff {
            break;
        }
    }
    Some(i64::from_be_bytes(prefix))
}

/// Fills in the abbreviations if the keys allow it, and says whether equal ones mean equal keys.
fn abbreviate(keys: &[Obj], entries: &mut [Entry]) -> bool {
    const KINDS: [(Abbreviate, bool); 3] = [(Obj::small_int, true), (abbreviate_float, true), (abbreviate_str, false)];
    let in_tuples = keys[0].exact::<Tuple>().is_some();
    for (kind, complete) in KINDS {
        let shorten = |key: &Obj| kind(if in_tuples { key.exact::<Tuple>()?.first()? } else { key });
        if entries.iter_mut().all(|(short, at)| shorten(&keys[*at]).map(|value| *short = value).is_some()) {
            return complete && !in_tuples;
        }
    }
    entries.iter_mut().for_each(|entry| entry.0 = 0);
    false
}

fn sort_entries(keys: &[Obj], entries: &mut [Entry]) -> PyResult<()> {
    if abbreviate(keys, entries) {
        entries.sort_by_key(|entry| entry.0);
        return Ok(());
    }
    if keys.iter().all(|key| key.exact::<Str>().is_some()) {
        let text = |entry: &Entry| keys[entry.1].exact::<Str>().map(|key| key.text());
        entries.sort_by(|a, b| match a.0.cmp(&b.0) {
            Ordering::Equal if !keys[a.1].is(&keys[b.1]) => text(a).cmp(&text(b)),
            order => order,
        });
        return Ok(());
    }
    merge::sort(entries, &mut |a: Entry, b: Entry| {
        if a.0 == b.0 { keys[a.1].compare(&keys[b.1], CompareOp::Lt) } else { Ok(a.0 < b.0) }
    })
}

fn sort_items(items: &mut Vec<Obj>, key: Option<&Obj>, reverse: bool) -> PyResult<()> {
    if key.is_none() && items.iter().all(|item| item.word().is_int()) {
        items.sort_by_key(|item| item.word().int());
        if reverse {
            items.reverse();
        }
        return Ok(());
    }
    // Enough for the keys, the entries and the merges.
    ensure_room(size_of_val(&**items).saturating_mul(5))?;
    let keys = key.map(|key| items.iter().map(|item| key.call1(item)).collect::<PyResult<Vec<_>>>()).transpose()?;
    if items.len() < 2 {
        return Ok(());
    }
    let (mut entries, mut sorted) = (Vec::new(), List::storage(items.len())?);
    entries.try_reserve_exact(items.len())?;
    entries.extend((0..items.len()).map(|at| (0, at)));
    // Reversing before and after keeps equal items in their order.
    if reverse {
        entries.reverse();
    }
    let outcome = sort_entries(keys.as_ref().unwrap_or(items), &mut entries);
    if reverse {
        entries.reverse();
    }
    sorted.extend(entries.iter().map(|&(_, at)| take(&mut items[at])));
    *items = sorted;
    outcome
}

/// Sorts a list, which looks empty meanwhile. After an error it holds its items in some order.
pub fn sort_list(list: &List, key: Option<&Obj>, reverse: bool) -> PyResult<()> {
    let mut items = list.take();
    let outcome = sort_items(&mut items, key, reverse);
    let modified = list.swap(items).capacity() != 0;
    outcome?;
    if modified { Err(value_error!("list modified during sort")) } else { Ok(()) }
}
