//! The built-in error handlers, as the functions that `codecs.lookup_error` returns.
//!
//! Invariant: an exception's `start` and `end` can be anything, and are cut to fit its object before use.

use std::ops::Range;

use krait_object::native::Members;
use krait_object::prelude::*;
use krait_text::codec::{Codec, Handler, Replacement};

/// The fields of the Unicode errors.
pub mod field {
    use krait_object::prelude::*;

    pub const ENCODING: usize = 0;
    pub const OBJECT: usize = 1;
    pub const START: usize = 2;
    pub const END: usize = 3;
    pub const REASON: usize = 4;

    /// The input that the error is about.
    pub fn object<T: Payload>(exception: &Exc, expected: &str) -> PyResult<Ref<T>> {
        exception.field(OBJECT).downcast().map_err(|object| match object.is_none() {
            true => type_error!("UnicodeError 'object' attribute is not set"),
            false => type_error!("UnicodeError 'object' attribute must be a {expected}"),
        })
    }
}

/// The name of each built-in handler, with a new function object for it.
pub fn builtin_handlers() -> impl Iterator<Item = (&'static str, Ref<NativeFunction>)> {
    Functions::MEMBERS
        .iter()
        .map(|member| (member.name().trim_end_matches("_errors"), NativeFunction::new(member, none())))
}

fn faulty_range(exception: &Exc, length: usize) -> PyResult<Range<usize>> {
    let bound =
        |index| Some(exception.field(index)).filter(|bound| !bound.is_none()).map_or(Ok(0), |bound| bound.to_clamped());
    let start = (bound(field::START)?.max(0) as usize).min(length.saturating_sub(1));
    Ok(start..(bound(field::END)?.max(1) as usize).min(length))
}

fn handle(handler: Handler, error: &Obj) -> PyResult<(Obj, usize)> {
    let refuse = || type_error!("don't know how to handle {} in error callback", error.class().full_name());
    let exception = error.cast::<Exception>().ok_or_else(refuse)?;
    let encoding = exception.field(field::ENCODING);
    let encoding = encoding.cast::<Str>().and_then(|name| name.as_ascii()).unwrap_or_default();
    let codec = if encoding == "cp65001" { Some(Codec::Utf8) } else { Codec::from_name(encoding) };
    if exception.matches(&exc::UnicodeDecodeError)
        && !matches!(handler, Handler::XmlCharRefReplace | Handler::NameReplace)
    {
        let (input, mut out) = (field::object::<Bytes>(exception, "bytes")?, TextBuf::new());
        let resume = handler.replace_undecodable(&input, faulty_range(exception, input.len())?, codec, &mut out);
        return Ok((out.into_obj(), resume.ok_or_else(|| exception.clone())?));
    }
    let translating = exception.matches(&exc::UnicodeTranslateError);
    let repairs_translation = matches!(handler, Handler::Ignore | Handler::Replace | Handler::BackslashReplace);
    if !(exception.matches(&exc::UnicodeEncodeError) || translating && repairs_translation) {
        return Err(refuse());
    }
    let input = field::object::<Str>(exception, "string")?;
    let Range { start, end } = faulty_range(exception, input.len())?;
    let bad = input.text().slice(start.min(end)..end);
    let replacement = match handler.replace_unencodable(bad, codec).ok_or_else(|| exception.clone())? {
        _ if translating && handler == Handler::Replace => Str::from_char(0xFFFD).repeat(bad.len())?.into(),
        Replacement::Text(text) => text.into_obj(),
        Replacement::Bytes(bytes) => Bytes::new(&bytes).into(),
    };
    Ok((replacement, end))
}

#[py_functions]
impl Functions {
    /// Raises the error.
    fn strict_errors(exc: &Obj) -> PyResult<()> {
        Err(exc.cast::<Exception>().cloned().unwrap_or_else(|| type_error!("codec must pass exception instance")))
    }

    /// Leaves out what cannot be converted.
    fn ignore_errors(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::Ignore, exc)
    }

    /// Puts '?' or U+FFFD in place of what cannot be converted.
    fn replace_errors(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::Replace, exc)
    }

    /// Puts XML character references in place of what cannot be encoded.
    fn xmlcharrefreplace_errors(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::XmlCharRefReplace, exc)
    }

    /// Puts backslash escapes in place of what cannot be converted.
    fn backslashreplace_errors(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::BackslashReplace, exc)
    }

    /// Puts \N{...} escapes in place of what cannot be encoded.
    fn namereplace_errors(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::NameReplace, exc)
    }

    /// Lets lone surrogates through the UTF codecs.
    fn surrogatepass(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::SurrogatePass, exc)
    }

    /// Carries bytes that cannot be decoded as the code points U+DC80 to U+DCFF.
    fn surrogateescape(exc: &Obj) -> PyResult<(Obj, usize)> {
        handle(Handler::SurrogateEscape, exc)
    }
}
