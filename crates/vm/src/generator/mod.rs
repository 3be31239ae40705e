//! The mechanism that generators, coroutines and async generators share: a frame held inline.
//!
//! Invariant: the frame owns its contents until its state is `Finished`. While it runs, whoever
//! resumed it keeps the object alive.

mod asynchronous;
mod classes;
mod protocol;
pub mod saved;

use std::cell::{Cell, OnceCell};
use std::sync::atomic::{AtomicBool, Ordering};

pub(crate) use asynchronous::AsyncStep;
pub use asynchronous::{AsyncGenerator, AsyncGeneratorHooks};
pub use classes::{Coroutine, Generator};
use krait_bytecode::flags;
use krait_object::class::{Slot, StaticType};
use krait_object::memory::alloc::{self, object_size, prefix_size};
use krait_object::memory::trace::Visitor;
use krait_object::memory::{release, tracking};
use krait_object::prelude::*;
use krait_object::value::{Header, Word};
pub(crate) use protocol::stop_iteration_value;
pub use protocol::{Step, awaitable_iterator, send_to};

use crate::frame::{Frame, HANDLING, HAS_OBJECT, State, Status};
use crate::register::Body;
use crate::{Code, FrameObject};

/// What few generators need.
#[derive(Default, Trace)]
struct Rare {
    name: Field<Option<Ref<Str>>>,
    qualname: Field<Option<Ref<Str>>>,
    /// A coroutine's origin, or an async generator's finalizer.
    attachment: Field<Option<Obj>>,
}

/// The payload of all three classes. The frame follows it.
#[repr(C)]
pub struct Resumable {
    code: Ref<Code>,
    rare: OnceCell<Box<Rare>>,
    frame_size: u32,
    /// These three are an async generator's.
    hooked: Cell<bool>,
    closed: Cell<bool>,
    awaited: Cell<bool>,
}

const BEFORE_FRAME: usize = prefix_size(Generator::FLAGS) + object_size::<Resumable>();

pub(crate) fn install() {
    [Generator::static_type(), Coroutine::static_type(), AsyncGenerator::static_type()]
        .into_iter()
        .for_each(StaticType::keep_dealloc);
    classes::install();
    asynchronous::install();
}

/// The frame of a generator object.
#[inline(always)]
pub fn frame_of(generator: Word) -> *mut Frame {
    generator.pointer().wrapping_byte_add(object_size::<Resumable>()).cast()
}

/// The frame of a generator or a coroutine.
#[inline(always)]
pub fn delegate_frame(receiver: &Obj) -> Option<*mut Frame> {
    (receiver.exact::<Generator>().is_some() || receiver.exact::<Coroutine>().is_some())
        .then(|| frame_of(receiver.word()))
}

/// The class of what a call of this code returns.
pub fn class_for(code: &Code) -> &'static Type {
    match code.flags & (flags::COROUTINE | flags::ASYNC_GENERATOR) {
        0 => Generator::class(),
        flags::COROUTINE => Coroutine::class(),
        _ => AsyncGenerator::class(),
    }
}

/// A generator that has not started, with an owned function.
///
/// # Safety
/// The caller sets its frame's `ip` and its locals at once.
#[inline(always)]
pub unsafe fn allocate(body: &Body, function: Word) -> Obj {
    // SAFETY: the block has room for the payload and the whole frame, and a body's owner is a code object.
    unsafe {
        let code: Ref<Code> = Ref::from_pointer(body.code.retain().pointer());
        let block = alloc::block(BEFORE_FRAME + body.frame_size);
        let object = match code.flags & (flags::COROUTINE | flags::ASYNC_GENERATOR) {
            0 => start::<Generator>(block),
            flags::COROUTINE => start::<Coroutine>(block),
            _ => start::<AsyncGenerator>(block),
        };
        let (hooked, closed, awaited) = Default::default();
        let payload = object.add(1).cast::<Resumable>();
        payload.write(Resumable {
            code,
            rare: OnceCell::new(),
            frame_size: body.frame_size as u32,
            hooked,
            closed,
            awaited,
        });
        let own = (*payload).frame();
        (&raw mut (*own).function).cast::<Word>().write(function);
        (&raw mut (*own).body).write(body);
        (&raw mut (*own).back).write(std::ptr::null_mut());
        (&raw mut (*own).status).write(Status { state: State::Created, in_generator: true, ..Status::CALLED });
        tracking::track(object);
        if (*own).function.is_renamed() {
            (*payload).take_names(&(*own).function);
        }
        Obj::from_pointer(object)
    }
}

/// Moves a frame that has only just started into a new generator.
///
/// # Safety
/// The frame must be unlinked, with its `ip` saved and an empty value stack, and is not used again.
#[inline(always)]
pub(crate) unsafe fn create(frame: *mut Frame) -> Obj {
    // SAFETY: the frame's ownership moves to the generator's.
    unsafe {
        let generator = allocate((*frame).body(), (*frame).function.as_obj().word());
        let own = frame_of(generator.word());
        (*own).ip = (*frame).ip;
        (0..(*frame).body().locals).for_each(|index| (*own).register(index).write_volatile(*(*frame).register(index)));
        if (*frame).has(HAS_OBJECT) {
            Frame::move_header(frame, own);
            (*own).status.flags = HAS_OBJECT;
            FrameObject::follow(own);
        }
        generator
    }
}

#[inline(always)]
unsafe fn start<T: Payload>(block: *mut u8) -> *mut Header {
    T::class();
    // SAFETY: the caller's block has room for a generator.
    unsafe { alloc::start_object::<T>(block) }
}

