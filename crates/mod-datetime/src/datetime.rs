//! `datetime`.
//!
//! Invariant: datetimes with the same zone object compare and subtract by their wall clocks, and others in UTC.

use krait_object::prelude::*;

use crate::calendar::{Clock, DAY, Day, EPOCH, SECOND};
use crate::date::Date;
use crate::delta::Delta;
use crate::time::Time;
use crate::zone::{self, TimeZone, Zone, ZoneArg};
use crate::{call_with_time, iso, local, pickled_state, repr_of_time, required, strftime};

/// A date with a time of day: datetime(year, month, day, hour=0, minute=0, second=0, microsecond=0, tzinfo=None).
#[py_class("datetime.datetime", subclassable, base = Date)]
pub struct DateTime {
    date: Date,
    microsecond: [u8; 3],
    fold: bool,
    zone: Option<Obj>,
}

impl DateTime {
    #[inline]
    fn of(day: Day, clock: Clock, zone: Option<&Obj>) -> Self {
        let [hour, minute, second, microsecond @ ..] = clock.pack();
        let date = Date { has_zone: zone.is_some(), time: [hour, minute, second], ..Date::of(day) };
        Self { date, microsecond, fold: clock.fold, zone: zone.cloned() }
    }

    #[inline]
    fn make(class: &Type, day: Day, clock: Clock, zone: Option<&Obj>) -> PyResult<Obj> {
        match class.is_exactly::<Self>() {
            true => Ok(Ref::new(Self::of(day, clock, zone)).into()),
            false => call_with_time(class, &day.fields(), clock, zone),
        }
    }

    /// A number that orders wall times.
    #[inline]
    fn sort_key(&self) -> (u32, u64) {
        let ([hour, minute, second], [high, middle, low]) = (self.date.time, self.microsecond);
        (
            u32::from_be_bytes(self.date.get().pack()),
            u64::from_be_bytes([0, 0, hour, minute, second, high, middle, low]),
        )
    }

    #[inline]
    pub fn day_part(&self) -> Day {
        self.date.get()
    }

    #[inline]
    pub fn clock(&self) -> Clock {
        let ([hour, minute, second], [high, middle, low]) = (self.date.time, self.microsecond);
        Clock::unpack([hour, minute, second, high, middle, low], self.fold)
    }

    #[inline]
    pub fn zone_info(&self) -> Option<&Obj> {
        self.zone.as_ref().filter(|_| self.date.has_zone)
    }

    /// The zone, to be asked about `this`, which is the object around `self`.
    #[inline]
    pub fn zone<'a>(&'a self, this: &'a Obj) -> Option<Zone<'a>> {
        self.zone_info().map(|info| Zone { info, subject: Some(this) })
    }

    #[inline]
    fn offset(this: &Ref<Self>) -> PyResult<Option<i64>> {
        zone::offset(this.zone(this.as_obj()))
    }

    /// The moment that the wall clock shows.
    #[inline]
    fn wall(&self) -> i64 {
        self.date.get().ordinal() * DAY + self.clock().since_midnight()
    }

    /// The moment in UTC, taking a naive datetime as local time.
    fn in_utc(this: &Ref<Self>) -> PyResult<i64> {
        Self::offset(this)?.map_or_else(|| local::from_wall(this.wall(), this.fold), |offset| Ok(this.wall() - offset))
    }

    /// The same wall clock, so many microseconds later.
    pub fn shifted(this: &Ref<Self>, by: i128) -> PyResult<Obj> {
        let moment = (i128::from(this.wall()) + by).clamp(0, i64::MAX.into()) as i64;
        Self::make(this.as_obj().class(), Day::reached(moment / DAY)?, Clock::at(moment), this.zone_info())
    }

    /// The offset that it would have with the given fold.
    fn offset_with_fold(this: &Ref<Self>, fold: bool) -> PyResult<Option<i64>> {
        if fold == this.fold || this.zone_info().is_none_or(Obj::is_a::<TimeZone>) {
            return Self::offset(this);
        }
        let twin = Self::of(this.date.get(), Clock { fold, ..this.clock() }, this.zone_info());
        Self::offset(&Ref::new_of(this.as_obj().class(), twin)?)
    }

