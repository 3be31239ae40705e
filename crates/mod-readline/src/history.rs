//! The history, and its files, which have one entry on each line as GNU readline's do.

use std::ffi::OsStr;
use std::fs;
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use krait_object::prelude::*;

use crate::state;

/// The path that was given, or else a file in the user's home.
pub fn path_of(filename: Option<&Obj>, default: &str) -> PyResult<PathBuf> {
    let Some(filename) = filename else { return Ok(std::env::home_dir().unwrap_or_default().join(default)) };
    let path = krait_mod_io::fs_path(filename)?;
    let bytes =
        path.cast::<Str>().map_or_else(|| Ok(path.parse::<&Bytes>()?.to_vec()), krait_builtins_text::fs_encode)?;
    Ok(OsStr::from_bytes(&bytes).into())
}

fn load(path: &Path) -> PyResult<Vec<String>> {
    Ok(String::from_utf8_lossy(&fs::read(path)?)
        .split('\n')
        .filter(|line| !line.is_empty())
        .map(str::to_owned)
        .collect())
}

fn last(lines: &[String], count: Option<usize>) -> &[String] {
    &lines[lines.len().saturating_sub(count.unwrap_or(usize::MAX))..]
}

fn save(path: &Path, lines: &[String]) -> PyResult<()> {
    let text: String = last(lines, state().history_limit.get()).iter().flat_map(|line| [line, "\n"]).collect();
    Ok(fs::File::options()
        .write(true)
        .create(true)
        .truncate(true)
        .mode(0o600)
        .open(path)?
        .write_all(text.as_bytes())?)
}

fn index_of(position: isize) -> PyResult<usize> {
    match usize::try_from(position) {
        Ok(index) if index < state().history.borrow().len() => Ok(index),
        Ok(_) => Err(value_error!("No history item at position {position}")),
        Err(_) => Err(value_error!("History index cannot be negative")),
    }
}

#[py_functions]
impl History {
    /// Add a file's lines to the history. The default is ~/.history.
    fn read_history_file(#[arg(none)] filename: Option<&Obj>) -> PyResult<()> {
        load(&path_of(filename, ".history")?).map(|lines| state().history.borrow_mut().extend(lines))
    }

    /// Replace a file's contents with the history.
    fn write_history_file(#[arg(none)] filename: Option<&Obj>) -> PyResult<()> {
        save(&path_of(filename, ".history")?, &state().history.borrow().clone())
    }

    /// Add the last entries to a file that exists.
    fn append_history_file(nelements: isize, #[arg(none)] filename: Option<&Obj>) -> PyResult<()> {
        let count = nelements.try_into().map_err(|_| value_error!("nelements must be positive"))?;
        let path = path_of(filename, ".history")?;
        let lines = [&load(&path)?, last(&state().history.borrow(), Some(count))].concat();
        save(&path, &lines)
    }

    /// Set how many lines a history file keeps; a negative number means all.
    fn set_history_length(length: isize) {
        state().history_limit.set(length.try_into().ok());
    }

    /// How many lines a history file keeps, or -1.
    fn get_history_length() -> isize {
        state().history_limit.get().map_or(-1, |limit| limit as isize)
    }

    /// Choose whether each line that is read joins the history.
    fn set_auto_history(enabled: bool) {
        state().skips_history.set(!enabled);
    }

    /// Add an entry.
    fn add_history(string: &str) {
        state().history.borrow_mut().push(string.into());
    }

    /// Remove every entry.
    fn clear_history() {
        state().history.take();
    }

    /// How many entries there are.
    fn get_current_history_length() -> usize {
        state().history.borrow().len()
    }

    /// The entry at an index that counts from 1, or None.
    fn get_history_item(index: isize) -> Option<String> {
        state().history.borrow().get(index.wrapping_sub(1) as usize).cloned()
    }

    /// Remove the entry at a position that counts from 0.
    fn remove_history_item(pos: isize) -> PyResult<()> {
        index_of(pos).map(|index| drop(state().history.borrow_mut().remove(index)))
    }

    /// Replace the entry at a position that counts from 0.
    fn replace_history_item(pos: isize, line: &str) -> PyResult<()> {
        index_of(pos).map(|index| state().history.borrow_mut()[index] = line.into())
    }
}
