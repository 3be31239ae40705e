//! The functions that OpenSSL calls during a handshake, which pass the question on to Python.
//!
//! Invariant: each runs inside an operation of a live `Connection`, so the interpreter lock is held.

use std::io::Write;

use krait_object::prelude::*;

use super::connection::Connection;
use crate::sys::*;

const HANDSHAKE_FAILURE: c_int = 40;
const INTERNAL_ERROR: c_int = 80;
const CHANGE_CIPHER_SPEC: c_int = 20;
const ALERT: c_int = 21;
const HANDSHAKE: c_int = 22;
const RECORD_HEADER: c_int = 0x100;
const INNER_CONTENT_TYPE: c_int = 0x101;

/// # Safety
/// By the module's invariant.
unsafe fn connection_of(ssl: *const SSL) -> Ref<Connection> {
    // SAFETY: a connection stores its own address there when it is made.
    unsafe { Ref::from_payload(&*SSL_get_ex_data(ssl, 0).cast::<Connection>()) }
}

pub unsafe extern "C" fn on_server_name(ssl: *mut SSL, alert: *mut c_int, _: *mut c_void) -> c_int {
    // SAFETY: by the module's invariant; the name is null or a C string.
    let (connection, name, alert) =
        unsafe { (connection_of(ssl), text(SSL_get_servername(ssl, TLSEXT_NAMETYPE_host_name)), &mut *alert) };
    let context = connection.context.get();
    let Some(callback) = context.sni_callback.get() else { return SSL_TLSEXT_ERR_OK };
    let face = Connection::public_face(&connection);
    if face.is_none() {
        *alert = INTERNAL_ERROR;
        return SSL_TLSEXT_ERR_ALERT_FATAL;
    }
    let report = |error, code| {
        interpreter().report_unraisable(
            error,
            "Exception ignored in ssl servername callback while calling set SNI callback",
            Some(&callback),
        );
        code
    };
    *alert = match callback.call(&[face, name.into_obj(), context.into()]) {
        Ok(answer) if answer.is_none() => return SSL_TLSEXT_ERR_OK,
        Ok(answer) => answer.parse().unwrap_or_else(|error| report(error, INTERNAL_ERROR)),
        Err(error) => report(error, HANDSHAKE_FAILURE),
    };
    SSL_TLSEXT_ERR_ALERT_FATAL
}

/// Picks the first of the server's protocols that the client offers.
pub extern "C" fn choose_protocol(
    ssl: *mut SSL,
    chosen: *mut *const u8,
    length: *mut u8,
    offered: *const u8,
    size: c_uint,
    _: *mut c_void,
) -> c_int {
    fn names(mut list: &[u8]) -> impl Iterator<Item = &[u8]> {
        std::iter::from_fn(move || {
            let (&length, rest) = list.split_first()?;
            rest.split_at_checked(length.into()).map(|(name, rest)| (name, list = rest).0)
        })
    }
    // SAFETY: by the module's invariant. The choice points into the client's list, which OpenSSL copies from.
    unsafe {
        let own = connection_of(ssl).context.get().protocols.get();
        let common = names(&own).find_map(|wanted| names(bytes(offered, size as usize)).find(|&name| name == wanted));
        common.map_or(SSL_TLSEXT_ERR_NOACK, |name| {
            (*chosen, *length) = (name.as_ptr(), name.len() as u8);
            SSL_TLSEXT_ERR_OK
        })
    }
}

pub unsafe extern "C" fn on_message(
    is_write: c_int,
    version: c_int,
    content: c_int,
    data: *const u8,
    length: usize,
    ssl: *mut SSL,
    _: *mut c_void,
) {
    // SAFETY: by the module's invariant; OpenSSL passes the message's bytes.
    let (connection, data) = unsafe { (connection_of(ssl), bytes(data, length)) };
    let Some(callback) = connection.context.get().message_callback.get() else { return };
    let byte = |index: usize| data.get(index).map_or(-1, |&byte| c_int::from(byte));
    let (version, kind) = match content {
        CHANGE_CIPHER_SPEC => (version, 0x101),
        ALERT => (version, byte(1)),
        RECORD_HEADER => (byte(1) << 8 | byte(2), byte(0)),
        HANDSHAKE | INNER_CONTENT_TYPE => (version, byte(0)),
        _ => (version, -1),
    };
    let direction = if is_write == 0 { "read" } else { "write" }.into_obj();
    let values = [
        Connection::public_face(&connection),
        direction,
        version.into_obj(),
        content.into_obj(),
        kind.into_obj(),
        Bytes::new(data).into(),
    ];
    if let Err(error) = callback.call(&values) {
        connection.pending_error.set(Some(error));
    }
}

pub unsafe extern "C" fn log_key(ssl: *const SSL, line: *const c_char) {
    // SAFETY: by the module's invariant; the line is a C string.
    let (connection, line) = unsafe { (connection_of(ssl), text(line).unwrap_or_default() + "\n") };
    if let Some(Err(error)) =
        connection.context.get().key_log.borrow_mut().as_mut().map(|file| file.write_all(line.as_bytes()))
    {
        connection.pending_error.set(Some(error.into()));
    }
}

/// Copies a key into OpenSSL's buffer, and returns its length; 0 refuses the connection.
unsafe fn hand_over_key(key: PyResult<Ref<Bytes>>, room: *mut u8, size: c_uint, side: &str) -> c_uint {
    match key {
        Ok(key) if key.len() <= size as usize => {
            // SAFETY: the caller passes room of this size.
            unsafe { room.copy_from(key.as_ptr(), key.len()) };
            key.len() as c_uint
        }
        Ok(_) => 0,
        Err(error) => {
            interpreter().report_unraisable(error, &format!("Exception ignored in ssl PSK {side} callback"), None);
            0
        }
    }
}

pub extern "C" fn client_key(
    ssl: *mut SSL,
    hint: *const c_char,
    identity: *mut c_char,
    identity_size: c_uint,
    room: *mut u8,
    size: c_uint,
) -> c_uint {
    // SAFETY: by the module's invariant; the hint is null or a C string, and each buffer has its size.
    unsafe {
        let Some(callback) = connection_of(ssl).context.get().client_key_callback.get() else { return 0 };
        let ask = || {
            let answer = callback.call1(&text(hint).filter(|hint| !hint.is_empty()).into_obj())?;
            let [name, key] = answer.parse::<&Tuple>()?.as_slice() else {
                return Err(type_error!("expected (identity, key)"));
            };
            let name = c_text(if name.is_none() { "" } else { name.parse()? })?;
            if name.count_bytes() >= identity_size as usize {
                return Ok(Bytes::new(b""));
            }
            identity.copy_from(name.as_ptr(), name.count_bytes() + 1);
            key.parse()
        };
        hand_over_key(ask(), room, size, "client")
    }
}

pub extern "C" fn server_key(ssl: *mut SSL, identity: *const c_char, room: *mut u8, size: c_uint) -> c_uint {
    // SAFETY: by the module's invariant; the identity is null or a C string, and the buffer has its size.
    unsafe {
        let Some(callback) = connection_of(ssl).context.get().server_key_callback.get() else { return 0 };
        let key = callback.call1(&text(identity).filter(|identity| !identity.is_empty()).into_obj());
        hand_over_key(key.and_then(|key| key.parse()), room, size, "server")
    }
}
