//! Comparisons, identity, membership and truth.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::types::I32;
use krait_object::types::Bool;
use krait_vm::register::IF_TRUE;

use super::prelude::*;

#[derive(Clone, Copy)]
pub enum Outcome {
    Known(bool),
    /// Not zero if the test holds.
    Flag(Value),
}

impl Builder<'_> {
    pub fn test(&mut self) -> Option<Flow> {
        let statement = self.statement();
        let special = match statement.op {
            Op::Compare => self.call_special(After::Test, &[0, 1]),
            Op::Membership => self.call_special(After::Test, &[1, 0]),
            Op::Truth if self.feedback().seen[0].only(Seen::OTHER) => self.call_special(After::Test, &[0]),
            _ => None,
        };
        if special.is_some() {
            return special;
        }
        let outcome = match statement.op {
            Op::Compare => self.compare()?,
            Op::Identity => self.identity(),
            Op::Membership if self.described(1).1.only(Seen::DICT) && self.is_plain_key(0) => {
                let mut dict = self.input(1);
                Outcome::Flag(self.is_in_dict(&mut dict, 0))
            }
            Op::Membership if self.may_attempt() => {
                let arguments = self.input_words();
                self.attempt_test(attempts::contains as _, &arguments)
            }
            Op::Truth => self.truth()?,
            _ => return None,
        };
        Some(self.decide(outcome))
    }

    /// Ends a test, by a jump or with a bool.
    pub fn decide(&mut self, outcome: Outcome) -> Flow {
        let statement = self.statement();
        // Being `None` is worth knowing, as it needs no counting.
        let compared =
            (statement.op == Op::Identity && self.input(1).facts.constant == Some(NONE.word())).then(|| self.input(0));
        let (sense, next) = (statement.instr.has(IF_TRUE), self.state.top().index + 1);
        let Some(target) = statement.target else {
            let result = match outcome {
                Outcome::Known(holds) => self.constant(Obj::bool(holds == sense).word()),
                Outcome::Flag(flag) => {
                    let flag = if sense { flag } else { self.asm.equals(flag, 0) };
                    self.bool_value(flag)
                }
            };
            return self.finish(result);
        };
        let go_on = |this: &mut Self, holds: bool| {
            for mut value in compared.clone().into_iter().filter(|value| holds && !value.is_virtual()) {
                this.learn(&mut value, |facts| *facts = Val::facts_of(NONE.word()).0);
            }
            this.drop_inputs();
            if holds == sense && target != next { this.go_to(target) } else { Flow::Next }
        };
        match outcome {
            Outcome::Known(holds) => go_on(self, holds),
            Outcome::Flag(flag) => {
                let (taken, other) = (self.asm.new_block(), self.asm.new_block());
                let [if_true, if_false] = if sense { [taken, other] } else { [other, taken] };
                self.asm.ins().brif(flag, if_true, &[], if_false, &[]);
                self.asm.block = taken;
                self.aside(other, |this| go_on(this, sense));
                go_on(self, !sense)
            }
        }
    }

    fn attempt_test(&mut self, function: *const (), arguments: &[Value]) -> Outcome {
        let flag = self.asm.call(function, arguments);
        self.guard_attempt(flag);
        Outcome::Flag(flag)
    }

    fn identity(&mut self) -> Outcome {
        let (mut left, mut right) = (self.input(0), self.input(1));
        let is_sure = |kind: Kind| !matches!(kind, Kind::Any | Kind::Pointer);
        match (left.facts, right.facts) {
            _ if left.id == right.id => Outcome::Known(true),
            (Facts { constant: Some(left), .. }, Facts { constant: Some(right), .. }) => Outcome::Known(left == right),
            _ if left.is_virtual() || right.is_virtual() => Outcome::Known(false),
            (own, other)
                if own.kind != other.kind
                    && is_sure(own.kind)
                    && is_sure(other.kind)
                    && own.kind != Kind::of::<Bool>()
                    && other.kind != Kind::of::<Bool>() =>
            {
                Outcome::Known(false)
            }
            (own, other) if own.shape.is_some() && other.constant == Some(NONE.word()) => Outcome::Known(false),
            _ => {
                let (left, right) = (self.word(&mut left), self.word(&mut right));
                Outcome::Flag(self.asm.ins().icmp(IntCC::Equal, left, right))
            }
        }
    }

    pub fn compare_numbers(
        &mut self,
        op: CompareOp,
        [mut left, mut right]: [Val; 2],
        seen: [Seen; 2],
    ) -> Option<Value> {
        use {FloatCC as F, IntCC as I};
        let both = seen[0] | seen[1];
        if both.only(Seen::INT) {
            let condition = [
                I::SignedLessThan,
                I::SignedLessThanOrEqual,
                I::Equal,
                I::NotEqual,
                I::SignedGreaterThan,
                I::SignedGreaterThanOrEqual,
            ];
            let (left, right) = (self.int(&mut left), self.int(&mut right));
            return Some(self.asm.ins().icmp(condition[op as usize], left, right));
        }
        both.only(Seen::NUMBER).then(|| {
            let condition =
                [F::LessThan, F::LessThanOrEqual, F::Equal, F::NotEqual, F::GreaterThan, F::GreaterThanOrEqual];
            let (left, right) = (self.float(&mut left, seen[0], true), self.float(&mut right, seen[1], true));
            self.asm.ins().fcmp(condition[op as usize], left, right)
        })
    }

    fn compare(&mut self) -> Option<Outcome> {
        let (op, mut left, mut right) = (self.statement().comparison(), self.input(0), self.input(1));
        let seen = [self.seen(0, &left), self.seen(1, &right)];
        if let Some((left, right)) = left.constant_int().zip(right.constant_int()) {
            return Some(Outcome::Known(op.apply(left, right)));
        }
        if self.is_trusted()
            && let Some(flag) = self.compare_numbers(op, [left.clone(), right.clone()], seen)
        {
            return Some(Outcome::Flag(flag));
        }
        if self.is_trusted() && op.is_equality() && (seen[0] | seen[1]).only(Seen::STR) {
            let equal = self.equal_strings(&mut left, &mut right);
            return Some(Outcome::Flag(if op == CompareOp::Eq { equal } else { self.asm.equals(equal, 0) }));
        }
        self.may_attempt().then(|| {
            let arguments = [self.asm.int(op as i64), self.input_word(0), self.input_word(1)];
            self.attempt_test(attempts::compare as _, &arguments)
        })
    }

    fn equal_strings(&mut self, left: &mut Val, right: &mut Val) -> Value {
        let (left, right) = (self.exact::<Str>(left), self.exact::<Str>(right));
        let (is_same, yes) = (self.asm.ins().icmp(IntCC::Equal, left, right), self.asm.int(1));
        self.asm.or_else(is_same, yes, |asm| {
            let [own, other] = [left, right].map(|string| asm.load_as(I32, (string, STR_STATE)));
            let both = asm.ins().band(own, other);
            let (are_interned, no) = (asm.has(both, STR_INTERNED), asm.int(0));
            asm.or_else(are_interned, no, |asm| asm.call(attempts::equal_strings as _, &[left, right]))
        })
    }

    pub fn truth_of_bool(&mut self, value: &mut Val) -> Value {
        let word = self.word(value);
        let is_true = self.asm.equals(word, TRUE.word().0 as i64);
        if value.facts.kind != Kind::Bool {
            let (exit, next) = (self.guard_exit(), self.asm.new_block());
            let (other, is_false) = (self.asm.new_block(), self.asm.equals(word, FALSE.word().0 as i64));
            self.asm.ins().brif(is_true, next, &[], other, &[]);
            self.asm.within(other, |asm| asm.ins().brif(is_false, next, &[], exit, &[]));
            self.asm.block = next;
            self.learn(value, |facts| facts.kind = Kind::Bool);
        }
        is_true
    }

    fn truth(&mut self) -> Option<Outcome> {
        let mut value = self.input(0);
        let seen = self.seen(0, &value);
        match value.facts.constant {
            Some(word) if [TRUE.word(), FALSE.word(), NONE.word()].contains(&word) => {
                return Some(Outcome::Known(word == TRUE.word()));
            }
            _ if value.form == Form::Tuple => return Some(Outcome::Known(!value.parts.is_empty())),
            _ if !self.is_trusted() => {}
            _ if seen.only(Seen::BOOL) => return Some(Outcome::Flag(self.truth_of_bool(&mut value))),
            _ if seen.only(Seen::INT) => {
                let word = self.int(&mut value);
                return Some(Outcome::Flag(self.asm.differs(word, Word::small(0).0 as i64)));
            }
            _ if seen.only(Seen::FLOAT) => {
                let (float, zero) = (self.float(&mut value, seen, false), self.asm.ins().f64const(0.0));
                return Some(Outcome::Flag(self.asm.ins().fcmp(FloatCC::NotEqual, float, zero)));
            }
            _ => {
                if let Some(length) = self.length(&mut value, seen) {
                    return Some(Outcome::Flag(length));
                }
            }
        }
        if !self.may_attempt() {
            return None;
        }
        // The singletons first, then one class that is always true, then the general way.
        let (word, joined, cases) = (self.word(&mut value), self.asm.new_block(), self.cases());
        let flag = self.asm.parameter(joined, cranelift_codegen::ir::types::I64);
        let exit = self.guard_exit();
        for (kind, singleton, truth) in
            [(Seen::NONE, NONE.word(), 0), (Seen::BOOL, TRUE.word(), 1), (Seen::BOOL, FALSE.word(), 0)]
        {
            if seen.has(kind) {
                let (differs, truth) = (self.asm.differs(word, singleton.0 as i64), self.asm.int(truth));
                self.asm.unless(differs, joined, &[truth]);
            }
        }
        let truth = match &cases[..] {
            [case] if case.how == How::Truthy && seen.only(Seen::NONE | Seen::BOOL | Seen::OTHER) => {
                let is_pointer = self.asm.lacks(word, 7);
                self.asm.unless(is_pointer, exit, &[]);
                self.test_guard(&mut Val { facts: Facts::of_kind(Kind::Pointer), ..value }, case.guard, exit);
                self.asm.int(1)
            }
            _ => {
                let truth = self.asm.call(attempts::truth as _, &[word]);
                let has_succeeded = self.asm.differs(truth, Word::EMPTY.0 as i64);
                self.asm.unless(has_succeeded, exit, &[]);
                truth
            }
        };
        self.asm.jump(joined, &[truth]);
        self.asm.block = joined;
        Some(Outcome::Flag(flag))
    }
}
