//! Register code: what a code object becomes in order to run.
//!
//! A frame's registers are its locals, then one for each position of the value stack. An
//! instruction owns the operands that its flags say it does, and consumes them even if it raises.

use std::cell::{Cell, OnceCell, RefCell};
use std::rc::Rc;

use krait_object::value::Word;

use crate::frame::Frame;

pub type Register = u16;

/// Where execution goes on. A null `ip` ends a run, with its outcome in place of `fp`.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Next {
    pub ip: *mut Instr,
    pub fp: *mut Frame,
}

pub type Handler = unsafe extern "C" fn(*mut Instr, *mut Frame) -> Next;

/// The destination `a` is a local, whose old value must be released.
pub const TO_LOCAL: u8 = 1;
pub const OWNS_A: u8 = 2;
pub const OWNS_B: u8 = 4;
pub const OWNS_C: u8 = 8;
/// The operand is the constant in `x`.
pub const CONSTANT_B: u8 = 16;
pub const CONSTANT_C: u8 = 32;
/// A test jumps to `y`, on the outcome that `IF_TRUE` gives, instead of storing it.
pub const BRANCHES: u8 = 64;
pub const IF_TRUE: u8 = 128;

/// One instruction. `a` is usually the destination, and `b` and `c` the operands; `x` and `y` hold
/// constants, jump targets and caches. Handlers rewrite themselves and their caches as they learn.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Instr {
    pub handler: Handler,
    pub a: Register,
    pub b: Register,
    pub c: Register,
    pub flags: u8,
    pub n: u8,
    pub x: u64,
    pub y: u64,
}

const _: () = assert!(size_of::<Instr>() == 32);

impl Instr {
    /// The start of an instruction whose handler is chosen once its other fields are known.
    pub const UNCHOSEN: Self = Self::new(crate::run::branch::do_nothing);

    pub const fn new(handler: Handler) -> Self {
        Self { handler, a: 0, b: 0, c: 0, flags: 0, n: 0, x: 0, y: 0 }
    }

    #[inline(always)]
    pub fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    #[inline(always)]
    pub fn sources(&self) -> &Sources {
        // SAFETY: `Sources` is eight bytes of plain integers.
        unsafe { &*(&raw const self.x).cast() }
    }

    #[inline(always)]
    pub fn sources_mut(&mut self) -> &mut Sources {
        // SAFETY: as above.
        unsafe { &mut *(&raw mut self.x).cast() }
    }
}

/// The `x` of an instruction with a run of operands. The first few may be borrowed from any
/// register; the others are owned, and lie at their own stack positions.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Sources {
    pub registers: [Register; Self::MOST],
    /// A bit for each operand that is borrowed.
    pub borrowed: u8,
    /// How often a call has had to choose another handler.
    pub misses: u8,
}

impl Sources {
    pub const MOST: usize = 3;
}

/// What an instruction stands for in the bytecode, and the value stack below its operands.
#[derive(Clone, Copy)]
pub struct Site {
    pub offset: u32,
    /// The argument of the bytecode instruction.
    pub arg: u32,
    /// A bit for each stack position whose value was folded into a later instruction.
    pub folded: u32,
    pub depth: u16,
    /// One more than the index of the catcher that covers it, or zero.
    pub catcher: u16,
}

impl Site {
    pub fn owns(&self, position: usize) -> bool {
        position >= 32 || self.folded >> position & 1 == 0
    }
}

/// An entry of the exception table. The stack below its depth is always in registers.
#[derive(Clone, Copy)]
pub struct Catcher {
    pub target: u32,
    pub depth: u16,
    pub pushes_position: bool,
}

/// Guards and their details. A guard of all ones is unused.
pub type Choices = [Cell<(u64, u64)>; 6];

/// What binding keywords and defaults needs to know of a function's parameters.
#[derive(Clone, Copy)]
pub struct Named {
    /// The interned names, which the code object keeps alive.
    pub names: *const Word,
    pub positional_only: usize,
    pub positional: usize,
    pub all: usize,
}

pub struct Body {
    pub entry: *mut Instr,
    /// The bytes of a frame with all its registers.
    pub frame_size: usize,
    /// The registers below the value stack: the variables, then the namespace if names are used.
    pub locals: usize,
    pub has_namespace: bool,
    /// The number of parameters if all are positional and there is no namespace; else `usize::MAX`.
    pub plain_parameters: usize,
    /// The code object that owns this body, and the constants and names that it points at.
    pub code: Word,
    pub sites: Box<[Site]>,
    pub catchers: Box<[Catcher]>,
    /// Each instruction's line, or -1.
    pub lines: OnceCell<Box<[i32]>>,
    /// In a body with probes: the index of each op's first instruction.
    pub starts: Box<[u32]>,
    /// The caches of instructions that have seen several kinds of object.
    pub tables: RefCell<Vec<Rc<Choices>>>,
    /// What a compiler knows of this body.
    pub compiled: OnceCell<Rc<dyn std::any::Any>>,
    /// The own handlers of the instructions that have a stand-in.
    pub displaced: RefCell<Vec<Option<Handler>>>,
    /// Set unless the function takes `*args` or `**kwargs`, has a namespace, or has over 64 parameters.
    pub named: Option<Named>,
}

impl Body {
    #[inline(always)]
    pub fn index_of(&self, ip: *const Instr) -> usize {
        (ip as usize).wrapping_sub(self.entry as usize) / size_of::<Instr>()
    }

    /// Changes an instruction's own handler, which is put aside while something stands in for it.
    pub fn set_handler(&self, ip: *mut Instr, handler: Handler) {
        match self.displaced.borrow_mut().get_mut(self.index_of(ip)) {
            Some(Some(own)) => *own = handler,
            // SAFETY: the index was that of an instruction.
            _ => unsafe { (*self.instr(self.index_of(ip))).handler = handler },
        }
    }

    pub fn instr(&self, index: usize) -> *mut Instr {
        assert!(index < self.sites.len());
        self.entry.wrapping_add(index)
    }

    /// Puts a handler in the place of an instruction's own.
    pub fn displace(&self, index: usize, stand_in: Handler) {
        let mut displaced = self.displaced.borrow_mut();
        displaced.resize(self.sites.len(), None);
        // SAFETY: the instruction exists, and nothing borrows it.
        displaced[index].get_or_insert(unsafe { std::mem::replace(&mut (*self.instr(index)).handler, stand_in) });
    }

    pub fn own_handler(&self, index: usize) -> Handler {
        // SAFETY: the instruction exists.
        self.displaced.borrow().get(index).copied().flatten().unwrap_or(unsafe { (*self.instr(index)).handler })
    }

    /// Gives an instruction its own handler back.
    pub fn restore(&self, index: usize) {
        if let Some(own) = self.displaced.borrow_mut().get_mut(index).and_then(Option::take) {
            // SAFETY: the instruction exists, and nothing borrows it.
            unsafe { (*self.instr(index)).handler = own };
        }
    }

    #[inline(always)]
    pub fn site(&self, ip: *const Instr) -> &Site {
        &self.sites[self.index_of(ip)]
    }
}

impl Drop for Body {
    fn drop(&mut self) {
        // SAFETY: the translator leaked a boxed slice with one instruction for each site.
        drop(unsafe { Box::from_raw(std::ptr::slice_from_raw_parts_mut(self.entry, self.sites.len())) });
    }
}
