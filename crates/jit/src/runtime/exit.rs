//! Leaves machine code: makes the frames what the interpreter would have had, and learns from the reason.

use std::cell::Cell;
use std::rc::Rc;

use krait_builtins_containers::continue_sum;
use krait_object::memory::release;
use krait_object::prelude::*;
use krait_object::types::Set;
use krait_object::value::Word;
use krait_vm::frame::{Frame, Link, State, Status, stack};
use krait_vm::register::{Body, Next, Register};
use krait_vm::run::context::Cx;
use krait_vm::run::unwind::raise_in;
use krait_vm::run::{RAISED, answer_requests, finish};
use krait_vm::{generator, tracing};

use super::objects::{self, Form};
use crate::layout::{FUNCTION_SLOT, slot_offset};
use crate::options::options;
use crate::profile::{Input, Op, Program};
use crate::tier::{self, Unit};

/// Failures that the profile does not explain, before a statement is made more general.
const TOLERANCE: u32 = 8;

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Reason {
    /// A guard failed, a finalizer is waiting, or something has reached into the frames.
    Guard,
    /// The statement had never run.
    Unreached,
    /// A float fits no word.
    WideFloat,
    /// An inlined frame has an object.
    Inspected,
    Poll,
    Raise,
    /// The interpreter was always meant to go on here.
    Planned,
}

#[derive(PartialEq)]
pub enum Source {
    /// The slot itself holds the word, or the bits of the float. Floats with one id become one object.
    Slot,
    SlotFloat(u32),
    /// An entry of the array that machine code fills as it leaves.
    Saved(u16),
    SavedFloat(u16, u32),
    Constant(Word),
    Parts(Box<(Form, Vec<Item>)>),
}

#[derive(PartialEq)]
pub struct Item {
    /// Of a frame.
    pub slot: u16,
    pub source: Source,
    pub is_borrowed: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    /// The frame that the unit was entered with.
    Root,
    /// This far above the top of the frame stack at that time.
    Stack(i32),
    /// In the generator that a register of the caller holds.
    Generator(Register),
    /// The same, for a generator that has not been made yet.
    Unmade(Register),
}

/// What becomes of the result of a special method, for which the interpreter has no link. The
/// caller still holds the statement's operands.
#[derive(Clone, Copy, PartialEq)]
pub enum After {
    Link,
    Store,
    Operator,
    /// It is `__next__` or the function of a `map`, and gives the item of a loop.
    Item,
    /// It decides a comparison, a test of membership, or one of truth.
    Test,
    /// It is `__len__`, for `len` or for a test of truth.
    Length,
    /// It is a generator, whose items the caller's consumer takes.
    Consumed,
}

/// A builtin that is taking the items of a generator. Its total is in the callable's register, and the generator in the next.
#[derive(Clone, Copy, PartialEq)]
pub enum Consumer {
    Sum,
    /// The total is minus zero until there has been a term, and its error is in the register after the generator.
    FloatSum,
    List,
    Set,
}

impl Consumer {
    /// Does the rest of the work. `step` is what the generator has just given, if it was running.
    unsafe fn conclude(self, caller: *mut Frame, step: Option<PyResult<Obj>>) -> Next {
        let cx = Cx { ip: (*caller).ip, fp: caller };
        let [total, generator] = cx.register(cx.instr().b).cast::<[Obj; 2]>().read();
        let error = (self == Self::FloatSum).then(|| Obj::from_word(*cx.register(cx.instr().b + 2)));
        let work = move || {
            let item =
                step.transpose()?.filter(|_| (*generator::frame_of(generator.word())).status.state != State::Finished);
            match self {
                Self::Sum | Self::FloatSum => {
                    let is_empty = total.exact_float().is_some_and(|total| total.to_bits() == (-0.0f64).to_bits());
                    let (terms, error) = (
                        item.map(Ok).into_iter().chain(generator.iterate()?),
                        error.and_then(|error| error.exact_float()),
                    );
                    return continue_sum(terms, if is_empty { Obj::int(0) } else { total }, error.unwrap_or(0.0));
                }
                Self::List => {
                    let list = total.parse::<&List>()?;
                    item.into_iter().try_for_each(|item| list.push(item)).and_then(|()| list.extend(&generator))?;
                }
                Self::Set => {
                    let set = total.parse::<&Set>()?;
                    item.into_iter().try_for_each(|item| set.add(item)).and_then(|()| set.update(&generator))?;
                }
            }
            Ok(total)
        };
        work().map_or_else(|error| raise_in(caller, error), |total| cx.store(total))
    }
}

