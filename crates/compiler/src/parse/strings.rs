//! Converts string, bytes, f-string and t-string literals, reading their text from the source.
//!
//! Invariant: in an f-string or a t-string, no piece of text is empty, and no two are adjacent.

use std::borrow::Cow;

use ruff_python_ast::token::TokenKind;
use ruff_python_ast::{self as ruff, AnyStringFlags, StringFlags};
use ruff_text_size::{Ranged, TextRange, TextSize};

use super::{Lowering, escapes};
use crate::Result;
use crate::ast::{Constant, Expr, ExprKind, Text};

/// The pieces of an f-string or a t-string so far.
#[derive(Default)]
struct Pieces<'a> {
    done: Vec<Expr<'a>>,
    text: Vec<u8>,
    /// The extent and the `kind` of the text that has been gathered since the last replacement field.
    pending: Option<(TextRange, Option<Text<'a>>)>,
}

impl<'a> Pieces<'a> {
    fn add_text(&mut self, text: &[u8], range: TextRange, kind: Option<Text<'a>>) {
        self.text.extend_from_slice(text);
        self.pending = Some(self.pending.map_or((range, kind), |(before, kind)| (before.cover(range), kind)));
    }
}

impl<'a> Lowering<'a, '_> {
    /// Decodes the source text at `range`, which lies in the literal at `literal`.
    fn decode(&mut self, range: TextRange, literal: TextRange, flags: AnyStringFlags) -> Result<Cow<'a, [u8]>> {
        let text = &self.source.text[range];
        if flags.is_raw_string() || !text.contains('\\') {
            return Ok(text.as_bytes().into());
        }
        let decoded =
            escapes::decode(text, flags.is_byte_string()).map_err(|message| self.source.error_at(literal, message))?;
        let start = usize::from(range.start());
        self.warnings
            .extend(decoded.dubious.map(|(offset, length)| escapes::warning(self.source, start + offset, length)));
        Ok(decoded.bytes.into())
    }

    fn decode_quoted(&mut self, literal: TextRange, flags: AnyStringFlags) -> Result<Cow<'a, [u8]>> {
        self.decode(literal.add_start(flags.opener_len()).sub_end(flags.closer_len()), literal, flags)
    }

    fn concatenate(&mut self, parts: &mut dyn Iterator<Item = (TextRange, AnyStringFlags)>) -> Result<&'a [u8]> {
        let mut whole = Cow::Borrowed(&[][..]);
        for (range, flags) in parts {
            match self.decode_quoted(range, flags)? {
                part if whole.is_empty() => whole = part,
                part => whole.to_mut().extend_from_slice(&part),
            }
        }
        Ok(match whole {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_slice_copy(&text),
        })
    }

    fn kind_of(&self, literal: &ruff::StringLiteral) -> Option<Text<'a>> {
        self.source.text[literal.range].starts_with('u').then_some(Text(b"u"))
    }

    pub(super) fn string(&mut self, value: &ruff::StringLiteralValue) -> Result<ExprKind<'a>> {
        let text = self.concatenate(&mut value.iter().map(|part| (part.range, part.flags.into())))?;
        Ok(ExprKind::Constant {
            value: Constant::Str(text),
            kind: value.iter().next().and_then(|first| self.kind_of(first)),
        })
    }

    pub(super) fn bytes(&mut self, value: &ruff::BytesLiteralValue) -> Result<Constant<'a>> {
        self.concatenate(&mut value.iter().map(|part| (part.range, part.flags.into()))).map(Constant::Bytes)
    }

    pub(super) fn formatted_string(&mut self, value: &ruff::FStringValue) -> Result<ExprKind<'a>> {
        let mut pieces = Pieces::default();
        for part in value {
            match part {
                ruff::FStringPart::Literal(literal) => {
                    let text = self.decode_quoted(literal.range, literal.flags.into())?;
                    pieces.add_text(&text, literal.range, self.kind_of(literal));
                }
                ruff::FStringPart::FString(part) => {
                    self.elements(&mut pieces, &part.elements, part.flags.into(), false)?
                }
            }
        }
        Ok(ExprKind::JoinedStr { values: self.finish(pieces) })
    }

    pub(super) fn template_string(&mut self, value: &ruff::TStringValue) -> Result<ExprKind<'a>> {
        let mut pieces = Pieces::default();
        value.iter().try_for_each(|part| self.elements(&mut pieces, &part.elements, part.flags.into(), true))?;
        Ok(ExprKind::TemplateStr { values: self.finish(pieces) })
    }

    fn flush(&self, pieces: &mut Pieces<'a>) {
        if let Some((range, kind)) = pieces.pending.take().filter(|_| !pieces.text.is_empty()) {
            let value = Constant::Str(self.arena.alloc_slice_copy(&std::mem::take(&mut pieces.text)));
            pieces.done.push(Expr { kind: ExprKind::Constant { value, kind }, location: self.source.location(range) });
        }
    }

    fn finish(&self, mut pieces: Pieces<'a>) -> &'a [Expr<'a>] {
        self.flush(&mut pieces);
        self.arena.alloc_slice_copy(&pieces.done)
    }

    fn elements(
        &mut self,
        pieces: &mut Pieces<'a>,
        elements: &[ruff::InterpolatedStringElement],
        flags: AnyStringFlags,
        is_template: bool,
    ) -> Result<()> {
        for element in elements {
            match element {
                ruff::InterpolatedStringElement::Literal(literal) => self.literal_text(pieces, literal.range, flags)?,
                ruff::InterpolatedStringElement::Interpolation(field) => {
                    self.nested(|this| this.field(pieces, field, flags, is_template))?;
                }
            }
        }
        Ok(())
    }

    /// Adds the text at `range`, in which a doubled brace stands for one.
    fn literal_text(&mut self, pieces: &mut Pieces<'a>, range: TextRange, flags: AnyStringFlags) -> Result<()> {
        let mut rest = range;
        while !rest.is_empty() {
            let text = &self.source.text.as_bytes()[std::ops::Range::<usize>::from(rest)];
            let mut length = 0;
            while length < text.len() && !matches!(text[length], b'{' | b'}') {
                length += match &text[length..] {
                    name @ [b'\\', b'N', b'{', ..] if !flags.is_raw_string() => {
                        name.iter().position(|&byte| byte == b'}').map_or(name.len(), |end| end + 1)
                    }
                    [b'\\', b'\\', ..] => 2,
                    _ => 1,
                };
            }
            let up_to = |length: usize| TextRange::at(rest.start(), TextSize::new(length.min(text.len()) as u32));
            let decoded = self.decode(up_to(length + 1), range, flags)?;
            let consumed = up_to(length + 2);
            if !decoded.is_empty() {
                pieces.add_text(&decoded, consumed, None);
            }
            rest = TextRange::new(consumed.end(), rest.end());
        }
        Ok(())
    }

    /// The source text at `range` without its comments.
    fn without_comments(&self, range: TextRange) -> String {
        let mut text = String::new();
        let mut position = range.start();
        let tokens = self.tokens_from(position).iter().take_while(|token| token.end() <= range.end());
        for comment in tokens.filter(|token| token.kind() == TokenKind::Comment) {
            text += &self.source.text[TextRange::new(position, comment.start())];
            position = comment.end();
        }
        text + &self.source.text[TextRange::new(position, range.end())]
    }

    fn field(
        &mut self,
        pieces: &mut Pieces<'a>,
        field: &ruff::InterpolatedElement,
        flags: AnyStringFlags,
        is_template: bool,
    ) -> Result<()> {
        let ends_text = |kind| matches!(kind, TokenKind::Exclamation | TokenKind::Colon | TokenKind::Rbrace);
        let text_range = || {
            let end = self.tokens_from(field.expression.end()).iter().find(|token| ends_text(token.kind()));
            TextRange::new(field.start() + TextSize::new(1), end.map_or(field.end(), Ranged::start))
        };
        let text = (is_template || field.debug_text.is_some())
            .then(text_range)
            .map(|range| (self.without_comments(range), range));
        let mut conversion = field.conversion as i32;
        if let Some((text, range)) = text.as_ref().filter(|_| field.debug_text.is_some()) {
            pieces.add_text(text.as_bytes(), *range, None);
            if conversion == -1 && field.format_spec.is_none() {
                conversion = b'r'.into();
            }
        }
        self.flush(pieces);
        let value = self.boxed(&field.expression)?;
        let mut format_spec = None;
        if let Some(spec) = &field.format_spec {
            let mut inner = Pieces::default();
            self.elements(&mut inner, &spec.elements, flags, false)?;
            let location = self.source.location(spec.range.sub_start(TextSize::new(1)));
            format_spec =
                Some(&*self.arena.alloc(Expr { kind: ExprKind::JoinedStr { values: self.finish(inner) }, location }));
        }
        let kind = match text.filter(|_| is_template) {
            Some((text, _)) => {
                let text = text
                    .trim_end_matches(|each: char| each.is_whitespace() || each == '\\')
                    .strip_suffix('=')
                    .unwrap_or(&text);
                ExprKind::Interpolation {
                    value,
                    str: Constant::text(self.arena.alloc_str(text)),
                    conversion,
                    format_spec,
                }
            }
            None => ExprKind::FormattedValue { value, conversion, format_spec },
        };
        pieces.done.push(Expr { kind, location: self.source.location(field.range) });
        Ok(())
    }
}
