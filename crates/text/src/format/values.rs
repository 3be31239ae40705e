//! Applies a parsed spec to a string, an integer, a float or a complex number.
//!
//! Invariant: the spec was parsed with the default kind of the value's type.

use super::layout::{Number, push_padded, split_digits};
use super::spec::unknown_kind;
use super::{Align, FloatStyle, Locale, Notation, Sign, Spec, float_digits};
use crate::{Error, MAX_CHAR, Text, TextBuf};

/// Appends a string.
pub fn format_str(out: &mut TextBuf, text: Text<'_>, spec: &Spec) -> Result<(), Error> {
    let refused = match spec.sign {
        Some(Sign::Space) => "Space",
        Some(_) => "Sign",
        None if spec.no_negative_zero => "Negative zero coercion (z)",
        None if spec.alternate => "Alternate form (#)",
        None if spec.align == Align::AfterSign => "'=' alignment",
        None => {
            let len = spec.precision.map_or(text.len(), |precision| precision.min(text.len()));
            return Ok(push_padded(out, text.slice(..len), spec)?);
        }
    };
    Error::value(format!("{refused} not allowed in string format specifier"))
}

/// The two digits of each number below 100.
static PAIRS: [[u8; 2]; 100] = {
    let (mut pairs, mut number) = ([[0; 2]; 100], 0);
    while number < 100 {
        pairs[number as usize] = [b'0' + number / 10, b'0' + number % 10];
        number += 1;
    }
    pairs
};

/// Writes decimal digits at the end of `buffer`, and returns where they start.
#[inline(always)]
fn write_decimal(buffer: &mut [u8; 20], mut magnitude: u64) -> usize {
    let mut start = buffer.len();
    for place in buffer.as_chunks_mut().0.iter_mut().rev() {
        *place = PAIRS[(magnitude % 100) as usize];
        start -= 2;
        if magnitude < 100 {
            break;
        }
        magnitude /= 100;
    }
    start + usize::from(magnitude < 10)
}

/// An integer in decimal, with its sign, written at the end of `buffer`.
#[inline]
pub fn decimal(buffer: &mut [u8; 20], value: i64) -> &[u8] {
    let start = write_decimal(buffer, value.unsigned_abs()) - usize::from(value < 0);
    if value < 0 {
        buffer[start] = b'-';
    }
    &buffer[start..]
}

/// The lowercase digits of `magnitude` in base 2, 8, 10 or 16, written at the end of `buffer`.
#[inline]
pub fn small_digits(buffer: &mut [u8; 64], magnitude: u64, radix: u32) -> &[u8] {
    if radix == 10
        && let Some(end) = buffer.last_chunk_mut()
    {
        let start = write_decimal(end, magnitude);
        return &buffer[64 - 20 + start..];
    }
    let bits = radix.trailing_zeros();
    let digits = &mut buffer[63 - ((magnitude | 1).ilog2() / bits) as usize..];
    let mut rest = magnitude;
    for digit in digits.iter_mut().rev() {
        (*digit, rest) = (b"0123456789abcdef"[(rest & u64::from(radix - 1)) as usize & 15], rest >> bits);
    }
    digits
}

/// Appends a machine integer, in any presentation type.
pub fn format_small_int(out: &mut TextBuf, value: i64, spec: &Spec, locale: Option<&Locale>) -> Result<(), Error> {
    match spec.radix() {
        Some(radix) => {
            format_int(out, value < 0, small_digits(&mut [0; 64], value.unsigned_abs(), radix), spec, locale)
        }
        None => format_float(out, value as f64, spec, locale),
    }
}

/// Appends an integer, given the lowercase digits of its magnitude in [`Spec::radix`].
pub fn format_int(
    out: &mut TextBuf,
    negative: bool,
    digits: &[u8],
    spec: &Spec,
    locale: Option<&Locale>,
) -> Result<(), Error> {
    if spec.precision.is_some() {
        return Error::value("Precision not allowed in integer format specifier");
    }
    if spec.no_negative_zero {
        return Error::value("Negative zero coercion (z) not allowed in integer format specifier");
    }
    let uppercase;
    let (prefix, whole) = match spec.kind {
        'c' => return format_char(out, negative, digits, spec),
        'b' => ("0b", digits),
        'o' => ("0o", digits),
        'x' => ("0x", digits),
        'X' => {
            uppercase = digits.to_ascii_uppercase();
            ("0X", &uppercase[..])
        }
        _ => ("", digits),
    };
    let prefix = if spec.alternate { prefix } else { "" };
    Ok(Number { negative, prefix, whole, rest: &[] }.write(out, spec, locale)?)
}

