//! Instructions in basic blocks, linked in the order in which they will be laid out.
//!
//! Invariant: block 0 is the entry, and a jump or an exit is the last instruction of its block. A block that is
//! emptied stays in the chain.

use krait_bytecode::Location;
use krait_bytecode::Opcode::{self, *};
use krait_bytecode::PseudoOpcode::{self, *};

pub(super) use Op::{Pseudo, Real};

/// Stands for the location of whichever instruction comes next.
pub(crate) const NEXT_LOCATION: Location = Location { line: -2, end_line: -2, column: -2, end_column: -2 };

pub(super) type BlockId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Real(Opcode),
    Pseudo(PseudoOpcode),
}

impl From<Opcode> for Op {
    fn from(opcode: Opcode) -> Self {
        Real(opcode)
    }
}

impl From<PseudoOpcode> for Op {
    fn from(opcode: PseudoOpcode) -> Self {
        Pseudo(opcode)
    }
}

impl Op {
    #[inline]
    pub(super) fn is_jump(self) -> bool {
        match self {
            Real(opcode) => opcode.has_jump(),
            Pseudo(opcode) => opcode.has_jump(),
        }
    }

    pub(super) fn is_unconditional_jump(self) -> bool {
        matches!(self, Pseudo(Jump | JumpNoInterrupt))
    }

    pub(super) fn is_exit(self) -> bool {
        matches!(self, Real(ReturnValue | RaiseVarargs | Reraise))
    }

    pub(super) fn opens_handler(self) -> bool {
        matches!(self, Pseudo(SetupFinally | SetupCleanup | SetupWith))
    }

    pub(crate) fn has_target(self) -> bool {
        self.is_jump() || self.opens_handler()
    }

    /// Items popped and pushed; opening a handler pushes only on the way to it.
    pub(super) fn stack_use(self, arg: u32) -> (usize, usize) {
        let (popped, pushed) = match self {
            Real(opcode) => opcode.nominal_stack_use(arg),
            Pseudo(opcode) => opcode.nominal_stack_use(arg),
        };
        (popped as usize, pushed as usize)
    }
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Instruction {
    pub op: Op,
    /// In a graph, this is the target block of an instruction that has one.
    pub arg: u32,
    pub location: Location,
    /// The block that handles exceptions raised here; the entry block, which is no handler, stands for none.
    pub(super) handler: BlockId,
}

impl Instruction {
    pub(crate) fn new(op: impl Into<Op>, arg: u32, location: Location) -> Self {
        Self { op: op.into(), arg, location, handler: 0 }
    }

    /// Changes the operation, and keeps the location and the handler.
    pub(super) fn set(&mut self, op: impl Into<Op>, arg: u32) {
        (self.op, self.arg) = (op.into(), arg);
    }

    pub(super) fn erase(&mut self) {
        self.set(Nop, 0);
    }

    pub(super) fn line(&self) -> i32 {
        self.location.line
    }
}

#[derive(Default)]
pub(super) struct Block {
    pub instructions: Vec<Instruction>,
    pub next: Option<BlockId>,
    /// Whether anything ever jumped here.
    pub is_labelled: bool,
    pub is_handler: bool,
    /// Whether this handler is given the offset of the raising instruction.
    pub wants_lasti: bool,
    pub predecessors: u32,
    pub start_depth: Option<usize>,
    /// The handlers of the positions past the end that were once in use, the nearest last. An instruction that is
    /// appended takes over its position's handler, as it does in CPython.
    vacated: Vec<BlockId>,
}

impl Block {
    pub fn truncate(&mut self, length: usize) {
        self.vacated.extend(self.instructions.drain(length..).rev().map(|instruction| instruction.handler));
    }

    pub fn append(&mut self, instruction: Instruction) {
        self.instructions.push(Instruction { handler: self.vacated.pop().unwrap_or(0), ..instruction });
    }

