//! Jumps and tests. A test that `BRANCHES` jumps when its outcome equals `IF_TRUE`; any other
//! stores whether it does.

use super::context::is_last_reference;
use super::prelude::*;
use crate::language::quick::{self, compare_numbers};

/// In a comparison's `n`, above the operator: the result is wanted as a `bool`.
const AS_BOOL: u8 = 8;

pub fn compare_handler(instr: &Instr) -> Handler {
    macro_rules! by_operator {
        ($($operator:literal)*) => {
            match instr.n % AS_BOOL {
                $($operator if instr.has(BRANCHES) => pick!(compare_and_jump[$operator], instr.has(CONSTANT_C), instr.has(IF_TRUE)),)*
                _ => compare_to_value,
            }
        };
    }
    by_operator!(0 1 2 3 4 5)
}

pub fn identity_handler(instr: &Instr) -> Handler {
    match instr.has(BRANCHES) && !instr.has(OWNS_C) {
        true => pick!(jump_if_same, instr.has(CONSTANT_C), instr.has(OWNS_B), instr.has(IF_TRUE)),
        false => test_identity_quickly,
    }
}

pub fn membership_handler(_: &Instr) -> Handler {
    test_membership_quickly
}

pub fn truth_handler(instr: &Instr) -> Handler {
    if instr.has(BRANCHES) { pick!(jump_on_truth, instr.has(IF_TRUE)) } else { test_truth_quickly }
}

impl Cx {
    /// Two separate jumps, so that the processor predicts each on its own.
    #[inline(always)]
    unsafe fn jump_if(self, taken: bool) -> Next {
        if taken {
            // Keeps the compiler from choosing the address with a conditional move.
            std::arch::asm!("", options(nomem, nostack, preserves_flags));
            return dispatch(self.target());
        }
        self.next()
    }

    /// Ends a fast handler with the outcome of a test of `b` and `c`, or else gives the test to another.
    #[inline(always)]
    unsafe fn conclude(self, (b, c): (Word, Word), outcome: Option<bool>, otherwise: Handler) -> Next {
        let Some(outcome) = outcome.filter(|_| self.operands_survive(b, c)) else { return self.defer(otherwise) };
        self.let_go(b, c);
        if self.has(BRANCHES) {
            return self.jump_if(outcome == self.has(IF_TRUE));
        }
        self.put(self.has(TO_LOCAL), Obj::bool(outcome == self.has(IF_TRUE)).into_word())
    }

    /// Acts on the outcome of a slow test.
    #[inline(always)]
    pub unsafe fn decide(self, outcome: bool) -> Next {
        match (self.has(BRANCHES), outcome == self.has(IF_TRUE)) {
            (true, true) => self.target(),
            (true, false) => self.following(),
            (false, agrees) => self.store(Obj::bool(agrees)),
        }
    }

    /// Acts on what a comparison's method has given.
    #[inline(always)]
    pub unsafe fn decide_by(self, result: Obj) -> PyResult<Next> {
        if self.instr().n & AS_BOOL == 0 {
            return Ok(self.store(result));
        }
        let outcome = { result }.is_true()?;
        Ok(self.decide(outcome))
    }
}

