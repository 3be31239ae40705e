//! `mmap`: files and anonymous memory, mapped into the address space.
//!
//! Invariant: the mapping is looked at only after every argument is converted, since Python code could close or
//! resize it. It stays in place while it has exports.

use std::cell::Cell;
use std::io;
use std::ops::Range;

use krait_object::prelude::*;
use krait_object::state::without_lock;
use krait_object::types::{Buffer, MemoryView, Slice};

use crate::call::{check, outcome};
use crate::sys::{self, Control, Plain};
use crate::{add_constants, constants};

const ACCESS_NAMES: [&str; 4] = ["ACCESS_DEFAULT", "ACCESS_READ", "ACCESS_WRITE", "ACCESS_COPY"];
const DEFAULT: usize = 0;
const READ: usize = 1;
const WRITE: usize = 2;
const COPY: usize = 3;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<Map>()?;
    module.set("error", exc::OSError.class())?;
    ["PAGESIZE", "ALLOCATIONGRANULARITY"]
        .into_iter()
        .try_for_each(|name| module.set(name, sys::sysconf(libc::_SC_PAGESIZE)))?;
    ACCESS_NAMES.into_iter().zip(0..).try_for_each(|(name, value): (_, i32)| module.set(name, value))?;
    #[cfg(target_arch = "x86_64")]
    module.set("MAP_32BIT", libc::MAP_32BIT)?;
    add_constants(
        module,
        constants!(
            PROT_EXEC PROT_READ PROT_WRITE MAP_SHARED MAP_PRIVATE MAP_DENYWRITE MAP_EXECUTABLE MAP_ANON MAP_ANONYMOUS
            MAP_POPULATE MAP_STACK MAP_NORESERVE MADV_NORMAL MADV_RANDOM MADV_SEQUENTIAL MADV_WILLNEED MADV_DONTNEED
            MADV_FREE MADV_REMOVE MADV_DONTFORK MADV_DOFORK MADV_HWPOISON MADV_MERGEABLE MADV_UNMERGEABLE MADV_HUGEPAGE
            MADV_NOHUGEPAGE MADV_DONTDUMP MADV_DODUMP
        ),
    )
}

/// Mapped memory that acts as both a bytearray and a file: mmap(fileno, length, flags, prot, access, offset).
#[py_class("mmap.mmap", subclassable, weakref)]
struct Map {
    /// Null once it is closed.
    data: Cell<*mut u8>,
    length: Cell<usize>,
    position: Cell<usize>,
    exports: Cell<usize>,
    /// A private copy of the file's descriptor, or -1.
    fd: Cell<i32>,
    offset: i64,
    access: usize,
    flags: i32,
    tracks_fd: bool,
}

impl Drop for Map {
    fn drop(&mut self) {
        self.unmap();
    }
}

impl Map {
    fn unmap(&self) {
        let (data, fd) = (self.data.replace(std::ptr::null_mut()), self.fd.replace(-1));
        if !data.is_null() {
            // SAFETY: this is the whole mapping, and by the module's invariant nothing else points into it.
            unsafe { libc::munmap(data.cast(), self.length.get()) };
        }
        if fd >= 0 {
            sys::close(fd);
        }
    }

    fn bytes(&self) -> PyResult<&[u8]> {
        if self.data.get().is_null() {
            return Err(value_error!("mmap closed or invalid"));
        }
        // SAFETY: the mapping has this length, and no caller runs Python code while it holds the slice.
        Ok(unsafe { std::slice::from_raw_parts(self.data.get(), self.length.get()) })
    }

    /// The length, if the memory may be changed.
    fn writable(&self) -> PyResult<usize> {
        let length = self.bytes()?.len();
        if self.access == READ { Err(type_error!("mmap can't modify a readonly memory map.")) } else { Ok(length) }
    }

