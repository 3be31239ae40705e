//! The functions of `posix` that read the system's configuration.
//!
//! Invariant: Python's name for a setting is C's without the leading underscore.

use std::io;

use krait_object::prelude::*;
use krait_object::types::exception::os_error;

use crate::path::{FileNo, Target};
use crate::{constants, sys};

const SYSTEM_NAMES: &[(&str, i64)] = constants!(
    _SC_2_CHAR_TERM _SC_2_C_BIND _SC_2_C_DEV _SC_2_C_VERSION _SC_2_FORT_DEV _SC_2_FORT_RUN _SC_2_LOCALEDEF _SC_2_SW_DEV
    _SC_2_UPE _SC_2_VERSION _SC_AIO_LISTIO_MAX _SC_AIO_MAX _SC_AIO_PRIO_DELTA_MAX _SC_ARG_MAX _SC_ASYNCHRONOUS_IO
    _SC_ATEXIT_MAX _SC_AVPHYS_PAGES _SC_BC_BASE_MAX _SC_BC_DIM_MAX _SC_BC_SCALE_MAX _SC_BC_STRING_MAX
    _SC_CHARCLASS_NAME_MAX _SC_CHAR_BIT _SC_CHAR_MAX _SC_CHAR_MIN _SC_CHILD_MAX _SC_CLK_TCK _SC_COLL_WEIGHTS_MAX
    _SC_DELAYTIMER_MAX _SC_EQUIV_CLASS_MAX _SC_EXPR_NEST_MAX _SC_FSYNC _SC_GETGR_R_SIZE_MAX _SC_GETPW_R_SIZE_MAX
    _SC_INT_MAX _SC_INT_MIN _SC_IOV_MAX _SC_JOB_CONTROL _SC_LINE_MAX _SC_LOGIN_NAME_MAX _SC_LONG_BIT _SC_MAPPED_FILES
    _SC_MB_LEN_MAX _SC_MEMLOCK _SC_MEMLOCK_RANGE _SC_MEMORY_PROTECTION _SC_MESSAGE_PASSING _SC_MQ_OPEN_MAX
    _SC_MQ_PRIO_MAX _SC_NGROUPS_MAX _SC_NL_ARGMAX _SC_NL_LANGMAX _SC_NL_MSGMAX _SC_NL_NMAX _SC_NL_SETMAX _SC_NL_TEXTMAX
    _SC_NPROCESSORS_CONF _SC_NPROCESSORS_ONLN _SC_NZERO _SC_OPEN_MAX _SC_PAGESIZE _SC_PAGE_SIZE _SC_PASS_MAX
    _SC_PHYS_PAGES _SC_PII _SC_PII_INTERNET _SC_PII_INTERNET_DGRAM _SC_PII_INTERNET_STREAM _SC_PII_OSI _SC_PII_OSI_CLTS
    _SC_PII_OSI_COTS _SC_PII_OSI_M _SC_PII_SOCKET _SC_PII_XTI _SC_POLL _SC_PRIORITIZED_IO _SC_PRIORITY_SCHEDULING
    _SC_REALTIME_SIGNALS _SC_RE_DUP_MAX _SC_RTSIG_MAX _SC_SAVED_IDS _SC_SCHAR_MAX _SC_SCHAR_MIN _SC_SELECT
    _SC_SEMAPHORES _SC_SEM_NSEMS_MAX _SC_SEM_VALUE_MAX _SC_SHARED_MEMORY_OBJECTS _SC_SHRT_MAX _SC_SHRT_MIN
    _SC_SIGQUEUE_MAX _SC_SSIZE_MAX _SC_STREAM_MAX _SC_SYNCHRONIZED_IO _SC_THREADS _SC_THREAD_ATTR_STACKADDR
    _SC_THREAD_ATTR_STACKSIZE _SC_THREAD_DESTRUCTOR_ITERATIONS _SC_THREAD_KEYS_MAX _SC_THREAD_PRIORITY_SCHEDULING
    _SC_THREAD_PRIO_INHERIT _SC_THREAD_PRIO_PROTECT _SC_THREAD_PROCESS_SHARED _SC_THREAD_SAFE_FUNCTIONS
    _SC_THREAD_STACK_MIN _SC_THREAD_THREADS_MAX _SC_TIMERS _SC_TIMER_MAX _SC_TTY_NAME_MAX _SC_TZNAME_MAX _SC_T_IOV_MAX
    _SC_UCHAR_MAX _SC_UINT_MAX _SC_UIO_MAXIOV _SC_ULONG_MAX _SC_USHRT_MAX _SC_VERSION _SC_WORD_BIT _SC_XBS5_ILP32_OFF32
    _SC_XBS5_ILP32_OFFBIG _SC_XBS5_LP64_OFF64 _SC_XBS5_LPBIG_OFFBIG _SC_XOPEN_CRYPT _SC_XOPEN_ENH_I18N _SC_XOPEN_LEGACY
    _SC_XOPEN_REALTIME _SC_XOPEN_REALTIME_THREADS _SC_XOPEN_SHM _SC_XOPEN_UNIX _SC_XOPEN_VERSION _SC_XOPEN_XCU_VERSION
    _SC_XOPEN_XPG2 _SC_XOPEN_XPG3 _SC_XOPEN_XPG4
);

