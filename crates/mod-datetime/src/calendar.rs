//! The proleptic Gregorian calendar, and the time of day.
//!
//! Invariant: day 1 is 1 January of the year 1, a Monday. A moment counts microseconds from the start of day 0.

use std::ops::RangeInclusive;

use krait_object::prelude::*;

pub const YEARS: RangeInclusive<i32> = 1..=9999;
pub const ORDINALS: RangeInclusive<i64> = 1..=3_652_059;
pub const SECOND: i64 = 1_000_000;
pub const MINUTE: i64 = 60 * SECOND;
pub const HOUR: i64 = 60 * MINUTE;
pub const DAY: i64 = 24 * HOUR;
/// The moment at which 1970 began.
pub const EPOCH: i64 = 719_163 * DAY;

fn within(name: &str, value: impl Into<i64>, range: RangeInclusive<i32>) -> PyResult<()> {
    match value.into() {
        value if i32::try_from(value).is_ok_and(|value| range.contains(&value)) => Ok(()),
        value => Err(value_error!("{name} must be in {}..{}, not {value}", range.start(), range.end())),
    }
}

/// The days from 1 March of the year 0 to 1 March of a year. Starting years there puts leap days last.
fn days_to_march(year: i64) -> i64 {
    365 * year + year.div_euclid(4) - year.div_euclid(100) + year.div_euclid(400)
}

/// The ordinal of a day, in any year.
fn ordinal_of(year: i64, month: i64, day: i64) -> i64 {
    days_to_march(year - i64::from(month <= 2)) + (153 * ((month + 9) % 12) + 2) / 5 + day - 306
}

#[cold]
fn year_out_of_range(ordinal: i64) -> Exc {
    let estimate = (ordinal * 400).div_euclid(146_097) + 1;
    let year = (estimate - 1..=estimate + 1).rfind(|&year| ordinal_of(year, 1, 1) <= ordinal).unwrap_or(estimate - 2);
    value_error!("year must be in {}..{}, not {year}", YEARS.start(), YEARS.end())
}

