//! `readline`: line editing for `input`, with history and completion.
//!
//! Invariant: all settings live here, and are given to the editor anew for each line.
#![forbid(unsafe_code)]

mod editing;
mod history;

use std::cell::{Cell, RefCell};

use krait_mod_io::LineEditor;
use krait_object::prelude::*;

pub static MODULES: &[ModuleDef] =
    &[ModuleDef { name: "readline", doc: "Line editing for input(), with history and completion.", init }];

/// The version of GNU readline whose interface this follows.
const INTERFACE_VERSION: i32 = 0x0802;

#[derive(Default)]
struct State {
    history: RefCell<Vec<String>>,
    /// How many lines a history file keeps.
    history_limit: Cell<Option<usize>>,
    skips_history: Cell<bool>,
    line: RefCell<String>,
    /// What `insert_text` has added since a hook was called.
    inserted: RefCell<String>,
    /// The word being completed, in characters.
    word: Cell<(usize, usize)>,
    delimiters: RefCell<String>,
    tab_completes: Cell<bool>,
    uses_vi_keys: Cell<bool>,
    completer: Field<Option<Obj>>,
    display_hook: Field<Option<Obj>>,
    startup_hook: Field<Option<Obj>>,
    pre_input_hook: Field<Option<Obj>>,
}

fn state() -> &'static State {
    interpreter().state()
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    state().delimiters.replace(" \t\n`~!@#$%^&*()-=+[{]}\\|;:'\",<>/?".into());
    interpreter().state::<LineEditor>().0.set(Some(editing::read_line));
    module.add_functions::<Settings>()?;
    module.add_functions::<history::History>()?;
    module.set("backend", "readline")?;
    module.set("_READLINE_VERSION", INTERFACE_VERSION)?;
    module.set("_READLINE_RUNTIME_VERSION", INTERFACE_VERSION)?;
    module.set("_READLINE_LIBRARY_VERSION", "rustyline")
}

fn set_hook(name: &str, place: &Field<Option<Obj>>, function: Option<Obj>) -> PyResult<()> {
    if function.as_ref().is_some_and(|function| !function.is_callable()) {
        return Err(type_error!("set_{name}(func): argument not callable"));
    }
    place.set(function);
    Ok(())
}

/// Follows the two kinds of line in an init file that matter here: the editing mode, and what Tab does.
fn obey(line: &str) {
    match line.to_lowercase().replace(':', " ").split_whitespace().collect::<Vec<_>>()[..] {
        ["set", "editing-mode", mode] => state().uses_vi_keys.set(mode == "vi"),
        ["tab" | "\"\\t\"" | "c-i" | "control-i" | "\"\\c-i\"", action] => {
            state().tab_completes.set(action.ends_with("complete"))
        }
        _ => {}
    }
}

#[py_functions]
impl Settings {
    /// Follow one line of an init file. Only the editing mode and the binding of Tab have an effect.
    fn parse_and_bind(string: &str) {
        obey(string);
    }

    /// Follow an init file, by default ~/.inputrc.
    fn read_init_file(#[arg(none)] filename: Option<&Obj>) -> PyResult<()> {
        String::from_utf8_lossy(&std::fs::read(history::path_of(filename, ".inputrc")?)?).lines().for_each(obey);
        Ok(())
    }

    /// The line being edited.
    fn get_line_buffer() -> String {
        [&*state().line.borrow(), &*state().inserted.borrow()].map(String::as_str).concat()
    }

    /// Insert text at the cursor, from a hook or a completer.
    fn insert_text(string: &str) {
        state().inserted.borrow_mut().push_str(string);
    }

    /// Nothing to do: the editor redraws the line when the hook or the completer returns.
    fn redisplay() {}

    /// Set the function that is called with (text, n) for the nth completion, until it returns None.
    fn set_completer(#[arg(none)] function: Option<Obj>) -> PyResult<()> {
        set_hook("completer", &state().completer, function)
    }

    /// The completer, or None.
    fn get_completer() -> Option<Obj> {
        state().completer.get()
    }

    /// Set the function that shows several completions: (text, matches, longest length).
    fn set_completion_display_matches_hook(#[arg(none)] function: Option<Obj>) -> PyResult<()> {
        set_hook("completion_display_matches_hook", &state().display_hook, function)
    }

    /// Set the function that is called before each prompt.
    fn set_startup_hook(#[arg(none)] function: Option<Obj>) -> PyResult<()> {
        set_hook("startup_hook", &state().startup_hook, function)
    }

    /// Set the function that is called before each line is read.
    fn set_pre_input_hook(#[arg(none)] function: Option<Obj>) -> PyResult<()> {
        set_hook("pre_input_hook", &state().pre_input_hook, function)
    }

    /// The code of the key that asks for completion.
    fn get_completion_type() -> u8 {
        b'\t'
    }

    /// Where the word being completed starts.
    fn get_begidx() -> usize {
        state().word.get().0
    }

    /// Where the word being completed ends.
    fn get_endidx() -> usize {
        state().word.get().1
    }

    /// Set the characters that end a word.
    fn set_completer_delims(string: &str) {
        state().delimiters.replace(string.into());
    }

    /// The characters that end a word.
    fn get_completer_delims() -> String {
        state().delimiters.borrow().clone()
    }
}
