//! `tell` and `seek` on a `TextIOWrapper`.
//!
//! Invariant: a position is a cookie that says how to rebuild the decoder. Where the decoder has no state, which is
//! nearly everywhere, the cookie is just the offset in bytes.

use krait_numeric::{IBig, UBig};
use krait_object::prelude::*;

use super::{NewlineDecoder, TextIOWrapper};
use crate::support::unsupported;

#[derive(Clone, Copy, Default)]
struct Cookie {
    /// An offset at which the decoder had no bytes waiting, and the rest of its state there.
    start: u64,
    flags: u32,
    /// How many bytes to decode from there, and how many of the characters to pass over.
    bytes: u32,
    chars: u32,
    /// The decoder has to be told that those bytes are the last.
    is_final: bool,
}

impl Cookie {
    fn pack(self) -> Obj {
        let rest = [self.flags, self.bytes, self.chars, self.is_final.into()];
        let rest = rest.into_iter().rfold(0, |packed, field| packed << 32 | u128::from(field));
        Obj::big_int((UBig::from(rest) << 64 | UBig::from(self.start)).into())
    }

    fn unpack(cookie: IBig) -> PyResult<Self> {
        let too_big = |_| error!(OverflowError, "int too big to convert");
        let rest = u128::try_from(&cookie >> 64).map_err(too_big)?;
        let [flags, bytes, chars, is_final] = [0, 32, 64, 96].map(|shift| (rest >> shift) as u32);
        Ok(Self { start: cookie & u64::MAX, flags, bytes, chars, is_final: is_final != 0 })
    }

    fn is_at_start(self) -> bool {
        self.start == 0 && self.flags == 0
    }

    fn restore(self, decoder: &NewlineDecoder) -> PyResult<()> {
        if self.is_at_start() { decoder.restart() } else { decoder.restore(self.flags.into()) }
    }
}

/// Feeds a decoder, and returns how many characters came out.
fn feed(decoder: &NewlineDecoder, input: &[u8], is_final: bool) -> PyResult<usize> {
    Ok(decoder.decode(Bytes::new(input).as_obj(), is_final)?.len())
}

/// The decoder's flags, if it has no bytes waiting.
fn settled_flags(decoder: &NewlineDecoder) -> PyResult<Option<u32>> {
    let (undecoded, flags) = decoder.state()?;
    Ok(undecoded.is_empty().then_some(flags as u32))
}

/// The cookie for the point `chars` characters into `input`, which `origin` leads to. This changes the decoder.
fn locate(
    decoder: &NewlineDecoder,
    origin: Cookie,
    input: &[u8],
    chars: usize,
    total_chars: usize,
) -> PyResult<Cookie> {
    // Guess from the average size of a character, and step back in growing strides to a settled point not past it.
    let (mut offset, mut stride) = (input.len().min(input.len() * chars / total_chars.max(1)), 1);
    let (mut flags, mut remaining) = loop {
        origin.restore(decoder)?;
        if offset == 0 {
            break (origin.flags, chars);
        }
        if let Some(remaining) = chars.checked_sub(feed(decoder, &input[..offset], false)?)
            && let Some(flags) = settled_flags(decoder)?
        {
            break (flags, remaining);
        }
        (offset, stride) = (offset.saturating_sub(stride), stride * 2);
    };
    // Then go on a byte at a time, moving the start up to each settled point.
    let (mut end, mut decoded, mut is_final) = (offset, 0, false);
    while decoded < remaining {
        if is_final {
            return Err(error!(OSError, "can't reconstruct logical file position"));
        }
        let byte = input.get(end..=end).unwrap_or_default();
        (end, is_final) = (end + byte.len(), byte.is_empty());
        decoded += feed(decoder, byte, is_final)?;
        if let Some(settled) = settled_flags(decoder)?.filter(|_| decoded <= remaining && !is_final) {
            (offset, flags, remaining, decoded) = (end, settled, remaining - decoded, 0);
        }
    }
    let start = origin.start.wrapping_add(offset as u64);
    Ok(Cookie { start, flags, bytes: (end - offset) as u32, chars: remaining as u32, is_final })
}

