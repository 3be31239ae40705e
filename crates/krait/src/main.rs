//! The `krait` command.
//!
//! It has C's entry point, since Rust's parses the process's whole memory map to guard the stack,
//! and the interpreter guards that itself.
#![no_main]

mod allocator;
mod mapping;

#[cfg(feature = "checked")]
#[global_allocator]
static ALLOCATOR: krait::checked::CheckedAllocator<allocator::Allocator> =
    krait::checked::CheckedAllocator(allocator::Allocator);

#[cfg(not(feature = "checked"))]
#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

// SAFETY: nothing else defines `main`, and C's caller does not mind unused arguments.
#[unsafe(no_mangle)]
extern "C" fn main() -> std::ffi::c_int {
    mapping::divide();
    krait::reserve::share_address_space();
    krait::main(std::env::args_os().collect()).into()
}
