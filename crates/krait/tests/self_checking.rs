//! Runs the scripts that check their own results: `tests/limits`, `models`, `snapshot` and `explorer`.

use std::path::Path;
use std::process::Command;

fn run_folder(name: &str) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests").join(name);
    let names = folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let scripts: Vec<_> = names.filter(|name| name.ends_with(".py") && !name.starts_with('_')).collect();
    assert!(!scripts.is_empty());
    let fault = |script: &String| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_krait"));
        let output = command.args(["-B", "-E", script]).current_dir(&folder).output().unwrap();
        let errors = String::from_utf8_lossy(&output.stderr);
        (!output.status.success()).then(|| format!("{script}: {}\n{errors}", output.status))
    };
    let faults: Vec<_> = scripts.iter().filter_map(fault).collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn extreme_programs_end_in_a_result_or_an_exception() {
    run_folder("limits");
}

#[test]
fn builtin_types_agree_with_simple_models() {
    run_folder("models");
}

#[test]
fn snapshots_go_on_where_they_were_taken() {
    run_folder("snapshot");
}

#[test]
fn the_explorer_records_without_disturbing() {
    run_folder("explorer");
}
