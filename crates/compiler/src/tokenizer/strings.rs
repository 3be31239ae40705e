//! String tokens, and the text between the replacement fields of f-strings and t-strings.
//!
//! Invariant: each open replacement field is an open bracket too, and the tokenizer reads text exactly when the
//! innermost string has no field open or is in a field's format specification.

use super::{Failure, Kind, ReadLine, Token, Tokenizer};
use crate::{Result, SyntaxError};

const MAX_NESTED_STRINGS: usize = 149;
const MAX_NESTED_FIELDS: usize = 3;

/// An f-string or a t-string that is open.
pub(super) struct Interpolated {
    start: usize,
    quote: &'static str,
    is_raw: bool,
    /// `f` or `t`.
    letter: char,
    /// How many brackets were open before the string.
    outer_brackets: usize,
    open_fields: usize,
    in_text: bool,
}

impl Tokenizer {
    pub(super) fn is_string_prefix(&self, start: usize) -> Result<bool> {
        let prefix = self.text[start..self.position].to_ascii_lowercase();
        if prefix.len() > 5
            || prefix.chars().any(|letter| !"bfrtu".contains(letter) || prefix.matches(letter).count() > 1)
        {
            return Ok(false);
        }
        let conflicts = [['u', 'b'], ['u', 'r'], ['u', 'f'], ['u', 't'], ['b', 'f'], ['b', 't'], ['f', 't']];
        let Some([first, second]) =
            conflicts.into_iter().find(|pair| pair.iter().all(|&letter| prefix.contains(letter)))
        else {
            return Ok(true);
        };
        let mut error = self.error(start + 1, format!("'{first}' and '{second}' prefixes are incompatible"));
        error.end_column += prefix.len() as i32;
        Err(error)
    }

    fn unterminated(&mut self, start: usize, quote: &str, noun: &str, advice: &str) -> Box<SyntaxError> {
        if self.rest().is_empty() {
            self.failure = Failure::EndInString;
        }
        let (triple, advice) = if quote.len() == 3 { ("triple-quoted ", "") } else { ("", advice) };
        self.error(
            start + 1,
            format!("unterminated {triple}{noun} literal (detected at line {}){advice}", self.lines_read()),
        )
    }

    /// Passes a backslash and the character, or the line break, that it escapes.
    fn skip_escape(&mut self) {
        self.position += 1;
        self.position += self.line_break_length().unwrap_or(1);
    }

    /// Reads from the opening quote of a literal whose prefix begins at `start`.
    pub(super) fn string(&mut self, start: usize, read: ReadLine) -> Result<Token> {
        let prefix = self.text[start..self.position].to_ascii_lowercase();
        let quote =
            ["'''", "\"\"\"", "'"].into_iter().find(|quote| self.rest().starts_with(quote.as_bytes())).unwrap_or("\"");
        self.position += quote.len();
        if let Some(letter) = prefix.chars().find(|letter| "ft".contains(*letter)) {
            if self.interpolated.len() >= MAX_NESTED_STRINGS {
                return Err(self.error(self.position, "too many nested f-strings or t-strings"));
            }
            let (is_raw, outer_brackets) = (prefix.contains('r'), self.brackets.len());
            self.interpolated.push(Interpolated {
                start,
                quote,
                is_raw,
                letter,
                outer_brackets,
                open_fields: 0,
                in_text: true,
            });
            return self.token(if letter == 'f' { Kind::FStringStart } else { Kind::TStringStart }, start);
        }
        let mut advice = "";
        while self.fill(read) && (quote.len() == 3 || self.peek() != b'\n') {
            match *self.rest() {
                _ if self.rest().starts_with(quote.as_bytes()) => {
                    self.position += quote.len();
                    return self.token(Kind::String, start);
                }
                [b'\\', escaped, ..] => {
                    if escaped == quote.as_bytes()[0] {
                        advice = "; perhaps you escaped the end quote?";
                    }
                    self.skip_escape();
                }
                _ => self.position += 1,
            }
        }
        Err(match self.interpolated.last().filter(|outer| outer.quote == quote) {
            Some(outer) => self.error(start + 1, format!("{}-string: expecting '}}'", outer.letter)),
            None => self.unterminated(start, quote, "string", advice),
        })
    }

