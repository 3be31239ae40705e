//! Loads keys, certificates and parameters into a context.

use std::os::unix::ffi::OsStrExt;

use krait_object::prelude::*;
use krait_object::types::{Buffer, ByteArray};

use super::context::Context;
use super::errors::{self, check};
use super::{c_path, system_store};
use crate::sys::*;

const PEM_LIBRARY: c_int = 9;

pub fn open(path: &CStr) -> std::io::Result<Owned<BIO>> {
    // SAFETY: both are C strings, and the BIO takes over the file.
    unsafe {
        let file = std::ptr::NonNull::new(libc::fopen(path.as_ptr(), c"rbe".as_ptr()))
            .ok_or_else(std::io::Error::last_os_error)?;
        Owned::new(BIO_new_fp(file.as_ptr(), 1), BIO_free_all).ok_or_else(|| std::io::ErrorKind::OutOfMemory.into())
    }
}

fn password_bytes(password: &Obj, complaint: &str) -> PyResult<Buffer> {
    match password.cast::<Str>() {
        Some(text) => Buffer::of_str(text),
        None if password.is_a::<Bytes>() || password.is_a::<ByteArray>() => Buffer::of(password),
        None => Err(type_error!("{complaint}")),
    }
}

/// A password or the function that gives it, and what went wrong in asking.
struct Password<'a>(&'a Obj, Option<Exc>);

unsafe extern "C" fn ask_password(room: *mut c_char, size: c_int, _: c_int, request: *mut c_void) -> c_int {
    // SAFETY: `load_chain` passes its own request, and OpenSSL room of this size.
    let (Password(source, failure), room) =
        unsafe { (&mut *request.cast(), std::slice::from_raw_parts_mut(room.cast::<u8>(), size as usize)) };
    let mut answer = || {
        let password = if source.is_callable() { source.call(&[])? } else { (*source).clone() };
        let password = password_bytes(&password, "password callback must return a string")?;
        let place = room
            .get_mut(..password.len())
            .ok_or_else(|| value_error!("password cannot be longer than {size} bytes"))?;
        place.copy_from_slice(&password);
        Ok(password.len() as c_int)
    };
    answer().map_err(|error| *failure = Some(error)).unwrap_or(-1)
}

impl Context {
    pub(super) fn load_chain(&self, certfile: &Obj, keyfile: Option<&Obj>, password: Option<&Obj>) -> PyResult<()> {
        let (chain, key) = (c_path(certfile, "certfile")?, keyfile.map(|path| c_path(path, "keyfile")).transpose()?);
        if let Some(password) = password.filter(|password| !password.is_callable()) {
            password_bytes(password, "password should be a string or callable")?;
        }
        let (context, mut request) = (self.get(), password.map(|password| Password(password, None)));
        // SAFETY: the paths are C strings, and the request is withdrawn before it is dropped.
        let status = unsafe {
            SSL_CTX_set_default_passwd_cb(context, request.is_some().then_some(ask_password));
            SSL_CTX_set_default_passwd_cb_userdata(
                context,
                request.as_mut().map_or(null_mut(), std::ptr::from_mut).cast(),
            );
            let loaded = SSL_CTX_use_certificate_chain_file(context, chain.as_ptr()) == 1
                && SSL_CTX_use_PrivateKey_file(context, key.as_ref().unwrap_or(&chain).as_ptr(), SSL_FILETYPE_PEM) == 1
                && SSL_CTX_check_private_key(context) == 1;
            SSL_CTX_set_default_passwd_cb(context, None);
            SSL_CTX_set_default_passwd_cb_userdata(context, null_mut());
            loaded.into()
        };
        let outcome = check(status);
        request.and_then(|request| request.1).map_or(outcome, Err)
    }

    /// Trusts the certificates in PEM text, or in DER bytes.
    pub(super) fn load_authorities(&self, cadata: &Obj) -> PyResult<()> {
        let refuse = || type_error!("cadata should be an ASCII string or a bytes-like object");
        let data = match cadata.cast::<Str>() {
            Some(text) => text.is_ascii().then(|| Buffer::of_str(text)).ok_or_else(refuse)??,
            None => Buffer::find(cadata)?.ok_or_else(refuse)?,
        };
        let length = c_int::try_from(data.len()).map_err(|_| error!(OverflowError, "Certificate data is too long."))?;
        if length == 0 {
            return Err(value_error!("Empty certificate data"));
        }
        let (is_pem, mut count) = (cadata.is_a::<Str>(), 0);
        // SAFETY: the BIO reads the buffer, which outlives it, and the store takes its own reference to each certificate.
        let is_complete = unsafe {
            let bio =
                Owned::new(BIO_new_mem_buf(data.as_ptr().cast(), length), BIO_free_all).ok_or_else(memory_error)?;
            loop {
                if !is_pem && BIO_ctrl_pending(bio.get()) == 0 {
                    break true;
                }
                let next = if is_pem {
                    PEM_read_bio_X509(bio.get(), null_mut(), None, c"".as_ptr().cast_mut().cast())
                } else {
                    d2i_X509_bio(bio.get(), null_mut())
                };
                let Some(certificate) = Owned::new(next, X509_free) else {
                    let error = ERR_peek_last_error();
                    break is_pem && (ERR_GET_LIB(error), ERR_GET_REASON(error)) == (PEM_LIBRARY, PEM_R_NO_START_LINE);
                };
                check(X509_STORE_add_cert(SSL_CTX_get_cert_store(self.get()), certificate.get()))?;
                count += 1;
            }
        };
        if count > 0 && !is_complete {
            return Err(errors::latest());
        }
        take_error();
        let why = if is_pem { "no start line" } else { "not enough data" };
        if count == 0 {
            Err(errors::with_message(&format!("{why}: cadata does not contain a certificate")))
        } else {
            Ok(())
        }
    }

    pub(super) fn load_locations(&self, file: Option<&CStr>, folder: Option<&CStr>) -> PyResult<()> {
        let [file, folder] = [file, folder].map(|path| path.map_or(null(), CStr::as_ptr));
        // SAFETY: each path is null or a C string.
        check(unsafe { SSL_CTX_load_verify_locations(self.get(), file, folder) })
    }

    /// Trusts what the system does, or what `SSL_CERT_FILE` and `SSL_CERT_DIR` name in its place.
    pub(super) fn load_system_store(&self) {
        let [file, folder] = system_store();
        let chosen = |variable, found: Option<std::path::PathBuf>| {
            CString::new(std::env::var_os(variable).or(found.map(Into::into))?.as_bytes()).ok()
        };
        // As in OpenSSL, a default that cannot be read is no error: it just vouches for nothing.
        drop(self.load_locations(chosen(openssl_probe::ENV_CERT_FILE, file).as_deref(), None));
        drop(self.load_locations(None, chosen(openssl_probe::ENV_CERT_DIR, folder).as_deref()));
    }

    pub(super) fn load_parameters(&self, path: &Obj) -> PyResult<()> {
        let file = open(&c_path(path, "path")?)
            .map_err(|error| krait_object::types::exception::os_error(&error, Some(path), None))?;
        // SAFETY: the BIO is open, and the context copies the parameters.
        unsafe {
            let key = Owned::new(PEM_read_bio_DHparams(file.get(), null_mut(), None, null_mut()), DH_free)
                .ok_or_else(errors::latest)?;
            check(SSL_CTX_set_tmp_dh(self.get(), key.get()) as c_int)
        }
    }
}
