//! Where a compiler joins the machine.
//!
//! With one installed, a *counter* precedes each place where a frame often arrives: the start of a
//! function, the head of a loop, and what follows a yield. A counter that runs out goes to the
//! compiler, which may give it machine code as its handler.

use std::cell::Cell;

use krait_bytecode::Opcode;
use krait_object::memory::cell::Locked;

use crate::register::Handler;

#[derive(Clone, Copy)]
pub struct Compiler {
    /// How many arrivals a counter starts with.
    pub threshold: u64,
    pub on_hot: Handler,
}

// SAFETY: it is set before the interpreter starts, and read only under the lock.
pub static COMPILER: Locked<Cell<Option<Compiler>>> = unsafe { Locked::new(Cell::new(None)) };

/// Changes whenever something reaches into running frames. Machine code leaves when it sees that.
// SAFETY: only running code, which holds the lock, touches it.
pub static DISTURBANCES: Locked<Cell<u32>> = unsafe { Locked::new(Cell::new(0)) };

pub(crate) fn disturb() {
    DISTURBANCES.set(DISTURBANCES.get().wrapping_add(1));
}

/// Where a counter stands.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Arrival {
    Entry,
    Loop,
    Resume,
}

/// What a register instruction does, which its handler no longer tells once it has learned.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Role {
    Counter(Arrival),
    Copy,
    Constant,
    Swap,
    Discard,
    CheckBound,
    /// The work of this bytecode instruction, and of those fused with it.
    Operation(Opcode),
}
