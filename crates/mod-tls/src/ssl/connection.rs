//! `_SSLSocket`: one TLS connection, over a socket or over memory.
//!
//! Invariant: OpenSSL is inside at most one operation of a connection. Between attempts, any thread may start another.

use std::cell::Cell;
use std::net::IpAddr;
use std::time::{Duration, Instant};

use krait_object::memory::weak::WeakLink;
use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut};

use super::callbacks;
use super::certificate::Certificate;
use super::context::{Context, TLS_CLIENT, TLS_SERVER, summarize_cipher};
use super::errors::{self, check};
use super::session::Session;
use super::transport::{MemoryBio, Wire};
use crate::sys::*;

const VERIFY_POST_HANDSHAKE: c_int = 8;
/// One read returns at most one record.
const LARGEST_RECORD: usize = 16 << 10;

pub enum Transport<'a> {
    Socket(&'a Obj),
    Memory(&'a MemoryBio, &'a MemoryBio),
}

/// A TLS connection.
#[py_class("_ssl._SSLSocket")]
pub struct Connection {
    /// It comes before `wire`, so that it is dropped first.
    ssl: Owned<SSL>,
    wire: Wire,
    /// The socket and the owner both hold the connection, so it refers to them weakly.
    socket: Option<Ref<WeakLink>>,
    owner: Field<Option<Ref<WeakLink>>>,
    pub context: Field<Ref<Context>>,
    hostname: Option<Ref<Str>>,
    is_server: bool,
    is_busy: Cell<bool>,
    /// Whether the stream ended abruptly. Newer versions of OpenSSL say so only once.
    is_cut_off: Cell<bool>,
    /// What a callback raised during the present operation.
    pub pending_error: Field<Option<Exc>>,
}

fn weak(object: &Obj) -> PyResult<Ref<WeakLink>> {
    let link = Ref::new(WeakLink::default());
    WeakLink::attach(&link, object, None).map(|()| link)
}

/// Waits for a socket, and says whether it became ready in time.
fn await_ready(fd: c_int, events: i16, end: Option<Instant>) -> PyResult<bool> {
    let ready = interpreter().blocking(|| {
        let left = end.map_or(-1, |end| {
            end.saturating_duration_since(Instant::now()).as_micros().div_ceil(1000).min(c_int::MAX as u128) as c_int
        });
        // SAFETY: the pointer is that of one entry.
        let count = unsafe { libc::poll(&mut libc::pollfd { fd, events, revents: 0 }, 1, left) };
        if count < 0 { Err(std::io::Error::last_os_error()) } else { Ok(count > 0) }
    });
    Ok(ready??)
}