/// The ordinal of the Monday that starts the first ISO week of a year.
fn first_monday(year: i32) -> i64 {
    let fourth = ordinal_of(year.into(), 1, 4);
    fourth - (fourth + 6) % 7
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Day {
    pub year: i32,
    pub month: i32,
    pub day: i32,
}

impl Day {
    pub const FIRST: Self = Self { year: 1, month: 1, day: 1 };
    pub const LAST: Self = Self { year: 9999, month: 12, day: 31 };

    pub fn new(year: i32, month: i32, day: i32) -> PyResult<Self> {
        within("year", year, YEARS)?;
        within("month", month, 1..=12)?;
        if !(1..=28).contains(&day) {
            let next = ordinal_of((year + month / 12).into(), (month % 12 + 1).into(), 1);
            let length = next - ordinal_of(year.into(), month.into(), 1);
            if !(1..=length).contains(&day.into()) {
                return Err(value_error!("day {day} must be in range 1..{length} for month {month} in year {year}"));
            }
        }
        Ok(Self { year, month, day })
    }

    #[inline]
    pub fn from_ordinal(ordinal: i64) -> PyResult<Self> {
        if !ORDINALS.contains(&ordinal) {
            return Err(year_out_of_range(ordinal));
        }
        // In quarter days, a century and a year each have one length.
        let quarters = 4 * (ordinal as u32 + 305) + 3;
        let (century, quarters) = (quarters / 146_097, (quarters % 146_097) | 3);
        let (year, rest) = (100 * century + quarters / 1461, quarters % 1461 / 4);
        let from_march = (5 * rest + 2) / 153;
        let (year, month) = if from_march < 10 { (year, from_march + 3) } else { (year + 1, from_march - 9) };
        Ok(Self { year: year as i32, month: month as i32, day: (rest - (153 * from_march + 2) / 5 + 1) as i32 })
    }

    /// The result of arithmetic, which overflows if it is out of range.
    #[inline]
    pub fn reached(ordinal: i64) -> PyResult<Self> {
        if ORDINALS.contains(&ordinal) {
            Self::from_ordinal(ordinal)
        } else {
            Err(error!(OverflowError, "date value out of range"))
        }
    }

    pub fn from_iso_week(year: i32, week: i32, weekday: i32) -> PyResult<Self> {
        within("year", year, YEARS)?;
        let monday = first_monday(year) + 7 * (i64::from(week) - 1);
        if week < 1 || monday >= first_monday(year + 1) {
            return Err(value_error!("Invalid week: {week}"));
        }
        if !(1..=7).contains(&weekday) {
            return Err(value_error!("Invalid weekday: {weekday} (range is [1, 7])"));
        }
        Self::from_ordinal(monday + i64::from(weekday) - 1)
    }

    #[inline]
    pub fn ordinal(self) -> i64 {
        // Within the calendar's years nothing is negative, which makes the divisions cheap.
        let (year, month) = if self.month <= 2 { (self.year - 1, self.month + 9) } else { (self.year, self.month - 3) };
        let (year, month) = (u64::from(year as u16), u64::from(month as u8));
        (365 * year + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5) as i64 + i64::from(self.day) - 306
    }

    /// Monday is 0.
    pub fn weekday(self) -> i64 {
        (self.ordinal() + 6) % 7
    }

    /// 1 January is 1.
    pub fn day_of_year(self) -> i64 {
        self.ordinal() - ordinal_of(self.year.into(), 1, 0)
    }

    /// The ISO year and week.
    pub fn iso_week(self) -> (i32, i64) {
        let year =
            (self.year..=self.year + 1).rfind(|&year| first_monday(year) <= self.ordinal()).unwrap_or(self.year - 1);
        (year, (self.ordinal() - first_monday(year)) / 7 + 1)
    }

    pub fn fields(self) -> [i32; 3] {
        [self.year, self.month, self.day]
    }

    #[inline]
    pub fn pack(self) -> [u8; 4] {
        [(self.year >> 8) as u8, self.year as u8, self.month as u8, self.day as u8]
    }

    #[inline]
    pub fn unpack([high, low, month, day]: [u8; 4]) -> Self {
        Self { year: u16::from_be_bytes([high, low]).into(), month: month.into(), day: day.into() }
    }
}

#[derive(Clone, Copy, Default)]
pub struct Clock {
    pub hour: i32,
    pub minute: i32,
    pub second: i32,
    pub microsecond: i32,
    /// This is the second time that the wall clock has shown it.
    pub fold: bool,
}

impl Clock {
    pub const LAST: Self = Self { hour: 23, minute: 59, second: 59, microsecond: 999_999, fold: false };

    pub fn new([hour, minute, second, microsecond]: [i32; 4], fold: i32) -> PyResult<Self> {
        within("hour", hour, 0..=23)?;
        within("minute", minute, 0..=59)?;
        within("second", second, 0..=59)?;
        within("microsecond", microsecond, 0..=999_999)?;
        match fold {
            0 | 1 => Ok(Self { hour, minute, second, microsecond, fold: fold == 1 }),
            _ => Err(value_error!("fold must be either 0 or 1, not {fold}")),
        }
    }

    /// The same, with some of the fields replaced.
    pub fn with(self, fields: [Option<i32>; 4], fold: Option<i32>) -> PyResult<Self> {
        Self::new(
            [0, 1, 2, 3].map(|index| fields[index].unwrap_or(self.fields()[index])),
            fold.unwrap_or(self.fold.into()),
        )
    }

    /// The time of day at a moment.
    pub fn at(moment: i64) -> Self {
        let time = moment.rem_euclid(DAY);
        let [hour, minute, second, microsecond] =
            [time / HOUR, time / MINUTE % 60, time / SECOND % 60, time % SECOND].map(|field| field as i32);
        Self { hour, minute, second, microsecond, fold: false }
    }

    #[inline]
    pub fn since_midnight(self) -> i64 {
        i64::from(self.hour * 3600 + self.minute * 60 + self.second) * SECOND + i64::from(self.microsecond)
    }

    pub fn fields(self) -> [i32; 4] {
        [self.hour, self.minute, self.second, self.microsecond]
    }

    #[inline]
    pub fn pack(self) -> [u8; 6] {
        let [_, high, middle, low] = self.microsecond.to_be_bytes();
        [self.hour as u8, self.minute as u8, self.second as u8, high, middle, low]
    }

    #[inline]
    pub fn unpack([hour, minute, second, high, middle, low]: [u8; 6], fold: bool) -> Self {
        let microsecond = i32::from_be_bytes([0, high, middle, low]);
        Self { hour: hour.into(), minute: minute.into(), second: second.into(), microsecond, fold }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ordinals_and_days_follow_each_other() {
        let mut before = Day { year: 0, month: 12, day: 31 };
        for ordinal in 1..=146_097 + 400 {
            let Ok(day) = Day::from_ordinal(ordinal) else { panic!("no day {ordinal}") };
            assert!(day > before && day.ordinal() == ordinal && (day.day == 1 || day.day == before.day + 1));
            before = day;
        }
        assert_eq!(Day::LAST.ordinal(), *ORDINALS.end());
    }
}