    /// Copies bytes, which may be the map's own, to an offset. It says whether they fit.
    fn put(&self, offset: usize, bytes: &[u8]) -> PyResult<bool> {
        let fits = self.writable()?.checked_sub(offset).is_some_and(|room| bytes.len() <= room);
        if fits {
            // SAFETY: the range is inside the mapping, and the copy allows for overlap.
            unsafe { self.data.get().add(offset).copy_from(bytes.as_ptr(), bytes.len()) };
        }
        Ok(fits)
    }

    fn hold(this: &Ref<Self>) -> PyResult<Buffer> {
        let data = std::ptr::from_ref(this.bytes()?).cast_mut();
        // SAFETY: by the module's invariant.
        Ok(unsafe { Buffer::from_raw(this.to_obj(), Some(&this.exports), data, this.access == READ) })
    }

    fn rest(&self) -> PyResult<&[u8]> {
        Ok(self.bytes()?.get(self.position.get()..).unwrap_or_default())
    }

    fn advance(&self, bytes: &[u8]) -> PyResult<Ref<Bytes>> {
        self.position.set(self.position.get() + bytes.len());
        Bytes::new_of(Bytes::class(), bytes)
    }

    fn index(&self, key: &Obj) -> PyResult<usize> {
        let (index, length) = (key.to_size(&exc::IndexError)?, self.bytes()?.len());
        let index = usize::try_from(if index < 0 { index + length as isize } else { index }).ok();
        index.filter(|&index| index < length).ok_or_else(|| error!(IndexError, "mmap index out of range"))
    }

    fn search(
        &self,
        start: Option<isize>,
        end: Option<isize>,
        find: impl FnOnce(&[u8]) -> Option<usize>,
    ) -> PyResult<isize> {
        let bytes = self.bytes()?;
        let clamp = |bound: isize| {
            if bound < 0 { bytes.len().saturating_add_signed(bound) } else { bytes.len().min(bound as usize) }
        };
        let Range { start, end } = clamp(start.unwrap_or(self.position.get() as isize))..end.map_or(bytes.len(), clamp);
        Ok(bytes.get(start..end).and_then(find).map_or(-1, |found| (start + found) as isize))
    }
}

/// How many bytes to map from a file, where 0 asks for all that follow the offset.
fn length_in_file(fd: i32, length: usize, offset: i64) -> PyResult<usize> {
    let mut status = libc::stat::zeroed();
    if sys::fstat(fd, &mut status) != 0 || status.st_mode & libc::S_IFMT != libc::S_IFREG {
        return Ok(length);
    }
    match (length, status.st_size - offset) {
        (0, _) if status.st_size == 0 => Err(value_error!("cannot mmap an empty file")),
        (0, ..=0) => Err(value_error!("mmap offset is greater than file size")),
        (0, rest) => Ok(rest as usize),
        (_, rest) if rest < length as i64 => Err(value_error!("mmap length is greater than file size")),
        _ => Ok(length),
    }
}

