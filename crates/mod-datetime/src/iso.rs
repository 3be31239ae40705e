//! Reads and writes ISO 8601.
//!
//! Invariant: a parser gives `None` for text of the wrong shape, and an error for a field that is out of range.

use krait_object::prelude::*;

use crate::calendar::{Clock, Day};
use crate::delta::Delta;
use crate::zone::{self, TimeZone, Zone};

type Parsed<T> = Option<PyResult<T>>;

fn push_digits(out: &mut TextBuf, prefix: &str, number: i32, count: u32) {
    out.push_str(prefix);
    out.extend((0..count).rev().map(|place| 0x30 + (number / 10_i32.pow(place) % 10) as u32));
}

pub fn format_day(Day { year, month, day }: Day) -> TextBuf {
    let mut out = TextBuf::with_capacity(40);
    push_digits(&mut out, "", year, 4);
    [month, day].into_iter().for_each(|field| push_digits(&mut out, "-", field, 2));
    out
}

/// Appends the first `count` fields of a time.
fn push_fields(out: &mut TextBuf, clock: Clock, count: usize, separator: &str) {
    let layouts = [("", 2), (separator, 2), (separator, 2), (".", 6)];
    for (field, (prefix, digits)) in clock.fields().into_iter().zip(layouts).take(count) {
        push_digits(out, prefix, field, digits);
    }
}

pub fn push_offset(out: &mut TextBuf, offset: Option<i64>, separator: &str) {
    let Some(offset) = offset else { return };
    let clock = Clock::at(offset.abs());
    out.push_str(if offset < 0 { "-" } else { "+" });
    push_fields(out, clock, if clock.microsecond != 0 { 4 } else { 2 + usize::from(clock.second != 0) }, separator);
}

pub fn push_time(out: &mut TextBuf, clock: Clock, timespec: &str, zone: Option<Zone<'_>>) -> PyResult<()> {
    let count = match timespec {
        "auto" => 3 + usize::from(clock.microsecond != 0),
        "hours" => 1,
        "minutes" => 2,
        "seconds" => 3,
        "milliseconds" | "microseconds" => 4,
        _ => return Err(value_error!("Unknown timespec value")),
    };
    push_fields(out, clock, count, ":");
    out.truncate(out.len() - if timespec == "milliseconds" { 3 } else { 0 });
    zone::offset(zone).map(|offset| push_offset(out, offset, ":"))
}

/// Runs a parser on the argument of `fromisoformat`, in which each character beyond ASCII is one meaningless byte.
pub fn parse<T>(string: &Obj, parser: fn(&[u8]) -> Parsed<T>) -> PyResult<T> {
    let text = string.cast::<Str>().ok_or_else(|| type_error!("fromisoformat: argument must be str"))?.text();
    let parsed = match text {
        Text::Latin1(bytes) => parser(bytes),
        _ => parser(&text.iter().map(|c| c.min(0xFF) as u8).collect::<Vec<_>>()),
    };
    parsed.unwrap_or_else(|| Err(value_error!("Invalid isoformat string: {}", string.repr()?)))
}

fn number(digits: &[u8]) -> Option<i32> {
    digits.iter().try_fold(0, |number, digit| digit.is_ascii_digit().then(|| number * 10 + i32::from(digit - b'0')))
}

pub fn day(text: &[u8]) -> Parsed<Day> {
    let (year, rest) = text.split_at_checked(4)?;
    let year = number(year)?;
    Some(match *rest {
        [b'-', b'W', a, b] | [b'W', a, b] => Day::from_iso_week(year, number(&[a, b])?, 1),
        [b'-', b'W', a, b, b'-', day] | [b'W', a, b, day] => {
            Day::from_iso_week(year, number(&[a, b])?, number(&[day])?)
        }
        [b'-', a, b, b'-', c, d] | [a, b, c, d] => Day::new(year, number(&[a, b])?, number(&[c, d])?),
        _ => return None,
    })
}

/// The hour, minute, second and microsecond.
fn fields(text: &[u8]) -> Option<[i32; 4]> {
    let (whole, fraction) = text.split_at(text.iter().position(|byte| b".,".contains(byte)).unwrap_or(text.len()));
    let [hour, minute, second] = match *whole {
        [a, b] if fraction.is_empty() => [[a, b], *b"00", *b"00"],
        [a, b, b':', c, d] | [a, b, c, d] if fraction.is_empty() => [[a, b], [c, d], *b"00"],
        [a, b, b':', c, d, b':', e, f] | [a, b, c, d, e, f] => [[a, b], [c, d], [e, f]],
        _ => return None,
    };
    let microsecond = match fraction {
        [] => 0,
        [_, digits @ ..] if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) => {
            number(&std::array::from_fn::<u8, 6, _>(|place| digits.get(place).copied().unwrap_or(b'0')))?
        }
        _ => return None,
    };
    Some([number(&hour)?, number(&minute)?, number(&second)?, microsecond])
}

#[derive(Default)]
pub struct ZonedTime {
    pub clock: Clock,
    pub zone: Option<Obj>,
    /// It was written as 24:00.
    ends_day: bool,
}

pub fn time(text: &[u8]) -> Parsed<ZonedTime> {
    let (time, suffix) = text.split_at(text.iter().position(|byte| b"Z+-".contains(byte)).unwrap_or(text.len()));
    let offset = match suffix {
        [] => None,
        [b'Z'] => Some(0),
        [sign @ (b'+' | b'-'), offset @ ..] => {
            let [hour, minute, second, microsecond] = fields(offset)?;
            Some(
                Clock { hour, minute, second, microsecond, fold: false }.since_midnight()
                    * if *sign == b'-' { -1 } else { 1 },
            )
        }
        _ => return None,
    };
    let fields = fields(time)?;
    let build = || {
        let clock = match fields {
            [24, 0, 0, 0] => Clock::default(),
            [24, ..] => return Err(value_error!("minute, second, and microsecond must be 0 when hour is 24")),
            _ => Clock::new(fields, 0)?,
        };
        let zone = offset.map(|offset| TimeZone::new(Delta::of(offset), None)).transpose()?.map(Obj::from);
        Ok(ZonedTime { clock, zone, ends_day: fields[0] == 24 })
    };
    Some(build())
}

pub fn day_and_time(text: &[u8]) -> Parsed<(Day, ZonedTime)> {
    // Any character can separate the two, so after a week the digits that follow have to decide.
    let day_len = match *text.get(4..)? {
        [b'-', b'W', _, _, b'-', _, b'0'..=b'9', ..] => 8,
        [b'-', b'W', _, _, b'-', ..] => 10,
        [b'-', b'W', ..] => 8,
        [b'-', ..] => 10,
        [b'W', _, _, ref rest @ ..] => match rest.iter().take_while(|byte| byte.is_ascii_digit()).count() {
            digits @ 0..=1 => 7 + digits,
            digits => 7 + usize::from(digits.is_multiple_of(2)),
        },
        _ => 8,
    };
    let (first, rest) = text.split_at_checked(day_len)?;
    let (day, time) = (day(first)?, rest.get(1..).map_or(Some(Ok(ZonedTime::default())), time)?);
    Some(day.and_then(|day| {
        time.and_then(|time| Ok((if time.ends_day { Day::from_ordinal(day.ordinal() + 1)? } else { day }, time)))
    }))
}
