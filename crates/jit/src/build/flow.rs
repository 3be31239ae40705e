//! The order in which statements are built: forwards, with each loop built until its head's state holds.
//!
//! An edge waits at the statement that it leads to. Each frame that is being inlined has its own waiting edges.

use std::collections::BTreeMap;

use krait_vm::tiering::Arrival;

use super::joins::{adopt_orphans, agree, vary, widen};
use super::prelude::*;

/// The most work in a loop whose first turn is built apart, so that the others know what it has checked.
const PEELED: usize = 70;

pub type Waiting = BTreeMap<usize, Vec<Edge>>;

/// What a statement leaves behind.
pub enum Flow {
    /// A block that goes on with the next statement.
    Next,
    Done,
}

impl Builder<'_> {
    fn move_to(&mut self, index: usize) {
        let frame = self.state.top_mut();
        frame.previous = std::mem::replace(&mut frame.index, index);
        self.settle();
    }

    /// Ends the block with an edge to a statement of the innermost frame.
    pub fn go_to(&mut self, index: usize) -> Flow {
        self.move_to(index);
        self.wait();
        Flow::Done
    }

    fn wait(&mut self) {
        self.check_flags();
        let (index, depth) = (self.state.top().index, self.state.frames.len() - 1);
        // A loop around the one that the unit starts in gets a unit of its own, if it is worth one.
        if depth == 0 && index < self.start && self.statement_at(self.start).op == Op::Counter(Arrival::Loop) {
            self.hand_over();
        } else {
            self.waiting[depth]
                .entry(index)
                .or_default()
                .push(Edge { block: self.asm.block, state: std::mem::take(&mut self.state) });
        }
    }

    /// Ends a block that a statement has left behind.
    pub fn conclude(&mut self, flow: Flow) -> Flow {
        if let Flow::Next = flow { self.go_to(self.state.top().index + 1) } else { flow }
    }

    /// Builds the side of a branch where the condition holds, and goes on with the other.
    pub fn fork(&mut self, condition: Value, build: impl FnOnce(&mut Self) -> Flow) {
        let other = self.asm.new_block();
        self.asm.unless(condition, other, &[]);
        self.aside(other, build);
    }

    /// Builds to the end of the current block, and goes on in another with the state as it is now.
    pub fn aside(&mut self, other: Block, build: impl FnOnce(&mut Self) -> Flow) {
        let state = self.state.clone();
        let flow = build(self);
        self.conclude(flow);
        (self.asm.block, self.state) = (other, state);
    }

    /// Builds a frame that `enter` pushes, and gives edges to start from.
    pub fn inline(&mut self, enter: impl FnOnce(&mut Self)) -> Flow {
        self.waiting.push(Waiting::new());
        enter(self);
        self.sweep(0..usize::MAX);
        self.waiting.pop();
        Flow::Done
    }

    fn waiting_here(&mut self) -> &mut Waiting {
        let last = self.waiting.len() - 1;
        &mut self.waiting[last]
    }

    /// Builds from the first edge in a range of statements, until none waits there.
    fn sweep(&mut self, range: std::ops::Range<usize>) {
        while let Some((&index, edges)) = self.waiting_here().range(range.clone()).next() {
            let end = edges[0].state.top().program().map_or(0, |program| program.loop_ends[index] as usize);
            if self.has_stopped() {
                return;
            } else if end != 0 {
                self.build_loop(index, end);
            } else if let Some(edges) = self.waiting_here().remove(&index) {
                self.merge(edges);
                self.run(range.end);
            }
        }
    }

    /// Builds statements in a line, as far as a branch or a place where edges meet.
    fn run(&mut self, end: usize) {
        while let Flow::Next = self.build_statement() {
            let next = self.state.top().index + 1;
            self.move_to(next);
            if next >= end || self.program().loop_ends[next] != 0 || self.waiting_here().contains_key(&next) {
                return self.wait();
            }
        }
    }

    /// Builds one turn from the current state, and returns the edges back to the head.
    fn build_turn(&mut self, head: usize, turn: &dyn Fn(&mut Self)) -> Vec<Edge> {
        turn(self);
        self.waiting_here().remove(&head).unwrap_or_default()
    }

    fn build_loop(&mut self, head: usize, end: usize) {
        // A generator can be resumed in the middle of a loop.
        self.sweep(head + 1..end);
        let Some(edges) = self.waiting_here().remove(&head) else { return };
        self.merge(edges);
        let is_peeled = self.loop_weight(self.program(), head + 1..end, 0) <= PEELED;
        self.repeat(head..end, is_peeled, &|this| {
            this.run(end);
            this.sweep(head + 1..end);
        });
    }

    /// Builds a loop over some statements, of which `turn` builds one turn.
    pub fn repeat(
        &mut self,
        std::ops::Range { start: head, end }: std::ops::Range<usize>,
        is_peeled: bool,
        turn: &dyn Fn(&mut Self),
    ) {
        if is_peeled {
            let edges = self.build_turn(head, turn);
            if edges.is_empty() {
                return;
            }
            self.merge(edges);
        }
        let mut shape = self.first_shape(head, end, is_peeled);
        let entry = Edge { block: self.asm.block, state: std::mem::take(&mut self.state) };
        while !self.has_stopped() {
            let (exits, size) = (self.unit.exits.len(), self.size);
            let block = self.begin(&shape);
            let edges = self.build_turn(head, turn);
            let mut wider = shape.clone();
            edges.iter().for_each(|edge| widen(&mut wider, &edge.state, true));
            if agree(&wider, &shape) {
                return [entry].into_iter().chain(edges).for_each(|edge| self.connect(edge, &shape, block));
            }
            (shape, self.size) = (wider, size);
            self.unit.exits.truncate(exits);
            self.discard_from(block);
        }
    }

    /// Forgets a block and all that were made after it.
    fn discard_from(&mut self, first: Block) {
        for waiting in &mut self.waiting {
            waiting.values_mut().for_each(|edges| edges.retain(|edge| edge.block < first));
            waiting.retain(|_, edges| !edges.is_empty());
        }
        let layout = &mut self.asm.function.layout;
        while let Some(last) = layout.last_block().filter(|&last| last >= first) {
            layout.remove_block_and_insts(last);
        }
    }

    /// A guess at the state of a loop's head, which spares some attempts.
    fn first_shape(&self, head: usize, end: usize, is_peeled: bool) -> State {
        let (mut shape, program) = (self.state.clone(), self.program());
        let ran = (head..end).filter(|&index| program.has_run(index) || program.statements[index].needs_no_profile());
        for statement in ran.map(|index| &program.statements[index]) {
            let assigned = statement.outputs.iter().filter(|&&register| usize::from(register) < program.body().locals);
            for slot in assigned.map(|&register| FIRST_REGISTER + usize::from(register)) {
                shape.top_mut().slots[slot].iter_mut().filter(|value| !value.is_virtual()).for_each(|value| {
                    vary(value);
                    if value.home != Home::Stale && !program.is_live(head, slot - FIRST_REGISTER) {
                        (value.word, value.float) = (Ssa::None, Ssa::None);
                    }
                });
            }
        }
        if let Some(step) = program.statements.get(head + 1).filter(|statement| statement.op == Op::Step) {
            shape.top_mut().slots[FIRST_REGISTER + usize::from(step.inputs[0].register)]
                .iter_mut()
                .for_each(vary_position);
        }
        if !is_peeled {
            shape.loaded.clear();
        }
        shape.each(|value| {
            value.facts = if is_peeled { value.facts } else { value.facts.lasting() };
            // Loading it again costs less than keeping a register for it.
            if matches!((value.home, value.word), (Home::Word(_), Ssa::Is(_))) {
                value.word = Ssa::None;
            }
        });
        adopt_orphans(&mut shape);
        shape
    }

    /// The work in a range of statements and in what they may inline. A loop among them counts as too much.
    fn loop_weight(&self, program: &Program, range: std::ops::Range<usize>, depth: usize) -> usize {
        let weigh = |index: usize| {
            let feedback = program.feedback[index].borrow();
            let callees = feedback
                .cases
                .iter()
                .filter_map(|case| Some((case.how, Program::of(case.target.as_ref()?.code.translated()?)?)));
            let inlined = callees.map(|(how, callee)| match how {
                _ if depth > 2 => PEELED,
                How::Resume => PEELED / 3 + callee.weight(0..callee.statements.len()),
                _ => self.loop_weight(callee, 0..callee.statements.len(), depth + 1),
            });
            let is_loop = program.loop_ends[index] != 0 && program.weight(index..program.loop_ends[index] as usize) > 0;
            usize::from(feedback.runs > 0) + inlined.sum::<usize>() + if is_loop { PEELED } else { 0 }
        };
        range
            .map(weigh)
            .try_fold(0, |total, weight| Some(total + weight).filter(|&total| total <= PEELED))
            .unwrap_or(PEELED + 1)
    }
}

fn vary_position(iterator: &mut Val) {
    use Form::*;
    match iterator.form {
        RangeIterator | ListIterator | TupleIterator | AsciiIterator | BytesIterator | Reversed | Enumerate => {
            vary(&mut iterator.parts[0])
        }
        DictIterator(_) => [0, 3].into_iter().for_each(|part| vary(&mut iterator.parts[part])),
        _ => {}
    }
    if matches!(iterator.form, Enumerate | Zip | Map) {
        iterator.parts.iter_mut().for_each(vary_position);
    }
}
