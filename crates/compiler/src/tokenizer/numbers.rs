//! Number tokens.
//!
//! Invariant: an underscore stands only between digits, or straight after a base prefix.

use super::{Tokenizer, is_name_byte};
use crate::{Result, SyntaxError, Warning};

/// The keywords that may, with a warning, follow a number without a space.
const ADJOINING_KEYWORDS: [&str; 8] = ["and", "else", "for", "if", "in", "is", "not", "or"];

impl Tokenizer {
    fn invalid(&self, base: &str) -> Box<SyntaxError> {
        match self.peek() {
            digit @ b'0'..=b'9' => {
                self.error(self.position + 1, format!("invalid digit '{}' in {base} literal", char::from(digit)))
            }
            _ => self.error(self.position, format!("invalid {base} literal")),
        }
    }

    /// Passes one or more digits, with single underscores between them.
    fn digits(&mut self, radix: u32, base: &str) -> Result<()> {
        loop {
            if !char::from(self.peek()).is_digit(radix) {
                return Err(self.invalid(base));
            }
            self.skip_while(|byte| char::from(byte).is_digit(radix));
            if !self.accept(b"_") {
                return if self.peek().is_ascii_digit() { Err(self.invalid(base)) } else { Ok(()) };
            }
        }
    }

    fn accept(&mut self, choices: &[u8]) -> bool {
        let found = choices.contains(&self.peek());
        self.position += usize::from(found);
        found
    }

    pub(super) fn number(&mut self) -> Result<()> {
        let start = self.position;
        let prefixed = match self.rest() {
            [b'0', b'x' | b'X', ..] => Some((16, "hexadecimal")),
            [b'0', b'o' | b'O', ..] => Some((8, "octal")),
            [b'0', b'b' | b'B', ..] => Some((2, "binary")),
            _ => None,
        };
        if let Some((radix, base)) = prefixed {
            self.position += 2;
            self.accept(b"_");
            self.digits(radix, base)?;
            return self.check_end(base);
        }
        if self.peek() != b'.' {
            self.digits(10, "decimal")?;
        }
        let whole_end = self.position;
        if self.accept(b".") && self.peek().is_ascii_digit() {
            self.digits(10, "decimal")?;
        }
        if let [b'e' | b'E', b'0'..=b'9' | b'+' | b'-', ..] = self.rest() {
            self.position += 1;
            self.accept(b"+-");
            self.digits(10, "decimal")?;
        }
        if self.accept(b"jJ") {
            return self.check_end("imaginary");
        }
        let zeros = self.text[start..whole_end].find(|digit| !"0_".contains(digit)).filter(|&zeros| zeros > 0);
        if let Some(zeros) =
            zeros.filter(|_| self.position == whole_end && !self.lenient && !b"eE".contains(&self.peek()))
        {
            let message =
                "leading zeros in decimal integer literals are not permitted; use an 0o prefix for octal integers";
            let mut error = self.error(start + 1, message);
            error.end_column += zeros as i32;
            return Err(error);
        }
        self.check_end("decimal")
    }

    fn check_end(&mut self, base: &str) -> Result<()> {
        if self.lenient || !is_name_byte(self.peek()) || !self.peek().is_ascii() {
            return Ok(());
        }
        let follows = |keyword: &&str| {
            let after = self.rest().strip_prefix(keyword.as_bytes());
            after.is_some_and(|after| keyword.starts_with('i') || !after.first().copied().is_some_and(is_name_byte))
        };
        let error = self.invalid(base);
        if !ADJOINING_KEYWORDS.iter().any(follows) {
            return Err(error);
        }
        self.warnings.push(Warning { message: error.message.clone(), error: *error });
        Ok(())
    }
}