    /// `left - right`; `None` if only one of them is naive.
    #[inline]
    fn distance(left: &Ref<Self>, right: &Ref<Self>) -> PyResult<Option<i64>> {
        let on_wall = left.wall() - right.wall();
        if zone::is_shared(left.zone_info(), right.zone_info()) {
            return Ok(Some(on_wall));
        }
        let (first, second) = (Self::offset(left)?, Self::offset(right)?);
        Ok((first.is_some() == second.is_some()).then(|| on_wall - first.unwrap_or(0) + second.unwrap_or(0)))
    }

    /// A moment in UTC as it is in a zone, or in local time.
    fn from_utc(class: &Type, moment: i64, zone: Option<&Obj>) -> PyResult<Obj> {
        match zone {
            Some(zone) => zone.call_method(name!("fromutc"), &[Self::on_wall(class, moment, Some(zone))?]),
            None => local::wall_time(moment).and_then(|(day, clock)| Self::make(class, day, clock, None)),
        }
    }

    fn on_wall(class: &Type, moment: i64, zone: Option<&Obj>) -> PyResult<Obj> {
        Self::make(class, Day::from_ordinal(moment.div_euclid(DAY))?, Clock::at(moment), zone)
    }
}

fn warn_of_naive_utc(method: &str, instead: &str) -> PyResult<()> {
    let message = format!(
        "datetime.datetime.{method}() is deprecated and scheduled for removal in a future version. Use timezone-aware \
         objects to represent datetimes in UTC: datetime.datetime.{instead}datetime.UTC)."
    );
    interpreter().warn(&exc::DeprecationWarning, &message)
}

#[py_methods]
impl DateTime {
    fn __new__(
        class: &Type,
        #[arg(named)] year: &Obj,
        month: Option<&Obj>,
        day: Option<i32>,
        #[arg(default = 0)] hour: i32,
        #[arg(default = 0)] minute: i32,
        #[arg(default = 0)] second: i32,
        #[arg(default = 0)] microsecond: i32,
        tzinfo: Option<ZoneArg<'_>>,
        #[arg(keyword, default = 0)] fold: i32,
    ) -> PyResult<Ref<Self>> {
        if day.is_none()
            && let Some([high, low, packed_month, day, time @ ..]) =
                pickled_state::<10>(year, |codes| (1..=12).contains(&(codes[2] & 0x7F)), "datetime")?
        {
            let (day, clock) =
                (Day::unpack([high, low, packed_month & 0x7F, day]), Clock::unpack(time, packed_month > 0x7F));
            return Ref::new_of(class, Self::of(day, clock, ZoneArg::pickled(month)?.0));
        }
        let day = Day::new(year.parse()?, required(month, "month", 2)?.parse()?, required(day, "day", 3)?)?;
        Ref::new_of(
            class,
            Self::of(day, Clock::new([hour, minute, second, microsecond], fold)?, tzinfo.unwrap_or_default().0),
        )
    }

    /// The time now, in a zone or as naive local time.
    #[py(classmethod)]
    fn now(class: &Type, #[arg(named, none)] tz: Option<ZoneArg<'_>>) -> PyResult<Obj> {
        Self::from_utc(class, local::now(), tz.unwrap_or_default().0)
    }

    /// The time now in UTC, as a naive datetime.
    #[py(classmethod)]
    fn utcnow(class: &Type) -> PyResult<Obj> {
        warn_of_naive_utc("utcnow", "now(")?;
        Self::on_wall(class, local::now(), None)
    }

    /// The time of a POSIX timestamp, in a zone or as naive local time.
    #[py(classmethod)]
    fn fromtimestamp(
        class: &Type,
        #[arg(named)] timestamp: &Obj,
        #[arg(none)] tz: Option<ZoneArg<'_>>,
    ) -> PyResult<Obj> {
        Self::from_utc(class, local::moment_of(timestamp, false)?, tz.unwrap_or_default().0)
    }

    /// The time of a POSIX timestamp in UTC, as a naive datetime.
    #[py(classmethod)]
    fn utcfromtimestamp(class: &Type, timestamp: &Obj) -> PyResult<Obj> {
        warn_of_naive_utc("utcfromtimestamp", "fromtimestamp(timestamp, ")?;
        Self::on_wall(class, local::moment_of(timestamp, false)?, None)
    }

    /// The datetime with the fields of a date and a time.
    #[py(classmethod)]
    fn combine(class: &Type, #[arg(named)] date: &Date, time: &Time, tzinfo: Option<ZoneArg<'_>>) -> PyResult<Obj> {
        Self::make(class, date.get(), time.clock(), tzinfo.map_or(time.tzinfo(), |zone| zone.0))
    }

