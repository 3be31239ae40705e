//! Spells constants as Python's `repr` does, for stringified annotations and for messages.
//!
//! Invariant: the text is valid UTF-8, since surrogates are escaped.

use std::fmt::{Display, Formatter, Result, Write};

use super::{Constant, characters};

impl Display for Constant<'_> {
    fn fmt(&self, f: &mut Formatter) -> Result {
        match *self {
            Self::None => f.write_str("None"),
            Self::Ellipsis => f.write_str("Ellipsis"),
            Self::Bool(value) => f.write_str(if value { "True" } else { "False" }),
            Self::Int(_) | Self::BigInt { .. } => write!(f, "{}", self.as_integer().unwrap_or_default()),
            Self::Float(value) => f.write_str(&float(value)),
            Self::Complex(real, imaginary) => {
                let part = |value| float(value).trim_end_matches(".0").to_owned();
                if real.to_bits() == 0 {
                    return write!(f, "{}j", part(imaginary));
                }
                let sign = if imaginary.is_sign_negative() && !imaginary.is_nan() { "" } else { "+" };
                write!(f, "({}{sign}{}j)", part(real), part(imaginary))
            }
            Self::Str(text) => quoted(f, text, &mut characters(text).map(code_point), true),
            Self::Bytes(bytes) => {
                f.write_char('b')?;
                quoted(f, bytes, &mut bytes.iter().map(|&byte| byte.into()), false)
            }
            Self::Tuple([only]) => write!(f, "({only},)"),
            Self::Tuple(items) => write!(f, "({})", list(items)),
            Self::FrozenSet([]) => f.write_str("frozenset()"),
            Self::FrozenSet(items) => write!(f, "frozenset({{{}}})", list(items)),
            Self::Slice(parts) => write!(f, "slice({})", list(parts)),
            Self::Code(_) => f.write_str("<code>"),
        }
    }
}

fn list(items: &[Constant]) -> String {
    items.iter().map(Constant::to_string).collect::<Vec<_>>().join(", ")
}

fn float(value: f64) -> String {
    // Rust's debug form switches to an exponent at the same magnitudes as Python.
    let text = format!("{value:?}").to_lowercase();
    match text.split_once('e').and_then(|(digits, exponent)| Some((digits, exponent.parse::<i32>().ok()?))) {
        Some((digits, exponent)) => format!("{digits}e{exponent:+03}"),
        None => text,
    }
}

fn code_point(bytes: &[u8]) -> u32 {
    let lead = if bytes.len() == 1 { 0x7F } else { 0x7F_u8.checked_shr(bytes.len() as u32).unwrap_or(0) };
    bytes[1..].iter().fold(u32::from(bytes[0] & lead), |value, byte| value << 6 | u32::from(byte & 0x3F))
}

pub(crate) fn is_printable(character: char) -> bool {
    // Inside a string, Rust escapes the same general categories as Python.
    matches!(character, ' '..='~') || !character.is_ascii() && format!("a{character}").escape_debug().count() == 2
}

fn quoted(f: &mut Formatter, raw: &[u8], points: &mut dyn Iterator<Item = u32>, unicode: bool) -> Result {
    let quote = if raw.contains(&b'\'') && !raw.contains(&b'"') { '"' } else { '\'' };
    f.write_char(quote)?;
    for point in points {
        match char::from_u32(point) {
            Some('\n') => f.write_str("\\n"),
            Some('\r') => f.write_str("\\r"),
            Some('\t') => f.write_str("\\t"),
            Some(character) if character == quote || character == '\\' => write!(f, "\\{character}"),
            Some(character) if (unicode || point < 128) && is_printable(character) => f.write_char(character),
            _ if point <= 0xFF => write!(f, "\\x{point:02x}"),
            _ if point <= 0xFFFF => write!(f, "\\u{point:04x}"),
            _ => write!(f, "\\U{point:08x}"),
        }?;
    }
    f.write_char(quote)
}
