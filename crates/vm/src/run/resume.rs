//! Making, resuming and suspending generators.
//!
//! A suspended frame's `ip` is its yield, whose `a` receives the value sent and whose `c` is the
//! state that it leaves the frame in. A delegating yield directly follows its `send`, and the
//! receiver lies just below `a`. Resuming walks down a chain of those, and yielding walks up it,
//! without running any frame in between. Only a yield whose `x` is set takes part: it has no probes around it.
//!
//! `async for` over an async generator needs an awaitable only if the generator awaits something that
//! yields. Until then the generator itself is the receiver.

use super::context::{exact, is_last_reference, release_and_store};
use super::prelude::*;
use super::{leave, stop};
use crate::frame::{HANDLING, innermost};
use crate::generator::{self, AsyncGenerator, Coroutine, Generator, Step, send_to};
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

/// Resumes a suspended frame, or the innermost one that it delegates to, with an owned value.
#[inline(always)]
pub unsafe fn enter(mut frame: *mut Frame, mut back: *mut Frame, mut link: Link, value: Word) -> Next {
    let thread = thread();
    let mut calls_left = thread.calls_left.get();
    loop {
        let (state, inner, cx) = ((*frame).status.state, (*frame).back, Cx { ip: (*frame).ip, fp: frame });
        ((*frame).status.state, (*frame).status.link, (*frame).back) = (State::Running, link, back);
        calls_left -= 1;
        swap_handled(frame);
        if state == State::Delegating
            && !inner.is_null()
            && matches!((*inner).status.state, State::Suspended | State::Delegating)
            && calls_left > 0
        {
            (*frame).ip = cx.ip.sub(1);
            (frame, back, link) = (inner, frame, Link::Send);
            continue;
        }
        thread.frame.set(frame.cast());
        thread.calls_left.set(calls_left);
        cx.a().write(value);
        return cx.at(cx.ip.add(if value == NONE.word() { cx.instr().n.into() } else { 1 }));
    }
}

/// Resumes a suspended frame by raising an exception at its yield.
pub(crate) unsafe fn enter_raising(frame: *mut Frame, error: Exc) -> Next {
    ((*frame).status.state, (*frame).status.link) = (State::Running, Link::Native);
    stack::link(thread(), frame, innermost());
    swap_handled(frame);
    let handled = thread().handled.get().filter(|_| (*frame).has(HANDLING));
    let error = handled.into_iter().fold(error, Exc::with_context);
    super::unwind::raise_in(frame, super::unwind::announced(frame, Event::Throw, error))
}

/// Ends a fast handler by suspending a frame at its yield, and all that delegate to it, with an owned value.
#[inline(always)]
unsafe fn suspend(mut cx: Cx, value: Word) -> Next {
    let (thread, mut inner) = (thread(), std::ptr::null_mut());
    if cx.instr().x != 0 {
        inner = generator::delegate_frame(Obj::borrow_word(&*cx.a().sub(1))).unwrap_or_default();
    }
    let mut calls_left = thread.calls_left.get();
    let (back, link) = loop {
        (*cx.fp).ip = cx.ip;
        (*cx.fp).status.state = std::mem::transmute::<u8, State>(cx.instr().c as u8);
        swap_handled(cx.fp);
        let (back, link) = (std::mem::replace(&mut (*cx.fp).back, inner), (*cx.fp).status.link);
        calls_left += 1;
        if link != Link::Send {
            break (back, link);
        }
        (inner, cx) = (cx.fp, Cx { ip: (*back).ip.add(1), fp: back });
    };
    thread.frame.set(back.cast());
    thread.calls_left.set(calls_left);
    if link == Link::Native {
        return dispatch(stop(Ok(Obj::from_word(value))));
    }
    let caller = Cx { ip: (*back).ip, fp: back };
    if link == Link::Loop {
        return caller.put_then(caller.has(TO_LOCAL), value, caller.loop_body());
    }
    if link == Link::Step {
        let generator = *caller.receiver_register();
        if is_last_reference(generator) {
            return release_and_store(caller.ip, back, generator, value);
        }
        generator.release_pointer();
        return caller.put(caller.has(TO_LOCAL), value);
    }
    if (*cx.fp).status.state == State::Delegating {
        return pass_on_await(caller.ip, back, value);
    }
    AsyncGenerator::around(cx.fp).end_step();
    caller.put_then(false, value, caller.target().ip)
}

/// Goes on with the yield after a `send` whose receiver is an async generator that has begun to wait.
#[inline(never)]
unsafe extern "C" fn pass_on_await(ip: *mut Instr, fp: *mut Frame, value: Word) -> Next {
    let cx = Cx { ip, fp };
    make_step(cx, true);
    cx.put(false, value)
}

/// Replaces the receiver of a `send`, which is an async generator, by the awaitable that it stands for.
#[inline(never)]
unsafe fn make_step(cx: Cx, has_begun: bool) {
    let receiver = cx.a().sub(1);
    receiver.write(AsyncGenerator::next_step(Ref::from_pointer(receiver.read().pointer()), has_begun).into_word());
}

fast! {
    fn yield_value<const OWNED: bool>(cx) {
        suspend(cx, if OWNED { cx.b() } else { cx.b().retain() })
    }

    /// The start of a turn of `async for`. The rule in `y` sees to all but an async generator that has had its first.
    pub fn own_step(cx) {
        let is_own = exact::<AsyncGenerator>(cx.b()).is_some_and(AsyncGenerator::is_hooked) && !cx.has(TO_LOCAL);
        if is_own { cx.put(false, cx.b().retain()) } else { cx.defer(super::rules::apply) }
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
            None if let (Some(source), frame) = (exact::<AsyncGenerator>(*cx.a().sub(1)), generator::frame_of(*cx.a().sub(1)))
                && value == NONE.word()
                && can_enter(frame)
                && source.begin_step() =>
            {
                (*cx.fp).ip = cx.ip;
                dispatch(enter(frame, cx.fp, Link::Item, cx.own(value, OWNS_B)))
            }
            _ => cx.defer(send_slowly),
        }
    }
}

slow! {
    pub fn send_slowly(cx) {
        if exact::<AsyncGenerator>(*cx.a().sub(1)).is_some() {
            make_step(cx, false);
        }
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
