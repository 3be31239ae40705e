//! Translates verified stack bytecode into register code, in one pass.
//!
//! Stack positions become registers, loads fold into the operands that use them, a result goes
//! straight to the local that stores it, and a test fuses with its jump.

mod control;
pub mod flow;
mod lower;
mod stack;
mod uncommon;

use std::cell::OnceCell;

use flow::{NOWHERE, Op};
use krait_bytecode::{Malformed, Opcode, flags};
use krait_object::prelude::*;
use krait_object::value::Word;
pub use stack::Entry;

use crate::Code;
use crate::frame::Frame;
use crate::register::{Body, Catcher, Instr, Named, Register, Site, TO_LOCAL};
use crate::run::{branch, probe};
use crate::tiering::{Arrival, COMPILER, Role};

type Translated<T = ()> = Result<T, Malformed>;

/// A field that holds an index into the ops until every instruction has its address.
#[derive(Clone, Copy)]
enum Patch {
    X(usize),
    Y(usize),
}

/// Where a frame of the usual translation can go on in the one with probes, and its stack there.
pub struct Crossing {
    pub op: usize,
    pub stack: Vec<Entry>,
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Usual,
    /// The usual translation again, to find its crossings.
    Crossings,
    /// The usual translation again, to say what each instruction does.
    Roles,
    /// Nothing is folded or fused, and a probe precedes each instruction.
    Probes,
}

struct Translator<'a> {
    mode: Mode,
    /// For each instruction that begins an op.
    crossings: Vec<Option<Crossing>>,
    roles: Vec<Role>,
    /// The threshold of counters, if there are any.
    threshold: Option<u64>,
    /// Whether the first `RESUME` has been passed.
    has_begun: bool,
    code: &'a Code,
    ops: Vec<Op>,
    catchers: Vec<Catcher>,
    /// The op being translated, and the last one that has been folded into it.
    index: usize,
    consumed: usize,
    variables: usize,
    locals: usize,
    stack: Vec<Entry>,
    /// Whether some entry may lie in another position's register.
    displaced: bool,
    /// Whether `RETURN_GENERATOR` has been passed.
    in_generator: bool,
    instrs: Vec<Instr>,
    sites: Vec<Site>,
    /// For each op, the index of its first instruction.
    starts: Vec<u32>,
    patches: Vec<Patch>,
}

