//! Conversions between ints and text or other objects.
//!
//! Invariant: decimal conversion, in either direction, honours `sys.get_int_max_str_digits()`.

use krait_numeric::int::big::has_more_digits_than;
use krait_numeric::int::parse::{ParseError, parse, parse_short_decimal};
use krait_numeric::ops::UnsignedAbs;
use krait_object::prelude::*;
use krait_text::format::{decimal, small_digits};

use crate::float::truncate;
use crate::text::literal_text;

/// The longest quotation of an invalid literal.
const QUOTED_LENGTH: usize = 200;

fn over_the_limit(detail: &str) -> Exc {
    let limit = interpreter().int_max_str_digits.get();
    value_error!(
        "Exceeds the limit ({limit} digits) for integer string conversion{detail}; \
         use sys.set_int_max_str_digits() to increase the limit"
    )
}

/// The lowercase digits of the absolute value, in base 2, 8, 10 or 16.
pub fn int_digits(value: IntView<'_>, radix: u32) -> PyResult<String> {
    let limit = interpreter().int_max_str_digits.get();
    match value {
        IntView::Small(value) => {
            Ok(String::from_utf8_lossy(small_digits(&mut [0; 64], value.unsigned_abs(), radix)).into())
        }
        IntView::Big(value) if radix == 16 => Ok(hex_digits(value.as_sign_words().1)),
        IntView::Big(value) if let (10, &[low, high]) = (radix, value.as_sign_words().1) => {
            Ok((u128::from(high) << 64 | u128::from(low)).to_string())
        }
        IntView::Big(value) if radix == 10 && limit != 0 && has_more_digits_than(value, limit) => {
            Err(over_the_limit(""))
        }
        IntView::Big(value) => Ok(value.unsigned_abs().in_radix(radix as u8).to_string()),
    }
}

/// The digits of a magnitude that is not zero, given its words from the lowest.
fn hex_digits(words: &[u64]) -> String {
    let mut digits = vec![0; 16 * words.len()];
    for (places, word) in digits.as_chunks_mut::<16>().0.iter_mut().zip(words.iter().rev()) {
        *places = std::array::from_fn(|at| b"0123456789abcdef"[(word >> (60 - 4 * at) & 15) as usize]);
    }
    digits.drain(..words.last().map_or(0, |top| top.leading_zeros() as usize / 4));
    String::from_utf8(digits).unwrap_or_default()
}

pub fn repr(value: IntView<'_>) -> PyResult<Obj> {
    match value {
        IntView::Small(value) => Ok(Text::Latin1(decimal(&mut [0; 20], value)).into_obj()),
        _ if value.is_negative() => Ok(["-", &int_digits(value, 10)?].concat().into_obj()),
        _ => int_digits(value, 10).map(IntoObj::into_obj),
    }
}

/// Parses a string or a bytes-like object; `None` if the source is neither.
pub fn from_literal(source: &Obj, base: u32) -> Option<PyResult<Obj>> {
    let text = literal_text(source)?;
    let invalid = || {
        let shown = if source.is_a::<Str>() {
            source.clone()
        } else {
            Bytes::new(&text[..text.len().min(QUOTED_LENGTH)]).into()
        };
        let quoted: String = shown.repr()?.to_string().chars().take(QUOTED_LENGTH).collect();
        Err(value_error!("invalid literal for int() with base {base}: {quoted}"))
    };
    Some(match parse(&text, base, interpreter().int_max_str_digits.get()) {
        Ok(value) => Ok(value.into_obj()),
        Err(ParseError::Invalid) => invalid(),
        Err(ParseError::TooManyDigits(count)) => Err(over_the_limit(&format!(": value has {count} digits"))),
    })
}

/// `int(value)`.
pub fn to_int(value: &Obj) -> PyResult<Obj> {
    if let Some(float) = value.exact_float() {
        return truncate(float);
    }
    if let Some(short) = value.exact::<Str>().and_then(|string| parse_short_decimal(string.as_ascii()?.as_bytes())) {
        return Ok(Obj::int(short));
    }
    let class = value.class();
    match class.slots().int() {
        _ if class.is_exactly::<Int>() => Ok(value.clone()),
        Some(convert) => convert(value)?.exact_int_from("__int__"),
        None if value.has_index() => value.to_index(),
        None => from_literal(value, 10).unwrap_or_else(|| {
            Err(type_error!(
                "int() argument must be a string, a bytes-like object or a real number, not '{}'",
                class.name()
            ))
        }),
    }
}
