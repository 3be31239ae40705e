//! Returning. The value is in `b`, and `c` is the number of locals.

use super::context::is_last_reference;
use super::prelude::*;
use super::{stop, unwind};
use crate::Step;

pub fn return_handler(instr: &Instr, in_generator: bool) -> Handler {
    macro_rules! by_locals {
        ($($count:literal)*) => {
            match instr.c {
                _ if in_generator => finish_generator,
                $($count => pick!(return_value[$count], instr.has(OWNS_B)),)*
                _ => pick!(return_value[MANY], instr.has(OWNS_B)),
            }
        };
    }
    by_locals!(0 1 2 3 4 5 6)
}

const MANY: usize = usize::MAX;

/// Ends a fast handler by giving a result to the instruction that the frame `back` waits at.
#[inline(always)]
unsafe fn deliver(back: *mut Frame, value: Word) -> Next {
    let caller = Cx { ip: (*back).ip, fp: back };
    caller.put(caller.has(TO_LOCAL), value)
}

/// Finishes a return, from the first local that needs destroying.
#[inline(never)]
unsafe extern "C" fn return_destroying(start: usize, fp: *mut Frame, value: Word) -> Next {
    (start..(*fp).body().locals).for_each(|index| (*fp).register(index).read().release());
    std::mem::ManuallyDrop::drop(&mut (*fp).function);
    thread().frames_top.set(fp.cast());
    hand_back(fp, value)
}

/// Gives the result of a frame that has just been popped to whoever waits for it.
#[inline(always)]
unsafe fn hand_back(fp: *mut Frame, value: Word) -> Next {
    match (*fp).status.link {
        Link::Call => deliver((*fp).back, value),
        Link::Init => deliver((*fp).back, (*fp).extra),
        _ => return_to_native(value),
    }
}

/// Out of line and opaque: if one path of a handler built its result in place, the others might not end in jumps.
#[inline(never)]
extern "C" fn return_to_native(value: Word) -> Next {
    Next { ip: std::hint::black_box(std::ptr::null_mut()), fp: value.0 as *mut Frame }
}

fast! {
    fn return_value<const LOCALS: usize, const OWNED: bool>(cx) {
        let (fp, thread) = (cx.fp, thread());
        let value = if OWNED { cx.b() } else { cx.b_or_constant() };
        if !(*fp).status.is_plain_call() {
            std::hint::cold_path();
            if (*fp).status.flags != 0 || ((*fp).status.link == Link::Init && value != NONE.word()) {
                return cx.defer(return_slowly);
            }
        }
        if !OWNED {
            value.retain();
        }
        stack::unlink(thread, fp);
        for index in 0..if LOCALS == MANY { cx.instr().c.into() } else { LOCALS } {
            let local = (*fp).register(index).read();
            if local.is_pointer() {
                if is_last_reference(local) {
                    return return_destroying(index, fp, value);
                }
                local.release_pointer();
            }
        }
        let function = (*fp).function.as_obj().word();
        if is_last_reference(function) {
            return return_destroying(MANY, fp, value);
        }
        function.release_pointer();
        thread.frames_top.set(fp.cast());
        hand_back(fp, value)
    }

    fn finish_generator(cx) {
        if cx.frame().status.flags != 0 || matches!(cx.frame().status.link, Link::Step | Link::Item) {
            return cx.defer(return_slowly);
        }
        let value = cx.own(cx.b_or_constant(), OWNS_B);
        (*cx.fp).status.state = State::Finished;
        let (back, link) = (stack::unlink(thread(), cx.fp), cx.frame().status.link);
        (0..cx.instr().c).for_each(|index| cx.register(index).read().release());
        cx.frame().function.as_obj().word().release();
        if link == Link::Native {
            return dispatch(stop(Ok(Obj::from_word(value))));
        }
        let caller = Cx { ip: (*back).ip, fp: back };
        if link == Link::Send { caller.put_then(false, value, caller.target().ip) } else { caller.release_then(value, caller.target().ip) }
    }
}

/// Unlinks and releases a frame whose value stack is empty. Returns its caller, its link, and the
/// instance of an `Init` or the generator of a `Step`.
#[inline(always)]
pub(super) unsafe fn pop(fp: *mut Frame) -> (*mut Frame, Link, Option<Obj>) {
    let (back, link) = (stack::unlink(thread(), fp), (*fp).status.link);
    let instance = match link {
        Link::Init => Some(Obj::from_word((*fp).extra)),
        Link::Step => Some(Obj::from_word(*Cx { ip: (*back).ip, fp: back }.receiver_register())),
        Link::Item => {
            crate::AsyncGenerator::around(fp).end_step();
            None
        }
        _ => None,
    };
    if (*fp).status.in_generator {
        (*fp).status.state = State::Finished;
        unwind::leave_handlers(fp);
        Frame::dismantle(fp);
    } else {
        stack::discard(fp);
    }
    (back, link, instance)
}

/// The error when `__init__` returns something other than `None`.
#[cold]
pub fn returned_from_init(value: Obj) -> Exc {
    type_error!("__init__() should return None, not '{}'", value.class().name())
}

/// Ends the running frame with a result, and goes on with whoever waits for it.
#[inline(always)]
pub(super) unsafe fn conclude(back: *mut Frame, link: Link, instance: Option<Obj>, value: Obj) -> Next {
    if link == Link::Native {
        return stop(Ok(value));
    }
    let caller = Cx { ip: (*back).ip, fp: back };
    match (link, instance) {
        (Link::Loop, _) => caller.target(),
        (Link::Step, _) => Step::Returned(value)
            .or_stop()
            .map_or_else(|stop| unwind::raise_in(back, stop), |value| caller.store(value)),
        (Link::Item, _) => unwind::raise_in(back, exc::StopAsyncIteration.bare()),
        (Link::Send, _) => {
            caller.store(value);
            caller.target()
        }
        (_, Some(_)) if !value.is_none() => unwind::raise_in(back, returned_from_init(value)),
        (_, instance) => caller.store(instance.unwrap_or(value)),
    }
}

slow! {
    fn return_slowly(cx) {
        let value = cx.take_b();
        let (back, link, instance) = pop(cx.fp);
        Ok(conclude(back, link, instance, value))
    }
}
