//! Operators.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};

use super::prelude::*;

impl Builder<'_> {
    fn operator(&self) -> BinaryOp {
        BinaryOp::ALL[usize::from(self.statement().instr.n) % BinaryOp::ALL.len()]
    }

    pub fn operate(&mut self) -> Option<Flow> {
        use BinaryOp::*;
        let (op, mut left, mut right) = (self.operator(), self.input(0), self.input(1));
        let (of_left, of_right) = (self.seen(0, &left), self.seen(1, &right));
        let has_float_form = matches!(op, Add | Sub | Mul | TrueDiv | FloorDiv | Mod | Pow);
        let counts = |own: Seen, other: Seen| own.only(Seen::INT) || (own.only(Seen::BOOL) && other.only(Seen::INT));
        if self.is_trusted()
            && counts(of_left, of_right)
            && counts(of_right, of_left)
            && op != MatMul
            && let Some(flow) = self.on_integers(op)
        {
            return Some(flow);
        }
        if self.is_trusted()
            && has_float_form
            && of_left.only(Seen::NUMBER)
            && of_right.only(Seen::NUMBER)
            && (of_left | of_right).has(Seen::ANY_FLOAT)
        {
            if of_left.has(Seen::INT) && of_right.has(Seen::INT) {
                let [first, second] = [&mut left, &mut right].map(|value| self.word(value));
                let both = self.asm.ins().band(first, second);
                let are_ints = self.asm.has(both, 1);
                self.fork(are_ints, |this| {
                    [left.clone(), right.clone()]
                        .iter_mut()
                        .for_each(|value| this.learn(value, |facts| facts.kind = Kind::Int));
                    this.on_integers(op).or_else(|| this.attempt_operator()).unwrap_or_else(|| this.general())
                });
            }
            let [left, right] =
                [(&mut left, of_left), (&mut right, of_right)].map(|(value, seen)| self.float(value, seen, false));
            let result = self.on_floats(op, left, right);
            let result = self.float_value(result);
            return Some(self.finish(result));
        }
        self.call_special(After::Operator, &[0, 1]).or_else(|| self.attempt_operator())
    }

    fn attempt_operator(&mut self) -> Option<Flow> {
        let (statement, left) = (self.statement(), self.input(0));
        let is_in_place = usize::from(statement.instr.n) >= BinaryOp::ALL.len();
        let is_immutable =
            self.seen(0, &left).only(Seen::NUMBER | Seen::BOOL | Seen::BYTES | Seen::TUPLE | Seen::BIG_INT | Seen::STR);
        // The interpreter lets a string grow in place.
        let may_grow = self.seen(0, &left).has(Seen::STR)
            && self.operator() == BinaryOp::Add
            && statement.inputs[0].register == statement.outputs[0];
        let is_assigned = usize::from(statement.outputs[0]) < self.state.top().body.locals;
        if !self.may_attempt() || (is_in_place && !is_immutable) || (may_grow && is_assigned) {
            return None;
        }
        let arguments = [self.asm.int(statement.instr.n.into()), self.input_word(0), self.input_word(1)];
        let result = self.attempt(attempts::binary as _, &arguments);
        Some(self.finish(result))
    }

    /// The tagged word of an int or of a bool.
    fn count(&mut self, index: usize) -> Value {
        let mut value = self.input(index);
        if !self.seen(index, &value).only(Seen::BOOL) {
            return self.int(&mut value);
        }
        let (is_true, one, zero) = (self.truth_of_bool(&mut value), self.asm.int(3), self.asm.int(1));
        self.asm.ins().select(is_true, one, zero)
    }

    pub fn checked(&mut self, (result, overflows): (Value, Value)) -> Value {
        let (exit, next) = (self.guard_exit(), self.asm.new_block());
        self.asm.ins().brif(overflows, exit, &[], next, &[]);
        self.asm.block = next;
        result
    }

    fn expect(&mut self, condition: IntCC, left: Value, right: i64) {
        let holds = self.asm.compare(condition, left, right);
        self.guard(holds);
    }

    fn multiply(&mut self, left: Value, right: Value) -> Value {
        let (integer, doubled) = (self.asm.untag(left), self.asm.add(right, -1));
        let product = self.asm.ins().smul_overflow(integer, doubled);
        let product = self.checked(product);
        self.asm.add(product, 1)
    }

    fn on_integers(&mut self, op: BinaryOp) -> Option<Flow> {
        use BinaryOp::*;
        let constant = self.input(1).constant_int();
        if op == Pow && !matches!(constant, Some(2 | 3)) {
            return None;
        }
        let (left, right) = (self.count(0), self.count(1));
        let result = match op {
            Add | Sub => {
                let doubled = self.asm.add(right, -1);
                let sum = if op == Add {
                    self.asm.ins().sadd_overflow(left, doubled)
                } else {
                    self.asm.ins().ssub_overflow(left, doubled)
                };
                self.checked(sum)
            }
            Mul => self.multiply(left, right),
            Pow => (1..constant?).fold(left, |power, _| self.multiply(power, left)),
            And => self.asm.ins().band(left, right),
            Or => self.asm.ins().bor(left, right),
            Xor => {
                let doubled = self.asm.add(right, -1);
                self.asm.ins().bxor(left, doubled)
            }
            LShift | RShift => self.shift(op, left, right, constant),
            FloorDiv | Mod => self.divide(op, left, right, constant),
            _ => {
                let [left, right] = [left, right].map(|word| {
                    let mut value = self.int_value(word);
                    self.float(&mut value, Seen::INT, true)
                });
                let quotient = self.on_floats(op, left, right);
                let quotient = self.float_value(quotient);
                return Some(self.finish(quotient));
            }
        };
        let result = self.int_value(result);
        Some(self.finish(result))
    }

    fn shift(&mut self, op: BinaryOp, left: Value, right: Value, constant: Option<i64>) -> Value {
        let count = self.asm.untag(right);
        if !matches!(constant, Some(0..63)) {
            self.expect(IntCC::UnsignedLessThan, count, 63);
        }
        let shifted = if op == BinaryOp::RShift {
            self.asm.ins().sshr(left, count)
        } else {
            let doubled = self.asm.add(left, -1);
            let shifted = self.asm.ins().ishl(doubled, count);
            let restored = self.asm.ins().sshr(shifted, count);
            let is_whole = self.asm.ins().icmp(IntCC::Equal, restored, doubled);
            self.guard(is_whole);
            shifted
        };
        self.asm.ins().bor_imm_u(shifted, 1)
    }

    /// By a positive divisor.
    pub fn divide(&mut self, op: BinaryOp, left: Value, right: Value, constant: Option<i64>) -> Value {
        match constant.filter(|&divisor| divisor > 0) {
            Some(divisor) if divisor.count_ones() == 1 && op == BinaryOp::Mod => {
                return self.asm.ins().band_imm_u(left, 2 * divisor - 1);
            }
            Some(divisor) if divisor.count_ones() == 1 => {
                let shifted = self.asm.ins().sshr_imm_u(left, i64::from(divisor.trailing_zeros()));
                return self.asm.ins().bor_imm_u(shifted, 1);
            }
            Some(_) => {}
            None => self.expect(IntCC::SignedGreaterThan, right, 1),
        }
        // A negative dividend is divided as its complement, which rounds down.
        let (dividend, divisor) = (self.asm.untag(left), self.asm.untag(right));
        let sign = self.asm.ins().sshr_imm_u(left, 63);
        let magnitude = self.asm.ins().bxor(dividend, sign);
        let quotient = self.asm.ins().udiv(magnitude, divisor);
        let mut result = self.asm.ins().bxor(quotient, sign);
        if op == BinaryOp::Mod {
            let whole = self.asm.ins().imul(result, divisor);
            result = self.asm.ins().isub(dividend, whole);
        }
        self.asm.tag(result)
    }

    /// Calls a function of floats that gives NaN where the interpreter must decide.
    pub fn call_on_floats(&mut self, function: *const (), left: Value, right: Value) -> Value {
        let result = self.asm.call(function, &[left, right]);
        let is_number = self.asm.ins().fcmp(FloatCC::Ordered, result, result);
        self.guard(is_number);
        result
    }

    fn on_floats(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        use BinaryOp::*;
        let divisor = self.input(1).facts.constant.filter(|word| !word.is_pointer() && word.0 != Word::small(0).0);
        if matches!(op, TrueDiv | FloorDiv | Mod) && divisor.is_none_or(|word| word.is_float() && word.float() == 0.0) {
            let zero = self.asm.ins().f64const(0.0);
            let may_divide = self.asm.ins().fcmp(FloatCC::NotEqual, right, zero);
            self.guard(may_divide);
        }
        match op {
            Add => self.asm.ins().fadd(left, right),
            Sub => self.asm.ins().fsub(left, right),
            Mul => self.asm.ins().fmul(left, right),
            TrueDiv => self.asm.ins().fdiv(left, right),
            FloorDiv => self.call_on_floats(attempts::floor_div as _, left, right),
            Mod => self.call_on_floats(attempts::floor_mod as _, left, right),
            _ => self.call_on_floats(attempts::power as _, left, right),
        }
    }

    pub fn negate(&mut self) -> Option<Flow> {
        let mut value = self.input(0);
        let result = match self.seen(0, &value) {
            _ if !self.is_trusted() => return None,
            seen if seen.only(Seen::INT) => {
                let word = self.int(&mut value);
                let negated = self.negated(word);
                self.int_value(negated)
            }
            seen if seen.only(Seen::ANY_FLOAT) => {
                let float = self.float(&mut value, seen, false);
                let negated = self.asm.ins().fneg(float);
                self.float_value(negated)
            }
            _ => return None,
        };
        Some(self.finish(result))
    }

    pub fn negated(&mut self, word: Value) -> Value {
        let two = self.asm.int(2);
        let difference = self.asm.ins().ssub_overflow(two, word);
        self.checked(difference)
    }
}
