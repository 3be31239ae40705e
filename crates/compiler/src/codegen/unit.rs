//! The state of one code object while it is generated, and its opening and closing.
//!
//! Invariant: names, variables and constants are numbered in order of first use, cells and free variables in
//! alphabetical order.

use indexmap::IndexSet;
use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::LoadClosure;
use krait_bytecode::oparg::FunctionAttribute;
use krait_bytecode::{Code, flags, local_kind};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::annotations::DeferredAnnotation;
use super::blocks::Block;
use super::{Finished, Generator};
use crate::Result;
use crate::ast::{Arguments, Constant, Location};
use crate::flow::{self, ConstantPool, Instruction, Slots};
use crate::symbols::{Binding, IMPLICIT_CLASS_CELLS, Scope, ScopeId, ScopeKind, Symbol, usage};

pub(super) type NameSet<'a> = IndexSet<&'a str, FxBuildHasher>;

#[derive(Clone, Copy)]
pub(super) struct Label(pub usize);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum UnitKind {
    #[default]
    Module,
    Class,
    Function,
    Lambda,
    GeneratorExpression,
    /// Annotations, type parameters, their bounds and defaults, and the value of a type alias.
    Annotations,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Signature {
    pub positional_only: usize,
    /// Not counting the positional-only ones.
    pub positional: usize,
    pub keyword_only: usize,
    pub flags: u32,
}

impl Signature {
    pub fn of(args: &Arguments) -> Self {
        Self {
            positional_only: args.posonlyargs.len(),
            positional: args.args.len(),
            keyword_only: args.kwonlyargs.len(),
            flags: args.vararg.map_or(0, |_| flags::VARARGS) | args.kwarg.map_or(0, |_| flags::VARKEYWORDS),
        }
    }

    fn parameter_kinds(self) -> impl Iterator<Item = u8> {
        use local_kind::*;
        let has = |flag| usize::from(self.flags & flag != 0);
        let groups = [
            (ARG_POSITIONAL, self.positional_only),
            (ARG_POSITIONAL | ARG_KEYWORD, self.positional),
            (ARG_KEYWORD, self.keyword_only),
            (ARG_VARIADIC | ARG_POSITIONAL, has(flags::VARARGS)),
            (ARG_VARIADIC | ARG_KEYWORD, has(flags::VARKEYWORDS)),
        ];
        groups.into_iter().flat_map(|(kind, count)| std::iter::repeat_n(kind, count))
    }
}

#[derive(Default)]
pub(super) struct Unit<'a> {
    pub scope: ScopeId,
    pub kind: UnitKind,
    pub name: &'a str,
    pub qualname: &'a str,
    pub first_line: i32,
    pub signature: Signature,
    /// The class whose name mangles private names.
    pub class: Option<&'a str>,
    pub instructions: Vec<Instruction>,
    /// The index of the instruction at each label.
    pub labels: Vec<usize>,
    pub constants: ConstantPool<'a>,
    pub names: NameSet<'a>,
    pub locals: NameSet<'a>,
    pub cells: NameSet<'a>,
    pub free: NameSet<'a>,
    /// The comprehension variables of a module or a class, and whether each is in use right now.
    pub hidden: FxHashMap<&'a str, bool>,
    pub blocks: Vec<Block<'a>>,
    pub in_inlined_comprehension: bool,
    pub in_conditional_block: bool,
    pub annotations: Vec<DeferredAnnotation<'a>>,
    pub conditional_annotation_count: usize,
    /// The attributes that this class's functions assign through `self`.
    pub static_attributes: NameSet<'a>,
}

pub(super) fn line_start(line: i32) -> Location {
    Location { line, end_line: line, column: 0, end_column: 0 }
}

