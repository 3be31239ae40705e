//! The native modules `math`, `cmath`, `_random`, `array` and `_struct`.
//!
//! Invariant: this crate converts arguments and results; the arithmetic itself is in `krait-numeric`.
#![forbid(unsafe_code)]

mod array;
mod cmath;
mod math;
mod random;
mod statistics;
mod structs;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    statistics::MODULE,
    ModuleDef { name: "math", doc: "Mathematical functions of real numbers and integers.", init: math::init },
    ModuleDef { name: "cmath", doc: "Mathematical functions of complex numbers.", init: cmath::init },
    ModuleDef {
        name: "_random",
        doc: "The generator behind the random module.",
        init: Ref::add_class::<random::Random>,
    },
    ModuleDef { name: "array", doc: "Compact sequences of numbers or characters of one C type.", init: array::init },
    ModuleDef { name: "_struct", doc: "Conversion between values and C structs held in bytes.", init: structs::init },
];

pub use array::Array;
