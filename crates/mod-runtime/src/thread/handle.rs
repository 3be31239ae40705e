//! Starts threads, and waits for them.
//!
//! Invariant: a handle is done only once its thread has released its function, its locals and its context. In the
//! child of a fork, every handle but the forking thread's is done.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::os::unix::thread::JoinHandleExt;
use std::thread::JoinHandle;
use std::time::Duration;

use krait_object::prelude::*;
use krait_object::state::{Thread, without_lock};

use super::locks::{RawLock, seconds};
use super::system;

const DEFAULT_STACK_SIZE: usize = 16 << 20;
/// Added to the size that a program asks for, as the interpreter keeps a margin of its own.
const STACK_RESERVE: usize = 512 << 10;

/// What a new thread is to call.
pub struct Job {
    pub function: Obj,
    pub args: Ref<Tuple>,
    pub keywords: Option<Ref<Dict>>,
}

#[derive(Default)]
pub struct Threads {
    /// Objects cannot cross to another thread outside the interpreter lock, so they wait here, by their handle's id.
    starting: RefCell<HashMap<u64, (Ref<ThreadHandle>, Job)>>,
    running: RefCell<HashMap<u64, Ref<ThreadHandle>>>,
    pub stack_size: Cell<usize>,
}

impl Threads {
    pub fn get() -> &'static Self {
        interpreter().state()
    }

    pub fn count(&self) -> usize {
        self.running.borrow().values().filter(|handle| !handle.is_done()).count()
    }

    /// Waits for every thread that is not a daemon, other than this one.
    pub fn join_all(&self) -> PyResult<()> {
        loop {
            let awaited =
                |handle: &&Ref<ThreadHandle>| !handle.daemon.get() && !handle.is_done() && !handle.is_current();
            let starting = self.starting.borrow().values().map(|(handle, _)| handle).find(awaited).cloned();
            let Some(handle) = starting.or_else(|| self.running.borrow().values().find(awaited).cloned()) else {
                return Ok(());
            };
            handle.join(None)?;
        }
    }

    fn run(id: u64) {
        let threads = Self::get();
        let Some((handle, job)) = threads.starting.borrow_mut().remove(&id) else { return };
        threads.running.borrow_mut().insert(id, handle.clone());
        if let Err(error) = job.function.call_with_dict(&job.args, job.keywords.as_deref())
            && !error.matches(&exc::SystemExit)
        {
            interpreter().report_unraisable(error, "Exception ignored in thread started by", Some(&job.function));
        }
        drop(job);
        super::leave_thread();
        threads.running.borrow_mut().remove(&id);
        handle.finish();
    }
}

#[py_class("_thread._ThreadHandle")]
#[derive(Default)]
pub struct ThreadHandle {
    /// Zero until the thread has been started.
    ident: Cell<u64>,
    generation: Cell<u32>,
    daemon: Cell<bool>,
    done: Cell<bool>,
    /// Held from the start of the thread until it is done.
    alive: RawLock,
    system_thread: Cell<Option<JoinHandle<()>>>,
}

impl Drop for ThreadHandle {
    fn drop(&mut self) {
        drop(self.take_system_thread());
    }
}

impl ThreadHandle {
    /// The handle of a thread that is running already.
    pub fn of_running(ident: u64) -> PyResult<Ref<Self>> {
        let handle = Ref::new(Self::default());
        handle.begin(ident).map(|()| handle)
    }

    fn begin(&self, ident: u64) -> PyResult<()> {
        self.ident.set(ident);
        self.generation.set(system::process_generation());
        self.alive.acquire(None).map(drop)
    }

    fn finish(&self) {
        if !self.done.replace(true) {
            self.alive.release();
        }
    }

    fn is_current(&self) -> bool {
        self.ident.get() == thread().ident.get()
    }

    fn was_inherited(&self) -> bool {
        self.ident.get() != 0 && self.generation.get() != system::process_generation()
    }

    fn take_system_thread(&self) -> Option<JoinHandle<()>> {
        let system_thread = self.system_thread.take();
        if self.was_inherited() {
            // The C library has reclaimed that thread, and must not hear of it again.
            std::mem::forget(system_thread);
            return None;
        }
        system_thread
    }

    pub fn start(this: &Ref<Self>, job: Job, daemon: bool) -> PyResult<()> {
        if interpreter().finalizing.get() {
            return Err(error!(PythonFinalizationError, "can't create new thread at interpreter shutdown"));
        }
        if this.ident.get() != 0 {
            return Err(error!(RuntimeError, "thread already started"));
        }
        let (threads, id) = (Threads::get(), this.as_obj().id());
        let stack_size = Some(threads.stack_size.get()).filter(|&size| size > 0);
        let builder =
            std::thread::Builder::new().stack_size(stack_size.map_or(DEFAULT_STACK_SIZE, |size| size + STACK_RESERVE));
        let spawned = builder.spawn(move || Thread::run(|| Threads::run(id)));
        let spawned = spawned.map_err(|_| error!(RuntimeError, "can't start new thread"))?;
        // The new thread needs the interpreter lock, so it finds all of this in place.
        this.daemon.set(daemon);
        this.begin(spawned.as_pthread_t())?;
        this.system_thread.set(Some(spawned));
        threads.starting.borrow_mut().insert(id, (this.clone(), job));
        Ok(())
    }

    fn check_started(&self) -> PyResult<()> {
        if self.ident.get() == 0 { Err(error!(RuntimeError, "thread not started")) } else { Ok(()) }
    }
}

#[py_methods]
impl ThreadHandle {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::default())
    }

    fn __repr__(&self) -> String {
        format!("<_thread._ThreadHandle object: ident={}>", self.ident.get())
    }

    /// Waits until the thread is done, or for at most timeout seconds.
    fn join(&self, #[arg(none)] timeout: Option<&Obj>) -> PyResult<()> {
        let timeout = timeout.map(seconds).transpose()?.filter(|&seconds| seconds >= 0.0).map(Duration::from_secs_f64);
        self.check_started()?;
        if !self.is_done() {
            if self.is_current() {
                return Err(error!(RuntimeError, "Cannot join current thread"));
            }
            if interpreter().finalizing.get() {
                return Err(error!(PythonFinalizationError, "cannot join thread at interpreter shutdown"));
            }
            if !self.alive.acquire(timeout)? {
                return Ok(());
            }
            self.alive.release();
        }
        if let Some(system_thread) = self.take_system_thread().filter(|_| !interpreter().finalizing.get()) {
            without_lock(|| drop(system_thread.join()));
        }
        interpreter().check_signals()
    }

    /// Whether the thread has finished.
    fn is_done(&self) -> bool {
        self.done.get() || (self.was_inherited() && self.ident.get() != system::main_thread_ident())
    }

    /// Lets those who wait for the thread go on, although it is still running.
    fn _set_done(&self) -> PyResult<()> {
        self.check_started()?;
        drop(self.take_system_thread());
        self.finish();
        Ok(())
    }

    #[py(getter)]
    pub fn ident(&self) -> u64 {
        self.ident.get()
    }
}
