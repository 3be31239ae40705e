//! The constructors of the hashes that take no parameters.

use krait_object::prelude::*;
use sha2::digest::{ExtendableOutput, FixedOutput, Update};

use crate::object::{Algorithm, Hash};

#[derive(Clone)]
struct Running<T>(T, fn(T, &mut [u8]));

impl<T: Update + Clone + Send + 'static> Algorithm for Running<T> {
    fn absorb(&mut self, data: &[u8]) {
        self.0.update(data);
    }

    fn finish(&self, digest: &mut [u8]) {
        self.1(self.0.clone(), digest);
    }

    fn duplicate(&self) -> Box<dyn Algorithm> {
        Box::new(self.clone())
    }
}

fn fixed<T: FixedOutput + Default>() -> Running<T> {
    Running(T::default(), |state, digest| digest.copy_from_slice(&state.finalize_fixed()))
}

fn extendable<T: ExtendableOutput + Default>() -> Running<T> {
    Running(T::default(), T::finalize_xof_into)
}

macro_rules! constructors {
    ($($block:ident { $($name:ident = $start:expr, $digest_size:literal, $block_size:literal;)* })*) => {
        /// A hash that has taken nothing yet.
        pub fn named(name: &str) -> Option<Hash> {
            match name {
                $($(stringify!($name) => Hash::start((stringify!($name), $digest_size, $block_size), $start, None, None).ok(),)*)*
                _ => None,
            }
        }

        $(#[py_functions]
        impl $block {
            $(
                /// A new hash object, which has taken the data if any is given.
                fn $name(
                    #[arg(named)] data: Option<&Obj>,
                    #[arg(keyword, default = true)] _usedforsecurity: bool,
                    #[arg(none)] string: Option<&Obj>,
                ) -> PyResult<Ref<Hash>> {
                    Hash::start((stringify!($name), $digest_size, $block_size), $start, data, string).map(Ref::new)
                }
            )*
        })*
    };
}

constructors! {
    Md5 { md5 = fixed::<md5::Md5>(), 16, 64; }
    Sha1 { sha1 = fixed::<sha1::Sha1>(), 20, 64; }
    Sha2 {
        sha224 = fixed::<sha2::Sha224>(), 28, 64;
        sha256 = fixed::<sha2::Sha256>(), 32, 64;
        sha384 = fixed::<sha2::Sha384>(), 48, 128;
        sha512 = fixed::<sha2::Sha512>(), 64, 128;
    }
    Sha3 {
        sha3_224 = fixed::<sha3::Sha3_224>(), 28, 144;
        sha3_256 = fixed::<sha3::Sha3_256>(), 32, 136;
        sha3_384 = fixed::<sha3::Sha3_384>(), 48, 104;
        sha3_512 = fixed::<sha3::Sha3_512>(), 64, 72;
        shake_128 = extendable::<sha3::Shake128>(), 0, 168;
        shake_256 = extendable::<sha3::Shake256>(), 0, 136;
    }
}
