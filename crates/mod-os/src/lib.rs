//! The native modules for the operating system, which is 64-bit Linux.
//!
//! Invariant: a call that can block lets other threads run, and starts again after a signal whose
//! handler returns. Every descriptor is made non-inheritable.

mod call;
mod errno;
mod fcntl;
mod locale;
mod mmap;
mod multiprocessing;
mod path;
mod posix;
mod resource;
mod select;
mod socket;
mod subprocess;
mod sys;
mod syslog;
mod termios;
mod time;
mod users;

use krait_object::prelude::*;
pub use posix::ProcessorCount;
pub use posix::process::{after_fork, before_fork};

pub static MODULES: &[ModuleDef] = &[
    ModuleDef { name: "posix", doc: "The system calls behind the os module.", init: posix::init },
    ModuleDef { name: "time", doc: "Clocks, and conversion between forms of time.", init: time::init },
    ModuleDef { name: "errno", doc: "The system's error numbers.", init: errno::init },
    ModuleDef { name: "pwd", doc: "The database of users.", init: users::init_pwd },
    ModuleDef { name: "grp", doc: "The database of groups.", init: users::init_grp },
    ModuleDef { name: "fcntl", doc: "Control of open files.", init: fcntl::init },
    ModuleDef { name: "resource", doc: "The limits and the usage of a process.", init: resource::init },
    ModuleDef { name: "termios", doc: "The settings of terminals.", init: termios::init },
    ModuleDef { name: "select", doc: "Waiting until files are ready.", init: select::init },
    ModuleDef { name: "_socket", doc: "The system calls behind the socket module.", init: socket::init },
    ModuleDef { name: "mmap", doc: "Files and memory, mapped into the address space.", init: mmap::init },
    ModuleDef { name: "syslog", doc: "Messages for the system's log.", init: syslog::init },
    ModuleDef { name: "_multiprocessing", doc: "Semaphores that processes share.", init: multiprocessing::init },
    ModuleDef {
        name: "_posixshmem",
        doc: "Named shared memory.",
        init: Ref::add_functions::<multiprocessing::SharedMemory>,
    },
    ModuleDef { name: "_locale", doc: "The C library's locales.", init: locale::init },
    ModuleDef {
        name: "_posixsubprocess",
        doc: "Starts a program for subprocess.",
        init: Ref::add_functions::<subprocess::Spawn>,
    },
];

/// The named constants of `libc`, as `&[(name, value)]`. Those that it lacks are written `NAME = value`.
macro_rules! constants {
    (@value $name:ident) => { libc::$name as i64 };
    (@value $name:ident $value:literal) => { $value };
    ($($name:ident $(= $value:literal)?)*) => { &[$((stringify!($name), $crate::constants!(@value $name $($value)?))),*] };
}
use constants;

fn add_constants(module: &Ref<Module>, constants: &[(&str, i64)]) -> PyResult<()> {
    let dict = module.dict();
    dict.reserve(constants.len())?;
    constants.iter().try_for_each(|&(name, value)| dict.set_str(name, value))
}

/// An array of Python values.
macro_rules! values {
    ($($value:expr),* $(,)?) => { [$(krait_object::native::IntoObj::into_obj($value)),*] };
}
use values;
