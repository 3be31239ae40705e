//! Cuts text into pieces: by separator, by spaces, by lines, and by trimming its ends.
//!
//! Invariant: every piece is a view of the original text.

use std::iter::from_fn;
use std::ops::Range;

use crate::{Alphabet, Text, Unit, search, with_units};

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
pub fn split<'a>(text: Text<'a>, separator: Text<'a>, limit: usize) -> impl Iterator<Item = Text<'a>> {
    let mut start = 0;
    search::find_all(text, separator).take(limit).chain([text.len()]).map(move |end| {
        let piece = text.slice(start..end);
        start = end + separator.len();
        piece
    })
}

/// Like [`split`], from the end and with the last piece first.
pub fn rsplit<'a>(text: Text<'a>, separator: Text<'a>, mut limit: usize) -> impl Iterator<Item = Text<'a>> {
    let mut rest = Some(text);
    from_fn(move || {
        let text = rest.take()?;
        let found = if limit > 0 { search::rfind(text, separator) } else { None };
        let Some(start) = found else { return Some(text) };
        limit -= 1;
        rest = Some(text.slice(..start));
        Some(text.slice(start + separator.len()..))
    })
}

/// The first `limit` words, and then the rest of the text from its first word on.
#[inline]
pub fn words(mut text: Text<'_>, alphabet: Alphabet, mut limit: usize) -> impl Iterator<Item = Text<'_>> {
    from_fn(move || {
        let rest = text.slice(prefix_len(text, |c| alphabet.is_space(c))..);
        let len = if limit > 0 { prefix_len(rest, |c| !alphabet.is_space(c)) } else { rest.len() };
        limit = limit.saturating_sub(1);
        text = rest.slice(len..);
        (len > 0).then(|| rest.slice(..len))
    })
}

/// Like [`words`], from the end and with the last word first.
pub fn rwords(mut text: Text<'_>, alphabet: Alphabet, mut limit: usize) -> impl Iterator<Item = Text<'_>> {
    from_fn(move || {
        let rest = text.slice(..suffix_start(text, |c| alphabet.is_space(c)));
        let start = if limit > 0 { suffix_start(rest, |c| !alphabet.is_space(c)) } else { 0 };
        limit = limit.saturating_sub(1);
        text = rest.slice(..start);
        (!rest.is_empty()).then(|| rest.slice(start..))
    })
}

/// The lines of `text`.
pub fn lines(mut text: Text<'_>, alphabet: Alphabet, keep_ends: bool) -> impl Iterator<Item = Text<'_>> {
    from_fn(move || {
        let rest = Some(text).filter(|text| !text.is_empty())?;
        let len = match (rest, alphabet) {
            (Text::Latin1(bytes), Alphabet::Ascii) => memchr::memchr2(b'\n', b'\r', bytes).unwrap_or(bytes.len()),
            _ => {
                let skipped = if let Text::Latin1(bytes) = rest { plain_prefix_len(bytes) } else { 0 };
                skipped + prefix_len(rest.slice(skipped..), |c| !alphabet.is_line_break(c))
            }
        };
        let is_pair = rest.get(len) == Some(0x0D) && rest.get(len + 1) == Some(0x0A);
        let end = rest.len().min(len + 1 + usize::from(is_pair));
        text = rest.slice(end..);
        Some(rest.slice(..if keep_ends { end } else { len }))
    })
}

/// The length of a prefix that holds nothing but visible ASCII and spaces, found sixteen bytes at a time.
fn plain_prefix_len(bytes: &[u8]) -> usize {
    let is_plain = |chunk: &&[u8; 16]| chunk.iter().fold(true, |plain, byte| plain & (byte.cast_signed() >= 0x20));
    bytes.as_chunks().0.iter().take_while(is_plain).count() * 16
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
