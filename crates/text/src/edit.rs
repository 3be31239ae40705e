//! Makes new text from old: replacing, padding and expanding tabs.
//!
//! Invariant: the length of a result is checked before any of it is written, so a huge one fails at once.

use crate::buf::with_room;
use crate::{Error, NoMemory, Text, TextBuf, search};

/// `text` with the first `limit` occurrences of `old` replaced, or `None` if there are none.
pub fn replace(text: Text<'_>, old: Text<'_>, new: Text<'_>, limit: usize) -> Result<Option<TextBuf>, Error> {
    if let (Text::Latin1(bytes), Text::Latin1(&[old]), Text::Latin1(new)) = (text, old, new)
        && limit >= bytes.len()
        && new.len() <= 16
    {
        return Ok(replace_byte(bytes, old, new)?.map(TextBuf::from_latin1));
    }
    if let Text::Ucs2(units) = text
        && let (1, 1, Some(old), Some(new @ ..=0xFFFF)) = (old.len(), new.len(), old.get(0), new.get(0))
        && limit >= units.len()
    {
        let Some(old) = search::find_char(text, old).map(|at| units[at]) else { return Ok(None) };
        let mut out = with_room(units.len())?;
        out.extend(units.iter().map(|&unit| if unit == old { new as u16 } else { unit }));
        return Ok(Some(TextBuf::from_ucs2(out)));
    }
    if let (Text::Latin1(bytes), Text::Latin1(old @ [_, ..]), Text::Latin1(new)) = (text, old, new)
        && bytes.len().max(new.len()) <= 256
    {
        return Ok(replace_in_short(bytes, old, new, limit).map(TextBuf::from_latin1));
    }
    let mut found = search::find_all(text, old).take(limit);
    let Some(first) = found.next() else { return Ok(None) };
    let growth = new.len().saturating_sub(old.len());
    // Modest growth is left to the buffer, which saves a pass to count the occurrences.
    let count = if growth > 16 { search::count(text, old).min(limit) } else { 16 };
    let len = growth.checked_mul(count).and_then(|extra| isize::try_from(extra.checked_add(text.len())?).ok());
    let mut out = TextBuf::as_wide_as(text, len.ok_or(Error::Overflow("replace string is too long"))?.cast_unsigned())?;
    let (mut copied, mut next) = (0, Some(first));
    while let Some(start) = next {
        out.try_push_text(text.slice(copied..start))?;
        out.try_push_text(new)?;
        (copied, next) = (start + old.len(), found.next());
    }
    out.try_push_text(text.slice(copied..))?;
    Ok(Some(out))
}

/// Short bytes repay no set-up for the search, and need no check of the result's size.
fn replace_in_short(mut rest: &[u8], old: &[u8], new: &[u8], limit: usize) -> Option<Vec<u8>> {
    let find =
        |bytes: &[u8], count: usize| search::find(Text::Latin1(bytes), Text::Latin1(old)).filter(|_| count < limit);
    let (mut next, mut count) = (Some(find(rest, 0)?), 0);
    let mut out = Vec::with_capacity(rest.len() + 4 * new.len());
    while let Some(start) = next {
        out.extend_from_slice(&rest[..start]);
        out.extend_from_slice(new);
        (rest, count) = (&rest[start + old.len()..], count + 1);
        next = find(rest, count);
    }
    out.extend_from_slice(rest);
    Some(out)
}

/// The commonest case of [`replace`], as in escaping: every occurrence of one byte.
fn replace_byte(bytes: &[u8], old: u8, new: &[u8]) -> Result<Option<Vec<u8>>, NoMemory> {
    let Some(first) = search::find_char(Text::Latin1(bytes), old.into()) else { return Ok(None) };
    if let &[new] = new {
        let mut out = with_room(bytes.len())?;
        out.extend(bytes.iter().map(|&byte| if byte == old { new } else { byte }));
        return Ok(Some(out));
    }
    let count = search::count(Text::Latin1(&bytes[first..]), Text::Latin1(&[old]));
    let (mut out, mut rest, mut next) = (with_room(bytes.len() - count + count * new.len())?, bytes, Some(first));
    while let Some(index) = next {
        out.extend_from_slice(&rest[..index]);
        new.iter().for_each(|&byte| out.push(byte));
        rest = &rest[index + 1..];
        next = search::find_char(Text::Latin1(rest), old.into());
    }
    out.extend_from_slice(rest);
    Ok(Some(out))
}

/// Where text stands in a wider field.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Justify {
    Left,
    Right,
    Center,
    /// On the right, except for a leading sign.
    Number,
}

/// How to pad a text: its first code points that stay in front, the padding before the rest, and that after it.
pub fn padding(text: Text<'_>, width: usize, justify: Justify) -> [usize; 3] {
    let padding = width.saturating_sub(text.len());
    let left = match justify {
        Justify::Left => 0,
        Justify::Right | Justify::Number => padding,
        Justify::Center => padding / 2 + (padding & width & 1),
    };
    [usize::from(justify == Justify::Number && matches!(text.get(0), Some(0x2B | 0x2D))), left, padding - left]
}

/// `text` with spaces in place of its tabs, or `None` if it has none.
pub fn expand_tabs(text: Text<'_>, tab_size: usize) -> Result<Option<TextBuf>, NoMemory> {
    if search::find_char(text, 0x09).is_none() {
        return Ok(None);
    }
    let tabs = search::count(text, Text::ascii("\t"));
    let mut out = TextBuf::new();
    out.try_reserve(text.len().max(tabs.saturating_mul(tab_size)))?;
    let mut column = 0;
    for (index, piece) in crate::split::split(text, Text::ascii("\t"), usize::MAX).enumerate() {
        let piece = text.slice(piece);
        if index > 0 && tab_size > 0 {
            out.try_push_repeated(0x20, tab_size - column % tab_size)?;
            column = 0;
        }
        out.try_push_text(piece)?;
        column = piece.iter().rev().position(|c| matches!(c, 0x0A | 0x0D)).unwrap_or(column + piece.len());
    }
    Ok(Some(out))
}
