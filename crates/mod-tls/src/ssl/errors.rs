//! `SSLError` and its subclasses, made from OpenSSL's queue of errors.
//!
//! Invariant: making an error empties the queue, so that a stale entry cannot be blamed for a later call.

use krait_object::class::{ClassDef, StaticType};
use krait_object::native::Members;
use krait_object::prelude::*;
use krait_object::types::ExceptionClass;

use crate::sys::*;

/// The code of an end of file that the protocol did not announce.
pub const EOF_CODE: c_int = 8;
const SYSTEM_LIBRARY: c_int = 2;
const SSL_LIBRARY: c_int = 20;
const VERIFY_FAILED: c_int = 134;
const UNEXPECTED_EOF: c_int = 294;

const LIBRARIES: [(c_int, &str); 16] = [
    (2, "SYS"),
    (3, "BN"),
    (4, "RSA"),
    (5, "DH"),
    (6, "EVP"),
    (8, "OBJ"),
    (9, "PEM"),
    (10, "DSA"),
    (11, "X509"),
    (13, "ASN1"),
    (15, "CRYPTO"),
    (16, "EC"),
    (20, "SSL"),
    (32, "BIO"),
    (34, "X509V3"),
    (57, "PROV"),
];

#[py_methods(Exception)]
impl Methods {
    fn __str__(this: &Exc) -> PyResult<Ref<Str>> {
        this.field(1).downcast().or_else(|_| this.args().as_obj().str())
    }
}

macro_rules! classes {
    ($($class:ident $name:literal ($base:expr) $members:expr, $doc:literal;)*) => {
        $(pub static $class: ExceptionClass = ExceptionClass(StaticType::new(ClassDef {
            base: Some(|| &$base.0),
            members: $members,
            ..ClassDef::of::<Exception>($name, $doc)
        }));)*
    };
}

classes! {
    ERROR "ssl.SSLError" (exc::OSError) Methods::MEMBERS, "An error in the TLS layer.";
    ZERO_RETURN "ssl.SSLZeroReturnError" (ERROR) &[], "The peer closed the TLS connection cleanly.";
    WANT_READ "ssl.SSLWantReadError" (ERROR) &[], "More data must arrive before the operation can go on.";
    WANT_WRITE "ssl.SSLWantWriteError" (ERROR) &[], "More data must be sent before the operation can go on.";
    SYSCALL "ssl.SSLSyscallError" (ERROR) &[], "A system call failed in the TLS layer.";
    EOF "ssl.SSLEOFError" (ERROR) &[], "The connection ended abruptly.";
}

#[derive(Default)]
struct VerificationError(Field<Option<Ref<Type>>>);

pub fn add_classes(module: &Ref<Module>) -> PyResult<()> {
    [&ERROR, &ZERO_RETURN, &WANT_READ, &WANT_WRITE, &SYSCALL, &EOF]
        .into_iter()
        .try_for_each(|class| module.add_type(class.class()))?;
    let bases = [ERROR.class(), exc::ValueError.class()];
    let class =
        krait_object::class::new_class("ssl.SSLCertVerificationError", &bases, "A certificate could not be verified.")?;
    interpreter().state::<VerificationError>().0.set(Some(class.clone()));
    module.add_type(&class)
}

/// An error of the module's own, with no code.
pub fn plain(message: &str) -> Exc {
    take_error();
    ERROR.with(message)
}

/// The name of the C macro for an error's reason, such as `CERTIFICATE_VERIFY_FAILED`.
fn mnemonic(error: u64) -> Option<String> {
    let name = reason_of(error)?.to_uppercase().replace([' ', '-'], "_");
    // The text of the oldest alerts has changed between versions, and their macros have not.
    let oldest = name.split_once("_ALERT_").filter(|_| matches!(ERR_GET_REASON(error), 1010 | 1020 | 1030..=1047));
    Some(oldest.map_or_else(|| name.clone(), |(_, alert)| format!("SSLV3_ALERT_{alert}")))
}

