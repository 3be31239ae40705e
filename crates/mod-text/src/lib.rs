//! Python's native modules for text: `_sre`, `unicodedata`, `binascii` and `_json`.
//!
//! The algorithms are in `krait-regex` and `krait-text`; this crate converts their arguments, results and errors.
#![deny(unsafe_code)]

mod binascii;
mod json;
mod sre;
mod unicodedata;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[sre::MODULE, unicodedata::MODULE, binascii::MODULE, json::MODULE];
