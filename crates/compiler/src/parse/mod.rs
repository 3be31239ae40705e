//! Parses source text into a syntax tree: ruff's parser reads it, and its tree is converted to ours.
//!
//! Invariant: a tree that comes out is at most [`MAX_DEPTH`] deep, and is valid Python 3.14 as far as the grammar
//! can tell.

mod diagnose;
mod escapes;
mod expressions;
pub(crate) mod source;
mod statements;
mod strings;
mod type_comments;

use ruff_python_ast::token::{Token, TokenKind};
use ruff_python_ast::{self as ruff, PythonVersion};
use ruff_python_parser::{ParseOptions, Parsed, UnsupportedSyntaxError, UnsupportedSyntaxErrorKind};
use ruff_text_size::{Ranged, TextSize};

use self::source::Source;
use crate::ast::{Expr, ExprKind, Mod};
use crate::future::BARRY;
use crate::tokenizer::{Kind, MAX_INDENTS};
use crate::{Arena, ErrorKind, Mode, Options, Result, SyntaxError, Warning, with_stack};

pub const MAX_DEPTH: usize = 20_000;

/// ruff drops and walks its tree recursively; this is more stack than one level of that takes.
const STACK_PER_LEVEL: usize = 512;
/// A longer source is checked for depth before it is parsed, since its length is no useful bound.
const MAX_UNCHECKED_LENGTH: usize = 1 << 18;

pub fn parse<'a>(arena: &'a Arena, text: &'a str, options: &Options, warnings: &mut Vec<Warning>) -> Result<Mod<'a>> {
    if text.len() >= i32::MAX as usize {
        return Err(too_complex());
    }
    if text.contains('\0') {
        return Err(SyntaxError::unplaced(ErrorKind::Syntax, "source code string cannot contain null bytes"));
    }
    let text =
        if text.contains('\r') { arena.alloc_str(&text.replace("\r\n", "\n").replace('\r', "\n")) } else { text };
    if text.len() > MAX_UNCHECKED_LENGTH && nests_deeper_than(text, MAX_UNCHECKED_LENGTH) {
        return Err(too_deep());
    }
    let text = if options.mode == Mode::FunctionType {
        arena.alloc_str(&type_comments::signature_as_expression(text)?)
    } else {
        text
    };
    let is_barry = options.future_flags & krait_bytecode::flags::FUTURE_BARRY_AS_BDFL != 0;
    let text = if is_barry || text.contains(BARRY) { arena.alloc_str(&undo_barry(text, is_barry)?) } else { text };
    let source = Source::new(text);
    let stack = text.len().min(MAX_UNCHECKED_LENGTH) * STACK_PER_LEVEL + (256 << 10);
    stacker::maybe_grow(stack, stack, || {
        let mut parsed = run_parser(text, options);
        if let Some(plainer) = (!parsed.errors().is_empty()).then(|| escapes::without_names(text)).flatten() {
            parsed = run_parser(&plainer, options);
        }
        check(&source, &parsed, options, warnings)?;
        let mut lowering = Lowering { arena, source: &source, tokens: parsed.tokens(), options, warnings, depth: 0 };
        Ok(match (parsed.syntax(), options.mode) {
            (ruff::Mod::Expression(root), Mode::FunctionType) => match lowering.expression(&root.body)?.kind {
                ExprKind::Tuple { elts: [Expr { kind: ExprKind::List { elts, .. }, .. }, returns], .. } => {
                    Mod::FunctionType { argtypes: elts, returns }
                }
                _ => return Err(source.error_at(root.range, "invalid syntax")),
            },
            (ruff::Mod::Expression(root), _) => Mod::Expression { body: lowering.boxed(&root.body)? },
            (ruff::Mod::Module(root), Mode::Single) => Mod::Interactive { body: lowering.block(&root.body)? },
            (ruff::Mod::Module(root), _) => {
                Mod::Module { body: lowering.block(&root.body)?, type_ignores: lowering.type_ignores() }
            }
        })
    })
}

/// After `from __future__ import barry_as_FLUFL`, inequality is spelled `<>`; this respells it for the parser.
fn undo_barry(text: &str, mut in_force: bool) -> Result<String> {
    let mut respelled = text.to_owned();
    let mut in_future_import = false;
    for token in diagnose::tokenize(text).1 {
        match text.get(token.start..token.end).unwrap_or_default() {
            "__future__" => in_future_import = true,
            _ if token.kind == Kind::Newline => in_future_import = false,
            BARRY => in_force |= in_future_import,
            "<" if in_force && token.kind == Kind::Operator && text[token.end..].starts_with('>') => {
                respelled.replace_range(token.start..=token.end, "!=")
            }
            "!=" if in_force && token.kind == Kind::Operator => {
                return Err(Source::new(text).error(
                    token.start,
                    token.end,
                    "with Barry as BDFL, use '<>' instead of '!='",
                ));
            }
            _ => {}
        }
    }
    Ok(respelled)
}

fn run_parser(text: &str, options: &Options) -> Parsed<ruff::Mod> {
    let mode = match options.mode {
        Mode::Eval | Mode::FunctionType => ruff_python_parser::Mode::Expression,
        Mode::Exec | Mode::Single => ruff_python_parser::Mode::Module,
    };
    ruff_python_parser::parse_unchecked(
        text,
        ParseOptions::from(mode).with_target_version(PythonVersion { major: 3, minor: options.minor_version.min(14) }),
    )
}

