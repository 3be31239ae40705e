//! The functions of `posix` for scheduling policies.

use krait_object::prelude::*;

use crate::call::check;
use crate::sys::{self, Plain};

krait_object::struct_sequence! {
    /// The parameters of a scheduling policy: sched_param(sched_priority).
    pub Parameters = "posix.sched_param" { sched_priority }
}

// Unlike other named tuples, this one is made from its field, not from a sequence.
#[py_methods(Parameters)]
impl Construction {
    fn __new__(_class: &Type, #[arg(named)] sched_priority: Obj) -> PyResult<Obj> {
        Parameters::new([sched_priority])
    }

    fn __reduce__(this: &Ref<Tuple>) -> Obj {
        (this.as_obj().class(), Tuple::from_slice(this)).into_obj()
    }
}

pub fn parse(parameters: &Obj) -> PyResult<libc::sched_param> {
    if !parameters.class().is_exactly::<Parameters>() {
        return Err(type_error!("must have a sched_param object"));
    }
    let priority = parameters.get_item(&Obj::int(0))?.parse::<i64>()?;
    Ok(libc::sched_param {
        sched_priority: priority.try_into().map_err(|_| error!(OverflowError, "sched_priority out of range"))?,
    })
}

#[py_functions]
impl Scheduling {
    /// The highest priority of a policy.
    fn sched_get_priority_max(#[arg(named)] policy: i32) -> PyResult<i32> {
        check(sys::sched_get_priority_max(policy))
    }

    /// The lowest priority of a policy.
    fn sched_get_priority_min(#[arg(named)] policy: i32) -> PyResult<i32> {
        check(sys::sched_get_priority_min(policy))
    }

    /// A process's scheduling parameters.
    fn sched_getparam(pid: i32) -> PyResult<Obj> {
        let mut parameters = libc::sched_param { sched_priority: 0 };
        check(sys::sched_getparam(pid, &mut parameters))?;
        Parameters::new([parameters.sched_priority.into_obj()])
    }

    /// Set a process's scheduling parameters.
    fn sched_setparam(pid: i32, param: &Obj) -> PyResult<()> {
        check(sys::sched_setparam(pid, &parse(param)?)).map(drop)
    }

    /// Set a process's scheduling policy.
    fn sched_setscheduler(pid: i32, policy: i32, param: &Obj) -> PyResult<()> {
        check(sys::sched_setscheduler(pid, policy, &parse(param)?)).map(drop)
    }

    /// The seconds of a process's turn under round-robin scheduling.
    fn sched_rr_get_interval(pid: i32) -> PyResult<f64> {
        let mut turn = libc::timespec::zeroed();
        check(sys::sched_rr_get_interval(pid, &mut turn)).map(|_| turn.tv_sec as f64 + turn.tv_nsec as f64 / 1e9)
    }
}
