//! `FileIO`: a file descriptor as a raw stream.
//!
//! Invariant: the descriptor is negative exactly when the file is closed.

use std::cell::Cell;
use std::ffi::CString;

use krait_object::native::strict_bool;
use krait_object::prelude::*;
use krait_object::types::exception::os_error;
use krait_object::types::{Buffer, BufferMut};

use crate::base::{RawIOBase, flush_and_mark_closed};
use crate::support::{Size, both, cannot_pickle, enter_repr, read_to_end, unsupported};
use crate::{DEFAULT_BUFFER_SIZE, system};

#[derive(Clone, Copy, Default)]
struct Mode {
    /// One of `r`, `w`, `x` and `a`.
    letter: u8,
    updating: bool,
}

impl Mode {
    fn parse(text: &str) -> PyResult<Self> {
        let refuse = || value_error!("Must have exactly one of create/read/write/append mode and at most one plus");
        let mut mode = Self::default();
        for letter in text.bytes() {
            match letter {
                b'r' | b'w' | b'x' | b'a' if mode.letter == 0 => mode.letter = letter,
                b'+' if !mode.updating => mode.updating = true,
                b'r' | b'w' | b'x' | b'a' | b'+' => return Err(refuse()),
                b'b' => {}
                _ => return Err(value_error!("invalid mode: {text}")),
            }
        }
        if mode.letter == 0 { Err(refuse()) } else { Ok(mode) }
    }

    fn reads(self) -> bool {
        self.letter == b'r' || self.updating
    }

    fn writes(self) -> bool {
        self.letter != b'r' || self.updating
    }

    fn flags(self) -> i32 {
        let (access, creation) = match self.letter {
            b'r' => (libc::O_RDONLY, 0),
            b'w' => (libc::O_WRONLY, libc::O_CREAT | libc::O_TRUNC),
            b'x' => (libc::O_WRONLY, libc::O_CREAT | libc::O_EXCL),
            _ => (libc::O_WRONLY, libc::O_CREAT | libc::O_APPEND),
        };
        libc::O_CLOEXEC | creation | if self.updating { libc::O_RDWR } else { access }
    }
}

/// A file opened for unbuffered binary access: FileIO(file, mode='r', closefd=True, opener=None).
#[py_class("_io.FileIO", subclassable, base = RawIOBase)]
pub struct FileIO {
    base: RawIOBase,
    fd: Cell<i32>,
    mode: Cell<Mode>,
    closefd: Cell<bool>,
    finalizing: Cell<bool>,
    seekable: Cell<Option<bool>>,
    /// These three are as they were at opening.
    size_hint: Cell<usize>,
    block_size: Cell<usize>,
    may_be_terminal: Cell<bool>,
}

/// `os.fspath`.
pub fn fs_path(path: &Obj) -> PyResult<Obj> {
    let is_path = |path: &Obj| path.is_a::<Str>() || path.is_a::<Bytes>();
    if is_path(path) {
        return Ok(path.clone());
    }
    let class = path.class().name();
    match path
        .special(name!("__fspath__"))?
        .filter(|method| !method.is_none())
        .map(|method| method.call(&[]))
        .transpose()?
    {
        Some(result) if is_path(&result) => Ok(result),
        Some(other) => {
            Err(type_error!("expected {class}.__fspath__() to return str or bytes, not {}", other.class().name()))
        }
        None => Err(type_error!("expected str, bytes or os.PathLike object, not {class}")),
    }
}

fn c_path(path: &Obj) -> PyResult<CString> {
    let path = fs_path(path)?;
    let bytes = path.cast().map_or_else(|| Ok(Buffer::of(&path)?.to_vec()), krait_builtins_text::fs_encode)?;
    crate::note_path(&bytes);
    CString::new(bytes).map_err(|_| value_error!("embedded null byte"))
}

fn open_path(file: &Obj, path: &CString, flags: i32, opener: Option<&Obj>) -> PyResult<i32> {
    let Some(opener) = opener else {
        return system::open(path, flags)?.map_err(|error| os_error(&error, Some(file), None));
    };
    let result = opener.call2(file, &flags.into_obj())?;
    result.int_view().ok_or_else(|| type_error!("expected integer from opener"))?;
    match result.parse()? {
        fd @ 0.. => Ok(system::set_close_on_exec(fd).map(|()| fd)?),
        fd => Err(value_error!("opener returned {fd}")),
    }
}

