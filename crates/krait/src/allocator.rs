//! mimalloc as the global allocator.

use std::alloc::{GlobalAlloc, Layout};

use libmimalloc_sys as mi;

/// Every block is aligned this well, so most requests can skip mimalloc's slower aligned path.
const NATURAL_ALIGNMENT: usize = 8;

pub struct Allocator;

// SAFETY: mimalloc returns null or a block of the size and alignment asked for, and frees any of its blocks.
unsafe impl GlobalAlloc for Allocator {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let (size, align) = (layout.size(), layout.align());
        // SAFETY: any size and any power of two are valid.
        unsafe { if align <= NATURAL_ALIGNMENT { mi::mi_malloc(size) } else { mi::mi_malloc_aligned(size, align) } }
            .cast()
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as above.
        unsafe { mi::mi_zalloc_aligned(layout.size(), layout.align()) }.cast()
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, _: Layout) {
        // SAFETY: the caller passes one of our blocks.
        unsafe { mi::mi_free(block.cast()) }
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller passes one of our blocks, with its alignment.
        unsafe { mi::mi_realloc_aligned(block.cast(), size, layout.align()) }.cast()
    }
}