impl Translator<'_> {
    fn emit(&mut self, instr: Instr) {
        self.emit_as(Role::Operation(self.ops[self.index].opcode), instr);
    }

    fn emit_as(&mut self, role: Role, instr: Instr) {
        self.sites.push(self.site());
        self.instrs.push(instr);
        if self.mode == Mode::Roles {
            self.roles.push(role);
        }
    }

    /// Asks for a counter before an op.
    fn count_arrivals(&mut self, op: usize, arrival: Arrival) {
        self.ops.get_mut(op).into_iter().for_each(|op| _ = op.arrival.get_or_insert(arrival));
    }

    /// Emits an instruction whose `y` is an op to jump to.
    fn emit_jump(&mut self, instr: Instr, target: u32) {
        self.patches.push(Patch::Y(self.instrs.len()));
        self.emit(Instr { y: target.into(), ..instr });
    }

    /// The op that comes `ahead` after those consumed, if only this one leads to it.
    #[inline(always)]
    fn upcoming(&self, ahead: usize) -> Option<Op> {
        let following = self.ops.get(self.consumed + 1..=self.consumed + ahead)?;
        following.last().copied().filter(|_| self.mode != Mode::Probes && following.iter().all(|op| !op.is_target))
    }

    /// Folds the next op into this one if it is the given kind.
    fn accept(&mut self, opcode: Opcode) -> Option<Op> {
        let op = self.upcoming(1).filter(|op| op.opcode == opcode)?;
        self.consumed += 1;
        Some(op)
    }

    fn variable(&self, index: u32) -> Translated<Register> {
        if (index as usize) < self.variables {
            Ok(index as Register)
        } else {
            Err(Malformed("a variable does not exist"))
        }
    }

    fn name(&self, index: u32) -> Translated<Word> {
        self.code.names().get(index as usize).map(Obj::word).ok_or(Malformed("a name does not exist"))
    }

    /// The local that the op `ahead` stores to, if nothing on the stack still borrows it.
    #[inline(always)]
    fn stored_local(&self, ahead: usize) -> Option<Register> {
        let local = self.variable(self.upcoming(ahead).filter(|op| op.opcode == Opcode::StoreFast)?.arg).ok()?;
        (!self.stack.contains(&Entry::Borrowed(local))).then_some(local)
    }

    /// Emits an instruction with one result. `make` is told whether that goes straight to a local.
    fn emit_value(&mut self, make: impl FnOnce(bool) -> Instr) {
        self.settle_below(0);
        let local = self.stored_local(1);
        let instr = make(local.is_some());
        self.emit(Instr {
            a: local.unwrap_or(self.top()),
            flags: instr.flags | if local.is_some() { TO_LOCAL } else { 0 },
            ..instr
        });
        if local.is_some() { self.consumed += 1 } else { _ = self.push_owned() }
    }

    /// Whether the op being translated loads the keyword names of a call, which stay part of it.
    fn names_keywords(&self) -> bool {
        self.ops.get(self.index + 1).is_some_and(|next| next.opcode == Opcode::CallKw && !next.is_target)
    }

    /// Emits an op's probe, or records its crossing.
    fn watch(&mut self, op: Op) {
        self.has_begun |= op.opcode == Opcode::Resume;
        // An exhausted loop has nothing in the top register yet.
        let is_whole = op.opcode != Opcode::EndFor
            && self.ops.get(self.index.wrapping_sub(1)).is_none_or(|previous| previous.offset != op.offset);
        match self.mode {
            Mode::Probes if self.has_begun && is_whole => {
                self.emit(Instr { a: self.top(), n: op.opcode as u8, x: op.arg.into(), ..Instr::new(probe::probe) })
            }
            Mode::Crossings
                if is_whole
                    && op.opcode != Opcode::CallKw
                    && (op.is_target || self.crossings.len() <= self.instrs.len()) =>
            {
                self.crossings.resize_with(self.instrs.len() + 1, || None);
                self.crossings[self.instrs.len()] = Some(Crossing { op: self.index, stack: self.stack.clone() });
            }
            _ => {}
        }
    }

    fn run(&mut self) -> Translated {
        let mut flows_in = false;
        while let Some(&op) = self.ops.get(self.index) {
            self.consumed = self.index;
            if op.depth != NOWHERE && (flows_in || op.is_target) {
                if op.is_target {
                    if self.instrs.is_empty() && self.index > 0 {
                        // Entering the code and coming round its first loop must be two places, for tracing to tell apart.
                        self.emit_as(Role::Counter(Arrival::Resume), Instr::new(branch::do_nothing));
                    }
                    if flows_in {
                        self.flush_below(0);
                    }
                    self.stack.clear();
                    (0..op.depth).for_each(|_| _ = self.push_owned());
                }
                self.starts[self.index] = self.instrs.len() as u32;
                if matches!(self.mode, Mode::Probes | Mode::Crossings) {
                    self.watch(op);
                }
                if let Some((arrival, x)) = op.arrival.zip(self.threshold) {
                    self.flush_below(0);
                    self.emit_as(Role::Counter(arrival), Instr { x, ..Instr::new(branch::count) });
                }
                if let Some(catcher) = self.catchers.get(usize::from(op.catcher).wrapping_sub(1)) {
                    self.materialize_range(0..usize::from(catcher.depth).min(self.stack.len()));
                }
                self.lower(op)?;
                flows_in = self.ops[self.consumed].opcode.falls_through();
                if self.mode == Mode::Probes && flows_in && !self.names_keywords() {
                    self.flush_below(0);
                }
            }
            self.index = self.consumed + 1;
        }
        Ok(())
    }
}

