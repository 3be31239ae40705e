//! Requests that the running thread answers at its next call or back edge.

use std::sync::atomic::{AtomicU32, Ordering};

#[derive(Clone, Copy)]
#[repr(u32)]
pub enum Request {
    Collect = 1,
    Signal = 2,
    SwitchThread = 4,
}

static REQUESTS: AtomicU32 = AtomicU32::new(0);

/// Safe in a signal handler.
pub fn request(request: Request) {
    REQUESTS.fetch_or(request as u32, Ordering::SeqCst);
}

#[inline(always)]
pub fn any_request() -> bool {
    REQUESTS.load(Ordering::Relaxed) != 0
}

/// Clears a request, and says whether it had been made.
#[inline]
pub fn take(request: Request) -> bool {
    let bit = request as u32;
    REQUESTS.load(Ordering::Relaxed) & bit != 0 && REQUESTS.fetch_and(!bit, Ordering::SeqCst) & bit != 0
}
