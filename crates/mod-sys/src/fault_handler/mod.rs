//! `faulthandler`: writes the Python stack after a fatal signal, after a timeout, or on request.
//!
//! Invariant: a fatal signal's handler runs once, so a second fault while it reads the damaged
//! interpreter ends the process. A timeout's report waits for the interpreter lock.

mod report;
mod requests;

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::state::Thread;
use report::Report;

pub const MODULE: ModuleDef = ModuleDef {
    name: "faulthandler",
    doc: "Reports the Python stack after a crash or a timeout.",
    init: |module| module.add_functions::<Functions>().and_then(|()| module.add_functions::<requests::Requests>()),
};

const FATAL_SIGNALS: [(i32, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];

static REPORT_FD: AtomicI32 = AtomicI32::new(-1);
static REPORT_MACHINE_STACK: AtomicBool = AtomicBool::new(true);
static REPORT_ALL_THREADS: AtomicBool = AtomicBool::new(true);

/// The files are held so that their descriptors stay open.
#[derive(Default)]
struct State {
    crash_file: Field<Obj>,
    displaced: RefCell<Vec<(i32, libc::sigaction)>>,
    /// Dropping the sender cancels the timeout.
    watchdog: Field<Option<(Sender<()>, Obj)>>,
}

fn install(signal: i32, handler: extern "C" fn(i32), flags: i32) -> std::io::Result<libc::sigaction> {
    // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that the flags call for.
    unsafe {
        let [mut action, mut former]: [libc::sigaction; 2] = std::mem::zeroed();
        (action.sa_sigaction, action.sa_flags) = (handler as usize, flags | libc::SA_ONSTACK);
        if libc::sigaction(signal, &action, &mut former) == 0 {
            Ok(former)
        } else {
            Err(std::io::Error::last_os_error())
        }
    }
}

fn restore(signal: i32, former: &libc::sigaction) {
    // SAFETY: this action was in place before.
    unsafe { libc::sigaction(signal, former, std::ptr::null_mut()) };
}

/// Gives this thread a stack for handlers, so that an overflow of its own can be reported.
fn reserve_signal_stack() {
    const SIZE: usize = 128 << 10;
    // SAFETY: the memory is never freed, and the other structure is only written.
    unsafe {
        let mut current: libc::stack_t = std::mem::zeroed();
        if libc::sigaltstack(std::ptr::null(), &mut current) == 0 && current.ss_flags & libc::SS_DISABLE != 0 {
            let stack =
                libc::stack_t { ss_sp: vec![0_u8; SIZE].leak().as_mut_ptr().cast(), ss_flags: 0, ss_size: SIZE };
            libc::sigaltstack(&stack, std::ptr::null_mut());
        }
    }
}

extern "C" fn on_fatal_signal(signal: i32) {
    let name = FATAL_SIGNALS.iter().find(|(fatal, _)| *fatal == signal).map_or("", |(_, name)| name);
    let report = || Report::new(REPORT_FD.load(Relaxed));
    _ = write!(report(), "Fatal Python error: {name}\n\n");
    // SAFETY: asking for the thread's identity has no requirements.
    report().threads(Some(unsafe { libc::pthread_self() }), REPORT_ALL_THREADS.load(Relaxed));
    if REPORT_MACHINE_STACK.load(Relaxed) {
        let mut report = report();
        _ = report.write_char('\n');
        report.machine_stack();
    }
    // SAFETY: the default action is back in place, and ends the process.
    unsafe { libc::raise(signal) };
}

fn forbid_core_files() {
    // SAFETY: the limit is valid.
    unsafe { libc::setrlimit(libc::RLIMIT_CORE, &libc::rlimit { rlim_cur: 0, rlim_max: 0 }) };
}

fn crash(signal: i32) {
    forbid_core_files();
    // SAFETY: raising a signal has no requirements.
    unsafe { libc::raise(signal) };
}

/// A file's descriptor, and the file; by default, those of `sys.stderr`.
fn destination(file: Option<Obj>) -> PyResult<(i32, Obj)> {
    let file = file.or_else(|| interpreter().sys.get_name(name!("stderr"))).filter(|file| !file.is_none());
    let file = file.ok_or_else(|| error!(RuntimeError, "sys.stderr is None"))?;
    if file.is_a::<Int>() {
        let fd = file.parse()?;
        return if fd < 0 { Err(value_error!("file is not a valid file descriptor")) } else { Ok((fd, file)) };
    }
    let fd = file.call_method(name!("fileno"), &[])?.parse().ok().filter(|&fd| fd >= 0);
    let fd = fd.ok_or_else(|| error!(RuntimeError, "file.fileno() is not a valid file descriptor"))?;
    drop(file.call_method(name!("flush"), &[]));
    Ok((fd, file))
}

#[py_functions]
impl Functions {
    /// Write the stack of every thread, or of this one.
    fn dump_traceback(#[arg(named, none)] file: Option<Obj>, #[arg(default = true)] all_threads: bool) -> PyResult<()> {
        destination(file).map(|(fd, _file)| Report::new(fd).threads(Some(thread().ident.get()), all_threads))
    }

    /// Write the machine stack of this thread.
    fn dump_c_stack(#[arg(named, none)] file: Option<Obj>) -> PyResult<()> {
        destination(file).map(|(fd, _file)| Report::new(fd).machine_stack())
    }

    /// Raise SIGSEGV, to try the handler.
    fn _sigsegv(#[arg(default = false)] release_gil: bool) {
        if release_gil { krait_object::state::without_lock(|| crash(libc::SIGSEGV)) } else { crash(libc::SIGSEGV) }
    }

    /// Raise SIGSEGV, as reading through a null pointer would.
    fn _read_null() {
        crash(libc::SIGSEGV);
    }

    /// Overflow the machine stack, to try the handler.
    fn _stack_overflow() {
        fn descend(depth: usize) -> usize {
            let page = std::hint::black_box([depth; 512]);
            if depth == 0 { 0 } else { descend(depth - 1) ^ std::hint::black_box(&page)[1] }
        }
        forbid_core_files();
        std::hint::black_box(descend(1 << 18));
    }

    /// Raise SIGABRT, to try the handler.
    fn _sigabrt() {
        crash(libc::SIGABRT);
    }

    /// Raise SIGFPE, to try the handler.
    fn _sigfpe() {
        crash(libc::SIGFPE);
    }

    /// Write the stacks if the process gets SIGSEGV, SIGFPE, SIGABRT, SIGBUS or SIGILL.
    fn enable(
        #[arg(named, none)] file: Option<Obj>,
        #[arg(default = true)] all_threads: bool,
        #[arg(default = true)] c_stack: bool,
    ) -> PyResult<()> {
        let ((fd, file), state) = (destination(file)?, interpreter().state::<State>());
        REPORT_FD.store(fd, Relaxed);
        REPORT_ALL_THREADS.store(all_threads, Relaxed);
        REPORT_MACHINE_STACK.store(c_stack, Relaxed);
        state.crash_file.set(file);
        if !Self::is_enabled() {
            reserve_signal_stack();
            for (signal, _) in FATAL_SIGNALS {
                state
                    .displaced
                    .borrow_mut()
                    .push((signal, install(signal, on_fatal_signal, libc::SA_RESETHAND | libc::SA_NODEFER)?));
            }
        }
        Ok(())
    }

    /// Undo enable, and return whether it was in force.
    fn disable() -> bool {
        let (state, was_enabled) = (interpreter().state::<State>(), Self::is_enabled());
        state.displaced.take().iter().for_each(|(signal, former)| restore(*signal, former));
        state.crash_file.set(none());
        was_enabled
    }

    /// Whether enable is in force.
    fn is_enabled() -> bool {
        !interpreter().state::<State>().displaced.borrow().is_empty()
    }

    /// Write the stacks after so many seconds: once, again and again, or and then exit with status 1.
    fn dump_traceback_later(
        #[arg(named)] timeout: f64,
        #[arg(default = false)] repeat: bool,
        #[arg(none)] file: Option<Obj>,
        #[arg(default = false)] exit: bool,
    ) -> PyResult<()> {
        let period = Duration::try_from_secs_f64(timeout).ok().filter(|period| !period.is_zero());
        let period = period.ok_or_else(|| value_error!("timeout must be greater than 0"))?;
        let ((fd, file), (sender, cancelled), seconds) = (destination(file)?, mpsc::channel(), period.as_secs());
        let fraction =
            if period.subsec_micros() == 0 { String::new() } else { format!(".{:06}", period.subsec_micros()) };
        let heading = format!("Timeout ({}:{:02}:{:02}{fraction})!\n", seconds / 3600, seconds / 60 % 60, seconds % 60);
        std::thread::Builder::new().spawn(move || {
            while cancelled.recv_timeout(period) == Err(RecvTimeoutError::Timeout) {
                Thread::run(|| {
                    let mut report = Report::new(fd);
                    _ = report.write_str(&heading);
                    report.threads(None, true);
                });
                if exit {
                    // SAFETY: ending the process has no requirements.
                    unsafe { libc::_exit(1) };
                }
                if !repeat {
                    break;
                }
            }
        })?;
        interpreter().state::<State>().watchdog.set(Some((sender, file)));
        Ok(())
    }

    /// Undo dump_traceback_later.
    fn cancel_dump_traceback_later() {
        interpreter().state::<State>().watchdog.take();
    }
}
