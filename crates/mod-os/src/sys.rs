//! The C library, declared with references in place of pointers so that most calls are safe.
//!
//! Invariant: a function is declared `safe` only if every value of its parameter types is valid for it.

use std::ffi::{CStr, c_char, c_int, c_long, c_uint};
use std::marker::PhantomData;

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use libc::{gid_t, mode_t, off_t, pid_t, timespec, uid_t};

/// A borrowed C string.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Name<'a>(*const c_char, PhantomData<&'a CStr>);

impl<'a> From<&'a CStr> for Name<'a> {
    fn from(text: &'a CStr) -> Self {
        Self(text.as_ptr(), PhantomData)
    }
}

/// A C struct for which any bytes are a valid value.
///
/// # Safety
/// The type must hold only integers and raw pointers.
pub unsafe trait Plain: Sized {
    fn zeroed() -> Self {
        // SAFETY: by the trait's contract.
        unsafe { std::mem::zeroed() }
    }
}

macro_rules! plain {
    ($($name:ident)*) => {$(
        // SAFETY: these hold only integers and raw pointers.
        unsafe impl Plain for libc::$name {}
    )*};
}

plain!(stat statvfs utsname tms timespec tm winsize cpu_set_t addrinfo flock rusage rlimit termios itimerspec sigset_t msghdr);

/// Decodes a C string as a file name; null gives `None`.
///
/// # Safety
/// The pointer must be null, or point at a string that ends in a NUL.
pub unsafe fn decode(text: *const c_char) -> Option<Ref<Str>> {
    // SAFETY: the caller's promise.
    (!text.is_null()).then(|| fs_decode(unsafe { CStr::from_ptr(text) }.to_bytes()))
}

/// Decodes the part of an array before its first NUL.
pub fn decode_array(text: &[c_char]) -> Ref<Str> {
    fs_decode(&text.iter().map(|&unit| unit as u8).take_while(|&byte| byte != 0).collect::<Vec<_>>())
}

