//! The six iterators of a dict: over keys, values or items, in either direction.
//!
//! Invariant: once the dict's size has changed, every later step raises.

use std::cell::Cell;
use std::mem::offset_of;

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

impl KeyIterator {
    /// Where in the payload of any of these lie the position, the dict, the length that it had, and the entries left.
    pub const OFFSETS: [usize; 4] = [
        offset_of!(Self, cursor.position),
        offset_of!(Self, cursor.dict),
        offset_of!(Self, cursor.expected_length),
        offset_of!(Self, cursor.remaining),
    ];
}

#[cold]
fn changed(message: &str) -> Exc {
    exc::RuntimeError.with(message)
}

#[inline(always)]
fn next_item(dict: &Dict, position: &mut usize) -> Option<Obj> {
    Some(dict.next_entry(position)?.into_obj())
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

    /// `pick` gives the wanted part of the first entry from a position on, and moves the position past it.
    #[inline(always)]
    fn next(&self, backwards: bool, pick: impl Fn(&Dict, &mut usize) -> Option<Obj>) -> PyResult<Option<Obj>> {
        let Some(dict) = self.dict.get() else { return Ok(None) };
        if dict.len() != self.expected_length.get() {
            self.expected_length.set(usize::MAX);
            return Err(changed("dictionary changed size during iteration"));
        }
        let mut position = self.position.get();
        let item = match backwards {
            true if position > dict.positions() => None,
            true => (0..position)
                .rev()
                .inspect(|&at| position = at)
                .find(|&at| dict.entry_at(at).is_some())
                .and_then(|mut at| pick(&dict, &mut at)),
            false => pick(&dict, &mut position),
        };
        self.position.set(position);
        if item.is_some() && self.remaining.get() > 0 {
            self.remaining.set(self.remaining.get() - 1);
            return Ok(item);
        }
        self.dict.take();
        item.map_or(Ok(None), |_| Err(changed("dictionary keys changed during iteration")))
    }

    fn length_hint(&self) -> usize {
        self.dict.get().filter(|dict| dict.len() == self.expected_length.get()).map_or(0, |_| self.remaining.get())
    }

    fn reduce(&self, backwards: bool, pick: fn(&Dict, &mut usize) -> Option<Obj>) -> PyResult<Obj> {
        let copy = Self {
            dict: Field::new(self.dict.get()),
            position: self.position.clone(),
            expected_length: self.expected_length.clone(),
            remaining: self.remaining.clone(),
        };
        let rest = std::iter::from_fn(|| copy.next(backwards, pick).transpose());
        let rest = rest.collect::<PyResult<Vec<_>>>()?;
        Ok((builtin_iter()?, (rest,)).into_obj())
    }
}

macro_rules! dict_iterators {
    ($($iterator:ident $name:tt $symbol:tt, backwards: $backwards:literal, $pick:expr;)*) => {$(
        #[py_class($name, symbol = $symbol, flags = flags::QUIET_ITERATOR)]
        pub struct $iterator {
            cursor: Cursor,
        }

        impl $iterator {
            #[inline]
            pub fn new(dict: &Ref<Dict>) -> Ref<Self> {
                Ref::new(Self { cursor: Cursor::new(dict, $backwards) })
            }

            /// One that has come this far.
            #[allow(dead_code, reason = "compiled loops only go forwards")]
            pub fn at(dict: &Ref<Dict>, [position, expected_length, remaining]: [usize; 3]) -> Ref<Self> {
                let [position, expected_length, remaining] = [position, expected_length, remaining].map(Cell::new);
                Ref::new(Self { cursor: Cursor { dict: Field::new(Some(dict.clone())), position, expected_length, remaining } })
            }
        }

        #[py_methods]
        impl $iterator {
            fn __iter__(this: Obj) -> Obj {
                this
            }

            fn __next__(&self) -> PyResult<Option<Obj>> {
                self.cursor.next($backwards, $pick)
            }

            fn __length_hint__(&self) -> usize {
                self.cursor.length_hint()
            }

            fn __reduce__(&self) -> PyResult<Obj> {
                self.cursor.reduce($backwards, $pick)
            }
        }
    )*};
}

dict_iterators! {
    KeyIterator "dict_keyiterator" "PyDictIterKey_Type", backwards: false, Dict::next_key;
    ValueIterator "dict_valueiterator" "PyDictIterValue_Type", backwards: false, Dict::next_value;
    ItemIterator "dict_itemiterator" "PyDictIterItem_Type", backwards: false, next_item;
    ReverseKeyIterator "dict_reversekeyiterator" "PyDictRevIterKey_Type", backwards: true, Dict::next_key;
    ReverseValueIterator "dict_reversevalueiterator" "PyDictRevIterValue_Type", backwards: true, Dict::next_value;
    ReverseItemIterator "dict_reverseitemiterator" "PyDictRevIterItem_Type", backwards: true, next_item;
}
