//! `struct_time`, and conversion between it, seconds and text.
//!
//! Invariant: the C library indexes tables by a time's fields, so it gets only ones that are in range.

use std::ffi::CString;
use std::io;

use krait_builtins_text::fs_decode;
use krait_object::prelude::*;
use krait_object::struct_sequence;

use super::{Rounding, nanoseconds, split_seconds};
use crate::path::c_string;
use crate::sys::{self, Plain};
use crate::values;

struct_sequence! {
    /// A time as a date and a time of day.
    pub StructTime = "time.struct_time" {
        tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, tm_wday, tm_yday, tm_isdst; tm_zone, tm_gmtoff
    }
}

fn split(seconds: i64, local: bool) -> PyResult<libc::tm> {
    let mut parts = libc::tm::zeroed();
    let result = if local { sys::localtime_r(&seconds, &mut parts) } else { sys::gmtime_r(&seconds, &mut parts) };
    if result.is_null() { Err(io::Error::last_os_error().into()) } else { Ok(parts) }
}

/// Splits the given time, or else the present.
fn split_argument(seconds: Option<&Obj>, local: bool) -> PyResult<libc::tm> {
    match seconds {
        Some(seconds) => split(split_seconds(seconds, Rounding::Down)?.0, local),
        None => split(nanoseconds(libc::CLOCK_REALTIME)? / 1_000_000_000, local),
    }
}

/// The zone of a time that [`split`] made.
fn zone(parts: &libc::tm) -> Option<Ref<Str>> {
    // SAFETY: the C library leaves null or a lasting C string here.
    unsafe { sys::decode(parts.tm_zone) }
}

fn struct_time(of: libc::tm) -> PyResult<Obj> {
    StructTime::new(values![
        i64::from(of.tm_year) + 1900,
        of.tm_mon + 1,
        of.tm_mday,
        of.tm_hour,
        of.tm_min,
        of.tm_sec,
        (of.tm_wday + 6) % 7,
        of.tm_yday + 1,
        of.tm_isdst,
        zone(&of),
        of.tm_gmtoff,
    ])
}

fn parse_tuple(function: &str, time: &Obj) -> PyResult<libc::tm> {
    let tuple = time.cast::<Tuple>().ok_or_else(|| type_error!("Tuple or struct_time argument required"))?;
    let fields = tuple.iter().map(Obj::parse).collect::<PyResult<Vec<i32>>>()?;
    let &[year, month, tm_mday, tm_hour, tm_min, tm_sec, weekday, day_of_year, tm_isdst] = fields.as_slice() else {
        return Err(type_error!("{function}(): illegal time tuple argument"));
    };
    let tm_year = year.checked_sub(1900).ok_or_else(|| error!(OverflowError, "year out of range"))?;
    let (tm_mon, tm_wday, tm_yday) =
        (month.saturating_sub(1), weekday.saturating_add(1) % 7, day_of_year.saturating_sub(1));
    Ok(libc::tm { tm_year, tm_mon, tm_mday, tm_hour, tm_min, tm_sec, tm_wday, tm_yday, tm_isdst, ..Plain::zeroed() })
}

/// The given time with its fields checked, where zero stands for the least value; or else the present.
fn checked(function: &str, time: Option<&Obj>) -> PyResult<libc::tm> {
    let Some(time) = time else { return split_argument(None, true) };
    let mut parts = parse_tuple(function, time)?;
    let limits = [
        (parts.tm_mon, -1..=11, "month"),
        (parts.tm_mday, 0..=31, "day of month"),
        (parts.tm_hour, 0..=23, "hour"),
        (parts.tm_min, 0..=59, "minute"),
        (parts.tm_sec, 0..=61, "seconds"),
        (parts.tm_wday, 0..=6, "day of week"),
        (parts.tm_yday, -1..=365, "day of year"),
    ];
    if let Some((.., name)) = limits.iter().find(|(value, range, _)| !range.contains(value)) {
        return Err(value_error!("{name} out of range"));
    }
    (parts.tm_mon, parts.tm_mday, parts.tm_yday) = (parts.tm_mon.max(0), parts.tm_mday.max(1), parts.tm_yday.max(0));
    parts.tm_isdst = parts.tm_isdst.clamp(-1, 1);
    Ok(parts)
}

fn conventional(of: libc::tm) -> String {
    let day = &"SunMonTueWedThuFriSat"[3 * of.tm_wday as usize..][..3];
    let month = &"JanFebMarAprMayJunJulAugSepOctNovDec"[3 * of.tm_mon as usize..][..3];
    format!(
        "{day} {month}{:3} {:02}:{:02}:{:02} {}",
        of.tm_mday,
        of.tm_hour,
        of.tm_min,
        of.tm_sec,
        i64::from(of.tm_year) + 1900
    )
}

