//! Decodes and verifies bytecode: every jump lands on an instruction, and every instruction has
//! one stack depth, deep enough for its operands.

use krait_bytecode::{CodeView, Malformed, Opcode, exception_table, instructions};

use crate::register::Catcher;

pub const NOWHERE: u32 = u32::MAX;

/// One bytecode instruction, with paired instructions split into their halves.
#[derive(Clone, Copy)]
pub struct Op {
    pub opcode: Opcode,
    pub is_target: bool,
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
}

fn decode(code: CodeView<'_>) -> Result<Vec<Op>, Malformed> {
    use Opcode::*;
    let mut ops = Vec::with_capacity(code.bytecode().len() / 3);
    // Jumps land on an instruction's prefix, so each is found by where that starts.
    let mut starts = Vec::with_capacity(ops.capacity());
    for instruction in instructions(code.bytecode()) {
        let instruction = instruction?;
        let target = instruction.jump_target()?.filter(|_| instruction.opcode.branches()).unwrap_or(NOWHERE);
        let mut push = |opcode, arg| {
            ops.push(Op {
                opcode,
                is_target: false,
                catcher: 0,
                arg,
                offset: instruction.offset,
                target,
                depth: NOWHERE,
            });
            starts.push(instruction.start_offset);
        };
        let (first, second) = match instruction.opcode {
            LoadFastLoadFast | LoadFastBorrowLoadFastBorrow => (LoadFast, LoadFast),
            StoreFastLoadFast => (StoreFast, LoadFast),
            StoreFastStoreFast => (StoreFast, StoreFast),
            opcode => {
                push(if opcode == LoadFastBorrow { LoadFast } else { opcode }, instruction.arg);
                continue;
            }
        };
        push(first, instruction.arg >> 4);
        push(second, instruction.arg & 15);
    }
    for op in ops.iter_mut().filter(|op| op.target != NOWHERE) {
        op.target = index_at(&starts, op.target)?;
    }
    Ok(ops)
}

fn index_at(starts: &[u32], offset: u32) -> Result<u32, Malformed> {
    let index = starts.partition_point(|&start| start < offset);
    if starts.get(index) == Some(&offset) { Ok(index as u32) } else { Err(Malformed("a jump misses its instruction")) }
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
    let mut ops = decode(code)?;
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
    Ok(Flow { ops, catchers, deepest: deepest as usize })
}
