//! Inlines generators and coroutines into the statement that resumes them.
//!
//! One that the unit makes itself stays its parts, and needs no object unless it escapes. Any other runs in its own frame.

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I16, I64};
use krait_bytecode::{Opcode, flags};
use krait_vm::frame::State as FrameState;
use krait_vm::generator::TRACKS_ORIGINS;
use krait_vm::register::Body;
use krait_vm::{Coroutine, Generator};

use super::prelude::*;
use super::slot_count;
use crate::runtime;

/// The statements that a generator may be resting on.
fn resting_places(program: &Program, points: u32) -> impl Iterator<Item = usize> {
    program
        .suspensions
        .iter()
        .take(32)
        .enumerate()
        .filter(move |(point, _)| points >> point & 1 != 0)
        .map(|(_, &index)| index)
}

impl Builder<'_> {
    /// Whether dropping a virtual generator needs no more than releasing its parts.
    pub fn closes_quietly(&self, value: &Val) -> bool {
        let Form::Generator { body, points } = value.form else { return true };
        // SAFETY: the unit keeps the body's code object.
        Program::of(unsafe { &*body }).is_some_and(|program| {
            let is_quiet = |index: usize| {
                program.statements[index].op == Op::MakeGenerator || program.statements[index].instr.y != 0
            };
            !program.code().has(flags::COROUTINE | flags::ASYNC_GENERATOR)
                && resting_places(program, points).all(is_quiet)
        })
    }

    /// Pops the innermost frame, and returns it as a virtual generator that rests on its current statement.
    fn pack(&mut self) -> Option<Val> {
        let (program, index) = (self.program(), self.state.top().index);
        let point = program.suspensions.iter().take(32).position(|&known| known == index)?;
        let mut parts = vec![self.constant(Word::small(index as i64))];
        for (_, value) in self.pop_frame().slots.into_iter().enumerate().filter(|(slot, _)| *slot != INSTANCE_SLOT) {
            let mut part = value.unwrap_or_else(|| self.constant(Word::EMPTY));
            part.fetch(&mut self.asm);
            parts.push(Val { home: Home::Stale, ..part });
        }
        Some(self.virtual_value(Form::Generator { body: program.body(), points: 1 << point }, parts))
    }

    pub fn make_generator(&mut self) -> Option<Flow> {
        if self.state.top().place == Place::Root {
            return None;
        }
        if self.program().code().has(flags::COROUTINE) {
            let tracks = self.asm.load_static(I8, TRACKS_ORIGINS.as_ptr());
            let is_plain = self.asm.equals(tracks, 0);
            self.guard_for(Reason::Planned, is_plain);
        }
        self.expect_plain_frame(Reason::Inspected);
        let generator = self.pack()?;
        self.set(self.statement().outputs[0], generator);
        Some(self.go_to(self.state.top().index + 1))
    }

    /// Whether a generator's statements can all be followed inline.
    fn can_resume(&self, body: &Body, link: Link) -> Option<&'static Program> {
        let program = self.inlinable(body, true)?;
        let gives_way = |index: &usize| {
            let statement = &program.statements[*index];
            let is_known = || program.suspensions.iter().take(32).any(|known| known == index);
            program.has_run(*index)
                && (statement.op == Op::Rule(Opcode::GetAnext)
                    || (statement.op == Op::Yield && (link == Link::Send || !is_known())))
        };
        (0..program.statements.len()).find(gives_way).is_none().then_some(program)
    }

    /// The program of a generator that can be resumed inline by the current statement.
    pub fn resumable(&mut self, generator: &Val, link: Link) -> Option<&'static Program> {
        if let Form::Generator { body, .. } = generator.form {
            // SAFETY: the unit keeps the body's code object.
            return self.can_resume(unsafe { &*body }, link);
        }
        let [case] = <[Case; 1]>::try_from(self.cases()).ok().filter(|[case]| case.how == How::Resume)?;
        self.keep(case.target.as_ref()?.code.as_obj());
        self.can_resume(case.target.as_ref()?.code.translated()?, link)
    }

    /// Resumes the generator or the coroutine that an input is. A later input, if there is one, is the value to send.
    pub fn resume(&mut self, input: usize, link: Link) -> Option<Flow> {
        let (mut generator, statement) = (self.input(input), self.statement());
        let class = [Generator::class(), Coroutine::class()]
            .into_iter()
            .find(|class| self.seen(input, &generator).only(Seen::of_class(class)))?;
        let value = Some(statement.inputs.len() - 1).filter(|&last| last > input);
        value.into_iter().for_each(|value| _ = self.input_word(value));
        let sent = if let Some(value) = value { self.input(value) } else { self.constant(NONE.word()) };
        let Some(program) = self.resumable(&generator, link) else {
            return self.is_trusted().then(|| self.resume_out(input, class, link, sent));
        };
        let is_plain = sent.facts.constant == Some(NONE.word());
        if !generator.is_virtual() || program.escapes.get() || link == Link::Step || !is_plain {
            let known = if let Form::Generator { points, .. } = generator.form { points } else { 0 };
            let seen = self
                .cases()
                .iter()
                .filter(|case| case.how == How::Resume)
                .fold(known, |all, case| all | case.detail as u32);
            self.instance_of(&mut generator, class);
            // One that has not started can be sent nothing but `None`.
            self.expect_resting(program, statement.inputs[input].register, if is_plain { seen } else { seen & !1 });
            let sent = value.map_or(sent, |value| self.take(value));
            let holder = self.hold_for_resumption(input, link);
            return Some(self.enter_real(program, holder, (link, After::Link), seen, sent));
        }
        self.drop_inputs();
        Some(self.resume_inline(program, statement.inputs[input].register, (link, After::Link), 0, sent))
    }

    /// Resumes the generator in a register. `points` are the suspensions that a real one may rest on.
    pub fn resume_inline(
        &mut self,
        program: &'static Program,
        register: u16,
        how: (Link, After),
        points: u32,
        sent: Val,
    ) -> Flow {
        let slot = FIRST_REGISTER + usize::from(register);
        let mut generator = self.peek(slot);
        let Form::Generator { points, .. } = generator.form else {
            self.expect_resting(program, register, points);
            return self.enter_real(program, register, how, points, sent);
        };
        let resting = self.word(&mut generator.parts[0]);
        self.state.top_mut().slots[slot] = Some(Val { form: Form::Running, ..self.fresh(Kind::Any, Hold::Free) });
        let starts = resting_places(program, points).map(|index| (index, Word::small(index as i64).0 as i64)).collect();
        self.enter(program, (Place::Unmade(register), self.top, how), resting, starts, sent, |_, index| {
            let used = FIRST_REGISTER + program.body().locals + usize::from(program.body().sites[index].depth);
            let part =
                |slot: usize| (slot < used && slot != INSTANCE_SLOT).then(|| generator.parts[slot.max(1)].clone());
            (0..slot_count(program.body())).map(part).collect()
        })
    }

    /// The frame of the generator in a register.
    fn frame_in(&mut self, register: u16) -> Value {
        let mut generator = self.peek(FIRST_REGISTER + usize::from(register));
        let object = self.word(&mut generator);
        self.asm.add(object, generator_frame().into())
    }

    /// Checks that the generator in a register rests on one of some suspensions.
    fn expect_resting(&mut self, program: &Program, register: u16, points: u32) {
        let base = self.frame_in(register);
        // With no flags, a frame that was created or is suspended has one of two values as its flags and state.
        let (status, ip) = (self.asm.load_as(I16, (base, FRAME_FLAGS)), self.asm.load(base, FRAME_IP));
        let lowered = self.asm.add(status, -(FrameState::Created as i64) << 8);
        let can_enter = self.asm.lacks(lowered, 0xfeff);
        self.guard(can_enter);
        let (exit, known) = (self.guard_exit(), self.asm.new_block());
        for index in resting_places(program, points) {
            let differs = self.asm.differs(ip, program.body().instr(index) as i64);
            self.asm.unless(differs, known, &[]);
        }
        self.asm.jump(exit, &[]);
        self.asm.block = known;
    }

    fn enter_real(
        &mut self,
        program: &'static Program,
        register: u16,
        how: (Link, After),
        points: u32,
        sent: Val,
    ) -> Flow {
        let base = self.frame_in(register);
        let ip = self.asm.load(base, FRAME_IP);
        self.set_state(base, FrameState::Running);
        let starts = resting_places(program, points).map(|index| (index, program.body().instr(index) as i64)).collect();
        self.enter(program, (Place::Generator(register), base, how), ip, starts, sent, |this, index| {
            this.slots_in_memory(program.body(), base, index)
        })
    }

    /// Leaves the generator in the register where the interpreter expects it.
    fn hold_for_resumption(&mut self, input: usize, link: Link) -> u16 {
        let statement = self.statement();
        if link != Link::Step {
            return statement.inputs[input].register;
        }
        let generator = self.take(input);
        self.drop_inputs();
        self.set(statement.instr.b + 1, generator);
        statement.instr.b + 1
    }

    /// Resumes a generator by a machine call.
    fn resume_out(&mut self, input: usize, class: &Type, link: Link, mut sent: Val) -> Flow {
        self.poll(true);
        let (mut generator, statement) = (self.input(input), self.statement());
        let (object, value) = (self.instance_of(&mut generator, class), self.word(&mut sent));
        let frame = self.asm.add(object, generator_frame().into());
        let least =
            if sent.facts.constant == Some(NONE.word()) { FrameState::Created } else { FrameState::Suspended } as i64;
        let state = self.asm.load_byte((frame, FRAME_STATE));
        let above = self.asm.add(state, -least);
        let can_enter = self.asm.compare(IntCC::UnsignedLessThan, above, FrameState::Finished as i64 - least);
        self.guard(can_enter);
        self.depth = self.depth.max(self.state.frames.len());
        let back = self.state.top().base;
        let mut result = self.escape(runtime::resume as _, |asm| {
            sent.alias().secure(asm);
            vec![frame, back, value]
        });
        let state = self.asm.load_byte((frame, FRAME_STATE));
        let has_returned = self.asm.equals(state, FrameState::Finished as i64);
        let returned = self.word(&mut result);
        self.fork(has_returned, |this| match (link, statement.target) {
            (Link::Loop, Some(target)) => {
                this.let_go(result.clone());
                this.go_to(target)
            }
            (_, Some(target)) => {
                this.finish(result.clone());
                this.go_to(target)
            }
            _ => {
                let stop = this.asm.call(runtime::stop_iteration as _, &[returned]);
                this.raise(stop, None)
            }
        });
        self.finish(result)
    }

    /// Makes a generator that rests on a statement, from the words of its parts.
    pub fn assemble_generator(&mut self, body: &Body, index: usize, parts: &[Value]) -> Value {
        let address = self.asm.address(body);
        let (object, frame) = (self.asm.call(objects::generator as _, &[address, parts[1]]), generator_frame());
        self.asm.store_constant(I64, body.instr(index) as i64, (object, frame + FRAME_IP));
        if Program::of(body).is_some_and(|program| program.statements[index].op != Op::MakeGenerator) {
            self.asm.store_constant(I8, FrameState::Suspended as i64, (object, frame + FRAME_STATE));
        }
        let used = FIRST_REGISTER..FIRST_REGISTER + body.locals + usize::from(body.sites[index].depth);
        used.for_each(|slot| self.asm.store(parts[slot], (object, frame + slot_offset(slot))));
        object
    }

    /// Goes on after each suspension that `selector` can stand for.
    fn enter(
        &mut self,
        program: &'static Program,
        (place, base, (link, after)): (Place, Value, (Link, After)),
        selector: Value,
        starts: Vec<(usize, i64)>,
        sent: Val,
        mut slots: impl FnMut(&mut Self, usize) -> Vec<Option<Val>>,
    ) -> Flow {
        self.depth = self.depth.max(self.state.frames.len());
        let mut start = |this: &mut Self, index: usize| {
            let (body, slots, end) = (program.body(), slots(this, index), this.state.top().end);
            this.state.frames.push(Frame {
                body,
                place,
                base,
                link,
                after,
                consumer: None,
                is_linked: false,
                index,
                previous: index,
                end,
                slots,
            });
            this.set(program.statements[index].instr.a, sent.clone());
            this.go_to(index + 1)
        };
        self.inline(|this| match starts.split_first() {
            Some((&(first, _), others)) => {
                for &(index, selected) in others {
                    let is_here = this.asm.equals(selector, selected);
                    this.fork(is_here, |this| start(this, index));
                }
                start(this, first);
            }
            None => _ = this.asm.ins().trap(cranelift_codegen::ir::TrapCode::unwrap_user(1)),
        })
    }

    pub fn yield_value(&mut self) -> Option<Flow> {
        let Frame { place, link, after, base, index, .. } = *self.state.top();
        if !(matches!(link, Link::Loop | Link::Step) || after == After::Consumed)
            || !self.program().suspensions.iter().take(32).any(|&known| known == index)
        {
            return None;
        }
        self.prepare_to_take(0);
        let (depth, input) = (self.state.frames.len() - 1, self.statement().inputs[0]);
        if let Place::Generator(_) = place {
            self.expect_plain_frame(Reason::Inspected);
            let yielded = input.owned.then_some(FIRST_REGISTER + usize::from(input.register));
            (0..self.state.top().slots.len())
                .filter(|&slot| Some(slot) != yielded)
                .for_each(|slot| self.flush(depth, slot));
        }
        let item = if after == After::Consumed { self.feed_consumer().map(|()| None)? } else { Some(self.take(0)) };
        if let Place::Unmade(register) = place {
            let generator = self.pack()?;
            self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)] = Some(generator);
        } else {
            self.save_position(depth, index);
            self.set_state(base, FrameState::Suspended);
            self.pop_frame();
        }
        if let (Link::Step, Place::Generator(register)) = (link, place) {
            let generator = self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)].take();
            generator.into_iter().for_each(|generator| self.let_go(generator));
        }
        let next = self.state.top().index + usize::from(item.is_some());
        item.into_iter().for_each(|item| self.set(self.statement().outputs[0], item));
        Some(self.go_to(next))
    }
}
