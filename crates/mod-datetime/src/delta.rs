//! `timedelta`.
//!
//! Invariant: only the days carry a sign. An inexact result is rounded to the nearest microsecond, with ties to even.

use krait_numeric::IBig;
use krait_numeric::int::big;
use krait_object::prelude::*;

use crate::KeptHash;
use crate::calendar::{Clock, DAY, HOUR, MINUTE, SECOND};

const MAX_DAYS: i32 = 999_999_999;

/// A duration: timedelta(days=0, seconds=0, microseconds=0, milliseconds=0, minutes=0, hours=0, weeks=0).
#[py_class("datetime.timedelta", subclassable)]
pub struct Delta {
    hash: KeptHash,
    days: i32,
    seconds: i32,
    microseconds: i32,
}

fn nearest(numerator: &IBig, denominator: &IBig) -> PyResult<IBig> {
    let (quotient, remainder) = big::div_mod(numerator, denominator)?;
    let excess = if big::is_negative(denominator) { denominator - remainder * 2 } else { remainder * 2 - denominator };
    let rounds_up = excess > IBig::ZERO || (excess == IBig::ZERO && big::low_bits(&quotient) & 1 == 1);
    Ok(quotient + u8::from(rounds_up))
}

/// An int or a float as a fraction; `None` for anything else.
fn as_ratio(number: &Obj) -> PyResult<Option<(IBig, IBig)>> {
    if !number.is_a::<Float>() {
        return Ok(number.int_view().map(|integer| (integer.to_big().into_owned(), IBig::ONE)));
    }
    let ratio = number.call_method(name!("as_integer_ratio"), &[])?;
    match ratio.cast::<Tuple>().map(|ratio| ratio.as_slice()) {
        Some([numerator, denominator]) => Ok(Some((numerator.parse()?, denominator.parse()?))),
        Some(_) => Err(value_error!("as_integer_ratio() must return a 2-tuple")),
        None => Err(type_error!(
            "unexpected return type from as_integer_ratio(): expected tuple, not '{}'",
            ratio.class().name()
        )),
    }
}

impl Delta {
    /// The microseconds in all of it.
    #[inline]
    pub fn total(&self) -> i128 {
        i128::from(self.days) * i128::from(DAY)
            + i128::from(i64::from(self.seconds) * SECOND + i64::from(self.microseconds))
    }

    fn big(&self) -> IBig {
        self.total().into()
    }

    #[inline]
    fn from_parts(days: i32, rest: i64) -> Self {
        Self { hash: KeptHash::unknown(), days, seconds: (rest / SECOND) as i32, microseconds: (rest % SECOND) as i32 }
    }

    /// A duration short enough to need no check.
    #[inline]
    pub fn of(total: i64) -> Ref<Self> {
        Ref::new(Self::from_parts(total.div_euclid(DAY) as i32, total.rem_euclid(DAY)))
    }

    fn checked(total: impl TryInto<i128>) -> PyResult<Self> {
        let too_large = || error!(OverflowError, "Python int too large to convert to C int");
        let total = total.try_into().map_err(|_| too_large())?;
        let (days, rest) = match i64::try_from(total) {
            Ok(total) => (total.div_euclid(DAY).into(), total.rem_euclid(DAY)),
            Err(_) => (total.div_euclid(DAY.into()), total.rem_euclid(DAY.into()) as i64),
        };
        match i32::try_from(days).map_err(|_| too_large())? {
            days if days.unsigned_abs() <= MAX_DAYS as u32 => Ok(Self::from_parts(days, rest)),
            days => Err(error!(OverflowError, "days={days}; must have magnitude <= {MAX_DAYS}")),
        }
    }

    fn make(total: impl TryInto<i128>) -> PyResult<Obj> {
        Ok(Ref::new(Self::checked(total)?).into())
    }
}

/// Applies `operation` if the other operand is a duration too.
#[inline]
fn with_delta(other: &Obj, operation: impl FnOnce(&Delta) -> PyResult<Obj>) -> PyResult<Obj> {
    other.cast::<Delta>().map_or(Ok(not_implemented()), |other| operation(other))
}

#[py_methods]
impl Delta {
    fn __new__(
        class: &Type,
        #[arg(named)] days: Option<&Obj>,
        seconds: Option<&Obj>,
        microseconds: Option<&Obj>,
        milliseconds: Option<&Obj>,
        minutes: Option<&Obj>,
        hours: Option<&Obj>,
        weeks: Option<&Obj>,
    ) -> PyResult<Ref<Self>> {
        let components = [
            ("microseconds", microseconds, 1),
            ("milliseconds", milliseconds, 1000),
            ("seconds", seconds, SECOND),
            ("minutes", minutes, MINUTE),
            ("hours", hours, HOUR),
            ("days", days, DAY),
            ("weeks", weeks, 7 * DAY),
        ];
        // Small integers, which are the rule, are summed apart from the rest.
        let (mut small, mut total, mut fraction) = (0_i128, IBig::ZERO, 0.0);
        for (name, value, unit) in components {
            match value.map(|value| (value, value.int_view(), value.float_value())) {
                None => {}
                Some((_, Some(IntView::Small(count)), _)) => small += i128::from(count) * i128::from(unit),
                Some((_, Some(count), _)) => total += &*count.to_big() * unit,
                Some((_, _, Some(count))) => {
                    let part = count.fract() * unit as f64;
                    total += krait_numeric::float::truncate(count)? * unit;
                    (small, fraction) = (small + part as i128, fraction + part.fract());
                }
                Some((other, ..)) => {
                    return Err(type_error!(
                        "unsupported type for timedelta {name} component: {}",
                        other.class().name()
                    ));
                }
            }
        }
        let parity = f64::from((small as u8 ^ big::low_bits(&total) as u8) & 1);
        let rounded = if fraction.fract().abs() == 0.5 {
            (fraction + parity).round_ties_even() - parity
        } else {
            fraction.round()
        };
        small += rounded as i128;
        Ref::new_of(class, if total == IBig::ZERO { Self::checked(small) } else { Self::checked(total + small) }?)
    }

