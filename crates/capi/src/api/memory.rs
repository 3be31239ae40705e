//! Memory for C code. All of it is the C library's, since extensions mix the three families of functions.

use crate::prelude::*;

type Block = *mut c_void;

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
        fn $malloc(size: usize) -> Block { libc::malloc(size.max(1)) }
        fn $calloc(count: usize, size: usize) -> Block { libc::calloc(count.max(1), size.max(1)) }
        fn $realloc(block: Block, size: usize) -> Block { libc::realloc(block, size.max(1)) }
        fn $free(block: Block) { libc::free(block) }
    )*}};
}

allocators! {
    PyMem_RawMalloc PyMem_RawCalloc PyMem_RawRealloc PyMem_RawFree,
    PyMem_Malloc PyMem_Calloc PyMem_Realloc PyMem_Free,
    PyObject_Malloc PyObject_Calloc PyObject_Realloc PyObject_Free
}

/// What the two functions for `tracemalloc` return: it does not trace the memory of extensions.
const NOT_TRACING: c_int = -2;

api! {
    fn PyTraceMalloc_Track(_domain: u32, _block: usize, _size: usize) -> c_int { NOT_TRACING }
    fn PyTraceMalloc_Untrack(_domain: u32, _block: usize) -> c_int { NOT_TRACING }
}
