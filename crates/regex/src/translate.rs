//! Checks the compiler's code, and translates it into a program.
//!
//! Invariant: each construct lies wholly inside the one that holds it, and a loop whose body may match nothing checks
//! for progress. So even hostile code gives a program that stays in bounds and ends.

use std::collections::HashMap;

use krait_text::{MAX_CHAR, TextBuf};

use crate::analysis::{self, Start};
use crate::class::{Class, Locale, Rules, Set};
use crate::opcode::*;
use crate::program::{Greed, Op, Position, Program};
use crate::{MAX_GROUPS, MAX_REPEAT};

/// The code is not something that the compiler emits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct InvalidCode;

impl Program {
    /// Translates `code`, which has this many capturing groups. Without a locale, `LOCALE` patterns follow ASCII.
    pub fn new(code: &[u32], groups: usize, locale: Option<Locale>) -> Result<Self, InvalidCode> {
        if groups > MAX_GROUPS || code.len() > u32::MAX as usize / 8 {
            return Err(InvalidCode);
        }
        let program = Program {
            ops: Vec::new(),
            firsts: Vec::new(),
            classes: Vec::new(),
            literals: Vec::new(),
            groups,
            registers: 2 * groups,
            min_len: if let [INFO, _, _, min_len, ..] = *code { min_len as usize } else { 0 },
            start: Start::default(),
            locale: locale.map(Box::new),
        };
        let translator = Translator { program, tasks: Vec::new(), labels: Vec::new(), known_sets: HashMap::new() };
        let mut program = translator.run(code).ok_or(InvalidCode)?;
        program.locale = program.locale.take().filter(|_| uses_locale(&program));
        analysis::annotate(&mut program);
        Ok(program)
    }
}

fn uses_locale(program: &Program) -> bool {
    let in_op = |op: &Op| match *op {
        Op::At(Position::Boundary(rules) | Position::NoBoundary(rules))
        | Op::SameAs { ignore_case: Some(rules), .. } => rules == Rules::Locale,
        _ => false,
    };
    program.ops.iter().any(in_op) || program.classes.iter().any(Class::uses_locale)
}

/// A step still to take. Until the end, the targets in instructions are label numbers.
#[derive(Clone, Copy)]
enum Task<'a> {
    Translate(&'a [u32]),
    Emit(Op),
    Place(u32),
}
use Task::{Emit, Place, Translate};

struct Translator<'a> {
    program: Program,
    /// The next task is last.
    tasks: Vec<Task<'a>>,
    labels: Vec<u32>,
    known_sets: HashMap<Set, u32>,
}

/// Splits `code`, whose first word counts the words that follow from itself on, into those others and the rest.
fn skip(code: &[u32]) -> Option<(&[u32], &[u32])> {
    let (skipped, rest) = code.split_at_checked(*code.first()? as usize)?;
    Some((skipped.get(1..)?, rest))
}

impl<'a> Translator<'a> {
    fn run(mut self, code: &'a [u32]) -> Option<Program> {
        self.tasks.extend([Emit(Op::Accept), Translate(code.strip_suffix(&[SUCCESS])?)]);
        while let Some(task) = self.tasks.pop() {
            match task {
                Translate([]) => {}
                Translate(code) => {
                    let mut steps = Vec::new();
                    let rest = self.construct(code, &mut steps)?;
                    self.tasks.push(Translate(rest));
                    self.tasks.extend(steps.into_iter().rev());
                }
                Emit(op) => self.program.ops.push(op),
                Place(label) => self.labels[label as usize] = self.program.ops.len() as u32,
            }
        }
        for op in &mut self.program.ops {
            let resolve = |label: &mut u32| *label = self.labels[*label as usize];
            match op {
                Op::Fork { first, second } => [first, second].into_iter().for_each(resolve),
                Op::Jump(target)
                | Op::IfMatched { otherwise: target, .. }
                | Op::Loop { exit: target, .. }
                | Op::Open { after: Some(target), .. } => resolve(target),
                _ => {}
            }
        }
        Some(self.program)
    }

    fn label(&mut self) -> u32 {
        self.labels.push(0);
        self.labels.len() as u32 - 1
    }

    fn register_pair(&mut self) -> u32 {
        self.program.registers += 2;
        self.program.registers as u32 - 2
    }

    fn group_register(&self, group: u32) -> Option<u32> {
        ((group as usize) < self.program.groups).then(|| 2 * group)
    }

    fn class(&mut self, set: Set) -> u32 {
        *self.known_sets.entry(set).or_insert_with_key(|set| {
            self.program.classes.push(Class::new(set.clone(), self.program.locale.as_deref()));
            self.program.classes.len() as u32 - 1
        })
    }

