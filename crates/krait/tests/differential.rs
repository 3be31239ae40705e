//! Runs every script under `tests/diff` and `tests/classic`, and compares what it prints with the recorded output.

use std::path::{Path, PathBuf};
use std::process::Command;

fn scripts(folder: &Path) -> Vec<PathBuf> {
    let entries = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { scripts(&path) } else { vec![path] }).collect()
}

/// What went wrong with one script, if anything did.
fn fault(script: &Path, option: &str) -> Option<String> {
    let expected = std::fs::read_to_string(script.with_extension("out")).unwrap();
    let mut command = Command::new(env!("CARGO_BIN_EXE_krait"));
    command.args(["-B", "-E", "-X", "utf8", "-X", option]).arg(script.file_name()?).current_dir(script.parent()?);
    let output = command.output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    let same_lines = printed.lines().zip(expected.lines()).take_while(|(got, wanted)| got == wanted).count();
    (printed != expected || !output.status.success()).then(|| {
        let [got, wanted] = [&*printed, &*expected].map(|text| text.lines().nth(same_lines).unwrap_or("(nothing)"));
        let (name, errors) = (script.display(), String::from_utf8_lossy(&output.stderr));
        format!("{name}: {}, at line {}\n  got:    {got}\n  wanted: {wanted}\n{errors}", output.status, same_lines + 1)
    })
}

fn check(option: &str, folders: &[&str]) {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests");
    let mut all: Vec<_> = folders.iter().flat_map(|folder| scripts(&root.join(folder))).collect();
    all.retain(|path| path.extension().is_some_and(|extension| extension == "py"));
    assert!(!all.is_empty());
    let faults: Vec<_> = all.iter().filter_map(|script| fault(script, option)).collect();
    assert!(faults.is_empty(), "{} of {} scripts differ:\n{}", faults.len(), all.len(), faults.join("\n"));
}

#[test]
fn scripts_print_what_cpython_prints() {
    check("jit=on", &["diff"]);
}

#[test]
fn they_do_so_in_the_interpreter_alone() {
    check("jit=off", &["diff"]);
}

#[test]
fn they_do_so_when_compiled_at_once() {
    check("jit=eager", &["diff"]);
}

#[test]
fn they_do_so_when_guards_keep_failing() {
    check("jit=stress", &["diff/frames", "diff/jit", "diff/machine", "diff/pitfalls"]);
}

#[test]
fn the_classic_notation_is_that_of_python_3_7() {
    check("classic", &["classic"]);
}
