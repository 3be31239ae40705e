//! Calls of native functions, and the few builtins that are worth a handler of their own.
//!
//! Operands are as in `call`. A builtin is known by its entry in a member table, which is static.

use std::cell::Cell;

use krait_object::class::{Slot, flags};
use krait_object::memory::cell::Locked;
use krait_object::native::Member;
use krait_object::types::{ListIterator, MethodDescriptor};

use super::call::call_anything;
use super::context::{exact, is_last_reference};
use super::prelude::*;
use super::resume;
use crate::generator::{self, Coroutine, Generator};
use crate::language::quick;

struct Known {
    len: Cell<*const Member>,
    next: Cell<*const Member>,
    isinstance: Cell<*const Member>,
    append: Cell<*const Member>,
    send: Cell<*const Member>,
    get: Cell<*const Member>,
}

// SAFETY: only handlers, which hold the lock, touch it; null pointers are all zeros.
static KNOWN: Locked<Known> = unsafe { Locked::new(std::mem::zeroed()) };

pub(super) unsafe fn choose_handler(cx: Cx, callable: &Obj) -> Option<Handler> {
    let count = (cx.instr().y == 0).then_some(cx.instr().n);
    let known = |place: &Cell<*const Member>, member: &'static Member, handler: Handler| {
        place.set(member);
        handler
    };
    if let Some(method) = callable.exact::<MethodDescriptor>().filter(|_| cx.has_receiver()) {
        let member = method.member?;
        let is_append = method.owner.is(List::class()) && count == Some(1) && member.name() == "append";
        let resumes = method.owner.is(Generator::class()) || method.owner.is(Coroutine::class());
        if method.owner.is(Dict::class()) && matches!(count, Some(1 | 2)) && member.name() == "get" {
            return Some(known(&KNOWN.get, member, pick!(get, count == Some(2))));
        }
        let is_send = resumes && count == Some(1) && member.name() == "send";
        return Some(match () {
            () if is_append => known(&KNOWN.append, member, append),
            () if is_send => known(&KNOWN.send, member, send),
            () => invoke_handler(cx.instr(), true),
        });
    }
    if let Some(class) = callable.exact::<Type>().filter(|class| !cx.has_receiver() && !class.has(flags::HEAP_TYPE)) {
        return Some(if class.is_exactly::<Type>() || class.is_exactly::<Str>() { class_or_text } else { construct });
    }
    let function = callable.exact::<NativeFunction>().filter(|_| !cx.has_receiver())?;
    let is_builtin = !cx.has(OWNS_B)
        && function
            .receiver
            .exact::<Module>()
            .is_some_and(|module| module.dict().as_obj().is(interpreter().builtins.as_obj()));
    Some(match (is_builtin.then(|| function.member.name()), count) {
        (Some("len"), Some(1)) => known(&KNOWN.len, function.member, len),
        (Some("next"), Some(1 | 2)) => known(&KNOWN.next, function.member, next),
        (Some("isinstance"), Some(2)) => known(&KNOWN.isinstance, function.member, isinstance),
        _ => invoke_handler(cx.instr(), false),
    })
}

#[inline(always)]
unsafe fn is_method(callable: Word, known: &Cell<*const Member>) -> bool {
    exact::<MethodDescriptor>(callable)
        .and_then(|method| method.member)
        .is_some_and(|member| std::ptr::eq(member, known.get()))
}

impl Cx {
    /// Ends a fast handler by resuming a generator, which the receiver's register owns meanwhile.
    #[inline(always)]
    unsafe fn resume(self, frame: *mut Frame, generator: Word, value: Word) -> Next {
        self.receiver_register().write(generator);
        (*self.fp).ip = self.ip;
        dispatch(resume::enter(frame, self.fp, Link::Step, value))
    }

    #[inline(always)]
    pub(super) unsafe fn argument(self, index: usize) -> Word {
        *self.register(self.instr().sources().registers[index])
    }

    #[inline(always)]
    pub(super) unsafe fn owns_argument(self, index: usize) -> bool {
        self.instr().sources().borrowed >> index & 1 == 0
    }

    /// Whether releasing the owned ones of `count` arguments destroys nothing.
    #[inline(always)]
    unsafe fn arguments_survive(self, count: usize) -> bool {
        let survives = |word: Word| !word.is_pointer() || word.pointer().cast::<u32>().read() as usize > count;
        (0..count).all(|index| !self.owns_argument(index) || survives(self.argument(index)))
    }

