//! `math`.
//!
//! Invariant: an argument outside a function's domain raises `ValueError`, and overflow `OverflowError`.

mod integers;
mod reals;
mod sums;

use std::f64::consts::{E, PI, TAU};

use krait_object::prelude::*;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<reals::Elementary>()?;
    module.add_functions::<reals::Reals>()?;
    module.add_functions::<integers::Integers>()?;
    module.add_functions::<sums::Sums>()?;
    add_constants(module)
}

pub fn add_constants(module: &Ref<Module>) -> PyResult<()> {
    let constants = [("pi", PI), ("e", E), ("tau", TAU), ("inf", f64::INFINITY), ("nan", f64::NAN)];
    constants.into_iter().try_for_each(|(name, value)| module.set(name, value))
}

pub fn check_tolerances(relative: f64, absolute: f64) -> PyResult<()> {
    if relative < 0.0 || absolute < 0.0 { Err(value_error!("tolerances must be non-negative")) } else { Ok(()) }
}
