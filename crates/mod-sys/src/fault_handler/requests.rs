//! Reports that a signal of the program's choice asks for.
//!
//! Invariant: stacks are read only with the interpreter lock. If the signalled thread lacks it, the handler wakes a
//! thread that waits for it.

use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64, AtomicUsize, Ordering::SeqCst};

use krait_object::prelude::*;
use krait_object::state::{Thread, lock};

use super::report::Report;
use super::{FATAL_SIGNALS, destination};

const SIGNALS: usize = 65;

struct Request {
    fd: AtomicI32,
    all_threads: AtomicBool,
    /// The handler to call as well, or `SIG_IGN`.
    chained: AtomicUsize,
    /// The thread that got the signal and could not report, or 0.
    waiting: AtomicU64,
}

static REQUESTS: [Request; SIGNALS] = [const {
    Request {
        fd: AtomicI32::new(-1),
        all_threads: AtomicBool::new(true),
        chained: AtomicUsize::new(0),
        waiting: AtomicU64::new(0),
    }
}; SIGNALS];

/// The counter that wakes the reporting thread, and the process in which that runs.
static BELL: AtomicI32 = AtomicI32::new(-1);
static BELL_PROCESS: AtomicI32 = AtomicI32::new(0);

/// For each registered signal, its former action, and the file that is kept open.
#[derive(Default)]
struct Registered(std::cell::RefCell<Vec<(i32, libc::sigaction, Obj)>>);

impl Request {
    fn report(&self, thread: u64) {
        Report::new(self.fd.load(SeqCst)).threads(Some(thread), self.all_threads.load(SeqCst));
    }
}

extern "C" fn on_signal(signal: i32) {
    let Some(request) = REQUESTS.get(signal as usize) else { return };
    // SAFETY: these calls are safe in a signal handler, and `chained` is a handler that was installed before.
    unsafe {
        let (saved, current) = (*libc::__errno_location(), libc::pthread_self());
        if lock::is_held() {
            request.report(current);
        } else {
            request.waiting.store(current, SeqCst);
            libc::write(BELL.load(SeqCst), [1_u64].as_ptr().cast(), 8);
        }
        match request.chained.load(SeqCst) {
            libc::SIG_IGN => {}
            former => {
                let mut own = std::mem::zeroed();
                libc::sigaction(signal, std::ptr::null(), &mut own);
                libc::signal(signal, former);
                libc::raise(signal);
                libc::sigaction(signal, &own, std::ptr::null_mut());
            }
        }
        *libc::__errno_location() = saved;
    }
}

fn start_reporter() -> PyResult<()> {
    if BELL_PROCESS.swap(std::process::id() as i32, SeqCst) == std::process::id() as i32 {
        return Ok(());
    }
    // SAFETY: the call takes only integers.
    let bell = unsafe { libc::eventfd(0, libc::EFD_CLOEXEC) };
    BELL.store(bell, SeqCst);
    std::thread::Builder::new().spawn(move || {
        // SAFETY: the pointer and the length describe the array.
        while unsafe { libc::read(bell, [0_u64].as_mut_ptr().cast(), 8) } > 0
            || std::io::Error::last_os_error().raw_os_error() == Some(libc::EINTR)
        {
            for (request, thread) in REQUESTS.iter().map(|request| (request, request.waiting.swap(0, SeqCst))) {
                if thread != 0 {
                    Thread::run(|| request.report(thread));
                }
            }
        }
    })?;
    Ok(())
}

fn request_of(signal: i32) -> PyResult<&'static Request> {
    if FATAL_SIGNALS.iter().any(|&(fatal, _)| fatal == signal) {
        return Err(error!(RuntimeError, "signal {signal} cannot be registered, use enable() instead"));
    }
    REQUESTS.get(signal as usize).filter(|_| signal > 0).ok_or_else(|| value_error!("signal number out of range"))
}

#[py_functions]
impl Requests {
    /// Write the stacks whenever a signal arrives. With chain, its former handler runs too.
    fn register(
        #[arg(named)] signum: i32,
        #[arg(none)] file: Option<Obj>,
        #[arg(default = true)] all_threads: bool,
        #[arg(default = false)] chain: bool,
    ) -> PyResult<()> {
        let (request, (fd, file)) = (request_of(signum)?, destination(file)?);
        Self::unregister(signum)?;
        start_reporter()?;
        request.fd.store(fd, SeqCst);
        request.all_threads.store(all_threads, SeqCst);
        let former = super::install(signum, on_signal, libc::SA_RESTART | if chain { libc::SA_NODEFER } else { 0 })?;
        request.chained.store(if chain { former.sa_sigaction } else { libc::SIG_IGN }, SeqCst);
        interpreter().state::<Registered>().0.borrow_mut().push((signum, former, file));
        Ok(())
    }

    /// Undo register, and return whether it was in force.
    fn unregister(signum: i32) -> PyResult<bool> {
        request_of(signum)?;
        let entry = interpreter().state::<Registered>().0.borrow_mut().extract_if(.., |entry| entry.0 == signum).next();
        Ok(entry.map(|(signal, former, _file)| super::restore(signal, &former)).is_some())
    }
}
