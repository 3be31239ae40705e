//! Finds the places where the first few code points could be those of a match, in one pass without branches.
//!
//! Invariant: each offset's set may hold too much but never too little, and every match is as long as the prefix.

use krait_text::Unit;

use crate::program::{Op, Program};

const LONGEST: usize = 8;
/// Programs with more ways to go than this at one offset would let nearly everything through.
const MOST_STATES: usize = 64;
const WIDE: usize = 256;

pub(crate) struct Prefix {
    /// For each code point below 256, and then for all others, a bit for each offset at which it may stand.
    offsets: [u8; WIDE + 1],
    length: usize,
}

impl Prefix {
    /// `None` if too little is known to be worth a pass.
    pub fn of(program: &Program) -> Option<Box<Self>> {
        let mut prefix = Self { offsets: [0; WIDE + 1], length: 0 };
        // An instruction, and how many code points it has taken already.
        let mut states = vec![(0, 0)];
        while prefix.length < LONGEST
            && let Some(next) = prefix.extend(program, states)
        {
            (states, prefix.length) = (next, prefix.length + 1);
        }
        (prefix.length > 1).then(|| Box::new(prefix))
    }

    /// Notes what may stand at the next offset, and returns the states after it. `None` if a match may end or look around.
    fn extend(&mut self, program: &Program, mut states: Vec<(usize, u32)>) -> Option<Vec<(usize, u32)>> {
        let (bit, mut after, mut index) = (1 << self.length, Vec::new(), 0);
        while let Some(&(pc, taken)) = states.get(index) {
            let (mut single, mut set, mut goes) = (None, None, [None; 2]);
            match *program.ops.get(pc)? {
                Op::Char(c) if taken == 0 => single = Some(c),
                Op::Literal(literal)
                    if let Some(c) = program.literals[literal as usize].as_text().get(taken as usize) =>
                {
                    single = Some(c)
                }
                Op::Class(class) if taken == 0 => set = Some(class),
                Op::Repeat { class, min, max, .. } => {
                    (set, goes[0]) = ((taken < max).then_some(class), (taken >= min).then_some(pc + 1))
                }
                Op::Char(_)
                | Op::Literal(_)
                | Op::Class(_)
                | Op::At(_)
                | Op::Mark(_)
                | Op::StartLoop(_)
                | Op::CountPass { .. } => {
                    goes[0] = Some(pc + 1);
                }
                Op::Jump(target) => goes[0] = Some(target as usize),
                Op::Fork { first, second } => goes = [first, second].map(|target| Some(target as usize)),
                Op::IfMatched { otherwise: target, .. } | Op::Loop { exit: target, .. } => {
                    goes = [Some(pc + 1), Some(target as usize)]
                }
                Op::Fail => {}
                Op::Open { .. } | Op::SameAs { .. } | Op::Cut { .. } | Op::Back(_) | Op::Accept => return None,
            }
            single.into_iter().for_each(|c| self.offsets[(c as usize).min(WIDE)] |= bit);
            if let Some(class) = set.map(|class| &program.classes[class as usize]) {
                let members = class.table.iter().chain([&class.wide]);
                self.offsets
                    .iter_mut()
                    .zip(members)
                    .for_each(|(offsets, &is_member)| *offsets |= bit * u8::from(is_member));
            }
            after.extend(single.or(set).map(|_| (pc, taken + 1)));
            for target in goes.into_iter().flatten() {
                if !states.contains(&(target, 0)) {
                    states.push((target, 0));
                }
            }
            index = Some(index + 1).filter(|_| states.len() <= MOST_STATES)?;
        }
        Some(after)
    }

    /// The first place that fits. `skip` finds the next code point that a match can start with, if it is quick at that.
    #[inline]
    pub fn find<U: Unit>(&self, units: &[U], skip: impl Fn(&[U]) -> Option<usize>) -> Option<usize> {
        const STRETCH: usize = 64;
        let (whole, mut fitting, mut at) = (1 << (self.length - 1), 0u8, 0);
        while at < units.len() {
            if fitting == 0 {
                at += skip(&units[at..])?;
            }
            for (offset, unit) in units[at..].iter().take(STRETCH).enumerate() {
                fitting = (fitting << 1 | 1) & self.offsets[(unit.code() as usize).min(WIDE)];
                if fitting & whole != 0 {
                    return Some(at + offset + 1 - self.length);
                }
            }
            at += STRETCH;
        }
        None
    }
}
