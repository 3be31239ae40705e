//! Removes dead code and needless jumps, and gives the remaining jumps their final form.
//!
//! Invariant: a removed jump leaves a `NOP`, so that its line is still seen by a tracer.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;

use super::graph::{Graph, Instruction, Pseudo, Real};

/// The most instructions in an exit that is copied instead of jumped to.
const SMALL_EXIT: usize = 4;

impl Graph {
    /// Replaces a jump by a copy of its target, where that is a short exit or has no line of its own.
    pub fn inline_small_exits(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            self.each_block(|graph, id| {
                let Some(jump) = graph[id].jump().filter(|jump| jump.op.is_unconditional_jump()) else { return };
                let target = &graph[jump.arg];
                let lineless = !target.falls_through() && target.has_no_lines();
                if !(lineless || target.exits() && target.instructions.len() <= SMALL_EXIT) || jump.arg == id {
                    return;
                }
                let mut copy = target.instructions.clone();
                if let Some(last) = copy.last_mut().filter(|last| last.op == Pseudo(JumpNoInterrupt)) {
                    last.op = jump.op;
                }
                let block = &mut graph[id];
                block.instructions.last_mut().map(Instruction::erase);
                block.insert(block.instructions.len(), &copy);
                changed = true;
            });
        }
    }

    /// Counts each block's predecessors, and empties the blocks that have none.
    pub fn remove_unreachable(&mut self) {
        self.blocks.iter_mut().for_each(|block| block.predecessors = 0);
        let mut pending = vec![0];
        while let Some(id) = pending.pop() {
            let block = &mut self[id];
            block.predecessors += 1;
            if block.predecessors == 1 {
                pending.extend(block.fall_through_target());
                pending.extend(block.instructions.iter().filter(|each| each.op.has_target()).map(|each| each.arg));
            }
        }
        for block in self.blocks.iter_mut().filter(|block| block.predecessors == 0) {
            block.instructions.clear();
            block.is_handler = false;
        }
    }

    pub fn remove_redundant_nops_and_jumps(&mut self) {
        let mut changed = true;
        while changed {
            changed = self.remove_redundant_nops();
            self.each_block(|graph, id| {
                if let Some(jump) = graph[id].jump().filter(|jump| jump.op.is_unconditional_jump())
                    && graph.first_nonempty(Some(jump.arg)) == graph.first_nonempty(graph[id].next)
                {
                    graph[id].instructions.last_mut().map(Instruction::erase);
                    changed = true;
                }
            });
        }
    }

    /// Spells out the conditional jumps that keep their operand.
    pub fn expand_keeping_jumps(&mut self) {
        for block in &mut self.blocks {
            let Some(jump) = block.jump().filter(|last| matches!(last.op, Pseudo(JumpIfFalse | JumpIfTrue))) else {
                continue;
            };
            let popping = if jump.op == Pseudo(JumpIfTrue) { PopJumpIfTrue } else { PopJumpIfFalse };
            let last = block.instructions.len() - 1;
            block.instructions[last].op = Real(popping);
            block.insert(
                last,
                &[(Copy, 1), (ToBool, 0)].map(|(opcode, arg)| Instruction { op: Real(opcode), arg, ..jump }),
            );
        }
    }

    pub fn lower_pseudo_ops(&mut self) {
        for instruction in self.instructions_mut() {
            match instruction.op {
                Pseudo(LoadClosure) => instruction.op = Real(LoadFast),
                Pseudo(StoreFastMaybeNull) => instruction.op = Real(StoreFast),
                op if op.opens_handler() => instruction.erase(),
                _ => {}
            }
        }
        self.remove_redundant_nops_and_jumps();
    }

    /// Makes every conditional jump go forwards, and marks its other edge with `NOT_TAKEN`.
    pub fn normalize_branches(&mut self) {
        let mut passed = vec![false; self.blocks.len()];
        for id in self.layout().collect::<Vec<_>>() {
            passed[id as usize] = true;
            let Some(branch) = self[id].jump() else { continue };
            let opposite = match branch.op {
                Real(PopJumpIfTrue) => PopJumpIfFalse,
                Real(PopJumpIfFalse) => PopJumpIfTrue,
                Real(PopJumpIfNone) => PopJumpIfNotNone,
                Real(PopJumpIfNotNone) => PopJumpIfNone,
                _ => continue,
            };
            let not_taken = Instruction::new(NotTaken, 0, branch.location);
            match self[id].next {
                Some(next) if passed[branch.arg as usize] => {
                    let back =
                        self.insert_after(id, vec![not_taken, Instruction::new(Jump, branch.arg, branch.location)]);
                    self[back].start_depth = self[branch.arg].start_depth;
                    self[id].instructions.last_mut().into_iter().for_each(|last| last.set(opposite, next));
                }
                _ => self[id].append(not_taken),
            }
        }
    }
}
