//! A thread's frame stack: chunks on the heap, so that depth costs no machine stack.
//!
//! Invariant: `SLACK` bytes beyond `frames_end` are writable, so that short runs of registers can
//! be set without counting them.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use krait_object::prelude::*;
use krait_object::state::Thread;
use krait_object::value::Word;

use super::{Frame, STARTS_CHUNK, Status};
use crate::Function;
use crate::register::Body;

const CHUNK: usize = 128 << 10;
const SLACK: usize = 64;

struct Chunk {
    memory: Vec<Word>,
    /// The free part of the chunk below.
    previous: (*mut u8, *mut u8),
}

#[derive(Default)]
struct Chunks {
    used: RefCell<Vec<Chunk>>,
    /// Kept so that a loop that calls across a boundary does not allocate each time.
    spare: RefCell<Vec<Word>>,
}

/// Whether a frame of this size fits, in this chunk and under the recursion limit.
#[inline(always)]
pub fn has_room(thread: &Thread, size: usize) -> bool {
    thread.frames_top.get().wrapping_add(size) <= thread.frames_end.get() && thread.calls_left.get() > 0
}

#[cold]
pub fn too_deep() -> Exc {
    error!(RecursionError, "maximum recursion depth exceeded")
}

/// Starts a new chunk, and returns the flags for the frame that comes first in it.
#[cold]
fn make_room(size: usize) -> PyResult<u8> {
    let (thread, chunks) = (thread(), thread().state::<Chunks>());
    if thread.calls_left.get() <= 0 {
        return Err(too_deep());
    }
    let mut memory = chunks.spare.take();
    memory.try_reserve_exact((size.max(CHUNK) + SLACK) / 8)?;
    let start = memory.as_mut_ptr().cast::<u8>();
    let previous = (
        thread.frames_top.replace(start),
        thread.frames_end.replace(start.wrapping_add(memory.capacity() * 8 - SLACK)),
    );
    chunks.used.borrow_mut().push(Chunk { memory, previous });
    Ok(if previous.0.is_null() { 0 } else { STARTS_CHUNK })
}

/// Claims a frame whose locals from `bound` on are unbound. It is not linked to its caller yet.
///
/// # Safety
/// There must be room, and the caller writes the first `bound` locals at once.
#[inline(always)]
pub unsafe fn claim(thread: &Thread, function: Ref<Function>, body: &Body, bound: usize) -> *mut Frame {
    let frame = thread.frames_top.get().cast::<Frame>();
    // SAFETY: the frame, and the slack after it, are free memory.
    unsafe {
        thread.frames_top.set(frame.cast::<u8>().add(body.frame_size));
        (&raw mut (*frame).function).write(ManuallyDrop::new(function));
        (&raw mut (*frame).body).write(body);
        (&raw mut (*frame).status).write(Status::CALLED);
        let registers = frame.add(1).cast::<Word>();
        let mut index = bound;
        while index < body.locals {
            // Volatile, so that the loop stays a few wide stores.
            registers.add(index).cast::<[Word; 2]>().write_volatile([Word::EMPTY; 2]);
            registers.add(index + 2).cast::<[Word; 2]>().write_volatile([Word::EMPTY; 2]);
            index += 4;
        }
    }
    frame
}

/// Claims a frame with all its locals unbound.
#[inline(always)]
pub fn push(function: Ref<Function>, body: &Body) -> PyResult<*mut Frame> {
    let flags = if has_room(thread(), body.frame_size) { 0 } else { make_room(body.frame_size)? };
    // SAFETY: there is room now.
    unsafe {
        let frame = claim(thread(), function, body, 0);
        (*frame).status.flags = flags;
        Ok(frame)
    }
}

/// Makes a frame the innermost one.
///
/// # Safety
/// The frame must be whole, and `back` must be the innermost frame, with its `ip` saved.
#[inline(always)]
pub unsafe fn link(thread: &Thread, frame: *mut Frame, back: *mut Frame) {
    // SAFETY: the caller's promise.
    unsafe { (*frame).back = back };
    thread.frame.set(frame.cast());
    thread.calls_left.set(thread.calls_left.get() - 1);
}

/// Makes the frame's caller the innermost one, and returns it.
///
/// # Safety
/// The frame must be the innermost one.
#[inline(always)]
pub unsafe fn unlink(thread: &Thread, frame: *mut Frame) -> *mut Frame {
    // SAFETY: the caller's promise.
    let back = unsafe { (*frame).back };
    thread.frame.set(back.cast());
    thread.calls_left.set(thread.calls_left.get() + 1);
    back
}

/// Gives back a frame's memory.
///
/// # Safety
/// The frame must be on top of the stack, and own nothing any more.
#[inline(always)]
pub unsafe fn free(frame: *mut Frame) {
    #[cold]
    fn leave_chunk() {
        let chunks = thread().state::<Chunks>();
        if let Some(Chunk { memory, previous: (top, end) }) = chunks.used.borrow_mut().pop() {
            thread().frames_top.set(top);
            thread().frames_end.set(end);
            chunks.spare.replace(memory);
        }
    }
    // SAFETY: the caller's promise.
    if unsafe { (*frame).has(STARTS_CHUNK) } { leave_chunk() } else { thread().frames_top.set(frame.cast()) }
}

/// Releases an unlinked frame and pops it.
///
/// # Safety
/// The frame must be on top of the stack, with an empty value stack.
#[inline(always)]
pub unsafe fn discard(frame: *mut Frame) {
    // SAFETY: the caller's promise; finalizers run above the frame, which is freed last.
    unsafe {
        Frame::dismantle(frame);
        free(frame);
    }
}
