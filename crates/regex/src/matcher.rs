//! Runs a program at one position of a subject.
//!
//! Invariant: every write to a register is noted on the trail, and going back to a choice undoes the trail to where it
//! stood then. The registers of an atomic section need no trail, as nothing backtracks into a closed section.

use krait_text::unicode::Case;
use krait_text::{Unit, with_units};

use crate::MAX_REPEAT;
use crate::class::Rules;
use crate::program::{Greed, Op, Position, Program};

pub(crate) const UNSET: usize = usize::MAX;
/// How many steps of backtracking pass between two polls.
const POLL_INTERVAL: u32 = 4096;

/// Why matching was given up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Abort {
    /// The poll hook asked to stop.
    Interrupted,
    NoMemory,
}

/// A way to go on that has not been tried.
#[derive(Clone, Copy)]
struct Choice {
    pc: u32,
    kind: Retry,
    position: usize,
    /// For a repeat, the last position at which it can end.
    limit: usize,
    trail_len: usize,
}

#[derive(Clone, Copy)]
enum Retry {
    Once,
    /// The repeat before `pc` ends earlier.
    Shorter,
    /// The repeat of this class before `pc` ends later.
    Longer(u32),
}

/// The working memory for matching, and afterwards the groups of the match. Keeping one saves allocations.
#[derive(Default)]
pub struct Matcher {
    pub(crate) registers: Vec<usize>,
    /// Each register that was written, with the value it had before.
    pub(crate) trail: Vec<(u32, usize)>,
    choices: Vec<Choice>,
    steps: u32,
}

/// What one attempt has to achieve.
pub(crate) struct Goal<'a, U> {
    pub program: &'a Program,
    pub units: &'a [U],
    /// A match has to end here or later.
    pub min_end: usize,
    pub poll: &'a mut dyn FnMut() -> bool,
}

#[inline(always)]
fn push<T>(stack: &mut Vec<T>, item: T) -> Result<(), Abort> {
    stack.try_reserve(1).map_err(|_| Abort::NoMemory)?;
    stack.push(item);
    Ok(())
}

impl Matcher {
    /// The span of a group of the last match. The first capturing group is number 0.
    #[inline]
    pub fn group(&self, index: usize) -> Option<(usize, usize)> {
        let (start, end) = (self.registers[2 * index], self.registers[2 * index + 1]);
        (start <= end && end != UNSET).then_some((start, end))
    }

    /// The group that closed last in the last match of `program`.
    #[inline]
    pub fn last_group(&self, program: &Program) -> Option<usize> {
        let mut written = self.trail.iter().map(|&(register, _)| register as usize);
        written.rfind(|register| register % 2 == 1 && register / 2 < program.groups).map(|register| register / 2)
    }

    /// Gives back the memory that an unusually deep match took. This forgets which group closed last.
    #[inline]
    pub fn shrink(&mut self) {
        if self.trail.capacity() + self.choices.capacity() > 1024 {
            (self.trail, self.choices) = (Vec::new(), Vec::new());
        }
    }

    #[inline(always)]
    fn set(&mut self, register: u32, value: usize) -> Result<(), Abort> {
        let old = std::mem::replace(&mut self.registers[register as usize], value);
        push(&mut self.trail, (register, old))
    }

    #[inline(always)]
    fn undo(&mut self, trail_len: usize) {
        while self.trail.len() > trail_len
            && let Some((register, old)) = self.trail.pop()
        {
            self.registers[register as usize] = old;
        }
    }

    #[inline(always)]
    fn offer(&mut self, kind: Retry, pc: usize, position: usize, limit: usize) -> Result<(), Abort> {
        push(&mut self.choices, Choice { pc: pc as u32, kind, position, limit, trail_len: self.trail.len() })
    }

