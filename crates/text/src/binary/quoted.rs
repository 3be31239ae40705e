//! Quoted-printable, as RFC 2045 defines it.
//!
//! Invariant: in a header, an underscore stands for a space.

use super::{hex, with_capacity};
use crate::NoMemory;

const MAX_LINE: usize = 76;

#[derive(Clone, Copy, Debug)]
pub struct Options {
    pub quote_tabs: bool,
    /// Line breaks are kept as line breaks, all in the style of the first.
    pub is_text: bool,
    pub header: bool,
}

fn quote(out: &mut Vec<u8>, byte: u8) {
    out.push(b'=');
    out.extend(hex::digits(byte).map(|digit| digit.to_ascii_uppercase()));
}

pub fn encode(mut data: &[u8], options: Options) -> Result<Vec<u8>, NoMemory> {
    let uses_crlf = memchr::memchr(b'\n', data).is_some_and(|index| data[..index].ends_with(b"\r"));
    let newline: &[u8] = if uses_crlf { b"\r\n" } else { b"\n" };
    let mut out = with_capacity(data.len())?;
    let mut column = 0;
    while let Some(&byte) = data.split_off_first() {
        out.try_reserve(8)?;
        let next = data.first().copied();
        if options.is_text && (byte == b'\n' || (byte == b'\r' && next == Some(b'\n'))) {
            if let Some(space) = out.pop_if(|last| matches!(last, b' ' | b'\t')) {
                quote(&mut out, space);
            }
            data = &data[usize::from(byte == b'\r')..];
            out.extend(newline);
            column = 0;
            continue;
        }
        let quoted = match byte {
            b'\r' | b'\n' => !options.is_text,
            b' ' | b'\t' => options.quote_tabs || next.is_none(),
            b'_' => options.header,
            b'.' => column == 0 && matches!(next, None | Some(b'\n' | b'\r' | 0)),
            _ => byte == b'=' || !byte.is_ascii_graphic(),
        };
        let width = if quoted { 3 } else { 1 };
        if column + width >= MAX_LINE && (quoted || !matches!(next, None | Some(b'\n'))) {
            out.push(b'=');
            out.extend(newline);
            column = 0;
        }
        column += width;
        if quoted {
            quote(&mut out, byte);
        } else {
            out.push(if options.header && byte == b' ' { b'_' } else { byte });
        }
    }
    Ok(out)
}

pub fn decode(mut text: &[u8], header: bool) -> Result<Vec<u8>, NoMemory> {
    let mut out = with_capacity(text.len())?;
    loop {
        let (byte, len) = match *text {
            [] | [b'='] => return Ok(out),
            [b'=', b'\n' | b'\r', ..] => (None, memchr::memchr(b'\n', text).map_or(text.len(), |index| index + 1)),
            [b'=', b'=', ..] => (Some(b'='), 2),
            [b'=', high, low, ..] if let Some(byte) = hex::byte_of([high, low]) => (Some(byte), 3),
            [b'_', ..] if header => (Some(b' '), 1),
            [byte, ..] => (Some(byte), 1),
        };
        out.extend(byte);
        text = &text[len..];
    }
}
