//! Evaluates operators on constants at compile time.
//!
//! Invariant: a result is exactly what the operator gives at run time. `None` leaves the operation to run time, as
//! when it would raise or its result would be large.

use dashu_int::IBig;
use dashu_int::ops::{BitTest, UnsignedAbs};
use krait_bytecode::oparg::BinaryOperator::{self, *};

use super::{Constant, characters};
use crate::Arena;
use crate::ast::UnaryOperator;

const MAX_INT_BITS: usize = 128;
const MAX_TUPLE_LENGTH: usize = 256;
const MAX_TEXT_LENGTH: usize = 4096;
const MAX_NESTED_ITEMS: usize = 1024;

pub(crate) fn unary<'a>(arena: &'a Arena, operator: UnaryOperator, operand: Constant<'a>) -> Option<Constant<'a>> {
    Some(match (operator, operand) {
        (UnaryOperator::Not, _) => Constant::Bool(!operand.is_true()),
        (UnaryOperator::UAdd, Constant::Float(_) | Constant::Complex(..)) => operand,
        (UnaryOperator::USub, Constant::Float(value)) => Constant::Float(-value),
        (UnaryOperator::USub, Constant::Complex(real, imaginary)) => Constant::Complex(-real, -imaginary),
        // This one warns at run time.
        (UnaryOperator::Invert, Constant::Bool(_)) => return None,
        (UnaryOperator::UAdd, _) => Constant::integer(arena, operand.as_integer()?),
        (UnaryOperator::USub, _) => Constant::integer(arena, -operand.as_integer()?),
        (UnaryOperator::Invert, _) => Constant::integer(arena, !operand.as_integer()?),
    })
}

pub(crate) fn binary<'a>(
    arena: &'a Arena,
    operator: BinaryOperator,
    left: Constant<'a>,
    right: Constant<'a>,
) -> Option<Constant<'a>> {
    use Constant::{Bool, Bytes, Complex, Float, Str, Tuple};
    match (operator, left, right) {
        (Subscr, ..) => subscript(arena, left, right),
        (And, Bool(a), Bool(b)) => Some(Bool(a & b)),
        (Or, Bool(a), Bool(b)) => Some(Bool(a | b)),
        (Xor, Bool(a), Bool(b)) => Some(Bool(a ^ b)),
        (Add, Str(a), Str(b)) => Some(Str(join(arena, a, b)?)),
        (Add, Bytes(a), Bytes(b)) => Some(Bytes(join(arena, a, b)?)),
        (Add, Tuple(a), Tuple(b)) => Some(Tuple(join(arena, a, b)?)),
        (Multiply, sequence @ (Str(_) | Bytes(_) | Tuple(_)), count)
        | (Multiply, count, sequence @ (Str(_) | Bytes(_) | Tuple(_))) => repeat(arena, sequence, index(count)?),
        (_, Complex(..), _) | (_, _, Complex(..)) => complex(operator, left, right),
        (_, Float(_), _) | (_, _, Float(_)) => float(operator, as_float(left)?, as_float(right)?),
        _ => integer(arena, operator, left.as_integer()?, right.as_integer()?),
    }
}

/// Every partial sum of a chain stays in the arena, so long results are left alone to keep memory linear.
fn join<'a, T: Copy>(arena: &'a Arena, left: &[T], right: &[T]) -> Option<&'a [T]> {
    let affordable = size_of_val(left) <= 16 * size_of_val(right) + (1 << 14);
    affordable.then(|| &*arena.alloc_slice_copy(&[left, right].concat()))
}

fn as_float(constant: Constant) -> Option<f64> {
    match constant {
        Constant::Float(value) => Some(value),
        _ => Some(constant.as_integer()?.to_f64().value()).filter(|value| value.is_finite()),
    }
}

fn index(constant: Constant) -> Option<i64> {
    match constant {
        Constant::Bool(value) => Some(value.into()),
        Constant::Int(value) => Some(value),
        _ => None,
    }
}

