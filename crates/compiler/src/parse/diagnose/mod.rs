//! Explains why source is not valid, in CPython's words and at CPython's position.
//!
//! ruff's parser recovers from errors and words them its own way. So once it has found one, the source is read again
//! here, by a recogniser that builds nothing, stops at the first error, and looks ahead for the likely mistake.
//!
//! Invariant: looking ahead never nests, and never moves the position of a plain "invalid syntax".

mod displays;
mod expressions;
mod parameters;
mod patterns;
mod statements;

use std::cell::Cell;

use super::source::Source;
use crate::tokenizer::{Failure, Kind, Token, Tokenizer};
use crate::{ErrorKind, Mode, Options, Result, SyntaxError, Warning};

const KEYWORDS: [&str; 35] = [
    "False", "None", "True", "and", "as", "assert", "async", "await", "break", "class", "continue", "def", "del",
    "elif", "else", "except", "finally", "for", "from", "global", "if", "import", "in", "is", "lambda", "nonlocal",
    "not", "or", "pass", "raise", "return", "try", "while", "with", "yield",
];

/// Why recognising stopped: at a token, by its index, and perhaps with something better to say than "invalid syntax".
struct Stop {
    at: usize,
    explained: Option<Box<SyntaxError>>,
}

type Step<T = ()> = std::result::Result<T, Stop>;

/// The indices of the first and the last token of a phrase.
#[derive(Clone, Copy)]
struct Span(usize, usize);

struct Recognizer<'s> {
    source: &'s Source<'s>,
    /// Ends with an `End`, which stands for the tokenizer's error if there was one.
    tokens: Vec<Token>,
    /// How many brackets are open after each token.
    depths: Vec<usize>,
    position: usize,
    /// The furthest token that has been looked at.
    furthest: Cell<usize>,
    looking_ahead: bool,
    /// Whether the source stops in the middle of a line; a module never does, as it is given a last line break.
    ends_abruptly: bool,
    /// About the escapes in the strings that were passed.
    warnings: Vec<Warning>,
}

/// The significant tokens of the source, up to the tokenizer's error if there is one.
pub(super) fn tokenize(text: &str) -> (Tokenizer, Vec<Token>, Option<Box<SyntaxError>>) {
    let (mut tokenizer, mut tokens, mut comment) = (Tokenizer::new(false), Vec::new(), None);
    let mut lines = text.split_inclusive('\n').map(str::to_owned);
    let error = loop {
        match tokenizer.next(&mut || lines.next()) {
            Err(error) => break Some(error),
            Ok(Token { kind: Kind::End, .. }) => break None,
            Ok(Token { kind: Kind::Comment, start, .. }) => comment = Some(start),
            Ok(Token { kind: Kind::Nl, .. }) => comment = None,
            Ok(token) => tokens.push(Token { start: comment.take().unwrap_or(token.start), ..token }),
        }
    };
    tokens.push(Token { kind: Kind::End, start: tokenizer.text.len(), end: tokenizer.text.len() });
    (tokenizer, tokens, error)
}

