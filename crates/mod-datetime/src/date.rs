//! `date`.
//!
//! Invariant: a datetime is a date by inheritance, but the two never compare, add or subtract as equals.

use krait_object::prelude::*;

use crate::calendar::{Clock, DAY, Day};
use crate::datetime::DateTime;
use crate::delta::Delta;
use crate::{KeptHash, iso, local, pickled_state, required, strftime};

krait_object::struct_sequence! {
    /// A day by its ISO year, week and weekday.
    pub IsoCalendarDate = "datetime.IsoCalendarDate" { year, week, weekday }
}

#[py_methods(IsoCalendarDate)]
impl PickledAsTuple {
    fn __reduce__(this: &Tuple) -> Obj {
        (Tuple::class(), (Tuple::from_slice(this),)).into_obj()
    }
}

/// A day in the Gregorian calendar: date(year, month, day).
#[py_class("datetime.date", subclassable)]
pub struct Date {
    pub(crate) hash: KeptHash,
    pub(crate) has_zone: bool,
    pub(crate) day: [u8; 4],
    /// A datetime keeps its hour, minute and second here.
    pub(crate) time: [u8; 3],
}

/// A date that is not a datetime.
fn plain(value: &Obj) -> Option<Day> {
    value.cast::<Date>().filter(|_| !value.is_a::<DateTime>()).map(|date| date.get())
}

impl Date {
    #[inline]
    pub fn of(day: Day) -> Self {
        Self { hash: KeptHash::unknown(), has_zone: false, day: day.pack(), time: [0; 3] }
    }

    #[inline]
    pub fn get(&self) -> Day {
        Day::unpack(self.day)
    }

    /// An instance of `class`, made by calling it unless it is `date` itself.
    fn make(class: &Type, day: Day) -> PyResult<Obj> {
        if class.is_exactly::<Self>() {
            Ok(Ref::new(Self::of(day)).into())
        } else {
            class.as_obj().call(&day.fields().map(i32::into_obj))
        }
    }

    fn shifted(this: &Ref<Self>, by: &Obj, sign: i64) -> PyResult<Obj> {
        let Some((day, delta)) = plain(this.as_obj()).zip(by.cast::<Delta>()) else { return Ok(not_implemented()) };
        Self::make(this.as_obj().class(), Day::reached(day.ordinal() + sign * i64::from(delta.days()))?)
    }

    /// The same day, with some of the fields replaced.
    pub fn with(&self, year: Option<i32>, month: Option<i32>, day: Option<i32>) -> PyResult<Day> {
        let old = self.get();
        Day::new(year.unwrap_or(old.year), month.unwrap_or(old.month), day.unwrap_or(old.day))
    }
}

#[py_methods]
impl Date {
    fn __new__(class: &Type, #[arg(named)] year: &Obj, month: Option<i32>, day: Option<i32>) -> PyResult<Ref<Self>> {
        let state =
            if month.is_none() { pickled_state(year, |codes| (1..=12).contains(&codes[2]), "date")? } else { None };
        let day = match state {
            Some(state) => Day::unpack(state),
            None => Day::new(year.parse()?, required(month, "month", 2)?, required(day, "day", 3)?)?,
        };
        Ref::new_of(class, Self::of(day))
    }

    /// The local date now.
    #[py(classmethod)]
    fn today(class: &Type) -> PyResult<Obj> {
        class
            .as_obj()
            .call_method(name!("fromtimestamp"), &[interpreter().import_from("time", name!("time"))?.call(&[])?])
    }

    /// The local date at a POSIX timestamp.
    #[py(classmethod)]
    fn fromtimestamp(class: &Type, timestamp: &Obj) -> PyResult<Obj> {
        Self::make(class, local::wall_time(local::moment_of(timestamp, true)?)?.0)
    }

    /// The date with this number, where 1 January of the year 1 is 1.
    #[py(classmethod)]
    fn fromordinal(class: &Type, ordinal: i32) -> PyResult<Obj> {
        if ordinal < 1 {
            Err(value_error!("ordinal must be >= 1"))
        } else {
            Self::make(class, Day::from_ordinal(ordinal.into())?)
        }
    }

    /// The date that a string gives in one of ISO 8601's formats.
    #[py(classmethod)]
    fn fromisoformat(class: &Type, string: &Obj) -> PyResult<Obj> {
        Self::make(class, iso::parse(string, iso::day)?)
    }

