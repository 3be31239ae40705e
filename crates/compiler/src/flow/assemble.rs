//! Encodes a finished graph as bytecode, a location table and an exception table.
//!
//! Invariant: a jump's size is settled starting from the index of its target as the argument. That decides, as in
//! CPython, the rare jump that fits both with and without a prefix.

use krait_bytecode::Opcode::{self, *};
use krait_bytecode::PseudoOpcode::Jump;
use krait_bytecode::{Code, Location, exception_table, location_table};

use super::graph::{BlockId, Graph, NEXT_LOCATION, Pseudo, Real};

/// The units from a `SEND` to its `END_SEND`, which is where `END_ASYNC_FOR` points.
const SEND_TO_END_SEND: u32 = 5;

struct Encoded {
    opcode: Opcode,
    arg: u32,
    /// The index of the instruction that a jump goes to.
    target: usize,
    location: Location,
    handler: BlockId,
    /// In two-byte units.
    offset: u32,
}

impl Encoded {
    fn prefixes(&self) -> u32 {
        (self.arg | 1).ilog2() / 8
    }

    fn size(&self) -> u32 {
        self.prefixes() + 1 + self.opcode.caches()
    }

    fn end(&self) -> u32 {
        self.offset + self.size()
    }
}

impl Graph {
    pub fn assemble(&self, code: &mut Code) {
        let mut starts = vec![0; self.blocks.len()];
        let mut count = 0;
        for id in self.layout() {
            starts[id as usize] = count;
            count += self[id].instructions.len();
        }
        let mut encoded = Vec::with_capacity(count);
        for instruction in self.layout().flat_map(|id| &self[id].instructions) {
            let target =
                if instruction.op.is_jump() { starts[instruction.arg as usize] } else { instruction.arg as usize };
            let arg = target as u32;
            let opcode = match instruction.op {
                Real(opcode) => opcode,
                Pseudo(_) if target > encoded.len() => JumpForward,
                Pseudo(Jump) => JumpBackward,
                Pseudo(_) => JumpBackwardNoInterrupt,
            };
            let (location, handler) = (instruction.location, instruction.handler);
            encoded.push(Encoded { opcode, arg, target, location, handler, offset: 0 });
        }
        settle_jumps(&mut encoded);
        let mut following = Location::NONE;
        for each in encoded.iter_mut().rev() {
            if each.location.line == NEXT_LOCATION.line {
                each.location =
                    if each.opcode.has_jump() || !each.opcode.falls_through() { Location::NONE } else { following };
            }
            following = each.location;
        }

        code.bytecode = vec![0; encoded.last().map_or(0, Encoded::end) as usize * 2];
        for each in &encoded {
            let units = code.bytecode[each.offset as usize * 2..].chunks_exact_mut(2);
            for (unit, byte) in units.zip((0..=each.prefixes()).rev()) {
                unit.copy_from_slice(&[
                    if byte == 0 { each.opcode } else { ExtendedArg } as u8,
                    (each.arg >> (8 * byte)) as u8,
                ]);
            }
        }
        let bytes = |run: &[Encoded]| 2 * run[0].offset..2 * run[run.len() - 1].end();
        let mut locations = location_table::Writer::new(code.first_line);
        for run in encoded.chunk_by(|a, b| a.location == b.location) {
            locations.push(run[0].location, bytes(run).len() as u32);
        }
        code.linetable = locations.finish();
        for run in encoded.chunk_by(|a, b| a.handler == b.handler).filter(|run| run[0].handler != 0) {
            let handler = &self[run[0].handler];
            let push_lasti = handler.wants_lasti;
            let depth = handler.start_depth.unwrap_or(0).saturating_sub(1 + usize::from(push_lasti)) as u32;
            let target = 2 * encoded[starts[run[0].handler as usize]].offset;
            let entry =
                exception_table::Entry { start: bytes(run).start, end: bytes(run).end, target, depth, push_lasti };
            exception_table::write(&mut code.exceptiontable, entry);
        }
    }
}

fn settle_jumps(encoded: &mut [Encoded]) {
    let mut resized = true;
    while std::mem::take(&mut resized) {
        let mut offset = 0;
        for each in encoded.iter_mut() {
            each.offset = offset;
            offset = each.end();
        }
        for index in 0..encoded.len() {
            if encoded[index].opcode.has_jump() {
                let target = encoded[encoded[index].target].offset;
                let jump = &mut encoded[index];
                let size = jump.size();
                jump.arg = jump.end().abs_diff(target + if jump.opcode == EndAsyncFor { SEND_TO_END_SEND } else { 0 });
                resized |= jump.size() != size;
            }
        }
    }
}
