//! What the `checked` feature adds: a collection at every chance, and a stop at any use of a freed object.
//!
//! No freed block is cached, so each goes back to the global allocator, which must fill it with `POISON`.

use crate::value::Word;

pub const ENABLED: bool = cfg!(feature = "checked");

/// The byte that fills freed memory.
pub const POISON: u8 = 0xdd;

/// # Safety
/// The word must point at an object, or at memory that the allocator has poisoned and not yet reused.
#[inline(always)]
pub unsafe fn assert_alive(object: Word) {
    // SAFETY: the caller's promise.
    if ENABLED && unsafe { object.pointer().cast::<[u8; 8]>().add(1).read() } == [POISON; 8] {
        panic!("the object at {:#x} was over-released: it is in use after it was freed", object.0);
    }
}
