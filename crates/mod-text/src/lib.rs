//! Python's native modules for text: `_sre`, `unicodedata`, `binascii`, `_json` and the East Asian codecs.
//!
//! The algorithms are in `krait-regex` and `krait-text`; this crate converts their arguments, results and errors.
#![deny(unsafe_code)]

mod binascii;
mod cjk;
mod json;
mod sre;
mod unicodedata;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] = &[
    sre::MODULE,
    unicodedata::MODULE,
    binascii::MODULE,
    json::MODULE,
    cjk::CLASSES,
    cjk::family("_codecs_cn"),
    cjk::family("_codecs_hk"),
    cjk::family("_codecs_iso2022"),
    cjk::family("_codecs_jp"),
    cjk::family("_codecs_kr"),
    cjk::family("_codecs_tw"),
];
