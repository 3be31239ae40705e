//! `SSLSession`: what a client keeps in order to resume a connection.

use krait_object::prelude::*;

use super::context::Context;
use crate::sys::*;

/// A TLS session, which a later connection can resume.
#[py_class("_ssl.SSLSession")]
pub struct Session {
    pub session: Owned<SSL_SESSION>,
    pub context: Ref<Context>,
}

#[py_methods]
impl Session {
    #[py(getter)]
    fn id(&self) -> Ref<Bytes> {
        let mut length = 0;
        // SAFETY: the session is valid, and reports its own bytes.
        unsafe {
            let start = SSL_SESSION_get_id(self.session.get(), &mut length);
            Bytes::new(bytes(start, length as usize))
        }
    }

    /// When it was made, in seconds since 1970.
    #[py(getter)]
    fn time(&self) -> i64 {
        // SAFETY: the session is valid.
        unsafe { SSL_SESSION_get_time(self.session.get()) }
    }

    /// For how many seconds it can be resumed.
    #[py(getter)]
    fn timeout(&self) -> i64 {
        // SAFETY: the session is valid.
        unsafe { SSL_SESSION_get_timeout(self.session.get()) }
    }

    #[py(getter)]
    fn ticket_lifetime_hint(&self) -> u64 {
        // SAFETY: the session is valid.
        unsafe { SSL_SESSION_get_ticket_lifetime_hint(self.session.get()) }
    }

    #[py(getter)]
    fn has_ticket(&self) -> bool {
        // SAFETY: the session is valid.
        unsafe { SSL_SESSION_has_ticket(self.session.get()) != 0 }
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> Obj {
        let other = other.cast::<Self>().filter(|_| op.is_equality());
        other.map_or_else(not_implemented, |other| Obj::bool(op.apply(self.id().as_slice(), other.id().as_slice())))
    }
}
