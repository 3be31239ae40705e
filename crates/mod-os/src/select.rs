//! `select`: waiting until files are ready.
//!
//! Invariant: a wait that a signal interrupts resumes with the time that is left.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::io;
use std::time::{Duration, Instant};

use krait_object::prelude::*;
use libc::{POLLERR, POLLHUP, POLLIN, POLLNVAL, POLLOUT, POLLPRI, epoll_event, pollfd};

use crate::call::{blocking, check, unsigned};
use crate::path::FileNo;
use crate::sys;
use crate::time::duration;
use crate::{add_constants, constants};

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Select>()?;
    module.add_class::<Epoll>()?;
    module.set("error", exc::OSError.class())?;
    module.set("EPOLLET", libc::EPOLLET as u32)?;
    add_constants(
        module,
        constants!(
            PIPE_BUF POLLIN POLLPRI POLLOUT POLLERR POLLHUP POLLNVAL POLLRDHUP POLLRDNORM POLLRDBAND POLLWRNORM POLLWRBAND
            EPOLLIN EPOLLPRI EPOLLOUT EPOLLERR EPOLLHUP EPOLLRDHUP EPOLLONESHOT EPOLLEXCLUSIVE EPOLLRDNORM EPOLLRDBAND
            EPOLLWRNORM EPOLLWRBAND EPOLLMSG EPOLL_CLOEXEC EPOLLWAKEUP POLLMSG = 0x400
        ),
    )
}

/// When a wait ends; `None` is never.
#[derive(Clone, Copy)]
pub struct Deadline(Option<Instant>);

impl Deadline {
    pub fn after(timeout: Option<Duration>) -> Self {
        Self(timeout.and_then(|timeout| Instant::now().checked_add(timeout)))
    }

    pub fn left(self) -> Option<Duration> {
        self.0.map(|end| end.saturating_duration_since(Instant::now()))
    }
}

/// Waits for any of the files, and says whether one is ready.
pub fn poll(files: &mut [pollfd], deadline: Deadline) -> PyResult<bool> {
    let ready = blocking(|| {
        let left = deadline
            .left()
            .map(|left| libc::timespec { tv_sec: left.as_secs() as i64, tv_nsec: left.subsec_nanos().into() });
        let left = left.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
        // SAFETY: the pointer and the count describe the slice; the time and the mask may be null.
        unsafe { libc::ppoll(files.as_mut_ptr(), files.len() as u64, left, std::ptr::null()) }
    });
    Ok(ready? > 0)
}

fn parse_timeout(timeout: &Obj, expected: &str) -> PyResult<Option<Duration>> {
    if timeout.has_index() || timeout.is_a::<Float>() {
        duration(timeout)
    } else {
        Err(type_error!("timeout must be {expected} or None"))
    }
}

fn check_milliseconds(timeout: Option<Duration>) -> PyResult<Deadline> {
    let fits = timeout.is_none_or(|timeout| i32::try_from(timeout.as_millis()).is_ok());
    if fits { Ok(Deadline::after(timeout)) } else { Err(error!(OverflowError, "timeout is too large")) }
}

