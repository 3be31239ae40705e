//! The `match` statement.
//!
//! Invariant: a pattern consumes the subject on top of the stack. What it captures waits further down, and is stored
//! only once the whole pattern has matched; a failure jumps to the label that pops the right number of items.

use krait_bytecode::Opcode::*;
use krait_bytecode::PseudoOpcode::*;
use krait_bytecode::oparg::BinaryOperator;
use rustc_hash::FxHashSet;

use super::unit::Label;
use super::{Generator, NOWHERE};
use crate::ast::{CompareOperator, Constant, Context, Expr, ExprKind, Location, MatchCase, Pattern, PatternKind};
use crate::error::bail;
use crate::flow::{NEXT_LOCATION, Op};
use crate::simplify::pattern_literal;
use crate::{Result, with_stack};

#[derive(Default)]
struct Attempt<'a> {
    /// The names whose values wait on the stack, topmost first.
    captures: Vec<&'a str>,
    /// How many working items lie above the captures, apart from the subject.
    working: usize,
    /// Where to go on failure, by the number of items to pop.
    failures: Vec<Label>,
}

fn is_wildcard(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchAs { name: None, .. })
}

fn is_star(pattern: &Pattern) -> bool {
    matches!(pattern.kind, PatternKind::MatchStar { .. })
}

fn is_ignored(pattern: &Pattern) -> bool {
    is_wildcard(pattern) || matches!(pattern.kind, PatternKind::MatchStar { name: None })
}

