//! The functions of `posix` that take paths.

use std::os::unix::ffi::OsStringExt;

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;

use crate::call::blocking;
use crate::path::{At, FileNo, Id, Path, Target, at, name_like};
use crate::sys;
use crate::time::{Rounding, split_seconds};

fn working_directory() -> PyResult<Vec<u8>> {
    Ok(std::env::current_dir()?.into_os_string().into_vec())
}

fn time_pair(pair: &Obj, complaint: &str, convert: fn(&Obj) -> PyResult<(i64, i64)>) -> PyResult<[libc::timespec; 2]> {
    let Some([accessed, modified]) = pair.exact::<Tuple>().map(|pair| pair.as_slice()) else {
        return Err(type_error!("utime: {complaint}"));
    };
    Ok([convert(accessed)?, convert(modified)?].map(|(tv_sec, tv_nsec)| libc::timespec { tv_sec, tv_nsec }))
}

fn split_nanoseconds(time: &Obj) -> PyResult<(i64, i64)> {
    let parts = time.divmod(&Obj::int(1_000_000_000))?;
    match parts.exact::<Tuple>().map(|parts| parts.as_slice()) {
        Some([seconds, nanoseconds]) => Ok((seconds.parse()?, nanoseconds.parse()?)),
        _ => {
            Err(type_error!("{}.__divmod__() must return a 2-tuple, not {}", time.class().name(), parts.class().name()))
        }
    }
}

#[py_functions]
impl Paths {
    /// The string or bytes that a path-like object stands for.
    fn fspath(#[arg(named)] path: &Obj) -> PyResult<Obj> {
        krait_mod_io::fs_path(path)
    }

    /// Whether this process may use a file in the given ways.
    fn access(
        #[arg(named)] path: Path,
        mode: i32,
        #[arg(keyword, none)] dir_fd: Option<At>,
        #[arg(default = false)] effective_ids: bool,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<bool> {
        let flags = if effective_ids { libc::AT_EACCESS } else { 0 }
            | if follow_symlinks { 0 } else { libc::AT_SYMLINK_NOFOLLOW };
        Ok(path.call(|path| sys::faccessat(at(dir_fd), path.into(), mode, flags).abs())? == 0)
    }

    /// The working directory.
    fn getcwd() -> PyResult<Ref<Str>> {
        Ok(fs_decode(&working_directory()?))
    }

    /// The working directory, as bytes.
    fn getcwdb() -> PyResult<Ref<Bytes>> {
        Ok(Bytes::new(&working_directory()?))
    }

    /// Change the working directory.
    fn chdir(#[arg(named)] path: Target) -> PyResult<()> {
        interpreter().audit("os.chdir", || Tuple::new([path.to_obj()]))?;
        path.call(|path| sys::chdir(path.into()), |fd| sys::fchdir(fd)).map(drop)
    }

    /// Change the working directory to an open one.
    fn fchdir(#[arg(named)] fd: FileNo) -> PyResult<()> {
        blocking(|| sys::fchdir(fd.0)).map(drop)
    }

    /// Make a directory.
    fn mkdir(
        #[arg(named)] path: Path,
        #[arg(default = 511)] mode: i32,
        #[arg(keyword, none)] dir_fd: Option<At>,
    ) -> PyResult<()> {
        interpreter().audit("os.mkdir", || (&path.object, mode, At::for_audit(dir_fd)))?;
        path.call(|path| sys::mkdirat(at(dir_fd), path.into(), mode as u32)).map(drop)
    }

    /// Make a named pipe.
    fn mkfifo(
        #[arg(named)] path: Path,
        #[arg(default = 438)] mode: i32,
        #[arg(keyword, none)] dir_fd: Option<At>,
    ) -> PyResult<()> {
        Self::mknod(path, mode | libc::S_IFIFO as i32, 0, dir_fd)
    }