    /// The datetime that a string gives in one of ISO 8601's formats.
    #[py(classmethod)]
    fn fromisoformat(class: &Type, string: &Obj) -> PyResult<Obj> {
        let (day, time) = iso::parse(string, iso::day_and_time)?;
        Self::make(class, day, time.clock, time.zone.as_ref())
    }

    /// The datetime that a string gives in a format like strftime's.
    #[py(classmethod)]
    fn strptime(class: &Type, string: Ref<Str>, format: Ref<Str>) -> PyResult<Obj> {
        strftime::parse(name!("_strptime_datetime_datetime"), class, string, format)
    }

    /// A copy with some fields replaced.
    fn replace(
        this: &Ref<Self>,
        #[arg(named)] year: Option<i32>,
        month: Option<i32>,
        day: Option<i32>,
        hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<ZoneArg<'_>>,
        #[arg(keyword)] fold: Option<i32>,
    ) -> PyResult<Obj> {
        let (day, clock) =
            (this.date.with(year, month, day)?, this.clock().with([hour, minute, second, microsecond], fold)?);
        Self::make(this.as_obj().class(), day, clock, tzinfo.map_or(this.zone_info(), |zone| zone.0))
    }

    /// The same moment in another zone, by default the local one.
    fn astimezone(this: &Ref<Self>, #[arg(named, none)] tz: Option<ZoneArg<'_>>) -> PyResult<Obj> {
        let target = tz.unwrap_or_default().0;
        if target.is_some() && zone::is_shared(this.zone_info(), target) {
            return Ok(this.to_obj());
        }
        let moment = Self::in_utc(this)?;
        Day::reached(moment.div_euclid(DAY))?;
        let target = target.map_or_else(|| local::zone_at(moment), |zone| Ok(zone.clone()))?;
        Self::from_utc(this.as_obj().class(), moment, Some(&target))
    }

    /// The POSIX timestamp. A naive datetime is taken as local time.
    fn timestamp(this: &Ref<Self>) -> PyResult<Obj> {
        (Self::in_utc(this)? - EPOCH).into_obj().binary(BinaryOp::TrueDiv, &SECOND.into_obj())
    }

