//! The native modules for compression: `zlib`.

mod zlib;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "zlib", doc: "The DEFLATE format, and its checksums.", init: zlib::init }];
