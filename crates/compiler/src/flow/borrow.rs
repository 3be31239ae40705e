//! Chooses the loads that may borrow a variable's reference.
//!
//! Invariant: a load borrows only if its value is consumed within the block, is not stored into a variable, and its
//! own variable is not overwritten meanwhile. Only blocks reached without an exception are considered.

use krait_bytecode::Opcode::*;

use super::graph::{Graph, Instruction, Real};

/// What is known of a stack item.
#[derive(Clone, Copy, Default)]
struct Item {
    /// The instruction that must own its reference if this item escapes.
    source: Option<usize>,
    variable: Option<u32>,
}

#[derive(Default)]
struct Simulation {
    stack: Vec<Item>,
    must_own: Vec<bool>,
}

impl Simulation {
    fn pop(&mut self) -> Item {
        self.stack.pop().unwrap_or_default()
    }

    fn discard(&mut self, count: usize) {
        self.stack.truncate(self.stack.len().saturating_sub(count));
    }

    fn push_results(&mut self, count: usize) {
        self.stack.resize(self.stack.len() + count, Item::default());
    }

    fn escape(&mut self, item: Item) {
        if let Some(source) = item.source {
            self.must_own[source] = true;
        }
    }

    fn load(&mut self, index: usize, variable: u32) {
        self.stack.push(Item { source: Some(index), variable: Some(variable) });
    }

    fn overwrite(&mut self, variable: u32) {
        for source in self.stack.iter().filter(|item| item.variable == Some(variable)).filter_map(|item| item.source) {
            self.must_own[source] = true;
        }
    }

    fn store(&mut self, variable: u32) {
        let value = self.pop();
        self.escape(value);
        self.overwrite(variable);
    }

    fn step(&mut self, index: usize, Instruction { op, arg, .. }: Instruction) {
        let Real(opcode) = op else { return };
        let (popped, pushed) = op.stack_use(arg);
        let reach = self.stack.len().checked_sub(arg as usize);
        match opcode {
            DeleteFast => self.overwrite(arg),
            LoadFast => self.load(index, arg),
            LoadFastAndClear => {
                self.overwrite(arg);
                self.load(index, arg);
            }
            LoadFastLoadFast => [arg >> 4, arg & 15].into_iter().for_each(|variable| self.load(index, variable)),
            StoreFast => self.store(arg),
            StoreFastLoadFast => {
                self.store(arg >> 4);
                self.load(index, arg & 15);
            }
            StoreFastStoreFast => [arg >> 4, arg & 15].into_iter().for_each(|variable| self.store(variable)),
            Copy => self.stack.push(reach.map_or(Item::default(), |at| self.stack[at])),
            Swap => {
                if let Some(at) = reach {
                    self.stack.swap(at, at + arg as usize - 1);
                }
            }
            // These leave their operands in place. CPython credits their result to the block's first instruction.
            FormatSimple | GetAnext | GetLen | GetYieldFromIter | ImportFrom | MatchKeys | MatchMapping
            | MatchSequence | WithExceptStart => {
                self.stack.extend((0..pushed - popped).map(|source| Item { source: Some(source), variable: None }));
            }
            DictMerge | DictUpdate | ListAppend | ListExtend | MapAdd | Reraise | SetAdd | SetUpdate => {
                self.discard(popped - pushed);
            }
            EndSend | SetFunctionAttribute => {
                let top = self.pop();
                self.discard(1);
                self.stack.push(top);
            }
            CheckExcMatch | Send => {
                self.discard(1);
                self.push_results(1);
            }
            ForIter => self.push_results(1),
            // The top operand may come back above the result, as `self`.
            LoadAttr | LoadSuperAttr | LoadSpecial | PushExcInfo => {
                let top = self.pop();
                self.discard(popped - 1);
                self.push_results(1);
                if pushed == 2 {
                    self.stack.push(top);
                }
            }
            _ => {
                self.discard(popped);
                self.push_results(pushed);
            }
        }
    }
}

impl Graph {
    pub fn borrow_locals(&mut self) {
        let mut simulation = Simulation::default();
        let mut seen = vec![false; self.blocks.len()];
        let mut pending = vec![0];
        while let Some(id) = pending.pop() {
            let block = &mut self[id];
            if std::mem::replace(&mut seen[id as usize], true) || block.instructions.is_empty() {
                continue;
            }
            pending.extend(block.fall_through_target());
            pending
                .extend(block.instructions.iter().rev().take(2).filter(|each| each.op.is_jump()).map(|each| each.arg));
            simulation.push_results(block.start_depth.unwrap_or(0));
            simulation.must_own.clear();
            simulation.must_own.resize(block.instructions.len(), false);
            for (index, &instruction) in block.instructions.iter().enumerate() {
                simulation.step(index, instruction);
            }
            while let Some(item) = simulation.stack.pop() {
                simulation.escape(item);
            }
            for (instruction, &must_own) in block.instructions.iter_mut().zip(&simulation.must_own) {
                match instruction.op {
                    Real(LoadFast) if !must_own => instruction.op = Real(LoadFastBorrow),
                    Real(LoadFastLoadFast) if !must_own => instruction.op = Real(LoadFastBorrowLoadFastBorrow),
                    _ => {}
                }
            }
        }
    }
}
