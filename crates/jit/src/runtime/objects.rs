//! Makes the objects that machine code has so far kept as their parts. Each function takes its arguments over.

use std::cell::Cell;

use krait_builtins_containers::{
    DictItems, DictKeys, DictValues, Enumerate, ItemIterator, KeyIterator, ListReverseIterator, Map, ValueIterator, Zip,
};
use krait_builtins_text::{AsciiIterator, BytesIterator};
use krait_numeric::math::sums::CompensatedSum;
use krait_object::memory::cell::NoPython;
use krait_object::prelude::*;
use krait_object::types::{ListIterator, Range, RangeIterator, Slice, TupleIterator};
use krait_object::value::Word;
use krait_vm::frame::State;
use krait_vm::register::Body;
use krait_vm::{CellObject, Function, generator};

use crate::profile::{Op, Program};

/// The most registers of a generator that is kept as its parts.
pub const MOST_REGISTERS: usize = 48;

/// What a dict's view or iterator gives.
#[derive(Clone, Copy, PartialEq)]
pub enum Entries {
    Keys,
    Values,
    Items,
}

/// Each comment lists the parts. All the numbers are ints that fit a word.
#[derive(Clone, Copy, PartialEq)]
pub enum Form {
    /// It is an object already, or needs none.
    Real,
    Tuple,
    /// The function that defines it, its code, its closure or `None`.
    Function,
    /// The start, the stop, the step.
    Range,
    /// The same, of any kind.
    Slice,
    /// The dict.
    View(Entries),
    /// The position, the dict, the length that it had, the number of entries left.
    DictIterator(Entries),
    /// The next item, the stop, the step.
    RangeIterator,
    /// The next index, the sequence.
    ListIterator,
    TupleIterator,
    AsciiIterator,
    BytesIterator,
    /// The number of items left, the list.
    Reversed,
    /// The count, the iterator.
    Enumerate,
    Zip,
    /// The function, the iterator.
    Map,
    /// The statement that it rests on, the function, the registers. `points` has a bit for each suspension that may be the one.
    Generator {
        body: *const Body,
        points: u32,
    },
    /// A generator whose parts are in a frame for now.
    Running,
}

impl Form {
    pub fn class(self) -> &'static Type {
        match self {
            Self::Tuple => Tuple::class(),
            Self::Function => Function::class(),
            Self::Range => Range::class(),
            Self::RangeIterator => RangeIterator::class(),
            Self::ListIterator => ListIterator::class(),
            Self::TupleIterator => TupleIterator::class(),
            Self::Reversed => ListReverseIterator::class(),
            Self::Enumerate => Enumerate::class(),
            Self::Zip => Zip::class(),
            Self::Map => Map::class(),
            Self::Slice => Slice::class(),
            Self::View(entries) => [DictKeys::class, DictValues::class, DictItems::class][entries as usize](),
            Self::DictIterator(entries) => {
                [KeyIterator::class, ValueIterator::class, ItemIterator::class][entries as usize]()
            }
            Self::AsciiIterator => AsciiIterator::class(),
            Self::BytesIterator => BytesIterator::class(),
            // SAFETY: the unit keeps the body's code object alive.
            Self::Generator { body, .. } => generator::class_for(crate::profile::code_of(unsafe { &*body })),
            Self::Real | Self::Running => Object::class(),
        }
    }
}

pub unsafe extern "C" fn tuple(items: *const Word, count: usize) -> Word {
    Tuple::from_fn(count, |index| Obj::from_word(*items.add(index))).into_obj().into_word()
}

pub unsafe extern "C" fn list(items: *const Word, count: usize) -> Word {
    let mut storage = List::storage(count).unwrap_or_default();
    storage.extend((0..count).map(|index| Obj::from_word(*items.add(index))));
    List::new(storage).into_obj().into_word()
}

pub extern "C" fn set() -> Word {
    krait_object::types::Set::new().into_obj().into_word()
}

pub extern "C" fn dict() -> Word {
    Dict::new().into_obj().into_word()
}

pub unsafe extern "C" fn cell(contents: Word) -> Word {
    CellObject::new((contents != Word::EMPTY).then(|| Obj::from_word(contents))).into_obj().into_word()
}

pub extern "C" fn float(bits: u64) -> Word {
    Obj::float(f64::from_bits(bits)).into_word()
}

/// What `sum` gives for the bits of its total and of its error. Minus zero stands for no terms.
pub extern "C" fn float_sum(total: u64, error: u64) -> Word {
    let sum = CompensatedSum { sum: f64::from_bits(total), error: f64::from_bits(error) };
    if total == (-0.0f64).to_bits() { Word::small(0) } else { float(sum.total().to_bits()) }
}