impl<'a> Generator<'a, '_> {
    pub(super) fn match_statement(&mut self, subject: &'a Expr<'a>, all_cases: &'a [MatchCase<'a>]) -> Result<()> {
        self.expression(subject)?;
        let [end] = self.labels();
        let (cases, default) = match all_cases {
            [cases @ .., last] if !cases.is_empty() && is_wildcard(last.pattern) => (cases, Some(last)),
            _ => (all_cases, None),
        };
        for (index, &MatchCase { pattern, guard, body }) in cases.iter().enumerate() {
            let keeps_subject = index + 1 < cases.len();
            if keeps_subject {
                self.emit(pattern.location, Copy, 1);
            }
            let mut attempt = Attempt::default();
            self.pattern(pattern, &mut attempt, guard.is_some() || index + 1 == all_cases.len())?;
            attempt.captures.iter().for_each(|name| self.name(pattern.location, name, Context::Store));
            if let Some(guard) = guard {
                let failure = self.failure_label(&mut attempt, 0);
                self.jump_if(guard, false, failure)?;
            }
            if keeps_subject {
                self.op(NEXT_LOCATION, PopTop);
            }
            self.statements(body)?;
            self.jump(NOWHERE, Jump, end);
            self.place_failures(pattern.location, &attempt);
        }
        if let Some(&MatchCase { pattern, guard, body }) = default {
            self.op(pattern.location, Nop);
            guard.map(|guard| self.jump_if(guard, false, end)).transpose()?;
            self.statements(body)?;
        }
        self.place(end);
        Ok(())
    }

    fn failure_label(&mut self, attempt: &mut Attempt, pops: usize) -> Label {
        while attempt.failures.len() <= pops {
            attempt.failures.push(self.label_here());
        }
        attempt.failures[pops]
    }

    fn fail(&mut self, location: Location, op: Op, attempt: &mut Attempt) {
        let label = self.failure_label(attempt, attempt.working + attempt.captures.len());
        self.jump(location, op, label);
    }

    fn fail_unless(&mut self, location: Location, attempt: &mut Attempt) {
        self.fail(location, PopJumpIfFalse.into(), attempt);
    }

    fn place_failures(&mut self, location: Location, attempt: &Attempt) {
        for (pops, &label) in attempt.failures.iter().enumerate().rev() {
            self.place(label);
            if pops > 0 {
                self.op(location, PopTop);
            }
        }
    }

    /// Sinks the top of the stack beneath the earlier captures and `above` other items.
    fn capture(
        &mut self,
        location: Location,
        name: Option<&'a str>,
        above: usize,
        attempt: &mut Attempt<'a>,
    ) -> Result<()> {
        match name {
            None => self.op(location, PopTop),
            Some(name) if attempt.captures.contains(&name) => {
                bail!(location, "multiple assignments to name '{name}' in pattern")
            }
            Some(name) => {
                attempt.captures.push(name);
                self.rotate(location, above + attempt.working + attempt.captures.len());
            }
        }
        Ok(())
    }

    /// Pushes the value that a pattern or a mapping key stands for, and returns it if it is a literal.
    fn pattern_value(&mut self, value: &'a Expr<'a>, location: Location, role: &str) -> Result<Option<Constant<'a>>> {
        let literal = pattern_literal(self.arena, value);
        match literal {
            Some(constant) => self.constant(value.location, constant),
            None if matches!(value.kind, ExprKind::Attribute { .. }) => self.expression(value)?,
            None => bail!(location, "{role} may only match literals and attribute lookups"),
        }
        Ok(literal)
    }

    fn require_length(&mut self, location: Location, op: CompareOperator, length: usize, attempt: &mut Attempt) {
        self.op(location, GetLen);
        self.integer(location, length);
        self.compare(location, op);
        self.fail_unless(location, attempt);
    }

    /// Fails if the top of the stack is `None`, and otherwise replaces it by its `count` items.
    fn unpack_unless_none(&mut self, location: Location, count: usize, attempt: &mut Attempt) {
        self.emit(location, Copy, 1);
        self.constant(location, Constant::None);
        self.compare(location, CompareOperator::IsNot);
        attempt.working += 1;
        self.fail_unless(location, attempt);
        attempt.working -= 1;
        self.emit(location, UnpackSequence, count);
    }

    /// Matches the items on the stack, topmost first.
    fn subpatterns(&mut self, patterns: &'a [Pattern<'a>], attempt: &mut Attempt<'a>) -> Result<()> {
        attempt.working += patterns.len();
        patterns.iter().try_for_each(|pattern| {
            attempt.working -= 1;
            self.pattern(pattern, attempt, true)
        })
    }

    fn pattern(&mut self, pattern: &'a Pattern<'a>, attempt: &mut Attempt<'a>, may_be_irrefutable: bool) -> Result<()> {
        let location = pattern.location;
        with_stack(|| match pattern.kind {
            PatternKind::MatchValue { value } => {
                self.pattern_value(value, location, "patterns")?;
                self.compare(location, CompareOperator::Eq);
                self.op(location, ToBool);
                self.fail_unless(location, attempt);
                Ok(())
            }
            PatternKind::MatchSingleton { value } => {
                self.constant(location, value);
                self.compare(location, CompareOperator::Is);
                self.fail_unless(location, attempt);
                Ok(())
            }
            PatternKind::MatchSequence { patterns } => self.sequence_pattern(location, patterns, attempt),
            PatternKind::MatchMapping { keys, patterns, rest } => {
                self.mapping_pattern(location, keys, patterns, rest, attempt)
            }
            PatternKind::MatchClass { cls, patterns, kwd_attrs, kwd_patterns } => {
                let mut seen = FxHashSet::default();
                if let Some((name, value)) = kwd_attrs.iter().zip(kwd_patterns).find(|entry| !seen.insert(entry.0)) {
                    bail!(value.location, "attribute name repeated in class pattern: {name}");
                }
                self.expression(cls)?;
                self.text_tuple(location, &mut kwd_attrs.iter().copied());
                self.emit(location, MatchClass, patterns.len());
                let count = patterns.len() + kwd_patterns.len();
                self.unpack_unless_none(location, count, attempt);
                attempt.working += count;
                patterns.iter().chain(kwd_patterns).try_for_each(|pattern| {
                    attempt.working -= 1;
                    if is_wildcard(pattern) {
                        self.capture(location, None, 0, attempt)
                    } else {
                        self.pattern(pattern, attempt, true)
                    }
                })
            }
            PatternKind::MatchAs { pattern: None, name } if !may_be_irrefutable => match name {
                Some(name) => bail!(location, "name capture '{name}' makes remaining patterns unreachable"),
                None => bail!(location, "wildcard makes remaining patterns unreachable"),
            },
            PatternKind::MatchAs { pattern: None, name } | PatternKind::MatchStar { name } => {
                self.capture(location, name, 0, attempt)
            }
            PatternKind::MatchAs { pattern: Some(inner), name } => {
                self.emit(location, Copy, 1);
                attempt.working += 1;
                self.pattern(inner, attempt, may_be_irrefutable)?;
                attempt.working -= 1;
                self.capture(location, name, 0, attempt)
            }
            PatternKind::MatchOr { patterns } => self.alternatives(location, patterns, attempt, may_be_irrefutable),
        })
    }

    fn sequence_pattern(
        &mut self,
        location: Location,
        patterns: &'a [Pattern<'a>],
        attempt: &mut Attempt<'a>,
    ) -> Result<()> {
        let star = patterns.iter().position(is_star);
        if star != patterns.iter().rposition(is_star) {
            bail!(location, "multiple starred names in sequence pattern");
        }
        attempt.working += 1;
        self.op(location, MatchSequence);
        self.fail_unless(location, attempt);
        match (star, patterns.len()) {
            (None, length) => self.require_length(location, CompareOperator::Eq, length, attempt),
            (_, length @ 2..) => self.require_length(location, CompareOperator::GtE, length - 1, attempt),
            _ => {}
        }
        // With `*_`, or with nothing to look at, the items that matter are fetched by index.
        if !patterns.iter().all(is_ignored) && !star.is_some_and(|star| is_ignored(&patterns[star])) {
            attempt.working -= 1;
            self.unpack(location, &mut patterns.iter().map(is_star), "sequence pattern")?;
            return self.subpatterns(patterns, attempt);
        }
        for (index, pattern) in patterns.iter().enumerate().filter(|(_, pattern)| !is_ignored(pattern)) {
            self.emit(location, Copy, 1);
            if Some(index) < star {
                self.integer(location, index);
            } else {
                self.op(location, GetLen);
                self.integer(location, patterns.len() - index);
                self.emit(location, BinaryOp, BinaryOperator::Subtract as usize);
            }
            self.load_item(location, false);
            self.pattern(pattern, attempt, true)?;
        }
        attempt.working -= 1;
        self.op(location, PopTop);
        Ok(())
    }

    fn mapping_pattern(
        &mut self,
        location: Location,
        keys: &'a [Expr<'a>],
        patterns: &'a [Pattern<'a>],
        rest: Option<&'a str>,
        attempt: &mut Attempt<'a>,
    ) -> Result<()> {
        attempt.working += 1;
        self.op(location, MatchMapping);
        self.fail_unless(location, attempt);
        if !keys.is_empty() {
            self.require_length(location, CompareOperator::GtE, keys.len(), attempt);
        } else if rest.is_none() {
            attempt.working -= 1;
            return self.capture(location, None, 0, attempt);
        }
        let mut seen = FxHashSet::default();
        for key in keys {
            let literal = self.pattern_value(key, location, "mapping pattern keys")?;
            if let Some(literal) = literal.filter(|literal| !seen.insert(literal.equality_key(self.arena))) {
                bail!(location, "mapping pattern checks duplicate key ({literal})");
            }
        }
        self.emit(location, BuildTuple, keys.len());
        self.op(location, MatchKeys);
        attempt.working += 1;
        self.unpack_unless_none(location, keys.len(), attempt);
        self.subpatterns(patterns, attempt)?;
        attempt.working -= 2;
        if rest.is_some() {
            // Copies the subject, and deletes the keys from the copy.
            self.op(location, BuildMap);
            self.emit(location, Swap, 3);
            self.emit(location, DictUpdate, 2);
            self.emit(location, UnpackSequence, keys.len());
            for remaining in (1..=keys.len()).rev() {
                self.emit(location, Copy, remaining + 1);
                self.emit(location, Swap, 2);
                self.op(location, DeleteSubscr);
            }
        } else {
            self.op(location, PopTop);
        }
        self.capture(location, rest, 0, attempt)
    }

    fn alternatives(
        &mut self,
        location: Location,
        patterns: &'a [Pattern<'a>],
        attempt: &mut Attempt<'a>,
        may_be_irrefutable: bool,
    ) -> Result<()> {
        let [matched] = self.labels();
        let mut order: Option<Vec<&str>> = None;
        for (index, pattern) in patterns.iter().enumerate() {
            let mut inner = Attempt::default();
            self.emit(pattern.location, Copy, 1);
            self.pattern(pattern, &mut inner, may_be_irrefutable && index + 1 == patterns.len())?;
            // Every alternative must leave its captures in the order of the first.
            let order = order.get_or_insert_with(|| inner.captures.clone());
            if order.len() != inner.captures.len() || !order.iter().all(|name| inner.captures.contains(name)) {
                bail!(location, "alternative patterns bind different names");
            }
            for (wanted, name) in order.iter().enumerate().rev() {
                while inner.captures[wanted] != *name {
                    inner.captures[..=wanted].rotate_left(1);
                    self.rotate(pattern.location, wanted + 1);
                }
            }
            self.jump(pattern.location, Jump, matched);
            self.place_failures(pattern.location, &inner);
        }
        self.op(location, PopTop);
        self.fail(location, Jump.into(), attempt);
        self.place(matched);
        let order = order.unwrap_or_default();
        for (index, &name) in order.iter().enumerate() {
            self.capture(location, Some(name), order.len() - index, attempt)?;
        }
        self.op(location, PopTop);
        Ok(())
    }
}
