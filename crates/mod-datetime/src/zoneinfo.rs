//! `_zoneinfo`: zones of the IANA database. The library's Python code parses a zone's file; the look-ups are native.
//!
//! Invariant: there is one period for each transition, and times are in seconds since 1970.

use std::cell::RefCell;
use std::collections::HashMap;

use krait_object::prelude::*;

use crate::calendar::Day;
use crate::datetime::DateTime;
use crate::delta::Delta;
use crate::zone::{TzInfo, is_shared};

pub const MODULE: ModuleDef = ModuleDef { name: "_zoneinfo", doc: "Time zones of the IANA database.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    // If datetime is the one written in Python, this failure makes zoneinfo take its Python class too.
    interpreter().import("_datetime")?;
    module.add_class::<ZoneInfo>()
}

/// How many of the zones that were asked for last are kept alive.
const KEPT_ZONES: usize = 8;

/// A stretch of time with one offset.
#[derive(Clone)]
struct Period {
    seconds: i64,
    /// The results of `utcoffset`, `dst` and `tzname`.
    answers: [Obj; 3],
}

impl Period {
    fn read(info: &Obj) -> PyResult<Self> {
        let offset = info.get_attr(name!("utcoff"))?;
        let seconds = (offset.parse::<&Delta>()?.total() / 1_000_000) as i64;
        Ok(Self { seconds, answers: [offset, info.get_attr(name!("dstoff"))?, info.get_attr(name!("tzname"))?] })
    }
}

/// The yearly rule that follows the last transition.
struct Rule {
    source: Obj,
    summer: Period,
    /// When summer time starts and ends, by the wall clock, in each year that was asked for.
    years: RefCell<HashMap<i32, (i64, i64)>>,
}

impl Rule {
    fn season(&self, year: i32) -> PyResult<(i64, i64)> {
        if let Some(&known) = self.years.borrow().get(&year) {
            return Ok(known);
        }
        let pair = self.source.call_method(name!("transitions"), &[year.into_obj()])?;
        let part = |index| Ok::<_, Exc>(pair.get_item(&Obj::int(index))?.to_f64()? as i64);
        let season = (part(0)?, part(1)?);
        self.years.borrow_mut().insert(year, season);
        Ok(season)
    }
}

fn is_within(time: i64, start: i64, end: i64) -> bool {
    if start < end { (start..end).contains(&time) } else { !(end..start).contains(&time) }
}

struct Table {
    universal: Vec<i64>,
    /// The transitions by the wall clock, for each value of `fold`.
    local: [Vec<i64>; 2],
    /// The period before the first transition, and then the one after each.
    periods: Vec<Period>,
    /// What holds after the last transition, apart from summer time.
    last: Period,
    rule: Option<Rule>,
    is_fixed: bool,
}

impl Table {
    fn load(file: &Obj) -> PyResult<Self> {
        let zone = interpreter()
            .import_from("zoneinfo._zoneinfo", name!("ZoneInfo"))?
            .call_method(name!("from_file"), std::slice::from_ref(file))?;
        let times = |list: Obj| {
            list.iterate()?
                .map(|time| Ok((time?.to_clamped()? as i64).clamp(-1 << 60, 1 << 60)))
                .collect::<PyResult<Vec<_>>>()
        };
        let (after, local) = (zone.get_attr(name!("_tz_after"))?, zone.get_attr(name!("_trans_local"))?);
        let (last, rule) = match after.find_attr(name!("std"))? {
            None => (Period::read(&after)?, None),
            Some(winter) => {
                let summer = Period::read(&after.get_attr(name!("dst"))?)?;
                (Period::read(&winter)?, Some(Rule { source: after, summer, years: RefCell::default() }))
            }
        };
        let first = zone.get_attr(name!("_tti_before"))?;
        let mut periods = vec![if first.is_none() { last.clone() } else { Period::read(&first)? }];
        zone.get_attr(name!("_ttinfos"))?
            .iterate()?
            .try_for_each(|info| Period::read(&info?).map(|period| periods.push(period)))?;
        let (universal, is_fixed) =
            (times(zone.get_attr(name!("_trans_utc"))?)?, zone.get_attr(name!("_fixed_offset"))?.is_true()?);
        let local = [times(local.get_item(&Obj::int(0))?)?, times(local.get_item(&Obj::int(1))?)?];
        if [&universal, &local[0], &local[1]].iter().any(|times| times.len() + 1 != periods.len()) {
            return Err(value_error!("Invalid transition data"));
        }
        Ok(Self { universal, local, periods, last, rule, is_fixed })
    }

    fn at_wall_time(&self, time: i64, year: i32, fold: bool) -> PyResult<&Period> {
        let transitions = &self.local[usize::from(fold)];
        if transitions.last().is_some_and(|&last| time <= last) {
            return Ok(&self.periods[transitions.partition_point(|&transition| transition <= time)]);
        }
        let Some(rule) = &self.rule else { return Ok(&self.last) };
        // Times that are skipped or repeated belong to the earlier period, unless fold is set.
        let ((start, end), gain) = (rule.season(year)?, rule.summer.seconds - self.last.seconds);
        let (start, end) = if fold == (gain >= 0) { (start, end - gain) } else { (start + gain, end) };
        Ok(if is_within(time, start, end) { &rule.summer } else { &self.last })
    }

