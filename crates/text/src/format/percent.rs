//! Parses `%` templates, and lays out their conversions.
//!
//! Invariant: a template is read lazily, so an error in it is reported only after the conversions before it have run.

use super::layout::{Number, push_padded};
use super::spec::Cursor;
use super::{Align, Sign, Spec, format_float};
use crate::{Error, NoMemory, Text, TextBuf, search};

/// One conversion, such as `%(name)-8.3f`.
#[derive(Clone, Copy, Default)]
pub struct Directive<'a> {
    pub key: Option<Text<'a>>,
    pub left: bool,
    pub zero: bool,
    pub alternate: bool,
    pub sign: Option<Sign>,
    pub width: usize,
    /// The width is to be taken from the arguments.
    pub star_width: bool,
    pub precision: Option<usize>,
    /// The precision is to be taken from the arguments.
    pub star_precision: bool,
    /// The conversion character, or `None` if the template ended first.
    pub conversion: Option<u32>,
}

/// Reads a template as literals and directives in turn.
pub struct Parser<'a> {
    cursor: Cursor<'a>,
    /// What the error calls a precision that is out of range, which differs between `str` and `bytes`.
    precision_name: &'static str,
}

impl<'a> Parser<'a> {
    pub fn new(text: Text<'a>, precision_name: &'static str) -> Self {
        Self { cursor: Cursor { text, position: 0 }, precision_name }
    }

    /// How much of the template has been read.
    pub fn position(&self) -> usize {
        self.cursor.position
    }

    /// Appends the literal text up to the next directive, and returns that directive.
    #[inline]
    pub fn next_directive(&mut self, out: &mut TextBuf) -> Result<Option<Directive<'a>>, Error> {
        loop {
            let rest = self.cursor.text.slice(self.cursor.position..);
            let Some(len) = search::find_char(rest, b'%'.into()) else {
                out.try_push_text(rest)?;
                return Ok(None);
            };
            self.cursor.position += len + 1;
            let escaped = self.cursor.eat(b'%');
            out.try_push_text(rest.slice(..len + usize::from(escaped)))?;
            if !escaped {
                return self.directive().map(Some);
            }
        }
    }

    #[inline]
    fn directive(&mut self) -> Result<Directive<'a>, Error> {
        let mut directive = Directive::default();
        if let Some(0x64 | 0x72 | 0x73) = self.cursor.peek() {
            return Ok(Directive { conversion: self.cursor.take(), ..directive });
        }
        if self.cursor.eat(b'(') {
            directive.key = Some(self.key()?);
        }
        while let Some(flag) = self.cursor.eat_any(b"-0#+ ") {
            match flag {
                b'-' => directive.left = true,
                b'0' => directive.zero = true,
                b'#' => directive.alternate = true,
                b'+' => directive.sign = Some(Sign::Plus),
                _ => directive.sign = directive.sign.or(Some(Sign::Space)),
            }
        }
        directive.star_width = self.cursor.eat(b'*');
        if !directive.star_width {
            directive.width = self.number(isize::MAX as usize, "width")?;
        }
        if self.cursor.eat(b'.') {
            directive.star_precision = self.cursor.eat(b'*');
            if !directive.star_precision {
                directive.precision = Some(self.number(i32::MAX as usize, self.precision_name)?);
            }
        }
        self.cursor.eat_any(b"hlL");
        directive.conversion = self.cursor.take();
        Ok(directive)
    }

    fn key(&mut self) -> Result<Text<'a>, Error> {
        let start = self.cursor.position;
        let mut depth = 1_usize;
        while depth > 0 {
            match self.cursor.take() {
                Some(0x28) => depth += 1,
                Some(0x29) => depth -= 1,
                Some(_) => {}
                None => return Error::value("incomplete format key"),
            }
        }
        Ok(self.cursor.text.slice(start..self.cursor.position - 1))
    }

    #[inline]
    fn number(&mut self, limit: usize, name: &str) -> Result<usize, Error> {
        let mut number = 0_usize;
        while let Some(digit @ 0x30..=0x39) = self.cursor.peek() {
            self.cursor.position += 1;
            number = number.saturating_mul(10).saturating_add(digit as usize - 0x30);
        }
        if number > limit { Error::value(format!("{name} too big")) } else { Ok(number) }
    }
}

impl Directive<'_> {
    /// Whether the value is written as it is, with no width, precision or forced sign.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.width == 0 && self.precision.is_none() && self.sign.is_none()
    }

    /// Appends a string, cut to the precision and padded with spaces.
    #[inline]
    pub fn write_text(&self, out: &mut TextBuf, text: Text<'_>) -> Result<(), NoMemory> {
        let text = text.slice(..self.precision.map_or(text.len(), |precision| precision.min(text.len())));
        if self.width == 0 {
            return out.try_push_text(text);
        }
        push_padded(out, text, &Self { zero: false, ..*self }.spec())
    }

    /// The base in which an integer is shown.
    pub fn radix(&self) -> u32 {
        self.spec().radix().unwrap_or(10)
    }

    /// Appends an integer, given the lowercase digits of its magnitude in [`Self::radix`].
    pub fn write_int(&self, out: &mut TextBuf, negative: bool, digits: &[u8]) -> Result<(), Error> {
        let spec = self.spec();
        let prefix = match spec.kind {
            'o' if self.alternate => "0o",
            'x' if self.alternate => "0x",
            'X' if self.alternate => "0X",
            _ => "",
        };
        let precision = self.precision.unwrap_or(0);
        if precision > i32::MAX as usize - 3 {
            return Err(Error::Overflow("precision too large"));
        }
        let mut padded = Vec::new();
        if precision > digits.len() || spec.kind == 'X' {
            padded.try_reserve_exact(precision.max(digits.len())).map_err(NoMemory::from)?;
            padded.resize(precision.saturating_sub(digits.len()), b'0');
            padded
                .extend(digits.iter().map(|digit| if spec.kind == 'X' { digit.to_ascii_uppercase() } else { *digit }));
        }
        let whole = if padded.is_empty() { digits } else { &padded };
        Ok(Number { negative, prefix, whole, rest: &[] }.write(out, &spec, None)?)
    }

    /// Appends a float.
    pub fn write_float(&self, out: &mut TextBuf, value: f64) -> Result<(), Error> {
        format_float(out, value, &self.spec(), None)
    }

    #[inline]
    fn spec(&self) -> Spec {
        let (fill, align) = match (self.left, self.zero) {
            (true, _) => (0x20, Align::Left),
            (false, true) => (0x30, Align::AfterSign),
            (false, false) => (0x20, Align::Right),
        };
        let kind = self.conversion.and_then(char::from_u32).unwrap_or_default();
        let Self { sign, alternate, width, precision, .. } = *self;
        Spec { fill, align, sign, alternate, width, precision, kind, ..Spec::PLAIN }
    }
}
