//! Classifies and recases text, by the rules of either `bytes` or `str`.
//!
//! Invariant: on ASCII the two alphabets differ only in which control characters are spaces and line breaks.

use crate::unicode::{self, Case};
use crate::{NoMemory, Text, TextBuf, Unit, with_units};

/// Which code points have properties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Alphabet {
    /// Only ASCII, as in `bytes`.
    Ascii,
    Unicode,
}

/// A way to change the case of a whole text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Recase {
    Lower,
    Upper,
    Fold,
    Swap,
    Capitalize,
    Title,
}

impl Alphabet {
    #[inline(always)]
    pub fn is_space(self, c: u32) -> bool {
        // Visible ASCII, which most text is, takes one test.
        match self {
            _ if (0x21..0x85).contains(&c) => false,
            Self::Ascii => matches!(c, 9..=13 | 0x20),
            Self::Unicode => unicode::is_space(c),
        }
    }

    #[inline]
    pub fn is_line_break(self, c: u32) -> bool {
        match self {
            Self::Ascii => matches!(c, 0x0A | 0x0D),
            Self::Unicode => unicode::is_line_break(c),
        }
    }

    #[inline]
    fn has(self, c: u32, property: impl Fn(u32) -> bool) -> bool {
        (c < 0x80 || self == Self::Unicode) && property(c)
    }

    /// Whether `text` is not empty, and all of it has the property.
    #[inline]
    pub fn all(self, text: Text<'_>, property: impl Fn(u32) -> bool) -> bool {
        // Testing whole blocks of ASCII without branches lets the compiler use vector instructions.
        let passes = |block: &&[u8; 32]| {
            block.iter().fold(true, |all, &byte| all & (byte < 0x80) & property((byte & 0x7F).into()))
        };
        let (is_empty, mut text) = (text.is_empty(), text);
        if let Text::Latin1(bytes) = text
            && bytes.len() >= 32
        {
            text = Text::Latin1(&bytes[32 * bytes.as_chunks().0.iter().take_while(passes).count()..]);
        }
        !is_empty && with_units!(text, units => units.iter().all(|unit| self.has(unit.code(), &property)))
    }

    pub fn is_lower(self, text: Text<'_>) -> bool {
        !text.iter().any(|c| self.has(c, unicode::is_upper_or_title))
            && text.iter().any(|c| self.has(c, unicode::is_lower))
    }

    pub fn is_upper(self, text: Text<'_>) -> bool {
        let is_other_case = |c| unicode::is_cased(c) && !unicode::is_upper(c);
        !text.iter().any(|c| self.has(c, is_other_case)) && text.iter().any(|c| self.has(c, unicode::is_upper))
    }

    pub fn is_title(self, text: Text<'_>) -> bool {
        let (mut any_cased, mut in_word) = (false, false);
        for c in text {
            let cased = self.has(c, unicode::is_cased);
            if cased && unicode::is_upper_or_title(c) == in_word {
                return false;
            }
            in_word = cased;
            any_cased |= cased;
        }
        any_cased
    }

    pub fn recase(self, text: Text<'_>, how: Recase) -> Result<TextBuf, NoMemory> {
        if let Text::Latin1(bytes) = text
            && (self == Self::Ascii || bytes.is_ascii())
        {
            let mut copy = crate::buf::with_room(bytes.len())?;
            copy.extend_from_slice(bytes);
            recase_ascii(&mut copy, how);
            return Ok(TextBuf::from_latin1(copy));
        }
        let mut out = TextBuf::as_wide_as(text, text.len())?;
        let mut in_word = false;
        for (index, c) in text.iter().enumerate() {
            let case = match how {
                Recase::Lower => Case::Lower,
                Recase::Upper => Case::Upper,
                Recase::Fold => Case::Fold,
                Recase::Swap if unicode::is_upper(c) => Case::Lower,
                Recase::Swap if unicode::is_lower(c) => Case::Upper,
                Recase::Swap => {
                    out.push(c);
                    continue;
                }
                Recase::Capitalize if index == 0 => Case::Title,
                Recase::Title if !std::mem::replace(&mut in_word, unicode::is_cased(c)) => Case::Title,
                Recase::Capitalize | Recase::Title => Case::Lower,
            };
            if c < 0x80 {
                out.push(case.map_ascii(c as u8).into());
            } else if c == 'Σ'.into() && case == Case::Lower && ends_word(text, index) {
                out.push('ς'.into());
            } else {
                let [first, rest @ ..] = case.expand(c);
                out.push(first);
                rest.into_iter().filter(|&part| part != 0).for_each(|part| out.push(part));
            }
        }
        Ok(out)
    }
}

/// Changes the case of the ASCII letters in `bytes`.
#[inline]
pub fn recase_ascii(bytes: &mut [u8], how: Recase) {
    match how {
        Recase::Lower | Recase::Fold => bytes.make_ascii_lowercase(),
        Recase::Upper => bytes.make_ascii_uppercase(),
        Recase::Swap => bytes.iter_mut().for_each(|byte| *byte ^= u8::from(byte.is_ascii_alphabetic()) << 5),
        Recase::Capitalize => capitalize_ascii(bytes),
        Recase::Title => {
            let mut in_word = false;
            for byte in bytes {
                let is_letter = byte.is_ascii_alphabetic();
                *byte = *byte & !(u8::from(is_letter) << 5) | u8::from(is_letter & in_word) << 5;
                in_word = is_letter;
            }
        }
    }
}

fn capitalize_ascii(word: &mut [u8]) {
    if let [first, rest @ ..] = word {
        first.make_ascii_uppercase();
        rest.make_ascii_lowercase();
    }
}

/// Whether the letter at `index` follows a cased letter and precedes none: Unicode's Final_Sigma condition.
fn ends_word(text: Text<'_>, index: usize) -> bool {
    let counts = |c: &u32| !unicode::is_case_ignorable(*c);
    text.slice(..index).iter().rfind(counts).is_some_and(unicode::is_cased)
        && !text.slice(index + 1..).iter().find(counts).is_some_and(unicode::is_cased)
}

/// Whether `text` is a Python identifier or keyword.
pub fn is_identifier(text: Text<'_>) -> bool {
    text.get(0).is_some_and(unicode::is_identifier_start)
        && Alphabet::Unicode.all(text, unicode::is_identifier_continue)
}