    /// Inserts instructions that keep their own handlers.
    pub fn insert(&mut self, index: usize, instructions: &[Instruction]) {
        self.vacated.truncate(self.vacated.len().saturating_sub(instructions.len()));
        self.instructions.splice(index..index, instructions.iter().copied());
    }

    pub fn falls_through(&self) -> bool {
        !self.instructions.last().is_some_and(|last| last.op.is_exit() || last.op.is_unconditional_jump())
    }

    pub fn exits(&self) -> bool {
        self.instructions.last().is_some_and(|last| last.op.is_exit())
    }

    pub fn has_no_lines(&self) -> bool {
        self.instructions.iter().all(|instruction| instruction.line() < 0)
    }

    /// The jump that ends the block.
    pub fn jump(&self) -> Option<Instruction> {
        self.instructions.last().copied().filter(|last| last.op.is_jump())
    }

    pub fn fall_through_target(&self) -> Option<BlockId> {
        self.next.filter(|_| self.falls_through())
    }

    /// The successors, apart from handlers.
    pub fn successors(&self) -> impl Iterator<Item = BlockId> + use<> {
        self.fall_through_target().into_iter().chain(self.jump().map(|jump| jump.arg))
    }
}

pub(super) struct Graph {
    pub blocks: Vec<Block>,
}

impl std::ops::Index<BlockId> for Graph {
    type Output = Block;

    fn index(&self, id: BlockId) -> &Block {
        &self.blocks[id as usize]
    }
}

impl std::ops::IndexMut<BlockId> for Graph {
    fn index_mut(&mut self, id: BlockId) -> &mut Block {
        &mut self.blocks[id as usize]
    }
}

impl Graph {
    pub fn new(instructions: &[Instruction]) -> Self {
        // First marks the targets, then holds the block that starts at each.
        let mut block_at = vec![0; instructions.len()];
        for instruction in instructions.iter().filter(|instruction| instruction.op.has_target()) {
            block_at[instruction.arg as usize] = 1;
        }
        let mut blocks = Vec::new();
        let mut start = 0;
        for (index, instruction) in instructions.iter().enumerate() {
            if instruction.op.is_jump() || instruction.op.is_exit() || block_at.get(index + 1) != Some(&0) {
                let id = blocks.len() as BlockId;
                blocks.push(Block {
                    instructions: instructions[start..=index].to_vec(),
                    next: (index + 1 < instructions.len()).then_some(id + 1),
                    is_labelled: std::mem::replace(&mut block_at[start], id) != 0,
                    ..Block::default()
                });
                start = index + 1;
            }
        }
        let mut graph = Self { blocks };
        for instruction in graph.instructions_mut().filter(|instruction| instruction.op.has_target()) {
            instruction.arg = block_at[instruction.arg as usize];
        }
        graph
    }

    /// Every instruction, in no particular order of blocks.
    pub fn instructions_mut(&mut self) -> impl Iterator<Item = &mut Instruction> {
        self.blocks.iter_mut().flat_map(|block| &mut block.instructions)
    }

    /// Visits the blocks in layout order, those inserted after the current one included.
    pub fn each_block(&mut self, mut visit: impl FnMut(&mut Self, BlockId)) {
        let mut current = Some(0);
        while let Some(id) = current {
            visit(self, id);
            current = self[id].next;
        }
    }

    pub fn layout(&self) -> impl Iterator<Item = BlockId> {
        std::iter::successors(Some(0), |&id| self[id].next)
    }

    pub fn first_nonempty(&self, start: Option<BlockId>) -> Option<BlockId> {
        std::iter::successors(start, |&id| self[id].next).find(|&id| !self[id].instructions.is_empty())
    }

    pub fn insert_after(&mut self, previous: BlockId, instructions: Vec<Instruction>) -> BlockId {
        let id = self.blocks.len() as BlockId;
        let next = self[previous].next.replace(id);
        self.blocks.push(Block { instructions, next, predecessors: 1, ..Block::default() });
        id
    }
}
