//! `TextIOWrapper`: its state, its methods, and writing.
//!
//! Invariant: encoded bytes wait here until there is a chunk of them, and go to the buffer before it is used for
//! anything else. No borrow of the state lasts across a call, as any call can come back to this stream.

use std::cell::Cell;

use krait_builtins_text::CStr;
use krait_builtins_text::codecs::encode_with;
use krait_object::native::strict_bool;
use krait_object::prelude::*;
use krait_object::types::ByteStore;
use krait_text::search;

use super::setup::{Encoder, Settings, parse_newline, resolve_encoding};
use super::{Newline, NewlineDecoder};
use crate::base::TextIOBase;
use crate::buffered;
use crate::support::{
    Inner, Size, call_retrying, cannot_pickle, close_wrapper, closed_file, describe_attribute, enter_repr, unsupported,
};

/// Reads and writes text through a binary stream:
/// TextIOWrapper(buffer, encoding=None, errors=None, newline=None, line_buffering=False, write_through=False).
#[py_class("_io.TextIOWrapper", subclassable, base = TextIOBase)]
#[derive(Default)]
pub struct TextIOWrapper {
    base: TextIOBase,
    pub(super) inner: Inner,
    pub(super) encoding: Field<Option<Ref<Str>>>,
    pub(super) errors: Field<Option<Ref<Str>>>,
    /// Each is there only if the buffer can be used in its direction.
    pub(super) encoder: Field<Option<Encoder>>,
    pub(super) decoder: Field<Option<Ref<NewlineDecoder>>>,
    pub(super) unwritten: ByteStore,
    /// The text of the last chunk, and how much of it has been handed out.
    pub(super) decoded: Field<Option<Ref<Str>>>,
    pub(super) taken: Cell<usize>,
    pub(super) snapshot: Field<Option<Ref<Bytes>>>,
    pub(super) snapshot_flags: Cell<u64>,
    pub(super) chunk_size: Cell<usize>,
    pub(super) newline: Cell<Newline>,
    pub(super) line_buffering: Cell<bool>,
    pub(super) write_through: Cell<bool>,
    pub(super) seekable: Cell<bool>,
    /// Snapshots are being kept, so `tell` works. Iteration turns that off.
    pub(super) telling: Cell<bool>,
    pub(super) has_read1: Cell<bool>,
    finalizing: Cell<bool>,
}

fn text_of(name: Option<CStr<'_>>) -> Option<&str> {
    name.map(|name| name.0)
}

impl TextIOWrapper {
    #[inline]
    pub(super) fn stream(&self) -> PyResult<Obj> {
        self.inner.get("underlying buffer")
    }

    #[inline]
    pub(super) fn open_stream(&self) -> PyResult<Obj> {
        let buffer = self.stream()?;
        let closed = match buffered::state_of(&buffer) {
            Some(state) => state.is_closed(),
            None => buffer.get_attr(name!("closed"))?.is_true(),
        };
        if closed? { closed_file() } else { Ok(buffer) }
    }

    fn forward(&self, method: &Ref<Str>) -> PyResult<Obj> {
        self.stream()?.call_method(method, &[])
    }

    /// Hands the encoded bytes to the buffer.
    #[inline]
    pub(super) fn write_out(&self) -> PyResult<()> {
        if self.unwritten.is_empty() {
            return Ok(());
        }
        let bytes = Bytes::new(&self.unwritten.bytes());
        self.unwritten.recycle()?;
        self.send(bytes)
    }

    fn send(&self, bytes: Ref<Bytes>) -> PyResult<()> {
        call_retrying(&self.stream()?, name!("write"), &[bytes.into()]).map(drop)
    }

    fn encode(&self, encoder: Encoder, text: &Ref<Str>) -> PyResult<Ref<Bytes>> {
        match encoder {
            Encoder::Native(codec) => encode_with(codec, text, self.errors.get().unwrap_or_else(Str::empty).as_str()?),
            Encoder::Python(encoder) => encoder
                .call_method(name!("encode"), &[text.to_obj()])?
                .downcast()
                .map_err(|other| type_error!("encoder should return a bytes object, not '{}'", other.class().name())),
        }
    }

    /// Adds to the bytes that wait, unless there are enough to go by themselves.
    fn queue(&self, bytes: Ref<Bytes>) -> PyResult<()> {
        if bytes.len() < self.chunk_size.get() {
            return self.unwritten.extend(&bytes);
        }
        // Writing can run code that adds more.
        while !self.unwritten.is_empty() {
            self.write_out()?;
        }
        self.send(bytes)
    }
}

