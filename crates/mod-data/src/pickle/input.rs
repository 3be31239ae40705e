//! Supplies a pickle's bytes, from memory or from a file.
//!
//! Invariant: nothing past the pickle's end is taken from a file, though it may be peeked at, and memory grows only with the bytes really read.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::unpickling_error;

/// The most that is asked of a file at once.
const CHUNK: usize = 1 << 24;

/// A pickle in frames needs few reads. One that needs more than this is read ahead, if the file allows that.
const READS_BEFORE_PEEKING: usize = 8;
const PEEK: usize = 1 << 17;

#[derive(Clone, Trace)]
pub(super) struct File {
    read: Obj,
    readline: Obj,
    peek: Option<Obj>,
}

impl File {
    pub fn new(file: &Obj) -> PyResult<Self> {
        let peek = file.find_attr(name!("peek"))?;
        let methods = file.find_attr(name!("read"))?.zip(file.find_attr(name!("readline"))?);
        methods
            .map(|(read, readline)| Self { read, readline, peek })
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
    /// Whether `bytes` are still to be taken from the file.
    is_peeked: bool,
    /// How many reads there have been since the last frame began.
    reads: usize,
}

fn truncated() -> Exc {
    unpickling_error("pickle data was truncated")
}

impl Input {
    pub fn of_bytes(bytes: Buffer) -> Self {
        Self { file: None, bytes, position: 0, frame_end: 0, is_peeked: false, reads: 0 }
    }

    pub fn new(file: File) -> Self {
        Self { file: Some(file), ..Self::of_bytes(Buffer::of_bytes(&Bytes::new(&[]))) }
    }

    pub fn of_file(file: &Obj) -> PyResult<Self> {
        File::new(file).map(Self::new)
    }

    /// Takes from the file those of the peeked bytes that have been used, and forgets the others.
    pub fn settle(&mut self) -> PyResult<()> {
        if let Some(file) = self.file.as_ref().filter(|_| self.is_peeked) {
            file.read(self.position)?;
            (self.position, self.is_peeked) = (self.bytes.len(), false);
        }
        Ok(())
    }

    /// Gets `length` more bytes from the file, or else a line, if all earlier bytes are used up.
    #[cold]
    fn refill(&mut self, length: Option<usize>) -> PyResult<()> {
        if self.position >= self.frame_end {
            self.settle()?;
        }
        let Some(file) = self.file.as_mut().filter(|_| self.position == self.bytes.len()) else { return Ok(()) };
        self.reads += 1;
        let wants_peek = self.reads > READS_BEFORE_PEEKING && length.is_some_and(|length| length < PEEK);
        let ahead = match file.peek.as_ref().filter(|_| wants_peek).map(|peek| peek.call1(&PEEK.into_obj())) {
            Some(Err(error)) if error.matches(&exc::NotImplementedError) => file.peek.take().and(None),
            ahead => ahead.map(|ahead| Buffer::of(&ahead?)).transpose()?.filter(|ahead| Some(ahead.len()) >= length),
        };
        let is_peeked = ahead.is_some();
        self.bytes = match (ahead, length) {
            (Some(ahead), _) => ahead,
            (None, Some(length)) => file.read(length)?,
            (None, None) => Buffer::of(&file.readline.call(&[])?)?,
        };
        (self.position, self.frame_end, self.is_peeked) = (0, 0, is_peeked);
        Ok(())
    }

    /// The bytes at hand, up to the end of the frame.
    #[inline]
    pub fn ahead(&self) -> &[u8] {
        &self.bytes[self.position..if self.position < self.frame_end { self.frame_end } else { self.bytes.len() }]
    }

    /// Moves past some of those.
    #[inline]
    pub fn skip(&mut self, length: usize) {
        self.position += length;
    }

    #[inline]
    pub fn take(&mut self, length: usize) -> PyResult<&[u8]> {
        if length > self.bytes.len() - self.position {
            self.refill(Some(length))?;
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
            self.refill(Some(1))?;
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
        if !self.bytes[self.position..].contains(&b'\n') {
            self.refill(None)?;
        }
        let length = self.bytes[self.position..].iter().position(|&byte| byte == b'\n').ok_or_else(truncated)?;
        Ok(&self.take(length + 1)?[..length])
    }

    pub fn start_frame(&mut self, length: usize) -> PyResult<()> {
        if self.position < self.frame_end {
            return Err(unpickling_error("beginning of a new frame before end of current frame"));
        }
        self.take(length)?;
        (self.frame_end, self.position, self.reads) = (self.position, self.position - length, 0);
        Ok(())
    }
}