    fn __add__(&self, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| Self::make(self.total() + other.total()))
    }

    fn __radd__(&self, other: &Obj) -> PyResult<Obj> {
        self.__add__(other)
    }

    fn __sub__(&self, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| Self::make(self.total() - other.total()))
    }

    fn __rsub__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| other.__sub__(this))
    }

    fn __neg__(&self) -> PyResult<Obj> {
        Self::make(-self.total())
    }

    fn __pos__(&self) -> PyResult<Obj> {
        Self::make(self.total())
    }

    fn __abs__(&self) -> PyResult<Obj> {
        Self::make(self.total().abs())
    }

    fn __mul__(&self, other: &Obj) -> PyResult<Obj> {
        let Some((numerator, denominator)) = as_ratio(other)? else { return Ok(not_implemented()) };
        Self::make(nearest(&(self.big() * numerator), &denominator)?)
    }

    fn __rmul__(&self, other: &Obj) -> PyResult<Obj> {
        self.__mul__(other)
    }

    fn __truediv__(&self, other: &Obj) -> PyResult<Obj> {
        match as_ratio(other)? {
            Some((numerator, denominator)) => Self::make(nearest(&(self.big() * denominator), &numerator)?),
            None => with_delta(other, |other| Ok(Obj::float(big::true_div(&self.big(), &other.big())?))),
        }
    }

    fn __floordiv__(&self, other: &Obj) -> PyResult<Obj> {
        match other.int_view() {
            Some(divisor) => Self::make(big::floor_div(&self.big(), &divisor.to_big())?),
            None => with_delta(other, |other| Ok(big::floor_div(&self.big(), &other.big())?.into_obj())),
        }
    }

    fn __mod__(&self, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| Self::make(big::floor_mod(&self.big(), &other.big())?))
    }

    fn __divmod__(&self, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |_| Ok((self.__floordiv__(other)?, self.__mod__(other)?).into_obj()))
    }

    fn __rtruediv__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| other.__truediv__(this))
    }

    fn __rfloordiv__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| other.__floordiv__(this))
    }

    fn __rmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| other.__mod__(this))
    }

    fn __rdivmod__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        with_delta(other, |other| other.__divmod__(this))
    }

    fn __bool__(&self) -> bool {
        self.total() != 0
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        with_delta(other, |other| Ok(Obj::bool(op.apply(self.total(), other.total()))))
    }

    fn __hash__(&self) -> PyResult<i64> {
        self.hash.of(|| Ok(self.total()))
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let parts = [("days", this.days), ("seconds", this.seconds), ("microseconds", this.microseconds)];
        let shown: Vec<_> =
            parts.iter().filter(|part| part.1 != 0).map(|(name, count)| format!("{name}={count}")).collect();
        format!(
            "{}({})",
            this.as_obj().class().name(),
            if shown.is_empty() { "0".to_owned() } else { shown.join(", ") }
        )
    }

    fn __str__(&self) -> String {
        let Clock { hour, minute, second, .. } = Clock::at(i64::from(self.seconds) * SECOND);
        let days =
            (self.days != 0).then(|| format!("{} day{}, ", self.days, if self.days.abs() == 1 { "" } else { "s" }));
        let fraction = (self.microseconds != 0).then(|| format!(".{:06}", self.microseconds));
        format!("{}{hour}:{minute:02}:{second:02}{}", days.unwrap_or_default(), fraction.unwrap_or_default())
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        (this.as_obj().class(), (this.days, this.seconds, this.microseconds)).into_obj()
    }

    /// The duration in seconds.
    fn total_seconds(&self) -> PyResult<f64> {
        Ok(if self.days.abs() < 100_000 {
            self.total() as i64 as f64 / 1e6
        } else {
            big::true_div(&self.big(), &SECOND.into())?
        })
    }

    /// The whole days, rounded down.
    #[py(member)]
    pub fn days(&self) -> i32 {
        self.days
    }

    /// The whole seconds beyond the days.
    #[py(member)]
    fn seconds(&self) -> i32 {
        self.seconds
    }

    /// The microseconds beyond the seconds.
    #[py(member)]
    fn microseconds(&self) -> i32 {
        self.microseconds
    }

    #[py(constant)]
    fn min() -> Ref<Self> {
        Ref::new(Self::from_parts(-MAX_DAYS, 0))
    }

    #[py(constant)]
    fn max() -> Ref<Self> {
        Ref::new(Self::from_parts(MAX_DAYS, DAY - 1))
    }

    #[py(constant)]
    fn resolution() -> Ref<Self> {
        Self::of(1)
    }
}
