//! Memory that is set aside, so that running out of it is a `MemoryError` and not the end of the process.
//!
//! Most allocations cannot fail gracefully where they are made. When one fails, the allocator gives back part of the
//! reserve and tries again, and the next poll raises the error.
//!
//! Invariant: the reserve is never written, so it takes address space and no memory.

use std::alloc::{Layout, alloc, dealloc};
use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use krait_object::prelude::*;
use krait_object::state::poll::{self, Request};

/// Nearly one of mimalloc's 32 MiB chunks, which serves blocks of other sizes only once it is wholly free.
const PART: Layout = Layout::new::<[u64; (4 << 20) - (16 << 10)]>();

static PARTS: [AtomicPtr<u8>; 3] = [const { AtomicPtr::new(null_mut()) }; _];

/// Address space for the allocator's own tables, which it maps apart from its chunks, and for the machine stack.
static HEADROOM: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
const HEADROOM_SIZE: usize = 8 << 20;

thread_local! {
    /// Keeps a refill from drawing on the reserve itself.
    static IS_REFILLING: std::cell::Cell<bool> = const { std::cell::Cell::new(false) };
}

pub(crate) fn refill() {
    // The checked build writes to every block.
    if cfg!(feature = "checked") {
        return;
    }
    if HEADROOM.load(Ordering::Relaxed).is_null() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: this asks for a new mapping. It is writable so that a limit on data counts it too.
        let start = unsafe { libc::mmap(null_mut(), HEADROOM_SIZE, libc::PROT_WRITE, flags, -1, 0) };
        HEADROOM.store(if start == libc::MAP_FAILED { null_mut() } else { start }, Ordering::Relaxed);
    }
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
    if IS_REFILLING.get() {
        return null_mut();
    }
    let block = (size <= PART.size()).then(|| draw_on_reserve(allocate)).flatten();
    match block {
        Some(_) => poll::request(Request::MemoryError),
        // The caller raises the error itself, and one is enough.
        None => _ = poll::take(Request::MemoryError),
    }
    block.unwrap_or(null_mut())
}

fn draw_on_reserve(allocate: &dyn Fn() -> *mut u8) -> Option<*mut u8> {
    let headroom = HEADROOM.swap(null_mut(), Ordering::Relaxed);
    if !headroom.is_null() {
        // SAFETY: `refill` mapped it, and the swap made it ours alone.
        unsafe { libc::munmap(headroom, HEADROOM_SIZE) };
    }
    let mut released = PARTS.iter().map(|part| part.swap(null_mut(), Ordering::Relaxed)).filter(|part| !part.is_null());
    let attempt = |part| {
        // SAFETY: `refill` allocated it with this layout, and the swap made it ours alone.
        unsafe { dealloc(part, PART) };
        Some(allocate()).filter(|block| !block.is_null())
    };
    released.find_map(attempt)
}

/// Raises `MemoryError` if the reserve has been drawn on since the last poll, and otherwise tries to restore it.
pub(crate) fn check() -> PyResult<()> {
    if poll::take(Request::MemoryError) {
        return Err(memory_error());
    }
    refill();
    Ok(())
}
