//! Works out which handler covers each instruction and how deep the stack is, and moves handlers out of line.
//!
//! Invariant: every path to a block arrives with the same open handlers and the same depth, so one visit is enough.

use krait_bytecode::Location;
use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::resume;

use super::graph::{BlockId, Graph, Instruction, Pseudo, Real};
use crate::{ErrorKind, Result, SyntaxError};

impl Graph {
    pub fn assign_handlers(&mut self) {
        // Open handlers form a tree: each has the one that was innermost when it was opened.
        let mut outer_handler = vec![0; self.blocks.len()];
        let mut seen = vec![false; self.blocks.len()];
        let mut pending: Vec<(BlockId, BlockId)> = vec![(0, 0)];
        while let Some((id, mut handler)) = pending.pop() {
            if std::mem::replace(&mut seen[id as usize], true) {
                continue;
            }
            let mut yield_is_outermost = false;
            for index in 0..self[id].instructions.len() {
                let instruction = &mut self[id].instructions[index];
                let Instruction { op, arg, .. } = *instruction;
                match op {
                    _ if op.opens_handler() => {
                        pending.push((arg, handler));
                        outer_handler[arg as usize] = std::mem::replace(&mut handler, arg);
                        self[arg].is_handler = true;
                        self[arg].wants_lasti = op != Pseudo(SetupFinally);
                        continue;
                    }
                    Pseudo(PopBlock) => {
                        handler = outer_handler[handler as usize];
                        instruction.erase();
                        continue;
                    }
                    Real(YieldValue) => yield_is_outermost = handler != 0 && outer_handler[handler as usize] == 0,
                    Real(Resume) if yield_is_outermost => instruction.arg |= resume::OUTSIDE_HANDLERS,
                    _ => {}
                }
                instruction.handler = handler;
            }
            pending.extend(self[id].successors().map(|successor| (successor, handler)));
        }
    }

    /// Records each block's starting depth, and returns the greatest depth of all, or one if that is more.
    pub fn compute_depths(&mut self) -> Result<u32> {
        let invalid = || SyntaxError::unplaced(ErrorKind::InvalidTree, "Invalid CFG, stack underflow");
        let mut deepest = 1;
        let mut pending = vec![(0, 0)];
        while let Some((id, mut depth)) = pending.pop() {
            if self[id].start_depth.is_some() {
                continue;
            }
            self[id].start_depth = Some(depth);
            deepest = deepest.max(depth);
            for &Instruction { op, arg, .. } in &self[id].instructions {
                let (popped, pushed) = op.stack_use(arg);
                let after = (depth + pushed).checked_sub(popped).ok_or_else(invalid)?;
                if op.has_target() && op != Real(EndAsyncFor) {
                    pending.push((arg, after));
                }
                if !op.opens_handler() {
                    depth = after;
                    deepest = deepest.max(depth);
                }
            }
            pending.extend(self[id].fall_through_target().map(|next| (next, depth)));
        }
        Ok(deepest as u32)
    }

    /// Marks the blocks reachable from `pending` without an exception, and without passing a block in `barrier`.
    fn reachable(&self, mut pending: Vec<BlockId>, barrier: &[bool]) -> Vec<bool> {
        let mut reached = vec![false; self.blocks.len()];
        while let Some(id) = pending.pop() {
            if barrier.get(id as usize) != Some(&true) && !std::mem::replace(&mut reached[id as usize], true) {
                pending.extend(self[id].successors());
            }
        }
        reached
    }

    /// Moves the blocks that only an exception leads to behind all others.
    pub fn move_cold_blocks_last(&mut self) {
        let handlers: Vec<_> = self.layout().filter(|&id| self[id].is_handler).collect();
        if handlers.is_empty() {
            return;
        }
        let warm = self.reachable(vec![0], &[]);
        let cold = self.reachable(handlers, &warm);
        for id in (0..cold.len() as BlockId).filter(|&id| cold[id as usize]) {
            if let Some(next) = self[id].fall_through_target().filter(|&next| warm[next as usize]) {
                self.insert_after(id, vec![Instruction::new(JumpNoInterrupt, next, Location::NONE)]);
            }
        }
        let mut order: Vec<_> = self.layout().collect();
        order.sort_by_key(|&id| cold.get(id as usize) != Some(&false));
        for (position, &id) in order.iter().enumerate() {
            self[id].next = order.get(position + 1).copied();
        }
        self.remove_redundant_nops_and_jumps();
    }
}
