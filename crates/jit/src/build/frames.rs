//! Writes frames out for Python code to see, and does statements in the interpreter's general way.
//!
//! An *escape* is a call that may run Python code. Every frame must then be linked, with its
//! locals in their slots. Value stacks stay where they are, since nothing can see a running one.

use cranelift_codegen::ir::types::{I8, I32, I64};
use krait_vm::frame::{State as FrameState, Status};

use super::prelude::*;
use crate::runtime;

impl Builder<'_> {
    /// Makes a slot hold its value's word, and own it.
    pub fn flush(&mut self, depth: usize, slot: usize) {
        let Some(Some(mut value)) = self.state.frames[depth].slots.get(slot).cloned() else { return };
        if !matches!(value.home, Home::Word(_)) {
            let (word, address) = (self.word(&mut value), (self.state.frames[depth].base, slot_offset(slot)));
            self.asm.store(word, address);
            value.home = Home::Word(address);
            self.state.exit = None;
        }
        self.state.exit.take_if(|_| matches!(value.hold, Hold::Borrowed { .. }));
        value.secure(&mut self.asm);
        self.state.frames[depth].slots[slot] = Some(value);
    }

    /// Flushes every slot of the innermost frame, whose value stack then outlasts the unit.
    pub fn flush_whole_frame(&mut self) {
        let depth = self.state.frames.len() - 1;
        (0..self.state.top().slots.len()).for_each(|slot| self.flush(depth, slot));
    }

    pub fn flush_visible(&mut self) {
        for depth in 0..self.state.frames.len() {
            if let (Place::Unmade(_), Some(program)) =
                (self.state.frames[depth].place, self.state.frames[depth].program())
            {
                program.escapes.set(true);
                self.must_restart = true;
            }
            self.state.frames[depth].visible().for_each(|slot| self.flush(depth, slot));
        }
    }

    pub fn save_position(&mut self, depth: usize, index: usize) {
        let frame = &self.state.frames[depth];
        self.asm.store_constant(I64, frame.body.instr(index) as i64, (frame.base, FRAME_IP));
    }

    /// Puts the frames below `count` on the thread's chain.
    pub fn link(&mut self, count: usize) {
        let first = self.state.frames.iter().take_while(|frame| frame.is_linked).count();
        if first >= count {
            return;
        }
        for depth in first..count {
            self.save_position(depth - 1, self.state.frames[depth - 1].index);
            let (back, Frame { body, base, link, place, .. }) =
                (self.state.frames[depth - 1].base, self.state.frames[depth].clone());
            self.asm.store(back, (base, FRAME_BACK));
            if let Place::Stack(_) = place {
                // SAFETY: a status is four plain bytes.
                let status = unsafe { std::mem::transmute::<Status, u32>(Status { link, ..Status::CALLED }) };
                self.asm.store_constant(I64, std::ptr::from_ref(body) as i64, (base, FRAME_BODY));
                self.asm.store_constant(I32, status.into(), (base, FRAME_STATUS));
            } else {
                self.asm.store_constant(I8, link as i64, (base, FRAME_LINK));
            }
            self.state.frames[depth].is_linked = true;
        }
        self.make_innermost(count - 1, first as i64 - count as i64, self.state.frames[first - 1].end);
        self.state.exit = None;
    }

    fn make_innermost(&mut self, depth: usize, calls: i64, old_end: i32) {
        let Frame { base, end, .. } = self.state.frames[depth];
        self.asm.store(base, (self.thread, THREAD_FRAME));
        self.asm.bump(I64, (self.thread, THREAD_CALLS_LEFT), calls);
        if end != old_end {
            let top = self.asm.add(self.top, end.into());
            self.asm.store(top, (self.thread, THREAD_TOP));
        }
    }

    /// Checks that the innermost frame can be popped here: nothing has asked for its object.
    pub fn expect_plain_frame(&mut self, reason: Reason) {
        if self.state.top().is_linked {
            let flags = self.asm.load_as(I8, (self.state.top().base, FRAME_FLAGS));
            let is_plain = self.asm.equals(flags, 0);
            self.guard_for(reason, is_plain);
        }
    }

    /// Removes the innermost frame, which is an inlined one, and returns it.
    pub fn pop_frame(&mut self) -> Frame {
        let frame = self.state.frames.remove(self.state.frames.len() - 1);
        if frame.is_linked {
            self.make_innermost(self.state.frames.len() - 1, 1, frame.end);
        }
        self.state.exit = None;
        frame
    }

    pub fn set_state(&mut self, frame: Value, state: FrameState) {
        self.asm.store_constant(I8, state as i64, (frame, FRAME_STATE));
    }

    /// `index` is the statement that the innermost frame is seen to be at.
    pub fn before_escape(&mut self, index: usize) {
        self.flush_visible();
        self.link(self.state.frames.len());
        self.save_position(self.state.frames.len() - 1, index);
        self.before_changes();
    }

    pub fn after_escape(&mut self) {
        self.state.each(|value| {
            if matches!(value.home, Home::Word(_)) {
                value.word = Ssa::None
            }
        });
        (self.state.is_uncertain, self.state.exit) = (true, None);
    }

    /// Calls a function that may run Python code, and returns the value of its outcome.
    pub fn escape(&mut self, function: *const (), arguments: impl FnOnce(&mut Asm) -> Vec<Value>) -> Val {
        self.before_escape(self.state.top().index);
        let arguments = arguments(&mut self.asm);
        let outcome = self.asm.call(function, &arguments);
        self.after_escape();
        self.unless_raised(outcome)
    }

    /// Does the current statement as the interpreter does, on operands in their slots.
    pub fn general(&mut self) -> Flow {
        let (statement, depth) = (self.statement(), self.state.frames.len() - 1);
        let Some(work) = statement.work else { return self.hand_over() };
        if matches!(statement.op, Op::Call | Op::Step | Op::Send | Op::Other | Op::Subscript | Op::LoadAttr) {
            self.poll(true);
        }
        let registers = statement.inputs.iter().filter(|input| input.constant.is_none());
        registers.clone().for_each(|input| self.flush(depth, FIRST_REGISTER + usize::from(input.register)));
        // The interpreter takes a local that is replaced to have no other reference in this frame.
        for &output in statement
            .outputs
            .iter()
            .filter(|&&output| usize::from(output) < self.state.top().body.locals)
            .collect::<Vec<_>>()
        {
            self.flush(depth, FIRST_REGISTER + usize::from(output));
            let replaced = self.state.top().slots[FIRST_REGISTER + usize::from(output)].as_ref().map(|value| value.id);
            self.state.each(|value| {
                if matches!(value.hold, Hold::Borrowed { anchor, .. } if Some(anchor) == replaced) {
                    value.secure(&mut self.asm)
                }
            });
        }
        self.flush_visible();
        for input in registers.filter(|input| input.owned) {
            self.state.top_mut().slots[FIRST_REGISTER + usize::from(input.register)] = None;
        }
        let Frame { body, base, index, .. } = *self.state.top();
        let next = self.escape(runtime::run_statement as _, |asm| {
            vec![asm.address(work as *const ()), asm.address(body.instr(index)), base]
        });
        let store_outputs = |this: &mut Self| {
            for slot in statement.outputs.iter().map(|&output| FIRST_REGISTER + usize::from(output)) {
                let value = Val { home: Home::Word((base, slot_offset(slot))), ..this.fresh(Kind::Any, Hold::Owned) };
                this.state.top_mut().slots.get_mut(slot).into_iter().for_each(|place| *place = Some(value.clone()));
            }
        };
        if statement.op != Op::Step {
            store_outputs(self);
        }
        if let Some(target) = statement.target.filter(|&target| target != index + 1) {
            let next = self.give_away(next);
            let jumps = self.asm.equals(next, body.instr(target) as i64);
            self.fork(jumps, |this| this.go_to(target));
        }
        if statement.op == Op::Step {
            store_outputs(self);
        }
        Flow::Next
    }

    /// Ends the block by giving the current statement to the interpreter.
    pub fn hand_over(&mut self) -> Flow {
        if self.state.frames.len() > 1 {
            return self.leave(Reason::Planned);
        }
        self.flush_whole_frame();
        let Frame { body, base, index, .. } = *self.state.top();
        let ip = self.asm.address(body.instr(index));
        self.asm.ins().return_(&[ip, base]);
        Flow::Done
    }
}
