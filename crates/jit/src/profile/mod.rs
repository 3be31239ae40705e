//! What the tier knows of a body: its statements, its loops, and what each statement has seen.
//!
//! While a statement has been seen too seldom, a recorder stands in for its handler.

mod cases;
mod seen;
mod source;
mod statement;

use std::cell::{Cell, RefCell};
use std::rc::Rc;

pub use cases::{Case, Guard, How, Target};
use krait_object::prelude::*;
use krait_vm::Code;
use krait_vm::frame::{Frame, State};
use krait_vm::register::{Body, Handler, Instr, Next};
use krait_vm::tiering::Arrival;
pub use seen::Seen;
pub use source::Source;
pub use statement::{Input, Op, Statement, Work};

use crate::tier::Entry;

/// How often a statement is recorded.
const SAMPLES: u8 = 48;
const MORE_SAMPLES: u8 = 16;
/// The most instructions in a body that is compiled.
const LARGEST: usize = 4000;

#[derive(Clone, Default)]
pub struct Feedback {
    pub runs: u8,
    /// For each of the first inputs; then for the value that a store replaces.
    pub seen: [Seen; 5],
    pub cases: Vec<Case>,
    /// It has met something that no case describes, or too many cases.
    pub is_varied: bool,
    /// How often its guards have failed for a reason that the profile cannot show. Each makes it more general.
    pub setbacks: u8,
    /// How often the namespace that it uses has had a new version.
    pub renewals: u8,
    /// What it releases has had finalizers.
    pub finalizes: bool,
    /// The number of builds when it last saw something new.
    pub changed_at: u32,
}

pub const REPLACED: usize = 4;

pub struct Program {
    body: *const Body,
    pub statements: Box<[Statement]>,
    pub feedback: Box<[RefCell<Feedback>]>,
    /// For the head of a loop, the statement after its last. Zero for the others.
    pub loop_ends: Box<[u32]>,
    /// For each statement, which of the first registers may be read before they are written.
    live: Box<[u64]>,
    /// The statements that a generator can rest on, unless it is delegating.
    pub suspensions: Box<[usize]>,
    /// As a generator, it needs a real frame.
    pub escapes: Cell<bool>,
    /// Its frames have had objects, so inlining it is of no use.
    pub is_inspected: Cell<bool>,
    /// Its units have met floats that fit no word.
    pub has_wide_floats: Cell<bool>,
    refreshed_at: Cell<u32>,
    pub entries: RefCell<Vec<Rc<Entry>>>,
}

impl Program {
    /// The result lives as long as the body's code object.
    pub fn of<'a>(body: &Body) -> Option<&'a Self> {
        // SAFETY: a body never lets go of its program.
        body.compiled.get()?.downcast_ref::<Self>().map(|program| unsafe { &*std::ptr::from_ref(program) })
    }

    /// The program of a code object that has been translated. The first call starts its recording.
    pub fn start<'a>(code: &Ref<Code>) -> Option<&'a Self> {
        let body = code.translated().filter(|body| body.sites.len() <= LARGEST)?;
        if body.compiled.get().is_none() {
            let (pristine, roles) = krait_vm::translate::describe(code)?;
            let statements = roles.iter().enumerate().map(|(index, &role)| Statement::decode(&pristine, index, role));
            let program = Rc::new(Self::new(body, statements.collect()));
            program.arm();
            body.compiled.get_or_init(|| program);
        }
        Self::of(body)
    }

    fn new(body: &Body, statements: Box<[Statement]>) -> Self {
        let rests = |statement: &Statement| {
            statement.op == Op::MakeGenerator
                || (statement.op == Op::Yield && statement.instr.c != State::Delegating as u16)
        };
        Self {
            body,
            feedback: statements.iter().map(|_| RefCell::default()).collect(),
            loop_ends: loop_ends(&statements),
            live: liveness(&statements),
            suspensions: (0..statements.len()).filter(|&index| rests(&statements[index])).collect(),
            statements,
            escapes: Cell::default(),
            is_inspected: Cell::default(),
            has_wide_floats: Cell::default(),
            refreshed_at: Cell::new(crate::tier::builds()),
            entries: RefCell::default(),
        }
    }

    pub fn body<'a>(&self) -> &'a Body {
        // SAFETY: the body owns this program.
        unsafe { &*self.body }
    }

    pub fn code(&self) -> &Ref<Code> {
        code_of(self.body())
    }

    /// The name that a statement's argument selects.
    pub fn name(&self, statement: &Statement) -> &Ref<Str> {
        let index = if statement.op == Op::LoadSuper { statement.arg >> 2 } else { statement.arg };
        // SAFETY: the translator has checked the index, and names are strings.
        unsafe { self.code().names()[index as usize].cast_unchecked() }
    }

    pub fn is_live(&self, index: usize, register: usize) -> bool {
        register >= 64 || self.live[index] >> register & 1 != 0
    }

