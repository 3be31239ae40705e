//! `_blake2`: BLAKE2b and BLAKE2s, with keys, salts and tree parameters.
//!
//! Invariant: every parameter is checked here, because the libraries panic on one that is out of range.

use std::ops::RangeInclusive;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use crate::object::{Algorithm, Hash};

/// A hash with the default parameters that has taken nothing yet.
pub fn named(name: &str) -> Option<Hash> {
    match name {
        "blake2b" => Hash::start(("blake2b", 64, 128), blake2b_simd::State::new(), None, None).ok(),
        "blake2s" => Hash::start(("blake2s", 32, 64), blake2s_simd::State::new(), None, None).ok(),
        _ => None,
    }
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.set("_GIL_MINSIZE", crate::object::LONG_INPUT)?;
    for (class, prefix) in [(Blake2b::class(), "BLAKE2B"), (Blake2s::class(), "BLAKE2S")] {
        module.add_type(class)?;
        for name in ["SALT_SIZE", "PERSON_SIZE", "MAX_KEY_SIZE", "MAX_DIGEST_SIZE"] {
            module.set(&format!("{prefix}_{name}"), class.as_obj().get_attr(&Str::intern(name))?)?;
        }
    }
    Ok(())
}

fn within(name: &str, value: i32, range: RangeInclusive<usize>, unit: &str) -> PyResult<usize> {
    let refuse = || value_error!("{name} must be between {} and {}{unit}", range.start(), range.end());
    usize::try_from(value).ok().filter(|value| range.contains(value)).ok_or_else(refuse)
}

fn at_most<'a>(name: &str, value: &'a Option<Buffer>, limit: usize) -> PyResult<&'a [u8]> {
    let bytes = value.as_deref().unwrap_or_default();
    if bytes.len() <= limit { Ok(bytes) } else { Err(value_error!("maximum {name} length is {limit} bytes")) }
}

fn unsigned(name: &str, value: Option<&Obj>, bits: u32) -> PyResult<u64> {
    let Some(value) = value else { return Ok(0) };
    if value.to_clamped()? < 0 {
        return Err(value_error!("Cannot convert negative int"));
    }
    Some(value.parse::<u64>()?)
        .filter(|value| value.leading_zeros() >= 64 - bits)
        .ok_or_else(|| error!(OverflowError, "{name} is too large"))
}

macro_rules! variants {
    ($($class:ident $path:tt $name:literal, $library:ident, offset bits: $offset_bits:literal;)*) => {$(
        impl Algorithm for $library::State {
            fn absorb(&mut self, data: &[u8]) {
                self.update(data);
            }

            fn finish(&self, digest: &mut [u8]) {
                digest.copy_from_slice(self.finalize().as_bytes());
            }

            fn duplicate(&self) -> Box<dyn Algorithm> {
                Box::new(self.clone())
            }
        }

        /// A BLAKE2 hash in progress.
        #[py_class($path, base = Hash)]
        struct $class(Hash);

        #[py_methods]
        impl $class {
            fn __new__(
                _: &Type,
                #[arg(named)] data: Option<&Obj>,
                #[arg(keyword)] digest_size: Option<i32>,
                key: Option<Buffer>,
                salt: Option<Buffer>,
                person: Option<Buffer>,
                #[arg(default = 1)] fanout: i32,
                #[arg(default = 1)] depth: i32,
                leaf_size: Option<&Obj>,
                node_offset: Option<&Obj>,
                #[arg(default = 0)] node_depth: i32,
                #[arg(default = 0)] inner_size: i32,
                #[arg(default = false)] last_node: bool,
                #[arg(default = true)] _usedforsecurity: bool,
                #[arg(none)] string: Option<&Obj>,
            ) -> PyResult<Ref<Self>> {
                use $library::{BLOCKBYTES, KEYBYTES, OUTBYTES, PERSONALBYTES, SALTBYTES};
                let size = within("digest_size", digest_size.unwrap_or(OUTBYTES as i32), 1..=OUTBYTES, " bytes")?;
                let state = $library::Params::new()
                    .hash_length(size)
                    .key(at_most("key", &key, KEYBYTES)?)
                    .salt(at_most("salt", &salt, SALTBYTES)?)
                    .personal(at_most("person", &person, PERSONALBYTES)?)
                    .fanout(within("fanout", fanout, 0..=255, "")? as u8)
                    .max_depth(within("depth", depth, 1..=255, "")? as u8)
                    .max_leaf_length(unsigned("leaf_size", leaf_size, 32)? as u32)
                    .node_offset(unsigned("node_offset", node_offset, $offset_bits)?)
                    .node_depth(within("node_depth", node_depth, 0..=255, "")? as u8)
                    .inner_hash_length(within("inner_size", inner_size, 0..=OUTBYTES, "")?)
                    .last_node(last_node)
                    .to_state();
                Ok(Ref::new(Self(Hash::start(($name, size, BLOCKBYTES), state, data, string)?)))
            }

            /// Another hash object in the same state.
            fn copy(&self) -> Ref<Self> {
                Ref::new(Self(self.0.duplicate()))
            }

            #[py(constant, name = "SALT_SIZE")]
            fn salt_size() -> usize {
                $library::SALTBYTES
            }

            #[py(constant, name = "PERSON_SIZE")]
            fn person_size() -> usize {
                $library::PERSONALBYTES
            }

            #[py(constant, name = "MAX_KEY_SIZE")]
            fn max_key_size() -> usize {
                $library::KEYBYTES
            }

            #[py(constant, name = "MAX_DIGEST_SIZE")]
            fn max_digest_size() -> usize {
                $library::OUTBYTES
            }
        }
    )*};
}

variants! {
    Blake2b "_blake2.blake2b" "blake2b", blake2b_simd, offset bits: 64;
    Blake2s "_blake2.blake2s" "blake2s", blake2s_simd, offset bits: 48;
}
