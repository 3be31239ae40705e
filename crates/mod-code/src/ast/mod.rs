//! The `_ast` module, and conversion between its objects and the compiler's syntax tree.
//!
//! Invariant: the classes and both conversions are derived from the compiler's one schema.

mod base;
mod classes;
mod fields;
mod nodes;

pub(crate) use base::Ast;
use krait_compiler::ast::Mod;
use krait_compiler::{Arena, Mode};
use krait_object::prelude::*;

use self::classes::Classes;
use self::fields::{Convert, Exporter, Importer};
use crate::compile::flag;

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_ast", doc: "The classes of the syntax tree.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Ast>()?;
    module.set("PyCF_ALLOW_TOP_LEVEL_AWAIT", flag::ALLOW_TOP_LEVEL_AWAIT)?;
    module.set("PyCF_ONLY_AST", flag::ONLY_AST)?;
    module.set("PyCF_TYPE_COMMENTS", flag::TYPE_COMMENTS)?;
    module.set("PyCF_OPTIMIZED_AST", flag::OPTIMIZED_AST)?;
    Classes::get()?.all.iter().try_for_each(|entry| module.add_type(&entry.class))
}

/// The objects for `tree`; `simplify` applies the rewrites that compiling would.
pub(crate) fn export<'a>(arena: &'a Arena, tree: &Mod<'a>, optimize: u8, simplify: bool) -> PyResult<Obj> {
    tree.export(&Exporter { classes: Classes::get()?, arena, optimize, simplify })
}

/// The tree for `root`, which is yet to be validated.
pub(crate) fn import<'a>(arena: &'a Arena, root: &Obj, mode: Mode) -> PyResult<Mod<'a>> {
    let classes = Classes::get()?;
    let expected = match mode {
        Mode::Exec => "Module",
        Mode::Eval => "Expression",
        Mode::Single => "Interactive",
        Mode::FunctionType => "FunctionType",
    };
    if !root.is_instance(classes.named(expected).class.as_obj())? {
        return Err(type_error!("expected {expected} node, got {}", root.class().short_name()));
    }
    Mod::import(root, &Importer { classes, arena, depth: 0.into() })
}
