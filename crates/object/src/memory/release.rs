//! Destroys an object whose count has reached zero.
//!
//! Invariant: destruction nests at most `DEEPEST` levels; deeper objects, and those that would run
//! Python code during a borrow, are postponed until the outermost release or borrow ends.

use std::cell::{Cell, RefCell};

use super::alloc::{free_block, object_size, prefix_size};
use super::cell::{Locked, NoPython};
use super::tracking::{self, FINALIZED, WEAKLY_REFERENCED, mark};
use super::weak;
use crate::class::attributes::Attributes;
use crate::class::{Payload, flags};
use crate::value::{Header, Word};
use crate::{Obj, interpreter};

const DEEPEST: u32 = 60;

struct Releases {
    depth: Cell<u32>,
    any_postponed: Cell<bool>,
    postponed: RefCell<Vec<*mut Header>>,
}

// SAFETY: only dropping handles, which needs the lock, touches it.
static RELEASES: Locked<Releases> = unsafe {
    Locked::new(Releases { depth: Cell::new(0), any_postponed: Cell::new(false), postponed: RefCell::new(Vec::new()) })
};

/// # Safety
/// The object's count must just have reached zero.
#[inline(never)]
pub unsafe fn destroy(object: *mut Header) {
    // SAFETY: the object is still allocated, and its class knows how to free it.
    unsafe {
        if (*object).immortal.get() != 0 {
            return (*object).count.set(Header::IMMORTAL_COUNT);
        }
        (*object).class().dealloc()(object);
    }
}

/// Leaves an object to be destroyed once the outermost release or borrow ends.
///
/// # Safety
/// The object's count must be zero.
#[cold]
pub unsafe fn postpone(object: *mut Header) {
    // SAFETY: the caller passes a collectable object that is being destroyed.
    unsafe {
        if (*object).class().has(flags::COLLECTABLE) {
            tracking::untrack(object)
        }
    };
    RELEASES.postponed.borrow_mut().push(object);
    RELEASES.any_postponed.set(true);
}

/// The flag that is set while some destruction waits.
pub fn postponed_flag() -> *const bool {
    RELEASES.any_postponed.as_ptr()
}

#[inline(always)]
pub fn resume_postponed() {
    #[cold]
    #[inline(never)]
    fn resume() {
        if RELEASES.depth.get() != 0 || NoPython::in_force() {
            return;
        }
        RELEASES.depth.set(1);
        while RELEASES.any_postponed.replace(false) {
            for object in RELEASES.postponed.take() {
                // SAFETY: nothing could reach the object since its count fell to zero.
                unsafe { destroy(object) };
            }
        }
        RELEASES.depth.set(0);
    }
    if RELEASES.any_postponed.get() {
        resume();
    }
}

/// Runs Python code from inside a release, as if no release were under way.
pub fn outside_release<R>(work: impl FnOnce() -> R) -> R {
    let depth = RELEASES.depth.replace(0);
    let waiting = RELEASES.postponed.take();
    let result = work();
    RELEASES.postponed.borrow_mut().extend(waiting);
    RELEASES.any_postponed.set(!RELEASES.postponed.borrow().is_empty());
    RELEASES.depth.set(depth);
    result
}

/// Untracks a collectable object, clears its weak references, and frees it with `free`.
///
/// # Safety
/// The object's count must be zero, and `free` must release its contents and its block.
#[inline(always)]
pub unsafe fn dismantle(object: *mut Header, free: impl FnOnce()) {
    let depth = RELEASES.depth.get();
    // SAFETY: the caller's promise.
    unsafe {
        if depth > DEEPEST {
            return postpone(object);
        }
        tracking::untrack(object);
        if mark(object).bits.get() & WEAKLY_REFERENCED != 0 {
            if NoPython::in_force() {
                return postpone(object);
            }
            weak::referent_died(object);
        }
    }
    RELEASES.depth.set(depth + 1);
    free();
    RELEASES.depth.set(depth);
    resume_postponed();
}

/// Calls `__del__` once in an object's life.
pub fn finalize(object: &Obj) {
    let (Some(finalizer), Some(mark)) = (object.class().slots().del(), tracking::mark_of(object)) else { return };
    if mark.bits.replace(mark.bits.get() | FINALIZED) & FINALIZED == 0 {
        outside_release(|| {
            if let Err(error) = finalizer(object) {
                let method = object.class().lookup(crate::name!("__del__"));
                interpreter().report_unraisable(error, "Exception ignored while calling deallocator", method.as_ref());
            }
        });
    }
}

/// Finalizes a dying object, and says whether it must stay: it was revived, or has to wait.
///
/// # Safety
/// The object must be collectable, with a count of zero.
#[inline(never)]
pub unsafe fn survives_finalizer(object: *mut Header) -> bool {
    // SAFETY: the object is whole, and a temporary reference keeps it so during the finalizer.
    unsafe {
        if mark(object).bits.get() & FINALIZED != 0 {
            return false;
        }
        if NoPython::in_force() || RELEASES.depth.get() > DEEPEST {
            postpone(object);
            return true;
        }
        tracking::untrack(object);
        tracking::track(object);
        let word = Word::from_pointer(object).retain();
        finalize(Obj::borrow_word(&word));
        !word.release_pointer()
    }
}

/// Frees an instance of `T`'s own class.
///
/// # Safety
/// The object must be such an instance, with a count of zero.
pub unsafe extern "C" fn free_native<T: Payload>(object: *mut Header) {
    // SAFETY: the caller's promise; the block's size is computed as when it was allocated.
    unsafe {
        let payload = object.add(1).cast::<T>();
        let free = || {
            let size = prefix_size(T::FLAGS) + object_size::<T>() + (*payload).tail_size();
            payload.drop_in_place();
            free_block(object.cast::<u8>().sub(prefix_size(T::FLAGS)), size);
        };
        if T::FLAGS & flags::COLLECTABLE == 0 { free() } else { dismantle(object, free) }
    }
}

/// Frees an instance of a class that has a `__dict__`, members or a finalizer, or is on the heap.
///
/// # Safety
/// The object must be collectable, with a count of zero.
pub unsafe extern "C" fn free_instance(object: *mut Header) {
    // SAFETY: the caller's promise; each part is released once, and the size is as allocated.
    unsafe {
        if (*object).class().slots().del().is_some() && survives_finalizer(object) {
            return;
        }
        dismantle(object, || {
            let class = (*object).class();
            let (state, prefix) = (class.state(), prefix_size(class.flags()));
            let mut size = prefix + class.basic_size();
            for offset in (state.members_start..class.basic_size()).step_by(8) {
                drop(object.byte_add(offset).cast::<Option<Obj>>().read());
            }
            if class.has(flags::HAS_DICT) {
                size += Attributes::of(object).destroy();
            }
            if let Some(drop_payload) = state.payload.drop {
                size += drop_payload(object);
            }
            let class = Word::from_pointer((*object).class.get());
            free_block(object.cast::<u8>().sub(prefix), size);
            class.release();
        });
    }
}
