//! `_posixsubprocess`: forks, prepares the child, and runs a program in it.
//!
//! Invariant: everything is converted before the fork, so that the child allocates nothing unless it
//! has a `preexec_fn`. It reports failure through the error pipe, in the form that `subprocess` reads.

use std::ffi::CString;
use std::io::{self, Write};

use krait_object::prelude::*;

use crate::call::{check, outcome};
use crate::path::{Id, c_string};
use crate::posix::process::{StringArray, fork_interpreter};
use crate::posix::set_flag;
use crate::sys::{self, Control, Plain};

struct Child<'a> {
    arguments: StringArray,
    /// The paths to try, in order.
    programs: StringArray,
    environment: Option<StringArray>,
    directory: Option<CString>,
    /// What become standard input, output and error; -1 leaves one as it is.
    streams: [i32; 3],
    parent_ends: [i32; 4],
    /// In ascending order.
    kept: Vec<i32>,
    close_others: bool,
    error_pipe: i32,
    restore_signals: bool,
    new_session: bool,
    process_group: i32,
    groups: Option<Vec<u32>>,
    group: Option<Id>,
    user: Option<Id>,
    umask: i32,
    prepare: Option<&'a Obj>,
}

impl Child<'_> {
    fn connect_streams(&self) -> io::Result<()> {
        for &fd in self.kept.iter().filter(|&&fd| fd != self.error_pipe) {
            set_flag(fd, libc::FD_CLOEXEC, false)?;
        }
        self.parent_ends.iter().filter(|&&fd| fd >= 0).try_for_each(|&fd| outcome(sys::close(fd)).map(drop))?;
        // A source that is itself a standard stream would be overwritten before its turn.
        let mut streams = self.streams;
        for (_, source) in (0..).zip(&mut streams).filter(|(target, source)| (0..*target).contains(*source)) {
            *source = outcome(sys::control(*source, Control::Duplicate, 3))?;
        }
        (0..).zip(streams).filter(|&(_, source)| source >= 0).try_for_each(|(target, source)| match source == target {
            true => set_flag(source, libc::FD_CLOEXEC, false),
            false => outcome(sys::dup2(source, target)).map(drop),
        })
    }

    fn assume_identity(&self) -> io::Result<()> {
        if self.umask >= 0 {
            sys::umask(self.umask as u32);
        }
        for signal in [libc::SIGPIPE, libc::SIGXFSZ].into_iter().filter(|_| self.restore_signals) {
            // SAFETY: the default action needs no handler.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        outcome(if self.new_session { sys::setsid() } else { 0 })?;
        outcome(if self.process_group >= 0 { sys::setpgid(0, self.process_group) } else { 0 })?;
        // SAFETY: the length and the pointer describe the vector.
        outcome(self.groups.as_ref().map_or(0, |groups| unsafe { libc::setgroups(groups.len(), groups.as_ptr()) }))?;
        outcome(self.group.map_or(0, |group| sys::setregid(group.0, group.0)))?;
        outcome(self.user.map_or(0, |user| sys::setreuid(user.0, user.0))).map(drop)
    }

    /// Returns only on failure: with the error number, or zero, and the stage that failed.
    fn run(&self) -> (i32, &'static str) {
        let number = |error: io::Error| error.raw_os_error().unwrap_or(libc::EINVAL);
        if let Err(error) = self.connect_streams() {
            return (number(error), "noexec");
        }
        if let Some(Err(error)) = self.directory.as_deref().map(|directory| outcome(sys::chdir(directory.into()))) {
            return (number(error), "noexec:chdir");
        }
        if let Err(error) = self.assume_identity() {
            return (number(error), "noexec");
        }
        if self.prepare.is_some_and(|prepare| prepare.call(&[]).is_err()) {
            return (0, "Exception occurred in preexec_fn.");
        }
        if self.close_others {
            let rest = self.kept.iter().filter(|&&fd| fd >= 3).fold(3, |first, &fd| {
                sys::close_range(first, fd - 1);
                fd.saturating_add(1)
            });
            sys::close_range(rest, i32::MAX);
        }
        // The first error that is more telling than "not here" is the one to report.
        let errors =
            self.programs.strings.iter().map(|program| number(self.arguments.exec(program, self.environment.as_ref())));
        (
            errors.fold(
                libc::ENOENT,
                |best, next| if matches!(best, libc::ENOENT | libc::ENOTDIR) { next } else { best },
            ),
            "",
        )
    }

    fn run_or_report(&self) -> ! {
        let ((number, stage), mut report) = (self.run(), io::Cursor::new([0; 128]));
        _ = write!(report, "{}:{number:x}:{stage}", if number == 0 { "SubprocessError" } else { "OSError" });
        sys::write(self.error_pipe, &report.get_ref()[..report.position() as usize], None);
        sys::_exit(255)
    }

    /// Starts the child in this process's own memory, which spares copying its page tables. The calling thread waits
    /// until the child has run a program or failed to.
    fn start_in_place(&self) -> io::Result<i32> {
        extern "C" fn enter(plan: *mut libc::c_void) -> i32 {
            // SAFETY: the parent waits, so its plan stays valid. Its handlers would change its memory, so they are
            // dropped before any signal is let through.
            unsafe {
                let (child, mask) = &*plan.cast::<(&Child<'_>, libc::sigset_t)>();
                for signal in 1..=libc::SIGRTMAX() {
                    let mut action: libc::sigaction = std::mem::zeroed();
                    if libc::sigaction(signal, std::ptr::null(), &mut action) == 0
                        && action.sa_sigaction > libc::SIG_IGN
                    {
                        libc::signal(signal, libc::SIG_DFL);
                    }
                }
                libc::pthread_sigmask(libc::SIG_SETMASK, mask, std::ptr::null_mut());
                child.run_or_report()
            }
        }
        let (mut stack, mut plan, mut all) =
            (Vec::<u128>::with_capacity(4096), (self, Plain::zeroed()), Plain::zeroed());
        // SAFETY: the child has a stack of its own, and changes no other memory but `errno`.
        unsafe {
            libc::sigfillset(&mut all);
            libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut plan.1);
            let (top, flags) =
                (stack.as_mut_ptr().add(stack.capacity()), libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD);
            let id = outcome(libc::clone(enter, top.cast(), flags, (&raw mut plan).cast()));
            libc::pthread_sigmask(libc::SIG_SETMASK, &plan.1, std::ptr::null_mut());
            id
        }
    }
}

