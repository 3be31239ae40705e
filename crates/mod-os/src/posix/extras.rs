//! The functions of `posix` for vectored I/O, extended attributes, scheduling and terminals' process groups.

use std::ffi::CStr;
use std::io::{self, IoSlice};

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut};

use crate::call::{blocking, check, receive};
use crate::path::{Id, Path, Target};
use crate::sys::{self, Plain};

/// The kernel's limit for an attribute's value, and for the list of names.
const ATTRIBUTE_LIMIT: usize = 64 * 1024;

fn buffers<T: for<'a> FromArg<'a>>(function: &str, items: &Obj) -> PyResult<Vec<T>> {
    if !items.is_sequence() {
        return Err(type_error!("{function}() arg 2 must be a sequence"));
    }
    items.to_vec()?.iter().map(|item| item.parse()).collect()
}

/// An offset of -1 stands for the file's position.
fn write_parts(function: &str, fd: i32, parts: &Obj, offset: i64, flags: i32) -> PyResult<isize> {
    let held: Vec<Buffer> = buffers(function, parts)?;
    let parts: Vec<_> = held.iter().map(|part| IoSlice::new(part)).collect();
    // SAFETY: an `IoSlice` is an `iovec`, and the count is at most the vector's length.
    blocking(|| unsafe {
        libc::pwritev2(fd, parts.as_ptr().cast(), parts.len().min(i32::MAX as usize) as i32, offset, flags)
    })
}

fn read_parts(function: &str, fd: i32, parts: &Obj, offset: i64, flags: i32) -> PyResult<isize> {
    let held: Vec<BufferMut> = buffers(function, parts)?;
    let parts: Vec<_> = held.iter().map(|part| part.edit(|bytes| [bytes.as_mut_ptr() as usize, bytes.len()])).collect();
    // SAFETY: each pair is the `iovec` of a writable buffer that is held, and the count is at most their number.
    blocking(|| unsafe {
        libc::preadv2(fd, parts.as_ptr().cast(), parts.len().min(i32::MAX as usize) as i32, offset, flags)
    })
}

/// Calls whichever of an attribute function's three forms suits the target.
fn on_attributes(
    function: &str,
    target: &Target,
    follow_symlinks: bool,
    mut call: impl FnMut(Result<(&CStr, bool), i32>) -> isize + Send,
) -> PyResult<isize> {
    target.relative(function, None, follow_symlinks)?;
    match target {
        Target::Path(path) => path.call(|path| call(Ok((path, follow_symlinks)))),
        &Target::Open(fd) => blocking(|| call(Err(fd))),
    }
}

/// Expands to a call of the form for a path, for a link or for a descriptor.
macro_rules! by_target {
    ($target:expr, $path:ident $link:ident $open:ident ($($argument:expr),*)) => {
        match $target {
            Ok((path, true)) => libc::$path(path.as_ptr(), $($argument),*) as isize,
            Ok((path, false)) => libc::$link(path.as_ptr(), $($argument),*) as isize,
            Err(fd) => libc::$open(fd, $($argument),*) as isize,
        }
    };
}

#[py_functions]
impl Extras {
    /// Write several buffers in one call, and return how many bytes went.
    fn writev(fd: i32, buffers: &Obj) -> PyResult<isize> {
        write_parts("writev", fd, buffers, -1, 0)
    }

    /// Like writev, at an offset.
    fn pwritev(fd: i32, buffers: &Obj, offset: i64, #[arg(default = 0)] flags: i32) -> PyResult<isize> {
        write_parts("pwritev", fd, buffers, offset, flags)
    }

    /// Read into several buffers in one call, and return how many bytes came.
    fn readv(fd: i32, buffers: &Obj) -> PyResult<isize> {
        read_parts("readv", fd, buffers, -1, 0)
    }

    /// Like readv, at an offset.
    fn preadv(fd: i32, buffers: &Obj, offset: i64, #[arg(default = 0)] flags: i32) -> PyResult<isize> {
        read_parts("preadv", fd, buffers, offset, flags)
    }

    /// At most size random bytes from the kernel.
    fn getrandom(#[arg(named)] size: isize, #[arg(default = 0)] flags: u32) -> PyResult<Ref<Bytes>> {
        let size = usize::try_from(size).map_err(|_| io::Error::from_raw_os_error(libc::EINVAL))?;
        receive(size, |room| blocking(|| sys::random(room, flags)))
    }

    /// The value of a file's extended attribute.
    fn getxattr(
        #[arg(named)] path: Target,
        attribute: Path,
        #[arg(keyword, default = true)] follow_symlinks: bool,
    ) -> PyResult<Ref<Bytes>> {
        let name = attribute.text.as_c_str();
        receive(ATTRIBUTE_LIMIT, |room| {
            // SAFETY: the names are C strings, and the pointer and the length describe the slice.
            on_attributes("getxattr", &path, follow_symlinks, |target| unsafe {
                by_target!(target, getxattr lgetxattr fgetxattr(name.as_ptr(), room.as_mut_ptr().cast(), room.len()))
            })
        })
    }

