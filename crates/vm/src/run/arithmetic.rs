//! Operators. `n` is the argument of `BINARY_OP`.
//!
//! An instruction starts with the handler for integer words, and changes for good to the one that
//! tries floats first when it meets one.

use krait_numeric::{float, int};

use super::prelude::*;
use crate::language::quick::fits_float;

const ADD: u8 = BinaryOp::Add as u8;
const AND: u8 = BinaryOp::And as u8;
const FLOOR_DIV: u8 = BinaryOp::FloorDiv as u8;
const LSHIFT: u8 = BinaryOp::LShift as u8;
const MUL: u8 = BinaryOp::Mul as u8;
const MOD: u8 = BinaryOp::Mod as u8;
const OR: u8 = BinaryOp::Or as u8;
const RSHIFT: u8 = BinaryOp::RShift as u8;
const SUB: u8 = BinaryOp::Sub as u8;
const TRUE_DIV: u8 = BinaryOp::TrueDiv as u8;
const XOR: u8 = BinaryOp::Xor as u8;
const OPERATORS: u8 = BinaryOp::ALL.len() as u8;

/// Where the operands are: both in registers, or one in `x`.
const REGISTERS: u8 = 0;
const CONSTANT_LEFT: u8 = 1;
const CONSTANT_RIGHT: u8 = 2;

macro_rules! by_operator {
    ($handler:ident, $instr:ident, $($operator:ident)*) => {
        match $instr.n % OPERATORS {
            $(
                $operator if $instr.has(CONSTANT_B) => pick!($handler[$operator, CONSTANT_LEFT], $instr.has(TO_LOCAL)),
                $operator if $instr.has(CONSTANT_C) => pick!($handler[$operator, CONSTANT_RIGHT], $instr.has(TO_LOCAL)),
                $operator => pick!($handler[$operator, REGISTERS], $instr.has(TO_LOCAL)),
            )*
            _ => operate,
        }
    };
}

pub fn first_handler(instr: &Instr) -> Handler {
    by_operator!(integers, instr, ADD SUB MUL FLOOR_DIV MOD TRUE_DIV AND OR XOR LSHIFT RSHIFT)
}

fn float_handler(instr: &Instr) -> Handler {
    by_operator!(floats, instr, ADD SUB MUL TRUE_DIV)
}

/// Works on the tagged words directly where it can.
#[inline(always)]
fn on_integers(operator: u8, left: Word, right: Word) -> Option<Word> {
    let (tagged, doubled) = (left.0 as i64, right.0 as i64 - 1);
    let word = |tagged: i64| Word(tagged as u64);
    match operator {
        ADD => tagged.checked_add(doubled).map(word),
        SUB => tagged.checked_sub(doubled).map(word),
        MUL => left.int().checked_mul(doubled).map(|doubled| word(doubled | 1)),
        FLOOR_DIV => Word::from_int(int::floor_div(left.int(), right.int())?),
        MOD => int::floor_mod(left.int(), right.int()).map(Word::small),
        TRUE_DIV if fits_float(left.int()) && fits_float(right.int()) => {
            on_floats(operator, left.int() as f64, right.int() as f64).and_then(Word::from_float)
        }
        AND => Some(Word(left.0 & right.0)),
        OR => Some(Word(left.0 | right.0)),
        XOR => Some(Word(left.0 ^ right.0 | 1)),
        RSHIFT if right.int() >= 0 => Some(word(tagged >> right.int().min(63) | 1)),
        LSHIFT if (0..63).contains(&right.int()) => {
            let shifted = (tagged - 1) << right.int();
            (shifted >> right.int() == tagged - 1).then_some(word(shifted | 1))
        }
        _ => None,
    }
}