    /// The offset, and whether the wall clock shows this time for the second time.
    fn at_universal_time(&self, time: i64, year: i32) -> PyResult<(i64, bool)> {
        let passed = self.universal.partition_point(|&transition| transition <= time);
        if let Some(rule) = self.rule.as_ref().filter(|_| self.universal.last().is_none_or(|&last| time > last)) {
            let ((start, end), winter, summer) = (rule.season(year)?, self.last.seconds, rule.summer.seconds);
            let (start, end) = (start - winter, end - summer);
            let repeated = if summer > winter { end } else { start };
            let fold = (repeated..repeated + (summer - winter).abs()).contains(&time);
            return Ok((if is_within(time, start, end) { summer } else { winter }, fold));
        }
        let offset = if self.universal.is_empty() { self.last.seconds } else { self.periods[passed].seconds };
        Ok((offset, passed > 0 && time - self.universal[passed - 1] < self.periods[passed - 1].seconds - offset))
    }
}

enum Origin {
    Cache,
    Key,
    File(String),
}

/// The time zone with a key of the IANA database, such as "Europe/Paris". One key gives one object.
#[py_class("zoneinfo.ZoneInfo", subclassable, weakref, base = TzInfo)]
pub struct ZoneInfo {
    base: TzInfo,
    key: Obj,
    table: Box<Table>,
    origin: Origin,
}

/// The caches of `ZoneInfo` itself. Each subclass has a weak cache as an attribute.
#[derive(Default)]
struct Caches {
    weak: Field<Option<Obj>>,
    /// The most recent is last.
    recent: List,
}

fn new_weak_cache() -> PyResult<Obj> {
    interpreter().import_from("weakref", name!("WeakValueDictionary"))?.call(&[])
}

fn weak_cache(class: &Type) -> PyResult<Obj> {
    if !class.is_exactly::<ZoneInfo>() {
        return class.as_obj().get_attr(name!("_weak_cache"));
    }
    let known = &interpreter().state::<Caches>().weak;
    known.get().map_or_else(new_weak_cache, Ok).inspect(|cache| known.set(Some(cache.clone())))
}

/// Takes the zone with a key out of the recent ones.
fn take_recent(key: &Obj) -> PyResult<Option<Obj>> {
    let recent = &interpreter().state::<Caches>().recent;
    for (index, zone) in recent.iter().enumerate() {
        if zone.parse::<&ZoneInfo>()?.key.equals(key)? {
            return Ok(
                recent.edit(|zones| zones.get(index).is_some_and(|there| there.is(&zone)).then(|| zones.remove(index)))
            );
        }
    }
    Ok(None)
}

fn seconds_of(day: Day, [hour, minute, second]: [i32; 3]) -> i64 {
    const EPOCH: i64 = 719_163;
    (day.ordinal() - EPOCH) * 86_400 + i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second)
}

impl ZoneInfo {
    fn create(class: &Type, key: &Obj, file: &Obj, origin: Origin) -> PyResult<Obj> {
        Ref::new_of(class, Self { base: TzInfo, key: key.clone(), table: Box::new(Table::load(file)?), origin })
            .map(Obj::from)
    }

    fn open(class: &Type, key: &Obj, origin: Origin) -> PyResult<Obj> {
        let path = interpreter().import_from("zoneinfo._tzpath", name!("find_tzfile"))?.call1(key)?;
        let file = match path.is_none() {
            true => interpreter().import_from("zoneinfo._common", name!("load_tzdata"))?.call1(key)?,
            false => interpreter().import_from("io", name!("open"))?.call2(&path, &"rb".into_obj())?,
        };
        let zone = Self::create(class, key, &file, origin);
        file.call_method(name!("close"), &[]).and(zone)
    }

    fn cached(class: &Type, key: &Obj) -> PyResult<Obj> {
        let cache = weak_cache(class)?;
        let mut zone = cache.call_method(name!("get"), &[key.clone(), none()])?;
        if zone.is_none() {
            zone = cache.call_method(name!("setdefault"), &[key.clone(), Self::open(class, key, Origin::Cache)?])?;
        }
        if !zone.is_instance(class.as_obj())? {
            let (found, owner) = (zone.class().full_name(), class.short_name());
            return Err(error!(
                RuntimeError,
                "Unexpected instance of {found} in {owner} weak cache for key {}",
                key.repr()?
            ));
        }
        Ok(zone)
    }

    fn answer(&self, moment: &Obj, which: usize) -> PyResult<Obj> {
        if moment.is_none() {
            return Ok(self.table.is_fixed.then(|| &self.table.last.answers[which]).into_obj());
        }
        let moment = moment.parse::<&DateTime>()?;
        let (day, clock) = (moment.day_part(), moment.clock());
        let time = seconds_of(day, [clock.hour, clock.minute, clock.second]);
        Ok(self.table.at_wall_time(time, day.year, clock.fold)?.answers[which].clone())
    }
}

