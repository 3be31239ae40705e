//! Writes through a buffer.
//!
//! Invariant: bytes leave the buffer only once the raw stream has taken them, so a failed flush can be repeated.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::state::Buffered;
use crate::support::{close_wrapper, unsupported};

fn would_block(written: usize) -> Exc {
    exc::BlockingIOError.with_args((libc::EAGAIN, "write could not complete without blocking", written))
}

impl Buffered {
    /// Hands all the unwritten bytes to the raw stream.
    #[inline]
    pub(super) fn write_out(&self) -> PyResult<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let bytes = Buffer::of_bytes(&Bytes::new(&self.unwritten.bytes()));
        let mut written = 0;
        let outcome = self.write_while(&bytes, &mut written, 0);
        self.unwritten.recycle()?;
        self.unwritten.extend(&bytes[written..])?;
        if outcome? { Ok(()) } else { Err(would_block(0)) }
    }

    /// Writes until at most `spare` bytes are left. Returns false if the raw stream would block first.
    fn write_while(&self, bytes: &Buffer, written: &mut usize, spare: usize) -> PyResult<bool> {
        while bytes.len() - *written > spare {
            let Some(count) = self.raw_write(bytes, *written)? else { return Ok(false) };
            *written += count;
            // A signal can cut a write short, and its handler has to run before the next one blocks.
            interpreter().check_signals()?;
        }
        Ok(true)
    }

    /// Moves the raw stream back over what was read ahead.
    #[inline]
    fn rewind(&self) -> PyResult<()> {
        if self.chunk.is_some() {
            if self.unread() > 0 {
                self.raw_seek(-(self.unread() as i64), libc::SEEK_CUR)?;
            }
            self.drop_chunk();
        }
        Ok(())
    }

    #[inline]
    pub fn write(&self, this: &Obj, bytes: &Buffer) -> PyResult<usize> {
        let _turn = self.take_turn(this)?;
        if self.is_closed()? {
            return Err(value_error!("write to closed file"));
        }
        self.rewind()?;
        let size = self.size.get();
        let mut written = 0;
        if self.unwritten.len() + bytes.len() > size || bytes.len() == size {
            let unblocked = match self.write_out() {
                Err(error) if error.matches(&exc::BlockingIOError) => false,
                outcome => outcome.and_then(|()| self.write_while(bytes, &mut written, size - 1))?,
            };
            let end = written + size.saturating_sub(self.unwritten.len());
            if !unblocked && end < bytes.len() {
                self.unwritten.extend(&bytes[written..end])?;
                return Err(would_block(end));
            }
        }
        self.unwritten.extend(&bytes[written..]).map(|()| bytes.len())
    }

    pub fn flush(&self, this: &Obj) -> PyResult<()> {
        let _turn = self.begin(this, "flush of")?;
        self.write_out().and_then(|()| self.rewind())
    }

    pub fn truncate(&self, this: &Obj, size: Option<&Obj>, writable: bool) -> PyResult<Obj> {
        let _turn = self.begin(this, "truncate of")?;
        if !writable {
            return unsupported("truncate");
        }
        self.write_out().and_then(|()| self.rewind())?;
        self.forget_position();
        self.raw()?.call_method(name!("truncate"), &[size.into_obj()])
    }

    pub fn close(&self, this: &Obj) -> PyResult<Obj> {
        let turn = self.take_turn(this)?;
        if self.is_closed()? {
            return Ok(none());
        }
        let raw = self.raw()?;
        let closed = turn.lend(|| close_wrapper(this, &raw, self.finalizing.get()));
        self.discard().and(closed)
    }
}
