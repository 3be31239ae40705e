//! Searches, cuts and edits any of the three classes.
//!
//! Invariant: a result is an exact instance, and is the receiver itself only if that is immutable.

use std::ops::Range;

use krait_object::prelude::*;
use krait_object::types::{Buffer, Slice};
use krait_text::edit::{self, Justify};
use krait_text::split::{self, Ends};
use krait_text::{Alphabet, Recase, search, with_units, words};

use super::{Stringlike, View, edited, part};
use crate::binary::{Byte, byte_string};

/// A count from Python, in which any negative number means no limit.
#[inline]
fn limit(count: isize) -> usize {
    count.try_into().unwrap_or(usize::MAX)
}

/// The optional `start` and `end` of a search.
#[derive(Clone, Copy)]
pub struct Window(isize, isize);

impl Window {
    #[inline(always)]
    pub fn new(start: Option<&Obj>, end: Option<&Obj>) -> PyResult<Self> {
        let bound = |value: Option<&Obj>, default| value.map_or(Ok(default), |value| Slice::bound(value, default));
        Ok(Self(bound(start, 0)?, bound(end, isize::MAX)?))
    }

    /// Where the window starts and what it holds, unless it starts after its end.
    #[inline(always)]
    pub fn of(self, text: Text<'_>) -> Option<(usize, Text<'_>)> {
        if (self.0, self.1) == (0, isize::MAX) {
            return Some((0, text));
        }
        let place = |bound: isize| if bound < 0 { text.len().saturating_add_signed(bound) } else { bound as usize };
        let (start, end) = (place(self.0), place(self.1).min(text.len()));
        (start <= end).then(|| (start, text.slice(start..end)))
    }
}

/// Runs a search on the window, giving it the window's start, its text and the needle. Bytes can be searched for a
/// number too.
#[inline]
pub fn examine<T: Stringlike>(
    this: &T,
    needle: &Obj,
    window: Window,
    method: &str,
    search: impl Fn(usize, Text<'_>, Text<'_>) -> Option<usize>,
) -> PyResult<Option<usize>> {
    let contents = this.contents();
    let run = |needle: Text<'_>| window.of(contents.view()).and_then(|(start, text)| search(start, text, needle));
    let actual =
        || if needle.is_none() && T::ALPHABET == Alphabet::Unicode { "None".to_owned() } else { needle.class().name() };
    Ok(match T::ALPHABET {
        Alphabet::Unicode if let Some(string) = needle.cast::<Str>() => run(string.text()),
        Alphabet::Unicode => return Err(type_error!("{method}() argument 1 must be str, not {}", actual())),
        Alphabet::Ascii if let Some(bytes) = Buffer::find(needle)? => run(bytes.view()),
        Alphabet::Ascii if needle.has_index() => run(Text::Latin1(&[needle.parse::<Byte>()?.0])),
        Alphabet::Ascii => {
            return Err(type_error!("argument should be integer or bytes-like object, not '{}'", actual()));
        }
    })
}

#[inline]
pub fn locate<T: Stringlike>(
    this: &T,
    needle: &Obj,
    window: Window,
    method: &str,
    search: impl Fn(Text<'_>, Text<'_>) -> Option<usize>,
) -> PyResult<Option<usize>> {
    examine(this, needle, window, method, |start, text, needle| Some(start + search(text, needle)?))
}

pub fn not_found<T: Stringlike>() -> Exc {
    exc::ValueError.with(if T::ALPHABET == Alphabet::Unicode { "substring not found" } else { "subsection not found" })
}