    /// Whether the callable is this builtin, and releasing it and `count` arguments destroys nothing.
    #[inline(always)]
    unsafe fn calls_builtin(self, member: &Cell<*const Member>, count: usize) -> bool {
        exact::<NativeFunction>(self.c()).is_some_and(|function| std::ptr::eq(function.member, member.get()))
            && !is_last_reference(self.c())
            && self.arguments_survive(count)
    }

    /// Ends the handler of a builtin for which `calls_builtin` held.
    #[inline(always)]
    unsafe fn put_builtin_result(self, count: usize, result: Word) -> Next {
        for index in (0..count).filter(|&index| self.owns_argument(index) && self.argument(index).is_pointer()) {
            self.argument(index).release_pointer();
        }
        if self.has(OWNS_C) {
            self.c().release_pointer();
        }
        self.put(self.has(TO_LOCAL), result)
    }
}

fast! {
    /// `generator.send(value)`, or the same of a coroutine.
    fn send(cx) {
        let (method, receiver, value) = (cx.c(), *cx.receiver_register(), cx.argument(0));
        let frame = generator::delegate_frame(Obj::borrow_word(&*cx.receiver_register())).filter(|_| is_method(method, &KNOWN.send));
        let Some(frame) = frame.filter(|&frame| resume::can_enter(frame) && (value == NONE.word() || (*frame).status.state != State::Created)) else {
            return cx.defer(invoke::<1, true>);
        };
        // The generator's class keeps the method alive.
        method.release_pointer();
        cx.resume(frame, receiver, cx.take_from_run(0, 0))
    }

    fn len(cx) {
        match quick::length(cx.argument(0)).filter(|_| cx.calls_builtin(&KNOWN.len, 1)) {
            Some(length) => cx.put_builtin_result(1, Word::small(length as i64)),
            None => cx.defer(invoke::<1, false>),
        }
    }

    fn next(cx) {
        let put = |count| cx.calls_builtin(&KNOWN.next, count).then(|| exact::<ListIterator>(cx.argument(0))?.step())?;
        match cx.instr().n {
            1 if let Some(item) = put(1) => cx.put_builtin_result(1, item.into_word()),
            2 if let Some(item) = put(2) => cx.put_builtin_result(2, item.into_word()),
            1 if let Some(frame) = exact::<Generator>(cx.argument(0)).map(|_| generator::frame_of(cx.argument(0)))
                && cx.calls_builtin(&KNOWN.next, 0)
                && resume::can_enter(frame) =>
            {
                if cx.has(OWNS_C) {
                    cx.c().release_pointer();
                }
                cx.resume(frame, cx.take_from_run(0, 0), NONE.word())
            }
            1 => cx.defer(invoke::<1, false>),
            _ => cx.defer(invoke::<2, false>),
        }
    }

    fn isinstance(cx) {
        match quick::is_instance(cx.argument(0), cx.argument(1)).filter(|_| cx.calls_builtin(&KNOWN.isinstance, 2)) {
            Some(outcome) => cx.put_builtin_result(2, Obj::bool(outcome).into_word()),
            None => cx.defer(invoke::<2, false>),
        }
    }

    /// `type(object)`, or `str` of a string.
    fn class_or_text(cx) {
        if cx.instr().n != 1 || cx.instr().y != 0 || cx.has_receiver() || !cx.arguments_survive(1) {
            return cx.defer(construct);
        }
        let (class, object) = (cx.c().pointer().cast_const(), cx.argument(0));
        match () {
            () if class == Type::static_type().address() => cx.put_builtin_result(1, quick::lend(object).class().to_obj().into_word()),
            () if class == Str::static_type().address() && exact::<Str>(object).is_some() => cx.put_builtin_result(1, object.retain()),
            () => cx.defer(construct),
        }
    }

    /// `dict.get`.
    fn get<const DEFAULT: bool>(cx) {
        let (receiver, count) = (*cx.receiver_register(), 1 + usize::from(DEFAULT));
        let is_usual = is_method(cx.c(), &KNOWN.get) && receiver.is_pointer() && receiver.pointer().cast::<u32>().read() as usize > 1 + count * usize::from(cx.argument(0) == receiver || (DEFAULT && cx.argument(1) == receiver));
        let place = exact::<Dict>(receiver).filter(|_| is_usual && cx.arguments_survive(count)).and_then(|dict| dict.locate(&quick::lend(cx.argument(0))));
        let Some(place) = place else { return cx.defer(if DEFAULT { invoke::<2, true> } else { invoke::<1, true> }) };
        let value = place.as_ref().copied().unwrap_or(if DEFAULT { cx.argument(1) } else { NONE.word() }).retain();
        receiver.release_pointer();
        cx.put_builtin_result(count, value)
    }

    fn append(cx) {
        let (method, receiver) = (cx.c(), *cx.receiver_register());
        let is_append = is_method(method, &KNOWN.append);
        let Some(list) = exact::<List>(receiver).filter(|list| is_append && list.has_room() && !is_last_reference(receiver)) else {
            return cx.defer(invoke::<1, true>);
        };
        std::mem::forget(list.push_within_capacity(Obj::from_word(cx.take_from_run(0, 0))));
        // The class `list` keeps the method alive.
        method.release_pointer();
        receiver.release_pointer();
        cx.put(cx.has(TO_LOCAL), NONE.word())
    }
}

