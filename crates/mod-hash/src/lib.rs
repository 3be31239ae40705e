//! The native modules behind `hashlib` and `hmac`: `_md5`, `_sha1`, `_sha2`, `_sha3`, `_blake2` and `_hmac`.
//!
//! Invariant: taking a digest leaves a hash object able to take more data.
#![forbid(unsafe_code)]

mod blake2;
mod fixed;
mod hmac;
mod object;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "_md5", doc: "The MD5 hash.", init: init::<fixed::Md5> },
    ModuleDef { name: "_sha1", doc: "The SHA-1 hash.", init: init::<fixed::Sha1> },
    ModuleDef { name: "_sha2", doc: "The SHA-2 hashes.", init: init::<fixed::Sha2> },
    ModuleDef { name: "_sha3", doc: "The SHA-3 and SHAKE hashes.", init: init::<fixed::Sha3> },
    ModuleDef { name: "_blake2", doc: "The BLAKE2 hashes.", init: blake2::init },
    ModuleDef { name: "_hmac", doc: "Keyed digests.", init: hmac::init },
];

fn init<M: krait_object::native::Members>(module: &Ref<Module>) -> PyResult<()> {
    module.set("_GIL_MINSIZE", object::LONG_INPUT)?;
    module.add_functions::<M>()
}
