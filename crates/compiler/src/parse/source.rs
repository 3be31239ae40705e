//! Converts byte offsets in the source to lines and columns.
//!
//! Invariant: lines end in `\n` alone, and there is always at least one.

use std::cell::Cell;

use ruff_text_size::TextRange;

use crate::SyntaxError;
use crate::ast::Location;

pub(crate) struct Source<'a> {
    pub text: &'a str,
    line_starts: Vec<u32>,
    /// The line found last; the next is nearly always the same or close by.
    recent: Cell<usize>,
}

impl<'a> Source<'a> {
    pub fn new(text: &'a str) -> Self {
        let breaks = memchr::memchr_iter(b'\n', text.as_bytes()).map(|offset| offset as u32 + 1);
        Self { text, line_starts: [0].into_iter().chain(breaks).chain([u32::MAX]).collect(), recent: Cell::new(0) }
    }

    /// The line, from one, and the column in bytes, from zero.
    #[inline]
    pub fn position(&self, offset: usize) -> (i32, i32) {
        let offset = offset as u32;
        let holds = |line: usize| (self.line_starts[line]..self.line_starts[line + 1]).contains(&offset);
        let line = match self.recent.get() {
            line if holds(line) => line,
            line if line + 2 < self.line_starts.len() && holds(line + 1) => line + 1,
            _ => self.line_starts.partition_point(|&start| start <= offset) - 1,
        };
        self.recent.set(line);
        (line as i32 + 1, (offset - self.line_starts[line]) as i32)
    }

    pub fn span(&self, start: usize, end: usize) -> Location {
        let ((line, column), (end_line, end_column)) = (self.position(start), self.position(end));
        Location { line, end_line, column, end_column }
    }

    pub fn location(&self, range: TextRange) -> Location {
        self.span(range.start().into(), range.end().into())
    }

    /// An error whose columns count characters.
    pub fn error(&self, start: usize, end: usize, message: impl Into<String>) -> Box<SyntaxError> {
        let location = self.span(start, end);
        let characters = |offset: usize, column: i32| {
            let before = self.text.as_bytes().get(offset - column as usize..offset);
            before.map_or(column, |before| crate::constant::characters(before).count() as i32)
        };
        let (column, end_column) = (characters(start, location.column), characters(end, location.end_column));
        SyntaxError::at(Location { column, end_column, ..location }, message)
    }

    pub fn error_at(&self, range: TextRange, message: impl Into<String>) -> Box<SyntaxError> {
        self.error(range.start().into(), range.end().into(), message)
    }
}
