//! The functions of `posix` that start, signal, await and identify processes.
//!
//! Invariant: after a fork only the forking thread runs in the child, and the registered hooks have run.

use std::ffi::{CString, c_char};

use krait_object::prelude::*;
use krait_object::state::lock::restart_after_fork;
use krait_object::types::exception::os_error;

use crate::call::{blocking, check, outcome};
use crate::path::{Id, Path, Target, c_string};
use crate::sys;

#[derive(Default)]
struct ForkHooks {
    before: List,
    in_parent: List,
    in_child: List,
}

fn run_hooks(hooks: impl Iterator<Item = Obj>) {
    for hook in hooks {
        if let Err(error) = hook.call(&[]) {
            interpreter().report_unraisable(error, "Exception ignored in atfork callback", Some(&hook));
        }
    }
}

/// Runs the hooks for before a fork, and takes the import lock: an import that another thread had begun would never
/// finish in the child.
pub fn before_fork() -> PyResult<()> {
    run_hooks(interpreter().state::<ForkHooks>().before.to_vec()?.into_iter().rev());
    interpreter().import_from("_imp", name!("acquire_lock"))?.call(&[]).map(drop)
}

/// Undoes `before_fork`, and runs the hooks for after one.
///
/// # Safety
/// `in_child` must be true in the new process alone.
pub unsafe fn after_fork(in_child: bool) -> PyResult<()> {
    if in_child {
        // SAFETY: the child has only this thread.
        unsafe { restart_after_fork() };
        interpreter().abandon_other_threads();
    }
    interpreter().import_from("_imp", name!("release_lock"))?.call(&[])?;
    let hooks = interpreter().state::<ForkHooks>();
    run_hooks(if in_child { &hooks.in_child } else { &hooks.in_parent }.to_vec()?.into_iter());
    Ok(())
}

/// Forks so that the child can go on running Python.
pub fn fork_interpreter() -> PyResult<i32> {
    if interpreter().finalizing.get() {
        return Err(error!(PythonFinalizationError, "can't fork at interpreter shutdown"));
    }
    before_fork()?;
    // SAFETY: the child has only this thread, and the others are abandoned before any Python code runs.
    unsafe {
        let child = outcome(libc::fork());
        after_fork(matches!(child, Ok(0)))?;
        Ok(child?)
    }
}

/// Forks, and warns the parent if it has other threads, whose locks the child could wait on for ever.
pub(super) fn fork_and_warn(function: &str) -> PyResult<i32> {
    let mut threads = 0;
    interpreter().each_thread(|_| threads += 1);
    let child = fork_interpreter()?;
    if child != 0 && threads > 1 {
        let advice = format!("use of {function}() may lead to deadlocks in the child.");
        let message = format!("This process (pid={}) is multi-threaded, {advice}", sys::getpid());
        // The caller must learn the child's id, even if warnings are errors.
        drop(interpreter().warn(&exc::DeprecationWarning, &message));
    }
    Ok(child)
}

/// C strings with the null-terminated array of pointers that `exec` takes.
pub struct StringArray {
    pub strings: Vec<CString>,
    pointers: Vec<*const c_char>,
}

impl StringArray {
    pub fn new(strings: Vec<CString>) -> Self {
        Self { pointers: strings.iter().map(|text| text.as_ptr()).chain([std::ptr::null()]).collect(), strings }
    }

    pub fn parse(items: &Obj) -> PyResult<Self> {
        items.to_vec()?.iter().map(c_string).collect::<PyResult<_>>().map(Self::new)
    }

    pub fn as_ptr(&self) -> *const *mut c_char {
        self.pointers.as_ptr().cast()
    }

    /// Replaces the process with a program that gets these arguments. It returns only on failure.
    pub fn exec(&self, program: &CString, environment: Option<&Self>) -> std::io::Error {
        // SAFETY: the program is a C string, and both arrays hold C strings and end in null.
        unsafe {
            match environment {
                Some(environment) => {
                    libc::execve(program.as_ptr(), self.pointers.as_ptr(), environment.pointers.as_ptr())
                }
                None => libc::execv(program.as_ptr(), self.pointers.as_ptr()),
            }
        };
        std::io::Error::last_os_error()
    }
}

