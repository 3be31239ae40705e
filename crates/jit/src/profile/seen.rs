//! The kinds of value that an operand has had.

use std::ops::BitOr;

use krait_mod_numeric::Array;
use krait_object::prelude::*;
use krait_object::types::Bool;
use krait_object::types::{ByteArray, ListIterator, Range, RangeIterator, TupleIterator};
use krait_object::value::Word;
use krait_vm::language::quick::lend;
use krait_vm::{AsyncGenerator, Coroutine, Generator};

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Seen(u32);

macro_rules! kinds {
    ($bit:expr;) => {};
    ($bit:expr; $(#[$doc:meta])* $name:ident $($rest:tt)*) => {
        $(#[$doc])*
        pub const $name: Self = Self(1 << ($bit));
        kinds!($bit + 1; $($rest)*);
    };
}

impl Seen {
    kinds! { 0;
        /// These two come beside a kind: an int below zero, a string beyond ASCII, or another object whose hash needs a call.
        UNUSUAL
        /// The statement would run Python code for it.
        CUSTOM
        INT BIG_INT FLOAT BOXED_FLOAT BOOL NONE EMPTY STR BYTES BYTEARRAY FLOAT_ARRAY LIST TUPLE DICT RANGE
        RANGE_ITERATOR LIST_ITERATOR TUPLE_ITERATOR GENERATOR COROUTINE ASYNC_GENERATOR
        /// An iterator that never runs Python code.
        QUIET_ITERATOR
        OTHER
    }

    pub const NUMBER: Self = Self(Self::INT.0 | Self::FLOAT.0 | Self::BOXED_FLOAT.0);
    pub const ANY_FLOAT: Self = Self(Self::FLOAT.0 | Self::BOXED_FLOAT.0);
    const KINDS: u32 = !(Self::UNUSUAL.0 | Self::CUSTOM.0);

    pub unsafe fn of(word: Word) -> Self {
        match word {
            Word::EMPTY => return Self::EMPTY,
            _ if word.is_int() => return if word.int() < 0 { Self::INT | Self::UNUSUAL } else { Self::INT },
            _ if word.is_float() => return Self::FLOAT,
            _ => {}
        }
        let value = lend(word);
        match value.exact::<Str>() {
            Some(string) if !string.is_ascii() => Self::STR | Self::UNUSUAL,
            _ if value.is_none() => Self::NONE,
            _ if value.exact::<Array>().is_some_and(|array| array.has_doubles()) => Self::FLOAT_ARRAY,
            _ => match Self::of_class(value.class()) {
                Self::OTHER if value.ready_hash().is_none() => Self::OTHER | Self::UNUSUAL,
                kind => kind,
            },
        }
    }

    /// For instances on the heap.
    pub fn of_class(class: &Type) -> Self {
        macro_rules! by_class {
            ($($payload:ty: $kind:ident),*) => { $(if class.is_exactly::<$payload>() { return Self::$kind; })* };
        }
        by_class!(Int: BIG_INT, Float: BOXED_FLOAT, Bool: BOOL, Str: STR, Bytes: BYTES, ByteArray: BYTEARRAY, List: LIST, Tuple: TUPLE, Dict: DICT);
        by_class!(Range: RANGE, RangeIterator: RANGE_ITERATOR, ListIterator: LIST_ITERATOR, TupleIterator: TUPLE_ITERATOR);
        by_class!(Generator: GENERATOR, Coroutine: COROUTINE, AsyncGenerator: ASYNC_GENERATOR);
        if class.has(krait_object::class::flags::QUIET_ITERATOR) { Self::QUIET_ITERATOR } else { Self::OTHER }
    }

    /// Whether there has been a value, and each was of one of these kinds.
    pub fn only(self, kinds: Self) -> bool {
        self.0 & Self::KINDS != 0 && self.0 & Self::KINDS & !kinds.0 == 0
    }

    pub fn has(self, kinds: Self) -> bool {
        self.0 & kinds.0 != 0
    }

    /// The same remarks, for a value that is known to be of another kind.
    pub fn with_kind(self, kind: Self) -> Self {
        Self(self.0 & Self::UNUSUAL.0 | kind.0)
    }
}

impl BitOr for Seen {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
