//! Rules of the language, as plain functions on values.

pub(crate) mod building;
mod classes;
pub mod handling;
pub mod import;
pub(crate) mod intrinsics;
pub(crate) mod iterating;
pub(crate) mod namespaces;
pub(crate) mod patterns;
pub mod quick;
pub mod slices;

pub use classes::{Super, build_class};
pub use intrinsics::common_constant;
use krait_object::prelude::*;

use crate::Function;
use crate::frame::Frame;

/// The instruction that a rule is applied for.
#[derive(Clone, Copy)]
pub struct At<'a> {
    frame: &'a Frame,
    pub(crate) arg: u32,
}

/// Takes an instruction's operands, lowest first. Several results come as a tuple, lowest first.
pub type Rule = fn(At<'_>, &[Obj]) -> PyResult<Obj>;

impl<'a> At<'a> {
    pub fn new(frame: &'a Frame, arg: u32) -> Self {
        Self { frame, arg }
    }

    pub fn function(self) -> &'a Function {
        &self.frame.function
    }

    pub fn name(self) -> &'a Ref<Str> {
        self.frame.code().names().get(self.arg as usize).and_then(Obj::cast).unwrap_or(name!(""))
    }

    /// The mapping that names are stored in.
    pub fn namespace(self) -> Obj {
        self.frame.namespace().unwrap_or_else(|| self.function().globals.to_obj())
    }
}
