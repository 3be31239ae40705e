//! The methods of Python's builtin containers, their iterators, and the builtins that walk iterables.
//!
//! Invariant: any comparison, hash or conversion may change the container being worked on, so
//! lengths and positions are read again after each.
#![forbid(unsafe_code)]

mod dict;
mod functions;
mod iterators;
mod list;
mod range;
pub mod sequence;
mod set;
mod slice;
mod sort;
mod sum;
mod tuple;

pub use dict::{DictItems, DictKeys, DictValues, ItemIterator, KeyIterator, MappingProxy, ValueIterator, update_dict};
pub use iterators::{Enumerate, ListReverseIterator, Map, Reversed, Zip, builtin_iter, next_where, pull};
use krait_object::prelude::*;
use krait_object::types::{FrozenSet, ListIterator, Range, RangeIterator, SequenceIterator, Set, Slice, TupleIterator};
pub use sort::sort_list;
pub use sum::continue_sum;

/// Gives the container classes their methods. Call it before the interpreter starts.
pub fn install() {
    extend::<List, list::ListMethods>();
    extend::<Tuple, tuple::TupleMethods>();
    extend::<Dict, dict::DictMethods>();
    extend::<dict::DictKeys, dict::SetLikeViewMethods>();
    extend::<dict::DictItems, dict::SetLikeViewMethods>();
    extend::<Set, set::SharedSetMethods>();
    extend::<Set, set::SetMethods>();
    extend::<FrozenSet, set::SharedSetMethods>();
    extend::<FrozenSet, set::FrozenSetMethods>();
    extend::<Range, range::RangeMethods>();
    extend::<Slice, slice::SliceMethods>();
    extend::<ListIterator, iterators::ListIteratorMethods>();
    extend::<TupleIterator, iterators::TupleIteratorMethods>();
    extend::<RangeIterator, iterators::RangeIteratorMethods>();
    extend::<SequenceIterator, iterators::SequenceIteratorMethods>();
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    let classes = [
        List::class(),
        Tuple::class(),
        Dict::class(),
        Set::class(),
        FrozenSet::class(),
        Range::class(),
        Slice::class(),
        iterators::Enumerate::class(),
        iterators::Zip::class(),
        iterators::Map::class(),
        iterators::Filter::class(),
        iterators::Reversed::class(),
    ];
    classes.into_iter().try_for_each(|class| builtins.add_type(class))?;
    builtins.add_functions::<functions::IterationFunctions>()
}
