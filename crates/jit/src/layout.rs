//! Where machine code finds the fields of objects, frames and threads.
//!
//! The plain numbers are CPython's own, which the object crate keeps to.

use std::mem::offset_of;

use krait_builtins_containers::{Enumerate, Zip};
use krait_builtins_text::AsciiIterator;
use krait_object::class::attributes::Attributes;
use krait_object::prelude::*;
use krait_object::state::Thread;
use krait_object::types::{
    BoundMethod, ClassMethod, ListIterator, Property, RangeIterator, StaticMethod, TupleIterator,
};
use krait_vm::frame::{Frame, Status};
use krait_vm::{CellObject, Function};

macro_rules! payload {
    ($payload:ty, $field:ident) => {
        PAYLOAD + offset_of!($payload, $field) as i32
    };
}

pub const CLASS: i32 = 8;
pub const PAYLOAD: i32 = 16;
/// Of a list, a tuple, a string, bytes, a bytearray or an array.
pub const LENGTH: i32 = 16;
pub const LIST_ITEMS: i32 = 24;
/// Holds the complement of the capacity, unless C code reads the list.
pub const LIST_CAPACITY: i32 = 32;
pub const TUPLE_ITEMS: i32 = 32;
pub const BYTES_DATA: i32 = 32;
pub const STORE_START: i32 = 40;
pub const STR_HASH: i32 = 24;
pub const STR_STATE: i32 = 32;
pub const STR_ASCII_DATA: i32 = 40;
pub const STR_INTERNED: i64 = 1;
pub const STR_ASCII: i64 = 1 << 6;
pub const CLASS_FLAGS: i32 = 168;
pub const CLASS_VERSION: i32 = 384;
pub const DICT_VERSION: i32 = PAYLOAD + Dict::VERSION_OFFSET as i32;
pub const DICT_INDEX: i32 = PAYLOAD + Dict::TABLE_OFFSETS[0] as i32;
pub const DICT_MASK: i32 = PAYLOAD + Dict::TABLE_OFFSETS[1] as i32;
pub const DICT_FILLED: i32 = PAYLOAD + Dict::TABLE_OFFSETS[2] as i32;
pub const DICT_FORM: i32 = PAYLOAD + Dict::VIEW_MARK.0 as i32;
pub const ARRAY_ITEMS: i32 = 24;
pub const ARRAY_KIND: i32 = 40;

/// The attributes lie before the collector's mark, and start with their dict.
pub const OWN_DICT: i32 = -8 - size_of::<Attributes>() as i32;
pub const OWN_VALUES: i32 = OWN_DICT + offset_of!(Attributes, values) as i32;
pub const SHAPE: i32 = OWN_DICT + offset_of!(Attributes, shape) as i32;
pub const OWN_CAPACITY: i32 = OWN_DICT + offset_of!(Attributes, capacity) as i32;

pub const FUNCTION_BODY: i32 = payload!(Function, body);
pub const FUNCTION_GLOBALS: i32 = payload!(Function, globals);
pub const FUNCTION_BUILTINS: i32 = payload!(Function, builtins);
pub const FUNCTION_DEFAULTS: i32 = payload!(Function, defaults);
pub const FUNCTION_KEYWORD_DEFAULTS: i32 = payload!(Function, keyword_defaults);
pub const FUNCTION_CLOSURE: i32 = payload!(Function, closure);
pub const CELL_CONTENTS: i32 = payload!(CellObject, contents);
pub const BOUND_FUNCTION: i32 = payload!(BoundMethod, function);
pub const BOUND_RECEIVER: i32 = payload!(BoundMethod, receiver);
pub const NATIVE_RECEIVER: i32 = payload!(NativeFunction, receiver);
pub const NATIVE_MEMBER: i32 = payload!(NativeFunction, member);
pub const PROPERTY_GETTER: i32 = payload!(Property, getter);
pub const PROPERTY_SETTER: i32 = payload!(Property, setter);
/// Of a class method or a static method.
pub const WRAPPED_FUNCTION: i32 = payload!(ClassMethod, function);
/// Of the iterator of a list, a tuple, a string or bytes.
pub const ITERATOR_INDEX: i32 = payload!(ListIterator, index);
pub const ITERATOR_SEQUENCE: i32 = payload!(ListIterator, list);
pub const ENUMERATE_SOURCE: i32 = payload!(Enumerate, source);
pub const ENUMERATE_COUNT: i32 = payload!(Enumerate, count);
pub const ZIP_SOURCES: i32 = PAYLOAD + Zip::OFFSETS[0] as i32;
pub const ZIP_STRICT: i32 = PAYLOAD + Zip::OFFSETS[1] as i32;
pub const RANGE_NEXT: i32 = payload!(RangeIterator, next);
pub const RANGE_STEP: i32 = payload!(RangeIterator, step);
pub const RANGE_REMAINING: i32 = payload!(RangeIterator, remaining);

const _: () = assert!(WRAPPED_FUNCTION == payload!(StaticMethod, function));
const _: () =
    assert!(ITERATOR_INDEX == payload!(TupleIterator, index) && ITERATOR_SEQUENCE == payload!(TupleIterator, tuple));

const _: () =
    assert!(ITERATOR_INDEX == payload!(AsciiIterator, index) && ITERATOR_SEQUENCE == payload!(AsciiIterator, sequence));

pub const FRAME_BODY: i32 = offset_of!(Frame, body) as i32;
pub const FRAME_BACK: i32 = offset_of!(Frame, back) as i32;
pub const FRAME_IP: i32 = offset_of!(Frame, ip) as i32;
pub const FRAME_STATUS: i32 = offset_of!(Frame, status) as i32;
pub const FRAME_LINK: i32 = FRAME_STATUS + offset_of!(Status, link) as i32;
pub const FRAME_FLAGS: i32 = FRAME_STATUS + offset_of!(Status, flags) as i32;
pub const FRAME_STATE: i32 = FRAME_STATUS + offset_of!(Status, state) as i32;

pub const THREAD_FRAME: i32 = offset_of!(Thread, frame) as i32;
pub const THREAD_TOP: i32 = offset_of!(Thread, frames_top) as i32;
pub const THREAD_END: i32 = offset_of!(Thread, frames_end) as i32;
pub const THREAD_CALLS_LEFT: i32 = offset_of!(Thread, calls_left) as i32;

/// A frame's *slots* are its function, the instance that an `__init__` is for, and its registers.
pub const FUNCTION_SLOT: usize = 0;
pub const INSTANCE_SLOT: usize = 1;
pub const FIRST_REGISTER: usize = 2;

pub const fn slot_offset(slot: usize) -> i32 {
    (match slot {
        FUNCTION_SLOT => offset_of!(Frame, function),
        INSTANCE_SLOT => offset_of!(Frame, extra),
        _ => size_of::<Frame>() + 8 * (slot - FIRST_REGISTER),
    }) as i32
}

/// Where in a generator its frame lies.
pub fn generator_frame() -> i32 {
    krait_vm::generator::frame_of(krait_object::value::Word(0)) as usize as i32
}
