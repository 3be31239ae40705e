//! The state of a buffered stream, and its dealings with the raw stream.
//!
//! Invariant: bytes are either read ahead or waiting to be written, never both. So the logical position is the raw
//! stream's, less the first and plus the second.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut, ByteArray, ByteStore, Dimensions, MemoryView, ViewLayout};

use crate::base::check_able;
use crate::file::FileIO;
use crate::support::{Inner, call_retrying};
use crate::system;
use krait_object::state::{Turn, Turns};

#[derive(Default, Trace)]
pub struct Buffered {
    pub inner: Inner,
    pub size: Cell<usize>,
    pub finalizing: Cell<bool>,
    /// The result of the last raw read, and how much of it has been handed out.
    pub(super) chunk: Field<Option<Ref<Bytes>>>,
    pub(super) taken: Cell<usize>,
    pub(super) unwritten: ByteStore,
    /// Where the raw stream stands, if that is known without asking.
    raw_position: Cell<Option<i64>>,
    turns: Turns,
}

/// A view of `bytes[start..]`, to pass to a raw stream.
fn view_from(bytes: &Buffer, start: usize, readonly: bool) -> Obj {
    let dimensions = Dimensions::One([(bytes.len() - start) as isize, 1]);
    let layout = ViewLayout { offset: start, item_size: 1, format: name!("B").clone(), readonly, dimensions };
    MemoryView::new(bytes.clone(), layout).into()
}

/// Checks the count that a raw `readinto` or `write` returned.
fn checked_count(result: &Obj, limit: usize, method: &str) -> PyResult<Option<usize>> {
    if result.is_none() {
        return Ok(None);
    }
    let count =
        result.to_size(&exc::ValueError).map_err(|cause| error!(OSError, "raw {method}() failed").caused_by(cause))?;
    let valid = usize::try_from(count).ok().filter(|&count| count <= limit).map(Some);
    valid.ok_or_else(|| {
        error!(OSError, "raw {method}() returned invalid length {count} (should have been between 0 and {limit})")
    })
}

impl Buffered {
    pub fn initialize(&self, raw: &Obj, size: isize, abilities: &[&Ref<Str>]) -> PyResult<()> {
        self.inner.set(None);
        abilities.iter().try_for_each(|ability| check_able(raw, ability).map(drop))?;
        let size = usize::try_from(size).ok().filter(|&size| size > 0);
        let size = size.ok_or_else(|| value_error!("buffer size must be strictly positive"))?;
        if size > crate::DEFAULT_BUFFER_SIZE {
            // Memory is taken only when it is needed, but an impossible size fails now.
            Vec::<u8>::new().try_reserve_exact(size)?;
        }
        self.size.set(size);
        self.discard()?;
        self.inner.set(Some(raw.clone()));
        Ok(())
    }

    /// Forgets everything that is buffered.
    pub fn discard(&self) -> PyResult<()> {
        self.drop_chunk();
        self.raw_position.set(None);
        self.unwritten.resize(0)
    }

    #[inline]
    pub fn raw(&self) -> PyResult<Obj> {
        self.inner.get("raw stream")
    }

    #[inline]
    pub fn is_closed(&self) -> PyResult<bool> {
        let raw = self.raw()?;
        raw.exact::<FileIO>().map_or_else(|| raw.get_attr(name!("closed"))?.is_true(), |file| Ok(file.is_closed()))
    }

