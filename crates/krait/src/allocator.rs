//! The global allocator: mimalloc for small blocks, and the system's for large ones.
//!
//! The system's joins freed neighbours, gives memory back, and grows a huge block without copying it.
//! Invariant: a block's size says whose it is, until C code has run: that may shorten an object in place.

use std::alloc::{GlobalAlloc, Layout, System};

use krait::reserve::{LARGE, retry};
use krait_mod_runtime::tracemalloc;
use libmimalloc_sys as mi;

/// Every block is aligned this well, so most requests can skip mimalloc's slower aligned path.
const NATURAL_ALIGNMENT: usize = 8;

pub struct Allocator;

#[inline(always)]
fn is_from_system(block: *mut u8, layout: Layout) -> bool {
    // SAFETY: mimalloc can be asked about any address.
    if krait_capi::is_in_use() { unsafe { !mi::mi_is_in_heap_region(block.cast()) } } else { layout.size() >= LARGE }
}

/// Repeats an allocation that fails with the reserve's help, and tells `tracemalloc`.
#[inline(always)]
fn obtain(size: usize, allocate: impl Fn() -> *mut u8 + Copy) -> *mut u8 {
    #[cold]
    #[inline(never)]
    fn attend(block: *mut u8, size: usize, allocate: impl Fn() -> *mut u8) -> *mut u8 {
        let block = if block.is_null() { retry(size, &allocate) } else { block };
        if tracemalloc::is_tracing() {
            tracemalloc::allocated(block, size);
        }
        block
    }
    let block = allocate();
    if block.is_null() || tracemalloc::is_tracing() { attend(block, size, allocate) } else { block }
}

// SAFETY: each allocator returns null or a block of the size and alignment asked for, and gets its own blocks back.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: the caller's promise.
        obtain(size, move || unsafe {
            match size {
                LARGE.. => System.alloc(layout),
                _ if align <= NATURAL_ALIGNMENT => mi::mi_malloc(size).cast(),
                _ => mi::mi_malloc_aligned(size, align).cast(),
            }
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        obtain(layout.size(), move || unsafe {
            match layout.size() {
                LARGE.. => System.alloc_zeroed(layout),
                size => mi::mi_zalloc_aligned(size, layout.align()).cast(),
            }
        })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        #[cold]
        #[inline(never)]
        unsafe fn free_unusual(block: *mut u8, layout: Layout) {
            if tracemalloc::is_tracing() {
                tracemalloc::freed(block);
            }
            // SAFETY: by the invariant.
            unsafe {
                if is_from_system(block, layout) { System.dealloc(block, layout) } else { mi::mi_free(block.cast()) }
            }
        }
        // SAFETY: the caller passes one of our blocks, with its layout.
        unsafe {
            if layout.size() >= LARGE || tracemalloc::is_tracing() || krait_capi::is_in_use() {
                free_unusual(block, layout)
            } else {
                mi::mi_free(block.cast())
            }
        }
    }

    #[inline(never)]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes one of our blocks, with its layout; a failure leaves it as it was.
        unsafe {
            match (is_from_system(block, layout), size >= LARGE, tracemalloc::is_tracing()) {
                (true, true, false) => obtain(size, move || System.realloc(block, layout, size)),
                (false, false, false) => {
                    obtain(size, move || mi::mi_realloc_aligned(block.cast(), size, layout.align()).cast())
                }
                _ => {
                    let moved = self.alloc(Layout::from_size_align_unchecked(size, layout.align()));
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(layout.size()));
                        self.dealloc(block, layout);
                    }
                    moved
                }
            }
        }
    }
}
