//! Messages with ancillary data, and network interfaces.
//!
//! Invariant: ancillary data is parsed from a copy by checked indexing, so a truncated item is cut short.

use std::io::{self, IoSlice};

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use libc::{POLLIN, POLLOUT};

use super::address::Address;
use super::object::Socket;
use crate::call::{check, receive, unsigned};
use crate::path::c_string;
use crate::sys::{self, Plain};

/// The size of an item's length, level and type.
const HEADER: usize = size_of::<libc::cmsghdr>();

pub fn push_item(control: &mut Vec<u8>, level: i32, kind: i32, data: &[u8]) {
    control
        .extend([&(HEADER + data.len()).to_ne_bytes()[..], &level.to_ne_bytes(), &kind.to_ne_bytes(), data].concat());
    control.resize(control.len().next_multiple_of(8), 0);
}

pub fn pack(items: &Obj) -> PyResult<Vec<u8>> {
    let mut control = Vec::new();
    for item in items.to_vec().map_err(|_| type_error!("sendmsg() argument 2 must be an iterable"))? {
        let parts = if item.is_sequence() && !item.is_a::<Bytes>() { item.to_vec()? } else { Vec::new() };
        let [level, kind, data] = &parts[..] else {
            return Err(type_error!(
                "[sendmsg ancillary data items]() argument must be 3-item sequence, not {}",
                item.class().name()
            ));
        };
        push_item(&mut control, level.parse()?, kind.parse()?, &Buffer::of(data)?);
    }
    Ok(control)
}

fn unpack(mut control: &[u8]) -> Vec<Obj> {
    let mut items = Vec::new();
    while let Some((length, rest)) = control.split_first_chunk()
        && let Some((level, rest)) = rest.split_first_chunk()
        && let Some((kind, rest)) = rest.split_first_chunk()
        && let Some(length) = usize::from_ne_bytes(*length).checked_sub(HEADER)
    {
        let length = length.min(rest.len());
        items.push((i32::from_ne_bytes(*level), i32::from_ne_bytes(*kind), Bytes::new(&rest[..length])).into_obj());
        control = rest.get(length.next_multiple_of(8)..).unwrap_or_default();
    }
    items
}

impl Socket {
    pub(super) fn send_message(
        &self,
        buffers: &Obj,
        control: &[u8],
        flags: i32,
        receiver: Option<&Address>,
    ) -> PyResult<isize> {
        let held = buffers.to_vec().map_err(|_| type_error!("sendmsg() argument 1 must be an iterable"))?;
        let held = held.iter().map(Buffer::of).collect::<PyResult<Vec<_>>>()?;
        let parts: Vec<_> = held.iter().map(|part| IoSlice::new(part)).collect();
        self.transfer(POLLOUT, self.deadline(), |fd| {
            let mut message = libc::msghdr::zeroed();
            (message.msg_iov, message.msg_iovlen) = (parts.as_ptr().cast_mut().cast(), parts.len());
            (message.msg_control, message.msg_controllen) = (control.as_ptr().cast_mut().cast(), control.len());
            if let Some(receiver) = receiver {
                (message.msg_name, message.msg_namelen) = (receiver.as_ptr().cast_mut().cast(), receiver.length);
            }
            // SAFETY: each pointer and length describes its own buffer, and an `IoSlice` is an `iovec`.
            unsafe { libc::sendmsg(fd, &message, flags) }
        })
    }