#[inline(always)]
fn on_floats(operator: u8, left: f64, right: f64) -> Option<f64> {
    match operator {
        ADD => Some(left + right),
        SUB => Some(left - right),
        MUL => Some(left * right),
        TRUE_DIV if right != 0.0 => Some(left / right),
        FLOOR_DIV if right != 0.0 => Some(float::floor_div(left, right)),
        MOD if right != 0.0 => Some(float::floor_mod(left, right)),
        _ => None,
    }
}

#[inline(always)]
unsafe fn operands(cx: Cx, form: u8) -> (Word, Word) {
    (if form == CONSTANT_LEFT { cx.x() } else { cx.b() }, if form == CONSTANT_RIGHT { cx.x() } else { cx.c() })
}

fast! {
    fn integers<const OPERATOR: u8, const FORM: u8, const LOCAL: bool>(cx) {
        let (left, right) = operands(cx, FORM);
        if left.0 & right.0 & 1 != 0 && let Some(result) = on_integers(OPERATOR, left, right) {
            return cx.put(LOCAL, result);
        }
        std::hint::cold_path();
        cx.defer(operate)
    }

    fn floats<const OPERATOR: u8, const FORM: u8, const LOCAL: bool>(cx) {
        let (left, right) = operands(cx, FORM);
        let result = if left.is_float() && right.is_float() {
            on_floats(OPERATOR, left.float(), right.float())
        } else if left.is_float() && right.is_int() {
            on_floats(OPERATOR, left.float(), right.int() as f64)
        } else if left.is_int() && right.is_float() {
            on_floats(OPERATOR, left.int() as f64, right.float())
        } else {
            return cx.defer(integers::<OPERATOR, FORM, LOCAL>);
        };
        if let Some(result) = result.and_then(Word::from_float) {
            return cx.put(LOCAL, result);
        }
        std::hint::cold_path();
        cx.defer(operate)
    }

    pub fn negate(cx) {
        let operand = cx.b();
        let result = if operand.is_int() { Word::from_int(-operand.int()) } else { operand.is_float().then(|| Word::from_float(-operand.float())).flatten() };
        match result {
            Some(result) => cx.put(cx.has(TO_LOCAL), result),
            None => cx.defer(negate_slowly),
        }
    }
}

/// `left + right` for strings. In `s += t` the variable gives up its reference, so `s` can grow in place.
unsafe fn concatenate(cx: Cx, mut left: Ref<Str>, right: &Str) -> PyResult<Obj> {
    let replaces_left = cx.has(TO_LOCAL) && *cx.a() == left.as_obj().word();
    if replaces_left {
        cx.a().replace(Word::EMPTY).release();
    }
    let result = Str::append(&mut left, right);
    if result.is_err() && replaces_left {
        cx.a().write(left.to_obj().into_word());
    }
    result.map(|()| left.into())
}

slow! {
    pub fn operate(cx) {
        let (right, left, number) = (cx.take_c(), cx.take_b(), cx.instr().n);
        let (operator, in_place) = (number % OPERATORS, number >= OPERATORS);
        let as_float = |value: &Obj| value.exact_float().or_else(|| Some(value.tagged_int()? as f64));
        if let Some((x, y)) = as_float(&left).zip(as_float(&right))
            && left.word().0 & right.word().0 & 1 == 0
            && let Some(result) = on_floats(operator, x, y)
        {
            cx.learn(float_handler(cx.instr()));
            return Ok(cx.store(Obj::float(result)));
        }
        let result = match right.exact::<Str>() {
            Some(text) if operator == ADD && left.exact::<Str>().is_some() => concatenate(cx, Ref::from_pointer(left.into_word().pointer()), text),
            _ if in_place => { left }.in_place(BinaryOp::ALL[usize::from(operator)], &right),
            _ => { left }.binary(BinaryOp::ALL[usize::from(operator)], &right),
        };
        drop(right);
        Ok(cx.store(result?))
    }

    pub fn negate_slowly(cx) {
        let result = cx.take_b().negative()?;
        Ok(cx.store(result))
    }
}
