//! `_bisect`: binary search in sorted sequences.
//!
//! Invariant: only `<` is used, and the key function is applied to the sequence's items alone.

use krait_object::prelude::*;

#[derive(Clone, Copy)]
enum Side {
    Left,
    Right,
}

fn search(side: Side, items: &Obj, x: &Obj, low: isize, high: Option<&Obj>, key: Option<&Obj>) -> PyResult<isize> {
    let high = match high {
        Some(high) if high.has_index() => high.to_size(&exc::OverflowError)?,
        Some(high) => return Err(type_error!("argument should be integer or None, not '{}'", high.class().name())),
        None => -1,
    };
    if low < 0 {
        return Err(value_error!("lo must be non-negative"));
    }
    if !items.is_sequence() && items.class().slots().get_item().is_some() {
        return Err(type_error!("{} is not a sequence", items.class().name()));
    }
    let (mut low, mut high, list) =
        (low, if high == -1 { items.length()? as isize } else { high }, items.exact::<List>());
    while low < high {
        let middle = low + (high - low) / 2;
        let item =
            list.and_then(|list| list.get(middle as usize)).map_or_else(|| items.get_item(&middle.into_obj()), Ok)?;
        let item = if let Some(key) = key { key.call1(&item)? } else { item };
        let goes_after = match side {
            Side::Left => item.compare(x, CompareOp::Lt)?,
            Side::Right => !x.compare(&item, CompareOp::Lt)?,
        };
        if goes_after { low = middle + 1 } else { high = middle }
    }
    Ok(low)
}

fn insert(side: Side, items: &Obj, x: Obj, low: isize, high: Option<&Obj>, key: Option<&Obj>) -> PyResult<()> {
    let rank = key.map_or_else(|| Ok(x.clone()), |key| key.call1(&x))?;
    items.call_method(name!("insert"), &[search(side, items, &rank, low, high, key)?.into_obj(), x]).map(drop)
}

macro_rules! functions {
    ($($doc:tt $name:ident($x:ty) -> $result:ty = $work:ident($side:ident);)*) => {
        #[py_functions]
        impl Bisect {
            $(
                #[doc = $doc]
                fn $name(
                    #[arg(named)] a: &Obj,
                    x: $x,
                    #[arg(default = 0)] lo: isize,
                    #[arg(none)] hi: Option<&Obj>,
                    #[arg(keyword, none)] key: Option<&Obj>,
                ) -> PyResult<$result> {
                    $work(Side::$side, a, x, lo, hi, key)
                }
            )*
        }
    };
}

functions! {
    "The index in the sorted a[lo:hi] at which x belongs, before any equal items." bisect_left(&Obj) -> isize = search(Left);
    "The index in the sorted a[lo:hi] at which x belongs, after any equal items." bisect_right(&Obj) -> isize = search(Right);
    "Insert x into the sorted a[lo:hi], before any equal items." insort_left(Obj) -> () = insert(Left);
    "Insert x into the sorted a[lo:hi], after any equal items." insort_right(Obj) -> () = insert(Right);
}
