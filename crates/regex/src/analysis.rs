//! Works out what can come next at each instruction, so that the matcher can skip choices that are bound to fail.
//!
//! Invariant: a [`First`] set may hold too much but never too little. Inside an atomic section it says nothing about
//! what follows the section, because a choice that fails only there still has to be taken.

use std::sync::OnceLock;

use krait_text::Unit;

use crate::class::Class;
use crate::prefix::Prefix;
use crate::program::{Greed, Op, Position, Program};

/// A set of what may come next: one bit for each code point below 256, one for all others, and one for the end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct First([u32; 9]);

const WIDE: u32 = 256;
const END: u32 = 257;

impl First {
    const NONE: Self = Self([0; 9]);
    const ALL: Self = Self([u32::MAX; 9]);

    fn with(mut self, bit: u32) -> Self {
        self.0[bit as usize / 32] |= 1 << (bit % 32);
        self
    }

    fn of_char(c: u32) -> Self {
        Self::NONE.with(c.min(WIDE))
    }

    fn of_class(class: &Class) -> Self {
        let word =
            |members: &[bool; 32]| members.iter().rev().fold(0, |bits, &is_member| bits << 1 | u32::from(is_member));
        Self(std::array::from_fn(|index| class.table.as_chunks().0.get(index).map_or(class.wide.into(), word)))
    }

    fn or(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] | other.0[word]))
    }

    fn and(self, other: Self) -> Self {
        Self(std::array::from_fn(|word| self.0[word] & other.0[word]))
    }

    #[inline(always)]
    fn has(&self, bit: u32) -> bool {
        self.0[bit as usize / 32] >> (bit % 32) & 1 != 0
    }

    #[inline(always)]
    pub fn admits<U: Unit>(&self, unit: U) -> bool {
        self.has(unit.code().min(WIDE))
    }

    /// Whether what is at `position` may come next.
    #[inline(always)]
    pub fn admits_at<U: Unit>(&self, units: &[U], position: usize) -> bool {
        self.has(units.get(position).map_or(END, |unit| unit.code().min(WIDE)))
    }
}

/// What is known about where a match can start.
#[derive(Default)]
pub(crate) struct Start {
    /// The first instruction that is not a mark.
    pub op: Option<Op>,
    /// The only bytes that a match can start with, if there are at most three.
    pub bytes: Option<[u8; 3]>,
    /// The pattern starts with an unbounded repeat of this class, and does not refer back to a group. Then a failure at
    /// one member of a run rules out the later ones, from which the repeat can reach no new position.
    pub leading_run: Option<u32>,
    /// Worked out at the first search of a long subject.
    pub prefix: OnceLock<Option<Box<Prefix>>>,
}

pub(crate) fn annotate(program: &mut Program) {
    let classes: Vec<First> = program.classes.iter().map(First::of_class).collect();
    let mut firsts = vec![First::ALL; program.ops.len() + 1];
    // A backward jump sees everything in the first pass, and that pass's answer in the second.
    for index in (0..program.ops.len()).rev().cycle().take(2 * program.ops.len()) {
        let at = |target: u32| firsts[target as usize];
        let next = firsts[index + 1];
        firsts[index] = match program.ops[index] {
            Op::Char(c) => First::of_char(c),
            Op::Literal(literal) => program.literals[literal as usize].as_text().get(0).map_or(next, First::of_char),
            Op::Repeat { class, min: 0, .. } => classes[class as usize].or(next),
            Op::Class(class) | Op::Repeat { class, .. } => classes[class as usize],
            Op::At(Position::End) => next.and(First::NONE.with(END)),
            Op::At(Position::LineEnd | Position::LastLineEnd) => next.and(First::of_char(0x0A).with(END)),
            Op::StartLoop(_) if matches!(program.ops[index + 1], Op::Loop { min: 1.., .. }) => firsts[index + 2],
            Op::At(_) | Op::Mark(_) | Op::StartLoop(_) | Op::CountPass { .. } | Op::Open { after: None, .. } => next,
            Op::Open { after: Some(after), .. } => next.and(at(after)),
            Op::Jump(target) => at(target),
            Op::Fork { first, second } => at(first).or(at(second)),
            Op::IfMatched { otherwise: target, .. } | Op::Loop { exit: target, .. } => next.or(at(target)),
            Op::Fail => First::NONE,
            Op::SameAs { .. } | Op::Cut { .. } | Op::Back(_) | Op::Accept => First::ALL,
        };
    }
    for (op, next) in program.ops.iter_mut().zip(&firsts[1..]) {
        if let Op::Repeat { class, greed: greed @ Greed::Greedy, .. } = op {
            let shared = classes[*class as usize].and(*next);
            if shared == First::NONE {
                *greed = Greed::Possessive;
            } else if shared == First::NONE.with(WIDE) {
                *greed = Greed::PossessiveIfNarrow;
            }
        }
    }
    program.start = start(&program.ops, &firsts[0]);
    program.firsts = firsts;
}

fn start(ops: &[Op], first: &First) -> Start {
    let op = ops.iter().copied().find(|op| !matches!(op, Op::Mark(_)));
    let bytes = match (0..=u8::MAX).filter(|&byte| first.admits(byte)).take(4).collect::<Vec<_>>()[..] {
        [a] => Some([a, a, a]),
        [a, b] => Some([a, b, b]),
        [a, b, c] => Some([a, b, c]),
        _ => None,
    };
    let refers_back = ops.iter().any(|op| matches!(op, Op::SameAs { .. } | Op::IfMatched { .. }));
    let leading_run = match op {
        Some(Op::Repeat { class, max: crate::MAX_REPEAT, .. }) if !refers_back => Some(class),
        _ => None,
    };
    Start { op, bytes, leading_run, prefix: OnceLock::new() }
}
