//! Splits `co_code` into instructions.
//!
//! Invariant: an instruction that is yielded lies wholly inside the code, caches included, and an error ends the
//! iteration.

use crate::{Malformed, Opcode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    /// The offset of the first `EXTENDED_ARG` prefix, or `offset` without one. Jumps and handlers point here.
    pub start_offset: u32,
    /// The offset of the opcode itself, which is what `f_lasti` shows.
    pub offset: u32,
    pub opcode: Opcode,
    pub arg: u32,
    /// The offset just past the caches.
    pub next_offset: u32,
}

impl Instruction {
    /// The offset that the argument points at, or `None` if this is no jump. The caller checks that an instruction
    /// starts there.
    #[inline]
    pub fn jump_target(&self) -> Result<Option<u32>, Malformed> {
        if !self.opcode.has_jump() {
            return Ok(None);
        }
        let target = self.arg.checked_mul(2).and_then(|distance| {
            if self.opcode.jumps_backward() {
                self.next_offset.checked_sub(distance)
            } else {
                self.next_offset.checked_add(distance)
            }
        });
        target.map(Some).ok_or(Malformed("jump target out of range"))
    }
}

/// Decodes `code`, folding `EXTENDED_ARG` prefixes and skipping caches.
pub fn instructions(code: &[u8]) -> Instructions<'_> {
    Instructions { code, position: 0 }
}

#[derive(Clone, Debug)]
pub struct Instructions<'a> {
    code: &'a [u8],
    position: usize,
}

impl Instructions<'_> {
    #[inline(always)]
    fn decode(&self) -> Result<Instruction, Malformed> {
        const TRUNCATED: Malformed = Malformed("truncated instruction");
        let mut offset = self.position;
        let mut arg = 0u32;
        loop {
            let Some(&[number, low]) = self.code.get(offset..offset + 2) else { return Err(TRUNCATED) };
            let opcode = Opcode::from_u8(number).ok_or(Malformed("unknown opcode"))?;
            arg = arg.checked_mul(256).ok_or(Malformed("instruction argument too large"))? | u32::from(low);
            if opcode != Opcode::ExtendedArg {
                let next = offset + 2 + 2 * opcode.caches() as usize;
                let next_offset = u32::try_from(next).ok().filter(|_| next <= self.code.len()).ok_or(TRUNCATED)?;
                let start_offset = self.position as u32;
                return Ok(Instruction { start_offset, offset: offset as u32, opcode, arg, next_offset });
            }
            offset += 2;
        }
    }
}

impl Iterator for Instructions<'_> {
    type Item = Result<Instruction, Malformed>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.position >= self.code.len() {
            return None;
        }
        let decoded = self.decode();
        self.position = decoded.map_or(self.code.len(), |instruction| instruction.next_offset as usize);
        Some(decoded)
    }
}
