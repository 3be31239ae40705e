//! The functions of `posix` that spawn programs, or report on children in detail.
//!
//! Invariant: the C library's lists of actions and attributes are destroyed on every path.

use std::io;

use krait_object::prelude::*;
use krait_object::struct_sequence;
use krait_object::types::exception::os_error;

use super::process::{StringArray, environment};
use super::scheduling;
use crate::call::blocking;
use crate::path::{Path, c_string};
use crate::sys::{self, Plain};
use crate::{resource, values};

struct_sequence! {
    /// What waitid learnt about a child.
    pub WaitResult = "posix.waitid_result" { si_pid, si_uid, si_signo, si_status, si_code }
}

const OPEN: i64 = 0;
const CLOSE: i64 = 1;
const DUP2: i64 = 2;

struct Plan {
    actions: libc::posix_spawn_file_actions_t,
    attributes: libc::posix_spawnattr_t,
}

impl Drop for Plan {
    fn drop(&mut self) {
        // SAFETY: `Plan::new` initialised both.
        unsafe {
            (
                libc::posix_spawn_file_actions_destroy(&mut self.actions),
                libc::posix_spawnattr_destroy(&mut self.attributes),
            )
        };
    }
}

fn numbered(number: i32) -> io::Result<()> {
    if number == 0 { Ok(()) } else { Err(io::Error::from_raw_os_error(number)) }
}

fn signal_mask(signals: &Obj) -> PyResult<libc::sigset_t> {
    let mut mask = libc::sigset_t::zeroed();
    for number in signals.iterate()? {
        match number?.to_clamped()? {
            // SAFETY: the mask is initialised, and the number is in range.
            number @ 1..=64 => unsafe { libc::sigaddset(&mut mask, number as i32) },
            number => return Err(value_error!("signal number {number} out of range [1; 64]")),
        };
    }
    Ok(mask)
}

impl Plan {
    fn new() -> Self {
        // SAFETY: both are plain structures, which these calls initialise and which hold no pointer to themselves.
        unsafe {
            let mut plan: Self = std::mem::zeroed();
            libc::posix_spawn_file_actions_init(&mut plan.actions);
            libc::posix_spawnattr_init(&mut plan.attributes);
            plan
        }
    }

    fn add_action(&mut self, action: &Obj) -> PyResult<()> {
        let parts = action.cast::<Tuple>().and_then(|parts| parts.split_first());
        let (kind, rest) = parts.ok_or_else(|| type_error!("Each file_actions element must be a non-empty tuple"))?;
        let actions = &raw mut self.actions;
        // SAFETY: the list is initialised, and copies the path.
        Ok(numbered(unsafe {
            match (kind.parse::<i64>()?, rest) {
                (OPEN, [fd, path, flags, mode]) => libc::posix_spawn_file_actions_addopen(
                    actions,
                    fd.parse()?,
                    c_string(path)?.as_ptr(),
                    flags.parse()?,
                    mode.parse()?,
                ),
                (CLOSE, [fd]) => libc::posix_spawn_file_actions_addclose(actions, fd.parse()?),
                (DUP2, [fd, target]) => libc::posix_spawn_file_actions_adddup2(actions, fd.parse()?, target.parse()?),
                (OPEN, _) => return Err(type_error!("An open file_action tuple must have 5 elements")),
                (CLOSE, _) => return Err(type_error!("A close file_action tuple must have 2 elements")),
                (DUP2, _) => return Err(type_error!("A dup2 file_action tuple must have 3 elements")),
                _ => return Err(type_error!("Unknown file_actions identifier")),
            }
        })?)
    }

