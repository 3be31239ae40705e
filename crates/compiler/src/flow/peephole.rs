//! Rewrites short runs of instructions, and threads jumps.
//!
//! Invariant: an instruction that goes away becomes a `NOP` with its location, so indices stay valid within a pass.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::Intrinsic1;

use super::constants::{ConstantPool, Folder};
use super::graph::{BlockId, Graph, Instruction, Pseudo, Real};
use crate::Arena;
use crate::ast::UnaryOperator;

/// The bit of `COMPARE_OP`'s argument that converts the result to `bool`.
const COMPARE_TO_BOOL: u32 = 16;

impl Graph {
    pub fn peephole<'a>(&mut self, arena: &'a Arena, pool: &mut ConstantPool<'a>) {
        self.each_block(|graph, id| {
            let code = &mut graph[id].instructions;
            for index in 0..code.len() {
                if !merge_with_next(&mut code[index..]) {
                    let next = code.get(index + 1).map(|next| next.op);
                    fold(Folder { arena, pool, code: &mut code[..=index] }, next);
                }
            }
            // A cycle of jumps would otherwise be followed for ever.
            for _ in 0..graph.blocks.len() {
                if !graph.thread_jump(id) {
                    break;
                }
            }
            let code = &mut graph[id].instructions;
            let mut index = 0;
            while index < code.len() {
                if code[index].op == Real(Swap) {
                    index += shorten_swaps(&mut code[index..]) - 1;
                    reorder_instead_of_swapping(code, index);
                }
                index += 1;
            }
        });
    }

    /// Sends the jump that ends the block one jump further, if it lands on another.
    fn thread_jump(&mut self, id: BlockId) -> bool {
        let Some(jump) = self[id].jump() else { return false };
        let Some(&onward) = self[jump.arg].instructions.first() else { return false };
        let after_target = self[jump.arg].next;
        let code = &mut self[id].instructions;
        let last = code.len() - 1;
        let op = match (jump.op, onward.op, after_target) {
            (Real(PopJumpIfFalse | PopJumpIfTrue | PopJumpIfNone | PopJumpIfNotNone), Pseudo(Jump), _)
            | (Pseudo(JumpIfFalse), Pseudo(Jump | JumpIfFalse), _)
            | (Pseudo(JumpIfTrue), Pseudo(Jump | JumpIfTrue), _)
            | (Pseudo(Jump | JumpNoInterrupt), Pseudo(JumpNoInterrupt), _) => jump.op,
            (Pseudo(Jump | JumpNoInterrupt), Pseudo(Jump), _) => onward.op,
            // The opposite test of the same value is sure to fall through.
            (Pseudo(JumpIfFalse), Pseudo(JumpIfTrue), Some(next))
            | (Pseudo(JumpIfTrue), Pseudo(JumpIfFalse), Some(next)) => {
                code[last].arg = next;
                return true;
            }
            _ => return false,
        };
        if onward.arg == jump.arg {
            return false;
        }
        code[last].erase();
        self[id].append(Instruction::new(op, onward.arg, onward.location));
        true
    }

    /// Removes each constant or copy that is popped at once.
    pub fn remove_discarded_loads(&mut self) {
        let mut changed = true;
        while std::mem::take(&mut changed) {
            let mut load: Option<(BlockId, usize)> = None;
            self.each_block(|graph, id| {
                graph.remove_redundant_nops_in(id);
                load = load.filter(|_| !graph[id].is_labelled);
                for index in 0..graph[id].instructions.len() {
                    let Instruction { op, arg, .. } = graph[id].instructions[index];
                    if let (Real(PopTop), Some((block, position))) = (op, load) {
                        graph[block].instructions[position].erase();
                        graph[id].instructions[index].erase();
                        changed = true;
                    }
                    load = matches!((op, arg), (Real(LoadConst | LoadSmallInt), _) | (Real(Copy), 1))
                        .then_some((id, index));
                }
            });
        }
    }
}

/// Rewrites the first two instructions of `code` as one, or as none, and returns whether it did.
fn merge_with_next(code: &mut [Instruction]) -> bool {
    let [first, second, ..] = code else { return false };
    let (Real(opcode), Real(next)) = (first.op, second.op) else { return false };
    let arg = first.arg;
    match (opcode, next) {
        (BuildTuple, UnpackSequence) if arg == second.arg && (1..=3).contains(&arg) => second.op = Real(Swap),
        (CompareOp, ToBool) => second.set(opcode, arg | COMPARE_TO_BOOL),
        (IsOp | ContainsOp | UnaryNot | ToBool, ToBool) => second.set(opcode, arg),
        (IsOp | ContainsOp, UnaryNot) => second.set(opcode, arg ^ 1),
        (UnaryNot, UnaryNot) => second.erase(),
        (StoreFast, StoreFast) if arg == second.arg && first.line() == second.line() => {
            first.set(PopTop, 0);
            return true;
        }
        (LoadGlobal, PushNull) if arg & 1 == 0 => {
            first.arg |= 1;
            second.erase();
            return true;
        }
        _ => return false,
    }
    first.erase();
    true
}

