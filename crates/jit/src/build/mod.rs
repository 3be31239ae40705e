//! Builds a unit's IR, by running its statements on what is known of their values.
//!
//! Cranelift's IR is the only one: `state` holds the knowledge that a pass over an IR of our own
//! would have to find again, and each statement is optimised as it is built.

mod asm;
mod attributes;
mod builtins;
mod calls;
mod consumers;
mod containers;
mod dicts;
mod exits;
mod flow;
mod frames;
mod generators;
mod iteration;
mod joins;
mod numbers;
mod ownership;
mod real_iterators;
mod slices;
mod special;
mod state;
mod tests;
mod values;
mod variables;

mod prelude {
    pub use cranelift_codegen::ir::{Block, InstBuilder, Value};
    pub use krait_object::prelude::*;
    pub use krait_object::types::singletons::{FALSE, NONE, TRUE};
    pub use krait_object::value::Word;
    pub use krait_vm::frame::Link;

    pub use super::Builder;
    pub use super::asm::{Address, Asm};
    pub use super::flow::Flow;
    pub use super::state::*;
    pub use crate::layout::*;
    pub use crate::profile::{Case, How, Op, Program, REPLACED, Seen};
    pub use crate::runtime::objects::{self, Entries, Form};
    pub use crate::runtime::{After, Consumer, Place, Reason, attempts};
}

use cranelift_codegen::ir::Function;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I32, I64};
use krait_vm::register::Body;
use krait_vm::tiering::{Arrival, DISTURBANCES};
use prelude::*;

use crate::options::options;
use crate::profile::{Feedback, Statement};
use crate::runtime::{self, preserving};
use crate::tier::Unit;

/// The most statements that are built for a unit, those of discarded attempts included.
const MOST_WORK: usize = 20_000;
/// A unit that only hands over after fewer statements than this is not worth entering.
const LEAST_SIZE: usize = 5;

pub struct Builder<'a> {
    asm: Asm,
    state: State,
    unit: &'a mut Unit,
    root: &'static Program,
    /// The statement of the root that the unit starts at.
    start: usize,
    /// For each frame.
    waiting: Vec<flow::Waiting>,
    last_id: Id,
    /// Statements in the unit, and statements built in all.
    size: usize,
    work: usize,
    /// The most bytes and frames that the unit adds to the frame stack.
    extent: i32,
    depth: usize,
    has_wide_floats: bool,
    /// These are computed on entry: the thread, the top of its frame stack, the count of disturbances, and `preserving::call`.
    thread: Value,
    top: Value,
    disturbances: Value,
    trampoline: Value,
    /// The block that all exits end in.
    leaving: Block,
    must_restart: bool,
    failure: Option<&'static str>,
}

