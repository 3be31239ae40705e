//! Splits source into the tokens that Python's `tokenize` shows, with CPython's errors.
//!
//! Compiling uses it only to explain an error; ruff's parser has a lexer of its own.
//!
//! Invariant: a line is read only when a token needs it, and every line in the buffer ends in `\n`.

mod numbers;
mod strings;

use self::strings::Interpolated;
use crate::constant::repr::is_printable;
use crate::{ErrorKind, Result, SyntaxError, Warning};

const MAX_BRACKETS: usize = 200;
pub(crate) const MAX_INDENTS: usize = 100;

/// The operators, in the order of their numbers in the `token` module.
const OPERATORS: [&str; 48] = [
    "(", ")", "[", "]", ":", ",", ";", "+", "-", "*", "/", "|", "&", "<", ">", "=", ".", "%", "{", "}", "==", "!=",
    "<=", ">=", "~", "^", "<<", ">>", "**", "+=", "-=", "*=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "**=", "//",
    "//=", "@", "@=", "->", "...", ":=", "!",
];
const FIRST_OPERATOR: u8 = 7;

/// The numbers are those of the `token` module.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    End = 0,
    Name = 1,
    Number = 2,
    String = 3,
    Newline = 4,
    Indent = 5,
    Dedent = 6,
    Operator = 55,
    FStringStart = 59,
    FStringMiddle = 60,
    FStringEnd = 61,
    TStringStart = 62,
    TStringMiddle = 63,
    TStringEnd = 64,
    Comment = 65,
    /// A line break that ends no statement.
    Nl = 66,
}

/// The number that the `token` module gives an operator.
pub fn operator_number(text: &str) -> u8 {
    OPERATORS.iter().position(|&known| known == text).map_or(Kind::Operator as u8, |index| FIRST_OPERATOR + index as u8)
}

/// A token, with its byte offsets in [`Tokenizer::text`].
#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

/// Why tokenizing failed, where callers word or treat that differently.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Failure {
    #[default]
    BadToken,
    /// Bad indentation, or a bad line continuation.
    Layout,
    EndInStatement,
    EndInString,
}

/// Supplies the next line, or `None` at the end.
pub type ReadLine<'r> = &'r mut dyn FnMut() -> Option<String>;

#[derive(Default)]
pub struct Tokenizer {
    /// Accepts some malformed tokens, as `tokenize` does.
    pub lenient: bool,
    pub text: String,
    /// Whether the last line had no line break of its own.
    pub implied_newline: bool,
    pub failure: Failure,
    pub warnings: Vec<Warning>,
    line_starts: Vec<usize>,
    position: usize,
    exhausted: bool,
    /// Whether this line's indentation has been read, and whether the line has a statement on it.
    mid_line: bool,
    in_statement: bool,
    /// The width of each indentation with tabs of eight, and with tabs of one.
    indents: Vec<(usize, usize)>,
    pending_dedents: usize,
    /// The offsets of the open brackets.
    brackets: Vec<usize>,
    interpolated: Vec<Interpolated>,
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

impl Tokenizer {
    pub fn new(lenient: bool) -> Self {
        Self { lenient, ..Self::default() }
    }

    pub(crate) fn in_interpolated_string(&self) -> bool {
        !self.interpolated.is_empty()
    }

    pub fn lines_read(&self) -> usize {
        self.line_starts.len()
    }

    /// The line, from one, that holds `offset`, and where that line starts.
    pub fn line_of(&self, offset: usize) -> (usize, usize) {
        let line = self.line_starts.partition_point(|&start| start <= offset);
        (line, line.checked_sub(1).map_or(0, |index| self.line_starts[index]))
    }

    /// The offset just past a line's break.
    pub fn end_of_line(&self, line: usize) -> usize {
        self.line_starts.get(line).copied().unwrap_or(self.text.len())
    }

    /// Whether there is text at the current position, after reading a line if need be.
    fn fill(&mut self, read: ReadLine) -> bool {
        if self.position == self.text.len() && !self.exhausted {
            let line = read().filter(|line| !line.is_empty());
            self.exhausted = line.is_none();
            if let Some(line) = line {
                self.line_starts.push(self.position);
                self.implied_newline = !line.ends_with('\n');
                self.text.extend([line.as_str(), if self.implied_newline { "\n" } else { "" }]);
            }
        }
        self.position < self.text.len()
    }

    fn rest(&self) -> &[u8] {
        &self.text.as_bytes()[self.position..]
    }

