//! Chooses the positions at which to try a program.
//!
//! Invariant: a position is skipped only if no match can start there.

use std::ops::Range;

use krait_text::{Text, Unit, search, with_units};

use crate::matcher::{Abort, Goal, Matcher, UNSET};
use crate::prefix::Prefix;
use crate::program::{Op, Position, Program};

/// A subject of this length repays working out the prefix of a match.
const LONG: usize = 48;

/// Which ends of a match are fixed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Anchor {
    None,
    Start,
    Both,
}

/// Where to look for a match.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The subject, cut off where a match has to end. Assertions can see what comes before `start`.
    pub text: Text<'a>,
    pub start: usize,
    pub anchor: Anchor,
    /// An empty match at `start` does not count.
    pub must_advance: bool,
}

impl Matcher {
    /// The span of the first match. `poll` is called now and then, and stops the search by returning false.
    pub fn find(
        &mut self,
        program: &Program,
        query: Query<'_>,
        poll: &mut dyn FnMut() -> bool,
    ) -> Result<Option<Range<usize>>, Abort> {
        let Some(last_start) = query.text.len().checked_sub(program.min_len).filter(|&last| query.start <= last) else {
            return Ok(None);
        };
        self.trail.clear();
        self.registers.clear();
        self.registers.try_reserve(program.registers).map_err(|_| Abort::NoMemory)?;
        self.registers.resize(program.registers, UNSET);
        let min_end = (query.start + usize::from(query.must_advance)).max(if query.anchor == Anchor::Both {
            query.text.len()
        } else {
            0
        });
        with_units!(query.text, units => {
            let mut goal = Goal { program, units, min_end, poll };
            if query.anchor == Anchor::None && program.start.op != Some(Op::At(Position::Start)) {
                self.scan(&mut goal, query.start, last_start)
            } else {
                Ok(self.attempt(&mut goal, query.start)?.map(|end| query.start..end))
            }
        })
    }

    fn scan<U: Unit>(
        &mut self,
        goal: &mut Goal<'_, U>,
        mut from: usize,
        last_start: usize,
    ) -> Result<Option<Range<usize>>, Abort> {
        let (program, units) = (goal.program, goal.units);
        while from <= last_start
            && let Some(start) = next_candidate(program, units, from)
        {
            if let Some(end) = self.attempt(goal, start)? {
                return Ok(Some(start..end));
            }
            let run = program.start.leading_run.map(|class| program.classes[class as usize].run_len(&units[start..]));
            from = start + run.unwrap_or(0).max(1);
        }
        Ok(None)
    }
}

/// The first position from `from` on at which a match might start.
#[inline]
fn next_candidate<U: Unit>(program: &Program, units: &[U], from: usize) -> Option<usize> {
    let (rest, first) = (&units[from..], &program.firsts[0]);
    let or_end = |found: Option<usize>| found.or(first.admits_at(rest, rest.len()).then_some(rest.len()));
    let offset = match (program.start.op, U::text(rest), program.start.bytes) {
        (Some(Op::Literal(literal)), text, _) => search::find(text, program.literals[literal as usize].as_text()),
        (Some(Op::Char(c)), text, _) => search::find_char(text, c),
        _ if rest.len() >= LONG
            && program.start.leading_run.is_none()
            && program.start.op != Some(Op::At(Position::LineStart))
            && let Some(prefix) = program.start.prefix.get_or_init(|| Prefix::of(program)) =>
        {
            prefix.find(rest, |units| match (U::text(units), program.start.bytes) {
                (Text::Latin1(bytes), Some([a, b, c])) => memchr::memchr3(a, b, c, bytes),
                _ => Some(0),
            })
        }
        (_, Text::Latin1(bytes), Some([a, b, c])) => or_end(memchr::memchr3(a, b, c, bytes)),
        (Some(Op::At(Position::LineStart)), ..) if from > 0 => search::find_char(U::text(&units[from - 1..]), 0x0A),
        _ => or_end(rest.iter().position(|&unit| first.admits(unit))),
    };
    Some(from + offset?)
}
