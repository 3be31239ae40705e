//! The running process: its version and its paths, its clocks, forks, and its end.

use krait_mod_os::{after_fork, before_fork};

use super::memory::copy_to_c;
use crate::prelude::*;

/// The version of the interface: 3.14.8.
#[unsafe(no_mangle)]
static Py_Version: u64 = 0x030e_08f0;

/// A string in `sys`, which keeps it alive.
fn of_sys(name: &Ref<Str>) -> PyResult<*const u8> {
    Ok(interpreter().import_from("sys", name)?.parse::<&str>()?.as_ptr())
}

/// A wide copy of a string, which is never freed.
unsafe fn wide(string: &Obj) -> PyResult<*mut u32> {
    copy_to_c(&string.str()?.text().iter().collect::<Vec<_>>())
}

unsafe fn wide_of_sys(name: &Ref<Str>) -> PyResult<*mut u32> {
    wide(&interpreter().import_from("sys", name)?)
}

/// Writes a clock's reading, in nanoseconds. This needs no lock.
unsafe fn read_clock(clock: libc::clockid_t, result: *mut i64) {
    let mut now = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    libc::clock_gettime(clock, &raw mut now);
    result.write(now.tv_sec * 1_000_000_000 + now.tv_nsec);
}

api! {
    fn Py_IsInitialized() -> bool { true }
    fn Py_IsFinalizing() -> bool { interpreter().finalizing.get() }
    fn Py_GetVersion() -> *const u8 { of_sys(name!("version"))? }
    fn Py_GetPlatform() -> *const u8 { of_sys(name!("platform"))? }
    fn Py_GetCopyright() -> *const u8 { of_sys(name!("copyright"))? }
    fn Py_AtExit(function: Function) -> c_int { -libc::atexit(typed(function)).abs().min(1) }
    fn Py_PACK_VERSION(major: u32, minor: u32) -> u32 { Py_PACK_FULL_VERSION(major, minor, 0, 0, 0) }

    fn Py_PACK_FULL_VERSION(major: u32, minor: u32, micro: u32, level: u32, serial: u32) -> u32 {
        u32::from_be_bytes([major, minor, micro, level << 4 | serial & 0xf].map(|part| part as u8))
    }

    fn Py_GetPrefix() -> *mut u32 { wide_of_sys(name!("base_prefix"))? }
    fn Py_GetExecPrefix() -> *mut u32 { wide_of_sys(name!("base_exec_prefix"))? }
    fn Py_GetProgramName() -> *mut u32 { wide_of_sys(name!("executable"))? }
    fn Py_GetProgramFullPath() -> *mut u32 { wide_of_sys(name!("executable"))? }
    fn Py_GetCompiler() -> Chars { c"[rustc]".as_ptr() }
    fn Py_GetBuildInfo() -> Chars { concat!("krait ", env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast() }

    fn Py_GetArgcArgv(count: *mut c_int, place: *mut *mut *mut u32) {
        let arguments = interpreter().import_from("sys", name!("orig_argv"))?.parse::<Ref<List>>()?;
        let arguments = arguments.iter().map(|argument| wide(&argument)).collect::<PyResult<Vec<_>>>()?;
        place.write(copy_to_c(&arguments)?);
        count.write(arguments.len() as c_int)
    }

    /// An extension is loaded by an interpreter that has started, so these two have nothing to do.
    fn Py_Initialize() {}
    fn Py_InitializeEx(_installs_signals: c_int) {}

    #[allow(unreachable_code)]
    fn Py_Exit(status: c_int) {
        krait_mod_runtime::run_exit_functions();
        for stream in [name!("stdout"), name!("stderr")] {
            drop(interpreter().import_from("sys", stream).and_then(|stream| stream.call_method(name!("flush"), &[])));
        }
        libc::exit(status) as ()
    }

    fn PyOS_BeforeFork() { before_fork()? }
    fn PyOS_AfterFork_Parent() { after_fork(false)? }
    fn PyOS_AfterFork_Child() { after_fork(true)? }

    fn PyTime_Time(result: *mut i64) { read_clock(libc::CLOCK_REALTIME, result) }
    fn PyTime_TimeRaw(result: *mut i64) { read_clock(libc::CLOCK_REALTIME, result) }
    fn PyTime_Monotonic(result: *mut i64) { read_clock(libc::CLOCK_MONOTONIC, result) }
    fn PyTime_MonotonicRaw(result: *mut i64) { read_clock(libc::CLOCK_MONOTONIC, result) }
    fn PyTime_PerfCounter(result: *mut i64) { read_clock(libc::CLOCK_MONOTONIC, result) }
    fn PyTime_PerfCounterRaw(result: *mut i64) { read_clock(libc::CLOCK_MONOTONIC, result) }
    fn PyTime_AsSecondsDouble(nanoseconds: i64) -> f64 { nanoseconds as f64 / 1e9 }
}
