//! Runs a codec to the end of its input, calling the error handler at each fault.
//!
//! Invariant: one call makes at most one exception object, so that many faults do not each copy the input.

use krait_object::prelude::*;
use krait_text::codec::{Codec, Fault, Handler, Replacement};

use super::handlers::field;
use super::registry::lookup_error;

/// Decodes from a position up to the first fault, or returns where it stopped.
type DecodeStep<'a> = dyn FnMut(&[u8], usize, &mut TextBuf) -> PyResult<Result<usize, Fault>> + 'a;
/// Encodes from a position up to the first fault.
type EncodeStep<'a> = dyn FnMut(Text<'_>, usize, &mut Vec<u8>) -> PyResult<Result<(), Fault>> + 'a;

/// The error handling of one call to a codec.
pub struct Repairer<'a> {
    /// The name of the encoding in error messages.
    encoding: &'a str,
    codec: Option<Codec>,
    errors: &'a str,
    exception: Option<Exc>,
}

impl<'a> Repairer<'a> {
    pub fn for_codec(codec: Codec, errors: &'a str) -> Self {
        Self { encoding: codec.name(), codec: Some(codec), errors, exception: None }
    }

    /// For a codec that is not built in.
    pub fn named(encoding: &'a str, errors: &'a str) -> Self {
        Self { encoding, codec: None, errors, exception: None }
    }

    fn exception(
        &mut self,
        class: &'static krait_object::types::ExceptionClass,
        fault: Fault,
        input: impl FnOnce() -> Obj,
    ) -> Exc {
        let Some(exception) = &self.exception else {
            let made = class.with_args((self.encoding, input(), fault.start, fault.end, fault.reason));
            return self.exception.insert(made).clone();
        };
        exception.set_field(field::START, Some(fault.start.into_obj()));
        exception.set_field(field::END, Some(fault.end.into_obj()));
        exception.set_field(field::REASON, Some(fault.reason.into_obj()));
        exception.clone()
    }

    /// Calls the handler, and returns its replacement and the position to resume at.
    fn call_handler(&self, exception: &Exc, accepts: fn(&Obj) -> bool, refusal: &str) -> PyResult<(Obj, isize)> {
        if self.errors == "strict" {
            return Err(exception.clone());
        }
        let result = lookup_error(self.errors)?.call1(exception.as_obj())?;
        match result.cast::<Tuple>().map(|pair| pair.as_slice()) {
            Some([replacement, position]) if accepts(replacement) && position.has_index() => {
                Ok((replacement.clone(), if self.codec.is_some() { position.parse() } else { position.to_clamped() }?))
            }
            _ => Err(exc::TypeError.with(refusal)),
        }
    }

    /// Decodes from `position` with `step`, and returns where it stopped.
    pub fn decode(
        &mut self,
        original: &[u8],
        mut position: usize,
        out: &mut TextBuf,
        step: &mut DecodeStep<'_>,
    ) -> PyResult<usize> {
        out.try_reserve(original.len() / self.codec.map_or(1, Codec::unit_size))?;
        let mut substitute: Option<Ref<Bytes>> = None;
        loop {
            let input = substitute.as_ref().map_or(original, |bytes| bytes.as_slice());
            let fault = match step(input, position, out)? {
                Ok(consumed) => return Ok(consumed),
                Err(fault) => fault,
            };
            let handler = Handler::from_name(self.errors);
            if let Some(resume) =
                handler.and_then(|handler| handler.replace_undecodable(input, fault.start..fault.end, self.codec, out))
            {
                position = resume;
                continue;
            }
            let exception = self.exception(&exc::UnicodeDecodeError, fault, || Bytes::new(input).into());
            let refusal = "decoding error handler must return (str, int) tuple";
            let (replacement, resume) = self.call_handler(&exception, Obj::is_a::<Str>, refusal)?;
            let input = substitute.insert(field::object(&exception, "bytes")?);
            position = resume_position(resume, input.len())?;
            out.try_push_text(replacement.parse()?)?;
        }
    }

