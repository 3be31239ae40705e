//! Runs what the command line names, in `__main__`, and then the prompt if it is wanted.

use std::ffi::OsStr;
use std::io::ErrorKind;
use std::io::{IsTerminal, Read};
use std::path::Path;

use krait_mod_code::{Mode, compile_source, marshal};
use krait_mod_sys::sys;
use krait_object::prelude::*;
use krait_vm::Code;
use krait_vm::language::import::ScriptFolder;

use crate::command_line::{Config, Program};
use crate::locations::text;

/// How a program ended.
#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    Status(u8),
    Interrupted,
}

fn main_namespace() -> PyResult<Ref<Dict>> {
    Ok(interpreter().import("__main__")?.parse::<&Ref<Module>>()?.dict())
}

fn execute(code: &Ref<Code>) -> PyResult<()> {
    let namespace = main_namespace()?;
    krait_vm::run_code(code, &namespace, namespace.as_obj(), None).map(drop)
}

fn put_first_on_path(folder: impl AsRef<OsStr>) -> PyResult<()> {
    interpreter().state::<ScriptFolder>().0.set(Some(text(&folder)));
    interpreter()
        .sys
        .get_name(name!("path"))
        .unwrap_or_default()
        .call_method(name!("insert"), &[Obj::int(0), text(folder)])
        .map(drop)
}

fn run_module(name: Obj, sets_argv: bool) -> PyResult<()> {
    interpreter().import_from("runpy", name!("_run_module_as_main"))?.call2(&name, &Obj::bool(sets_argv)).map(drop)
}

fn run_command(command: &OsStr) -> PyResult<()> {
    let (mut source, filename) = (text(command), name!("<string>"));
    if command.to_str().is_none() {
        sys::write_error("Unable to decode the command from the command line:\n");
    }
    if command
        .to_string_lossy()
        .lines()
        .find(|line| !line.trim().is_empty())
        .is_some_and(|line| line.starts_with([' ', '\t']))
    {
        source = interpreter().import_from("textwrap", name!("dedent"))?.call1(&source)?;
    }
    let code = compile_source(&source, filename, Mode::Exec)?;
    // Tracebacks find the source through linecache, which collects it from here if it is imported later.
    let entry = Tuple::new([code.to_obj(), source, filename.to_obj()]);
    if let Some(linecache) = interpreter().modules.get_name(name!("linecache")) {
        linecache.call_method(name!("_register_code"), &entry)?;
    }
    interpreter().sys.set_str("_command", entry)?;
    execute(&code)
}

fn run_source(contents: &[u8], filename: Obj, loader: Option<&Ref<Str>>) -> PyResult<()> {
    let namespace = main_namespace()?;
    namespace.set_str("__file__", &filename)?;
    namespace.set_str("__cached__", ())?;
    if let Some(loader) = loader {
        namespace.set_str(
            "__loader__",
            interpreter()
                .import_from("_frozen_importlib_external", loader)?
                .call2(name!("__main__").as_obj(), &filename)?,
        )?;
    }
    if !loader.is_some_and(|loader| loader.eq_str("SourcelessFileLoader")) {
        if let Some(end) = contents.iter().position(|&byte| byte == 0) {
            let lines = || contents[..end].split(|&byte| byte == b'\n');
            let place = (
                filename,
                lines().count(),
                0,
                lines().next_back().map(|line| String::from_utf8_lossy(line).into_owned()),
            );
            return Err(exc::SyntaxError.with_args(("source code cannot contain null bytes", place)));
        }
        return execute(&compile_source(Bytes::new(contents).as_obj(), filename.parse()?, Mode::Exec)?);
    }
    let body = contents.strip_prefix(&krait_bytecode::MAGIC_NUMBER).and_then(|rest| rest.get(12..));
    execute(marshal::loads(body.ok_or_else(|| error!(RuntimeError, "Bad magic number in .pyc file"))?)?.parse()?)
}

/// A zip file ends with the record of its directory, and a comment of under 64 KiB.
fn is_archive(contents: &[u8]) -> bool {
    contents.windows(22).rev().take(1 << 16).any(|record| record.starts_with(b"PK\x05\x06\0\0"))
}