    /// Make a file, a device or a named pipe, as the mode says.
    fn mknod(
        #[arg(named)] path: Path,
        #[arg(default = 384)] mode: i32,
        #[arg(default = 0)] device: u64,
        #[arg(keyword, none)] dir_fd: Option<At>,
    ) -> PyResult<()> {
        let path = path.text.as_c_str();
        blocking(|| sys::mknodat(at(dir_fd), path.into(), mode as u32, device)).map(drop)
    }

    /// Remove an empty directory.
    fn rmdir(#[arg(named)] path: Path, #[arg(keyword, none)] dir_fd: Option<At>) -> PyResult<()> {
        interpreter().audit("os.rmdir", || (&path.object, At::for_audit(dir_fd)))?;
        path.call(|path| sys::unlinkat(at(dir_fd), path.into(), libc::AT_REMOVEDIR)).map(drop)
    }

    /// Remove a file.
    fn unlink(#[arg(named)] path: Path, #[arg(keyword, none)] dir_fd: Option<At>) -> PyResult<()> {
        interpreter().audit("os.remove", || (&path.object, At::for_audit(dir_fd)))?;
        path.call(|path| sys::unlinkat(at(dir_fd), path.into(), 0)).map(drop)
    }

    /// Remove a file.
    fn remove(#[arg(named)] path: Path, #[arg(keyword, none)] dir_fd: Option<At>) -> PyResult<()> {
        Self::unlink(path, dir_fd)
    }

    /// Give a file or a directory another name.
    fn rename(
        #[arg(named)] src: Path,
        dst: Path,
        #[arg(keyword, none)] src_dir_fd: Option<At>,
        #[arg(none)] dst_dir_fd: Option<At>,
    ) -> PyResult<()> {
        interpreter()
            .audit("os.rename", || (&src.object, &dst.object, At::for_audit(src_dir_fd), At::for_audit(dst_dir_fd)))?;
        src.call_with(&dst, |src, dst| sys::renameat(at(src_dir_fd), src.into(), at(dst_dir_fd), dst.into()))
    }

    /// Give a file or a directory another name, in place of whatever has it.
    fn replace(
        #[arg(named)] src: Path,
        dst: Path,
        #[arg(keyword, none)] src_dir_fd: Option<At>,
        #[arg(none)] dst_dir_fd: Option<At>,
    ) -> PyResult<()> {
        Self::rename(src, dst, src_dir_fd, dst_dir_fd)
    }

    /// Make a hard link, dst, to src.
    fn link(
        #[arg(named)] src: Path,
        dst: Path,
        #[arg(keyword, none)] src_dir_fd: Option<At>,
        #[arg(none)] dst_dir_fd: Option<At>,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        interpreter()
            .audit("os.link", || (&src.object, &dst.object, At::for_audit(src_dir_fd), At::for_audit(dst_dir_fd)))?;
        let flags = if follow_symlinks { libc::AT_SYMLINK_FOLLOW } else { 0 };
        src.call_with(&dst, |src, dst| sys::linkat(at(src_dir_fd), src.into(), at(dst_dir_fd), dst.into(), flags))
    }

    /// Make a symbolic link, dst, to src.
    fn symlink(
        #[arg(named)] src: Path,
        dst: Path,
        #[arg(default = false)] _target_is_directory: bool,
        #[arg(keyword, none)] dir_fd: Option<At>,
    ) -> PyResult<()> {
        interpreter().audit("os.symlink", || (&src.object, &dst.object, At::for_audit(dir_fd)))?;
        src.call_with(&dst, |src, dst| sys::symlinkat(src.into(), at(dir_fd), dst.into()))
    }

    /// The path that a symbolic link holds.
    fn readlink(#[arg(named)] path: Path, #[arg(keyword, none)] dir_fd: Option<At>) -> PyResult<Obj> {
        let mut target = [0_u8; libc::PATH_MAX as usize];
        // SAFETY: the path is a C string, and the pointer and the length describe the array.
        let length = path.call(|path| unsafe {
            libc::readlinkat(at(dir_fd), path.as_ptr(), target.as_mut_ptr().cast(), target.len())
        })?;
        Ok(name_like(&path.object, &target[..length as usize]))
    }

