//! The system's clock and its local time zone.
//!
//! Invariant: the zone changes its offset by less than a day, and at most once within a day either way.

use std::ffi::CStr;
use std::mem::MaybeUninit;
use std::time::{SystemTime, UNIX_EPOCH};

use krait_object::prelude::*;

use crate::calendar::{Clock, DAY, Day, EPOCH, SECOND};
use crate::delta::Delta;
use crate::zone::TimeZone;

/// The moment now, in UTC.
pub fn now() -> i64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    EPOCH + since.map_or_else(|before| -(before.duration().as_micros() as i64), |after| after.as_micros() as i64)
}

/// The moment of a POSIX timestamp: the nearest, or with `whole` the start of its second.
pub fn moment_of(timestamp: &Obj, whole: bool) -> PyResult<i64> {
    let too_large = || error!(OverflowError, "timestamp out of range for platform time_t");
    let (seconds, rest) = match timestamp.float_value() {
        Some(seconds) if seconds.is_nan() => return Err(value_error!("Invalid value NaN (not a number)")),
        Some(seconds) if seconds.abs() >= i64::MAX as f64 => return Err(too_large()),
        Some(seconds) if whole => (seconds.floor() as i64, 0),
        Some(seconds) => (seconds as i64, (seconds.fract() * 1e6).round_ties_even() as i64),
        None => (timestamp.to_index()?.int_view().and_then(IntView::to_i64).ok_or_else(too_large)?, 0),
    };
    if seconds.unsigned_abs() > 1 << 42 {
        // No moment is that far off, so this reports the year.
        Day::from_ordinal((seconds / (DAY / SECOND) + EPOCH / DAY).clamp(-1 << 50, 1 << 50))?;
    }
    Ok(EPOCH + seconds * SECOND + rest)
}

/// How far local time is ahead of UTC at a moment, with the result of looking at the name of the zone then.
#[allow(unsafe_code)]
fn look_up<R>(moment: i64, with_name: impl FnOnce(&CStr) -> R) -> PyResult<(i64, R)> {
    let (seconds, mut fields) = ((moment - EPOCH).div_euclid(SECOND), MaybeUninit::uninit());
    // SAFETY: the call fills the fields unless it returns null, and their name is null or a C string.
    unsafe {
        let fields = libc::localtime_r(&raw const seconds, fields.as_mut_ptr()).as_ref();
        let fields = fields.ok_or_else(std::io::Error::last_os_error)?;
        let name = if fields.tm_zone.is_null() { c"" } else { CStr::from_ptr(fields.tm_zone) };
        Ok((fields.tm_gmtoff * SECOND, with_name(name)))
    }
}

fn offset_at(moment: i64) -> PyResult<i64> {
    Ok(look_up(moment, |_| ())?.0)
}

/// The local zone at a moment, as a `timezone`.
pub fn zone_at(moment: i64) -> PyResult<Obj> {
    let (offset, name) = look_up(moment, |name| Str::new(&name.to_string_lossy()))?;
    Ok(TimeZone::new(Delta::of(offset), Some(name))?.into())
}

/// What the local wall clock shows at a moment.
pub fn wall_time(moment: i64) -> PyResult<(Day, Clock)> {
    let (offset, earlier) = (offset_at(moment)?, offset_at(moment - DAY)?);
    let fold = earlier > offset && offset_at(moment - (earlier - offset))? == earlier;
    let wall = moment + offset;
    Ok((Day::from_ordinal(wall.div_euclid(DAY))?, Clock { fold, ..Clock::at(wall) }))
}

/// The moment at which the local wall clock shows `wall`. Where it does so twice or never, the fold chooses between
/// the offsets before and after the change.
pub fn from_wall(wall: i64, fold: bool) -> PyResult<i64> {
    let (before, after) = (offset_at(wall - DAY)?, offset_at(wall + DAY)?);
    let (preferred, other) = if fold { (after, before) } else { (before, after) };
    let actual = offset_at(wall - preferred)?;
    Ok(wall
        - if actual != preferred && (before == after || offset_at(wall - other)? == other) {
            actual
        } else {
            preferred
        })
}
