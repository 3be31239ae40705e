//! Joins fields into lines.
//!
//! Invariant: a row reaches the file in one call of `write`, and reads back as the same fields or is refused.

use krait_object::prelude::*;

use super::csv_error;
use super::dialect::{Dialect, Quoting, SPACE, is_line_break};

/// Writes rows to a file of separated values.
#[py_class("_csv.writer")]
pub(super) struct Writer {
    pub write: Obj,
    pub dialect: Ref<Dialect>,
}

impl Dialect {
    /// Whether a field that would otherwise vanish can be written as a pair of quotes without changing its meaning.
    fn may_quote_empty(&self, value: &Obj) -> bool {
        self.quoting != Quoting::Never
            && !(value.is_none() && matches!(self.quoting, Quoting::Strings | Quoting::NotNull))
    }

    fn push_field(&self, line: &mut TextBuf, value: &Obj) -> PyResult<()> {
        let slots = value.class().slots();
        let is_number = value.has_index()
            || slots.float().is_some()
            || slots.int().is_some()
            || value.is_a::<krait_object::types::Complex>();
        let mut quoted = match self.quoting {
            Quoting::All => true,
            Quoting::NonNumeric => !is_number,
            Quoting::Strings => value.is_a::<Str>(),
            Quoting::NotNull => !value.is_none(),
            Quoting::Minimal | Quoting::Never => false,
        };
        let text =
            if value.is_none() { Str::empty() } else { value.cast().cloned().map_or_else(|| value.str(), Ok)? };
        if text.is_empty() && self.delimiter == SPACE && self.skips_initial_space {
            if !self.may_quote_empty(value) {
                return Err(csv_error(
                    "empty field must be quoted if delimiter is a space and skipinitialspace is true",
                ));
            }
            quoted = true;
        }
        let mut body = TextBuf::new();
        for character in text.text().iter() {
            let (is_quote, is_escape) = (Some(character) == self.quote, Some(character) == self.escape);
            let ends_field = character == self.delimiter
                || is_line_break(character)
                || self.terminator.text().iter().any(|each| each == character);
            if is_escape
                || is_quote && !self.doubles_quotes
                || (is_quote || ends_field) && self.quoting == Quoting::Never
            {
                body.push(self.escape.ok_or_else(|| csv_error("need to escape, but no escapechar set"))?);
            } else {
                body.extend(is_quote.then_some(character));
                quoted |= is_quote || ends_field;
            }
            body.push(character);
        }
        line.extend(self.quote.filter(|_| quoted));
        line.try_push_text(body.as_text())?;
        line.extend(self.quote.filter(|_| quoted));
        Ok(())
    }
}

#[py_methods]
impl Writer {
    /// Write one row, and return what the file's write method does.
    fn writerow(&self, row: &Obj) -> PyResult<Obj> {
        let not_iterable = || csv_error(format!("iterable expected, not {}", row.class().name()));
        let fields =
            row.get_iter().map_err(|error| if error.matches(&exc::TypeError) { not_iterable() } else { error })?;
        let (mut line, mut last) = (TextBuf::new(), None);
        while let Some(field) = fields.next()? {
            line.extend(last.is_some().then_some(self.dialect.delimiter));
            self.dialect.push_field(&mut line, &field)?;
            last = Some(field);
        }
        if let Some(only) = last.filter(|_| line.is_empty()) {
            if !self.dialect.may_quote_empty(&only) {
                return Err(csv_error("single empty field record must be quoted"));
            }
            line.extend([self.dialect.quote; 2].into_iter().flatten());
        }
        line.try_push_text(self.dialect.terminator.text())?;
        self.write.call1(&line.into_obj())
    }

    /// Write each row of an iterable.
    fn writerows(&self, rows: &Obj) -> PyResult<()> {
        rows.iterate()?.try_for_each(|row| self.writerow(&row?).map(drop))
    }

    #[py(getter)]
    fn dialect(&self) -> Ref<Dialect> {
        self.dialect.clone()
    }
}
