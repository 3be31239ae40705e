//! The instructions that the matcher runs.
//!
//! Invariant: every jump target, class, literal and register that an instruction names exists. The registers are the
//! start and end of each group after the whole match, and then two for each counted loop or atomic section.

use krait_text::TextBuf;

use crate::analysis::{First, Start};
use crate::class::{Class, Locale, Rules};

/// A test of the position, which consumes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Position {
    Start,
    LineStart,
    /// At the end, or before a final newline.
    LastLineEnd,
    LineEnd,
    End,
    Boundary(Rules),
    NoBoundary(Rules),
}

/// How a repeat gives ground when what follows it fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Greed {
    Greedy,
    Lazy,
    Possessive,
    /// Greedy, but giving back a code point below 256 cannot help.
    PossessiveIfNarrow,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Op {
    Char(u32),
    Literal(u32),
    Class(u32),
    /// Between `min` and `max` members of a class.
    Repeat {
        class: u32,
        min: u32,
        max: u32,
        greed: Greed,
    },
    At(Position),
    /// Stores the position in a register.
    Mark(u32),
    /// Matches the text between the marks in this register and the next.
    SameAs {
        register: u32,
        ignore_case: Option<Rules>,
    },
    /// Jumps unless the group with marks in this register and the next has matched.
    IfMatched {
        register: u32,
        otherwise: u32,
    },
    Jump(u32),
    /// Goes on at one target, and at the other if that fails.
    Fork {
        first: u32,
        second: u32,
    },
    /// Resets the registers of a loop: its count, and where its last optional pass began.
    StartLoop(u32),
    /// Chooses between another pass, which starts at `CountPass` just after it, and the exit.
    Loop {
        register: u32,
        min: u32,
        max: u32,
        exit: u32,
        lazy: bool,
    },
    CountPass {
        register: u32,
        min: u32,
    },
    /// Opens an atomic section: saves the number of choices and the position. For an assertion, `after` is its end.
    Open {
        register: u32,
        after: Option<u32>,
    },
    /// Drops the choices made since `Open`.
    Cut {
        register: u32,
        rewind: bool,
    },
    /// Steps back, to look behind.
    Back(u32),
    Fail,
    Accept,
}

/// A compiled pattern.
pub struct Program {
    pub(crate) ops: Vec<Op>,
    /// For each instruction, what can come next in the subject if matching from there is to succeed.
    pub(crate) firsts: Vec<First>,
    pub(crate) classes: Vec<Class>,
    pub(crate) literals: Vec<TextBuf>,
    pub(crate) groups: usize,
    pub(crate) registers: usize,
    pub(crate) min_len: usize,
    pub(crate) start: Start,
    pub(crate) locale: Option<Box<Locale>>,
}

impl Program {
    /// The locale that the program depends on, if any. It has to be made again to follow another.
    pub fn locale(&self) -> Option<&Locale> {
        self.locale.as_deref()
    }
}