#[py_functions]
impl Select {
    /// Wait until some files can be read, can be written or have urgent data, and return those three lists.
    fn select(rlist: &Obj, wlist: &Obj, xlist: &Obj, #[arg(none)] timeout: Option<&Obj>) -> PyResult<Ref<Tuple>> {
        let parse =
            |timeout| parse_timeout(timeout, "a float")?.ok_or_else(|| value_error!("timeout must be non-negative"));
        let deadline = Deadline::after(timeout.map(parse).transpose()?);
        let (mut files, mut objects) = (Vec::new(), Vec::new());
        for (list, events) in [(rlist, POLLIN), (wlist, POLLOUT), (xlist, POLLPRI)] {
            for object in list.iterate().map_err(|_| type_error!("arguments 1-3 must be sequences"))? {
                let object = object?;
                files.push(pollfd { fd: object.parse::<FileNo>()?.0, events, revents: 0 });
                objects.push(object);
            }
        }
        let is_ready = |file: &pollfd| {
            file.revents
                & (file.events
                    | match file.events {
                        POLLIN => POLLHUP | POLLERR,
                        POLLOUT => POLLERR,
                        _ => 0,
                    })
                != 0
        };
        while poll(&mut files, deadline)? && !files.iter().any(is_ready) {
            if files.iter().any(|file| file.revents & POLLNVAL != 0) {
                break;
            }
            // A hang-up always wakes `poll`, but is no answer in these lists.
            files.iter_mut().filter(|file| file.revents != 0).for_each(|file| file.fd = -1);
        }
        if files.iter().any(|file| file.revents & POLLNVAL != 0) {
            return Err(io::Error::from_raw_os_error(libc::EBADF).into());
        }
        Ok(Tuple::new([POLLIN, POLLOUT, POLLPRI].map(|events| {
            let ready = files.iter().zip(&objects).filter(|(file, _)| file.events == events && is_ready(file));
            ready.map(|(_, object)| object).collect::<Vec<_>>().into_obj()
        })))
    }

    /// An object that waits for the files registered with it.
    fn poll() -> Ref<Poll> {
        Ref::new(Poll::default())
    }
}

#[py_class("select.poll")]
#[derive(Default)]
struct Poll {
    /// For each descriptor, when it was first registered and the events it awaits.
    files: RefCell<HashMap<i32, (u64, u16)>>,
    registrations: Cell<u64>,
    waiting: Cell<bool>,
}

#[py_methods]
impl Poll {
    /// Await events on a file; by default, that it can be read or written.
    fn register(&self, fd: FileNo, eventmask: Option<&Obj>) -> PyResult<()> {
        let eventmask = eventmask.map_or(Ok(7), |mask| unsigned(mask, "unsigned short"))?;
        let turn = self.registrations.replace(self.registrations.get() + 1);
        self.files.borrow_mut().entry(fd.0).or_insert((turn, 0)).1 = eventmask;
        Ok(())
    }

    /// Change the events awaited on a registered file.
    fn modify(&self, fd: FileNo, eventmask: &Obj) -> PyResult<()> {
        let eventmask = unsigned(eventmask, "unsigned short")?;
        let known = self.files.borrow_mut().get_mut(&fd.0).map(|file| file.1 = eventmask);
        Ok(known.ok_or_else(|| io::Error::from_raw_os_error(libc::ENOENT))?)
    }

    /// Stop awaiting a file; KeyError if it is not registered.
    fn unregister(&self, fd: FileNo) -> PyResult<()> {
        let known = self.files.borrow_mut().remove(&fd.0);
        known.map(drop).ok_or_else(|| exc::KeyError.with(fd.0))
    }

    /// Wait for at most so many milliseconds, and return a list of (fd, events) pairs.
    fn poll(&self, #[arg(none)] timeout: Option<&Obj>) -> PyResult<Vec<(i32, u16)>> {
        let timeout = timeout.map_or(Ok(None), |timeout| parse_timeout(timeout, "an integer"))?;
        let deadline = check_milliseconds(timeout.map(|milliseconds| milliseconds / 1000))?;
        let mut registered: Vec<_> =
            self.files.borrow().iter().map(|(&fd, &(turn, events))| (turn, fd, events)).collect();
        registered.sort_unstable();
        let mut files: Vec<_> =
            registered.into_iter().map(|(_, fd, events)| pollfd { fd, events: events as i16, revents: 0 }).collect();
        if self.waiting.replace(true) {
            return Err(error!(RuntimeError, "concurrent poll() invocation"));
        }
        let outcome = poll(&mut files, deadline);
        self.waiting.set(false);
        outcome
            .map(|_| files.iter().filter(|file| file.revents != 0).map(|file| (file.fd, file.revents as u16)).collect())
    }
}

/// Waits for many files at once, in a time that does not grow with their number.
#[py_class("select.epoll")]
struct Epoll {
    fd: Cell<i32>,
}

