//! Jumps and tests. A test that `BRANCHES` jumps when its outcome equals `IF_TRUE`; any other
//! stores whether it does.

use super::arithmetic::fits_float;
use super::context::{exact, is_last_reference};
use super::prelude::*;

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
        false => test_identity,
    }
}

pub fn membership_handler(_: &Instr) -> Handler {
    test_membership
}

pub fn truth_handler(instr: &Instr) -> Handler {
    if instr.has(BRANCHES) { pick!(jump_on_truth, instr.has(IF_TRUE)) } else { test_truth }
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

    /// Acts on the outcome of a slow test.
    #[inline(always)]
    unsafe fn decide(self, outcome: bool) -> Next {
        match (self.has(BRANCHES), outcome == self.has(IF_TRUE)) {
            (true, true) => self.target(),
            (true, false) => self.following(),
            (false, agrees) => self.store(Obj::bool(agrees)),
        }
    }
}

#[inline(always)]
fn compare_numbers(operator: CompareOp, left: Word, right: Word) -> Option<bool> {
    if left.0 & right.0 & 1 != 0 {
        return Some(operator.apply(left.0 as i64, right.0 as i64));
    }
    let as_float = |word: Word| {
        if word.is_float() {
            Some(word.float())
        } else {
            (word.is_int() && fits_float(word.int())).then(|| word.int() as f64)
        }
    };
    Some(operator.apply(as_float(left)?, as_float(right)?))
}

fast! {
    pub fn do_nothing(cx) {
        cx.next()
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
        let slots = (*value.pointer()).class().slots();
        let truth = match exact::<List>(value) {
            Some(list) => !list.is_empty(),
            None if slots.bool().is_none() && slots.len().is_none() => true,
            None => return cx.defer(test_truth),
        };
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

    fn compare_slowly(cx) {
        let (right, left, number) = (cx.take_c(), cx.take_b(), cx.instr().n);
        let operator = CompareOp::ALL[usize::from(number % AS_BOOL)];
        let outcome = match left.exact::<Str>().zip(right.exact::<Str>()) {
            Some((left, right)) if operator.is_equality() => left.equals(right) == (operator == CompareOp::Eq),
            _ if let Some(outcome) = compare_numbers(operator, left.word(), right.word()) => outcome,
            _ => {
                let result = { left }.rich_compare(&{ right }, operator)?;
                return Ok(if number & AS_BOOL == 0 { cx.store(result) } else { let outcome = { result }.is_true()?; cx.decide(outcome) });
            }
        };
        drop((left, right));
        Ok(cx.decide(outcome))
    }

    fn test_identity(cx) {
        let outcome = cx.take_c().is(&cx.take_b());
        Ok(cx.decide(outcome))
    }

    fn test_membership(cx) {
        let outcome = cx.take_c().contains(&cx.take_b())?;
        Ok(cx.decide(outcome))
    }

    fn test_truth(cx) {
        let outcome = cx.take_b().is_true()?;
        Ok(cx.decide(outcome))
    }
}
