//! The builtins `compile`, `exec` and `eval`, and the native modules that show source, syntax trees and bytecode.
//!
//! Invariant: the compiler runs no Python code, so its warnings are issued, and its errors raised, after it returns.

#![forbid(unsafe_code)]

mod ast;
mod compile;
mod execute;
pub mod marshal;
mod opcode;
mod source;
mod suggestions;
mod symtable;
mod tokenize;

pub use compile::{compile_source, compile_with};
pub use krait_compiler::{Mode, Options};
use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ast::MODULE, marshal::MODULE, opcode::MODULE, suggestions::MODULE, symtable::MODULE, tokenize::MODULE];

pub fn add_builtins(builtins: &Ref<Module>) -> PyResult<()> {
    builtins.add_functions::<compile::Compile>()?;
    builtins.add_functions::<execute::Execute>()
}

/// A string as generalised UTF-8.
fn to_wtf8(text: &Ref<Str>) -> PyResult<std::borrow::Cow<'_, [u8]>> {
    Ok(match text.as_ascii() {
        Some(ascii) => ascii.as_bytes().into(),
        None => krait_builtins_text::encode(text, "utf-8", "surrogatepass")?.to_vec().into(),
    })
}

fn from_wtf8(bytes: &[u8]) -> Obj {
    std::str::from_utf8(bytes).map_or_else(|_| TextBuf::from_wtf8(bytes).into_obj(), IntoObj::into_obj)
}
