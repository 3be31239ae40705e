//! The passes that concern a frame's variables: checks for unbound ones, fused accesses, and cells.
//!
//! Invariant: until the prologue is inserted, an instruction that uses a cell numbers it among the cells and free
//! variables alone; afterwards it uses the slot.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::{Code, Location, flags};

use super::graph::{BlockId, Graph, Instruction, Pseudo, Real};

/// Variables past this many are tracked within each block only.
const TRACKED_LOCALS: u32 = u64::BITS;

pub(crate) struct Slots {
    pub parameter_count: usize,
    pub local_count: usize,
    pub free_count: usize,
    /// The slot of each cell, then of each free variable.
    pub cell_slots: Vec<u32>,
}

/// Whether the variable is bound after the instruction, if the instruction settles that.
fn leaves_bound(instruction: &Instruction) -> Option<bool> {
    match instruction.op {
        Real(DeleteFast | LoadFastAndClear) | Pseudo(StoreFastMaybeNull) => Some(false),
        Real(StoreFast | LoadFast | LoadFastCheck) => Some(true),
        _ => None,
    }
}

impl Graph {
    /// Turns each load of a variable that may be unbound into `LOAD_FAST_CHECK`.
    pub fn check_unbound_locals(&mut self, slots: &Slots) {
        if slots.local_count == 0 {
            return;
        }
        let below = |count: usize| u64::MAX.checked_shl(count as u32).map_or(u64::MAX, |high| !high);
        let mut unbound_on_entry = vec![0; self.blocks.len()];
        unbound_on_entry[0] = below(slots.local_count) & !below(slots.parameter_count);
        let mut pending: Vec<BlockId> = (0..self.blocks.len() as BlockId).rev().collect();
        let mut is_pending = vec![true; self.blocks.len()];
        let mut bound_in_block = vec![None; slots.local_count.saturating_sub(TRACKED_LOCALS as usize)];
        let mut visit = 0;
        while let Some(id) = pending.pop() {
            is_pending[id as usize] = false;
            visit += 1;
            let mut unbound = unbound_on_entry[id as usize];
            let mut flow_to = |target: BlockId, unbound: u64| {
                let known = &mut unbound_on_entry[target as usize];
                if unbound & !*known != 0 && !std::mem::replace(&mut is_pending[target as usize], true) {
                    pending.push(target);
                }
                *known |= unbound;
            };
            for instruction in &mut self[id].instructions {
                if instruction.handler != 0 {
                    flow_to(instruction.handler, unbound);
                }
                let Some(bound) = leaves_bound(instruction) else { continue };
                let was_bound = if let Some(untracked) = instruction.arg.checked_sub(TRACKED_LOCALS) {
                    std::mem::replace(&mut bound_in_block[untracked as usize], bound.then_some(visit)) == Some(visit)
                } else {
                    let bit = 1 << instruction.arg;
                    let after = if bound { unbound & !bit } else { unbound | bit };
                    std::mem::replace(&mut unbound, after) & bit == 0
                };
                if !was_bound && instruction.op == Real(LoadFast) {
                    instruction.op = Real(LoadFastCheck);
                }
            }
            self[id].successors().for_each(|successor| flow_to(successor, unbound));
        }
    }

    /// Joins pairs of loads and stores on one line into superinstructions.
    pub fn fuse_local_accesses(&mut self) {
        for code in self.blocks.iter_mut().map(|block| &mut block.instructions) {
            for index in 1..code.len() {
                let (first, second) = (code[index - 1], code[index]);
                let fused = match (first.op, second.op) {
                    (Real(LoadFast), Real(LoadFast)) => LoadFastLoadFast,
                    (Real(StoreFast), Real(LoadFast)) => StoreFastLoadFast,
                    (Real(StoreFast), Real(StoreFast)) => StoreFastStoreFast,
                    _ => continue,
                };
                let one_line = first.line() < 0 || second.line() < 0 || first.line() == second.line();
                if one_line && first.arg < 16 && second.arg < 16 {
                    code[index - 1].set(fused, first.arg << 4 | second.arg);
                    code[index].erase();
                }
            }
        }
        self.remove_redundant_nops();
    }

    /// Inserts what runs before `RESUME`: copying the closure, making cells, and becoming a generator.
    pub fn insert_prologue(&mut self, slots: &Slots, code: &Code) {
        if !slots.cell_slots.is_empty() {
            for instruction in self.instructions_mut() {
                if let Real(MakeCell | LoadDeref | StoreDeref | DeleteDeref | LoadFromDictOrDeref)
                | Pseudo(LoadClosure) = instruction.op
                {
                    instruction.arg = slots.cell_slots[instruction.arg as usize];
                }
            }
        }
        let mut prologue = Vec::new();
        if slots.free_count > 0 {
            prologue.push(Instruction::new(CopyFreeVars, slots.free_count as u32, Location::NONE));
        }
        let mut cells = slots.cell_slots[..slots.cell_slots.len() - slots.free_count].to_vec();
        cells.sort_unstable();
        prologue.extend(cells.into_iter().map(|slot| Instruction::new(MakeCell, slot, Location::NONE)));
        if code.flags & (flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) != 0 {
            let line = code.first_line as i32;
            let location = Location { line, end_line: line, ..Location::NONE };
            prologue.extend([ReturnGenerator, PopTop].map(|opcode| Instruction::new(opcode, 0, location)));
        }
        self[0].insert(0, &prologue);
    }
}
