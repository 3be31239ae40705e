//! `cargo xtask record`: stores what CPython prints for each differential test.
//!
//! Invariant: an expected output is written only from a successful run of CPython 3.14.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use pico_args::Arguments;

use crate::process::measure;
use crate::{Filter, entries, locate, repository, scripts};

pub fn run(mut arguments: Arguments) -> Result<()> {
    let python = locate(arguments.value_from_str("--python")?)?;
    let filter = Filter::new(arguments)?;
    let version = measure(Command::new(&python).arg("--version"))?.output;
    ensure!(version.starts_with(b"Python 3.14."), "{} is not Python 3.14", python.display());
    let changed = record_folder(&python, &repository().join("tests/diff"), &filter)?;
    println!("{changed} expected outputs changed");
    Ok(())
}

fn record_folder(python: &Path, folder: &Path, filter: &Filter) -> Result<usize> {
    let mut changed = 0;
    for script in scripts(folder)? {
        let name = script.strip_prefix(repository())?.to_string_lossy();
        if !filter.selects(&name) {
            continue;
        }
        let output = measure(Command::new(python).arg("-B").arg(&script).current_dir(folder))?.output;
        let expected = script.with_extension("out");
        if fs::read(&expected).ok().as_ref() != Some(&output) {
            println!("{name}");
            fs::write(expected, output)?;
            changed += 1;
        }
    }
    for inner in entries(folder)?.iter().filter(|path| path.is_dir()) {
        changed += record_folder(python, inner, filter)?;
    }
    Ok(changed)
}