/// Answers a signal that came during a native call, so that its exception is raised inside the same `try`.
///
/// After `__enter__` it waits for the next poll, or the `with` would be entered and never left.
#[inline(always)]
pub(super) unsafe fn then_signals(callable: Word, result: PyResult<Obj>) -> PyResult<Obj> {
    #[cold]
    #[inline(never)]
    unsafe fn answer(callable: Word, result: PyResult<Obj>) -> PyResult<Obj> {
        let member = exact::<MethodDescriptor>(callable).and_then(|method| method.member);
        let member = member.or_else(|| exact::<NativeFunction>(callable).map(|function| function.member));
        if result.is_ok() && member.is_none_or(|member| member.name() != "__enter__") {
            interpreter().check_signals()?;
        }
        result
    }
    if poll::is_due() { answer(callable, result) } else { result }
}

/// Stands for any number of arguments, with or without keywords.
const ANY: usize = usize::MAX;

fn invoke_handler(instr: &Instr, method: bool) -> Handler {
    match instr.n {
        _ if instr.y != 0 => pick!(invoke[ANY], method),
        0 => pick!(invoke[0], method),
        1 => pick!(invoke[1], method),
        2 => pick!(invoke[2], method),
        _ => pick!(invoke[ANY], method),
    }
}

slow! {
    /// A builtin class.
    fn construct(cx) {
        let callable = cx.c();
        let class = exact::<Type>(callable).filter(|class| !class.has(flags::HEAP_TYPE) && !cx.has_receiver() && !poll::is_due());
        let Some(class) = class else {
            cx.learn(call_anything);
            return Ok(cx.at(cx.ip));
        };
        let needs_new_alone = class.slots().same(Object::class().slots(), Slot::Init) && !class.is_exactly::<Type>();
        let result = match class.slots().new().filter(|_| needs_new_alone) {
            Some(new) => thread().check_stack().and_then(|()| new(class.as_obj(), cx.gather(false))),
            None => class.as_obj().call_args(cx.gather(false)),
        };
        let result = then_signals(callable, result);
        cx.release_operands(callable);
        Ok(cx.store(result?))
    }

    /// Loading a method has checked the receiver's class.
    fn invoke<const COUNT: usize, const METHOD: bool>(cx) {
        let callable = cx.c();
        let target = match METHOD {
            true => exact::<MethodDescriptor>(callable).map(|method| (method.function, Obj::borrow_word(&*cx.receiver_register()))),
            false => exact::<NativeFunction>(callable).map(|function| (function.function, &function.receiver)),
        };
        let Some((function, receiver)) = target.filter(|_| cx.has_receiver() == METHOD) else {
            std::hint::cold_path();
            cx.learn(call_anything);
            return Ok(cx.at(cx.ip));
        };
        if COUNT == ANY {
            let result = then_signals(callable, function(receiver, cx.gather(false)));
            cx.release_operands(callable);
            return Ok(cx.store(result?));
        }
        let words = [0, 1].map(|index| if index < COUNT { cx.argument(index) } else { Word::EMPTY });
        let result = function(receiver, Args::positional(std::slice::from_raw_parts(words.as_ptr().cast(), COUNT)));
        let result = then_signals(callable, result);
        (0..COUNT).filter(|&index| cx.owns_argument(index)).for_each(|index| words[index].release());
        if METHOD {
            cx.receiver_register().read().release();
        }
        if (METHOD || cx.has(OWNS_C)) && callable.release_pointer() {
            krait_object::memory::release::destroy(callable.pointer());
        }
        Ok(cx.store(result?))
    }
}
