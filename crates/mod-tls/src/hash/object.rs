//! Hashes and HMACs in progress.
//!
//! Invariant: a context is used only inside its mutex, whose holder never waits for the interpreter lock.

use std::sync::{Mutex, PoisonError};

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::Buffer;

use super::{Algorithm, c_length, check};
use crate::sys::*;

/// Shorter inputs are hashed sooner than another thread could start.
pub const SMALLEST_UNLOCKED: usize = 2048;

struct Shared<T>(Mutex<Owned<T>>);

// SAFETY: OpenSSL's contexts may move between threads, and the mutex lets one use it at a time.
unsafe impl<T> Sync for Shared<T> {}

impl<T> Shared<T> {
    fn with(&self, work: impl FnOnce(*mut T) -> c_int) -> c_int {
        work(self.0.lock().unwrap_or_else(PoisonError::into_inner).get())
    }

    fn absorb(&self, data: &Obj, update: impl Fn(*mut T, &[u8]) -> c_int + Sync) -> PyResult<()> {
        if data.is_a::<Str>() {
            return Err(type_error!("Strings must be encoded before hashing"));
        }
        let data = &*Buffer::find(data)?.ok_or_else(|| type_error!("object supporting the buffer API required"))?;
        let work = || self.with(|context| update(context, data));
        check(if data.len() < SMALLEST_UNLOCKED { work() } else { without_lock(work) })
    }
}

fn hexadecimal(digest: PyResult<Ref<Bytes>>) -> PyResult<Obj> {
    digest?.as_obj().call_method(name!("hex"), &[])
}

/// A hash in progress.
#[py_class("_hashlib.HASH", subclassable)]
pub struct Hash {
    algorithm: Algorithm,
    /// Made when it is first needed, since importing `hashlib` makes one unused hash of each kind.
    context: std::cell::OnceCell<Shared<EVP_MD_CTX>>,
}

fn new_context() -> PyResult<Owned<EVP_MD_CTX>> {
    // SAFETY: the context is new.
    unsafe { Owned::new(EVP_MD_CTX_new(), EVP_MD_CTX_free) }.ok_or_else(memory_error)
}

impl Hash {
    /// `string` is an older name for `data`.
    pub(super) fn start(algorithm: Algorithm, data: Option<&Obj>, string: Option<&Obj>) -> PyResult<Obj> {
        if data.is_some() && string.is_some() {
            return Err(type_error!(
                "'data' and 'string' are mutually exclusive and support for 'string' keyword parameter is slated for \
                 removal in a future version."
            ));
        }
        let hash = Self { algorithm, context: Default::default() };
        data.or(string).map_or(Ok(()), |data| hash.update(data)).map(|()| hash.into_object())
    }

    fn into_object(self) -> Obj {
        if self.algorithm.name.starts_with("shake") { Ref::new(Extendable(self)).into() } else { Ref::new(self).into() }
    }

    fn context(&self) -> PyResult<&Shared<EVP_MD_CTX>> {
        if let Some(context) = self.context.get() {
            return Ok(context);
        }
        let context = new_context()?;
        // SAFETY: the context and the algorithm are valid.
        check(unsafe { EVP_DigestInit_ex(context.get(), self.algorithm.get()?, null_mut()) })?;
        Ok(self.context.get_or_init(|| Shared(context.into())))
    }

    fn snapshot(&self) -> PyResult<Owned<EVP_MD_CTX>> {
        let copy = new_context()?;
        // SAFETY: both contexts are valid.
        check(self.context()?.with(|context| unsafe { EVP_MD_CTX_copy_ex(copy.get(), context) })).map(|()| copy)
    }
}

#[py_methods]
impl Hash {
    fn __repr__(this: &Ref<Self>) -> String {
        format!("<{} {} object @ {:#x}>", this.name(), this.as_obj().class().name(), this.as_obj().id())
    }

    /// Hash more bytes.
    fn update(&self, obj: &Obj) -> PyResult<()> {
        // SAFETY: the context is valid, and the pointer and the length describe the data.
        self.context()?
            .absorb(obj, |context, data| unsafe { EVP_DigestUpdate(context, data.as_ptr().cast(), data.len()) })
    }

    /// The digest of the bytes so far.
    fn digest(&self) -> PyResult<Ref<Bytes>> {
        let (mut digest, mut length) = ([0; EVP_MAX_MD_SIZE as usize], 0);
        // SAFETY: the array has room for any digest of a fixed size.
        check(unsafe { EVP_DigestFinal_ex(self.snapshot()?.get(), digest.as_mut_ptr(), &mut length) })?;
        Ok(Bytes::new(&digest[..length as usize]))
    }

    /// The digest in hexadecimal.
    fn hexdigest(&self) -> PyResult<Obj> {
        hexadecimal(self.digest())
    }

    /// Another hash object in the same state.
    fn copy(&self) -> PyResult<Obj> {
        Ok(Self { algorithm: self.algorithm, context: Shared(self.snapshot()?.into()).into() }.into_object())
    }

    /// The algorithm's name.
    #[py(getter)]
    fn name(&self) -> &'static str {
        self.algorithm.name
    }

    /// The bytes in a digest.
    #[py(getter)]
    fn digest_size(&self) -> PyResult<usize> {
        self.algorithm.size()
    }

    /// The bytes that the algorithm takes at a time.
    #[py(getter)]
    fn block_size(&self) -> PyResult<i32> {
        // SAFETY: fetched algorithms are never freed.
        Ok(unsafe { EVP_MD_get_block_size(self.algorithm.get()?) })
    }
}

/// A hash in progress, whose digest may have any length.
#[py_class("_hashlib.HASHXOF", base = Hash, subclassable)]
pub struct Extendable(Hash);

