//! What belongs to the interpreter and to each thread, and the lock that orders them.

mod audit;
mod interpreter;
pub mod lock;
pub mod poll;
mod thread;
mod turn;

pub use interpreter::{Interpreter, Services, interpreter};
pub use lock::{with_lock, without_lock};
pub use thread::{Thread, current_address, thread};
pub use turn::{Turn, Turns};