/// Formats a stretch of ASCII without NULs. An empty result may only mean too little room.
fn format_ascii(format: &CString, parts: &libc::tm) -> Ref<Str> {
    let mut output = vec![0_u8; 1024];
    loop {
        // SAFETY: the pointer and the length describe the vector, and the time's fields and zone are valid.
        let length = unsafe { libc::strftime(output.as_mut_ptr().cast(), output.len(), format.as_ptr(), parts) };
        if length > 0 || output.len() >= 256 * format.count_bytes() {
            return fs_decode(&output[..length]);
        }
        output.resize(output.len() * 2, 0);
    }
}

/// Sets `timezone`, `altzone`, `daylight` and `tzname`, by looking at this year's January and July.
pub fn describe_zone(module: &Obj) -> PyResult<()> {
    const YEAR: i64 = (365 * 24 + 6) * 3600;
    let new_year = nanoseconds(libc::CLOCK_REALTIME)? / 1_000_000_000 / YEAR * YEAR;
    let (january, july) = (split(new_year, true)?, split(new_year + YEAR / 2, true)?);
    let (standard, summer) = if january.tm_gmtoff > july.tm_gmtoff { (july, january) } else { (january, july) };
    let daylight = i32::from(standard.tm_gmtoff != summer.tm_gmtoff);
    let facts = values![-standard.tm_gmtoff, -summer.tm_gmtoff, daylight, (zone(&standard), zone(&summer))];
    let names = [name!("timezone"), name!("altzone"), name!("daylight"), name!("tzname")];
    names.into_iter().zip(&facts).try_for_each(|(name, value)| module.set_attr(name, value))
}

#[py_functions]
impl Calendar {
    /// A time in seconds, by default the present, as a struct_time in UTC.
    fn gmtime(#[arg(none)] seconds: Option<&Obj>) -> PyResult<Obj> {
        struct_time(split_argument(seconds, false)?)
    }

    /// A time in seconds, by default the present, as a struct_time in the local zone.
    fn localtime(#[arg(none)] seconds: Option<&Obj>) -> PyResult<Obj> {
        struct_time(split_argument(seconds, true)?)
    }

    /// A local time tuple as seconds since the start of 1970.
    fn mktime(time: &Obj) -> PyResult<f64> {
        let mut parts = libc::tm { tm_wday: -1, ..parse_tuple("mktime", time)? };
        let seconds = sys::mktime(&mut parts);
        if parts.tm_wday == -1 {
            Err(error!(OverflowError, "mktime argument out of range"))
        } else {
            Ok(seconds as f64)
        }
    }

    /// A time tuple, by default the present, as text such as "Thu Jan  1 00:00:00 1970".
    fn asctime(time: Option<&Obj>) -> PyResult<String> {
        checked("asctime", time).map(conventional)
    }

    /// asctime(localtime(seconds)).
    fn ctime(#[arg(none)] seconds: Option<&Obj>) -> PyResult<String> {
        split_argument(seconds, true).map(conventional)
    }

    /// A time tuple, by default the present, as text in a format.
    fn strftime(format: Text<'_>, time: Option<&Obj>) -> PyResult<TextBuf> {
        let (mut parts, mut out) = (checked("strftime", time)?, TextBuf::new());
        let full = time.and_then(Obj::exact::<StructTime>);
        let zone = full.map(|time| time.tm_zone()).filter(|zone| !zone.is_none()).as_ref().map(c_string).transpose()?;
        parts.tm_zone = zone.as_ref().map_or(parts.tm_zone, |zone| zone.as_ptr());
        if let Some(offset) = full.map(|time| time.tm_gmtoff()).filter(|offset| !offset.is_none()) {
            parts.tm_gmtoff = offset.parse()?;
        }
        let mut characters = format.iter().peekable();
        while characters.peek().is_some() {
            let ascii: Vec<u8> =
                std::iter::from_fn(|| characters.next_if(|c| (1..0x80).contains(c))).map(|c| c as u8).collect();
            out.try_push_text(format_ascii(&CString::new(ascii).unwrap_or_default(), &parts).text())?;
            characters.next().into_iter().for_each(|c| out.push(c));
        }
        Ok(out)
    }

    /// Parse text in a format as a struct_time.
    fn strptime(args: &[Obj]) -> PyResult<Obj> {
        interpreter().import_from("_strptime", name!("_strptime_time"))?.call(args)
    }

    /// Read the local zone again, from the TZ environment variable.
    fn tzset() -> PyResult<()> {
        sys::tzset();
        describe_zone(&interpreter().import("time")?)
    }
}
