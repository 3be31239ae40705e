//! Collects a pickle's bytes into frames, and hands them to the file.
//!
//! Invariant: an instruction is never split between frames, and a large payload lies outside any.

use krait_object::prelude::*;

use super::opcode::FRAME;

const FRAME_TARGET: usize = 64 << 10;
/// Shorter frames are not worth their header.
const SMALLEST_FRAME: usize = 4;

pub(super) struct Output {
    pub bytes: Vec<u8>,
    write: Option<Obj>,
    /// Where the open frame's contents start, if frames are in use.
    frame_start: Option<usize>,
}

impl Output {
    pub fn new(write: Option<Obj>) -> Self {
        Self { bytes: Vec::with_capacity(512), write, frame_start: None }
    }

    pub fn start_framing(&mut self) {
        self.frame_start = Some(self.bytes.len());
    }

    #[inline(always)]
    pub fn put(&mut self, opcode: u8, operand: &[u8]) -> PyResult<()> {
        if self.bytes.capacity() - self.bytes.len() <= operand.len() {
            self.bytes.try_reserve(1 + operand.len())?;
        }
        self.bytes.push(opcode);
        match *operand {
            [] => {}
            [byte] => self.bytes.push(byte),
            _ => self.bytes.extend_from_slice(operand),
        }
        Ok(())
    }

    #[inline(always)]
    pub fn op(&mut self, opcode: u8) -> PyResult<()> {
        self.put(opcode, &[])
    }

    /// An instruction with the length of `data`, which is below 256, and then `data`.
    #[inline]
    pub fn short(&mut self, opcode: u8, data: &[u8]) -> PyResult<()> {
        self.put(opcode, &[data.len() as u8])?;
        self.bytes.try_reserve(data.len())?;
        self.bytes.extend_from_slice(data);
        Ok(())
    }

    /// An instruction whose operand is a line of text.
    pub fn line(&mut self, opcode: u8, text: &[u8]) -> PyResult<()> {
        self.put(opcode, text).and_then(|()| self.op(b'\n'))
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
        self.bytes.try_reserve(data.len())?;
        self.bytes.extend_from_slice(data);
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
        self.frame_start = self.frame_start.map(|_| self.bytes.len());
        Ok(())
    }

    pub fn finish(&mut self) -> PyResult<()> {
        self.end_frame();
        self.flush()
    }

    /// Call between values: it ends a frame that is full.
    #[inline]
    pub fn boundary(&mut self) -> PyResult<()> {
        if self.frame_start.is_some_and(|start| self.bytes.len() - start >= FRAME_TARGET) {
            self.finish()
        } else {
            Ok(())
        }
    }
}
