//! The library's files appear on disk when a program asks for them, and only then.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

fn scratch(name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("library_folder").join(name);
    drop(fs::remove_dir_all(&folder));
    fs::create_dir_all(&folder).unwrap();
    folder
}

fn start(home: &Path, temporary: &Path, source: &str) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_krait"));
    command.args(["-c", source]).env_clear().env("HOME", home).env("TMPDIR", temporary);
    command.env("PATH", "/usr/bin:/bin").stdout(Stdio::piped()).spawn().unwrap()
}

fn printed(child: Child) -> String {
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success());
    String::from_utf8(output.stdout).unwrap()
}

const READ: &str = "import json; print(open(json.__file__).read() == json.__loader__.get_source('json'))";

#[test]
fn importing_writes_nothing() {
    let home = scratch("importing");
    let source = "import json, os, site, sys
folder = os.path.dirname(os.__file__)
print(folder, folder in sys.path, os.__cached__.removeprefix(folder))";
    let output = printed(start(&home, &home, source));
    assert!(output.starts_with(home.join(".cache/krait").to_str().unwrap()), "{output}");
    assert!(output.ends_with(" True /__pycache__/os.krait-314.pyc\n"), "{output}");
    assert_eq!(home.read_dir().unwrap().count(), 0);
    let source = "import os, sysconfig; print(os.path.samefile(sysconfig.get_path('stdlib') + '/os.py', os.__file__))";
    assert_eq!(printed(start(&home, &home, source)), "True\n");
}

#[test]
fn several_first_runs_leave_one_whole_folder() {
    let home = scratch("several");
    let children: Vec<_> = (0..4).map(|_| start(&home, &home, READ)).collect();
    children.into_iter().for_each(|child| assert_eq!(printed(child), "True\n"));
    let build = home.join(".cache/krait").read_dir().unwrap().next().unwrap().unwrap().path();
    assert_eq!(build.read_dir().unwrap().count(), 1);
}

#[test]
fn another_program_can_be_given_a_file() {
    let home = scratch("child");
    let source = "import os, subprocess; print(subprocess.call(f'test -f \"{os.__file__}\"', shell=True))";
    assert_eq!(printed(start(&home, &home, source)), "0\n");
}

#[test]
fn without_a_home_the_files_are_temporary_or_come_from_the_binary() {
    let folder = scratch("homeless");
    let missing = folder.join("missing");
    assert_eq!(printed(start(&missing, &folder, READ)), "True\n");
    let source = "import inspect, json; print(inspect.getsource(json.loads)[:10])";
    assert_eq!(printed(start(&missing, &missing, source)), "def loads(\n");
    assert!(!missing.exists());
}