#[inline(always)]
pub fn has_affix<T: Stringlike>(
    this: &T,
    affixes: &Obj,
    window: Window,
    method: &str,
    test: impl Fn(Text<'_>, Text<'_>) -> bool,
) -> PyResult<bool> {
    if T::ALPHABET == Alphabet::Unicode
        && let Some(affix) = affixes.exact::<Str>()
    {
        return Ok(window.of(this.contents().view()).is_some_and(|(_, text)| test(text, affix.text())));
    }
    let tuple = affixes.cast::<Tuple>();
    for affix in tuple.map_or(std::slice::from_ref(affixes), |tuple| tuple.as_slice()) {
        let affix = affix
            .parse::<T::Operand<'_>>()
            .map_err(|error| bad_affix(T::ALPHABET, error, affix, method, tuple.is_some()))?;
        if window.of(this.contents().view()).is_some_and(|(_, text)| test(text, affix.view())) {
            return Ok(true);
        }
    }
    Ok(false)
}

#[cold]
fn bad_affix(alphabet: Alphabet, error: Exc, affix: &Obj, method: &str, in_tuple: bool) -> Exc {
    let actual = affix.class().name();
    match (alphabet, in_tuple) {
        (Alphabet::Unicode, true) => type_error!("tuple for {method} must only contain str, not {actual}"),
        (Alphabet::Unicode, false) => type_error!("{method} first arg must be str or a tuple of str, not {actual}"),
        (Alphabet::Ascii, false) if error.matches(&exc::TypeError) => {
            type_error!("{method} first arg must be bytes or a tuple of bytes, not {actual}")
        }
        (Alphabet::Ascii, _) => error,
    }
}

#[inline]
pub fn list_of<T: Stringlike>(this: &Ref<T>, pieces: impl Iterator<Item = Range<usize>>) -> PyResult<Vec<Obj>> {
    let length = this.contents().view().len();
    let mut items = List::storage((length / 4 + 2).min(16))?;
    for piece in pieces {
        let item = if piece.len() == length { part(this, piece) } else { this.part(piece) }?;
        if items.len() == items.capacity() {
            items.try_reserve(1)?;
        }
        items.push(item);
    }
    Ok(items)
}

pub fn lines<T: Stringlike>(this: &Ref<T>, keep_ends: bool) -> PyResult<Vec<Obj>> {
    let contents = this.contents();
    with_units!(contents.view(), units => list_of(this, split::lines(units, T::ALPHABET, keep_ends)))
}

pub fn split<T: Stringlike>(
    this: &Ref<T>,
    separator: Option<&Obj>,
    count: isize,
    from_end: bool,
) -> PyResult<Ref<List>> {
    let contents = this.contents();
    let separator = separator.map(|separator| match T::ALPHABET {
        Alphabet::Unicode if !separator.is_a::<Str>() => {
            Err(type_error!("must be str or None, not {}", separator.class().name()))
        }
        _ => separator.parse::<T::Operand<'_>>(),
    });
    let separator = separator.transpose()?;
    let (text, limit) = (contents.view(), limit(count));
    let mut items = match (separator.as_ref().map(View::view), from_end) {
        (Some(separator), _) if separator.is_empty() => Err(value_error!("empty separator")),
        (Some(separator), false) if let (Some(only), 1) = (separator.get(0), separator.len()) => {
            with_units!(text, units => list_of(this, split::split_at_char(units, only, limit)))
        }
        (Some(separator), false) => list_of(this, split::split(text, separator, limit)),
        (Some(separator), true) => list_of(this, split::rsplit(text, separator, limit)),
        (None, false) => with_units!(text, units => list_of(this, split::words(units, T::ALPHABET, limit))),
        (None, true) => list_of(this, split::rwords(text, T::ALPHABET, limit)),
    }?;
    if from_end {
        items.reverse();
    }
    Ok(List::new(items))
}

