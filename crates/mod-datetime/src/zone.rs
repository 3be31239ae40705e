//! `tzinfo`, `timezone`, and the checked questions that are put to a time zone.
//!
//! Invariant: an offset is less than a day either way, so it is handled as a plain number of microseconds.

use std::cell::OnceCell;

use krait_object::native::Parameter;
use krait_object::prelude::*;

use crate::calendar::{DAY, MINUTE};
use crate::datetime::DateTime;
use crate::delta::Delta;
use crate::iso;

/// A `tzinfo` argument, which may be `None`.
#[derive(Clone, Copy, Default)]
pub struct ZoneArg<'a>(pub Option<&'a Obj>);

impl<'a> FromArg<'a> for ZoneArg<'a> {
    #[inline]
    fn from_arg(value: &'a Obj, _: Parameter) -> PyResult<Self> {
        match value.is_none() || value.is_a::<TzInfo>() {
            true => Ok(Self(Some(value).filter(|zone| !zone.is_none()))),
            false => Err(type_error!(
                "tzinfo argument must be None or of a tzinfo subclass, not type '{}'",
                value.class().name()
            )),
        }
    }
}

impl<'a> ZoneArg<'a> {
    /// The zone that follows a pickled state.
    pub fn pickled(value: Option<&'a Obj>) -> PyResult<Self> {
        value.map_or(Ok(Self(None)), Obj::parse).map_err(|_| type_error!("bad tzinfo state arg"))
    }
}

fn checked_offset(offset: &Ref<Delta>) -> PyResult<i64> {
    match i64::try_from(offset.total()) {
        Ok(total) if total.unsigned_abs() < DAY as u64 => Ok(total),
        _ => Err(value_error!(
            "offset must be a timedelta strictly between -timedelta(hours=24) and timedelta(hours=24), not {}",
            offset.as_obj().repr()?
        )),
    }
}

/// A time zone, and what to pass to its methods: a datetime, or `None` for a time.
#[derive(Clone, Copy)]
pub struct Zone<'a> {
    pub info: &'a Obj,
    pub subject: Option<&'a Obj>,
}

impl Zone<'_> {
    /// The result of `utcoffset` or `dst`.
    pub fn ask(self, method: &Ref<Str>) -> PyResult<Option<Ref<Delta>>> {
        match self.info.call_method(method, &[self.subject.into_obj()])?.downcast::<Delta>() {
            Ok(offset) => checked_offset(&offset).map(|_| Some(offset)),
            Err(other) if other.is_none() => Ok(None),
            Err(other) => {
                Err(type_error!("tzinfo.{method}() must return None or timedelta, not '{}'", other.class().name()))
            }
        }
    }

    pub fn name(self) -> PyResult<Option<Ref<Str>>> {
        match self.info.call_method(name!("tzname"), &[self.subject.into_obj()])?.downcast::<Str>() {
            Err(other) if !other.is_none() => {
                Err(type_error!("tzinfo.tzname() must return None or a string, not '{}'", other.class().name()))
            }
            name => Ok(name.ok()),
        }
    }
}

/// How far ahead of UTC a zone is; `None` for a naive value.
#[inline]
pub fn offset(zone: Option<Zone<'_>>) -> PyResult<Option<i64>> {
    let Some(zone) = zone else { return Ok(None) };
    let fixed = zone.info.exact::<TimeZone>().map(|fixed| fixed.offset.clone());
    Ok(fixed
        .map_or_else(|| zone.ask(name!("utcoffset")), |offset| Ok(Some(offset)))?
        .map(|offset| offset.total() as i64))
}

/// The result of `utcoffset` or `dst`; `None` for a naive value.
pub fn ask(zone: Option<Zone<'_>>, method: &Ref<Str>) -> PyResult<Option<Ref<Delta>>> {
    zone.map_or(Ok(None), |zone| zone.ask(method))
}

/// Whether two values share one zone object, or both have none.
#[inline]
pub fn is_shared(left: Option<&Obj>, right: Option<&Obj>) -> bool {
    left.map(Obj::id) == right.map(Obj::id)
}

/// The base of time zones.
#[py_class("datetime.tzinfo", subclassable)]
pub struct TzInfo;

fn abstract_method(name: &str) -> PyResult<()> {
    Err(error!(NotImplementedError, "a tzinfo subclass must implement {name}()"))
}

fn own_datetime<'a>(zone: &Obj, value: &'a Obj) -> PyResult<&'a Ref<DateTime>> {
    match value.cast::<DateTime>() {
        Some(moment) if is_shared(moment.zone_info(), Some(zone)) => Ok(moment),
        Some(_) => Err(value_error!("fromutc: dt.tzinfo is not self")),
        None => Err(type_error!("fromutc: argument must be a datetime")),
    }
}

