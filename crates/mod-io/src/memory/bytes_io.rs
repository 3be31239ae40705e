//! `BytesIO`.
//!
//! Invariant: the contents are the `bytes` it was made from until the first change, and its own store from then on.
//! The position may lie beyond their end.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_object::types::{Buffer, BufferMut, ByteStore, MemoryView};

use super::{attributes, restore, state_items};
use crate::base::BufferedIOBase;
use crate::support::{Size, closed_file, line_len};

/// A binary stream in memory: BytesIO(initial_bytes=b'').
#[py_class("_io.BytesIO", subclassable, base = BufferedIOBase)]
#[derive(Default)]
pub struct BytesIO {
    base: BufferedIOBase,
    shared: Field<Option<Ref<Bytes>>>,
    store: ByteStore,
    position: Cell<usize>,
    closed: Cell<bool>,
}

impl BytesIO {
    #[inline]
    fn check_open(&self) -> PyResult<()> {
        if self.closed.get() { closed_file() } else { Ok(()) }
    }

    #[inline]
    fn with_contents<R>(&self, work: impl FnOnce(&[u8]) -> R) -> PyResult<R> {
        self.check_open()?;
        Ok(match self.shared.get() {
            Some(shared) => work(&shared),
            None => work(&self.store.bytes()),
        })
    }

    /// Moves past as many of the bytes ahead as `count` says, given at most `limit` of them.
    #[inline]
    fn take<R>(
        &self,
        limit: usize,
        count: impl FnOnce(&[u8]) -> Option<usize>,
        consume: impl FnOnce(&[u8]) -> R,
    ) -> PyResult<R> {
        self.with_contents(|contents| {
            let ahead = contents.get(self.position.get()..).unwrap_or_default();
            let ahead = &ahead[..limit.min(ahead.len())];
            let bytes = &ahead[..count(ahead).unwrap_or(ahead.len())];
            self.position.set(self.position.get() + bytes.len());
            consume(bytes)
        })
    }

    /// Moves the contents into the store.
    #[inline]
    fn own_contents(&self) -> PyResult<()> {
        self.check_open()?;
        if let Some(shared) = self.shared.get() {
            self.store.extend(&shared)?;
            self.shared.set(None);
        }
        Ok(())
    }

    fn empty(&self) -> PyResult<()> {
        self.store.check_resizable()?;
        self.shared.set(None);
        self.position.set(0);
        self.store.resize(0)
    }
}