pub fn partition<T: Stringlike>(this: &Ref<T>, separator: &Obj, from_end: bool) -> PyResult<(Obj, Obj, Obj)> {
    let (needle, contents) = (separator.parse::<T::Operand<'_>>()?, this.contents());
    let (text, needle) = (contents.view(), needle.view());
    if needle.is_empty() {
        return Err(value_error!("empty separator"));
    }
    let found = if from_end { search::rfind(text, needle) } else { search::find(text, needle) };
    let (start, end, middle) = match found {
        Some(start) => (start, start + needle.len(), if T::IS_MUTABLE { T::make(needle)? } else { separator.clone() }),
        None if from_end => (0, 0, T::make(Text::EMPTY)?),
        None => (text.len(), text.len(), T::make(Text::EMPTY)?),
    };
    Ok((part(this, 0..start)?, middle, part(this, end..text.len())?))
}

#[inline]
pub fn strip<T: Stringlike>(this: &Ref<T>, chars: Option<&Obj>, ends: Ends, method: &str) -> PyResult<Obj> {
    let chars = chars.map(|chars| match T::ALPHABET {
        Alphabet::Unicode if !chars.is_a::<Str>() => Err(type_error!("{method} arg must be None or str")),
        _ => chars.parse::<T::Operand<'_>>(),
    });
    let chars = chars.transpose()?;
    let range = split::strip(this.contents().view(), chars.as_ref().map(View::view), T::ALPHABET, ends);
    part(this, range)
}

fn fill_char(alphabet: Alphabet, fill: &Obj, method: &str) -> PyResult<u32> {
    let actual = || fill.class().name();
    if alphabet == Alphabet::Unicode {
        let fill = fill
            .cast::<Str>()
            .ok_or_else(|| type_error!("The fill character must be a unicode character, not {}", actual()))?;
        let only = fill.text().get(0).filter(|_| fill.len() == 1);
        return only.ok_or_else(|| type_error!("The fill character must be exactly one character long"));
    }
    const WANTED: &str = "argument 2 must be a byte string of length 1";
    match byte_string(fill).as_deref() {
        Some(&[byte]) => Ok(byte.into()),
        Some(bytes) => Err(type_error!("{method}(): {WANTED}, not a {} object of length {}", actual(), bytes.len())),
        None => Err(type_error!("{method}() {WANTED}, not {}", actual())),
    }
}

pub fn pad<T: Stringlike>(
    this: &Ref<T>,
    width: isize,
    fill: Option<&Obj>,
    justify: Justify,
    method: &str,
) -> PyResult<Obj> {
    let default = if justify == Justify::Number { b'0' } else { b' ' };
    let fill = fill.map_or(Ok(default.into()), |fill| fill_char(T::ALPHABET, fill, method))?;
    let contents = this.contents();
    match usize::try_from(width).ok().filter(|&width| width > contents.view().len()) {
        Some(width) => T::padded(this, fill, edit::padding(contents.view(), width, justify)),
        None => edited(this, None),
    }
}

#[inline]
pub fn recase<T: Stringlike>(this: &T, how: Recase) -> PyResult<Obj> {
    let contents = this.contents();
    // Most text is short and ASCII, and needs no allocation but the result.
    let mut buffer = [0; 64];
    match contents.view() {
        Text::Latin1(bytes)
            if words::is_ascii(bytes)
                && let Some(buffer) = buffer.get_mut(..bytes.len()) =>
        {
            buffer.copy_from_slice(bytes);
            krait_text::recase_ascii(buffer, how);
            T::make(Text::Latin1(buffer))
        }
        text => T::make(T::ALPHABET.recase(text, how)?.as_text()),
    }
}

pub fn replace<T: Stringlike>(this: &Ref<T>, old: Text<'_>, new: Text<'_>, count: isize) -> PyResult<Obj> {
    // Escaping tries one character after another, and most are absent.
    let is_absent = |character| krait_text::search::find_char(this.contents().view(), character).is_none();
    if old.get(0).filter(|_| old.len() == 1).is_some_and(is_absent) || old == new {
        return edited(this, None);
    }
    let replaced = edit::replace(this.contents().view(), old, new, limit(count))?;
    edited(this, replaced)
}