pub(super) fn arguments(subject: &str, argv: &Obj) -> PyResult<StringArray> {
    if !argv.is_a::<List>() && !argv.is_a::<Tuple>() {
        return Err(type_error!("{subject} must be a tuple or list"));
    }
    let arguments = StringArray::parse(argv)?;
    match arguments.strings.first() {
        None => Err(value_error!("{subject} must not be empty")),
        Some(first) if first.is_empty() => Err(value_error!("{subject} first element cannot be empty")),
        Some(_) => Ok(arguments),
    }
}

pub(super) fn environment(function: &str, mapping: &Obj) -> PyResult<StringArray> {
    if mapping.class().slots().get_item().is_none() {
        return Err(type_error!("{function}: environment must be a mapping object"));
    }
    let entry = |(key, value): (&Obj, &Obj)| {
        let (name, value) = (c_string(key)?, c_string(value)?);
        if name.to_bytes().get(1..).is_none_or(|rest| rest.contains(&b'=')) {
            return Err(value_error!("illegal environment variable name"));
        }
        Ok(CString::new([name.to_bytes(), b"=", value.to_bytes()].concat()).unwrap_or_default())
    };
    let (keys, values) = (mapping.mapping_keys()?, mapping.call_method(name!("values"), &[])?.to_vec()?);
    keys.iter().zip(&values).map(entry).collect::<PyResult<_>>().map(StringArray::new)
}

#[py_functions]
impl Processes {
    /// Make a child process. The child gets 0, and the parent the child's id.
    fn fork() -> PyResult<i32> {
        interpreter().audit("os.fork", Tuple::empty)?;
        fork_and_warn("fork")
    }

    /// Register functions to call around each fork.
    fn register_at_fork(
        #[arg(keyword)] before: Option<Obj>,
        after_in_child: Option<Obj>,
        after_in_parent: Option<Obj>,
    ) -> PyResult<()> {
        let hooks = interpreter().state::<ForkHooks>();
        let given = [
            ("before", before, &hooks.before),
            ("after_in_child", after_in_child, &hooks.in_child),
            ("after_in_parent", after_in_parent, &hooks.in_parent),
        ];
        let given: Vec<_> = given.into_iter().filter_map(|(name, hook, list)| Some((name, hook?, list))).collect();
        match given.iter().find(|(_, hook, _)| !hook.is_callable()) {
            Some((name, hook, _)) => Err(type_error!("'{name}' must be callable, not {}", hook.class().name())),
            None if given.is_empty() => Err(type_error!("At least one argument is required.")),
            None => given.into_iter().try_for_each(|(_, hook, list)| list.push(hook)),
        }
    }

    /// Replace this process with a program.
    fn execv(path: Path, argv: &Obj) -> PyResult<()> {
        interpreter().audit("os.exec", || (&path.object, argv, none()))?;
        Err(arguments("execv() arg 2", argv)?.exec(&path.text, None).into())
    }

    /// Replace this process with a program, in a given environment.
    fn execve(#[arg(named)] path: Target, argv: &Obj, env: &Obj) -> PyResult<()> {
        interpreter().audit("os.exec", || (path.to_obj(), argv, env))?;
        let path = match path {
            Target::Path(path) => path,
            Target::Open(fd) => {
                let (arguments, variables) = (arguments("execve: argv", argv)?, environment("execve", env)?);
                // SAFETY: both arrays hold C strings and end in null.
                return check(unsafe { libc::fexecve(fd, arguments.as_ptr().cast(), variables.as_ptr().cast()) })
                    .map(drop);
            }
        };
        let error = arguments("execve: argv", argv)?.exec(&path.text, Some(&environment("execve", env)?));
        Err(os_error(&error, Some(&path.object), None))
    }

    /// Run a shell command, and return its wait status.
    fn system(#[arg(named)] command: &Obj) -> PyResult<i32> {
        let command = c_string(command)?;
        interpreter().audit("os.system", || Tuple::new([Bytes::new(command.as_bytes()).into()]))?;
        Ok(krait_object::state::without_lock(|| sys::system(command.as_c_str().into())))
    }

