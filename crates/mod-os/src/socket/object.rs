//! `_socket.socket`.
//!
//! Invariant: a socket with a timeout is non-blocking to the kernel, and waits in `poll` instead.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::{Buffer, BufferMut};
use libc::{POLLIN, POLLOUT, SOL_SOCKET};

use super::address::Address;
use super::{messages, parse_timeout, state};
use crate::call::{attempt, check, outcome, receive, warn_unclosed};
use crate::posix::set_flag;
use crate::select::{Deadline, poll};
use crate::sys;

/// One end of a channel of communication: socket(family=AF_INET, type=SOCK_STREAM, proto=0, fileno=None).
#[py_class("_socket.socket", subclassable, collectable)]
#[derive(Default)]
pub struct Socket {
    fd: Cell<Option<i32>>,
    family: Cell<i32>,
    kind: Cell<i32>,
    protocol: Cell<i32>,
    timeout: Cell<Option<Duration>>,
}

pub fn close(fd: i32) -> PyResult<()> {
    match without_lock(|| outcome(sys::close(fd))) {
        Err(error) if error.raw_os_error() != Some(libc::ECONNRESET) => Err(error.into()),
        _ => Ok(()),
    }
}

fn get_option(fd: i32, level: i32, option: i32, value: &mut [u8]) -> PyResult<isize> {
    let mut length = value.len() as u32;
    // SAFETY: the pointer and the length describe the slice.
    check(unsafe { libc::getsockopt(fd, level, option, value.as_mut_ptr().cast(), &mut length) })
        .map(|_| length as isize)
}

fn integer_option(fd: i32, level: i32, option: i32) -> PyResult<i32> {
    let mut value = [0; 4];
    get_option(fd, level, option, &mut value).map(|_| i32::from_ne_bytes(value))
}

fn buffer_size(function: &str, size: isize) -> PyResult<usize> {
    size.try_into().map_err(|_| value_error!("negative buffersize in {function}"))
}

impl Socket {
    pub(super) fn adopt(&self, fd: i32, family: i32, kind: i32, protocol: i32) -> PyResult<()> {
        self.fd.set(Some(fd));
        self.family.set(family);
        self.kind.set(kind & !(libc::SOCK_NONBLOCK | libc::SOCK_CLOEXEC));
        self.protocol.set(protocol);
        let timeout =
            if kind & libc::SOCK_NONBLOCK == 0 { state().default_timeout.get() } else { Some(Duration::ZERO) };
        if timeout.is_some() { self.change_timeout(timeout) } else { Ok(()) }
    }

    fn change_timeout(&self, timeout: Option<Duration>) -> PyResult<()> {
        self.timeout.set(timeout);
        Ok(set_flag(self.fileno(), libc::O_NONBLOCK, timeout.is_some())?)
    }

    /// Also tells the audit hooks what is about to be done with the address.
    fn parse_address(this: &Ref<Self>, function: &str, event: &str, address: &Obj) -> PyResult<Address> {
        let parsed = Address::parse(function, (this.family.get(), this.protocol.get()), address)?;
        interpreter().audit(event, || (this.as_obj(), address)).map(|()| parsed)
    }

    pub(super) fn deadline(&self) -> Deadline {
        Deadline::after(self.timeout.get())
    }

    fn await_ready(&self, events: i16, deadline: Deadline) -> PyResult<bool> {
        poll(&mut [libc::pollfd { fd: self.fileno(), events, revents: 0 }], deadline)
    }

    /// Makes a call, and with a timeout, makes it again whenever the socket becomes ready.
    pub(super) fn transfer(
        &self,
        events: i16,
        deadline: Deadline,
        mut call: impl FnMut(i32) -> isize + Send,
    ) -> PyResult<isize> {
        loop {
            let (fd, waits) = (self.fileno(), self.timeout.get().is_some_and(|timeout| !timeout.is_zero()));
            match attempt(&mut || call(fd))? {
                Err(error) if waits && error.kind() == io::ErrorKind::WouldBlock => {}
                result => return Ok(result?),
            }
            if !self.await_ready(events, deadline)? {
                return Err(error!(TimeoutError, "timed out"));
            }
        }
    }

