//! `posix`: the system calls behind `os`.
//!
//! Invariant: `_have_functions` lists only what the functions here support.

mod children;
mod configuration;
mod descriptors;
mod directory;
mod extras;
mod linux;
mod path_text;
mod paths;
pub mod process;
mod scheduling;
mod status;
mod system;
mod terminals;

pub use descriptors::set_flag;
use krait_object::prelude::*;
pub use system::ProcessorCount;

use crate::{add_constants, constants};

const CONSTANTS: &[(&str, i64)] = constants!(
    F_OK R_OK W_OK X_OK F_LOCK F_TLOCK F_ULOCK F_TEST SEEK_DATA SEEK_HOLE
    O_RDONLY O_WRONLY O_RDWR O_ACCMODE O_APPEND O_ASYNC O_CLOEXEC O_CREAT O_DIRECT O_DIRECTORY O_DSYNC O_EXCL O_LARGEFILE
    O_NDELAY O_NOATIME O_NOCTTY O_NOFOLLOW O_NONBLOCK O_PATH O_RSYNC O_SYNC O_TMPFILE O_TRUNC
    WNOHANG WUNTRACED WCONTINUED ST_RDONLY ST_NOSUID
    GRND_NONBLOCK GRND_RANDOM XATTR_CREATE XATTR_REPLACE
    PRIO_PROCESS PRIO_PGRP PRIO_USER SCHED_OTHER SCHED_BATCH SCHED_IDLE SCHED_FIFO SCHED_RR SCHED_DEADLINE
    RTLD_LAZY RTLD_NOW RTLD_GLOBAL RTLD_LOCAL RTLD_NODELETE RTLD_NOLOAD MFD_CLOEXEC MFD_ALLOW_SEALING MFD_HUGETLB
    P_PIDFD PIDFD_NONBLOCK RWF_HIPRI RWF_DSYNC RWF_SYNC RWF_NOWAIT RWF_APPEND TFD_TIMER_CANCEL_ON_SET CLONE_NEWCGROUP
    CLD_CONTINUED CLD_DUMPED CLD_EXITED CLD_KILLED CLD_STOPPED CLD_TRAPPED CLONE_FILES CLONE_FS CLONE_NEWIPC
    CLONE_NEWNET CLONE_NEWNS CLONE_NEWPID CLONE_NEWUSER CLONE_NEWUTS CLONE_SIGHAND CLONE_SYSVSEM CLONE_THREAD CLONE_VM
    EFD_CLOEXEC EFD_NONBLOCK EFD_SEMAPHORE NGROUPS_MAX = 0x10000 O_FSYNC POSIX_FADV_DONTNEED POSIX_FADV_NOREUSE
    POSIX_FADV_NORMAL POSIX_FADV_RANDOM POSIX_FADV_SEQUENTIAL POSIX_FADV_WILLNEED POSIX_SPAWN_CLOSE = 1
    POSIX_SPAWN_DUP2 = 2 POSIX_SPAWN_OPEN = 0 P_ALL P_PGID P_PID RTLD_DEEPBIND SCHED_NORMAL SCHED_RESET_ON_FORK
    SPLICE_F_MORE SPLICE_F_MOVE SPLICE_F_NONBLOCK ST_APPEND ST_MANDLOCK ST_NOATIME ST_NODEV ST_NODIRATIME ST_NOEXEC
    ST_RELATIME ST_SYNCHRONOUS ST_WRITE TFD_CLOEXEC TFD_NONBLOCK TFD_TIMER_ABSTIME TMP_MAX WEXITED WNOWAIT WSTOPPED
    XATTR_SIZE_MAX = 0x10000
);

/// The exit statuses of `sysexits.h`, which count up from 64.
const EXIT_STATUSES: &str = "EX_USAGE EX_DATAERR EX_NOINPUT EX_NOUSER EX_NOHOST EX_UNAVAILABLE EX_SOFTWARE EX_OSERR \
    EX_OSFILE EX_CANTCREAT EX_IOERR EX_TEMPFAIL EX_PROTOCOL EX_NOPERM EX_CONFIG";

const SUPPORTED: &str = "HAVE_FACCESSAT HAVE_FCHDIR HAVE_FCHMOD HAVE_FCHMODAT HAVE_FCHOWN HAVE_FCHOWNAT HAVE_FDOPENDIR \
    HAVE_FEXECVE HAVE_FPATHCONF HAVE_MEMFD_CREATE HAVE_EVENTFD HAVE_FSTATAT HAVE_FSTATVFS HAVE_FTRUNCATE HAVE_FUTIMENS HAVE_LINKAT HAVE_LCHOWN HAVE_LSTAT HAVE_MKDIRAT \
    HAVE_MKFIFOAT HAVE_MKNODAT HAVE_OPENAT HAVE_READLINKAT HAVE_RENAMEAT HAVE_SYMLINKAT HAVE_UNLINKAT HAVE_UTIMENSAT";

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.dict().reserve(400)?;
    module.add_functions::<descriptors::Descriptors>()?;
    module.add_functions::<directory::Directories>()?;
    module.add_functions::<extras::Extras>()?;
    module.add_functions::<path_text::PathText>()?;
    module.add_functions::<paths::Paths>()?;
    module.add_functions::<process::Processes>()?;
    module.add_functions::<status::Statuses>()?;
    module.add_functions::<system::System>()?;
    module.add_functions::<children::Children>()?;
    module.add_functions::<configuration::Configuration>()?;
    module.add_functions::<linux::Linux>()?;
    module.add_functions::<scheduling::Scheduling>()?;
    module.add_functions::<terminals::Terminals>()?;
    module.add_class::<children::WaitResult>()?;
    extend::<scheduling::Parameters, scheduling::Construction>();
    module.add_class::<scheduling::Parameters>()?;
    module.add_class::<descriptors::TerminalSize>()?;
    module.add_class::<directory::DirEntry>()?;
    module.add_class::<status::StatResult>()?;
    module.add_class::<status::StatVfsResult>()?;
    module.add_class::<system::TimesResult>()?;
    module.add_class::<system::UnameResult>()?;
    add_constants(module, CONSTANTS)?;
    EXIT_STATUSES.split(' ').zip(64..).chain([("EX_OK", 0)]).try_for_each(|(name, status)| module.set(name, status))?;
    module.set("error", exc::OSError.class())?;
    module.set("environ", system::environment()?)?;
    configuration::add_names(module)?;
    module.set("_have_functions", SUPPORTED.split(' ').collect::<Vec<_>>())
}
