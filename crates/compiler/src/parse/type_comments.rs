//! Reads `# type:` comments, which only tools that ask for them see.
//!
//! Invariant: a comment belongs to the code just before it; `# type: ignore` belongs to the module.

use ruff_python_ast::token::{Token, TokenKind};
use ruff_text_size::{Ranged, TextSize};

use super::source::Source;
use super::{Lowering, diagnose};
use crate::Result;
use crate::ast::{Text, TypeIgnore};

/// What follows `ignore`, if that is the comment's first word.
fn ignore_tag(comment: &str) -> Option<&str> {
    comment
        .strip_prefix("ignore")
        .filter(|tag| !tag.starts_with(|next: char| next.is_ascii_alphanumeric() || !next.is_ascii()))
}

impl<'a> Lowering<'a, '_> {
    fn type_text(&self, token: &Token) -> Option<&'a str> {
        let comment =
            self.source.text[token.range()].strip_prefix('#').filter(|_| token.kind() == TokenKind::Comment)?;
        Some(comment.trim_start_matches([' ', '\t']).strip_prefix("type:")?.trim_start_matches([' ', '\t']))
    }

    /// The type comment that follows `offset`, with only tokens of the kinds in `between` before it.
    pub(super) fn type_comment(&self, offset: TextSize, between: &[TokenKind]) -> Option<Text<'a>> {
        let following = if self.options.type_comments { self.tokens_from(offset) } else { &[] };
        let mut comments =
            following.iter().take_while(|token| token.kind() == TokenKind::Comment || between.contains(&token.kind()));
        comments
            .find_map(|token| self.type_text(token).filter(|text| ignore_tag(text).is_none()))
            .map(|text| Text(text.as_bytes()))
    }

    pub(super) fn type_ignores(&self) -> &'a [TypeIgnore<'a>] {
        let ignore = |token: &Token| {
            let tag = Text(ignore_tag(self.type_text(token)?)?.as_bytes());
            Some(TypeIgnore::TypeIgnore { lineno: self.source.position(token.start().into()).0, tag })
        };
        let tokens = if self.options.type_comments { self.tokens } else { &[] };
        self.arena.alloc_slice_copy(&tokens.iter().filter_map(ignore).collect::<Vec<_>>())
    }
}

/// Rewrites the signature `(a, *b) -> c` as the expression `[a,  b] ,  c`, which has its parts in the same places.
pub(super) fn signature_as_expression(text: &str) -> Result<String> {
    let (_, tokens, error) = diagnose::tokenize(text);
    error.map_or(Ok(()), Err)?;
    let word = |index: usize| tokens.get(index).and_then(|token| text.get(token.start..token.end)).unwrap_or_default();
    let mut rewritten = text.to_owned();
    let mut replace = |index: usize, new: &str| rewritten.replace_range(tokens[index].start..tokens[index].end, new);
    let (mut depth, mut stars) = (0, 0);
    let mut index = 0;
    while index < tokens.len() && word(0) == "(" {
        match word(index) {
            "(" | "[" | "{" => depth += 1,
            ")" if depth == 1 && word(index + 1) == "->" && word(index - 1) != "," => {
                [(0, "["), (index, "]"), (index + 1, ", ")].into_iter().for_each(|(index, new)| replace(index, new));
                return Ok(rewritten);
            }
            ")" | "]" | "}" if depth > 1 => depth -= 1,
            ")" => break,
            star @ ("*" | "**") if depth == 1 && matches!(word(index - 1), "(" | ",") && star.len() > stars => {
                stars = star.len();
                replace(index, &" ".repeat(stars));
            }
            _ if depth == 1 && word(index - 1) == "," && stars > 0 => break,
            _ => {}
        }
        index += 1;
    }
    let token = tokens[index.min(tokens.len() - 1)];
    Err(Source::new(text).error(token.start.min(text.len()), token.end.min(text.len()), "invalid syntax"))
}
