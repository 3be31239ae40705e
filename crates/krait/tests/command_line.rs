//! The `krait` command takes programs, reports errors and exits as `python` does.

use std::io::{BufRead, BufReader, Write};
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).canonicalize().unwrap()
}

/// Writes a script into the folder where the command runs, and returns its full path.
fn script(name: &str, source: &str) -> String {
    std::fs::write(folder().join(name), source).unwrap();
    folder().join(name).display().to_string()
}

fn start(arguments: &[&str]) -> Child {
    let mut command = Command::new(env!("CARGO_BIN_EXE_krait"));
    command.args(["-B", "-E"]).args(arguments).current_dir(folder()).env_remove("FORCE_COLOR");
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

/// The exit status, the output and the error output.
fn run(arguments: &[&str], input: &str) -> (i32, String, String) {
    let mut child = start(arguments);
    child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().expect("a signal ended it"), text(output.stdout), text(output.stderr))
}

fn success(output: &str) -> (i32, String, String) {
    (0, output.into(), String::new())
}

#[test]
fn programs_come_from_a_file_a_string_a_module_or_standard_input() {
    let source = "import sys\nprint(__name__, sys.argv)\n";
    let path = script("show_arguments.py", source);
    assert_eq!(run(&["show_arguments.py", "a", "-b"], ""), success("__main__ ['show_arguments.py', 'a', '-b']\n"));
    assert_eq!(run(&["-c", source, "-V"], ""), success("__main__ ['-c', '-V']\n"));
    assert_eq!(run(&["-m", "show_arguments", "a"], ""), success(&format!("__main__ ['{path}', 'a']\n")));
    assert_eq!(run(&["-", "a"], source), success("__main__ ['-', 'a']\n"));
    assert_eq!(run(&[], source), success("__main__ ['']\n"));
}

#[test]
fn the_prompt_prints_values_and_outlives_errors() {
    let (status, output, errors) = run(&["-i", "-q"], "6 * 7\n1 / 0\nif _:\n    print('block')\n\nx y\n'end'\n");
    assert_eq!((status, &*output), (0, "42\nblock\n'end'\n"));
    for expected in [">>> ", "... ", "ZeroDivisionError: division by zero\n", "SyntaxError: invalid syntax\n"] {
        assert!(errors.contains(expected), "{errors}");
    }
}

#[test]
fn exit_statuses_tell_the_kinds_of_failure_apart() {
    assert_eq!(run(&["-c", "raise SystemExit(7)"], "").0, 7);
    assert_eq!(run(&["-c", "raise SystemExit('why')"], ""), (1, String::new(), "why\n".into()));
    assert_eq!(run(&["-m", "no_such_module"], "").0, 1);
    assert_eq!(run(&["--no-such-option"], "").0, 2);
    let (status, _, errors) = run(&["no_such_file.py"], "");
    assert!(status == 2 && errors.ends_with("no_such_file.py': [Errno 2] No such file or directory\n"), "{errors}");
}

#[test]
fn a_syntax_error_is_shown_in_place_and_nothing_runs() {
    let path = script("bad_syntax.py", "print('ran')\nvalues = [1, 2 3]\n");
    let report = format!(
        r#"  File "{path}", line 2
    values = [1, 2 3]
                 ^^^
SyntaxError: invalid syntax. Perhaps you forgot a comma?
"#
    );
    assert_eq!(run(&[&path], ""), (1, String::new(), report));
}

#[test]
fn an_uncaught_exception_is_shown_with_its_traceback() {
    let path = script("uncaught.py", "def half(value):\n    return valeu / 2\nprint('before')\nprint(half(1))\n");
    let report = format!(
        r#"Traceback (most recent call last):
  File "{path}", line 4, in <module>
    print(half(1))
          ~~~~^^^
  File "{path}", line 2, in half
    return valeu / 2
           ^^^^^
NameError: name 'valeu' is not defined. Did you mean: 'value'?
"#
    );
    assert_eq!(run(&[&path], ""), (1, "before\n".into(), report));
}

#[test]
fn endless_recursion_is_an_exception() {
    let through_native_code = "import sys\nsys.setrecursionlimit(10**8)\ndef f(x): return sorted([x], key=f)\nf(0)";
    for source in ["def f(): f()\nf()", through_native_code] {
        let (status, _, errors) = run(&["-c", source], "");
        assert!(
            status == 1 && errors.contains("[Previous line repeated") && errors.contains("\nRecursionError: "),
            "{errors}"
        );
    }
}

#[test]
fn an_interrupt_stops_a_loop_and_ends_the_process_by_the_signal() {
    let setup = "import signal\nsignal.signal(signal.SIGINT, signal.default_int_handler)\nprint(flush=True)";
    let mut child = start(&["-c", &format!("{setup}\nwhile True: pass")]);
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    assert!(Command::new("sh").args(["-c", &format!("kill -INT {}", child.id())]).status().unwrap().success());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.signal(), Some(libc::SIGINT));
    assert!(output.stderr.ends_with(b"\nKeyboardInterrupt\n"));
}

#[test]
fn no_output_is_lost_at_exit() {
    let source = "
import atexit, threading, time
class Last:
    def __del__(self): print('finalizer', end='')
last = Last()
file = open('left_open.txt', 'w')
file.write('buffered')
atexit.register(print, 'atexit')
print('x' * 100_000)
threading.Thread(target=lambda: (time.sleep(0.01), print('thread'))).start()
raise SystemExit";
    assert_eq!(run(&["-c", source], ""), success(&("x".repeat(100_000) + "\nthread\natexit\nfinalizer")));
    assert_eq!(std::fs::read_to_string(folder().join("left_open.txt")).unwrap(), "buffered");
}
