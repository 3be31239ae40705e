//! What is known, at one point of a unit, of every frame and of each value in it.
//!
//! Invariant: from a state alone an exit can rebuild the frames, so each value is a constant, has an
//! SSA value, lies in its slot, or has parts. Values with one id are one object.

use cranelift_codegen::ir::{Block, Value};
use krait_object::prelude::*;
use krait_object::types::singletons::{FALSE, NONE, TRUE};
use krait_object::value::Word;
use krait_vm::frame::Link;
use krait_vm::language::quick::lend;
use krait_vm::register::Body;

use super::asm::Address;
use crate::layout::FIRST_REGISTER;
use crate::profile::Program;
use crate::runtime::objects::Form;
use crate::runtime::{After, Consumer, Place};

pub type Id = u32;
/// In a join: the edges have different values. As an anchor: none is needed.
pub const NO_ID: Id = 0;

#[derive(Clone, Copy, PartialEq, Default)]
pub enum Kind {
    #[default]
    Any,
    /// One that fits a word.
    Int,
    /// One that is checked to fit a word when it needs one.
    Float,
    Bool,
    Pointer,
    /// An instance of this builtin class itself.
    Exact(*const Type),
}

impl Kind {
    pub fn of<T: Payload>() -> Self {
        Self::Exact(T::class())
    }

    pub fn is_pointer(self) -> bool {
        matches!(self, Self::Bool | Self::Pointer | Self::Exact(_))
    }
}

#[derive(Clone, Copy, PartialEq, Default)]
pub struct Facts {
    pub kind: Kind,
    pub constant: Option<Word>,
    /// These last until Python code runs: its class's version or zero, its shape, and its own version if it is a class.
    pub version: u32,
    pub shape: Option<u32>,
    pub own_version: u32,
    /// Of a function: the versions of its globals and builtins.
    pub namespaces: (u32, u32),
}

impl Facts {
    pub fn of_kind(kind: Kind) -> Self {
        Self { kind, ..Self::default() }
    }

    /// What holds of both.
    pub fn meet(self, other: Self) -> Self {
        fn agreed<T: PartialEq + Default>(own: T, other: T) -> T {
            if own == other { own } else { T::default() }
        }
        let both_point = self.kind != other.kind && self.kind.is_pointer() && other.kind.is_pointer();
        Self {
            kind: if both_point { Kind::Pointer } else { agreed(self.kind, other.kind) },
            constant: agreed(self.constant, other.constant),
            version: agreed(self.version, other.version),
            shape: agreed(self.shape, other.shape),
            own_version: agreed(self.own_version, other.own_version),
            namespaces: (agreed(self.namespaces.0, other.namespaces.0), agreed(self.namespaces.1, other.namespaces.1)),
        }
    }

    /// What Python code cannot change.
    pub fn lasting(self) -> Self {
        Self {
            constant: self.constant,
            ..Self::of_kind(if self.kind == Kind::of::<Module>() { Kind::Pointer } else { self.kind })
        }
    }
}

/// The kinds of field through which a borrowed value was reached. A store to one may free it.
pub mod path {
    pub const ITEMS: u64 = 1;
    pub const NAMES: u64 = 2;
    pub const CELLS: u64 = 4;
    /// What only Python code changes.
    pub const SETTINGS: u64 = 8;
    pub const ALL: u64 = u64::MAX;

    pub fn attribute(name: u64) -> u64 {
        16 << ((name.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32) % 60)
    }
}

/// Why a value stays alive.
#[derive(Clone, Copy, PartialEq)]
pub enum Hold {
    /// It is no object, or an immortal one.
    Free,
    Owned,
    /// The value with the id `anchor`, which something owns, leads to it by `paths`.
    Borrowed {
        anchor: Id,
        paths: u64,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub enum Ssa {
    None,
    Is(Value),
    /// In a join: it becomes a parameter of the block.
    Varies,
}

/// What the value's slot holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Home {
    Stale,
    Word(Address),
    Float(Address),
}

#[derive(Clone, PartialEq)]
pub struct Val {
    pub id: Id,
    pub facts: Facts,
    pub hold: Hold,
    pub word: Ssa,
    /// Its value, if it is known to be an exact float.
    pub float: Ssa,
    pub home: Home,
    pub form: Form,
    pub parts: Vec<Val>,
}

impl Val {
    pub fn new(id: Id, kind: Kind, hold: Hold) -> Self {
        let hold = if matches!(kind, Kind::Int | Kind::Float | Kind::Bool) { Hold::Free } else { hold };
        Self {
            id,
            facts: Facts::of_kind(kind),
            hold,
            word: Ssa::None,
            float: Ssa::None,
            home: Home::Stale,
            form: Form::Real,
            parts: Vec::new(),
        }
    }

