//! Handlers that move values between registers.

use super::prelude::*;
use crate::language::namespaces::unbound_variable;

pub fn copy_handler(owned: bool, to_local: bool) -> Handler {
    pick!(copy, owned, to_local)
}

pub fn constant_handler(word: Word, to_local: bool) -> Handler {
    // SAFETY: the translator passes constants that its code object keeps alive.
    let counted = word.is_pointer() && unsafe { Obj::borrow_word(&word) }.reference_count().is_some();
    pick!(constant, counted, to_local)
}

fast! {
    fn copy<const OWNED: bool, const LOCAL: bool>(cx) {
        cx.put(LOCAL, if OWNED { cx.b() } else { cx.b().retain() })
    }

    fn constant<const COUNTED: bool, const LOCAL: bool>(cx) {
        let value = cx.x();
        if COUNTED {
            value.retain_pointer();
        }
        cx.put(LOCAL, value)
    }

    pub fn swap(cx) {
        std::ptr::swap(cx.a(), cx.register(cx.instr().b));
        cx.next()
    }

    pub fn discard(cx) {
        cx.release_then(cx.b(), cx.ip.add(1))
    }

    pub fn take_local(cx) {
        cx.put(false, cx.register(cx.instr().b).replace(Word::EMPTY))
    }

    pub fn check_bound(cx) {
        if cx.b() == Word::EMPTY { cx.defer(raise_unbound) } else { cx.next() }
    }
}

slow! {
    /// For the variable in `b`.
    pub(super) fn raise_unbound(cx) {
        Err(unbound_variable(cx.frame().code(), cx.instr().b.into()))
    }
}
