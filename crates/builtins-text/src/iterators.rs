//! The iterators of `str`, `bytes` and `bytearray`.
//!
//! Invariant: an iterator lets its sequence go for good at the end.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::ByteArray;

macro_rules! iterator {
    ($iterator:ident, $name:literal $(as $symbol:tt)?, $class:ident, |$sequence:ident, $index:ident| $item:expr) => {
        #[py_class($name, $(symbol = $symbol,)? flags = flags::QUIET_ITERATOR)]
        pub struct $iterator {
            pub index: Cell<usize>,
            pub sequence: Field<Option<Ref<$class>>>,
        }

        impl $iterator {
            #[inline]
            pub fn over(sequence: &Ref<$class>) -> Obj {
                Self::at(sequence.clone(), 0)
            }

            #[inline]
            pub fn at(sequence: Ref<$class>, index: usize) -> Obj {
                Ref::new(Self { index: Cell::new(index), sequence: Field::new(Some(sequence)) }).into()
            }
        }

        #[py_methods]
        impl $iterator {
            fn __iter__(this: Obj) -> Obj {
                this
            }

            fn __next__(&self) -> Option<Obj> {
                let ($sequence, $index) = (self.sequence.get()?, self.index.get());
                self.index.set($index + 1);
                $item.map(IntoObj::into_obj).or_else(|| self.sequence.take().and(None))
            }

            /// How many items are left.
            fn __length_hint__(&self) -> usize {
                self.sequence.get().map_or(0, |sequence| sequence.len().saturating_sub(self.index.get()))
            }

            /// The state, for pickling.
            fn __reduce__(&self) -> PyResult<Obj> {
                let iter = interpreter().builtin(name!("iter"))?;
                Ok(match self.sequence.get() {
                    Some(sequence) => (iter, (sequence,), self.index.get()).into_obj(),
                    None if $class::class().is_exactly::<Str>() => (iter, ("",)).into_obj(),
                    None => (iter, (Tuple::empty(),)).into_obj(),
                })
            }

            /// Restores the state, for unpickling.
            fn __setstate__(&self, index: isize) {
                self.index.set((index.max(0) as usize).min(self.sequence.get().map_or(0, |sequence| sequence.len())));
            }
        }
    };
}

iterator!(AsciiIterator, "str_ascii_iterator", Str, |string, index| string.text().get(index).map(Str::from_char));
iterator!(StrIterator, "str_iterator" as "PyUnicodeIter_Type", Str, |string, index| string.text().get(index).map(Str::from_char));
iterator!(BytesIterator, "bytes_iterator" as "PyBytesIter_Type", Bytes, |bytes, index| bytes.get(index).copied());
iterator!(ByteArrayIterator, "bytearray_iterator" as "PyByteArrayIter_Type", ByteArray, |array, index| array.get(index));

pub fn over_str(string: &Ref<Str>) -> Obj {
    if string.is_ascii() { AsciiIterator::over(string) } else { StrIterator::over(string) }
}
