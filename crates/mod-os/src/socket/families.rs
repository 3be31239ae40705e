//! The addresses of Linux's less common families: netlink, packet, CAN, TIPC, vsock and the kernel's ciphers.
//!
//! Invariant: each layout lists the fields of the kernel's struct, which `parse` and `show` both follow.

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use libc::{AF_ALG, AF_CAN, AF_NETLINK, AF_PACKET, AF_TIPC, AF_VSOCK};

use super::messages::Messages;

const TIPC_CLUSTER_SCOPE: u8 = 2;

#[derive(Clone, Copy)]
enum Part {
    /// An integer of so many bytes.
    Number(usize),
    NetworkShort,
    /// The name of an interface, stored as its index.
    Interface,
    /// Text in an array of so many bytes.
    Name(usize),
    /// A length, and up to eight bytes.
    Hardware,
}

use Part::{Hardware, Interface, Name, NetworkShort, Number};

/// The family's name, the struct's size, how many items a tuple needs, and each item's offset and form.
type Layout = (&'static str, usize, usize, &'static [(usize, Part)]);

fn layout(family: i32, protocol: i32) -> Option<Layout> {
    Some(match family {
        AF_NETLINK => ("AF_NETLINK", 12, 2, &[(4, Number(4)), (8, Number(4))]),
        AF_VSOCK => ("AF_VSOCK", 16, 2, &[(8, Number(4)), (4, Number(4))]),
        AF_PACKET => {
            ("AF_PACKET", 20, 2, &[(4, Interface), (2, NetworkShort), (10, Number(1)), (8, Number(2)), (11, Hardware)])
        }
        AF_CAN if protocol == libc::CAN_ISOTP => ("AF_CAN", 24, 3, &[(4, Interface), (8, Number(4)), (12, Number(4))]),
        AF_CAN => ("AF_CAN", 24, 1, &[(4, Interface)]),
        AF_TIPC => {
            ("AF_TIPC", 16, 4, &[(2, Number(1)), (4, Number(4)), (8, Number(4)), (12, Number(4)), (3, Number(1))])
        }
        AF_ALG => ("AF_ALG", 88, 2, &[(2, Name(14)), (24, Name(64)), (16, Number(4)), (20, Number(4))]),
        _ => return None,
    })
}

pub fn parse(function: &str, family: i32, protocol: i32, value: &Obj) -> PyResult<Vec<u8>> {
    let (name, size, least, parts) =
        layout(family, protocol).ok_or_else(|| error!(OSError, "{function}(): bad family"))?;
    let items = value
        .cast::<Tuple>()
        .ok_or_else(|| type_error!("{function}(): {name} address must be tuple, not {}", value.class().name()))?;
    if !(least..=parts.len()).contains(&items.len()) {
        return Err(type_error!("{function}(): {name} address must have {least} to {} items", parts.len()));
    }
    let mut address = (family as u16).to_ne_bytes().to_vec();
    address.resize(size, 0);
    if family == AF_TIPC {
        address[3] = TIPC_CLUSTER_SCOPE;
    }
    for (&(offset, part), item) in parts.iter().zip(items.iter()) {
        let bytes = match part {
            Number(size) => item.parse::<i64>()?.to_le_bytes()[..size].to_vec(),
            NetworkShort => item.parse::<u16>()?.to_be_bytes().to_vec(),
            Interface if !item.is_true()? => Vec::new(),
            Interface if item.length()? >= libc::IF_NAMESIZE => {
                return Err(error!(OSError, "{name} interface name too long"));
            }
            Interface => Messages::if_nametoindex(item)?.to_ne_bytes().to_vec(),
            Name(size) => match item.parse::<&str>()? {
                text if text.len() < size => text.into(),
                _ => return Err(value_error!("{name} {} too long.", if offset == 2 { "type" } else { "name" })),
            },
            Hardware => match &*Buffer::of(item)? {
                bytes if bytes.len() <= 8 => [&[bytes.len() as u8], bytes].concat(),
                _ => return Err(value_error!("Hardware address must be 8 bytes or less")),
            },
        };
        address[offset..][..bytes.len()].copy_from_slice(&bytes);
    }
    Ok(address)
}

/// `address` is a whole `sockaddr_storage`.
pub fn show(family: i32, address: &[u8], length: usize) -> Option<Obj> {
    // Of CAN's protocols, only ISO-TP reports more than the interface.
    let (.., parts) = layout(family, if length > 8 { libc::CAN_ISOTP } else { 0 })?;
    let items = parts.iter().map(|&(offset, part)| {
        let bytes = &address[offset..];
        let number =
            |size: usize| bytes[..size].iter().rfold(0_u32, |number, &byte| number << 8 | u32::from(byte)).into_obj();
        match part {
            Number(size) => number(size),
            NetworkShort => u16::from_be_bytes([bytes[0], bytes[1]]).into_obj(),
            Interface => Messages::if_indextoname(&number(4)).unwrap_or_else(|_| Str::empty()).into(),
            Name(size) => fs_decode(bytes[..size].split(|&byte| byte == 0).next().unwrap_or_default()).into(),
            Hardware => Bytes::new(&bytes[1..=usize::from(bytes[0]).min(32)]).into(),
        }
    });
    Some(Tuple::from_vec(items.collect()).into())
}