    /// End the process at once, with no clean-up.
    fn _exit(#[arg(named)] status: i32) {
        sys::_exit(status);
    }

    /// End the process with SIGABRT.
    fn abort() {
        std::process::abort();
    }

    /// Send a signal to a process.
    fn kill(pid: i32, signal: i32) -> PyResult<()> {
        interpreter().audit("os.kill", || (pid, signal))?;
        check(sys::kill(pid, signal))?;
        interpreter().check_signals()
    }

    /// Send a signal to a process group.
    fn killpg(pgid: i32, signal: i32) -> PyResult<()> {
        interpreter().audit("os.killpg", || (pgid, signal))?;
        check(sys::killpg(pgid, signal)).map(drop)
    }

    /// Wait for a child, and return its id and wait status.
    fn waitpid(pid: i32, options: i32) -> PyResult<(i32, i32)> {
        let mut status = 0;
        Ok((blocking(|| sys::waitpid(pid, &mut status, options))?, status))
    }

    /// Wait for any child, and return its id and wait status.
    fn wait() -> PyResult<(i32, i32)> {
        Self::waitpid(-1, 0)
    }

    /// The exit code in a wait status, or minus the signal that ended the process.
    fn waitstatus_to_exitcode(#[arg(named)] status: i32) -> PyResult<i32> {
        match status {
            _ if libc::WIFEXITED(status) => Ok(libc::WEXITSTATUS(status)),
            _ if libc::WIFSIGNALED(status) => Ok(-libc::WTERMSIG(status)),
            _ if libc::WIFSTOPPED(status) => {
                Err(value_error!("process stopped by delivery of signal {}", libc::WSTOPSIG(status)))
            }
            _ => Err(value_error!("unknown wait status: {status}")),
        }
    }

    /// Whether the process exited.
    #[py(name = "WIFEXITED")]
    fn exited(#[arg(named)] status: i32) -> bool {
        libc::WIFEXITED(status)
    }

    /// Whether a signal ended the process.
    #[py(name = "WIFSIGNALED")]
    fn signaled(#[arg(named)] status: i32) -> bool {
        libc::WIFSIGNALED(status)
    }

    /// Whether the process is stopped.
    #[py(name = "WIFSTOPPED")]
    fn stopped(#[arg(named)] status: i32) -> bool {
        libc::WIFSTOPPED(status)
    }

    /// Whether the process went on after a stop.
    #[py(name = "WIFCONTINUED")]
    fn continued(#[arg(named)] status: i32) -> bool {
        libc::WIFCONTINUED(status)
    }

    /// Whether the process dumped core.
    #[py(name = "WCOREDUMP")]
    fn dumped_core(status: i32) -> bool {
        libc::WCOREDUMP(status)
    }

    /// The code with which the process exited.
    #[py(name = "WEXITSTATUS")]
    fn exit_code(#[arg(named)] status: i32) -> i32 {
        libc::WEXITSTATUS(status)
    }

    /// The signal that ended the process.
    #[py(name = "WTERMSIG")]
    fn ending_signal(#[arg(named)] status: i32) -> i32 {
        libc::WTERMSIG(status)
    }

    /// The signal that stopped the process.
    #[py(name = "WSTOPSIG")]
    fn stopping_signal(#[arg(named)] status: i32) -> i32 {
        libc::WSTOPSIG(status)
    }

    /// This process's id.
    fn getpid() -> i32 {
        sys::getpid()
    }

    /// The parent process's id.
    fn getppid() -> i32 {
        sys::getppid()
    }

    /// This process's group.
    fn getpgrp() -> i32 {
        sys::getpgid(0)
    }

    /// A process's group.
    fn getpgid(#[arg(named)] pid: i32) -> PyResult<i32> {
        check(sys::getpgid(pid))
    }

    /// Move a process to a group.
    fn setpgid(pid: i32, pgrp: i32) -> PyResult<()> {
        check(sys::setpgid(pid, pgrp)).map(drop)
    }

    /// Make this process the leader of a new group.
    fn setpgrp() -> PyResult<()> {
        Self::setpgid(0, 0)
    }