impl<'a> Unit<'a> {
    pub fn new(symbols: &Scope<'a>, scope: ScopeId, kind: UnitKind, name: &'a str, first_line: i32) -> Self {
        let sorted = |binding, flag| {
            let wanted = |symbol: &Symbol| symbol.binding == binding || symbol.usage & flag != 0;
            let mut names: NameSet =
                symbols.symbols.iter().filter(|entry| wanted(entry.1)).map(|entry| *entry.0).collect();
            names.sort_unstable();
            names
        };
        let mut cells = sorted(Binding::Cell, usage::COMPREHENSION_CELL);
        cells.extend(
            IMPLICIT_CLASS_CELLS.into_iter().zip(symbols.implicit_cells).filter(|cell| cell.1).map(|cell| cell.0),
        );
        let free = sorted(Binding::Free, usage::FREE_IN_METHOD);
        let locals = symbols.parameters.iter().copied().collect();
        Self { scope, kind, name, qualname: name, first_line, locals, cells, free, ..Self::default() }
    }

    /// The number of a cell or a free variable among them all.
    pub fn cell_index(&mut self, name: &'a str, is_free: bool) -> usize {
        let found = if is_free { None } else { self.cells.get_index_of(name) };
        found.unwrap_or_else(|| self.cells.len() + self.free.insert_full(name).0)
    }
}

/// What opens a nested code object.
#[derive(Clone, Copy)]
pub(super) struct Header<'a> {
    pub scope: ScopeId,
    pub kind: UnitKind,
    pub name: &'a str,
    pub first_line: i32,
    pub signature: Signature,
}

