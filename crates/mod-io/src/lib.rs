//! `_io`, and the builtins `open`, `print` and `input`.
//!
//! A text file is a stack: `TextIOWrapper` on a buffered stream on `FileIO`. Each layer calls the methods of the one
//! below by name, so Python code can replace any of them; only per-line work takes a shorter way.
#![deny(unsafe_code)]

mod base;
mod buffered;
mod console;
mod file;
mod memory;
mod on_demand;
mod open;
mod support;
#[allow(unsafe_code)]
mod system;
mod text;

pub use console::LineEditor;
pub use file::fs_path;
use krait_object::prelude::*;
pub use on_demand::{fill_on_demand, note_path};
pub use open::standard_stream;

const DEFAULT_BUFFER_SIZE: usize = 128 * 1024;

pub static MODULES: &[ModuleDef] = &[ModuleDef { name: "_io", doc: "Files and other streams.", init }];

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<open::Functions>()?;
    // One `open` serves as both `io.open` and the builtin.
    module.set("open", open::function()?)?;
    module.set("DEFAULT_BUFFER_SIZE", DEFAULT_BUFFER_SIZE)?;
    let classes = [
        support::unsupported_operation()?,
        exc::BlockingIOError.class(),
        base::IOBase::class(),
        base::RawIOBase::class(),
        base::BufferedIOBase::class(),
        base::TextIOBase::class(),
        file::FileIO::class(),
        buffered::BufferedReader::class(),
        buffered::BufferedWriter::class(),
        buffered::BufferedRandom::class(),
        buffered::BufferedRWPair::class(),
        text::NewlineDecoder::class(),
        text::TextIOWrapper::class(),
        memory::BytesIO::class(),
        memory::StringIO::class(),
    ];
    classes.into_iter().try_for_each(|class| module.add_type(class))
}

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    builtins.set("open", open::function()?)?;
    builtins.add_functions::<console::Functions>()
}