    fn peek(&self) -> u8 {
        self.rest().first().copied().unwrap_or(0)
    }

    fn skip_while(&mut self, wanted: impl Fn(u8) -> bool) {
        self.position += self.rest().iter().take_while(|&&byte| wanted(byte)).count();
    }

    fn line_break_length(&self) -> Option<usize> {
        ["\n", "\r\n"].into_iter().find(|end| self.rest().starts_with(end.as_bytes())).map(str::len)
    }

    fn token(&self, kind: Kind, start: usize) -> Result<Token> {
        Ok(Token { kind, start, end: self.position })
    }

    /// An error at the character that ends at `end`.
    fn error(&self, end: usize, message: impl Into<String>) -> Box<SyntaxError> {
        let (line, start) = self.line_of(end.saturating_sub(1));
        let (line, column) =
            (line as i32, crate::constant::characters(&self.text.as_bytes()[start..end]).count() as i32);
        let text = self.text[start..].lines().next().map(str::to_owned);
        Box::new(SyntaxError {
            kind: ErrorKind::Syntax,
            message: message.into(),
            line,
            column,
            end_line: line,
            end_column: column,
            text,
        })
    }

    fn layout_error(&mut self, kind: ErrorKind, end: usize, end_column: i32, message: &str) -> Box<SyntaxError> {
        self.failure = Failure::Layout;
        Box::new(SyntaxError { kind, end_column, text: None, ..*self.error(end, message) })
    }

    pub(crate) fn unclosed_bracket(&self) -> Option<Box<SyntaxError>> {
        let &offset = self.brackets.last()?;
        let error = self.error(offset + 1, format!("'{}' was never closed", &self.text[offset..=offset]));
        Some(Box::new(SyntaxError { end_column: 0, text: None, ..*error }))
    }

    fn early_end(&mut self) -> Box<SyntaxError> {
        self.failure = Failure::EndInStatement;
        let plain = || {
            Box::new(SyntaxError {
                end_column: -1,
                text: None,
                ..*self.error(self.position, "unexpected EOF while parsing")
            })
        };
        self.unclosed_bracket().unwrap_or_else(plain)
    }

    /// Passes a backslash and its line break.
    fn continue_line(&mut self, read: ReadLine) -> Result<()> {
        self.position += 1;
        let Some(length) = self.line_break_length() else {
            let message = "unexpected character after line continuation character";
            return Err(self.layout_error(ErrorKind::Syntax, self.position + 1, 0, message));
        };
        self.position += length;
        if self.fill(read) { Ok(()) } else { Err(self.early_end()) }
    }

    /// Reads a line's indentation, and returns whether it opens a block.
    fn indentation(&mut self, read: ReadLine) -> Result<bool> {
        let (mut wide, mut narrow, mut before_backslash) = (0, 0, 0);
        self.fill(read);
        loop {
            match self.peek() {
                b' ' => (wide, narrow) = (wide + 1, narrow + 1),
                b'\t' => (wide, narrow) = ((wide / 8 + 1) * 8, narrow + 1),
                b'\x0C' => (wide, narrow) = (0, 0),
                b'\\' => {
                    before_backslash = if before_backslash > 0 { before_backslash } else { wide };
                    self.continue_line(read)?;
                    continue;
                }
                b'#' | b'\n' | b'\r' => return Ok(false),
                _ if !self.brackets.is_empty() => return Ok(false),
                _ => break,
            }
            self.position += 1;
        }
        self.in_statement = true;
        let (wide, narrow) = if before_backslash > 0 { (before_backslash, before_backslash) } else { (wide, narrow) };
        let kept = self.indents.partition_point(|indent| indent.0 <= wide);
        let outer = self.indents[..kept].last().copied().unwrap_or_default();
        let (opens, line_start) = (wide > outer.0, self.line_of(self.position).1);
        if opens && kept < self.indents.len() {
            let message = "unindent does not match any outer indentation level";
            return Err(self.layout_error(ErrorKind::Indentation, self.text.len(), -1, message));
        }
        if opens && kept + 1 >= MAX_INDENTS {
            return Err(self.layout_error(ErrorKind::Indentation, line_start + 1, 0, "too many levels of indentation"));
        }
        if wide.cmp(&outer.0) != narrow.cmp(&outer.1) {
            let message = "inconsistent use of tabs and spaces in indentation";
            return Err(self.layout_error(ErrorKind::Tab, line_start + 1, 0, message));
        }
        self.pending_dedents = self.indents.drain(kept..).count();
        self.indents.extend(opens.then_some((wide, narrow)));
        Ok(opens)
    }

