//! The statements that are open around the current one, and the code that leaves them early.
//!
//! Invariant: `return`, `break` and `continue` undo each block they cross, innermost first, inline.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;

use super::unit::Label;
use super::{Generator, NOWHERE};
use crate::ast::{Location, Stmt};
use crate::error::bail;
use crate::{ErrorKind, Result, SyntaxError};

const MAX_BLOCKS: usize = 21;
/// `finally` blocks that leave early are copied into each other, which can grow exponentially.
const MAX_INSTRUCTIONS: usize = 1 << 26;

#[derive(Clone, Copy)]
pub(super) enum Block<'a> {
    Loop {
        start: Label,
        exit: Label,
        has_iterator: bool,
    },
    TryExcept,
    /// The protected part of a `try`, with its `finally` block.
    TryFinally(&'a [Stmt<'a>]),
    /// A `finally` block that an exception led to.
    FinallyAfterException,
    With {
        location: Location,
        is_async: bool,
    },
    /// An `except` block, with the name it binds.
    Handler(Option<&'a str>),
    GroupHandlers,
    /// A return value that waits on the stack while a `finally` block runs.
    PendingValue,
    /// Counts towards the limit, but leaves nothing to undo.
    Inert,
}

impl<'a> Generator<'a, '_> {
    pub(super) fn open(&mut self, location: Location, block: Block<'a>) -> Result<()> {
        if self.unit.blocks.len() >= MAX_BLOCKS {
            bail!(location, "too many statically nested blocks");
        }
        self.unit.blocks.push(block);
        Ok(())
    }

    pub(super) fn close(&mut self) {
        self.unit.blocks.pop();
    }

    pub(super) fn statements_in(&mut self, location: Location, block: Block<'a>, body: &'a [Stmt<'a>]) -> Result<()> {
        self.open(location, block)?;
        self.statements(body)?;
        self.close();
        Ok(())
    }

    /// Leaves every open block or, with `to_loop`, those inside the innermost loop, which it returns.
    pub(super) fn unwind(
        &mut self,
        location: &mut Location,
        keep_top: bool,
        to_loop: bool,
    ) -> Result<Option<Block<'a>>> {
        let block = match self.unit.blocks.last() {
            Some(Block::GroupHandlers) => {
                bail!(*location, "'break', 'continue' and 'return' cannot appear in an except* block")
            }
            Some(&found @ Block::Loop { .. }) if to_loop => return Ok(Some(found)),
            Some(&block) => block,
            None => return Ok(None),
        };
        if self.unit.instructions.len() > MAX_INSTRUCTIONS {
            return Err(SyntaxError::unplaced(ErrorKind::TooComplex, "Python source too complex to compile"));
        }
        self.close();
        self.leave(location, block, keep_top)?;
        let found = self.unwind(location, keep_top, to_loop)?;
        self.unit.blocks.push(block);
        Ok(found)
    }

    /// Undoes one block; `keep_top` keeps the top of the stack above whatever that pops.
    pub(super) fn leave(&mut self, location: &mut Location, block: Block<'a>, keep_top: bool) -> Result<()> {
        let at = *location;
        let surface = |generator: &mut Self| keep_top.then(|| generator.emit(at, Swap, 2));
        match block {
            Block::Loop { has_iterator: false, .. } | Block::GroupHandlers | Block::Inert => {}
            Block::Loop { .. } | Block::PendingValue => {
                surface(self);
                self.op(at, PopTop);
            }
            Block::TryExcept => self.op(at, PopBlock),
            Block::TryFinally(body) => {
                self.op(at, PopBlock);
                if keep_top { self.statements_in(at, Block::PendingValue, body) } else { self.statements(body) }?;
                *location = NOWHERE;
            }
            Block::FinallyAfterException => {
                surface(self);
                self.op(at, PopTop);
                surface(self);
                self.end_handling(at);
            }
            Block::With { location: at, is_async } => {
                self.op(at, PopBlock);
                if keep_top {
                    self.swaps(at, &[3, 2]);
                }
                self.exit_normally(at, is_async);
                *location = NOWHERE;
            }
            Block::Handler(name) => {
                if name.is_some() {
                    self.op(at, PopBlock);
                }
                surface(self);
                self.end_handling(at);
                self.unbind(at, name);
            }
        }
        Ok(())
    }

    pub(super) fn swaps(&mut self, location: Location, depths: &[usize]) {
        depths.iter().for_each(|&depth| self.emit(location, Swap, depth));
    }
}
