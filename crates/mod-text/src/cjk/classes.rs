//! A codec, and the bases of its incremental and stream classes.
//!
//! Invariant: a subclass names its codec in a class attribute, which is read when an instance is made.

use krait_object::prelude::*;
use krait_object::types::Buffer;

use super::iso2022::State;
use super::scheme::{Coder, Scheme};

#[py_class("_multibytecodec.MultibyteCodec")]
pub struct Codec {
    pub name: Ref<Str>,
    pub scheme: Scheme,
}

#[py_methods]
impl Codec {
    /// The bytes for a string, and its length.
    fn encode(
        &self,
        #[arg(named)] input: &Obj,
        #[arg(none)] errors: Option<&Ref<Str>>,
    ) -> PyResult<(Ref<Bytes>, usize)> {
        let text = input.str()?;
        Ok((Coder::new(&self.name, self.scheme, errors).encode(&text, true)?, text.len()))
    }

    /// The string for some bytes, and their number.
    fn decode(
        &self,
        #[arg(named)] input: Buffer,
        #[arg(none)] errors: Option<&Ref<Str>>,
    ) -> PyResult<(TextBuf, usize)> {
        Ok((Coder::new(&self.name, self.scheme, errors).decode(&input, true)?, input.len()))
    }
}

fn coder_for(class: &Type, errors: Option<&Ref<Str>>) -> PyResult<Coder> {
    let codec = class.as_obj().get_attr(name!("codec"))?;
    let codec = codec.cast::<Codec>().ok_or_else(|| type_error!("codec is unexpected type"))?;
    Ok(Coder::new(&codec.name, codec.scheme, errors))
}

fn pack(State { sets: [normal, shift, single], shifted }: State) -> u32 {
    u32::from_le_bytes([shifted.into(), normal, shift, single])
}

fn unpack(state: u32) -> State {
    let [shifted, sets @ ..] = state.to_le_bytes();
    State { sets, shifted: shifted != 0 }
}

