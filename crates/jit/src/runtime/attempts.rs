//! Operations that machine code tries without writing its frames out.
#![expect(improper_ctypes_definitions, reason = "machine code only passes the addresses of Rust functions on")]

use krait_object::memory::cell::NoPython;
use krait_object::native::NativeFn;
use krait_object::prelude::*;
use krait_object::types::Set;
use krait_object::value::Word;
use krait_vm::frame::Frame;
use krait_vm::language::quick::{self, exact, lend};
use krait_vm::language::{At, Rule, slices};
use krait_vm::run::attribute::stored_value;
use krait_vm::run::attribute_cache::{Access, LOADS};

#[inline(always)]
fn attempt(work: impl FnOnce() -> PyResult<Obj>) -> Word {
    NoPython::during(|| work().map_or(Word::EMPTY, Obj::into_word))
}

/// The outcome of a test is 0 or 1, or `EMPTY`.
#[inline(always)]
fn test(quickly: Option<bool>, work: impl FnOnce() -> PyResult<bool>) -> Word {
    quickly.or_else(|| NoPython::during(|| work().ok())).map_or(Word::EMPTY, |outcome| Word(outcome.into()))
}

/// For an operator in place, the left operand must have no method for that.
pub unsafe extern "C" fn binary(operator: usize, left: Word, right: Word) -> Word {
    let (op, in_place) = (BinaryOp::ALL[operator % BinaryOp::ALL.len()], operator >= BinaryOp::ALL.len());
    if let Some((left, right)) = exact::<Str>(left).zip(exact::<Str>(right)).filter(|_| op == BinaryOp::Add) {
        return attempt(|| Str::join(None, [left, right].into_iter()).map(Obj::from));
    }
    let (left, right) = (lend(left), lend(right));
    let slots = left.class().slots();
    if in_place && (slots.has(krait_object::class::Slot::IAdd.plus(op as u8)) || slots.iconcat().is_some()) {
        return Word::EMPTY;
    }
    attempt(|| left.binary(op, &right))
}

pub unsafe extern "C" fn compare(operator: usize, left: Word, right: Word) -> Word {
    let op = CompareOp::ALL[operator];
    let quickly = match op {
        CompareOp::Eq | CompareOp::Ne => {
            let strings = || Some(exact::<Str>(left)?.equals(exact(right)?));
            strings().or_else(|| quick::equal(left, right)).map(|equal| equal == (op == CompareOp::Eq))
        }
        _ => quick::compare_numbers(op, left, right),
    };
    test(quickly, || lend(left).rich_compare(&lend(right), op)?.as_bool().ok_or_else(memory_error))
}

pub unsafe extern "C" fn truth(value: Word) -> Word {
    test(quick::truth(value), || lend(value).is_true())
}

pub unsafe extern "C" fn contains(item: Word, container: Word) -> Word {
    // Without a method of its own, the container would be iterated, and might be used up.
    test(quick::contains(container, item), || {
        lend(container).class().slots().contains().ok_or_else(memory_error)?(&lend(container), &lend(item))
    })
}

pub unsafe extern "C" fn is_instance(object: Word, classes: Word) -> Word {
    test(quick::is_instance(object, classes), || lend(object).is_instance(&lend(classes)))
}

pub unsafe extern "C" fn length(object: Word) -> Word {
    quick::length(object)
        .map_or_else(|| attempt(|| lend(object).length().map(IntoObj::into_obj)), |length| Word::small(length as i64))
}

pub unsafe extern "C" fn item(container: Word, key: Word) -> Word {
    attempt(|| match exact::<Dict>(container) {
        Some(dict) => dict.get(&lend(key))?.ok_or_else(memory_error),
        None => lend(container).get_item(&lend(key)),
    })
}

/// These three need no more than a look at their operands, so they change no shape and postpone nothing.
/// This one gives a borrowed word.
pub unsafe extern "C" fn find_in_dict(dict: Word, key: Word, default: Word) -> Word {
    let place = (*dict.pointer().add(1).cast::<Dict>()).locate_plainly(&lend(key));
    place.map_or(Word::EMPTY, |place| *place.as_ref().unwrap_or(&default))
}

/// Gives what the value has replaced.
pub unsafe extern "C" fn replace_in_dict(dict: Word, key: Word, value: Word) -> Word {
    (*dict.pointer().add(1).cast::<Dict>())
        .replace_plainly(&lend(key), &lend(value))
        .map_or(Word::EMPTY, Obj::into_word)
}

pub unsafe extern "C" fn slice(sequence: Word, start: Word, stop: Word, step: Word) -> Word {
    let (sequence, start, stop, step) = (lend(sequence), lend(start), lend(stop), lend(step));
    let bounds = [&*start, &*stop, &*step];
    slices::take_plainly(&sequence, bounds).map_or_else(|| slice_otherwise(&sequence, bounds), Obj::into_word)
}

#[inline(never)]
fn slice_otherwise(sequence: &Obj, bounds: [&Obj; 3]) -> Word {
    attempt(|| sequence.get_item(&slices::slice_of(&bounds.map(Obj::clone))))
}

