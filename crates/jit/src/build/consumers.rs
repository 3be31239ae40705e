//! `sum`, `list` and `set` of a generator, as a loop within the statement that calls them.

use cranelift_codegen::ir::condcodes::FloatCC;
use cranelift_codegen::ir::types::I64;
use krait_object::types::Set;

use super::prelude::*;

impl Builder<'_> {
    /// The slots of the total and of the generator.
    fn consumer_slots(&self, depth: usize) -> Option<(usize, usize)> {
        let frame = &self.state.frames[depth];
        let total = FIRST_REGISTER + usize::from(frame.program()?.statements[frame.index].instr.b);
        Some((total, total + 1))
    }

    pub fn consume(&mut self, consumer: Consumer, input: usize) -> Option<Flow> {
        let (statement, index, mut generator) = (self.statement(), self.state.top().index, self.input(input));
        let program =
            self.seen(input, &generator).only(Seen::GENERATOR).then(|| self.resumable(&generator, Link::Loop))??;
        let yields = |kinds: Seen| {
            let is_right =
                |&index: &usize| !program.has_run(index) || program.feedback[index].borrow().seen[0].only(kinds);
            program.suspensions.iter().all(is_right)
        };
        let has_setbacks = program.suspensions.iter().any(|&index| program.feedback[index].borrow().setbacks > 0);
        let consumer = match consumer {
            _ if has_setbacks => return None,
            Consumer::Sum if !yields(Seen::INT) => yields(Seen::ANY_FLOAT).then_some(Consumer::FloatSum)?,
            consumer => consumer,
        };
        self.prepare_to_take(input);
        if !generator.is_virtual() || program.escapes.get() {
            self.exact::<krait_vm::Generator>(&mut generator);
        }
        let (generator, zero) = (self.take(input), self.asm.int(0));
        self.drop_inputs();
        let total = match consumer {
            Consumer::Sum => self.constant(Word::small(0)),
            Consumer::FloatSum => {
                let [total, error] = [-0.0, 0.0].map(|start| self.asm.ins().f64const(start));
                let error = self.bare_float(error);
                self.set(statement.instr.b + 2, error);
                self.bare_float(total)
            }
            _ => {
                let (make, kind) = if consumer == Consumer::List {
                    (objects::list as *const (), Kind::of::<List>())
                } else {
                    (objects::set as _, Kind::of::<Set>())
                };
                let empty = self.asm.call(make, &[zero, zero]);
                self.value(empty, kind, Hold::Owned)
            }
        };
        self.set(statement.instr.b, total);
        self.set(statement.instr.b + 1, generator);
        self.state.top_mut().consumer = Some(consumer);
        self.state.top_mut().previous = index;
        self.settle();
        self.check_flags();
        let is_peeled = self.peek(FIRST_REGISTER + usize::from(statement.instr.b) + 1).is_virtual();
        self.repeat(index..index + 1, is_peeled, &|this| {
            this.poll(false);
            let sent = this.constant(NONE.word());
            this.resume_inline(program, statement.instr.b + 1, (Link::Native, After::Consumed), u32::MAX, sent);
        });
        Some(Flow::Done)
    }

    /// Gives the item that the innermost frame yields to its consumer. Only the frame's suspension may follow.
    pub fn feed_consumer(&mut self) -> Option<()> {
        let depth = self.state.frames.len() - 2;
        let (slot, consumer) = (self.consumer_slots(depth)?.0, self.state.frames[depth].consumer?);
        let (mut total, mut item) = (self.state.frames[depth].slots[slot].clone()?, self.input(0));
        match consumer {
            Consumer::FloatSum => {
                let mut error = self.state.frames[depth].slots[slot + 2].clone()?;
                let seen = self.seen(0, &item);
                let term = self.float(&mut item, if seen.only(Seen::ANY_FLOAT) { seen } else { return None }, false);
                let [sum, error] = [&mut total, &mut error].map(|value| value.read_float(&mut self.asm));
                for (slot, float) in [slot, slot + 2].into_iter().zip(self.add_with_error(sum, error, term)) {
                    self.state.frames[depth].slots[slot] = Some(self.bare_float(float));
                }
            }
            Consumer::Sum => {
                let (word, term) = (self.word(&mut total), self.int(&mut item));
                let doubled = self.asm.add(term, -1);
                let sum = self.asm.ins().sadd_overflow(word, doubled);
                let sum = self.checked(sum);
                self.state.frames[depth].slots[slot] = Some(self.int_value(sum));
            }
            Consumer::List => self.append_to(&mut total, 0),
            Consumer::Set => {
                let arguments = [self.word(&mut total), self.word(&mut item)];
                self.attempt(attempts::add as _, &arguments);
            }
        }
        self.drop_inputs();
        Some(())
    }

    /// A step of Neumaier's sum. Adding zero first turns the mark of an empty sum into zero.
    fn add_with_error(&mut self, sum: Value, error: Value, term: Value) -> [Value; 2] {
        let zero = self.asm.ins().f64const(0.0);
        let sum = self.asm.ins().fadd(sum, zero);
        let (total, sizes) = (self.asm.ins().fadd(sum, term), [sum, term].map(|float| self.asm.ins().fabs(float)));
        let [of_term, of_sum] = [(sum, term), (term, sum)].map(|(larger, smaller)| {
            let lost = self.asm.ins().fsub(larger, total);
            self.asm.ins().fadd(lost, smaller)
        });
        let sum_is_larger = self.asm.ins().fcmp(FloatCC::GreaterThanOrEqual, sizes[0], sizes[1]);
        let lost = self.asm.ins().select(sum_is_larger, of_term, of_sum);
        [total, self.asm.ins().fadd(error, lost)]
    }

    /// Ends the statement, whose generator has returned.
    pub fn end_consuming(&mut self) {
        let Some((total, generator)) = self.consumer_slots(self.state.frames.len() - 1) else { return };
        let mut result = self.peek(total);
        if self.state.top_mut().consumer.take() == Some(Consumer::FloatSum) {
            let floats = [result, self.peek(generator + 1)].map(|mut value| value.read_float(&mut self.asm));
            let bits = floats.map(|float| self.asm.reinterpret(I64, float));
            let word = self.asm.call(objects::float_sum as _, &bits);
            result = self.value(word, Kind::Any, Hold::Owned);
            self.state.top_mut().slots[generator + 1] = None;
        }
        self.state.top_mut().slots[total] = None;
        self.state.top_mut().slots[generator].take().into_iter().for_each(|generator| self.let_go(generator));
        self.set(self.statement().outputs[0], result);
    }
}