fn integer(arena: &Arena, operator: BinaryOperator, left: IBig, right: IBig) -> Option<Constant<'_>> {
    let bits = |value: &IBig| value.unsigned_abs().bit_len();
    let count = || usize::try_from(&right).ok();
    let result = match operator {
        Add => left + right,
        Subtract => left - right,
        And => left & right,
        Or => left | right,
        Xor => left ^ right,
        Multiply if left.is_zero() || right.is_zero() || bits(&left) + bits(&right) <= MAX_INT_BITS => left * right,
        FloorDivide | Remainder if !right.is_zero() => {
            let (mut quotient, mut remainder) = (&left / &right, &left % &right);
            if !remainder.is_zero() && remainder.sign() != right.sign() {
                quotient -= 1;
                remainder += right;
            }
            if operator == Remainder { remainder } else { quotient }
        }
        TrueDivide | Power if operator == TrueDivide || right < IBig::ZERO => {
            // Converting first would round twice unless both conversions are exact.
            let exact = |value: &IBig| match value.to_f64() {
                approximation if operator == Power => Some(approximation.value()).filter(|value| value.is_finite()),
                approximation => Some(approximation.value()).filter(|&near| IBig::try_from(near).as_ref() == Ok(value)),
            };
            return float(operator, exact(&left)?, exact(&right)?);
        }
        Power if right.is_zero() => IBig::ONE,
        Power | Lshift if left.is_zero() && right >= IBig::ZERO => IBig::ZERO,
        Power if bits(&left) <= MAX_INT_BITS / count()? => left.pow(count()?),
        Lshift if right.is_zero() || bits(&left).checked_add(count()?)? <= MAX_INT_BITS => left << count()?,
        Rshift => &left >> count()?.min(bits(&left)),
        _ => return None,
    };
    Some(Constant::integer(arena, result))
}

fn float<'a>(operator: BinaryOperator, left: f64, right: f64) -> Option<Constant<'a>> {
    Some(Constant::Float(match operator {
        Add => left + right,
        Subtract => left - right,
        Multiply => left * right,
        TrueDivide if right != 0.0 => left / right,
        FloorDivide | Remainder if right != 0.0 => {
            let truncated = left % right;
            let wraps = truncated != 0.0 && (truncated < 0.0) != (right < 0.0);
            let quotient = (left - truncated) / right - f64::from(u8::from(wraps));
            match operator {
                Remainder if wraps => truncated + right,
                Remainder if truncated == 0.0 => 0.0f64.copysign(right),
                Remainder => truncated,
                _ if quotient == 0.0 => 0.0f64.copysign(left / right),
                _ => quotient.floor() + f64::from(u8::from(quotient - quotient.floor() > 0.5)),
            }
        }
        Power if left != 0.0 || right >= 0.0 => Some(left.powf(right)).filter(|power| power.is_finite())?,
        _ => return None,
    }))
}

/// A real operand takes no part in the imaginary half, which keeps the sign of a zero there.
fn complex<'a>(operator: BinaryOperator, left: Constant, right: Constant) -> Option<Constant<'a>> {
    let split = |constant| match constant {
        Constant::Complex(real, imaginary) => Some((real, Some(imaginary))),
        _ => Some((as_float(constant)?, None)),
    };
    let ((a, i), (b, j)) = (split(left)?, split(right)?);
    let (real, imaginary) = match (operator, i, j) {
        (Add, Some(i), Some(j)) => (a + b, i + j),
        (Add, ..) => (a + b, i.or(j)?),
        (Subtract, Some(i), Some(j)) => (a - b, i - j),
        (Subtract, ..) => (a - b, i.or(j.map(|j| -j))?),
        (Multiply, Some(i), Some(j)) => product((a, i), (b, j)),
        (Multiply, Some(i), None) => (a * b, i * b),
        (Multiply, None, Some(j)) => (a * b, a * j),
        (TrueDivide, Some(i), None) if b != 0.0 => (a / b, i / b),
        (TrueDivide, _, Some(j)) => quotient(a, i, (b, j))?,
        (Power, ..) => power((a, i.unwrap_or(0.0)), (b, j.unwrap_or(0.0)))?,
        _ => return None,
    };
    // The run-time operators recover infinities from such a result.
    (matches!(operator, Add | Subtract) || !real.is_nan() || !imaginary.is_nan())
        .then_some(Constant::Complex(real, imaginary))
}

type Pair = (f64, f64);

fn product((a, i): Pair, (b, j): Pair) -> Pair {
    (a * b - i * j, a * j + i * b)
}

/// Smith's method, which scales by the larger part of the divisor.
fn quotient(a: f64, i: Option<f64>, (b, j): Pair) -> Option<Pair> {
    let (real, imaginary, scale) = if b.abs() >= j.abs() {
        let ratio = j / Some(b).filter(|&b| b != 0.0)?;
        (i.map_or(a, |i| a + i * ratio), i.map_or(-a * ratio, |i| i - a * ratio), b + j * ratio)
    } else {
        let ratio = b / j;
        (i.map_or(a * ratio, |i| a * ratio + i), i.map_or(-a, |i| i * ratio - a), b * ratio + j)
    };
    Some((real / scale, imaginary / scale))
}

