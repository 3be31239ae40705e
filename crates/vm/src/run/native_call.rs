//! Calls of native functions, and the few builtins that are worth a handler of their own.
//!
//! Operands are as in `call`. A builtin is known by its entry in a member table, which is static.

use std::cell::Cell;

use krait_object::memory::cell::Locked;
use krait_object::native::Member;
use krait_object::types::{ListIterator, MethodDescriptor};

use super::call::call_anything;
use super::context::{exact, is_last_reference};
use super::prelude::*;

struct Known {
    len: Cell<*const Member>,
    next: Cell<*const Member>,
    isinstance: Cell<*const Member>,
    append: Cell<*const Member>,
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
        return Some(if is_append { known(&KNOWN.append, member, append) } else { call_method });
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
        _ => call_function,
    })
}

impl Cx {
    #[inline(always)]
    unsafe fn argument(self, index: usize) -> Word {
        *self.register(self.instr().sources().registers[index])
    }

    #[inline(always)]
    unsafe fn owns_argument(self, index: usize) -> bool {
        self.instr().sources().borrowed >> index & 1 == 0
    }

    /// Whether the callable is this builtin, and releasing it and `count` arguments destroys nothing.
    #[inline(always)]
    unsafe fn calls_builtin(self, member: &Cell<*const Member>, count: usize) -> bool {
        let survives = |word: Word| !word.is_pointer() || word.pointer().cast::<u32>().read() as usize > count;
        exact::<NativeFunction>(self.c()).is_some_and(|function| std::ptr::eq(function.member, member.get()))
            && !is_last_reference(self.c())
            && (0..count).all(|index| !self.owns_argument(index) || survives(self.argument(index)))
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
    fn call_function(cx) {
        cx.defer(if exact::<NativeFunction>(cx.c()).is_some() && !cx.has_receiver() { invoke_function } else { call_anything })
    }

    /// Loading the method has checked the receiver's class.
    fn call_method(cx) {
        cx.defer(if exact::<MethodDescriptor>(cx.c()).is_some() && cx.has_receiver() { invoke_method } else { call_anything })
    }

    fn len(cx) {
        let object = cx.argument(0);
        let length = (exact::<List>(object).map(List::len))
            .or_else(|| exact::<Str>(object).map(Str::len))
            .or_else(|| exact::<Tuple>(object).map(|tuple| tuple.len()))
            .or_else(|| exact::<Dict>(object).map(Dict::len));
        match length.filter(|_| cx.calls_builtin(&KNOWN.len, 1)) {
            Some(length) => cx.put_builtin_result(1, Word::small(length as i64)),
            None => cx.defer(call_function),
        }
    }

    fn next(cx) {
        let put = |count| cx.calls_builtin(&KNOWN.next, count).then(|| exact::<ListIterator>(cx.argument(0))?.step())?;
        match cx.instr().n {
            1 if let Some(item) = put(1) => cx.put_builtin_result(1, item.into_word()),
            2 if let Some(item) = put(2) => cx.put_builtin_result(2, item.into_word()),
            _ => cx.defer(call_function),
        }
    }

    fn isinstance(cx) {
        let (object, class) = (cx.argument(0), cx.argument(1));
        let outcome = exact::<Type>(class).and_then(|class| {
            let own = Obj::borrow_word(&*cx.register(cx.instr().sources().registers[0])).class();
            // Only a class that overrides `__class__` can claim to be what it is not.
            if own.is_subclass_inline(class) { Some(true) } else { (!object.is_pointer() || own.is_honest_about_class()).then_some(false) }
        });
        match outcome.filter(|_| cx.calls_builtin(&KNOWN.isinstance, 2)) {
            Some(outcome) => cx.put_builtin_result(2, Obj::bool(outcome).into_word()),
            None => cx.defer(call_function),
        }
    }

    fn append(cx) {
        let (method, receiver) = (cx.c(), *cx.receiver_register());
        let is_append = exact::<MethodDescriptor>(method).and_then(|method| method.member).is_some_and(|member| std::ptr::eq(member, KNOWN.append.get()));
        let Some(list) = exact::<List>(receiver).filter(|list| is_append && list.len() < list.capacity() && !is_last_reference(receiver)) else {
            return cx.defer(call_method);
        };
        std::mem::forget(list.push_within_capacity(Obj::from_word(cx.take_from_run(0, 0))));
        // The class `list` keeps the method alive.
        method.release_pointer();
        receiver.release_pointer();
        cx.put(cx.has(TO_LOCAL), NONE.word())
    }
}

slow! {
    fn invoke_function(cx) {
        let callable = cx.c();
        let function = &*callable.pointer().add(1).cast::<NativeFunction>();
        let result = (function.function)(&function.receiver, cx.gather(false));
        cx.release_operands(callable);
        Ok(cx.store(result?))
    }

    fn invoke_method(cx) {
        let callable = cx.c();
        let method = &*callable.pointer().add(1).cast::<MethodDescriptor>();
        let result = (method.function)(Obj::borrow_word(&*cx.receiver_register()), cx.gather(false));
        cx.release_operands(callable);
        Ok(cx.store(result?))
    }
}
