//! Runs any of the East Asian encodings over a piece of input.
//!
//! Invariant: input that cannot be finished yet waits in the coder: the start of a sequence of bytes, or a code point
//! that the next one may combine with.

use std::cell::Cell;

use krait_builtins_text::codecs::Repairer;
use krait_object::prelude::*;
use krait_text::codec::Fault;

use super::iso2022::{self, State, Variant};
use super::table::{self, Table};

const ILLEGAL: &str = "illegal multibyte sequence";

/// The outcome of decoding at one position, with the number of bytes concerned.
pub enum Step {
    Took(usize),
    Illegal(usize),
    Incomplete,
}

#[derive(Clone, Copy)]
pub enum Scheme {
    Fixed(&'static Table),
    Switching(Variant),
    Hz,
}

impl Scheme {
    pub fn named(name: &str) -> Option<Self> {
        table::named(name)
            .map(Self::Fixed)
            .or(Variant::named(name).map(Self::Switching))
            .or((name == "hz").then_some(Self::Hz))
    }

    /// Whether the last code point of `text` has to wait for the next.
    fn ends_undecided(self, text: Text<'_>) -> bool {
        let table = match self {
            Self::Fixed(table) => Some(table),
            Self::Switching(variant) => variant.table_with_pairs(),
            Self::Hz => None,
        };
        let Some((table, last)) = table.zip(text.iter().next_back()) else { return false };
        let completes_pair = |before| matches!(table.key_for(before, Some(last)), Some((_, 2)));
        table.may_start_pair(last) && !text.iter().nth_back(1).is_some_and(completes_pair)
    }
}

/// An encoding at work in one direction.
#[derive(Trace)]
pub struct Coder {
    name: Ref<Str>,
    scheme: Scheme,
    pub errors: Field<Ref<Str>>,
    pub state: Cell<State>,
    pub waiting_char: Cell<Option<u32>>,
    pub waiting_bytes: Field<Vec<u8>>,
}

impl Coder {
    pub fn new(name: &Ref<Str>, scheme: Scheme, errors: Option<&Ref<Str>>) -> Self {
        let (state, waiting_char, waiting_bytes) = Default::default();
        Self {
            name: name.clone(),
            scheme,
            errors: Field::new(errors.unwrap_or(name!("strict")).clone()),
            state,
            waiting_char,
            waiting_bytes,
        }
    }

    pub fn reset(&self) {
        self.state.take();
        self.waiting_char.take();
        self.waiting_bytes.set(Vec::new());
    }

    /// Encodes a piece. If it is the last, the output returns to ASCII at its end.
    pub fn encode(&self, piece: &Ref<Str>, is_final: bool) -> PyResult<Ref<Bytes>> {
        let joined = self.waiting_char.get().map(|c| Str::join(None, [&*Str::from_char(c), &**piece].into_iter()));
        let whole = joined.transpose()?.unwrap_or_else(|| piece.clone());
        let waiting = whole.text().iter().next_back().filter(|_| !is_final && self.scheme.ends_undecided(whole.text()));
        let ready = if waiting.is_some() { whole.slice(0..whole.len() - 1) } else { whole };
        let (mut out, mut state, errors) = (Vec::new(), self.state.get(), self.errors.get());
        Repairer::named(self.name.as_str()?, errors.as_str()?).encode(
            &ready,
            &mut out,
            &mut |text, mut start, out| {
                loop {
                    if let Scheme::Fixed(table) = self.scheme {
                        start += krait_text::with_units!(text, units => table.encode_common(&units[start..], out));
                    }
                    let Some(c) = text.get(start) else { break };
                    let count = match self.scheme {
                        Scheme::Fixed(table) => table.encode(c, text.get(start + 1), out),
                        Scheme::Switching(variant) => variant.encode(&mut state, c, text.get(start + 1), out),
                        Scheme::Hz => iso2022::encode_hz(&mut state, c, out),
                    };
                    let Some(count) = count else { return Ok(Err(Fault { start, end: start + 1, reason: ILLEGAL })) };
                    start += count;
                }
                Ok(Ok(()))
            },
        )?;
        match self.scheme {
            Scheme::Switching(_) if is_final => Variant::finish(&mut state, &mut out),
            Scheme::Hz if is_final => iso2022::finish_hz(&mut state, &mut out),
            _ => {}
        }
        self.state.set(state);
        self.waiting_char.set(waiting);
        Ok(Bytes::new(&out))
    }

    pub fn decode(&self, piece: &[u8], is_final: bool) -> PyResult<TextBuf> {
        let whole = [&self.waiting_bytes.get(), piece].concat();
        let (mut out, mut state, errors) = (TextBuf::new(), self.state.get(), self.errors.get());
        let consumed = Repairer::named(self.name.as_str()?, errors.as_str()?).decode(
            &whole,
            0,
            &mut out,
            &mut |input, mut start, out| {
                loop {
                    if let Scheme::Fixed(table) = self.scheme {
                        start += table.decode_common(&input[start..], out);
                    }
                    if start == input.len() {
                        break;
                    }
                    let step = match self.scheme {
                        Scheme::Fixed(table) => table.decode(&input[start..], out),
                        Scheme::Switching(variant) => variant.decode(&mut state, &input[start..], out),
                        Scheme::Hz => iso2022::decode_hz(&mut state, &input[start..], out),
                    };
                    match step {
                        Step::Took(length) => start += length,
                        Step::Illegal(length) => return Ok(Err(Fault { start, end: start + length, reason: ILLEGAL })),
                        Step::Incomplete if !is_final => break,
                        Step::Incomplete => {
                            return Ok(Err(Fault { start, end: input.len(), reason: "incomplete multibyte sequence" }));
                        }
                    }
                }
                Ok(Ok(start))
            },
        )?;
        self.state.set(state);
        self.waiting_bytes.set(whole.get(consumed..).filter(|_| !is_final).unwrap_or_default().to_vec());
        Ok(out)
    }
}
