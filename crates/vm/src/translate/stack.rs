//! The value stack during translation, where a load costs nothing until something needs it.
//!
//! Invariant: at a jump, at a jump's target and at a yield, every entry is owned by the register
//! of its own position. An entry that borrows another stack register lies above that register's owner.

use krait_object::value::Word;

use super::Translator;
use crate::register::{Instr, OWNS_B, Register, Site, Sources};
use crate::run::moves;
use crate::tiering::Role;

#[derive(Clone, Copy, PartialEq)]
pub enum Entry {
    /// After a `SWAP`, this may be another position's register.
    Owned(Register),
    Borrowed(Register),
    /// A constant that the code object keeps alive, or `EMPTY` for the null before a call's arguments.
    Constant(Word),
}

/// A register to read, and whether reading consumes it.
#[derive(Clone, Copy)]
pub struct Operand {
    pub register: Register,
    pub owned: bool,
}

impl Operand {
    pub fn flag(self, flag: u8) -> u8 {
        if self.owned { flag } else { 0 }
    }
}

impl Translator<'_> {
    pub fn register_at(&self, position: usize) -> Register {
        (self.locals + position) as Register
    }

    /// The register of the next value to be pushed.
    pub fn top(&self) -> Register {
        self.register_at(self.stack.len())
    }

    #[inline(always)]
    pub fn push_owned(&mut self) -> Register {
        let register = self.top();
        self.stack.push(Entry::Owned(register));
        register
    }

    pub fn peek(&self, depth: usize) -> Entry {
        self.stack[self.stack.len() - 1 - depth]
    }

    fn is_displaced(&self, position: usize) -> bool {
        matches!(self.stack[position], Entry::Owned(register) if register != self.register_at(position))
    }

    /// Makes sure that entries below the top `operands` lie in their own registers.
    #[inline(always)]
    pub fn settle_below(&mut self, operands: usize) {
        if self.displaced {
            self.put_back_below(operands);
        }
    }

    #[cold]
    fn put_back_below(&mut self, operands: usize) {
        self.displaced = (0..self.stack.len()).any(|position| self.is_displaced(position));
        let end = self.stack.len() - operands;
        if !self.displaced || !(0..end).any(|position| self.is_displaced(position)) {
            return;
        }
        for position in 0..self.stack.len() {
            let (Entry::Owned(from), true) = (self.stack[position], self.is_displaced(position)) else { continue };
            let to = self.register_at(position);
            self.emit_as(Role::Swap, Instr { a: to, b: from, ..Instr::new(moves::swap) });
            for entry in &mut self.stack {
                if let Entry::Owned(register) | Entry::Borrowed(register) = entry {
                    *register = if *register == from {
                        to
                    } else if *register == to {
                        from
                    } else {
                        *register
                    };
                }
            }
        }
        self.displaced = false;
    }

    /// Puts an entry's value in the register of its position.
    #[inline(always)]
    pub fn materialize(&mut self, position: usize) {
        if !matches!(self.stack[position], Entry::Owned(register) if register == self.register_at(position)) {
            self.move_home(position);
        }
    }

    fn move_home(&mut self, position: usize) {
        self.settle_below(0);
        let a = self.register_at(position);
        match std::mem::replace(&mut self.stack[position], Entry::Owned(a)) {
            Entry::Owned(_) => {}
            entry => self.emit_move(a, entry, false),
        }
    }

    pub fn emit_move(&mut self, a: Register, entry: Entry, to_local: bool) {
        let flags = if matches!(entry, Entry::Owned(_)) { OWNS_B } else { 0 };
        match entry {
            Entry::Constant(word) => self
                .emit_as(Role::Constant, Instr { a, x: word.0, ..Instr::new(moves::constant_handler(word, to_local)) }),
            Entry::Owned(b) | Entry::Borrowed(b) => {
                self.emit_as(Role::Copy, Instr { a, b, flags, ..Instr::new(moves::copy_handler(flags != 0, to_local)) })
            }
        }
    }

    pub fn materialize_range(&mut self, positions: std::ops::Range<usize>) {
        positions.for_each(|position| self.materialize(position));
    }

    pub fn materialize_top(&mut self, count: usize) {
        self.materialize_range(self.stack.len() - count..self.stack.len());
    }

    /// Materializes all but the top `operands`, before control can leave the straight line.
    pub fn flush_below(&mut self, operands: usize) {
        self.materialize_range(0..self.stack.len() - operands);
    }

    /// Materializes the entries below the top `operands` that borrow a register which is about to change.
    pub fn unborrow(&mut self, operands: usize, changes: impl Fn(Register) -> bool) {
        for position in 0..(self.stack.len() - operands).min(FOLDABLE) {
            if matches!(self.stack[position], Entry::Borrowed(register) if changes(register)) {
                self.materialize(position);
            }
        }
    }

    #[inline(always)]
    pub fn push(&mut self, entry: Entry) {
        self.stack.push(entry);
        if self.stack.len() > FOLDABLE {
            self.materialize_top(1);
        }
    }

    pub fn swap(&mut self, depth: usize) {
        let (first_stack_register, top) = (self.register_at(0), self.stack.len() - 1);
        self.unborrow(0, |register| register >= first_stack_register);
        if top >= FOLDABLE {
            self.materialize(top + 1 - depth);
        }
        self.stack.swap(top, top + 1 - depth);
        self.displaced = true;
    }

    /// Pops `N` operands into registers. The one at `constant`, if it is a constant, stays one.
    pub fn pop_with_constant<const N: usize>(&mut self, constant: Option<usize>) -> ([Operand; N], Option<Word>) {
        let start = self.stack.len() - N;
        self.settle_below(N);
        for index in (0..N).filter(|&index| Some(index) != constant) {
            if matches!(self.stack[start + index], Entry::Constant(_)) {
                self.materialize(start + index);
            }
        }
        let mut found = None;
        let operands = std::array::from_fn(|index| match self.stack[start + index] {
            Entry::Owned(register) => Operand { register, owned: true },
            Entry::Borrowed(register) => Operand { register, owned: false },
            Entry::Constant(word) => {
                found = Some(word);
                Operand { register: 0, owned: false }
            }
        });
        self.stack.truncate(start);
        (operands, found)
    }

    pub fn pop<const N: usize>(&mut self) -> [Operand; N] {
        self.pop_with_constant(None).0
    }

    /// Pops a run of operands. The first few stay borrowed if they are locals.
    pub fn pop_run(&mut self, count: usize) -> u64 {
        self.settle_below(0);
        let start = self.stack.len() - count;
        let mut instr = Instr::UNCHOSEN;
        for index in 0..count {
            match self.stack[start + index] {
                Entry::Borrowed(register) if index < Sources::MOST && usize::from(register) < self.locals => {
                    instr.sources_mut().registers[index] = register;
                    instr.sources_mut().borrowed |= 1 << index;
                }
                _ => {
                    self.materialize(start + index);
                    instr
                        .sources_mut()
                        .registers
                        .get_mut(index)
                        .into_iter()
                        .for_each(|place| *place = self.register_at(start + index));
                }
            }
        }
        self.stack.truncate(start);
        instr.x
    }

    /// The site of an instruction whose operands have been popped.
    pub fn site(&self) -> Site {
        let op = &self.ops[self.index];
        let folded = self
            .stack
            .iter()
            .take(FOLDABLE)
            .rev()
            .fold(0, |mask, entry| mask << 1 | u32::from(!matches!(entry, Entry::Owned(_))));
        Site { offset: op.offset, arg: op.arg, folded, depth: self.stack.len() as u16, catcher: op.catcher }
    }
}

/// A site has one bit for each of this many positions.
const FOLDABLE: usize = 32;
