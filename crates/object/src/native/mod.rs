//! What native functions are made of: member tables, arguments and conversions.

mod arguments;
mod from_arg;
mod into_obj;
mod signature;

pub use arguments::{Args, Keywords};
pub use from_arg::FromArg;
pub use into_obj::{IntoObj, IntoResult, Outcome};
pub use signature::{Parameter, Signature, no_position, not_deleted, present, strict_bool};

use crate::class::{Slot, SlotFn};
use crate::{Obj, PyResult};

/// Takes the receiver (or the module) and the arguments.
pub type NativeFn = fn(&Obj, Args<'_>) -> PyResult<Obj>;
pub type Getter = fn(&Obj) -> PyResult<Obj>;
/// A missing value means deletion.
pub type Setter = fn(&Obj, Option<&Obj>) -> PyResult<()>;

#[derive(Clone, Copy)]
pub enum MemberKind {
    Function(NativeFn),
    Method(NativeFn),
    ClassMethod(NativeFn),
    Getter(Getter),
    /// A getter that Python code sees as a member descriptor.
    Field(Getter),
    Setter(Setter),
    Constant(fn() -> PyResult<Obj>),
    Slot(Slot, SlotFn),
}

pub struct Member {
    /// The name, the signature and the doc, with NULs between: one string costs one relocation.
    pub text: &'static str,
    pub kind: MemberKind,
}

impl Member {
    fn part(&self, index: usize) -> Option<&'static str> {
        self.text.split('\0').nth(index).filter(|part| !part.is_empty())
    }

    pub fn name(&self) -> &'static str {
        self.part(0).unwrap_or_default()
    }

    pub fn signature(&self) -> Option<&'static str> {
        self.part(1)
    }

    pub fn doc(&self) -> Option<&'static str> {
        self.part(2)
    }

    pub fn function(&self) -> Option<NativeFn> {
        match self.kind {
            MemberKind::Function(function) | MemberKind::Method(function) | MemberKind::ClassMethod(function) => {
                Some(function)
            }
            _ => None,
        }
    }
}

/// The table that `#[py_methods]` or `#[py_functions]` makes of a block.
pub trait Members {
    const MEMBERS: &'static [Member];
}
