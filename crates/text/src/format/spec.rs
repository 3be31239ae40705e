//! Parses a format spec: `[[fill]align][sign][z][#][0][width][grouping][.precision[grouping]][type]`.
//!
//! Invariant: a parsed spec has a grouping only if its presentation type allows one.

use crate::{Error, Text, unicode};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Align {
    Left,
    Right,
    Center,
    /// The padding goes between the sign and the digits.
    AfterSign,
}

/// What stands before a number that is not negative.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sign {
    Minus,
    Plus,
    Space,
}

/// A parsed format spec.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spec {
    pub fill: u32,
    pub align: Align,
    pub sign: Option<Sign>,
    pub no_negative_zero: bool,
    pub alternate: bool,
    pub width: usize,
    /// The separator for the digits before the point.
    pub grouping: Option<u8>,
    pub precision: Option<usize>,
    /// The separator for the digits after the point.
    pub fraction_grouping: Option<u8>,
    /// The presentation type, or NUL for a float or complex number without one.
    pub kind: char,
}

impl Spec {
    /// The spec that an empty string gives a float.
    pub const PLAIN: Spec = Spec {
        fill: 0x20,
        align: Align::Right,
        sign: None,
        no_negative_zero: false,
        alternate: false,
        width: 0,
        grouping: None,
        precision: None,
        fraction_grouping: None,
        kind: '\0',
    };

    /// Parses `text` for a value of the named type. The default kind is `s` for strings, `d` for integers and NUL for
    /// other numbers. A presentation type that such a value cannot take is an error.
    pub fn parse(text: Text<'_>, default_kind: char, type_name: &str) -> Result<Self, Error> {
        let mut cursor = Cursor { text, position: 0 };
        let mut spec = Spec { kind: default_kind, ..Self::PLAIN };
        let align_at = |index| match text.get(index).and_then(char::from_u32) {
            Some('<') => Some(Align::Left),
            Some('>') => Some(Align::Right),
            Some('^') => Some(Align::Center),
            Some('=') => Some(Align::AfterSign),
            _ => None,
        };
        let fill = align_at(1).and(text.get(0));
        let align = align_at(1).or(align_at(0));
        cursor.position = usize::from(fill.is_some()) + usize::from(align.is_some());
        spec.sign = cursor.eat_any(b"+- ").map(|sign| match sign {
            b'+' => Sign::Plus,
            b'-' => Sign::Minus,
            _ => Sign::Space,
        });
        spec.no_negative_zero = cursor.eat(b'z');
        spec.alternate = cursor.eat(b'#');
        let zero = fill.is_none() && cursor.eat(b'0');
        spec.fill = fill.unwrap_or(if zero { 0x30 } else { 0x20 });
        spec.align = align.unwrap_or(match (default_kind, zero) {
            ('s', _) => Align::Left,
            (_, true) => Align::AfterSign,
            (_, false) => Align::Right,
        });
        spec.width = cursor.number()?.unwrap_or(0);
        spec.grouping = cursor.grouping()?;
        if cursor.eat(b'.') {
            spec.precision = cursor.number()?;
            spec.fraction_grouping = cursor.grouping()?;
            if spec.precision.is_none() && spec.fraction_grouping.is_none() {
                return Error::value("Format specifier missing precision");
            }
        }
        if text.len() > cursor.position + 1 {
            return Error::value(format!("Invalid format specifier '{text}' for object of type '{type_name}'"));
        }
        let code = text.get(cursor.position).unwrap_or(default_kind.into());
        spec.kind = char::from_u32(code).unwrap_or(char::MAX);
        let misplaced = match spec.kind {
            'd' | 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' | '\0' => None,
            'b' | 'o' | 'x' | 'X' => spec.grouping.filter(|&separator| separator == b','),
            'n' => spec.grouping.or(spec.fraction_grouping),
            _ => spec.grouping,
        };
        if let Some(separator) = misplaced {
            return Error::value(format!("Cannot specify '{}' with '{}'.", char::from(separator), show_kind(code)));
        }
        let known = match default_kind {
            's' => spec.kind == 's',
            'd' => spec.radix().is_some() || matches!(spec.kind, 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%'),
            _ => matches!(spec.kind, 'e' | 'E' | 'f' | 'F' | 'g' | 'G' | '%' | 'n' | '\0'),
        };
        if known { Ok(spec) } else { Err(unknown_kind(code, type_name)) }
    }

    /// The base in which an integer is shown, or `None` if it is to be converted to a float first.
    pub fn radix(&self) -> Option<u32> {
        match self.kind {
            'b' => Some(2),
            'o' => Some(8),
            'd' | 'n' | 'c' => Some(10),
            'x' | 'X' => Some(16),
            _ => None,
        }
    }
}

pub(super) fn unknown_kind(code: u32, type_name: &str) -> Error {
    Error::Value(format!("Unknown format code '{}' for object of type '{type_name}'", show_kind(code)))
}

fn show_kind(code: u32) -> String {
    if (33..128).contains(&code) { char::from(code as u8).into() } else { format!("\\x{code:x}") }
}

/// A reading position in a template.
#[derive(Clone)]
pub(super) struct Cursor<'a> {
    pub text: Text<'a>,
    pub position: usize,
}

impl Cursor<'_> {
    #[inline]
    pub fn peek(&self) -> Option<u32> {
        self.text.get(self.position)
    }

    #[inline]
    pub fn take(&mut self) -> Option<u32> {
        self.peek().inspect(|_| self.position += 1)
    }

    #[inline]
    pub fn eat(&mut self, wanted: u8) -> bool {
        self.eat_any(&[wanted]).is_some()
    }

    #[inline(always)]
    pub fn eat_any(&mut self, wanted: &[u8]) -> Option<u8> {
        let next = self.peek()?;
        wanted.iter().copied().find(|&byte| next == byte.into()).inspect(|_| self.position += 1)
    }

    /// Reads decimal digits of any script.
    #[inline]
    pub fn number(&mut self) -> Result<Option<usize>, Error> {
        let mut number = None;
        while let Some(digit) = self.peek().and_then(unicode::decimal_value) {
            self.position += 1;
            number = number.unwrap_or(0_isize).checked_mul(10).and_then(|tens| tens.checked_add(digit.into()));
            if number.is_none() {
                return Error::value("Too many decimal digits in format string");
            }
        }
        Ok(number.map(isize::cast_unsigned))
    }

    fn grouping(&mut self) -> Result<Option<u8>, Error> {
        match self.eat_any(b",_") {
            Some(first) if self.eat(if first == b',' { b'_' } else { b',' }) => {
                Error::value("Cannot specify both ',' and '_'.")
            }
            separator => Ok(separator),
        }
    }
}
