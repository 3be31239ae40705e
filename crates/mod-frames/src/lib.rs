//! `_frames`, the native half of the package `krait`: snapshots, the classic listing and the explorer.
#![forbid(unsafe_code)]

mod explorer;
mod snapshot;

use krait_object::prelude::*;
use krait_vm::tracing::observer::Renumbering;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "_frames", doc: "The insides of frames and generators, for the package krait.", init }];

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<snapshot::Snapshots>()?;
    module.add_functions::<explorer::Recordings>()?;
    module.add_functions::<Classic>()
}

#[py_functions]
impl Classic {
    /// Make f_lasti show function(code, offset, delegating) from now on.
    fn renumber_lasti(function: Obj) {
        interpreter().state::<Renumbering>().0.set(Some(function));
    }
}
