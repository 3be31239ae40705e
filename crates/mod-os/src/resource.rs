//! `resource`: the limits and the usage of a process.
//!
//! Invariant: no limit is shown as -1, which is `RLIM_INFINITY`.

use krait_object::prelude::*;
use krait_object::struct_sequence;

use crate::call::outcome;
use crate::sys::{self, Plain};
use crate::{add_constants, constants, values};

struct_sequence! {
    /// What a process has used.
    Usage = "resource.struct_rusage" {
        ru_utime, ru_stime, ru_maxrss, ru_ixrss, ru_idrss, ru_isrss, ru_minflt, ru_majflt, ru_nswap, ru_inblock,
        ru_oublock, ru_msgsnd, ru_msgrcv, ru_nsignals, ru_nvcsw, ru_nivcsw
    }
}

const RESOURCE_COUNT: i32 = 16;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Resources>()?;
    module.add_class::<Usage>()?;
    module.set("error", exc::OSError.class())?;
    add_constants(
        module,
        constants!(
            RLIM_INFINITY RUSAGE_SELF RUSAGE_CHILDREN RUSAGE_THREAD RLIMIT_AS RLIMIT_CORE RLIMIT_CPU RLIMIT_DATA
            RLIMIT_FSIZE RLIMIT_MEMLOCK RLIMIT_MSGQUEUE RLIMIT_NICE RLIMIT_NOFILE RLIMIT_NPROC RLIMIT_RSS RLIMIT_RTPRIO
            RLIMIT_RTTIME RLIMIT_SIGPENDING RLIMIT_STACK RLIMIT_OFILE = 7
        ),
    )
}

fn known(resource: i32) -> PyResult<i32> {
    if (0..RESOURCE_COUNT).contains(&resource) { Ok(resource) } else { Err(value_error!("invalid resource specified")) }
}

fn limit(value: &Obj) -> PyResult<u64> {
    match value.to_clamped()? {
        -1 => Ok(libc::RLIM_INFINITY),
        ..0 => Err(value_error!("Cannot convert negative int")),
        _ => value.parse(),
    }
}

pub fn usage(of: &libc::rusage) -> PyResult<Obj> {
    let [user, system] = [of.ru_utime, of.ru_stime].map(|time| time.tv_sec as f64 + time.tv_usec as f64 * 1e-6);
    Usage::new(values![
        user,
        system,
        of.ru_maxrss,
        of.ru_ixrss,
        of.ru_idrss,
        of.ru_isrss,
        of.ru_minflt,
        of.ru_majflt,
        of.ru_nswap,
        of.ru_inblock,
        of.ru_oublock,
        of.ru_msgsnd,
        of.ru_msgrcv,
        of.ru_nsignals,
        of.ru_nvcsw,
        of.ru_nivcsw,
    ])
}

fn show(limits: libc::rlimit) -> (Obj, Obj) {
    [limits.rlim_cur, limits.rlim_max]
        .map(|limit| if limit == libc::RLIM_INFINITY { Obj::int(-1) } else { limit.into_obj() })
        .into()
}

fn parse(limits: &Obj) -> PyResult<libc::rlimit> {
    let limits = limits.to_tuple()?;
    let [soft, hard] = limits.as_slice() else { return Err(value_error!("expected a tuple of 2 integers")) };
    Ok(libc::rlimit { rlim_cur: limit(soft)?, rlim_max: limit(hard)? })
}

#[py_functions]
impl Resources {
    /// The soft and hard limits of a resource.
    fn getrlimit(resource: i32) -> PyResult<(Obj, Obj)> {
        let mut limits = libc::rlimit::zeroed();
        outcome(sys::getrlimit(known(resource)?, &mut limits))?;
        Ok(show(limits))
    }

    /// Set the soft and hard limits of a resource.
    fn setrlimit(resource: i32, limits: &Obj) -> PyResult<()> {
        outcome(sys::setrlimit(known(resource)?, &parse(limits)?)).map(drop).map_err(|error| {
            match error.raw_os_error() {
                Some(libc::EINVAL) => value_error!("current limit exceeds maximum limit"),
                Some(libc::EPERM) => value_error!("not allowed to raise maximum limit"),
                _ => error.into(),
            }
        })
    }

    /// Return the limits of a resource of any process, and set new ones if they are given.
    fn prlimit(pid: i32, resource: i32, #[arg(none)] limits: Option<&Obj>) -> PyResult<(Obj, Obj)> {
        let mut old = libc::rlimit::zeroed();
        match outcome(sys::prlimit(pid, known(resource)?, limits.map(parse).transpose()?.as_ref(), &mut old)) {
            Err(error) if error.raw_os_error() == Some(libc::EINVAL) => {
                Err(value_error!("current limit exceeds maximum limit"))
            }
            result => Ok(result.map(|_| show(old))?),
        }
    }

    /// What this process, its children or this thread have used.
    fn getrusage(who: i32) -> PyResult<Obj> {
        let mut of = libc::rusage::zeroed();
        outcome(sys::getrusage(who, &mut of)).map_err(|_| value_error!("invalid who parameter"))?;
        usage(&of)
    }

    /// The bytes in a page of memory.
    fn getpagesize() -> i64 {
        sys::sysconf(libc::_SC_PAGESIZE)
    }
}
