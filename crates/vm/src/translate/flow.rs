//! Decodes and verifies bytecode: every jump lands on an instruction, and every instruction has
//! one stack depth, deep enough for its operands.

use krait_bytecode::{CodeView, Instruction, Malformed, Opcode, exception_table, instructions};

use crate::register::Catcher;
use crate::tiering::Arrival;

pub const NOWHERE: u32 = u32::MAX;

/// One bytecode instruction, with paired instructions split into their halves.
#[derive(Clone, Copy)]
pub struct Op {
    pub opcode: Opcode,
    pub is_target: bool,
    /// The counter that it needs, if there is a compiler.
    pub arrival: Option<Arrival>,
    /// As in `Site`.
    pub catcher: u16,
    pub arg: u32,
    pub offset: u32,
    /// The index of the instruction that it may jump to.
    pub target: u32,
    /// The stack depth before it, or `NOWHERE` if it cannot be reached.
    pub depth: u32,
}

pub struct Flow {
    pub ops: Vec<Op>,
    /// Their targets are indices into `ops`.
    pub catchers: Vec<Catcher>,
    pub deepest: usize,
    pub uses_namespace: bool,
}

/// The ops, whose targets are still offsets, and whether any uses a namespace.
fn decode(code: CodeView<'_>) -> Result<(Vec<Op>, bool), Malformed> {
    use Opcode::*;
    let (mut ops, mut uses_namespace) = (Vec::with_capacity(code.bytecode().len() / 3), false);
    for instruction in instructions(code.bytecode()) {
        let instruction = instruction?;
        let Instruction { opcode, arg, offset, .. } = instruction;
        let target = instruction.jump_target()?.filter(|_| opcode.branches()).unwrap_or(NOWHERE);
        let op = Op { opcode, is_target: false, arrival: None, catcher: 0, arg, offset, target, depth: NOWHERE };
        let (first, second) = match opcode {
            LoadFastLoadFast | LoadFastBorrowLoadFastBorrow => (LoadFast, LoadFast),
            StoreFastLoadFast => (StoreFast, LoadFast),
            StoreFastStoreFast => (StoreFast, StoreFast),
            _ => {
                uses_namespace |= matches!(opcode, LoadName | StoreName | DeleteName | LoadLocals | SetupAnnotations);
                ops.push(Op { opcode: if opcode == LoadFastBorrow { LoadFast } else { opcode }, ..op });
                continue;
            }
        };
        ops.extend([Op { opcode: first, arg: arg >> 4, ..op }, Op { opcode: second, arg: arg & 15, ..op }]);
    }
    Ok((ops, uses_namespace))
}

/// The op that a jump to an offset leads to. Jumps land on an instruction's prefix, where the one before it ends.
fn index_at(ops: &[Op], offset: u32) -> Result<u32, Malformed> {
    let index = ops.partition_point(|op| op.offset < offset);
    let start = ops[..index].last().map_or(0, |before| before.offset + 2 + 2 * before.opcode.caches());
    if start == offset && index < ops.len() {
        Ok(index as u32)
    } else {
        Err(Malformed("a jump misses its instruction"))
    }
}

fn resolve_jumps(ops: &mut [Op]) -> Result<(), Malformed> {
    for index in 0..ops.len() {
        if ops[index].target != NOWHERE {
            let target = index_at(ops, ops[index].target)?;
            ops[index].target = target;
            if ops[index].opcode == Opcode::JumpBackward {
                ops[target as usize].arrival = Some(Arrival::Loop);
            }
        }
    }
    Ok(())
}

fn assign_catchers(code: CodeView<'_>, ops: &mut [Op]) -> Result<Vec<Catcher>, Malformed> {
    let (mut catchers, mut next) = (Vec::new(), 0);
    for entry in exception_table::entries(code.exceptiontable()) {
        let entry = entry?;
        let target = ops.partition_point(|op| op.offset < entry.target);
        let depth = u16::try_from(entry.depth).map_err(|_| Malformed("a handler is too deep"))?;
        catchers.push(Catcher { target: target as u32, depth, pushes_position: entry.push_lasti });
        let number = u16::try_from(catchers.len()).map_err(|_| Malformed("it has more than 65,535 handled ranges"))?;
        while let Some(op) = ops.get_mut(next).filter(|op| op.offset < entry.end) {
            op.catcher = if op.offset >= entry.start { number } else { 0 };
            next += 1;
        }
    }
    Ok(catchers)
}

pub fn analyze(code: CodeView<'_>) -> Result<Flow, Malformed> {
    let (mut ops, uses_namespace) = decode(code)?;
    resolve_jumps(&mut ops)?;
    let catchers = assign_catchers(code, &mut ops)?;
    let (mut pending, mut deepest) = (vec![(0, 0)], 0);
    while let Some((mut index, mut depth)) = pending.pop() {
        ops.get_mut(index).ok_or(Malformed("a jump leaves the code"))?.is_target = true;
        let mut covered_by = 0;
        loop {
            let op = ops.get_mut(index).ok_or(Malformed("the code runs past its end"))?;
            match std::mem::replace(&mut op.depth, depth) {
                NOWHERE => {}
                known if known == depth => break,
                _ => return Err(Malformed("an instruction is reached with two stack depths")),
            }
            if std::mem::replace(&mut covered_by, op.catcher) != op.catcher && op.catcher != 0 {
                let catcher = catchers[usize::from(op.catcher) - 1];
                pending
                    .push((catcher.target as usize, u32::from(catcher.depth) + 1 + u32::from(catcher.pushes_position)));
            }
            let (popped, pushed) = op.opcode.stack_use(op.arg, false);
            let after = u64::from(depth).checked_sub(popped).ok_or(Malformed("the value stack underflows"))? + pushed;
            deepest = deepest.max(after).max(depth.into());
            depth = u16::try_from(after).map_err(|_| Malformed("its value stack is deeper than 65,535"))?.into();
            if op.target != NOWHERE {
                pending.push((op.target as usize, depth));
            }
            if !op.opcode.falls_through() {
                break;
            }
            index += 1;
        }
    }
    Ok(Flow { ops, catchers, deepest: deepest as usize, uses_namespace })
}
