//! `time`.
//!
//! Invariant: times with the same zone object compare by their fields, and others by their offsets from UTC too.

use krait_object::prelude::*;

use crate::calendar::{Clock, Day};
use crate::delta::Delta;
use crate::zone::{self, Zone, ZoneArg};
use crate::{KeptHash, call_with_time, iso, pickled_state, repr_of_time, strftime};

/// A time of day: time(hour=0, minute=0, second=0, microsecond=0, tzinfo=None, *, fold=0).
#[py_class("datetime.time", subclassable)]
pub struct Time {
    hash: KeptHash,
    has_zone: bool,
    data: [u8; 6],
    fold: bool,
    zone: Option<Obj>,
}

impl Time {
    pub fn of(clock: Clock, zone: Option<&Obj>) -> Self {
        Self {
            hash: KeptHash::unknown(),
            has_zone: zone.is_some(),
            data: clock.pack(),
            fold: clock.fold,
            zone: zone.cloned(),
        }
    }

    pub fn clock(&self) -> Clock {
        Clock::unpack(self.data, self.fold)
    }

    fn zone(&self) -> Option<Zone<'_>> {
        self.zone.as_ref().map(|info| Zone { info, subject: None })
    }

    fn make(class: &Type, clock: Clock, zone: Option<&Obj>) -> PyResult<Obj> {
        if class.is_exactly::<Self>() {
            Ok(Ref::new(Self::of(clock, zone)).into())
        } else {
            call_with_time(class, &[], clock, zone)
        }
    }
}

#[py_methods]
impl Time {
    fn __new__(
        class: &Type,
        #[arg(named)] hour: Option<&Obj>,
        minute: Option<&Obj>,
        #[arg(default = 0)] second: i32,
        #[arg(default = 0)] microsecond: i32,
        tzinfo: Option<ZoneArg<'_>>,
        #[arg(keyword, default = 0)] fold: i32,
    ) -> PyResult<Ref<Self>> {
        let number = |field: Option<&Obj>| field.map_or(Ok(0), Obj::parse);
        let (clock, zone) = match hour
            .map(|first| pickled_state(first, |codes| codes[0] & 0x7F < 24, "time"))
            .transpose()?
        {
            Some(Some(mut state)) => {
                let fold = state[0] > 0x7F;
                state[0] &= 0x7F;
                (Clock::unpack(state, fold), ZoneArg::pickled(minute)?)
            }
            _ => (Clock::new([number(hour)?, number(minute)?, second, microsecond], fold)?, tzinfo.unwrap_or_default()),
        };
        Ref::new_of(class, Self::of(clock, zone.0))
    }

    /// The time that a string gives in one of ISO 8601's formats.
    #[py(classmethod)]
    fn fromisoformat(class: &Type, string: &Obj) -> PyResult<Obj> {
        let parsed = iso::parse(string, |text| iso::time(text.strip_prefix(b"T").unwrap_or(text)))?;
        Self::make(class, parsed.clock, parsed.zone.as_ref())
    }

    /// The time that a string gives in a format like strftime's.
    #[py(classmethod)]
    fn strptime(class: &Type, string: Ref<Str>, format: Ref<Str>) -> PyResult<Obj> {
        strftime::parse(name!("_strptime_datetime_time"), class, string, format)
    }

    /// A copy with some fields replaced.
    fn replace(
        this: &Ref<Self>,
        #[arg(named)] hour: Option<i32>,
        minute: Option<i32>,
        second: Option<i32>,
        microsecond: Option<i32>,
        tzinfo: Option<ZoneArg<'_>>,
        #[arg(keyword)] fold: Option<i32>,
    ) -> PyResult<Obj> {
        let clock = this.clock().with([hour, minute, second, microsecond], fold)?;
        Self::make(this.as_obj().class(), clock, tzinfo.map_or(this.tzinfo(), |zone| zone.0))
    }

    fn __replace__(this: &Obj, args: Args<'_>) -> PyResult<Obj> {
        crate::replace_fields(this, args)
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Self>() else { return Ok(not_implemented()) };
        let shared = zone::is_shared(self.tzinfo(), other.tzinfo());
        let (left, right) =
            if shared { (None, None) } else { (zone::offset(self.zone())?, zone::offset(other.zone())?) };
        let in_utc = |time: &Self, offset: Option<i64>| time.clock().since_midnight() - offset.unwrap_or(0);
        match left.is_some() == right.is_some() {
            true => Ok(Obj::bool(op.apply(in_utc(self, left), in_utc(other, right)))),
            false if op.is_equality() => Ok(Obj::bool(op == CompareOp::Ne)),
            false => Err(type_error!("can't compare offset-naive and offset-aware times")),
        }
    }

    fn __hash__(&self) -> PyResult<i64> {
        self.hash.of(|| Ok((self.clock().since_midnight() - zone::offset(self.zone())?.unwrap_or(0)).into()))
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        Ok(format!("{}({})", this.as_obj().class().name(), repr_of_time(this.clock(), this.tzinfo(), false)?))
    }

    fn __str__(this: &Obj) -> PyResult<Obj> {
        this.call_method(name!("isoformat"), &[])
    }

    fn __format__(this: &Obj, format_spec: &Ref<Str>) -> PyResult<Obj> {
        strftime::apply_spec(this, format_spec)
    }

    fn __reduce__(this: &Ref<Self>) -> Obj {
        Self::__reduce_ex__(this, 2)
    }

    fn __reduce_ex__(this: &Ref<Self>, protocol: i32) -> Obj {
        let mut state = this.data;
        state[0] |= u8::from(this.fold && protocol > 3) << 7;
        let arguments = [Bytes::new(&state).into()].into_iter().chain(this.zone.clone());
        (this.as_obj().class(), Tuple::from_vec(arguments.collect())).into_obj()
    }

    /// The time as HH:MM:SS.ffffff+HH:MM, to the precision that timespec names.
    fn isoformat(&self, #[arg(named, default = "auto")] timespec: &str) -> PyResult<TextBuf> {
        let mut out = TextBuf::with_capacity(32);
        iso::push_time(&mut out, self.clock(), timespec, self.zone()).map(|()| out)
    }

    /// The time in a format for time.strftime.
    fn strftime(&self, #[arg(named)] format: Text<'_>) -> PyResult<Obj> {
        let fields = strftime::struct_time(Day { year: 1900, ..Day::FIRST }, self.clock(), -1)?;
        strftime::format(format, &fields, self.clock(), self.zone())
    }

    /// How far it is ahead of UTC, or None.
    fn utcoffset(&self) -> PyResult<Option<Ref<Delta>>> {
        zone::ask(self.zone(), name!("utcoffset"))
    }

    /// How much of the offset is daylight saving time, or None.
    fn dst(&self) -> PyResult<Option<Ref<Delta>>> {
        zone::ask(self.zone(), name!("dst"))
    }

    /// The name of its zone, or None.
    fn tzname(&self) -> PyResult<Option<Ref<Str>>> {
        self.zone().map_or(Ok(None), Zone::name)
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
    pub fn tzinfo(&self) -> Option<&Obj> {
        self.zone.as_ref().filter(|_| self.has_zone)
    }

    #[py(constant)]
    fn min() -> Ref<Self> {
        Ref::new(Self::of(Clock::default(), None))
    }

    #[py(constant)]
    fn max() -> Ref<Self> {
        Ref::new(Self::of(Clock::LAST, None))
    }

    #[py(constant)]
    fn resolution() -> Ref<Delta> {
        Delta::of(1)
    }
}