impl Epoll {
    fn control(&self, operation: i32, fd: FileNo, events: i64) -> PyResult<()> {
        check(sys::epoll_ctl(
            self.fileno()?,
            operation,
            fd.0,
            &mut epoll_event { events: events as u32, u64: fd.0 as u64 },
        ))
        .map(drop)
    }
}

impl Drop for Epoll {
    fn drop(&mut self) {
        self.close();
    }
}

#[py_methods]
impl Epoll {
    fn __new__(
        _: &Type,
        #[arg(named, default = -1)] sizehint: i32,
        #[arg(default = 0)] flags: i32,
    ) -> PyResult<Ref<Self>> {
        if sizehint != -1 && sizehint <= 0 {
            return Err(value_error!("negative sizehint"));
        }
        if flags & !libc::EPOLL_CLOEXEC != 0 {
            return Err(error!(OSError, "invalid flags"));
        }
        Ok(Self::fromfd(Self::class(), check(sys::epoll_create1(libc::EPOLL_CLOEXEC))?))
    }

    fn __enter__(this: Ref<Self>) -> PyResult<Ref<Self>> {
        this.fileno().map(|_| this)
    }

    fn __exit__(&self, _details: &[Obj]) {
        self.close();
    }

    /// An epoll object that takes over a descriptor.
    #[py(classmethod)]
    fn fromfd(_: &Type, fd: i32) -> Ref<Self> {
        Ref::new(Self { fd: Cell::new(fd) })
    }

    /// Close the descriptor.
    fn close(&self) {
        if let fd @ 0.. = self.fd.replace(-1) {
            sys::close(fd);
        }
    }

    /// The descriptor.
    fn fileno(&self) -> PyResult<i32> {
        if self.closed() { Err(value_error!("I/O operation on closed epoll object")) } else { Ok(self.fd.get()) }
    }

    /// Await events on a file; by default, that it can be read or written.
    fn register(&self, #[arg(named)] fd: FileNo, #[arg(default = 7)] eventmask: i64) -> PyResult<()> {
        self.control(libc::EPOLL_CTL_ADD, fd, eventmask)
    }

    /// Change the events awaited on a registered file.
    fn modify(&self, #[arg(named)] fd: FileNo, eventmask: i64) -> PyResult<()> {
        self.control(libc::EPOLL_CTL_MOD, fd, eventmask)
    }

    /// Stop awaiting a file.
    fn unregister(&self, #[arg(named)] fd: FileNo) -> PyResult<()> {
        self.control(libc::EPOLL_CTL_DEL, fd, 0)
    }

    /// Wait for at most so many seconds, and return a list of (fd, events) pairs.
    fn poll(
        &self,
        #[arg(named, none)] timeout: Option<&Obj>,
        #[arg(default = -1)] maxevents: i32,
    ) -> PyResult<Vec<(i32, u32)>> {
        let fd = self.fileno()?;
        let deadline = check_milliseconds(timeout.map_or(Ok(None), |timeout| parse_timeout(timeout, "an integer"))?)?;
        let room = match maxevents {
            -1 => 1023,
            1.. => maxevents,
            _ => return Err(value_error!("maxevents must be greater than 0, got {maxevents}")),
        };
        let mut events = Vec::<epoll_event>::new();
        events.try_reserve_exact(room as usize)?;
        let count = blocking(|| {
            let milliseconds =
                deadline.left().map_or(-1, |left| left.as_nanos().div_ceil(1_000_000).min(i32::MAX as u128) as i32);
            // SAFETY: the vector has room for this many events.
            unsafe { libc::epoll_wait(fd, events.as_mut_ptr(), room, milliseconds) }
        })?;
        // SAFETY: the kernel wrote this many.
        unsafe { events.set_len(count as usize) };
        Ok(events.iter().map(|event| (event.u64 as i32, event.events)).collect())
    }

    /// Whether the descriptor has been closed.
    #[py(getter)]
    fn closed(&self) -> bool {
        self.fd.get() < 0
    }
}
