//! Translates tests, jumps, loops, yields and returns.

use krait_bytecode::oparg::{Intrinsic1, resume as resume_arg};
use krait_bytecode::{Malformed, Opcode, flags};
use krait_object::types::singletons::NONE;

use super::flow::{NOWHERE, Op};
use super::{Mode, Patch, Translated, Translator};
use crate::frame::State;
use crate::register::{BRANCHES, CONSTANT_B, CONSTANT_C, Handler, IF_TRUE, Instr, OWNS_B, TO_LOCAL};
use crate::run::{branch, iteration, leave, probe, resume};
use crate::tiering::Arrival;

impl Translator<'_> {
    /// Folds in the `TO_BOOL`, `UNARY_NOT` and jump that follow a test, as far as they are there.
    /// Returns whether the outcome is inverted, and the jump.
    fn test_consumer(&mut self, is_bool: bool) -> (bool, Option<Op>) {
        let mut inverted = false;
        if is_bool {
            while self.accept(Opcode::ToBool).is_some()
                || self.accept(Opcode::UnaryNot).inspect(|_| inverted = !inverted).is_some()
            {}
        }
        (
            inverted,
            is_bool
                .then(|| self.accept(Opcode::PopJumpIfTrue).or_else(|| self.accept(Opcode::PopJumpIfFalse)))
                .flatten(),
        )
    }

    /// Emits a test of `operands` values. It jumps, or stores its outcome, according to `IF_TRUE`.
    fn emit_test(
        &mut self,
        operands: usize,
        (inverted, jump): (bool, Option<Op>),
        make: impl FnOnce(&mut Self) -> Instr,
        choose: fn(&Instr) -> Handler,
    ) {
        let Some(jump) = jump else {
            let instr = make(self);
            return self
                .emit_chosen(Instr { flags: instr.flags | if inverted { 0 } else { IF_TRUE }, ..instr }, choose);
        };
        self.flush_below(operands);
        let (mut instr, mut target) = (make(self), jump.target);
        let mut if_true = matches!(jump.opcode, Opcode::PopJumpIfTrue | Opcode::PopJumpIfNone) != inverted;
        // A test that only skips a jump is turned round, and takes that jump itself. A loop over an
        // iterator polls as it steps, so its back edge may be taken this way too.
        self.accept(Opcode::NotTaken);
        let polls =
            |op: &Op| op.opcode == Opcode::JumpBackward && self.ops[op.target as usize].opcode == Opcode::ForIter;
        if let Some(skipped) = self
            .upcoming(1)
            .filter(|op| (op.opcode == Opcode::JumpForward || polls(op)) && target as usize == self.consumed + 2)
        {
            (target, if_true) = (skipped.target, !if_true);
            self.consumed += 1;
            self.ops[self.consumed].opcode = Opcode::Nop;
        }
        instr.flags |= BRANCHES | if if_true { IF_TRUE } else { 0 };
        self.emit_jump(Instr { handler: choose(&instr), ..instr }, target);
    }

    /// Emits the step of the loop whose `FOR_ITER` is at `head`. The back edge has a copy of its own.
    fn emit_loop_step(&mut self, head: usize) -> Translated {
        let exit = self.ops[head].target as usize;
        if self.ops[exit].opcode != Opcode::EndFor {
            return Err(Malformed("a loop does not end in END_FOR"));
        }
        self.flush_below(0);
        let store = self
            .ops
            .get(head + 1)
            .filter(|op| op.opcode == Opcode::StoreFast && !op.is_target && self.mode != Mode::Probes);
        let local = store.map(|op| self.variable(op.arg)).transpose()?;
        let (body, current) = (head + 1 + usize::from(local.is_some()), std::mem::replace(&mut self.index, head));
        let (a, flags) = local.map_or((self.top(), 0), |local| (local, TO_LOCAL));
        self.patches.push(Patch::X(self.instrs.len()));
        self.emit_jump(
            Instr {
                a,
                b: self.top() - 1,
                flags,
                x: body as u64,
                ..Instr::new(if self.mode == Mode::Probes { probe::step_announced } else { iteration::step_slowly })
            },
            exit as u32,
        );
        self.index = current;
        if head == current {
            self.consumed = body - 1;
            if local.is_none() {
                self.push_owned();
            }
        }
        Ok(())
    }

    fn emit_yield(&mut self, state: State) -> Translated {
        if !self.code.has(flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) || !self.in_generator {
            return Err(Malformed("a yield is outside a generator"));
        }
        self.flush_below(1);
        let instr = self.unary(resume::yield_handler);
        let resumes = self.ops.get(self.consumed + 1).filter(|op| op.opcode == Opcode::Resume);
        let quiet = resumes.is_some_and(|op| op.arg & resume_arg::OUTSIDE_HANDLERS != 0);
        self.accept(Opcode::Resume);
        self.emit_suspension(Instr {
            c: state as u16,
            x: (state == State::Delegating && self.mode != Mode::Probes).into(),
            y: quiet.into(),
            ..instr
        });
        Ok(())
    }

    /// Emits an instruction that the frame rests on. Resuming with `None` goes on `n` instructions later.
    fn emit_suspension(&mut self, instr: Instr) {
        let discards = self.accept(Opcode::PopTop).is_some();
        self.emit(Instr { a: self.top(), n: 1 + u8::from(discards), ..instr });
        self.push_owned();
        if discards {
            self.discard_top();
        }
        if instr.c != State::Delegating as u16 {
            self.count_arrivals(self.consumed + 1, Arrival::Resume);
        }
    }

    pub(super) fn lower_control(&mut self, op: Op) -> Translated {
        use Opcode::*;
        match op.opcode {
            CompareOp if op.arg >> 5 > 5 => return Err(Malformed("a comparison does not exist")),
            CompareOp => {
                let (consumer, n) = (self.test_consumer(op.arg & 16 != 0), (op.arg >> 5 | (op.arg & 16) >> 1) as u8);
                self.emit_test(2, consumer, |this| Instr { n, ..this.binary(&[1]) }, branch::compare_handler);
            }
            IsOp | ContainsOp => {
                let (inverted, jump) = self.test_consumer(true);
                let choose = if op.opcode == IsOp { branch::identity_handler } else { branch::membership_handler };
                self.emit_test(2, (inverted != (op.arg != 0), jump), |this| this.binary(&[1]), choose);
            }
            ToBool | UnaryNot => {
                let (inverted, jump) = self.test_consumer(true);
                self.emit_test(
                    1,
                    (inverted != (op.opcode == UnaryNot), jump),
                    |this| this.unary(|_| Instr::UNCHOSEN.handler),
                    branch::truth_handler,
                );
            }
            PopJumpIfTrue | PopJumpIfFalse => self.emit_test(
                1,
                (false, Some(op)),
                |this| this.unary(|_| Instr::UNCHOSEN.handler),
                branch::truth_handler,
            ),
            PopJumpIfNone | PopJumpIfNotNone => {
                let make = |this: &mut Self| {
                    let instr = this.unary(|_| Instr::UNCHOSEN.handler);
                    Instr { flags: instr.flags | CONSTANT_C, x: NONE.word().0, ..instr }
                };
                self.emit_test(1, (false, Some(op)), make, branch::identity_handler);
            }
            JumpBackward
                if self.ops[op.target as usize].opcode == ForIter
                    && self.mode != Mode::Probes
                    && self.threshold.is_none() =>
            {
                self.emit_loop_step(op.target as usize)?
            }
            JumpForward | JumpBackward | JumpBackwardNoInterrupt => {
                self.flush_below(0);
                self.emit_jump(
                    Instr::new(if op.opcode == JumpBackward { branch::jump_back } else { branch::jump }),
                    op.target,
                );
            }
            ForIter => self.emit_loop_step(self.index)?,
            // Only an exhausted loop comes here, and it pushes nothing.
            EndFor
                if !self.ops[self.index.saturating_sub(1)].opcode.falls_through()
                    || self.ops[self.index.saturating_sub(1)].depth == NOWHERE =>
            {
                _ = self.stack.pop()
            }
            ReturnValue => {
                let ([b], constant) = self.pop_with_constant(Some(0));
                if !self.stack.is_empty() {
                    return Err(Malformed("a return leaves values on the stack"));
                }
                let flags = b.flag(OWNS_B) | constant.map_or(0, |_| CONSTANT_B);
                let instr = Instr {
                    b: b.register,
                    c: self.locals as u16,
                    flags,
                    x: constant.map_or(0, |word| word.0),
                    ..Instr::UNCHOSEN
                };
                self.emit(Instr { handler: leave::return_handler(&instr, self.in_generator), ..instr });
            }
            ReturnGenerator => {
                if self.ops[1..=self.index].iter().any(|op| op.is_target || op.catcher != 0)
                    || !self.stack.is_empty()
                    || self.in_generator
                {
                    return Err(Malformed("a generator is made after its code has begun"));
                }
                self.in_generator = true;
                self.emit_suspension(Instr::new(resume::make_generator));
            }
            YieldValue if self.ops[self.index.saturating_sub(1)].opcode == Send => {
                self.emit_yield(State::Delegating)?
            }
            YieldValue => self.emit_yield(State::Suspended)?,
            // An item is told from an await's value by the state of the frame, so it needs no wrapper.
            CallIntrinsic1 if op.arg == Intrinsic1::AsyncGenWrap as u32 => {}
            Send => {
                let next = self.ops.get(self.index + 1).filter(|next| next.opcode == YieldValue && !next.is_target);
                next.ok_or(Malformed("a SEND is not followed by its yield"))?;
                let handler = if self.mode == Mode::Probes { resume::send_slowly } else { resume::send };
                self.flush_below(1);
                let ([b], constant) = self.pop_with_constant(Some(0));
                let (flags, x) =
                    (b.flag(OWNS_B) | constant.map_or(0, |_| CONSTANT_B), constant.map_or(0, |word| word.0));
                self.emit_jump(Instr { a: self.top(), b: b.register, flags, x, ..Instr::new(handler) }, op.target);
                self.push_owned();
                self.count_arrivals(op.target as usize, Arrival::Resume);
            }
            EndSend => {
                self.swap(2);
                self.discard_top();
            }
            _ => return self.lower_uncommon(op),
        }
        Ok(())
    }
}
