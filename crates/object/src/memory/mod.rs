//! An object's life: allocation, mutation, release, weak references and the cycle collector.
//!
//! ```text
//!  -32      -24       -16      -8           0         16
//! | dict | values | shape | collector | header | payload | members | attribute values or tail
//! `-- with a __dict__ ---' `if collectable'
//! ```

pub mod alloc;
pub mod cell;
pub mod checked;
pub mod collector;
pub mod release;
pub mod roster;
pub mod trace;
pub mod tracking;
pub mod weak;
