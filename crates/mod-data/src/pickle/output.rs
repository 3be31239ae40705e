//! Collects a pickle's bytes into frames, and hands them to the file.
//!
//! Invariant: an instruction is never split between frames, and a large payload lies outside any.

use krait_object::prelude::*;
use krait_object::types::append_bytes;

use super::opcode::FRAME;

const FRAME_TARGET: usize = 64 << 10;
/// Shorter frames are not worth their header.
const SMALLEST_FRAME: usize = 4;

pub(super) struct Output {
    pub bytes: Vec<u8>,
    write: Option<Obj>,
    /// Where the open frame's contents start, if frames are in use.
    frame_start: Option<usize>,
    /// The length at which the open frame is full.
    frame_limit: usize,
}

impl Output {
    pub fn new(write: Option<Obj>) -> Self {
        Self { bytes: Vec::with_capacity(1024), write, frame_start: None, frame_limit: usize::MAX }
    }

    pub fn start_framing(&mut self) {
        (self.frame_start, self.frame_limit) = (Some(self.bytes.len()), self.bytes.len() + FRAME_TARGET);
    }

    #[inline(always)]
    pub fn raw(&mut self, bytes: &[u8]) -> PyResult<()> {
        append_bytes(&mut self.bytes, bytes)
    }

    #[inline(always)]
    pub fn put(&mut self, opcode: u8, operand: &[u8]) -> PyResult<()> {
        match *operand {
            [a] => self.raw(&[opcode, a]),
            [a, b] => self.raw(&[opcode, a, b]),
            _ => self.op(opcode).and_then(|()| self.raw(operand)),
        }
    }

    #[inline(always)]
    pub fn op(&mut self, opcode: u8) -> PyResult<()> {
        self.raw(&[opcode])
    }

    /// An instruction whose operand is a line of text.
    pub fn line(&mut self, opcode: u8, text: &[u8]) -> PyResult<()> {
        self.put(opcode, text).and_then(|()| self.op(b'\n'))
    }

    #[inline(never)]
    pub fn number_line(&mut self, opcode: u8, number: i64) -> PyResult<()> {
        self.line(opcode, krait_text::format::decimal(&mut [0; 20], number))
    }

    /// An instruction with the length of `data` in `width` bytes, and then `data`.
    pub fn counted(&mut self, opcode: u8, width: usize, data: &[u8]) -> PyResult<()> {
        let is_large = data.len() >= FRAME_TARGET;
        if is_large {
            self.end_frame();
        }
        self.put(opcode, &(data.len() as u64).to_le_bytes()[..width])?;
        if is_large {
            self.flush()?;
        }
        self.raw(data)?;
        if is_large { self.flush() } else { Ok(()) }
    }

    fn end_frame(&mut self) {
        let open = self.frame_start.map(|start| (start, self.bytes.len() - start));
        if let Some((start, length @ SMALLEST_FRAME..)) = open {
            self.bytes.extend_from_slice(&[0; 9]);
            self.bytes.copy_within(start..start + length, start + 9);
            self.bytes[start] = FRAME;
            self.bytes[start + 1..start + 9].copy_from_slice(&(length as u64).to_le_bytes());
        }
    }

    /// Passes on what has been collected, and opens the next frame.
    fn flush(&mut self) -> PyResult<()> {
        if let Some(write) = &self.write {
            write.call1(Bytes::new_of(Bytes::class(), &std::mem::take(&mut self.bytes))?.as_obj())?;
        }
        if self.frame_start.is_some() {
            self.start_framing();
        }
        Ok(())
    }

    #[inline(never)]
    pub fn finish(&mut self) -> PyResult<()> {
        self.end_frame();
        self.flush()
    }

    /// Call between values: it ends a frame that is full.
    #[inline]
    pub fn boundary(&mut self) -> PyResult<()> {
        if self.bytes.len() >= self.frame_limit { self.finish() } else { Ok(()) }
    }
}