impl Connection {
    pub fn new(
        context: &Ref<Context>,
        transport: Transport<'_>,
        is_server: bool,
        hostname: Option<Ref<Str>>,
        owner: Option<&Obj>,
        session: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        if is_server && (hostname.is_some() || session.is_some()) {
            let name = if hostname.is_some() { "server_hostname" } else { "session" };
            return Err(value_error!("{name} can only be specified in client mode"));
        }
        // Without a name to check, any trusted certificate would be accepted.
        if !is_server && context.checks_hostname.get() && hostname.as_ref().is_none_or(|name| name.is_empty()) {
            return Err(value_error!("check_hostname requires server_hostname"));
        }
        if context.protocol == if is_server { TLS_CLIENT } else { TLS_SERVER } {
            let (side, other) = if is_server { ("server", "CLIENT") } else { ("client", "SERVER") };
            return Err(errors::with_message(&format!(
                "Cannot create a {side} socket with a PROTOCOL_TLS_{other} context"
            )));
        }
        take_error();
        let this = Ref::new(Self {
            // SAFETY: the context is valid, and the connection is new.
            ssl: unsafe { Owned::new(SSL_new(context.get()), SSL_free) }.ok_or_else(errors::latest)?,
            wire: Wire::default(),
            socket: if let Transport::Socket(socket) = transport { Some(weak(socket)?) } else { None },
            owner: Field::new(owner.map(weak).transpose()?),
            context: Field::new(context.clone()),
            hostname,
            is_server,
            is_busy: false.into(),
            is_cut_off: false.into(),
            pending_error: Field::default(),
        });
        let ssl = this.ssl.get();
        // SAFETY: the object does not move, and outlives the `SSL`, which takes over the BIOs.
        unsafe {
            check(SSL_set_ex_data(ssl, 0, std::ptr::from_ref::<Self>(&this).cast_mut().cast()))?;
            match transport {
                Transport::Socket(_) => this.wire.bio().map(|bio| SSL_set_bio(ssl, bio, bio))?,
                Transport::Memory(incoming, outgoing) => SSL_set_bio(ssl, incoming.share(), outgoing.share()),
            }
            SSL_ctrl(ssl, SSL_CTRL_MODE, SSL_MODE_ACCEPT_MOVING_WRITE_BUFFER | SSL_MODE_AUTO_RETRY, null_mut());
            match (context.post_handshake_auth.get(), SSL_get_verify_mode(ssl)) {
                (true, _) if !is_server => SSL_set_post_handshake_auth(ssl, 1),
                (true, mode) if mode & SSL_VERIFY_PEER != 0 => SSL_set_verify(ssl, mode | VERIFY_POST_HANDSHAKE, None),
                _ => {}
            }
            if is_server {
                SSL_set_accept_state(ssl);
                check(SSL_set_session_id_context(ssl, c"Python".as_ptr().cast(), 7))?;
            } else {
                SSL_set_connect_state(ssl);
            }
        }
        this.watch_messages();
        this.hostname.as_ref().map_or(Ok(()), |name| this.expect_host(name.as_str()?, context))?;
        session.map_or(Ok(()), |session| this.set_session(session)).map(|()| this)
    }

    fn watch_messages(&self) {
        // SAFETY: the connection is valid.
        unsafe {
            SSL_set_msg_callback(
                self.ssl.get(),
                self.context.get().message_callback.is_some().then_some(callbacks::on_message),
            )
        }
    }

    /// Tells the server which host is wanted, and has its certificate checked against that name or address.
    fn expect_host(&self, name: &str, context: &Context) -> PyResult<()> {
        if name.is_empty() || name.starts_with('.') {
            return Err(value_error!("server_hostname cannot be an empty string or start with a leading dot."));
        }
        let text = CString::new(name)
            .map_err(|_| type_error!("argument must be encoded string without null bytes, not str"))?;
        let address = name.parse().ok().map(|address| match address {
            IpAddr::V4(address) => address.octets().to_vec(),
            IpAddr::V6(address) => address.octets().to_vec(),
        });
        // SAFETY: the connection is valid, and copies the name or the address.
        unsafe {
            let parameters = SSL_get0_param(self.ssl.get());
            X509_VERIFY_PARAM_set_hostflags(parameters, context.host_flags.get());
            if address.is_none() {
                check(SSL_set_tlsext_host_name(self.ssl.get(), text.as_ptr().cast_mut()) as c_int)?;
            }
            check(match address {
                _ if !context.checks_hostname.get() => 1,
                Some(address) => X509_VERIFY_PARAM_set1_ip(parameters, address.as_ptr(), address.len()),
                None => X509_VERIFY_PARAM_set1_host(parameters, text.as_ptr(), name.len()),
            })
        }
    }

    /// The object that callbacks are given.
    pub fn public_face(this: &Ref<Self>) -> Obj {
        this.owner.get().or_else(|| this.socket.clone()).map_or(Some(this.to_obj()), |link| link.referent()).into_obj()
    }

    fn socket(&self) -> PyResult<Option<Obj>> {
        self.socket
            .as_ref()
            .map(|link| link.referent().ok_or_else(|| errors::with_message("Underlying socket connection gone")))
            .transpose()
    }

