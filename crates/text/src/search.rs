//! Finds one text in another.
//!
//! Invariant: every search takes time linear in the lengths of the two texts.

use memchr::memmem;

use crate::{Text, Unit, with_units, words};

/// Below this length, setting up a vectorised search costs more than it saves.
const SHORT: usize = 64;

/// The index of the first `c`.
#[inline(always)]
pub fn find_char(text: Text<'_>, c: u32) -> Option<usize> {
    match text {
        Text::Latin1(units) if units.len() <= 16 => words::find_among_few(units, c.try_into().ok()?),
        Text::Latin1(units) => memchr::memchr(c.try_into().ok()?, units),
        Text::Ucs2(units) => find_unit(units, c.try_into().ok()?),
        Text::Ucs4(units) => find_unit(units, c),
    }
}

/// The index of the first code point that is either of two.
#[inline]
pub fn find_either(text: Text<'_>, first: u8, second: u8) -> Option<usize> {
    match text {
        Text::Latin1(units) => memchr::memchr2(first, second, units),
        _ => text.iter().position(|c| c == first.into() || c == second.into()),
    }
}

fn find_unit<U: Unit>(units: &[U], wanted: U) -> Option<usize> {
    // Testing whole chunks without branches lets the compiler use vector instructions.
    let lacks = |chunk: &[U]| !chunk.iter().fold(false, |found, &unit| found | (unit == wanted));
    if let Some(near) = units.iter().take(8).position(|&unit| unit == wanted) {
        return Some(near);
    }
    let skipped = units.as_chunks::<64>().0.iter().take_while(|chunk| lacks(*chunk)).count() * 64;
    let skipped = skipped + units[skipped..].as_chunks::<8>().0.iter().take_while(|chunk| lacks(*chunk)).count() * 8;
    units[skipped..].iter().position(|&unit| unit == wanted).map(|index| skipped + index)
}

/// The index of the first occurrence of `needle`.
#[inline]
pub fn find(text: Text<'_>, needle: Text<'_>) -> Option<usize> {
    match (text, needle) {
        _ if needle.len() == 1 => find_char(text, needle.get(0)?),
        (Text::Latin1(bytes), Text::Latin1(sought @ &[first, .., last])) if bytes.len() <= 32 => {
            find_in_short(bytes, sought, first, last)
        }
        _ => find_longer(text, needle),
    }
}

/// Tests eight places at a time for the first and the last byte of the needle.
#[inline]
fn find_in_short(bytes: &[u8], needle: &[u8], first: u8, last: u8) -> Option<usize> {
    let (tails, mut start) = (bytes.get(needle.len() - 1..)?, 0);
    while let Some((&heads, &ends)) = bytes[start..].first_chunk().zip(tails[start..].first_chunk()) {
        let mut hits =
            words::equal_to(u64::from_le_bytes(heads), first) & words::equal_to(u64::from_le_bytes(ends), last);
        while hits != 0 {
            let at = start + hits.trailing_zeros() as usize / 8;
            if words::same(&bytes[at..at + needle.len()], needle) {
                return Some(at);
            }
            hits &= hits - 1;
        }
        start += 8;
    }
    while start < tails.len() {
        if tails[start] == last && bytes[start] == first && words::same(&bytes[start..start + needle.len()], needle) {
            return Some(start);
        }
        start += 1;
    }
    None
}

/// Tries the places where the first and the last code point of a needle match. Fails with where to go on if too many do.
#[inline]
fn find_by_ends<U: Unit>(units: &[U], needle: Text<'_>) -> Result<Option<usize>, usize> {
    const BLOCK: usize = 16;
    let unit_at = |at| needle.get(at).filter(|&c| c <= U::MAX).map(U::narrow);
    let (Some(first), Some(last)) = (unit_at(0), unit_at(needle.len() - 1)) else { return Ok(None) };
    let (heads, tails) = (&units[..=units.len() - needle.len()], &units[needle.len() - 1..]);
    let (mut start, mut work) = (0, 0);
    while start < heads.len() {
        if let Some((heads, tails)) = heads[start..].first_chunk::<BLOCK>().zip(tails[start..].first_chunk::<BLOCK>())
            && !heads.iter().zip(tails).fold(false, |any, (&head, &tail)| any | (head == first) & (tail == last))
        {
            start += BLOCK;
            continue;
        }
        for at in start..heads.len().min(start + BLOCK) {
            if heads[at] == first && tails[at] == last {
                if units[at..].iter().zip(needle).all(|(unit, c)| unit.code() == c) {
                    return Ok(Some(at));
                }
                work += needle.len();
                if work > 4 * (at + needle.len() + SHORT) {
                    return Err(at);
                }
            }
        }
        start += BLOCK;
    }
    Ok(None)
}

fn find_longer(text: Text<'_>, needle: Text<'_>) -> Option<usize> {
    let Some(first) = needle.get(0) else { return Some(0) };
    let last_start = text.len().checked_sub(needle.len())?;
    if !matches!(text, Text::Latin1(_)) || last_start < SHORT {
        return match with_units!(text, units => find_by_ends(units, needle)) {
            Ok(found) => found,
            Err(start) => find_linear(text.slice(start..).iter(), needle.iter()).map(|index| start + index),
        };
    }
    // Jumping between occurrences of the first code point needs no set-up, and wins while they are rare.
    let mut start = 0;
    let mut work = 0;
    while work <= start / 8 + SHORT {
        start += find_char(text.slice(start..=last_start), first)?;
        if starts_with(text.slice(start..), needle) {
            return Some(start);
        }
        if start == last_start {
            return None;
        }
        start += 1;
        work += 8 + needle.len() / 8;
    }
    let found = match (text.slice(start..), needle) {
        (Text::Latin1(text), Text::Latin1(needle)) => memmem::find(text, needle),
        (text, _) => with_units!(text, units => find_linear(units.iter().map(|unit| unit.code()), needle.iter())),
    };
    found.map(|index| start + index)
}

