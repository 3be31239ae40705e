//! Frames: a header, then the registers. One lies on its thread's frame stack, inside a generator,
//! or, once it has finished and something still refers to it, in a block of its frame object.
//!
//! Invariant: a frame owns its function and its locals. `ip` is current whenever Python code can
//! run, and then its site says which stack registers the frame owns. Running frames never move.

pub mod current;
mod locals;
mod object;
pub mod stack;
mod traceback;
pub mod view;

use std::mem::{ManuallyDrop, MaybeUninit, offset_of};

use krait_object::memory::trace::Visitor;
use krait_object::prelude::*;
use krait_object::value::Word;
pub use locals::FrameLocals;
pub use object::FrameObject;
pub use traceback::Traceback;

use crate::register::{Body, Instr, Site};
use crate::{Code, Function};

/// Who is waiting for a frame, and so what becomes of its result.
#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum Link {
    /// An instruction, which takes the result as its own.
    Call,
    /// Native code, to which the run returns.
    Native,
    /// A call of a class: the result must be `None`, and the instance in `extra` takes its place.
    Init,
    /// A `for` loop over this generator.
    Loop,
    /// A `yield from` or `await` of this generator.
    Send,
    /// A call of `next` or `send` on this generator, which owns it in its receiver's register.
    Step,
    /// An `async for` over this async generator, which lies where the awaitable would.
    Item,
}

#[derive(Clone, Copy, PartialEq)]
#[repr(u8)]
pub enum State {
    Running,
    Created,
    Suspended,
    /// Suspended inside `yield from` or `await`.
    Delegating,
    Finished,
}

/// `object` is set.
pub const HAS_OBJECT: u8 = 1;
/// Popping this frame returns to the previous chunk of the stack.
pub const STARTS_CHUNK: u8 = 2;
/// A generator is inside a handler. `extra` holds its exception while it is suspended, and its
/// caller's while it runs.
pub const HANDLING: u8 = 4;

#[derive(Clone, Copy)]
#[repr(C, align(4))]
pub struct Status {
    pub link: Link,
    pub flags: u8,
    pub state: State,
    pub in_generator: bool,
}

impl Status {
    pub const CALLED: Self = Self { link: Link::Call, flags: 0, state: State::Running, in_generator: false };

    /// Whether returning needs nothing but handing the result to the caller's instruction.
    #[inline(always)]
    pub fn is_plain_call(self) -> bool {
        (self.link as u8 | self.flags) == 0
    }
}

#[repr(C)]
pub struct Frame {
    pub function: ManuallyDrop<Ref<Function>>,
    pub body: *const Body,
    /// Its caller while it runs. While it is `Delegating`, the frame of its delegate, or null.
    pub back: *mut Frame,
    pub ip: *mut Instr,
    pub status: Status,
    object: Word,
    pub extra: Word,
    /// The registers start here. They are written through shared references, which the compiler must be told.
    registers: std::cell::UnsafeCell<[Word; 0]>,
}

/// The innermost running frame of this thread, or null.
#[inline(always)]
pub fn innermost() -> *mut Frame {
    thread().frame.get().cast()
}

impl Frame {
    #[inline(always)]
    pub fn register(&self, index: usize) -> *mut Word {
        self.registers.get().cast::<Word>().wrapping_add(index)
    }

    #[inline(always)]
    pub fn body<'a>(&self) -> &'a Body {
        // SAFETY: the frame's function, generator or object keeps its code, and so its body, alive.
        unsafe { &*self.body }
    }

    #[inline(always)]
    pub fn code<'a>(&self) -> &'a Ref<Code> {
        // SAFETY: a body's owner is a code object.
        unsafe { Obj::borrow_word(&self.body().code).cast_unchecked() }
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.status.flags & flag != 0
    }

    #[inline]
    pub fn site<'a>(&self) -> &'a Site {
        self.body().site(self.ip)
    }

    pub fn line(&self) -> Option<i32> {
        self.code().line_of(self.body(), self.ip)
    }

    /// The value of a local, unless it is unbound.
    pub fn local(&self, index: usize) -> Option<Obj> {
        // SAFETY: the index is checked, and a local is unbound or owned.
        unsafe {
            let word = (index < self.body().locals).then(|| *self.register(index))?;
            (word != Word::EMPTY).then(|| Obj::from_word(word.retain()))
        }
    }

    /// The mapping that holds the names of a module or class body.
    pub fn namespace(&self) -> Option<Obj> {
        self.body()
            .has_namespace
            .then(|| self.local(self.body().locals - 1).unwrap_or_else(|| self.function.globals.to_obj()))
    }

    /// The stack registers that the frame owns from a position up, lowest first.
    fn owned_stack(&self, from: usize) -> impl DoubleEndedIterator<Item = *mut Word> {
        let (site, locals) = (self.site(), self.body().locals);
        (from..usize::from(site.depth))
            .filter(|&position| site.owns(position))
            .map(move |position| self.register(locals + position))
    }

    /// Releases the value stack down to a depth.
    ///
    /// # Safety
    /// The frame must be running, so that nothing traces it, and must not use those values again.
    #[inline]
    pub unsafe fn release_stack(&self, depth: usize) {
        // SAFETY: the site says that these registers are owned.
        self.owned_stack(depth).rev().for_each(|register| unsafe { register.read().release() });
    }

    /// Unbinds every local.
    #[inline]
    pub fn release_locals(&self, from: usize) {
        // SAFETY: a local is unbound or owned, and is unbound before its value is released.
        (from..self.body().locals).for_each(|index| unsafe { self.register(index).replace(Word::EMPTY).release() });
    }

    /// Gives up the locals and the function, to the frame object if something else refers to it.
    ///
    /// # Safety
    /// The frame must be unlinked, with an empty value stack, and is not used again.
    #[inline(always)]
    pub unsafe fn dismantle(frame: *mut Self) {
        // SAFETY: the caller's promise.
        unsafe {
            if !((*frame).has(HAS_OBJECT) && FrameObject::take_over(frame)) {
                (*frame).release_locals(0);
                ManuallyDrop::drop(&mut (*frame).function);
            }
        }
    }

    /// Copies all of a header but its status, word by word: wider loads would wait for the stores
    /// that have only just made it.
    ///
    /// # Safety
    /// `to` must have room for a header, and takes over what `from` owns.
    #[inline(always)]
    pub unsafe fn move_header(from: *const Self, to: *mut Self) {
        for offset in
            [offset_of!(Self, function), offset_of!(Self, body), offset_of!(Self, ip), offset_of!(Self, object)]
        {
            // SAFETY: the caller's promise; these fields are words, and may be uninitialised.
            unsafe {
                to.byte_add(offset)
                    .cast::<MaybeUninit<Word>>()
                    .write(from.byte_add(offset).cast::<MaybeUninit<Word>>().read_volatile())
            };
        }
    }

    /// Visits what a frame that is not running owns. A finished one has no value stack.
    pub fn trace(&self, visit: &mut Visitor<'_>) {
        // SAFETY: callers pass words that the frame owns, or that are no pointers.
        let mut word = |word: *const Word| unsafe { Obj::borrow_word(&*word) }.trace(visit);
        (0..self.body().locals).for_each(|index| word(self.register(index)));
        if self.status.state != State::Finished {
            self.owned_stack(0).for_each(|register| word(register));
        }
        for (flag, field) in [(HAS_OBJECT, &self.object), (HANDLING, &self.extra)] {
            if self.has(flag) {
                word(field);
            }
        }
        self.function.trace(visit);
    }
}
