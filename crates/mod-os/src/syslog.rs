//! `syslog`: messages for the system's log.
//!
//! Invariant: the C library keeps the pointer to the program's name, so names are never freed; each is stored once.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;
use std::ffi::CString;

use krait_object::prelude::*;
use krait_object::state::without_lock;

use crate::{add_constants, constants};

#[derive(Default)]
struct Log {
    is_open: Cell<bool>,
    names: RefCell<HashSet<CString>>,
}

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Syslog>()?;
    add_constants(
        module,
        constants!(
            LOG_EMERG LOG_ALERT LOG_CRIT LOG_ERR LOG_WARNING LOG_NOTICE LOG_INFO LOG_DEBUG LOG_PID LOG_CONS LOG_NDELAY
            LOG_ODELAY LOG_NOWAIT LOG_PERROR LOG_KERN LOG_USER LOG_MAIL LOG_DAEMON LOG_AUTH LOG_LPR LOG_LOCAL0 LOG_LOCAL1
            LOG_LOCAL2 LOG_LOCAL3 LOG_LOCAL4 LOG_LOCAL5 LOG_LOCAL6 LOG_LOCAL7 LOG_SYSLOG LOG_CRON LOG_UUCP LOG_NEWS
            LOG_AUTHPRIV LOG_FTP
        ),
    )
}

fn c_text(text: &str) -> PyResult<CString> {
    CString::new(text).map_err(|_| value_error!("embedded null character"))
}

fn script_name() -> Option<String> {
    let first = interpreter().sys.get_name(name!("argv"))?.cast::<List>()?.get(0)?;
    first.parse::<&str>().ok()?.rsplit('/').next().filter(|name| !name.is_empty()).map(str::to_owned)
}

#[py_functions]
impl Syslog {
    /// Set the name, the options and the facility of later messages.
    fn openlog(
        #[arg(named)] ident: Option<&str>,
        #[arg(default = 0)] logoption: i32,
        #[arg(default = libc::LOG_USER)] facility: i32,
    ) -> PyResult<()> {
        let (log, name) = (interpreter().state::<Log>(), ident.map(str::to_owned).or_else(script_name));
        let (name, mut names) = (name.as_deref().map(c_text).transpose()?, log.names.borrow_mut());
        names.extend(name.clone());
        let name = name.and_then(|name| names.get(&name)).map_or(std::ptr::null(), |name| name.as_ptr());
        // SAFETY: by the module's invariant.
        unsafe { libc::openlog(name, logoption, facility) };
        log.is_open.set(true);
        Ok(())
    }

    /// Log a message: syslog([priority,] message).
    fn syslog(args: &[Obj]) -> PyResult<()> {
        let (priority, message) = match args {
            [message] => (libc::LOG_INFO, c_text(message.parse()?)?),
            [priority, message] => (priority.parse()?, c_text(message.parse()?)?),
            _ => return Err(type_error!("syslog.syslog requires 1 to 2 arguments")),
        };
        if !interpreter().state::<Log>().is_open.get() {
            Self::openlog(None, 0, libc::LOG_USER)?;
        }
        // SAFETY: the format takes one C string.
        without_lock(|| unsafe { libc::syslog(priority, c"%s".as_ptr(), message.as_ptr()) });
        Ok(())
    }

    /// Forget what openlog set.
    fn closelog() {
        interpreter().state::<Log>().is_open.set(false);
        // SAFETY: the call has no requirements.
        unsafe { libc::closelog() }
    }

    /// Choose the priorities that are logged, and return the former mask.
    fn setlogmask(maskpri: i32) -> i32 {
        // SAFETY: the call has no requirements.
        unsafe { libc::setlogmask(maskpri) }
    }

    /// The mask of one priority.
    #[py(name = "LOG_MASK")]
    fn mask(pri: u32) -> i64 {
        1_i64.wrapping_shl(pri)
    }

    /// The mask of a priority and all that are more urgent.
    #[py(name = "LOG_UPTO")]
    fn mask_up_to(pri: u32) -> i64 {
        2_i64.wrapping_shl(pri).wrapping_sub(1)
    }
}