fn format_char(out: &mut TextBuf, negative: bool, digits: &[u8], spec: &Spec) -> Result<(), Error> {
    if spec.sign.is_some() {
        return Error::value("Sign not allowed with integer format specifier 'c'");
    }
    if spec.alternate {
        return Error::value("Alternate form (#) not allowed with integer format specifier 'c'");
    }
    match str::from_utf8(digits).ok().and_then(|digits| digits.parse::<i64>().ok()) {
        Some(code) if !negative && code <= MAX_CHAR.into() => Ok(push_padded(out, Text::Ucs4(&[code as u32]), spec)?),
        Some(_) => Err(Error::Overflow("%c arg not in range(0x110000)")),
        None => Err(Error::Overflow("Python int too large to convert to C long")),
    }
}

/// Appends a float.
pub fn format_float(out: &mut TextBuf, value: f64, spec: &Spec, locale: Option<&Locale>) -> Result<(), Error> {
    push_float(out, value, float_style(spec, spec.kind == '\0')?, spec, locale)
}

fn float_style(spec: &Spec, point_zero: bool) -> Result<FloatStyle, Error> {
    let precision = spec.precision.unwrap_or(6);
    if precision > i32::MAX as usize {
        return Error::value("precision too big");
    }
    let notation = match spec.kind {
        '\0' if spec.precision.is_none() => Notation::Shortest,
        'e' | 'E' => Notation::Scientific(precision),
        'f' | 'F' | '%' => Notation::Fixed(precision),
        _ => Notation::General(precision),
    };
    Ok(FloatStyle { notation, alternate: spec.alternate, point_zero, uppercase: spec.kind.is_ascii_uppercase() })
}

fn push_float(
    out: &mut TextBuf,
    value: f64,
    style: FloatStyle,
    spec: &Spec,
    locale: Option<&Locale>,
) -> Result<(), Error> {
    let percent = spec.kind == '%';
    let mut digits = float_digits(if percent { value * 100.0 } else { value }, style)?;
    let shows_zero = || digits.iter().take_while(|byte| !b"eE".contains(byte)).all(|byte| b"0.".contains(byte));
    let negative = value.is_sign_negative() && !value.is_nan() && !(spec.no_negative_zero && shows_zero());
    if percent {
        digits.push(b'%');
    }
    let (whole, rest) = split_digits(&digits);
    Ok(Number { negative, prefix: "", whole, rest }.write(out, spec, locale)?)
}

/// Appends a complex number of the named type.
pub fn format_complex(
    out: &mut TextBuf,
    (real, imaginary): (f64, f64),
    spec: &Spec,
    locale: Option<&Locale>,
    type_name: &str,
) -> Result<(), Error> {
    if spec.kind == '%' {
        return Err(unknown_kind('%'.into(), type_name));
    }
    let style = float_style(spec, false)?;
    if spec.fill == 0x30 {
        return Error::value("Zero padding is not allowed in complex format specifier");
    }
    if spec.align == Align::AfterSign {
        return Error::value("'=' alignment flag is not allowed in complex format specifier");
    }
    let like_repr = spec.kind == '\0';
    let shows_real = !like_repr || real.to_bits() != 0;
    let brackets = like_repr && shows_real;
    let mut part = Spec { width: 0, ..*spec };
    let mut body = TextBuf::with_capacity(64);
    body.push_str(if brackets { "(" } else { "" });
    if shows_real {
        push_float(&mut body, real, style, &part, locale)?;
        part.sign = Some(Sign::Plus);
    }
    push_float(&mut body, imaginary, style, &part, locale)?;
    body.push_str(if brackets { "j)" } else { "j" });
    Ok(push_padded(out, body.as_text(), spec)?)
}

/// Python's `repr` of a complex number.
pub fn complex_repr(real: f64, imaginary: f64) -> Result<TextBuf, Error> {
    let mut out = TextBuf::with_capacity(64);
    format_complex(&mut out, (real, imaginary), &Spec::PLAIN, None, "complex")?;
    Ok(out)
}