/// A generator whose `ip` and registers the caller fills.
pub unsafe extern "C" fn generator(body: &Body, function: Word) -> Word {
    generator::allocate(body, function).into_word()
}

/// A generator that rests on a statement, with all of its registers.
unsafe fn resting_generator(body: &Body, index: usize, function: Word, registers: &[Word]) -> Word {
    let made = generator(body, function);
    let frame = generator::frame_of(made);
    registers.iter().enumerate().for_each(|(at, &word)| (*frame).register(at).write(word));
    (*frame).ip = body.instr(index);
    if Program::of(body).is_some_and(|program| program.statements[index].op != Op::MakeGenerator) {
        (*frame).status.state = State::Suspended;
    }
    made
}

/// A function that `outer` defines. It takes over the closure, which is `None` or of the right length.
pub unsafe extern "C" fn function(outer: Word, code: Word, closure: Word) -> Word {
    let outer = &*outer.pointer().add(1).cast::<Function>();
    let function = Function::with_builtins(
        Ref::from_pointer(code.retain().pointer()),
        outer.globals.clone(),
        outer.builtins.clone(),
    );
    drop(Obj::from_word(closure).downcast().map(|closure| function.set_closure(closure)));
    function.into_obj().into_word()
}

pub unsafe extern "C" fn assemble(form: &Form, parts: *const Word, count: usize) -> Word {
    let parts = std::slice::from_raw_parts(parts, count);
    let part = |index: usize| Obj::from_word(parts[index]);
    let index = || Cell::new(parts[0].int() as usize);
    // These calls only put their arguments together, and cannot fail.
    let call = |parts: &[Obj]| {
        NoPython::during(|| {
            form.class().slots().new().and_then(|new| new(form.class().as_obj(), Args::positional(parts)).ok())
        })
    };
    match *form {
        Form::Tuple => return tuple(parts.as_ptr(), count),
        Form::Generator { body, .. } => {
            return resting_generator(&*body, parts[0].int() as usize, parts[1], &parts[2..]);
        }
        Form::Function => return function(part(0).word(), part(1).word(), parts[2]),
        Form::Range => call(&[part(0), part(1), part(2)]).unwrap_or_default(),
        Form::RangeIterator => {
            let [next, stop, step] = [0, 1, 2].map(|index| parts[index].int());
            let remaining = ((stop - next) * step.signum()).max(0).unsigned_abs().div_ceil(step.unsigned_abs());
            Ref::new(RangeIterator { next: Cell::new(next), step, remaining: Cell::new(remaining) }).into()
        }
        Form::ListIterator => {
            Ref::new(ListIterator { index: index(), list: Field::new(part(1).downcast().ok()) }).into()
        }
        Form::TupleIterator => {
            Ref::new(TupleIterator { index: index(), tuple: Field::new(part(1).downcast().ok()) }).into()
        }
        Form::Reversed => {
            ListReverseIterator::with_remaining(index().get(), Ref::from_pointer(parts[1].pointer())).into()
        }
        Form::Enumerate => call(&[part(1), part(0)]).unwrap_or_default(),
        Form::Slice => Ref::new(Slice { start: part(0), stop: part(1), step: part(2) }).into(),
        Form::View(entries) => {
            let dict = Ref::from_pointer(parts[0].pointer());
            match entries {
                Entries::Keys => Ref::new(DictKeys { dict }).into(),
                Entries::Values => Ref::new(DictValues { dict }).into(),
                Entries::Items => Ref::new(DictItems { dict }).into(),
            }
        }
        Form::DictIterator(entries) => {
            let (dict, numbers) = (Ref::from_pointer(parts[1].pointer()), [0, 2, 3].map(|at| parts[at].int() as usize));
            match entries {
                Entries::Keys => KeyIterator::at(&dict, numbers).into(),
                Entries::Values => ValueIterator::at(&dict, numbers).into(),
                Entries::Items => ItemIterator::at(&dict, numbers).into(),
            }
        }
        Form::AsciiIterator => AsciiIterator::at(Ref::from_pointer(parts[1].pointer()), index().get()),
        Form::BytesIterator => BytesIterator::at(Ref::from_pointer(parts[1].pointer()), index().get()),
        Form::Zip | Form::Map => call(&(0..count).map(part).collect::<Vec<_>>()).unwrap_or_default(),
        Form::Real | Form::Running => none(),
    }
    .into_word()
}
