//! The views that `keys()`, `values()` and `items()` return.
//!
//! Invariant: a view holds only its dict, so it shows every later change.

use krait_object::prelude::*;
use krait_object::types::{Set, SetTable};

use super::MappingProxy;
use super::iterators::{
    ItemIterator, KeyIterator, ReverseItemIterator, ReverseKeyIterator, ReverseValueIterator, ValueIterator,
};
use crate::sequence::{guarded_repr, join_reprs};
use crate::set::algebra;

fn repr(view: &Obj) -> PyResult<Obj> {
    guarded_repr(view, "...", || join_reprs(&format!("{}([", view.class().name()), view.to_vec()?.into_iter(), "])"))
}

macro_rules! views {
    ($($view:ident $name:tt $symbol:tt, $forwards:ident, $backwards:ident, { $($extra:tt)* })*) => {$(
        #[py_class($name, symbol = $symbol, flags = flags::NATIVE_BASE)]
        pub struct $view {
            pub dict: Ref<Dict>,
        }

        #[py_methods]
        impl $view {
            fn __repr__(this: &Obj) -> PyResult<Obj> {
                repr(this)
            }

            fn __len__(&self) -> usize {
                self.dict.len()
            }

            fn __iter__(&self) -> Ref<$forwards> {
                $forwards::new(&self.dict)
            }

            /// An iterator from the last entry to the first.
            fn __reversed__(&self) -> Ref<$backwards> {
                $backwards::new(&self.dict)
            }

            /// A read-only proxy of the dict behind the view.
            #[py(getter)]
            fn mapping(&self) -> Ref<MappingProxy> {
                MappingProxy::new(self.dict.to_obj())
            }

            $($extra)*
        }
    )*};
}

views! {
    DictValues "dict_values" "PyDictValues_Type", ValueIterator, ReverseValueIterator, {}
    DictKeys "dict_keys" "PyDictKeys_Type", KeyIterator, ReverseKeyIterator, {
        fn __contains__(&self, key: &Obj) -> PyResult<bool> {
            self.dict.contains(key)
        }
    }
    DictItems "dict_items" "PyDictItems_Type", ItemIterator, ReverseItemIterator, {
        fn __contains__(&self, item: &Obj) -> PyResult<bool> {
            let Some([key, value]) = item.cast::<Tuple>().map(|item| item.as_slice()) else { return Ok(false) };
            self.dict.get(key)?.map_or(Ok(false), |stored| stored.equals(value))
        }
    }
}

fn is_set_like_view(value: &Obj) -> bool {
    value.is_a::<DictKeys>() || value.is_a::<DictItems>()
}

/// Whether `container` holds some item of `items`, or with `wanted` false, lacks some.
fn has_some(items: &Obj, container: &Obj, wanted: bool) -> PyResult<bool> {
    for item in items.iterate()? {
        if container.contains(&item?)? == wanted {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A set of the left operand's items, changed by the right operand.
fn combine(left: &Obj, change: fn(&SetTable, &Obj) -> PyResult<()>, right: &Obj) -> PyResult<Ref<Set>> {
    let result = Set::new();
    let keys_of = left.exact::<DictKeys>().map(|keys| keys.dict.as_obj()).filter(|dict| dict.exact::<Dict>().is_some());
    result.update(keys_of.unwrap_or(left))?;
    change(&result, right).map(|()| result)
}

/// `left.items() ^ right.items()`, for which the values that the two share need not be hashable.
fn differing_items(left: &Dict, right: &Dict) -> PyResult<Ref<Set>> {
    let (unmatched, result) = (left.copy()?, Set::new());
    for (key, value) in right.entries() {
        if unmatched.get(&key)?.map_or(Ok(false), |own| own.equals(&value))? {
            unmatched.remove(&key)?;
        } else {
            result.add((key, value).into_obj())?;
        }
    }
    unmatched.entries().try_for_each(|entry| result.add(entry.into_obj()))?;
    Ok(result)
}

#[py_methods(DictKeys)]
impl SetLikeViewMethods {
    fn __richcmp__(this: &Obj, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        if other.as_set().is_none() && !is_set_like_view(other) {
            return Ok(not_implemented());
        }
        let lengths = (this.length()?, other.length()?);
        algebra::compare(lengths, op, |swap| {
            if swap { has_some(other, this, false) } else { has_some(this, other, false) }.map(|lacks| !lacks)
        })
    }

    fn __and__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        let length = this.length()?;
        if other.exact::<Set>().is_some_and(|set| length <= set.len()) {
            return other.call_method(name!("intersection"), std::slice::from_ref(this));
        }
        let (probed, walked) =
            if is_set_like_view(other) && other.length()? > length { (other, this) } else { (this, other) };
        let result = Set::new();
        for item in walked.iterate()? {
            let item = item?;
            if probed.contains(&item)? {
                result.add(item)?;
            }
        }
        Ok(result.into())
    }

    fn __rand__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__and__(this, other)
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        combine(this, SetTable::update, other)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        Self::__or__(other, this)
    }

    fn __sub__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        combine(this, algebra::subtract, other)
    }

    fn __rsub__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        Self::__sub__(other, this)
    }

    fn __xor__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        match this.cast::<DictItems>().zip(other.cast::<DictItems>()) {
            Some((left, right)) => differing_items(&left.dict, &right.dict),
            None => combine(this, algebra::toggle, other),
        }
    }

    fn __rxor__(this: &Obj, other: &Obj) -> PyResult<Ref<Set>> {
        Self::__xor__(other, this)
    }

    /// Whether the view and an iterable have no item in common.
    fn isdisjoint(this: &Obj, other: &Obj) -> PyResult<bool> {
        let other_is_longer =
            (other.as_set().is_some() || is_set_like_view(other)) && other.length()? > this.length()?;
        Ok(!if other_is_longer { has_some(this, other, true)? } else { has_some(other, this, true)? })
    }
}
