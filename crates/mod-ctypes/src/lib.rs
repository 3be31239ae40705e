//! `_ctypes`: C data types and calls of C functions.
//!
//! Invariant: an instance that owns its memory is never read or written outside it. An address that the program
//! supplies, or a signature that it declares, is trusted as it would be in C.

mod argument;
mod array;
mod call;
mod callback;
mod data;
mod field;
mod function;
mod info;
mod library;
mod long_double;
mod memory;
mod meta;
mod pointer;
mod scalar;
mod simple;
mod structure;

use krait_object::class::new_class;
use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "_ctypes", doc: "C data types, and calls of C functions.", init }];

/// The bits of a function class's `_flags_`.
const C_CONVENTION: u32 = 1;
const KEEPS_LOCK: u32 = 4;
const USES_ERRNO: u32 = 8;
const MOST_ARGUMENTS: usize = 1024;

#[derive(Default)]
struct State {
    argument_error: Field<Option<Ref<Type>>>,
    /// Weak values: the array class of each item class and length.
    array_classes: Field<Option<Obj>>,
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    for (class, metaclass) in [
        (simple::Simple::static_type(), simple::SimpleType::class()),
        (array::Array::static_type(), array::ArrayType::class()),
        (pointer::Pointer::static_type(), pointer::PointerType::class()),
        (structure::Structure::static_type(), structure::StructType::class()),
        (structure::Union::static_type(), structure::UnionType::class()),
        (function::Function::static_type(), function::FunctionType::class()),
    ] {
        module.add_type(class.with_metaclass(metaclass))?;
    }
    module.add_class::<field::CField>()?;
    module.add_functions::<library::Libraries>()?;
    module.add_functions::<memory::Memory>()?;
    let error = new_class("ctypes.ArgumentError", &[exc::Exception.class()], "")?;
    module.add_type(&error)?;
    interpreter().state::<State>().argument_error.set(Some(error));
    module.set("__version__", "1.1.0")?;
    let numbers = [
        ("FUNCFLAG_CDECL", C_CONVENTION as usize),
        ("FUNCFLAG_PYTHONAPI", KEEPS_LOCK as usize),
        ("FUNCFLAG_USE_ERRNO", USES_ERRNO as usize),
        ("FUNCFLAG_USE_LASTERROR", 16),
        ("CTYPES_MAX_ARGCOUNT", MOST_ARGUMENTS),
        ("RTLD_GLOBAL", libc::RTLD_GLOBAL as usize),
        ("RTLD_LOCAL", libc::RTLD_LOCAL as usize),
        ("SIZEOF_TIME_T", size_of::<libc::time_t>()),
    ];
    numbers.into_iter().chain(memory::entry_points()).try_for_each(|(name, value)| module.set(name, value))
}
