//! A handler's view of its instruction and frame.

use super::prelude::*;
pub use crate::language::quick::exact;

#[derive(Clone, Copy)]
pub struct Cx {
    pub ip: *mut Instr,
    pub fp: *mut Frame,
}

/// Destroys an object whose count a fast handler has brought to zero, and goes on at `next`.
#[inline(never)]
unsafe extern "C" fn destroy_then(ip: *mut Instr, fp: *mut Frame, object: Word, next: *mut Instr) -> Next {
    (*fp).ip = ip;
    krait_object::memory::release::destroy(object.pointer());
    dispatch(Next { ip: next, fp })
}

/// Releases an operand that needs destroying, and then stores the instruction's result.
#[inline(never)]
pub unsafe extern "C" fn release_and_store(ip: *mut Instr, fp: *mut Frame, operand: Word, result: Word) -> Next {
    let cx = Cx { ip, fp };
    (*fp).ip = ip;
    operand.release();
    cx.put(cx.has(TO_LOCAL), result)
}

/// Whether releasing a pointer word would destroy its object.
#[inline(always)]
pub unsafe fn is_last_reference(word: Word) -> bool {
    word.pointer().cast::<u32>().read() == 1
}

impl Cx {
    #[inline(always)]
    pub unsafe fn instr<'a>(self) -> &'a mut Instr {
        &mut *self.ip
    }

    #[inline(always)]
    pub unsafe fn frame<'a>(self) -> &'a Frame {
        &*self.fp
    }

    #[inline(always)]
    pub unsafe fn has(self, flag: u8) -> bool {
        (*self.ip).has(flag)
    }

    #[inline(always)]
    pub unsafe fn register(self, index: Register) -> *mut Word {
        self.fp.add(1).cast::<Word>().add(index.into())
    }

    #[inline(always)]
    pub unsafe fn a(self) -> *mut Word {
        self.register((*self.ip).a)
    }

    #[inline(always)]
    pub unsafe fn b(self) -> Word {
        *self.register((*self.ip).b)
    }

    #[inline(always)]
    pub unsafe fn c(self) -> Word {
        *self.register((*self.ip).c)
    }

    #[inline(always)]
    pub unsafe fn x(self) -> Word {
        Word((*self.ip).x)
    }

    #[inline(always)]
    pub unsafe fn b_or_constant(self) -> Word {
        if self.has(CONSTANT_B) { self.x() } else { self.b() }
    }

    #[inline(always)]
    pub unsafe fn c_or_constant(self) -> Word {
        if self.has(CONSTANT_C) { self.x() } else { self.c() }
    }

    /// An operand as an owned word.
    #[inline(always)]
    pub unsafe fn own(self, word: Word, flag: u8) -> Word {
        if self.has(flag) { word } else { word.retain() }
    }

    /// Consumes operand `b`. Take `c` first if it may be borrowed from `b`.
    #[inline(always)]
    pub unsafe fn take_b(self) -> Obj {
        Obj::from_word(self.own(self.b_or_constant(), OWNS_B))
    }

    #[inline(always)]
    pub unsafe fn take_c(self) -> Obj {
        Obj::from_word(self.own(self.c_or_constant(), OWNS_C))
    }

    /// Whether releasing the owned ones of `b` and `c` would destroy neither.
    #[inline(always)]
    pub unsafe fn operands_survive(self, b: Word, c: Word) -> bool {
        let survives = |word: Word, flag| {
            !self.has(flag) || !word.is_pointer() || word.pointer().cast::<u32>().read() > 1 + u32::from(b == c)
        };
        survives(b, OWNS_B) && survives(c, OWNS_C)
    }

    /// Releases operands for which `operands_survive` held.
    #[inline(always)]
    pub unsafe fn let_go(self, b: Word, c: Word) {
        for (word, flag) in [(b, OWNS_B), (c, OWNS_C)] {
            if self.has(flag) && word.is_pointer() {
                word.release_pointer();
            }
        }
    }

    /// Gives the instruction the handler that suits what it has seen.
    #[inline]
    pub unsafe fn learn(self, handler: Handler) {
        if !std::ptr::fn_addr_eq(self.instr().handler, handler) {
            self.frame().body().set_handler(self.ip, handler);
        }
    }

    /// The name that the instruction's argument selects.
    #[inline]
    pub unsafe fn name<'a>(self) -> &'a Ref<Str> {
        let frame = self.frame();
        frame.code().names()[frame.body().site(self.ip).arg as usize].cast_unchecked()
    }

    #[inline(always)]
    pub unsafe fn at(self, ip: *mut Instr) -> Next {
        Next { ip, fp: self.fp }
    }

    #[inline(always)]
    pub unsafe fn following(self) -> Next {
        self.at(self.ip.add(1))
    }

    #[inline(always)]
    pub unsafe fn target(self) -> Next {
        self.at((*self.ip).y as *mut Instr)
    }

    /// Ends a fast handler by going on with the next instruction.
    #[inline(always)]
    pub unsafe fn next(self) -> Next {
        dispatch(self.following())
    }

    /// Ends a fast handler by giving the instruction to another.
    #[inline(always)]
    pub unsafe fn defer(self, handler: Handler) -> Next {
        handler(self.ip, self.fp)
    }

    /// Ends a fast handler by releasing a word and going on at `next`.
    #[inline(always)]
    pub unsafe fn release_then(self, word: Word, next: *mut Instr) -> Next {
        if word.is_pointer() && word.release_pointer() {
            std::hint::cold_path();
            return destroy_then(self.ip, self.fp, word, next);
        }
        dispatch(self.at(next))
    }

    /// Ends a fast handler by storing its result and going on at `next`.
    #[inline(always)]
    pub unsafe fn put_then(self, to_local: bool, value: Word, next: *mut Instr) -> Next {
        if to_local {
            return self.release_then(self.a().replace(value), next);
        }
        self.a().write(value);
        dispatch(self.at(next))
    }

    #[inline(always)]
    pub unsafe fn put(self, to_local: bool, value: Word) -> Next {
        self.put_then(to_local, value, self.ip.add(1))
    }

    /// Stores the result of a slow handler.
    #[inline(always)]
    pub unsafe fn store(self, value: Obj) -> Next {
        let old = self.a().replace(value.into_word());
        if self.has(TO_LOCAL) {
            old.release();
        }
        self.following()
    }

    /// Makes a frame that was just pushed the running one.
    #[inline(always)]
    pub unsafe fn enter(self, callee: *mut Frame) -> Next {
        (*self.fp).ip = self.ip;
        stack::link(thread(), callee, self.fp);
        Next { ip: (*callee).body().entry, fp: callee }
    }
}