/// Finds the first error in the source, if it has one.
pub(super) fn check(source: &Source, options: &Options, warnings: &mut Vec<Warning>) -> Result<()> {
    let (mut tokenizer, tokens, mut token_error) = tokenize(source.text);
    if options.mode != Mode::Exec && source.text.ends_with('\\') && tokenizer.failure == Failure::EndInStatement {
        // The line break that the backslash escaped is only implied.
        tokenizer.failure = Failure::Layout;
        let (end, message) = (source.text.len(), "unexpected character after line continuation character");
        token_error = Some(Box::new(SyntaxError { end_column: 0, ..*source.error(end - 1, end, message) }));
    }
    let depths = tokens.iter().scan(0usize, |depth, token| {
        match source.text.get(token.start..token.end).filter(|_| token.kind == Kind::Operator) {
            Some("(" | "[" | "{") => *depth += 1,
            Some(")" | "]" | "}") => *depth = depth.saturating_sub(1),
            _ => {}
        }
        Some(*depth)
    });
    let depths = depths.collect();
    let ends_abruptly = options.mode != Mode::Exec && !source.text.ends_with('\n');
    let mut recognizer = Recognizer {
        source,
        tokens,
        depths,
        position: 0,
        furthest: Cell::new(0),
        looking_ahead: false,
        ends_abruptly,
        warnings: Vec::new(),
    };
    let outcome = match options.mode {
        Mode::Exec => recognizer.module(),
        Mode::Eval | Mode::FunctionType => recognizer.lone_expression(),
        Mode::Single => recognizer.interactive(options.dont_imply_dedent),
    };
    let (furthest, last) = (recognizer.furthest.get(), recognizer.tokens.len() - 1);
    let reached = recognizer.tokens[furthest];
    let reached_line = source.position(reached.start).0;
    warnings.extend(tokenizer.warnings.drain(..).filter(|warning| warning.error.line <= reached_line));
    let stop = match outcome {
        Ok(()) if token_error.is_none() => return Ok(()),
        Ok(()) => Stop { at: last, explained: None },
        Err(stop) => stop,
    };
    recognizer.warnings.sort_by_key(|warning| (warning.error.line, warning.error.column));
    recognizer.warnings.dedup();
    warnings.append(&mut recognizer.warnings);
    let stopped_at = recognizer.tokens[stop.at];
    let at_end = match &token_error {
        Some(error) if stop.at == last => {
            let in_last_line = ends_abruptly && error.message.starts_with("unterminated") && tokenizer.implied_newline;
            in_last_line || matches!(tokenizer.failure, Failure::EndInStatement | Failure::EndInString)
        }
        None if stopped_at.kind == Kind::End || stopped_at.kind == Kind::Dedent => {
            stopped_at.start >= source.text.len()
        }
        _ => ends_abruptly && stopped_at.end >= source.text.len(),
    };
    if at_end && options.allow_incomplete_input {
        let error = token_error.unwrap_or_else(|| recognizer.error(Span(stop.at, stop.at), ""));
        return Err(Box::new(SyntaxError {
            kind: ErrorKind::Incomplete,
            message: "incomplete input".into(),
            ..*error
        }));
    }
    let (message, kind) = match stopped_at.kind {
        Kind::Indent if stop.explained.is_none() => ("unexpected indent", ErrorKind::Indentation),
        Kind::Dedent if stop.explained.is_none() => ("unexpected unindent", ErrorKind::Indentation),
        _ => ("invalid syntax", ErrorKind::Syntax),
    };
    // A bad token later on, or a bracket that was left open earlier, is the likelier cause.
    match token_error {
        Some(error) if furthest == last || stop.at == last => return Err(error),
        Some(error) if kind == ErrorKind::Syntax && !tokenizer.in_interpolated_string() => {
            if matches!(tokenizer.failure, Failure::BadToken | Failure::EndInString) {
                return Err(error);
            }
            tokenizer.unclosed_bracket().filter(|bracket| bracket.line < reached_line).map_or(Ok(()), Err)?;
        }
        _ => {}
    }
    Err(stop
        .explained
        .unwrap_or_else(|| Box::new(SyntaxError { kind, ..*recognizer.error(Span(stop.at, stop.at), message) })))
}

impl<'s> Recognizer<'s> {
    fn token(&self, ahead: usize) -> Token {
        let index = (self.position + ahead).min(self.tokens.len() - 1);
        self.furthest.update(|furthest| furthest.max(index));
        self.tokens[index]
    }

    fn kind(&self) -> Kind {
        self.token(0).kind
    }