    fn read(&self, buffer: &mut [u8], flags: i32, sender: &mut Address) -> PyResult<isize> {
        // SAFETY: each pointer and length describes its own buffer.
        self.transfer(POLLIN, self.deadline(), |fd| unsafe {
            libc::recvfrom(fd, buffer.as_mut_ptr().cast(), buffer.len(), flags, sender.as_mut_ptr(), &mut sender.length)
        })
    }

    fn read_into(
        &self,
        function: &str,
        buffer: &BufferMut,
        size: isize,
        flags: i32,
        sender: &mut Address,
    ) -> PyResult<isize> {
        let size = buffer_size(function, size)?;
        if size > buffer.len() {
            return Err(value_error!("buffer too small for requested bytes"));
        }
        buffer.edit(|bytes| self.read(if size == 0 { bytes } else { &mut bytes[..size] }, flags, sender))
    }

    fn write(&self, data: &[u8], flags: i32, receiver: Option<&Address>, deadline: Deadline) -> PyResult<isize> {
        self.transfer(POLLOUT, deadline, |fd| {
            let (address, length) =
                receiver.map_or((std::ptr::null(), 0), |address| (address.as_ptr(), address.length));
            // SAFETY: each pointer and length describes its own buffer.
            unsafe { libc::sendto(fd, data.as_ptr().cast(), data.len(), flags, address, length) }
        })
    }

    /// The error number of an attempt to connect, which is 0 for success; `None` if time ran out.
    fn try_connect(this: &Ref<Self>, function: &str, address: &Obj) -> PyResult<Option<i32>> {
        let (address, fd) = (Self::parse_address(this, function, "socket.connect", address)?, this.fileno());
        // SAFETY: the pointer and the length describe the address.
        let started = without_lock(|| outcome(unsafe { libc::connect(fd, address.as_ptr(), address.length) }));
        let number = started.err().and_then(|error| error.raw_os_error()).unwrap_or(0);
        interpreter().check_signals()?;
        let pending = number == libc::EINTR || (number == libc::EINPROGRESS && this.timeout.get().is_some());
        if !pending || !this.getblocking() {
            return Ok(Some(number));
        }
        this.await_ready(POLLOUT, this.deadline())?.then(|| integer_option(fd, SOL_SOCKET, libc::SO_ERROR)).transpose()
    }

    fn address(&self, call: unsafe extern "C" fn(i32, *mut libc::sockaddr, *mut u32) -> i32) -> PyResult<Obj> {
        let mut address = Address::BLANK;
        // SAFETY: callers pass `getsockname` or `getpeername`; the pointer and the length describe the address.
        check(unsafe { call(self.fileno(), address.as_mut_ptr(), &mut address.length) }).map(|_| address.into_obj())
    }
}

