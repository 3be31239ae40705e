//! Socket addresses, in the kernel's form and in Python's.
//!
//! Invariant: an address is the kernel's struct as bytes: the family, and then that family's fields.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use krait_builtins_text::{fs_decode, fs_encode};
use krait_object::prelude::*;
use krait_object::types::Buffer;
use libc::{AF_INET, AF_INET6, AF_UNIX};

use super::families;
use super::resolver::{host_name, resolve_host};

const CAPACITY: usize = size_of::<libc::sockaddr_storage>();
const UNIX_PATH_LENGTH: usize = 108;
const MAX_FLOW: u32 = 0xf_ffff;

#[derive(Clone)]
#[repr(C, align(8))]
pub struct Address {
    bytes: [u8; CAPACITY],
    pub length: u32,
}

impl Address {
    /// Room for the kernel to write an address in.
    pub const BLANK: Self = Self { bytes: [0; CAPACITY], length: CAPACITY as u32 };

    pub fn from_bytes(bytes: &[u8]) -> Self {
        let mut address = Self { length: bytes.len().min(CAPACITY) as u32, ..Self::BLANK };
        address.bytes.iter_mut().zip(bytes).for_each(|(place, &byte)| *place = byte);
        address
    }

    pub fn internet(host: IpAddr, port: u16, flow: u32, scope: u32) -> Self {
        let (port, flow, scope) = (port.to_be_bytes(), flow.to_be_bytes(), scope.to_ne_bytes());
        Self::from_bytes(&match host {
            IpAddr::V4(host) => [&(AF_INET as u16).to_ne_bytes()[..], &port, &host.octets(), &[0; 8]].concat(),
            IpAddr::V6(host) => [&(AF_INET6 as u16).to_ne_bytes()[..], &port, &flow, &host.octets(), &scope].concat(),
        })
    }

    pub fn as_ptr(&self) -> *const libc::sockaddr {
        self.bytes.as_ptr().cast()
    }

    pub fn as_mut_ptr(&mut self) -> *mut libc::sockaddr {
        self.bytes.as_mut_ptr().cast()
    }

    fn field<const N: usize>(&self, offset: usize) -> [u8; N] {
        std::array::from_fn(|at| self.bytes[offset + at])
    }

    pub fn family(&self) -> i32 {
        u16::from_ne_bytes(self.field(0)).into()
    }

    /// The host of an IPv4 or IPv6 address.
    pub fn host(&self) -> IpAddr {
        if self.family() == AF_INET {
            Ipv4Addr::from(self.field::<4>(4)).into()
        } else {
            Ipv6Addr::from(self.field::<16>(8)).into()
        }
    }

    /// Converts the argument of `function`, for a socket of this family and protocol.
    pub fn parse(function: &str, (family, protocol): (i32, i32), value: &Obj) -> PyResult<Self> {
        let (name, shape, most) = match family {
            AF_UNIX => return Self::parse_unix(value),
            AF_INET => ("AF_INET", "a pair (host, port)", 2),
            AF_INET6 => ("AF_INET6", "a tuple (host, port[, flowinfo[, scopeid]])", 4),
            libc::AF_RDS => ("AF_RDS", "a pair (host, port)", 2),
            _ => return Ok(Self::from_bytes(&families::parse(function, family, protocol, value)?)),
        };
        let refuse = || type_error!("{function}(): {name} address must be tuple, not {}", value.class().name());
        let parts = value.cast::<Tuple>().ok_or_else(refuse)?;
        if !(2..=most).contains(&parts.len()) {
            return Err(type_error!("{name} address must be {shape}"));
        }
        let host = host_name(&parts[0])?;
        let port = parts[1]
            .to_clamped()?
            .try_into()
            .map_err(|_| error!(OverflowError, "{function}(): port must be 0-65535."))?;
        let flow = parts.get(2).map_or(Ok(0), Obj::to_clamped)?.try_into().ok().filter(|&flow| flow <= MAX_FLOW);
        let flow = flow.ok_or_else(|| error!(OverflowError, "{function}(): flowinfo must be 0-1048575."))?;
        Ok(Self::internet(
            resolve_host(&host, if family == AF_INET6 { family } else { AF_INET })?,
            port,
            flow,
            parts.get(3).map_or(Ok(0), Obj::parse)?,
        ))
    }

    fn parse_unix(value: &Obj) -> PyResult<Self> {
        let mut path = value.cast::<Str>().map_or_else(|| Ok(Buffer::of(value)?.to_vec()), fs_encode)?;
        // A name in the abstract namespace starts with a NUL, and does not end in one.
        if path.first().is_some_and(|&first| first != 0) {
            path.push(0);
        }
        if path.len() > UNIX_PATH_LENGTH {
            return Err(error!(OSError, "AF_UNIX path too long"));
        }
        Ok(Self::from_bytes(&[&(AF_UNIX as u16).to_ne_bytes()[..], &path].concat()))
    }
}

impl IntoObj for &Address {
    fn into_obj(self) -> Obj {
        let Some(data) = self.bytes.get(2..(self.length as usize).min(CAPACITY)) else { return none() };
        let port = u16::from_be_bytes(self.field(2));
        match self.family() {
            AF_INET => (self.host().to_string(), port).into_obj(),
            AF_INET6 => {
                (self.host().to_string(), port, u32::from_be_bytes(self.field(4)), u32::from_ne_bytes(self.field(24)))
                    .into_obj()
            }
            AF_UNIX if data.first() == Some(&0) => Bytes::new(data).into(),
            AF_UNIX => fs_decode(data.split(|&byte| byte == 0).next().unwrap_or_default()).into(),
            family => families::show(family, &self.bytes, self.length as usize)
                .unwrap_or_else(|| (family, Bytes::new(data)).into_obj()),
        }
    }
}
