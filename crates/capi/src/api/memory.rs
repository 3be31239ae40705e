//! Memory for C code.
//!
//! Invariant: a block is aligned to 16 bytes, and comes from the runtime's own allocator, since compiled code resizes
//! the storage of lists and arrays by itself. Only the raw functions use the C library's.
//! Once the API is in use, that allocator knows a block by its address, and needs no size to free it.

use std::alloc::{self, Layout};

use libmimalloc_sys as mi;

use crate::prelude::*;

type Block = *mut c_void;

/// The allocator aligns a block whose size is a multiple of 16.
fn layout_for(size: usize) -> Option<Layout> {
    Layout::from_size_align(size.max(1).checked_next_multiple_of(16)?, 8).ok()
}

/// An empty list has a dangling pointer where CPython has null.
fn is_nothing(block: Block) -> bool {
    block.addr() <= align_of::<Obj>()
}

unsafe fn allocate(size: usize, obtain: unsafe fn(Layout) -> *mut u8) -> Block {
    layout_for(size).map_or(null_mut(), |layout| obtain(layout).cast())
}

unsafe fn reallocate(block: Block, size: usize) -> Block {
    if is_nothing(block) {
        return allocate(size, alloc::alloc);
    }
    let usable =
        if mi::mi_is_in_heap_region(block) { mi::mi_usable_size(block) } else { libc::malloc_usable_size(block) };
    let old = Layout::from_size_align_unchecked(usable, 8);
    layout_for(size).map_or(null_mut(), |new| alloc::realloc(block.cast(), old, new.size()).cast())
}

unsafe fn free(block: Block) {
    if !is_nothing(block) {
        alloc::dealloc(block.cast(), Layout::new::<usize>());
    }
}

/// A copy that ends in a zero, for `PyMem_Free`.
pub unsafe fn copy_to_c<T: Copy>(items: &[T]) -> PyResult<*mut T> {
    let copy = PyMem_Calloc(items.len() + 1, size_of::<T>()).cast::<T>();
    if copy.is_null() {
        return Err(memory_error());
    }
    copy.copy_from_nonoverlapping(items.as_ptr(), items.len());
    Ok(copy)
}

macro_rules! allocators {
    ($($malloc:ident $calloc:ident $realloc:ident $free:ident),*) => { api! {$(
        fn $malloc(size: usize) -> Block { allocate(size, alloc::alloc) }
        fn $calloc(count: usize, size: usize) -> Block { allocate(count.saturating_mul(size), alloc::alloc_zeroed) }
        fn $realloc(block: Block, size: usize) -> Block { reallocate(block, size) }
        fn $free(block: Block) { free(block) }
    )*}};
}

allocators! {
    PyMem_Malloc PyMem_Calloc PyMem_Realloc PyMem_Free,
    PyObject_Malloc PyObject_Calloc PyObject_Realloc PyObject_Free
}

/// What the two functions for `tracemalloc` return: it does not trace raw memory.
const NOT_TRACING: c_int = -2;

api! {
    fn PyMem_RawMalloc(size: usize) -> Block { libc::malloc(size.max(1)) }
    fn PyMem_RawCalloc(count: usize, size: usize) -> Block { libc::calloc(count.max(1), size.max(1)) }
    fn PyMem_RawRealloc(block: Block, size: usize) -> Block { libc::realloc(block, size.max(1)) }
    fn PyMem_RawFree(block: Block) { libc::free(block) }
    fn PyTraceMalloc_Track(_domain: u32, _block: usize, _size: usize) -> c_int { NOT_TRACING }
    fn PyTraceMalloc_Untrack(_domain: u32, _block: usize) -> c_int { NOT_TRACING }
}