#[py_methods]
impl TzInfo {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self)
    }

    /// The name of the zone at a local time.
    fn tzname(_this: &Obj, _dt: &Obj) -> PyResult<()> {
        abstract_method("tzname")
    }

    /// How far a local time is ahead of UTC.
    fn utcoffset(_this: &Obj, _dt: &Obj) -> PyResult<()> {
        abstract_method("utcoffset")
    }

    /// How much of the offset is daylight saving time.
    fn dst(_this: &Obj, _dt: &Obj) -> PyResult<()> {
        abstract_method("dst")
    }

    /// The local time for a datetime in this zone whose fields are in UTC.
    fn fromutc(this: &Obj, dt: &Obj) -> PyResult<Obj> {
        let moment = own_datetime(this, dt)?;
        let need = |subject: &Obj, method: &Ref<Str>, refusal: &str| {
            let answer = Zone { info: this, subject: Some(subject) }.ask(method)?;
            answer.map(|offset| offset.total()).ok_or_else(|| value_error!("fromutc: {refusal}"))
        };
        let offset = need(dt, name!("utcoffset"), "non-None utcoffset() result required")?;
        let standard = DateTime::shifted(moment, offset - need(dt, name!("dst"), "non-None dst() result required")?)?;
        match need(&standard, name!("dst"), "tz.dst() gave inconsistent results; cannot convert")? {
            0 => Ok(standard),
            saving => DateTime::shifted(standard.parse()?, saving),
        }
    }

    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        let arguments =
            this.find_attr(name!("__getinitargs__"))?.map_or(Ok(Tuple::empty().into()), |get| get.call(&[]))?;
        Ok((this.class(), arguments, this.call_method(name!("__getstate__"), &[])?).into_obj())
    }
}

/// A zone with a fixed offset from UTC: timezone(offset, name).
#[py_class("datetime.timezone", base = TzInfo)]
pub struct TimeZone {
    base: TzInfo,
    offset: Ref<Delta>,
    name: Option<Ref<Str>>,
}

#[derive(Default)]
struct Utc(OnceCell<Ref<TimeZone>>);

fn check_subject(method: &str, dt: &Obj) -> PyResult<()> {
    match dt.is_none() || dt.is_a::<DateTime>() {
        true => Ok(()),
        false => {
            Err(type_error!("{method}(dt) argument must be a datetime instance or None, not {}", dt.class().name()))
        }
    }
}

impl TimeZone {
    pub fn new(offset: Ref<Delta>, name: Option<Ref<Str>>) -> PyResult<Ref<Self>> {
        Ok(if checked_offset(&offset)? == 0 && name.is_none() {
            Self::utc()
        } else {
            Ref::new(Self { base: TzInfo, offset, name })
        })
    }
}

#[py_methods]
impl TimeZone {
    fn __new__(_class: &Type, #[arg(named)] offset: Ref<Delta>, name: Option<Ref<Str>>) -> PyResult<Ref<Self>> {
        Self::new(offset, name)
    }

    /// The name that was given, or else one like UTC+01:00.
    fn tzname(&self, dt: &Obj) -> PyResult<Obj> {
        check_subject("tzname", dt).map(|()| self.__str__())
    }

    /// The fixed offset.
    fn utcoffset(&self, dt: &Obj) -> PyResult<&Ref<Delta>> {
        check_subject("utcoffset", dt).map(|()| &self.offset)
    }

    /// None, as that is not known.
    fn dst(&self, dt: &Obj) -> PyResult<()> {
        check_subject("dst", dt)
    }

    /// The local time for a datetime in this zone whose fields are in UTC.
    fn fromutc(this: &Ref<Self>, dt: &Obj) -> PyResult<Obj> {
        DateTime::shifted(own_datetime(this.as_obj(), dt)?, this.offset.total())
    }

    fn __str__(&self) -> Obj {
        let mut text = TextBuf::from("UTC");
        iso::push_offset(&mut text, Some(self.offset.total() as i64).filter(|&offset| offset != 0), ":");
        self.name.as_ref().map_or_else(|| text.into_obj(), Ref::to_obj)
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(match &self.name {
            Some(name) => format!("datetime.timezone({}, {})", self.offset.as_obj().repr()?, name.as_obj().repr()?),
            None if self.offset.total() == 0 => "datetime.timezone.utc".to_owned(),
            None => format!("datetime.timezone({})", self.offset.as_obj().repr()?),
        })
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> Obj {
        let other = other.cast::<Self>().filter(|_| op.is_equality());
        other.map_or_else(not_implemented, |other| Obj::bool(op.apply(self.offset.total(), other.offset.total())))
    }

    fn __hash__(&self) -> PyResult<i64> {
        self.offset.as_obj().hash()
    }

    fn __getinitargs__(&self) -> Obj {
        self.name.as_ref().map_or_else(|| (&self.offset,).into_obj(), |name| (&self.offset, name).into_obj())
    }

    #[py(constant)]
    pub fn utc() -> Ref<Self> {
        interpreter()
            .state::<Utc>()
            .0
            .get_or_init(|| Ref::new(Self { base: TzInfo, offset: Delta::of(0), name: None }))
            .clone()
    }

    #[py(constant)]
    fn min() -> PyResult<Ref<Self>> {
        Self::new(Delta::of(MINUTE - DAY), None)
    }

    #[py(constant)]
    fn max() -> PyResult<Ref<Self>> {
        Self::new(Delta::of(DAY - MINUTE), None)
    }
}
