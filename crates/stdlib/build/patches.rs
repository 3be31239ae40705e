//! Corrections to the library that `rustpython-pylib` ships.
//!
//! Invariant: every patch must find its text, so that a new upstream version cannot make one lapse unnoticed.

use crate::{Files, Result};

enum Edit {
    /// Replaces the first occurrence of a text.
    Replace(&'static str, &'static str),
    /// Removes from the start of one text to the end of the next occurrence of another.
    Remove(&'static str, &'static str),
}

use Edit::{Remove, Replace};

const LATE_SITE: &str = "\
if (_start := getattr(sys.modules.get('_site_start'), 'path', None)) is not None:
    _current, sys.path = sys.path, _start[:]
    try:
        main()
    finally:
        sys.path = _current
elif not sys.flags.no_site:
    main()
";

const COMMAND_SOURCE: &str = "        _interactive_cache[key] = entry


if _command := getattr(__import__('sys'), '_command', None):
    _register_code(*_command)
";

const LIBRARY_PATHS: &str = "    for key in 'stdlib', 'platstdlib':
        if res.get(key) == os.path.join(_BASE_PREFIX, 'lib', 'python3.14'):
            res[key] = sys._stdlib_dir
    return res
";

const OLD_CASE_FOLDING: &str = "    folded = code.lower()
    return code if 'Cn' in map(unicodedata.category, code + folded) else folded
";

const PATCHES: &[(&str, Edit)] = &[
    // Packages are installed in the folders that CPython uses.
    ("site.py", Replace("'RustPython' # XXX: RUSTPYTHON; for site-packages", "'Python'")),
    ("site.py", Replace("    # XXX: RUSTPYTHON\n    return f'{userbase}/lib/rust", "    return f'{userbase}/lib/")),
    ("sysconfig/__init__.py", Replace("'RustPython'  # XXX: RUSTPYTHON; For site-packages", "'Python'")),
    // The library need not lie under the prefix.
    ("sysconfig/__init__.py", Replace("    return res\n", LIBRARY_PATHS)),
    // One module of build settings serves every machine.
    (
        "sysconfig/__init__.py",
        Replace("f'_sysconfigdata_{sys.abiflags}_{sys.platform}_{multiarch}'", "'_sysconfigdata'"),
    ),
    // Start-up may have done site's work already, and leaves the source of `-c` for linecache to collect.
    ("site.py", Replace("if not sys.flags.no_site:\n    main()\n", LATE_SITE)),
    ("_sitebuiltins.py", Replace("        import os\n", "")),
    ("_sitebuiltins.py", Replace("os.path.join(dir, filename)", "f'{dir}/{filename}'")),
    ("linecache.py", Replace("        _interactive_cache[key] = entry\n", COMMAND_SOURCE)),
    // An object need not have a `__class__`.
    ("_py_abc.py", Replace("instance.__class__\n", "getattr(instance, '__class__', type(instance))\n")),
    // IDNA folds case as Unicode 3.2 did, so a pair of letters counts only if both existed then.
    ("stringprep.py", Replace("    return code.lower()\n", OLD_CASE_FOLDING)),
    // Names and branches that exist only for RustPython.
    ("_compat_pickle.py", Remove("# NOTE: RUSTPYTHON exceptions", "(\"JitError\",)\n\n")),
    ("io.py", Replace("open, open_code, BytesIO", "open, open_code, FileIO, BytesIO")),
    ("io.py", Remove("# XXX: RUSTPYTHON; FileIO", "FileIO = None\n\n")),
    ("io.py", Remove("if FileIO is not None:", "above\n    ")),
    ("json/decoder.py", Remove("    # RUSTPYTHON SPECIFIC", "return cls(msg, doc, pos)\n\n")),
    ("platform.py", Remove("\n        # XXX: RUSTPYTHON support", "else:\n    ")),
    ("unittest/__init__.py", Remove("\n\n\n# XXX: RUSTPYTHON", "return test_item\n")),
];

pub fn apply(files: &mut Files) -> Result<()> {
    for (path, edit) in PATCHES {
        let mut text = String::from_utf8(files.remove(*path).unwrap_or_default())?;
        let (first, last, replacement) = match *edit {
            Replace(old, new) => (old, old, new),
            Remove(first, last) => (first, last, ""),
        };
        let range = text.find(first).and_then(|start| Some(start..start + text[start..].find(last)? + last.len()));
        text.replace_range(
            range.ok_or_else(|| format!("{path} no longer has the text to patch: {first}"))?,
            replacement,
        );
        files.insert(path.to_string(), text.into_bytes());
    }
    let license = files.remove("PSF-LICENSE").ok_or("the library has no licence file")?;
    files.insert("LICENSE.txt".into(), license);
    Ok(())
}
