//! Guards, and the blocks through which a unit leaves when one fails.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I32, I64};
use cranelift_codegen::isa::CallConv;
use krait_object::memory::release::postponed_flag;
use krait_object::state::poll;
use krait_vm::run::RAISED;
use krait_vm::tiering::DISTURBANCES;

use super::prelude::*;
use crate::runtime::{Exit, ExitFrame, Item, Source, preserving};

fn describe(value: &Val, saved: &mut Vec<Value>) -> Item {
    let mut save = |ssa| {
        saved.push(ssa);
        saved.len() as u16 - 1
    };
    let source = match (value.home, value.facts.constant, value.word, value.float) {
        (Home::Word(_), ..) => Source::Slot,
        (_, Some(word), ..) => Source::Constant(word),
        (Home::Float(_), ..) => Source::SlotFloat(value.id),
        (_, _, Ssa::Is(word), _) => Source::Saved(save(word)),
        (.., Ssa::Is(float)) => Source::SavedFloat(save(float), value.id),
        _ => Source::Parts(Box::new((value.form, value.parts.iter().map(|part| describe(part, saved)).collect()))),
    };
    Item { slot: 0, source, is_borrowed: matches!(value.hold, Hold::Borrowed { .. }) }
}

impl Builder<'_> {
    /// A block that leaves with the frames as they are now.
    pub fn exit(&mut self, reason: Reason, detail: Option<Value>) -> Block {
        let mut saved = Vec::new();
        let earlier = self.unit.exits.last().map_or(&[][..], |exit| &exit.frames);
        let describe_frame = |(depth, frame): (usize, &Frame)| {
            let values = frame
                .slots
                .iter()
                .zip(0..)
                .filter_map(|(value, slot)| Some(Item { slot, ..describe(value.as_ref()?, &mut saved) }));
            let items: Vec<_> = values.filter(|item| item.is_borrowed || item.source != Source::Slot).collect();
            let items = earlier
                .get(depth)
                .filter(|earlier| *earlier.items == *items)
                .map_or_else(|| items.into(), |earlier| earlier.items.clone());
            let Frame { body, place, link, after, consumer, is_linked, index, .. } = *frame;
            let described = ExitFrame { body, place, link, after, consumer, is_linked, index, items };
            earlier.get(depth).filter(|earlier| ***earlier == described).cloned().unwrap_or_else(|| described.into())
        };
        let frames = self.state.frames.iter().enumerate().map(describe_frame).collect();
        let dying = self.state.dying.iter().map(|value| describe(value, &mut saved)).collect();
        let exit = Box::new(Exit {
            unit: self.unit,
            reason,
            frames,
            dying,
            previous: self.state.top().previous,
            count: 0.into(),
        });
        let (block, leaving) = (self.asm.cold_block(), self.leaving);
        self.asm.within(block, |asm| {
            if !saved.is_empty() {
                asm.array(&saved);
            }
            let exit = asm.address::<Exit>(&*exit);
            asm.jump(leaving, &[exit, detail.unwrap_or(exit)]);
        });
        self.unit.exits.push(exit);
        block
    }

    /// The exit for a guard of the current statement.
    pub fn guard_exit(&mut self) -> Block {
        let exit = self.state.exit.unwrap_or_else(|| self.exit(Reason::Guard, None));
        *self.state.exit.insert(exit)
    }

    pub fn guard(&mut self, condition: Value) {
        let exit = self.guard_exit();
        self.asm.unless(condition, exit, &[]);
    }

    pub fn guard_for(&mut self, reason: Reason, condition: Value) {
        let exit = self.exit(reason, None);
        self.asm.unless(condition, exit, &[]);
    }

    pub fn guard_present(&mut self, word: Value) {
        let is_present = self.asm.differs(word, Word::EMPTY.0 as i64);
        self.guard(is_present);
    }

    /// Checks the result of an attempt, which may also have freed objects.
    pub fn guard_attempt(&mut self, result: Value) {
        self.guard_present(result);
        self.state.may_have_postponed = true;
        // Even a search of an instance's `__dict__` can move its attributes there.
        self.state.each(|value| value.facts.shape = None);
        self.state.loaded.iter_mut().for_each(|loaded| loaded.facts.shape = None);
    }

    /// Calls an attempt whose result the statement then owns.
    pub fn attempt(&mut self, function: *const (), arguments: &[Value]) -> Val {
        let result = self.asm.call(function, arguments);
        self.guard_attempt(result);
        self.value(result, Kind::Any, Hold::Owned)
    }

    /// Ends the block by raising at the current statement. `held` is released too.
    pub fn raise(&mut self, outcome: Value, held: Option<Val>) -> Flow {
        self.drop_inputs();
        held.into_iter().for_each(|held| self.let_go(held));
        let exit = self.exit(Reason::Raise, Some(outcome));
        self.asm.jump(exit, &[]);
        Flow::Done
    }

    pub fn raise_unless(&mut self, condition: Value, outcome: Value, held: Option<Val>) {
        let aside = self.asm.cold_block();
        self.asm.unless(condition, aside, &[]);
        let next = std::mem::replace(&mut self.asm.block, aside);
        self.aside(next, |this| this.raise(outcome, held));
    }

    /// The value of an outcome, which raises if it is an exception.
    pub fn unless_raised(&mut self, outcome: Value) -> Val {
        let tag = self.asm.ins().band_imm_u(outcome, 7);
        let is_value = self.asm.differs(tag, RAISED as i64);
        self.raise_unless(is_value, outcome, None);
        self.value(outcome, Kind::Any, Hold::Owned)
    }

    /// Ends the block by leaving.
    pub fn leave(&mut self, reason: Reason) -> Flow {
        let exit = self.exit(reason, None);
        self.asm.jump(exit, &[]);
        Flow::Done
    }

    /// Leaves if what the last statement did needs the interpreter's attention.
    pub fn check_flags(&mut self) {
        if self.state.is_uncertain {
            let now = self.asm.load_static(I32, DISTURBANCES.as_ptr());
            let is_undisturbed = self.asm.ins().icmp(IntCC::Equal, now, self.disturbances);
            self.guard(is_undisturbed);
        }
        if self.state.may_have_postponed {
            let flag = self.asm.load_static(I8, postponed_flag());
            let is_clear = self.asm.equals(flag, 0);
            self.guard(is_clear);
        }
        (self.state.is_uncertain, self.state.may_have_postponed) = (false, false);
    }

    /// Answers any request, at the head of a loop or before a call that uses the machine stack.
    pub fn poll(&mut self, is_call: bool) {
        let (pointer, mark) = (self.asm.ins().get_stack_pointer(I64), self.asm.load_static(I64, poll::mark_address()));
        let is_quiet = self.asm.ins().icmp(IntCC::UnsignedGreaterThanOrEqual, pointer, mark);
        let (exit, trampoline) = (self.exit(Reason::Poll, None), self.trampoline);
        self.asm.aside_unless(is_quiet, |asm| {
            let arguments = [asm.int(is_call.into()), asm.address(preserving::answer_poll as *const ())];
            asm.call_with(CallConv::PreserveAll, trampoline, &arguments, &[]);
            let (must_leave, answered) = (asm.load_static(I8, preserving::MUST_LEAVE.as_ptr()), asm.cold_block());
            asm.ins().brif(must_leave, exit, &[], answered, &[]);
            asm.block = answered;
        });
    }

    /// Under `-X jit=stress`: leaves at every few statements.
    pub fn stress(&mut self) {
        static mut STATEMENTS: u32 = 0;
        let counter = self.asm.address(&raw const STATEMENTS);
        let count = self.asm.bump(I32, (counter, 0), 1);
        let remainder = self.asm.ins().urem_imm_u(count, 23);
        self.guard_for(Reason::Planned, remainder);
    }
}
