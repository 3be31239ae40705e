//! What the `newline` argument of a text stream means for reading and for writing.
//!
//! Invariant: a carriage return at the end of a piece is held back, so that no later stage sees half of a `\r\n`.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_text::{edit, search};

const LF: u32 = 0x0A;
const CR: u32 = 0x0D;

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Newline {
    /// `None`: any line break ends a line, and is read as `\n`.
    #[default]
    Translated,
    /// `''`: any line break ends a line, and is read as it is.
    Any,
    Lf,
    Cr,
    CrLf,
}

/// `string` with each `old` replaced.
fn replaced(string: &Ref<Str>, old: &str, new: &str) -> PyResult<Ref<Str>> {
    let text = edit::replace(string.text(), Text::ascii(old), Text::ascii(new), usize::MAX)?;
    Ok(text.map_or_else(|| string.clone(), |text| Str::from_text(text.as_text())))
}

impl Newline {
    pub fn parse(newline: Option<&str>) -> Option<Self> {
        [Self::Translated, Self::Any, Self::Lf, Self::Cr, Self::CrLf]
            .into_iter()
            .find(|known| known.spelling() == newline)
    }

    pub fn spelling(self) -> Option<&'static str> {
        [None, Some(""), Some("\n"), Some("\r"), Some("\r\n")][self as usize]
    }

    pub fn is_universal(self) -> bool {
        matches!(self, Self::Translated | Self::Any)
    }

    /// The length of the first line of decoded text, with its line break, if it has one.
    #[inline]
    pub fn line_len(self, text: Text<'_>) -> Option<usize> {
        let last = match self {
            Self::Translated | Self::Lf => search::find_char(text, LF)?,
            Self::Cr => search::find_char(text, CR)?,
            Self::CrLf => search::find(text, Text::ascii("\r\n"))? + 1,
            Self::Any => {
                let first = search::find_either(text, b'\n', b'\r')?;
                first + usize::from(text.get(first) == Some(CR) && text.get(first + 1) == Some(LF))
            }
        };
        Some(last + 1)
    }

    /// `string` as it is to be written.
    #[inline]
    pub fn for_output(self, string: &Ref<Str>) -> PyResult<Ref<Str>> {
        match self {
            Self::Cr | Self::CrLf => replaced(string, "\n", self.spelling().unwrap_or_default()),
            _ => Ok(string.clone()),
        }
    }
}

/// Notes which line breaks a stream has, and turns them into `\n` if asked to.
#[derive(Default)]
pub struct NewlineTracker {
    pub translates: Cell<bool>,
    pub holds_cr: Cell<bool>,
    /// One bit each for `\r`, `\n` and `\r\n`.
    seen: Cell<u8>,
}

impl NewlineTracker {
    pub fn reset(&self) {
        self.holds_cr.set(false);
        self.seen.set(0);
    }

    pub fn process(&self, mut piece: Ref<Str>, is_final: bool) -> PyResult<Ref<Str>> {
        if (is_final || !piece.is_empty()) && self.holds_cr.take() {
            piece = Str::join(None, [&*Str::from_char(CR), &*piece].into_iter())?;
        }
        if !is_final && piece.text().iter().next_back() == Some(CR) {
            piece = piece.slice(0..piece.len() - 1);
            self.holds_cr.set(true);
        }
        let text = piece.text();
        if search::find_char(text, CR).is_none() {
            self.seen.set(self.seen.get() | u8::from(search::find_char(text, LF).is_some()) << 1);
            return Ok(piece);
        }
        let [crs, lfs, pairs] = ["\r", "\n", "\r\n"].map(|line_break| search::count(text, Text::ascii(line_break)));
        self.seen.set(self.seen.get() | u8::from(crs > pairs) | u8::from(lfs > pairs) << 1 | u8::from(pairs > 0) << 2);
        if self.translates.get() { replaced(&replaced(&piece, "\r\n", "\n")?, "\r", "\n") } else { Ok(piece) }
    }

    /// The `newlines` attribute.
    pub fn seen(&self) -> Obj {
        let kinds = (0..).zip(["\r", "\n", "\r\n"]).filter(|(bit, _)| self.seen.get() >> bit & 1 != 0);
        match &kinds.map(|(_, kind)| kind.into_obj()).collect::<Vec<_>>()[..] {
            [] => none(),
            [only] => only.clone(),
            several => Tuple::from_slice(several).into(),
        }
    }
}
