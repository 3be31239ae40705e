//! `_multiprocessing` and `_posixshmem`: named semaphores and shared memory.
//!
//! Invariant: a semaphore stays open for its object's life. `count` is how often this process holds it.

use std::cell::Cell;
use std::io;
use std::time::Duration;

use krait_object::prelude::*;

use crate::call::{blocking, check, outcome};
use crate::path::{Path, c_string};
use crate::select::Deadline;
use crate::sys::{self, Plain};

const RECURSIVE: i32 = 0;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<SemLock>()?;
    module.add_functions::<Semaphores>()?;
    let flags = Dict::new();
    ["HAVE_SEM_OPEN", "HAVE_SEM_TIMEDWAIT"].into_iter().try_for_each(|name| flags.set_str(name, 1))?;
    module.set("flags", flags)
}

/// A semaphore or a lock that processes share.
#[py_class("_multiprocessing.SemLock", subclassable)]
struct SemLock {
    handle: usize,
    kind: i32,
    maximum: i32,
    name: Option<Ref<Str>>,
    count: Cell<i32>,
    last_holder: Cell<u64>,
}

impl Drop for SemLock {
    fn drop(&mut self) {
        // SAFETY: by the module's invariant.
        unsafe { libc::sem_close(self.handle as _) };
    }
}

impl SemLock {
    fn open(class: &Type, kind: i32, maximum: i32, name: &Ref<Str>, initial: Option<i32>) -> PyResult<Self> {
        krait_object::memory::alloc::check_layout::<Self>(class)?;
        let flags = if initial.is_some() { libc::O_CREAT | libc::O_EXCL } else { 0 };
        // SAFETY: the name is a C string, and the variadic arguments are the mode and the value.
        let handle = unsafe { libc::sem_open(c_string(name.as_obj())?.as_ptr(), flags, 0o600, initial.unwrap_or(0)) };
        if handle == libc::SEM_FAILED {
            return Err(io::Error::last_os_error().into());
        }
        Ok(Self {
            handle: handle as usize,
            kind,
            maximum,
            name: Some(name.clone()),
            count: 0.into(),
            last_holder: 0.into(),
        })
    }

    fn wait(&self, deadline: Deadline) -> PyResult<bool> {
        let handle = self.handle;
        // SAFETY: by the module's invariant.
        let wait = || unsafe {
            let Some(left) = deadline.left() else { return outcome(libc::sem_wait(handle as _)) };
            let mut end = libc::timespec::zeroed();
            sys::clock_gettime(libc::CLOCK_REALTIME, &mut end);
            let end = Duration::new(end.tv_sec as u64, end.tv_nsec as u32) + left;
            outcome(libc::sem_timedwait(
                handle as _,
                &libc::timespec { tv_sec: end.as_secs() as i64, tv_nsec: end.subsec_nanos().into() },
            ))
        };
        match interpreter().blocking(wait)? {
            Err(error) if error.kind() == io::ErrorKind::TimedOut => Ok(false),
            result => Ok(result.map(|_| true)?),
        }
    }
}

#[py_methods]
impl SemLock {
    fn __new__(
        class: &Type,
        #[arg(named)] kind: i32,
        value: i32,
        maxvalue: i32,
        name: &Ref<Str>,
        unlink: bool,
    ) -> PyResult<Ref<Self>> {
        if !(0..=1).contains(&kind) {
            return Err(value_error!("unrecognized kind"));
        }
        let mut lock = Self::open(class, kind, maxvalue, name, Some(value))?;
        if let Some(name) = lock.name.take_if(|_| unlink) {
            Semaphores::sem_unlink(&name)?;
        }
        Ref::new_of(class, lock)
    }

    /// Open, by its name, a semaphore that another process made.
    #[py(classmethod)]
    fn _rebuild(class: &Type, _handle: &Obj, kind: i32, maxvalue: i32, name: &Ref<Str>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self::open(class, kind, maxvalue, name, None)?)
    }

    /// Take the semaphore, and say whether that worked.
    fn acquire(&self, #[arg(named, default = true)] block: bool, #[arg(none)] timeout: Option<f64>) -> PyResult<bool> {
        let deadline = Deadline::after(timeout.and_then(|timeout| Duration::try_from_secs_f64(timeout.max(0.0)).ok()));
        // SAFETY: by the module's invariant.
        let at_once = || unsafe { libc::sem_trywait(self.handle as _) } == 0;
        let taken = (self.kind == RECURSIVE && self._is_mine()) || at_once() || (block && self.wait(deadline)?);
        if taken {
            self.count.set(self.count.get().wrapping_add(1));
            self.last_holder.set(thread().ident.get());
        }
        Ok(taken)
    }

    /// Give the semaphore back.
    fn release(&self) -> PyResult<()> {
        if self.kind == RECURSIVE && !self._is_mine() {
            return Err(error!(AssertionError, "attempt to release recursive lock not owned by thread"));
        }
        if self.kind != RECURSIVE && self._get_value()? >= self.maximum {
            return Err(value_error!("semaphore or lock released too many times"));
        }
        if self.kind != RECURSIVE || self.count.get() == 1 {
            // SAFETY: by the module's invariant.
            check(unsafe { libc::sem_post(self.handle as _) })?;
        }
        self.count.set(self.count.get().wrapping_sub(1));
        Ok(())
    }

    fn __enter__(&self) -> PyResult<bool> {
        self.acquire(true, None)
    }

    fn __exit__(&self, _details: &[Obj]) -> PyResult<()> {
        self.release()
    }

    fn _count(&self) -> i32 {
        self.count.get()
    }

    fn _is_mine(&self) -> bool {
        self.count.get() > 0 && self.last_holder.get() == thread().ident.get()
    }

    fn _get_value(&self) -> PyResult<i32> {
        let mut value = 0;
        // SAFETY: by the module's invariant.
        check(unsafe { libc::sem_getvalue(self.handle as _, &mut value) }).map(|_| value.max(0))
    }

    fn _is_zero(&self) -> PyResult<bool> {
        Ok(self._get_value()? == 0)
    }

    fn _after_fork(&self) {
        self.count.set(0);
    }

    #[py(getter)]
    fn handle(&self) -> usize {
        self.handle
    }

    #[py(getter)]
    fn kind(&self) -> i32 {
        self.kind
    }

    #[py(getter)]
    fn maxvalue(&self) -> i32 {
        self.maximum
    }

    #[py(getter)]
    fn name(&self) -> Option<Ref<Str>> {
        self.name.clone()
    }

    #[py(constant, name = "SEM_VALUE_MAX")]
    fn largest_value() -> i32 {
        i32::MAX
    }
}

#[py_functions]
impl Semaphores {
    /// Remove the name of a semaphore.
    fn sem_unlink(name: &Ref<Str>) -> PyResult<()> {
        let name = c_string(name.as_obj())?;
        blocking(|| sys::sem_unlink(name.as_c_str().into())).map(drop)
    }
}

#[py_functions]
impl SharedMemory {
    /// Open a named block of shared memory, and return its descriptor.
    fn shm_open(#[arg(named)] path: &Ref<Str>, flags: i32, #[arg(default = 511)] mode: u32) -> PyResult<i32> {
        path.as_obj().parse::<Path>()?.call(|path| sys::shm_open(path.into(), flags, mode))
    }

    /// Remove the name of a block of shared memory.
    fn shm_unlink(path: &Ref<Str>) -> PyResult<()> {
        path.as_obj().parse::<Path>()?.call(|path| sys::shm_unlink(path.into())).map(drop)
    }
}
