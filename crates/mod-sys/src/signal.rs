//! `_signal`. The system's handler only notes a signal; the main thread runs Python's at its next poll.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering};
use std::time::{Duration, Instant};

use krait_object::prelude::*;
use krait_object::state::poll::{self, Request};
use krait_object::types::Set;

pub const MODULE: ModuleDef = ModuleDef { name: "_signal", doc: "Handlers for signals.", init };

const SIGNALS: usize = 65;

static ARRIVED: [AtomicBool; SIGNALS] = [const { AtomicBool::new(false) }; SIGNALS];
static WAKEUP_FD: AtomicI32 = AtomicI32::new(-1);

static WARNS_OF_FULL_BUFFER: AtomicBool = AtomicBool::new(true);
/// Why the last write to the wakeup descriptor failed, or 0.
static WAKEUP_ERROR: AtomicI32 = AtomicI32::new(0);

krait_object::struct_sequence! {
    /// The details of a signal.
    SignalInfo = "signal.struct_siginfo" { si_signo, si_code, si_errno, si_pid, si_uid, si_status, si_band }
}

#[derive(Default)]
struct TimerError(Field<Option<Ref<Type>>>);

/// What Python code has installed for each signal.
struct Handlers([Field<Option<Obj>>; SIGNALS]);

impl Default for Handlers {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Field::default()))
    }
}

extern "C" fn note_arrival(number: libc::c_int) {
    ARRIVED.get(number as usize).into_iter().for_each(|arrived| arrived.store(true, Ordering::SeqCst));
    poll::request(Request::Signal);
    let descriptor = WAKEUP_FD.load(Ordering::SeqCst);
    if descriptor != -1 {
        // SAFETY: `write` is safe in a signal handler, and the interrupted code gets its `errno` back.
        unsafe {
            let saved = *libc::__errno_location();
            if libc::write(descriptor, [number as u8].as_ptr().cast(), 1) < 0
                && (*libc::__errno_location() != libc::EAGAIN || WARNS_OF_FULL_BUFFER.load(Ordering::SeqCst))
            {
                WAKEUP_ERROR.store(*libc::__errno_location(), Ordering::SeqCst);
                poll::request(Request::Signal);
            }
            *libc::__errno_location() = saved;
        }
    }
}

fn checked(result: libc::c_int) -> io::Result<libc::c_int> {
    if result == -1 { Err(io::Error::last_os_error()) } else { Ok(result) }
}

/// Returns a signal's action, after `change` has had its say. It installs the change if that returns true.
fn with_action(number: i32, change: impl FnOnce(&mut libc::sigaction) -> bool) -> io::Result<libc::sighandler_t> {
    // SAFETY: an action of zeros is valid, and the system only reads and writes that one value.
    unsafe {
        let mut action = std::mem::zeroed();
        checked(libc::sigaction(number, std::ptr::null(), &raw mut action))?;
        if change(&mut action) {
            checked(libc::sigaction(number, &raw const action, std::ptr::null_mut()))?;
        }
        Ok(action.sa_sigaction)
    }
}

fn set_action(number: i32, handler: libc::sighandler_t) -> io::Result<()> {
    let change = |action: &mut libc::sigaction| {
        (action.sa_sigaction, action.sa_flags) = (handler, libc::SA_ONSTACK);
        true
    };
    with_action(number, change).map(drop)
}

fn is_main_thread() -> bool {
    thread().ident.get() == krait_mod_runtime::main_thread_ident()
}

fn interrupt_handler() -> Obj {
    NativeFunction::new(
        &<Interrupt as krait_object::native::Members>::MEMBERS[0],
        Module::new(name!("_signal").to_obj()).map(Obj::from).unwrap_or_default(),
    )
    .into()
}

/// Makes Ctrl-C raise `KeyboardInterrupt`, and a closed pipe an `OSError`.
pub fn install_defaults() -> PyResult<()> {
    // SAFETY: the handler is safe to run in the child of a fork.
    unsafe { libc::pthread_atfork(None, None, Some(forget_arrivals)) };
    set_action(libc::SIGPIPE, libc::SIG_IGN)?;
    set_action(libc::SIGXFSZ, libc::SIG_IGN)?;
    if with_action(libc::SIGINT, |_| false)? == libc::SIG_DFL {
        Signals::signal(libc::SIGINT, default_handler())?;
    }
    Ok(())
}

#[derive(Default)]
struct DefaultHandler(std::cell::OnceCell<Obj>);

fn default_handler() -> Obj {
    interpreter().state::<DefaultHandler>().0.get_or_init(interrupt_handler).clone()
}

/// Forgets the signals that have arrived. They are the parent's, in the child of a fork.
extern "C" fn forget_arrivals() {
    ARRIVED.iter().for_each(|arrived| arrived.store(false, Ordering::SeqCst));
}

