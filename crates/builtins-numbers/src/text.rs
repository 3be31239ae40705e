//! What the number classes share when they read and write text.
//!
//! Invariant: the parsers see only ASCII, in which other scripts' digits and spaces have been replaced.

use std::borrow::Cow;

use krait_object::prelude::*;
use krait_object::types::Buffer;
use krait_text::format::{Locale, Spec};
use krait_text::unicode;

pub fn to_ascii(string: &Str) -> Cow<'_, [u8]> {
    let transliterate = |c: u32| match u8::try_from(c) {
        Ok(byte) if byte < 0x7f => byte,
        _ if unicode::is_space(c) => b' ',
        _ => unicode::decimal_value(c).map_or(b'?', |digit| b'0' + digit),
    };
    string.as_ascii().map_or_else(|| string.text().iter().map(transliterate).collect(), |ascii| ascii.as_bytes().into())
}

/// The text in a string or a bytes-like object.
pub fn literal_text(source: &Obj) -> Option<Cow<'_, [u8]>> {
    match (source.cast::<Str>(), source.cast::<Bytes>()) {
        (Some(string), _) => Some(to_ascii(string)),
        (_, Some(bytes)) => Some(bytes.as_slice().into()),
        _ => Some(Buffer::find(source).ok()??.to_vec().into()),
    }
}

/// `__format__`: an empty spec gives `str(number)`, and any other is parsed for `write`.
pub fn format_number(
    number: &Obj,
    spec: Text<'_>,
    default_kind: char,
    write: impl FnOnce(&mut TextBuf, &Spec, Option<&Locale>) -> PyResult<()>,
) -> PyResult<Obj> {
    if spec.is_empty() {
        return Ok(number.str()?.into());
    }
    // The class's name takes an allocation, and only an error needs it.
    let parse = |class: &str| Spec::parse(spec, default_kind, class);
    let spec = parse("").or_else(|_| parse(&number.class().name()))?;
    let locale = if spec.kind == 'n' { current_locale()? } else { None };
    let mut out = TextBuf::with_capacity(64);
    write(&mut out, &spec, locale.as_ref())?;
    Ok(out.into_obj())
}

/// `None` stands for the C locale, which holds until a program has imported `_locale` to change it.
fn current_locale() -> PyResult<Option<Locale>> {
    let Some(module) = interpreter().modules.get_name(name!("_locale")) else { return Ok(None) };
    let conventions = module.call_method(name!("localeconv"), &[])?;
    let entry = |key: &str| conventions.get_item(&key.into_obj());
    let text = |key: &str| Ok::<_, Exc>(entry(key)?.parse::<&str>()?.into());
    Ok(Some(Locale {
        decimal_point: text("decimal_point")?,
        thousands_separator: text("thousands_sep")?,
        grouping: entry("grouping")?.iterate()?.map(|size| size?.parse()).collect::<PyResult<_>>()?,
    }))
}
