//! Splits lines into rows of fields.
//!
//! Invariant: a row is read within one call, and takes more lines only while a quote or an escape keeps it open.

use std::cell::Cell;

use krait_object::prelude::*;
use krait_text::{Unit, with_units};

use super::dialect::{Dialect, Quoting, SPACE, is_line_break};
use super::{csv_error, state};

/// An iterator over the rows of a file of separated values.
#[py_class("_csv.reader")]
pub(super) struct Reader {
    lines: Obj,
    dialect: Ref<Dialect>,
    lines_read: Cell<usize>,
    /// Whether the latest call gave a row. Seen within a call, it means that `lines` took a row from this reader.
    gave_row: Cell<bool>,
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    RowStart,
    FieldStart,
    Plain,
    /// In a plain field that an escaped line break carries over to the next line.
    Continued,
    Quoted,
    /// After a quote in a quoted field, which either ends it or is doubled.
    AfterQuote,
    AfterEscape {
        quoted: bool,
    },
    AfterRow,
}

struct Row<'a> {
    dialect: &'a Dialect,
    place: Place,
    fields: Vec<Obj>,
    field: TextBuf,
    was_quoted: bool,
    limit: isize,
}

impl Row<'_> {
    fn add(&mut self, character: u32, next: Place) -> PyResult<Place> {
        if self.field.len() as isize >= self.limit {
            return Err(csv_error(format!("field larger than field limit ({})", self.limit)));
        }
        self.field.push(character);
        Ok(next)
    }

    fn end_field(&mut self, next: Place) -> PyResult<Place> {
        let text = self.field.as_text();
        self.fields.push(match (self.dialect.quoting, text.is_empty()) {
            _ if self.was_quoted => text.into_obj(),
            (Quoting::NotNull | Quoting::Strings, true) => none(),
            (Quoting::NonNumeric | Quoting::Strings, false) => Float::class().as_obj().call1(&text.into_obj())?,
            _ => text.into_obj(),
        });
        self.field.clear();
        self.was_quoted = false;
        Ok(next)
    }

    fn after_character(&mut self, character: u32) -> PyResult<Place> {
        let dialect = self.dialect;
        let is_quote = Some(character) == dialect.quote && dialect.quoting != Quoting::Never;
        let (is_escape, is_break) = (Some(character) == dialect.escape, is_line_break(character));
        match self.place {
            Place::RowStart | Place::AfterRow if is_break => Ok(Place::AfterRow),
            Place::AfterRow => Err(csv_error(
                "new-line character seen in unquoted field - do you need to open the file with newline=''?",
            )),
            Place::AfterEscape { quoted: true } => self.add(character, Place::Quoted),
            Place::AfterEscape { .. } => self.add(character, if is_break { Place::Continued } else { Place::Plain }),
            Place::Quoted if is_escape => Ok(Place::AfterEscape { quoted: true }),
            Place::Quoted if is_quote => Ok(if dialect.doubles_quotes { Place::AfterQuote } else { Place::Plain }),
            Place::Quoted => self.add(character, Place::Quoted),
            Place::AfterQuote if is_quote => self.add(character, Place::Quoted),
            Place::RowStart | Place::FieldStart if is_quote => {
                self.was_quoted = true;
                Ok(Place::Quoted)
            }
            Place::RowStart | Place::FieldStart if character == SPACE && dialect.skips_initial_space => {
                Ok(Place::FieldStart)
            }
            _ if is_break => self.end_field(Place::AfterRow),
            _ if character == dialect.delimiter => self.end_field(Place::FieldStart),
            Place::AfterQuote if dialect.strict => {
                let [delimiter, quote] = [dialect.delimiter, dialect.quote.unwrap_or_default()].map(Str::from_char);
                Err(csv_error(format!("'{delimiter}' expected after '{quote}'")))
            }
            place if is_escape && place != Place::AfterQuote => Ok(Place::AfterEscape { quoted: false }),
            place => self.add(character, if place == Place::Continued { place } else { Place::Plain }),
        }
    }

    /// Takes a line. Whole fields that need no editing are cut out of it, and the rest is read by the character.
    fn read_line<U: Unit>(&mut self, line: &Str, units: &[U]) -> PyResult<()> {
        let Dialect { delimiter, quote, escape, quoting, .. } = *self.dialect;
        let (quote, escape) = (quote.unwrap_or(u32::MAX), escape.unwrap_or(u32::MAX));
        let is_plain = matches!(quoting, Quoting::Minimal | Quoting::All) && !self.dialect.skips_initial_space;
        let mut at = 0;
        while let Some(first) = units.get(at).map(|unit| unit.code()) {
            if is_plain && matches!(self.place, Place::RowStart | Place::FieldStart) && !is_line_break(first) {
                let (is_quoted, start) = (first == quote, at + usize::from(first == quote));
                let ends = |c| c == escape || if is_quoted { c == quote } else { c == delimiter || is_line_break(c) };
                let end = units[start..]
                    .iter()
                    .position(|unit| ends(unit.code()))
                    .map_or(units.len(), |length| start + length);
                let (closer, after) = (units.get(end).map(|unit| unit.code()), end + usize::from(is_quoted));
                let next = match units.get(after).map(|unit| unit.code()) {
                    _ if (is_quoted && closer != Some(quote)) || (end - start) as isize > self.limit => None,
                    Some(c) if c == delimiter => Some(Place::FieldStart),
                    Some(c) if !is_line_break(c) => None,
                    _ => Some(Place::AfterRow),
                };
                if let Some(next) = next {
                    self.fields.push(line.slice(start..end).into());
                    (self.place, at) = (next, after + 1);
                    continue;
                }
            }
            (self.place, at) = (self.after_character(first)?, at + 1);
        }
        Ok(())
    }

    fn after_line(&mut self) -> PyResult<Place> {
        match self.place {
            Place::RowStart | Place::AfterRow => Ok(Place::RowStart),
            Place::Quoted | Place::Continued => Ok(self.place),
            Place::AfterEscape { quoted } => self.add(b'\n'.into(), if quoted { Place::Quoted } else { Place::Plain }),
            Place::FieldStart | Place::Plain | Place::AfterQuote => self.end_field(Place::RowStart),
        }
    }
}