    /// What can be told of a word that stays alive as long as the unit.
    pub fn facts_of(word: Word) -> (Facts, Hold) {
        let (kind, is_counted) = match word {
            Word::EMPTY => (Kind::Any, false),
            _ if word.is_int() => (Kind::Int, false),
            _ if word.is_float() => (Kind::Float, false),
            _ if word == TRUE.word() || word == FALSE.word() => (Kind::Bool, false),
            _ => {
                // SAFETY: the caller passes a live object.
                let object = unsafe { lend(word) };
                let is_builtin = object.class().builtin_doc().is_some() && object.exact::<Module>().is_none();
                (
                    if is_builtin { Kind::Exact(object.class()) } else { Kind::Pointer },
                    word != NONE.word() && object.reference_count().is_some(),
                )
            }
        };
        (
            Facts { constant: Some(word), ..Facts::of_kind(kind) },
            if is_counted { Hold::Borrowed { anchor: NO_ID, paths: 0 } } else { Hold::Free },
        )
    }

    pub fn is_virtual(&self) -> bool {
        self.form != Form::Real
    }

    pub fn constant_int(&self) -> Option<i64> {
        self.facts.constant.filter(|word| word.is_int()).map(Word::int)
    }

    /// The hold on something that this value leads to.
    pub fn lend(&self, path: u64) -> Hold {
        match self.hold {
            Hold::Free => Hold::Borrowed { anchor: NO_ID, paths: path },
            Hold::Owned => Hold::Borrowed { anchor: self.id, paths: path },
            Hold::Borrowed { anchor, paths } => Hold::Borrowed { anchor, paths: paths | path },
        }
    }

    /// The same object, for another place to hold.
    pub fn alias(&self) -> Self {
        Self {
            hold: if self.hold == Hold::Free { Hold::Free } else { self.lend(0) },
            home: Home::Stale,
            ..self.clone()
        }
    }

    fn visit(&mut self, visit: &mut dyn FnMut(&mut Self)) {
        visit(self);
        self.parts.iter_mut().for_each(|part| part.visit(visit));
    }
}

#[derive(Clone)]
pub struct Frame {
    pub body: &'static Body,
    pub place: Place,
    /// Its address, unless it is `Unmade`.
    pub base: Value,
    pub link: Link,
    pub after: After,
    /// The builtin that it is in, if that is being done inline.
    pub consumer: Option<Consumer>,
    /// Whether it is on the thread's chain.
    pub is_linked: bool,
    /// The statement that it is about to run, or waits in, and the one before.
    pub index: usize,
    pub previous: usize,
    /// How far above the unit's start the frame stack is in use.
    pub end: i32,
    pub slots: Vec<Option<Val>>,
}

impl Frame {
    pub fn program(&self) -> Option<&'static Program> {
        Program::of(self.body)
    }

    /// The slots that Python code can see: all but the value stack.
    pub fn visible(&self) -> std::ops::Range<usize> {
        0..FIRST_REGISTER + self.body.locals
    }

    /// Whether a local is stored as soon as it is assigned, so that exits need not carry it.
    pub fn writes_through(&self, slot: usize) -> bool {
        matches!(self.place, Place::Root | Place::Generator(_)) && self.visible().contains(&slot)
    }
}

/// What was last seen in a field.
#[derive(Clone, PartialEq)]
pub struct Loaded {
    pub object: Id,
    pub field: u64,
    pub path: u64,
    pub id: Id,
    pub facts: Facts,
}

#[derive(Clone, Default)]
pub struct State {
    pub frames: Vec<Frame>,
    pub loaded: Vec<Loaded>,
    /// What the current statement has let go of, to be released as it ends.
    pub dying: Vec<Val>,
    /// A release may have postponed a finalizer.
    pub may_have_postponed: bool,
    /// Python code has run, and may have changed the frames.
    pub is_uncertain: bool,
    /// An exit that is right for this state.
    pub exit: Option<Block>,
}

impl State {
    pub fn top(&self) -> &Frame {
        &self.frames[self.frames.len() - 1]
    }

    pub fn top_mut(&mut self) -> &mut Frame {
        let last = self.frames.len() - 1;
        &mut self.frames[last]
    }

    /// Visits every value that a frame holds, parts included.
    pub fn each(&mut self, mut visit: impl FnMut(&mut Val)) {
        self.frames.iter_mut().flat_map(|frame| &mut frame.slots).flatten().for_each(|value| value.visit(&mut visit));
    }

    pub fn find(&self, wanted: impl Fn(&Val) -> bool) -> Option<&Val> {
        fn within<'a>(value: &'a Val, wanted: &dyn Fn(&Val) -> bool) -> Option<&'a Val> {
            if wanted(value) { Some(value) } else { value.parts.iter().find_map(|part| within(part, wanted)) }
        }
        self.frames.iter().rev().flat_map(|frame| &frame.slots).flatten().find_map(|value| within(value, &wanted))
    }

    pub fn owners(&mut self) -> Vec<Id> {
        let mut owners = vec![NO_ID];
        self.each(|value| owners.extend((value.hold == Hold::Owned).then_some(value.id)));
        owners
    }
}

/// An unfinished block, and the state at its end.
pub struct Edge {
    pub block: Block,
    pub state: State,
}
