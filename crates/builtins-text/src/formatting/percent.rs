//! `template % values`, for `str` and for `bytes`.
//!
//! Invariant: with the ASCII alphabet, nothing above 255 reaches the output.

use krait_object::prelude::*;
use krait_object::types::ByteArray;
use krait_text::format::percent::{Directive, Parser};
use krait_text::format::small_digits;
use krait_text::{Alphabet, MAX_CHAR};

use crate::binary::{byte_string, call_bytes_method};
use crate::memory_view::gathered;

pub fn percent(template: Text<'_>, values: &Obj, alphabet: Alphabet) -> PyResult<TextBuf> {
    let for_bytes = alphabet == Alphabet::Ascii;
    let tuple = values.cast::<Tuple>();
    let is_mapping = || {
        let is_sequence = tuple.is_some()
            || values.is_a::<Str>()
            || (for_bytes && (values.is_a::<Bytes>() || values.is_a::<ByteArray>()));
        !is_sequence && values.class().slots().get_item().is_some()
    };
    let mut unused = tuple.map_or(std::slice::from_ref(values), |tuple| tuple.as_slice());
    let mut parser = Parser::new(template, if for_bytes { "prec" } else { "precision" });
    let mut out = TextBuf::with_capacity(template.len() + 48);
    while let Some(mut directive) = parser.next_directive(&mut out)? {
        let keyed;
        let mut source = match directive.key {
            None => unused,
            Some(_) if !is_mapping() => return Err(type_error!("format requires a mapping")),
            Some(key) => {
                keyed = values.get_item(&if for_bytes {
                    Bytes::new(crate::shared::latin1(key)).into()
                } else {
                    key.into_obj()
                })?;
                std::slice::from_ref(&keyed)
            }
        };
        let mut next = || source.split_off_first().ok_or_else(|| type_error!("not enough arguments for format string"));
        if directive.star_width {
            let width: isize = star(next()?)?;
            (directive.left, directive.width) = (directive.left || width < 0, width.unsigned_abs());
        }
        if directive.star_precision {
            directive.precision = Some(star::<i32>(next()?)?.max(0) as usize);
        }
        let conversion = directive.conversion.ok_or_else(|| value_error!("incomplete format"))?;
        if !convert(&mut out, &directive, u8::try_from(conversion).unwrap_or(0), next()?, for_bytes)? {
            let shown = char::from_u32(conversion).filter(|c| ('\x1F'..'\x7F').contains(c)).unwrap_or('?');
            return Err(value_error!(
                "unsupported format character '{shown}' ({conversion:#x}) at index {}",
                parser.position() - 1
            ));
        }
        unused = &unused[unused.len() - source.len()..];
    }
    if !unused.is_empty() && !is_mapping() {
        return Err(type_error!(
            "not all arguments converted during {} formatting",
            if for_bytes { "bytes" } else { "string" }
        ));
    }
    Ok(out)
}

fn star<'a, T: FromArg<'a>>(value: &'a Obj) -> PyResult<T> {
    if value.int_view().is_some() { value.parse() } else { Err(type_error!("* wants int")) }
}

/// Appends one value, and says whether the conversion is one that exists.
#[inline]
fn convert(
    out: &mut TextBuf,
    directive: &Directive<'_>,
    conversion: u8,
    value: &Obj,
    for_bytes: bool,
) -> PyResult<bool> {
    match (conversion, for_bytes) {
        (b's', false) if directive.is_bare() => super::push_str_of(out, value)?,
        (b'd' | b'i', _) if directive.is_bare() && value.small_int().is_some() => super::push_str_of(out, value)?,
        (b'r', false)
            if directive.is_bare()
                && let Some(string) = value.exact::<Str>().filter(|string| string.len() < 1 << 16) =>
        {
            krait_text::push_repr(out, string.text());
        }
        (b's', false) => directive.write_text(out, value.str()?.text())?,
        (b'r', false) => directive.write_text(out, value.repr()?.text())?,
        (b'a', _) | (b'r', true) => directive.write_text(out, value.ascii()?.text())?,
        (b's' | b'b', true) => directive.write_text(out, Text::Latin1(&bytes_of(value)?))?,
        (b'd' | b'i' | b'u' | b'o' | b'x' | b'X', _) => write_integer(out, directive, conversion, value)?,
        (b'e' | b'E' | b'f' | b'F' | b'g' | b'G', _) => {
            let refuse = |error| {
                if for_bytes { type_error!("float argument required, not {}", value.class().name()) } else { error }
            };
            directive.write_float(out, value.to_f64().map_err(refuse)?)?;
        }
        (b'c', _) => {
            let c = if for_bytes { byte_of(value)? } else { char_of(value)? };
            Directive { precision: None, ..*directive }.write_text(out, Text::Ucs4(&[c]))?;
        }
        _ => return Ok(false),
    }
    Ok(true)
}