#[py_methods]
impl BytesIO {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, #[arg(named, none)] initial_bytes: Option<Buffer>) -> PyResult<()> {
        self.empty()?;
        self.closed.set(false);
        self.shared
            .set(initial_bytes.map(|bytes| bytes.owner().exact().cloned().unwrap_or_else(|| Bytes::new(&bytes))));
        Ok(())
    }

    fn __del__(this: &Ref<Self>) -> PyResult<()> {
        // A view can be finalized after the stream, when both are garbage.
        if this.as_obj().exact::<Self>().is_none() && !this.store.is_exported() {
            crate::base::IOBase::__del__(this.as_obj());
        }
        Ok(())
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        self.take(usize::MAX, line_len, |line| (!line.is_empty()).then(|| Bytes::new(line).into()))
    }

    fn __sizeof__(this: &Ref<Self>) -> usize {
        this.as_obj().class().basic_size() + this.store.capacity()
    }

    fn __getstate__(this: &Ref<Self>) -> PyResult<(Ref<Bytes>, usize, Option<Ref<Dict>>)> {
        Ok((this.getvalue()?, this.position.get(), attributes(this.as_obj())?))
    }

    fn __setstate__(this: &Ref<Self>, state: &Obj) -> PyResult<()> {
        let [contents, position, attributes] = state_items(this.as_obj(), state)?;
        this.empty()?;
        this.write(contents.parse()?)?;
        this.position.set(restore(this.as_obj(), position, attributes, ["second", "third"])?);
        Ok(())
    }

    /// All the contents.
    fn getvalue(&self) -> PyResult<Ref<Bytes>> {
        self.shared.get().map_or_else(|| self.with_contents(Bytes::new), Ok)
    }

    /// A writable view of the contents. Nothing else can change them until it is released.
    fn getbuffer(this: &Ref<Self>) -> PyResult<Ref<MemoryView>> {
        this.own_contents().map(|()| MemoryView::of_bytes(Buffer::of_store(this, |stream| &stream.store)))
    }

    /// Reads size bytes, or as many as there are.
    fn read(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Bytes>> {
        if let Some(all) = self.shared.get().filter(|all| self.position.get() == 0 && size.limit() >= all.len()) {
            self.position.set(all.len());
            return Ok(all);
        }
        self.take(size.limit(), |_| None, Bytes::new)
    }

    /// The same as read.
    fn read1(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Bytes>> {
        self.read(size)
    }

    /// Fills a buffer, and returns the count.
    fn readinto(&self, buffer: BufferMut) -> PyResult<usize> {
        self.take(buffer.len(), |_| None, |bytes| (buffer.write(0, bytes), bytes.len()).1)
    }

    /// Reads one line, or at most size bytes of it.
    fn readline(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Bytes>> {
        self.take(size.limit(), line_len, Bytes::new)
    }

    /// Reads all the lines, or stops once their total size reaches size.
    fn readlines(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<List>> {
        let (lines, start) = (List::new(Vec::new()), self.position.get());
        while (size.0 <= 0 || self.position.get() - start < size.limit())
            && let Some(line) = self.__next__()?
        {
            lines.push(line)?;
        }
        Ok(lines)
    }

    /// Writes a bytes-like object, and returns its size.
    fn write(&self, b: Buffer) -> PyResult<usize> {
        self.own_contents()?;
        self.store.check_resizable()?;
        let (start, length) = (self.position.get(), self.store.len());
        let end = start.checked_add(b.len()).filter(|&end| end <= isize::MAX as usize);
        let end = end.ok_or_else(|| error!(OverflowError, "new buffer size too large"))?;
        if start == length {
            self.store.extend(&b)?;
        } else if !b.is_empty() {
            self.store.resize(end.max(length))?;
            self.store.write(start, &b);
        }
        self.position.set(end);
        Ok(b.len())
    }

    /// Writes each item of an iterable. No line breaks are added.
    fn writelines(&self, lines: &Obj) -> PyResult<()> {
        self.check_open()?;
        lines.iterate()?.try_for_each(|line| self.write(line?.parse()?).map(drop))
    }

    /// Moves to an offset from the start (0), the present position (1) or the end (2), and returns the position.
    fn seek(&self, pos: isize, #[arg(default = 0)] whence: i32) -> PyResult<usize> {
        let origin = match (whence, self.with_contents(<[u8]>::len)?) {
            (0, _) if pos < 0 => return Err(value_error!("negative seek value {pos}")),
            (0, _) => 0,
            (1, _) => self.position.get(),
            (2, length) => length,
            _ => return Err(value_error!("invalid whence ({whence}, should be 0, 1 or 2)")),
        };
        let position =
            pos.checked_add_unsigned(origin).ok_or_else(|| error!(OverflowError, "new position too large"))?;
        self.position.set(position.max(0) as usize);
        self.tell()
    }

    /// The present position.
    fn tell(&self) -> PyResult<usize> {
        self.check_open().map(|()| self.position.get())
    }

    /// Cuts the contents to a size, by default the present position, and returns that size.
    fn truncate(&self, #[arg(none)] size: Option<Size>) -> PyResult<usize> {
        self.own_contents()?;
        self.store.check_resizable()?;
        let size = size.map_or(Ok(self.position.get()), |Size(size)| {
            size.try_into().map_err(|_| value_error!("negative size value {size}"))
        })?;
        self.store.resize(size.min(self.store.len())).map(|()| size)
    }

    /// Discards the contents.
    fn close(&self) -> PyResult<()> {
        self.empty().map(|()| self.closed.set(true))
    }

    /// Does nothing.
    fn flush(&self) -> PyResult<()> {
        self.check_open()
    }

    fn readable(&self) -> PyResult<bool> {
        self.check_open().map(|()| true)
    }

    fn writable(&self) -> PyResult<bool> {
        self.readable()
    }

    fn seekable(&self) -> PyResult<bool> {
        self.readable()
    }

    fn isatty(&self) -> PyResult<bool> {
        self.check_open().map(|()| false)
    }

    /// Whether the stream is closed.
    #[py(getter)]
    fn closed(&self) -> bool {
        self.closed.get()
    }
}
