//! Compiles Python 3.14 source to the bytecode that CPython 3.14 gives for it.
//!
//! The stages are [`parse`] (text to syntax tree), [`symbols`] (the scope of every name), `codegen` (tree to
//! labelled instructions) and `flow` (optimisation and assembly).
//!
//! Invariant: no input makes the compiler panic or overflow the stack, and it never runs Python code: warnings are
//! collected for the caller to issue.

#![forbid(unsafe_code)]

pub mod ast;
mod codegen;
mod constant;
mod error;
mod flow;
mod future;
pub mod parse;
pub mod simplify;
pub mod symbols;
pub mod tokenizer;
mod unparse;
pub mod validate;

pub use bumpalo::Bump as Arena;
pub use error::{ErrorKind, SyntaxError, Warning};
pub use future::future_flags;
use krait_bytecode::Code;

pub type Result<T> = std::result::Result<T, Box<SyntaxError>>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Exec,
    Eval,
    /// One interactive statement, which prints the values of its expressions.
    Single,
    /// The signature in a type comment; it can be parsed but not compiled.
    FunctionType,
}

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub mode: Mode,
    /// 1 drops assertions, and 2 drops docstrings too.
    pub optimize: u8,
    /// The `__future__` bits of `co_flags` that are in force before the source's own imports.
    pub future_flags: u32,
    pub allow_top_level_await: bool,
    /// Report source that more text could complete as [`ErrorKind::Incomplete`].
    pub allow_incomplete_input: bool,
    /// Do not let the end of the source close the open blocks.
    pub dont_imply_dedent: bool,
    /// The most digits in a decimal integer literal, or zero for no limit.
    pub max_int_digits: usize,
    /// Keep `# type:` comments in the tree.
    pub type_comments: bool,
    /// Reject syntax that is newer than Python 3.x.
    pub minor_version: u8,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            mode: Mode::Exec,
            optimize: 0,
            future_flags: 0,
            allow_top_level_await: false,
            allow_incomplete_input: false,
            dont_imply_dedent: false,
            max_int_digits: 4300,
            type_comments: false,
            minor_version: 14,
        }
    }
}

#[derive(Debug)]
pub struct Compiled {
    pub code: Code,
    pub warnings: Vec<Warning>,
}

/// Compiles `source`. To see the warnings that precede an error, call [`parse::parse`] and [`compile_tree`].
pub fn compile(source: &str, options: &Options) -> Result<Compiled> {
    let arena = Arena::new();
    let mut warnings = Vec::new();
    let tree = parse::parse(&arena, source, options, &mut warnings)?;
    let code = compile_tree(&arena, &tree, options, &mut warnings)?;
    Ok(Compiled { code, warnings })
}

/// Compiles a valid tree, whose root decides the mode.
pub fn compile_tree<'a>(
    arena: &'a Arena,
    tree: &ast::Mod<'a>,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Code> {
    let options = Options { future_flags: options.future_flags | future_flags(tree)?, ..*options };
    let table = symbols::build(arena, tree, &options)?;
    codegen::generate(arena, tree, table, &options, warnings)
}

/// Runs one level of a recursive walk, on a new stretch of stack if the current one is nearly used up.
#[inline]
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(128 << 10, 2 << 20, level)
}