fn build(class: &Type, code: c_int, error: u64, message: &str, attributes: &[(&Ref<Str>, Obj)]) -> Exc {
    let library = LIBRARIES.iter().find(|(number, _)| *number == ERR_GET_LIB(error)).map(|(_, name)| *name);
    let reason = mnemonic(error).filter(|_| error != 0 && ERR_GET_REASON(error) < 1 << 18);
    let tag = match (library, &reason) {
        (Some(library), Some(reason)) => format!("[{library}: {reason}] "),
        (Some(library), None) => format!("[{library}] "),
        _ => String::new(),
    };
    let exception = class.raise(Tuple::new([code.into_obj(), format!("{tag}{message} (_ssl.c:0)").into_obj()]));
    let common = [(name!("library"), library.into_obj()), (name!("reason"), reason.into_obj())];
    let filled = common.iter().chain(attributes).try_for_each(|(name, value)| exception.as_obj().set_attr(name, value));
    filled.err().unwrap_or(exception)
}

/// An error with this message, which names the latest entry of the queue if there is one.
pub fn with_message(message: &str) -> Exc {
    let error = take_error();
    build(ERROR.class(), ERR_GET_REASON(error), error, message, &[])
}

/// The entry is an `errno` below a flag. openssl-sys's `ERR_GET_REASON` does not extract it.
fn of_system(error: u64) -> Exc {
    std::io::Error::from_raw_os_error(error as c_int & c_int::MAX).into()
}

/// The latest entry of the queue, or the system's error behind it.
pub fn latest() -> Exc {
    // SAFETY: the queue is the thread's own.
    let (first, error) = (unsafe { ERR_peek_error() }, take_error());
    match [first, error].into_iter().find(|&error| ERR_GET_LIB(error) == SYSTEM_LIBRARY) {
        Some(error) => of_system(error),
        None => build(
            ERROR.class(),
            ERR_GET_REASON(error),
            error,
            &reason_of(error).unwrap_or_else(|| "unknown error".into()),
            &[],
        ),
    }
}

pub fn check(status: c_int) -> PyResult<()> {
    if status > 0 { Ok(()) } else { Err(latest()) }
}

fn of_verification(error: u64, result: c_long, host: &str) -> Exc {
    let why = match result as c_int {
        X509_V_ERR_HOSTNAME_MISMATCH => format!("Hostname mismatch, certificate is not valid for '{host}'."),
        X509_V_ERR_IP_ADDRESS_MISMATCH => format!("IP address mismatch, certificate is not valid for '{host}'."),
        // SAFETY: the result is a constant string.
        _ => unsafe { text(X509_verify_cert_error_string(result)) }.unwrap_or_default(),
    };
    let (class, message) =
        (interpreter().state::<VerificationError>().0.get(), format!("certificate verify failed: {why}"));
    let attributes = [(name!("verify_message"), why.into_obj()), (name!("verify_code"), result.into_obj())];
    build(class.as_deref().unwrap_or(ERROR.class()), SSL_ERROR_SSL, error, &message, &attributes)
}

/// Why an operation on a connection failed, given `SSL_get_error`'s code and the socket's last `errno`.
pub fn of_connection(code: c_int, errno: c_int, verification: c_long, host: &str) -> Exc {
    let error = take_error();
    let (class, code, message) = match (code, ERR_GET_LIB(error), ERR_GET_REASON(error)) {
        (SSL_ERROR_ZERO_RETURN, ..) => (&ZERO_RETURN, code, "TLS/SSL connection has been closed (EOF)"),
        (SSL_ERROR_WANT_READ, ..) => (&WANT_READ, code, "The operation did not complete (read)"),
        (SSL_ERROR_WANT_WRITE, ..) => (&WANT_WRITE, code, "The operation did not complete (write)"),
        (_, SYSTEM_LIBRARY, _) => return of_system(error),
        (SSL_ERROR_SYSCALL, 0, _) if errno != 0 => return std::io::Error::from_raw_os_error(errno).into(),
        (SSL_ERROR_SYSCALL, 0, _) | (_, SSL_LIBRARY, UNEXPECTED_EOF) => {
            (&EOF, EOF_CODE, "EOF occurred in violation of protocol")
        }
        (_, SSL_LIBRARY, VERIFY_FAILED) => return of_verification(error, verification, host),
        (_, 0, _) => (&ERROR, code, "A failure in the SSL library occurred"),
        _ => {
            return build(ERROR.class(), code, error, &reason_of(error).unwrap_or_else(|| "unknown error".into()), &[]);
        }
    };
    build(class.class(), code, error, message, &[])
}
