//! Optimises a scope's instructions as a control-flow graph, and assembles them.
//!
//! Invariant: the output is CPython's byte for byte, so both what each pass does and the order of the passes are
//! fixed. That includes what they leave undone, such as a `NOP` that belongs to no handler.

mod assemble;
mod borrow;
mod constants;
mod graph;
mod handlers;
mod jumps;
mod lines;
mod peephole;
mod variables;

use krait_bytecode::Code;

pub(crate) use constants::ConstantPool;
use graph::Graph;
pub(crate) use graph::{Instruction, NEXT_LOCATION, Op};
pub(crate) use variables::Slots;

use crate::constant::Constant;
use crate::{Arena, Result};

/// Fills in the bytecode, tables and stack size of `code`, and returns the constants that are still used.
///
/// A jump's argument in `instructions` is the index of the instruction it goes to.
pub(crate) fn optimize_and_assemble<'a>(
    arena: &'a Arena,
    instructions: &[Instruction],
    mut pool: ConstantPool<'a>,
    slots: &Slots,
    code: &mut Code,
) -> Result<Vec<Constant<'a>>> {
    let mut graph = Graph::new(instructions);
    graph.assign_handlers();
    graph.inline_small_exits();
    graph.remove_unreachable();
    graph.resolve_lines();
    graph.simplify_constant_uses(&mut pool);
    graph.peephole(arena, &mut pool);
    graph.remove_discarded_loads();
    graph.remove_unreachable();
    graph.remove_redundant_nops_and_jumps();
    let constants = graph.remove_unused_constants(pool);
    graph.check_unbound_locals(slots);
    graph.fuse_local_accesses();
    graph.move_cold_blocks_last();
    graph.resolve_lines();
    graph.expand_keeping_jumps();
    code.stacksize = graph.compute_depths()?;
    graph.insert_prologue(slots, code);
    graph.lower_pseudo_ops();
    graph.normalize_branches();
    graph.borrow_locals();
    graph.assemble(code);
    Ok(constants)
}
