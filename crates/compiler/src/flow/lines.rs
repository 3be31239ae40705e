//! Gives locations to the instructions that the compiler made up, and drops the `NOP`s that mark no line.
//!
//! Invariant: every line that runs keeps at least one instruction on each path through it, and every exit has a line.

use krait_bytecode::Location;
use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::Jump;

use super::graph::{Block, BlockId, Graph, Instruction, Pseudo, Real};

/// Whether a traceback or a signal handler could see this block without a line.
fn needs_line(block: &Block) -> bool {
    let polls =
        |instruction: &Instruction| matches!(instruction.op, Real(Call | CallFunctionEx | Resume) | Pseudo(Jump));
    block.has_no_lines() && (block.exits() || block.instructions.iter().any(polls))
}

impl Graph {
    pub fn resolve_lines(&mut self) {
        self.each_block(Self::unshare_lineless_target);
        self.each_block(|graph, id| {
            if let (Some(last), Some(next)) = (graph[id].instructions.last(), graph[id].fall_through_target())
                && needs_line(&graph[next])
            {
                graph[next].instructions[0].location = last.location;
            }
        });
        self.each_block(Self::propagate_locations);
    }

    /// Gives a jump its own copy of a shared exit, so that the copy can take the jump's location.
    fn unshare_lineless_target(&mut self, id: BlockId) {
        let Some(jump) = self[id].jump() else { return };
        let Some(target) = self.first_nonempty(Some(jump.arg)) else { return };
        if self[target].predecessors > 1 && needs_line(&self[target]) {
            let mut instructions = self[target].instructions.clone();
            instructions[0].location = jump.location;
            let copy = self.insert_after(target, instructions);
            self[copy].is_labelled = true;
            self[target].predecessors -= 1;
            self[id].instructions.last_mut().into_iter().for_each(|last| last.arg = copy);
        }
    }

    fn propagate_locations(&mut self, id: BlockId) {
        let inherit = |instruction: &mut Instruction, location| {
            if instruction.line() == Location::NONE.line {
                instruction.location = location;
            }
            instruction.location
        };
        if self[id].instructions.is_empty() {
            return;
        }
        let last = self[id].instructions.iter_mut().fold(Location::NONE, |previous, each| inherit(each, previous));
        let mut target = self[id].jump().map(|jump| jump.arg);
        while let Some(empty) = target.filter(|&id| self[id].instructions.is_empty() && self[id].predecessors == 1) {
            target = self[empty].next;
        }
        for successor in self[id].fall_through_target().into_iter().chain(target) {
            if let Block { predecessors: 1, instructions, .. } = &mut self[successor]
                && let Some(first) = instructions.first_mut()
            {
                inherit(first, last);
            }
        }
    }

    /// Returns whether any were removed.
    pub fn remove_redundant_nops(&mut self) -> bool {
        let mut changed = false;
        self.each_block(|graph, id| changed |= graph.remove_redundant_nops_in(id));
        changed
    }

    pub fn remove_redundant_nops_in(&mut self, id: BlockId) -> bool {
        let Some(first_nop) = self[id].instructions.iter().position(|each| each.op == Real(Nop)) else { return false };
        let mut instructions = std::mem::take(&mut self[id].instructions);
        let mut kept = first_nop;
        for index in first_nop..instructions.len() {
            let current = instructions[index];
            let line = current.line();
            let redundant = current.op == Real(Nop)
                && match instructions[..kept].last().map(Instruction::line) {
                    previous if line < 0 || previous == Some(line) => true,
                    _ => match instructions.get_mut(index + 1) {
                        Some(next) if next.line() < 0 => {
                            next.location = current.location;
                            true
                        }
                        Some(next) => next.line() == line,
                        None => self.first_line_after(id) == Some(line),
                    },
                };
            if !redundant {
                instructions[kept] = current;
                kept += 1;
            }
        }
        let changed = kept < instructions.len();
        self[id].instructions = instructions;
        self[id].truncate(kept);
        changed
    }

    fn first_line_after(&self, id: BlockId) -> Option<i32> {
        let following = &self[self.first_nonempty(self[id].next)?].instructions;
        following.iter().find(|each| each.op != Real(Nop) || each.line() >= 0).map(Instruction::line)
    }
}