fn fold(mut folder: Folder, next: Option<super::Op>) -> Option<()> {
    let last = folder.code.last()?;
    let (Real(opcode), arg) = (last.op, last.arg) else { return None };
    let only_read = matches!(next, Some(Real(GetIter | ContainsOp)));
    match opcode {
        Swap if arg == 1 => folder.code.last_mut().map(Instruction::erase),
        BuildTuple => folder.tuple(arg as usize),
        BuildList | BuildSet => folder.display(only_read),
        ListAppend | SetAdd if only_read => folder.appended(),
        UnaryNot => folder.unary(UnaryOperator::Not),
        UnaryInvert => folder.unary(UnaryOperator::Invert),
        UnaryNegative => folder.unary(UnaryOperator::USub),
        BinaryOp => folder.binary(arg),
        CallIntrinsic1 => match Intrinsic1::from_arg(arg)? {
            Intrinsic1::UnaryPositive => folder.unary(UnaryOperator::UAdd),
            Intrinsic1::ListToTuple => folder
                .appended()
                .or_else(|| folder.code.last_mut().filter(|_| next == Some(Real(GetIter))).map(Instruction::erase)),
            _ => None,
        },
        _ => None,
    }
}

/// Replaces the run of swaps that opens `code` by the fewest with the same effect, and returns the run's length.
fn shorten_swaps(code: &mut [Instruction]) -> usize {
    let length = code.iter().take_while(|each| matches!(each.op, Real(Swap | Nop))).count();
    let run = &mut code[..length];
    let depths = || run.iter().filter(|each| each.op == Real(Swap)).map(|swap| swap.arg as usize);
    if depths().count() < 2 {
        return 1;
    }
    let mut permutation: Vec<_> = (0..depths().max().unwrap_or(0)).map(Some).collect();
    depths().for_each(|depth| permutation.swap(0, depth - 1));
    // Walking each cycle once, through the top of the stack, lists the swaps from last to first.
    let mut swaps = Vec::new();
    for start in 0..permutation.len() {
        if permutation[start].is_some_and(|source| source != start) {
            let cycle = std::iter::successors(Some(start), |&position| permutation[position].take());
            swaps.extend(cycle.filter(|&position| position != 0));
        }
    }
    let mut swaps = swaps.into_iter();
    for instruction in run.iter_mut().rev() {
        match swaps.next() {
            Some(position) => instruction.set(Swap, position as u32 + 1),
            None => instruction.erase(),
        }
    }
    length
}

/// Removes the swaps up to `last` that only decide the order of the stores and pops that follow.
fn reorder_instead_of_swapping(code: &mut [Instruction], last: usize) -> Option<()> {
    let stored =
        |each: &Instruction| matches!(each.op, Real(StoreFast) | Pseudo(StoreFastMaybeNull)).then_some(each.arg);
    let consumes = |each: &Instruction| each.op == Real(PopTop) || stored(each).is_some();
    for index in (0..=last).rev() {
        let swap = code[index];
        if swap.op == Real(Nop) || consumes(&swap) {
            continue;
        }
        (swap.op == Real(Swap)).then_some(())?;
        let first = (index + 1..code.len()).find(|&at| code[at].op != Real(Nop)).filter(|&at| consumes(&code[at]))?;
        let line = code[first].line();
        let mut consumers = (first + 1..code.len())
            .take_while(|&at| line < 0 || code[at].line() == line)
            .filter(|&at| code[at].op != Real(Nop))
            .take_while(|&at| consumes(&code[at]));
        let other = consumers.nth(swap.arg.checked_sub(2)? as usize)?;
        let conflicts = |at: usize, range: std::ops::Range<usize>| {
            stored(&code[at]).is_some_and(|slot| code[range].iter().any(|each| stored(each) == Some(slot)))
        };
        if conflicts(first, first + 1..other + 1) || conflicts(other, first..other) {
            return None;
        }
        code[index].erase();
        code.swap(first, other);
    }
    Some(())
}
