//! The native modules for XML: `pyexpat` and `_elementtree`, both on krait's own parser.
#![forbid(unsafe_code)]

mod expat;
mod feeding;
mod tree;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "pyexpat", doc: "A streaming XML parser with Expat's interface.", init: expat::init },
    ModuleDef { name: "_elementtree", doc: "The elements, builder and parser of ElementTree.", init: tree::init },
];
