//! `_hmac`: the keyed digests of RFC 2104, on krait's own hashes.

use std::cell::OnceCell;

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::types::Buffer;

use crate::object::Hash;
use crate::{blake2, fixed};

#[derive(Default)]
struct UnknownHash(OnceCell<Ref<Type>>);

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let class = new_class("_hmac.UnknownHashError", &[exc::ValueError.class()], "There is no hash of that name.")?;
    module.add_type(interpreter().state::<UnknownHash>().0.get_or_init(|| class))?;
    module.add_class::<Hmac>()?;
    crate::init::<Functions>(module)
}

fn named(name: &Obj) -> PyResult<Hash> {
    let spelling = name.cast::<Str>().and_then(|name| name.as_ascii()).unwrap_or("").to_ascii_lowercase();
    let spelling = spelling.replace("sha-", "sha").replace("sha2-", "sha").replace('-', "_");
    match fixed::named(&spelling).or_else(|| blake2::named(&spelling)).filter(|hash| hash.digest_size() > 0) {
        Some(hash) => Ok(hash),
        None => {
            let class = interpreter().state::<UnknownHash>().0.get().map_or(exc::ValueError.class(), |class| class);
            Err(class.raise(Tuple::new([format!("unsupported hash type {}", name.repr()?).into_obj()])))
        }
    }
}

/// A keyed digest in progress.
#[py_class("_hmac.HMAC")]
struct Hmac {
    inner: Hash,
    outer: Hash,
}

impl Hmac {
    fn start(key: &[u8], message: Option<&Obj>, name: &Obj) -> PyResult<Self> {
        let (inner, mut block) = (named(name)?, key.to_vec());
        let (outer, shortener) = (inner.duplicate(), inner.duplicate());
        if key.len() > inner.block_size() {
            shortener.absorb(key);
            block = shortener.digest(None)?.to_vec();
        }
        block.resize(inner.block_size(), 0);
        for (hash, pad) in [(&inner, 0x36), (&outer, 0x5C)] {
            hash.absorb(&block.iter().map(|byte| byte ^ pad).collect::<Vec<_>>());
        }
        message.map_or(Ok(()), |message| inner.update(message)).map(|()| Self { inner, outer })
    }
}

#[py_methods]
impl Hmac {
    fn __repr__(this: &Ref<Self>) -> String {
        format!("<{} HMAC object @ {:#x}>", this.inner.name(), this.as_obj().id())
    }

    /// Take more of the message.
    fn update(&self, #[arg(named)] msg: &Obj) -> PyResult<()> {
        self.inner.update(msg)
    }

    /// The digest of the message so far.
    fn digest(&self) -> PyResult<Ref<Bytes>> {
        let outer = self.outer.duplicate();
        outer.absorb(&self.inner.digest(None)?);
        outer.digest(None)
    }

    /// The digest in hexadecimal.
    fn hexdigest(&self) -> PyResult<Obj> {
        self.digest()?.as_obj().call_method(name!("hex"), &[])
    }

    /// Another object in the same state.
    fn copy(&self) -> Ref<Self> {
        Ref::new(Self { inner: self.inner.duplicate(), outer: self.outer.duplicate() })
    }

    #[py(getter)]
    fn name(&self) -> String {
        format!("hmac-{}", self.inner.name())
    }

    #[py(getter)]
    fn digest_size(&self) -> usize {
        self.inner.digest_size()
    }

    #[py(getter)]
    fn block_size(&self) -> usize {
        self.inner.block_size()
    }
}

macro_rules! functions {
    ($($shortcut:ident $name:literal,)*) => {
        #[py_functions]
        impl Functions {
            /// A keyed digest, by the hash that digestmod names.
            fn new(#[arg(named)] key: Buffer, #[arg(none)] msg: Option<&Obj>, digestmod: Option<&Obj>) -> PyResult<Ref<Hmac>> {
                let name = digestmod.ok_or_else(|| type_error!("new() missing 1 required argument 'digestmod'"))?;
                Hmac::start(&key, msg, name).map(Ref::new)
            }

            /// The keyed digest of a whole message, by the hash that digest names.
            fn compute_digest(#[arg(named)] key: Buffer, msg: &Obj, digest: &Obj) -> PyResult<Ref<Bytes>> {
                Hmac::start(&key, Some(msg), digest)?.digest()
            }

            $(/// The keyed digest of a whole message.
            fn $shortcut(key: Buffer, msg: &Obj) -> PyResult<Ref<Bytes>> {
                Self::compute_digest(key, msg, &$name.into_obj())
            })*
        }
    };
}

functions! {
    compute_md5 "md5",
    compute_sha1 "sha1",
    compute_sha224 "sha224",
    compute_sha256 "sha256",
    compute_sha384 "sha384",
    compute_sha512 "sha512",
    compute_sha3_224 "sha3_224",
    compute_sha3_256 "sha3_256",
    compute_sha3_384 "sha3_384",
    compute_sha3_512 "sha3_512",
    compute_blake2b_32 "blake2b",
    compute_blake2s_32 "blake2s",
}
