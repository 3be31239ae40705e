//! Allocates blocks and objects.
//!
//! Invariant: every block comes from the global allocator with an alignment of 8 and a size that
//! is a multiple of 8, so a `Vec` of words can adopt one. Small freed blocks wait in short lists.

use std::alloc::Layout;
use std::cell::Cell;
use std::ptr::null_mut;

use super::cell::Locked;
use super::tracking;
use crate::class::attributes::Attributes;
use crate::class::{Payload, Type, flags};
use crate::state::poll;
use crate::value::Header;
use crate::{PyResult, Ref, type_error};

const LARGEST_CACHED: usize = 512;
const BLOCKS_PER_LIST: usize = if super::checked::ENABLED { 0 } else { 100 };

struct FreeList {
    first: Cell<*mut u8>,
    length: Cell<usize>,
}

// SAFETY: only object allocation, which needs the lock, touches it.
static FREE_LISTS: Locked<[FreeList; LARGEST_CACHED / 8 + 1]> =
    unsafe { Locked::new([const { FreeList { first: Cell::new(null_mut()), length: Cell::new(0) } }; _]) };

/// A cached block, if there is one. `size` is a non-zero multiple of 8.
#[inline(always)]
pub fn cached_block(size: usize) -> Option<*mut u8> {
    let list = FREE_LISTS.get(size / 8)?;
    let block = list.first.get();
    if block.is_null() {
        return None;
    }
    // SAFETY: a cached block's first word links to the next.
    list.first.set(unsafe { block.cast::<*mut u8>().read() });
    list.length.set(list.length.get() - 1);
    Some(block)
}

#[inline(never)]
fn fresh_block(size: usize) -> Option<*mut u8> {
    // SAFETY: the size is not zero.
    let block = unsafe { std::alloc::alloc(Layout::from_size_align(size.max(8), 8).ok()?) };
    (!block.is_null()).then_some(block)
}

/// A block whose size the program chose.
#[inline(always)]
pub fn try_block(size: usize) -> PyResult<*mut u8> {
    cached_block(size).or_else(|| fresh_block(size)).ok_or_else(crate::memory_error)
}

/// Raises `MemoryError` if `size` more bytes cannot be had, or if memory has run out since the last poll.
///
/// Call it before a large copy that could not fail gracefully, and in a native loop that keeps what it makes.
#[inline(always)]
pub fn ensure_room(size: usize) -> PyResult<()> {
    /// Smaller allocations can draw on the allocator's reserve.
    const UNCHECKED: usize = 4 << 20;
    #[cold]
    #[inline(never)]
    fn probe(size: usize) -> PyResult<()> {
        if size > UNCHECKED {
            let mut trial = Vec::<u8>::new();
            trial.try_reserve_exact(size)?;
            std::hint::black_box(&trial);
        }
        if poll::take(poll::Request::MemoryError) { Err(crate::memory_error()) } else { Ok(()) }
    }
    if size > UNCHECKED || poll::is_due() { probe(size) } else { Ok(()) }
}

/// A block no larger than data that is already in memory.
#[inline(always)]
pub fn block(size: usize) -> *mut u8 {
    #[inline(never)]
    fn fresh_or_abort(size: usize) -> *mut u8 {
        fresh_block(size).unwrap_or_else(|| std::alloc::handle_alloc_error(Layout::new::<Header>()))
    }
    cached_block(size).unwrap_or_else(|| fresh_or_abort(size))
}

/// # Safety
/// The block must have been allocated with this size, and is not used again.
#[inline(always)]
pub unsafe fn free_block(block: *mut u8, size: usize) {
    // SAFETY: the block is ours, and has the layout of the invariant.
    unsafe {
        if can_keep(size) {
            keep_block(block, size)
        } else {
            std::alloc::dealloc(block, Layout::from_size_align_unchecked(size, 8))
        }
    }
}

/// # Safety
/// As for `free_block`, and `can_keep` must hold.
#[inline(always)]
pub unsafe fn keep_block(block: *mut u8, size: usize) {
    // SAFETY: there is a list for this size, and the block is at least a word long.
    unsafe {
        let list = FREE_LISTS.get_unchecked(size / 8);
        block.cast::<*mut u8>().write(list.first.replace(block));
        list.length.set(list.length.get() + 1);
    }
}

/// Whether `free_block` can keep a block of this size, and so makes no call.
#[inline(always)]
pub fn can_keep(size: usize) -> bool {
    FREE_LISTS.get(size / 8).is_some_and(|list| list.length.get() != BLOCKS_PER_LIST)
}

