//! Cuts text into pieces: by separator, by spaces, by lines, and by trimming its ends.
//!
//! Invariant: every piece is given as a range of the original text.

use std::iter::from_fn;
use std::ops::Range;

use crate::{Alphabet, Text, Unit, search, with_units, words};

/// The length of the longest prefix whose code points all pass `test`.
#[inline]
fn prefix_len(text: Text<'_>, test: impl Fn(u32) -> bool) -> usize {
    with_units!(text, units => units.iter().position(|unit| !test(unit.code())).unwrap_or(units.len()))
}

/// The start of the longest suffix whose code points all pass `test`.
#[inline]
fn suffix_start(text: Text<'_>, test: impl Fn(u32) -> bool) -> usize {
    with_units!(text, units => units.iter().rposition(|unit| !test(unit.code())).map_or(0, |last| last + 1))
}

/// The pieces between the first `limit` occurrences of a separator that is not empty.
#[inline]
pub fn split<'a>(text: Text<'a>, separator: Text<'a>, limit: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    let (mut found, mut start) = (search::find_all(text, separator).take(limit), Some(0));
    from_fn(move || {
        let (from, end) = (start?, found.next());
        start = end.map(|end| end + separator.len());
        Some(from..end.unwrap_or(text.len()))
    })
}

/// Like [`split`] for a separator of one code point. Pieces are mostly short, so each is first sought by a plain loop.
#[inline]
pub fn split_at_char<U: Unit>(units: &[U], separator: u32, mut limit: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = Some(0);
    from_fn(move || {
        let (from, rest) = (start?, &units[start?..]);
        let (near, far) = rest.split_at(if limit > 0 { rest.len().min(16) } else { 0 });
        let far = || (limit > 0).then(|| search::find_char(U::text(far), separator))?.map(|at| near.len() + at);
        let length = near.iter().position(|unit| unit.code() == separator).or_else(far);
        (start, limit) = (length.map(|length| from + length + 1), limit.saturating_sub(1));
        Some(from..from + length.unwrap_or(rest.len()))
    })
}

/// Like [`split`], from the end and with the last piece first.
pub fn rsplit<'a>(text: Text<'a>, separator: Text<'a>, mut limit: usize) -> impl Iterator<Item = Range<usize>> + 'a {
    let mut end = Some(text.len());
    from_fn(move || {
        let to = end?;
        end = if limit > 0 { search::rfind(text.slice(..to), separator) } else { None };
        limit = limit.saturating_sub(1);
        Some(end.map_or(0, |found| found + separator.len())..to)
    })
}

/// The first `limit` words, and then the rest of the text from its first word on.
#[inline]
pub fn words<U: Unit>(units: &[U], alphabet: Alphabet, mut limit: usize) -> impl Iterator<Item = Range<usize>> {
    let mut end = 0;
    from_fn(move || {
        let start = end + units[end..].iter().position(|unit| !alphabet.is_space(unit.code()))?;
        let len = (limit > 0).then(|| units[start..].iter().position(|unit| alphabet.is_space(unit.code())));
        (end, limit) = (len.flatten().map_or(units.len(), |len| start + len), limit.saturating_sub(1));
        Some(start..end)
    })
}

/// Like [`words`], from the end and with the last word first.
pub fn rwords(text: Text<'_>, alphabet: Alphabet, mut limit: usize) -> impl Iterator<Item = Range<usize>> {
    let mut start = text.len();
    from_fn(move || {
        let end = suffix_start(text.slice(..start), |c| alphabet.is_space(c));
        start = if limit > 0 { suffix_start(text.slice(..end), |c| !alphabet.is_space(c)) } else { 0 };
        limit = limit.saturating_sub(1);
        (end > 0).then_some(start..end)
    })
}

/// The lines of `text`.
#[inline]
pub fn lines<U: Unit>(units: &[U], alphabet: Alphabet, keep_ends: bool) -> impl Iterator<Item = Range<usize>> {
    let mut next = 0;
    from_fn(move || {
        let (start, rest) = (next, Some(&units[next..]).filter(|rest| !rest.is_empty())?);
        let is_plain = |unit: &U| (0x1F..0x85).contains(&unit.code());
        let ends_line = |unit: &U| !is_plain(unit) && alphabet.is_line_break(unit.code());
        // Whole words or blocks of visible ASCII are passed without branches.
        let mut len = 0;
        loop {
            if let Text::Latin1(bytes) = U::text(rest) {
                len += words::printable_prefix(&bytes[len..]);
            } else if len == 8 {
                let blocks = rest[len..].as_chunks::<16>().0.iter();
                len +=
                    16 * blocks.take_while(|block| block.iter().fold(true, |all, unit| all & is_plain(unit))).count();
            }
            match rest.get(len) {
                Some(unit) if !ends_line(unit) => len += 1,
                _ => break,
            }
        }
        let is_pair = matches!(rest[len..], [first, second, ..] if (first.code(), second.code()) == (0x0D, 0x0A));
        next += rest.len().min(len + 1 + usize::from(is_pair));
        Some(start..if keep_ends { next } else { start + len })
    })
}

/// Which ends of a text to trim.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ends {
    Left,
    Right,
    Both,
}

/// What remains of `text` after trimming `chars`, or spaces if there are none.
#[inline]
pub fn strip(text: Text<'_>, chars: Option<Text<'_>>, alphabet: Alphabet, ends: Ends) -> Range<usize> {
    match chars {
        None => trim(text, ends, |c| alphabet.is_space(c)),
        Some(chars) => trim(text, ends, |c| search::find_char(chars, c).is_some()),
    }
}

#[inline]
fn trim(text: Text<'_>, ends: Ends, test: impl Fn(u32) -> bool) -> Range<usize> {
    let end = if ends == Ends::Left { text.len() } else { suffix_start(text, &test) };
    let start = if ends == Ends::Right { 0 } else { prefix_len(text.slice(..end), &test) };
    start..end
}
