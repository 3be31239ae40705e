//! The exception classes of conditions, and the mappings that show a context's flags and traps.

use std::cell::Cell;

use krait_decimal::condition::*;
use krait_object::class::new_class;
use krait_object::prelude::*;

use crate::context::Context;
use crate::state;

/// The signals, in the order that decides which is raised. Flags and traps hold all the bits of a signal or none.
const SIGNALS: [(&str, u16); 9] = [
    ("InvalidOperation", ANY_INVALID),
    ("FloatOperation", FLOAT_OPERATION),
    ("DivisionByZero", DIVISION_BY_ZERO),
    ("Overflow", OVERFLOW),
    ("Underflow", UNDERFLOW),
    ("Subnormal", SUBNORMAL),
    ("Inexact", INEXACT),
    ("Rounded", ROUNDED),
    ("Clamped", CLAMPED),
];

const REFUSAL: &str = "valid values for signals are:\n  [InvalidOperation, FloatOperation, DivisionByZero,\n   Overflow, \
                       Underflow, Subnormal, Inexact, Rounded,\n   Clamped]";

pub struct Classes {
    base: Ref<Type>,
    /// Each condition's class.
    conditions: Vec<(u16, Ref<Type>)>,
    mapping: Ref<Type>,
}

impl Classes {
    pub fn new() -> PyResult<Self> {
        let base = new_class("decimal.DecimalException", &[exc::ArithmeticError.class()], "")?;
        let (zero, wrong_type) = (Some(exc::ZeroDivisionError.class()), Some(exc::TypeError.class()));
        let mut conditions = Vec::<(u16, Ref<Type>)>::new();
        for (name, bit, parents, builtin) in [
            ("Clamped", CLAMPED, &[][..], None),
            ("Rounded", ROUNDED, &[], None),
            ("Inexact", INEXACT, &[], None),
            ("Subnormal", SUBNORMAL, &[], None),
            ("Underflow", UNDERFLOW, &[INEXACT, ROUNDED, SUBNORMAL], None),
            ("Overflow", OVERFLOW, &[INEXACT, ROUNDED], None),
            ("DivisionByZero", DIVISION_BY_ZERO, &[], zero),
            ("FloatOperation", FLOAT_OPERATION, &[], wrong_type),
            ("InvalidOperation", INVALID_OPERATION, &[], None),
            ("ConversionSyntax", CONVERSION_SYNTAX, &[INVALID_OPERATION], None),
            ("DivisionImpossible", DIVISION_IMPOSSIBLE, &[INVALID_OPERATION], None),
            ("DivisionUndefined", DIVISION_UNDEFINED, &[INVALID_OPERATION], zero),
            ("InvalidContext", INVALID_CONTEXT, &[INVALID_OPERATION], None),
        ] {
            let inherited = parents.iter().flat_map(|parent| conditions.iter().find(|(bit, _)| bit == parent));
            let bases: Vec<&Type> = inherited
                .map(|(_, class)| &**class)
                .chain(parents.is_empty().then_some(&*base))
                .chain(builtin)
                .collect();
            conditions.push((bit, new_class(&format!("decimal.{name}"), &bases, "")?));
        }
        let abstract_base = interpreter().import_from("collections.abc", name!("MutableMapping"))?;
        let namespace = Dict::new();
        namespace.set_str("__module__", "abc")?;
        let definition = ["SignalDict".into_obj(), (Signals::class(), &abstract_base).into_obj(), namespace.into()];
        Ok(Self { base, conditions, mapping: abstract_base.class().as_obj().call(&definition)?.parse()? })
    }

    pub fn add_to(&self, module: &Ref<Module>) -> PyResult<()> {
        self.conditions.iter().map(|(_, class)| class).chain([&self.base]).try_for_each(|class| module.add_type(class))
    }
}

/// The classes of the conditions among some bits, the most serious first.
fn classes_of(bits: u16) -> Vec<Obj> {
    let conditions = state().classes.get().map_or(&[][..], |classes| &classes.conditions);
    conditions.iter().rev().filter(|(bit, _)| bit & bits != 0).map(|(_, class)| class.to_obj()).collect()
}

/// The classes of the signals among some bits.
pub fn signals_of(bits: u16) -> Vec<Obj> {
    classes_of(bits & !ANY_INVALID | if bits & ANY_INVALID == 0 { 0 } else { INVALID_OPERATION })
}

pub fn names_of(bits: u16) -> String {
    let mut present: Vec<_> = SIGNALS.into_iter().filter(|(_, signal)| signal & bits != 0).collect();
    present.sort_by_key(|(_, signal)| signal.trailing_zeros());
    present.into_iter().map(|(name, _)| name).collect::<Vec<_>>().join(", ")
}

