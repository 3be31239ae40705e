//! `Context`: its attributes, and how it records and traps the conditions of an operation.

use std::cell::Cell;

use krait_decimal::{Context as Settings, Decimal, MAX_EXPONENT, MAX_PRECISION, Notation, Operation, Rounding};
use krait_object::prelude::*;

use crate::convert::{self, operand};
use crate::number::Number;
use crate::signals::{self, Signals};
use crate::state;

pub const ROUNDINGS: [(&str, Rounding); 8] = [
    ("ROUND_UP", Rounding::Up),
    ("ROUND_DOWN", Rounding::Down),
    ("ROUND_CEILING", Rounding::Ceiling),
    ("ROUND_FLOOR", Rounding::Floor),
    ("ROUND_HALF_UP", Rounding::HalfUp),
    ("ROUND_HALF_DOWN", Rounding::HalfDown),
    ("ROUND_HALF_EVEN", Rounding::HalfEven),
    ("ROUND_05UP", Rounding::ZeroFiveUp),
];

pub const OPTIONS: [&str; 8] = ["prec", "rounding", "Emin", "Emax", "capitals", "clamp", "flags", "traps"];
pub type Options<'a> = [Option<&'a Obj>; 8];

pub fn parse_rounding(name: &Obj) -> PyResult<Rounding> {
    let name = name.cast::<Str>().and_then(|name| name.as_ascii());
    ROUNDINGS.into_iter().find(|(known, _)| name == Some(known)).map(|(_, rounding)| rounding).ok_or_else(|| {
        type_error!(
            "valid values for rounding are:\n  [ROUND_CEILING, ROUND_FLOOR, ROUND_UP, ROUND_DOWN,\n   ROUND_HALF_UP, \
             ROUND_HALF_DOWN, ROUND_HALF_EVEN,\n   ROUND_05UP]"
        )
    })
}

fn within(value: &Obj, range: std::ops::RangeInclusive<i64>, complaint: &str) -> PyResult<i64> {
    let value = if value.is_a::<Int>() {
        value.parse::<isize>()? as i64
    } else {
        return Err(type_error!("an integer is required"));
    };
    if range.contains(&value) { Ok(value) } else { Err(exc::ValueError.with(complaint)) }
}

/// The precision, rounding and range of decimal arithmetic, and which of its conditions raise exceptions.
#[py_class("decimal.Context", subclassable)]
#[derive(Clone)]
pub struct Context {
    pub settings: Cell<Settings>,
    pub capitals: Cell<bool>,
    pub flags: Cell<u16>,
    pub traps: Cell<u16>,
}

impl Context {
    pub fn new(precision: i64, reach: i64, rounding: Rounding, traps: u16) -> Self {
        let settings = Settings { precision, min_exponent: -reach, max_exponent: reach, rounding, clamps: false };
        Self { settings: settings.into(), capitals: true.into(), flags: 0.into(), traps: traps.into() }
    }

    pub fn fresh_copy(&self) -> Ref<Self> {
        Ref::new(Self { flags: 0.into(), ..self.clone() })
    }

    pub fn change(&self, edit: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings.get();
        edit(&mut settings);
        self.settings.set(settings);
    }

    pub fn configure(&self, options: Options) -> PyResult<()> {
        let setters =
            [Self::set_prec, Self::set_rounding, Self::set_least, Self::set_most, Self::set_capitals, Self::set_clamp];
        setters.into_iter().zip(options).try_for_each(|(set, value)| value.map_or(Ok(()), |value| set(self, value)))?;
        let mut sets = [&self.flags, &self.traps].into_iter().zip(&options[6..]);
        sets.try_for_each(|(set, value)| {
            value.map_or(Ok(()), |value| signals::read_list_or_mapping(value).map(|bits| set.set(bits)))
        })
    }

    /// Records conditions, and raises the exception of any that are trapped.
    #[inline]
    pub fn signal(&self, conditions: u16) -> PyResult<()> {
        self.flags.update(|flags| flags | conditions);
        if conditions & self.traps.get() == 0 { Ok(()) } else { Err(signals::raise(conditions & self.traps.get())) }
    }

    #[inline(always)]
    pub fn work<R>(&self, work: impl FnOnce(&mut Operation) -> krait_decimal::Result<R>) -> PyResult<R> {
        let mut operation = self.settings.get().begin();
        let result = work(&mut operation).map_err(|_| memory_error())?;
        self.signal(operation.conditions).map(|()| result)
    }