#[derive(PartialEq)]
pub struct ExitFrame {
    pub body: *const Body,
    pub place: Place,
    pub link: Link,
    pub after: After,
    pub consumer: Option<Consumer>,
    pub is_linked: bool,
    pub index: usize,
    /// The slots that are not right as they are.
    pub items: Rc<[Item]>,
}

pub struct Exit {
    pub unit: *const Unit,
    pub reason: Reason,
    /// Exits that lie near each other share most of this.
    pub frames: Box<[Rc<ExitFrame>]>,
    /// Values to release.
    pub dying: Box<[Item]>,
    /// The statement of the innermost frame that came before.
    pub previous: usize,
    pub count: Cell<u32>,
}

/// What machine code has left behind, and the floats among that which have needed objects.
struct Saved {
    words: *const Word,
    boxed: Vec<(u32, Word)>,
}

impl Saved {
    unsafe fn float(&mut self, bits: Word, id: u32) -> Word {
        if let Some((_, known)) = self.boxed.iter().find(|known| known.0 == id) {
            return known.retain();
        }
        let word = objects::float(bits.0);
        self.boxed.extend(word.is_pointer().then_some((id, word)));
        word
    }
}

impl Item {
    unsafe fn owned(&self, slot: *const Word, saved: &mut Saved) -> Word {
        let word = match &self.source {
            Source::Slot => *slot,
            Source::SlotFloat(id) => saved.float(*slot, *id),
            Source::Saved(index) => *saved.words.add(usize::from(*index)),
            Source::SavedFloat(index, id) => saved.float(*saved.words.add(usize::from(*index)), *id),
            Source::Constant(word) => *word,
            Source::Parts(whole) => {
                let (form, parts) = &**whole;
                let parts: Vec<_> = parts.iter().map(|part| part.owned(slot, saved)).collect();
                objects::assemble(form, parts.as_ptr(), parts.len())
            }
        };
        if self.is_borrowed { word.retain() } else { word }
    }
}

impl ExitFrame {
    /// Fills and links the frame, whose caller has been rebuilt already.
    unsafe fn rebuild(&self, back: *mut Frame, top: *mut u8, saved: &mut Saved) -> *mut Frame {
        let (body, mut items) = (&*self.body, self.items.iter());
        let frame = match self.place {
            Place::Root => back,
            Place::Stack(offset) => top.offset(offset as isize).cast(),
            Place::Generator(register) => generator::frame_of(*(*back).register(register.into())),
            Place::Unmade(register) => {
                let function = items.next().filter(|item| usize::from(item.slot) == FUNCTION_SLOT);
                let made =
                    objects::generator(body, function.map_or(Word::EMPTY, |item| item.owned(std::ptr::null(), saved)));
                (*back).register(register.into()).write(made);
                generator::frame_of(made)
            }
        };
        for item in items {
            let place = frame.byte_offset(slot_offset(usize::from(item.slot)) as isize).cast::<Word>();
            place.write(item.owned(place, saved));
        }
        (&raw mut (*frame).ip).write(body.instr(self.index));
        if !self.is_linked {
            if let Place::Stack(_) = self.place {
                (&raw mut (*frame).body).write(body);
                (&raw mut (*frame).status).write(Status::CALLED);
                thread().frames_top.set(frame.cast::<u8>().add(body.frame_size));
            }
            ((*frame).status.link, (*frame).status.state) = (self.link, State::Running);
            stack::link(thread(), frame, back);
        }
        frame
    }

    /// Ends the statement of `caller` that this special method was called for.
    unsafe fn conclude(&self, caller: *mut Frame, result: PyResult<Obj>) -> Next {
        let cx = Cx { ip: (*caller).ip, fp: caller };
        let body = (*caller).body();
        let Some(statement) = Program::of(body).map(|program| &program.statements[body.index_of(cx.ip)]) else {
            unreachable!("a special method is inlined only into a program")
        };
        let take = |input: &Input| match input.constant {
            None if input.owned => Obj::from_word(*cx.register(input.register)),
            constant => Obj::from_word(constant.unwrap_or_else(|| *cx.register(input.register)).retain()),
        };
        let operands: Vec<_> = statement.inputs.iter().map(take).collect();
        let (number, count) = (usize::from(statement.instr.n), BinaryOp::ALL.len());
        let result = match (result, statement.op) {
            (Ok(result), Op::Binary) if result.is_not_implemented() => {
                operands[0].after_declining(BinaryOp::ALL[number % count], &operands[1], number >= count)
            }
            (Ok(result), Op::Compare) if result.is_not_implemented() => {
                operands[0].after_declining_comparison(&operands[1], statement.comparison())
            }
            (Err(error), Op::Step) if error.matches(&exc::StopIteration) => return cx.go_on_with(None),
            (result, _) => result,
        };
        drop(operands);
        let next = result.and_then(|result| match (self.after, statement.op) {
            (After::Store, _) => Ok(cx.following()),
            (After::Item, _) => Ok(cx.go_on_with(Some(result))),
            (After::Length, Op::Truth) => { result }.as_returned_length().map(|length| cx.decide(length != 0)),
            (After::Length, _) => { result }.as_returned_length().map(|length| cx.store(length.into_obj())),
            (_, Op::Truth) => { result }.as_returned_truth().map(|truth| cx.decide(truth)),
            (_, Op::Membership) => { result }.is_true().map(|truth| cx.decide(truth)),
            (_, Op::Compare) => cx.decide_by(result),
            _ => Ok(cx.store(result)),
        });
        next.unwrap_or_else(|error| raise_in(caller, error))
    }
}

