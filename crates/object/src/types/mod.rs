//! The layouts of the builtin types that the interpreter and C extensions reach into.

mod bytes;
mod callables;
pub mod descriptors;
mod dict;
mod dict_table;
pub mod exception;
pub mod exception_classes;
mod float;
mod int;
mod iterators;
mod list;
mod module;
mod ranges;
mod set;
pub mod singletons;
mod str;
mod tuple;

pub use bytes::Bytes;
pub use callables::{BoundMethod, ClassMethod, NativeFunction, Property, StaticMethod};
pub use descriptors::MethodDescriptor;
pub use dict::{Dict, hash_key};
pub use exception::{Exception, ExceptionClass};
pub use float::{Complex, Float};
pub use int::{Bool, Int, IntView};
pub use iterators::{ListIterator, RangeIterator, SequenceIterator, TupleIterator};
pub use list::List;
pub use module::{Module, ModuleDef};
pub use ranges::{Range, Slice, SliceIndices};
pub use set::{FrozenSet, Set, SetTable};
pub use singletons::Object;
pub use str::{StaticName, Str, hash_bytes, seed_hashes};
pub use tuple::Tuple;
