//! The native modules for compression: `zlib`, `_bz2`, `_lzma` and `_zstd`.

mod bz2;
mod engine;
mod lzma;
mod zlib;
mod zstd;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "zlib", doc: "The DEFLATE format, and its checksums.", init: zlib::init },
    ModuleDef { name: "_bz2", doc: "The bzip2 format.", init: bz2::init },
    ModuleDef { name: "_lzma", doc: "The XZ and LZMA formats.", init: lzma::init },
    ModuleDef { name: "_zstd", doc: "The Zstandard format.", init: zstd::init },
];
