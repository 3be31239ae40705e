//! `_ssl`: the module, and its functions that need no context.
//!
//! Invariant: OpenSSL is called with the interpreter lock held, and never waits: a connection that cannot go on
//! returns, and waits for its socket without the lock.

mod callbacks;
mod certificate;
mod connection;
mod context;
mod errors;
mod loading;
mod session;
mod transport;

use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_object::types::descriptors::GetSetDescriptor;

use crate::sys::*;

const DEFAULT_CIPHERS: &CStr =
    c"@SECLEVEL=2:ECDH+AESGCM:ECDH+CHACHA20:ECDH+AES:DHE+AES:!aNULL:!eNULL:!aDSS:!SHA1:!AESCCM";

/// Names and values, by the prefix that the names share.
const CONSTANTS: &[(&str, &str)] = &[
    (
        "SSL_ERROR_",
        "SSL=1 WANT_READ=2 WANT_WRITE=3 WANT_X509_LOOKUP=4 SYSCALL=5 ZERO_RETURN=6 WANT_CONNECT=7 EOF=8 INVALID_ERROR_CODE=10",
    ),
    ("CERT_", "NONE=0 OPTIONAL=1 REQUIRED=2"),
    (
        "VERIFY_",
        "DEFAULT=0 CRL_CHECK_LEAF=4 CRL_CHECK_CHAIN=12 X509_STRICT=32 ALLOW_PROXY_CERTS=64 X509_TRUSTED_FIRST=32768 \
         X509_PARTIAL_CHAIN=524288",
    ),
    (
        "ALERT_DESCRIPTION_",
        "CLOSE_NOTIFY=0 UNEXPECTED_MESSAGE=10 BAD_RECORD_MAC=20 RECORD_OVERFLOW=22 DECOMPRESSION_FAILURE=30 \
         HANDSHAKE_FAILURE=40 BAD_CERTIFICATE=42 UNSUPPORTED_CERTIFICATE=43 CERTIFICATE_REVOKED=44 \
         CERTIFICATE_EXPIRED=45 CERTIFICATE_UNKNOWN=46 ILLEGAL_PARAMETER=47 UNKNOWN_CA=48 ACCESS_DENIED=49 \
         DECODE_ERROR=50 DECRYPT_ERROR=51 PROTOCOL_VERSION=70 INSUFFICIENT_SECURITY=71 INTERNAL_ERROR=80 \
         USER_CANCELLED=90 NO_RENEGOTIATION=100 UNSUPPORTED_EXTENSION=110 CERTIFICATE_UNOBTAINABLE=111 \
         UNRECOGNIZED_NAME=112 BAD_CERTIFICATE_STATUS_RESPONSE=113 BAD_CERTIFICATE_HASH_VALUE=114 \
         UNKNOWN_PSK_IDENTITY=115",
    ),
    ("PROTOCOL_", "SSLv23=2 TLS=2 TLS_CLIENT=16 TLS_SERVER=17 TLSv1=3 TLSv1_1=4 TLSv1_2=5"),
    ("PROTO_", "MINIMUM_SUPPORTED=-2 MAXIMUM_SUPPORTED=-1 SSLv3=768 TLSv1=769 TLSv1_1=770 TLSv1_2=771 TLSv1_3=772"),
    (
        "OP_",
        "NO_SSLv2=0 NO_SSLv3=33554432 NO_TLSv1=67108864 NO_TLSv1_1=268435456 NO_TLSv1_2=134217728 \
         NO_TLSv1_3=536870912 CIPHER_SERVER_PREFERENCE=4194304 SINGLE_DH_USE=0 NO_TICKET=16384 LEGACY_SERVER_CONNECT=4 \
         SINGLE_ECDH_USE=0 NO_COMPRESSION=131072 ENABLE_MIDDLEBOX_COMPAT=1048576 NO_RENEGOTIATION=1073741824 \
         IGNORE_UNEXPECTED_EOF=128 ENABLE_KTLS=8",
    ),
    (
        "HOSTFLAG_",
        "ALWAYS_CHECK_SUBJECT=1 NO_WILDCARDS=2 NO_PARTIAL_WILDCARDS=4 MULTI_LABEL_WILDCARDS=8 \
         SINGLE_LABEL_SUBDOMAINS=16 NEVER_CHECK_SUBJECT=32",
    ),
    ("ENCODING_", "PEM=1 DER=2"),
];

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    module.add_class::<context::Context>()?;
    module.add_class::<connection::Connection>()?;
    module.add_class::<transport::MemoryBio>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<certificate::Certificate>()?;
    errors::add_classes(module)?;
    for (prefix, entries) in CONSTANTS {
        let mut entries = entries.split(' ').filter_map(|entry| entry.split_once('='));
        entries.try_for_each(|(name, value)| module.set(&[prefix, name].concat(), value.parse::<i64>().ok()))?;
    }
    for feature in "SNI TLS_UNIQUE ECDH ALPN TLSv1 TLSv1_1 TLSv1_2 TLSv1_3 PSK PHA NPN SSLv2 SSLv3".split(' ') {
        module.set(&format!("HAS_{feature}"), feature != "NPN" && !feature.starts_with("SSL"))?;
    }
    // SAFETY: these only read constants.
    let (number, version) = unsafe { (OpenSSL_version_num(), text(OpenSSL_version(OPENSSL_VERSION))) };
    let parts = (number >> 28, number >> 20 & 0xff, number >> 12 & 0xff, number >> 4 & 0xff, number & 0xf);
    module.set("OP_ALL", context::WORKAROUNDS)?;
    module.set("OPENSSL_VERSION_NUMBER", number)?;
    module.set("OPENSSL_VERSION", version)?;
    module.set("OPENSSL_VERSION_INFO", parts)?;
    module.set("_OPENSSL_API_VERSION", parts)?;
    module.set("_DEFAULT_CIPHERS", DEFAULT_CIPHERS.to_str().ok())
}