    pub fn has_run(&self, index: usize) -> bool {
        self.feedback[index].borrow().runs > 0
    }

    /// How many statements in a range have run.
    pub fn weight(&self, range: std::ops::Range<usize>) -> usize {
        range.filter(|&index| self.has_run(index)).count()
    }

    /// Sets a recorder on each statement that needs more samples.
    pub fn arm(&self) {
        for (index, statement) in self.statements.iter().enumerate() {
            if !statement.needs_no_profile() && self.feedback[index].borrow().runs < SAMPLES {
                self.body().displace(index, record);
            }
        }
    }

    /// Takes a few more samples of everything, since one new kind of value tends to bring others.
    pub fn refresh(&self) {
        if self.refreshed_at.replace(crate::tier::builds()) != crate::tier::builds() {
            self.feedback.iter().for_each(|feedback| {
                feedback
                    .try_borrow_mut()
                    .into_iter()
                    .for_each(|mut feedback| feedback.runs = feedback.runs.min(SAMPLES - MORE_SAMPLES))
            });
            self.arm();
        }
    }

    /// Records a statement that a frame is about to run, and says whether that showed anything new.
    pub unsafe fn observe(&self, index: usize, frame: &Frame) -> bool {
        let mut feedback = self.feedback[index].take();
        let before = (feedback.runs.min(1), feedback.seen, feedback.is_varied);
        feedback.runs = feedback.runs.saturating_add(1);
        let has_new_case = cases::observe(self, &self.statements[index], frame, &mut feedback);
        let is_new = has_new_case || before != (1, feedback.seen, feedback.is_varied);
        if is_new {
            feedback.changed_at = crate::tier::builds();
            // A callee is about to meet what its caller has.
            let callee = feedback.cases.last().and_then(|case| Self::of(case.target.as_ref()?.code.translated()?));
            callee.filter(|callee| before.0 == 1 && !std::ptr::eq(*callee, self)).into_iter().for_each(Self::refresh);
        }
        self.feedback[index].replace(feedback);
        is_new
    }
}

pub fn code_of(body: &Body) -> &Ref<Code> {
    // SAFETY: a body's owner is a code object.
    unsafe { Obj::borrow_word(&body.code).cast_unchecked() }
}

unsafe extern "C" fn record(ip: *mut Instr, fp: *mut Frame) -> Next {
    #[inline(never)]
    unsafe fn sample(ip: *mut Instr, frame: &Frame) -> Handler {
        let (body, index) = (frame.body(), frame.body().index_of(ip));
        let program = Program::of(body).inspect(|program| _ = program.observe(index, frame));
        if program.is_none_or(|program| program.feedback[index].borrow().runs >= SAMPLES) {
            body.restore(index);
        }
        body.own_handler(index)
    }
    sample(ip, &*fp)(ip, fp)
}

fn successors(statements: &[Statement], index: usize) -> impl Iterator<Item = usize> {
    let statement = &statements[index];
    statement
        .target
        .into_iter()
        .chain(statement.falls_through().then_some(index + 1))
        .filter(|&next| next < statements.len())
}

/// Jumps back from exception handlers, which lie at the end, make no loop longer.
fn loop_ends(statements: &[Statement]) -> Box<[u32]> {
    let (mut ends, mut reached, mut pending) = (vec![0; statements.len()], vec![false; statements.len()], vec![0]);
    while let Some(index) = pending.pop() {
        if !std::mem::replace(&mut reached[index], true) {
            pending.extend(successors(statements, index));
        }
    }
    for (index, statement) in statements.iter().enumerate() {
        if let Some(head) = statement.target.filter(|&head| head <= index && reached[head] == reached[index]) {
            ends[head] = if statements[head].op == Op::Counter(Arrival::Loop) { index as u32 + 1 } else { 0 };
        }
    }
    // A loop that starts inside another also ends inside it.
    for head in (0..ends.len()).rev() {
        ends[head] = (head..ends[head] as usize).map(|inner| ends[inner]).max().unwrap_or(0);
    }
    ends.into()
}

fn liveness(statements: &[Statement]) -> Box<[u64]> {
    let bit = |register: u16| 1u64.checked_shl(register.into()).unwrap_or(0);
    let (mut live, mut changed) = (vec![0; statements.len()], true);
    while std::mem::take(&mut changed) {
        for (index, statement) in statements.iter().enumerate().rev() {
            let after = successors(statements, index).fold(0, |all, next| all | live[next]);
            let written = statement.outputs.iter().fold(0, |all, &register| all | bit(register));
            let read = statement
                .inputs
                .iter()
                .filter(|input| input.constant.is_none())
                .fold(0, |all, input| all | bit(input.register));
            changed |= std::mem::replace(&mut live[index], after & !written | read) != after & !written | read;
        }
    }
    live.into()
}
