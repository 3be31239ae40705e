//! The `_tokenize` module, on which `tokenize` is built.
//!
//! Invariant: the tokenizer is taken out of its object while it runs, because `readline` may do anything.

use std::cell::Cell;

use krait_compiler::tokenizer::{Failure, Kind, Token, Tokenizer, operator_number};
use krait_object::prelude::*;

use crate::source::Origin;

pub(crate) const MODULE: ModuleDef = ModuleDef {
    name: "_tokenize",
    doc: "Splits source into tokens.",
    init: |module| module.add_class::<TokenizerIter>(),
};

struct State {
    tokenizer: Tokenizer,
    finished: bool,
    /// The first and last line of the previous token, and their text, which the tokens of a line share.
    lines: Option<((usize, usize), Ref<Str>)>,
    /// An offset whose column is known, so that long lines are not counted again for each token.
    counted: (usize, i64),
}

/// Yields the type, text, start, end and line of each token in what readline returns.
#[py_class("_tokenize.TokenizerIter")]
struct TokenizerIter {
    readline: Obj,
    encoding: Option<Ref<Str>>,
    state: Cell<Option<Box<State>>>,
}

impl TokenizerIter {
    fn read_line(&self) -> PyResult<Option<String>> {
        let line = match self.readline.call(&[]) {
            Err(error) if error.matches(&exc::StopIteration) => return Ok(None),
            line => line?,
        };
        let line = match &self.encoding {
            Some(encoding) => {
                let bytes =
                    line.cast::<Bytes>().ok_or_else(|| type_error!("readline() returned a non-bytes object"))?;
                krait_builtins_text::decode(bytes, encoding.as_str()?, "replace")?
            }
            None => line.downcast().map_err(|_| type_error!("readline() returned a non-string object"))?,
        };
        Ok(Some(line.as_str()?.to_owned()))
    }

    fn next_token(&self, tokenizer: &mut Tokenizer) -> PyResult<Token> {
        let mut comment_start = None;
        loop {
            let mut failure = None;
            let token = tokenizer.next(&mut || self.read_line().map_err(|error| failure = Some(error)).ok().flatten());
            failure.map_or(Ok(()), Err)?;
            let token = token.map_err(|mut error| {
                if tokenizer.failure == Failure::EndInStatement {
                    (error.line, error.column) = (tokenizer.lines_read() as i32, 0);
                    error.message = "unexpected EOF in multi-line statement".into();
                }
                if tokenizer.failure == Failure::Layout {
                    error.text = tokenizer.text.lines().next_back().map(str::to_owned);
                }
                let exception = Origin { filename: name!("<string>"), text: Some(&tokenizer.text) }.raise(&error);
                let unset = |name| exception.as_obj().set_attr(name, &none());
                let mut ends = [name!("end_lineno"), name!("end_offset")]
                    .into_iter()
                    .filter(|_| tokenizer.failure == Failure::Layout);
                ends.try_for_each(unset).err().unwrap_or(exception)
            })?;
            match token.kind {
                _ if tokenizer.lenient => return Ok(token),
                Kind::Comment => comment_start = Some(token.start),
                Kind::Nl => comment_start = None,
                Kind::Newline => {
                    return Ok(Token { start: comment_start.unwrap_or(token.start), end: token.end - 1, ..token });
                }
                _ => return Ok(token),
            }
        }
    }
}

impl State {
    fn column(&mut self, line_start: usize, offset: usize) -> i64 {
        let (from, column) =
            Some(self.counted).filter(|known| (line_start + 1..=offset).contains(&known.0)).unwrap_or((line_start, 0));
        let column = column + self.tokenizer.text[from..offset].chars().count() as i64;
        self.counted = (offset, column);
        column
    }

    fn describe(&mut self, Token { kind, start, end }: Token) -> Obj {
        let extra = self.tokenizer.lenient;
        if extra && start == self.tokenizer.text.len() {
            let place = (self.tokenizer.lines_read() + 1, 0);
            return Tuple::new([
                (kind as u8).into_obj(),
                "".into_obj(),
                place.into_obj(),
                place.into_obj(),
                "".into_obj(),
            ])
            .into();
        }
        let is_break = matches!(kind, Kind::Newline | Kind::Nl);
        let ((first, first_start), (last, last_start)) =
            (self.tokenizer.line_of(start), self.tokenizer.line_of(if is_break { start } else { end }));
        let unplaced = !extra && matches!(kind, Kind::Indent | Kind::Dedent | Kind::End);
        let (column, end_column) =
            if unplaced { (-1, -1) } else { (self.column(first_start, start), self.column(last_start, end)) };
        let tokenizer = &self.tokenizer;
        let own_length = tokenizer.text.len() - usize::from(tokenizer.implied_newline);
        let text = if unplaced { "" } else { &tokenizer.text[start.min(own_length)..end.min(own_length)] };
        if is_break {
            self.counted = (0, 0);
        }
        let lines = match self.lines.take().filter(|known| known.0 == (first, last)) {
            Some((_, lines)) => lines,
            None => Str::new(&tokenizer.text[first_start..tokenizer.end_of_line(last).min(own_length)]),
        };
        self.lines = Some(((first, last), lines.clone()));
        let number = if kind == Kind::Operator && !extra { operator_number(text) } else { kind as u8 };
        Tuple::new([
            number.into_obj(),
            text.into_obj(),
            (first, column).into_obj(),
            (last, end_column).into_obj(),
            lines.into(),
        ])
        .into()
    }
}

#[py_methods]
impl TokenizerIter {
    fn __new__(
        _cls: &Type,
        readline: Obj,
        #[arg(keyword)] extra_tokens: bool,
        encoding: Option<Ref<Str>>,
    ) -> Ref<Self> {
        let state = State { tokenizer: Tokenizer::new(extra_tokens), finished: false, lines: None, counted: (0, 0) };
        Ref::new(Self { readline, encoding, state: Cell::new(Some(Box::new(state))) })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let mut state = self.state.take().ok_or_else(|| error!(RuntimeError, "the tokenizer is already running"))?;
        let token = (!state.finished).then(|| self.next_token(&mut state.tokenizer)).transpose();
        state.finished = !matches!(token, Ok(Some(token)) if token.kind != Kind::End);
        let item = token.map(|token| token.map(|token| state.describe(token)));
        self.state.set(Some(state));
        item
    }
}
