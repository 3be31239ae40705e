//! Writes strings and bytes as Python literals.
//!
//! Invariant: evaluating the literal gives back the original value.

use crate::{Text, TextBuf, search, unicode, words};

/// Python's `repr` of a string.
pub fn repr(text: Text<'_>) -> TextBuf {
    let mut out = TextBuf::as_wide_as(text, text.len() + 2).unwrap_or_default();
    push_repr(&mut out, text);
    out
}

#[inline]
pub fn push_repr(out: &mut TextBuf, text: Text<'_>) {
    if matches!(text, Text::Latin1(bytes) if words::is_plain(bytes, b'\'')) {
        out.push(b'\''.into());
        out.push_text(text);
        return out.push(b'\''.into());
    }
    push_quoted(out, text, choose_quote(text), unicode::is_printable);
}

/// Python's `repr` of bytes.
pub fn bytes_repr(bytes: &[u8]) -> TextBuf {
    let mut out = TextBuf::with_capacity(bytes.len() + 3);
    out.push(b'b'.into());
    push_quoted(&mut out, Text::Latin1(bytes), choose_quote(Text::Latin1(bytes)), |_| false);
    out
}

fn choose_quote(text: Text<'_>) -> u8 {
    let contains = |quote: u8| search::find_char(text, quote.into()).is_some();
    if contains(b'\'') && !contains(b'"') { b'"' } else { b'\'' }
}

fn push_quoted(out: &mut TextBuf, text: Text<'_>, quote: u8, keep: fn(u32) -> bool) {
    out.push(quote.into());
    push_escaped(out, text, Some(quote), keep);
    out.push(quote.into());
}

/// Appends the inside of a literal. Code points beyond ASCII are escaped unless `keep` accepts them.
pub fn push_escaped(out: &mut TextBuf, text: Text<'_>, quote: Option<u8>, keep: fn(u32) -> bool) {
    let quote = quote.map_or(0, u32::from);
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
    let mut out = TextBuf::with_capacity(text.len() + 32);
    for c in text {
        if c < 0x80 { out.push(c) } else { push_escape(&mut out, c) }
    }
    out
}
