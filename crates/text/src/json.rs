//! Reads and writes JSON's strings and numbers.
//!
//! Invariant: positions are indexes of code points, as Python's errors report them.

use crate::binary::hex;
use crate::{NoMemory, Text, TextBuf, Unit, join_surrogates, split_surrogates, with_units, words};

const QUOTE: u32 = b'"' as u32;
const BACKSLASH: u32 = b'\\' as u32;
const SHORT_ESCAPES: [(u8, u8); 8] =
    [(b'"', b'"'), (b'\\', b'\\'), (b'n', b'\n'), (b't', b'\t'), (b'r', b'\r'), (b'b', 8), (b'f', 12), (b'/', b'/')];

/// For each byte, whether it stands for itself in a string.
static IS_PLAIN: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0x20);
    while byte < 256 {
        table[byte] = byte != QUOTE as usize && byte != BACKSLASH as usize;
        byte += 1;
    }
    table
};

/// How many bytes at the start stand for themselves, tested eight at a time.
#[inline]
pub fn plain_bytes(bytes: &[u8]) -> usize {
    let mut length = 0;
    while let Some(&block) = bytes[length..].first_chunk() {
        let word = u64::from_le_bytes(block);
        match words::below(word, 0x20) | words::equal_to(word, b'"') | words::equal_to(word, b'\\') {
            0 => length += 8,
            found => return length + found.trailing_zeros() as usize / 8,
        }
    }
    length + bytes[length..].iter().take_while(|&&byte| IS_PLAIN[usize::from(byte)]).count()
}

/// The length of the prefix without quotes, backslashes, control characters or anything above `max`.
#[inline]
fn plain_len(text: Text<'_>, max: u32) -> usize {
    if let (Text::Latin1(bytes), 0xFF..) = (text, max) {
        return plain_bytes(bytes);
    }
    let is_special = |c: u32| (c < 0x20) | (c == QUOTE) | (c == BACKSLASH) | (c > max);
    with_units!(text, units => {
        let is_plain = |chunk: &&[_; 16]| !chunk.iter().fold(false, |found, &unit| found | is_special(Unit::code(unit)));
        let skipped = units.as_chunks().0.iter().take_while(is_plain).count() * 16;
        skipped + units[skipped..].iter().take_while(|unit| !is_special(unit.code())).count()
    })
}

/// Appends `text` as a JSON string.
#[inline(always)]
pub fn push_string(out: &mut TextBuf, text: Text<'_>, ascii_only: bool) -> Result<(), NoMemory> {
    if let Text::Latin1(bytes) = text
        && words::is_plain(bytes, b'"')
        && let Some(narrow) = out.latin1_mut()
    {
        narrow.try_reserve(bytes.len() + 2)?;
        narrow.push(b'"');
        narrow.extend_from_slice(bytes);
        narrow.push(b'"');
        return Ok(());
    }
    push_any_string(out, text, ascii_only)
}

#[inline(never)]
fn push_any_string(out: &mut TextBuf, text: Text<'_>, ascii_only: bool) -> Result<(), NoMemory> {
    match (text, out.latin1_mut()) {
        (Text::Latin1(units), Some(narrow)) if ascii_only => push_as_ascii(narrow, units),
        (Text::Ucs2(units), Some(narrow)) if ascii_only => push_as_ascii(narrow, units),
        (Text::Ucs4(units), Some(narrow)) if ascii_only => push_as_ascii(narrow, units),
        _ => push_escaped(out, text, ascii_only),
    }
}

/// The escape for a code point that needs one, and its length.
#[inline]
fn escape_of(c: u32) -> ([u8; 12], usize) {
    let long = |unit: u32| {
        let [[a, b], [c, d]] = [hex::digits((unit >> 8) as u8), hex::digits(unit as u8)];
        [b'\\', b'u', a, b, c, d]
    };
    let (mut escape, short) =
        ([b'\\'; 12], SHORT_ESCAPES.iter().find(|&&(_, meaning)| c < 0x80 && c == meaning.into()));
    if let Some(&(letter, _)) = short {
        escape[1] = letter;
        return (escape, 2);
    }
    let Some([high, low]) = split_surrogates(c) else {
        escape[..6].copy_from_slice(&long(c));
        return (escape, 6);
    };
    escape[..6].copy_from_slice(&long(high));
    escape[6..].copy_from_slice(&long(low));
    (escape, 12)
}

