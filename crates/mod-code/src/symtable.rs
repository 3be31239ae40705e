//! The `_symtable` module, which shows the compiler's symbol table.
//!
//! Invariant: an entry is a copy, so changing it affects nothing else.

use krait_compiler::symbols::{self, Binding, Scope, ScopeKind, usage};
use krait_compiler::{Arena, Mode, Options};
use krait_object::prelude::*;

use crate::compile::{default_options, mode_named, parse};
use crate::source::{Origin, filename_of, text_of};

pub(crate) const MODULE: ModuleDef = ModuleDef { name: "_symtable", doc: "The compiler's symbol tables.", init };

/// Where a symbol's binding lies among its flags.
const BINDING_SHIFT: u16 = 12;

fn init(module: &Ref<Module>) -> PyResult<()> {
    let constants = [
        ("USE", usage::USED),
        ("DEF_GLOBAL", usage::GLOBAL),
        ("DEF_NONLOCAL", usage::NONLOCAL),
        ("DEF_LOCAL", usage::LOCAL),
        ("DEF_PARAM", usage::PARAMETER),
        ("DEF_TYPE_PARAM", usage::TYPE_PARAMETER),
        ("DEF_FREE_CLASS", usage::FREE_IN_METHOD),
        ("DEF_IMPORT", usage::IMPORTED),
        ("DEF_BOUND", usage::BOUND),
        ("DEF_ANNOT", usage::ANNOTATED),
        ("DEF_COMP_ITER", usage::ITERATION_VARIABLE),
        ("DEF_COMP_CELL", usage::COMPREHENSION_CELL),
        ("TYPE_FUNCTION", ScopeKind::Function as u16),
        ("TYPE_CLASS", ScopeKind::Class as u16),
        ("TYPE_MODULE", ScopeKind::Module as u16),
        ("TYPE_ANNOTATION", ScopeKind::Annotation as u16),
        ("TYPE_TYPE_ALIAS", ScopeKind::TypeAlias as u16),
        ("TYPE_TYPE_PARAMETERS", ScopeKind::TypeParameters as u16),
        ("TYPE_TYPE_VARIABLE", ScopeKind::TypeVariable as u16),
        ("LOCAL", Binding::Local as u16),
        ("GLOBAL_EXPLICIT", Binding::GlobalExplicit as u16),
        ("GLOBAL_IMPLICIT", Binding::GlobalImplicit as u16),
        ("FREE", Binding::Free as u16),
        ("CELL", Binding::Cell as u16),
        ("SCOPE_OFF", BINDING_SHIFT),
        ("SCOPE_MASK", 15),
    ];
    constants.into_iter().try_for_each(|(name, value)| module.set(name, value))?;
    module.add_functions::<Functions>()
}

/// One scope.
#[py_class("symtable entry")]
struct Entry {
    name: Ref<Str>,
    kind: ScopeKind,
    line: i32,
    is_nested: bool,
    symbols: Ref<Dict>,
    parameters: Obj,
    children: Obj,
}

fn entry(scopes: &[Scope], id: usize) -> PyResult<Ref<Entry>> {
    thread().check_stack()?;
    let scope = &scopes[id];
    let symbols = Dict::new();
    for (name, symbol) in &scope.symbols {
        symbols.set_str(name, symbol.usage | (symbol.binding as u16) << BINDING_SHIFT)?;
    }
    let children = scope.children.iter().map(|&child| entry(scopes, child)).collect::<PyResult<Vec<_>>>()?.into_obj();
    let (name, parameters) = (Str::new(scope.name), scope.parameters.clone().into_obj());
    Ok(Ref::new(Entry {
        name,
        kind: scope.kind,
        line: scope.line,
        is_nested: scope.is_nested,
        symbols,
        parameters,
        children,
    }))
}

#[py_methods]
impl Entry {
    fn __repr__(this: &Ref<Self>) -> String {
        format!("<symtable entry {}({}), line {}>", this.name, this.as_obj().id(), this.line)
    }

    #[py(getter)]
    fn id(this: &Obj) -> u64 {
        this.id()
    }

    #[py(getter)]
    fn name(&self) -> Ref<Str> {
        self.name.clone()
    }

    #[py(getter, name = "type")]
    fn kind(&self) -> u8 {
        self.kind as u8
    }

    #[py(getter)]
    fn lineno(&self) -> i32 {
        self.line
    }

    #[py(getter)]
    fn nested(&self) -> u8 {
        self.is_nested.into()
    }

    #[py(getter)]
    fn symbols(&self) -> Ref<Dict> {
        self.symbols.clone()
    }

    #[py(getter)]
    fn varnames(&self) -> Obj {
        self.parameters.clone()
    }

    #[py(getter)]
    fn children(&self) -> Obj {
        self.children.clone()
    }
}

#[py_functions]
impl Functions {
    /// Return the entry for the outermost scope of the source.
    fn symtable(source: &Obj, filename: &Obj, startstr: &str) -> PyResult<Ref<Entry>> {
        let filename = &filename_of(filename)?;
        let text = text_of(source, filename)?
            .ok_or_else(|| type_error!("symtable() arg 1 must be a string or bytes object"))?;
        let mode = mode_named(startstr).filter(|&mode| mode != Mode::FunctionType);
        let options = default_options(
            mode.ok_or_else(|| value_error!("symtable() arg 3 must be 'exec' or 'eval' or 'single'"))?,
        )?;
        let arena = Arena::new();
        let tree = parse(&arena, &text, filename, &options)?;
        let table = krait_compiler::future_flags(&tree)
            .and_then(|future_flags| symbols::build(&arena, &tree, &Options { future_flags, ..options }));
        entry(&Origin { filename, text: None }.report(Vec::new(), table)?.scopes, 0)
    }
}