    /// Lists the steps for the construct at the start of `code`, and returns the code after it.
    fn construct(&mut self, code: &'a [u32], steps: &mut Vec<Task<'a>>) -> Option<&'a [u32]> {
        let (op, rest) = match *code {
            [INFO, ref rest @ ..] => return Some(skip(rest)?.1),
            [BRANCH, ref rest @ ..] => return self.branch(rest, steps),
            [REPEAT | POSSESSIVE_REPEAT, ..] => return self.repeat(code, steps),
            [ATOMIC_GROUP | ASSERT | ASSERT_NOT, ..] => return self.atomic(code, steps),
            [GROUPREF_EXISTS, group, ref rest @ ..] => return self.conditional(group, rest, steps),
            [SUCCESS, ref rest @ ..] => (Op::Accept, rest),
            [MARK, mark, ref rest @ ..] => (Op::Mark(self.group_register(mark / 2)? + mark % 2), rest),
            [AT, kind, ref rest @ ..] => (Op::At(position(kind)?), rest),
            [LITERAL, ..=MAX_CHAR, LITERAL, ..=MAX_CHAR, ..] => {
                let pairs = code.as_chunks().0.iter();
                let literal: TextBuf =
                    pairs.map_while(|&[op, c]| (op == LITERAL && c <= MAX_CHAR).then_some(c)).collect();
                let rest = &code[2 * literal.len()..];
                self.program.literals.push(literal);
                (Op::Literal(self.program.literals.len() as u32 - 1), rest)
            }
            [LITERAL, c, ref rest @ ..] => (Op::Char(c), rest),
            [
                opcode @ (GROUPREF | GROUPREF_IGNORE | GROUPREF_LOC_IGNORE | GROUPREF_UNI_IGNORE),
                group,
                ref rest @ ..,
            ] => {
                let ignore_case = match opcode {
                    GROUPREF => None,
                    GROUPREF_IGNORE => Some(Rules::Ascii),
                    GROUPREF_LOC_IGNORE => Some(Rules::Locale),
                    _ => Some(Rules::Unicode),
                };
                (Op::SameAs { register: self.group_register(group)?, ignore_case }, rest)
            }
            [opcode @ (REPEAT_ONE | MIN_REPEAT_ONE | POSSESSIVE_REPEAT_ONE), ref rest @ ..] => {
                let (&[min, max, ref item @ .., SUCCESS], rest) = skip(rest)? else { return None };
                let (set, _) = Set::parse(item).filter(|&(_, len)| len == item.len() && min <= max)?;
                let greed = match opcode {
                    REPEAT_ONE if min < max => Greed::Greedy,
                    MIN_REPEAT_ONE if min < max => Greed::Lazy,
                    _ => Greed::Possessive,
                };
                (Op::Repeat { class: self.class(set), min, max, greed }, rest)
            }
            _ => {
                let (set, len) = Set::parse(code)?;
                (Op::Class(self.class(set)), &code[len..])
            }
        };
        steps.push(Emit(op));
        Some(rest)
    }

    /// Steps that go on, and jump to `other` if that fails; or the other way round if `lazy`.
    fn fork(&mut self, other: u32, lazy: bool) -> [Task<'a>; 2] {
        let next = self.label();
        let (first, second) = if lazy { (other, next) } else { (next, other) };
        [Emit(Op::Fork { first, second }), Place(next)]
    }

    fn branch(&mut self, mut code: &'a [u32], steps: &mut Vec<Task<'a>>) -> Option<&'a [u32]> {
        let end = self.label();
        loop {
            let (&[ref body @ .., JUMP, _], rest) = skip(code)? else { return None };
            if let [FAILURE, rest @ ..] = rest {
                steps.extend([Translate(body), Place(end)]);
                return Some(rest);
            }
            let next = self.label();
            steps.extend(self.fork(next, false));
            steps.extend([Translate(body), Emit(Op::Jump(end)), Place(next)]);
            code = rest;
        }
    }

    fn repeat(&mut self, code: &'a [u32], steps: &mut Vec<Task<'a>>) -> Option<&'a [u32]> {
        let (&[min, max, ref body @ ..], &[until, ref rest @ ..]) = skip(&code[1..])? else { return None };
        let (lazy, possessive) = match (code[0], until) {
            _ if min > max => return None,
            (REPEAT, MAX_UNTIL) => (false, false),
            (REPEAT, MIN_UNTIL) => (true, false),
            (POSSESSIVE_REPEAT, SUCCESS) => (false, true),
            _ => return None,
        };
        let (top, exit) = (self.label(), self.label());
        let pass = if possessive { self.enclose(&[Translate(body)]) } else { vec![Translate(body)] };
        let parts: [&[Task<'a>]; 3] = match (min, max) {
            (0, 1) => [&self.fork(exit, lazy), &pass, &[]],
            (0, MAX_REPEAT) if consumes(body) => {
                let [fork, next] = self.fork(exit, lazy);
                [&[fork, next, Place(top)], &pass, &self.fork(top, !lazy)]
            }
            (1, MAX_REPEAT) if consumes(body) => [&[Place(top)], &pass, &self.fork(top, !lazy)],
            _ => {
                let register = self.register_pair();
                let choose = Op::Loop { register, min, max, exit, lazy };
                let count = Op::CountPass { register, min };
                [&[Emit(Op::StartLoop(register)), Place(top), Emit(choose), Emit(count)], &pass, &[Emit(Op::Jump(top))]]
            }
        };
        let whole = [&parts.concat()[..], &[Place(exit)]].concat();
        steps.extend(if possessive { self.enclose(&whole) } else { whole });
        Some(rest)
    }

    /// `steps` as an atomic section.
    fn enclose(&mut self, steps: &[Task<'a>]) -> Vec<Task<'a>> {
        let register = self.register_pair();
        [&[Emit(Op::Open { register, after: None })], steps, &[Emit(Op::Cut { register, rewind: false })]].concat()
    }

    fn atomic(&mut self, code: &'a [u32], steps: &mut Vec<Task<'a>>) -> Option<&'a [u32]> {
        let (&[ref body @ .., SUCCESS], rest) = skip(&code[1..])? else { return None };
        if code[0] == ATOMIC_GROUP {
            steps.extend(self.enclose(&[Translate(body)]));
            return Some(rest);
        }
        let (&behind, body) = body.split_first()?;
        let (register, after, negated) = (self.register_pair(), self.label(), code[0] == ASSERT_NOT);
        steps.push(Emit(Op::Open { register, after: Some(after) }));
        if negated {
            steps.extend(self.fork(after, false));
        }
        steps.extend((behind > 0).then_some(Emit(Op::Back(behind))));
        steps.extend([Translate(body), Emit(Op::Cut { register, rewind: true })]);
        steps.extend(negated.then_some(Emit(Op::Fail)));
        steps.push(Place(after));
        Some(rest)
    }

    fn conditional(&mut self, group: u32, code: &'a [u32], steps: &mut Vec<Task<'a>>) -> Option<&'a [u32]> {
        let (mut yes, mut rest) = code.get(1..)?.split_at_checked((*code.first()? as usize).checked_sub(2)?)?;
        let mut no: &[u32] = &[];
        // The last words of a branch can look like a jump, so the only way to tell is to step through it.
        let mut tail = yes;
        while let Some(after) = step_over(tail) {
            tail = after;
        }
        if let [JUMP, len] = *tail {
            yes = &yes[..yes.len() - 2];
            (no, rest) = rest.split_at_checked((len as usize).checked_sub(1)?)?;
        }
        let (otherwise, end) = (self.label(), self.label());
        steps.push(Emit(Op::IfMatched { register: self.group_register(group)?, otherwise }));
        steps.extend([Translate(yes), Emit(Op::Jump(end)), Place(otherwise), Translate(no), Place(end)]);
        Some(rest)
    }
}

