//! The symbol table: every scope of a module, and where each of its names lives.
//!
//! Invariant: a scope comes after its parent in [`SymbolTable::scopes`], the module first. Flag bits, bindings and
//! kinds have the numbers that the `_symtable` module shows.

mod collect;
mod resolve;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use crate::ast::{Location, Mod};
use crate::{Arena, Options, Result};

/// How a scope mentions a name.
pub mod usage {
    pub const GLOBAL: u16 = 1;
    pub const LOCAL: u16 = 2;
    pub const PARAMETER: u16 = 4;
    pub const NONLOCAL: u16 = 8;
    pub const USED: u16 = 16;
    /// A class has the name itself, and also passes an outer variable of that name to its methods.
    pub const FREE_IN_METHOD: u16 = 64;
    pub const IMPORTED: u16 = 128;
    pub const ANNOTATED: u16 = 256;
    pub const ITERATION_VARIABLE: u16 = 512;
    pub const TYPE_PARAMETER: u16 = 1024;
    /// The name is a cell in a comprehension that is inlined here.
    pub const COMPREHENSION_CELL: u16 = 2048;
    pub const BOUND: u16 = LOCAL | PARAMETER | IMPORTED;
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Binding {
    #[default]
    Unknown,
    Local,
    GlobalExplicit,
    GlobalImplicit,
    Free,
    Cell,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Symbol {
    pub usage: u16,
    pub binding: Binding,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ScopeKind {
    #[default]
    Function,
    Class,
    Module,
    Annotation,
    TypeAlias,
    TypeParameters,
    TypeVariable,
}

pub type ScopeId = usize;

pub(crate) const CLASS_CELL: &str = "__class__";
pub(crate) const CLASS_DICT_CELL: &str = "__classdict__";
pub(crate) const CONDITIONAL_ANNOTATIONS: &str = "__conditional_annotations__";
/// The cells that a class body provides without binding them.
pub(crate) const IMPLICIT_CLASS_CELLS: [&str; 3] = [CLASS_CELL, CLASS_DICT_CELL, CONDITIONAL_ANNOTATIONS];

#[derive(Default)]
pub struct Scope<'a> {
    pub name: &'a str,
    pub kind: ScopeKind,
    pub line: i32,
    /// In order of first mention.
    pub symbols: IndexMap<&'a str, Symbol, FxBuildHasher>,
    pub parameters: Vec<&'a str>,
    /// An inlined comprehension is replaced by its own children.
    pub children: Vec<ScopeId>,
    /// Whether some enclosing scope is a function.
    pub is_nested: bool,
    pub(crate) parent: Option<ScopeId>,
    pub(crate) is_method: bool,
    pub(crate) is_generator: bool,
    pub(crate) is_coroutine: bool,
    pub(crate) is_inlined: bool,
    /// Whether lookups try the enclosing class's namespace first.
    pub(crate) sees_class: bool,
    /// Which of [`IMPLICIT_CLASS_CELLS`] are needed.
    pub(crate) implicit_cells: [bool; 3],
    pub(crate) has_annotations: bool,
    /// The scope that evaluates the annotations of this one's variables.
    pub(crate) annotation_scope: Option<ScopeId>,
    /// In a generic class's type parameter scope and below, that scope: only its parameters are mangled.
    mangle_only: Option<ScopeId>,
    type_parameter_names: Vec<&'a str>,
    /// What messages call this scope, if it is a comprehension or a type variable's.
    description: &'static str,
    is_comprehension: bool,
    /// Where names were declared global or nonlocal.
    declarations: Vec<(&'a str, Location)>,
}

impl Scope<'_> {
    pub(crate) fn is_function_like(&self) -> bool {
        !matches!(self.kind, ScopeKind::Class | ScopeKind::Module)
    }

    pub(crate) fn symbol(&self, name: &str) -> Symbol {
        self.symbols.get(name).copied().unwrap_or_default()
    }
}

/// Identifies a scope by the node that opens it, since one node can open several.
pub(crate) type ScopeKey = (usize, u8);

pub(crate) fn key<T>(node: &T, kind: ScopeKind) -> ScopeKey {
    (std::ptr::from_ref(node).addr(), kind as u8)
}

pub struct SymbolTable<'a> {
    pub scopes: Vec<Scope<'a>>,
    pub(crate) by_key: FxHashMap<ScopeKey, ScopeId>,
    arena: &'a Arena,
}

impl<'a> SymbolTable<'a> {
    /// The name that `name` stands for in `scope`, inside the class called `class`.
    #[inline]
    pub(crate) fn mangle(&self, scope: ScopeId, class: Option<&str>, name: &'a str) -> &'a str {
        if !name.starts_with("__") || name.ends_with("__") || name.contains('.') {
            return name;
        }
        let exempt =
            self.scopes[scope].mangle_only.is_some_and(|id| !self.scopes[id].type_parameter_names.contains(&name));
        match class.unwrap_or_default().trim_start_matches('_') {
            class if exempt || class.is_empty() => name,
            class => self.arena.alloc_str(&format!("_{class}{name}")),
        }
    }
}

/// Builds the table for `tree`; `options` must include the tree's own future flags.
pub fn build<'a>(arena: &'a Arena, tree: &Mod<'a>, options: &Options) -> Result<SymbolTable<'a>> {
    let mut table = collect::collect(arena, tree, options)?;
    resolve::resolve(&mut table.scopes)?;
    Ok(table)
}
