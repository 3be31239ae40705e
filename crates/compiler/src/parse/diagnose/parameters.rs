//! Recognises the parameters of functions and lambdas, and type parameters.
//!
//! Invariant: each method passes the token that closes its list.

use super::{Recognizer, Span, Step};

impl Recognizer<'_> {
    /// A name and, unless in a lambda, its annotation.
    fn parameter(&mut self, close: &str, is_variadic: bool) -> Step<Span> {
        let start = self.position;
        self.name()?;
        if close == ")" && self.eat(":") {
            if is_variadic { self.starred_or(Self::expression) } else { self.expression() }?;
        }
        Ok(self.since(start))
    }

    pub(super) fn parameters(&mut self, close: &str) -> Step {
        let first = self.position;
        let (mut seen_slash, mut seen_star, mut seen_mapping, mut seen_default) = (false, false, false, false);
        while !self.at(&[close]) {
            match self.word() {
                word if seen_mapping && (self.at_name() || matches!(word, "*" | "**" | "/")) => {
                    return self.fail_here("arguments cannot follow var-keyword argument");
                }
                "/" if seen_star => return self.fail_here("/ must be ahead of *"),
                "/" if seen_slash => return self.fail_here("/ may appear only once"),
                "/" if self.position == first && self.word_at(1) == "," => {
                    return self.fail_here("at least one argument must precede /");
                }
                "/" if self.position > first => {
                    seen_slash = self.eat("/");
                    if self.at(&["*"]) {
                        return self.fail_here("expected comma between / and *");
                    }
                }
                "*" if seen_star => return self.fail_here("* argument may appear only once"),
                star @ ("*" | "**") => {
                    let star_span = self.here();
                    self.advance();
                    let bare_and_last =
                        self.at(&[close]) || self.at(&[","]) && [close, "**"].contains(&self.word_at(1));
                    if star == "*" && bare_and_last {
                        let span =
                            if close == ")" { star_span } else { Span(self.furthest.get(), self.furthest.get()) };
                        return self.fail(span, "named arguments must follow bare *");
                    }
                    let is_unpacked = star == "*" && self.at_name() && self.word_at(1) == ":" && self.word_at(2) == "*";
                    if star == "**" || !self.at(&[","]) {
                        self.parameter(close, star == "*")?;
                    }
                    if self.at(&["="]) && !is_unpacked {
                        let kind = if star == "*" { "positional" } else { "keyword" };
                        return self.fail_here(format!("var-{kind} argument cannot have default value"));
                    }
                    *if star == "*" { &mut seen_star } else { &mut seen_mapping } = true;
                }
                "(" if !seen_default && !seen_star && !seen_slash => {
                    let start = self.position;
                    let names = self.look_ahead(1, |this| {
                        while this.parameter(")", false).map(|_| this.eat(","))? && !this.at(&[")"]) {}
                        this.expect(")").map(|()| this.since(start))
                    });
                    let owner = if close == ")" { "Function" } else { "Lambda expression" };
                    return names.map_or_else(
                        || self.stop(),
                        |span| self.fail(span, format!("{owner} parameters cannot be parenthesized")),
                    );
                }
                _ => {
                    let span = self.parameter(close, false)?;
                    if self.at(&["="]) {
                        if matches!(self.word_at(1), ")" | ",") {
                            return self.fail_here("expected default value expression");
                        }
                        seen_default = self.eat("=");
                        self.expression()?;
                    } else if seen_default && !seen_star && self.at(&[",", close]) {
                        return self.fail(span, "parameter without a default follows parameter with a default");
                    }
                }
            }
            if !self.eat(",") {
                break;
            }
        }
        self.expect(close)
    }

    /// Passes a list of type parameters, if there is one.
    pub(super) fn type_parameters(&mut self) -> Step {
        if !self.eat("[") {
            return Ok(());
        }
        if self.at(&["]"]) {
            return self.fail_from(self.position, "Type parameter list cannot be empty");
        }
        loop {
            let variadic = if self.eat("*") { Some("TypeVarTuple") } else { self.eat("**").then_some("ParamSpec") };
            self.name()?;
            let colon = self.position;
            if self.eat(":") {
                let role = if self.expression()?.noun == "tuple" { "constraints" } else { "bound" };
                variadic.map_or(Ok(()), |kind| self.fail_from(colon, format!("cannot use {role} with {kind}")))?;
            }
            if self.eat("=") {
                if variadic == Some("TypeVarTuple") { self.starred_or(Self::expression) } else { self.expression() }?;
            }
            if !self.eat(",") || self.at(&["]"]) {
                return self.expect("]");
            }
        }
    }
}
