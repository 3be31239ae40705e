//! Reads text and lines from a `TextIOWrapper`.
//!
//! Invariant: while `telling`, the snapshot holds the decoder's state before the present decoded text, and the bytes
//! that the text came from.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::{Newline, NewlineDecoder, TextIOWrapper};
use crate::support::{call_retrying, unsupported};

impl TextIOWrapper {
    pub(super) fn decoder(&self) -> PyResult<Ref<NewlineDecoder>> {
        self.decoder.get().map_or_else(|| unsupported("not readable"), Ok)
    }

    pub(super) fn set_decoded(&self, text: Option<Ref<Str>>) {
        self.taken.set(0);
        self.decoded.set(text);
    }

    pub(super) fn forget_input(&self) {
        self.set_decoded(None);
        self.snapshot.set(None);
    }

    pub(super) fn set_snapshot(&self, flags: u64, input: Ref<Bytes>) {
        self.snapshot_flags.set(flags);
        self.snapshot.set(Some(input));
    }

    /// Hands out at most `limit` of the decoded characters.
    #[inline]
    fn take(&self, limit: usize) -> Ref<Str> {
        let Some(decoded) = self.decoded.get() else { return Str::empty() };
        let start = self.taken.get();
        let end = decoded.len().min(start.saturating_add(limit));
        self.taken.set(end);
        if end - start == decoded.len() { decoded } else { decoded.slice(start..end) }
    }

    /// Decodes another chunk of at least `size` bytes, if they are there, and says whether there may be more.
    fn decode_chunk(&self, size: usize) -> PyResult<bool> {
        let decoder = self.decoder()?;
        let state = self.telling.get().then(|| decoder.state()).transpose()?;
        let method = if self.has_read1.get() { name!("read1") } else { name!("read") };
        let input = call_retrying(&self.stream()?, method, &[size.max(self.chunk_size.get()).into_obj()])?;
        let bytes = Buffer::of(&input).map_err(|_| {
            type_error!(
                "underlying {method}() should have returned a bytes-like object, not '{}'",
                input.class().name()
            )
        })?;
        let text = decoder.decode(&input, bytes.is_empty())?;
        let more = !bytes.is_empty() || !text.is_empty();
        self.set_decoded(Some(text));
        if let Some((undecoded, flags)) = state {
            let whole = input.exact().filter(|_| undecoded.is_empty()).cloned();
            self.set_snapshot(flags, whole.unwrap_or_else(|| Bytes::new(&[undecoded.as_slice(), &bytes].concat())));
        }
        Ok(more)
    }

    pub(super) fn read_text(&self, limit: Option<usize>) -> PyResult<Ref<Str>> {
        let (buffer, decoder) = (self.open_stream()?, self.decoder()?);
        self.write_out()?;
        let Some(mut limit) = limit else {
            let input = buffer.call_method(name!("read"), &[])?;
            if input.is_none() {
                return Err(error!(BlockingIOError, "Read returned None."));
            }
            let rest = decoder.decode(&input, true)?;
            let start = self.take(usize::MAX);
            if self.snapshot.is_some() {
                self.forget_input();
            }
            return join(&[start, rest]);
        };
        let first = self.take(limit);
        limit -= first.len();
        if limit == 0 {
            return Ok(first);
        }
        let mut pieces = vec![first];
        while limit > 0 && self.decode_chunk(limit.min(1 << 20))? {
            let piece = self.take(limit);
            limit -= piece.len();
            pieces.push(piece);
        }
        join(&pieces)
    }

    /// The rest of the line, if it or the limit ends within the decoded text.
    #[inline]
    fn take_line(&self, limit: usize) -> Option<Ref<Str>> {
        let decoded = self.decoded.get()?;
        let ahead = decoded.text().slice(self.taken.get()..);
        let len = self.newline.get().line_len(ahead.slice(..limit.min(ahead.len())));
        let (start, len) = (self.taken.get(), len.or((limit <= ahead.len()).then_some(limit))?);
        self.taken.set(start + len);
        Some(if len == decoded.len() { decoded } else { decoded.slice(start..start + len) })
    }

    #[inline]
    pub(super) fn read_line(&self, limit: usize) -> PyResult<Ref<Str>> {
        self.open_stream()?;
        self.write_out()?;
        self.take_line(limit).map_or_else(|| self.read_line_across_chunks(limit), Ok)
    }

    fn read_line_across_chunks(&self, mut limit: usize) -> PyResult<Ref<Str>> {
        let mut pieces = Vec::new();
        loop {
            let piece = self.take(limit);
            limit -= piece.len();
            pieces.extend(Some(piece).filter(|piece| !piece.is_empty()));
            if !self.decode_chunk(0)? {
                self.forget_input();
                return join(&pieces);
            }
            let splits_break = self.newline.get() == Newline::CrLf
                && pieces.last().is_some_and(|piece| piece.text().iter().next_back() == Some(0x0D))
                && self.decoded.get().is_some_and(|decoded| decoded.text().get(0) == Some(0x0A));
            if let Some(end) = self.take_line(if splits_break { limit.min(1) } else { limit }) {
                pieces.push(end);
                return join(&pieces);
            }
        }
    }
}

fn join(pieces: &[Ref<Str>]) -> PyResult<Ref<Str>> {
    let mut filled = pieces.iter().filter(|piece| !piece.is_empty());
    match (filled.next(), filled.next()) {
        (Some(only), None) if only.as_obj().exact::<Str>().is_some() => Ok(only.clone()),
        _ => Str::join(None, pieces.iter().map(|piece| &**piece)),
    }
}
