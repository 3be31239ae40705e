//! Classes: their layout and state, slots, attribute lookup, and the attributes of instances.

pub mod attributes;
mod create;
mod definition;
pub mod foreign;
mod hierarchy;
mod lookup;
pub mod shape;
mod slots;
mod trampolines;
mod type_object;

pub use create::new_class;
pub use definition::{ClassDef, Payload, PayloadOps, StaticType, extend};
pub use slots::{Slot, SlotFn, Slots};
pub use type_object::{Type, TypeState};

/// The bits of `__flags__`, which are CPython's.
pub mod flags {
    /// Builtin classes extend this one, though Python classes may not. CPython leaves this bit unused.
    pub const NATIVE_BASE: u64 = 1 << 0;
    /// Its `__next__` never runs Python code. CPython leaves this bit unused too.
    pub const QUIET_ITERATOR: u64 = 1 << 21;
    pub const WEAKREFABLE: u64 = 1 << 3;
    pub const HAS_DICT: u64 = 1 << 4;
    pub const SEQUENCE: u64 = 1 << 5;
    pub const MAPPING: u64 = 1 << 6;
    pub const IMMUTABLE: u64 = 1 << 8;
    pub const HEAP_TYPE: u64 = 1 << 9;
    pub const BASE_TYPE: u64 = 1 << 10;
    pub const READY: u64 = 1 << 12;
    pub const COLLECTABLE: u64 = 1 << 14;
    /// Binding an instance of this class as a method only puts the receiver before the arguments.
    pub const METHOD_DESCRIPTOR: u64 = 1 << 17;
    pub const ABSTRACT: u64 = 1 << 20;
    pub const MATCH_SELF: u64 = 1 << 22;
    /// Instances end in a tail of their own length, so subclasses cannot add members.
    pub const HAS_TAIL: u64 = 1 << 23;
    pub const INT: u64 = 1 << 24;
    pub const LIST: u64 = 1 << 25;
    pub const TUPLE: u64 = 1 << 26;
    pub const BYTES: u64 = 1 << 27;
    pub const STR: u64 = 1 << 28;
    pub const DICT: u64 = 1 << 29;
    pub const EXCEPTION: u64 = 1 << 30;
    pub const TYPE: u64 = 1 << 31;
    /// A C extension defined this class or a base, so the C API allocates and frees its instances.
    pub const FOREIGN: u64 = 1 << 32;
    /// An instance owns a buffer on behalf of the exporter in its first field.
    pub const STANDS_FOR_EXPORTER: u64 = 1 << 33;
    /// Bits that mark all subclasses of one builtin class.
    pub const FAMILIES: u64 = 0xff << 24;
    pub const INHERITED: u64 =
        WEAKREFABLE | HAS_DICT | SEQUENCE | MAPPING | COLLECTABLE | MATCH_SELF | HAS_TAIL | FAMILIES | FOREIGN;

    /// Adds the flags that follow from a builtin class's declared ones and its payload.
    pub const fn complete<T: crate::memory::trace::Trace>(declared: u64) -> u64 {
        let collectable = T::HOLDS_OBJECTS || declared & (HAS_DICT | WEAKREFABLE) != 0;
        declared | IMMUTABLE | if collectable { COLLECTABLE } else { 0 }
    }
}