    pub fn next(&mut self, read: ReadLine) -> Result<Token> {
        if let Some(token) = self.interpolated_text(read)? {
            return Ok(token);
        }
        if !std::mem::replace(&mut self.mid_line, true) && self.indentation(read)? {
            return self.token(Kind::Indent, self.line_of(self.position).1);
        }
        if self.pending_dedents > 0 {
            self.pending_dedents -= 1;
            return self.token(Kind::Dedent, self.position);
        }
        self.skip_while(|byte| b" \t\x0C".contains(&byte));
        while self.peek() == b'\\' {
            self.continue_line(read)?;
            self.skip_while(|byte| b" \t\x0C".contains(&byte));
        }
        let start = self.position;
        if let Some(length) = self.line_break_length() {
            self.position += length;
            self.mid_line = false;
            let ends_statement = self.brackets.is_empty() && std::mem::take(&mut self.in_statement);
            return self.token(if ends_statement { Kind::Newline } else { Kind::Nl }, start);
        }
        match *self.rest() {
            [] if self.brackets.is_empty() => self.token(Kind::End, start),
            [] => Err(self.early_end()),
            [b'#', ..] => {
                self.skip_while(|byte| !b"\r\n".contains(&byte));
                self.token(Kind::Comment, start)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => self.number().and_then(|()| self.token(Kind::Number, start)),
            [first, ..] if is_name_byte(first) || b"'\"".contains(&first) => {
                self.skip_while(is_name_byte);
                if b"'\"".contains(&self.peek()) && self.is_string_prefix(start)? {
                    return self.string(start, read);
                }
                self.check_name(start).and_then(|()| self.token(Kind::Name, start))
            }
            _ => self.operator().and_then(|()| self.token(Kind::Operator, start)),
        }
    }

    fn bad_character(&self, offset: usize, character: char) -> Box<SyntaxError> {
        let shown = if is_printable(character) {
            format!("character '{character}' (")
        } else {
            "non-printable character ".into()
        };
        let close = if is_printable(character) { ")" } else { "" };
        self.error(offset + character.len_utf8(), format!("invalid {shown}U+{:04X}{close}", u32::from(character)))
    }

    fn check_name(&self, start: usize) -> Result<()> {
        let allowed = |&(index, character): &(usize, char)| match index {
            0 => character == '_' || unicode_ident::is_xid_start(character),
            _ => unicode_ident::is_xid_continue(character),
        };
        match self.text[start..self.position].char_indices().find(|each| !self.lenient && !allowed(each)) {
            Some((index, character)) => Err(self.bad_character(start + index, character)),
            None => Ok(()),
        }
    }

    fn operator(&mut self) -> Result<()> {
        let (start, first) = (self.position, self.peek());
        if first.is_ascii_control() && first != b'\r' {
            return Err(if first == 0 {
                self.error(start + 1, "source code cannot contain null bytes")
            } else {
                self.bad_character(start, first.into())
            });
        }
        if first == b':' && self.start_format_spec() {
            self.position += 1;
            return Ok(());
        }
        let matching = OPERATORS.iter().filter(|known| self.rest().starts_with(known.as_bytes()));
        self.position += matching.map(|known| known.len()).max().unwrap_or(1);
        match first {
            b'(' | b'[' | b'{' if self.brackets.len() >= MAX_BRACKETS => {
                return Err(self.error(self.position, "too many nested parentheses"));
            }
            b'(' | b'[' | b'{' => self.brackets.push(start),
            b')' | b']' | b'}' => self.close_bracket(first.into())?,
            _ => {}
        }
        Ok(())
    }

    fn close_bracket(&mut self, closing: char) -> Result<()> {
        let ends_field = self.end_field(closing)?;
        let open = self.brackets.pop().map(|offset| (char::from(self.text.as_bytes()[offset]), self.line_of(offset).0));
        let message = match open {
            _ if self.lenient || ends_field => return Ok(()),
            None => format!("unmatched '{closing}'"),
            Some((opening, _)) if matches!((opening, closing), ('(', ')') | ('[', ']') | ('{', '}')) => return Ok(()),
            Some((opening, line)) => {
                let place = if line == self.lines_read() { String::new() } else { format!(" on line {line}") };
                format!("closing parenthesis '{closing}' does not match opening parenthesis '{opening}'{place}")
            }
        };
        Err(self.error(self.position, message))
    }
}