    /// The date with an ISO year, week and weekday.
    #[py(classmethod)]
    fn fromisocalendar(class: &Type, #[arg(named)] year: &Obj, week: &Obj, day: &Obj) -> PyResult<Obj> {
        let number = |value: &Obj| {
            i32::try_from(value.to_clamped()?).map_err(|_| value_error!("ISO calendar component out of range"))
        };
        Self::make(class, Day::from_iso_week(number(year)?, number(week)?, number(day)?)?)
    }

    /// The date that a string gives in a format like strftime's.
    #[py(classmethod)]
    fn strptime(class: &Type, string: Ref<Str>, format: Ref<Str>) -> PyResult<Obj> {
        strftime::parse(name!("_strptime_datetime_date"), class, string, format)
    }

    /// A copy with some fields replaced.
    fn replace(
        this: &Ref<Self>,
        #[arg(named)] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
    ) -> PyResult<Obj> {
        Self::make(this.as_obj().class(), this.with(year, month, day)?)
    }

    fn __replace__(this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        crate::replace_fields(this, args)
    }

    fn __add__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        Self::shifted(this, other, 1)
    }

    fn __radd__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        Self::shifted(this, other, 1)
    }

    fn __sub__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        match plain(this.as_obj()).zip(plain(other)) {
            Some((left, right)) => Ok(Delta::of((left.ordinal() - right.ordinal()) * DAY).into()),
            None => Self::shifted(this, other, -1),
        }
    }

    fn __rsub__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        other.cast::<Self>().map_or(Ok(not_implemented()), |other| Self::__sub__(other, this))
    }

    fn __richcmp__(this: &Obj, other: &Obj, op: CompareOp) -> Obj {
        plain(this).zip(plain(other)).map_or_else(not_implemented, |(left, right)| Obj::bool(op.apply(left, right)))
    }

    fn __hash__(&self) -> i64 {
        krait_object::types::hash_bytes(&self.day)
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let Day { year, month, day } = this.get();
        format!("{}({year}, {month}, {day})", this.as_obj().class().name())
    }

    fn __str__(this: &Obj) -> PyResult<Obj> {
        this.call_method(name!("isoformat"), &[])
    }

    fn __format__(this: &Obj, format_spec: &Ref<Str>) -> PyResult<Obj> {
        strftime::apply_spec(this, format_spec)
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        (this.as_obj().class(), (Bytes::new(&this.day),)).into_obj()
    }

    /// The date as YYYY-MM-DD.
    fn isoformat(&self) -> TextBuf {
        iso::format_day(self.get())
    }

    /// The date in a format for time.strftime.
    fn strftime(this: &Obj, #[arg(named)] format: Text<'_>) -> PyResult<Obj> {
        let (clock, zone) = this.cast::<DateTime>().map(|moment| (moment.clock(), moment.zone(this))).unzip();
        strftime::format(format, &this.call_method(name!("timetuple"), &[])?, clock.unwrap_or_default(), zone.flatten())
    }

    /// The date as time.ctime shows it.
    fn ctime(&self) -> String {
        strftime::ctime(self.get(), Clock::default())
    }

    /// The date as a time.struct_time.
    fn timetuple(&self) -> PyResult<Obj> {
        strftime::struct_time(self.get(), Clock::default(), -1)
    }

    /// The number of the day, where 1 January of the year 1 is 1.
    fn toordinal(&self) -> i64 {
        self.get().ordinal()
    }

    /// The day of the week, from 0 for Monday.
    fn weekday(&self) -> i64 {
        self.get().weekday()
    }

    /// The day of the week, from 1 for Monday.
    fn isoweekday(&self) -> i64 {
        self.weekday() + 1
    }

    /// The ISO year, week and weekday.
    fn isocalendar(&self) -> PyResult<Obj> {
        let (year, week) = self.get().iso_week();
        IsoCalendarDate::new([year.into(), week, self.isoweekday()].map(Obj::int))
    }

    #[py(getter)]
    fn year(&self) -> i32 {
        self.get().year
    }

    #[py(getter)]
    fn month(&self) -> i32 {
        self.get().month
    }

    #[py(getter)]
    fn day(&self) -> i32 {
        self.get().day
    }

    #[py(constant)]
    fn min() -> Ref<Self> {
        Ref::new(Self::of(Day::FIRST))
    }

    #[py(constant)]
    fn max() -> Ref<Self> {
        Ref::new(Self::of(Day::LAST))
    }

    #[py(constant)]
    fn resolution() -> Ref<Delta> {
        Delta::of(DAY)
    }
}
