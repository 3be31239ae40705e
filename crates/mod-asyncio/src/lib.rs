//! `_asyncio`: futures, tasks, and each thread's running loop and task.
//!
//! Invariant: these behave as the classes in `asyncio.futures` and `asyncio.tasks` do, and work with them and with any
//! event loop. Only exact instances skip the lookup of each other's methods.
#![forbid(unsafe_code)]

mod future;
mod registry;
mod step;
mod task;

use std::cell::OnceCell;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "_asyncio", doc: "The native futures and tasks of asyncio.", init }];

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<future::Future>()?;
    module.add_class::<task::Task>()?;
    module.add_functions::<registry::Functions>()
}

/// An exception of a class in `asyncio.exceptions`.
fn library_error(name: &Ref<Str>, message: Option<Obj>) -> Exc {
    let make = || {
        Ok(interpreter()
            .import_from("asyncio.exceptions", name)?
            .parse::<&Type>()?
            .raise(Tuple::from_slice(message.as_slice())))
    };
    make().unwrap_or_else(|error| error)
}

fn invalid_state(message: &str) -> Exc {
    library_error(name!("InvalidStateError"), Some(message.into_obj()))
}

#[derive(Default)]
struct ContextKeyword(OnceCell<Ref<Tuple>>);

/// `receiver.method(*values, context=context)`, where the receiver is the first value and the context the last.
fn call_in_context(method: &Ref<Str>, values: &[Obj]) -> PyResult<()> {
    // A thread has few states to search through, and the interpreter many.
    let keyword = thread().state::<ContextKeyword>();
    let names = keyword.0.get_or_init(|| Tuple::new([name!("context").to_obj()]));
    match values[0].unbound_method(method) {
        Some(function) => function.call_args(Args::new(values, Some(names))),
        None => values[0].get_attr(method)?.call_args(Args::new(&values[1..], Some(names))),
    }
    .map(drop)
}

/// Tells a loop's exception handler about an object that was dropped too early.
fn report(future: &future::Future, details: &[(&str, Obj)]) -> PyResult<()> {
    let context = Dict::new();
    details.iter().try_for_each(|(key, value)| context.set_str(key, value))?;
    future.source_traceback.get().map_or(Ok(()), |stack| context.set_str("source_traceback", stack))?;
    future.event_loop()?.call_method(name!("call_exception_handler"), &[context.into()]).map(drop)
}
