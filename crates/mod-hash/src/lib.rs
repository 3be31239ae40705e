//! The native modules behind `hashlib`: `_md5`, `_sha1`, `_sha2`, `_sha3` and `_blake2`.
//!
//! Invariant: taking a digest leaves a hash object able to take more data.
#![forbid(unsafe_code)]

mod blake2;
mod fixed;
mod object;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "_md5", doc: "The MD5 hash.", init: Ref::add_functions::<fixed::Md5> },
    ModuleDef { name: "_sha1", doc: "The SHA-1 hash.", init: Ref::add_functions::<fixed::Sha1> },
    ModuleDef { name: "_sha2", doc: "The SHA-2 hashes.", init: Ref::add_functions::<fixed::Sha2> },
    ModuleDef { name: "_sha3", doc: "The SHA-3 and SHAKE hashes.", init: Ref::add_functions::<fixed::Sha3> },
    ModuleDef { name: "_blake2", doc: "The BLAKE2 hashes.", init: blake2::init },
];