    /// Applies a keyword argument, and returns the flags that it needs.
    fn add_option(&mut self, function: &str, name: &str, value: &Obj) -> PyResult<i32> {
        let attributes = &raw mut self.attributes;
        // SAFETY: the attributes are initialised, and copy what they are given.
        let (status, flags) = unsafe {
            match name {
                "file_actions" | "setpgroup" | "scheduler" if value.is_none() => (0, 0),
                "file_actions" => {
                    let actions = value.to_vec().map_err(|_| type_error!("file_actions must be a sequence or None"))?;
                    actions.iter().try_for_each(|action| self.add_action(action)).map(|()| (0, 0))?
                }
                "setpgroup" => {
                    (libc::posix_spawnattr_setpgroup(attributes, value.parse()?), libc::POSIX_SPAWN_SETPGROUP)
                }
                "resetids" => (0, libc::POSIX_SPAWN_RESETIDS * i32::from(value.is_true()?)),
                "setsid" => (0, libc::POSIX_SPAWN_SETSID as i32 * i32::from(value.is_true()?)),
                "setsigmask" => {
                    (libc::posix_spawnattr_setsigmask(attributes, &signal_mask(value)?), libc::POSIX_SPAWN_SETSIGMASK)
                }
                "setsigdef" => {
                    (libc::posix_spawnattr_setsigdefault(attributes, &signal_mask(value)?), libc::POSIX_SPAWN_SETSIGDEF)
                }
                "scheduler" => {
                    let pair = value
                        .cast::<Tuple>()
                        .ok_or_else(|| type_error!("{function}: scheduler must be a tuple or None"))?;
                    let [policy, parameters] = pair.as_slice() else {
                        return Err(type_error!("{function}: scheduler tuple must have two elements"));
                    };
                    numbered(libc::posix_spawnattr_setschedparam(attributes, &scheduling::parse(parameters)?))?;
                    match policy.is_none() {
                        true => (0, libc::POSIX_SPAWN_SETSCHEDPARAM),
                        false => (
                            libc::posix_spawnattr_setschedpolicy(attributes, policy.parse()?),
                            libc::POSIX_SPAWN_SETSCHEDPARAM | libc::POSIX_SPAWN_SETSCHEDULER,
                        ),
                    }
                }
                _ => return Err(type_error!("{function}() got an unexpected keyword argument '{name}'")),
            }
        };
        Ok(numbered(status).map(|()| flags)?)
    }
}

fn spawn(function: &str, path: &Path, argv: &Obj, env: &Obj, options: Keywords<'_>) -> PyResult<i32> {
    interpreter().audit("os.posix_spawn", || (&path.object, argv, env))?;
    let arguments = super::process::arguments(&format!("{function}: argv"), argv)?;
    let variables = (!env.is_none()).then(|| environment(function, env)).transpose()?;
    let (mut plan, mut flags, mut child) = (Plan::new(), 0, 0);
    for (name, value) in options.iter() {
        flags |= plan.add_option(function, name.as_str()?, value)?;
    }
    let start = if function == "posix_spawnp" { libc::posix_spawnp } else { libc::posix_spawn };
    unsafe extern "C" {
        static environ: *const *mut libc::c_char;
    }
    // SAFETY: the plan is initialised, the arrays end in null, and the interpreter lock keeps the environment still.
    let status = unsafe {
        libc::posix_spawnattr_setflags(&mut plan.attributes, flags as i16);
        let variables = variables.as_ref().map_or(environ, StringArray::as_ptr);
        start(&mut child, path.text.as_ptr(), &plan.actions, &plan.attributes, arguments.as_ptr(), variables)
    };
    numbered(status).map(|()| child).map_err(|error| os_error(&error, Some(&path.object), None))
}

#[py_functions]
impl Children {
    /// Start a program, and return its id. The keywords are file_actions, setpgroup, resetids, setsid, setsigmask,
    /// setsigdef and scheduler.
    fn posix_spawn(path: Path, argv: &Obj, env: &Obj, options: Keywords<'_>) -> PyResult<i32> {
        spawn("posix_spawn", &path, argv, env, options)
    }

    /// Like posix_spawn, but look for the program in PATH.
    fn posix_spawnp(path: Path, argv: &Obj, env: &Obj, options: Keywords<'_>) -> PyResult<i32> {
        spawn("posix_spawnp", &path, argv, env, options)
    }

    /// Wait for a child, and return its id, its wait status and what it used.
    fn wait4(#[arg(named)] pid: i32, options: i32) -> PyResult<(i32, i32, Obj)> {
        let (mut status, mut usage) = (0, libc::rusage::zeroed());
        Ok((blocking(|| sys::wait4(pid, &mut status, options, &mut usage))?, status, resource::usage(&usage)?))
    }

    /// Like wait4, for any child.
    fn wait3(#[arg(named)] options: i32) -> PyResult<(i32, i32, Obj)> {
        Self::wait4(-1, options)
    }

    /// Wait for a change in some children. With WNOHANG, None means that there was none.
    fn waitid(idtype: u32, id: i32, options: i32) -> PyResult<Option<Obj>> {
        let mut fields = (0, 0, 0, 0, 0);
        // SAFETY: the kernel fills in the fields that describe a child, or leaves them zero.
        blocking(|| unsafe {
            let mut of = std::mem::zeroed();
            let status = libc::waitid(idtype, id as u32, &mut of, options);
            fields = (of.si_pid(), of.si_uid(), of.si_signo, of.si_status(), of.si_code);
            status
        })?;
        let (pid, uid, signal, status, code) = fields;
        (pid != 0).then(|| WaitResult::new(values![pid, uid, signal, status, code])).transpose()
    }
}
