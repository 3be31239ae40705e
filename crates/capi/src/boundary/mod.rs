//! How values, errors and control pass between the runtime and C code.

#[macro_use]
pub mod convert;
pub mod expose;
pub mod layout;
pub mod thread_state;
