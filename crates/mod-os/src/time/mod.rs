//! `time`: the clocks, and how other modules read a time or a timeout.
//!
//! Invariant: a timeout is rounded up, so that a wait is never shorter than was asked.

mod calendar;

use std::io;
use std::time::Duration;

use krait_object::prelude::*;
use libc::{CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID, CLOCK_REALTIME, CLOCK_THREAD_CPUTIME_ID};

use crate::call::check;
use crate::sys::{self, Plain};
use crate::{add_constants, constants, values};

const NANOSECONDS: i64 = 1_000_000_000;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Clocks>()?;
    module.add_functions::<calendar::Calendar>()?;
    module.add_class::<calendar::StructTime>()?;
    module.set("_STRUCT_TM_ITEMS", 11)?;
    add_constants(
        module,
        constants!(CLOCK_REALTIME CLOCK_MONOTONIC CLOCK_MONOTONIC_RAW CLOCK_BOOTTIME CLOCK_TAI CLOCK_PROCESS_CPUTIME_ID CLOCK_THREAD_CPUTIME_ID),
    )?;
    calendar::describe_zone(module.as_obj())
}

#[derive(Clone, Copy)]
pub enum Rounding {
    Down,
    AwayFromZero,
}

/// A number of seconds, as whole seconds and non-negative nanoseconds.
pub fn split_seconds(time: &Obj, rounding: Rounding) -> PyResult<(i64, i64)> {
    let too_large = || error!(OverflowError, "timestamp out of range for platform time_t");
    let Some(seconds) = time.float_value() else {
        if !time.has_index() {
            return Err(type_error!("'{}' object cannot be interpreted as an integer or float", time.class().name()));
        }
        return Ok((time.to_index()?.int_view().and_then(IntView::to_i64).ok_or_else(too_large)?, 0));
    };
    if seconds.is_nan() {
        return Err(value_error!("Invalid value NaN (not a number)"));
    }
    if seconds.abs() >= i64::MAX as f64 {
        return Err(too_large());
    }
    let part = seconds.fract() * 1e9;
    let part = if matches!(rounding, Rounding::AwayFromZero) && part > 0.0 { part.ceil() } else { part.floor() } as i64;
    Ok((seconds as i64 + part.div_euclid(NANOSECONDS), part.rem_euclid(NANOSECONDS)))
}

/// A timeout in seconds; `None` if it is negative.
pub fn duration(seconds: &Obj) -> PyResult<Option<Duration>> {
    let (seconds, nanoseconds) = split_seconds(seconds, Rounding::AwayFromZero)?;
    seconds
        .checked_mul(NANOSECONDS)
        .ok_or_else(|| error!(OverflowError, "timestamp too large to convert to C PyTime_t"))?;
    Ok(u64::try_from(seconds).ok().map(|seconds| Duration::new(seconds, nanoseconds as u32)))
}

pub fn timespec_of(nanoseconds: i64) -> libc::timespec {
    libc::timespec { tv_sec: nanoseconds.div_euclid(NANOSECONDS), tv_nsec: nanoseconds.rem_euclid(NANOSECONDS) }
}

fn nanoseconds(clock: i32) -> PyResult<i64> {
    let mut now = libc::timespec::zeroed();
    check(sys::clock_gettime(clock, &mut now))
        .map(|_| now.tv_sec.saturating_mul(NANOSECONDS).saturating_add(now.tv_nsec))
}

fn seconds(clock: i32) -> PyResult<f64> {
    Ok(nanoseconds(clock)? as f64 / 1e9)
}

#[py_functions]
impl Clocks {
    /// Set a clock, in seconds.
    fn clock_settime(clk_id: i32, time: &Obj) -> PyResult<()> {
        let (tv_sec, tv_nsec) = split_seconds(time, Rounding::Down)?;
        check(sys::clock_settime(clk_id, &libc::timespec { tv_sec, tv_nsec })).map(drop)
    }

    /// Set a clock, in nanoseconds.
    fn clock_settime_ns(clk_id: i32, time: i64) -> PyResult<()> {
        check(sys::clock_settime(clk_id, &timespec_of(time))).map(drop)
    }

