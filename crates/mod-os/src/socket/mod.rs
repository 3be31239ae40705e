//! `_socket`: the module, and its functions that need no resolver.

mod address;
mod families;
mod messages;
mod numbers;
mod object;
mod resolver;

use std::cell::{Cell, OnceCell};
use std::net::{Ipv4Addr, Ipv6Addr};
use std::time::Duration;

use krait_object::class::new_class;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use object::Socket;

use crate::add_constants;
use crate::call::{check, unsigned};
use crate::path::c_string;
use crate::sys::{self, Control, Plain};
use crate::time::duration;

#[derive(Default)]
struct State {
    default_timeout: Cell<Option<Duration>>,
    host_error: OnceCell<Ref<Type>>,
    resolver_error: OnceCell<Ref<Type>>,
}

fn state() -> &'static State {
    interpreter().state()
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    let errors = [
        ("socket.herror", &state().host_error, "An address has no name."),
        ("socket.gaierror", &state().resolver_error, "A name or an address could not be resolved."),
    ];
    for (name, place, doc) in errors {
        let class = new_class(name, &[exc::OSError.class()], doc)?;
        module.add_type(place.get_or_init(|| class))?;
    }
    module.add_class::<Socket>()?;
    module.set("SocketType", Socket::class())?;
    module.set("error", exc::OSError.class())?;
    module.set("timeout", exc::TimeoutError.class())?;
    module.set("has_ipv6", true)?;
    module.add_functions::<Sockets>()?;
    module.add_functions::<messages::Messages>()?;
    module.add_functions::<resolver::Resolver>()?;
    add_constants(module, numbers::CONSTANTS)
}

fn parse_timeout(timeout: &Obj) -> PyResult<Option<Duration>> {
    (!timeout.is_none())
        .then(|| duration(timeout)?.ok_or_else(|| value_error!("Timeout value out of range")))
        .transpose()
}

unsafe extern "C" {
    safe fn inet_aton(text: sys::Name<'_>, address: &mut libc::in_addr) -> i32;
}

#[py_functions]
impl Sockets {
    /// Two sockets that are connected to each other.
    fn socketpair(
        #[arg(default = 1)] family: i32,
        #[arg(default = 1)] r#type: i32,
        #[arg(default = 0)] proto: i32,
    ) -> PyResult<Ref<Tuple>> {
        let mut ends = [0; 2];
        check(sys::socketpair(family, r#type | libc::SOCK_CLOEXEC, proto, &mut ends))?;
        let [first, second] = ends.map(|fd| {
            let socket = Ref::new(Socket::default());
            socket.adopt(fd, family, r#type, proto).map(|()| socket.into())
        });
        Ok(Tuple::new([first?, second?]))
    }

    /// Close a socket's descriptor.
    fn close(integer: i32) -> PyResult<()> {
        object::close(integer)
    }

    /// Another descriptor for a socket.
    fn dup(integer: i32) -> PyResult<i32> {
        check(sys::control(integer, Control::Duplicate, 0))
    }

    /// The timeout of new sockets, in seconds, or None.
    fn getdefaulttimeout() -> Option<f64> {
        state().default_timeout.get().map(|timeout| timeout.as_secs_f64())
    }

    /// Set the timeout of new sockets.
    fn setdefaulttimeout(timeout: &Obj) -> PyResult<()> {
        parse_timeout(timeout).map(|timeout| state().default_timeout.set(timeout))
    }

    /// This machine's name.
    fn gethostname() -> PyResult<Ref<Str>> {
        interpreter().audit("socket.gethostname", Tuple::empty)?;
        let mut names = libc::utsname::zeroed();
        check(sys::uname(&mut names)).map(|_| sys::decode_array(&names.nodename))
    }

    /// A 16-bit integer, from this machine's byte order to the network's.
    fn htons(integer: &Obj) -> PyResult<u16> {
        unsigned(integer, "uint16_t").map(u16::to_be)
    }

    /// A 16-bit integer, from the network's byte order to this machine's.
    fn ntohs(integer: &Obj) -> PyResult<u16> {
        Self::htons(integer)
    }

    /// A 32-bit integer, from this machine's byte order to the network's.
    fn htonl(integer: &Obj) -> PyResult<u32> {
        unsigned(integer, "uint32_t").map(u32::to_be)
    }

    /// A 32-bit integer, from the network's byte order to this machine's.
    fn ntohl(integer: &Obj) -> PyResult<u32> {
        Self::htonl(integer)
    }

    /// An IPv4 address as four bytes.
    fn inet_aton(ip_addr: &Ref<Str>) -> PyResult<Ref<Bytes>> {
        let mut address = libc::in_addr { s_addr: 0 };
        match inet_aton(c_string(ip_addr.as_obj())?.as_c_str().into(), &mut address) {
            0 => Err(error!(OSError, "illegal IP address string passed to inet_aton")),
            _ => Ok(Bytes::new(&address.s_addr.to_ne_bytes())),
        }
    }

    /// Four bytes as an IPv4 address.
    fn inet_ntoa(packed_ip: Buffer) -> PyResult<String> {
        Self::inet_ntop(libc::AF_INET, packed_ip).map_err(|_| error!(OSError, "packed IP wrong length"))
    }

    /// An IPv4 or IPv6 address as bytes.
    fn inet_pton(af: i32, ip: &str) -> PyResult<Ref<Bytes>> {
        let packed = match af {
            libc::AF_INET => ip.parse::<Ipv4Addr>().map(|address| Bytes::new(&address.octets())),
            libc::AF_INET6 => ip.parse::<Ipv6Addr>().map(|address| Bytes::new(&address.octets())),
            _ => return Err(std::io::Error::from_raw_os_error(libc::EAFNOSUPPORT).into()),
        };
        packed.map_err(|_| error!(OSError, "illegal IP address string passed to inet_pton"))
    }

    /// Bytes as an IPv4 or IPv6 address.
    fn inet_ntop(af: i32, packed_ip: Buffer) -> PyResult<String> {
        let text = match af {
            libc::AF_INET => <[u8; 4]>::try_from(&*packed_ip).map(|octets| Ipv4Addr::from(octets).to_string()),
            libc::AF_INET6 => <[u8; 16]>::try_from(&*packed_ip).map(|octets| Ipv6Addr::from(octets).to_string()),
            _ => return Err(value_error!("unknown address family {af}")),
        };
        text.map_err(|_| value_error!("invalid length of packed IP address string"))
    }
}
