//! Turns a stream's bytes into text, a piece at a time.
//!
//! Invariant: the state is the bytes not yet decoded and a number. With universal newlines, the number's lowest bit
//! says whether a carriage return is held back.

use std::cell::Cell;

use krait_builtins_text::codecs::decode_with;
use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::codec::Codec;

use super::newline::{Newline, NewlineTracker};

#[derive(Clone, Trace)]
pub enum Source {
    /// The input is text already.
    Text,
    /// A codec whose only state is the start of a character, with its error handler.
    Native(Codec, Ref<Str>),
    Python(Obj),
}

/// Wraps an incremental decoder, or None, to recognise all three kinds of line break and turn them into \n if asked:
/// IncrementalNewlineDecoder(decoder, translate, errors='strict').
#[py_class("_io.IncrementalNewlineDecoder", subclassable)]
#[derive(Default)]
pub struct NewlineDecoder {
    source: Field<Option<Source>>,
    undecoded: Field<Option<Ref<Bytes>>>,
    /// Without this, the decoder leaves line breaks alone.
    universal: Cell<bool>,
    tracker: NewlineTracker,
}

fn as_text(decoded: Obj) -> PyResult<Ref<Str>> {
    decoded
        .downcast()
        .map_err(|other| type_error!("decoder should return a string result, not '{}'", other.class().name()))
}

impl NewlineDecoder {
    pub fn new(source: Source, newline: Newline) -> Ref<Self> {
        let decoder = Ref::new(Self::default());
        decoder.configure(source, newline);
        decoder
    }

    fn configure(&self, source: Source, newline: Newline) {
        self.universal.set(newline.is_universal());
        self.tracker.translates.set(newline == Newline::Translated);
        self.tracker.reset();
        self.source.set(Some(source));
    }

    fn source(&self) -> PyResult<Source> {
        self.source.get().ok_or_else(|| value_error!("IncrementalNewlineDecoder.__init__() not called"))
    }

    fn decode_natively(&self, codec: Codec, errors: &str, input: &[u8], is_final: bool) -> PyResult<Ref<Str>> {
        let joined = self.undecoded.get().map(|start| [&start, input].concat());
        let input = joined.as_deref().unwrap_or(input);
        let (text, consumed) = decode_with(codec, input, errors, is_final)?;
        self.undecoded.set((consumed < input.len()).then(|| Bytes::new(&input[consumed..])));
        Ok(text)
    }

    /// What `getstate` returns, checked.
    pub fn state(&self) -> PyResult<(Ref<Bytes>, u64)> {
        let (undecoded, flags) = self.getstate()?;
        let refuse = |other: Obj| {
            type_error!(
                "illegal decoder state: the first item should be a bytes object, not '{}'",
                other.class().name()
            )
        };
        Ok((undecoded.downcast().map_err(refuse)?, flags))
    }

    /// Returns to a state in which no bytes are waiting.
    pub fn restore(&self, flags: u64) -> PyResult<()> {
        self.setstate(&(Bytes::new(b""), flags).into_obj())
    }

    /// Returns to the state at the start of a stream, as is needed after each write.
    #[inline]
    pub fn restart(&self) -> PyResult<()> {
        self.reset().map(drop)
    }
}

#[py_methods]
impl NewlineDecoder {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __init__(&self, #[arg(named)] decoder: Obj, translate: bool, _errors: Option<&Obj>) {
        let source = if decoder.is_none() { Source::Text } else { Source::Python(decoder) };
        self.configure(source, if translate { Newline::Translated } else { Newline::Any });
    }

    /// The text for the next piece of input.
    pub fn decode(&self, #[arg(named)] input: &Obj, #[arg(default = false)] r#final: bool) -> PyResult<Ref<Str>> {
        let text = match self.source()? {
            Source::Text => as_text(input.clone()),
            Source::Native(codec, errors) => {
                self.decode_natively(codec, errors.as_str()?, &Buffer::of(input)?, r#final)
            }
            Source::Python(decoder) => {
                as_text(decoder.call_method(name!("decode"), &[input.clone(), r#final.into_obj()])?)
            }
        }?;
        if self.universal.get() { self.tracker.process(text, r#final) } else { Ok(text) }
    }

    /// The bytes not yet decoded, and a number that stands for the rest of the state.
    pub fn getstate(&self) -> PyResult<(Obj, u64)> {
        let (undecoded, flags) = match self.source()? {
            Source::Python(decoder) => {
                match decoder.call_method(name!("getstate"), &[])?.cast::<Tuple>().map(|state| state.as_slice()) {
                    Some([undecoded, flags]) => (undecoded.clone(), flags.parse()?),
                    _ => return Err(type_error!("illegal decoder state")),
                }
            }
            _ => (self.undecoded.get().unwrap_or_else(|| Bytes::new(b"")).into(), 0),
        };
        Ok((undecoded, if self.universal.get() { flags << 1 | u64::from(self.tracker.holds_cr.get()) } else { flags }))
    }

    /// Returns to a state that getstate gave.
    pub fn setstate(&self, state: &Obj) -> PyResult<()> {
        let source = self.source()?;
        let state = state.cast::<Tuple>().ok_or_else(|| type_error!("state argument must be a tuple"))?;
        let [undecoded, flags] = state.as_slice() else {
            return Err(type_error!("setstate(): illegal state argument"));
        };
        let flags: u64 = flags.parse()?;
        self.tracker.holds_cr.set(self.universal.get() && flags & 1 != 0);
        match source {
            Source::Python(decoder) => {
                decoder.call_method(
                    name!("setstate"),
                    &[(undecoded, flags >> u8::from(self.universal.get())).into_obj()],
                )?;
            }
            Source::Native(..) => {
                self.undecoded.set(undecoded.cast::<Bytes>().filter(|bytes| !bytes.is_empty()).cloned())
            }
            Source::Text => {}
        }
        Ok(())
    }

    /// Returns to the state at the start of a stream.
    fn reset(&self) -> PyResult<Obj> {
        self.tracker.reset();
        self.undecoded.set(None);
        if let Source::Python(decoder) = self.source()? { decoder.call_method(name!("reset"), &[]) } else { Ok(none()) }
    }

    /// The kinds of line break seen so far.
    #[py(getter)]
    pub fn newlines(&self) -> PyResult<Obj> {
        self.source().map(|_| self.tracker.seen())
    }
}