/// Empties the lists. While they are suspended, every block comes from the global allocator and goes back to it.
pub fn suspend_lists(suspended: bool) {
    for (index, list) in FREE_LISTS.iter().enumerate() {
        while let Some(block) = cached_block(index * 8) {
            // SAFETY: a cached block has the layout of the invariant, with its list's size.
            unsafe { std::alloc::dealloc(block, Layout::from_size_align_unchecked(index * 8, 8)) };
        }
        list.length.set(if suspended { BLOCKS_PER_LIST } else { 0 });
    }
}

/// The bytes before the header, for a class with these flags.
#[inline(always)]
pub const fn prefix_size(class_flags: u64) -> usize {
    if class_flags & flags::HAS_DICT != 0 {
        size_of::<Attributes>() + size_of::<tracking::Mark>()
    } else if class_flags & flags::COLLECTABLE != 0 {
        size_of::<tracking::Mark>()
    } else {
        0
    }
}

/// The bytes from the header to the end of a `T`.
#[inline(always)]
pub const fn object_size<T>() -> usize {
    size_of::<Header>() + size_of::<T>().next_multiple_of(8)
}

/// Writes the prefix and header of an untracked instance of `T`'s own class into a block.
///
/// # Safety
/// The block must have room for them. The caller writes the payload before any other use.
#[inline(always)]
pub unsafe fn start_object<T: Payload>(block: *mut u8) -> *mut Header {
    // SAFETY: the caller's promise.
    unsafe {
        let object = block.add(prefix_size(T::FLAGS)).cast::<Header>();
        object.write(Header {
            count: Cell::new(1),
            immortal: Cell::new(0),
            class: Cell::new(T::static_type().address()),
        });
        if T::FLAGS & flags::COLLECTABLE != 0 {
            tracking::start_untracked(object);
        }
        if T::FLAGS & flags::HAS_DICT != 0 {
            Attributes::start(object, null_mut(), 0);
        }
        object
    }
}

/// Allocates a tracked instance of any class, with `tail` more bytes and its members unset.
///
/// # Safety
/// The caller writes the payload before any other use, and `tail` is what the payload will report.
#[inline]
pub unsafe fn start_instance(class: &Type, tail: usize) -> PyResult<*mut Header> {
    let (class_flags, size, state) = (class.flags(), class.basic_size(), class.state());
    if class_flags & flags::FOREIGN != 0 {
        // SAFETY: the caller makes the same promises.
        return unsafe { (crate::class::foreign::hooks().allocate)(class, tail) };
    }
    let (prefix, inline) = (prefix_size(class_flags), usize::from(state.inline_attributes.get()));
    // SAFETY: every write lies within the block, whose parts are laid out as `memory` describes.
    unsafe {
        let object = try_block(prefix + size + tail + inline * 8)?.add(prefix).cast::<Header>();
        object.write(Header {
            count: Cell::new(1),
            immortal: Cell::new(0),
            class: Cell::new(class.to_ref().into_obj().into_word().pointer()),
        });
        for offset in (state.members_start..size).step_by(8) {
            // Volatile, so that a few stores do not become a call to `memset`.
            object.byte_add(offset).cast::<usize>().write_volatile(0);
        }
        if class_flags & flags::HAS_DICT != 0 {
            Attributes::start(object, object.byte_add(size).cast(), inline as u16);
        }
        if prefix != 0 {
            tracking::start_tracked(object);
        }
        Ok(object)
    }
}

/// Checks that instances of `class` have exactly the payload of `T`.
#[inline]
pub fn check_layout<T: Payload>(class: &Type) -> PyResult<()> {
    #[cold]
    fn refuse(own: &Type, class: &Type) -> crate::Exc {
        let (own, layout, class) = (own.name(), class.layout_owner().name(), class.name());
        type_error!("{own}.__new__({class}) is not safe, use {layout}.__new__()")
    }
    if class.layout_owner().is(T::class().layout_owner()) { Ok(()) } else { Err(refuse(T::class(), class)) }
}

impl<T: Payload> Ref<T> {
    /// A new instance of `T`'s own class.
    #[inline(always)]
    pub fn new(payload: T) -> Self {
        const { assert!(align_of::<T>() <= 8) };
        T::class();
        // SAFETY: the block has room for prefix, header and payload, and all three are written.
        unsafe {
            let object = start_object::<T>(block(prefix_size(T::FLAGS) + object_size::<T>()));
            object.add(1).cast::<T>().write(payload);
            if T::FLAGS & flags::COLLECTABLE != 0 {
                tracking::start_tracked(object);
            }
            Self::from_pointer(object)
        }
    }

    /// A new instance of `class`, which is `T`'s class or a subclass: what `__new__` returns.
    #[inline]
    pub fn new_of(class: &Type, payload: T) -> PyResult<Self> {
        check_layout::<T>(class)?;
        // SAFETY: the class's payload is a `T`, which is written at once.
        unsafe {
            let object = start_instance(class, 0)?;
            object.add(1).cast::<T>().write(payload);
            Ok(Self::from_pointer(object))
        }
    }
}
