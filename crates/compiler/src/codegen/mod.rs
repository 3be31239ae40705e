//! Turns the tree into instructions, one unit for each code object.
//!
//! Invariant: `unit` is the code object being generated and `outer` holds those around it, the module first. The
//! instructions are naive; `flow` cleans them up.

mod annotations;
mod blocks;
mod calls;
mod comprehensions;
mod definitions;
mod exceptions;
mod expressions;
mod lints;
mod names;
mod patterns;
mod statements;
mod unit;

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::{Code, flags};
use rustc_hash::{FxHashMap, FxHashSet};

use self::unit::{Label, Unit, UnitKind};
use crate::ast::{Constant, Context, Location, Mod, Stmt};
use crate::flow::{Instruction, Op};
use crate::symbols::{CONDITIONAL_ANNOTATIONS, Scope, ScopeId, SymbolTable};
use crate::{Arena, Options, Result, Warning};

/// Displays and calls with more items than this are built piece by piece, to keep the stack shallow.
pub(crate) const STACK_GUIDELINE: usize = 30;

/// For instructions that take the location of whatever precedes them.
const NOWHERE: Location = Location::NONE;

/// A finished code object.
struct Finished<'a> {
    code: Code,
    free_names: Vec<&'a str>,
    /// Whether several units may hold it, so that it must be copied into each.
    is_shared: bool,
}

struct Generator<'a, 'w> {
    arena: &'a Arena,
    table: SymbolTable<'a>,
    options: Options,
    interactive: bool,
    unit: Unit<'a>,
    outer: Vec<Unit<'a>>,
    finished: Vec<Finished<'a>>,
    /// Code that is generated twice, such as a `finally` block, makes each of its code objects once.
    finished_by_scope: FxHashMap<ScopeId, usize>,
    warnings: &'w mut Vec<Warning>,
    warned: FxHashSet<(Location, String)>,
}

pub(crate) fn generate<'a>(
    arena: &'a Arena,
    tree: &Mod<'a>,
    table: SymbolTable<'a>,
    options: &Options,
    warnings: &mut Vec<Warning>,
) -> Result<Code> {
    let mut generator = Generator {
        arena,
        unit: Unit::new(&table.scopes[0], 0, UnitKind::Module, "<module>", 1),
        table,
        options: *options,
        interactive: matches!(tree, Mod::Interactive { .. }),
        outer: Vec::new(),
        finished: Vec::new(),
        finished_by_scope: FxHashMap::default(),
        warnings,
        warned: FxHashSet::default(),
    };
    generator.op(Location { line: 0, end_line: 1, column: 0, end_column: 0 }, Resume);
    match *tree {
        Mod::Module { body, .. } | Mod::Interactive { body } => generator.module(body)?,
        Mod::Expression { body } => {
            generator.expression(body)?;
            generator.op(NOWHERE, ReturnValue);
        }
        Mod::FunctionType { .. } => {}
    }
    let unit = std::mem::take(&mut generator.unit);
    Ok(generator.assemble(unit)?.code)
}

impl<'a> Generator<'a, '_> {
    fn module(&mut self, body: &'a [Stmt<'a>]) -> Result<()> {
        let body = if self.interactive { body } else { self.optimized_body(body) };
        let location = body.first().map_or(unit::line_start(1), |first| first.location);
        if self.scope().implicit_cells[2] {
            self.op(location, BuildSet);
            self.named(location, StoreName, CONDITIONAL_ANNOTATIONS);
        }
        self.namespace_body(location, body)?;
        self.return_none();
        Ok(())
    }

    /// The body of a module or a class, with its docstring and its annotations.
    fn namespace_body(&mut self, location: Location, mut body: &'a [Stmt<'a>]) -> Result<()> {
        if self.stringifies_annotations() && self.scope().has_annotations {
            self.op(location, SetupAnnotations);
        }
        if !self.prints_expressions()
            && let Some((text, location)) = self.take_docstring(&mut body)
        {
            self.constant(location, text);
            self.name(NOWHERE, "__doc__", Context::Store);
        }
        self.statements(body)?;
        self.define_variable_annotations(location)
    }

    fn scope(&self) -> &Scope<'a> {
        &self.table.scopes[self.unit.scope]
    }

    fn prints_expressions(&self) -> bool {
        self.interactive && self.outer.is_empty()
    }

    fn stringifies_annotations(&self) -> bool {
        self.options.future_flags & flags::FUTURE_ANNOTATIONS != 0
    }

    fn warn(&mut self, location: Location, message: String) {
        if self.warned.insert((location, message.clone())) {
            self.warnings.push(Warning::at(location, message));
        }
    }

    fn push(&mut self, location: Location, op: Op, arg: usize) {
        self.unit.instructions.push(Instruction::new(op, arg as u32, location));
    }

    #[inline]
    fn emit(&mut self, location: Location, op: impl Into<Op>, arg: usize) {
        self.push(location, op.into(), arg);
    }

    #[inline]
    fn op(&mut self, location: Location, op: impl Into<Op>) {
        self.push(location, op.into(), 0);
    }

    #[inline]
    fn jump(&mut self, location: Location, op: impl Into<Op>, target: Label) {
        self.push(location, op.into(), target.0);
    }

    fn labels<const N: usize>(&mut self) -> [Label; N] {
        std::array::from_fn(|_| self.label_here())
    }

    fn label_here(&mut self) -> Label {
        self.unit.labels.push(self.unit.instructions.len());
        Label(self.unit.labels.len() - 1)
    }

    fn place(&mut self, label: Label) {
        self.unit.labels[label.0] = self.unit.instructions.len();
    }

    /// Jumps over the code that follows, which is then reached through `next`.
    fn skip_to(&mut self, end: Label, next: Label) {
        self.jump(NOWHERE, JumpNoInterrupt, end);
        self.place(next);
    }

    fn constant(&mut self, location: Location, constant: Constant<'a>) {
        let index = self.unit.constants.add(constant);
        self.emit(location, LoadConst, index as usize);
    }

    fn text(&mut self, location: Location, text: &'a str) {
        self.constant(location, Constant::text(text));
    }

    fn integer(&mut self, location: Location, value: usize) {
        self.constant(location, Constant::Int(value as i64));
    }

    fn text_tuple(&mut self, location: Location, texts: &mut dyn ExactSizeIterator<Item = &'a str>) {
        self.constant(location, Constant::Tuple(self.arena.alloc_slice_fill_iter(texts.map(Constant::text))));
    }

    fn return_none(&mut self) {
        self.constant(NOWHERE, Constant::None);
        self.op(NOWHERE, ReturnValue);
    }
}