impl FileIO {
    /// The file, if `stream` is a plain `FileIO` whose method of this name has not been replaced.
    #[inline]
    pub fn direct<'a>(stream: &'a Obj, method: &Ref<Str>) -> Option<&'a Ref<Self>> {
        stream.exact().filter(|_| stream.own_attribute(method).is_none())
    }

    pub fn open(file: &Obj, mode: &str, closefd: bool, opener: Option<&Obj>) -> PyResult<Ref<Self>> {
        let this = Self::__new__(Self::class(), Args::positional(&[]))?;
        Self::__init__(&this, file, mode, closefd, opener).map(|()| this)
    }

    #[inline]
    pub fn is_closed(&self) -> bool {
        self.fd.get() < 0
    }

    pub fn readable_fd(&self) -> PyResult<i32> {
        if self.readable()? { Ok(self.fd.get()) } else { unsupported("File not open for reading") }
    }

    pub fn writable_fd(&self) -> PyResult<i32> {
        if self.writable()? { Ok(self.fd.get()) } else { unsupported("File not open for writing") }
    }

    /// Learns what it can about a descriptor that has just been taken over.
    fn examine(this: &Ref<Self>, file: &Obj) -> PyResult<()> {
        match system::stat(this.fd.get()) {
            Ok(status) if status.st_mode & libc::S_IFMT == libc::S_IFDIR => {
                return Err(os_error(&std::io::Error::from_raw_os_error(libc::EISDIR), Some(file), None));
            }
            Ok(status) => {
                this.size_hint.set(status.st_size.try_into().unwrap_or(0));
                this.block_size.set(status.st_blksize.try_into().unwrap_or(0));
                this.may_be_terminal.set(status.st_mode & libc::S_IFMT == libc::S_IFCHR);
            }
            Err(error) if error.raw_os_error() == Some(libc::EBADF) => return Err(error.into()),
            // Some file systems refuse this call and allow all others.
            Err(_) => {}
        }
        this.as_obj().set_attr(name!("name"), file)?;
        match (this.mode.get().letter == b'a').then(|| this.move_to(0, libc::SEEK_END)) {
            Some(Err(error)) if error.raw_os_error() != Some(libc::ESPIPE) => Err(error.into()),
            _ => Ok(()),
        }
    }

    fn move_to(&self, offset: i64, whence: i32) -> std::io::Result<i64> {
        let result = system::seek(self.fd.get(), offset, whence);
        self.seekable.set(self.seekable.get().or(Some(result.is_ok())));
        result
    }

    fn release(&self) -> PyResult<()> {
        match self.fd.replace(-1) {
            fd @ 0.. if self.closefd.get() => Ok(system::close(fd)?),
            _ => Ok(()),
        }
    }
}

