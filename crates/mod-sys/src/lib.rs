//! The modules that are part of the interpreter itself: `sys`, `_imp`, `_signal` and `faulthandler`.
#![allow(clippy::new_ret_no_self)]

mod fault_handler;
pub mod imp;
mod profiler;
pub mod signal;
pub mod sys;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[fault_handler::MODULE, imp::MODULE, profiler::MODULE, signal::MODULE];
