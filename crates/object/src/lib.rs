//! krait's object model: values, memory, classes, the layouts of the core builtin types, and the
//! operations that work on any object.
//!
//! This crate knows nothing of bytecode or frames, and holds few Python-level methods: the
//! builtins crates add those with [`class::extend`]. Everything here needs the interpreter lock.
//!
//! Start with [`prelude`], [`macro@py_class`] and [`macro@py_methods`]. Python's operations are
//! methods of [`Obj`], in [`protocol`].
#![allow(clippy::new_ret_no_self)]

extern crate self as krait_object;

pub mod class;
pub mod memory;
pub mod native;
pub mod protocol;
pub mod state;
pub mod types;
pub mod value;

pub use krait_macros::{Trace, py_class, py_functions, py_methods};
pub use memory::alloc::ensure_room;
pub use state::{interpreter, thread};
pub use types::exception::{Exc, PyResult, exc, memory_error};
pub use types::singletons::{ellipsis, none, not_implemented};
pub use value::{Obj, Ref};

/// What nearly every file that defines builtins needs.
pub mod prelude {
    pub use krait_macros::{Trace, py_class, py_functions, py_methods};
    pub use krait_text::{Text, TextBuf};

    pub use crate::class::{Payload, Type, extend};
    pub use crate::memory::cell::{Field, Guarded};
    pub use crate::memory::trace::Trace;
    pub use crate::native::{Args, FromArg, IntoObj, Keywords};
    pub use crate::protocol::{BinaryOp, CompareOp};
    pub use crate::types::{
        Bytes, Dict, Exception, Float, Int, IntView, List, Module, ModuleDef, NativeFunction, Object, Str, Tuple,
    };
    pub use crate::{
        Exc, Obj, PyResult, Ref, ensure_room, error, exc, interpreter, memory_error, name, none, not_implemented,
        thread, type_error, value_error,
    };
}
