//! Inlines generators and coroutines into the statement that resumes them.
//!
//! One that the unit makes itself stays its parts, and needs no object unless it escapes. Any other runs in its own frame.

use cranelift_codegen::ir::types::{I8, I16};
use krait_bytecode::flags;
use krait_vm::frame::State as FrameState;
use krait_vm::generator::{self, TRACKS_ORIGINS};
use krait_vm::register::Body;

use super::prelude::*;
use super::slot_count;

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
            statement.op == Op::Yield
                && program.has_run(*index)
                && (link == Link::Send || !program.suspensions.iter().take(32).any(|known| known == index))
        };
        (0..program.statements.len()).find(gives_way).is_none().then_some(program)
    }

    /// Resumes the generator that an input is, with a value.
    pub fn resume(&mut self, input: usize, link: Link, sent: Val) -> Option<Flow> {
        let (mut generator, statement) = (self.input(input), self.statement());
        let (register, is_plain) = (statement.inputs[input].register, sent.facts.constant == Some(NONE.word()));
        if let Form::Generator { body, points } = generator.form
            // SAFETY: the unit keeps the body's code object.
            && let Some(program) = self.can_resume(unsafe { &*body }, link).filter(|program| !program.escapes.get() && link != Link::Step && is_plain)
        {
            let resting = self.word(&mut generator.parts[0]);
            self.drop_inputs();
            self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)] =
                Some(Val { form: Form::Running, ..self.fresh(Kind::Any, Hold::Free) });
            let starts = resting_places(program, points).map(|index| (index, index as i64 * 2 + 1)).collect();
            return Some(self.enter(
                program,
                (Place::Unmade(register), self.top, link),
                resting,
                starts,
                sent,
                |_, index| {
                    let used = FIRST_REGISTER + program.body().locals + usize::from(program.body().sites[index].depth);
                    let part = |slot: usize| {
                        (slot < used && slot != INSTANCE_SLOT).then(|| generator.parts[slot.max(1)].clone())
                    };
                    (0..slot_count(program.body())).map(part).collect()
                },
            ));
        }
        let [case] = <[Case; 1]>::try_from(self.cases()).ok().filter(|[case]| case.how == How::Resume)?;
        let code = &case.target.as_ref()?.code;
        let program = self.can_resume(code.translated()?, link)?;
        self.keep(code.as_obj());
        let object = self.instance_of(&mut generator, generator::class_for(code));
        let base = self.asm.add(object, generator_frame().into());
        let points: Vec<_> = resting_places(program, case.detail as u32)
            .filter(|&index| is_plain || program.statements[index].op == Op::Yield)
            .collect();
        // With no flags, a frame that was created or is suspended has one of these two as its flags and state.
        let (status, ip) = (self.asm.load_as(I16, (base, FRAME_FLAGS)), self.asm.load(base, FRAME_IP));
        let lowered = self.asm.add(status, -(FrameState::Created as i64) << 8);
        let can_enter = self.asm.lacks(lowered, 0xfeff);
        self.guard(can_enter);
        let (exit, known) = (self.guard_exit(), self.asm.new_block());
        for &index in &points {
            let differs = self.asm.differs(ip, program.body().instr(index) as i64);
            self.asm.unless(differs, known, &[]);
        }
        self.asm.jump(exit, &[]);
        self.asm.block = known;
        let (holder, sent) = self.hold_for_resumption(input, link, sent);
        self.set_state(base, FrameState::Running);
        let starts = points.iter().map(|&index| (index, program.body().instr(index) as i64)).collect();
        Some(self.enter(program, (Place::Generator(holder), base, link), ip, starts, sent, |this, index| {
            this.slots_in_memory(program.body(), base, index)
        }))
    }

    /// Takes the statement's inputs, and leaves the generator in the register where the interpreter expects it.
    fn hold_for_resumption(&mut self, input: usize, link: Link, sent: Val) -> (u16, Val) {
        let statement = self.statement();
        let last = statement.inputs.len() - 1;
        let sent = if last > input { self.take(last) } else { sent };
        if link != Link::Step {
            return (statement.inputs[input].register, sent);
        }
        let generator = self.take(input);
        self.drop_inputs();
        self.set(statement.instr.b + 1, generator);
        (statement.instr.b + 1, sent)
    }

    /// Goes on after each suspension that `selector` can stand for.
    fn enter(
        &mut self,
        program: &'static Program,
        (place, base, link): (Place, Value, Link),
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
                after: After::Link,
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
        let Frame { place, link, base, index, .. } = *self.state.top();
        if !matches!(link, Link::Loop | Link::Step)
            || !self.program().suspensions.iter().take(32).any(|&known| known == index)
        {
            return None;
        }
        self.prepare_to_take(0);
        let item = if let Place::Unmade(register) = place {
            let item = self.take(0);
            let generator = self.pack()?;
            self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)] = Some(generator);
            item
        } else {
            self.expect_plain_frame(Reason::Inspected);
            let (depth, input) = (self.state.frames.len() - 1, self.statement().inputs[0]);
            let yielded = input.owned.then_some(FIRST_REGISTER + usize::from(input.register));
            (0..self.state.top().slots.len())
                .filter(|&slot| Some(slot) != yielded)
                .for_each(|slot| self.flush(depth, slot));
            let item = self.take(0);
            self.save_position(depth, index);
            self.set_state(base, FrameState::Suspended);
            self.pop_frame();
            item
        };
        if let (Link::Step, Place::Generator(register)) = (link, place) {
            let generator = self.state.top_mut().slots[FIRST_REGISTER + usize::from(register)].take();
            generator.into_iter().for_each(|generator| self.let_go(generator));
        }
        self.set(self.statement().outputs[0], item);
        Some(self.go_to(self.state.top().index + 1))
    }

    pub fn send(&mut self) -> Option<Flow> {
        let sent = self.input(1);
        self.resume(0, Link::Send, sent)
    }
}
