//! Recognises expressions, down to their atoms.
//!
//! Invariant: each method passes one phrase and describes it only as far as messages need.

use super::{Recognizer, Span, Step, Stop};
use crate::parse::escapes;
use crate::tokenizer::Kind;
use crate::with_stack;

const COMPARISONS: &[&str] = &["==", "!=", "<", "<=", ">", ">=", "in", "is"];
const ARITHMETIC: &[&str] = &["+", "-", "*", "/", "%", "//", "@"];
const BITWISE: &[&str] = &["|", "^", "&", "<<", ">>"];

/// A phrase, and what messages call it.
pub(super) type Part = (Span, &'static str);

#[derive(Clone, Copy)]
pub(super) struct Node {
    pub span: Span,
    pub noun: &'static str,
    /// The first part that cannot be assigned to, and the first that cannot be deleted.
    pub unassignable: Option<Part>,
    pub undeletable: Option<Part>,
    /// Whether it is an operand of the comparison operators as it stands.
    pub is_operand: bool,
}

impl Node {
    pub fn is_single_target(&self) -> bool {
        matches!(self.noun, "name" | "attribute" | "subscript")
    }
}

impl Recognizer<'_> {
    pub(super) fn node(&self, first: usize, noun: &'static str) -> Node {
        let span = self.since(first);
        let node = Node { span, noun, unassignable: None, undeletable: None, is_operand: true };
        let bad = Some((span, noun)).filter(|_| !node.is_single_target());
        Node { unassignable: bad, undeletable: bad, ..node }
    }

    fn loose_node(&self, first: usize, noun: &'static str) -> Node {
        Node { is_operand: false, ..self.node(first, noun) }
    }

    pub(super) fn at_string(&self) -> bool {
        matches!(self.kind(), Kind::String | Kind::FStringStart | Kind::TStringStart)
    }

    pub(super) fn at_expression(&self) -> bool {
        let openers = ["(", "[", "{", "-", "+", "~", "...", "not", "lambda", "await", "None", "True", "False"];
        self.at_name() || self.at_string() || self.kind() == Kind::Number || self.at(&openers)
    }

    /// Passes the items after `first` of a list with commas, and returns the whole as a `noun` starting at `start`.
    pub(super) fn more_items(
        &mut self,
        start: usize,
        first: Node,
        noun: &'static str,
        item: fn(&mut Self) -> Step<Node>,
    ) -> Step<Node> {
        let (mut unassignable, mut undeletable) = (first.unassignable, first.undeletable);
        while self.eat(",") && (self.at_expression() || self.at(&["*"])) {
            let next = item(self)?;
            (unassignable, undeletable) = (unassignable.or(next.unassignable), undeletable.or(next.undeletable));
        }
        Ok(Node { unassignable, undeletable, ..self.node(start, noun) })
    }

    /// One `item`, or a tuple of them without parentheses.
    pub(super) fn items(&mut self, item: fn(&mut Self) -> Step<Node>) -> Step<Node> {
        let (start, first) = (self.position, item(self)?);
        if self.at(&[","]) { self.more_items(start, first, "tuple", item) } else { Ok(first) }
    }

    pub(super) fn starred_or(&mut self, plain: fn(&mut Self) -> Step<Node>) -> Step<Node> {
        let start = self.position;
        if !self.eat("*") {
            return plain(self);
        }
        let unassignable = self.operand()?.unassignable;
        Ok(Node { unassignable, ..self.loose_node(start, "starred") })
    }

    pub(super) fn star_expressions(&mut self) -> Step<Node> {
        self.items(|this| this.starred_or(Self::expression))
    }

    pub(super) fn star_named_expression(&mut self) -> Step<Node> {
        self.starred_or(Self::named_expression)
    }

    /// The right side of an assignment.
    pub(super) fn yield_or_expressions(&mut self) -> Step<Node> {
        let start = self.position;
        if !self.eat("yield") {
            return self.star_expressions();
        }
        if self.eat("from") {
            self.expression()?;
        } else if self.at_expression() || self.at(&["*"]) {
            self.star_expressions()?;
        }
        Ok(self.loose_node(start, "yield expression"))
    }

    /// An expression, or an assignment expression.
    pub(super) fn argument(&mut self) -> Step<Node> {
        let start = self.position;
        let target = self.expression()?;
        if !self.at(&[":="]) {
            return Ok(target);
        }
        if target.noun != "name" || start + 1 != self.position {
            self.look_ahead(1, Self::expression).map_or_else(|| self.stop(), Ok)?;
            return self.fail(target.span, format!("cannot use assignment expressions with {}", target.noun));
        }
        self.advance();
        self.expression().map(|_| self.loose_node(start, "named expression"))
    }

    pub(super) fn named_expression(&mut self) -> Step<Node> {
        let (start, opener) = (self.position, self.word());
        let node = self.argument()?;
        if self.at(&["="]) && node.is_operand {
            let value = self.look_ahead(1, |this| {
                this.operand().and_then(|value| this.require(!this.at(&["=", ":="])).map(|()| value))
            });
            let is_display = opener == "[" && node.noun != "list comprehension"
                || opener == "(" && matches!(node.noun, "tuple" | "generator expression");
            match value {
                Some(value) if node.noun == "name" && start + 1 == self.position => {
                    return self.fail(
                        Span(start, value.span.1),
                        "invalid syntax. Maybe you meant '==' or ':=' instead of '='?",
                    );
                }
                Some(_) if !is_display && !matches!(opener, "None" | "True" | "False") => {
                    return self.fail(
                        node.span,
                        format!("cannot assign to {} here. Maybe you meant '==' instead of '='?", node.noun),
                    );
                }
                _ => {}
            }
        }
        Ok(node)
    }

    pub(super) fn expression(&mut self) -> Step<Node> {
        with_stack(|| {
            let (start, opener) = (self.position, self.word());
            if self.eat("lambda") {
                self.parameters(":")?;
                if matches!(self.kind(), Kind::FStringMiddle | Kind::TStringMiddle) {
                    let letter = if self.kind() == Kind::FStringMiddle { 'f' } else { 't' };
                    return self.fail(
                        self.since(start),
                        format!("{letter}-string: lambda expressions are not allowed without parentheses"),
                    );
                }
                return self.expression().map(|_| self.loose_node(start, "lambda"));
            }
            if self.at(&["pass", "break", "continue"]) && self.word_at(1) == "if" {
                return self.fail_here("expected expression before 'if', but statement is given");
            }
            let node = self.disjunction()?;
            if self.at_expression() {
                self.explain_juxtaposition(start, opener, node)?;
            }
            if !self.eat("if") {
                return Ok(node);
            }
            let test = self.disjunction()?;
            if !self.at(&["else", ":"]) {
                return self.fail(Span(node.span.0, test.span.1), "expected 'else' after 'if' expression");
            }
            self.expect("else")?;
            if !self.at_expression() {
                return self.fail_here("expected expression after 'else', but statement is given");
            }
            self.expression().map(|_| self.loose_node(start, "conditional expression"))
        })
    }

    /// Explains an expression that directly follows `node`.
    fn explain_juxtaposition(&mut self, start: usize, opener: &str, node: Node) -> Step {
        let is_one_token = start + 1 == self.position;
        if is_one_token && self.tokens[start].kind == Kind::String {
            let words = self.look_ahead(0, |this| {
                let first = this.position;
                while this.kind() != Kind::String {
                    this.expression()?;
                }
                Ok(this.since(first))
            });
            words.map_or(Ok(()), |words| {
                self.fail(words, "invalid syntax. Is this intended to be part of the string?")
            })?;
        }
        if is_one_token && matches!(opener, "print" | "exec") {
            let message = format!("Missing parentheses in call to '{opener}'. Did you mean {opener}(...)?");
            return self
                .look_ahead(0, Self::star_expressions)
                .map_or(Ok(()), |value| self.fail(Span(start, value.span.1), message));
        }
        let like_prefix = is_one_token && node.noun == "name" && self.kind() == Kind::String;
        if like_prefix || matches!(opener, "_" | "case" | "match" | "type") {
            return Ok(());
        }
        // A broken continuation still starts with something that is whole.
        match [Self::expression, Self::disjunction, Self::primary, Self::atom]
            .into_iter()
            .find_map(|phrase| self.look_ahead(0, phrase))
        {
            Some(next) if self.depths[next.span.1] > 0 => {
                self.fail(Span(node.span.0, next.span.1), "invalid syntax. Perhaps you forgot a comma?")
            }
            _ => Ok(()),
        }
    }

    pub(super) fn disjunction(&mut self) -> Step<Node> {
        let start = self.position;
        let mut noun = None;
        loop {
            while self.eat("not") {
                noun = Some("expression");
            }
            let node = self.operand()?;
            while self.at(COMPARISONS) || self.at(&["not"]) {
                match self.word() {
                    "<" if self.word_at(1) == ">" && self.token(0).end == self.token(1).start => {
                        return self.fail(
                            Span(self.position, self.position + 1),
                            "invalid syntax.  Maybe you meant '!=' instead of '<>'?",
                        );
                    }
                    "not" if self.word_at(1) != "in" => return self.explain_stray_not(start, node),
                    "not" => self.advance(),
                    "is" if self.word_at(1) == "not" => self.advance(),
                    _ => {}
                }
                self.advance();
                self.operand()?;
                noun = noun.or(Some("comparison"));
            }

            if !self.eat("and") && !self.eat("or") {
                return Ok(noun.map_or(node, |noun| self.loose_node(start, noun)));
            }
            noun = Some("expression");
        }
    }

    fn explain_stray_not(&mut self, start: usize, node: Node) -> Step<Node> {
        let whole = Node { span: self.since(start), ..node };
        self.explain_juxtaposition(start, "", whole).and(Err(Stop { at: self.position + 1, explained: None }))
    }

    /// An expression of arithmetic and bitwise operators. Their precedence makes no difference to what is valid.
    pub(super) fn operand(&mut self) -> Step<Node> {
        let start = self.position;
        let mut is_compound = false;
        let mut after_arithmetic = false;
        loop {
            while self.at(&["+", "-", "~"]) {
                (is_compound, after_arithmetic) = (true, true);
                self.advance();
            }
            if after_arithmetic
                && self.at(&["not"])
                && let Some(negation) = self.look_ahead(0, Self::disjunction)
            {
                return self.fail(negation.span, "'not' after an operator must be parenthesized");
            }
            let first = self.position;
            let node = if self.eat("await") {
                self.primary().map(|_| self.node(first, "await expression"))
            } else {
                self.primary()
            }?;
            after_arithmetic = self.at(ARITHMETIC);
            if !after_arithmetic && !self.at(BITWISE) && !self.at(&["**"]) {
                return Ok(if is_compound { self.node(start, "expression") } else { node });
            }
            is_compound = true;
            self.advance();
        }
    }

    fn primary(&mut self) -> Step<Node> {
        let start = self.position;
        let mut node = self.atom()?;
        loop {
            let noun = match self.word() {
                "." => self.expect(".").and_then(|()| self.name()).map(|()| "attribute"),
                "(" => self.arguments().map(|()| "function call"),
                "[" => self.subscript().map(|()| "subscript"),
                _ => return Ok(node),
            }?;
            node = self.node(start, noun);
        }
    }

    fn atom(&mut self) -> Step<Node> {
        let start = self.position;
        let noun = match self.word() {
            "(" | "[" | "{" => return with_stack(|| self.display()),
            _ if self.at_string() => return self.strings(),
            "None" => "None",
            "True" => "True",
            "False" => "False",
            "..." => "ellipsis",
            _ if self.at_name() => "name",
            _ if self.kind() == Kind::Number => "literal",
            _ => return self.stop(),
        };
        self.advance();
        Ok(self.node(start, noun))
    }

    pub(super) fn strings(&mut self) -> Step<Node> {
        let start = self.position;
        let mut noun = "literal";
        // For the previous literal: its span, whether it is a t-string, and whether it is bytes.
        let mut previous: Option<(Span, bool, bool)> = None;
        while self.at_string() {
            let (first, token) = (self.position, self.token(0));
            let text = &self.source.text[token.start..token.end];
            let is_bytes = text.chars().take_while(char::is_ascii_alphabetic).any(|letter| "bB".contains(letter));
            if is_bytes && !text.is_ascii() {
                return self.fail_here("bytes can only contain ASCII literal characters");
            }
            self.advance();
            let is_raw = text.contains(['r', 'R']);
            match token.kind {
                Kind::FStringStart => noun = self.interpolated_string('f', is_raw).map(|()| "f-string expression")?,
                Kind::TStringStart => noun = self.interpolated_string('t', is_raw).map(|()| "t-string expression")?,
                _ => self.check_escapes(first, text, is_bytes)?,
            }
            let is_template = token.kind == Kind::TStringStart;
            match previous.replace((self.since(first), is_template, is_bytes)) {
                Some((span, was_template, _)) if was_template != is_template => {
                    return self.fail(self.since(span.0), "cannot mix t-string literals with string or bytes literals");
                }
                Some((_, _, was_bytes)) if was_bytes != is_bytes => {
                    return self.fail_here("cannot mix bytes and nonbytes literals");
                }
                _ => {}
            }
        }
        Ok(self.node(start, noun))
    }

    fn check_escapes(&mut self, index: usize, literal: &str, is_bytes: bool) -> Step {
        let quoted = literal.trim_start_matches(|letter: char| letter.is_ascii_alphabetic());
        if literal[..literal.len() - quoted.len()].contains(['r', 'R']) {
            return Ok(());
        }
        let quotes = if quoted.starts_with("'''") || quoted.starts_with("\"\"\"") { 3 } else { 1 };
        let decoded = escapes::decode(&quoted[quotes..quoted.len() - quotes], is_bytes);
        let dubious = decoded.or_else(|message| self.fail(Span(index, index), message))?.dubious;
        let start = self.tokens[index].end - quoted.len() + quotes;
        self.warnings.extend(dubious.map(|(offset, length)| escapes::warning(self.source, start + offset, length)));
        Ok(())
    }

    /// Passes text and replacement fields.
    fn interpolated_parts(&mut self, letter: char) -> Step {
        loop {
            if self.at(&["{"]) {
                with_stack(|| self.replacement_field(letter))?;
            } else if !self.eat_kind(Kind::FStringMiddle) && !self.eat_kind(Kind::TStringMiddle) {
                return Ok(());
            }
        }
    }

    fn interpolated_string(&mut self, letter: char, is_raw: bool) -> Step {
        let start = self.position;
        self.interpolated_parts(letter)?;
        let own_text = |&index: &usize| {
            matches!(self.tokens[index].kind, Kind::FStringMiddle | Kind::TStringMiddle)
                && self.depths[index] == self.depths[start - 1]
        };
        for token in (start..self.position).filter(|_| !is_raw).filter(own_text).map(|index| self.tokens[index]) {
            escapes::decode(&self.source.text[token.start..token.end], false)
                .map(drop)
                .or_else(|message| self.fail_here(message))?;
        }
        let closed = self.eat_kind(Kind::FStringEnd) || self.eat_kind(Kind::TStringEnd);
        self.require(closed)
    }

    fn replacement_field(&mut self, letter: char) -> Step {
        let expecting = |this: &Self, what: &str| this.fail_here(format!("{letter}-string: expecting {what}"));
        self.advance();
        if self.at(&["=", "!", ":", "}"]) {
            return self.fail_here(format!("{letter}-string: valid expression required before '{}'", self.word()));
        }
        let start = self.position;
        if let Err(stop) = self.yield_or_expressions() {
            self.position = start;
            return match [Self::primary, Self::atom].into_iter().find_map(|phrase| self.look_ahead(0, phrase)) {
                _ if stop.explained.is_some() || stop.at + 1 == self.tokens.len() => Err(stop),
                Some(atom) => self.fail(
                    Span(atom.span.1 + 1, atom.span.1 + 1),
                    format!("{letter}-string: expecting '=', or '!', or ':', or '}}'"),
                ),
                None => expecting(self, "a valid expression after '{'"),
            };
        }
        if !self.at(&["=", "!", ":", "}"]) {
            return expecting(self, "'=', or '!', or ':', or '}'");
        }
        if self.eat("=") && !self.at(&["!", ":", "}"]) {
            return expecting(self, "'!', or ':', or '}'");
        }
        if self.eat("!") {
            let problem = match self.word() {
                ":" | "}" => "missing conversion character".to_owned(),
                _ if !self.at_name() => "invalid conversion character".to_owned(),
                _ if self.tokens[self.position - 1].end != self.token(0).start => {
                    let message =
                        format!("{letter}-string: conversion type must come right after the exclamation mark");
                    return self.fail(Span(self.position - 1, self.position), message);
                }
                "s" | "r" | "a" => String::new(),
                other => format!("invalid conversion character '{other}': expected 's', 'r', or 'a'"),
            };
            if !problem.is_empty() {
                return self.fail_here(format!("{letter}-string: {problem}"));
            }
            self.advance();
            if !self.at(&[":", "}"]) {
                return expecting(self, "':' or '}'");
            }
        }
        if self.eat(":") {
            self.interpolated_parts(letter)?;
        }
        if self.eat("}") { Ok(()) } else { expecting(self, "'}', or format specs") }
    }
}
