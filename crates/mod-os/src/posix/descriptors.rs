//! The functions of `posix` that make or take file descriptors.

use std::io;
use std::ptr::{null, null_mut};

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::struct_sequence;
use krait_object::types::{Buffer, BufferMut};

use crate::call::{blocking, check, outcome, receive};
use crate::path::{At, FileNo, Path, at};
use crate::sys::{self, Control, Plain};
use crate::values;

struct_sequence! {
    /// The size of a terminal, in characters.
    pub TerminalSize = "os.terminal_size" { columns, lines }
}

/// Turns `O_NONBLOCK` or `FD_CLOEXEC` on or off. It is safe after a fork.
pub fn set_flag(fd: i32, flag: i32, on: bool) -> io::Result<()> {
    let (get, set) = match flag {
        libc::FD_CLOEXEC => (Control::GetDescriptorFlags, Control::SetDescriptorFlags),
        _ => (Control::GetStatusFlags, Control::SetStatusFlags),
    };
    let flags = outcome(sys::control(fd, get, 0))?;
    outcome(sys::control(fd, set, if on { flags | flag } else { flags & !flag })).map(drop)
}

pub fn open_terminal() -> PyResult<(i32, i32)> {
    let (mut main, mut subsidiary) = (0, 0);
    // SAFETY: the results go to locals, and the other parameters may be null.
    check(unsafe { libc::openpty(&mut main, &mut subsidiary, null_mut(), null(), null()) })?;
    [main, subsidiary].into_iter().try_for_each(|fd| set_flag(fd, libc::FD_CLOEXEC, true))?;
    Ok((main, subsidiary))
}

fn read_bytes(fd: i32, length: isize, offset: Option<i64>) -> PyResult<Ref<Bytes>> {
    let length = usize::try_from(length).map_err(|_| io::Error::from_raw_os_error(libc::EINVAL))?;
    receive(length, |buffer| blocking(|| sys::read(fd, buffer, offset)))
}

#[py_functions]
impl Descriptors {
    /// Open a file, and return its descriptor.
    fn open(
        #[arg(named)] path: Path,
        flags: i32,
        #[arg(default = 511)] mode: i32,
        #[arg(keyword, none)] dir_fd: Option<At>,
    ) -> PyResult<i32> {
        interpreter().audit("open", || (&path.object, (), flags))?;
        path.call(|path| sys::open(at(dir_fd), path, flags, mode as u32))
    }

    /// Close a descriptor.
    fn close(#[arg(named)] fd: i32) -> PyResult<()> {
        Ok(without_lock(|| outcome(sys::close(fd))).map(drop)?)
    }

    /// Close the descriptors from fd_low up to, but not including, fd_high. Errors are ignored.
    fn closerange(fd_low: i32, fd_high: i32) {
        without_lock(|| sys::close_range(fd_low.max(0), fd_high.saturating_sub(1)));
    }

    /// Another descriptor for the same open file.
    fn dup(fd: i32) -> PyResult<i32> {
        check(sys::control(fd, Control::Duplicate, 0))
    }

    /// Make fd2 another descriptor for the file of fd.
    fn dup2(#[arg(named)] fd: i32, fd2: i32, #[arg(default = true)] inheritable: bool) -> PyResult<i32> {
        blocking(|| if inheritable { sys::dup2(fd, fd2) } else { sys::dup3(fd, fd2, libc::O_CLOEXEC) })
    }

    /// Read at most length bytes.
    fn read(fd: i32, length: isize) -> PyResult<Ref<Bytes>> {
        read_bytes(fd, length, None)
    }

    /// Read at most length bytes from an offset, without moving the file's position.
    fn pread(fd: i32, length: isize, offset: i64) -> PyResult<Ref<Bytes>> {
        read_bytes(fd, length, Some(offset))
    }

    /// Read into a buffer, and return how many bytes came.
    fn readinto(fd: i32, buffer: BufferMut) -> PyResult<isize> {
        buffer.edit(|buffer| blocking(|| sys::read(fd, buffer, None)))
    }

    /// Write bytes, and return how many went.
    fn write(fd: i32, data: Buffer) -> PyResult<isize> {
        let data = &*data;
        blocking(|| sys::write(fd, data, None))
    }

    /// Write bytes at an offset, without moving the file's position.
    fn pwrite(fd: i32, data: Buffer, offset: i64) -> PyResult<isize> {
        let data = &*data;
        blocking(|| sys::write(fd, data, Some(offset)))
    }

