//! Reads the `from __future__` imports at the top of a module.
//!
//! Invariant: only a docstring and other such imports may precede one.

use krait_bytecode::flags;

use crate::Result;
use crate::ast::{Alias, Mod, Stmt, StmtKind, docstring};
use crate::error::bail;

pub(crate) const BARRY: &str = "barry_as_FLUFL";

/// The names that `statement` imports from `__future__`, if it is such an import.
pub(crate) fn future_names<'a>(statement: &Stmt<'a>) -> Option<&'a [Alias<'a>]> {
    match statement.kind {
        StmtKind::ImportFrom { module: Some("__future__"), names, level: None | Some(0) } => Some(names),
        _ => None,
    }
}

/// The future imports that are in their proper place.
pub(crate) fn leading_imports<'a>(tree: &Mod<'a>) -> &'a [Stmt<'a>] {
    let (Mod::Module { body, .. } | Mod::Interactive { body }) = *tree else { return &[] };
    let body = &body[usize::from(docstring(body).is_some())..];
    &body[..body.iter().take_while(|statement| future_names(statement).is_some()).count()]
}

/// The bits of `co_flags` that the module's future imports turn on.
pub fn future_flags(tree: &Mod) -> Result<u32> {
    let mut found = 0;
    for alias in leading_imports(tree).iter().filter_map(future_names).flatten() {
        match alias.name {
            "nested_scopes" | "generators" | "division" | "absolute_import" | "with_statement" | "print_function"
            | "unicode_literals" | "generator_stop" => {}
            BARRY => found |= flags::FUTURE_BARRY_AS_BDFL,
            "annotations" => found |= flags::FUTURE_ANNOTATIONS,
            "braces" => bail!(alias.location, "not a chance"),
            name => bail!(alias.location, "future feature {name} is not defined"),
        }
    }
    Ok(found)
}
