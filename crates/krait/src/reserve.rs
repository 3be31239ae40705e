//! Memory that is set aside, so that running out of it is a `MemoryError` and not the end of the process.
//!
//! Most allocations cannot fail gracefully where they are made. When one fails, the allocator gives back part of the
//! reserve and tries again, and the next poll raises the error.
//!
//! Invariant: the reserve is never written, so it takes address space and no memory.

use std::ffi::c_void;
use std::ptr::null_mut;
use std::sync::atomic::{AtomicPtr, Ordering};

use krait_object::prelude::*;
use krait_object::state::poll::{self, Request};
use libmimalloc_sys as mi;

/// Blocks of this size and more come from the system's allocator.
pub const LARGE: usize = 10 << 10;

/// Nearly one of mimalloc's 32 MiB chunks, which serves blocks of other sizes only once it is wholly free.
const PART_SIZE: usize = (32 << 20) - (128 << 10);
/// For small blocks.
static PARTS: [AtomicPtr<c_void>; 2] = [const { AtomicPtr::new(null_mut()) }; _];

/// Address space for large blocks, for mimalloc's own tables, and for the machine stack.
static HEADROOM: AtomicPtr<c_void> = AtomicPtr::new(null_mut());
const HEADROOM_SIZE: usize = 40 << 20;

/// Comes before the first allocation. mimalloc then takes address space in steps that leave the system's allocator its share.
pub fn share_address_space() {
    unsafe extern "C" {
        safe fn mi_option_set(option: libc::c_int, value: libc::c_long);
    }
    /// In KiB. The number is that of the version which Cargo.toml pins.
    const ARENA_RESERVE: libc::c_int = 23;
    mi_option_set(ARENA_RESERVE, 128 << 10);
}

pub(crate) fn refill() {
    if HEADROOM.load(Ordering::Relaxed).is_null() {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: this asks for a new mapping. It is writable so that a limit on data counts it too.
        let start = unsafe { libc::mmap(null_mut(), HEADROOM_SIZE, libc::PROT_WRITE, flags, -1, 0) };
        HEADROOM.store(if start == libc::MAP_FAILED { null_mut() } else { start }, Ordering::Relaxed);
    }
    for part in PARTS.iter().filter(|part| part.load(Ordering::Relaxed).is_null()) {
        // SAFETY: any size is valid.
        part.store(unsafe { mi::mi_malloc(PART_SIZE) }, Ordering::Relaxed);
    }
}

/// Repeats an allocation of `size` bytes that has failed, with the reserve's help. It gives null if that is no use.
#[cold]
pub fn retry(size: usize, allocate: &dyn Fn() -> *mut u8) -> *mut u8 {
    let block = (size <= PART_SIZE).then(|| draw_on_reserve(size, allocate)).flatten();
    match block {
        Some(_) => poll::request(Request::MemoryError),
        // The caller raises the error itself, and one is enough.
        None => _ = poll::take(Request::MemoryError),
    }
    block.unwrap_or(null_mut())
}

fn draw_on_reserve(size: usize, allocate: &dyn Fn() -> *mut u8) -> Option<*mut u8> {
    let headroom = HEADROOM.swap(null_mut(), Ordering::Relaxed);
    if !headroom.is_null() {
        // SAFETY: `refill` mapped it, and the swap made it ours alone.
        unsafe { libc::munmap(headroom, HEADROOM_SIZE) };
    }
    let attempt = || Some(allocate()).filter(|block| !block.is_null());
    if size >= LARGE {
        return attempt();
    }
    PARTS.iter().map(|part| part.swap(null_mut(), Ordering::Relaxed)).filter(|part| !part.is_null()).find_map(|part| {
        // SAFETY: `refill` allocated it, and the swap made it ours alone.
        unsafe { mi::mi_free(part) };
        attempt()
    })
}

/// Raises `MemoryError` if the reserve has been drawn on since the last poll, and otherwise tries to restore it.
pub(crate) fn check() -> PyResult<()> {
    if poll::take(Request::MemoryError) {
        return Err(memory_error());
    }
    refill();
    Ok(())
}
