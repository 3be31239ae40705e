//! Supplies a pickle's bytes, from memory or from a file.
//!
//! Invariant: nothing past the pickle's end is taken from a file, and memory grows only with the bytes really read.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::unpickling_error;

/// The most that is asked of a file at once.
const CHUNK: usize = 1 << 24;

#[derive(Clone, Trace)]
pub(super) struct File {
    read: Obj,
    readline: Obj,
}

impl File {
    pub fn new(file: &Obj) -> PyResult<Self> {
        let methods = file.find_attr(name!("read"))?.zip(file.find_attr(name!("readline"))?);
        methods
            .map(|(read, readline)| Self { read, readline })
            .ok_or_else(|| type_error!("file must have 'read' and 'readline' attributes"))
    }

    /// At most `length` bytes.
    fn read(&self, length: usize) -> PyResult<Buffer> {
        let chunk = |length: usize| Buffer::of(&self.read.call1(&length.min(CHUNK).into_obj())?);
        if length <= CHUNK {
            return chunk(length);
        }
        let whole = krait_object::types::ByteArray::new(&[])?;
        while whole.len() < length
            && let more = chunk(length - whole.len())?
            && !more.is_empty()
        {
            whole.extend(&more)?;
        }
        Buffer::of(whole.as_obj())
    }
}

pub(super) struct Input {
    file: Option<File>,
    bytes: Buffer,
    position: usize,
    /// Where in `bytes` the current frame ends; it is over once `position` is there.
    frame_end: usize,
}

fn truncated() -> Exc {
    unpickling_error("pickle data was truncated")
}

impl Input {
    pub fn of_bytes(bytes: Buffer) -> Self {
        Self { file: None, bytes, position: 0, frame_end: 0 }
    }

    pub fn new(file: File) -> Self {
        Self { file: Some(file), ..Self::of_bytes(Buffer::of_bytes(&Bytes::new(&[]))) }
    }

    pub fn of_file(file: &Obj) -> PyResult<Self> {
        File::new(file).map(Self::new)
    }

    /// Reads from the file with `read`, if all earlier bytes are used up.
    fn refill(&mut self, read: &dyn Fn(&File) -> PyResult<Buffer>) -> PyResult<()> {
        if let Some(file) = self.file.as_ref().filter(|_| self.position == self.bytes.len()) {
            (self.bytes, self.position, self.frame_end) = (read(file)?, 0, 0);
        }
        Ok(())
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> PyResult<&[u8]> {
        if length > self.bytes.len() - self.position {
            self.refill(&|file| file.read(length))?;
        }
        let start = self.position;
        if start < self.frame_end && length > self.frame_end - start {
            return Err(unpickling_error("pickle exhausted before end of frame"));
        }
        let taken = self.bytes[start..].get(..length).ok_or_else(truncated)?;
        self.position += length;
        Ok(taken)
    }

    #[inline]
    pub fn opcode(&mut self) -> PyResult<u8> {
        if self.position == self.bytes.len() {
            self.refill(&|file| file.read(1))?;
        }
        let opcode = *self.bytes.get(self.position).ok_or_else(|| error!(EOFError, "Ran out of input"))?;
        self.position += 1;
        Ok(opcode)
    }

    /// A little-endian number of `width` bytes.
    #[inline]
    pub fn number(&mut self, width: usize) -> PyResult<u64> {
        Ok(self.take(width)?.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
    }

    /// A line, without its break.
    pub fn line(&mut self) -> PyResult<&[u8]> {
        self.refill(&|file| Buffer::of(&file.readline.call(&[])?))?;
        let length = self.bytes[self.position..].iter().position(|&byte| byte == b'\n').ok_or_else(truncated)?;
        Ok(&self.take(length + 1)?[..length])
    }

    pub fn start_frame(&mut self, length: usize) -> PyResult<()> {
        if self.position < self.frame_end {
            return Err(unpickling_error("beginning of a new frame before end of current frame"));
        }
        self.take(length)?;
        (self.frame_end, self.position) = (self.position, self.position - length);
        Ok(())
    }
}