/// The unit that starts at a counter.
pub fn build(program: &'static Program, start: usize, unit: &mut Unit) -> Result<Function, &'static str> {
    loop {
        unit.exits.clear();
        if let Some(function) = attempt(program, start, unit)? {
            return Ok(function);
        }
    }
}

fn attempt(root: &'static Program, start: usize, unit: &mut Unit) -> Result<Option<Function>, &'static str> {
    let mut asm = Asm::new();
    let (entry, first, leaving) = (asm.block, asm.new_block(), asm.cold_block());
    let [ip, fp] = [(); 2].map(|()| asm.parameter(entry, I64));
    let thread = asm.load_static(I64, krait_object::state::current_address());
    let (top, disturbances, trampoline) =
        (asm.load(thread, THREAD_TOP), asm.load_static(I32, DISTURBANCES.as_ptr()), asm.int(0));
    asm.within(leaving, |asm| {
        let ([exit, detail], saved) = ([(); 2].map(|()| asm.parameter(leaving, I64)), asm.array(&[]));
        asm.return_through(runtime::leave as _, &[exit, fp, top, saved, detail]);
    });
    asm.block = first;
    let mut builder = Builder {
        asm,
        state: State::default(),
        unit,
        root,
        start,
        waiting: Vec::new(),
        last_id: NO_ID,
        size: 0,
        work: 0,
        extent: 0,
        depth: 0,
        has_wide_floats: root.has_wide_floats.get(),
        thread,
        top,
        disturbances,
        trampoline,
        leaving,
        must_restart: false,
        failure: None,
    };
    builder.inline(|builder| {
        let frame = builder.root_frame(fp);
        builder.state.frames.push(frame);
        builder.go_to(start);
    });
    let Builder { mut asm, extent, depth, size, must_restart, failure, .. } = builder;
    if let Some(reason) = failure
        .or((size < LEAST_SIZE && !options().eager && root.statements[start].op != Op::Counter(Arrival::Entry))
            .then_some("there is too little to compile"))
    {
        return Err(reason);
    }
    let address =
        if asm.has_floats { preserving::call_with_floats as *const () } else { preserving::call as *const () };
    let placeholder = asm.function.dfg.value_def(trampoline).unwrap_inst();
    asm.function.replace(placeholder).iconst(I64, address as i64);
    asm.block = entry;
    if depth > 0 {
        // Near the end of a chunk, or of the recursion limit, the interpreter goes on.
        let (decline, needed, end) = (asm.cold_block(), asm.add(top, extent.into()), asm.load(thread, THREAD_END));
        let has_room = asm.ins().icmp(IntCC::UnsignedLessThanOrEqual, needed, end);
        asm.unless(has_room, decline, &[]);
        let calls_left = asm.load(thread, THREAD_CALLS_LEFT);
        let may_call = asm.compare(IntCC::SignedGreaterThanOrEqual, calls_left, depth as i64);
        asm.unless(may_call, decline, &[]);
        asm.within(decline, |asm| {
            let next = asm.add(ip, size_of::<krait_vm::register::Instr>() as i64);
            asm.ins().return_(&[next, fp]);
        });
    }
    asm.jump(first, &[]);
    Ok((!must_restart).then_some(asm.function))
}

/// How many slots a frame has.
fn slot_count(body: &Body) -> usize {
    FIRST_REGISTER + (body.frame_size - size_of::<krait_vm::frame::Frame>()) / 8
}

impl Builder<'_> {
    /// The slots of a frame in memory that is at a statement: its function, its locals, and its value stack.
    fn slots_in_memory(&mut self, body: &Body, base: Value, index: usize) -> Vec<Option<Val>> {
        let used = FIRST_REGISTER + body.locals + usize::from(body.sites[index].depth);
        let slot = |slot| {
            let kind = if slot == FUNCTION_SLOT { Kind::of::<krait_vm::Function>() } else { Kind::Any };
            (slot < used && slot != INSTANCE_SLOT)
                .then(|| Val { home: Home::Word((base, slot_offset(slot))), ..self.fresh(kind, Hold::Owned) })
        };
        (0..slot_count(body)).map(slot).collect()
    }

    fn root_frame(&mut self, base: Value) -> Frame {
        let (body, index) = (self.root.body(), self.start);
        let mut slots = self.slots_in_memory(body, base, index);
        if let (Op::Counter(Arrival::Entry), Some(named)) = (self.root.statements[index].op, body.named) {
            for (slot, value) in
                slots.iter_mut().enumerate().take(FIRST_REGISTER + body.locals).skip(FIRST_REGISTER + named.all)
            {
                *value = Some(Val { home: Home::Word((base, slot_offset(slot))), ..self.constant(Word::EMPTY) });
            }
        }
        Frame {
            body,
            place: Place::Root,
            base,
            link: Link::Call,
            after: After::Link,
            consumer: None,
            is_linked: true,
            index,
            previous: index,
            end: 0,
            slots,
        }
    }

    fn give_up(&mut self, reason: &'static str) {
        self.failure.get_or_insert(reason);
    }

    fn has_stopped(&self) -> bool {
        self.failure.is_some() || self.must_restart
    }

    /// Of the innermost frame, which has one whenever its statements are built.
    fn program(&self) -> &'static Program {
        self.state.top().program().unwrap_or(self.root)
    }

    fn statement_at(&self, index: usize) -> &'static Statement {
        &self.program().statements[index]
    }

    fn statement(&self) -> &'static Statement {
        self.statement_at(self.state.top().index)
    }

    fn feedback(&self) -> std::cell::Ref<'static, Feedback> {
        self.program().feedback[self.state.top().index].borrow()
    }

    /// The cases of the current statement, unless they are of no use.
    fn cases(&self) -> Vec<Case> {
        let feedback = self.feedback();
        if feedback.is_varied || feedback.setbacks > 0 { Vec::new() } else { feedback.cases.clone() }
    }

    /// Whether the current statement may be done inline, or else by an attempt.
    fn is_trusted(&self) -> bool {
        self.feedback().setbacks == 0
    }

    fn may_attempt(&self) -> bool {
        let feedback = self.feedback();
        feedback.setbacks < 2 && !feedback.seen.iter().any(|seen| seen.has(Seen::CUSTOM))
    }

    fn build_statement(&mut self) -> Flow {
        (self.size, self.work) = (self.size + 1, self.work + 1);
        if self.work > MOST_WORK {
            self.give_up("it is too large");
        }
        if self.has_stopped() {
            return Flow::Done;
        }
        self.check_flags();
        let statement = self.statement();
        if !statement.needs_no_profile() && self.feedback().runs == 0 {
            return self.leave(Reason::Unreached);
        }
        if options().stress && !matches!(statement.op, Op::Counter(_)) {
            self.stress();
        }
        let special = match statement.op {
            Op::Counter(Arrival::Loop) => {
                self.poll(false);
                Some(Flow::Next)
            }
            Op::Counter(_) => Some(Flow::Next),
            Op::Jump => statement.target.map(|target| self.go_to(target)),
            Op::Move | Op::Swap | Op::Discard | Op::TakeLocal | Op::CheckBound => Some(self.move_value()),
            Op::MakeCell | Op::CopyClosure | Op::LoadCell | Op::StoreCell => Some(self.use_cell()),
            Op::LoadGlobal | Op::StoreGlobal => self.use_global(),
            Op::LoadAttr => self.load_attribute(),
            Op::LoadSuper => self.load_super(),
            Op::StoreAttr => self.store_attribute(),
            Op::Binary => self.operate(),
            Op::Negate => self.negate(),
            Op::Subscript => self.subscript(),
            Op::StoreSubscript => self.store_subscript(),
            Op::Compare | Op::Identity | Op::Membership | Op::Truth => self.test(),
            Op::BuildTuple | Op::BuildList => Some(self.build_sequence()),
            Op::Append => self.append(0, 1).map(|()| Flow::Next),
            Op::Unpack => self.unpack(),
            Op::GetIter => self.get_iterator(),
            Op::Step => self.step(),
            Op::Call => self.call(),
            Op::Return => Some(self.return_value()),
            Op::MakeGenerator => self.make_generator(),
            Op::Yield => self.yield_value(),
            Op::Send => self.resume(0, Link::Send),
            Op::Rule(opcode) => self.apply_rule(opcode),
            Op::Other | Op::Leave => None,
        };
        special.unwrap_or_else(|| self.general())
    }
}
