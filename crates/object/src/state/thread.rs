//! A thread's share of the interpreter's state.

use std::cell::{Cell, RefCell};
use std::ptr::null_mut;

use super::lock;
use super::poll::{self, stack_pointer};
use crate::memory::cell::Locked;
use crate::prelude::*;

/// Machine stack kept free below the last check, for native code that does not recurse.
const STACK_MARGIN: usize = 192 << 10;

#[derive(Default)]
#[repr(C)]
pub struct Thread {
    /// The innermost running frame, and the free part of the frame stack. The vm crate owns them.
    pub frame: Cell<*mut u8>,
    pub frames_top: Cell<*mut u8>,
    pub frames_end: Cell<*mut u8>,
    /// How many more frames may be entered before `RecursionError`.
    pub calls_left: Cell<isize>,
    /// The exception that `sys.exception()` returns.
    pub handled: Field<Option<Exc>>,
    /// Always null: with `handled`, it makes the last link of the chain that C code walks.
    _c_outer_handled: usize,
    stack_floor: usize,
    pub(super) stack_middle: usize,
    /// What `threading.get_ident()` returns.
    pub ident: Cell<u64>,
    /// An exception that another thread has asked this one to raise.
    pub interruption: Field<Option<Obj>>,
    pub(crate) reprs: RefCell<Vec<u64>>,
    pub(super) must_not_resume: Cell<bool>,
    extensions: super::interpreter::Extensions,
}

// SAFETY: it is written when the lock is taken, and read while it is held.
static CURRENT: Locked<Cell<*const Thread>> = unsafe { Locked::new(Cell::new(std::ptr::null())) };

/// Where the address of the running thread's state is kept.
pub fn current_address() -> *const *const Thread {
    CURRENT.as_ptr()
}

/// The state of the thread that holds the interpreter lock.
#[inline(always)]
pub fn thread() -> &'static Thread {
    // SAFETY: objects are used only inside `Thread::run`, which keeps its state alive and current.
    unsafe { &*CURRENT.get() }
}

/// The lowest address of this thread's machine stack.
fn stack_bottom() -> usize {
    // SAFETY: the attributes are initialised before they are read, and destroyed afterwards.
    unsafe {
        let (mut limit, here) = (std::mem::zeroed::<libc::rlimit>(), stack_pointer());
        if libc::gettid() == libc::getpid() && libc::getrlimit(libc::RLIMIT_STACK, &raw mut limit) == 0 {
            // For the first thread, the C library would parse the whole memory map. Arguments
            // and the environment, which lie above us, take at most a quarter of the limit.
            return here.saturating_sub((limit.rlim_cur as usize).min(1 << 30) / 4 * 3);
        }
        let (mut attributes, mut bottom, mut size) = (std::mem::zeroed(), null_mut(), 0);
        libc::pthread_getattr_np(libc::pthread_self(), &raw mut attributes);
        libc::pthread_attr_getstack(&raw const attributes, &raw mut bottom, &raw mut size);
        libc::pthread_attr_destroy(&raw mut attributes);
        bottom as usize
    }
}

impl Thread {
    /// Takes the interpreter lock, and runs `work` with new state for the calling thread.
    pub fn run<R>(work: impl FnOnce() -> R) -> R {
        let state = Self::for_caller();
        // SAFETY: the state stays in this frame until it has left.
        unsafe { state.join() };
        let result = work();
        state.leave();
        result
    }

    /// New state for the calling thread.
    pub fn for_caller() -> Self {
        // SAFETY: asking for the thread's identity has no requirements.
        let ident = Cell::new(unsafe { libc::pthread_self() } as u64);
        let stack_floor = stack_bottom() + STACK_MARGIN;
        Self { stack_floor, stack_middle: stack_floor.midpoint(stack_pointer()), ident, ..Self::default() }
    }

    /// Takes the interpreter lock, with this as the calling thread's state.
    ///
    /// # Safety
    /// The state must not move until `leave`.
    pub unsafe fn join(&self) {
        lock::acquire();
        lock::HOLD.set(lock::Hold::Held);
        self.make_current();
        super::interpreter::thread_started(self);
    }

    /// Drops the state of another thread, which has ended without leaving.
    pub fn discard(self: Box<Self>) {
        super::interpreter::thread_ended(&self);
    }

    /// Undoes `join`.
    pub fn leave(&self) {
        self.handled.set(None);
        self.extensions.clear();
        super::interpreter::thread_ended(self);
        lock::HOLD.set(lock::Hold::Unknown);
        lock::release();
    }

    pub(super) fn make_current(&self) {
        CURRENT.set(self);
        poll::rearm();
    }

    /// Raises `RecursionError` near the end of the machine stack. Native code that recurses calls it.
    #[inline(always)]
    pub fn check_stack(&self) -> PyResult<()> {
        #[cold]
        fn overflow() -> Exc {
            error!(RecursionError, "maximum recursion depth exceeded")
        }
        if stack_pointer() < self.stack_floor { Err(overflow()) } else { Ok(()) }
    }

    /// This thread's one value of a type, for a native module. It is dropped when the thread ends.
    pub fn state<T: Default + 'static>(&self) -> std::rc::Rc<T> {
        self.extensions.get()
    }
}