#[py_methods]
impl ZoneInfo {
    fn __new__(class: &Type, #[arg(named)] key: &Obj) -> PyResult<Obj> {
        if !class.is_exactly::<Self>() {
            return Self::cached(class, key);
        }
        let (zone, recent) =
            (take_recent(key)?.map_or_else(|| Self::cached(class, key), Ok)?, &interpreter().state::<Caches>().recent);
        recent.push(zone.clone())?;
        drop(recent.edit(|zones| (zones.len() > KEPT_ZONES).then(|| zones.remove(0))));
        Ok(zone)
    }

    #[py(classmethod)]
    fn __init_subclass__(class: &Type, _args: Args) -> PyResult<()> {
        class.as_obj().set_attr(name!("_weak_cache"), &new_weak_cache()?)
    }

    /// A new object for a key, whether or not one exists.
    #[py(classmethod)]
    fn no_cache(class: &Type, #[arg(named)] key: &Obj) -> PyResult<Obj> {
        Self::open(class, key, Origin::Key)
    }

    /// The zone that a binary file describes.
    #[py(classmethod)]
    fn from_file(class: &Type, file_obj: &Obj, #[arg(named, none)] key: Option<&Obj>) -> PyResult<Obj> {
        Self::create(class, &key.into_obj(), file_obj, Origin::File(file_obj.repr()?.to_string()))
    }

    /// Forget every zone, or those with the given keys.
    #[py(classmethod)]
    fn clear_cache(class: &Type, #[arg(keyword, none)] only_keys: Option<&Obj>) -> PyResult<()> {
        let (cache, is_base) = (weak_cache(class)?, class.is_exactly::<Self>());
        let Some(keys) = only_keys else {
            drop(is_base.then(|| interpreter().state::<Caches>().recent.take()));
            return cache.call_method(name!("clear"), &[]).map(drop);
        };
        keys.iterate()?.try_for_each(|key| {
            let key = key?;
            is_base.then(|| take_recent(&key)).transpose()?;
            cache.call_method(name!("pop"), &[key, none()]).map(drop)
        })
    }

    #[py(classmethod)]
    fn _unpickle(class: &Type, key: &Obj, from_cache: bool) -> PyResult<Obj> {
        if from_cache { class.as_obj().call1(key) } else { Self::no_cache(class, key) }
    }

    fn __reduce__(this: &Ref<Self>) -> PyResult<Obj> {
        if let Origin::File(_) = this.origin {
            let class = interpreter().import_from("pickle", name!("PicklingError"))?;
            return Err(class
                .parse::<&Type>()?
                .raise(Tuple::new(["Cannot pickle a ZoneInfo file from a file stream.".into_obj()])));
        }
        Ok((this.as_obj().get_attr(name!("_unpickle"))?, (&this.key, u8::from(matches!(this.origin, Origin::Cache))))
            .into_obj())
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let class = this.as_obj().class().name();
        match &this.origin {
            Origin::File(file) if this.key.is_none() => Ok(format!("{class}.from_file({file})")),
            _ => Ok(format!("{class}(key={})", this.key.repr()?)),
        }
    }

    fn __str__(this: &Ref<Self>) -> PyResult<Obj> {
        if this.key.is_none() { Self::__repr__(this).map(IntoObj::into_obj) } else { Ok(this.key.clone()) }
    }

    #[py(getter)]
    fn key(&self) -> &Obj {
        &self.key
    }

    /// The offset from UTC at a local time.
    fn utcoffset(&self, dt: &Obj) -> PyResult<Obj> {
        self.answer(dt, 0)
    }

    /// How much of the offset at a local time is summer time.
    fn dst(&self, dt: &Obj) -> PyResult<Obj> {
        self.answer(dt, 1)
    }

    /// The zone's abbreviation at a local time.
    fn tzname(&self, dt: &Obj) -> PyResult<Obj> {
        self.answer(dt, 2)
    }

    /// The local time of a datetime that has this zone, but holds a time in UTC.
    fn fromutc(this: &Ref<Self>, dt: &Obj) -> PyResult<Obj> {
        let moment = dt.cast::<DateTime>().ok_or_else(|| type_error!("fromutc: argument must be a datetime"))?;
        if !is_shared(moment.zone_info(), Some(this.as_obj())) {
            return Err(value_error!("fromutc: dt.tzinfo is not self"));
        }
        let (day, clock) = (moment.day_part(), moment.clock());
        let (offset, fold) =
            this.table.at_universal_time(seconds_of(day, [clock.hour, clock.minute, clock.second]), day.year)?;
        let local = DateTime::shifted(moment, i128::from(offset) * 1_000_000)?;
        if fold {
            local.get_attr(name!("replace"))?.call_with_keywords(&[], &[("fold", Obj::int(1))])
        } else {
            Ok(local)
        }
    }
}