    /// Encodes `string` with `step`.
    pub fn encode(&mut self, string: &Ref<Str>, out: &mut Vec<u8>, step: &mut EncodeStep<'_>) -> PyResult<()> {
        let (text, unit_size) = (string.text(), self.codec.map_or(1, Codec::unit_size));
        out.try_reserve(text.len() * unit_size + text.len() / 8 + 16)?;
        let mut position = 0;
        while let Err(mut fault) = step(text, position, out)? {
            let handler = Handler::from_name(self.errors);
            if handler == Some(Handler::SurrogateEscape) {
                // The part that can be repaired is no part of the error.
                let escaped = text.slice(fault.start..fault.end).iter().take_while(|c| (0xDC80..=0xDCFF).contains(c));
                fault.end = Some(fault.start + escaped.count()).filter(|&end| end > fault.start).unwrap_or(fault.end);
            }
            let replacement;
            (replacement, position) = match handler
                .and_then(|handler| handler.replace_unencodable(text.slice(fault.start..fault.end), self.codec))
            {
                Some(replacement) => (replacement, fault.end),
                None => self.ask_for_replacement(string, fault)?,
            };
            let usable = match replacement {
                Replacement::Bytes(bytes) => {
                    out.try_reserve(bytes.len())?;
                    out.extend(&bytes);
                    bytes.len().is_multiple_of(unit_size)
                }
                // The UTF codecs take only ASCII in place of a surrogate.
                Replacement::Text(text)
                    if !matches!(self.codec, None | Some(Codec::Latin1)) && text.as_text().max_char() > 0x7F =>
                {
                    false
                }
                Replacement::Text(text) => step(text.as_text(), 0, out)?.is_ok(),
            };
            if !usable {
                return Err(self.exception(&exc::UnicodeEncodeError, fault, || string.to_obj()));
            }
        }
        Ok(())
    }

    fn ask_for_replacement(&mut self, string: &Ref<Str>, fault: Fault) -> PyResult<(Replacement, usize)> {
        let exception = self.exception(&exc::UnicodeEncodeError, fault, || string.to_obj());
        let accepts = |replacement: &Obj| replacement.is_a::<Str>() || replacement.is_a::<Bytes>();
        let refusal = "encoding error handler must return (str/bytes, int) tuple";
        let (replacement, resume) = self.call_handler(&exception, accepts, refusal)?;
        let replacement = match replacement.cast::<Bytes>() {
            Some(bytes) => Replacement::Bytes(bytes.to_vec()),
            None => Replacement::Text(replacement.parse::<Text<'_>>()?.into()),
        };
        Ok((replacement, resume_position(resume, string.len())?))
    }
}

fn resume_position(position: isize, length: usize) -> PyResult<usize> {
    let position = if position < 0 { position.saturating_add_unsigned(length) } else { position };
    let within = usize::try_from(position).ok().filter(|&position| position <= length);
    within.ok_or_else(|| error!(IndexError, "position {position} from error handler out of bounds"))
}

/// Appends the decoding of `bytes[start..]`, and returns where it stopped: short of the end only if not `is_final`.
pub fn decode_part(
    codec: Codec,
    bytes: &[u8],
    start: usize,
    errors: &str,
    is_final: bool,
    out: &mut TextBuf,
) -> PyResult<usize> {
    let mut step = |input: &[u8], position, out: &mut TextBuf| Ok(codec.decode(input, position, is_final, out));
    let consumed = Repairer::for_codec(codec, errors).decode(bytes, start, out, &mut step)?;
    // A handler may have put other input in the place of these bytes.
    Ok(if is_final { bytes.len() } else { consumed.min(bytes.len()) })
}

/// Appends the encoding of `string`, without a byte order mark.
pub fn encode_into(codec: Codec, string: &Ref<Str>, errors: &str, out: &mut Vec<u8>) -> PyResult<()> {
    Repairer::for_codec(codec, errors)
        .encode(string, out, &mut |text, position, out| Ok(codec.encode(text, position, out)))
}