/// Ends the process as an unhandled Ctrl-C does, so that a shell sees why.
pub fn die_of_interrupt() {
    if set_action(libc::SIGINT, libc::SIG_DFL).is_ok() {
        // SAFETY: raising a signal has no requirements.
        unsafe { libc::raise(libc::SIGINT) };
    }
}

/// Runs the handlers of the signals that have arrived, if this is the main thread.
pub fn run_handlers() -> PyResult<()> {
    if !is_main_thread() || !poll::take(Request::Signal) {
        return Ok(());
    }
    if let number @ 1.. = WAKEUP_ERROR.swap(0, Ordering::SeqCst) {
        let message = "Exception ignored while trying to write to the signal wakeup fd";
        interpreter().report_unraisable(io::Error::from_raw_os_error(number).into(), message, None);
    }
    for number in (1..SIGNALS).filter(|&number| ARRIVED[number].swap(false, Ordering::SeqCst)) {
        if let Some(handler) = interpreter().state::<Handlers>().0[number].get().filter(Obj::is_callable) {
            // After a failure, the other signals wait for the next poll.
            handler
                .call2(&number.into_obj(), &krait_vm::current::frame(0).into_obj())
                .inspect_err(|_| poll::request(Request::Signal))?;
        }
    }
    Ok(())
}

fn index_of(number: i32) -> PyResult<usize> {
    usize::try_from(number)
        .ok()
        .filter(|index| (1..SIGNALS).contains(index))
        .ok_or_else(|| value_error!("signal number out of range"))
}

fn require_main_thread(function: &str) -> PyResult<()> {
    if is_main_thread() {
        Ok(())
    } else {
        Err(value_error!("{function} only works in main thread of the main interpreter"))
    }
}

/// The signals that `fill` puts in a set, and what it returns.
fn signal_set<R>(fill: impl FnOnce(&mut libc::sigset_t) -> R) -> PyResult<(Ref<Set>, R)> {
    // SAFETY: zeros are the empty set.
    let (mut mask, set) = (unsafe { std::mem::zeroed() }, Set::new());
    let result = fill(&mut mask);
    // SAFETY: the mask is initialised.
    let mut members = (1..SIGNALS as i32).filter(|&number| unsafe { libc::sigismember(&raw const mask, number) } == 1);
    members.try_for_each(|number| set.add(number.into_obj()).map(drop))?;
    Ok((set, result))
}

fn mask_of(signals: &Obj) -> PyResult<libc::sigset_t> {
    // SAFETY: zeros are the empty set.
    let mut mask = unsafe { std::mem::zeroed() };
    for number in signals.iterate()? {
        match number?.to_clamped()? {
            // SAFETY: the mask is initialised, and the number is in range.
            number @ 1..=64 => unsafe { libc::sigaddset(&raw mut mask, number as i32) },
            number => return Err(value_error!("signal number {number} out of range [1; 64]")),
        };
    }
    Ok(mask)
}

/// Waits for one of some signals; `None` means that the time ran out.
fn await_signal(signals: &Obj, timeout: Option<Duration>) -> PyResult<Option<Obj>> {
    let (mask, end) = (mask_of(signals)?, timeout.and_then(|timeout| Instant::now().checked_add(timeout)));
    let details = interpreter().blocking(|| {
        let left = end.map(|end| end.saturating_duration_since(Instant::now()));
        let left =
            left.map(|left| libc::timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
        // SAFETY: the mask is initialised, the time may be null, and the kernel fills in the details.
        unsafe {
            let mut of = std::mem::zeroed();
            checked(libc::sigtimedwait(&mask, &mut of, left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref)))?;
            // The band shares its place with the sender's ids.
            let (sender, band) = ([of.si_pid().into(), of.si_uid().into()], of.si_addr() as i64);
            Ok([
                of.si_signo.into(),
                of.si_code.into(),
                of.si_errno.into(),
                sender[0],
                sender[1],
                of.si_status().into(),
                band,
            ])
        }
    })?;
    match details {
        Err(error) if error.kind() == io::ErrorKind::WouldBlock => Ok(None),
        details => SignalInfo::new(details?.map(Obj::int)).map(Some),
    }
}

fn check_timer(status: libc::c_long) -> PyResult<()> {
    let class = interpreter().state::<TimerError>().0.get();
    checked(status as i32)
        .map(drop)
        .map_err(|error| class.as_deref().unwrap_or(exc::OSError.class()).raise(Exc::from(error).args()))
}

fn seconds(timer: libc::itimerval) -> (f64, f64) {
    [timer.it_value, timer.it_interval].map(|time| time.tv_sec as f64 + time.tv_usec as f64 / 1e6).into()
}