    /// The innermost string, if the innermost bracket is that of one of its fields.
    fn at_field_level(&mut self) -> Option<&mut Interpolated> {
        self.interpolated.last_mut().filter(|string| self.brackets.len() == string.outer_brackets + string.open_fields)
    }

    pub(super) fn start_format_spec(&mut self) -> bool {
        self.at_field_level().map(|string| string.in_text = true).is_some()
    }

    /// Returns whether the bracket that was just read closes a replacement field.
    pub(super) fn end_field(&mut self, closing: char) -> Result<bool> {
        let Some(string) = self.at_field_level() else { return Ok(false) };
        if closing != '}' || string.open_fields == 0 {
            let problem =
                if closing == '}' { "single '}' is not allowed".into() } else { format!("unmatched '{closing}'") };
            let message = format!("{}-string: {problem}", string.letter);
            return Err(self.error(self.position, message));
        }
        string.open_fields -= 1;
        string.in_text = true;
        Ok(true)
    }

    /// The next token, if the tokenizer is in the text of an f-string or a t-string.
    pub(super) fn interpolated_text(&mut self, read: ReadLine) -> Result<Option<Token>> {
        let Some(&Interpolated { start: opening, quote, is_raw, letter, open_fields, in_text: true, .. }) =
            self.interpolated.last()
        else {
            return Ok(None);
        };
        let (middle, closing) = if letter == 'f' {
            (Kind::FStringMiddle, Kind::FStringEnd)
        } else {
            (Kind::TStringMiddle, Kind::TStringEnd)
        };
        let (start, innermost, in_spec) = (self.position, self.interpolated.len() - 1, open_fields > 0);
        let mut in_character_name = false;
        loop {
            let at_end = !self.fill(read);
            match *self.rest() {
                [b'\n', ..] if quote.len() == 1 && in_spec => {
                    let message = format!(
                        "{letter}-string: newlines are not allowed in format specifiers for single quoted {letter}-strings"
                    );
                    return Err(self.error(self.position + 1, message));
                }
                _ if at_end || quote.len() == 1 && self.peek() == b'\n' => {
                    return Err(self.unterminated(opening, quote, &format!("{letter}-string"), ""));
                }
                _ if self.rest().starts_with(quote.as_bytes()) => {
                    if self.position > start {
                        return self.token(middle, start).map(Some);
                    }
                    self.position += quote.len();
                    self.interpolated.pop();
                    return self.token(closing, start).map(Some);
                }
                [b'}', ..] if in_character_name => {
                    self.position += 1;
                    return self.token(middle, start).map(Some);
                }
                [b'{', b'{', ..] | [b'}', b'}', ..] if !in_spec => {
                    self.position += 2;
                    return Ok(Some(Token { kind: middle, start, end: self.position - 1 }));
                }
                [b'{', ..] if self.position > start => return self.token(middle, start).map(Some),
                [b'{', ..] if open_fields >= MAX_NESTED_FIELDS => {
                    return Err(self.error(self.position, format!("{letter}-string: expressions nested too deeply")));
                }
                [brace @ (b'{' | b'}'), ..] => {
                    let string = &mut self.interpolated[innermost];
                    string.in_text = false;
                    string.open_fields += usize::from(brace == b'{');
                    return (brace == b'}').then(|| self.token(middle, start)).transpose();
                }
                [b'\\', b'{' | b'}', ..] => self.position += 1,
                [b'\\', b'N', b'{', ..] if !is_raw => {
                    in_character_name = true;
                    self.position += 3;
                }
                [b'\\', ..] => self.skip_escape(),
                _ => self.position += 1,
            }
        }
    }
}
