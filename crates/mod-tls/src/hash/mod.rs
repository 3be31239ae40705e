//! `_hashlib`: its functions, and the choice of an algorithm.

mod object;

use std::cell::RefCell;

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::{Buffer, FrozenSet};
use object::{Extendable, Hash, Hmac, SMALLEST_UNLOCKED};

use crate::sys::*;

/// Python's name for each algorithm that every supported OpenSSL has, and OpenSSL's. The first twelve have constructors.
const NAMES: [(&str, &str); 19] = [
    ("md5", "MD5"),
    ("sha1", "SHA1"),
    ("sha224", "SHA2-224"),
    ("sha256", "SHA2-256"),
    ("sha384", "SHA2-384"),
    ("sha512", "SHA2-512"),
    ("sha3_224", "SHA3-224"),
    ("sha3_256", "SHA3-256"),
    ("sha3_384", "SHA3-384"),
    ("sha3_512", "SHA3-512"),
    ("shake_128", "SHAKE-128"),
    ("shake_256", "SHAKE-256"),
    ("sha512_224", "SHA2-512/224"),
    ("sha512_256", "SHA2-512/256"),
    ("blake2b", "BLAKE2B-512"),
    ("blake2s", "BLAKE2S-256"),
    ("md5-sha1", "MD5-SHA1"),
    ("ripemd160", "RIPEMD-160"),
    ("sm3", "SM3"),
];

#[derive(Default)]
struct State {
    unsupported: Field<Option<Ref<Type>>>,
    constructors: Field<Option<Ref<Dict>>>,
    /// The algorithms that were fetched, which are never freed.
    fetched: RefCell<Vec<(String, Algorithm)>>,
}

#[derive(Clone, Copy)]
struct Algorithm {
    name: &'static str,
    /// The address of its `EVP_MD`, or 0 until that is needed.
    address: usize,
}

fn unsupported(message: String) -> Exc {
    let class = interpreter().state::<State>().unsupported.get();
    class.as_deref().unwrap_or(exc::ValueError.class()).raise(Tuple::new([message.into_obj()]))
}

fn failure() -> Exc {
    exc::ValueError.with(reason_of(take_error()).unwrap_or_else(|| "no reason supplied".into()))
}

fn check(status: c_int) -> PyResult<()> {
    if status > 0 { Ok(()) } else { Err(failure()) }
}

impl Algorithm {
    fn named(name: &str) -> PyResult<Self> {
        let fetched = &interpreter().state::<State>().fetched;
        if let Some(&(_, algorithm)) = fetched.borrow().iter().find(|(known, _)| known == name) {
            return Ok(algorithm);
        }
        let own = c_text(NAMES.iter().find(|(known, _)| *known == name).map_or(name, |(_, own)| own))?;
        // SAFETY: the names are C strings, and the algorithm is checked before it is asked anything.
        let algorithm = unsafe {
            let found = EVP_MD_fetch(null_mut(), own.as_ptr(), null());
            if found.is_null() {
                take_error();
                return Err(unsupported(format!("unsupported hash type {name}")));
            }
            let known =
                NAMES.iter().find(|(_, own)| c_text(own).is_ok_and(|own| EVP_MD_is_a(found, own.as_ptr()) == 1));
            Self { name: known.map_or_else(|| &*name.to_lowercase().leak(), |(name, _)| name), address: found as usize }
        };
        fetched.borrow_mut().push((name.into(), algorithm));
        Ok(algorithm)
    }

    /// The algorithm that a name or one of this module's constructors stands for.
    fn of(digest: &Obj) -> PyResult<Self> {
        let constructors = interpreter().state::<State>().constructors.get();
        match digest.is_a::<Str>() {
            true => Self::named(digest.parse()?),
            false => match constructors.map_or(Ok(None), |names| names.get(digest))? {
                Some(name) => Self::named(name.parse()?),
                None => Err(unsupported(format!("Unsupported digestmod {}", digest.repr()?))),
            },
        }
    }