/// Reports the first error, whether ruff found it or it is one of the few that ruff lets pass.
fn check(source: &Source, parsed: &Parsed<ruff::Mod>, options: &Options, warnings: &mut Vec<Warning>) -> Result<()> {
    // CPython accepts the newer forms of these whichever version is asked for.
    let binding = |error: &&UnsupportedSyntaxError| {
        use UnsupportedSyntaxErrorKind::*;
        !matches!(
            error.kind,
            Pep701FString(_)
                | ParenthesizedContextManager
                | RelaxedDecorator(_)
                | StarTuple(_)
                | UnparenthesizedNamedExpr(_)
                | StarExpressionInIndex
                | StarAnnotation
                | UnparenthesizedUnpackInFor
        )
    };
    let unsupported = parsed.unsupported_syntax_errors().iter().find(binding);
    let error = parsed.errors().first();
    if error.is_some()
        || unsupported.is_some()
        || options.mode == Mode::Single
        || needs_second_look(source.text, parsed.tokens(), options.mode)
    {
        diagnose::check(source, options, warnings)?;
    }
    match (error, unsupported) {
        (Some(error), _) => Err(source.error_at(error.location, "invalid syntax")),
        (_, Some(error)) if options.minor_version < 14 => Err(source.error_at(error.range, error.to_string())),
        (_, Some(error)) => Err(source.error_at(error.range, "invalid syntax")),
        _ => Ok(()),
    }
}

/// Whether the source has something that CPython's tokenizer is stricter about than ruff's: a letter straight after a
/// number, deep nesting, a byte order mark, tabs mixed with spaces, or an indented expression.
fn needs_second_look(text: &str, tokens: &[Token], mode: Mode) -> bool {
    let (mut depth, mut strings) = (0, 0);
    let suspect = |token: &Token| {
        match token.kind() {
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Indent => depth += 1,
            TokenKind::Lbrace => depth += if strings > 0 { MAX_INDENTS / 4 } else { 1 },
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Dedent => depth -= depth.min(1),
            TokenKind::Rbrace => depth -= depth.min(if strings > 0 { MAX_INDENTS / 4 } else { 1 }),
            TokenKind::FStringStart | TokenKind::TStringStart => strings += 1,
            TokenKind::FStringEnd | TokenKind::TStringEnd => strings -= 1,
            TokenKind::Int | TokenKind::Float | TokenKind::Complex => {
                return text.as_bytes().get(usize::from(token.end())).is_some_and(|&next| next.is_ascii_alphabetic());
            }
            _ => {}
        }
        depth >= MAX_INDENTS
    };
    text.starts_with('\u{FEFF}')
        || mode == Mode::Eval && text.starts_with([' ', '\t', '\n', '#'])
        || text.contains('\t') && (text.contains("\n ") || text.contains("\t "))
        || tokens.iter().any(suspect)
}

fn too_complex() -> Box<SyntaxError> {
    SyntaxError::unplaced(ErrorKind::TooComplex, "Parser stack overflowed - Python source too complex to parse")
}

fn too_deep() -> Box<SyntaxError> {
    SyntaxError::unplaced(ErrorKind::TooDeep, "maximum recursion depth exceeded during compilation")
}

/// Whether more than `limit` tokens could be nested in one another; a comma or a line's end closes all those since
/// the last open bracket.
fn nests_deeper_than(text: &str, limit: usize) -> bool {
    let mut lexer = ruff_python_parser::lexer::lex(text, ruff_python_parser::Mode::Module);
    let (mut open, mut depth) = (Vec::new(), 0);
    while depth <= limit {
        depth += 1;
        match lexer.next_token() {
            TokenKind::EndOfFile => return false,
            TokenKind::Lpar | TokenKind::Lsqb | TokenKind::Lbrace | TokenKind::Indent | TokenKind::Lambda => {
                open.push(depth)
            }
            TokenKind::Rpar | TokenKind::Rsqb | TokenKind::Rbrace | TokenKind::Dedent => {
                depth = open.pop().unwrap_or(0)
            }
            TokenKind::Comma | TokenKind::Newline | TokenKind::Semi => depth = open.last().copied().unwrap_or(0),
            TokenKind::Comment | TokenKind::NonLogicalNewline | TokenKind::String => depth -= 1,
            _ => {}
        }
    }
    true
}

struct Lowering<'a, 'p> {
    arena: &'a Arena,
    source: &'p Source<'a>,
    tokens: &'p [Token],
    options: &'p Options,
    warnings: &'p mut Vec<Warning>,
    depth: usize,
}

impl<'a, 'p> Lowering<'a, 'p> {
    #[inline]
    fn nested<T>(&mut self, convert: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        let result = if self.depth > MAX_DEPTH { Err(too_deep()) } else { with_stack(|| convert(self)) };
        self.depth -= 1;
        result
    }

    /// Like [`Self::nested`], for what CPython's parser reads recursively, and so reports differently when it is too
    /// deep. It counts as `weight` levels.
    fn nested_rightwards<T>(&mut self, weight: usize, convert: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += weight;
        let result = if self.depth + weight > MAX_DEPTH { Err(too_complex()) } else { with_stack(|| convert(self)) };
        self.depth -= weight;
        result
    }

    fn list<S, T>(&mut self, items: &[S], mut convert: impl FnMut(&mut Self, &S) -> Result<T>) -> Result<&'a [T]> {
        if items.is_empty() {
            return Ok(&[]);
        }
        Ok(self.arena.alloc_slice_try_fill_with(items.len(), |index| convert(self, &items[index]))?)
    }

    fn identifier(&self, name: &ruff::Identifier) -> &'a str {
        self.arena.alloc_str(name)
    }

    fn optional_identifier(&self, name: &Option<ruff::Identifier>) -> Option<&'a str> {
        name.as_ref().map(|name| self.identifier(name))
    }

    fn tokens_from(&self, offset: TextSize) -> &'p [Token] {
        &self.tokens[self.tokens.partition_point(|token| token.start() < offset)..]
    }
}