/// The value is a builtin sequence.
pub unsafe extern "C" fn store_slice(sequence: Word, start: Word, stop: Word, step: Word, value: Word) -> Word {
    attempt(|| slices::assign_with(&lend(sequence), [&lend(start), &lend(stop), &lend(step)], &lend(value)))
}

pub unsafe extern "C" fn call_one(function: Word, argument: Word) -> Word {
    attempt(|| lend(function).call1(&lend(argument)))
}

/// `dict.get`.
pub unsafe extern "C" fn item_or(dict: Word, key: Word, default: Word) -> Word {
    let dict = &*dict.pointer().add(1).cast::<Dict>();
    attempt(|| Ok(dict.get(&lend(key))?.unwrap_or_else(|| Obj::clone(&lend(default)))))
}

pub unsafe extern "C" fn store_item(container: Word, key: Word, value: Word) -> Word {
    attempt(|| {
        let (container, key, value) = (lend(container), lend(key), lend(value));
        match container.exact::<Dict>() {
            Some(dict) => dict.set(Obj::clone(&key), Obj::clone(&value)),
            // The value for a slice is iterated, and might be used up.
            None if key.is_a::<krait_object::types::Slice>() && value.is_iterator() => Err(memory_error()),
            None => container.set_item(&key, &value),
        }
        .map(|()| none())
    })
}

/// Makes room for one more item, unless C code reads the list.
pub unsafe extern "C" fn grow(list: Word) -> Word {
    let list = &*list.pointer().add(1).cast::<List>();
    if list.is_exposed() { Word::EMPTY } else { attempt(|| list.reserve(1).map(|()| none())) }
}

pub unsafe extern "C" fn iterate(iterable: Word) -> Word {
    attempt(|| lend(iterable).get_iter())
}

/// For a rule that has no use for its frame.
pub unsafe extern "C" fn rule(rule: Rule, arg: u32, operands: *const Obj, count: usize, frame: &Frame) -> Word {
    attempt(|| rule(At::new(frame, arg), std::slice::from_raw_parts(operands, count)))
}

pub unsafe extern "C" fn call_native(
    function: NativeFn,
    values: *const Obj,
    count: usize,
    names: *const Tuple,
) -> Word {
    attempt(|| super::apply(function, values, count, names))
}

/// A word that is neither a value nor `EMPTY`.
pub const NO_VALUE: Word = Word(12);

/// The outcome of a step of an iterator; `EMPTY` at its end, and `NO_VALUE` if it may run Python code.
pub unsafe extern "C" fn next(iterator: Word) -> Word {
    if !lend(iterator).class().has(krait_object::class::flags::QUIET_ITERATOR) {
        return NO_VALUE;
    }
    NoPython::during(|| lend(iterator).next().transpose()).map_or(Word::EMPTY, super::outcome)
}

/// The last step of an iterator that has no more items, and that runs no Python code.
pub unsafe extern "C" fn exhaust(iterator: Word) {
    NoPython::during(|| drop(lend(iterator).next()));
}

pub unsafe extern "C" fn equal_strings(left: &krait_object::value::Header, right: &krait_object::value::Header) -> u64 {
    let [left, right] = [left, right].map(|string| &*std::ptr::from_ref(string).add(1).cast::<Str>());
    left.equals(right).into()
}

/// These three give a borrowed word.
pub unsafe extern "C" fn class_of(object: Word) -> Word {
    lend(object).class().as_obj().word()
}

pub unsafe extern "C" fn attribute(object: Word, name: Word) -> Word {
    stored_value(object, LOADS.plan(object, lend(name).cast_unchecked())).unwrap_or(Word::EMPTY)
}

pub unsafe extern "C" fn method(object: Word, name: Word) -> Word {
    let plan = LOADS.plan(object, lend(name).cast_unchecked());
    if plan.access == Access::Method { Word(plan.detail) } else { Word::EMPTY }
}

pub unsafe extern "C" fn add(set: Word, item: Word) -> Word {
    attempt(|| (*set.pointer().add(1).cast::<Set>()).add(Obj::clone(&lend(item))).map(|()| none()))
}

/// An instance on which `__init__` has not run.
pub unsafe extern "C" fn instance(class: Word) -> Word {
    let class = &*class.pointer().add(1).cast::<Type>();
    krait_object::memory::alloc::start_instance(class, 0).map_or(Word::EMPTY, |object| Word::from_pointer(object))
}

/// The float operations that have no instruction. Each gives NaN where the interpreter must decide.
pub extern "C" fn power(base: f64, exponent: f64) -> f64 {
    krait_numeric::float::finite_pow(base, exponent).unwrap_or(f64::NAN)
}

pub extern "C" fn floor_mod(left: f64, right: f64) -> f64 {
    krait_numeric::float::floor_mod(left, right)
}

pub extern "C" fn floor_div(left: f64, right: f64) -> f64 {
    krait_numeric::float::floor_div(left, right)
}

pub extern "C" fn sin(angle: f64, _: f64) -> f64 {
    angle.sin()
}

pub extern "C" fn cos(angle: f64, _: f64) -> f64 {
    angle.cos()
}