    fn get(self) -> PyResult<*const EVP_MD> {
        Ok(if self.address == 0 { Self::named(self.name)?.address } else { self.address } as _)
    }

    fn size(self) -> PyResult<usize> {
        // SAFETY: fetched algorithms are never freed.
        Ok(if self.name.starts_with("shake") { 0 } else { unsafe { EVP_MD_get_size(self.get()?) }.max(0) as usize })
    }
}

unsafe extern "C" {
    fn EVP_MD_is_a(algorithm: *const EVP_MD, name: *const c_char) -> c_int;
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let state = interpreter().state::<State>();
    module.add_functions::<Functions>()?;
    module.add_functions::<Constructors>()?;
    [Hash::class(), Extendable::class(), Hmac::class()].into_iter().try_for_each(|class| module.add_type(class))?;
    let error = new_class("_hashlib.UnsupportedDigestmodError", &[exc::ValueError.class()], "")?;
    module.add_type(&error)?;
    state.unsupported.set(Some(error));
    let constructors = Dict::new();
    for (name, _) in NAMES {
        module
            .dict()
            .get_str(&format!("openssl_{name}"))
            .map_or(Ok(()), |function| constructors.set(function, name.into_obj()))?;
    }
    module.set(
        "_constructors",
        interpreter()
            .builtin(name!("type"))?
            .call1(&Object::class().as_obj().get_attr(name!("__dict__"))?)?
            .call1(constructors.as_obj())?,
    )?;
    state.constructors.set(Some(constructors));
    module.set("openssl_md_meth_names", FrozenSet::from_items(&NAMES.map(|(name, _)| name.into_obj()))?)?;
    module.set("_GIL_MINSIZE", SMALLEST_UNLOCKED)
}

macro_rules! constructors {
    ($($function:ident $name:literal)*) => {
        #[py_functions]
        impl Constructors {$(
            /// A new hash object, which has taken data if that is given.
            fn $function(#[arg(named)] data: Option<&Obj>, #[arg(keyword, default = true)] _usedforsecurity: bool, string: Option<&Obj>) -> PyResult<Obj> {
                Hash::start(Algorithm { name: $name, address: 0 }, data, string)
            }
        )*}
    };
}

constructors!(
    openssl_md5 "md5" openssl_sha1 "sha1" openssl_sha224 "sha224" openssl_sha256 "sha256" openssl_sha384 "sha384"
    openssl_sha512 "sha512" openssl_sha3_224 "sha3_224" openssl_sha3_256 "sha3_256" openssl_sha3_384 "sha3_384"
    openssl_sha3_512 "sha3_512" openssl_shake_128 "shake_128" openssl_shake_256 "shake_256"
);

fn c_length(bytes: &[u8], name: &str) -> PyResult<c_int> {
    bytes.len().try_into().map_err(|_| error!(OverflowError, "{name} is too long."))
}

/// A key of `length` bytes, which `derive` writes without the interpreter lock.
fn derive_key(length: usize, derive: impl FnOnce(&mut [u8]) -> c_int + Send) -> PyResult<Ref<Bytes>> {
    let mut status = 0;
    let key = Bytes::build(length, |key| status = without_lock(|| derive(key)))?;
    check(status).map(|()| key)
}

#[py_functions]
impl Functions {
    /// A new hash object for the algorithm of that name.
    fn new(
        #[arg(named)] name: &Obj,
        data: Option<&Obj>,
        #[arg(keyword, default = true)] _usedforsecurity: bool,
        string: Option<&Obj>,
    ) -> PyResult<Obj> {
        let name = name.cast::<Str>().ok_or_else(|| type_error!("name must be a string"))?;
        Hash::start(Algorithm::named(name.as_str()?)?, data, string)
    }

