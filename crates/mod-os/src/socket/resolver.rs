//! The functions of `_socket` that turn names into addresses and back.
//!
//! Invariant: other threads run during a lookup, and a numeric host needs none.

use std::cell::OnceCell;
use std::ffi::{CStr, CString};
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};
use std::ptr::{null, null_mut};

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::{Buffer, ByteArray};
use libc::{AF_INET, AF_INET6, AF_UNSPEC};

use super::address::Address;
use super::state;
use crate::path::c_string;
use crate::sys::{self, Plain};

struct Found {
    kind: i32,
    protocol: i32,
    canonical_name: CString,
    address: Address,
}

fn raise(class: &OnceCell<Ref<Type>>, number: i32, message: impl IntoObj) -> Exc {
    class.get().map_or(exc::OSError.class(), |class| class).raise(Tuple::new([number.into_obj(), message.into_obj()]))
}

/// Makes a call of the `getaddrinfo` family without the lock.
fn resolving(call: impl FnOnce() -> i32 + Send) -> PyResult<()> {
    match without_lock(|| (call(), io::Error::last_os_error())) {
        (0, _) => Ok(()),
        (libc::EAI_SYSTEM, error) => Err(error.into()),
        // SAFETY: `gai_strerror` returns a C string.
        (number, _) => Err(raise(&state().resolver_error, number, unsafe { sys::decode(libc::gai_strerror(number)) })),
    }
}

/// The hints are the family, the socket type, the protocol and the flags.
fn look_up(
    host: Option<&CStr>,
    service: Option<&CStr>,
    [ai_family, ai_socktype, ai_protocol, ai_flags]: [i32; 4],
) -> PyResult<Vec<Found>> {
    let mut found = Vec::new();
    resolving(|| {
        let (hints, mut first) =
            (libc::addrinfo { ai_family, ai_socktype, ai_protocol, ai_flags, ..Plain::zeroed() }, null_mut());
        // SAFETY: the names are null or C strings; on success the list is valid until it is freed.
        unsafe {
            let status = libc::getaddrinfo(
                host.map_or(null(), CStr::as_ptr),
                service.map_or(null(), CStr::as_ptr),
                &hints,
                &mut first,
            );
            if status == 0 {
                found.extend(std::iter::successors(first.as_ref(), |entry| entry.ai_next.as_ref()).map(|entry| {
                    Found {
                        kind: entry.ai_socktype,
                        protocol: entry.ai_protocol,
                        canonical_name: if entry.ai_canonname.is_null() {
                            c""
                        } else {
                            CStr::from_ptr(entry.ai_canonname)
                        }
                        .into(),
                        address: Address::from_bytes(std::slice::from_raw_parts(
                            entry.ai_addr.cast(),
                            entry.ai_addrlen as usize,
                        )),
                    }
                }));
                libc::freeaddrinfo(first);
            }
            status
        }
    })?;
    Ok(found)
}

fn names_of(address: &Address, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
    let (mut host, mut service) = ([0; libc::NI_MAXHOST as usize], [0; 32]);
    // SAFETY: each pointer and length describes its own array.
    resolving(|| unsafe {
        let (host_room, service_room) = (host.len() as u32, service.len() as u32);
        libc::getnameinfo(
            address.as_ptr(),
            address.length,
            host.as_mut_ptr(),
            host_room,
            service.as_mut_ptr(),
            service_room,
            flags,
        )
    })?;
    Ok((sys::decode_array(&host), sys::decode_array(&service)))
}

/// A host as the resolver takes it; a name beyond ASCII is encoded as IDNA.
pub fn host_name(host: &Obj) -> PyResult<CString> {
    let bytes = match host.cast::<Str>() {
        Some(name) if name.is_ascii() => Buffer::of_str(name)?,
        Some(name) => Buffer::of_bytes(&krait_builtins_text::encode(name, "idna", "strict")?),
        None if host.is_a::<Bytes>() || host.is_a::<ByteArray>() => Buffer::of(host)?,
        None => return Err(type_error!("str, bytes or bytearray expected, not {}", host.class().name())),
    };
    CString::new(&*bytes).map_err(|_| type_error!("host name must not contain null character"))
}

pub fn resolve_host(host: &CStr, family: i32) -> PyResult<IpAddr> {
    let numeric = host.to_str().ok().and_then(|text| text.parse::<IpAddr>().ok());
    Ok(match (host.to_bytes(), numeric) {
        (b"", _) if family == AF_INET6 => Ipv6Addr::UNSPECIFIED.into(),
        (b"", _) => Ipv4Addr::UNSPECIFIED.into(),
        (b"<broadcast>", _) if family != AF_INET6 => Ipv4Addr::BROADCAST.into(),
        (_, Some(address)) if family == AF_UNSPEC || address.is_ipv4() == (family == AF_INET) => address,
        _ => look_up(Some(host), None, [family, 0, 0, 0])?
            .first()
            .ok_or_else(|| error!(OSError, "host not found"))?
            .address
            .host(),
    })
}

fn optional_name(name: Option<&Ref<Str>>) -> PyResult<Option<CString>> {
    name.map(|name| c_string(name.as_obj())).transpose()
}