#[py_functions]
impl Interrupt {
    /// Raise KeyboardInterrupt: the handler that SIGINT starts with.
    fn default_int_handler(_signalnum: i32, _frame: &Obj) -> PyResult<()> {
        Err(exc::KeyboardInterrupt.bare())
    }
}

#[py_functions]
impl Signals {
    /// Set the handler of a signal, and return the one it had.
    fn signal(signalnum: i32, handler: Obj) -> PyResult<Obj> {
        require_main_thread("signal")?;
        let previous = Self::getsignal(signalnum)?;
        let action = match handler.int_view().and_then(IntView::to_i64) {
            Some(number @ 0..=1) => number as libc::sighandler_t,
            _ if handler.is_callable() => note_arrival as *const () as libc::sighandler_t,
            _ => {
                return Err(type_error!("signal handler must be signal.SIG_IGN, signal.SIG_DFL, or a callable object"));
            }
        };
        interpreter().check_signals()?;
        set_action(signalnum, action)?;
        interpreter().state::<Handlers>().0[index_of(signalnum)?].set(Some(handler));
        Ok(previous)
    }

    /// Return the handler of a signal; None means one that Python did not install.
    fn getsignal(signalnum: i32) -> PyResult<Obj> {
        let of_system = || with_action(signalnum, |_| false).ok().filter(|&action| action <= libc::SIG_IGN).into_obj();
        Ok(interpreter().state::<Handlers>().0[index_of(signalnum)?].get().unwrap_or_else(of_system))
    }

    /// Have each signal's number written to a file descriptor, and return the one used before.
    fn set_wakeup_fd(fd: i32, #[arg(keyword, default = true)] warn_on_full_buffer: bool) -> PyResult<i32> {
        require_main_thread("set_wakeup_fd")?;
        // SAFETY: reading a descriptor's flags has no requirements.
        if fd != -1 && checked(unsafe { libc::fcntl(fd, libc::F_GETFL) })? & libc::O_NONBLOCK == 0 {
            return Err(value_error!("the fd {fd} must be in non-blocking mode"));
        }
        WARNS_OF_FULL_BUFFER.store(warn_on_full_buffer, Ordering::SeqCst);
        Ok(WAKEUP_FD.swap(fd, Ordering::SeqCst))
    }

    /// Choose whether a signal interrupts system calls or lets them start again.
    fn siginterrupt(signalnum: i32, flag: bool) -> PyResult<()> {
        index_of(signalnum)?;
        with_action(signalnum, |action| {
            action.sa_flags =
                if flag { action.sa_flags & !libc::SA_RESTART } else { action.sa_flags | libc::SA_RESTART };
            true
        })?;
        Ok(())
    }

    /// Send a signal to this process.
    fn raise_signal(signalnum: i32) -> PyResult<()> {
        // SAFETY: raising a signal has no requirements.
        checked(unsafe { libc::raise(signalnum) })?;
        interpreter().check_signals()
    }

    /// Send a signal to a thread.
    fn pthread_kill(thread_id: u64, signalnum: i32) -> PyResult<()> {
        let mut exists = false;
        interpreter().each_thread(|thread| exists |= thread.ident.get() == thread_id);
        // SAFETY: the thread is running, and cannot end while we hold the lock.
        match if exists { unsafe { libc::pthread_kill(thread_id, signalnum) } } else { libc::ESRCH } {
            0 => interpreter().check_signals(),
            number => Err(io::Error::from_raw_os_error(number).into()),
        }
    }

    /// Describe a signal.
    fn strsignal(signalnum: i32) -> PyResult<Option<String>> {
        // SAFETY: the result is a C string, which is copied at once.
        let text = unsafe { std::ffi::CStr::from_ptr(libc::strsignal(index_of(signalnum)? as i32)) }.to_string_lossy();
        Ok((!text.contains("Unknown signal")).then(|| text.into_owned()))
    }

    /// Ask for SIGALRM after some seconds, and return what was left of the last alarm.
    fn alarm(seconds: u32) -> u32 {
        // SAFETY: setting an alarm has no requirements.
        unsafe { libc::alarm(seconds) }
    }

    /// Wait for a signal.
    fn pause() -> PyResult<()> {
        // SAFETY: pausing has no requirements.
        krait_object::state::without_lock(|| unsafe { libc::pause() });
        interpreter().check_signals()
    }

    /// Set an interval timer, and return its former delay and interval.
    fn setitimer(which: i32, delay: f64, #[arg(default = 0.0)] interval: f64) -> PyResult<(f64, f64)> {
        let [it_value, it_interval] = [delay, interval]
            .map(|time| (time * 1e6).ceil() as i64)
            .map(|micros| libc::timeval { tv_sec: micros / 1_000_000, tv_usec: micros % 1_000_000 });
        let (new, mut old) = (libc::itimerval { it_interval, it_value }, libc::itimerval { it_interval, it_value });
        // SAFETY: both timers are valid.
        check_timer(unsafe { libc::syscall(libc::SYS_setitimer, which, &raw const new, &raw mut old) })?;
        Ok(seconds(old))
    }

