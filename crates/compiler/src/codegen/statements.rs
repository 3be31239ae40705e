//! Simple statements, conditionals and loops.
//!
//! Invariant: a statement leaves the stack as it found it.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::{BinaryOperator, CommonConstant, Intrinsic1};

use super::blocks::Block;
use super::exceptions::Try;
use super::expressions::{at_attribute_name, binary_operator};
use super::unit::Label;
use super::{Generator, NOWHERE};
use crate::ast::{Alias, Constant, Context, Expr, ExprKind, Location, Operator, Stmt, StmtKind};
use crate::error::bail;
use crate::{Result, with_stack};

impl<'a> Generator<'a, '_> {
    pub(super) fn statements(&mut self, body: &'a [Stmt<'a>]) -> Result<()> {
        with_stack(|| body.iter().try_for_each(|statement| self.statement(statement)))
    }

    fn statement(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        let location = statement.location;
        match statement.kind {
            StmtKind::FunctionDef { .. } | StmtKind::AsyncFunctionDef { .. } => self.function(statement)?,
            StmtKind::ClassDef { .. } => self.class(statement)?,
            StmtKind::TypeAlias { name, type_params, value } => self.type_alias(statement, name, type_params, value)?,
            StmtKind::Return { value } => self.return_statement(location, value)?,
            StmtKind::Delete { targets } => self.expressions(targets)?,
            StmtKind::Assign { targets, value, .. } => {
                self.expression(value)?;
                for (index, target) in targets.iter().enumerate() {
                    if index + 1 < targets.len() {
                        self.emit(location, Copy, 1);
                    }
                    self.expression(target)?;
                }
            }
            StmtKind::AugAssign { target, op, value } => self.augmented_assignment(location, target, op, value)?,
            StmtKind::AnnAssign { target, annotation, value, simple } => {
                self.annotated_assignment(location, target, annotation, value, simple != 0)?;
            }
            StmtKind::Raise { exc, cause } => {
                let operands = exc.iter().chain(&cause);
                operands.clone().try_for_each(|operand| self.expression(operand))?;
                self.emit(location, RaiseVarargs, operands.count());
            }
            StmtKind::Assert { test, msg } => self.assertion(location, test, msg)?,
            StmtKind::Import { names } => names.iter().for_each(|alias| self.import(location, alias)),
            StmtKind::ImportFrom { module, names, level } => self.import_from(location, module, names, level),
            StmtKind::Global { .. } | StmtKind::Nonlocal { .. } => {}
            StmtKind::Expr { value } => {
                let value = self.simplified(value);
                if matches!(value.kind, ExprKind::Constant { .. }) && !self.prints_expressions() {
                    self.op(location, Nop);
                    return Ok(());
                }
                self.expression(value)?;
                if self.prints_expressions() {
                    self.emit(location, CallIntrinsic1, Intrinsic1::Print as usize);
                }
                self.op(NOWHERE, PopTop);
            }
            StmtKind::Pass {} => self.op(location, Nop),
            StmtKind::Break {} | StmtKind::Continue {} => {
                let breaks = matches!(statement.kind, StmtKind::Break {});
                let mut at = location;
                self.op(at, Nop);
                let Some(block @ Block::Loop { start, exit, .. }) = self.unwind(&mut at, false, true)? else {
                    bail!(
                        location,
                        "{}",
                        if breaks { "'break' outside loop" } else { "'continue' not properly in loop" }
                    );
                };
                if breaks {
                    self.leave(&mut at, block, false)?;
                }
                self.jump(at, Jump, if breaks { exit } else { start });
            }
            _ => {
                let was_conditional = std::mem::replace(&mut self.unit.in_conditional_block, true);
                self.compound(statement)?;
                self.unit.in_conditional_block = was_conditional;
            }
        }
        Ok(())
    }

    fn compound(&mut self, statement: &'a Stmt<'a>) -> Result<()> {
        use StmtKind::{AsyncFor, AsyncWith, For, If, Match, TryStar, While, With};
        let location = statement.location;
        let [otherwise, exit] = self.labels();
        let orelse = match statement.kind {
            If { test, body, orelse } => {
                self.jump_if(test, false, otherwise)?;
                self.statements(body)?;
                if !orelse.is_empty() {
                    self.jump(NOWHERE, JumpNoInterrupt, exit);
                }
                self.place(otherwise);
                orelse
            }
            While { test, body, orelse } => {
                let start = self.label_here();
                self.jump_if(test, false, otherwise)?;
                self.statements_in(location, Block::Loop { start, exit, has_iterator: false }, body)?;
                self.jump(NOWHERE, Jump, start);
                self.place(otherwise);
                orelse
            }
            For { target, iter, body, orelse, .. } => {
                self.start_iteration(iter, false)?;
                let start = self.label_here();
                self.jump(iter.location, ForIter, otherwise);
                self.op(target.location, Nop);
                self.expression(target)?;
                self.statements_in(location, Block::Loop { start, exit, has_iterator: true }, body)?;
                self.jump(NOWHERE, Jump, start);
                self.end_iteration(otherwise);
                orelse
            }
            AsyncFor { target, iter, body, orelse, .. } => {
                self.start_iteration(iter, true)?;
                let start = self.label_here();
                let send = self.await_next(location, otherwise);
                self.op(location, NotTaken);
                self.expression(target)?;
                self.statements_in(location, Block::Loop { start, exit, has_iterator: true }, body)?;
                self.jump(NOWHERE, Jump, start);
                self.place(otherwise);
                self.jump(iter.location, EndAsyncFor, send);
                orelse
            }
            With { items, body, .. } => return self.with(items, body, false),
            AsyncWith { items, body, .. } => return self.with(items, body, true),
            Match { subject, cases } => return self.match_statement(subject, cases),
            StmtKind::Try { body, handlers, orelse, finalbody } | TryStar { body, handlers, orelse, finalbody } => {
                let is_star = matches!(statement.kind, TryStar { .. });
                return self.try_statement(Try { location, body, handlers, orelse, is_star }, finalbody);
            }
            _ => &[],
        };
        self.statements(orelse)?;
        self.place(exit);
        Ok(())
    }

    pub(super) fn start_iteration(&mut self, iterable: &'a Expr<'a>, is_async: bool) -> Result<()> {
        self.expression(iterable)?;
        self.op(iterable.location, if is_async { GetAiter } else { GetIter });
        Ok(())
    }

    pub(super) fn end_iteration(&mut self, exhausted: Label) {
        self.place(exhausted);
        self.op(NOWHERE, EndFor);
        self.op(NOWHERE, PopIter);
    }

    /// Awaits the next item of an asynchronous iterator, and returns the label that `END_ASYNC_FOR` refers to.
    pub(super) fn await_next(&mut self, location: Location, exhausted: Label) -> Label {
        self.jump(location, SetupFinally, exhausted);
        self.op(location, GetAnext);
        let send = self.delegate(location, true);
        self.op(location, PopBlock);
        send
    }

    fn return_statement(&mut self, statement: Location, value: Option<&'a Expr<'a>>) -> Result<()> {
        let scope = self.scope();
        if !scope.is_function_like() {
            bail!(statement, "'return' outside function");
        }
        if value.is_some() && scope.is_coroutine && scope.is_generator {
            bail!(statement, "'return' with value in async generator");
        }
        let mut location = statement;
        let value = value.map(|value| self.simplified(value));
        // A constant is loaded after the unwinding, and so need not be kept on the stack during it.
        let constant = match value {
            None => Some(Constant::None),
            Some(&Expr { kind: ExprKind::Constant { value, .. }, .. }) => Some(value),
            Some(value) => self.expression(value).map(|()| None)?,
        };
        if let Some(value) = value.filter(|_| constant.is_some()) {
            location = value.location;
            self.op(location, Nop);
        }
        if value.is_none_or(|value| value.location.line != statement.line) {
            location = statement;
            self.op(location, Nop);
        }
        self.unwind(&mut location, constant.is_none(), false)?;
        if let Some(constant) = constant {
            self.constant(location, constant);
        }
        self.op(location, ReturnValue);
        Ok(())
    }

    fn augmented_assignment(
        &mut self,
        whole: Location,
        target: &'a Expr<'a>,
        op: Operator,
        value: &'a Expr<'a>,
    ) -> Result<()> {
        let location = target.location;
        let update = |generator: &mut Self| {
            let in_place = binary_operator(op) as usize + BinaryOperator::InplaceAdd as usize;
            generator.expression(value).map(|()| generator.emit(whole, BinaryOp, in_place))
        };
        match target.kind {
            ExprKind::Attribute { value: owner, attr, .. } => {
                let at_name = at_attribute_name(location, location, attr);
                self.expression(owner)?;
                self.emit(location, Copy, 1);
                self.load_attribute(at_name, attr, false);
                update(self)?;
                self.emit(at_name, Swap, 2);
                self.named(at_name, StoreAttr, attr);
            }
            ExprKind::Subscript { value: container, slice, .. } => {
                self.expression(container)?;
                let is_range = self.subscript_key(slice, true)?;
                let operands = 2 + usize::from(is_range);
                (0..operands).for_each(|_| self.emit(location, Copy, operands));
                self.load_item(location, is_range);
                update(self)?;
                self.rotate(location, operands + 1);
                self.op(location, if is_range { StoreSlice } else { StoreSubscr });
            }
            ExprKind::Name { id, .. } => {
                self.name(location, id, Context::Load);
                update(self)?;
                self.name(location, id, Context::Store);
            }
            _ => bail!(location, "illegal expression for augmented assignment"),
        }
        Ok(())
    }

    /// Sinks the top of the stack so that it is the `depth`th item.
    pub(super) fn rotate(&mut self, location: Location, depth: usize) {
        (2..=depth).rev().for_each(|depth| self.emit(location, Swap, depth));
    }

    fn assertion(&mut self, location: Location, test: &'a Expr<'a>, message: Option<&'a Expr<'a>>) -> Result<()> {
        if let ExprKind::Tuple { elts: [_, ..], .. } | ExprKind::Constant { value: Constant::Tuple([_, ..]), .. } =
            test.kind
        {
            self.warn(location, "assertion is always true, perhaps remove parentheses?".into());
        }
        if self.options.optimize > 0 {
            return Ok(());
        }
        let [end] = self.labels();
        self.jump_if(test, true, end)?;
        self.emit(location, LoadCommonConstant, CommonConstant::AssertionError as usize);
        if let Some(message) = message {
            self.expression(message)?;
            self.op(location, Call);
        }
        self.emit(test.location, RaiseVarargs, 1);
        self.place(end);
        Ok(())
    }

    fn import(&mut self, location: Location, alias: &Alias<'a>) {
        self.integer(location, 0);
        self.constant(location, Constant::None);
        self.named(location, ImportName, alias.name);
        let mut path = alias.name.split('.');
        let package = path.next().unwrap_or_default();
        let Some(name) = alias.asname else { return self.name(location, package, Context::Store) };
        for (index, part) in path.enumerate() {
            if index > 0 {
                self.emit(location, Swap, 2);
                self.op(location, PopTop);
            }
            self.named(location, ImportFrom, part);
        }
        self.name(location, name, Context::Store);
        if package != alias.name {
            self.op(location, PopTop);
        }
    }

    fn import_from(&mut self, location: Location, module: Option<&'a str>, names: &'a [Alias<'a>], level: Option<i32>) {
        self.constant(location, Constant::Int(level.unwrap_or(0).into()));
        self.text_tuple(location, &mut names.iter().map(|alias| alias.name));
        self.named(location, ImportName, module.unwrap_or_default());
        if let [Alias { name: "*", .. }, ..] = names {
            self.emit(location, CallIntrinsic1, Intrinsic1::ImportStar as usize);
            return self.op(NOWHERE, PopTop);
        }
        for alias in names {
            self.named(location, ImportFrom, alias.name);
            self.name(location, alias.asname.unwrap_or(alias.name), Context::Store);
        }
        self.op(location, PopTop);
    }
}