#[py_functions]
impl Resolver {
    /// A list of (family, type, proto, canonname, sockaddr) for a host and a port.
    fn getaddrinfo(
        #[arg(named)] host: &Obj,
        port: &Obj,
        #[arg(default = 0)] family: i32,
        #[arg(default = 0)] r#type: i32,
        #[arg(default = 0)] proto: i32,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<Vec<Obj>> {
        interpreter().audit("socket.getaddrinfo", || (host, port, family, r#type, proto))?;
        let host = match host {
            _ if host.is_none() => None,
            _ if host.is_a::<Str>() || host.is_a::<Bytes>() => Some(host_name(host)?),
            _ => return Err(type_error!("getaddrinfo() argument 1 must be string or None")),
        };
        let service = match port {
            _ if port.is_none() => None,
            _ if port.has_index() => Some(c_string(port.to_index()?.str()?.as_obj())?),
            _ if port.is_a::<Str>() || port.is_a::<Bytes>() => Some(c_string(port)?),
            _ => return Err(error!(OSError, "Int or String expected")),
        };
        let describe = |Found { kind, protocol, canonical_name, address }: &Found| {
            (address.family(), *kind, *protocol, fs_decode(canonical_name.to_bytes()), address).into_obj()
        };
        Ok(look_up(host.as_deref(), service.as_deref(), [family, r#type, proto, flags])?.iter().map(describe).collect())
    }

    /// The host's name and the service's name for a numeric address.
    fn getnameinfo(sockaddr: &Obj, flags: i32) -> PyResult<(Ref<Str>, Ref<Str>)> {
        interpreter().audit("socket.getnameinfo", || (sockaddr,))?;
        let parts = sockaddr.cast::<Tuple>().ok_or_else(|| type_error!("getnameinfo() argument 1 must be a tuple"))?;
        let host = host_name(parts.first().ok_or_else(|| type_error!("getnameinfo(): illegal sockaddr argument"))?)?;
        let found = look_up(Some(&host), None, [AF_UNSPEC, libc::SOCK_DGRAM, 0, libc::AI_NUMERICHOST])?;
        let family = found.first().map_or(AF_INET, |found| found.address.family());
        if family == AF_INET && parts.len() > 2 {
            return Err(error!(OSError, "IPv4 sockaddr must be 2 tuple"));
        }
        names_of(&Address::parse("getnameinfo", (family, 0), sockaddr)?, flags)
    }

    /// A host's IPv4 address.
    fn gethostbyname(host: &Obj) -> PyResult<String> {
        interpreter().audit("socket.gethostbyname", || (host,))?;
        Ok(resolve_host(&host_name(host)?, AF_INET)?.to_string())
    }

    /// A host's true name, an empty list of aliases, and its IPv4 addresses.
    fn gethostbyname_ex(host: &Obj) -> PyResult<Obj> {
        interpreter().audit("socket.gethostbyname", || (host,))?;
        let found = look_up(Some(&host_name(host)?), None, [AF_INET, libc::SOCK_STREAM, 0, libc::AI_CANONNAME])?;
        let addresses: Vec<_> = found.iter().map(|found| found.address.host().to_string()).collect();
        Ok((found.first().map(|found| fs_decode(found.canonical_name.to_bytes())), List::new(Vec::new()), addresses)
            .into_obj())
    }

    /// An address's host name, an empty list of aliases, and a list of the address.
    fn gethostbyaddr(host: &Obj) -> PyResult<Obj> {
        interpreter().audit("socket.gethostbyaddr", || (host,))?;
        let address = resolve_host(&host_name(host)?, AF_UNSPEC)?;
        let names = names_of(&Address::internet(address, 0, 0, 0), libc::NI_NAMEREQD);
        let (name, _) = names.map_err(|_| raise(&state().host_error, 1, "Unknown host"))?;
        Ok((name, List::new(Vec::new()), vec![address.to_string()]).into_obj())
    }

    /// The port of a service, for a protocol such as "tcp".
    fn getservbyname(servicename: &Ref<Str>, protocolname: Option<&Ref<Str>>) -> PyResult<u16> {
        interpreter().audit("socket.getservbyname", || (servicename, protocolname))?;
        let (name, protocol) = (c_string(servicename.as_obj())?, optional_name(protocolname)?);
        // SAFETY: the names are C strings or null, and the result is null or valid until the next lookup.
        let entry =
            unsafe { libc::getservbyname(name.as_ptr(), protocol.as_deref().map_or(null(), CStr::as_ptr)).as_ref() };
        entry.map(|entry| u16::from_be(entry.s_port as u16)).ok_or_else(|| error!(OSError, "service/proto not found"))
    }

    /// The name of the service at a port, for a protocol such as "tcp".
    fn getservbyport(port: i32, protocolname: Option<&Ref<Str>>) -> PyResult<Ref<Str>> {
        interpreter().audit("socket.getservbyport", || (port, protocolname))?;
        let port = u16::try_from(port).map_err(|_| error!(OverflowError, "getservbyport: port must be 0-65535."))?;
        let protocol = optional_name(protocolname)?;
        // SAFETY: the name is a C string or null, and the result is null or valid until the next lookup.
        let name = unsafe {
            libc::getservbyport(port.to_be().into(), protocol.as_deref().map_or(null(), CStr::as_ptr))
                .as_ref()
                .and_then(|entry| sys::decode(entry.s_name))
        };
        name.ok_or_else(|| error!(OSError, "port/proto not found"))
    }

    /// The number of a protocol.
    fn getprotobyname(name: &Ref<Str>) -> PyResult<i32> {
        // SAFETY: the name is a C string, and the result is null or valid until the next lookup.
        let entry = unsafe { libc::getprotobyname(c_string(name.as_obj())?.as_ptr()).as_ref() };
        entry.map(|entry| entry.p_proto).ok_or_else(|| error!(OSError, "protocol not found"))
    }
}