/// The system's file and folder of trusted certificates. A bundled OpenSSL cannot know where they are.
fn system_store() -> [Option<PathBuf>; 2] {
    let found = openssl_probe::probe();
    [found.cert_file, found.cert_dir.into_iter().next()]
}

/// Settings can be changed, but not removed.
fn delete_attribute(object: &Obj, name: &Ref<Str>) -> PyResult<()> {
    if object.class().lookup(name).is_some_and(|attribute| attribute.is_a::<GetSetDescriptor>()) {
        return Err(error!(AttributeError, "attribute '{name}' cannot be deleted"));
    }
    object.generic_set_attr(name, None)
}

/// A path that OpenSSL can open.
fn c_path(path: &Obj, name: &str) -> PyResult<CString> {
    let refuse = |error: Exc| {
        if error.matches(&exc::TypeError) { type_error!("{name} should be a valid filesystem path") } else { error }
    };
    let path = krait_mod_io::fs_path(path).map_err(refuse)?;
    let bytes =
        path.cast::<Str>().map_or_else(|| Ok(path.parse::<&Bytes>()?.to_vec()), krait_builtins_text::fs_encode)?;
    krait_mod_io::note_path(&bytes);
    CString::new(bytes).map_err(|_| value_error!("embedded null byte"))
}

/// The two purposes that `ssl` names when it is imported, which would otherwise initialise OpenSSL.
const PURPOSES: [(i32, &str, &str, &str); 2] = [
    (NID_server_auth, "serverAuth", "TLS Web Server Authentication", "1.3.6.1.5.5.7.3.1"),
    (NID_client_auth, "clientAuth", "TLS Web Client Authentication", "1.3.6.1.5.5.7.3.2"),
];

