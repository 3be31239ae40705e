//! The conversions that go through the `time` and `_strptime` modules.
//!
//! Invariant: `time.strftime` never sees a directive that depends on the zone or the microseconds.

use std::fmt::Write;

use krait_object::prelude::*;

use crate::calendar::{Clock, Day};
use crate::iso;
use crate::zone::{self, Zone};

pub fn struct_time(day: Day, clock: Clock, saving: i64) -> PyResult<Obj> {
    let fields = day.fields().into_iter().chain(clock.fields().into_iter().take(3)).map(i64::from);
    let fields = fields.chain([day.weekday(), day.day_of_year(), saving]).map(Obj::int);
    interpreter().import_from("time", name!("struct_time"))?.call1(Tuple::from_vec(fields.collect()).as_obj())
}

pub fn ctime(day: Day, Clock { hour, minute, second, .. }: Clock) -> String {
    let weekday = &"MonTueWedThuFriSatSun"[day.weekday() as usize * 3..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[(day.month as usize - 1) * 3..][..3];
    format!("{weekday} {month} {:2} {hour:02}:{minute:02}:{second:02} {:04}", day.day, day.year)
}

/// `time.strftime(template, fields)`, with `%f`, `%z`, `%:z` and `%Z` filled in and early years padded.
pub fn format(template: Text<'_>, fields: &Obj, clock: Clock, zone: Option<Zone<'_>>) -> PyResult<Obj> {
    let strftime = interpreter().import_from("time", name!("strftime"))?;
    let year: i64 = fields.get_item(&Obj::int(0))?.parse()?;
    let (mut out, mut chars) = (TextBuf::with_capacity(template.len()), template.iter().peekable());
    while let Some(c) = chars.next() {
        let Some(directive) = chars.next_if(|_| c == b'%'.into()) else {
            out.push(c);
            continue;
        };
        // Writing to a buffer cannot fail.
        match u8::try_from(directive).unwrap_or(0) {
            b'f' => _ = write!(out, "{:06}", clock.microsecond),
            b'z' => iso::push_offset(&mut out, zone::offset(zone)?, ""),
            b':' if chars.next_if_eq(&b'z'.into()).is_some() => iso::push_offset(&mut out, zone::offset(zone)?, ":"),
            b'Z' => {
                let name = zone.map_or(Ok(None), Zone::name)?.unwrap_or_else(Str::empty);
                let escaped = name.as_obj().call_method(name!("replace"), &["%", "%%"].map(IntoObj::into_obj))?;
                out.try_push_text(
                    escaped
                        .cast::<Str>()
                        .ok_or_else(|| type_error!("tzname.replace() did not return a string"))?
                        .text(),
                )?;
            }
            b'Y' if year < 1000 => _ = write!(out, "{year:04}"),
            b'F' if year < 1000 => _ = write!(out, "{year:04}-%m-%d"),
            b'C' if year < 1000 => _ = write!(out, "{:02}", year / 100),
            b'G' if year < 1000 => {
                _ = write!(out, "{:0>4}", strftime.call2(&"%G".into_obj(), fields)?.str()?.to_string())
            }
            _ => out.extend([c, directive]),
        }
    }
    strftime.call2(&out.into_obj(), fields)
}

/// What `__format__` does.
pub fn apply_spec(value: &Obj, spec: &Ref<Str>) -> PyResult<Obj> {
    if spec.is_empty() { value.str().map(Obj::from) } else { value.call_method(name!("strftime"), &[spec.to_obj()]) }
}

/// Calls the function of `_strptime` for one of the classes.
pub fn parse(function: &Ref<Str>, class: &Type, string: Ref<Str>, format: Ref<Str>) -> PyResult<Obj> {
    interpreter().import_from("_strptime", function)?.call(&[class.to_obj(), string.into(), format.into()])
}
