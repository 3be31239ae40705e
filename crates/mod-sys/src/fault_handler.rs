//! `faulthandler`: writes the Python stack after a fatal signal, after a timeout, or on request.
//!
//! Invariant: a fatal signal's handler runs once, so a second fault while it reads the damaged
//! interpreter ends the process. A timeout's report waits for the interpreter lock.

use std::cell::RefCell;
use std::fmt::Write;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::state::Thread;
use krait_vm::current;

pub const MODULE: ModuleDef = ModuleDef {
    name: "faulthandler",
    doc: "Reports the Python stack after a crash or a timeout.",
    init: Ref::add_functions::<Functions>,
};

const FATAL_SIGNALS: [(i32, &str); 5] = [
    (libc::SIGBUS, "Bus error"),
    (libc::SIGILL, "Illegal instruction"),
    (libc::SIGFPE, "Floating-point exception"),
    (libc::SIGABRT, "Aborted"),
    (libc::SIGSEGV, "Segmentation fault"),
];
const MOST_FRAMES: usize = 100;

static REPORT_FD: AtomicI32 = AtomicI32::new(-1);
static REPORT_ALL_THREADS: AtomicBool = AtomicBool::new(true);

/// The files are held so that their descriptors stay open.
#[derive(Default)]
struct State {
    crash_file: Field<Obj>,
    displaced: RefCell<Vec<(i32, libc::sigaction)>>,
    /// Dropping the sender cancels the timeout.
    watchdog: Field<Option<(Sender<()>, Obj)>>,
}

fn describe(out: &mut String, of: &Thread) {
    let frames = std::iter::successors(current::frame_of(of, 0), |frame| frame.back());
    for (depth, frame) in frames.enumerate() {
        if depth == MOST_FRAMES {
            return out.push_str("  ...\n");
        }
        let code = frame.code();
        _ = writeln!(out, "  File \"{}\", line {} in {}", code.filename.get(), frame.line().unwrap_or(-1), code.name());
    }
}

fn report(fd: i32, heading: &str, all_threads: bool) {
    let mut stacks = Vec::new();
    interpreter().each_thread(|other| {
        let mut stack = match (std::ptr::eq(other, thread()), all_threads) {
            (true, false) => "Stack".to_owned(),
            (true, true) if other.frame.get().is_null() => return,
            (true, true) => format!("Current thread {:#018x}", other.ident.get()),
            (false, true) => format!("Thread {:#018x}", other.ident.get()),
            (false, false) => return,
        } + " (most recent call first):\n";
        describe(&mut stack, other);
        stacks.insert(0, stack);
    });
    let text = [heading, &stacks.join("\n")].concat();
    // SAFETY: the pointer and the length describe the string.
    unsafe { libc::write(fd, text.as_ptr().cast(), text.len()) };
}

extern "C" fn on_fatal_signal(signal: i32) {
    let name = FATAL_SIGNALS.iter().find(|(fatal, _)| *fatal == signal).map_or("", |(_, name)| name);
    report(REPORT_FD.load(Relaxed), &format!("Fatal Python error: {name}\n\n"), REPORT_ALL_THREADS.load(Relaxed));
    // SAFETY: the default action is back in place, and ends the process.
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
    let fd = file.call_method(name!("fileno"), &[])?.parse()?;
    drop(file.call_method(name!("flush"), &[]));
    Ok((fd, file))
}

#[py_functions]
impl Functions {
    /// Write the stack of every thread, or of this one.
    fn dump_traceback(#[arg(named, none)] file: Option<Obj>, #[arg(default = true)] all_threads: bool) -> PyResult<()> {
        destination(file).map(|(fd, _file)| report(fd, "", all_threads))
    }

    /// Write the stacks if the process gets SIGSEGV, SIGFPE, SIGABRT, SIGBUS or SIGILL. The C stack is never shown.
    fn enable(
        #[arg(named, none)] file: Option<Obj>,
        #[arg(default = true)] all_threads: bool,
        #[arg(default = true)] _c_stack: bool,
    ) -> PyResult<()> {
        let ((fd, file), state) = (destination(file)?, interpreter().state::<State>());
        REPORT_FD.store(fd, Relaxed);
        REPORT_ALL_THREADS.store(all_threads, Relaxed);
        state.crash_file.set(file);
        if !Self::is_enabled() {
            // SAFETY: all zeros is a valid `sigaction`, and the handler has the signature that these flags call for.
            state.displaced.borrow_mut().extend(FATAL_SIGNALS.map(|(signal, _)| unsafe {
                let [mut action, mut old]: [libc::sigaction; 2] = std::mem::zeroed();
                action.sa_sigaction = on_fatal_signal as extern "C" fn(i32) as usize;
                action.sa_flags = libc::SA_RESETHAND | libc::SA_NODEFER;
                libc::sigaction(signal, &action, &mut old);
                (signal, old)
            }));
        }
        Ok(())
    }

    /// Undo enable, and return whether it was in force.
    fn disable() -> bool {
        let (state, was_enabled) = (interpreter().state::<State>(), Self::is_enabled());
        for (signal, old) in state.displaced.take() {
            // SAFETY: this action was in place before.
            unsafe { libc::sigaction(signal, &old, std::ptr::null_mut()) };
        }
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
                Thread::run(|| report(fd, &heading, true));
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