impl Reader {
    pub fn new(lines: Obj, dialect: Ref<Dialect>) -> Ref<Self> {
        Ref::new(Self { lines, dialect, lines_read: Cell::new(0), gave_row: Cell::new(false) })
    }

    fn give(&self, row: Row) -> Option<Obj> {
        self.gave_row.set(true);
        Some(row.fields.into_obj())
    }
}

#[py_methods]
impl Reader {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let (dialect, limit) = (&*self.dialect, state().field_limit.get());
        let mut row = Row {
            dialect,
            place: Place::RowStart,
            fields: Vec::with_capacity(8),
            field: TextBuf::new(),
            was_quoted: false,
            limit,
        };
        self.gave_row.set(false);
        while let Some(line) = self.lines.next()? {
            let line = line.downcast::<Str>().map_err(|other| {
                let class = other.class().name();
                csv_error(format!(
                    "iterator should return strings, not {class} (the file should be opened in text mode)"
                ))
            })?;
            if self.gave_row.get() {
                return Err(csv_error("iterator has already advanced the reader"));
            }
            self.lines_read.update(|count| count + 1);
            with_units!(line.text(), units => row.read_line(&line, units))?;
            row.place = row.after_line()?;
            if row.place == Place::RowStart {
                return Ok(self.give(row));
            }
        }
        match row.place {
            place if place != Place::Quoted && row.field.is_empty() => Ok(None),
            _ if dialect.strict => Err(csv_error("unexpected end of data")),
            place => row.end_field(place).map(|_| self.give(row)),
        }
    }

    #[py(getter)]
    fn dialect(&self) -> Ref<Dialect> {
        self.dialect.clone()
    }

    /// How many lines have been read.
    #[py(getter)]
    fn line_num(&self) -> usize {
        self.lines_read.get()
    }
}
