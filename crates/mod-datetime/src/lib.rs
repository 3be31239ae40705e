//! `_datetime`: dates, times, durations and time zones, in the layouts of CPython's `datetime.h`.
//!
//! Invariant: a value is checked when it is made and never changes. Arithmetic is on whole microseconds.
#![deny(unsafe_code)]

mod calendar;
mod date;
mod datetime;
mod delta;
mod iso;
mod local;
mod strftime;
mod time;
mod zone;
mod zoneinfo;

use std::cell::Cell;

use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "_datetime", doc: "Dates, times and durations.", init }, zoneinfo::MODULE];

fn init(module: &Ref<Module>) -> PyResult<()> {
    extend::<date::IsoCalendarDate, date::PickledAsTuple>();
    module.add_class::<delta::Delta>()?;
    module.add_class::<date::Date>()?;
    module.add_class::<time::Time>()?;
    module.add_class::<datetime::DateTime>()?;
    module.add_class::<zone::TzInfo>()?;
    module.add_class::<zone::TimeZone>()?;
    module.set("UTC", zone::TimeZone::utc())?;
    module.set("datetime_CAPI", (interpreter().services.c_api.datetime_capsule)(module)?)?;
    module.set("MINYEAR", *calendar::YEARS.start())?;
    module.set("MAXYEAR", *calendar::YEARS.end())
}

/// A hash that is worked out once.
#[repr(transparent)]
struct KeptHash(Cell<i64>);

impl KeptHash {
    fn unknown() -> Self {
        Self(Cell::new(-1))
    }

    /// The hash of the number that `key` gives.
    fn of(&self, key: impl FnOnce() -> PyResult<i128>) -> PyResult<i64> {
        if self.0.get() == -1 {
            self.0.set(krait_object::types::hash_bytes(&key()?.to_ne_bytes()));
        }
        Ok(self.0.get())
    }
}

/// The bytes of a pickled value, if `first` is such a state rather than a number. Python 2's arrive as strings.
fn pickled_state<const N: usize>(
    first: &Obj,
    is_sane: fn(&[u32; N]) -> bool,
    class: &str,
) -> PyResult<Option<[u8; N]>> {
    let text =
        first.cast::<Bytes>().map(|bytes| Text::Latin1(bytes)).or(first.cast::<Str>().map(|string| string.text()));
    let codes =
        text.filter(|text| text.len() == N).map(|text| std::array::from_fn(|index| text.get(index).unwrap_or(0)));
    match codes.filter(is_sane) {
        Some(codes) if codes.iter().any(|&code| code > 0xFF) => Err(value_error!(
            "Failed to encode latin1 string when unpickling a {class} object. pickle.load(data, encoding='latin1') is assumed."
        )),
        codes => Ok(codes.map(|codes| codes.map(|code| code as u8))),
    }
}

/// A parameter that only a pickled state may do without.
fn required<T>(value: Option<T>, name: &str, position: usize) -> PyResult<T> {
    value.ok_or_else(|| type_error!("function missing required argument '{name}' (pos {position})"))
}

/// Calls a subclass with the fields of a time, after any others.
fn call_with_time(class: &Type, leading: &[i32], clock: calendar::Clock, zone: Option<&Obj>) -> PyResult<Obj> {
    let numbers = leading.iter().copied().chain(clock.fields()).map(IntoObj::into_obj);
    let fold = [("fold", Obj::int(1))];
    class.as_obj().call_with_keywords(&numbers.chain([zone.into_obj()]).collect::<Vec<_>>(), &fold[..clock.fold.into()])
}

/// The end of a `repr`, from the hour on.
fn repr_of_time(clock: calendar::Clock, zone: Option<&Obj>, fold_first: bool) -> PyResult<String> {
    let fields = clock.fields();
    let count = fields.iter().rposition(|&field| field != 0).map_or(2, |last| (last + 1).max(2));
    let zone = zone.map(Obj::repr).transpose()?.map(|zone| format!("tzinfo={zone}"));
    let fold = clock.fold.then(|| "fold=1".to_owned());
    let keywords = if fold_first { [fold, zone] } else { [zone, fold] };
    Ok(fields[..count].iter().map(i32::to_string).chain(keywords.into_iter().flatten()).collect::<Vec<_>>().join(", "))
}

/// `__replace__`: the builtin class's own `replace`, whatever a subclass has put in its place.
fn replace_fields(this: &Obj, args: Args<'_>) -> PyResult<Obj> {
    let replace = this.class().layout_owner().as_obj().get_attr(name!("replace"))?;
    krait_object::protocol::call::call_with_first(&replace, this, args)
}