    /// Copy at most count bytes between descriptors, inside the kernel.
    fn sendfile(#[arg(named)] out_fd: i32, in_fd: i32, offset: &Obj, count: isize) -> PyResult<isize> {
        let mut offset = (!offset.is_none()).then(|| offset.parse()).transpose()?;
        blocking(|| sys::sendfile(out_fd, in_fd, offset.as_mut(), count as usize))
    }

    /// Move a file's position, and return the new one.
    fn lseek(fd: i32, position: i64, whence: i32) -> PyResult<i64> {
        blocking(|| sys::lseek(fd, position, whence))
    }

    /// Cut or extend an open file to a length.
    fn ftruncate(fd: i32, length: i64) -> PyResult<()> {
        interpreter().audit("os.truncate", || (fd, length))?;
        blocking(|| sys::ftruncate(fd, length)).map(drop)
    }

    /// Write a file's data and metadata to the disk.
    fn fsync(#[arg(named)] fd: FileNo) -> PyResult<()> {
        blocking(|| sys::fsync(fd.0)).map(drop)
    }

    /// Write a file's data to the disk.
    fn fdatasync(#[arg(named)] fd: FileNo) -> PyResult<()> {
        blocking(|| sys::fdatasync(fd.0)).map(drop)
    }

    /// Take, test or release a lock on part of a file.
    fn lockf(fd: i32, command: i32, length: i64) -> PyResult<()> {
        blocking(|| sys::lockf(fd, command, length)).map(drop)
    }

    /// The reading and writing ends of a new pipe.
    fn pipe() -> PyResult<(i32, i32)> {
        Self::pipe2(libc::O_CLOEXEC)
    }

    /// The reading and writing ends of a new pipe, with these flags.
    fn pipe2(flags: i32) -> PyResult<(i32, i32)> {
        let mut ends = [0; 2];
        check(sys::pipe2(&mut ends, flags)).map(|_| ends.into())
    }

    /// Whether a child process keeps the descriptor.
    fn get_inheritable(fd: i32) -> PyResult<bool> {
        Ok(check(sys::control(fd, Control::GetDescriptorFlags, 0))? & libc::FD_CLOEXEC == 0)
    }

    /// Choose whether a child process keeps the descriptor.
    fn set_inheritable(fd: i32, inheritable: i32) -> PyResult<()> {
        Ok(set_flag(fd, libc::FD_CLOEXEC, inheritable == 0)?)
    }

    /// Whether operations on the descriptor wait.
    fn get_blocking(fd: i32) -> PyResult<bool> {
        Ok(check(sys::control(fd, Control::GetStatusFlags, 0))? & libc::O_NONBLOCK == 0)
    }

    /// Choose whether operations on the descriptor wait.
    fn set_blocking(fd: i32, blocking: bool) -> PyResult<()> {
        Ok(set_flag(fd, libc::O_NONBLOCK, !blocking)?)
    }

    /// Whether the descriptor is a terminal.
    fn isatty(fd: i32) -> bool {
        sys::isatty(fd) == 1
    }

    /// The path of a terminal.
    fn ttyname(fd: i32) -> PyResult<Ref<Str>> {
        let mut name = [0; libc::PATH_MAX as usize];
        // SAFETY: the pointer and the length describe the array.
        match unsafe { libc::ttyname_r(fd, name.as_mut_ptr(), name.len()) } {
            0 => Ok(sys::decode_array(&name)),
            number => Err(io::Error::from_raw_os_error(number).into()),
        }
    }

    /// The two ends of a new pseudo-terminal.
    fn openpty() -> PyResult<(i32, i32)> {
        open_terminal()
    }

    /// The encoding of a terminal, or None for any other file.
    fn device_encoding(#[arg(named)] fd: i32) -> Option<Ref<Str>> {
        // SAFETY: `nl_langinfo` returns a C string.
        Self::isatty(fd).then(|| unsafe { sys::decode(libc::nl_langinfo(libc::CODESET)) })?
    }

    /// The size of a terminal, by default that of standard output.
    fn get_terminal_size(#[arg(default = 1)] fd: i32) -> PyResult<Obj> {
        let mut size = libc::winsize::zeroed();
        // SAFETY: this request writes a `winsize`.
        check(unsafe { libc::ioctl(fd, libc::TIOCGWINSZ, &mut size) })?;
        TerminalSize::new(values![size.ws_col, size.ws_row])
    }
}
