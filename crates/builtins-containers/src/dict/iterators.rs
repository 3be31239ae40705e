//! The six iterators of a dict: over keys, values or items, in either direction.
//!
//! Invariant: once the dict's size has changed, every later step raises.

use std::cell::Cell;

use krait_object::prelude::*;

use crate::iterators::builtin_iter;

#[derive(Trace)]
struct Cursor {
    dict: Field<Option<Ref<Dict>>>,
    /// The boundary between the entries that have been seen and the others.
    position: Cell<usize>,
    expected_length: Cell<usize>,
    remaining: Cell<usize>,
}

impl Cursor {
    #[inline]
    fn new(dict: &Ref<Dict>, backwards: bool) -> Self {
        Self {
            dict: Field::new(Some(dict.clone())),
            position: Cell::new(if backwards { dict.positions() } else { 0 }),
            expected_length: Cell::new(dict.len()),
            remaining: Cell::new(dict.len()),
        }
    }

    #[inline(always)]
    fn next(&self, backwards: bool) -> PyResult<Option<(Obj, Obj)>> {
        let Some(dict) = self.dict.get() else { return Ok(None) };
        if dict.len() != self.expected_length.get() {
            self.expected_length.set(usize::MAX);
            return Err(error!(RuntimeError, "dictionary changed size during iteration"));
        }
        let mut position = self.position.get();
        let entry = match backwards {
            true if position > dict.positions() => None,
            true => (0..position).rev().inspect(|&at| position = at).find_map(|at| dict.entry_at(at)),
            false => dict.next_entry(&mut position),
        };
        self.position.set(position);
        if entry.is_some() && self.remaining.get() > 0 {
            self.remaining.set(self.remaining.get() - 1);
            return Ok(entry);
        }
        self.dict.take();
        entry.map_or(Ok(None), |_| Err(error!(RuntimeError, "dictionary keys changed during iteration")))
    }

    fn length_hint(&self) -> usize {
        self.dict.get().filter(|dict| dict.len() == self.expected_length.get()).map_or(0, |_| self.remaining.get())
    }

    fn reduce(&self, backwards: bool, select: fn((Obj, Obj)) -> Obj) -> PyResult<Obj> {
        let copy = Self {
            dict: Field::new(self.dict.get()),
            position: self.position.clone(),
            expected_length: self.expected_length.clone(),
            remaining: self.remaining.clone(),
        };
        let rest = std::iter::from_fn(|| copy.next(backwards).transpose()).map(|entry| entry.map(select));
        let rest = rest.collect::<PyResult<Vec<_>>>()?;
        Ok((builtin_iter()?, (rest,)).into_obj())
    }
}

macro_rules! dict_iterators {
    ($($iterator:ident $name:tt, backwards: $backwards:literal, $select:expr;)*) => {$(
        #[py_class($name, flags = flags::QUIET_ITERATOR)]
        pub struct $iterator {
            cursor: Cursor,
        }

        impl $iterator {
            pub fn new(dict: &Ref<Dict>) -> Ref<Self> {
                Ref::new(Self { cursor: Cursor::new(dict, $backwards) })
            }
        }

        #[py_methods]
        impl $iterator {
            fn __iter__(this: Obj) -> Obj {
                this
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                Ok(self.cursor.next($backwards)?.map($select))
            }

            fn __length_hint__(&self) -> usize {
                self.cursor.length_hint()
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                self.cursor.reduce($backwards, $select)
            }
        }
    )*};
}

dict_iterators! {
    KeyIterator "dict_keyiterator", backwards: false, |(key, _)| key;
    ValueIterator "dict_valueiterator", backwards: false, |(_, value)| value;
    ItemIterator "dict_itemiterator", backwards: false, IntoObj::into_obj;
    ReverseKeyIterator "dict_reversekeyiterator", backwards: true, |(key, _)| key;
    ReverseValueIterator "dict_reversevalueiterator", backwards: true, |(_, value)| value;
    ReverseItemIterator "dict_reverseitemiterator", backwards: true, IntoObj::into_obj;
}