    /// Checks that the stream is open, or still has bytes to hand out, and waits for this thread's turn.
    #[inline]
    pub fn begin(&self, this: &Obj, action: &str) -> PyResult<Turn<'_>> {
        if self.raw().map(|_| self.unread() == 0)? && self.is_closed()? {
            return Err(value_error!("{action} closed file"));
        }
        self.take_turn(this)
    }

    #[inline]
    pub fn take_turn(&self, this: &Obj) -> PyResult<Turn<'_>> {
        self.turns.take().map_or_else(|| Err(error!(RuntimeError, "reentrant call inside {}", this.repr()?)), Ok)
    }

    /// How many bytes have been read ahead.
    #[inline]
    pub(super) fn unread(&self) -> usize {
        self.chunk.get().map_or(0, |chunk| chunk.len() - self.taken.get())
    }

    pub(super) fn drop_chunk(&self) {
        self.taken.set(0);
        self.chunk.set(None);
    }

    fn advanced(&self, count: Option<usize>) -> Option<usize> {
        self.raw_position
            .set(self.raw_position.get().and_then(|position| position.checked_add(count.unwrap_or(0) as i64)));
        count
    }

    pub(super) fn forget_position(&self) {
        self.raw_position.set(None);
    }

    /// One raw read of at most `size` bytes; `None` if it would block.
    pub(super) fn raw_read(&self, size: usize) -> PyResult<Option<Ref<Bytes>>> {
        if let Some(file) = FileIO::direct(&self.raw()?, name!("readinto")) {
            return Ok(system::read(file.readable_fd()?, size)?.inspect(|bytes| _ = self.advanced(Some(bytes.len()))));
        }
        let room = ByteArray::new(b"")?;
        room.resize(size)?;
        Ok(self.raw_read_into(&room.as_obj().parse()?, 0)?.map(|count| Bytes::new(&room.bytes()[..count])))
    }

    /// One raw read into `room[start..]`; `None` if it would block.
    pub(super) fn raw_read_into(&self, room: &BufferMut, start: usize) -> PyResult<Option<usize>> {
        let (raw, method) = (self.raw()?, name!("readinto"));
        let count = match FileIO::direct(&raw, method).map(|file| file.readable_fd()).transpose()? {
            Some(fd) => room.edit(|room| system::read_into(fd, &mut room[start..])),
            None => checked_count(
                &call_retrying(&raw, method, &[view_from(room, start, false)])?,
                room.len() - start,
                "readinto",
            ),
        };
        Ok(self.advanced(count?))
    }

    /// One raw write of `bytes[start..]`; `None` if it would block.
    pub(super) fn raw_write(&self, bytes: &Buffer, start: usize) -> PyResult<Option<usize>> {
        let (raw, method) = (self.raw()?, name!("write"));
        // A file opened for appending jumps to its end.
        self.forget_position();
        match FileIO::direct(&raw, method) {
            Some(file) => system::write(file.writable_fd()?, &bytes[start..]),
            None => checked_count(
                &call_retrying(&raw, method, &[view_from(bytes, start, true)])?,
                bytes.len() - start,
                "write",
            ),
        }
    }

    fn record_position(&self, result: &Obj) -> PyResult<i64> {
        let position = result.to_size(&exc::ValueError)? as i64;
        if position < 0 {
            return Err(error!(OSError, "Raw stream returned invalid position {position}"));
        }
        self.raw_position.set(Some(position));
        Ok(position)
    }

    pub(super) fn raw_seek(&self, offset: i64, whence: i32) -> PyResult<i64> {
        self.forget_position();
        self.record_position(&self.raw()?.call_method(name!("seek"), &[offset.into_obj(), whence.into_obj()])?)
    }

    fn raw_tell(&self) -> PyResult<i64> {
        self.record_position(&self.raw()?.call_method(name!("tell"), &[])?)
    }

    pub fn tell(&self) -> PyResult<i64> {
        Ok((self.raw_tell()? - self.unread() as i64).saturating_add(self.unwritten.len() as i64).max(0))
    }

    pub fn seek(&self, this: &Obj, target: &Obj, whence: i32) -> PyResult<i64> {
        if !matches!(whence, 0..=2 | libc::SEEK_DATA | libc::SEEK_HOLE) {
            return Err(value_error!("whence value {whence} unsupported"));
        }
        drop(self.begin(this, "seek of")?);
        check_able(&self.raw()?, name!("seekable"))?;
        let target = target.to_size(&exc::ValueError)? as i64;
        let _turn = self.take_turn(this)?;
        if whence <= libc::SEEK_CUR && self.unread() > 0 {
            let end = self.raw_position.get().map_or_else(|| self.raw_tell(), Ok)?;
            let (unread, taken) = (self.unread() as i64, self.taken.get() as i64);
            let distance = if whence == libc::SEEK_SET { target.saturating_sub(end - unread) } else { target };
            if (-taken..=unread).contains(&distance) {
                self.taken.set((taken + distance) as usize);
                return Ok((end - unread + distance).max(0));
            }
        }
        self.write_out()?;
        let lead = if whence == libc::SEEK_CUR { self.unread() as i64 } else { 0 };
        self.raw_seek(target.saturating_sub(lead), whence).inspect(|_| self.drop_chunk())
    }
}
