//! Memory for C code.
//!
//! Invariant: every block is aligned to 16 bytes, and none is asked for with a size of zero.

use libmimalloc_sys as mi;

use crate::prelude::*;

type Block = *mut c_void;

/// The allocator aligns a block whose size is a multiple of 16. A size that is too large stays so.
fn rounded(size: usize) -> usize {
    size.max(1).saturating_add(15) & !15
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
        fn $malloc(size: usize) -> Block { mi::mi_malloc(rounded(size)) }
        fn $calloc(count: usize, size: usize) -> Block { mi::mi_zalloc(rounded(count.saturating_mul(size))) }
        fn $realloc(block: Block, size: usize) -> Block { mi::mi_realloc(block, rounded(size)) }
        fn $free(block: Block) { mi::mi_free(block) }
    )*}};
}

allocators!(PyMem_Malloc PyMem_Calloc PyMem_Realloc PyMem_Free, PyObject_Malloc PyObject_Calloc PyObject_Realloc PyObject_Free);

/// What the two functions for `tracemalloc` return: it does not trace the memory of extensions.
const NOT_TRACING: c_int = -2;

// Some extensions pass these blocks to the C library's `free`.
api! {
    fn PyMem_RawMalloc(size: usize) -> Block { libc::malloc(size.max(1)) }
    fn PyMem_RawCalloc(count: usize, size: usize) -> Block { libc::calloc(count.max(1), size.max(1)) }
    fn PyMem_RawRealloc(block: Block, size: usize) -> Block { libc::realloc(block, size.max(1)) }
    fn PyMem_RawFree(block: Block) { libc::free(block) }
    fn PyTraceMalloc_Track(_domain: u32, _block: usize, _size: usize) -> c_int { NOT_TRACING }
    fn PyTraceMalloc_Untrack(_domain: u32, _block: usize) -> c_int { NOT_TRACING }
}
