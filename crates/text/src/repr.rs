//! Writes strings and bytes as Python literals.
//!
//! Invariant: evaluating the literal gives back the original value.

use unicode_general_category::{GeneralCategory::*, get_general_category};

use crate::{Text, TextBuf};

fn is_printable(c: u32) -> bool {
    char::from_u32(c).is_some_and(|c| {
        !matches!(
            get_general_category(c),
            Control | Format | PrivateUse | Unassigned | LineSeparator | ParagraphSeparator | SpaceSeparator
        )
    })
}

/// Python's `repr` of a string.
pub fn repr(text: Text<'_>) -> TextBuf {
    let mut out = TextBuf::with_capacity(text.len() + 2);
    push_quoted(&mut out, text, is_printable);
    out
}

/// Appends `text` in quotes. Code points beyond ASCII are escaped unless `keep` accepts them.
fn push_quoted(out: &mut TextBuf, text: Text<'_>, keep: fn(u32) -> bool) {
    let contains = |wanted: u8| text.iter().any(|c| c == wanted.into());
    let quote = u32::from(if contains(b'\'') && !contains(b'"') { b'"' } else { b'\'' });
    out.push(quote);
    let mut copied = 0;
    for (index, c) in text.iter().enumerate() {
        let plain = if c < 0x7F { c >= 0x20 && c != quote && c != 0x5C } else { c > 0x7F && keep(c) };
        if !plain {
            out.push_text(text.slice(copied..index));
            copied = index + 1;
            match c {
                0x09 => out.push_str("\\t"),
                0x0A => out.push_str("\\n"),
                0x0D => out.push_str("\\r"),
                0x20..0x7F => out.extend([0x5C, c]),
                _ => push_escape(out, c),
            }
        }
    }
    out.push_text(text.slice(copied..));
    out.push(quote);
}

/// Appends the shortest of `\xhh`, `\uhhhh` and `\Uhhhhhhhh` for `c`.
pub fn push_escape(out: &mut TextBuf, c: u32) {
    let (prefix, digits) = match c {
        0..=0xFF => ("\\x", 2),
        0x100..=0xFFFF => ("\\u", 4),
        _ => ("\\U", 8),
    };
    out.push_str(prefix);
    out.extend((0..digits).rev().map(|place| u32::from(b"0123456789abcdef"[(c >> (4 * place) & 15) as usize])));
}

/// `text` with everything beyond ASCII escaped, as `ascii` does to a `repr`.
pub fn escape_non_ascii(text: Text<'_>) -> TextBuf {
    let mut out = TextBuf::with_capacity(text.len());
    for c in text {
        if c < 0x80 { out.push(c) } else { push_escape(&mut out, c) }
    }
    out
}