    /// The data; and its full length, the ancillary items, the flags and the sender.
    pub(super) fn receive_message(
        &self,
        size: usize,
        control_size: i64,
        flags: i32,
    ) -> PyResult<(Ref<Bytes>, [Obj; 4])> {
        let control_size = i32::try_from(control_size).ok().and_then(|size| usize::try_from(size).ok());
        let (mut control, mut sender, mut outcome) = (Vec::new(), Address::BLANK, (0, 0, 0));
        let control_size = control_size.ok_or_else(|| value_error!("invalid ancillary data buffer length"))?;
        control.try_reserve_exact(control_size)?;
        control.resize(control_size, 0_u8);
        let data = receive(size, |room| {
            self.transfer(POLLIN, self.deadline(), |fd| {
                let (mut message, mut part) = (libc::msghdr::zeroed(), io::IoSliceMut::new(room));
                (message.msg_iov, message.msg_iovlen) = ((&raw mut part).cast(), 1);
                (message.msg_control, message.msg_controllen) = (control.as_mut_ptr().cast(), control.len());
                (message.msg_name, message.msg_namelen) = (sender.as_mut_ptr().cast(), Address::BLANK.length);
                // SAFETY: each pointer and length describes its own buffer, and an `IoSliceMut` is an `iovec`.
                let count = unsafe { libc::recvmsg(fd, &mut message, flags) };
                (sender.length, outcome) = (message.msg_namelen, (count, message.msg_controllen, message.msg_flags));
                count
            })
        })?;
        let (count, used, flags) = outcome;
        Ok((data, crate::values![count, unpack(&control[..used.min(control_size)]), flags, &sender]))
    }
}

fn item_size(function: &str, length: isize, size: fn(usize) -> usize) -> PyResult<usize> {
    let size = usize::try_from(length).ok().map(size).filter(|&size| size <= i32::MAX as usize);
    size.ok_or_else(|| error!(OverflowError, "{function}() argument out of range"))
}

#[py_functions]
impl Messages {
    /// The size of an ancillary item with so much data.
    #[py(name = "CMSG_LEN")]
    fn item_length(length: isize) -> PyResult<usize> {
        item_size("CMSG_LEN", length, |length| HEADER + length)
    }

    /// The size of an ancillary item with so much data, and its padding.
    #[py(name = "CMSG_SPACE")]
    fn item_space(length: isize) -> PyResult<usize> {
        // There must be room for one more item of the least size.
        item_size("CMSG_SPACE", length, |length| length + HEADER + 8)
            .map(|_| HEADER + (length as usize).next_multiple_of(8))
    }

    /// The index and the name of each network interface.
    fn if_nameindex() -> PyResult<Vec<Obj>> {
        // SAFETY: the array ends with an index of zero, and is freed after its names are copied.
        unsafe {
            let first = std::ptr::NonNull::new(libc::if_nameindex()).ok_or_else(io::Error::last_os_error)?;
            let entries = (0..).map(|index| first.add(index).as_ref()).take_while(|entry| entry.if_index != 0);
            let interfaces = entries.map(|entry| (entry.if_index, sys::decode(entry.if_name)).into_obj()).collect();
            libc::if_freenameindex(first.as_ptr());
            Ok(interfaces)
        }
    }

    /// The index of a network interface.
    pub(super) fn if_nametoindex(name: &Obj) -> PyResult<u32> {
        match sys::if_nametoindex(c_string(name)?.as_c_str().into()) {
            0 => Err(io::Error::last_os_error().into()),
            index => Ok(index),
        }
    }

    /// The name of a network interface.
    pub(super) fn if_indextoname(if_index: &Obj) -> PyResult<Ref<Str>> {
        let (index, mut name) = (unsigned(if_index, "unsigned int")?, [0_u8; libc::IF_NAMESIZE + 1]);
        // SAFETY: the array has room for any name.
        if unsafe { libc::if_indextoname(index, name.as_mut_ptr().cast()) }.is_null() {
            return Err(io::Error::last_os_error().into());
        }
        Ok(fs_decode(name.split(|&byte| byte == 0).next().unwrap_or_default()))
    }

    /// Set this machine's name.
    fn sethostname(name: &Obj) -> PyResult<()> {
        interpreter().audit("socket.sethostname", || (name,))?;
        let name = c_string(name)?;
        // SAFETY: the pointer and the length describe the string.
        check(unsafe { libc::sethostname(name.as_ptr(), name.count_bytes()) }).map(drop)
    }
}