fn push_as_ascii<U: Unit>(out: &mut Vec<u8>, units: &[U]) -> Result<(), NoMemory> {
    let is_plain = |c: u32| (0x20..0x7F).contains(&c) & (c != QUOTE) & (c != BACKSLASH);
    out.try_reserve(units.len() + 2)?;
    out.push(b'"');
    for block in units.chunks(16) {
        out.try_reserve(12 * block.len() + 1)?;
        if block.iter().fold(true, |all, unit| all & is_plain(unit.code())) {
            out.extend(block.iter().map(|unit| unit.code() as u8));
            continue;
        }
        for c in block.iter().map(|unit| unit.code()) {
            if is_plain(c) {
                out.push(c as u8);
            } else {
                let (escape, length) = escape_of(c);
                out.extend_from_slice(&escape);
                out.truncate(out.len() - escape.len() + length);
            }
        }
    }
    out.push(b'"');
    Ok(())
}

fn push_escaped(out: &mut TextBuf, mut text: Text<'_>, ascii_only: bool) -> Result<(), NoMemory> {
    out.try_reserve(text.len() + 2)?;
    out.push(QUOTE);
    loop {
        let len = if ascii_only { plain_len(text, 0x7E) } else { plain_len(text, u32::MAX) };
        out.try_push_text(text.slice(..len))?;
        out.try_reserve(12)?;
        let Some(c) = text.get(len) else { break };
        let (escape, length) = escape_of(c);
        out.push_text(Text::Latin1(&escape[..length]));
        text = text.slice(len + 1..);
    }
    out.push(QUOTE);
    Ok(())
}

/// What is wrong with a document, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SyntaxError(pub &'static str, pub usize);

/// Reads the string whose contents start at `start`, and returns them with the position after the closing quote.
/// Contents with escapes are built in `scratch`. Unless `strict`, control characters are allowed.
#[inline]
pub fn scan_string<'a>(
    text: Text<'a>,
    start: usize,
    strict: bool,
    scratch: &'a mut TextBuf,
) -> Result<(Text<'a>, usize), SyntaxError> {
    let unterminated = SyntaxError("Unterminated string starting at", start.wrapping_sub(1));
    let mut position = start;
    loop {
        let end = position + plain_len(text.slice(position..), u32::MAX);
        let special = text.get(end).ok_or(unterminated)?;
        if position == start {
            if special == QUOTE {
                return Ok((text.slice(start..end), end + 1));
            }
            scratch.clear();
        }
        scratch.push_text(text.slice(position..end));
        let c;
        (c, position) = match special {
            QUOTE => return Ok((scratch.as_text(), end + 1)),
            BACKSLASH => scan_escape(text, end, text.get(end + 1).ok_or(unterminated)?)?,
            _ if strict => return Err(SyntaxError("Invalid control character at", end)),
            _ => (special, end + 1),
        };
        scratch.push(c);
    }
}

/// The code point for the escape at `start`, and the position after it.
fn scan_escape(text: Text<'_>, start: usize, letter: u32) -> Result<(u32, usize), SyntaxError> {
    if letter != b'u'.into() {
        let escape = SHORT_ESCAPES.iter().find(|&&(known, _)| letter == known.into());
        return escape.map(|&(_, meaning)| (meaning.into(), start + 2)).ok_or(SyntaxError("Invalid \\escape", start));
    }
    let unit_at = |start: usize| {
        let add_digit = |unit: u32, index| Some(unit << 4 | u32::from(hex::value_of(text.get(index)?)?));
        (start + 2..start + 6).try_fold(0, add_digit).ok_or(SyntaxError("Invalid \\uXXXX escape", start + 1))
    };
    let unit = unit_at(start)?;
    if (0xD800..0xDC00).contains(&unit)
        && start + 12 < text.len()
        && text.slice(start + 6..start + 8).eq_str("\\u")
        && let low @ 0xDC00..0xE000 = unit_at(start + 6)?
    {
        return Ok((join_surrogates(unit, low), start + 12));
    }
    Ok((unit, start + 6))
}

/// The end of the number at `start`, and whether it has a fraction or an exponent.
#[inline]
pub fn scan_number(text: Text<'_>, start: usize) -> Option<(usize, bool)> {
    let is_any =
        |index: usize, bytes: &[u8]| text.get(index).is_some_and(|c| bytes.iter().any(|&byte| c == byte.into()));
    let digits_end = |start: usize| {
        let end = (start..).find(|&index| !matches!(text.get(index), Some(0x30..=0x39)))?;
        (end > start).then_some(end)
    };
    let first = start + usize::from(is_any(start, b"-"));
    let whole_end = if is_any(first, b"0") { first + 1 } else { digits_end(first)? };
    let mut end = whole_end;
    if is_any(end, b".") {
        end = digits_end(end + 1).unwrap_or(end);
    }
    if is_any(end, b"eE") {
        end = digits_end(end + 1 + usize::from(is_any(end + 1, b"+-"))).unwrap_or(end);
    }
    Some((end, end > whole_end))
}
