//! Requests that the running thread answers at its next call or back edge.
//!
//! A poll is one comparison, of the stack pointer with a mark. A request raises the mark above
//! every address. Otherwise it lies half-way down the machine stack, which lets the interpreter
//! unwind whatever its handlers have left there.

use std::sync::atomic::{AtomicU32, AtomicUsize, Ordering};

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Request {
    Collect = 1,
    Signal = 2,
    SwitchThread = 4,
    MemoryError = 8,
    /// The running thread may have an `interruption`.
    Interruption = 16,
    /// C code has left a function for the main thread to call.
    PendingCall = 32,
}

static REQUESTS: AtomicU32 = AtomicU32::new(0);
static MARK: AtomicUsize = AtomicUsize::new(0);

#[inline(always)]
pub(super) fn stack_pointer() -> usize {
    let pointer: usize;
    // SAFETY: this only reads a register. The address of a local would do, but would keep the
    // caller from ending in a jump.
    unsafe {
        #[cfg(target_arch = "x86_64")]
        std::arch::asm!("mov {}, rsp", out(reg) pointer, options(nomem, nostack, preserves_flags, pure));
        #[cfg(target_arch = "aarch64")]
        std::arch::asm!("mov {}, sp", out(reg) pointer, options(nomem, nostack, preserves_flags, pure));
    }
    pointer
}

/// Safe in a signal handler.
pub fn request(request: Request) {
    REQUESTS.fetch_or(request as u32, Ordering::SeqCst);
    MARK.store(usize::MAX, Ordering::SeqCst);
}

/// Whether there may be a request.
#[inline(always)]
pub fn is_due() -> bool {
    stack_pointer() < MARK.load(Ordering::Relaxed)
}

/// Lowers the mark for the running thread, unless a request is still waiting.
pub fn rearm() {
    MARK.store(super::thread().stack_middle, Ordering::SeqCst);
    if REQUESTS.load(Ordering::SeqCst) != 0 {
        MARK.store(usize::MAX, Ordering::SeqCst);
    }
}

/// Clears a request, and says whether it had been made.
#[inline]
pub fn take(request: Request) -> bool {
    let bit = request as u32;
    REQUESTS.load(Ordering::Relaxed) & bit != 0 && REQUESTS.fetch_and(!bit, Ordering::SeqCst) & bit != 0
}

/// What a poll compares the stack pointer with.
pub fn mark_address() -> *const usize {
    MARK.as_ptr()
}

pub fn any_request() -> bool {
    REQUESTS.load(Ordering::Relaxed) != 0
}
