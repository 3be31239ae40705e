//! krait, an implementation of Python 3.14: this crate joins the others into one interpreter.

pub mod checked;
mod command_line;
mod locale;
mod locations;
mod program;
pub mod reserve;
mod shutdown;
mod startup;

use std::ffi::OsString;
use std::io::Write;

use command_line::{Config, Parsed};
use krait_object::PyResult;
use krait_object::state::Thread;

/// Does what the `python` command does with these arguments, and returns the exit status.
pub fn main(arguments: Vec<OsString>) -> u8 {
    let config = match Config::parse(arguments) {
        Ok(Parsed::Run(config)) => config,
        Ok(Parsed::Print(text)) => return u8::from(std::io::stdout().write_all(text.as_bytes()).is_err()),
        Ok(Parsed::Refuse(complaint)) => {
            eprintln!("Fatal Python error: {complaint}");
            return 1;
        }
        Err(error) => {
            eprintln!(
                "{}\n{}\nTry `krait -h' for more information.",
                command_line::describe(&error),
                command_line::USAGE
            );
            return 2;
        }
    };
    Thread::run(|| match startup::start(&config) {
        Ok(()) if cfg!(feature = "checked") && config.extended("leaks", "KRAIT_LEAKS").is_some() => {
            shutdown::finish(checked::find_leaks(|| program::run(&config)).unwrap_or(program::Ending::Status(1)))
        }
        Ok(()) => shutdown::finish(program::run(&config)),
        Err(error) => {
            eprintln!("krait: cannot start: {}", shutdown::describe(&error));
            1
        }
    })
}

/// Starts an isolated interpreter for a Rust program to call into. It and all such calls belong inside `Thread::run`.
pub fn start_embedded() -> PyResult<()> {
    match Config::parse(["krait", "-I"].map(OsString::from).into()) {
        Ok(Parsed::Run(config)) => startup::start(&config),
        _ => unreachable!("these options are valid"),
    }
}
