//! Calls from the side paths of machine code, which leave every register as it was.

use std::cell::Cell;

use krait_object::memory::cell::{Locked, NoPython};
use krait_object::memory::collector::{COLLECTOR, Cause};
use krait_object::memory::release;
use krait_object::state::poll::{self, Request};
use krait_object::value::Word;

macro_rules! trampoline {
    ($(#[$doc:meta])* $name:ident, $($float:literal)*) => {
        $(#[$doc])*
        #[cfg(target_arch = "x86_64")]
        #[unsafe(naked)]
        pub unsafe extern "C" fn $name(argument: u64, function: usize) {
            std::arch::naked_asm!(
                "push rax; push rcx; push rdx; push rsi; push rdi; push r8; push r9; push r10; push r11",
                "sub rsp, 128",
                $(concat!("movsd [rsp + 8 * ", $float, "], xmm", $float),)*
                "call rsi",
                $(concat!("movsd xmm", $float, ", [rsp + 8 * ", $float, "]"),)*
                "add rsp, 128",
                "pop r11; pop r10; pop r9; pop r8; pop rdi; pop rsi; pop rdx; pop rcx; pop rax",
                "ret",
            )
        }

        #[cfg(not(target_arch = "x86_64"))]
        pub unsafe extern "C" fn $name(_: u64, _: usize) {}
    };
}

trampoline!(
    /// Calls a function with one argument, for code that has no floats.
    call,
);
trampoline!(call_with_floats, 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15);

/// Set by `answer_poll` when the interpreter must answer.
// SAFETY: only machine code, which holds the lock, touches it.
pub static MUST_LEAVE: Locked<Cell<bool>> = unsafe { Locked::new(Cell::new(false)) };

/// Whatever would run Python code is postponed.
pub unsafe extern "C" fn destroy_quietly(object: Word) {
    NoPython::during(|| release::destroy(object.pointer()));
}

pub unsafe extern "C" fn destroy(object: Word) {
    release::destroy(object.pointer());
}

/// Collects, if that needs no Python code. A call must also be left to the interpreter once half the machine stack is used.
pub unsafe extern "C" fn answer_poll(is_call: u64) {
    if poll::take(Request::Collect) {
        COLLECTOR.collect_if_due(Cause::QuietPoll);
    }
    poll::rearm();
    MUST_LEAVE.set(poll::any_request() || *release::postponed_flag() || (is_call != 0 && poll::is_due()));
}
