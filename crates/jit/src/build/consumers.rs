//! `sum`, `list` and `set` of a generator, as a loop within the statement that calls them.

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
        let yields_ints =
            |&index: &usize| !program.has_run(index) || program.feedback[index].borrow().seen[0].only(Seen::INT);
        let has_setbacks = program.suspensions.iter().any(|&index| program.feedback[index].borrow().setbacks > 0);
        if has_setbacks || (consumer == Consumer::Sum && !program.suspensions.iter().all(yields_ints)) {
            return None;
        }
        self.prepare_to_take(input);
        if !generator.is_virtual() || program.escapes.get() {
            self.exact::<krait_vm::Generator>(&mut generator);
        }
        let (generator, zero) = (self.take(input), self.asm.int(0));
        self.drop_inputs();
        let total = match consumer {
            Consumer::Sum => self.constant(Word::small(0)),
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
        let word = self.word(&mut total);
        match consumer {
            Consumer::Sum => {
                let term = self.int(&mut item);
                let doubled = self.asm.add(term, -1);
                let sum = self.asm.ins().sadd_overflow(word, doubled);
                let sum = self.checked(sum);
                self.state.frames[depth].slots[slot] = Some(self.int_value(sum));
            }
            Consumer::List => self.append_to(&mut total, 0),
            Consumer::Set => {
                let item = self.word(&mut item);
                self.attempt(attempts::add as _, &[word, item]);
            }
        }
        self.drop_inputs();
        Some(())
    }

    /// Ends the statement, whose generator has returned.
    pub fn end_consuming(&mut self) {
        let Some((total, generator)) = self.consumer_slots(self.state.frames.len() - 1) else { return };
        let result = self.peek(total);
        self.state.top_mut().slots[total] = None;
        self.state.top_mut().slots[generator].take().into_iter().for_each(|generator| self.let_go(generator));
        self.state.top_mut().consumer = None;
        self.set(self.statement().outputs[0], result);
    }
}