#[py_functions]
impl Spawn {
    /// Start a program in a child process, and return the child's id.
    fn fork_exec(
        args: &Obj,
        executable_list: &Obj,
        close_fds: bool,
        pass_fds: &Tuple,
        cwd: &Obj,
        env: &Obj,
        p2cread: i32,
        p2cwrite: i32,
        c2pread: i32,
        c2pwrite: i32,
        errread: i32,
        errwrite: i32,
        errpipe_read: i32,
        errpipe_write: i32,
        restore_signals: bool,
        call_setsid: bool,
        pgid_to_set: i32,
        #[arg(none)] gid: Option<Id>,
        #[arg(none)] extra_groups: Option<&List>,
        #[arg(none)] uid: Option<Id>,
        child_umask: i32,
        preexec_fn: &Obj,
    ) -> PyResult<i32> {
        if !preexec_fn.is_none() && interpreter().finalizing.get() {
            return Err(error!(PythonFinalizationError, "preexec_fn not supported at interpreter shutdown"));
        }
        if close_fds && errpipe_write < 3 {
            return Err(value_error!("errpipe_write must be >= 3"));
        }
        let kept: Option<Vec<i32>> =
            pass_fds.iter().map(|fd| fd.small_int()?.try_into().ok().filter(|&fd| fd >= 0)).collect();
        let child = Child {
            kept: kept
                .filter(|kept| kept.is_sorted_by(|a, b| a < b))
                .ok_or_else(|| value_error!("bad value(s) in fds_to_keep"))?,
            programs: StringArray::parse(executable_list)?,
            arguments: StringArray::parse(args)?,
            environment: (!env.is_none()).then(|| StringArray::parse(env)).transpose()?,
            directory: (!cwd.is_none()).then(|| c_string(cwd)).transpose()?,
            streams: [p2cread, c2pwrite, errwrite],
            parent_ends: [p2cwrite, c2pread, errread, errpipe_read],
            close_others: close_fds,
            error_pipe: errpipe_write,
            restore_signals,
            new_session: call_setsid,
            process_group: pgid_to_set,
            groups: extra_groups
                .map(|groups| {
                    groups.iter().map(|id| id.parse().map_err(|_| value_error!("invalid group id"))).collect()
                })
                .transpose()?,
            group: gid,
            user: uid,
            umask: child_umask,
            prepare: (!preexec_fn.is_none()).then_some(preexec_fn),
        };
        // The C library changes ids by signalling every thread that it knows of, which a child must not do to its parent's.
        if child.prepare.is_none() && child.user.is_none() && child.group.is_none() && child.groups.is_none() {
            return Ok(child.start_in_place()?);
        }
        // SAFETY: without a `preexec_fn`, the child makes only calls that are safe after a fork.
        match if child.prepare.is_some() { fork_interpreter()? } else { check(unsafe { libc::fork() })? } {
            0 => child.run_or_report(),
            id => Ok(id),
        }
    }
}
