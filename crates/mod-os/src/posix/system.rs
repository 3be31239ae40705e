//! The functions of `posix` about the environment and the machine.

use std::io;
use std::os::unix::ffi::OsStrExt;

use krait_object::prelude::*;
use krait_object::struct_sequence;
use krait_object::types::Set;

use crate::call::{blocking, check, receive};
use crate::path::c_string;
use crate::sys::{self, Plain};
use crate::values;

struct_sequence! {
    /// What uname reports about the system.
    pub UnameResult = "posix.uname_result" { sysname, nodename, release, version, machine }
}

struct_sequence! {
    /// The processor times of this process and its children, and the time elapsed, in seconds.
    pub TimesResult = "posix.times_result" { user, system, children_user, children_system, elapsed }
}

/// What `-X cpu_count` says.
#[derive(Default)]
pub struct ProcessorCount(pub std::cell::Cell<Option<i32>>);

pub fn environment() -> PyResult<Ref<Dict>> {
    let variables = Dict::new();
    for (name, value) in std::env::vars_os() {
        variables.set_default(Bytes::new(name.as_bytes()).as_obj(), Bytes::new(value.as_bytes()).into())?;
    }
    Ok(variables)
}

#[py_functions]
impl System {
    /// A new dict of the environment, as bytes.
    fn _create_environ() -> PyResult<Ref<Dict>> {
        environment()
    }

    /// Set an environment variable.
    fn putenv(name: &Obj, value: &Obj) -> PyResult<()> {
        let (name, value) = (c_string(name)?, c_string(value)?);
        if name.to_bytes().contains(&b'=') {
            return Err(value_error!("illegal environment variable name"));
        }
        interpreter().audit("os.putenv", || (Bytes::new(name.as_bytes()), Bytes::new(value.as_bytes())))?;
        // SAFETY: both are C strings, and the interpreter lock orders changes to the environment.
        check(unsafe { libc::setenv(name.as_ptr(), value.as_ptr(), 1) }).map(drop)
    }

    /// Remove an environment variable.
    fn unsetenv(name: &Obj) -> PyResult<()> {
        let name = c_string(name)?;
        interpreter().audit("os.unsetenv", || (Bytes::new(name.as_bytes()),))?;
        // SAFETY: the name is a C string, and the interpreter lock orders changes to the environment.
        check(unsafe { libc::unsetenv(name.as_ptr()) }).map(drop)
    }

    /// The message for an error number.
    fn strerror(code: i32) -> Option<Ref<Str>> {
        // SAFETY: `strerror` returns a C string, which is copied at once.
        unsafe { sys::decode(libc::strerror(code)) }
    }

    /// Random bytes that are fit for cryptography.
    fn urandom(size: isize) -> PyResult<Ref<Bytes>> {
        receive(size.try_into().map_err(|_| value_error!("negative argument not allowed"))?, |mut rest| {
            while !rest.is_empty() {
                let count = blocking(|| sys::random(rest, 0))?;
                rest = &mut rest[count as usize..];
            }
            Ok(size)
        })
    }

    /// The names and versions of the system.
    fn uname() -> PyResult<Obj> {
        let mut of = libc::utsname::zeroed();
        check(sys::uname(&mut of))?;
        UnameResult::new(
            [of.sysname, of.nodename, of.release, of.version, of.machine].map(|name| sys::decode_array(&name).into()),
        )
    }

    /// The processor times of this process and its children.
    fn times() -> PyResult<Obj> {
        let mut of = libc::tms::zeroed();
        let ticks = [check(sys::times(&mut of))?, of.tms_utime, of.tms_stime, of.tms_cutime, of.tms_cstime];
        let [elapsed, user, system, children_user, children_system] =
            ticks.map(|ticks| ticks as f64 / sys::sysconf(libc::_SC_CLK_TCK) as f64);
        TimesResult::new(values![user, system, children_user, children_system, elapsed])
    }

    /// How many processors the system has, or None if that is unknown.
    fn cpu_count() -> Option<i64> {
        let chosen = interpreter().state::<ProcessorCount>().0.get().map(i64::from);
        chosen.or_else(|| Some(sys::sysconf(libc::_SC_NPROCESSORS_ONLN)).filter(|&count| count > 0))
    }

    /// The set of processors on which a process may run.
    fn sched_getaffinity(pid: i32) -> PyResult<Ref<Set>> {
        let (mut mask, allowed) = (libc::cpu_set_t::zeroed(), Set::new());
        // SAFETY: the size and the pointer describe the mask.
        check(unsafe { libc::sched_getaffinity(pid, size_of_val(&mask), &mut mask) })?;
        // SAFETY: each number is within the mask.
        let mut numbers = (0..libc::CPU_SETSIZE as usize).filter(|&cpu| unsafe { libc::CPU_ISSET(cpu, &mask) });
        numbers.try_for_each(|cpu| allowed.add(cpu.into_obj())).map(|()| allowed)
    }

    /// Let another thread or process run.
    fn sched_yield() -> PyResult<()> {
        blocking(|| sys::sched_yield()).map(drop)
    }

    /// The average number of runnable processes over 1, 5 and 15 minutes.
    fn getloadavg() -> PyResult<(f64, f64, f64)> {
        let mut loads = [0.0; 3];
        // SAFETY: the pointer and the count describe the array.
        let count = unsafe { libc::getloadavg(loads.as_mut_ptr(), 3) };
        if count == 3 { Ok(loads.into()) } else { Err(error!(OSError, "Load averages are unobtainable")) }
    }

    /// The name of the user who logged in on the controlling terminal.
    fn getlogin() -> PyResult<Ref<Str>> {
        // SAFETY: `getlogin` returns null or a C string, which is copied at once.
        Ok(unsafe { sys::decode(libc::getlogin()) }.ok_or_else(io::Error::last_os_error)?)
    }

    /// The major part of a device number.
    fn major(device: &Obj) -> PyResult<i64> {
        Ok(device_number(device)?.map_or(-1, |device| libc::major(device).into()))
    }

    /// The minor part of a device number.
    fn minor(device: &Obj) -> PyResult<i64> {
        Ok(device_number(device)?.map_or(-1, |device| libc::minor(device).into()))
    }

    /// The device number with these parts.
    fn makedev(major: &Obj, minor: &Obj) -> PyResult<Obj> {
        let part = |part: &Obj| device_number(part)?.map_or(Ok(u32::MAX), |_| part.parse());
        Ok(Some(libc::makedev(part(major)?, part(minor)?))
            .filter(|&device| device != u64::MAX)
            .map_or(Obj::int(-1), IntoObj::into_obj))
    }
}

/// `None` stands for -1, which means no device.
fn device_number(number: &Obj) -> PyResult<Option<u64>> {
    (number.to_clamped()? != -1).then(|| number.parse()).transpose()
}
