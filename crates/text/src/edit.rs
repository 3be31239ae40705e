//! Makes new text from old: replacing, padding and expanding tabs.
//!
//! Invariant: the length of a result is checked before any of it is written, so a huge one fails at once.

use crate::{Error, NoMemory, Text, TextBuf, search};

/// `text` with the first `limit` occurrences of `old` replaced, or `None` if there are none.
pub fn replace(text: Text<'_>, old: Text<'_>, new: Text<'_>, limit: usize) -> Result<Option<TextBuf>, Error> {
    if let (Text::Latin1(bytes), Text::Latin1(&[old]), Text::Latin1(new)) = (text, old, new)
        && limit >= bytes.len()
        && new.len() <= 16
    {
        return Ok(replace_byte(bytes, old, new)?.map(TextBuf::from_latin1));
    }
    if let (Text::Ucs2(units), [Some(old), None], [Some(new @ ..=0xFFFF), None]) =
        (text, [0, 1].map(|at| old.get(at)), [0, 1].map(|at| new.get(at)))
        && limit >= units.len()
    {
        let Some(old) = search::find_char(text, old).map(|at| units[at]) else { return Ok(None) };
        let mut out = Vec::new();
        out.try_reserve_exact(units.len()).map_err(NoMemory::from)?;
        out.extend(units.iter().map(|&unit| if unit == old { new as u16 } else { unit }));
        return Ok(Some(TextBuf::from_ucs2(out)));
    }
    let mut found = search::find_all(text, old).take(limit);
    let Some(first) = found.next() else { return Ok(None) };
    let mut out = TextBuf::new();
    let growth = new.len().saturating_sub(old.len());
    // Modest growth is left to the buffer, which saves a pass to count the occurrences.
    let count = if growth > 16 { search::count(text, old).min(limit) } else { 16 };
    let len = growth.checked_mul(count).and_then(|extra| isize::try_from(extra.checked_add(text.len())?).ok());
    out.try_reserve(len.ok_or(Error::Overflow("replace string is too long"))?.cast_unsigned())?;
    let (mut copied, mut next) = (0, Some(first));
    while let Some(start) = next {
        out.try_push_text(text.slice(copied..start))?;
        out.try_push_text(new)?;
        (copied, next) = (start + old.len(), found.next());
    }
    out.try_push_text(text.slice(copied..))?;
    Ok(Some(out))
}

/// The commonest case of [`replace`], as in escaping: every occurrence of one byte.
fn replace_byte(bytes: &[u8], old: u8, new: &[u8]) -> Result<Option<Vec<u8>>, NoMemory> {
    let count = search::count(Text::Latin1(bytes), Text::Latin1(&[old]));
    if count == 0 {
        return Ok(None);
    }
    let mut out = Vec::new();
    out.try_reserve_exact(bytes.len() - count + count * new.len())?;
    if let &[new] = new {
        out.extend(bytes.iter().map(|&byte| if byte == old { new } else { byte }));
        return Ok(Some(out));
    }
    let mut copied = 0;
    for index in memchr::memchr_iter(old, bytes).take(count) {
        out.extend_from_slice(&bytes[copied..index]);
        new.iter().for_each(|&byte| out.push(byte));
        copied = index + 1;
    }
    out.extend_from_slice(&bytes[copied..]);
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

/// `text` padded with `fill` to `width`.
pub fn pad(text: Text<'_>, width: usize, fill: u32, justify: Justify) -> Result<TextBuf, NoMemory> {
    let padding = width.saturating_sub(text.len());
    let left = match justify {
        Justify::Left => 0,
        Justify::Right | Justify::Number => padding,
        Justify::Center => padding / 2 + (padding & width & 1),
    };
    let sign_len = usize::from(justify == Justify::Number && matches!(text.get(0), Some(0x2B | 0x2D)));
    let mut out = TextBuf::new();
    out.try_reserve(text.len() + padding)?;
    out.try_push_text(text.slice(..sign_len))?;
    out.try_push_repeated(fill, left)?;
    out.try_push_text(text.slice(sign_len..))?;
    out.try_push_repeated(fill, padding - left)?;
    Ok(out)
}

/// `text` with spaces in place of its tabs, or `None` if it has none.
pub fn expand_tabs(text: Text<'_>, tab_size: usize) -> Result<Option<TextBuf>, NoMemory> {
    let tabs = search::count(text, Text::ascii("\t"));
    if tabs == 0 {
        return Ok(None);
    }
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