fn power(base: Pair, (b, j): Pair) -> Option<Pair> {
    let result = if j == 0.0 && b.fract() == 0.0 && b.abs() <= 100.0 {
        let squares = std::iter::successors(Some(base), |&square| Some(product(square, square)));
        let factors = squares.zip(0..7).filter(|(_, bit)| b.abs() as u8 >> bit & 1 != 0);
        let whole = factors.map(|factor| factor.0).fold((1.0, 0.0), product);
        if b > 0.0 { whole } else { quotient(1.0, Some(0.0), whole)? }
    } else if base == (0.0, 0.0) {
        (j == 0.0 && b >= 0.0).then_some((0.0, 0.0))?
    } else {
        let (radius, angle) = (base.0.hypot(base.1), base.1.atan2(base.0));
        let (mut length, mut phase) = (radius.powf(b), angle * b);
        if j != 0.0 {
            length *= (-angle * j).exp();
            phase += j * radius.ln();
        }
        (length * phase.cos(), length * phase.sin())
    };
    (result.0.is_finite() && result.1.is_finite()).then_some(result)
}

fn nested_items(constant: Constant) -> usize {
    match constant {
        Constant::Tuple(items) => items.len() + items.iter().map(|&item| nested_items(item)).sum::<usize>(),
        _ => 0,
    }
}

fn repeat<'a>(arena: &'a Arena, sequence: Constant<'a>, count: i64) -> Option<Constant<'a>> {
    if !sequence.is_true() {
        return Some(sequence);
    }
    let count = usize::try_from(count).ok()?;
    match sequence {
        Constant::Str(text) if count <= MAX_TEXT_LENGTH / characters(text).count() => {
            Some(Constant::Str(arena.alloc_slice_copy(&text.repeat(count))))
        }
        Constant::Bytes(bytes) if count <= MAX_TEXT_LENGTH / bytes.len() => {
            Some(Constant::Bytes(arena.alloc_slice_copy(&bytes.repeat(count))))
        }
        Constant::Tuple(items)
            if count <= MAX_TUPLE_LENGTH / items.len() && nested_items(sequence) * count <= MAX_NESTED_ITEMS =>
        {
            Some(Constant::Tuple(arena.alloc_slice_copy(&items.repeat(count))))
        }
        _ => None,
    }
}

fn subscript<'a>(arena: &'a Arena, sequence: Constant<'a>, key: Constant<'a>) -> Option<Constant<'a>> {
    let sliced = matches!(key, Constant::Slice(_));
    match sequence {
        Constant::Str(text) => {
            let selected = select(&characters(text).collect::<Vec<_>>(), key)?;
            Some(Constant::Str(arena.alloc_slice_copy(&selected.concat())))
        }
        Constant::Bytes(bytes) if sliced => Some(Constant::Bytes(arena.alloc_slice_copy(&select(bytes, key)?))),
        Constant::Bytes(bytes) => Some(Constant::Int(select(bytes, key)?.pop()?.into())),
        Constant::Tuple(items) if sliced => Some(Constant::Tuple(arena.alloc_slice_copy(&select(items, key)?))),
        Constant::Tuple(items) => select(items, key)?.pop(),
        _ => None,
    }
}

/// The items that an index or a slice picks.
fn select<T: Copy>(items: &[T], key: Constant) -> Option<Vec<T>> {
    let length = items.len() as i64;
    let from_start = |position: i64| if position < 0 { position + length } else { position };
    let Constant::Slice(&[start, stop, step]) = key else {
        return Some(vec![*items.get(usize::try_from(from_start(index(key)?)).ok()?)?]);
    };
    let bound = |part, default| match part {
        Constant::None => Some(default),
        _ => Some(from_start(index(part)?).clamp(0, length)),
    };
    // A constant slice is made of literals, so a negative step can only come from a hand-made tree.
    let step = if step == Constant::None { 1 } else { usize::try_from(index(step)?).ok().filter(|&step| step > 0)? };
    let range = bound(start, 0)? as usize..bound(stop, length)? as usize;
    Some(items.get(range).unwrap_or_default().iter().step_by(step).copied().collect())
}