    /// The text of a name or an operator, and nothing for any other token.
    fn word_at(&self, ahead: usize) -> &'s str {
        let Token { kind, start, end } = self.token(ahead);
        if matches!(kind, Kind::Name | Kind::Operator) { &self.source.text[start..end] } else { "" }
    }

    fn word(&self) -> &'s str {
        self.word_at(0)
    }

    fn at(&self, words: &[&str]) -> bool {
        words.contains(&self.word())
    }

    fn at_name(&self) -> bool {
        self.kind() == Kind::Name && !self.at(&KEYWORDS)
    }

    fn advance(&mut self) {
        self.position = (self.position + 1).min(self.tokens.len() - 1);
    }

    fn eat(&mut self, word: &str) -> bool {
        (self.word() == word).then(|| self.advance()).is_some()
    }

    fn eat_kind(&mut self, kind: Kind) -> bool {
        (self.kind() == kind).then(|| self.advance()).is_some()
    }

    fn stop<T>(&self) -> Step<T> {
        self.token(0);
        Err(Stop { at: self.position, explained: None })
    }

    fn require(&self, found: bool) -> Step {
        if found { Ok(()) } else { self.stop() }
    }

    fn expect(&mut self, word: &str) -> Step {
        if self.eat(word) { Ok(()) } else { self.stop() }
    }

    fn name(&mut self) -> Step {
        self.require(self.at_name()).map(|()| self.advance())
    }

    fn here(&self) -> Span {
        self.token(0);
        Span(self.position, self.position)
    }

    /// From the token at `first` to the last one passed.
    fn since(&self, first: usize) -> Span {
        Span(first, self.position.saturating_sub(1).max(first))
    }

    fn error(&self, Span(first, last): Span, message: impl Into<String>) -> Box<SyntaxError> {
        let (first, last) = (self.tokens[first], self.tokens[last]);
        let last_break = self.source.text.strip_suffix('\n').unwrap_or(self.source.text).len();
        if matches!(first.kind, Kind::Indent | Kind::Dedent | Kind::End) {
            let mut error = self.source.error(first.end.min(last_break), first.end.min(last_break), message);
            (error.column, error.end_column) =
                (error.column - i32::from(first.end <= last_break || self.ends_abruptly), -1);
            return error;
        }
        let past_break = last.kind == Kind::Newline;
        let mut error = self.source.error(first.start, (last.end - usize::from(past_break)).min(last_break), message);
        error.end_column += i32::from(past_break);
        if self.ends_abruptly && first.end > last_break {
            (error.column, error.end_column) = (0, 0);
        }
        error
    }

    fn fail<T>(&self, span: Span, message: impl Into<String>) -> Step<T> {
        Err(Stop { at: self.position, explained: Some(self.error(span, message)) })
    }

    fn fail_here<T>(&self, message: impl Into<String>) -> Step<T> {
        self.fail(self.here(), message)
    }

    /// Fails from the token at `first` up to the next token.
    fn fail_from<T>(&self, first: usize, message: impl Into<String>) -> Step<T> {
        let mut error = self.error(Span(first, self.here().1), message);
        error.end_column -= 1;
        Err(Stop { at: self.position, explained: Some(error) })
    }

    /// What `phrase` finds from `ahead` tokens on; the position is left as it was.
    fn look_ahead<T>(&mut self, ahead: usize, phrase: impl FnOnce(&mut Self) -> Step<T>) -> Option<T> {
        if self.looking_ahead {
            return None;
        }
        let position = self.position;
        (self.position, self.looking_ahead) = ((position + ahead).min(self.tokens.len() - 1), true);
        let found = phrase(self).ok();
        (self.position, self.looking_ahead) = (position, false);
        found
    }

    /// Tries `first` and then `second`, from the same place.
    fn either(&mut self, first: fn(&mut Self) -> Step, second: fn(&mut Self) -> Step) -> Step {
        let start = self.position;
        let Err(early) = first(self) else { return Ok(()) };
        self.position = start;
        second(self).map_err(|late| Stop { at: early.at.max(late.at), explained: late.explained.or(early.explained) })
    }
}