#[py_methods]
impl Map {
    fn __new__(
        class: &Type,
        #[arg(named)] fileno: i32,
        length: isize,
        #[arg(default = libc::MAP_SHARED)] flags: i32,
        #[arg(default = libc::PROT_READ | libc::PROT_WRITE)] prot: i32,
        #[arg(default = 0)] access: i32,
        #[arg(default = 0)] offset: i64,
        #[arg(keyword, default = true)] trackfd: bool,
    ) -> PyResult<Ref<Self>> {
        const BOTH: i32 = libc::PROT_READ | libc::PROT_WRITE;
        let length =
            usize::try_from(length).map_err(|_| error!(OverflowError, "memory mapped length must be positive"))?;
        if offset < 0 {
            return Err(error!(OverflowError, "memory mapped offset must be positive"));
        }
        let (access, flags, prot) = match access as usize {
            DEFAULT if prot & BOTH == BOTH => (DEFAULT, flags, prot),
            DEFAULT => (if prot & libc::PROT_WRITE == 0 { READ } else { WRITE }, flags, prot),
            _ if (flags, prot) != (libc::MAP_SHARED, BOTH) => {
                return Err(value_error!("mmap can't specify both access and flags, prot."));
            }
            READ => (READ, flags, libc::PROT_READ),
            WRITE => (WRITE, flags, prot),
            COPY => (COPY, libc::MAP_PRIVATE, prot),
            _ => return Err(value_error!("mmap invalid access parameter.")),
        };
        interpreter().audit("mmap.__new__", || (fileno, length, access, offset))?;
        let (length, flags) =
            (length_in_file(fileno, length, offset)?, if fileno == -1 { flags | libc::MAP_ANONYMOUS } else { flags });
        let fd = if fileno != -1 && trackfd { check(sys::control(fileno, Control::Duplicate, 0))? } else { -1 };
        let (data, position, exports) = (Cell::new(std::ptr::null_mut()), 0.into(), 0.into());
        let map = Self {
            data,
            length: length.into(),
            position,
            exports,
            fd: fd.into(),
            offset,
            access,
            flags,
            tracks_fd: trackfd,
        };
        let address = without_lock(|| {
            // SAFETY: the kernel chooses the address.
            outcome(unsafe { libc::mmap(std::ptr::null_mut(), length, prot, flags & !libc::MAP_FIXED, fileno, offset) }
                as isize)
        })?;
        map.data.set(address as _);
        Ref::new_of(class, map)
    }

    /// Give up the mapping.
    fn close(&self) -> PyResult<()> {
        if self.exports.get() > 0 {
            return Err(error!(BufferError, "cannot close exported pointers exist"));
        }
        self.unmap();
        Ok(())
    }

    #[py(getter)]
    fn closed(&self) -> bool {
        self.data.get().is_null()
    }

    fn __enter__(this: &Ref<Self>) -> PyResult<Obj> {
        this.bytes().map(|_| this.to_obj())
    }

    fn __exit__(&self, _details: &[Obj]) -> PyResult<()> {
        self.close()
    }

    /// The first index of some bytes, or -1. The search starts at the position by default.
    fn find(
        &self,
        view: Buffer,
        #[arg(none)] start: Option<isize>,
        #[arg(none)] end: Option<isize>,
    ) -> PyResult<isize> {
        self.search(start, end, |bytes| memchr::memmem::find(bytes, &view))
    }

    /// Like find, for the last index.
    fn rfind(
        &self,
        view: Buffer,
        #[arg(none)] start: Option<isize>,
        #[arg(none)] end: Option<isize>,
    ) -> PyResult<isize> {
        self.search(start, end, |bytes| memchr::memmem::rfind(bytes, &view))
    }

    /// Read n bytes, or all the rest.
    fn read(&self, #[arg(none)] n: Option<isize>) -> PyResult<Ref<Bytes>> {
        let rest = self.rest()?;
        self.advance(rest.get(..n.unwrap_or(-1) as usize).unwrap_or(rest))
    }

    /// Read one byte, as an integer.
    fn read_byte(&self) -> PyResult<u8> {
        let byte = self.rest()?.first().ok_or_else(|| value_error!("read byte out of range"))?;
        self.position.set(self.position.get() + 1);
        Ok(*byte)
    }

    /// Read up to and including the next newline.
    fn readline(&self) -> PyResult<Ref<Bytes>> {
        let rest = self.rest()?;
        self.advance(memchr::memchr(b'\n', rest).map_or(rest, |end| &rest[..=end]))
    }

    /// Write bytes at the position, and return their number.
    fn write(&self, bytes: Buffer) -> PyResult<usize> {
        self.put(self.position.get(), &bytes)?.then_some(()).ok_or_else(|| value_error!("data out of range"))?;
        self.position.set(self.position.get() + bytes.len());
        Ok(bytes.len())
    }

    /// Write one byte, given as an integer.
    fn write_byte(&self, byte: u8) -> PyResult<()> {
        self.put(self.position.get(), &[byte])?.then_some(()).ok_or_else(|| value_error!("write byte out of range"))?;
        self.position.set(self.position.get() + 1);
        Ok(())
    }