    /// Repeats an operation until it ends, waiting for the socket as its timeout allows. `false` means a clean end of
    /// the stream, for an operation that reads.
    fn drive(&self, operation: &str, attempt: &mut dyn FnMut(*mut SSL) -> c_int) -> PyResult<bool> {
        if self.is_cut_off.get() {
            return Err(errors::of_connection(SSL_ERROR_SYSCALL, 0, 0, ""));
        }
        let (socket, ssl, mut end) = (self.socket()?, self.ssl.get(), None);
        loop {
            // The descriptor is read each time, since another thread may close the socket during a wait.
            self.wire
                .fd
                .set(socket.as_ref().map_or(Ok(0), |socket| socket.call_method(name!("fileno"), &[])?.parse())?);
            if self.wire.fd.get() < 0 {
                return Err(errors::plain("Underlying socket has been closed."));
            }
            if self.is_busy.replace(true) {
                return Err(error!(RuntimeError, "the connection is in use by one of its callbacks"));
            }
            self.wire.errno.set(0);
            take_error();
            let status = attempt(ssl);
            self.is_busy.set(false);
            self.pending_error.take().map_or(Ok(()), Err)?;
            // SAFETY: the connection is valid.
            let code = if status > 0 { return Ok(true) } else { unsafe { SSL_get_error(ssl, status) } };
            let timeout = match (code, &socket) {
                (SSL_ERROR_WANT_READ | SSL_ERROR_WANT_WRITE, Some(socket)) => {
                    socket.call_method(name!("gettimeout"), &[])?.float_value()
                }
                (SSL_ERROR_ZERO_RETURN, _)
                    // SAFETY: the connection is valid.
                    if operation == "read" && unsafe { SSL_get_shutdown(ssl) } == SSL_RECEIVED_SHUTDOWN =>
                {
                    return Ok(false);
                }
                _ => Some(0.0),
            };
            if timeout == Some(0.0) {
                let host = self.hostname.as_ref().map(ToString::to_string).unwrap_or_default();
                // SAFETY: the connection is valid.
                let error =
                    errors::of_connection(code, self.wire.errno.get(), unsafe { SSL_get_verify_result(ssl) }, &host);
                self.is_cut_off.set(error.matches(&errors::EOF));
                return Err(error);
            }
            end = end.or_else(|| Instant::now().checked_add(Duration::try_from_secs_f64(timeout?).ok()?));
            if !await_ready(
                self.wire.fd.get(),
                if code == SSL_ERROR_WANT_READ { libc::POLLIN } else { libc::POLLOUT },
                end,
            )? {
                return Err(error!(TimeoutError, "The {operation} operation timed out"));
            }
        }
    }

    fn read_into(&self, room: &mut [u8]) -> PyResult<usize> {
        let mut count = 0;
        // SAFETY: the pointer and the length describe the slice.
        let has_data = !room.is_empty()
            && self.drive("read", &mut |ssl| unsafe {
                SSL_read_ex(ssl, room.as_mut_ptr().cast(), room.len(), &mut count)
            })?;
        Ok(if has_data { count } else { 0 })
    }

    fn is_established(&self) -> bool {
        // SAFETY: the connection is valid.
        unsafe { SSL_is_init_finished(self.ssl.get()) != 0 }
    }

    fn peer(&self) -> Option<Certificate> {
        // SAFETY: the connection is valid, and gives a new reference.
        unsafe { Owned::new(SSL_get1_peer_certificate(self.ssl.get()), X509_free) }.map(Certificate)
    }
}

/// # Safety
/// The stack must be null or valid.
unsafe fn chain(stack: *mut stack_st_X509) -> Option<Vec<Ref<Certificate>>> {
    // SAFETY: the caller's promise.
    (!stack.is_null()).then(|| unsafe {
        items(stack).into_iter().filter_map(|item| Certificate::share(item)).map(Ref::new).collect()
    })
}

#[py_methods]
impl Connection {
    fn __delattr__(this: &Obj, name: &Obj) -> PyResult<()> {
        super::delete_attribute(this, name.attribute_name()?)
    }

    /// Perform the handshake.
    fn do_handshake(&self) -> PyResult<()> {
        // SAFETY: the connection is valid.
        self.drive("handshake", &mut |ssl| unsafe { SSL_do_handshake(ssl) }).map(drop)
    }

    /// Send bytes, and return their number.
    fn write(&self, b: Buffer) -> PyResult<usize> {
        let mut count = 0;
        // SAFETY: the pointer and the length describe the buffer.
        self.drive("write", &mut |ssl| unsafe { SSL_write_ex(ssl, b.as_ptr().cast(), b.len(), &mut count) })?;
        Ok(count)
    }