impl Exit {
    /// Changes the profile so that the next build does better, and says whether a build could.
    unsafe fn learn(&self, frame: &Frame, index: usize, has_finalizers: bool) -> bool {
        let unit = &*self.unit;
        if matches!(self.reason, Reason::Raise | Reason::Planned | Reason::Poll) {
            return false;
        }
        self.count.set(self.count.get().saturating_add(1));
        let is_often = self.count.get() == if options().eager { 2 } else { TOLERANCE };
        let program = Program::of(frame.body());
        if options().log && is_often {
            let (place, op) = (tier::place(frame.body(), index), program.map(|program| program.statements[index].op));
            let finalizer = if has_finalizers { ", for a finalizer" } else { "" };
            eprintln!("jit: leaving at {place}: {:?} at {:?}{finalizer}", self.reason, op.unwrap_or(Op::Call));
        }
        match (self.reason, program) {
            (Reason::WideFloat, _) => (*unit.entry).program().has_wide_floats.set(true),
            (Reason::Inspected, Some(program)) => program.is_inspected.set(true),
            (Reason::Guard, Some(program)) if has_finalizers => {
                program.feedback[self.previous].borrow_mut().finalizes = true
            }
            (Reason::Unreached, Some(program)) if self.count.get() == 1 => program.arm(),
            (Reason::Unreached, _) => {}
            (Reason::Guard, Some(program)) if !tracing::is_watching() => {
                if self.frames.last().is_some_and(|innermost| innermost.consumer.is_none())
                    && program.observe(index, frame)
                {
                    program.refresh();
                }
                let mut feedback = program.feedback[index].borrow_mut();
                if is_often && feedback.changed_at <= unit.number {
                    feedback.setbacks = feedback.setbacks.saturating_add(1);
                    feedback.changed_at = tier::builds();
                }
            }
            _ => return false,
        }
        true
    }
}

/// `detail` is the outcome that made a statement fail.
pub unsafe extern "C" fn leave(exit: &Exit, root: *mut Frame, top: *mut u8, saved: *const Word, detail: Word) -> Next {
    let (mut fp, mut special_methods, saved) = (root, Vec::new(), &mut Saved { words: saved, boxed: Vec::new() });
    let mut consumer = None;
    for frame in &exit.frames {
        let caller = fp;
        fp = frame.rebuild(caller, top, saved);
        if frame.after != After::Link {
            special_methods.push((frame, caller, consumer));
        }
        consumer = frame.consumer;
    }
    let (ip, body) = ((*fp).ip, (*fp).body());
    if exit.learn(&*fp, body.index_of(ip), *release::postponed_flag()) {
        (*(*exit.unit).entry).count_exit(&*exit.unit);
    }
    if exit.reason != Reason::Raise {
        (*fp).ip = body.instr(exit.previous);
    }
    release::resume_postponed();
    exit.dying.iter().for_each(|item| item.owned(std::ptr::null(), saved).release());
    (*fp).ip = ip;
    let result = match exit.reason {
        Reason::Raise if detail.0 & 7 == RAISED => Err(Ref::from_pointer(Word(detail.0 - RAISED).pointer())),
        Reason::Raise => Err(krait_vm::run::leave::returned_from_init(Obj::from_word(detail))),
        // A call polls by itself, and has operands that raising here would not release.
        Reason::Poll
            if Program::of(body)
                .is_some_and(|program| matches!(program.statements[body.index_of(ip)].op, Op::Counter(_))) =>
        {
            answer_requests()
        }
        _ => Ok(()),
    };
    let mut next = match consumer {
        Some(consumer) => consumer.conclude(fp, None),
        None => result.map_or_else(|error| raise_in(fp, error), |()| Next { ip, fp }),
    };
    for (frame, caller, consumer) in special_methods.into_iter().rev() {
        let result = finish(next);
        next = if let Some(consumer) = consumer {
            consumer.conclude(caller, Some(result))
        } else {
            frame.conclude(caller, result)
        };
    }
    next
}
