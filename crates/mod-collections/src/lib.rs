//! The native modules `itertools`, `_collections`, `_functools`, `_operator`, `_bisect` and `_heapq`.
//!
//! Invariant: no state is borrowed while Python code runs, so a callback may re-enter any of them.
#![forbid(unsafe_code)]

mod bisect;
mod collections;
mod functools;
mod heapq;
mod itertools;
mod operator;
mod ring;

pub use itertools::saved as saved_iterators;
use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "itertools", doc: "Building blocks for iterators.", init: itertools::init },
    ModuleDef { name: "_collections", doc: "The native containers behind collections.", init: collections::init },
    ModuleDef { name: "_functools", doc: "The native tools behind functools.", init: functools::init },
    ModuleDef { name: "_operator", doc: "Python's operators as functions.", init: operator::init },
    ModuleDef {
        name: "_bisect",
        doc: "Binary search in sorted sequences.",
        init: Ref::add_functions::<bisect::Bisect>,
    },
    ModuleDef { name: "_heapq", doc: "Binary heaps in lists.", init: Ref::add_functions::<heapq::Heapq> },
];

/// Writes `name(value, ..., keyword=value, ...)`.
fn call_repr(name: &str, values: &[Obj], keywords: Option<&Dict>) -> PyResult<TextBuf> {
    let mut out = krait_builtins_containers::sequence::join_reprs(&format!("{name}("), values.iter().cloned(), "")?;
    for (at, (keyword, value)) in keywords.into_iter().flat_map(Dict::entries).enumerate() {
        out.push_str(if at + values.len() == 0 { "" } else { ", " });
        out.try_push_text(keyword.str()?.text())?;
        out.push_str("=");
        out.try_push_text(value.repr()?.text())?;
    }
    out.push_str(")");
    Ok(out)
}