    /// Receive at most size bytes. With a buffer, put them there and return their number.
    fn read(&self, size: isize, buffer: Option<BufferMut>) -> PyResult<Obj> {
        if let Some(buffer) = buffer {
            let size = if size > 0 { buffer.len().min(size as usize) } else { buffer.len() };
            return buffer.edit(|room| self.read_into(&mut room[..size])).map(IntoObj::into_obj);
        }
        let size = usize::try_from(size).map_err(|_| value_error!("size should not be negative"))?;
        let mut room = [0; LARGEST_RECORD];
        self.read_into(&mut room[..size.min(LARGEST_RECORD)]).map(|count| Bytes::new(&room[..count]).into())
    }

    /// How many decrypted bytes are waiting to be read.
    fn pending(&self) -> c_int {
        // SAFETY: the connection is valid.
        unsafe { SSL_pending(self.ssl.get()) }
    }

    /// End the TLS layer, and return the socket.
    fn shutdown(&self) -> PyResult<Option<Obj>> {
        // SAFETY: the connection is valid. The first call sends our notice, and the second awaits the peer's.
        self.drive("shutdown", &mut |ssl| unsafe {
            let status = Some(SSL_shutdown(ssl)).filter(|&status| status != 0).unwrap_or_else(|| SSL_shutdown(ssl));
            if status == 0 { 1 } else { status }
        })?;
        self.socket()
    }

    /// The peer's certificate, as DER bytes or as a dict, which is empty unless it was verified.
    fn getpeercert(&self, #[arg(default = false)] der: bool) -> PyResult<Obj> {
        match self.peer() {
            _ if !self.is_established() => Err(value_error!("handshake not done yet")),
            None => Ok(none()),
            Some(peer) if der => peer.der().map(Obj::from),
            // SAFETY: the context is valid.
            Some(_) if unsafe { SSL_CTX_get_verify_mode(self.context.get().get()) } & SSL_VERIFY_PEER == 0 => {
                Ok(Dict::new().into())
            }
            Some(peer) => peer.get_info().map(Obj::from),
        }
    }

    /// The certificates that the peer sent.
    fn get_unverified_chain(&self) -> Option<Vec<Ref<Certificate>>> {
        // SAFETY: the connection is valid. A server's list leaves out the peer's own certificate.
        let rest = unsafe { chain(SSL_get_peer_cert_chain(self.ssl.get())) }?;
        Some(self.peer().filter(|_| self.is_server).map(Ref::new).into_iter().chain(rest).collect())
    }

    /// The certificates from the peer's to a trusted one.
    fn get_verified_chain(&self) -> Option<Vec<Ref<Certificate>>> {
        // SAFETY: the connection is valid.
        unsafe { chain(SSL_get0_verified_chain(self.ssl.get())) }
    }

    /// The cipher's name, its protocol and its secret bits.
    fn cipher(&self) -> Option<Obj> {
        // SAFETY: the connection is valid, and the cipher is null or a constant.
        unsafe {
            Some(SSL_get_current_cipher(self.ssl.get()))
                .filter(|cipher| !cipher.is_null())
                .map(|cipher| summarize_cipher(cipher).into_obj())
        }
    }

    /// On a server, the ciphers that both sides have.
    fn shared_ciphers(&self) -> Option<Vec<Obj>> {
        // SAFETY: the connection is valid, and the ciphers are constants.
        unsafe {
            let (own, offered) =
                (items::<SSL_CIPHER>(SSL_get_ciphers(self.ssl.get())), items(SSL_get_client_ciphers(self.ssl.get())));
            (!offered.is_empty()).then(|| {
                own.into_iter()
                    .filter(|cipher| offered.contains(cipher))
                    .map(|cipher| summarize_cipher(cipher).into_obj())
                    .collect()
            })
        }
    }

    /// The version of the protocol, once the handshake is done.
    fn version(&self) -> Option<String> {
        // SAFETY: the connection is valid, and the name is a constant.
        unsafe { text(SSL_get_version(self.ssl.get())) }.filter(|version| self.is_established() && version != "unknown")
    }