/// The exception for trapped conditions.
#[cold]
pub fn raise(trapped: u16) -> Exc {
    let class = signals_of(trapped).into_iter().find_map(|class| class.downcast::<Type>().ok());
    class.map_or_else(memory_error, |class| class.raise(Tuple::new([classes_of(trapped).into_obj()])))
}

fn each_signal() -> impl Iterator<Item = (Obj, u16)> {
    signals_of(u16::MAX).into_iter().zip(SIGNALS.map(|(_, bits)| bits))
}

fn bits_of(signal: &Obj) -> PyResult<u16> {
    each_signal().find(|(class, _)| class.is(signal)).map(|(_, bits)| bits).ok_or_else(|| exc::KeyError.with(REFUSAL))
}

/// The signals that a mapping turns on. It must have every signal as a key.
pub fn read_mapping(mapping: &Obj) -> PyResult<u16> {
    if let Some(signals) = mapping.cast::<Signals>() {
        return signals.with(Cell::get);
    }
    let dict = mapping.cast::<Dict>().ok_or_else(|| type_error!("argument must be a signal dict"))?;
    each_signal().try_fold(0, |on, (class, bits)| {
        let value = dict.get(&class)?.filter(|_| dict.len() == SIGNALS.len());
        Ok(if value.ok_or_else(|| exc::KeyError.with("invalid signal dict"))?.is_true()? { on | bits } else { on })
    })
}

pub fn read_list_or_mapping(signals: &Obj) -> PyResult<u16> {
    signals
        .cast::<List>()
        .map_or_else(|| read_mapping(signals), |list| list.iter().try_fold(0, |on, signal| Ok(on | bits_of(&signal)?)))
}

/// The flags or the traps of a context.
#[py_class("decimal.SignalDictMixin", subclassable)]
pub struct Signals {
    context: Option<Ref<Context>>,
    shows_traps: bool,
}

impl Signals {
    pub fn of(context: Ref<Context>, shows_traps: bool) -> PyResult<Ref<Self>> {
        let class = state().classes.get().map_or(Self::class(), |classes| &classes.mapping);
        Ref::new_of(class, Self { context: Some(context), shows_traps })
    }

    fn with<R>(&self, work: impl FnOnce(&Cell<u16>) -> R) -> PyResult<R> {
        let context = self.context.as_ref().ok_or_else(|| value_error!("invalid signal dict"))?;
        Ok(work(if self.shows_traps { &context.traps } else { &context.flags }))
    }
}

#[py_methods]
impl Signals {
    fn __new__(class: &Type) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { context: None, shows_traps: false })
    }

    fn __len__(&self) -> PyResult<usize> {
        self.with(|_| SIGNALS.len())
    }

    fn __iter__(&self) -> PyResult<Obj> {
        self.with(|_| Tuple::from_vec(signals_of(u16::MAX)))?.as_obj().get_iter()
    }

    fn __getitem__(&self, signal: &Obj) -> PyResult<bool> {
        Ok(self.with(Cell::get)? & bits_of(signal)? != 0)
    }

    fn __setitem__(&self, signal: &Obj, value: &Obj) -> PyResult<()> {
        let (bits, is_on) = (self.with(|_| bits_of(signal))??, value.is_true()?);
        self.with(|cell| cell.update(|old| if is_on { old | bits } else { old & !bits }))
    }

    fn __delitem__(&self, _signal: &Obj) -> PyResult<()> {
        Err(value_error!("signal keys cannot be deleted"))
    }

    fn __repr__(&self) -> PyResult<String> {
        let on = self.with(Cell::get)?;
        let entry =
            |(name, bits)| format!("<class 'decimal.{name}'>:{}", if on & bits == 0u16 { "False" } else { "True" });
        Ok(format!("{{{}}}", SIGNALS.map(entry).join(", ")))
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let mine = self.with(Cell::get)?;
        match read_mapping(other) {
            Ok(theirs) if op.is_equality() => Ok(Obj::bool(op.apply(names_of(mine), names_of(theirs)))),
            Err(error) if !error.matches(&exc::KeyError) && !error.matches(&exc::TypeError) => Err(error),
            _ => Ok(not_implemented()),
        }
    }

    /// The same as a dict.
    fn copy(&self) -> PyResult<Ref<Dict>> {
        let (on, dict) = (self.with(Cell::get)?, Dict::new());
        each_signal().try_for_each(|(class, bits)| dict.set(class, Obj::bool(on & bits != 0))).map(|()| dict)
    }
}
