//! OpenSSL's functions: those of `openssl-sys`, the few that it lacks, and owners for what they return.
//!
//! Invariant: an `Owned` pointer is never null, and is freed exactly once.
#![allow(non_snake_case)]

pub use std::ffi::{CStr, CString, c_char, c_int, c_long, c_uint, c_void};
pub use std::ptr::{null, null_mut};

use krait_object::prelude::*;
pub use openssl_sys::*;

pub const SSL_CTRL_SET_GROUPS: c_int = 91;

pub type MessageCallback = unsafe extern "C" fn(c_int, c_int, c_int, *const u8, usize, *mut SSL, *mut c_void);

unsafe extern "C" {
    pub fn BIO_ctrl_pending(bio: *mut BIO) -> usize;
    pub fn BIO_new_fp(file: *mut libc::FILE, closes: c_int) -> *mut BIO;
    pub fn BIO_up_ref(bio: *mut BIO) -> c_int;
    pub fn ERR_peek_error() -> u64;
    pub fn GENERAL_NAME_print(out: *mut BIO, name: *const GENERAL_NAME) -> c_int;
    pub fn OBJ_txt2nid(text: *const c_char) -> c_int;
    pub fn RAND_add(bytes: *const c_void, count: c_int, entropy: f64);
    pub fn SSL_CIPHER_get_auth_nid(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_get_digest_nid(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_get_id(cipher: *const SSL_CIPHER) -> u32;
    pub fn SSL_CIPHER_get_kx_nid(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CIPHER_is_aead(cipher: *const SSL_CIPHER) -> c_int;
    pub fn SSL_CTX_get_ciphers(context: *const SSL_CTX) -> *mut stack_st_SSL_CIPHER;
    pub fn SSL_CTX_set_default_passwd_cb(context: *mut SSL_CTX, callback: pem_password_cb);
    pub fn SSL_CTX_set_default_passwd_cb_userdata(context: *mut SSL_CTX, data: *mut c_void);
    pub fn SSL_CTX_use_psk_identity_hint(context: *mut SSL_CTX, hint: *const c_char) -> c_int;
    pub fn SSL_SESSION_get_ticket_lifetime_hint(session: *const SSL_SESSION) -> u64;
    pub fn SSL_SESSION_has_ticket(session: *const SSL_SESSION) -> c_int;
    pub fn SSL_get_ciphers(ssl: *const SSL) -> *mut stack_st_SSL_CIPHER;
    pub fn SSL_get_client_ciphers(ssl: *const SSL) -> *mut stack_st_SSL_CIPHER;
    pub fn SSL_get1_session(ssl: *mut SSL) -> *mut SSL_SESSION;
    pub fn SSL_set_session_id_context(ssl: *mut SSL, id: *const u8, length: c_uint) -> c_int;
    pub fn SSL_set_shutdown(ssl: *mut SSL, mode: c_int);
    pub fn SSL_set_msg_callback(ssl: *mut SSL, callback: Option<MessageCallback>);
    pub fn SSL_set_post_handshake_auth(ssl: *mut SSL, on: c_int);
    pub fn SSL_verify_client_post_handshake(ssl: *mut SSL) -> c_int;
    pub fn X509_NAME_ENTRY_set(entry: *const X509_NAME_ENTRY) -> c_int;
    pub fn X509_NAME_print_ex(out: *mut BIO, name: *const X509_NAME, indent: c_int, flags: u64) -> c_int;
    pub fn X509_OBJECT_get0_X509_CRL(object: *const X509_OBJECT) -> *mut X509_CRL;
    pub fn X509_check_ca(certificate: *mut X509) -> c_int;
    pub fn X509_subject_name_hash(certificate: *mut X509) -> u64;
    pub fn i2a_ASN1_INTEGER(out: *mut BIO, number: *const ASN1_INTEGER) -> c_int;
}

pub struct Owned<T>(*mut T, unsafe extern "C" fn(*mut T));

impl<T> Owned<T> {
    /// # Safety
    /// The pointer must be null, or a reference that `free` gives up.
    pub unsafe fn new(pointer: *mut T, free: unsafe extern "C" fn(*mut T)) -> Option<Self> {
        (!pointer.is_null()).then(|| Self(pointer, free))
    }

    pub fn get(&self) -> *mut T {
        self.0
    }
}

impl<T> Drop for Owned<T> {
    fn drop(&mut self) {
        // SAFETY: by the module's invariant.
        unsafe { self.1(self.0) }
    }
}

/// # Safety
/// The pointer must be null or a C string.
pub unsafe fn text(pointer: *const c_char) -> Option<String> {
    // SAFETY: the caller's promise.
    (!pointer.is_null()).then(|| unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned())
}

/// # Safety
/// The pointer must be that of so many bytes, unless there are none.
pub unsafe fn bytes<'a>(pointer: *const u8, length: usize) -> &'a [u8] {
    // SAFETY: the caller's promise.
    if length == 0 { &[] } else { unsafe { std::slice::from_raw_parts(pointer, length) } }
}

/// # Safety
/// The stack must be null or hold pointers to `T`, and stay unchanged while they are used.
pub unsafe fn items<T>(stack: *const impl Sized) -> Vec<*mut T> {
    // SAFETY: the caller's promise; a null stack has a negative length.
    unsafe { (0..OPENSSL_sk_num(stack.cast())).map(|index| OPENSSL_sk_value(stack.cast(), index).cast()).collect() }
}

pub fn c_text(text: &str) -> PyResult<CString> {
    CString::new(text).map_err(|_| value_error!("embedded null character"))
}

pub fn memory_bio() -> PyResult<Owned<BIO>> {
    // SAFETY: the BIO is new.
    unsafe { Owned::new(BIO_new(BIO_s_mem()), BIO_free_all) }.ok_or_else(memory_error)
}

/// What `write` prints to a BIO.
pub fn printed(write: impl FnOnce(*mut BIO) -> c_int) -> PyResult<String> {
    let (bio, mut start) = (memory_bio()?, null_mut());
    write(bio.get());
    // SAFETY: the BIO reports its own contents, which are copied while it lives.
    unsafe {
        let length = BIO_get_mem_data(bio.get(), &mut start);
        Ok(String::from_utf8_lossy(bytes(start.cast(), length as usize)).into_owned())
    }
}

/// The latest of the calling thread's errors, or 0. All of them are then forgotten.
pub fn take_error() -> u64 {
    // SAFETY: the queue is the thread's own.
    unsafe { (ERR_peek_last_error(), ERR_clear_error()).0 }
}

pub fn reason_of(error: u64) -> Option<String> {
    // SAFETY: the result is null or a constant string.
    unsafe { text(ERR_reason_error_string(error)) }
}