/// The number, the short and long names and the identifier of an object.
///
/// # Safety
/// The object must be valid.
unsafe fn describe_object(object: *const ASN1_OBJECT) -> PyResult<Obj> {
    // SAFETY: the caller's promise; the names are constant strings.
    unsafe {
        match OBJ_obj2nid(object) {
            0 => Err(value_error!("Unknown object")),
            nid => {
                Ok((nid, text(OBJ_nid2sn(nid)), text(OBJ_nid2ln(nid)), certificate::object_text(object, true))
                    .into_obj())
            }
        }
    }
}

#[py_functions]
impl Functions {
    /// Describe the object with an identifier, or if name is true, with a name.
    fn txt2obj(#[arg(named)] txt: &str, #[arg(default = false)] name: bool) -> PyResult<Obj> {
        if let Some(&purpose) = PURPOSES.iter().find(|purpose| purpose.3 == txt) {
            return Ok(purpose.into_obj());
        }
        // SAFETY: the text is a C string, and the object is new.
        unsafe {
            let object = Owned::new(OBJ_txt2obj(c_text(txt)?.as_ptr(), (!name).into()), ASN1_OBJECT_free);
            take_error();
            describe_object(object.ok_or_else(|| value_error!("unknown object '{txt}'"))?.get())
        }
    }

    /// Describe the object that OpenSSL gives a number.
    fn nid2obj(nid: i32) -> PyResult<Obj> {
        if nid < 0 {
            return Err(value_error!("NID must be positive."));
        }
        // SAFETY: the object is null or a constant.
        match unsafe { (OBJ_nid2obj(nid), take_error()).0 } {
            object if object.is_null() => Err(value_error!("unknown NID {nid}")),
            // SAFETY: it is not null.
            object => unsafe { describe_object(object) },
        }
    }

    /// The variable and the default for the file of trusted certificates, and then for their folder.
    fn get_default_verify_paths() -> Obj {
        let [file, folder] =
            system_store().map(|path| krait_builtins_text::fs_decode(path.unwrap_or_default().as_os_str().as_bytes()));
        (openssl_probe::ENV_CERT_FILE, file, openssl_probe::ENV_CERT_DIR, folder).into_obj()
    }

    /// So many bytes from OpenSSL's secure generator.
    #[py(name = "RAND_bytes")]
    fn random_bytes(n: i32) -> PyResult<Ref<Bytes>> {
        let (length, mut status) = (n.try_into().map_err(|_| value_error!("num must be positive"))?, 1);
        // SAFETY: the pointer and the count describe the slice.
        let bytes = Bytes::build(length, |bytes| status = unsafe { RAND_bytes(bytes.as_mut_ptr(), n) })?;
        errors::check(status).map(|()| bytes)
    }

    /// Mix bytes into the generator.
    #[py(name = "RAND_add")]
    fn add_entropy(string: &Obj, entropy: f64) -> PyResult<()> {
        let data = string.cast::<Str>().map_or_else(|| Buffer::of(string), Buffer::of_str)?;
        // SAFETY: each pointer and length describes its own chunk.
        data.chunks(1 << 30)
            .for_each(|chunk| unsafe { RAND_add(chunk.as_ptr().cast(), chunk.len() as c_int, entropy) });
        Ok(())
    }

    /// Whether the generator has been seeded.
    #[py(name = "RAND_status")]
    fn is_seeded() -> bool {
        // SAFETY: the call has no requirements.
        unsafe { RAND_status() == 1 }
    }

    /// What getpeercert would return for the certificate in a file.
    fn _test_decode_cert(path: &Obj) -> PyResult<Ref<Dict>> {
        let file = loading::open(&c_path(path, "path")?).map_err(|_| errors::plain("Can't open file"))?;
        // SAFETY: the BIO is open, and the certificate is new.
        let certificate = unsafe { Owned::new(PEM_read_bio_X509(file.get(), null_mut(), None, null_mut()), X509_free) };
        certificate::Certificate(certificate.ok_or_else(|| errors::plain("Error decoding PEM-encoded file"))?)
            .get_info()
    }
}
