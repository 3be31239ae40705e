//! Recognises statements.
//!
//! Invariant: a statement's method passes its line break, or the end of its last block.

use super::expressions::Node;
use super::{Recognizer, Span, Step, Stop};
use crate::tokenizer::Kind;
use crate::{ErrorKind, with_stack};

const AUGMENTED: &[&str] = &["+=", "-=", "*=", "@=", "/=", "%=", "&=", "|=", "^=", "<<=", ">>=", "**=", "//="];

impl Recognizer<'_> {
    pub(super) fn module(&mut self) -> Step {
        while self.kind() != Kind::End {
            self.statement()?;
        }
        Ok(())
    }

    pub(super) fn lone_expression(&mut self) -> Step {
        self.items(Self::expression)?;
        self.eat_kind(Kind::Newline);
        self.require(self.kind() == Kind::End)
    }

    /// One statement. A compound one must be followed by a line break or, unless that is ruled out, by a dedent.
    pub(super) fn interactive(&mut self, dont_imply_dedent: bool) -> Step {
        let is_compound = self.statement()?;
        let last = self.since(0).1;
        if is_compound {
            let dedented = self.tokens[last].kind == Kind::Dedent && !dont_imply_dedent;
            return self.require(self.kind() == Kind::End && (dedented || self.source.text.ends_with('\n')));
        }
        if self.kind() == Kind::End {
            Ok(())
        } else {
            self.fail(Span(last, last), "multiple statements found while compiling a single statement")
        }
    }

    /// Returns whether it is a compound statement.
    fn statement(&mut self) -> Step<bool> {
        let start = self.position;
        let is_async = self.eat("async");
        let keyword = self.word();
        self.require(!is_async || matches!(keyword, "def" | "for" | "with"))?;
        let what = format!("'{keyword}' statement");
        match keyword {
            "match" => {
                return self
                    .either(Self::match_statement, Self::simple_statements)
                    .map(|()| self.tokens[self.position - 1].kind == Kind::Dedent);
            }
            "@" | "if" | "while" | "for" | "with" | "try" | "def" | "class" => self.advance(),
            _ => return self.simple_statements().map(|()| false),
        }
        match keyword {
            "@" => {
                while self
                    .named_expression()
                    .map(|_| self.eat_kind(Kind::Newline))
                    .and_then(|ended| self.require(ended))
                    .map(|()| self.eat("@"))?
                {}
                self.require(self.at(&["def", "class", "async"]))?;
                self.statement()?;
            }
            "if" | "while" => {
                self.named_expression()?;
                self.suite(start, &what, false)?;
                while keyword == "if" && self.at(&["elif"]) {
                    let clause = self.position;
                    self.advance();
                    self.named_expression()?;
                    self.suite(clause, "'elif' statement", false)?;
                }
                if self.clause("else")? && self.at(&["elif"]) {
                    return self.fail_here("'elif' block follows an 'else' block");
                }
            }
            "for" => {
                let targets = self.loop_targets()?;
                self.check_assignable(targets)?;
                self.expect("in")?;
                self.star_expressions()?;
                self.suite(start, &what, false)?;
                self.clause("else")?;
            }
            "with" => {
                self.either(Self::parenthesized_with_items, |this| this.with_items(":"))?;
                self.suite(start, &what, false)?;
            }
            "try" => self.try_statement(start)?,
            "def" => {
                self.name()?;
                let bracket = self.here();
                self.type_parameters().or_else(|stop| {
                    if stop.explained.is_some() { Err(stop) } else { self.fail(bracket, "expected '('") }
                })?;
                if !self.eat("(") {
                    return self.fail_here("expected '('");
                }
                self.parameters(")")?;
                let arrow = self.here();
                if self.eat("->") {
                    if !self.at_expression() {
                        return self.fail(arrow, "expected ':'");
                    }
                    self.expression()?;
                }
                self.suite(start, "function definition", true)?;
            }
            _ => {
                self.name()?;
                self.type_parameters()?;
                if self.at(&["("]) {
                    self.arguments()?;
                }
                self.suite(start, "class definition", false)?;
            }
        }
        Ok(true)
    }

    /// Passes a colon, and then a line break and an indent if they follow. `header` is the statement's first token.
    fn open_block(&mut self, header: usize, what: &str, only_colon_fits: bool) -> Step<bool> {
        if !self.eat(":") {
            return if only_colon_fits || self.kind() == Kind::Newline {
                self.fail_here("expected ':'")
            } else {
                self.stop()
            };
        }
        let on_new_line = self.eat_kind(Kind::Newline);
        if on_new_line && !self.eat_kind(Kind::Indent) {
            let line = self.source.position(self.tokens[header].start).0;
            let mut error = self.error(self.here(), format!("expected an indented block after {what} on line {line}"));
            error.kind = ErrorKind::Indentation;
            return Err(Stop { at: self.position, explained: Some(error) });
        }
        Ok(on_new_line)
    }

    fn suite(&mut self, header: usize, what: &str, only_colon_fits: bool) -> Step {
        if !self.open_block(header, what, only_colon_fits)? {
            return self.simple_statements();
        }
        while !self.eat_kind(Kind::Dedent) {
            with_stack(|| self.statement())?;
        }
        Ok(())
    }

    /// Passes an `else` or a `finally` with its block, and returns whether there was one.
    fn clause(&mut self, keyword: &str) -> Step<bool> {
        let start = self.position;
        if self.eat(keyword) {
            self.suite(start, &format!("'{keyword}' statement"), true).map(|()| true)
        } else {
            Ok(false)
        }
    }

    fn parenthesized_with_items(&mut self) -> Step {
        self.expect("(")?;
        self.with_items(")")?;
        self.expect(")")?;
        self.require(self.at(&[":"]) || self.kind() == Kind::Newline)
    }

    fn with_items(&mut self, close: &str) -> Step {
        loop {
            self.expression()?;
            if self.eat("as") {
                let target = self.starred_or(Self::operand)?;
                self.check_assignable(target)?;
            }
            if !self.eat(",") || close == ")" && self.at(&[close]) {
                return Ok(());
            }
        }
    }

    fn try_statement(&mut self, start: usize) -> Step {
        self.suite(start, "'try' statement", true)?;
        if !self.at(&["except", "finally"]) {
            return self.fail_here("expected 'except' or 'finally' block");
        }
        let mut style = None;
        while self.at(&["except"]) {
            let clause = self.position;
            self.advance();
            let is_star = self.eat("*");
            let keyword = if is_star { "except*" } else { "except" };
            if *style.get_or_insert(is_star) != is_star {
                return self.fail(self.since(clause), "cannot have both 'except' and 'except*' on the same 'try'");
            }
            let types = self.position;
            if !self.at(&[":"]) && self.kind() != Kind::Newline {
                let first = self.expression()?;
                let is_list = self.at(&[","]);
                self.more_items(types, first, "tuple", Self::expression)?;
                if self.eat("as") {
                    let (name, target) = (self.position, self.expression()?);
                    if is_list {
                        return self.fail_from(types, "multiple exception types must be parenthesized when using 'as'");
                    }
                    if target.noun != "name" || name + 1 != self.position {
                        return self.fail(target.span, format!("cannot use {keyword} statement with {}", target.noun));
                    }
                }
            } else if is_star {
                return self.fail_here("expected one or more exception types");
            }
            self.suite(clause, &format!("'{keyword}' statement"), false)?;
        }
        if style.is_some() {
            self.clause("else")?;
        }
        self.clause("finally").map(drop)
    }

    fn match_statement(&mut self) -> Step {
        let start = self.position;
        self.advance();
        self.items(Self::star_named_expression)?;
        self.open_block(start, "'match' statement", false).and_then(|indented| self.require(indented))?;
        while !self.eat_kind(Kind::Dedent) {
            let case = self.position;
            self.expect("case")?;
            self.case_patterns()?;
            if self.eat("if") {
                self.named_expression()?;
            }
            self.suite(case, "'case' statement", false)?;
        }
        Ok(())
    }

    fn simple_statements(&mut self) -> Step {
        while self.simple_statement().map(|()| self.eat(";"))? && self.kind() != Kind::Newline {}
        if self.eat_kind(Kind::Newline) { Ok(()) } else { self.stop() }
    }

    fn simple_statement(&mut self) -> Step {
        let keyword = self.word();
        let is_alias = keyword == "type" && self.look_ahead(1, Self::name).is_some();
        match keyword {
            "pass" | "break" | "continue" if self.word_at(1) != "if" => self.advance(),
            "return" | "raise" | "assert" | "del" | "global" | "nonlocal" | "import" | "from" => self.advance(),
            _ if is_alias => self.position += 2,
            _ => return self.assignment_or_expression(),
        }
        match keyword {
            "return" if self.at_expression() || self.at(&["*"]) => _ = self.star_expressions()?,
            "raise" | "assert" if keyword == "assert" || self.at_expression() => {
                self.expression()?;
                if self.eat(if keyword == "raise" { "from" } else { "," }) {
                    self.expression()?;
                }
            }
            "del" => self
                .star_expressions()?
                .undeletable
                .map_or(Ok(()), |(span, noun)| self.fail(span, format!("cannot delete {noun}")))?,
            "global" | "nonlocal" => while self.name().map(|()| self.eat(","))? {},
            "import" => self.import()?,
            "from" => self.import_from()?,
            "type" => {
                self.type_parameters().and_then(|()| self.expect("=")).and_then(|()| self.expression()).map(drop)?
            }
            _ => {}
        }
        Ok(())
    }

    fn assignment_or_expression(&mut self) -> Step {
        let start = self.position;
        let mut target = self.yield_or_expressions()?;
        if self.at(&[":"]) {
            return self.annotated_assignment(start, target);
        }
        if self.at(&[":="]) && target.noun != "name" {
            self.position = start;
            return self.argument().and_then(|_| self.stop());
        }
        if self.at(AUGMENTED) {
            let operator = self.position;
            self.advance();
            let value = self.yield_or_expressions();
            if target.is_single_target() {
                return value.map(drop);
            }
            self.position = operator;
            self.require(value.is_ok())?;
            return self
                .fail(target.span, format!("'{}' is an illegal expression for augmented assignment", target.noun));
        }
        while self.at(&["="]) {
            if target.unassignable.is_some() {
                let at = std::mem::replace(&mut self.position, start);
                // A comparison may have been meant.
                if let Err(Stop { explained: explained @ Some(_), .. }) = self.items(Self::star_named_expression) {
                    return Err(Stop { at, explained });
                }
                self.position = at;
                if target.noun == "yield expression" && self.tokens[at - 1].end == self.tokens[target.span.1].end {
                    return self.fail(target.span, "assignment to yield expression not possible");
                }
                return self.check_assignable(target);
            }
            self.advance();
            target = self.yield_or_expressions()?;
        }
        Ok(())
    }

    fn annotated_assignment(&mut self, start: usize, target: Node) -> Step {
        if !target.is_single_target() {
            self.look_ahead(1, Self::expression).map_or_else(|| self.stop(), Ok)?;
            let colon = std::mem::replace(&mut self.position, start);
            let first = self.star_named_expression().map_or(target.span, |first| first.span);
            self.position = colon;
            return match target.noun {
                noun @ ("tuple" | "list") => {
                    self.fail(first, format!("only single target (not {noun}) can be annotated"))
                }
                "starred" | "yield expression" => self.stop(),
                _ => self.fail(target.span, "illegal target for annotation"),
            };
        }
        self.advance();
        self.expression()?;
        if self.eat("=") { self.yield_or_expressions().map(drop) } else { Ok(()) }
    }

    pub(super) fn dotted_name(&mut self) -> Step {
        while self.name().map(|()| self.eat("."))? {}
        Ok(())
    }

    fn import_alias(&mut self) -> Step {
        if !self.eat("as") {
            return Ok(());
        }
        let ends = |this: &mut Self| this.require(this.at(&[",", ")", ";"]) || this.kind() == Kind::Newline);
        if self.look_ahead(0, |this| this.name().and_then(|()| ends(this))).is_none()
            && let Some(target) = self.look_ahead(0, Self::expression)
        {
            return self.fail(target.span, format!("cannot use {} as import target", target.noun));
        }
        self.name()
    }

    fn import(&mut self) -> Step {
        let start = self.position - 1;
        if self.kind() == Kind::Newline {
            return self.fail_from(self.position, "Expected one or more names after 'import'");
        }
        while self.dotted_name().and_then(|()| self.import_alias()).map(|()| self.eat(","))? {}
        if self.at(&["from"]) && self.look_ahead(1, Self::dotted_name).is_some() {
            self.advance();
            self.dotted_name()?;
            return self.fail_from(start, "Did you mean to use 'from ... import ...' instead?");
        }
        Ok(())
    }

    fn import_from(&mut self) -> Step {
        let start = self.position;
        while self.eat(".") || self.eat("...") {}
        if self.position == start || !self.at(&["import"]) {
            self.dotted_name()?;
        }
        self.expect("import")?;
        if self.kind() == Kind::Newline {
            return self.fail_from(self.position, "Expected one or more names after 'import'");
        }
        if self.eat("*") {
            return Ok(());
        }
        let parenthesized = self.eat("(");
        while self.name().and_then(|()| self.import_alias()).map(|()| self.eat(","))?
            && !(parenthesized && self.at(&[")"]))
        {
            if self.kind() == Kind::Newline {
                return self.fail_here("trailing comma not allowed without surrounding parentheses");
            }
        }
        if parenthesized { self.expect(")") } else { Ok(()) }
    }
}
