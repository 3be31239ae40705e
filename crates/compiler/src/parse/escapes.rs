//! Decodes the backslash escapes in string and bytes literals.
//!
//! Invariant: a `\u` escape for a surrogate stays that surrogate, which is why ruff's decoding is not used.

use krait_text::unicode::names::lookup_char;

use super::source::Source;
use crate::Warning;

/// The decoded text, and the first escape that is deprecated.
#[derive(Default)]
pub(super) struct Decoded {
    pub bytes: Vec<u8>,
    /// The offset of its backslash, and the length of what follows that, which may lie past the text.
    pub dubious: Option<(usize, usize)>,
}

/// The warning for a deprecated escape whose backslash is at `start`.
pub(super) fn warning(source: &Source, start: usize, length: usize) -> Warning {
    let escape = source.text.get(start + 1..=start + length).unwrap_or_default();
    let problem = format!("\"\\{escape}\" is an invalid {}escape sequence.", if length > 1 { "octal " } else { "" });
    let advice = format!("Did you mean \"\\\\{escape}\"? A raw string is also an option.");
    let error = *source.error(start, start + 2, format!("{problem} {advice}"));
    Warning { message: format!("{problem} Such sequences will not work in the future. {advice}"), error }
}

fn push_code_point(bytes: &mut Vec<u8>, point: u32) {
    match char::from_u32(point) {
        Some(character) => bytes.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
        None => bytes.extend([0xED, 0x80 | (point >> 6 & 0x3F) as u8, 0x80 | (point & 0x3F) as u8]),
    }
}

/// Decodes the text between a literal's quotes; an error is the whole message.
pub(super) fn decode(text: &str, is_bytes: bool) -> Result<Decoded, String> {
    let mut decoded = Decoded::default();
    let mut position = 0;
    while let Some(start) = text[position..].find('\\').map(|distance| position + distance) {
        decoded.bytes.extend_from_slice(&text.as_bytes()[position..start]);
        let rest = &text[start + 1..];
        let digits = |skip: usize, most: usize, radix: u32| {
            let count = rest[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            (u32::from_str_radix(&rest[skip..skip + count], radix).unwrap_or(0), skip + count)
        };
        let fail = |length: usize, reason: &str| {
            let range = format!("{start}-{}", start + length);
            Err(format!("(unicode error) 'unicodeescape' codec can't decode bytes in position {range}: {reason}"))
        };
        let (point, length) = match rest.bytes().next() {
            Some(b'\n') => {
                position = start + 2;
                continue;
            }
            Some(same @ (b'\\' | b'\'' | b'"')) => (same.into(), 1),
            Some(b'a') => (7, 1),
            Some(b'b') => (8, 1),
            Some(b't') => (9, 1),
            Some(b'n') => (10, 1),
            Some(b'v') => (11, 1),
            Some(b'f') => (12, 1),
            Some(b'r') => (13, 1),
            Some(b'0'..=b'7') => {
                let (point, length) = digits(0, 3, 8);
                if point > 0xFF {
                    decoded.dubious.get_or_insert((start, length));
                }
                (point, length)
            }
            Some(letter @ (b'x' | b'u' | b'U')) if letter == b'x' || !is_bytes => {
                let width =
                    [(b'x', 2), (b'u', 4)].into_iter().find(|entry| entry.0 == letter).map_or(8, |entry| entry.1);
                match digits(1, width, 16) {
                    (_, length) if length <= width && is_bytes => {
                        return Err(format!("(value error) invalid \\x escape at position {start}"));
                    }
                    (_, length) if length <= width => {
                        return fail(length, &format!("truncated \\{}{} escape", letter as char, "X".repeat(width)));
                    }
                    (0x11_0000.., length) => return fail(length, "illegal Unicode character"),
                    escape => escape,
                }
            }
            Some(b'N') if !is_bytes => match rest[1..].strip_prefix('{').map(|name| name.split_once('}')) {
                None => return fail(1, "malformed \\N character escape"),
                Some(None) => return fail(rest.len(), "malformed \\N character escape"),
                Some(Some(("", _))) => return fail(2, "malformed \\N character escape"),
                Some(Some((name, _))) => match lookup_char(name) {
                    Some(point) => (point, name.len() + 3),
                    None => return fail(name.len() + 3, "unknown Unicode character name"),
                },
            },
            other => {
                if other.is_none_or(|letter| letter.is_ascii()) {
                    decoded.dubious.get_or_insert((start, 1));
                }
                (b'\\'.into(), 0)
            }
        };
        if is_bytes {
            decoded.bytes.push(point as u8)
        } else {
            push_code_point(&mut decoded.bytes, point)
        }
        position = start + 1 + length;
    }
    decoded.bytes.extend_from_slice(&text.as_bytes()[position..]);
    Ok(decoded)
}

/// The source with each `\N{name}` turned into plain text of the same length, if it has any. ruff knows fewer names
/// than Python does, and only the positions in its tree are used.
pub(super) fn without_names(source: &str) -> Option<String> {
    let mut plainer = None;
    for (start, _) in source.match_indices("\\N{") {
        let is_escaped = source[..start].bytes().rev().take_while(|&byte| byte == b'\\').count() % 2 == 1;
        let rest = &source[start + 3..];
        let length = rest.bytes().take_while(|byte| byte.is_ascii_alphanumeric() || b" -".contains(byte)).count();
        if !is_escaped && rest[length..].starts_with('}') && lookup_char(&rest[..length]).is_some() {
            let escape = start + 1..start + length + 4;
            plainer.get_or_insert_with(|| source.to_owned()).replace_range(escape.clone(), &"n".repeat(escape.len()));
        }
    }
    plainer
}
