//! Lets a fuzz target be written in Python.
//!
//! Invariant: one interpreter serves every input, and an exception that escapes the target is a finding.

use std::sync::Once;

use krait_object::prelude::*;
use krait_object::state::Thread;

/// Calls the function `check` that `source` defines with the input.
pub fn check_in_python(source: &str, input: &[u8]) {
    static START: Once = Once::new();
    let call = |module, name, argument: Obj| interpreter().import_from(module, name)?.call1(&argument);
    let load = || {
        krait::start_embedded()?;
        let namespace = interpreter().import("__main__")?.get_attr(name!("__dict__"))?;
        interpreter().builtin(name!("exec"))?.call2(&source.into_obj(), &namespace)
    };
    let insist = |result: PyResult<Obj>| {
        if let Err(error) = result {
            drop(call("traceback", name!("print_exception"), error.to_obj()));
            panic!("the target raised an exception");
        }
    };
    Thread::run(|| {
        START.call_once(|| insist(load()));
        insist(call("__main__", name!("check"), Bytes::new(input).into()));
    });
}