impl<'a> Generator<'a, '_> {
    /// Generates a nested code object with `body`, and returns its index.
    pub(super) fn nested(
        &mut self,
        header: Header<'a>,
        body: &mut dyn FnMut(&mut Self) -> Result<()>,
    ) -> Result<usize> {
        let Header { scope, kind, name, first_line, signature } = header;
        if let Some(&index) = self.finished_by_scope.get(&scope) {
            self.finished[index].is_shared = true;
            return Ok(index);
        }
        let unit = Unit {
            signature,
            class: self.unit.class,
            qualname: self.qualify(name, kind),
            ..Unit::new(&self.table.scopes[scope], scope, kind, name, first_line)
        };
        self.outer.push(std::mem::replace(&mut self.unit, unit));
        self.op(line_start(first_line), Resume);
        body(self)?;
        let unit = std::mem::replace(&mut self.unit, self.outer.pop().unwrap_or_default());
        let finished = self.assemble(unit)?;
        self.finished.push(finished);
        self.finished_by_scope.insert(scope, self.finished.len() - 1);
        Ok(self.finished.len() - 1)
    }

    /// The qualified name of something defined in the current unit.
    pub(super) fn qualify(&self, name: &'a str, kind: UnitKind) -> &'a str {
        let parent = self.outer.last().filter(|_| self.unit.kind == UnitKind::Annotations).unwrap_or(&self.unit);
        let declared_global = matches!(kind, UnitKind::Function | UnitKind::Class) && {
            let mangled = self.table.mangle(parent.scope, parent.class, name);
            self.table.scopes[parent.scope].symbol(mangled).binding == Binding::GlobalExplicit
        };
        let separator = match parent.kind {
            kind if kind == UnitKind::Module || declared_global => return name,
            UnitKind::Function | UnitKind::Lambda => ".<locals>.",
            _ => ".",
        };
        self.arena.alloc_str(&[parent.qualname, separator, name].concat())
    }

    /// Makes a function of a finished code object. The values of `attributes` are on the stack, in that order.
    pub(super) fn make_function(&mut self, location: Location, code: usize, attributes: &[FunctionAttribute]) {
        let free_count = self.finished[code].free_names.len();
        for position in 0..free_count {
            let name = self.finished[code].free_names[position];
            let index = self.unit.cell_index(name, self.reference_binding(name) != Binding::Cell);
            self.emit(location, LoadClosure, index);
        }
        if free_count > 0 {
            self.emit(location, BuildTuple, free_count);
        }
        self.constant(location, Constant::Code(code));
        self.op(location, MakeFunction);
        for &attribute in attributes.iter().chain((free_count > 0).then_some(&FunctionAttribute::Closure)).rev() {
            self.emit(location, SetFunctionAttribute, attribute as usize);
        }
    }

    /// Where an inner scope's free variable comes from.
    pub(super) fn reference_binding(&self, name: &str) -> Binding {
        match self.scope().symbol(name) {
            _ if self.unit.kind == UnitKind::Class && IMPLICIT_CLASS_CELLS.contains(&name) => Binding::Cell,
            symbol => symbol.binding,
        }
    }

    fn code_flags(&self, unit: &Unit) -> u32 {
        let scope = &self.table.scopes[unit.scope];
        let function = scope.is_function_like();
        let conditions = [
            (function, flags::OPTIMIZED | flags::NEWLOCALS),
            (function && scope.is_nested, flags::NESTED),
            (function && scope.is_generator && !scope.is_coroutine, flags::GENERATOR),
            (function && scope.is_generator && scope.is_coroutine, flags::ASYNC_GENERATOR),
            (!scope.is_generator && scope.is_coroutine, flags::COROUTINE),
            (scope.is_method, flags::METHOD),
        ];
        let inherited = unit.signature.flags | self.options.future_flags & flags::FUTURE_MASK;
        conditions.into_iter().filter(|condition| condition.0).fold(inherited, |all, condition| all | condition.1)
    }

    pub(super) fn assemble(&mut self, mut unit: Unit<'a>) -> Result<Finished<'a>> {
        let signature = unit.signature;
        let mut code = Code {
            name: unit.name.into(),
            qualname: unit.qualname.into(),
            first_line: unit.first_line as u32,
            argcount: (signature.positional_only + signature.positional) as u32,
            posonlyargcount: signature.positional_only as u32,
            kwonlyargcount: signature.keyword_only as u32,
            flags: self.code_flags(&unit),
            names: unit.names.iter().map(|&name| name.into()).collect(),
            ..Code::default()
        };
        let scope = &self.table.scopes[unit.scope];
        let mut parameter_kinds = signature.parameter_kinds();
        for &name in &unit.locals {
            let hidden = if unit.hidden.contains_key(name) { local_kind::HIDDEN } else { 0 };
            // The dot keeps the parameter apart from any `format` that the annotations mention.
            let shown = if name == ".format" && scope.kind == ScopeKind::Annotation { "format" } else { name };
            code.localsplus_names.push(shown.into());
            code.localsplus_kinds.push(local_kind::LOCAL | hidden | parameter_kinds.next().unwrap_or(0));
        }
        let cells = unit.cells.iter().map(|&name| (name, unit.locals.get_index_of(name), local_kind::CELL));
        let cell_slots =
            cells.chain(unit.free.iter().map(|&name| (name, None, local_kind::FREE))).map(|(name, slot, kind)| {
                let slot = slot.unwrap_or_else(|| {
                    code.localsplus_names.push(name.into());
                    code.localsplus_kinds.push(0);
                    code.localsplus_kinds.len() - 1
                });
                code.localsplus_kinds[slot] |= kind;
                slot as u32
            });
        let slots = Slots {
            cell_slots: cell_slots.collect(),
            parameter_count: scope.parameters.len(),
            local_count: unit.locals.len(),
            free_count: unit.free.len(),
        };
        for instruction in unit.instructions.iter_mut().filter(|instruction| instruction.op.has_target()) {
            instruction.arg = unit.labels[instruction.arg as usize] as u32;
        }
        let constants = flow::optimize_and_assemble(self.arena, &unit.instructions, unit.constants, &slots, &mut code)?;
        let mut nested = |index: usize| match &mut self.finished[index] {
            Finished { code, is_shared: true, .. } => code.clone(),
            Finished { code, .. } => std::mem::take(code),
        };
        code.consts = constants.into_iter().map(|constant| constant.to_const(&mut nested)).collect();
        Ok(Finished { code, free_names: unit.free.into_iter().collect(), is_shared: false })
    }
}