fast! {
    pub fn do_nothing(cx) {
        cx.next()
    }

    /// A counter: see `tiering`. `x` is the number of arrivals left.
    pub fn count(cx) {
        cx.instr().x -= 1;
        match crate::tiering::COMPILER.get() {
            Some(compiler) if cx.instr().x == 0 => cx.defer(compiler.on_hot),
            _ => cx.next(),
        }
    }

    pub fn jump(cx) {
        dispatch(cx.target())
    }

    pub fn jump_back(cx) {
        if poll::is_due() { cx.defer(poll_and_jump) } else { dispatch(cx.target()) }
    }

    fn compare_and_jump<const OPERATOR: u8, const CONSTANT: bool, const SENSE: bool>(cx) {
        let (left, right) = (cx.b(), if CONSTANT { cx.x() } else { cx.c() });
        if left.0 & right.0 & 1 != 0 {
            return cx.jump_if(CompareOp::ALL[OPERATOR as usize].apply(left.0 as i64, right.0 as i64) == SENSE);
        }
        std::hint::cold_path();
        match compare_numbers(CompareOp::ALL[OPERATOR as usize], left, right) {
            Some(outcome) => cx.jump_if(outcome == SENSE),
            None => cx.defer(compare_slowly),
        }
    }

    fn compare_to_value(cx) {
        let (left, right) = (cx.b(), cx.c_or_constant());
        if left.0 & right.0 & 1 == 0 {
            return cx.defer(compare_slowly);
        }
        // One bit for each of less, equal and greater, for each operator in turn.
        let order = (left.int() >= right.int()) as u8 + (left.int() > right.int()) as u8;
        let outcome = 0b110_100_101_010_011_001u32 >> (cx.instr().n % AS_BOOL * 3 + order) & 1 != 0;
        cx.put(cx.has(TO_LOCAL), Obj::bool(outcome == cx.has(IF_TRUE)).into_word())
    }

    fn jump_if_same<const CONSTANT: bool, const OWNED: bool, const SENSE: bool>(cx) {
        let left = cx.b();
        if OWNED && left.is_pointer() {
            if is_last_reference(left) {
                return cx.defer(test_identity);
            }
            left.release_pointer();
        }
        cx.jump_if((left == if CONSTANT { cx.x() } else { cx.c() }) == SENSE)
    }

    /// For a site that has compared objects for equality.
    fn test_equality<const EQUAL: bool>(cx) {
        let (left, right) = (cx.b(), cx.c_or_constant());
        cx.conclude((left, right), quick::equal(left, right).map(|equal| equal == EQUAL), compare_slowly)
    }

    fn test_identity_quickly(cx) {
        let (left, right) = (cx.b(), cx.c_or_constant());
        cx.conclude((left, right), Some(left == right), test_identity)
    }

    fn test_membership_quickly(cx) {
        let (item, container) = (cx.b(), cx.c_or_constant());
        cx.conclude((item, container), quick::contains(container, item), test_membership)
    }

    fn test_truth_quickly(cx) {
        cx.conclude((cx.b(), Word::EMPTY), quick::truth(cx.b()), test_truth)
    }

    /// Immortal values need no release, as their counts may drift.
    fn jump_on_truth<const SENSE: bool>(cx) {
        let value = cx.b();
        if value == TRUE.word() {
            return cx.jump_if(SENSE);
        }
        if value == FALSE.word() || value == NONE.word() {
            return cx.jump_if(!SENSE);
        }
        if value.is_int() {
            return cx.jump_if((value.int() != 0) == SENSE);
        }
        if !value.is_pointer() || (cx.has(OWNS_B) && is_last_reference(value)) {
            return cx.defer(test_truth);
        }
        let Some(truth) = quick::truth(value) else { return cx.defer(test_truth) };
        if cx.has(OWNS_B) {
            value.release_pointer();
        }
        cx.jump_if(truth == SENSE)
    }
}

slow! {
    fn poll_and_jump(cx) {
        super::answer_requests()?;
        Ok(cx.target())
    }

    pub fn compare_slowly(cx) {
        let (right, left, number) = (cx.take_c(), cx.take_b(), cx.instr().n);
        let operator = CompareOp::ALL[usize::from(number % AS_BOOL)];
        if operator.is_equality() && quick::equal(left.word(), right.word()).is_some() {
            cx.learn(pick!(test_equality, operator == CompareOp::Eq));
        }
        let outcome = match left.exact::<Str>().zip(right.exact::<Str>()) {
            Some((left, right)) if operator.is_equality() => left.equals(right) == (operator == CompareOp::Eq),
            _ if let Some(outcome) = compare_numbers(operator, left.word(), right.word()) => outcome,
            _ => {
                let result = { left }.rich_compare(&{ right }, operator)?;
                return cx.decide_by(result);
            }
        };
        drop((left, right));
        Ok(cx.decide(outcome))
    }

    fn test_identity(cx) {
        let outcome = cx.take_c().is(&cx.take_b());
        Ok(cx.decide(outcome))
    }

    pub fn test_membership(cx) {
        let outcome = {
            let (container, item) = (cx.take_c(), cx.take_b());
            match (container.exact::<Dict>(), container.exact::<Str>().zip(item.exact::<Str>())) {
                (Some(dict), _) => dict.contains(&item)?,
                (_, Some((text, part))) => {
                    cx.learn(test_membership);
                    krait_text::search::find(text.text(), part.text()).is_some()
                }
                _ => container.contains(&item)?,
            }
        };
        Ok(cx.decide(outcome))
    }

    pub fn test_truth(cx) {
        let outcome = cx.take_b().is_true()?;
        Ok(cx.decide(outcome))
    }
}