const PATH_NAMES: &[(&str, i64)] = constants!(
    _PC_ASYNC_IO _PC_CHOWN_RESTRICTED _PC_FILESIZEBITS _PC_LINK_MAX _PC_MAX_CANON _PC_MAX_INPUT _PC_NAME_MAX
    _PC_NO_TRUNC _PC_PATH_MAX _PC_PIPE_BUF _PC_PRIO_IO _PC_SOCK_MAXBUF _PC_SYNC_IO _PC_VDISABLE _PC_ALLOC_SIZE_MIN
    _PC_REC_INCR_XFER_SIZE _PC_REC_MAX_XFER_SIZE _PC_REC_MIN_XFER_SIZE _PC_REC_XFER_ALIGN _PC_SYMLINK_MAX
);

const TEXT_NAMES: &[(&str, i64)] = constants!(
    _CS_GNU_LIBC_VERSION _CS_GNU_LIBPTHREAD_VERSION _CS_LFS64_CFLAGS = 0x3ec _CS_LFS64_LDFLAGS = 0x3ed
    _CS_LFS64_LIBS = 0x3ee _CS_LFS64_LINTFLAGS = 0x3ef _CS_LFS_CFLAGS = 0x3e8 _CS_LFS_LDFLAGS = 0x3e9
    _CS_LFS_LIBS = 0x3ea _CS_LFS_LINTFLAGS = 0x3eb _CS_PATH
);

pub fn add_names(module: &Ref<Module>) -> PyResult<()> {
    for (title, table) in
        [("sysconf_names", SYSTEM_NAMES), ("pathconf_names", PATH_NAMES), ("confstr_names", TEXT_NAMES)]
    {
        let names = Dict::new();
        names.reserve(table.len())?;
        table.iter().try_for_each(|&(name, value)| names.set(name[1..].into_obj(), value.into_obj()))?;
        module.set(title, names)?;
    }
    Ok(())
}

fn setting(table: &[(&str, i64)], name: &Obj) -> PyResult<i32> {
    match name.cast::<Str>() {
        Some(name) => {
            let entry = table.iter().find(|(known, _)| name.eq_str(&known[1..]));
            entry.map(|&(_, number)| number as i32).ok_or_else(|| value_error!("unrecognized configuration name"))
        }
        None if name.has_index() => name.parse(),
        None => Err(type_error!("configuration names must be strings or integers")),
    }
}

/// Makes a call for which `nothing` is an error only if `errno` was set.
fn ask(nothing: i64, call: impl FnOnce() -> i64) -> io::Result<i64> {
    // SAFETY: this is the calling thread's own `errno`.
    unsafe { *libc::__errno_location() = 0 };
    match (call(), io::Error::last_os_error()) {
        (value, error) if value == nothing && error.raw_os_error() != Some(0) => Err(error),
        (value, _) => Ok(value),
    }
}

#[py_functions]
impl Configuration {
    /// A number from the system's configuration.
    fn sysconf(name: &Obj) -> PyResult<i64> {
        let name = setting(SYSTEM_NAMES, name)?;
        Ok(ask(-1, || sys::sysconf(name))?)
    }

    /// A limit of the file system that holds a path.
    fn pathconf(#[arg(named)] path: Target, name: &Obj) -> PyResult<i64> {
        let Target::Path(path) = path else {
            return Self::fpathconf(FileNo(if let Target::Open(fd) = path { fd } else { -1 }), name);
        };
        let name = setting(PATH_NAMES, name)?;
        ask(-1, || sys::pathconf(path.text.as_c_str().into(), name))
            .map_err(|error| os_error(&error, Some(&path.object), None))
    }

    /// A limit of the file system that holds an open file.
    fn fpathconf(fd: FileNo, name: &Obj) -> PyResult<i64> {
        let name = setting(PATH_NAMES, name)?;
        Ok(ask(-1, || sys::fpathconf(fd.0, name))?)
    }

    /// A string from the system's configuration, or None.
    fn confstr(name: &Obj) -> PyResult<Option<Ref<Str>>> {
        let (name, mut text) = (setting(TEXT_NAMES, name)?, [0; 4096]);
        // SAFETY: the pointer and the length describe the array.
        let length = ask(0, || unsafe { libc::confstr(name, text.as_mut_ptr(), text.len()) } as i64)?;
        Ok((length > 0).then(|| sys::decode_array(&text)))
    }
}
