//! The interpreter: code objects, functions, frames, generators, and the machine that runs them.
//!
//! On its first call a code object's stack bytecode is verified and translated (`translate`) into
//! register instructions (`register`), each of which names the handler that executes it (`run`).
//! Rules of the language that need no registers live in `language`.
#![allow(clippy::new_ret_no_self)]

mod code;
pub mod frame;
pub mod function;
pub mod generator;
pub mod language;
pub mod register;
#[macro_use]
pub mod run;
pub mod tiering;
pub mod tracing;
pub mod translate;

pub use code::{Code, CodeParts, ImageReader, NoDebugRanges};
pub use frame::State as FrameState;
pub use frame::view::FrameView;
pub use frame::{FrameLocals, FrameObject, Traceback, current};
pub use function::{CellObject, Function, run_code};
pub use generator::saved;
pub use generator::{
    AsyncGenerator, AsyncGeneratorHooks, Coroutine, Generator, OriginTracking, Step, awaitable_iterator, send_to,
};

/// Completes this crate's classes. Call it before the interpreter starts.
pub fn install() {
    generator::install();
}