impl TextIOWrapper {
    fn seekable_stream(&self) -> PyResult<Obj> {
        let buffer = self.open_stream()?;
        if self.seekable.get() { Ok(buffer) } else { unsupported("underlying stream is not seekable") }
    }

    pub(super) fn position(&self, this: &Obj) -> PyResult<Obj> {
        let buffer = self.seekable_stream()?;
        if !self.telling.get() {
            return Err(error!(OSError, "telling position disabled by next() call"));
        }
        self.write_out()?;
        this.call_method(name!("flush"), &[])?;
        let end = buffer.call_method(name!("tell"), &[])?;
        let Some((decoder, input)) = self.decoder.get().zip(self.snapshot.get()) else { return Ok(end) };
        let start = end.parse::<u64>()?.wrapping_sub(input.len() as u64);
        let origin = Cookie { start, flags: self.snapshot_flags.get() as u32, ..Cookie::default() };
        if self.taken.get() == 0 {
            return Ok(origin.pack());
        }
        let state = decoder.getstate()?.into_obj();
        let cookie =
            locate(&decoder, origin, &input, self.taken.get(), self.decoded.get().map_or(0, |text| text.len()));
        decoder.setstate(&state).and(cookie).map(Cookie::pack)
    }

    pub(super) fn move_to(&self, this: &Obj, target: &Obj, whence: i32) -> PyResult<Obj> {
        let buffer = self.seekable_stream()?;
        let target = match whence {
            libc::SEEK_SET => target.clone(),
            libc::SEEK_CUR if target.equals(&Obj::int(0))? => this.call_method(name!("tell"), &[])?,
            libc::SEEK_END if target.equals(&Obj::int(0))? => return self.move_to_end(this, &buffer),
            libc::SEEK_CUR => return unsupported("can't do nonzero cur-relative seeks"),
            libc::SEEK_END => return unsupported("can't do nonzero end-relative seeks"),
            _ => return Err(value_error!("invalid whence ({whence}, should be 0, 1 or 2)")),
        };
        if target.compare(&Obj::int(0), CompareOp::Lt)? {
            return Err(value_error!("negative seek position {}", target.repr()?));
        }
        this.call_method(name!("flush"), &[])?;
        let cookie = Cookie::unpack(Int::class().as_obj().call1(&target)?.parse()?)?;
        buffer.call_method(name!("seek"), &[cookie.start.into_obj()])?;
        self.forget_input();
        self.decoder.get().map_or(Ok(()), |decoder| cookie.restore(&decoder))?;
        if cookie.chars == 0 {
            self.set_snapshot(cookie.flags.into(), Bytes::new(b""));
        } else {
            self.replay(&buffer, cookie)?;
        }
        self.restart_encoder(cookie.is_at_start()).map(|()| target)
    }

    /// Decodes the bytes that a cookie names, and passes over its characters.
    fn replay(&self, buffer: &Obj, cookie: Cookie) -> PyResult<()> {
        let input =
            buffer.call_method(name!("read"), &[cookie.bytes.into_obj()])?.downcast::<Bytes>().map_err(|other| {
                type_error!("underlying read() should have returned a bytes object, not '{}'", other.class().name())
            })?;
        let text = self.decoder()?.decode(input.as_obj(), cookie.is_final)?;
        if text.len() < cookie.chars as usize {
            return Err(error!(OSError, "can't restore logical file position"));
        }
        self.set_snapshot(cookie.flags.into(), input);
        self.set_decoded(Some(text));
        self.taken.set(cookie.chars as usize);
        Ok(())
    }

    fn move_to_end(&self, this: &Obj, buffer: &Obj) -> PyResult<Obj> {
        this.call_method(name!("flush"), &[])?;
        self.forget_input();
        self.decoder.get().map_or(Ok(()), |decoder| decoder.restart())?;
        let end = buffer.call_method(name!("seek"), &[Obj::int(0), Obj::int(2)])?;
        self.restart_encoder(end.equals(&Obj::int(0))?).map(|()| end)
    }
}