unsafe extern "C" fn free_resumable(object: *mut Header) {
    // SAFETY: the caller passes a dying generator, whose block has the size that `create` gave it.
    unsafe {
        let payload = object.add(1).cast::<Resumable>();
        if (*payload).needs_finalizing()
            && (*object).class().slots().has(Slot::Del)
            && release::survives_finalizer(object)
        {
            return;
        }
        release::dismantle(object, || {
            let size = BEFORE_FRAME + (*payload).frame_size as usize;
            (*payload).abandon();
            payload.drop_in_place();
            alloc::free_block(object.cast::<u8>().sub(prefix_size(Generator::FLAGS)), size);
        });
    }
}

impl Resumable {
    /// # Safety
    /// The frame must lie in a live generator.
    pub(crate) unsafe fn around(frame: *mut Frame) -> Ref<Self> {
        // SAFETY: the payload directly precedes its frame.
        unsafe { Ref::from_payload(&*frame.cast::<Self>().sub(1)) }
    }

    #[inline(always)]
    fn frame(&self) -> *mut Frame {
        std::ptr::from_ref(self).wrapping_add(1).cast_mut().cast()
    }

    #[inline(always)]
    fn state(&self) -> State {
        // SAFETY: the frame's header stays readable for the generator's whole life.
        unsafe { (*self.frame()).status.state }
    }

    fn rare(&self) -> &Rare {
        self.rare.get_or_init(Box::default)
    }

    #[cold]
    fn take_names(&self, function: &crate::Function) {
        self.rare().name.set(Some(function.name()));
        self.rare().qualname.set(Some(function.qualname()));
    }

    fn name(&self) -> Ref<Str> {
        self.rare.get().and_then(|rare| rare.name.get()).unwrap_or_else(|| self.code.name().clone())
    }

    fn qualname(&self) -> Ref<Str> {
        self.rare.get().and_then(|rare| rare.qualname.get()).unwrap_or_else(|| self.code.qualname().clone())
    }

    fn kind(&self) -> &'static str {
        match self.code.flags & (flags::COROUTINE | flags::ASYNC_GENERATOR) {
            0 => "generator",
            flags::COROUTINE => "coroutine",
            _ => "async generator",
        }
    }

    fn frame_object(&self) -> Option<Ref<FrameObject>> {
        // SAFETY: a frame that has not finished is running or suspended.
        (self.state() != State::Finished).then(|| unsafe { FrameObject::of(self.frame()) })
    }

    /// What a suspended `yield from` or `await` is waiting on.
    fn delegate(&self) -> Option<Obj> {
        // SAFETY: such a frame owns its receiver, just below the yield's destination.
        (self.state() == State::Delegating).then(|| unsafe {
            let frame = &*self.frame();
            Obj::from_word(frame.register(usize::from((*frame.ip).a) - 1).read().retain())
        })
    }

    /// Whether closing can run none of the generator's code, and nothing would hear of it.
    #[inline(always)]
    fn closes_quietly(&self) -> bool {
        // SAFETY: a suspended frame's `ip` is its yield, which records whether a handler covers it.
        self.state() == State::Created
            || (self.state() == State::Suspended
                && unsafe { (*(*self.frame()).ip).y != 0 }
                && !crate::tracing::is_watching())
    }

    #[inline(always)]
    fn needs_finalizing(&self) -> bool {
        self.state() != State::Finished
            && (!self.closes_quietly() || self.code.has(flags::COROUTINE | flags::ASYNC_GENERATOR))
    }

    /// Finishes a frame that is not running, without running any more of it.
    #[inline(always)]
    fn abandon(&self) {
        if matches!(self.state(), State::Running | State::Finished) {
            return;
        }
        // SAFETY: the state changes first, so each part is released once, unseen by the collector.
        unsafe {
            let frame = self.frame();
            (*frame).status.state = State::Finished;
            (*frame).release_stack(0);
            if (*frame).has(HANDLING) {
                (*frame).extra.release();
            }
            Frame::dismantle(frame);
        }
    }
}

// SAFETY: a suspended frame owns what `Frame::trace` visits. A running one is left out, which
// makes its contents look held from outside, as they are.
unsafe impl Trace for Resumable {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.rare.get().into_iter().for_each(|rare| rare.trace(visit));
        if !matches!(self.state(), State::Running | State::Finished) {
            // SAFETY: the frame is suspended.
            unsafe { (*self.frame()).trace(visit) };
        }
    }

    fn break_cycles(&self) {
        self.abandon();
    }
}

/// `sys.get_coroutine_origin_tracking_depth()`.
#[derive(Default)]
pub struct OriginTracking(Cell<usize>);

/// Whether any thread has ever asked for origins, so that others pay for one test.
pub static TRACKS_ORIGINS: AtomicBool = AtomicBool::new(false);

impl OriginTracking {
    pub fn depth() -> usize {
        thread().state::<Self>().0.get()
    }

    pub fn set_depth(depth: usize) {
        TRACKS_ORIGINS.fetch_or(depth > 0, Ordering::Relaxed);
        thread().state::<Self>().0.set(depth);
    }
}

/// Gives a new coroutine its `cr_origin`.
#[inline(always)]
pub(crate) fn record_origin(generator: &Obj) {
    #[cold]
    fn record(generator: &Obj) {
        let frames =
            std::iter::successors(crate::current::frame(0), |frame| frame.back()).take(OriginTracking::depth());
        let places = frames.map(|frame| (frame.code().filename.get(), frame.line(), frame.code().name()).into_obj());
        if let Some(coroutine) = generator.exact::<Coroutine>().filter(|_| OriginTracking::depth() > 0) {
            coroutine.0.rare().attachment.set(Some(Tuple::from_vec(places.collect()).into()));
        }
    }
    if TRACKS_ORIGINS.load(Ordering::Relaxed) {
        record(generator);
    }
}