#[py_methods]
impl Extendable {
    /// So many bytes of the digest.
    fn digest(&self, #[arg(named)] length: isize) -> PyResult<Ref<Bytes>> {
        let (length, context, mut status) =
            (length.try_into().map_err(|_| value_error!("negative digest length"))?, self.0.snapshot()?, 1);
        let digest = Bytes::build(length, |digest| {
            // SAFETY: the pointer and the length describe the slice.
            status = unsafe { EVP_DigestFinalXOF(context.get(), digest.as_mut_ptr(), length) }
        })?;
        check(status).map(|()| digest)
    }

    /// So many bytes of the digest, in hexadecimal.
    fn hexdigest(&self, #[arg(named)] length: isize) -> PyResult<Obj> {
        hexadecimal(self.digest(length))
    }
}

/// A message authentication code in progress.
#[py_class("_hashlib.HMAC")]
pub struct Hmac {
    algorithm: Algorithm,
    context: Shared<EVP_MAC_CTX>,
}

impl Hmac {
    pub(super) fn start(algorithm: Algorithm, key: &[u8]) -> PyResult<Ref<Self>> {
        c_length(key, "key")?;
        // SAFETY: the context holds its own reference to the method, and copies the key and the algorithm's name.
        unsafe {
            let method = Owned::new(EVP_MAC_fetch(null_mut(), c"HMAC".as_ptr(), null()), EVP_MAC_free)
                .ok_or_else(super::failure)?;
            let context = Owned::new(EVP_MAC_CTX_new(method.get()), EVP_MAC_CTX_free).ok_or_else(memory_error)?;
            let name = EVP_MD_get0_name(algorithm.get()?).cast_mut();
            let settings = [OSSL_PARAM_construct_utf8_string(c"digest".as_ptr(), name, 0), OSSL_PARAM_construct_end()];
            check(EVP_MAC_init(context.get(), key.as_ptr(), key.len(), settings.as_ptr()))?;
            Ok(Ref::new(Self { algorithm, context: Shared(context.into()) }))
        }
    }

    fn snapshot(&self) -> PyResult<Owned<EVP_MAC_CTX>> {
        let mut copy = None;
        self.context.with(|context| {
            // SAFETY: the context is valid, and its copy is new.
            copy = unsafe { Owned::new(EVP_MAC_CTX_dup(context), EVP_MAC_CTX_free) };
            1
        });
        copy.ok_or_else(memory_error)
    }
}

#[allow(non_camel_case_types)]
pub enum EVP_MAC {}
#[allow(non_camel_case_types)]
pub enum EVP_MAC_CTX {}

unsafe extern "C" {
    fn EVP_MD_get0_name(algorithm: *const EVP_MD) -> *const c_char;
    fn EVP_MAC_fetch(library: *mut OSSL_LIB_CTX, name: *const c_char, properties: *const c_char) -> *mut EVP_MAC;
    fn EVP_MAC_free(method: *mut EVP_MAC);
    fn EVP_MAC_CTX_new(method: *mut EVP_MAC) -> *mut EVP_MAC_CTX;
    fn EVP_MAC_CTX_dup(context: *mut EVP_MAC_CTX) -> *mut EVP_MAC_CTX;
    fn EVP_MAC_CTX_free(context: *mut EVP_MAC_CTX);
    fn EVP_MAC_init(context: *mut EVP_MAC_CTX, key: *const u8, length: usize, settings: *const OSSL_PARAM) -> c_int;
    fn EVP_MAC_update(context: *mut EVP_MAC_CTX, data: *const u8, length: usize) -> c_int;
    fn EVP_MAC_final(context: *mut EVP_MAC_CTX, digest: *mut u8, length: *mut usize, room: usize) -> c_int;
    fn OSSL_PARAM_construct_utf8_string(name: *const c_char, text: *mut c_char, length: usize) -> OSSL_PARAM;
}

#[py_methods]
impl Hmac {
    fn __repr__(this: &Ref<Self>) -> String {
        format!("<{} HMAC object @ {:#x}>", this.algorithm.name, this.as_obj().id())
    }

    /// Authenticate more bytes.
    pub fn update(&self, #[arg(named)] msg: &Obj) -> PyResult<()> {
        // SAFETY: the context is valid, and the pointer and the length describe the data.
        self.context.absorb(msg, |context, data| unsafe { EVP_MAC_update(context, data.as_ptr(), data.len()) })
    }

    /// The code of the bytes so far.
    pub fn digest(&self) -> PyResult<Ref<Bytes>> {
        let (mut digest, mut length) = ([0; EVP_MAX_MD_SIZE as usize], 0);
        // SAFETY: the pointer and the room describe the array.
        check(unsafe { EVP_MAC_final(self.snapshot()?.get(), digest.as_mut_ptr(), &mut length, digest.len()) })?;
        Ok(Bytes::new(&digest[..length]))
    }

    /// The code in hexadecimal.
    fn hexdigest(&self) -> PyResult<Obj> {
        hexadecimal(self.digest())
    }

    /// Another HMAC object in the same state.
    fn copy(&self) -> PyResult<Ref<Self>> {
        Ok(Ref::new(Self { algorithm: self.algorithm, context: Shared(self.snapshot()?.into()) }))
    }

    #[py(getter)]
    fn name(&self) -> String {
        format!("hmac-{}", self.algorithm.name)
    }

    #[py(getter)]
    fn digest_size(&self) -> PyResult<usize> {
        self.algorithm.size()
    }

    #[py(getter)]
    fn block_size(&self) -> PyResult<i32> {
        Hash { algorithm: self.algorithm, context: Default::default() }.block_size()
    }
}