    #[inline(always)]
    pub fn run(&self, work: impl FnOnce(&mut Operation) -> krait_decimal::Result<Decimal>) -> PyResult<Obj> {
        self.work(work).map(Number::wrap)
    }

    pub fn divide_with_remainder(&self, a: &Decimal, b: &Decimal) -> PyResult<Obj> {
        self.work(|operation| operation.divmod(a, b))
            .map(|(quotient, rest)| (Number::wrap(quotient), Number::wrap(rest)).into_obj())
    }

    pub fn raise_to(&self, a: &Decimal, b: &Decimal, modulus: Option<&Decimal>) -> PyResult<Obj> {
        self.run(|operation| match modulus {
            Some(modulus) => operation.modular_power(a, b, modulus),
            None => operation.power(a, b),
        })
    }
}

#[py_methods]
impl Context {
    fn __new__(class: &Type, _args: Args) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { flags: 0.into(), ..Self::clone(&state().templates[0]) })
    }

    fn __init__(
        &self,
        #[arg(named, none)] prec: Option<&Obj>,
        #[arg(none)] rounding: Option<&Obj>,
        #[arg(none, name = "Emin")] least: Option<&Obj>,
        #[arg(none, name = "Emax")] most: Option<&Obj>,
        #[arg(none)] capitals: Option<&Obj>,
        #[arg(none)] clamp: Option<&Obj>,
        #[arg(none)] flags: Option<&Obj>,
        #[arg(none)] traps: Option<&Obj>,
    ) -> PyResult<()> {
        self.configure([prec, rounding, least, most, capitals, clamp, flags, traps])
    }

    fn __repr__(&self) -> String {
        let (precision, rounding, least, most) = (self.prec(), self.rounding(), self.least(), self.most());
        let (capitals, clamp, [flags, traps]) =
            (self.capitals(), self.clamp(), [&self.flags, &self.traps].map(|set| signals::names_of(set.get())));
        format!(
            "Context(prec={precision}, rounding={rounding}, Emin={least}, Emax={most}, capitals={capitals}, clamp={clamp}, \
             flags=[{flags}], traps=[{traps}])"
        )
    }

    fn __delattr__(&self, _name: &Obj) -> PyResult<()> {
        Err(error!(AttributeError, "context attributes cannot be deleted"))
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        let numbers = [this.prec().into_obj(), this.rounding().into(), this.least().into_obj(), this.most().into_obj()];
        let switches = [this.capitals(), this.clamp()].map(IntoObj::into_obj);
        let sets = [&this.flags, &this.traps].map(|set| signals::signals_of(set.get()).into_obj());
        (this.as_obj().class(), Tuple::from_vec([&numbers[..], &switches, &sets].concat())).into_obj()
    }

    /// A duplicate, flags included.
    fn copy(&self) -> Ref<Self> {
        Ref::new(self.clone())
    }

    fn __copy__(&self) -> Ref<Self> {
        self.copy()
    }

    /// Lower every flag.
    fn clear_flags(&self) {
        self.flags.set(0);
    }

    /// Trap nothing.
    fn clear_traps(&self) {
        self.traps.set(0);
    }

    /// The least exponent of a subnormal number.
    #[py(name = "Etiny")]
    fn tiny(&self) -> i64 {
        self.settings.get().tiny_exponent()
    }

    /// The greatest exponent of a number that has all its digits.
    #[py(name = "Etop")]
    fn top(&self) -> i64 {
        self.settings.get().top_exponent()
    }

    /// Ten.
    fn radix(&self) -> Obj {
        Number::wrap(10.into())
    }

    /// A number, rounded to this context. A string may have no spaces or underscores.
    fn create_decimal(&self, num: Option<&Obj>) -> PyResult<Obj> {
        num.map_or(Ok(Decimal::default()), |value| convert::rounded(value, self)).map(Number::wrap)
    }

    /// A float or an int, rounded to this context.
    fn create_decimal_from_float(&self, f: &Obj) -> PyResult<Obj> {
        let number = convert::from_real(f).ok_or_else(|| type_error!("argument must be int or float"))?;
        self.run(|operation| operation.fit(number))
    }

    /// The number, rounded to this context.
    fn _apply(&self, x: &Obj) -> PyResult<Obj> {
        operand(x).and_then(|x| self.run(|operation| operation.fit(x.into_owned())))
    }

    /// The number itself.
    fn canonical<'a>(&self, x: &'a Obj) -> PyResult<&'a Obj> {
        self.is_canonical(x).map(|_| x)
    }

    /// True, since every number is.
    fn is_canonical(&self, x: &Obj) -> PyResult<bool> {
        if x.is_a::<Number>() { Ok(true) } else { Err(type_error!("argument must be a Decimal")) }
    }

    /// The number as a Decimal, unrounded.
    fn copy_decimal(&self, x: &Obj) -> PyResult<Obj> {
        Ok(if x.is_a::<Number>() { x.clone() } else { Number::wrap(operand(x)?.into_owned()) })
    }

    /// The whole quotient and the remainder.
    fn divmod(&self, x: &Obj, y: &Obj) -> PyResult<Obj> {
        self.divide_with_remainder(&*operand(x)?, &*operand(y)?)
    }

    /// x times y plus z, rounded once.
    fn fma(&self, x: &Obj, y: &Obj, z: &Obj) -> PyResult<Obj> {
        let (x, y, z) = (operand(x)?, operand(y)?, operand(z)?);
        self.run(|operation| operation.fma(&x, &y, &z))
    }

    /// a to the power b, or the remainder of that.
    fn power(&self, #[arg(named)] a: &Obj, b: &Obj, #[arg(none)] modulo: Option<&Obj>) -> PyResult<Obj> {
        self.raise_to(&*operand(a)?, &*operand(b)?, modulo.map(operand).transpose()?.as_deref())
    }

    /// The number as text, with an exponent if it needs one.
    fn to_sci_string(&self, x: &Obj) -> PyResult<String> {
        Ok(operand(x)?.to_text(Notation::Scientific, self.capitals.get()))
    }

    #[py(getter)]
    fn prec(&self) -> i64 {
        self.settings.get().precision
    }

    #[py(setter)]
    fn set_prec(&self, value: &Obj) -> PyResult<()> {
        within(value, 1..=MAX_PRECISION, "valid range for prec is [1, MAX_PREC]")
            .map(|value| self.change(|it| it.precision = value))
    }

    #[py(getter)]
    fn rounding(&self) -> Ref<Str> {
        Str::intern(ROUNDINGS[self.settings.get().rounding as usize].0)
    }

    #[py(setter)]
    fn set_rounding(&self, value: &Obj) -> PyResult<()> {
        parse_rounding(value).map(|value| self.change(|it| it.rounding = value))
    }

    #[py(getter, name = "Emin")]
    fn least(&self) -> i64 {
        self.settings.get().min_exponent
    }

    #[py(setter, name = "Emin")]
    fn set_least(&self, value: &Obj) -> PyResult<()> {
        within(value, -MAX_EXPONENT..=0, "valid range for Emin is [MIN_EMIN, 0]")
            .map(|value| self.change(|it| it.min_exponent = value))
    }

    #[py(getter, name = "Emax")]
    fn most(&self) -> i64 {
        self.settings.get().max_exponent
    }

    #[py(setter, name = "Emax")]
    fn set_most(&self, value: &Obj) -> PyResult<()> {
        within(value, 0..=MAX_EXPONENT, "valid range for Emax is [0, MAX_EMAX]")
            .map(|value| self.change(|it| it.max_exponent = value))
    }

    #[py(getter)]
    fn capitals(&self) -> u8 {
        self.capitals.get().into()
    }

    #[py(setter)]
    fn set_capitals(&self, value: &Obj) -> PyResult<()> {
        within(value, 0..=1, "valid values for capitals are 0 or 1").map(|value| self.capitals.set(value == 1))
    }

    #[py(getter)]
    fn clamp(&self) -> u8 {
        self.settings.get().clamps.into()
    }

    #[py(setter)]
    fn set_clamp(&self, value: &Obj) -> PyResult<()> {
        within(value, 0..=1, "valid values for clamp are 0 or 1").map(|value| self.change(|it| it.clamps = value == 1))
    }

    /// Which signals have occurred.
    #[py(getter)]
    fn flags(this: Ref<Self>) -> PyResult<Ref<Signals>> {
        Signals::of(this, false)
    }

    #[py(setter)]
    fn set_flags(&self, value: &Obj) -> PyResult<()> {
        signals::read_mapping(value).map(|bits| self.flags.set(bits))
    }

    /// Which signals raise exceptions.
    #[py(getter)]
    fn traps(this: Ref<Self>) -> PyResult<Ref<Signals>> {
        Signals::of(this, true)
    }

    #[py(setter)]
    fn set_traps(&self, value: &Obj) -> PyResult<()> {
        signals::read_mapping(value).map(|bits| self.traps.set(bits))
    }
}
