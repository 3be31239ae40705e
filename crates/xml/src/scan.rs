//! A cursor over text, and the pieces that all markup is made of.
//!
//! Invariant: a scan that meets the end of the text stops with `Partial`, so it can be tried again with more.

use std::borrow::Cow;

use crate::encoding::is_allowed;
use crate::error::{Code, Result, Stop, invalid};

#[derive(Clone, Copy)]
pub struct Scanner<'a> {
    pub text: &'a str,
    pub at: usize,
    /// Whether no more text will follow.
    pub is_whole: bool,
    /// Whether a colon separates a prefix from a name.
    pub has_namespaces: bool,
}

pub enum Reference<'a> {
    Character(char),
    Entity(&'a str),
}

pub fn is_space(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub fn starts_name(c: char) -> bool {
    matches!(c, 'a'..='z' | 'A'..='Z' | '_' | ':' | '\u{C0}'..='\u{D6}' | '\u{D8}'..='\u{F6}' | '\u{F8}'..='\u{2FF}'
        | '\u{370}'..='\u{37D}' | '\u{37F}'..='\u{1FFF}' | '\u{2070}'..='\u{218F}' | '\u{2C00}'..='\u{2FEF}'
        | '\u{3001}'..='\u{D7FF}' | '\u{F900}'..='\u{FDCF}')
}

pub fn continues_name(c: char) -> bool {
    starts_name(c) || matches!(c, '0'..='9' | '-' | '.' | '\u{B7}' | '\u{300}'..='\u{36F}')
}

/// For each byte, whether it is an ASCII character of names other than the colon.
static IN_NAMES: [bool; 256] = {
    let (mut table, mut byte) = ([false; 256], 0u8);
    while byte < 128 {
        table[byte as usize] = byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | b'.');
        byte += 1;
    }
    table
};

/// The text with each kind of line end as a line feed.
pub fn with_plain_newlines(text: &str) -> Cow<'_, str> {
    if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text.into() }
}

impl<'a> Scanner<'a> {
    pub fn whole(text: &'a str) -> Self {
        Self { text, at: 0, is_whole: true, has_namespaces: false }
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    #[inline]
    pub fn since(&self, start: usize) -> &'a str {
        &self.text[start..self.at]
    }

    #[inline]
    pub fn peek(&self) -> Result<u8> {
        self.text.as_bytes().get(self.at).copied().ok_or(Stop::Partial)
    }

    pub fn peek_character(&self) -> Result<char> {
        self.text[self.at..].chars().next().ok_or(Stop::Partial)
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> Result<bool> {
        let is_there = self.peek()? == byte;
        self.at += usize::from(is_there);
        Ok(is_there)
    }

    #[inline]
    pub fn expect(&mut self, text: &str) -> Result<()> {
        text.bytes().try_for_each(|byte| if self.eat(byte)? { Ok(()) } else { invalid(self.at) })
    }

    #[inline]
    pub fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) -> &'a str {
        let start = self.at;
        self.at += self.rest().iter().position(|&byte| !wanted(byte)).unwrap_or(self.rest().len());
        self.since(start)
    }

    #[inline]
    pub fn skip_space(&mut self) -> bool {
        !self.skip_while(is_space).is_empty()
    }

    /// The text before the next `end`, which is passed too.
    pub fn until(&mut self, end: &str) -> Result<&'a str> {
        let length = memchr::memmem::find(self.rest(), end.as_bytes()).ok_or(Stop::Partial)?;
        self.at += length + end.len();
        Ok(&self.text[self.at - length - end.len()..self.at - end.len()])
    }

    /// Reads a name, which with namespaces may have one prefix if `is_qualified`.
    #[inline]
    pub fn name(&mut self, mut is_qualified: bool) -> Result<&'a str> {
        let start = self.at;
        self.first_of_name()?;
        loop {
            self.at += self.rest().iter().position(|&byte| !IN_NAMES[usize::from(byte)]).ok_or(Stop::Partial)?;
            match self.peek()? {
                b':' if self.has_namespaces && !std::mem::take(&mut is_qualified) => return invalid(self.at),
                b':' => {
                    self.at += 1;
                    if self.has_namespaces {
                        self.first_of_name()?;
                    }
                }
                0x80.. if let Some(c) = self.peek_character().ok().filter(|&c| continues_name(c)) => {
                    self.at += c.len_utf8()
                }
                _ => return Ok(self.since(start)),
            }
        }
    }

    #[inline]
    fn first_of_name(&self) -> Result<()> {
        if self.peek()?.is_ascii_alphabetic() {
            return Ok(());
        }
        let first = self.peek_character()?;
        if starts_name(first) && !(first == ':' && self.has_namespaces) { Ok(()) } else { invalid(self.at) }
    }

    /// Reads a reference from its `&` to its `;`. The five predefined entities are characters.
    pub fn reference(&mut self) -> Result<Reference<'a>> {
        let start = self.at;
        self.at += 1;
        if !self.eat(b'#')? {
            let name = self.name(false)?;
            self.expect(";")?;
            let predefined = [("amp", '&'), ("lt", '<'), ("gt", '>'), ("quot", '"'), ("apos", '\'')];
            let found = predefined.into_iter().find(|(known, _)| *known == name);
            return Ok(found.map_or(Reference::Entity(name), |(_, character)| Reference::Character(character)));
        }
        let radix = if self.eat(b'x')? { 16 } else { 10 };
        let digits = self.skip_while(|byte| char::from(byte).is_digit(radix));
        if digits.is_empty() {
            return self.peek().and(invalid(self.at));
        }
        self.expect(";")?;
        let character = u32::from_str_radix(digits, radix).ok().and_then(char::from_u32).filter(|&c| is_allowed(c));
        character.map(Reference::Character).ok_or(Stop::At(Code::BadCharRef, start))
    }

    /// Reads a comment from after its `<!`.
    pub fn comment(&mut self) -> Result<&'a str> {
        self.expect("--")?;
        let text = self.until("--")?;
        self.expect(">").map(|()| text)
    }

    /// Reads the target and the data of a processing instruction from after its `<?`.
    pub fn instruction(&mut self) -> Result<(&'a str, &'a str)> {
        let target = self.name(false)?;
        if target != "xml" && target.eq_ignore_ascii_case("xml") {
            return invalid(self.at);
        }
        if self.skip_space() { Ok((target, self.until("?>")?)) } else { self.expect("?>").map(|()| (target, "")) }
    }
}