    /// Set a file's extended attribute.
    fn setxattr(
        #[arg(named)] path: Target,
        attribute: Path,
        value: Buffer,
        #[arg(default = 0)] flags: i32,
        #[arg(keyword, default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        let (name, value) = (attribute.text.as_c_str(), &*value);
        // SAFETY: the names are C strings, and the pointer and the length describe the value.
        on_attributes("setxattr", &path, follow_symlinks, |target| unsafe {
            by_target!(target, setxattr lsetxattr fsetxattr(name.as_ptr(), value.as_ptr().cast(), value.len(), flags))
        })
        .map(drop)
    }

    /// Remove a file's extended attribute.
    fn removexattr(
        #[arg(named)] path: Target,
        attribute: Path,
        #[arg(keyword, default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        let name = attribute.text.as_c_str();
        // SAFETY: the names are C strings.
        on_attributes("removexattr", &path, follow_symlinks, |target| unsafe {
            by_target!(target, removexattr lremovexattr fremovexattr(name.as_ptr()))
        })
        .map(drop)
    }

    /// The names of the extended attributes of a file, by default the working directory.
    fn listxattr(
        #[arg(named, none)] path: Option<Target>,
        #[arg(keyword, default = true)] follow_symlinks: bool,
    ) -> PyResult<Vec<Ref<Str>>> {
        let path = path.unwrap_or_else(Target::here);
        let names = receive(ATTRIBUTE_LIMIT, |room| {
            // SAFETY: the path is a C string, and the pointer and the length describe the slice.
            on_attributes("listxattr", &path, follow_symlinks, |target| unsafe {
                by_target!(target, listxattr llistxattr flistxattr(room.as_mut_ptr().cast(), room.len()))
            })
        })?;
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).map(fs_decode).collect())
    }

    /// The niceness of a process, a group or a user.
    fn getpriority(#[arg(named)] which: i32, who: i32) -> PyResult<i64> {
        // SAFETY: the system call takes only integers. It returns 20 minus the niceness, so that none is negative.
        Ok(20 - check(unsafe { libc::syscall(libc::SYS_getpriority, which, who) })?)
    }

    /// Set the niceness of a process, a group or a user.
    fn setpriority(#[arg(named)] which: i32, who: i32, priority: i32) -> PyResult<()> {
        check(sys::setpriority(which, who, priority)).map(drop)
    }

    /// Add to this process's niceness, and return the result.
    fn nice(increment: i32) -> PyResult<i64> {
        let niceness = || Self::getpriority(libc::PRIO_PROCESS as i32, 0);
        Self::setpriority(libc::PRIO_PROCESS as i32, 0, increment.saturating_add(niceness()? as i32))?;
        niceness()
    }

    /// A process's scheduling policy.
    fn sched_getscheduler(pid: i32) -> PyResult<i32> {
        check(sys::sched_getscheduler(pid))
    }

    /// Restrict a process to some processors.
    fn sched_setaffinity(pid: i32, mask: &Obj) -> PyResult<()> {
        let mut allowed = libc::cpu_set_t::zeroed();
        for cpu in mask.iterate()? {
            match cpu?.parse::<i32>()? {
                ..0 => return Err(value_error!("negative CPU number")),
                // SAFETY: the number is within the mask.
                cpu @ ..libc::CPU_SETSIZE => unsafe { libc::CPU_SET(cpu as usize, &mut allowed) },
                _ => {}
            }
        }
        // SAFETY: the size and the pointer describe the mask.
        check(unsafe { libc::sched_setaffinity(pid, size_of_val(&allowed), &allowed) }).map(drop)
    }

    /// Set the supplementary group ids.
    fn setgroups(groups: &Obj) -> PyResult<()> {
        let groups = groups.iterate()?.map(|id| Ok(id?.parse::<Id>()?.0)).collect::<PyResult<Vec<_>>>()?;
        // SAFETY: the length and the pointer describe the vector.
        check(unsafe { libc::setgroups(groups.len(), groups.as_ptr()) }).map(drop)
    }

    /// A terminal's foreground process group.
    fn tcgetpgrp(fd: i32) -> PyResult<i32> {
        check(sys::tcgetpgrp(fd))
    }

    /// Set a terminal's foreground process group.
    fn tcsetpgrp(fd: i32, pgid: i32) -> PyResult<()> {
        check(sys::tcsetpgrp(fd, pgid)).map(drop)
    }

    /// Make a terminal the controlling one and the standard streams of a new session, and close the descriptor.
    fn login_tty(fd: crate::path::FileNo) -> PyResult<()> {
        check(sys::login_tty(fd.0)).map(drop)
    }
}