#[py_methods]
impl TextIOWrapper {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(
        &self,
        #[arg(named)] buffer: &Obj,
        #[arg(none)] encoding: Option<CStr<'_>>,
        #[arg(none)] errors: Option<CStr<'_>>,
        #[arg(none)] newline: Option<CStr<'_>>,
        #[arg(default = false)] line_buffering: bool,
        #[arg(default = false)] write_through: bool,
    ) -> PyResult<()> {
        let [encoding, errors, newline] = [encoding, errors, newline].map(text_of);
        self.initialize(buffer, Settings { encoding, errors, newline, line_buffering, write_through })
    }

    /// Flushes the stream and changes its settings. Those for decoding are fixed once it has been read.
    fn reconfigure(
        this: &Ref<Self>,
        #[arg(keyword, none)] encoding: Option<&str>,
        #[arg(none)] errors: Option<CStr<'_>>,
        newline: Option<&Obj>,
        #[arg(none)] line_buffering: Option<i64>,
        #[arg(none)] write_through: Option<i64>,
    ) -> PyResult<()> {
        let recodes = encoding.is_some() || errors.is_some() || newline.is_some();
        let newline = newline.map(|newline| (!newline.is_none()).then(|| newline.parse()).transpose()).transpose()?;
        if recodes && this.decoded.is_some() {
            return unsupported("It is not possible to set the encoding or newline of stream after the first read");
        }
        let newline = newline.map_or(Ok(this.newline.get()), parse_newline)?;
        this.as_obj().call_method(name!("flush"), &[])?;
        if recodes {
            let kept = |field: &Field<Option<Ref<Str>>>| field.get().unwrap_or_else(Str::empty);
            let errors = text_of(errors).or(encoding.and(Some("strict"))).map_or_else(|| kept(&this.errors), Str::new);
            let (buffer, encoding) = (this.stream()?, encoding.map_or_else(|| kept(&this.encoding), resolve_encoding));
            this.set_codec(&buffer, encoding, errors, newline)?;
            this.skip_mark_unless_at_start(&buffer)?;
        }
        this.line_buffering.set(line_buffering.map_or(this.line_buffering.get(), |value| value != 0));
        this.write_through.set(write_through.map_or(this.write_through.get(), |value| value != 0));
        Ok(())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        if !this.inner.is_detached() {
            this.stream()?;
        }
        let (stream, _guard) = (this.as_obj(), enter_repr(this.as_obj())?);
        let (name, mode) = (describe_attribute(stream, name!("name"))?, describe_attribute(stream, name!("mode"))?);
        Ok(format!("<{}{name}{mode} encoding={}>", stream.class().name(), this.encoding().into_obj().repr()?))
    }

    fn __getstate__(this: &Obj) -> PyResult<()> {
        cannot_pickle(this)
    }

    fn __next__(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        this.telling.set(false);
        let line = match this.as_obj().exact::<Self>() {
            Some(_) => this.read_line(usize::MAX)?,
            None => this
                .stream()
                .and_then(|_| this.as_obj().call_method(name!("readline"), &[]))?
                .downcast::<Str>()
                .map_err(|other| {
                    error!(OSError, "readline() should have returned a str object, not '{}'", other.class().name())
                })?,
        };
        if line.is_empty() {
            this.snapshot.set(None);
            this.telling.set(this.seekable.get());
            return Ok(None);
        }
        Ok(Some(line.into()))
    }

    /// Writes a string, and returns its length.
    #[inline]
    pub fn write(&self, text: &Ref<Str>) -> PyResult<usize> {
        let buffer = self.open_stream()?;
        let Some(encoder) = self.encoder.get() else { return unsupported("not writable") };
        let output = self.newline.get().for_output(text)?;
        match (output.as_ascii(), encoder) {
            (Some(ascii), Encoder::Native(_)) if ascii.len() < self.chunk_size.get() => {
                self.unwritten.extend(ascii.as_bytes())
            }
            (_, encoder) => self.queue(self.encode(encoder, &output)?),
        }?;
        let ends_line = self.line_buffering.get() && search::find_either(text.text(), b'\n', b'\r').is_some();
        if ends_line || self.write_through.get() || self.unwritten.len() >= self.chunk_size.get() {
            self.write_out()?;
        }
        if ends_line {
            buffer.call_method(name!("flush"), &[])?;
        }
        if let Some(decoder) = self.decoder.get() {
            // Without snapshots the stream is a pair of pipes, and writing one leaves the other alone.
            if self.snapshot.is_some() {
                self.forget_input();
            }
            decoder.restart()?;
        }
        Ok(text.len())
    }

