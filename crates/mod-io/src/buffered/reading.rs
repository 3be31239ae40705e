//! Reads through a buffer.
//!
//! Invariant: no raw read is made once a request can be met, as it might block for good.

use krait_object::prelude::*;
use krait_object::types::BufferMut;

use super::state::Buffered;
use crate::support::{Size, bytes_or_none, concatenate, line_len, read_to_end};

impl Buffered {
    /// Hands out as many of the bytes read ahead as `count` says, given them all.
    #[inline]
    fn take<R>(&self, count: impl FnOnce(&[u8]) -> Option<usize>, consume: impl FnOnce(&[u8]) -> R) -> Option<R> {
        let chunk = self.chunk.get();
        let ahead = chunk.as_ref().map_or(&[][..], |chunk| &chunk[self.taken.get()..]);
        let bytes = &ahead[..count(ahead)?.min(ahead.len())];
        self.taken.set(self.taken.get() + bytes.len());
        Some(consume(bytes))
    }

    fn take_up_to(&self, limit: usize) -> Ref<Bytes> {
        self.take(|_| Some(limit), Bytes::new).unwrap_or_else(|| Bytes::new(b""))
    }

    /// Reads ahead, when nothing is left from before. Returns how much came, or `None` if reading would block.
    fn refill(&self) -> PyResult<Option<usize>> {
        self.prepare_raw_read()?;
        let chunk = self.raw_read(self.size.get())?;
        self.drop_chunk();
        self.chunk.set(chunk.clone());
        Ok(chunk.map(|chunk| chunk.len()))
    }

    fn prepare_raw_read(&self) -> PyResult<()> {
        self.drop_chunk();
        self.write_out()
    }

    #[inline]
    pub fn read(&self, this: &Obj, size: Size) -> PyResult<Option<Ref<Bytes>>> {
        if size.0 < -1 {
            return self.raw().and_then(|_| Err(value_error!("read length must be non-negative or -1")));
        }
        let _turn = self.begin(this, "read of")?;
        let Ok(mut wanted) = usize::try_from(size.0) else { return self.read_all() };
        if let Some(bytes) = self.take(|ahead| (wanted <= ahead.len()).then_some(wanted), Bytes::new) {
            return Ok(Some(bytes));
        }
        let mut pieces = Vec::new();
        while wanted > 0 {
            let piece = match wanted - wanted % self.size.get() {
                _ if self.unread() > 0 => Some(self.take_up_to(wanted)),
                0 => self.refill()?.map(|_| self.take_up_to(wanted)),
                whole_blocks => self.prepare_raw_read().and_then(|()| self.raw_read(whole_blocks))?,
            };
            match piece {
                None if pieces.is_empty() => return Ok(None),
                Some(piece) if !piece.is_empty() => {
                    wanted -= piece.len();
                    pieces.push(piece);
                }
                _ => break,
            }
        }
        concatenate(&pieces).map(Some)
    }

    fn read_all(&self) -> PyResult<Option<Ref<Bytes>>> {
        let mut pieces = Vec::from_iter((self.unread() > 0).then(|| self.take_up_to(usize::MAX)));
        self.prepare_raw_read()?;
        self.forget_position();
        let raw = self.raw()?;
        let Some(read_all) = raw.find_attr(name!("readall"))? else {
            return read_to_end(pieces, |_| bytes_or_none(raw.call_method(name!("read"), &[])?, "read"));
        };
        pieces.extend(bytes_or_none(read_all.call(&[])?, "readall")?);
        (!pieces.is_empty()).then(|| concatenate(&pieces)).transpose()
    }

    pub fn read1(&self, this: &Obj, size: isize) -> PyResult<Ref<Bytes>> {
        let _turn = self.begin(this, "read of")?;
        let size = size.try_into().unwrap_or(self.size.get());
        if size == 0 || self.unread() > 0 {
            return Ok(self.take_up_to(size));
        }
        self.prepare_raw_read()?;
        Ok(self.raw_read(size)?.unwrap_or_else(|| Bytes::new(b"")))
    }

    pub fn peek(&self, this: &Obj) -> PyResult<Ref<Bytes>> {
        let _turn = self.begin(this, "peek of")?;
        if self.unread() == 0 {
            self.refill()?;
        }
        Ok(match (self.chunk.get(), self.taken.get()) {
            (Some(chunk), 0) => chunk,
            (Some(chunk), taken) => Bytes::new(&chunk[taken..]),
            (None, _) => Bytes::new(b""),
        })
    }

    /// Fills `room`; if `once`, with at most one raw read.
    pub fn read_into(&self, this: &Obj, room: &BufferMut, once: bool) -> PyResult<Option<usize>> {
        let _turn = self.begin(this, "readinto of")?;
        let copy_to =
            |start: usize| self.take(|_| Some(room.len() - start), |bytes| (room.write(start, bytes), bytes.len()).1);
        let mut filled = copy_to(0).unwrap_or(0);
        while filled < room.len() {
            let count = match room.len() - filled > self.size.get() {
                true => self.prepare_raw_read().and_then(|()| self.raw_read_into(room, filled))?,
                false if once && filled > 0 => break,
                false => self.refill()?.and_then(|_| copy_to(filled)),
            };
            match count {
                None if filled == 0 => return Ok(None),
                None | Some(0) => break,
                Some(count) => filled += count,
            }
            if once {
                break;
            }
        }
        Ok(Some(filled))
    }

    #[inline]
    pub fn read_line(&self, this: &Obj, limit: usize) -> PyResult<Ref<Bytes>> {
        let _turn = self.begin(this, "readline of")?;
        let line_end = |ahead: &[u8], limit: usize| {
            line_len(&ahead[..limit.min(ahead.len())]).or((limit <= ahead.len()).then_some(limit))
        };
        let (mut pieces, mut limit) = (Vec::new(), limit);
        loop {
            match self.take(|ahead| line_end(ahead, limit), Bytes::new) {
                Some(line) if pieces.is_empty() => return Ok(line),
                Some(end) => break pieces.push(end),
                None => limit -= self.unread(),
            }
            pieces.push(self.take_up_to(usize::MAX));
            if self.refill()?.unwrap_or(0) == 0 {
                break;
            }
        }
        concatenate(&pieces)
    }
}
