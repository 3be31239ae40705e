//! The `krait` command.

mod allocator;

#[global_allocator]
static ALLOCATOR: allocator::Allocator = allocator::Allocator;

fn main() -> std::process::ExitCode {
    krait::main(std::env::args_os().collect()).into()
}