    /// Change a file's permissions.
    fn chmod(
        #[arg(named)] path: Target,
        mode: i32,
        #[arg(keyword, none)] dir_fd: Option<At>,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        interpreter().audit("os.chmod", || (path.to_obj(), mode, At::for_audit(dir_fd)))?;
        let (at, flags) = path.relative("chmod", dir_fd, follow_symlinks)?;
        let changed =
            path.call(|path| sys::fchmodat(at, path.into(), mode as u32, flags), |fd| sys::fchmod(fd, mode as u32));
        let unsupported = |error: &Exc| {
            error.as_obj().get_attr(name!("errno")).is_ok_and(|number| number.small_int() == Some(libc::ENOTSUP.into()))
        };
        changed.map(drop).map_err(|error| match !follow_symlinks && unsupported(&error) {
            true => error!(NotImplementedError, "chmod: follow_symlinks unavailable on this platform"),
            false => error,
        })
    }

    /// Change an open file's permissions.
    fn fchmod(#[arg(named)] fd: i32, mode: i32) -> PyResult<()> {
        interpreter().audit("os.chmod", || (fd, mode, -1))?;
        blocking(|| sys::fchmod(fd, mode as u32)).map(drop)
    }

    /// Change a file's owner and group; -1 leaves one as it is.
    fn chown(
        #[arg(named)] path: Target,
        uid: Id,
        gid: Id,
        #[arg(keyword, none)] dir_fd: Option<At>,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        interpreter().audit("os.chown", || (path.to_obj(), uid.0, gid.0, At::for_audit(dir_fd)))?;
        let (at, flags) = path.relative("chown", dir_fd, follow_symlinks)?;
        path.call(|path| sys::fchownat(at, path.into(), uid.0, gid.0, flags), |fd| sys::fchown(fd, uid.0, gid.0))
            .map(drop)
    }

    /// Change an open file's owner and group.
    fn fchown(#[arg(named)] fd: i32, uid: Id, gid: Id) -> PyResult<()> {
        interpreter().audit("os.chown", || (fd, uid.0, gid.0, -1))?;
        blocking(|| sys::fchown(fd, uid.0, gid.0)).map(drop)
    }

    /// Change the owner and group of a file, or of a symbolic link itself.
    fn lchown(#[arg(named)] path: Path, uid: Id, gid: Id) -> PyResult<()> {
        Self::chown(Target::Path(path), uid, gid, None, false)
    }

    /// Cut or extend a file to a length.
    fn truncate(#[arg(named)] path: Target, length: i64) -> PyResult<()> {
        interpreter().audit("os.truncate", || (path.to_obj(), length))?;
        path.call(|path| sys::truncate(path.into(), length), |fd| sys::ftruncate(fd, length)).map(drop)
    }

    /// Set a file's access and modification times: in seconds, in nanoseconds, or else to now.
    fn utime(
        #[arg(named)] path: Target,
        #[arg(none)] times: Option<&Obj>,
        #[arg(keyword)] ns: Option<&Obj>,
        #[arg(none)] dir_fd: Option<At>,
        #[arg(default = true)] follow_symlinks: bool,
    ) -> PyResult<()> {
        interpreter().audit("os.utime", || (path.to_obj(), times, ns, At::for_audit(dir_fd)))?;
        let times = match (times, ns) {
            (Some(_), Some(_)) => {
                return Err(value_error!("utime: you may specify either 'times' or 'ns' but not both"));
            }
            (Some(times), _) => Some(time_pair(times, "'times' must be either a tuple of two ints or None", |time| {
                split_seconds(time, Rounding::Down)
            })?),
            (_, Some(ns)) => Some(time_pair(ns, "'ns' must be a tuple of two ints", split_nanoseconds)?),
            (None, None) => None,
        };
        let ((at, flags), times) = (path.relative("utime", dir_fd, follow_symlinks)?, times.as_ref());
        path.call(|path| sys::utimensat(at, path.into(), times, flags), |fd| sys::futimens(fd, times)).map(drop)
    }
}