    #[inline(always)]
    fn tick(&mut self, poll: &mut dyn FnMut() -> bool) -> Result<(), Abort> {
        self.steps = self.steps.wrapping_add(1);
        if self.steps.is_multiple_of(POLL_INTERVAL) && !poll() { Err(Abort::Interrupted) } else { Ok(()) }
    }

    /// Picks the first of two targets that can match at `position`, and keeps the second as a choice if it can too.
    #[inline(always)]
    fn fork<U: Unit>(&mut self, goal: &Goal<'_, U>, targets: [usize; 2], position: usize) -> Result<usize, Abort> {
        let admits = |target: usize| goal.program.firsts[target].admits_at(goal.units, position);
        if !admits(targets[0]) {
            return Ok(targets[1]);
        }
        if admits(targets[1]) {
            self.offer(Retry::Once, targets[1], position, 0)?;
        }
        Ok(targets[0])
    }

    /// The end of the match that starts at `position`. After a failure, the registers are as they were.
    pub(crate) fn attempt<U: Unit>(
        &mut self,
        goal: &mut Goal<'_, U>,
        mut position: usize,
    ) -> Result<Option<usize>, Abort> {
        let (program, units) = (goal.program, goal.units);
        let mut pc = 0;
        self.choices.clear();
        loop {
            let op = &program.ops[pc];
            pc += 1;
            // Each arm continues on success, and falls out to backtrack.
            match *op {
                Op::Char(c) => {
                    if units.get(position).is_some_and(|unit| unit.code() == c) {
                        position += 1;
                        continue;
                    }
                }
                Op::Literal(literal) => {
                    let literal = program.literals[literal as usize].as_text();
                    if let Some(here) = units.get(position..position + literal.len())
                        && with_units!(literal, wanted => wanted.iter().zip(here).all(|(a, b)| a.code() == b.code()))
                    {
                        position += here.len();
                        continue;
                    }
                }
                Op::Class(class) => {
                    if units.get(position).is_some_and(|unit| program.classes[class as usize].contains(unit.code())) {
                        position += 1;
                        continue;
                    }
                }
                Op::Repeat { class, min, max, greed } => {
                    let shortest = position + min as usize;
                    let longest =
                        if max == MAX_REPEAT { units.len() } else { units.len().min(position + max as usize) };
                    let reach = if greed == Greed::Lazy { shortest.min(longest) } else { longest };
                    position += program.classes[class as usize].run_len(&units[position..reach]);
                    if position >= shortest {
                        match greed {
                            Greed::Possessive => continue,
                            Greed::PossessiveIfNarrow if U::MAX == 0xFF => continue,
                            Greed::Lazy if position < longest => {
                                self.offer(Retry::Longer(class), pc, position, longest)?
                            }
                            Greed::Lazy => {}
                            _ if position > shortest => self.offer(Retry::Shorter, pc, position, shortest)?,
                            _ => {}
                        }
                        continue;
                    }
                }
                Op::At(kind) => {
                    if is_at(kind, program, units, position) {
                        continue;
                    }
                }
                Op::Mark(register) => {
                    self.set(register, position)?;
                    continue;
                }
                Op::SameAs { register, ignore_case } => {
                    if let Some((start, end)) = self.group(register as usize / 2)
                        && let Some(here) = units.get(position..position + (end - start))
                        && is_same(&units[start..end], here, ignore_case, program)
                    {
                        position += here.len();
                        continue;
                    }
                }
                Op::IfMatched { register, otherwise } => {
                    if self.group(register as usize / 2).is_none() {
                        pc = otherwise as usize;
                    }
                    continue;
                }
                Op::Jump(target) => {
                    pc = target as usize;
                    continue;
                }
                Op::Fork { first, second } => {
                    pc = self.fork(goal, [first as usize, second as usize], position)?;
                    continue;
                }
                Op::StartLoop(register) => {
                    self.set(register, 0)?;
                    self.set(register + 1, UNSET)?;
                    continue;
                }
                Op::Loop { register, min, max, exit, lazy } => {
                    let (count, last_start) =
                        (self.registers[register as usize], self.registers[register as usize + 1]);
                    if count < min as usize {
                        self.tick(goal.poll)?;
                    } else if (count >= max as usize && max != MAX_REPEAT) || last_start == position {
                        pc = exit as usize;
                    } else {
                        pc = self.fork(goal, if lazy { [exit as usize, pc] } else { [pc, exit as usize] }, position)?;
                    }
                    continue;
                }
                Op::CountPass { register, min } => {
                    let count = self.registers[register as usize];
                    self.set(register, count + 1)?;
                    if count >= min as usize {
                        self.set(register + 1, position)?;
                    }
                    continue;
                }
                Op::Open { register, .. } => {
                    self.registers[register as usize] = self.choices.len();
                    self.registers[register as usize + 1] = position;
                    continue;
                }
                Op::Cut { register, rewind } => {
                    self.choices.truncate(self.registers[register as usize]);
                    if rewind {
                        position = self.registers[register as usize + 1];
                    }
                    continue;
                }
                Op::Back(distance) => {
                    if let Some(earlier) = position.checked_sub(distance as usize) {
                        position = earlier;
                        continue;
                    }
                }
                Op::Fail => {}
                Op::Accept => {
                    if position >= goal.min_end {
                        return Ok(Some(position));
                    }
                }
            }
            self.tick(goal.poll)?;
            match self.backtrack(program, units) {
                Some(resumed) => (pc, position) = resumed,
                None => return Ok(None),
            }
        }
    }