fn bytes_of(value: &Obj) -> PyResult<krait_object::types::Buffer> {
    match byte_string(value) {
        Some(bytes) => Ok(bytes),
        None if let Some(bytes) = call_bytes_method(value)? => bytes.as_obj().parse(),
        None if value.has_buffer() => gathered(value),
        None => Err(type_error!(
            "%b requires a bytes-like object, or an object that implements __bytes__, not '{}'",
            value.class().name()
        )),
    }
}

fn write_integer(out: &mut TextBuf, directive: &Directive<'_>, conversion: u8, value: &Obj) -> PyResult<()> {
    let radix = directive.radix();
    if let Some(small) = value.small_int() {
        return Ok(directive.write_int(out, small < 0, small_digits(&mut [0; 64], small.unsigned_abs(), radix))?);
    }
    let integer = match value.class().slots().int() {
        Some(to_int) if radix == 10 && value.int_view().is_none() => {
            to_int(value).and_then(|made| made.exact_int_from("__int__"))
        }
        _ => value.to_index(),
    };
    let integer = integer.map_err(|error| {
        let (wanted, actual) = (if radix == 10 { "a real number" } else { "an integer" }, value.class().name());
        match error.matches(&exc::TypeError) {
            true => type_error!("%{} format: {wanted} is required, not {actual}", char::from(conversion)),
            false => error,
        }
    })?;
    let view = integer.parse::<IntView<'_>>()?;
    // Decimal goes through `str`, which enforces the limit on digits.
    let digits = match radix {
        10 => view.to_obj().str()?.to_string(),
        8 => format!("{:o}", view.to_big().as_ref()),
        _ => format!("{:x}", view.to_big().as_ref()),
    };
    Ok(directive.write_int(out, view.is_negative(), digits.trim_start_matches('-').as_bytes())?)
}

fn char_of(value: &Obj) -> PyResult<u32> {
    let refuse = |actual| type_error!("%c requires an int or a unicode character, not {actual}");
    if let Some(string) = value.cast::<Str>() {
        return string
            .text()
            .get(0)
            .filter(|_| string.len() == 1)
            .ok_or_else(|| refuse(format!("a string of length {}", string.len())));
    }
    let code = value
        .to_clamped()
        .map_err(|error| if error.matches(&exc::TypeError) { refuse(value.class().full_name()) } else { error })?;
    u32::try_from(code)
        .ok()
        .filter(|&c| c <= MAX_CHAR)
        .ok_or_else(|| error!(OverflowError, "%c arg not in range(0x110000)"))
}

fn byte_of(value: &Obj) -> PyResult<u32> {
    let refuse = |actual| type_error!("%c requires an integer in range(256) or a single byte, not {actual}");
    match byte_string(value).as_deref() {
        Some(&[byte]) => Ok(byte.into()),
        Some(bytes) => Err(refuse(format!("a {} object of length {}", value.class().name(), bytes.len()))),
        None if value.has_index() => u8::try_from(value.to_clamped()?)
            .map(u32::from)
            .map_err(|_| error!(OverflowError, "%c arg not in range(256)")),
        None => Err(refuse(value.class().full_name())),
    }
}