fn run_file(path: &Path, config: &Config, extends_path: bool) -> PyResult<()> {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.into());
    krait_mod_io::note_path(full.as_os_str().as_encoded_bytes());
    let contents = std::fs::read(&full);
    let is_folder = match contents.as_ref().map_err(std::io::Error::kind) {
        Ok(contents) => is_archive(contents),
        Err(ErrorKind::NotADirectory) => {
            full.ancestors().find_map(|outer| std::fs::read(outer).ok()).is_some_and(|outer| is_archive(&outer))
        }
        Err(kind) => kind == ErrorKind::IsADirectory,
    };
    if is_folder {
        put_first_on_path(&full)?;
        return run_module(name!("__main__").to_obj(), false);
    }
    let contents = contents.map_err(|error| {
        let (command, reason) =
            (config.original_arguments[0].display(), Exc::from(error).as_obj().str().unwrap_or_else(|_| Str::empty()));
        sys::write_error(&format!("{command}: can't open file '{}': {reason}\n", full.display()));
        exc::SystemExit.with(2)
    })?;
    if extends_path {
        put_first_on_path(full.canonicalize().unwrap_or_else(|_| full.clone()).parent().unwrap_or(&full))?;
    }
    let skipped = contents.iter().position(|&byte| byte == b'\n').filter(|_| config.count('x') > 0).unwrap_or(0);
    let is_compiled = path.extension().is_some_and(|extension| extension == "pyc");
    run_source(
        &contents[skipped..],
        text(&full),
        Some(if is_compiled { name!("SourcelessFileLoader") } else { name!("SourceFileLoader") }),
    )
}

/// Runs a script between the start of a recording and the writing of its page, with no frame of the explorer's below it.
fn explore_file(path: &Path, config: &Config, extends_path: bool) -> PyResult<()> {
    let full = std::path::absolute(path).unwrap_or_else(|_| path.into());
    let arguments = [text(full), config.explore_output.as_ref().map(text).into_obj()];
    let session = interpreter().import_from("krait.explorer", name!("Session"))?.call(&arguments)?;
    let outcome = run_file(path, config, extends_path);
    session.call_method(name!("finish"), &[outcome.clone().err().into_obj()]).and(outcome)
}

fn prompt() -> PyResult<()> {
    interpreter().import_from("_prompt", name!("interact"))?.call(&[]).map(drop)
}

fn greet(config: &Config) -> PyResult<()> {
    if config.count('q') == 0 {
        let advice = "Type \"help\", \"copyright\", \"credits\" or \"license\" for more information.";
        sys::write_error(&format!("Python {} on {}\n{advice}\n", sys::version(), std::env::consts::OS));
    }
    let Some(path) = config.variable("PYTHONSTARTUP") else { return Ok(()) };
    let contents = std::fs::read(&path).map_err(|error| {
        sys::write_error("Could not open PYTHONSTARTUP\n");
        krait_object::types::exception::os_error(&error, Some(&text(&path)), None)
    })?;
    let outcome = run_source(&contents, text(&path), None);
    [name!("__file__"), name!("__cached__")]
        .into_iter()
        .try_for_each(|name| main_namespace()?.remove(name.as_obj()).map(drop))?;
    outcome
}

/// Reports an uncaught exception.
fn ending(result: PyResult<()>) -> Ending {
    let Err(error) = result else { return Ending::Status(0) };
    if !error.matches(&exc::SystemExit) {
        return match sys::print_error(&error) {
            Ok(()) if error.as_obj().class().is(exc::KeyboardInterrupt.class()) => Ending::Interrupted,
            Ok(()) => Ending::Status(1),
            exit => ending(exit),
        };
    }
    let status = error.as_obj().get_attr(name!("code")).unwrap_or_default();
    Ending::Status(match status.int_view() {
        Some(status) => status.to_i64().unwrap_or(-1) as u8,
        None if status.is_none() => 0,
        None => {
            sys::flush_standard_streams();
            sys::write_error_text(&status.str().unwrap_or_else(|_| Str::empty()));
            sys::write_error("\n");
            1
        }
    })
}

pub fn run(config: &Config) -> Ending {
    let extends_path = config.level('P', "PYTHONSAFEPATH") == 0;
    let is_interactive = || config.count('i') > 0 || std::io::stdin().is_terminal();
    let add_folder = |folder: &OsStr| if extends_path { put_first_on_path(folder) } else { Ok(()) };
    let only_prompt = config.program == Program::Input && is_interactive();
    let result = match &config.program {
        Program::File(path) if config.explores => explore_file(Path::new(path), config, extends_path),
        Program::File(path) => run_file(Path::new(path), config, extends_path),
        Program::Module(name) => add_folder(std::env::current_dir().unwrap_or_default().as_os_str())
            .and_then(|()| run_module(text(name), true)),
        Program::Command(command) => add_folder(OsStr::new("")).and_then(|()| run_command(command)),
        Program::Input if only_prompt => add_folder(OsStr::new("")).and_then(|()| greet(config)),
        Program::Input => add_folder(OsStr::new("")).and_then(|()| {
            let mut contents = Vec::new();
            std::io::stdin().read_to_end(&mut contents)?;
            run_source(&contents, "<stdin>".into_obj(), None)
        }),
    };
    // The program may have set the variable itself.
    let inspects = config.level('i', "PYTHONINSPECT") > 0 && config.program != Program::Input && is_interactive();
    match result {
        Err(exit) if inspects && exit.matches(&exc::SystemExit) => drop(sys::print_error(&exit)),
        Err(exit) if exit.matches(&exc::SystemExit) => return ending(Err(exit)),
        _ if inspects || only_prompt => _ = ending(result),
        _ => return ending(result),
    }
    ending(prompt())
}
