//! `listdir` and `scandir`.
//!
//! Invariant: "." and ".." are never listed, and an entry remembers each status that it has fetched.

use std::cell::RefCell;
use std::ffi::{CStr, CString};
use std::io;
use std::ptr::NonNull;

use krait_object::prelude::*;
use krait_object::types::exception::os_error;

use super::status::stat_path;
use crate::call::warn_unclosed;
use crate::path::{Path, Target, name_like};
use crate::sys::{self, Control};

/// An open directory stream.
struct Stream {
    handle: NonNull<libc::DIR>,
    source: Target,
    /// What errors name, and what names take their kind from.
    label: Obj,
}

struct RawEntry {
    name: CString,
    inode: u64,
    kind: u8,
}

impl Stream {
    fn open(source: Option<Target>) -> PyResult<Self> {
        let source = source.unwrap_or_else(Target::here);
        let by_path = |path: &CStr| sys::open(libc::AT_FDCWD, path, libc::O_DIRECTORY | libc::O_NONBLOCK, 0);
        let fd = source.call(by_path, |fd| sys::control(fd, Control::Duplicate, 0))?;
        let label = match &source {
            Target::Path(path) => path.object.clone(),
            Target::Open(fd) => fd.into_obj(),
        };
        // SAFETY: the descriptor is ours, and passes to the stream.
        let Some(handle) = NonNull::new(unsafe { libc::fdopendir(fd) }) else {
            let error = io::Error::last_os_error();
            sys::close(fd);
            return Err(os_error(&error, Some(&label), None));
        };
        Ok(Self { handle, source, label })
    }

    fn next(&mut self) -> io::Result<Option<RawEntry>> {
        loop {
            // SAFETY: the stream is open and not shared; an entry stays valid until the next read.
            let entry = unsafe {
                *libc::__errno_location() = 0;
                let entry = libc::readdir(self.handle.as_ptr());
                if entry.is_null() {
                    return if *libc::__errno_location() == 0 { Ok(None) } else { Err(io::Error::last_os_error()) };
                }
                let name = CStr::from_ptr((&raw const (*entry).d_name).cast()).into();
                RawEntry { name, inode: (*entry).d_ino, kind: (*entry).d_type }
            };
            if !matches!(entry.name.to_bytes(), b"." | b"..") {
                return Ok(Some(entry));
            }
        }
    }
}

impl Drop for Stream {
    fn drop(&mut self) {
        // SAFETY: the stream is open, and is not used again. A duplicate shares its position with the original.
        unsafe {
            if let Target::Open(_) = self.source {
                libc::rewinddir(self.handle.as_ptr());
            }
            libc::closedir(self.handle.as_ptr());
        }
    }
}

/// One entry of a directory, as scandir yields it.
#[py_class("posix.DirEntry")]
pub struct DirEntry {
    name: Obj,
    path: Path,
    at: i32,
    inode: u64,
    kind: u8,
    /// The status without, and with, following a link.
    statuses: (Field<Option<Obj>>, Field<Option<Obj>>),
}

impl DirEntry {
    fn new(stream: &Stream, RawEntry { name, inode, kind }: RawEntry) -> Self {
        let (at, text) = match &stream.source {
            &Target::Open(fd) => (fd, name.clone()),
            Target::Path(path) => {
                let folder = path.text.to_bytes();
                let joined = [folder, if folder.ends_with(b"/") { b"" } else { b"/" }, name.to_bytes()].concat();
                (libc::AT_FDCWD, CString::new(joined).unwrap_or_default())
            }
        };
        let path = Path { object: name_like(&stream.label, text.to_bytes()), text };
        Self { name: name_like(&stream.label, name.to_bytes()), path, at, inode, kind, statuses: Default::default() }
    }

