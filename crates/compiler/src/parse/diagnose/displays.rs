//! Recognises what stands between brackets: displays, comprehensions, subscripts and arguments.
//!
//! Invariant: each method starts at the opening bracket and passes the closing one.

use super::expressions::Node;
use super::{Recognizer, Span, Step};
use crate::tokenizer::Kind;

impl Recognizer<'_> {
    fn at_clauses(&self) -> bool {
        self.at(&["for"]) || self.at(&["async"]) && self.word_at(1) == "for"
    }

    /// The targets of a `for`, which end at `in`.
    pub(super) fn loop_targets(&mut self) -> Step<Node> {
        self.items(|this| this.starred_or(Self::operand))
    }

    pub(super) fn check_assignable(&self, target: Node) -> Step {
        target.unassignable.map_or(Ok(()), |(span, noun)| self.fail(span, format!("cannot assign to {noun}")))
    }

    fn clauses(&mut self) -> Step<Span> {
        let start = self.position;
        while self.at_clauses() {
            self.eat("async");
            self.advance();
            let targets = self.loop_targets()?;
            if !self.eat("in") {
                return self.fail_here("'in' expected after for-loop variables");
            }
            self.check_assignable(targets)?;
            self.disjunction()?;
            while self.eat("if") {
                self.disjunction()?;
            }
        }
        Ok(self.since(start))
    }

    fn comprehension(&mut self, element: Node) -> Step<Span> {
        let clauses = self.clauses()?;
        if element.noun == "starred" {
            return self.fail(element.span, "iterable unpacking cannot be used in comprehension");
        }
        Ok(clauses)
    }

    pub(super) fn display(&mut self) -> Step<Node> {
        let start = self.position;
        let (close, noun, comprehension) = match self.word() {
            "(" => (")", "tuple", "generator expression"),
            "[" => ("]", "list", "list comprehension"),
            _ => ("}", "set display", "set comprehension"),
        };
        self.advance();
        if close == "}" && self.at(&["**", "}"]) {
            return self.dict(start, None);
        }
        if self.eat(close) {
            return Ok(Node { unassignable: None, undeletable: None, ..self.node(start, noun) });
        }
        if close == ")"
            && self.at(&["**"])
            && self.look_ahead(1, |this| this.expression().and_then(|_| this.expect(")"))).is_some()
        {
            return self.fail_here("cannot use double starred expression here");
        }
        if self.at(&["*"]) && self.look_ahead(1, |this| this.require(!this.at_expression())).is_some() {
            self.advance();
            return self.fail_here("Invalid star expression");
        }
        let is_yield = close == ")" && self.at(&["yield"]);
        let first = if is_yield { self.yield_or_expressions() } else { self.star_named_expression() }?;
        if close == ")" && (is_yield || self.at(&[")"])) {
            self.expect(")")?;
            let is_starred = first.noun == "starred";
            return if is_starred {
                self.fail(first.span, "cannot use starred expression here")
            } else {
                Ok(Node { is_operand: true, ..first })
            };
        }
        if close == "}" && self.at(&[":"]) && !matches!(first.noun, "starred" | "named expression") {
            return self.dict(start, Some(first));
        }
        if self.at_clauses() {
            self.comprehension(first)?;
            return self.expect(close).map(|()| self.node(start, comprehension));
        }
        let items = self.more_items(start + 1, first, noun, Self::star_named_expression)?;
        if close != ")" && self.at_clauses() && self.look_ahead(0, Self::clauses).is_some() {
            return self.fail(items.span, "did you forget parentheses around the comprehension target?");
        }
        self.expect(close)?;
        Ok(if close == "}" { self.node(start, noun) } else { Node { span: self.since(start), ..items } })
    }

    /// The rest of a dict display, of which `key` may already have been passed.
    fn dict(&mut self, start: usize, mut key: Option<Node>) -> Step<Node> {
        let mut is_first = true;
        while key.is_some() || !self.at(&["}"]) {
            let unpacking = self.here();
            let unpacks = key.is_none() && self.eat("**");
            if unpacks {
                self.operand()?;
            } else {
                let key = key.take().map_or_else(|| self.dict_key(), Ok)?;
                self.dict_value(key)?;
            }
            if std::mem::take(&mut is_first) && self.at_clauses() {
                self.clauses()?;
                self.expect("}")?;
                let message = "dict unpacking cannot be used in dict comprehension";
                return if unpacks {
                    self.fail(unpacking, message)
                } else {
                    Ok(self.node(start, "dict comprehension"))
                };
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect("}").map(|()| self.node(start, "dict literal"))
    }

    /// A key after the first, where a missing colon is likelier than a missing comma.
    fn dict_key(&mut self) -> Step<Node> {
        let start = self.position;
        let bare = self.look_ahead(0, |this| {
            this.disjunction().and_then(|key| this.require(this.at_expression()).map(|()| (key, this.position)))
        });
        self.position = bare.map_or(start, |bare| bare.1);
        bare.map_or_else(|| self.expression(), |bare| Ok(bare.0))
    }

    fn dict_value(&mut self, key: Node) -> Step {
        if !self.at(&[":"]) {
            return self.fail::<()>(key.span, "':' expected after dictionary key").map_err(|mut stop| {
                stop.explained
                    .iter_mut()
                    .for_each(|error| (error.column, error.end_column) = (error.end_column - 1, 0));
                stop
            });
        }
        if matches!(self.word_at(1), "}" | ",") {
            return self.fail_here("expression expected after dictionary key and ':'");
        }
        self.advance();
        if self.at(&["*"])
            && let Some(value) = self.look_ahead(0, Self::star_named_expression)
        {
            return self.fail(value.span, "cannot use a starred expression in a dictionary value");
        }
        self.expression().map(drop)
    }

    /// `*iterable` among arguments or subscripts.
    fn unpacked(&mut self) -> Step<Node> {
        let start = self.position;
        self.advance();
        self.expression().or_else(|stop| {
            if stop.explained.is_some() { Err(stop) } else { self.fail_here("Invalid star expression") }
        })?;
        if self.at(&["="])
            && let Some(value) = self.look_ahead(1, Self::expression)
        {
            return self.fail(Span(start, value.span.1), "cannot assign to iterable argument unpacking");
        }
        Ok(self.node(start, "starred"))
    }

    pub(super) fn subscript(&mut self) -> Step {
        self.advance();
        loop {
            if self.at(&["*"]) {
                self.unpacked()?;
            } else if self.at(&[":"])
                || self.named_expression()?.noun != "named expression"
                || self.tokens[self.position - 1].kind == Kind::Operator
            {
                for _ in 0..2 {
                    if self.eat(":") && self.at_expression() {
                        self.expression()?;
                    }
                }
            }
            if !self.eat(",") || self.at(&["]"]) {
                return self.expect("]");
            }
        }
    }

    pub(super) fn arguments(&mut self) -> Step {
        let is_class = self.position > 1
            && self.source.text.get(self.tokens[self.position - 2].start..self.tokens[self.position - 2].end)
                == Some("class");
        self.advance();
        let first = self.position;
        let (mut seen_keyword, mut seen_mapping, mut misplaced) = (false, false, None);
        while !self.at(&[")"]) {
            let start = self.position;
            if self.eat("**") {
                self.expression()?;
                if self.at(&["="])
                    && let Some(value) = self.look_ahead(1, Self::expression)
                {
                    return self.fail(Span(start, value.span.1), "cannot assign to keyword argument unpacking");
                }
                seen_mapping = true;
            } else if (self.at_name() || self.at(&["None", "True", "False"])) && self.word_at(1) == "=" {
                self.keyword_argument()?;
                seen_keyword = true;
            } else {
                let is_starred = self.at(&["*"]);
                let value = if is_starred { self.unpacked() } else { self.argument() }?;
                if is_starred && seen_mapping {
                    return self.fail_from(start - 1, "iterable argument unpacking follows keyword argument unpacking");
                }
                if self.at(&["="]) && !is_starred {
                    return self.fail(
                        Span(value.span.0, self.position),
                        "expression cannot contain assignment, perhaps you meant \"==\"?",
                    );
                }
                if self.at_clauses() {
                    self.require(!is_class)?;
                    let clauses = self.comprehension(value)?;
                    if start != first || self.at(&[","]) {
                        return self.fail(Span(value.span.0, clauses.1), "Generator expression must be parenthesized");
                    }
                } else if !is_starred && (seen_keyword || seen_mapping) {
                    misplaced = misplaced.or(Some(if seen_mapping { " unpacking" } else { "" }));
                }
            }
            if !self.eat(",") {
                break;
            }
        }
        misplaced
            .map_or(Ok(()), |suffix| self.fail_here(format!("positional argument follows keyword argument{suffix}")))?;
        self.expect(")")
    }

    fn keyword_argument(&mut self) -> Step {
        let span = Span(self.position, self.position + 1);
        if self.at(&["None", "True", "False"]) {
            return self.fail(span, format!("cannot assign to {}", self.word()));
        }
        self.name()?;
        self.advance();
        if self.at(&[",", ")"]) {
            return self.fail(span, "expected argument value expression");
        }
        self.expression()?;
        if self.at_clauses() {
            self.fail(span, "invalid syntax. Maybe you meant '==' or ':=' instead of '='?")
        } else {
            Ok(())
        }
    }
}