pub fn translate(code: &Ref<Code>) -> Translated<Body> {
    translate_in(code, Mode::Usual).map(|(body, ..)| body)
}

pub fn translate_with_probes(code: &Ref<Code>) -> Translated<Body> {
    translate_in(code, Mode::Probes).map(|(body, ..)| body)
}

pub fn crossings(code: &Ref<Code>) -> Vec<Option<Crossing>> {
    translate_in(code, Mode::Crossings).map(|(_, crossings, _)| crossings).unwrap_or_default()
}

/// A body as it was before it ran, with the role of each instruction.
pub fn describe(code: &Ref<Code>) -> Option<(Body, Vec<Role>)> {
    translate_in(code, Mode::Roles).map(|(body, _, roles)| (body, roles)).ok()
}

fn translate_in(code: &Ref<Code>, mode: Mode) -> Translated<(Body, Vec<Option<Crossing>>, Vec<Role>)> {
    let flow::Flow { ops, catchers, deepest, uses_namespace } = flow::analyze(code.view())?;
    let has_namespace = !code.has(flags::OPTIMIZED) || uses_namespace;
    let variables = code.view().localsplus_kinds().len();
    let locals = variables + usize::from(has_namespace);
    let registers =
        Register::try_from(locals + deepest + 1).map_err(|_| Malformed("it needs more than 65,535 registers"))?;
    let threshold = COMPILER.get().filter(|_| mode != Mode::Probes).map(|compiler| compiler.threshold);
    let mut translator = Translator {
        mode,
        roles: Vec::new(),
        threshold,
        crossings: Vec::new(),
        has_begun: false,
        code,
        index: 0,
        consumed: 0,
        variables,
        locals,
        stack: Vec::with_capacity(deepest),
        displaced: false,
        in_generator: false,
        instrs: Vec::with_capacity(ops.len()),
        sites: Vec::with_capacity(ops.len()),
        starts: vec![NOWHERE; ops.len()],
        patches: Vec::new(),
        ops,
        catchers,
    };
    if !has_namespace && !code.has(flags::GENERATOR | flags::COROUTINE | flags::ASYNC_GENERATOR) {
        translator.count_arrivals(0, Arrival::Entry);
    }
    translator.run()?;
    let Translator { instrs, sites, starts, patches, mut catchers, crossings, roles, .. } = translator;
    catchers
        .iter_mut()
        .for_each(|catcher| catcher.target = starts.get(catcher.target as usize).copied().unwrap_or(NOWHERE));
    let mut instrs = instrs.into_boxed_slice();
    let (entry, length) = (instrs.as_mut_ptr(), instrs.len());
    for patch in patches {
        let field = match patch {
            Patch::X(index) => &mut instrs[index].x,
            Patch::Y(index) => &mut instrs[index].y,
        };
        let start = Some(starts[*field as usize] as usize).filter(|&start| start < length);
        *field =
            entry.wrapping_add(start.ok_or(Malformed("a jump lands inside a sequence that must stay whole"))?) as u64;
    }
    let (positional, all) = (code.argcount as usize, (code.argcount + code.kwonlyargcount) as usize);
    let named = (!has_namespace && all <= 64 && !code.has(flags::VARARGS | flags::VARKEYWORDS)).then(|| Named {
        names: code.local_names().as_ptr().cast(),
        positional_only: code.posonlyargcount as usize,
        positional,
        all,
    });
    let body = Body {
        starts: if mode == Mode::Probes { starts.into() } else { Box::default() },
        entry: Box::into_raw(instrs).cast(),
        frame_size: size_of::<Frame>() + 8 * usize::from(registers - 1),
        locals,
        has_namespace,
        plain_parameters: if named.is_some() && positional == all { positional } else { usize::MAX },
        code: code.as_obj().word(),
        sites: sites.into(),
        catchers: catchers.into(),
        lines: OnceCell::new(),
        tables: Default::default(),
        compiled: OnceCell::new(),
        displaced: Default::default(),
        named,
    };
    Ok((body, crossings, roles))
}