/// The code after the construct at the start of `code`. For a conditional, that is the code after its test.
fn step_over(code: &[u32]) -> Option<&[u32]> {
    match *code {
        [] | [JUMP, _] => None,
        [FAILURE | SUCCESS | ANY | ANY_ALL, ref rest @ ..] | [GROUPREF_EXISTS, _, _, ref rest @ ..] => Some(rest),
        [REPEAT | POSSESSIVE_REPEAT, ref rest @ ..] => skip(rest)?.1.get(1..),
        [BRANCH, ref rest @ ..] => {
            let mut rest = rest;
            while *rest.first()? != FAILURE {
                rest = skip(rest)?.1;
            }
            rest.get(1..)
        }
        [
            INFO
            | IN
            | IN_IGNORE
            | IN_LOC_IGNORE
            | IN_UNI_IGNORE
            | ASSERT
            | ASSERT_NOT
            | ATOMIC_GROUP
            | REPEAT_ONE
            | MIN_REPEAT_ONE
            | POSSESSIVE_REPEAT_ONE,
            ref rest @ ..,
        ] => Some(skip(rest)?.1),
        _ => code.get(2..),
    }
}

/// Whether every match of `body` is sure to take at least one code point, judging by its first few constructs.
fn consumes(body: &[u32]) -> bool {
    let mut pending = vec![body];
    for _ in 0..256 {
        let Some(code) = pending.pop() else { return true };
        match *code {
            [] | [GROUPREF_EXISTS, ..] => return false,
            [REPEAT_ONE | MIN_REPEAT_ONE | POSSESSIVE_REPEAT_ONE, _, 1..=u32::MAX, ..] => {}
            [BRANCH, ref rest @ ..] => {
                let mut rest = rest;
                while let Some((&[ref alternative @ .., JUMP, _], others)) = skip(rest) {
                    pending.push(alternative);
                    rest = others;
                }
            }
            _ if Set::parse(code).is_some() => {}
            _ => pending.push(step_over(code).unwrap_or_default()),
        }
    }
    false
}

fn position(kind: u32) -> Option<Position> {
    Some(match kind {
        0 | 2 => Position::Start,
        1 => Position::LineStart,
        3 => Position::Boundary(Rules::Ascii),
        4 => Position::NoBoundary(Rules::Ascii),
        5 => Position::LastLineEnd,
        6 => Position::LineEnd,
        7 => Position::End,
        8 => Position::Boundary(Rules::Locale),
        9 => Position::NoBoundary(Rules::Locale),
        10 => Position::Boundary(Rules::Unicode),
        11 => Position::NoBoundary(Rules::Unicode),
        _ => return None,
    })
}
