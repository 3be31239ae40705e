//! The modules that are part of the interpreter itself: `sys`, `_imp` and `_signal`.
#![allow(clippy::new_ret_no_self)]

pub mod imp;
pub mod signal;
pub mod sys;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[imp::MODULE, signal::MODULE];
