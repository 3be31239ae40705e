//! The abstract base classes, whose methods work through those that a subclass defines.
//!
//! Invariant: their payloads are empty, so that a Python class can inherit from one of them and from anything else.

use krait_object::prelude::*;
use krait_object::types::{BufferMut, ByteArray};

use crate::DEFAULT_BUFFER_SIZE;
use crate::support::{Size, both, bytes_or_none, call_retrying, closed_file, line_len, read_to_end, unsupported};

/// The base of all streams.
#[py_class("_io._IOBase", subclassable, dict, weakref)]
#[derive(Default)]
pub struct IOBase;

/// The instance attribute that `close` sets.
fn closed_mark() -> &'static Ref<Str> {
    name!("__IOBase_closed")
}

fn check_open(stream: &Obj) -> PyResult<()> {
    if stream.find_attr(name!("closed"))?.map_or(Ok(false), |closed| closed.is_true())? {
        closed_file()
    } else {
        Ok(())
    }
}

/// Checks that `readable`, `writable` or `seekable` returns True.
pub fn check_able(stream: &Obj, ability: &Ref<Str>) -> PyResult<bool> {
    match stream.call_method(ability, &[])?.as_bool() {
        Some(true) => Ok(true),
        _ => unsupported(&format!("File or stream is not {ability}.")),
    }
}

/// What `IOBase.close` does.
pub fn flush_and_mark_closed(stream: &Obj) -> PyResult<()> {
    if IOBase::closed(stream)? {
        return Ok(());
    }
    both(stream.call_method(name!("flush"), &[]), stream.set_attr(closed_mark(), &Obj::bool(true)))
}

/// A line from `readline`, or `None` at the end.
pub fn next_line(stream: &Obj) -> PyResult<Option<Obj>> {
    let line = stream.call_method(name!("readline"), &[])?;
    Ok((line.length()? > 0).then_some(line))
}