#[py_methods]
impl Socket {
    fn __new__(class: &Type, _: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        this: &Ref<Self>,
        #[arg(named, default = -1)] family: i32,
        #[arg(default = -1)] r#type: i32,
        #[arg(default = -1)] proto: i32,
        #[arg(none)] fileno: Option<i32>,
    ) -> PyResult<()> {
        interpreter().audit("socket.__new__", || (this.as_obj(), family, r#type, proto))?;
        let given_or = |given: i32, default: i32| if given == -1 { default } else { given };
        let Some(fd) = fileno else {
            let (family, kind, protocol) =
                (given_or(family, libc::AF_INET), given_or(r#type, libc::SOCK_STREAM), given_or(proto, 0));
            return this.adopt(
                check(sys::socket(family, kind | libc::SOCK_CLOEXEC, protocol))?,
                family,
                kind,
                protocol,
            );
        };
        if fd < 0 {
            return Err(value_error!("negative file descriptor"));
        }
        let ask = |given, option| integer_option(fd, SOL_SOCKET, option).map(|actual| given_or(given, actual));
        this.adopt(fd, ask(family, libc::SO_DOMAIN)?, ask(r#type, libc::SO_TYPE)?, ask(proto, libc::SO_PROTOCOL)?)
    }

    fn __repr__(&self) -> String {
        format!(
            "<socket object, fd={}, family={}, type={}, proto={}>",
            self.fileno(),
            self.family(),
            self.r#type(),
            self.proto()
        )
    }

    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        if this.fd.get().is_none() {
            return Ok(());
        }
        let warned = this.as_obj().repr().and_then(|repr| warn_unclosed(format!("unclosed {repr}"), this.as_obj()));
        this.close().and(warned)
    }

    /// Wait for a connection, and return its descriptor and the peer's address.
    fn _accept(&self) -> PyResult<Obj> {
        let mut peer = Address::BLANK;
        // SAFETY: the pointer and the length describe the address.
        let accept =
            |fd| unsafe { libc::accept4(fd, peer.as_mut_ptr(), &mut peer.length, libc::SOCK_CLOEXEC) } as isize;
        Ok((self.transfer(POLLIN, self.deadline(), accept)?, &peer).into_obj())
    }

    /// Give the socket a local address.
    fn bind(this: &Ref<Self>, address: &Obj) -> PyResult<()> {
        let address = Self::parse_address(this, "bind", "socket.bind", address)?;
        // SAFETY: the pointer and the length describe the address.
        check(unsafe { libc::bind(this.fileno(), address.as_ptr(), address.length) }).map(drop)
    }

    /// Start to accept connections, with at most backlog of them waiting.
    fn listen(&self, #[arg(default = 128)] backlog: i32) -> PyResult<()> {
        check(sys::listen(self.fileno(), backlog.max(0))).map(drop)
    }

    /// Connect to an address.
    fn connect(this: &Ref<Self>, address: &Obj) -> PyResult<()> {
        match Self::try_connect(this, "connect", address)? {
            Some(0) => Ok(()),
            Some(number) => Err(io::Error::from_raw_os_error(number).into()),
            None => Err(error!(TimeoutError, "timed out")),
        }
    }

    /// Like connect, but return the error number, or 0.
    fn connect_ex(this: &Ref<Self>, address: &Obj) -> PyResult<i32> {
        Ok(Self::try_connect(this, "connect_ex", address)?.unwrap_or(libc::EWOULDBLOCK))
    }

    /// Close the socket.
    fn close(&self) -> PyResult<()> {
        self.fd.take().map_or(Ok(()), close)
    }

    /// Give up the descriptor without closing it, and return it.
    fn detach(&self) -> i32 {
        self.fd.take().unwrap_or(-1)
    }

    /// The descriptor, or -1 once it is closed.
    fn fileno(&self) -> i32 {
        self.fd.get().unwrap_or(-1)
    }

    /// End reading, writing or both.
    fn shutdown(&self, how: i32) -> PyResult<()> {
        check(sys::shutdown(self.fileno(), how)).map(drop)
    }

    /// The local address.
    fn getsockname(&self) -> PyResult<Obj> {
        self.address(libc::getsockname)
    }

    /// The peer's address.
    fn getpeername(&self) -> PyResult<Obj> {
        self.address(libc::getpeername)
    }

    /// An option, as an integer, or with a length, as bytes.
    fn getsockopt(&self, level: i32, option: i32, #[arg(default = 0)] buffersize: i32) -> PyResult<Obj> {
        match buffersize {
            // The options of vsock are 64 bits wide.
            0 if self.family.get() == libc::AF_VSOCK => {
                let mut value = [0; 8];
                get_option(self.fileno(), level, option, &mut value).map(|_| u64::from_ne_bytes(value).into_obj())
            }
            0 => integer_option(self.fileno(), level, option).map(IntoObj::into_obj),
            1..=1024 => {
                receive(buffersize as usize, |value| get_option(self.fileno(), level, option, value)).map(Obj::from)
            }
            _ => Err(error!(OSError, "getsockopt buflen out of range")),
        }
    }

    /// Set an option to an integer or to bytes; or to None, with a length.
    fn setsockopt(&self, level: i32, option: i32, value: &Obj, optlen: Option<u32>) -> PyResult<()> {
        let bytes = match optlen {
            Some(_) if value.is_none() => None,
            _ if self.family.get() == libc::AF_VSOCK => Some(value.parse::<u64>()?.to_ne_bytes().to_vec()),
            _ if value.has_index() => Some(value.parse::<i32>()?.to_ne_bytes().to_vec()),
            _ => Some(Buffer::of(value)?.to_vec()),
        };
        let (data, length) = bytes
            .as_ref()
            .map_or((std::ptr::null(), optlen.unwrap_or(0)), |bytes| (bytes.as_ptr(), bytes.len() as u32));
        // SAFETY: the pointer is null, or it and the length describe the vector.
        check(unsafe { libc::setsockopt(self.fileno(), level, option, data.cast(), length) }).map(drop)
    }

    /// Whether operations wait.
    fn getblocking(&self) -> bool {
        self.timeout.get() != Some(Duration::ZERO)
    }

    /// Choose whether operations wait: settimeout(None) or settimeout(0).
    fn setblocking(&self, flag: bool) -> PyResult<()> {
        self.change_timeout((!flag).then_some(Duration::ZERO))
    }

    /// How many seconds an operation may wait, or None for ever.
    fn gettimeout(&self) -> Option<f64> {
        self.timeout.get().map(|timeout| timeout.as_secs_f64())
    }

    /// Set how many seconds an operation may wait, or None for ever.
    fn settimeout(&self, timeout: &Obj) -> PyResult<()> {
        self.change_timeout(parse_timeout(timeout)?)
    }

    /// Receive at most so many bytes.
    fn recv(&self, buffersize: isize, #[arg(default = 0)] flags: i32) -> PyResult<Ref<Bytes>> {
        let (size, mut sender) = (buffer_size("recv", buffersize)?, Address::BLANK);
        receive(size, |buffer| if size == 0 { Ok(0) } else { self.read(buffer, flags, &mut sender) })
    }

    /// Like recv, but also return the sender's address.
    fn recvfrom(&self, buffersize: isize, #[arg(default = 0)] flags: i32) -> PyResult<Obj> {
        let (size, mut sender) = (buffer_size("recvfrom", buffersize)?, Address::BLANK);
        Ok((receive(size, |buffer| self.read(buffer, flags, &mut sender))?, &sender).into_obj())
    }

    /// Receive into a buffer, and return how many bytes came.
    fn recv_into(
        &self,
        #[arg(named)] buffer: BufferMut,
        #[arg(default = 0)] nbytes: isize,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<isize> {
        if buffer.is_empty() && nbytes == 0 {
            Ok(0)
        } else {
            self.read_into("recv_into", &buffer, nbytes, flags, &mut { Address::BLANK })
        }
    }

    /// Like recv_into, but also return the sender's address.
    fn recvfrom_into(
        &self,
        #[arg(named)] buffer: BufferMut,
        #[arg(default = 0)] nbytes: isize,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<Obj> {
        let mut sender = Address::BLANK;
        Ok((self.read_into("recvfrom_into", &buffer, nbytes, flags, &mut sender)?, &sender).into_obj())
    }

    /// Send some of the bytes, and return how many went.
    fn send(&self, data: Buffer, #[arg(default = 0)] flags: i32) -> PyResult<isize> {
        self.write(&data, flags, None, self.deadline())
    }

    /// Send all of the bytes; the timeout is for the whole.
    fn sendall(&self, data: Buffer, #[arg(default = 0)] flags: i32) -> PyResult<()> {
        let (mut rest, deadline) = (&*data, self.deadline());
        loop {
            rest = &rest[self.write(rest, flags, None, deadline)? as usize..];
            interpreter().check_signals()?;
            if rest.is_empty() {
                return Ok(());
            }
        }
    }

    /// Send bytes to an address: sendto(data[, flags], address).
    fn sendto(this: &Ref<Self>, args: &[Obj]) -> PyResult<isize> {
        let (data, flags, address) = match args {
            [data, address] => (Buffer::of(data)?, 0, address),
            [data, flags, address] => (Buffer::of(data)?, flags.parse()?, address),
            _ => return Err(type_error!("sendto() takes 2 or 3 arguments ({} given)", args.len())),
        };
        this.write(&data, flags, Some(&Self::parse_address(this, "sendto", "socket.sendto", address)?), this.deadline())
    }

    /// Send several buffers as one message, with ancillary items (level, type, data).
    fn sendmsg(
        this: &Ref<Self>,
        buffers: &Obj,
        ancdata: Option<&Obj>,
        #[arg(default = 0)] flags: i32,
        #[arg(none)] address: Option<&Obj>,
    ) -> PyResult<isize> {
        if address.is_none() {
            interpreter().audit("socket.sendmsg", || (this.as_obj(), none()))?;
        }
        let address =
            address.map(|address| Self::parse_address(this, "sendmsg", "socket.sendmsg", address)).transpose()?;
        this.send_message(buffers, &ancdata.map_or(Ok(Vec::new()), messages::pack)?, flags, address.as_ref())
    }

    /// Send a request to one of the kernel's ciphers.
    fn sendmsg_afalg(
        &self,
        #[arg(named)] msg: Option<&Obj>,
        #[arg(keyword)] op: Option<u32>,
        iv: Option<Buffer>,
        assoclen: Option<i32>,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<isize> {
        if self.family.get() != libc::AF_ALG {
            return Err(error!(OSError, "algset is only supported for AF_ALG"));
        }
        if assoclen.is_some_and(i32::is_negative) {
            return Err(type_error!("assoclen must be positive"));
        }
        let op = op.ok_or_else(|| type_error!("Invalid or missing argument 'op'"))?;
        let items = [
            (libc::ALG_SET_OP, Some(op.to_ne_bytes().to_vec())),
            (libc::ALG_SET_IV, iv.map(|iv| [&(iv.len() as u32).to_ne_bytes(), &*iv].concat())),
            (libc::ALG_SET_AEAD_ASSOCLEN, assoclen.map(|length| length.to_ne_bytes().to_vec())),
        ];
        let mut control = Vec::new();
        for (kind, data) in items.into_iter().filter_map(|(kind, data)| Some((kind, data?))) {
            messages::push_item(&mut control, libc::SOL_ALG, kind, &data);
        }
        self.send_message(msg.unwrap_or(Tuple::empty().as_obj()), &control, flags, None)
    }

    /// Receive a message: its data, its ancillary items, its flags and its sender.
    fn recvmsg(
        &self,
        bufsize: isize,
        #[arg(default = 0)] ancbufsize: i64,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<Ref<Tuple>> {
        let size = bufsize.try_into().map_err(|_| value_error!("negative buffer size in recvmsg()"))?;
        let (data, [_, items, flags, sender]) = self.receive_message(size, ancbufsize, flags)?;
        Ok(Tuple::new([data.into(), items, flags, sender]))
    }

    /// Like recvmsg, but spread the data over buffers, and return its length instead.
    fn recvmsg_into(
        &self,
        buffers: &Obj,
        #[arg(default = 0)] ancbufsize: i64,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<Ref<Tuple>> {
        let parts = buffers.to_vec().map_err(|_| type_error!("recvmsg_into() argument 1 must be an iterable"))?;
        let parts = parts.iter().map(Obj::parse).collect::<PyResult<Vec<BufferMut>>>()?;
        let (data, details) = self.receive_message(parts.iter().map(|part| part.len()).sum(), ancbufsize, flags)?;
        parts.iter().fold(data.as_slice(), |rest, part| {
            let (own, rest) = rest.split_at(part.len().min(rest.len()));
            part.write(0, own);
            rest
        });
        Ok(Tuple::new(details))
    }

    /// The address family.
    #[py(getter)]
    fn family(&self) -> i32 {
        self.family.get()
    }

    /// The socket type.
    #[py(getter)]
    fn r#type(&self) -> i32 {
        self.kind.get()
    }

    /// The protocol.
    #[py(getter)]
    fn proto(&self) -> i32 {
        self.protocol.get()
    }

    /// How many seconds an operation may wait, or None for ever.
    #[py(getter)]
    fn timeout(&self) -> Option<f64> {
        self.gettimeout()
    }
}
