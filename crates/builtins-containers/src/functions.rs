//! The builtin functions that walk iterables.

use krait_object::prelude::*;
use krait_object::types::{FrozenSet, Set, SetTable};

use crate::iterators::CallableIterator;
use crate::sort::sort_list;

/// The first item that no later one beats, where `op` says what beats.
#[inline(always)]
fn best_of(mut items: impl Iterator<Item = PyResult<Obj>>, key: Option<&Obj>, op: CompareOp) -> PyResult<Option<Obj>> {
    let Some(mut best) = items.next().transpose()? else { return Ok(None) };
    let Some(key) = key else {
        return items
            .try_fold(best, |best, item| item.and_then(|item| Ok(if item.compare(&best, op)? { item } else { best })))
            .map(Some);
    };
    let mut best_rank = key.call1(&best)?;
    for item in items {
        let item = item?;
        let rank = key.call1(&item)?;
        if rank.compare(&best_rank, op)? {
            (best, best_rank) = (item, rank);
        }
    }
    Ok(Some(best))
}

/// The same, for a builtin set of nothing but small ints.
#[inline(always)]
fn best_small_int(iterable: &Obj, op: CompareOp) -> Option<i64> {
    let table: &SetTable =
        iterable.exact::<Set>().map(|set| &***set).or(iterable.exact::<FrozenSet>().map(|set| &***set))?;
    let mut best = if op == CompareOp::Lt { i64::MAX } else { i64::MIN };
    for (item, _) in table.entries() {
        best = if op == CompareOp::Lt { best.min(item.small_int()?) } else { best.max(item.small_int()?) };
    }
    (!table.is_empty()).then_some(best)
}

#[inline(always)]
fn extreme(name: &str, op: CompareOp, args: &[Obj], key: Option<&Obj>, default: Option<Obj>) -> PyResult<Obj> {
    let best = match args {
        [] => return Err(type_error!("{name} expected at least 1 argument, got 0")),
        [iterable] if let Some(best) = key.is_none().then(|| best_small_int(iterable, op)).flatten() => {
            Some(Obj::int(best))
        }
        [iterable] => best_of(iterable.iterate()?, key, op)?,
        _ if default.is_some() => {
            return Err(type_error!("Cannot specify a default for {name}() with multiple positional arguments"));
        }
        _ => best_of(args.iter().cloned().map(Ok), key, op)?,
    };
    best.or(default).ok_or_else(|| value_error!("{name}() iterable argument is empty"))
}

/// Whether some item has this truth value.
fn some_item_is(truth: bool, iterable: &Obj) -> PyResult<bool> {
    for item in iterable.iterate()? {
        if item?.is_true()? == truth {
            return Ok(true);
        }
    }
    Ok(false)
}

#[py_functions]
impl IterationFunctions {
    /// An iterator over an iterable, or over what a callable returns until that equals the sentinel.
    fn iter(object: &Obj, sentinel: Option<Obj>) -> PyResult<Obj> {
        match sentinel {
            None => object.get_iter(),
            Some(sentinel) if object.is_callable() => Ok(CallableIterator::new(object.clone(), sentinel).into()),
            Some(_) => Err(type_error!("iter(v, w): v must be callable")),
        }
    }

    /// An iterator's next item. At its end, the default if there is one, or else StopIteration.
    fn next(iterator: &Obj, default: Option<&Obj>) -> PyResult<Obj> {
        match default {
            Some(default) => Ok(iterator.next()?.unwrap_or_else(|| default.clone())),
            None => iterator.next_or_stop()?.ok_or_else(|| exc::StopIteration.bare()),
        }
    }

    /// Whether at least one item is true.
    fn any(iterable: &Obj) -> PyResult<bool> {
        some_item_is(true, iterable)
    }

    /// Whether no item is false.
    fn all(iterable: &Obj) -> PyResult<bool> {
        some_item_is(false, iterable).map(|found| !found)
    }

    /// min(iterable, *, key=None, default=...) or min(a, b, *others, key=None)
    ///
    /// The least item of one iterable, or the least of several arguments, by key(item) if a key is given.
    fn min(args: &[Obj], #[arg(none)] key: Option<&Obj>, default: Option<Obj>) -> PyResult<Obj> {
        extreme("min", CompareOp::Lt, args, key, default)
    }

    /// max(iterable, *, key=None, default=...) or max(a, b, *others, key=None)
    ///
    /// The greatest item of one iterable, or the greatest of several arguments, by key(item) if a key is given.
    fn max(args: &[Obj], #[arg(none)] key: Option<&Obj>, default: Option<Obj>) -> PyResult<Obj> {
        extreme("max", CompareOp::Gt, args, key, default)
    }

    /// The start, which is 0 by default, plus all the items.
    fn sum(iterable: &Obj, #[arg(named)] start: Option<Obj>) -> PyResult<Obj> {
        crate::sum::sum(iterable, start.unwrap_or_else(|| Obj::int(0)))
    }

    /// A new list of the items in order, by key(item) if a key is given. Equal items keep their order.
    fn sorted(
        iterable: &Obj,
        #[arg(keyword, none)] key: Option<&Obj>,
        #[arg(default = false)] reverse: bool,
    ) -> PyResult<Ref<List>> {
        let list = List::new(iterable.to_vec()?);
        sort_list(&list, key, reverse).map(|()| list)
    }
}