#[py_methods]
impl IOBase {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self)
    }

    pub fn __del__(this: &Obj) {
        // A stream that cannot say whether it is closed is in no state to be closed.
        if let Ok(Some(Ok(false))) = this.find_attr(name!("closed")).map(|closed| closed.map(|closed| closed.is_true()))
        {
            _ = this.set_attr(name!("_finalizing"), &Obj::bool(true));
            if let Err(error) = this.call_method(name!("close"), &[]) {
                interpreter().report_unraisable(error, "Exception ignored while finalizing file", Some(this));
            }
        }
    }

    fn __iter__(this: &Obj) -> PyResult<&Obj> {
        check_open(this).map(|()| this)
    }

    fn __next__(this: &Obj) -> PyResult<Option<Obj>> {
        next_line(this)
    }

    fn __enter__(this: &Obj) -> PyResult<&Obj> {
        check_open(this).map(|()| this)
    }

    fn __exit__(this: &Obj, _exc_info: &[Obj]) -> PyResult<Obj> {
        this.call_method(name!("close"), &[])
    }

    /// Moves to an offset from the start (0), the present position (1) or the end (2), and returns the position.
    fn seek(_this: &Obj, _offset: i32, #[arg(default = 0)] _whence: i32) -> PyResult<()> {
        unsupported("seek")
    }

    /// The present position.
    fn tell(this: &Obj) -> PyResult<Obj> {
        this.call_method(name!("seek"), &[Obj::int(0), Obj::int(1)])
    }

    /// Cuts the stream to a size, by default the present position.
    fn truncate(_this: &Obj, #[arg(none)] _size: Option<&Obj>) -> PyResult<()> {
        unsupported("truncate")
    }

    /// Writes out whatever is buffered.
    fn flush(this: &Obj) -> PyResult<()> {
        if Self::closed(this)? { closed_file() } else { Ok(()) }
    }

    /// Flushes and closes the stream, unless it is closed already.
    fn close(this: &Obj) -> PyResult<()> {
        flush_and_mark_closed(this)
    }

    #[py(getter)]
    fn closed(this: &Obj) -> PyResult<bool> {
        this.has_attr(closed_mark())
    }

    /// Whether seek, tell and truncate work.
    fn seekable(_this: &Obj) -> bool {
        false
    }

    /// Whether the stream can be read.
    fn readable(_this: &Obj) -> bool {
        false
    }

    /// Whether the stream can be written.
    fn writable(_this: &Obj) -> bool {
        false
    }

    #[py(name = "_checkClosed")]
    fn check_closed(this: &Obj) -> PyResult<()> {
        check_open(this)
    }

    #[py(name = "_checkSeekable")]
    fn check_seekable(this: &Obj) -> PyResult<bool> {
        check_able(this, name!("seekable"))
    }

    #[py(name = "_checkReadable")]
    fn check_readable(this: &Obj) -> PyResult<bool> {
        check_able(this, name!("readable"))
    }

    #[py(name = "_checkWritable")]
    fn check_writable(this: &Obj) -> PyResult<bool> {
        check_able(this, name!("writable"))
    }

    /// The underlying file descriptor.
    fn fileno(_this: &Obj) -> PyResult<()> {
        unsupported("fileno")
    }

    /// Whether the stream is a terminal.
    fn isatty(this: &Obj) -> PyResult<bool> {
        check_open(this).map(|()| false)
    }

    /// Reads one line, or at most size bytes of it.
    fn readline(this: &Obj, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Bytes>> {
        let call = |method: &Ref<Str>, count: usize| {
            call_retrying(this, method, &[count.into_obj()])?.downcast::<Bytes>().map_err(|other| {
                error!(OSError, "{method}() should have returned a bytes object, not '{}'", other.class().name())
            })
        };
        let (can_peek, mut line) = (this.has_attr(name!("peek"))?, Vec::new());
        while line.len() < size.limit() && line.last() != Some(&b'\n') {
            let ahead = can_peek.then(|| call(name!("peek"), 1)).transpose()?;
            let count = ahead.map_or(1, |ahead| line_len(&ahead).unwrap_or(ahead.len()));
            let piece = call(name!("read"), count.clamp(1, size.limit() - line.len()))?;
            if piece.is_empty() {
                break;
            }
            line.try_reserve(piece.len())?;
            line.extend_from_slice(&piece);
        }
        Ok(Bytes::new(&line))
    }

    /// Reads all the lines, or stops once their total size exceeds the hint.
    fn readlines(this: &Obj, #[arg(default = Size::ALL)] hint: Size) -> PyResult<Ref<List>> {
        let (lines, mut total) = (List::new(Vec::new()), 0);
        for line in this.iterate()? {
            let line = line?;
            total += if hint.0 > 0 { line.length()? } else { 0 };
            lines.push(line)?;
            if total > hint.limit() {
                break;
            }
        }
        Ok(lines)
    }

    /// Writes each item of an iterable. No line breaks are added.
    fn writelines(this: &Obj, lines: &Obj) -> PyResult<()> {
        check_open(this)?;
        lines.iterate()?.try_for_each(|line| call_retrying(this, name!("write"), &[line?]).map(drop))
    }
}

/// The base of unbuffered binary streams.
#[py_class("_io._RawIOBase", subclassable, base = IOBase)]
#[derive(Default)]
pub struct RawIOBase(IOBase);

#[py_methods]
impl RawIOBase {
    /// Reads at most size bytes with one call to readinto, or everything if size is negative.
    fn read(this: &Obj, #[arg(default = -1)] size: isize) -> PyResult<Obj> {
        let Ok(size) = usize::try_from(size) else { return this.call_method(name!("readall"), &[]) };
        let room = ByteArray::new(b"")?;
        room.resize(size)?;
        let count = this.call_method(name!("readinto"), &[room.to_obj()])?;
        if count.is_none() {
            return Ok(count);
        }
        let (count, filled) = (count.to_size(&exc::ValueError)?, room.bytes());
        let bytes = usize::try_from(count).ok().and_then(|count| filled.get(..count));
        Ok(Bytes::new(
            bytes.ok_or_else(|| value_error!("readinto returned {count} outside buffer size {}", filled.len()))?,
        )
        .into())
    }