/// Defines a class around a coder, with what all four have in common.
macro_rules! coder_class {
    ($class:ident $name:literal $(with $stream:ident)? { $($methods:tt)* }) => {
        #[py_class($name, subclassable)]
        pub struct $class {
            coder: Coder,
            $($stream: Obj,)?
        }

        #[py_methods]
        impl $class {
            fn __new__(class: &Type, #[arg(named)] $($stream: Obj,)? errors: Option<&Ref<Str>>) -> PyResult<Ref<Self>> {
                Ref::new_of(class, Self { coder: coder_for(class, errors)?, $($stream,)? })
            }

            /// Keeps the Python base class from initialising the instance again.
            fn __init__(&self, _args: Args<'_>) {}

            /// The name of the error handler.
            #[py(getter)]
            fn errors(&self) -> Ref<Str> {
                self.coder.errors.get()
            }

            #[py(setter)]
            fn set_errors(&self, errors: Option<&Obj>) -> PyResult<()> {
                let errors = errors.ok_or_else(|| error!(AttributeError, "cannot delete attribute"))?;
                self.coder.errors.set(errors.cast().cloned().ok_or_else(|| type_error!("errors must be a string"))?);
                Ok(())
            }

            $(
                #[py(getter)]
                fn $stream(&self) -> &Obj {
                    &self.$stream
                }
            )?

            $($methods)*
        }
    };
}

coder_class!(IncrementalEncoder "_multibytecodec.MultibyteIncrementalEncoder" {
    /// The bytes for the next piece of text.
    fn encode(&self, #[arg(named)] input: &Obj, #[arg(default = false)] r#final: bool) -> PyResult<Ref<Bytes>> {
        self.coder.encode(&input.str()?, r#final)
    }

    /// The state, as a number.
    fn getstate(&self) -> u64 {
        u64::from(self.coder.waiting_char.get().unwrap_or(0)) << 32 | u64::from(pack(self.coder.state.get()))
    }

    /// Returns to a state that getstate gave.
    fn setstate(&self, state: u64) {
        self.coder.waiting_char.set(Some((state >> 32) as u32).filter(|c| (1..=krait_text::MAX_CHAR).contains(c)));
        self.coder.state.set(unpack(state as u32));
    }

    /// Returns to the first state.
    fn reset(&self) {
        self.coder.reset();
    }
});

coder_class!(IncrementalDecoder "_multibytecodec.MultibyteIncrementalDecoder" {
    /// The text for the next piece of bytes.
    fn decode(&self, #[arg(named)] input: Buffer, #[arg(default = false)] r#final: bool) -> PyResult<TextBuf> {
        self.coder.decode(&input, r#final)
    }

    /// The bytes not yet decoded, and a number for the rest of the state.
    fn getstate(&self) -> (Ref<Bytes>, u32) {
        (Bytes::new(&self.coder.waiting_bytes.get()), pack(self.coder.state.get()))
    }

    /// Returns to a state that getstate gave.
    fn setstate(&self, state: &Tuple) -> PyResult<()> {
        let [bytes, number] = state.as_slice() else { return Err(type_error!("setstate(): illegal state argument")) };
        let (bytes, number) = (bytes.parse::<&Bytes>()?, number.parse()?);
        self.coder.waiting_bytes.set(bytes.to_vec());
        self.coder.state.set(unpack(number));
        Ok(())
    }

    /// Returns to the first state.
    fn reset(&self) {
        self.coder.reset();
    }
});

impl StreamReader {
    /// Decodes what a method of the stream returns, going on until that gives some text.
    fn read_with(&self, method: &Ref<Str>, size: Option<isize>) -> PyResult<TextBuf> {
        let mut size = size.filter(|&size| size >= 0);
        loop {
            let bytes = self.stream.call_method(method, size.map(isize::into_obj).as_slice())?.downcast::<Bytes>();
            let bytes = bytes.map_err(|other| {
                type_error!("stream function returned a non-bytes object ({})", other.class().name())
            })?;
            let is_final = size.is_none() || (bytes.is_empty() && size != Some(0));
            let text = self.coder.decode(&bytes, is_final)?;
            if is_final || bytes.is_empty() || !text.is_empty() {
                return Ok(text);
            }
            size = Some(1);
        }
    }
}

coder_class!(StreamReader "_multibytecodec.MultibyteStreamReader" with stream {
    /// The text for about size bytes, or for all that are left.
    fn read(&self, #[arg(none)] sizeobj: Option<isize>) -> PyResult<TextBuf> {
        self.read_with(name!("read"), sizeobj)
    }

    /// The text of the next line.
    fn readline(&self, #[arg(none)] sizeobj: Option<isize>) -> PyResult<TextBuf> {
        self.read_with(name!("readline"), sizeobj)
    }

    /// The lines that read would return.
    fn readlines(&self, #[arg(none)] sizehintobj: Option<isize>) -> PyResult<Obj> {
        self.read(sizehintobj)?.into_obj().call_method(name!("splitlines"), &[Obj::bool(true)])
    }

    /// Returns to the first state.
    fn reset(&self) {
        self.coder.reset();
    }
});

coder_class!(StreamWriter "_multibytecodec.MultibyteStreamWriter" with stream {
    /// Encodes and writes a string.
    fn write(&self, strobj: &Obj) -> PyResult<()> {
        self.stream.call_method(name!("write"), &[self.coder.encode(&strobj.str()?, false)?.into()]).map(drop)
    }

    /// Encodes and writes each string of a sequence.
    fn writelines(&self, lines: &Obj) -> PyResult<()> {
        lines.iterate()?.try_for_each(|line| self.write(&line?))
    }

    /// Writes out a character that is waiting for another to combine with.
    fn reset(&self) -> PyResult<()> {
        if self.coder.waiting_char.get().is_some() {
            self.stream.call_method(name!("write"), &[self.coder.encode(&Str::empty(), true)?.into()])?;
        }
        Ok(())
    }
});
