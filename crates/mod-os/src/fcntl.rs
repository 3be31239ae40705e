//! `fcntl`: control of open files.
//!
//! Invariant: a buffer argument reaches the kernel as a copy with room to spare, which is checked for overflow.
//! An integer argument is passed as it is, so the caller answers for it as in C.

use std::ffi::c_ulong;

use krait_object::prelude::*;
use krait_object::types::Buffer;

use crate::call::blocking;
use crate::path::FileNo;
use crate::sys::{self, Plain};
use crate::{add_constants, constants};

/// The longest argument that is not changed in place.
const ARGUMENT_LIMIT: usize = 1024;
const GUARD: u8 = 0xa5;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<FileControl>()?;
    add_constants(
        module,
        constants!(
            LOCK_SH LOCK_EX LOCK_NB LOCK_UN FD_CLOEXEC F_DUPFD F_DUPFD_CLOEXEC F_GETFD F_SETFD F_GETFL F_SETFL F_GETLK
            F_SETLK F_SETLKW F_OFD_GETLK F_OFD_SETLK F_OFD_SETLKW F_GETOWN F_SETOWN F_RDLCK F_WRLCK F_UNLCK F_GETPIPE_SZ
            F_SETPIPE_SZ F_GETLEASE F_SETLEASE F_NOTIFY F_ADD_SEALS F_GET_SEALS F_SEAL_SEAL F_SEAL_SHRINK F_SEAL_GROW F_SEAL_WRITE
            DN_ACCESS = 1 DN_ATTRIB = 32 DN_CREATE = 4 DN_DELETE = 8 DN_MODIFY = 2 DN_MULTISHOT = 0x80000000
            DN_RENAME = 16 FASYNC = 0x2000 FICLONE FICLONERANGE F_EXLCK = 4 F_GETLK64 = 5 F_GETOWN_EX = 16 F_GETSIG = 11
            F_OWNER_PGRP = 2 F_OWNER_PID = 1 F_OWNER_TID = 0 F_SETLK64 = 6 F_SETLKW64 = 7 F_SETOWN_EX = 15 F_SETSIG = 10
            F_SHLCK = 8 LOCK_MAND = 32 LOCK_READ = 64 LOCK_RW = 192 LOCK_WRITE = 128
        ),
    )
}

/// Makes a call with an integer, or with the address of a buffer's copy, and returns what came back.
fn control(name: &str, argument: Option<&Obj>, in_place: bool, call: impl Fn(usize) -> i32 + Sync) -> PyResult<Obj> {
    let buffer = match argument {
        None => return blocking(|| call(0)).map(IntoObj::into_obj),
        Some(number) if number.has_index() => {
            let number = number.parse::<i64>()? as usize;
            return blocking(|| call(number)).map(IntoObj::into_obj);
        }
        Some(text) if text.is_a::<Str>() => Buffer::of_str(text.parse()?)?,
        Some(other) => Buffer::find(other)?.ok_or_else(|| {
            type_error!(
                "{name}() argument 3 must be an integer, a bytes-like object, or a string, not {}",
                other.class().name()
            )
        })?,
    };
    let (length, writable) = (buffer.len(), buffer.clone().into_writable().filter(|_| in_place));
    if length > ARGUMENT_LIMIT && writable.is_none() {
        return Err(value_error!("{name} argument 3 is too long"));
    }
    let mut copy = [&buffer[..], &[0], &[GUARD; ARGUMENT_LIMIT]].concat();
    let status = blocking(|| call(copy.as_mut_ptr().expose_provenance()))?;
    if copy[length] != 0 || copy[length + 1..].iter().any(|&byte| byte != GUARD) {
        return Err(error!(SystemError, "buffer overflow"));
    }
    let Some(writable) = writable else { return Ok(Bytes::new(&copy[..length]).into()) };
    writable.write(0, &copy[..length]);
    Ok(status.into_obj())
}

#[py_functions]
impl FileControl {
    /// Perform an fcntl command. With bytes as the argument, return them as the command left them.
    fn fcntl(fd: FileNo, cmd: i32, arg: Option<&Obj>) -> PyResult<Obj> {
        // SAFETY: see the module's invariant.
        control("fcntl", arg, false, |argument| unsafe { libc::fcntl(fd.0, cmd, argument) })
    }

    /// Perform an ioctl request. A writable buffer is changed in place, unless mutate_flag is false.
    fn ioctl(fd: FileNo, request: i64, arg: Option<&Obj>, #[arg(default = true)] mutate_flag: bool) -> PyResult<Obj> {
        // SAFETY: see the module's invariant.
        control("ioctl", arg, mutate_flag, |argument| unsafe { libc::ioctl(fd.0, request as c_ulong, argument) })
    }

    /// Take or release a lock on a whole file.
    fn flock(fd: FileNo, operation: i32) -> PyResult<()> {
        blocking(|| sys::flock(fd.0, operation)).map(drop)
    }

    /// Take or release a lock on part of a file; a length of 0 reaches its end.
    fn lockf(
        fd: FileNo,
        cmd: i32,
        #[arg(default = 0)] len: i64,
        #[arg(default = 0)] start: i64,
        #[arg(default = 0)] whence: i16,
    ) -> PyResult<()> {
        let kind = match cmd {
            libc::LOCK_UN => libc::F_UNLCK,
            _ if cmd & libc::LOCK_SH != 0 => libc::F_RDLCK,
            _ if cmd & libc::LOCK_EX != 0 => libc::F_WRLCK,
            _ => return Err(value_error!("unrecognized lockf argument")),
        };
        let lock = libc::flock { l_type: kind as i16, l_whence: whence, l_start: start, l_len: len, ..Plain::zeroed() };
        let command = if cmd & libc::LOCK_NB == 0 { libc::F_SETLKW } else { libc::F_SETLK };
        // SAFETY: both commands read a `flock`.
        blocking(|| unsafe { libc::fcntl(fd.0, command, &lock) }).map(drop)
    }
}
