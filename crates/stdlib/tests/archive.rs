//! The embedded library can be searched, listed and read.

use krait_stdlib::{files_starting_with, find, is_dir, license, list_dir};

#[test]
fn modules_have_code_and_source() {
    let module = find("json/decoder.py").unwrap();
    assert!(module.code().unwrap().names().any(|name| name == b"JSONDecoder"));
    assert_eq!(module.contents().len(), module.size());
    assert!(find("LICENSE.txt").unwrap().code().is_none());
    assert!(find("json/decoder").is_none() && find("json").is_none());
    assert!(license().contains("PYTHON SOFTWARE FOUNDATION LICENSE"));
}

#[test]
fn folders_list_their_direct_entries() {
    assert_eq!(list_dir("concurrent"), ["__init__.py", "futures", "interpreters"]);
    assert!(is_dir("") && is_dir("xml/dom") && !is_dir("os.py") && !is_dir("xm") && !is_dir("tkinter"));
}

#[test]
fn no_workaround_for_another_interpreter_remains() {
    for file in files_starting_with("").filter(|file| file.code().is_some()) {
        assert!(!String::from_utf8(file.contents()).unwrap().contains("RUSTPYTHON"), "{}", file.path());
    }
}
