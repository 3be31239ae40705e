//! Parses `str.format` templates and the field names in them.
//!
//! Invariant: both parsers are lazy and can resume from a position, so Python iterators need to keep only an index.

use super::spec::Cursor;
use crate::{Error, Text, unicode, with_units};

const OPEN: u32 = b'{' as u32;
const CLOSE: u32 = b'}' as u32;

/// Literal text, and the replacement field after it.
pub struct Piece<'a> {
    pub literal: Text<'a>,
    pub field: Option<Field<'a>>,
}

/// `{name!conversion:spec}`.
pub struct Field<'a> {
    pub name: Text<'a>,
    pub conversion: Option<u32>,
    pub spec: Text<'a>,
    /// The spec holds fields of its own.
    pub nested: bool,
}

/// Reads the piece of `text` at `position`, and moves past it.
pub fn next_piece<'a>(text: Text<'a>, position: &mut usize) -> Result<Option<Piece<'a>>, Error> {
    let rest = text.slice(*position..);
    let brace = with_units!(rest, units => units.iter().position(|&unit| matches!(unit, 0x7B | 0x7D)));
    let Some(len) = brace else {
        *position = text.len();
        return Ok((!rest.is_empty()).then_some(Piece { literal: rest, field: None }));
    };
    let mut cursor = Cursor { text, position: *position + len };
    let brace = cursor.take();
    let piece = match cursor.peek() {
        next if next == brace => {
            cursor.position += 1;
            Ok(Piece { literal: rest.slice(..=len), field: None })
        }
        _ if brace == Some(CLOSE) => Error::value("Single '}' encountered in format string"),
        None => Error::value("Single '{' encountered in format string"),
        Some(_) => field(&mut cursor).map(|field| Piece { literal: rest.slice(..len), field: Some(field) }),
    };
    *position = cursor.position;
    piece.map(Some)
}

fn field<'a>(cursor: &mut Cursor<'a>) -> Result<Field<'a>, Error> {
    let start = cursor.position;
    let mut delimiter = loop {
        match cursor.take().map(u8::try_from) {
            Some(Ok(b'{')) => return Error::value("unexpected '{' in field name"),
            Some(Ok(b'[')) => while cursor.take().is_some_and(|c| c != b']'.into()) {},
            Some(Ok(delimiter @ (b'}' | b':' | b'!'))) => break delimiter,
            Some(_) => {}
            None => return Error::value("expected '}' before end of string"),
        }
    };
    let name = cursor.text.slice(start..cursor.position - 1);
    let mut field = Field { name, conversion: None, spec: Text::EMPTY, nested: false };
    if delimiter == b'!' {
        let Some(conversion) = cursor.take() else {
            return Error::value("end of string while looking for conversion specifier");
        };
        field.conversion = (conversion != 0).then_some(conversion);
        delimiter = match cursor.take() {
            Some(CLOSE) => b'}',
            Some(0x3A) | None => b':',
            Some(_) => return Error::value("expected ':' after conversion specifier"),
        };
    }
    if delimiter == b':' {
        let start = cursor.position;
        let mut depth = 1_usize;
        while depth > 0 {
            match cursor.take() {
                Some(OPEN) => (depth, field.nested) = (depth + 1, true),
                Some(CLOSE) => depth -= 1,
                Some(_) => {}
                None => return Error::value("unmatched '{' in format spec"),
            }
        }
        field.spec = cursor.text.slice(start..cursor.position - 1);
    }
    Ok(field)
}

/// A step from an argument to the value of a field.
pub enum Accessor<'a> {
    Attribute(Text<'a>),
    Index(usize),
    Key(Text<'a>),
}

/// The length of the argument's name or number at the start of a field name.
pub fn argument_len(name: Text<'_>) -> usize {
    name.iter().take_while(|&c| c != b'.'.into() && c != b'['.into()).count()
}

/// The value of `text`, if it is all decimal digits.
pub fn as_index(text: Text<'_>) -> Result<Option<usize>, Error> {
    if text.get(0).and_then(unicode::decimal_value).is_none() {
        return Ok(None);
    }
    let mut cursor = Cursor { text, position: 0 };
    Ok(cursor.number()?.filter(|_| cursor.peek().is_none()))
}

/// Reads the accessor of the field name `name` at `position`, and moves past it.
pub fn next_accessor<'a>(name: Text<'a>, position: &mut usize) -> Result<Option<Accessor<'a>>, Error> {
    let Some(opener) = name.get(*position) else { return Ok(None) };
    *position += 1;
    let rest = name.slice(*position..);
    let (len, accessor) = if opener == b'.'.into() {
        let len = argument_len(rest);
        *position += len;
        (len, Accessor::Attribute(rest.slice(..len)))
    } else if opener == b'['.into() {
        let Some(len) = rest.iter().position(|c| c == b']'.into()) else {
            *position = name.len();
            return Error::value("Missing ']' in format string");
        };
        *position += len + 1;
        let key = rest.slice(..len);
        (len, as_index(key)?.map_or(Accessor::Key(key), Accessor::Index))
    } else {
        return Error::value("Only '.' or '[' may follow ']' in format field specifier");
    };
    if len == 0 { Error::value("Empty attribute in format string") } else { Ok(Some(accessor)) }
}