    /// Reads to the end of the stream.
    fn readall(this: &Obj) -> PyResult<Option<Ref<Bytes>>> {
        read_to_end(Vec::new(), |_| {
            bytes_or_none(call_retrying(this, name!("read"), &[DEFAULT_BUFFER_SIZE.into_obj()])?, "read")
        })
    }

    fn readinto(_this: &Obj, _args: &[Obj]) -> PyResult<()> {
        Err(exc::NotImplementedError.bare())
    }

    fn write(_this: &Obj, _args: &[Obj]) -> PyResult<()> {
        Err(exc::NotImplementedError.bare())
    }
}

/// The base of buffered binary streams.
#[py_class("_io._BufferedIOBase", subclassable, base = IOBase)]
#[derive(Default)]
pub struct BufferedIOBase(IOBase);

fn read_into(stream: &Obj, method: &Ref<Str>, room: &BufferMut) -> PyResult<usize> {
    let bytes = stream.call_method(method, &[room.len().into_obj()])?;
    let bytes = bytes.cast::<Bytes>().ok_or_else(|| type_error!("read() should return bytes"))?;
    if bytes.len() > room.len() {
        return Err(value_error!(
            "read() returned too much data: {} bytes requested, {} returned",
            room.len(),
            bytes.len()
        ));
    }
    room.write(0, bytes);
    Ok(bytes.len())
}

#[py_methods]
impl BufferedIOBase {
    /// Gives up the raw stream, and returns it.
    fn detach(_this: &Obj) -> PyResult<()> {
        unsupported("detach")
    }

    /// Reads size bytes, or as many as there are.
    fn read(_this: &Obj, #[arg(default = -1)] _size: i32) -> PyResult<()> {
        unsupported("read")
    }

    /// Reads at most size bytes, with at most one raw read.
    fn read1(_this: &Obj, #[arg(default = -1)] _size: i32) -> PyResult<()> {
        unsupported("read1")
    }

    /// Fills a buffer as read would, and returns the count.
    fn readinto(this: &Obj, buffer: BufferMut) -> PyResult<usize> {
        read_into(this, name!("read"), &buffer)
    }

    /// Fills a buffer as read1 would, and returns the count.
    fn readinto1(this: &Obj, buffer: BufferMut) -> PyResult<usize> {
        read_into(this, name!("read1"), &buffer)
    }

    /// Writes all of a bytes-like object, and returns its size.
    fn write(_this: &Obj, _b: &Obj) -> PyResult<()> {
        unsupported("write")
    }
}

/// The base of text streams.
#[py_class("_io._TextIOBase", subclassable, base = IOBase)]
#[derive(Default)]
pub struct TextIOBase(IOBase);

#[py_methods]
impl TextIOBase {
    /// Gives up the binary stream, and returns it.
    fn detach(_this: &Obj) -> PyResult<()> {
        unsupported("detach")
    }

    /// Reads size characters, or as many as there are.
    fn read(_this: &Obj, #[arg(default = -1)] _size: i32) -> PyResult<()> {
        unsupported("read")
    }

    /// Reads one line, or at most size characters of it.
    fn readline(_this: &Obj, #[arg(default = -1)] _size: i32) -> PyResult<()> {
        unsupported("readline")
    }

    /// Writes a string, and returns its length.
    fn write(_this: &Obj, _s: &Str) -> PyResult<()> {
        unsupported("write")
    }

    /// The name of the encoding.
    #[py(getter)]
    fn encoding(_this: &Obj) {}

    /// The kinds of line break read so far.
    #[py(getter)]
    fn newlines(_this: &Obj) {}

    /// The name of the error handler.
    #[py(getter)]
    fn errors(_this: &Obj) {}
}