    /// The protocol that ALPN chose, or None.
    fn selected_alpn_protocol(&self) -> Option<String> {
        let (mut name, mut length) = (null(), 0);
        // SAFETY: the connection is valid, and reports its own bytes.
        unsafe {
            SSL_get0_alpn_selected(self.ssl.get(), &mut name, &mut length);
            (length > 0).then(|| String::from_utf8_lossy(bytes(name, length as usize)).into_owned())
        }
    }

    /// None: the bundled OpenSSL has no compression.
    fn compression(&self) {}

    /// The bytes that identify this connection, for authentication above it.
    fn get_channel_binding(&self, #[arg(named, default = "tls-unique")] cb_type: &str) -> PyResult<Option<Ref<Bytes>>> {
        if cb_type != "tls-unique" {
            return Err(value_error!("'{cb_type}' channel binding type not implemented"));
        }
        // The first Finished message is the client's, unless the session was resumed.
        let (get, mut message) =
            (if self.session_reused() == self.is_server { SSL_get_finished } else { SSL_get_peer_finished }, [0; 128]);
        // SAFETY: the pointer and the length describe the array.
        let length = unsafe { get(self.ssl.get(), message.as_mut_ptr().cast(), message.len()) };
        Ok(message.get(..length).filter(|message| !message.is_empty()).map(Bytes::new))
    }

    /// Ask a TLS 1.3 client for its certificate.
    fn verify_client_post_handshake(&self) -> PyResult<()> {
        // SAFETY: the connection is valid.
        check(unsafe { SSL_verify_client_post_handshake(self.ssl.get()) })
    }

    #[py(getter)]
    fn context(&self) -> Ref<Context> {
        self.context.get()
    }

    #[py(setter)]
    fn set_context(&self, value: &Obj) -> PyResult<()> {
        let context = value.cast::<Context>().ok_or_else(|| type_error!("The value must be a SSLContext"))?;
        // SAFETY: both are valid.
        unsafe { SSL_set_SSL_CTX(self.ssl.get(), context.get()) };
        self.context.set(context.clone());
        self.watch_messages();
        Ok(())
    }

    #[py(getter)]
    fn server_side(&self) -> bool {
        self.is_server
    }

    #[py(getter)]
    fn server_hostname(&self) -> Option<Ref<Str>> {
        self.hostname.clone()
    }

    #[py(getter)]
    fn owner(&self) -> Option<Obj> {
        self.owner.get()?.referent()
    }

    #[py(setter)]
    fn set_owner(&self, value: &Obj) -> PyResult<()> {
        weak(value).map(|link| self.owner.set(Some(link)))
    }

    #[py(getter)]
    fn session(&self) -> Option<Ref<Session>> {
        // SAFETY: the connection is valid, and gives a new reference.
        let session = unsafe { Owned::new(SSL_get1_session(self.ssl.get()), SSL_SESSION_free) }?;
        Some(Ref::new(Session { session, context: self.context.get() }))
    }

    #[py(setter)]
    fn set_session(&self, value: &Obj) -> PyResult<()> {
        match value.cast::<Session>() {
            None => Err(type_error!("Value is not a SSLSession.")),
            Some(given) if given.context.get() != self.context.get().get() => {
                Err(value_error!("Session refers to a different SSLContext."))
            }
            _ if self.is_server => Err(value_error!("Cannot set session for server-side SSLSocket.")),
            _ if self.is_established() || self.is_busy.get() => {
                Err(value_error!("Cannot set session after handshake."))
            }
            // SAFETY: both are valid.
            Some(given) => check(unsafe { SSL_set_session(self.ssl.get(), given.session.get()) }),
        }
    }

    #[py(getter)]
    fn session_reused(&self) -> bool {
        // SAFETY: the connection is valid.
        unsafe { SSL_session_reused(self.ssl.get()) != 0 }
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        // SAFETY: the connection is valid. Marked as shut down, its session can still be resumed.
        unsafe { SSL_set_shutdown(self.ssl.get(), SSL_get_shutdown(self.ssl.get()) | SSL_SENT_SHUTDOWN) }
    }
}
