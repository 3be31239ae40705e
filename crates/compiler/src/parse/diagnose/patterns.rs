//! Recognises the patterns of a `case`.
//!
//! Invariant: only the grammar is checked here; what a pattern may bind is checked when it is compiled.

use super::{Recognizer, Span, Step};
use crate::tokenizer::Kind;

impl Recognizer<'_> {
    /// Passes `item`s and commas up to one of `ends`.
    fn separated(&mut self, ends: &[&str], item: &mut dyn FnMut(&mut Self) -> Step) -> Step {
        while !self.at(ends) {
            item(self)?;
            if !self.eat(",") {
                break;
            }
        }
        Ok(())
    }

    pub(super) fn case_patterns(&mut self) -> Step {
        self.require(!self.at(&[":", "if"]))?;
        self.separated(&[":", "if"], &mut Self::sequence_item)
    }

    fn sequence_item(&mut self) -> Step {
        if self.eat("*") { self.name() } else { self.pattern() }
    }

    fn pattern(&mut self) -> Step {
        while crate::with_stack(|| self.closed_pattern()).map(|()| self.eat("|"))? {}
        if !self.eat("as") {
            return Ok(());
        }
        if self.at(&["_"]) {
            return self.fail_here("cannot use '_' as a target");
        }
        if self.at_name() && !matches!(self.word_at(1), "." | "(" | "=") {
            return self.name();
        }
        let target = self.expression()?;
        self.fail(target.span, format!("cannot use {} as pattern target", target.noun))
    }

    fn closed_pattern(&mut self) -> Step {
        if self.eat("(") {
            return self.separated(&[")"], &mut Self::sequence_item).and_then(|()| self.expect(")"));
        }
        if self.eat("[") {
            return self.separated(&["]"], &mut Self::sequence_item).and_then(|()| self.expect("]"));
        }
        if self.eat("{") {
            self.separated(&["}", "**"], &mut |this| {
                if this.at_name() && this.word_at(1) != "." {
                    this.advance();
                    return this.stop();
                }
                this.value_pattern().and_then(|()| this.expect(":")).and_then(|()| this.pattern())
            })?;
            if self.eat("**") {
                self.require(!self.at(&["_"])).and_then(|()| self.name())?;
                self.eat(",");
            }
            return self.expect("}");
        }
        let is_name = self.at_name();
        self.value_pattern()?;
        if is_name && self.eat("(") { self.class_arguments() } else { Ok(()) }
    }

    fn class_arguments(&mut self) -> Step {
        let (mut seen_keyword, mut misplaced) = (false, None::<Span>);
        self.separated(&[")"], &mut |this| {
            let start = this.position;
            if this.at_name() && this.word_at(1) == "=" {
                misplaced.map_or(Ok(()), |_| this.stop())?;
                this.position += 2;
                seen_keyword = true;
                return this.pattern();
            }
            this.pattern()?;
            misplaced = seen_keyword.then(|| this.since(misplaced.map_or(start, |span| span.0)));
            Ok(())
        })
        .or_else(|stop| misplaced.map(drop).ok_or(stop))?;
        misplaced.map_or(Ok(()), |span| self.fail(span, "positional patterns follow keyword patterns"))?;
        self.expect(")")
    }

    /// A literal or a dotted name.
    fn value_pattern(&mut self) -> Step {
        if self.at_string() {
            return self.strings().map(drop);
        }
        if self.at_name() {
            return self.dotted_name();
        }
        if self.eat("None") || self.eat("True") || self.eat("False") {
            return Ok(());
        }
        let is_imaginary = |this: &Self| this.source.text[..this.token(0).end].ends_with(['j', 'J']);
        self.eat("-");
        self.require(self.kind() == Kind::Number)?;
        if matches!(self.word_at(1), "+" | "-") {
            if is_imaginary(self) {
                return self.fail_here("real number required in complex literal");
            }
            self.position += 2;
            self.require(self.kind() == Kind::Number)?;
            if !is_imaginary(self) {
                return self.fail_here("imaginary number required in complex literal");
            }
        }
        self.advance();
        Ok(())
    }
}
