//! Making, resuming and suspending generators.
//!
//! A suspended frame's `ip` is its yield, whose `a` receives the value sent and whose `c` is the
//! state that it leaves the frame in. A delegating yield directly follows its `send`, and the
//! receiver lies just below `a`. Resuming walks down a chain of those, and yielding walks up it,
//! without running any frame in between. A yield whose `x` is set has probes around it, and is left out.

use super::context::{exact, is_last_reference, release_and_store};
use super::prelude::*;
use super::{leave, stop};
use crate::frame::{HANDLING, innermost};
use crate::generator::{self, Coroutine, Generator, Step, send_to};
use crate::tracing::Event;

pub fn yield_handler(owned: bool) -> Handler {
    pick!(yield_value, owned)
}

/// Whether a generator's frame can be resumed with `None`.
#[inline(always)]
pub unsafe fn can_enter(frame: *mut Frame) -> bool {
    !matches!((*frame).status.state, State::Running | State::Finished) && thread().calls_left.get() > 0
}

/// Exchanges the exception that a generator is handling with its caller's.
#[inline(always)]
pub(super) unsafe fn swap_handled(frame: *mut Frame) {
    if (*frame).has(HANDLING) {
        std::hint::cold_path();
        let own = Some((*frame).extra).filter(|word| word.is_pointer()).map(|word| Ref::from_pointer(word.pointer()));
        (*frame).extra = thread().handled.replace(own).map_or(Word::EMPTY, |other| other.into_obj().into_word());
    }
}

#[inline(always)]
unsafe fn wake(frame: *mut Frame, back: *mut Frame, link: Link) {
    ((*frame).status.state, (*frame).status.link) = (State::Running, link);
    stack::link(thread(), frame, back);
    swap_handled(frame);
}

/// Resumes a suspended frame, or the innermost one that it delegates to, with an owned value.
#[inline(always)]
pub unsafe fn enter(mut frame: *mut Frame, mut back: *mut Frame, mut link: Link, value: Word) -> Next {
    loop {
        let (state, cx) = ((*frame).status.state, Cx { ip: (*frame).ip, fp: frame });
        wake(frame, back, link);
        if state == State::Delegating
            && cx.instr().x == 0
            && let Some(inner) = generator::delegate_frame(Obj::borrow_word(&*cx.a().sub(1)))
            && can_enter(inner)
            && (*inner).status.state != State::Created
        {
            (*frame).ip = cx.ip.sub(1);
            (frame, back, link) = (inner, frame, Link::Send);
            continue;
        }
        cx.a().write(value);
        return cx.at(cx.ip.add(if value == NONE.word() { cx.instr().n.into() } else { 1 }));
    }
}

/// Resumes a suspended frame by raising an exception at its yield.
pub(crate) unsafe fn enter_raising(frame: *mut Frame, error: Exc) -> Next {
    wake(frame, innermost(), Link::Native);
    let handled = thread().handled.get().filter(|_| (*frame).has(HANDLING));
    let error = handled.into_iter().fold(error, Exc::with_context);
    super::unwind::raise_in(frame, super::unwind::announced(frame, Event::Throw, error))
}

fast! {
    fn yield_value<const OWNED: bool>(cx) {
        let (mut cx, thread) = (cx, thread());
        let value = if OWNED { cx.b() } else { cx.b().retain() };
        loop {
            (*cx.fp).ip = cx.ip;
            (*cx.fp).status.state = std::mem::transmute::<u8, State>(cx.instr().c as u8);
            swap_handled(cx.fp);
            let (back, link) = (stack::unlink(thread, cx.fp), (*cx.fp).status.link);
            if link == Link::Loop {
                let caller = Cx { ip: (*back).ip, fp: back };
                return caller.put_then(caller.has(TO_LOCAL), value, caller.loop_body());
            }
            if link == Link::Step {
                let caller = Cx { ip: (*back).ip, fp: back };
                let generator = *caller.receiver_register();
                if is_last_reference(generator) {
                    return release_and_store(caller.ip, back, generator, value);
                }
                generator.release_pointer();
                return caller.put(caller.has(TO_LOCAL), value);
            }
            if link != Link::Send {
                return dispatch(stop(Ok(Obj::from_word(value))));
            }
            cx = Cx { ip: (*back).ip.add(1), fp: back };
        }
    }

    /// A generator or a coroutine in `b` is what `yield from` or `await` drives; the rule in `y` sees to others.
    pub fn own_iterator<const AWAITS: bool>(cx) {
        let is_own = if AWAITS { exact::<Coroutine>(cx.b()).is_some_and(|coroutine| !coroutine.is_being_awaited()) } else { exact::<Generator>(cx.b()).is_some() };
        if is_own && !cx.has(TO_LOCAL) { cx.next() } else { cx.defer(super::rules::apply) }
    }

    /// Sends `b` to the receiver below `a`. A yielded value goes to the next instruction, and a
    /// returned one to `y`.
    pub fn send(cx) {
        let value = cx.b_or_constant();
        match generator::delegate_frame(Obj::borrow_word(&*cx.a().sub(1))) {
            Some(frame) if can_enter(frame) && (value == NONE.word() || (*frame).status.state != State::Created) => {
                (*cx.fp).ip = cx.ip;
                dispatch(enter(frame, cx.fp, Link::Send, cx.own(value, OWNS_B)))
            }
            _ => cx.defer(send_slowly),
        }
    }
}

slow! {
    pub fn send_slowly(cx) {
        let step = send_to(Obj::borrow_word(&*cx.a().sub(1)), &cx.take_b())?;
        Ok(match step {
            Step::Yielded(value) => cx.store(value),
            Step::Returned(value) => {
                cx.store(value);
                cx.target()
            }
        })
    }

    pub fn make_generator(cx) {
        let (back, link) = (stack::unlink(thread(), cx.fp), cx.frame().status.link);
        let instance = (link == Link::Init).then(|| Obj::from_word(cx.frame().extra));
        let generator = generator::create(cx.fp);
        stack::free(cx.fp);
        crate::generator::record_origin(&generator);
        Ok(leave::conclude(back, link, instance, generator))
    }
}