    /// A new HMAC object.
    fn hmac_new(
        #[arg(named)] key: Buffer,
        #[arg(none)] msg: Option<&Obj>,
        digestmod: Option<&Obj>,
    ) -> PyResult<Ref<Hmac>> {
        let algorithm =
            Algorithm::of(digestmod.ok_or_else(|| type_error!("Missing required parameter 'digestmod'."))?)?;
        let hmac = Hmac::start(algorithm, &key)?;
        msg.map_or(Ok(()), |message| hmac.update(message)).map(|()| hmac)
    }

    /// The HMAC of a message.
    fn hmac_digest(#[arg(named)] key: Buffer, msg: &Obj, digest: &Obj) -> PyResult<Ref<Bytes>> {
        Buffer::of(msg)?;
        Self::hmac_new(key, Some(msg), Some(digest))?.digest()
    }

    /// Derive a key from a password with PBKDF2.
    fn pbkdf2_hmac(
        #[arg(named)] hash_name: &str,
        password: Buffer,
        salt: Buffer,
        iterations: i64,
        #[arg(none)] dklen: Option<i64>,
    ) -> PyResult<Ref<Bytes>> {
        let algorithm = Algorithm::named(hash_name)?;
        let positive = |value: i64, name: &str| match value {
            ..1 => Err(value_error!("{name} must be greater than 0.")),
            _ => c_int::try_from(value).map_err(|_| error!(OverflowError, "{name} is too great.")),
        };
        let (password, salt) = ((&*password, c_length(&password, "password")?), (&*salt, c_length(&salt, "salt")?));
        let (iterations, length) = (
            positive(iterations, "iteration value")?,
            positive(dklen.unwrap_or(algorithm.size()? as i64), "key length")?,
        );
        // SAFETY: each pointer and length describes its own buffer.
        derive_key(length as usize, |key| unsafe {
            PKCS5_PBKDF2_HMAC(
                password.0.as_ptr().cast(),
                password.1,
                salt.0.as_ptr(),
                salt.1,
                iterations,
                algorithm.address as _,
                length,
                key.as_mut_ptr(),
            )
        })
    }

    /// Derive a key from a password with scrypt.
    fn scrypt(
        #[arg(named)] password: Buffer,
        #[arg(keyword)] salt: Buffer,
        n: &Obj,
        r: &Obj,
        p: &Obj,
        #[arg(default = 0)] maxmem: i64,
        #[arg(default = 64)] dklen: i64,
    ) -> PyResult<Ref<Bytes>> {
        let (n, r, p) = [n, r, p]
            .map(|number| {
                if number.to_clamped()? < 0 {
                    Err(value_error!("value must be positive"))
                } else {
                    number.parse::<u64>()
                }
            })
            .into();
        let (n, r, p, password, salt, most) = (n?, r?, p?, &*password, &*salt, i64::from(c_int::MAX));
        if n < 2 || !n.is_power_of_two() {
            return Err(value_error!("n must be a power of 2."));
        }
        if !(0..=most).contains(&maxmem) {
            return Err(value_error!("maxmem must be positive and smaller than {most}"));
        }
        if !(1..=most).contains(&dklen) {
            return Err(value_error!("dklen must be greater than 0 and smaller than {most}"));
        }
        // SAFETY: each pointer and length describes its own buffer.
        derive_key(dklen as usize, |key| unsafe {
            EVP_PBE_scrypt(
                password.as_ptr().cast(),
                password.len(),
                salt.as_ptr(),
                salt.len(),
                n,
                r,
                p,
                maxmem as u64,
                key.as_mut_ptr(),
                key.len(),
            )
        })
    }

    /// a == b, in a time that does not reveal where they differ.
    fn compare_digest(a: &Obj, b: &Obj) -> PyResult<Obj> {
        interpreter().import_from("_operator", name!("_compare_digest"))?.call2(a, b)
    }

    /// 1 if OpenSSL offers only the algorithms that FIPS approves, or else 0.
    fn get_fips_mode() -> i32 {
        // SAFETY: null stands for the default context.
        unsafe { EVP_default_properties_is_fips_enabled(null_mut()) }
    }
}