    /// Return the delay and interval of a timer.
    fn getitimer(which: i32) -> PyResult<(f64, f64)> {
        // SAFETY: a timer of zeros is valid, and the system fills it in.
        unsafe {
            let mut timer: libc::itimerval = std::mem::zeroed();
            check_timer(libc::syscall(libc::SYS_getitimer, which, &raw mut timer))?;
            Ok(seconds(timer))
        }
    }

    /// Change the set of signals that this thread blocks, and return the former one.
    fn pthread_sigmask(how: i32, mask: &Obj) -> PyResult<Ref<Set>> {
        let mask = mask_of(mask)?;
        // SAFETY: both masks are initialised.
        match signal_set(|old| unsafe { libc::pthread_sigmask(how, &raw const mask, old) })? {
            (old, 0) => interpreter().check_signals().map(|()| old),
            (_, number) => Err(io::Error::from_raw_os_error(number).into()),
        }
    }

    /// Return the signals that are blocked and waiting.
    fn sigpending() -> PyResult<Ref<Set>> {
        // SAFETY: the mask is initialised.
        signal_set(|mask| unsafe { libc::sigpending(mask) }).map(|(set, _)| set)
    }

    /// Wait for one of some signals, and return its number.
    fn sigwait(sigset: &Obj) -> PyResult<i32> {
        let mask = mask_of(sigset)?;
        // SAFETY: the mask is initialised, and no details are asked for.
        Ok(interpreter()
            .blocking(|| checked(unsafe { libc::sigwaitinfo(&raw const mask, std::ptr::null_mut()) }))??)
    }

    /// Wait for one of some signals, and return its details.
    fn sigwaitinfo(sigset: &Obj) -> PyResult<Option<Obj>> {
        await_signal(sigset, None)
    }

    /// Like sigwaitinfo, but return None after so many seconds.
    fn sigtimedwait(sigset: &Obj, timeout: f64) -> PyResult<Option<Obj>> {
        await_signal(
            sigset,
            Some(Duration::try_from_secs_f64(timeout).map_err(|_| value_error!("timeout must be non-negative"))?),
        )
    }

    /// Send a signal to the process that a descriptor stands for.
    fn pidfd_send_signal(
        pidfd: i32,
        signalnum: i32,
        #[arg(none)] siginfo: Option<&Obj>,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<()> {
        if siginfo.is_some() {
            return Err(type_error!("siginfo must be None"));
        }
        // SAFETY: the details may be null.
        checked(unsafe { libc::syscall(libc::SYS_pidfd_send_signal, pidfd, signalnum, 0_usize, flags) } as i32)?;
        interpreter().check_signals()
    }

    /// Return the numbers of all signals.
    fn valid_signals() -> PyResult<Ref<Set>> {
        // SAFETY: the mask is initialised.
        signal_set(|mask| unsafe { libc::sigfillset(mask) }).map(|(set, _)| set)
    }
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    macro_rules! constants {
        ($($name:ident)*) => { [$((stringify!($name), libc::$name as i32)),*] };
    }
    let constants = constants!(SIG_DFL SIG_IGN SIG_BLOCK SIG_UNBLOCK SIG_SETMASK ITIMER_REAL ITIMER_VIRTUAL ITIMER_PROF SIGHUP SIGINT
        SIGQUIT SIGILL SIGTRAP SIGABRT SIGIOT SIGBUS SIGFPE SIGKILL SIGUSR1 SIGSEGV SIGUSR2 SIGPIPE SIGALRM SIGTERM SIGSTKFLT SIGCHLD
        SIGCONT SIGSTOP SIGTSTP SIGTTIN SIGTTOU SIGURG SIGXCPU SIGXFSZ SIGVTALRM SIGPROF SIGWINCH SIGIO SIGPOLL SIGPWR SIGSYS);
    let computed = [
        ("SIGCLD", libc::SIGCHLD),
        ("SIGRTMIN", libc::SIGRTMIN()),
        ("SIGRTMAX", libc::SIGRTMAX()),
        ("NSIG", SIGNALS as i32),
    ];
    constants.into_iter().chain(computed).try_for_each(|(name, value)| module.set(name, value))?;
    module.set("default_int_handler", default_handler())?;
    let error = krait_object::class::new_class("signal.ItimerError", &[exc::OSError.class()], "A timer was refused.")?;
    module.add_type(&error)?;
    interpreter().state::<TimerError>().0.set(Some(error));
    module.add_class::<SignalInfo>()?;
    module.add_functions::<Signals>()
}