    /// Reads size characters, or as many as there are.
    fn read(&self, #[arg(default = Size::ALL)] size: Size) -> PyResult<Ref<Str>> {
        self.read_text(size.0.try_into().ok())
    }

    /// Reads one line, or at most size characters of it.
    fn readline(&self, #[arg(default = -1)] size: isize) -> PyResult<Ref<Str>> {
        self.read_line(Size(size).limit())
    }

    /// Writes out whatever is buffered.
    fn flush(&self) -> PyResult<Obj> {
        self.open_stream()?;
        self.telling.set(self.seekable.get());
        self.write_out()?;
        self.forward(name!("flush"))
    }

    /// Flushes and closes the stream, unless it is closed already.
    fn close(this: &Ref<Self>) -> PyResult<Obj> {
        if this.closed()?.is_true()? || this.inner.is_detached() {
            Ok(none())
        } else {
            close_wrapper(this.as_obj(), &this.stream()?, this.finalizing.get())
        }
    }

    /// Flushes the stream, gives up the buffer, and returns it.
    fn detach(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        this.stream()?;
        this.as_obj().call_method(name!("flush"), &[])?;
        this.stream().map(|_| this.inner.detach())
    }

    /// Moves to a position that tell gave, or with an offset of zero to the start (0) or the end (2).
    fn seek(this: &Ref<Self>, cookie: &Obj, #[arg(default = 0)] whence: i32) -> PyResult<Obj> {
        this.move_to(this.as_obj(), cookie, whence)
    }

    /// The present position, as a number that only seek can interpret.
    fn tell(this: &Ref<Self>) -> PyResult<Obj> {
        this.position(this.as_obj())
    }

    /// Sets the size of the stream in bytes, by default to the buffer's position.
    fn truncate(this: &Ref<Self>, #[arg(none)] pos: Option<&Obj>) -> PyResult<Obj> {
        this.stream()?;
        this.as_obj().call_method(name!("flush"), &[])?;
        this.stream()?.call_method(name!("truncate"), &[pos.into_obj()])
    }

    fn fileno(&self) -> PyResult<Obj> {
        self.forward(name!("fileno"))
    }

    fn seekable(&self) -> PyResult<Obj> {
        self.forward(name!("seekable"))
    }

    fn readable(&self) -> PyResult<Obj> {
        self.forward(name!("readable"))
    }

    fn writable(&self) -> PyResult<Obj> {
        self.forward(name!("writable"))
    }

    fn isatty(&self) -> PyResult<Obj> {
        self.forward(name!("isatty"))
    }

    #[py(getter)]
    fn buffer(&self) -> Option<Obj> {
        self.inner.peek()
    }

    #[py(getter)]
    fn name(&self) -> PyResult<Obj> {
        self.stream()?.get_attr(name!("name"))
    }

    #[py(getter)]
    fn closed(&self) -> PyResult<Obj> {
        self.stream()?.get_attr(name!("closed"))
    }

    #[py(getter)]
    fn encoding(&self) -> Option<Ref<Str>> {
        self.encoding.get()
    }

    #[py(getter)]
    fn errors(&self) -> Option<Ref<Str>> {
        self.errors.get()
    }

    #[py(getter)]
    fn newlines(&self) -> PyResult<Obj> {
        self.decoder.get().map_or(Ok(none()), |decoder| decoder.newlines())
    }

    #[py(getter)]
    fn line_buffering(&self) -> bool {
        self.line_buffering.get()
    }

    #[py(getter)]
    fn write_through(&self) -> bool {
        self.write_through.get()
    }

    #[py(getter, name = "_CHUNK_SIZE")]
    fn chunk_size(&self) -> PyResult<usize> {
        self.stream().map(|_| self.chunk_size.get())
    }

    #[py(setter, name = "_CHUNK_SIZE")]
    fn set_chunk_size(&self, size: Option<&Obj>) -> PyResult<()> {
        self.stream()?;
        let size = size
            .ok_or_else(|| {
                error!(AttributeError, "attribute '_CHUNK_SIZE' of '_io.TextIOWrapper' objects cannot be deleted")
            })?
            .to_size(&exc::ValueError)?;
        if size <= 0 {
            return Err(value_error!("a strictly positive integer is required"));
        }
        self.chunk_size.set(size as usize);
        Ok(())
    }

    #[py(getter)]
    fn _finalizing(&self) -> bool {
        self.finalizing.get()
    }

    #[py(setter, name = "_finalizing")]
    fn set_finalizing(&self, value: Option<&Obj>) -> PyResult<()> {
        strict_bool(value).map(|value| self.finalizing.set(value))
    }
}
