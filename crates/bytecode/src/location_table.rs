//! Reads and writes `co_linetable`, which maps instructions to source spans.
//!
//! Invariant: an entry covers one to eight two-byte units, its first byte alone has the top bit set, and its line is
//! relative to the last entry that had one.

use crate::Malformed;

const ONE_LINE: u8 = 10;
const NO_COLUMNS: u8 = 13;
const LONG: u8 = 14;
const NO_LOCATION: u8 = 15;

/// A source span. Columns count UTF-8 bytes from zero, and a negative field is absent.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Location {
    pub line: i32,
    pub end_line: i32,
    pub column: i32,
    pub end_column: i32,
}

impl Location {
    pub const NONE: Self = Self { line: -1, end_line: -1, column: -1, end_column: -1 };
}

/// The location of the code from offset `start` up to `end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Entry {
    pub start: u32,
    pub end: u32,
    pub location: Location,
}

/// The entries of `table`; an error ends the iteration.
pub fn entries(table: &[u8], first_line: u32) -> Entries<'_> {
    Entries { table, line: first_line as i32, offset: 0 }
}

/// The location of the instruction at `offset`, which is [`Location::NONE`] past the table's end.
pub fn find(table: &[u8], first_line: u32, offset: u32) -> Result<Location, Malformed> {
    let found = entries(table, first_line).find(|entry| entry.map_or(true, |entry| offset < entry.end));
    Ok(found.transpose()?.map_or(Location::NONE, |entry| entry.location))
}

#[derive(Clone, Debug)]
pub struct Entries<'a> {
    table: &'a [u8],
    line: i32,
    offset: u32,
}

impl Entries<'_> {
    fn byte(&mut self) -> Option<u8> {
        self.table.split_off_first().copied()
    }

    fn varint(&mut self) -> Option<u32> {
        let mut value = 0;
        for shift in (0..32).step_by(6) {
            let byte = self.byte()?;
            value |= u32::from(byte & 0x3F) << shift;
            if byte & 0x40 == 0 {
                return Some(value);
            }
        }
        None
    }

    fn advance_line(&mut self) -> Option<i32> {
        let packed = self.varint()?;
        let distance = (packed >> 1) as i32;
        self.line = self.line.wrapping_add(if packed & 1 == 0 { distance } else { -distance });
        Some(self.line)
    }

    fn entry(&mut self) -> Option<Entry> {
        let head = self.byte()?;
        let location = match head >> 3 & 15 {
            NO_LOCATION => Location::NONE,
            LONG => {
                let line = self.advance_line()?;
                let end_line = line.wrapping_add(self.varint()? as i32);
                let column = self.varint()?.wrapping_sub(1) as i32;
                Location { line, end_line, column, end_column: self.varint()?.wrapping_sub(1) as i32 }
            }
            NO_COLUMNS => {
                let line = self.advance_line()?;
                Location { line, end_line: line, ..Location::NONE }
            }
            form @ ONE_LINE.. => {
                self.line = self.line.wrapping_add(i32::from(form - ONE_LINE));
                let (column, end_column) = (self.byte()?.into(), self.byte()?.into());
                Location { line: self.line, end_line: self.line, column, end_column }
            }
            form => {
                let packed = i32::from(self.byte()?);
                let column = i32::from(form) << 3 | packed >> 4;
                Location { line: self.line, end_line: self.line, column, end_column: column + (packed & 15) }
            }
        };
        let start = self.offset;
        self.offset = start.checked_add(2 * (u32::from(head & 7) + 1))?;
        Some(Entry { start, end: self.offset, location })
    }
}

impl Iterator for Entries<'_> {
    type Item = Result<Entry, Malformed>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.table.is_empty() {
            return None;
        }
        let entry = self.entry();
        if entry.is_none() {
            self.table = &[];
        }
        Some(entry.ok_or(Malformed("malformed location table")))
    }
}

/// Builds a table from the locations of consecutive stretches of code.
#[derive(Debug)]
pub struct Writer {
    table: Vec<u8>,
    line: i32,
}

impl Writer {
    pub fn new(first_line: u32) -> Self {
        Self { table: Vec::new(), line: first_line as i32 }
    }

    /// Gives `location` to the next `length` bytes of code.
    pub fn push(&mut self, location: Location, length: u32) {
        let mut units = length / 2;
        while units > 0 {
            let covered = units.min(8);
            self.entry(location, covered as u8);
            units -= covered;
        }
    }

    pub fn finish(self) -> Vec<u8> {
        self.table
    }

    fn entry(&mut self, Location { line, end_line, column, end_column }: Location, units: u8) {
        let head = |form: u8| 0x80 | form << 3 | (units - 1);
        if line < 0 {
            return self.table.push(head(NO_LOCATION));
        }
        let delta = line.wrapping_sub(std::mem::replace(&mut self.line, line));
        let packed_delta = delta.unsigned_abs() << 1 | u32::from(delta < 0);
        if column < 0 || end_column < 0 {
            if end_line == line || end_line < 0 {
                self.table.push(head(NO_COLUMNS));
                return self.varint(packed_delta);
            }
        } else if end_line == line {
            let width = end_column - column;
            if delta == 0 && column < 80 && (0..16).contains(&width) {
                return self.table.extend([head(column as u8 >> 3), (column as u8 & 7) << 4 | width as u8]);
            }
            if (0..3).contains(&delta) && column < 128 && end_column < 128 {
                return self.table.extend([head(ONE_LINE + delta as u8), column as u8, end_column as u8]);
            }
        }
        self.table.push(head(LONG));
        self.varint(packed_delta);
        self.varint(end_line.wrapping_sub(line) as u32);
        self.varint(column.wrapping_add(1) as u32);
        self.varint(end_column.wrapping_add(1) as u32);
    }

    fn varint(&mut self, mut value: u32) {
        while value >= 64 {
            self.table.push(0x40 | value as u8 & 0x3F);
            value >>= 6;
        }
        self.table.push(value as u8);
    }
}