/// The index of the last occurrence of `needle`.
pub fn rfind(text: Text<'_>, needle: Text<'_>) -> Option<usize> {
    let last_start = text.len().checked_sub(needle.len())?;
    match (text, needle) {
        _ if needle.is_empty() => Some(last_start),
        (Text::Latin1(text), Text::Latin1(&[byte])) if text.len() <= 16 => {
            text.iter().rposition(|&other| other == byte)
        }
        (Text::Latin1(text), Text::Latin1(&[byte])) => memchr::memrchr(byte, text),
        (Text::Latin1(text), Text::Latin1(needle)) if needle.len() > 8 => memmem::rfind(text, needle),
        _ if needle.len() <= 8 => with_units!(text, units => rfind_by_ends(units, needle)),
        _ => find_linear(text.iter().rev(), needle.iter().rev()).map(|index| last_start - index),
    }
}

/// Like [`find_by_ends`] from the end, for a needle too short to make much work.
fn rfind_by_ends<U: Unit>(units: &[U], needle: Text<'_>) -> Option<usize> {
    const BLOCK: usize = 16;
    let unit_at = |at| needle.get(at).filter(|&c| c <= U::MAX).map(U::narrow);
    let (first, last) = (unit_at(0)?, unit_at(needle.len() - 1)?);
    let tails = &units[needle.len() - 1..];
    let mut end = tails.len();
    while end > 0 {
        let start = end.saturating_sub(BLOCK);
        let may_hold = match (units[..end].last_chunk::<BLOCK>(), tails[..end].last_chunk::<BLOCK>()) {
            (Some(heads), Some(tails)) => {
                heads.iter().zip(tails).fold(false, |any, (&head, &tail)| any | (head == first) & (tail == last))
            }
            _ => true,
        };
        let is_at = |&at: &usize| units[at] == first && tails[at] == last && starts_with(U::text(&units[at..]), needle);
        if may_hold && let Some(found) = (start..end).rfind(is_at) {
            return Some(found);
        }
        end = start;
    }
    None
}

/// The Knuth-Morris-Pratt search, for a needle that is not empty.
fn find_linear(text: impl Iterator<Item = u32>, needle: impl Iterator<Item = u32>) -> Option<usize> {
    let needle: Vec<u32> = needle.collect();
    // For each prefix of the needle, the length of its longest proper prefix that is also a suffix.
    let mut borders = vec![0; needle.len()];
    let advance = |borders: &[usize], mut matched: usize, c: u32| {
        while matched > 0 && needle[matched] != c {
            matched = borders[matched - 1];
        }
        matched + usize::from(needle[matched] == c)
    };
    for index in 1..needle.len() {
        borders[index] = advance(&borders, borders[index - 1], needle[index]);
    }
    let mut matched = 0;
    for (index, c) in text.enumerate() {
        matched = advance(&borders, matched, c);
        if matched == needle.len() {
            return Some(index + 1 - matched);
        }
    }
    None
}

/// The indexes at which `needle` occurs without overlapping. An empty needle occurs at every index, and at the end.
#[inline]
pub fn find_all<'a>(text: Text<'a>, needle: Text<'a>) -> impl Iterator<Item = usize> + 'a {
    let finder = match (text, needle) {
        (Text::Latin1(text), Text::Latin1(needle)) if needle.len() > 1 && text.len() > 4 * SHORT => {
            Some((Box::new(memmem::Finder::new(needle)), text))
        }
        _ => None,
    };
    let mut start = 0;
    std::iter::from_fn(move || {
        let found = start
            + match &finder {
                _ if start > text.len() => return None,
                Some((finder, text)) => finder.find(&text[start..])?,
                None => find(text.slice(start..), needle)?,
            };
        start = found + needle.len().max(1);
        Some(found)
    })
}

/// How often `needle` occurs without overlapping.
pub fn count(text: Text<'_>, needle: Text<'_>) -> usize {
    match (text, needle.len(), needle.get(0)) {
        (_, _, None) => text.len() + 1,
        (Text::Latin1(units), 1, Some(c @ ..=0xFF)) if units.len() >= 32 => memchr::memchr_iter(c as u8, units).count(),
        (_, 1, Some(c)) => with_units!(text, units => units.iter().filter(|unit| unit.code() == c).count()),
        (_, length, _) if text.len() <= SHORT => {
            let (mut start, mut count) = (0, 0);
            while let Some(offset) = find(text.slice(start..), needle) {
                (start, count) = (start + offset + length, count + 1);
            }
            count
        }
        _ => find_all(text, needle).count(),
    }
}

#[inline(always)]
pub fn starts_with(text: Text<'_>, prefix: Text<'_>) -> bool {
    match (text, prefix) {
        _ if prefix.len() > text.len() => false,
        (Text::Latin1(text), Text::Latin1(prefix)) => words::same(&text[..prefix.len()], prefix),
        _ => starts_with_wide(text, prefix),
    }
}

#[inline(never)]
fn starts_with_wide(text: Text<'_>, prefix: Text<'_>) -> bool {
    (prefix.is_empty() || text.get(0) == prefix.get(0)) && text.slice(..prefix.len()) == prefix
}

#[inline(always)]
pub fn ends_with(text: Text<'_>, suffix: Text<'_>) -> bool {
    text.len().checked_sub(suffix.len()).is_some_and(|start| starts_with(text.slice(start..), suffix))
}