    /// The clock that counts a thread's processor time.
    fn pthread_getcpuclockid(thread_id: u64) -> PyResult<i32> {
        let (mut exists, mut clock) = (false, 0);
        interpreter().each_thread(|thread| exists |= thread.ident.get() == thread_id);
        // SAFETY: the thread is running, and cannot end while we hold the lock.
        match if exists { unsafe { libc::pthread_getcpuclockid(thread_id, &mut clock) } } else { libc::ESRCH } {
            0 => Ok(clock),
            number => Err(io::Error::from_raw_os_error(number).into()),
        }
    }

    /// The seconds since the start of 1970.
    fn time() -> PyResult<f64> {
        seconds(CLOCK_REALTIME)
    }

    /// The nanoseconds since the start of 1970.
    fn time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_REALTIME)
    }

    /// The seconds on a clock that never goes back.
    fn monotonic() -> PyResult<f64> {
        seconds(CLOCK_MONOTONIC)
    }

    /// The nanoseconds on a clock that never goes back.
    fn monotonic_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_MONOTONIC)
    }

    /// The seconds on the best clock for timing.
    fn perf_counter() -> PyResult<f64> {
        seconds(CLOCK_MONOTONIC)
    }

    /// The nanoseconds on the best clock for timing.
    fn perf_counter_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_MONOTONIC)
    }

    /// The processor seconds that this process has used.
    fn process_time() -> PyResult<f64> {
        seconds(CLOCK_PROCESS_CPUTIME_ID)
    }

    /// The processor nanoseconds that this process has used.
    fn process_time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_PROCESS_CPUTIME_ID)
    }

    /// The processor seconds that this thread has used.
    fn thread_time() -> PyResult<f64> {
        seconds(CLOCK_THREAD_CPUTIME_ID)
    }

    /// The processor nanoseconds that this thread has used.
    fn thread_time_ns() -> PyResult<i64> {
        nanoseconds(CLOCK_THREAD_CPUTIME_ID)
    }

    /// The seconds on a given clock.
    fn clock_gettime(clk_id: i32) -> PyResult<f64> {
        seconds(clk_id)
    }

    /// The nanoseconds on a given clock.
    fn clock_gettime_ns(clk_id: i32) -> PyResult<i64> {
        nanoseconds(clk_id)
    }

    /// The resolution of a given clock, in seconds.
    fn clock_getres(clk_id: i32) -> PyResult<f64> {
        let mut step = libc::timespec::zeroed();
        check(sys::clock_getres(clk_id, &mut step)).map(|_| step.tv_sec as f64 + step.tv_nsec as f64 * 1e-9)
    }

    /// What the named function's clock is, and how it behaves.
    fn get_clock_info(name: &str) -> PyResult<Obj> {
        let (clock, label) = match name {
            "time" => (CLOCK_REALTIME, "REALTIME"),
            "monotonic" | "perf_counter" => (CLOCK_MONOTONIC, "MONOTONIC"),
            "process_time" => (CLOCK_PROCESS_CPUTIME_ID, "PROCESS_CPUTIME_ID"),
            "thread_time" => (CLOCK_THREAD_CPUTIME_ID, "THREAD_CPUTIME_ID"),
            _ => return Err(value_error!("unknown clock")),
        };
        let facts = values![
            name == "time",
            format!("clock_gettime(CLOCK_{label})"),
            name != "time",
            Self::clock_getres(clock)?
        ];
        let keywords: Vec<_> =
            ["adjustable", "implementation", "monotonic", "resolution"].into_iter().zip(facts).collect();
        interpreter().import_from("types", name!("SimpleNamespace"))?.call_with_keywords(&[], &keywords)
    }

    /// Wait for at least so many seconds.
    fn sleep(seconds: &Obj) -> PyResult<()> {
        let length = duration(seconds)?.ok_or_else(|| value_error!("sleep length must be non-negative"))?;
        let end = Duration::from_nanos(nanoseconds(CLOCK_MONOTONIC)? as u64) + length;
        let end = libc::timespec { tv_sec: end.as_secs() as i64, tv_nsec: end.subsec_nanos().into() };
        Ok(interpreter().blocking(|| {
            match sys::clock_nanosleep(CLOCK_MONOTONIC, libc::TIMER_ABSTIME, &end, None) {
                0 => Ok(()),
                number => Err(io::Error::from_raw_os_error(number)),
            }
        })??)
    }
}
