//! The system calls behind `FileIO`.
//!
//! Invariant: a call that can block runs without the interpreter lock, and again after a signal whose handler returns.

use std::ffi::CStr;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;

use krait_object::prelude::*;
use krait_object::state::without_lock;

/// The most that one call transfers on any system.
const MAX_TRANSFER: usize = i32::MAX as usize;

fn checked<T: Default + PartialOrd>(result: T) -> io::Result<T> {
    if result < T::default() { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// The count of a transfer, or `None` if it would block.
fn transfer(mut call: impl FnMut() -> isize + Send) -> PyResult<Option<usize>> {
    match interpreter().blocking(|| checked(call()))? {
        Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(None),
        result => Ok(Some(result?.cast_unsigned())),
    }
}

pub fn open(path: &CStr, flags: i32) -> PyResult<io::Result<i32>> {
    // SAFETY: the path ends in a NUL.
    interpreter().blocking(|| checked(unsafe { libc::open(path.as_ptr(), flags, 0o666) }))
}

pub fn close(fd: i32) -> io::Result<()> {
    // SAFETY: the call takes no pointers.
    without_lock(|| checked(unsafe { libc::close(fd) }).map(drop))
}

/// At most `size` bytes, or `None` if reading would block.
pub fn read(fd: i32, size: usize) -> PyResult<Option<Ref<Bytes>>> {
    let mut count = None;
    let fill = |room: &mut [MaybeUninit<u8>]| {
        // SAFETY: the system writes within the room.
        count = transfer(|| unsafe { libc::read(fd, room.as_mut_ptr().cast(), room.len()) })?;
        Ok(count.unwrap_or(0))
    };
    // SAFETY: `fill` reports just the bytes that the system wrote.
    let bytes = unsafe { Bytes::read_into(size.min(MAX_TRANSFER), fill) }?;
    Ok(count.and(Some(bytes)))
}

pub fn read_into(fd: i32, room: &mut [u8]) -> PyResult<Option<usize>> {
    // SAFETY: the system writes within the room.
    transfer(|| unsafe { libc::read(fd, room.as_mut_ptr().cast(), room.len().min(MAX_TRANSFER)) })
}

pub fn write(fd: i32, bytes: &[u8]) -> PyResult<Option<usize>> {
    // SAFETY: the system reads within the bytes.
    transfer(|| unsafe { libc::write(fd, bytes.as_ptr().cast(), bytes.len().min(MAX_TRANSFER)) })
}

pub fn seek(fd: i32, offset: i64, whence: i32) -> io::Result<i64> {
    // SAFETY: the call takes no pointers.
    checked(unsafe { libc::lseek(fd, offset, whence) })
}

pub fn truncate(fd: i32, size: i64) -> PyResult<()> {
    // SAFETY: the call takes no pointers.
    Ok(interpreter().blocking(|| checked(unsafe { libc::ftruncate(fd, size) }))?.map(drop)?)
}

pub fn stat(fd: i32) -> io::Result<libc::stat> {
    let mut status = MaybeUninit::uninit();
    // SAFETY: the system fills the structure when the call succeeds.
    unsafe { checked(libc::fstat(fd, status.as_mut_ptr())).map(|_| status.assume_init()) }
}

pub fn is_terminal(fd: i32) -> bool {
    // SAFETY: the call takes no pointers.
    unsafe { libc::isatty(fd) == 1 }
}

pub fn set_close_on_exec(fd: i32) -> io::Result<()> {
    // SAFETY: this command takes no pointers.
    checked(unsafe { libc::fcntl(fd, libc::F_SETFD, libc::FD_CLOEXEC) }).map(drop)
}

/// The encoding of the C library's present locale.
pub fn locale_encoding() -> String {
    // SAFETY: the result is a C string that lasts until the locale changes, which takes the interpreter lock.
    let name = unsafe { CStr::from_ptr(libc::nl_langinfo(libc::CODESET)) }.to_string_lossy();
    if name.is_empty() { "utf-8".to_owned() } else { name.into_owned() }
}