// SAFETY: these are POSIX's signatures on 64-bit Linux. Each pointer parameter is a reference to
// exactly the memory that the function reads or writes.
unsafe extern "C" {
    pub safe fn chdir(path: Name<'_>) -> c_int;
    pub safe fn faccessat(at: c_int, path: Name<'_>, mode: c_int, flags: c_int) -> c_int;
    pub safe fn fchmodat(at: c_int, path: Name<'_>, mode: mode_t, flags: c_int) -> c_int;
    pub safe fn fchownat(at: c_int, path: Name<'_>, user: uid_t, group: gid_t, flags: c_int) -> c_int;
    pub safe fn fstatat(at: c_int, path: Name<'_>, status: &mut libc::stat, flags: c_int) -> c_int;
    pub safe fn linkat(from_at: c_int, from: Name<'_>, to_at: c_int, to: Name<'_>, flags: c_int) -> c_int;
    pub safe fn mkdirat(at: c_int, path: Name<'_>, mode: mode_t) -> c_int;
    pub safe fn mknodat(at: c_int, path: Name<'_>, mode: mode_t, device: libc::dev_t) -> c_int;
    pub safe fn renameat(from_at: c_int, from: Name<'_>, to_at: c_int, to: Name<'_>) -> c_int;
    pub safe fn statvfs(path: Name<'_>, status: &mut libc::statvfs) -> c_int;
    pub safe fn symlinkat(target: Name<'_>, at: c_int, path: Name<'_>) -> c_int;
    pub safe fn truncate(path: Name<'_>, length: off_t) -> c_int;
    pub safe fn unlinkat(at: c_int, path: Name<'_>, flags: c_int) -> c_int;
    pub safe fn utimensat(at: c_int, path: Name<'_>, times: Option<&[timespec; 2]>, flags: c_int) -> c_int;

    pub safe fn close(fd: c_int) -> c_int;
    pub safe fn dup2(fd: c_int, target: c_int) -> c_int;
    pub safe fn dup3(fd: c_int, target: c_int, flags: c_int) -> c_int;
    pub safe fn fchdir(fd: c_int) -> c_int;
    pub safe fn fchmod(fd: c_int, mode: mode_t) -> c_int;
    pub safe fn fchown(fd: c_int, user: uid_t, group: gid_t) -> c_int;
    pub safe fn fdatasync(fd: c_int) -> c_int;
    pub safe fn fstat(fd: c_int, status: &mut libc::stat) -> c_int;
    pub safe fn fstatvfs(fd: c_int, status: &mut libc::statvfs) -> c_int;
    pub safe fn fsync(fd: c_int) -> c_int;
    pub safe fn ftruncate(fd: c_int, length: off_t) -> c_int;
    pub safe fn futimens(fd: c_int, times: Option<&[timespec; 2]>) -> c_int;
    pub safe fn isatty(fd: c_int) -> c_int;
    pub safe fn lockf(fd: c_int, command: c_int, length: off_t) -> c_int;
    pub safe fn lseek(fd: c_int, offset: off_t, whence: c_int) -> off_t;
    pub safe fn pipe2(ends: &mut [c_int; 2], flags: c_int) -> c_int;
    pub safe fn sendfile(target: c_int, source: c_int, offset: Option<&mut off_t>, count: usize) -> isize;

    pub safe fn _exit(status: c_int) -> !;
    pub safe fn getegid() -> gid_t;
    pub safe fn geteuid() -> uid_t;
    pub safe fn getgid() -> gid_t;
    pub safe fn getpgid(process: pid_t) -> pid_t;
    pub safe fn getpid() -> pid_t;
    pub safe fn getppid() -> pid_t;
    pub safe fn getsid(process: pid_t) -> pid_t;
    pub safe fn getuid() -> uid_t;
    pub safe fn kill(process: pid_t, signal: c_int) -> c_int;
    pub safe fn killpg(group: pid_t, signal: c_int) -> c_int;
    pub safe fn login_tty(fd: c_int) -> c_int;
    pub safe fn sched_getscheduler(process: pid_t) -> c_int;
    pub safe fn setpriority(which: c_int, who: c_int, niceness: c_int) -> c_int;
    pub safe fn tcgetpgrp(fd: c_int) -> pid_t;
    pub safe fn tcsetpgrp(fd: c_int, group: pid_t) -> c_int;
    pub safe fn sched_yield() -> c_int;
    pub safe fn setegid(group: gid_t) -> c_int;
    pub safe fn seteuid(user: uid_t) -> c_int;
    pub safe fn setgid(group: gid_t) -> c_int;
    pub safe fn setpgid(process: pid_t, group: pid_t) -> c_int;
    pub safe fn setregid(real: gid_t, effective: gid_t) -> c_int;
    pub safe fn setreuid(real: uid_t, effective: uid_t) -> c_int;
    pub safe fn setsid() -> pid_t;
    pub safe fn setuid(user: uid_t) -> c_int;
    pub safe fn sysconf(name: c_int) -> c_long;
    pub safe fn system(command: Name<'_>) -> c_int;
    pub safe fn times(usage: &mut libc::tms) -> libc::clock_t;
    pub safe fn umask(mask: mode_t) -> mode_t;
    pub safe fn uname(names: &mut libc::utsname) -> c_int;
    pub safe fn waitpid(process: pid_t, status: &mut c_int, options: c_int) -> pid_t;

    pub safe fn epoll_create1(flags: c_int) -> c_int;
    pub safe fn epoll_ctl(epoll: c_int, operation: c_int, fd: c_int, event: &mut libc::epoll_event) -> c_int;
    pub safe fn flock(fd: c_int, operation: c_int) -> c_int;
    pub safe fn listen(fd: c_int, backlog: c_int) -> c_int;
    pub safe fn shutdown(fd: c_int, how: c_int) -> c_int;
    pub safe fn socket(family: c_int, kind: c_int, protocol: c_int) -> c_int;
    pub safe fn socketpair(family: c_int, kind: c_int, protocol: c_int, ends: &mut [c_int; 2]) -> c_int;

    pub safe fn getrlimit(resource: c_int, limits: &mut libc::rlimit) -> c_int;
    pub safe fn getrusage(who: c_int, usage: &mut libc::rusage) -> c_int;
    pub safe fn setrlimit(resource: c_int, limits: &libc::rlimit) -> c_int;

    pub safe fn cfgetispeed(settings: &libc::termios) -> libc::speed_t;
    pub safe fn cfgetospeed(settings: &libc::termios) -> libc::speed_t;
    pub safe fn cfsetispeed(settings: &mut libc::termios, speed: libc::speed_t) -> c_int;
    pub safe fn cfsetospeed(settings: &mut libc::termios, speed: libc::speed_t) -> c_int;
    pub safe fn tcdrain(fd: c_int) -> c_int;
    pub safe fn tcflow(fd: c_int, action: c_int) -> c_int;
    pub safe fn tcflush(fd: c_int, queue: c_int) -> c_int;
    pub safe fn tcgetattr(fd: c_int, settings: &mut libc::termios) -> c_int;
    pub safe fn tcsendbreak(fd: c_int, duration: c_int) -> c_int;
    pub safe fn tcsetattr(fd: c_int, when: c_int, settings: &libc::termios) -> c_int;

    pub safe fn clock_getres(clock: libc::clockid_t, resolution: &mut timespec) -> c_int;
    pub safe fn clock_gettime(clock: libc::clockid_t, time: &mut timespec) -> c_int;
    pub safe fn clock_nanosleep(
        clock: libc::clockid_t,
        flags: c_int,
        until: &timespec,
        left: Option<&mut timespec>,
    ) -> c_int;
    pub safe fn gmtime_r(time: &libc::time_t, parts: &mut libc::tm) -> *mut libc::tm;
    pub safe fn localtime_r(time: &libc::time_t, parts: &mut libc::tm) -> *mut libc::tm;
    pub safe fn mktime(parts: &mut libc::tm) -> libc::time_t;
    pub safe fn tzset();
    pub safe fn clock_settime(clock: libc::clockid_t, time: &timespec) -> c_int;

    pub safe fn chroot(path: Name<'_>) -> c_int;
    pub safe fn eventfd(initial: c_uint, flags: c_int) -> c_int;
    pub safe fn fpathconf(fd: c_int, name: c_int) -> c_long;
    pub safe fn if_nametoindex(name: Name<'_>) -> c_uint;
    pub safe fn memfd_create(name: Name<'_>, flags: c_uint) -> c_int;
    pub safe fn pathconf(path: Name<'_>, name: c_int) -> c_long;
    pub safe fn posix_fadvise(fd: c_int, offset: off_t, length: off_t, advice: c_int) -> c_int;
    pub safe fn posix_fallocate(fd: c_int, offset: off_t, length: off_t) -> c_int;
    pub safe fn sem_unlink(name: Name<'_>) -> c_int;
    pub safe fn setns(fd: c_int, kind: c_int) -> c_int;
    pub safe fn shm_open(name: Name<'_>, flags: c_int, mode: mode_t) -> c_int;
    pub safe fn shm_unlink(name: Name<'_>) -> c_int;
    pub safe fn sync();
    pub safe fn timerfd_create(clock: c_int, flags: c_int) -> c_int;
    pub safe fn timerfd_gettime(fd: c_int, timer: &mut libc::itimerspec) -> c_int;
    pub safe fn timerfd_settime(fd: c_int, flags: c_int, new: &libc::itimerspec, old: &mut libc::itimerspec) -> c_int;
    pub safe fn unshare(flags: c_int) -> c_int;

    pub safe fn grantpt(fd: c_int) -> c_int;
    pub safe fn posix_openpt(flags: c_int) -> c_int;
    pub safe fn unlockpt(fd: c_int) -> c_int;

    pub safe fn getresgid(real: &mut gid_t, effective: &mut gid_t, saved: &mut gid_t) -> c_int;
    pub safe fn getresuid(real: &mut uid_t, effective: &mut uid_t, saved: &mut uid_t) -> c_int;
    pub safe fn initgroups(user: Name<'_>, group: gid_t) -> c_int;
    pub safe fn prlimit(process: pid_t, resource: c_int, new: Option<&libc::rlimit>, old: &mut libc::rlimit) -> c_int;
    pub safe fn sched_get_priority_max(policy: c_int) -> c_int;
    pub safe fn sched_get_priority_min(policy: c_int) -> c_int;
    pub safe fn sched_getparam(process: pid_t, parameters: &mut libc::sched_param) -> c_int;
    pub safe fn sched_rr_get_interval(process: pid_t, interval: &mut timespec) -> c_int;
    pub safe fn sched_setparam(process: pid_t, parameters: &libc::sched_param) -> c_int;
    pub safe fn sched_setscheduler(process: pid_t, policy: c_int, parameters: &libc::sched_param) -> c_int;
    pub safe fn setresgid(real: gid_t, effective: gid_t, saved: gid_t) -> c_int;
    pub safe fn setresuid(real: uid_t, effective: uid_t, saved: uid_t) -> c_int;
    pub safe fn wait4(process: pid_t, status: &mut c_int, options: c_int, usage: &mut libc::rusage) -> pid_t;
}

pub fn open(at: c_int, path: &CStr, flags: c_int, mode: mode_t) -> c_int {
    // SAFETY: the path is a C string, and the variadic argument is the mode.
    unsafe { libc::openat(at, path.as_ptr(), flags | libc::O_CLOEXEC, mode) }
}

/// The `fcntl` commands whose argument, if any, is an integer.
#[derive(Clone, Copy)]
pub enum Control {
    GetDescriptorFlags = libc::F_GETFD as isize,
    SetDescriptorFlags = libc::F_SETFD as isize,
    GetStatusFlags = libc::F_GETFL as isize,
    SetStatusFlags = libc::F_SETFL as isize,
    Duplicate = libc::F_DUPFD_CLOEXEC as isize,
}

pub fn control(fd: c_int, command: Control, argument: c_int) -> c_int {
    // SAFETY: none of these commands takes a pointer.
    unsafe { libc::fcntl(fd, command as c_int, argument) }
}

/// Closes the descriptors from `first` to `last`, both included. It is safe after a fork.
pub fn close_range(first: c_int, last: c_int) {
    // SAFETY: the system call takes only integers.
    if first <= last && unsafe { libc::syscall(libc::SYS_close_range, first as c_uint, last as c_uint, 0) } != 0 {
        (first..=last.min(sysconf(libc::_SC_OPEN_MAX).clamp(256, c_int::MAX.into()) as c_int))
            .for_each(|fd| _ = close(fd));
    }
}

/// Reads at an offset, or else at the file's position.
pub fn read(fd: c_int, buffer: &mut [u8], offset: Option<off_t>) -> isize {
    let (data, length) = (buffer.as_mut_ptr().cast(), buffer.len());
    // SAFETY: the pointer and the length describe the buffer.
    unsafe { offset.map_or_else(|| libc::read(fd, data, length), |offset| libc::pread(fd, data, length, offset)) }
}

pub fn random(buffer: &mut [u8], flags: c_uint) -> isize {
    // SAFETY: the pointer and the length describe the buffer.
    unsafe { libc::getrandom(buffer.as_mut_ptr().cast(), buffer.len(), flags) }
}

/// Writes at an offset, or else at the file's position.
pub fn write(fd: c_int, bytes: &[u8], offset: Option<off_t>) -> isize {
    let (data, length) = (bytes.as_ptr().cast(), bytes.len());
    // SAFETY: the pointer and the length describe the bytes.
    unsafe { offset.map_or_else(|| libc::write(fd, data, length), |offset| libc::pwrite(fd, data, length, offset)) }
}