#[py_methods]
impl FileIO {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        let (base, mode, finalizing, seekable, size_hint, block_size) = Default::default();
        let (fd, closefd, may_be_terminal) = (Cell::new(-1), Cell::new(true), Cell::new(true));
        Ref::new_of(
            class,
            Self { base, fd, mode, closefd, finalizing, seekable, size_hint, block_size, may_be_terminal },
        )
    }

    fn __init__(
        this: &Ref<Self>,
        #[arg(named)] file: &Obj,
        #[arg(default = "r")] mode: &str,
        #[arg(default = true)] closefd: bool,
        #[arg(none)] opener: Option<&Obj>,
    ) -> PyResult<()> {
        this.release()?;
        if file.as_bool().is_some() {
            interpreter().warn(&exc::RuntimeWarning, "bool is used as a file descriptor")?;
        }
        let source = match file.has_index().then(|| file.parse::<i32>()) {
            Some(Ok(..0)) => return Err(value_error!("negative file descriptor")),
            Some(Ok(fd)) => Ok(fd),
            _ => Err(c_path(file)?),
        };
        let (letters, mode) = (mode, Mode::parse(mode)?);
        interpreter().audit("open", || (file, letters, mode.flags()))?;
        let fd = match &source {
            Ok(fd) => *fd,
            Err(_) if !closefd => return Err(value_error!("Cannot use closefd=False with file name")),
            Err(path) => open_path(file, path, mode.flags(), opener)?,
        };
        this.fd.set(fd);
        this.mode.set(mode);
        this.seekable.set(None);
        // Until it has been examined, a descriptor that was passed in is still the caller's.
        this.closefd.set(source.is_err());
        let examined = Self::examine(this, file).inspect_err(|_| _ = this.release());
        this.closefd.set(closefd);
        examined
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let class = this.as_obj().class().name();
        if this.is_closed() {
            return Ok(format!("<{class} [closed]>"));
        }
        let _guard = enter_repr(this.as_obj())?;
        let identity = match this.as_obj().find_attr(name!("name"))? {
            Some(name) => format!("name={}", name.repr()?),
            None => format!("fd={}", this.fd.get()),
        };
        Ok(format!(
            "<{class} {identity} mode='{}' closefd={}>",
            this.mode(),
            if this.closefd() { "True" } else { "False" }
        ))
    }

    fn __getstate__(this: &Obj) -> PyResult<()> {
        cannot_pickle(this)
    }

    /// Reads at most size bytes with one system call, or everything. Returns None if that would block.
    pub fn read(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Option<Ref<Bytes>>> {
        if size.0 < 0 { self.readall() } else { system::read(self.readable_fd()?, size.limit()) }
    }

    /// Reads to the end of the file. Returns None if no byte can be read without blocking.
    pub fn readall(&self) -> PyResult<Option<Ref<Bytes>>> {
        let mut expected = self.size_hint.get();
        if expected > DEFAULT_BUFFER_SIZE {
            expected =
                expected.saturating_sub(system::seek(self.readable_fd()?, 0, libc::SEEK_CUR).unwrap_or(0) as usize);
        }
        read_to_end(Vec::new(), |total| {
            // Once the expected bytes are in, the next read most likely finds only the end.
            let size = if total < expected { expected - total } else { (total - expected).clamp(8192, 1 << 20) };
            system::read(self.readable_fd()?, size)
        })
    }

    /// Reads into a buffer with one system call, and returns the count, or None if that would block.
    pub fn readinto(&self, buffer: BufferMut) -> PyResult<Option<usize>> {
        let fd = self.readable_fd()?;
        buffer.edit(|room| system::read_into(fd, room))
    }

    /// Writes with one system call, and returns the count, or None if that would block.
    fn write(&self, b: Buffer) -> PyResult<Option<usize>> {
        let count = system::write(self.writable_fd()?, &b)?;
        // A signal may be what cut the write short.
        if count.is_some_and(|count| count < b.len()) {
            interpreter().check_signals()?;
        }
        Ok(count)
    }

    /// Moves to an offset from the start (0), the present position (1) or the end (2), and returns the position.
    fn seek(&self, pos: &Obj, #[arg(default = 0)] whence: i32) -> PyResult<i64> {
        self.fileno()?;
        Ok(self.move_to(pos.parse()?, whence)?)
    }

    /// The present position.
    fn tell(&self) -> PyResult<i64> {
        self.seek(&Obj::int(0), libc::SEEK_CUR)
    }

    /// Sets the size of the file, by default to the present position, and returns it.
    fn truncate(&self, #[arg(none)] size: Option<&Obj>) -> PyResult<i64> {
        let fd = self.writable_fd()?;
        let size = size.map_or_else(|| self.tell(), Obj::parse)?;
        self.size_hint.set(0);
        system::truncate(fd, size).map(|()| size)
    }

    /// Closes the file, unless it is closed already.
    fn close(this: &Ref<Self>) -> PyResult<()> {
        let flushed = flush_and_mark_closed(this.as_obj());
        if this.finalizing.get() {
            this._dealloc_warn(this.as_obj());
        }
        both(flushed.map(|()| none()), this.release())
    }

    /// Warns that the file was left for the finalizer of source to close.
    fn _dealloc_warn(&self, source: &Obj) {
        let warn = || {
            let message = format!("unclosed file {}", source.repr()?).into_obj();
            let arguments = [message, exc::ResourceWarning.class().to_obj(), Obj::int(1), source.clone()];
            interpreter().import_from("_warnings", name!("warn"))?.call(&arguments)
        };
        if let Some(Err(error)) = (!self.is_closed() && self.closefd()).then(warn)
            && error.matches(&exc::Warning)
        {
            interpreter().report_unraisable(error, "Exception ignored while finalizing file", Some(source));
        }
    }

    /// Whether seek, tell and truncate work.
    fn seekable(&self) -> PyResult<bool> {
        self.fileno()?;
        Ok(self.seekable.get().unwrap_or_else(|| self.move_to(0, libc::SEEK_CUR).is_ok()))
    }

    /// Whether the file was opened for reading.
    pub fn readable(&self) -> PyResult<bool> {
        self.fileno().map(|_| self.mode.get().reads())
    }

    /// Whether the file was opened for writing.
    pub fn writable(&self) -> PyResult<bool> {
        self.fileno().map(|_| self.mode.get().writes())
    }

    /// The file descriptor.
    fn fileno(&self) -> PyResult<i32> {
        if self.is_closed() { Err(value_error!("I/O operation on closed file")) } else { Ok(self.fd.get()) }
    }

    /// Whether the file is a terminal.
    fn isatty(&self) -> PyResult<bool> {
        self.fileno().map(system::is_terminal)
    }

    /// Whether the file was a terminal when it was opened.
    pub fn _isatty_open_only(&self) -> PyResult<bool> {
        Ok(self.may_be_terminal.get() && self.isatty()?)
    }

    /// Whether the file is closed.
    #[py(getter)]
    fn closed(&self) -> bool {
        self.is_closed()
    }

    /// Whether closing the file closes its descriptor.
    #[py(getter)]
    fn closefd(&self) -> bool {
        self.closefd.get()
    }

    /// The mode that the file was opened in.
    #[py(getter)]
    fn mode(&self) -> String {
        let Mode { letter, updating } = self.mode.get();
        let letter = if letter == 0 || (letter == b'w' && updating) { 'r' } else { letter.into() };
        format!("{letter}b{}", if updating { "+" } else { "" })
    }

    /// The size of block that the file system prefers.
    #[py(getter)]
    pub fn _blksize(&self) -> usize {
        Some(self.block_size.get()).filter(|&size| size > 1).unwrap_or(DEFAULT_BUFFER_SIZE)
    }

    #[py(getter)]
    fn _finalizing(&self) -> bool {
        self.finalizing.get()
    }

    #[py(setter, name = "_finalizing")]
    fn set_finalizing(&self, value: Option<&Obj>) -> PyResult<()> {
        strict_bool(value).map(|value| self.finalizing.set(value))
    }
}
