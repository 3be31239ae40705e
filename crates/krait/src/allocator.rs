//! mimalloc as the global allocator.

use std::alloc::{GlobalAlloc, Layout};
use std::ffi::c_void;

use libmimalloc_sys as mi;

/// Every block is aligned this well, so most requests can skip mimalloc's slower aligned path.
const NATURAL_ALIGNMENT: usize = 8;

pub struct Allocator;

#[inline(always)]
fn with_reserve(size: usize, allocate: impl Fn() -> *mut c_void + Copy) -> *mut u8 {
    let block = allocate();
    if block.is_null() { krait::reserve::retry(size, &move || allocate().cast()) } else { block.cast() }
}

// SAFETY: mimalloc returns null or a block of the size and alignment asked for, and frees any of its blocks.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: any size and any power of two are valid.
        with_reserve(size, move || unsafe {
            if align <= NATURAL_ALIGNMENT { mi::mi_malloc(size) } else { mi::mi_malloc_aligned(size, align) }
        })
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        with_reserve(layout.size(), move || unsafe { mi::mi_zalloc_aligned(layout.size(), layout.align()) })
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller passes one of our blocks.
        unsafe { mi::mi_free(block.cast()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes one of our blocks, with its alignment; a failure leaves it as it was.
        with_reserve(size, move || unsafe { mi::mi_realloc_aligned(block.cast(), size, layout.align()) })
    }
}
