//! Compiles source or a syntax tree to a code object, or source to a syntax tree.
//!
//! Invariant: a tree that comes from Python objects is validated before anything else reads it.

use krait_bytecode::{flags, image};
use krait_compiler::ast::Mod;
use krait_compiler::validate::{Invalid, validate};
use krait_compiler::{Arena, Mode, Options};
use krait_object::prelude::*;
use krait_vm::{Code, current};

use crate::ast;
use crate::source::{Origin, filename_of, text_of};

/// The bits of `compile`'s flags that are no `__future__` features.
pub(crate) mod flag {
    pub const DONT_IMPLY_DEDENT: u32 = 0x200;
    pub const ONLY_AST: u32 = 0x400;
    pub const TYPE_COMMENTS: u32 = 0x1000;
    pub const ALLOW_TOP_LEVEL_AWAIT: u32 = 0x2000;
    pub const ALLOW_INCOMPLETE_INPUT: u32 = 0x4000;
    pub const OPTIMIZED_AST: u32 = 0x8000 | ONLY_AST;
    pub const ALL: u32 =
        DONT_IMPLY_DEDENT | TYPE_COMMENTS | ALLOW_TOP_LEVEL_AWAIT | ALLOW_INCOMPLETE_INPUT | OPTIMIZED_AST;
}

/// The options that the interpreter's own settings give.
pub(crate) fn default_options(mode: Mode) -> PyResult<Options> {
    let level =
        interpreter().sys.get_str("flags").map(|flags| flags.find_attr(name!("optimize"))).transpose()?.flatten();
    let optimize = level.and_then(|level| level.small_int()).unwrap_or(0).clamp(0, 2) as u8;
    Ok(Options { mode, optimize, max_int_digits: interpreter().int_max_str_digits.get(), ..Options::default() })
}

/// The `__future__` features of the running code.
pub(crate) fn inherited_features() -> u32 {
    current::code().map_or(0, |code| code.flags & flags::FUTURE_MASK)
}

/// Compiles a string or bytes with the interpreter's settings.
pub fn compile_source(source: &Obj, filename: &Ref<Str>, mode: Mode) -> PyResult<Ref<Code>> {
    compile_with(source, filename, &default_options(mode)?)
}

pub fn compile_with(source: &Obj, filename: &Ref<Str>, options: &Options) -> PyResult<Ref<Code>> {
    let text = text_of(source, filename)?.ok_or_else(|| type_error!("source must be a string or bytes object"))?;
    compile_text(&text, filename, options)
}

pub(crate) fn compile_text(text: &str, filename: &Ref<Str>, options: &Options) -> PyResult<Ref<Code>> {
    let arena = Arena::new();
    generate(&arena, &parse(&arena, text, filename, options)?, filename, options)
}

pub(crate) fn parse<'a>(arena: &'a Arena, text: &'a str, filename: &Ref<Str>, options: &Options) -> PyResult<Mod<'a>> {
    interpreter().audit("compile", || (Bytes::new(text.as_bytes()), filename))?;
    let mut warnings = Vec::new();
    let tree = krait_compiler::parse::parse(arena, text, options, &mut warnings);
    // A module is read as if it ended in a line break.
    let lacks_break =
        (tree.is_err() || !warnings.is_empty()) && options.mode == Mode::Exec && !text.ends_with(['\n', '\r']);
    let completed = lacks_break.then(|| format!("{text}\n"));
    Origin { filename, text: Some(completed.as_deref().unwrap_or(text)) }.report(warnings, tree)
}

fn generate<'a>(arena: &'a Arena, tree: &Mod<'a>, filename: &Ref<Str>, options: &Options) -> PyResult<Ref<Code>> {
    let mut warnings = Vec::new();
    let code = krait_compiler::compile_tree(arena, tree, options, &mut warnings);
    Code::from_image(image::write(&Origin { filename, text: None }.report(warnings, code)?), filename)
}

pub(crate) fn mode_named(name: &str) -> Option<Mode> {
    let modes =
        [("exec", Mode::Exec), ("eval", Mode::Eval), ("single", Mode::Single), ("func_type", Mode::FunctionType)];
    modes.into_iter().find(|mode| mode.0 == name).map(|mode| mode.1)
}

#[py_functions]
impl Compile {
    /// Compile source, or a syntax tree, into a code object for exec() or eval().
    ///
    /// mode is 'exec' for a module, 'eval' for an expression or 'single' for one interactive statement. flags selects
    /// __future__ features, which are added to the caller's own unless dont_inherit is true.
    fn compile(
        #[arg(named)] source: &Obj,
        filename: &Obj,
        mode: &str,
        #[arg(default = 0)] flags: i32,
        #[arg(default = false)] dont_inherit: bool,
        #[arg(default = -1)] optimize: i32,
        #[arg(keyword, default = -1, name = "_feature_version")] _feature_version: i32,
    ) -> PyResult<Obj> {
        let filename = &filename_of(filename)?;
        let has = |flag: u32| flags as u32 & flag == flag;
        if flags as u32 & !(flag::ALL | flags::FUTURE_MASK | flags::NESTED) != 0 {
            return Err(value_error!("compile(): unrecognised flags"));
        }
        if !(-1..=2).contains(&optimize) {
            return Err(value_error!("compile(): invalid optimize value"));
        }
        let defaults = default_options(match (mode_named(mode), has(flag::ONLY_AST)) {
            (Some(Mode::FunctionType), false) => {
                return Err(value_error!("compile() mode 'func_type' requires flag PyCF_ONLY_AST"));
            }
            (Some(mode), _) => mode,
            (None, true) => return Err(value_error!("compile() mode must be 'exec', 'eval', 'single' or 'func_type'")),
            (None, false) => return Err(value_error!("compile() mode must be 'exec', 'eval' or 'single'")),
        })?;
        let options = Options {
            optimize: u8::try_from(optimize).unwrap_or(defaults.optimize),
            future_flags: flags as u32 & flags::FUTURE_MASK | if dont_inherit { 0 } else { inherited_features() },
            allow_top_level_await: has(flag::ALLOW_TOP_LEVEL_AWAIT),
            allow_incomplete_input: has(flag::ALLOW_INCOMPLETE_INPUT),
            dont_imply_dedent: has(flag::DONT_IMPLY_DEDENT),
            type_comments: has(flag::TYPE_COMMENTS),
            minor_version: u8::try_from(_feature_version)
                .ok()
                .filter(|_| has(flag::ONLY_AST))
                .unwrap_or(defaults.minor_version),
            ..defaults
        };

        let arena = Arena::new();
        let text = text_of(source, filename)?;
        let tree = match &text {
            Some(text) => parse(&arena, text, filename, &options)?,
            None if source.is_instance(ast::Ast::class().as_obj())? => {
                interpreter().audit("compile", || (source, ()))?;
                let tree = ast::import(&arena, source, options.mode)?;
                validate(&tree).map_err(|invalid| match invalid {
                    Invalid::Value(message) => exc::ValueError.with(message),
                    Invalid::Type(message) => exc::TypeError.with(message),
                })?;
                tree
            }
            None => return Err(type_error!("compile() arg 1 must be a string, bytes or AST object")),
        };
        if !has(flag::ONLY_AST) {
            return Ok(generate(&arena, &tree, filename, &options)?.into());
        }
        Origin { filename, text: None }.report(Vec::new(), krait_compiler::future_flags(&tree))?;
        ast::export(&arena, &tree, options.optimize, has(flag::OPTIMIZED_AST))
    }
}
