//! Reads one line at the terminal.
//!
//! Invariant: the editor runs without the interpreter lock, and takes it only to call the completer. As with GNU
//! readline, errors in hooks and completers are dropped.

use std::sync::{Mutex, PoisonError};

use krait_object::prelude::*;
use krait_object::state::{with_lock, without_lock};
use rustyline::config::Configurer;
use rustyline::error::{ReadlineError, Signal};
use rustyline::history::{History, MemHistory};
use rustyline::{Cmd, CompletionType, Config, Context, EditMode, Editor, KeyCode, KeyEvent, Modifiers};

use crate::state;

const SIGINT: i64 = 2;

struct Helper;

impl rustyline::Helper for Helper {}
impl rustyline::highlight::Highlighter for Helper {}
impl rustyline::validate::Validator for Helper {}

impl rustyline::hint::Hinter for Helper {
    type Hint = String;
}

impl rustyline::completion::Completer for Helper {
    type Candidate = String;

    fn complete(&self, line: &str, cursor: usize, _: &Context<'_>) -> rustyline::Result<(usize, Vec<String>)> {
        Ok(with_lock(|| complete(line, cursor)))
    }
}

/// Where the word before the cursor starts, and what could replace it.
fn complete(line: &str, cursor: usize) -> (usize, Vec<String>) {
    let state = state();
    let start = line[..cursor].trim_end_matches(|letter| !state.delimiters.borrow().contains(letter)).len();
    let word = line[start..cursor].into_obj();
    state.line.replace(line.into());
    state.word.set((line[..start].chars().count(), line[..cursor].chars().count()));
    let nth =
        |index: usize| Some(state.completer.get()?.call2(&word, &index.into_obj()).ok()?.cast::<Str>()?.to_string());
    let mut matches: Vec<_> = (0..).map_while(nth).collect();
    matches.sort();
    matches.dedup();
    if let inserted = state.inserted.take()
        && !inserted.is_empty()
    {
        return (cursor, vec![inserted]);
    }
    if let Some(hook) = state.display_hook.get().filter(|_| matches.len() > 1) {
        let longest = matches.iter().map(|text| text.chars().count()).max();
        let shared = rustyline::completion::longest_common_prefix(&matches).unwrap_or_default().to_owned();
        drop(hook.call(&[word, matches.into_obj(), longest.into_obj()]));
        return (start, vec![shared]);
    }
    (start, matches)
}

/// The prompt as it takes up room, and as it is written. Control-A and Control-B enclose what takes up none.
fn split_prompt(prompt: &str) -> (String, String) {
    let visible = prompt.split('\x01').map(|part| part.rsplit('\x02').next().unwrap_or_default()).collect();
    (visible, prompt.replace(['\x01', '\x02'], ""))
}

type LineEditor = Editor<Helper, MemHistory>;

/// Kept between lines, because it holds the keys that were typed or pasted ahead.
static IDLE_EDITOR: Mutex<Option<LineEditor>> = Mutex::new(None);

fn edit(prompt: &str, initial: &str) -> rustyline::Result<String> {
    let config = Config::builder()
        .completion_type(CompletionType::List)
        .bracketed_paste(false)
        .max_history_size(usize::MAX)?
        .build();
    let mut history = MemHistory::with_config(&config);
    state().history.borrow().iter().try_for_each(|line| history.add(line).map(drop))?;
    let idle = || IDLE_EDITOR.lock().unwrap_or_else(PoisonError::into_inner);
    let mut editor = idle().take().map_or_else(|| Editor::with_history(config, MemHistory::new()), Ok)?;
    *editor.history_mut() = history;
    editor.set_helper(Some(Helper));
    editor.set_edit_mode(if state().uses_vi_keys.get() { EditMode::Vi } else { EditMode::Emacs });
    let tab = if state().tab_completes.get() { Cmd::Complete } else { Cmd::Insert(1, "\t".into()) };
    editor.bind_sequence(KeyEvent(KeyCode::Tab, Modifiers::NONE), tab);
    let (visible, styled) = split_prompt(prompt);
    let line = without_lock(|| editor.readline_with_initial(&(visible.as_str(), styled.as_str()), (initial, "")));
    *idle() = Some(editor);
    line
}

pub fn read_line(prompt: &str) -> PyResult<Obj> {
    let state = state();
    loop {
        state.line.take();
        state.inserted.take();
        [&state.startup_hook, &state.pre_input_hook]
            .into_iter()
            .filter_map(Field::get)
            .for_each(|hook| drop(hook.call(&[])));
        match edit(prompt, &state.inserted.take()) {
            Ok(line) => {
                if !state.skips_history.get() && !line.is_empty() && state.history.borrow().last() != Some(&line) {
                    state.history.borrow_mut().push(line.clone());
                }
                return Ok(line.into_obj());
            }
            // The editor reads Control-C as a key; the program's handler decides what it means.
            Err(ReadlineError::Interrupted | ReadlineError::Signal(Signal::Interrupt)) => {
                interpreter().import_from("_signal", name!("raise_signal"))?.call1(&Obj::int(SIGINT))?;
            }
            Err(ReadlineError::Eof) => return Err(exc::EOFError.bare()),
            Err(ReadlineError::Io(error)) => return Err(error.into()),
            Err(error) => return Err(error!(OSError, "{error}")),
        }
    }
}