    fn __add__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        other.cast::<Delta>().map_or(Ok(not_implemented()), |delta| Self::shifted(this, delta.total()))
    }

    fn __radd__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        Self::__add__(this, other)
    }

    fn __rsub__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        other.cast::<Self>().map_or(Ok(not_implemented()), |other| Self::__sub__(other, this))
    }

    fn __sub__(this: &Ref<Self>, other: &Obj) -> PyResult<Obj> {
        match (other.cast::<Self>(), other.cast::<Delta>()) {
            (Some(other), _) => match Self::distance(this, other)? {
                Some(distance) => Ok(Delta::of(distance).into()),
                None => Err(type_error!("can't subtract offset-naive and offset-aware datetimes")),
            },
            (_, Some(delta)) => Self::shifted(this, -delta.total()),
            _ => Ok(not_implemented()),
        }
    }

    fn __richcmp__(this: &Ref<Self>, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>() else { return Ok(not_implemented()) };
        if zone::is_shared(this.zone_info(), other.zone_info()) {
            return Ok(Obj::bool(op.apply(this.sort_key(), other.sort_key())));
        }
        let is_ambiguous =
            |value: &Ref<Self>| Ok::<_, Exc>(Self::offset_with_fold(value, !value.fold)? != Self::offset(value)?);
        match Self::distance(this, other)? {
            // A time whose offset depends on its fold equals none in another zone, so that hashes can ignore the fold.
            Some(0) if op.is_equality() => {
                Ok(Obj::bool((is_ambiguous(this)? || is_ambiguous(other)?) == (op == CompareOp::Ne)))
            }
            Some(distance) => Ok(Obj::bool(op.apply(distance, 0))),
            None if op.is_equality() => Ok(Obj::bool(op == CompareOp::Ne)),
            None => Err(type_error!("can't compare offset-naive and offset-aware datetimes")),
        }
    }

    fn __hash__(this: &Ref<Self>) -> PyResult<i64> {
        this.date.hash.of(|| Ok((this.wall() - Self::offset_with_fold(this, false)?.unwrap_or(0)).into()))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let (Day { year, month, day }, time) = (this.date.get(), repr_of_time(this.clock(), this.zone_info(), true)?);
        Ok(format!("{}({year}, {month}, {day}, {time})", this.as_obj().class().name()))
    }

    fn __str__(this: &Obj) -> PyResult<Obj> {
        this.call_method(name!("isoformat"), &[" ".into_obj()])
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        Self::__reduce_ex__(this, 2)
    }

    fn __reduce_ex__(this: &Ref<Self>, protocol: i32) -> Obj {
        let mut state = [&this.date.day[..], &this.clock().pack()].concat();
        state[2] |= u8::from(this.fold && protocol > 3) << 7;
        let arguments = [Bytes::new(&state).into()].into_iter().chain(this.zone.clone());
        (this.as_obj().class(), Tuple::from_vec(arguments.collect())).into_obj()
    }

    /// The date, sep, and the time to the precision that timespec names.
    fn isoformat(
        this: &Ref<Self>,
        #[arg(named)] sep: Option<&Obj>,
        #[arg(default = "auto")] timespec: &str,
    ) -> PyResult<TextBuf> {
        let only = |sep: &Obj| sep.cast::<Str>().filter(|sep| sep.len() == 1)?.text().get(0);
        let mut out = iso::format_day(this.date.get());
        out.push(
            sep.map_or(Some(b'T'.into()), only)
                .ok_or_else(|| type_error!("isoformat() argument 1 must be a unicode character"))?,
        );
        iso::push_time(&mut out, this.clock(), timespec, this.zone(this.as_obj())).map(|()| out)
    }

    /// The datetime as time.ctime shows it.
    fn ctime(&self) -> String {
        strftime::ctime(self.date.get(), self.clock())
    }

    /// The fields as a time.struct_time.
    fn timetuple(this: &Ref<Self>) -> PyResult<Obj> {
        let saving = Self::dst(this)?.map_or(-1, |saving| (saving.total() != 0).into());
        strftime::struct_time(this.date.get(), this.clock(), saving)
    }

    /// The fields in UTC as a time.struct_time. A naive datetime is taken to be in UTC.
    fn utctimetuple(this: &Ref<Self>) -> PyResult<Obj> {
        let moment = this.wall() - Self::offset(this)?.unwrap_or(0);
        strftime::struct_time(Day::reached(moment.div_euclid(DAY))?, Clock::at(moment), 0)
    }

    /// The date alone.
    fn date(&self) -> Ref<Date> {
        Ref::new(Date::of(self.date.get()))
    }

    /// The time of day, without the zone.
    fn time(&self) -> Ref<Time> {
        Ref::new(Time::of(self.clock(), None))
    }

    /// The time of day, with the zone.
    fn timetz(&self) -> Ref<Time> {
        Ref::new(Time::of(self.clock(), self.zone_info()))
    }

    /// How far it is ahead of UTC, or None.
    fn utcoffset(this: &Ref<Self>) -> PyResult<Option<Ref<Delta>>> {
        zone::ask(this.zone(this.as_obj()), name!("utcoffset"))
    }

    /// How much of the offset is daylight saving time, or None.
    fn dst(this: &Ref<Self>) -> PyResult<Option<Ref<Delta>>> {
        zone::ask(this.zone(this.as_obj()), name!("dst"))
    }

    /// The name of its zone, or None.
    fn tzname(this: &Ref<Self>) -> PyResult<Option<Ref<Str>>> {
        this.zone(this.as_obj()).map_or(Ok(None), Zone::name)
    }

    #[py(getter)]
    fn hour(&self) -> i32 {
        self.clock().hour
    }

    #[py(getter)]
    fn minute(&self) -> i32 {
        self.clock().minute
    }

    #[py(getter)]
    fn second(&self) -> i32 {
        self.clock().second
    }

    #[py(getter)]
    fn microsecond(&self) -> i32 {
        self.clock().microsecond
    }

    #[py(getter)]
    fn fold(&self) -> u8 {
        self.fold.into()
    }

    #[py(getter)]
    fn tzinfo(&self) -> Option<&Obj> {
        self.zone_info()
    }

    #[py(constant)]
    fn min() -> Ref<Self> {
        Ref::new(Self::of(Day::FIRST, Clock::default(), None))
    }

    #[py(constant)]
    fn max() -> Ref<Self> {
        Ref::new(Self::of(Day::LAST, Clock::LAST, None))
    }

    #[py(constant)]
    fn resolution() -> Ref<Delta> {
        Delta::of(1)
    }
}
