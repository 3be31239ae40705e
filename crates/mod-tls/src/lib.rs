//! The native modules on OpenSSL: `_ssl` and `_hashlib`.
//!
//! Invariant: importing them does not initialise OpenSSL, which takes milliseconds. Only what OpenSSL 3.0 and its
//! successors have in common is used.

mod hash;
mod ssl;
mod sys;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "_hashlib", doc: "OpenSSL's hashes and key derivation.", init: hash::init },
    ModuleDef { name: "_ssl", doc: "OpenSSL's contexts and connections, for the ssl module.", init: ssl::init },
];
