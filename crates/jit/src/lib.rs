//! The optimising tier: it compiles hot register code to machine code.
//!
//! A *unit* is the code that one counter leads to, with the functions and generators that it inlines.
//! `profile` watches a body run for a while, `build` turns it into Cranelift's IR on the assumption
//! that it goes on that way, and `machine` compiles that on another thread. A unit is a handler like
//! any other. Where an assumption fails, `runtime` rebuilds the frames and the interpreter goes on.
//!
//! Invariant: this crate reads frames and objects as the machine in `krait_vm::run` lays them out, and,
//! but for the compiling thread, runs under the interpreter lock. That is its safety condition.
#![allow(unsafe_op_in_unsafe_fn, clippy::missing_safety_doc)]

mod build;
mod layout;
mod machine;
mod options;
mod profile;
mod runtime;
mod tier;

use krait_vm::tiering::{COMPILER, Compiler};
pub use options::Options;

/// Turns the tier on, unless the options or the processor rule it out. Call it before any code runs.
pub fn install(options: Options) {
    if !options.off && cfg!(target_arch = "x86_64") {
        options::set(options);
        COMPILER.set(Some(Compiler { threshold: tier::first_threshold(), on_hot: tier::on_hot }));
    }
}
