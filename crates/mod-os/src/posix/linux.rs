//! The functions of `posix` for Linux's special files, copying inside the kernel, and namespaces.

use std::ptr::null_mut;

use krait_object::prelude::*;

use crate::call::{blocking, check};
use crate::path::{FileNo, Path, c_string};
use crate::sys::{self, Plain};
use crate::time::{Rounding, split_seconds, timespec_of};

/// The two times of a timer: until it next expires, and between expiries.
fn timer_nanoseconds(timer: libc::itimerspec) -> (i64, i64) {
    [timer.it_value, timer.it_interval]
        .map(|time| time.tv_sec.saturating_mul(1_000_000_000).saturating_add(time.tv_nsec))
        .into()
}

fn in_seconds((first, second): (i64, i64)) -> (f64, f64) {
    (first as f64 / 1e9, second as f64 / 1e9)
}

fn set_timer(fd: FileNo, flags: i32, it_value: libc::timespec, it_interval: libc::timespec) -> PyResult<(i64, i64)> {
    let (new, mut old) = (libc::itimerspec { it_value, it_interval }, Plain::zeroed());
    check(sys::timerfd_settime(fd.0, flags, &new, &mut old)).map(|_| timer_nanoseconds(old))
}

fn offset_pointer(offset: &mut Option<i64>) -> *mut i64 {
    offset.as_mut().map_or(null_mut(), std::ptr::from_mut)
}

fn transfer_count(count: isize) -> PyResult<usize> {
    count.try_into().map_err(|_| value_error!("negative value not allowed"))
}

/// For the calls that return an error's number.
fn numbered(mut call: impl FnMut() -> i32 + Send) -> PyResult<()> {
    Ok(interpreter().blocking(|| match call() {
        0 => Ok(()),
        number => Err(std::io::Error::from_raw_os_error(number)),
    })??)
}

#[py_functions]
impl Linux {
    /// A descriptor for a counter that can be waited on.
    fn eventfd(#[arg(named)] initval: u32, #[arg(default = libc::EFD_CLOEXEC)] flags: i32) -> PyResult<i32> {
        check(sys::eventfd(initval, flags))
    }

    /// Wait until a counter is not zero, and take its value.
    fn eventfd_read(#[arg(named)] fd: FileNo) -> PyResult<u64> {
        let mut value = [0; 8];
        blocking(|| sys::read(fd.0, &mut value, None)).map(|_| u64::from_ne_bytes(value))
    }

    /// Add to a counter.
    fn eventfd_write(#[arg(named)] fd: FileNo, value: u64) -> PyResult<()> {
        blocking(|| sys::write(fd.0, &value.to_ne_bytes(), None)).map(drop)
    }

    /// A descriptor for a timer on a clock.
    fn timerfd_create(clockid: i32, #[arg(keyword, default = 0)] flags: i32) -> PyResult<i32> {
        check(sys::timerfd_create(clockid, flags | libc::TFD_CLOEXEC))
    }

    /// Start or stop a timer, and return its former times in seconds.
    fn timerfd_settime(
        fd: FileNo,
        #[arg(keyword, default = 0)] flags: i32,
        initial: Option<&Obj>,
        interval: Option<&Obj>,
    ) -> PyResult<(f64, f64)> {
        let split = |time: Option<&Obj>| {
            time.map_or(Ok((0, 0)), |time| split_seconds(time, Rounding::Down))
                .map(|(tv_sec, tv_nsec)| libc::timespec { tv_sec, tv_nsec })
        };
        set_timer(fd, flags, split(initial)?, split(interval)?).map(in_seconds)
    }

    /// Like timerfd_settime, in nanoseconds.
    fn timerfd_settime_ns(
        fd: FileNo,
        #[arg(keyword, default = 0)] flags: i32,
        #[arg(default = 0)] initial: i64,
        #[arg(default = 0)] interval: i64,
    ) -> PyResult<(i64, i64)> {
        set_timer(fd, flags, timespec_of(initial), timespec_of(interval))
    }

    /// The seconds until a timer expires, and its interval.
    fn timerfd_gettime(fd: FileNo) -> PyResult<(f64, f64)> {
        Self::timerfd_gettime_ns(fd).map(in_seconds)
    }

    /// Like timerfd_gettime, in nanoseconds.
    fn timerfd_gettime_ns(fd: FileNo) -> PyResult<(i64, i64)> {
        let mut timer = Plain::zeroed();
        check(sys::timerfd_gettime(fd.0, &mut timer)).map(|_| timer_nanoseconds(timer))
    }

    /// A descriptor for a file that exists only in memory.
    fn memfd_create(#[arg(named)] name: &Obj, #[arg(default = libc::MFD_CLOEXEC)] flags: u32) -> PyResult<i32> {
        check(sys::memfd_create(c_string(name)?.as_c_str().into(), flags))
    }

    /// A descriptor that stands for a process.
    fn pidfd_open(#[arg(named)] pid: i32, #[arg(default = 0)] flags: u32) -> PyResult<i64> {
        // SAFETY: the system call takes only integers.
        check(unsafe { libc::syscall(libc::SYS_pidfd_open, pid, flags) })
    }

    /// Move bytes to or from a pipe, and return how many went.
    fn splice(
        #[arg(named)] src: i32,
        dst: i32,
        count: isize,
        #[arg(none)] offset_src: Option<i64>,
        #[arg(none)] offset_dst: Option<i64>,
        #[arg(default = 0)] flags: u32,
    ) -> PyResult<isize> {
        let (count, mut from, mut to) = (transfer_count(count)?, offset_src, offset_dst);
        // SAFETY: each offset is null or a local.
        blocking(|| unsafe { libc::splice(src, offset_pointer(&mut from), dst, offset_pointer(&mut to), count, flags) })
    }

    /// Copy bytes between two files, and return how many went.
    fn copy_file_range(
        #[arg(named)] src: i32,
        dst: i32,
        count: isize,
        #[arg(none)] offset_src: Option<i64>,
        #[arg(none)] offset_dst: Option<i64>,
    ) -> PyResult<isize> {
        let (count, mut from, mut to) = (transfer_count(count)?, offset_src, offset_dst);
        // SAFETY: each offset is null or a local.
        blocking(|| unsafe {
            libc::copy_file_range(src, offset_pointer(&mut from), dst, offset_pointer(&mut to), count, 0)
        })
    }

    /// Tell the kernel how part of a file will be read.
    fn posix_fadvise(fd: i32, offset: i64, length: i64, advice: i32) -> PyResult<()> {
        numbered(|| sys::posix_fadvise(fd, offset, length, advice))
    }

    /// Reserve space for part of a file.
    fn posix_fallocate(fd: i32, offset: i64, length: i64) -> PyResult<()> {
        numbered(|| sys::posix_fallocate(fd, offset, length))
    }

    /// Write every changed file to its disk.
    fn sync() {
        krait_object::state::without_lock(|| sys::sync());
    }

    /// Change the root directory.
    fn chroot(#[arg(named)] path: Path) -> PyResult<()> {
        path.call(|path| sys::chroot(path.into())).map(drop)
    }

    /// Move this thread to a namespace.
    fn setns(#[arg(named)] fd: FileNo, #[arg(default = 0)] nstype: i32) -> PyResult<()> {
        blocking(|| sys::setns(fd.0, nstype)).map(drop)
    }

    /// Stop sharing parts of the context with other processes.
    fn unshare(#[arg(named)] flags: i32) -> PyResult<()> {
        blocking(|| sys::unshare(flags)).map(drop)
    }
}
