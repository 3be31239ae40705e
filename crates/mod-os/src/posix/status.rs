//! `stat` and `statvfs`, and their results.

use krait_object::prelude::*;
use krait_object::struct_sequence;

use crate::call::blocking;
use crate::path::{At, Path, Target};
use crate::sys::{self, Plain};
use crate::values;

struct_sequence! {
    /// A file's status. As a tuple, it ends with its three times in whole seconds.
    pub StatResult = "os.stat_result" {
        st_mode, st_ino, st_dev, st_nlink, st_uid, st_gid, st_size;
        st_atime, st_mtime, st_ctime, st_atime_ns, st_mtime_ns, st_ctime_ns, st_blksize, st_blocks, st_rdev
    }, unnamed: 3
}

struct_sequence! {
    /// A file system's status.
    pub StatVfsResult = "os.statvfs_result" {
        f_bsize, f_frsize, f_blocks, f_bfree, f_bavail, f_files, f_ffree, f_favail, f_flag, f_namemax; f_fsid
    }
}

fn stat_result(of: &libc::stat) -> PyResult<Obj> {
    let times = [(of.st_atime, of.st_atime_nsec), (of.st_mtime, of.st_mtime_nsec), (of.st_ctime, of.st_ctime_nsec)];
    let seconds = times.map(|(whole, part)| whole as f64 + 1e-9 * part as f64);
    let nanoseconds = times.map(|(whole, part)| i128::from(whole) * 1_000_000_000 + i128::from(part));
    StatResult::new(values![
        of.st_mode,
        of.st_ino,
        of.st_dev,
        of.st_nlink,
        of.st_uid,
        of.st_gid,
        of.st_size,
        of.st_atime,
        of.st_mtime,
        of.st_ctime,
        seconds[0],
        seconds[1],
        seconds[2],
        nanoseconds[0],
        nanoseconds[1],
        nanoseconds[2],
        of.st_blksize,
        of.st_blocks,
        of.st_rdev,
    ])
}

pub fn stat_path(path: &Path, at: i32, follow_symlinks: bool) -> PyResult<Obj> {
    let (mut status, flags) = (Plain::zeroed(), if follow_symlinks { 0 } else { libc::AT_SYMLINK_NOFOLLOW });
    path.call(|path| sys::fstatat(at, path.into(), &mut status, flags))?;
    stat_result(&status)
}

#[py_functions]
impl Statuses {
    /// The status of a file, given by path or descriptor.
    fn stat(
        #[arg(named)] path: Target,
        #[arg(keyword, none)] dir_fd: Option<At>,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<Obj> {
        match (path.relative("stat", dir_fd, follow_symlinks)?, &path) {
            ((at, _), Target::Path(path)) => stat_path(path, at, follow_symlinks),
            (_, Target::Open(_)) => {
                let mut status = Plain::zeroed();
                path.call(|_| 0, |fd| sys::fstat(fd, &mut status)).and_then(|_| stat_result(&status))
            }
        }
    }

    /// The status of a file, or of a symbolic link itself.
    fn lstat(#[arg(named)] path: Path, #[arg(keyword, none)] dir_fd: Option<At>) -> PyResult<Obj> {
        Self::stat(Target::Path(path), dir_fd, false)
    }

    /// The status of an open file.
    fn fstat(#[arg(named)] fd: i32) -> PyResult<Obj> {
        let mut status = Plain::zeroed();
        blocking(|| sys::fstat(fd, &mut status)).and_then(|_| stat_result(&status))
    }

    /// The status of the file system that holds a file, given by path or descriptor.
    fn statvfs(#[arg(named)] path: Target) -> PyResult<Obj> {
        let mut of = libc::statvfs::zeroed();
        match path {
            Target::Path(path) => path.call(|path| sys::statvfs(path.into(), &mut of))?,
            Target::Open(fd) => blocking(|| sys::fstatvfs(fd, &mut of))?,
        };
        StatVfsResult::new(values![
            of.f_bsize,
            of.f_frsize,
            of.f_blocks,
            of.f_bfree,
            of.f_bavail,
            of.f_files,
            of.f_ffree,
            of.f_favail,
            of.f_flag,
            of.f_namemax,
            of.f_fsid,
        ])
    }

    /// The status of the file system that holds an open file.
    fn fstatvfs(fd: i32) -> PyResult<Obj> {
        Self::statvfs(Target::Open(fd))
    }
}