    /// A process's session.
    fn getsid(pid: i32) -> PyResult<i32> {
        check(sys::getsid(pid))
    }

    /// Make this process the leader of a new session.
    fn setsid() -> PyResult<()> {
        check(sys::setsid()).map(drop)
    }

    /// The real user id.
    fn getuid() -> u32 {
        sys::getuid()
    }

    /// The effective user id.
    fn geteuid() -> u32 {
        sys::geteuid()
    }

    /// The real group id.
    fn getgid() -> u32 {
        sys::getgid()
    }

    /// The effective group id.
    fn getegid() -> u32 {
        sys::getegid()
    }

    /// Set the user id.
    fn setuid(uid: Id) -> PyResult<()> {
        check(sys::setuid(uid.0)).map(drop)
    }

    /// Set the effective user id.
    fn seteuid(euid: Id) -> PyResult<()> {
        check(sys::seteuid(euid.0)).map(drop)
    }

    /// Set the real and effective user ids.
    fn setreuid(ruid: Id, euid: Id) -> PyResult<()> {
        check(sys::setreuid(ruid.0, euid.0)).map(drop)
    }

    /// Set the group id.
    fn setgid(gid: Id) -> PyResult<()> {
        check(sys::setgid(gid.0)).map(drop)
    }

    /// Set the effective group id.
    fn setegid(egid: Id) -> PyResult<()> {
        check(sys::setegid(egid.0)).map(drop)
    }

    /// Set the real and effective group ids.
    fn setregid(rgid: Id, egid: Id) -> PyResult<()> {
        check(sys::setregid(rgid.0, egid.0)).map(drop)
    }

    /// The real, effective and saved user ids.
    fn getresuid() -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        check(sys::getresuid(&mut ids.0, &mut ids.1, &mut ids.2)).map(|_| ids)
    }

    /// The real, effective and saved group ids.
    fn getresgid() -> PyResult<(u32, u32, u32)> {
        let mut ids = (0, 0, 0);
        check(sys::getresgid(&mut ids.0, &mut ids.1, &mut ids.2)).map(|_| ids)
    }

    /// Set the real, effective and saved user ids.
    fn setresuid(ruid: Id, euid: Id, suid: Id) -> PyResult<()> {
        check(sys::setresuid(ruid.0, euid.0, suid.0)).map(drop)
    }

    /// Set the real, effective and saved group ids.
    fn setresgid(rgid: Id, egid: Id, sgid: Id) -> PyResult<()> {
        check(sys::setresgid(rgid.0, egid.0, sgid.0)).map(drop)
    }

    /// Take the groups of a user, and one more, as the supplementary groups.
    fn initgroups(username: &Obj, gid: Id) -> PyResult<()> {
        check(sys::initgroups(c_string(username)?.as_c_str().into(), gid.0)).map(drop)
    }

    /// The groups of a user, and one more.
    fn getgrouplist(user: &Ref<Str>, gid: Id) -> PyResult<Vec<u32>> {
        let (user, mut count) = (c_string(user.as_obj())?, sys::sysconf(libc::_SC_NGROUPS_MAX).max(0) as i32 + 1);
        let mut groups = vec![0; count as usize];
        // SAFETY: the user is a C string, and the pointer and the count describe the vector.
        check(unsafe { libc::getgrouplist(user.as_ptr(), gid.0, groups.as_mut_ptr(), &mut count) })?;
        groups.truncate(count as usize);
        Ok(groups)
    }

    /// The supplementary group ids.
    fn getgroups() -> PyResult<Vec<u32>> {
        let mut groups = vec![0; sys::sysconf(libc::_SC_NGROUPS_MAX).max(0) as usize + 1];
        // SAFETY: the length and the pointer describe the vector.
        let count = check(unsafe { libc::getgroups(groups.len() as i32, groups.as_mut_ptr()) })?;
        groups.truncate(count as usize);
        Ok(groups)
    }

    /// Set the permissions that new files are denied, and return the old ones.
    fn umask(mask: i32) -> u32 {
        sys::umask(mask as u32)
    }
}