    /// Copy count bytes from src to dest.
    fn r#move(&self, dest: isize, src: isize, count: isize) -> PyResult<()> {
        self.writable()?;
        match self.bytes()?.get(src as usize..).and_then(|rest| rest.get(..count as usize)) {
            Some(bytes) if self.put(dest as usize, bytes)? => Ok(()),
            _ => Err(value_error!("source, destination, or count out of range")),
        }
    }

    /// Move the position, and return it.
    fn seek(&self, pos: isize, #[arg(default = 0)] whence: usize) -> PyResult<usize> {
        let length = self.bytes()?.len();
        let origin = *[0, self.position.get(), length].get(whence).ok_or_else(|| value_error!("unknown seek type"))?;
        let target = origin.checked_add_signed(pos).filter(|&target| target <= length);
        target.inspect(|&target| self.position.set(target)).ok_or_else(|| value_error!("seek out of range"))
    }

    /// Always True.
    fn seekable(&self) -> bool {
        true
    }

    /// The position.
    fn tell(&self) -> PyResult<usize> {
        self.bytes().map(|_| self.position.get())
    }

    /// The size of the file, which may be more than is mapped.
    fn size(&self) -> PyResult<i64> {
        let mut status = self.bytes().map(|_| libc::stat::zeroed())?;
        check(sys::fstat(self.fd.get(), &mut status)).map(|_| status.st_size)
    }

    /// Change the length of the mapping, and of its file.
    fn resize(&self, newsize: isize) -> PyResult<()> {
        let length = self.bytes()?.len();
        let total = usize::try_from(newsize).ok().and_then(|size| self.offset.checked_add(size as i64));
        let is_shared_memory = self.fd.get() == -1 && self.flags & libc::MAP_PRIVATE == 0;
        match total {
            _ if self.exports.get() > 0 => {
                return Err(error!(BufferError, "mmap can't resize with extant buffers exported."));
            }
            _ if !self.tracks_fd => return Err(value_error!("mmap can't resize with trackfd=False.")),
            _ if matches!(self.access, READ | COPY) => {
                return Err(type_error!("mmap can't resize a readonly or copy-on-write memory map."));
            }
            None => return Err(value_error!("new size out of range")),
            _ if is_shared_memory && newsize as usize > length => {
                return Err(value_error!("mmap: can't expand a shared anonymous mapping on Linux"));
            }
            _ if newsize == 0 => return Err(io::Error::from_raw_os_error(libc::EINVAL).into()),
            Some(total) if self.fd.get() != -1 => check(sys::ftruncate(self.fd.get(), total))?,
            Some(_) => 0,
        };
        // SAFETY: this is the whole mapping, and it has no exports.
        let moved =
            check(unsafe { libc::mremap(self.data.get().cast(), length, newsize as usize, libc::MREMAP_MAYMOVE) }
                as isize)?;
        self.data.set(moved as _);
        self.length.set(newsize as usize);
        Ok(())
    }

    /// Write changes to the file.
    fn flush(this: &Ref<Self>, #[arg(default = 0)] offset: isize, size: Option<isize>) -> PyResult<()> {
        let held = Self::hold(this)?;
        let part =
            held.get(offset as usize..).and_then(|rest| rest.get(..size.map_or(held.len(), |size| size as usize)));
        let part = part.ok_or_else(|| value_error!("flush values out of range"))?;
        if !matches!(this.access, READ | COPY) {
            without_lock(|| {
                // SAFETY: the range is inside the mapping, which is held in place.
                outcome(unsafe { libc::msync(part.as_ptr().cast_mut().cast(), part.len(), libc::MS_SYNC) })
            })?;
        }
        Ok(())
    }

    /// Tell the kernel how part of the memory will be used.
    fn madvise(&self, option: i32, #[arg(default = 0)] start: isize, length: Option<isize>) -> PyResult<()> {
        let rest = self.bytes()?.get(start as usize..).filter(|rest| !rest.is_empty());
        let rest = rest.ok_or_else(|| value_error!("madvise start out of bounds"))?;
        let length = match length {
            Some(..0) => return Err(value_error!("madvise length invalid")),
            Some(length) if start.checked_add(length).is_none() => {
                return Err(error!(OverflowError, "madvise length too large"));
            }
            _ => length.map_or(rest.len(), |length| rest.len().min(length as usize)),
        };
        // SAFETY: the range is inside the mapping.
        check(unsafe { libc::madvise(rest.as_ptr().cast_mut().cast(), length, option) }).map(drop)
    }

    fn __len__(&self) -> PyResult<usize> {
        self.bytes().map(<[u8]>::len)
    }

    fn __iter__(this: &Ref<Self>) -> Ref<Bytewise> {
        Ref::new(Bytewise { map: this.clone(), index: 0.into() })
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        if key.has_index() {
            let index = self.index(key)?;
            return Ok(self.bytes()?[index].into_obj());
        }
        let slice = key.cast::<Slice>().ok_or_else(|| type_error!("mmap indices must be integers"))?.unpack()?;
        let bytes = self.bytes()?;
        let (slice, count) = slice.within(bytes.len());
        Ok(match slice.step {
            1 => Bytes::new_of(Bytes::class(), &bytes[slice.start as usize..][..count])?,
            step => Bytes::build(count, |out| {
                out.iter_mut().zip(0..).for_each(|(out, nth)| *out = bytes[(slice.start + nth * step) as usize])
            })?,
        }
        .into())
    }

    fn __setitem__(&self, key: &Obj, value: &Obj) -> PyResult<()> {
        self.writable()?;
        if key.has_index() {
            let index = self.index(key)?;
            let byte = value
                .has_index()
                .then(|| value.to_clamped())
                .ok_or_else(|| type_error!("mmap item value must be an int"))??;
            let byte = u8::try_from(byte).map_err(|_| value_error!("mmap item value must be in range(0, 256)"))?;
            return self
                .put(index, &[byte])?
                .then_some(())
                .ok_or_else(|| error!(IndexError, "mmap index out of range"));
        }
        let slice = key.cast::<Slice>().ok_or_else(|| type_error!("mmap indices must be integer"))?.unpack()?;
        let bytes = Buffer::of(value)?;
        let (slice, count) = slice.within(self.writable()?);
        match slice.step {
            _ if bytes.len() != count => Err(error!(IndexError, "mmap slice assignment is wrong size")),
            1 => self.put(slice.start as usize, &bytes).map(drop),
            step => bytes
                .chunks(1)
                .zip(0..)
                .try_for_each(|(byte, nth)| self.put((slice.start + nth * step) as usize, byte).map(drop)),
        }
    }

    fn __delitem__(&self, key: &Obj) -> PyResult<()> {
        self.writable()?;
        Err(match key.has_index() {
            true => type_error!("mmap doesn't support item deletion"),
            false => type_error!("mmap object doesn't support slice deletion"),
        })
    }

    fn __buffer__(this: &Ref<Self>, flags: i32) -> PyResult<Ref<MemoryView>> {
        MemoryView::export(Self::hold(this)?, "B", 1, flags)
    }

    fn __release_buffer__(this: &Obj, view: &Obj) -> PyResult<()> {
        MemoryView::give_back(this, view)
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let (class, access, position) = (this.as_obj().class().name(), ACCESS_NAMES[this.access], this.position.get());
        match this.bytes() {
            Ok(bytes) => format!(
                "<{class} closed=False, access={access}, length={}, pos={position}, offset={}>",
                bytes.len(),
                this.offset
            ),
            Err(_) => format!("<{class} closed=True>"),
        }
    }
}

/// Yields each byte of a map, as bytes.
#[py_class("mmap.iterator")]
struct Bytewise {
    map: Ref<Map>,
    index: Cell<usize>,
}

#[py_methods]
impl Bytewise {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let index = self.index.replace(self.index.get() + 1);
        Ok(self.map.bytes()?.get(index..=index).map(|byte| Bytes::new(byte).into()))
    }
}