    /// Takes the latest choice that can still match, and returns its instruction and position.
    #[inline(always)]
    fn backtrack<U: Unit>(&mut self, program: &Program, units: &[U]) -> Option<(usize, usize)> {
        while let Some(choice) = self.choices.last_mut() {
            let Choice { pc, kind, position, limit, trail_len } = *choice;
            let next = &program.firsts[pc as usize];
            let found = match kind {
                Retry::Once => Some(position),
                Retry::Shorter => {
                    units[limit..position].iter().rposition(|&unit| next.admits(unit)).map(|end| limit + end)
                }
                Retry::Longer(class) => {
                    let class = &program.classes[class as usize];
                    let mut ends = (position + 1..=limit).take_while(|&end| class.contains(units[end - 1].code()));
                    ends.find(|&end| next.admits_at(units, end))
                }
            };
            match found {
                Some(end) if end != limit && !matches!(kind, Retry::Once) => choice.position = end,
                _ => drop(self.choices.pop()),
            }
            if let Some(position) = found {
                self.undo(trail_len);
                return Some((pc as usize, position));
            }
        }
        self.undo(0);
        None
    }
}

#[inline(always)]
fn is_at<U: Unit>(kind: Position, program: &Program, units: &[U], position: usize) -> bool {
    let code_at = |index: usize| units.get(index).map(|unit| unit.code());
    let is_boundary = |rules: Rules| {
        let is_word = |index| code_at(index).is_some_and(|c| rules.is_word(c, program.locale()));
        is_word(position.wrapping_sub(1)) != is_word(position)
    };
    match kind {
        Position::Start => position == 0,
        Position::LineStart => position == 0 || code_at(position - 1) == Some(0x0A),
        Position::End => position == units.len(),
        Position::LineEnd => matches!(code_at(position), None | Some(0x0A)),
        Position::LastLineEnd => position + 1 >= units.len() && matches!(code_at(position), None | Some(0x0A)),
        Position::Boundary(rules) => is_boundary(rules),
        Position::NoBoundary(rules) => !is_boundary(rules),
    }
}

fn is_same<U: Unit>(a: &[U], b: &[U], ignore_case: Option<Rules>, program: &Program) -> bool {
    let Some(rules) = ignore_case else { return a == b };
    let lower = |unit: &U| rules.convert(unit.code(), Case::Lower, program.locale());
    a.iter().map(lower).eq(b.iter().map(lower))
}
