//! The builtin iterators, other than those of dicts and sets.
//!
//! Invariant: an iterator that has let go of its source stays exhausted.

mod adapters;
mod ranges;
mod sequences;

pub use adapters::{CallableIterator, Enumerate, Filter, Map, Zip, next_where};
use krait_object::prelude::*;
use krait_object::types::ListIterator;
pub use ranges::{LongRangeIterator, RangeIteratorMethods};
pub use sequences::{
    ListIteratorMethods, ListReverseIterator, Reversed, SequenceIteratorMethods, TupleIteratorMethods,
};

/// The next item, for an iterator that wraps another: such chains can be of any depth.
#[inline(always)]
pub fn pull(iterator: &Obj) -> PyResult<Option<Obj>> {
    if let Some(item) = iterator.exact::<ListIterator>().and_then(|iterator| iterator.step()) {
        return Ok(Some(item));
    }
    thread().check_stack()?;
    iterator.next()
}

/// The builtin `iter`, for `__reduce__`. Looking it up can run Python code, so do that before reading any state.
pub fn builtin_iter() -> PyResult<Obj> {
    interpreter().builtin(name!("iter"))
}
