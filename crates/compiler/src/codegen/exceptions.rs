//! `try` and `with` statements.
//!
//! Invariant: while an exception is being handled, a cleanup handler is open that restores the previous one.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::{Intrinsic2, SpecialMethod};

use super::blocks::Block;
use super::unit::Label;
use super::{Generator, NOWHERE};
use crate::Result;
use crate::ast::{Constant, Context, Handler, HandlerKind, Location, Stmt, WithItem};
use crate::error::bail;

/// The arguments of `GET_AWAITABLE` that name the method whose result is awaited.
const AFTER_ENTER: usize = 1;
const AFTER_EXIT: usize = 2;

#[derive(Clone, Copy)]
pub(super) struct Try<'a> {
    pub location: Location,
    pub body: &'a [Stmt<'a>],
    pub handlers: &'a [Handler<'a>],
    pub orelse: &'a [Stmt<'a>],
    pub is_star: bool,
}

impl<'a> Generator<'a, '_> {
    /// Makes the exception on the stack the current one, and returns the label for [`Self::restore_and_reraise`].
    fn begin_handling(&mut self, location: Location) -> Label {
        let [cleanup] = self.labels();
        self.jump(location, SetupCleanup, cleanup);
        self.op(location, PushExcInfo);
        cleanup
    }

    pub(super) fn end_handling(&mut self, location: Location) {
        self.op(location, PopBlock);
        self.op(location, PopExcept);
    }

    fn restore_and_reraise(&mut self, cleanup: Label) {
        self.place(cleanup);
        self.emit(NOWHERE, Copy, 3);
        self.op(NOWHERE, PopExcept);
        self.emit(NOWHERE, Reraise, 1);
    }

    /// Clears the variable of an `except` clause, which its block may already have deleted.
    pub(super) fn unbind(&mut self, location: Location, name: Option<&'a str>) {
        if let Some(name) = name {
            self.constant(location, Constant::None);
            self.name(location, name, Context::Store);
            self.name(location, name, Context::Del);
        }
    }

    pub(super) fn store_or_pop(&mut self, location: Location, name: Option<&'a str>) {
        match name {
            Some(name) => self.name(location, name, Context::Store),
            None => self.op(location, PopTop),
        }
    }

    pub(super) fn try_statement(&mut self, statement: Try<'a>, finalbody: &'a [Stmt<'a>]) -> Result<()> {
        if finalbody.is_empty() {
            return self.try_except(statement);
        }
        self.check_finally(finalbody, false);
        let [raised, end] = self.labels();
        self.jump(statement.location, SetupFinally, raised);
        self.open(statement.location, Block::TryFinally(finalbody))?;
        if statement.handlers.is_empty() { self.statements(statement.body) } else { self.try_except(statement) }?;
        self.op(NOWHERE, PopBlock);
        self.close();
        self.statements(finalbody)?;
        self.skip_to(end, raised);
        let cleanup = self.begin_handling(NOWHERE);
        self.statements_in(NOWHERE, Block::FinallyAfterException, finalbody)?;
        self.op(NOWHERE, Reraise);
        self.restore_and_reraise(cleanup);
        self.place(end);
        Ok(())
    }

    fn try_except(&mut self, Try { location, body, handlers, orelse, is_star }: Try<'a>) -> Result<()> {
        let [raised, no_exception, end] = self.labels();
        self.jump(location, SetupFinally, raised);
        self.statements_in(location, Block::TryExcept, body)?;
        self.op(NOWHERE, PopBlock);
        let (early_else, late_else) = if is_star { (&[][..], orelse) } else { (orelse, &[][..]) };
        self.statements(early_else)?;
        self.skip_to(no_exception, raised);
        let cleanup = self.begin_handling(NOWHERE);
        self.open(location, if is_star { Block::GroupHandlers } else { Block::Inert })?;
        if is_star { self.group_handlers(handlers, end) } else { self.handlers(handlers, end) }?;
        self.close();
        self.op(NOWHERE, Reraise);
        self.restore_and_reraise(cleanup);
        self.place(no_exception);
        self.statements(late_else)?;
        self.place(end);
        Ok(())
    }

    /// Falls through with the exception on the stack if none matches.
    fn handlers(&mut self, handlers: &'a [Handler<'a>], end: Label) -> Result<()> {
        for (index, &Handler { kind, location }) in handlers.iter().enumerate() {
            let HandlerKind::ExceptHandler { r#type, name, body } = kind;
            let [next, failed] = self.labels();
            if let Some(r#type) = r#type {
                self.expression(r#type)?;
                self.op(location, CheckExcMatch);
                self.jump(location, PopJumpIfFalse, next);
            } else if index + 1 < handlers.len() {
                bail!(location, "default 'except:' must be last");
            }
            self.store_or_pop(location, name);
            if name.is_some() {
                self.jump(location, SetupCleanup, failed);
            }
            self.statements_in(location, Block::Handler(name), body)?;
            self.leave(&mut { NOWHERE }, Block::Handler(name), false)?;
            self.skip_to(end, failed);
            if name.is_some() {
                self.unbind(NOWHERE, name);
                self.emit(NOWHERE, Reraise, 1);
            }
            self.place(next);
        }
        Ok(())
    }

    /// The stack holds the original group, the list of what the handlers raised, and the part not yet matched. Falls
    /// through with the group to raise, if anything is left.
    fn group_handlers(&mut self, handlers: &'a [Handler<'a>], end: Label) -> Result<()> {
        for (index, &Handler { kind, location }) in handlers.iter().enumerate() {
            let HandlerKind::ExceptHandler { r#type, name, body } = kind;
            let [handled, failed, no_match, next] = self.labels();
            if index == 0 {
                self.op(location, BuildList);
                self.emit(location, Copy, 2);
            }
            if let Some(r#type) = r#type {
                self.expression(r#type)?;
                self.op(location, CheckEgMatch);
                self.emit(location, Copy, 1);
                self.jump(location, PopJumpIfNone, no_match);
            }
            self.store_or_pop(location, name);
            self.jump(location, SetupCleanup, failed);
            self.statements_in(location, Block::Handler(name), body)?;
            self.op(NOWHERE, PopBlock);
            self.unbind(NOWHERE, name);
            self.skip_to(handled, failed);
            self.unbind(NOWHERE, name);
            self.emit(NOWHERE, ListAppend, 3);
            self.op(NOWHERE, PopTop);
            self.skip_to(next, handled);
            self.op(NOWHERE, Nop);
            self.skip_to(next, no_match);
            self.op(location, PopTop);
            self.place(next);
        }
        let [combine, reraise] = self.labels();
        self.emit(NOWHERE, ListAppend, 1);
        self.skip_to(combine, combine);
        self.emit(NOWHERE, CallIntrinsic2, Intrinsic2::PrepReraiseStar as usize);
        self.emit(NOWHERE, Copy, 1);
        self.jump(NOWHERE, PopJumpIfNotNone, reraise);
        self.op(NOWHERE, PopTop);
        self.end_handling(NOWHERE);
        self.skip_to(end, reraise);
        self.op(NOWHERE, PopBlock);
        self.emit(NOWHERE, Swap, 2);
        self.op(NOWHERE, PopExcept);
        Ok(())
    }

    pub(super) fn exit_normally(&mut self, location: Location, is_async: bool) {
        (0..3).for_each(|_| self.constant(location, Constant::None));
        self.emit(location, Call, 3);
        if is_async {
            self.await_top(location, AFTER_EXIT);
        }
        self.op(location, PopTop);
    }

    pub(super) fn with(&mut self, items: &'a [WithItem<'a>], body: &'a [Stmt<'a>], is_async: bool) -> Result<()> {
        let Some((item, items)) = items.split_first() else { return self.statements(body) };
        let location = item.context_expr.location;
        let [raised, suppress, end] = self.labels();
        let (enter, exit) = match is_async {
            true => (SpecialMethod::AsyncEnter, SpecialMethod::AsyncExit),
            false => (SpecialMethod::Enter, SpecialMethod::Exit),
        };
        self.expression(item.context_expr)?;
        self.emit(location, Copy, 1);
        self.emit(location, LoadSpecial, exit as usize);
        self.swaps(location, &[2, 3]);
        self.emit(location, LoadSpecial, enter as usize);
        self.op(location, Call);
        if is_async {
            self.await_top(location, AFTER_ENTER);
        }
        self.jump(location, SetupWith, raised);
        self.open(location, Block::With { location, is_async })?;
        match item.optional_vars {
            Some(target) => self.expression(target)?,
            None => self.op(location, PopTop),
        }
        self.with(items, body, is_async)?;
        self.close();
        self.op(if is_async { location } else { NOWHERE }, PopBlock);
        self.exit_normally(location, is_async);
        self.jump(location, Jump, end);

        self.place(raised);
        let cleanup = self.begin_handling(location);
        self.op(location, WithExceptStart);
        if is_async {
            self.await_top(location, AFTER_EXIT);
        }
        self.op(NOWHERE, ToBool);
        self.jump(NOWHERE, PopJumpIfTrue, suppress);
        self.emit(NOWHERE, Reraise, 2);
        self.place(suppress);
        self.op(NOWHERE, PopTop);
        self.end_handling(NOWHERE);
        (0..3).for_each(|_| self.op(NOWHERE, PopTop));
        self.jump(NOWHERE, JumpNoInterrupt, end);
        self.restore_and_reraise(cleanup);

        self.place(end);
        Ok(())
    }
}
