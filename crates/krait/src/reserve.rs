//! Memory that is set aside, so that running out of it is a `MemoryError` and not the end of the process.
//!
//! Most allocations cannot fail gracefully where they are made. When one fails, the allocator gives back part of the
//! reserve and tries again, and the next poll raises the error.
//!
//! Invariant: the reserve is never written, so it takes address space and no memory.

use std::alloc::{Layout, alloc, dealloc};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use krait_object::prelude::*;
use krait_object::state::poll::{self, Request};

const PART: Layout = Layout::new::<[u64; 2 << 20]>();

static PARTS: [AtomicPtr<u8>; 4] = [const { AtomicPtr::new(null_mut()) }; _];

thread_local! {
    /// Keeps a refill from drawing on the reserve itself.
    static IS_REFILLING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(crate) fn refill() {
    for part in PARTS.iter().filter(|part| part.load(Ordering::Relaxed).is_null()) {
        IS_REFILLING.set(true);
        // SAFETY: the size is not zero.
        part.store(unsafe { alloc(PART) }, Ordering::Relaxed);
        IS_REFILLING.set(false);
    }
}

/// Repeats an allocation of `size` bytes that has failed, with the reserve's help. It gives null if that is no use.
#[cold]
pub fn retry(size: usize, allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    if size > PART.size() || IS_REFILLING.get() {
        return null_mut();
    }
    let released = PARTS.iter().map(|part| part.swap(null_mut(), Ordering::Relaxed)).filter(|part| !part.is_null());
    let attempt = |part| {
        // SAFETY: `refill` allocated it with this layout, and the swap made it ours alone.
        unsafe { dealloc(part, PART) };
        Some(allocate()).filter(|block| !block.is_null())
    };
    released.filter_map(attempt).next().inspect(|_| poll::request(Request::MemoryError)).unwrap_or(null_mut())
}

/// Raises `MemoryError` if the reserve has been drawn on since the last poll, and otherwise tries to restore it.
pub(crate) fn check() -> PyResult<()> {
    if poll::take(Request::MemoryError) {
        return Err(memory_error());
    }
    refill();
    Ok(())
}