    /// Whether the entry has a `DT_` type, asking the file system only if the directory did not say.
    fn has_kind(&self, kind: u8, follow_symlinks: bool) -> PyResult<bool> {
        if self.kind != libc::DT_UNKNOWN && !(follow_symlinks && self.kind == libc::DT_LNK) {
            return Ok(self.kind == kind);
        }
        match self.stat(follow_symlinks) {
            Ok(status) => {
                Ok(status.get_attr(name!("st_mode"))?.parse::<u32>()? & libc::S_IFMT == u32::from(kind) << 12)
            }
            Err(error) if error.matches(&exc::FileNotFoundError) => Ok(false),
            Err(error) => Err(error),
        }
    }
}

#[py_methods]
impl DirEntry {
    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("<DirEntry {}>", self.name.repr()?))
    }

    /// The entry's path.
    fn __fspath__(&self) -> Obj {
        self.path()
    }

    /// A generic alias, such as DirEntry[str].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// Whether it is a directory.
    fn is_dir(&self, #[arg(keyword, default = true)] follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(libc::DT_DIR, follow_symlinks)
    }

    /// Whether it is a regular file.
    fn is_file(&self, #[arg(keyword, default = true)] follow_symlinks: bool) -> PyResult<bool> {
        self.has_kind(libc::DT_REG, follow_symlinks)
    }

    /// Whether it is a symbolic link.
    fn is_symlink(&self) -> PyResult<bool> {
        self.has_kind(libc::DT_LNK, false)
    }

    /// Always False: junctions exist only on Windows.
    fn is_junction(&self) -> bool {
        false
    }

    /// The inode number.
    fn inode(&self) -> u64 {
        self.inode
    }

    /// The status, fetched once.
    fn stat(&self, #[arg(keyword, default = true)] follow_symlinks: bool) -> PyResult<Obj> {
        let follow = follow_symlinks && self.is_symlink()?;
        let known = if follow { &self.statuses.1 } else { &self.statuses.0 };
        known.get().map_or_else(
            || stat_path(&self.path, self.at, follow).inspect(|status| known.set(Some(status.clone()))),
            Ok,
        )
    }

    /// The entry's own name.
    #[py(getter)]
    fn name(&self) -> Obj {
        self.name.clone()
    }

    /// The name, after the path that scandir was given.
    #[py(getter)]
    fn path(&self) -> Obj {
        self.path.object.clone()
    }
}

#[py_class("posix.ScandirIterator", collectable)]
struct Scan {
    stream: RefCell<Option<Stream>>,
}

#[py_methods]
impl Scan {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(mut stream) = self.stream.take() else { return Ok(None) };
        let Some(entry) = stream.next().map_err(|error| os_error(&error, Some(&stream.label), None))? else {
            return Ok(None);
        };
        let entry = Ref::new(DirEntry::new(&stream, entry));
        self.stream.replace(Some(stream));
        Ok(Some(entry.into()))
    }

    fn __enter__(this: Obj) -> Obj {
        this
    }

    fn __exit__(&self, _details: &[Obj]) {
        self.close();
    }

    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        match this.stream.take().map(drop) {
            Some(()) => warn_unclosed(format!("unclosed scandir iterator {}", this.as_obj().repr()?), this.as_obj()),
            None => Ok(()),
        }
    }

    /// Close the directory.
    fn close(&self) {
        self.stream.take();
    }
}

#[py_functions]
impl Directories {
    /// The names in a directory, in no particular order.
    fn listdir(#[arg(named, none)] path: Option<Target>) -> PyResult<Vec<Obj>> {
        interpreter().audit("os.listdir", || Tuple::new([path.as_ref().map_or_else(none, Target::to_obj)]))?;
        let (mut stream, mut names) = (Stream::open(path)?, Vec::new());
        while let Some(entry) = stream.next().map_err(|error| os_error(&error, Some(&stream.label), None))? {
            names.push(name_like(&stream.label, entry.name.to_bytes()));
        }
        Ok(names)
    }

    /// An iterator of the DirEntry objects of a directory.
    fn scandir(#[arg(named, none)] path: Option<Target>) -> PyResult<Ref<Scan>> {
        interpreter().audit("os.scandir", || Tuple::new([path.as_ref().map_or_else(none, Target::to_obj)]))?;
        Ok(Ref::new(Scan { stream: RefCell::new(Some(Stream::open(path)?)) }))
    }
}
