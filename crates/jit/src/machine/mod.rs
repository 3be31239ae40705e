//! Turns IR into machine code, on a thread that exists only while there is work for it.
//!
//! Invariant: that thread touches no object, takes no signal, and has ended before any `fork`.

mod memory;

use std::collections::VecDeque;
use std::io::Write;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Condvar, Mutex, MutexGuard, Once, OnceLock, PoisonError};
use std::thread::JoinHandle;
use std::time::Duration;

use cranelift_codegen::ir::Function;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};

use crate::options::options;

const IDLE: Duration = Duration::from_millis(200);

pub struct Job {
    pub number: u32,
    pub name: String,
    pub function: Function,
}

/// A job's number, and the address of its code or why there is none.
pub type Finished = (u32, Result<usize, String>);

struct Queue {
    waiting: VecDeque<Job>,
    finished: Vec<Finished>,
    thread: Option<JoinHandle<()>>,
    is_working: bool,
    must_stop: bool,
}

static QUEUE: Mutex<Queue> = Mutex::new(Queue {
    waiting: VecDeque::new(),
    finished: Vec::new(),
    thread: None,
    is_working: false,
    must_stop: false,
});
static WAKE: Condvar = Condvar::new();
/// The length of `finished`, which can be read without the lock.
static FINISHED: AtomicUsize = AtomicUsize::new(0);

fn queue() -> MutexGuard<'static, Queue> {
    QUEUE.lock().unwrap_or_else(PoisonError::into_inner)
}

fn isa() -> Result<&'static OwnedTargetIsa, String> {
    static ISA: OnceLock<Result<OwnedTargetIsa, String>> = OnceLock::new();
    let make = || {
        let mut flags = settings::builder();
        let verifies = if options().eager { "true" } else { "false" };
        for (name, value) in [("opt_level", "speed"), ("enable_verifier", verifies), ("unwind_info", "false")] {
            flags.set(name, value).map_err(|error| error.to_string())?;
        }
        cranelift_native::builder()?.finish(settings::Flags::new(flags)).map_err(|error| error.to_string())
    };
    ISA.get_or_init(make).as_ref().map_err(Clone::clone)
}

fn compile(job: Job) -> Result<usize, String> {
    let mut context = cranelift_codegen::Context::for_function(job.function);
    let compiled = context.compile(&**isa()?, &mut Default::default()).map_err(|error| format!("{:?}", error.inner))?;
    if !compiled.buffer.relocs().is_empty() {
        return Err("the processor lacks an instruction".into());
    }
    let (code, address) = (compiled.code_buffer(), memory::place(compiled.code_buffer())?);
    if options().perf {
        let map =
            std::fs::File::options().create(true).append(true).open(format!("/tmp/perf-{}.map", std::process::id()));
        map.and_then(|mut map| writeln!(map, "{address:x} {:x} py:{}", code.len(), job.name))
            .map_err(|error| error.to_string())?;
    }
    Ok(address)
}

fn finish(job: Job) {
    let finished = (job.number, compile(job));
    options().trim_memory.into_iter().for_each(|trim| trim());
    queue().finished.push(finished);
    FINISHED.fetch_add(1, Ordering::Release);
}

fn work() {
    loop {
        let idle = WAKE.wait_timeout_while(queue(), IDLE, |queue| queue.waiting.is_empty() && !queue.must_stop);
        let mut queue = idle.unwrap_or_else(PoisonError::into_inner).0;
        let job = if queue.must_stop { None } else { queue.waiting.pop_front() };
        queue.is_working = job.is_some();
        drop(queue);
        let Some(job) = job else { return };
        finish(job);
    }
}

/// Waits for the thread to end. The jobs that it has not begun stay in the queue.
extern "C" fn stop() {
    queue().must_stop = true;
    WAKE.notify_all();
    let thread = queue().thread.take();
    drop(thread.map(JoinHandle::join));
    queue().must_stop = false;
}

/// Starts the thread if there is work for it. Where none can be started, the work is done here.
fn wake() {
    static FORK_HANDLER: Once = Once::new();
    if queue().waiting.is_empty() || queue().is_working {
        return WAKE.notify_all();
    }
    // SAFETY: `stop` lives for good, and the signal sets are initialised before they are read.
    let thread = unsafe {
        FORK_HANDLER.call_once(|| _ = libc::pthread_atfork(Some(stop), None, None));
        stop();
        queue().is_working = true;
        let (mut all, mut before) = std::mem::zeroed();
        libc::sigfillset(&raw mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const all, &raw mut before);
        let thread = std::thread::Builder::new().name("krait-jit".into()).spawn(work);
        libc::pthread_sigmask(libc::SIG_SETMASK, &raw const before, std::ptr::null_mut());
        thread.ok()
    };
    let has_thread = thread.is_some();
    queue().is_working &= has_thread;
    queue().thread = thread;
    if !has_thread {
        let waiting = std::mem::take(&mut queue().waiting);
        waiting.into_iter().for_each(finish);
    }
}

pub fn submit(job: Job) {
    if options().eager {
        return finish(job);
    }
    queue().waiting.push_back(job);
    wake();
}

/// Whether a new job would have to wait behind another that has not begun.
pub fn is_busy() -> bool {
    wake();
    !queue().waiting.is_empty()
}

/// Whether there will never be room for more machine code.
pub fn is_closed() -> bool {
    memory::is_closed()
}

pub fn take_finished() -> Vec<Finished> {
    if FINISHED.load(Ordering::Acquire) == 0 {
        return Vec::new();
    }
    FINISHED.store(0, Ordering::Relaxed);
    std::mem::take(&mut queue().finished)
}
