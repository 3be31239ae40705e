//! Gathers, patches and compiles the standard library, and writes the archive that `src/lib.rs` describes.
//!
//! Invariant: the archive depends only on the files' paths and contents. Compiled files are cached until this script,
//! and with it the compiler, is rebuilt.

mod hunks;
mod patches;

use std::collections::BTreeMap;
use std::error::Error;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::{env, fs, thread};

type Result<T> = std::result::Result<T, Box<dyn Error + Send + Sync>>;
type Files = BTreeMap<String, Vec<u8>>;

/// Names that are left out wherever they occur.
const SKIPPED_NAMES: &[&str] = &["__pycache__", "README.md", "mypy.ini"];
const SKIPPED_PATHS: &[&str] = &[
    // Tests, and what needs Tk.
    "test",
    "idlelib",
    "tkinter",
    "turtle.py",
    "turtledemo",
    // Parts of an installed CPython that are not its library.
    "lib-dynload",
    "site-packages",
    // RustPython's additions.
    "_dummy_os.py",
    "_dummy_thread.py",
    "_pycodecs.py",
    "dummy_threading.py",
];

fn main() -> Result<()> {
    println!("cargo::rerun-if-env-changed=KRAIT_STDLIB_DIR");
    println!("cargo::rerun-if-changed=python");
    let mut files = Files::new();
    if let Some(folder) = env::var_os("KRAIT_STDLIB_DIR") {
        println!("cargo::rerun-if-changed={}", folder.display());
        gather(Path::new(&folder), "", &mut files)?;
    } else {
        gather(Path::new(rustpython_pylib::LIB_PATH), "", &mut files)?;
        patches::apply(&mut files)?;
        hunks::apply(&mut files)?;
    }
    gather(Path::new("python"), "", &mut files)?;
    println!("cargo::rustc-env=LIBRARY_DIGEST={}", digest(&files));

    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let cache = open_cache(&output.join("cache"))?;
    let files: Vec<_> = files.into_iter().collect();
    let share = files.len().div_ceil(thread::available_parallelism()?.get());
    let prepared = thread::scope(|scope| {
        let work = |files: &[(String, Vec<u8>)]| {
            files.iter().map(|(path, contents)| prepare(&cache, path, contents)).collect::<Vec<_>>()
        };
        let workers: Vec<_> = files.chunks(share).map(|files| scope.spawn(move || work(files))).collect();
        workers.into_iter().flat_map(|worker| worker.join().expect("compiling panicked")).collect::<Result<Vec<_>>>()
    })?;
    Ok(fs::write(output.join("stdlib.archive"), archive(&prepared))?)
}

fn gather(folder: &Path, prefix: &str, files: &mut Files) -> Result<()> {
    for entry in fs::read_dir(folder).map_err(|error| format!("{}: {error}", folder.display()))? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        let path = format!("{prefix}{name}");
        if SKIPPED_NAMES.contains(&&*name) || SKIPPED_PATHS.contains(&&*path) || path.starts_with("config-") {
            continue;
        }
        if entry.path().is_dir() {
            gather(&entry.path(), &format!("{path}/"), files)?;
        } else {
            files.insert(path, fs::read(entry.path())?);
        }
    }
    Ok(())
}

fn digest(value: impl Hash) -> String {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}

/// This build of the script's folder in `root`, which loses those of earlier builds.
fn open_cache(root: &Path) -> Result<PathBuf> {
    let folder = root.join(digest(env::current_exe()?.metadata()?.modified()?));
    if root.exists() && !folder.exists() {
        fs::remove_dir_all(root)?;
    }
    fs::create_dir_all(&folder)?;
    Ok(folder)
}

fn cached(file: &Path, make: impl FnOnce() -> Result<Vec<u8>>) -> Result<Vec<u8>> {
    fs::read(file).or_else(|_| {
        let (bytes, partial) = (make()?, file.with_extension("partial"));
        fs::write(&partial, &bytes)?;
        fs::rename(partial, file)?;
        Ok(bytes)
    })
}

/// A file's path, code image and compressed contents.
fn prepare(cache: &Path, path: &str, contents: &[u8]) -> Result<[Vec<u8>; 3]> {
    let entry = cache.join(digest((path, contents)));
    let compile = || {
        let source = std::str::from_utf8(contents).map_err(|error| format!("{path}: {error}"))?;
        let compiled =
            krait_compiler::compile(source, &Default::default()).map_err(|error| format!("{path}: {error}"))?;
        Ok(krait_bytecode::image::write(&compiled.code))
    };
    let image = if path.ends_with(".py") { cached(&entry.with_extension("image"), compile)? } else { Vec::new() };
    let compressed = cached(&entry.with_extension("lz4"), || Ok(lz4_flex::compress_prepend_size(contents)))?;
    Ok([path.into(), image, compressed])
}

/// Modules that every start imports, then those that most programs do. The system maps a file's
/// pages in runs, so keeping these together saves memory.
const EARLY: &str = "importlib/_bootstrap importlib/_bootstrap_external _embedded_library _site_start _sitebuiltins
    abc stat _collections_abc genericpath posixpath os site linecache types operator keyword reprlib collections/__init__ functools
    enum copyreg re/__init__ re/_constants re/_parser re/_casefix re/_compiler __future__ warnings _py_warnings bisect
    heapq random contextlib io codecs encodings/__init__ encodings/aliases encodings/utf_8 weakref _weakrefset copy
    typing annotationlib ast dataclasses inspect dis opcode _opcode_metadata token tokenize importlib/__init__
    importlib/machinery threading";

fn archive(files: &[[Vec<u8>; 3]]) -> Vec<u8> {
    let mut archive = (files.len() as u32).to_le_bytes().to_vec();
    archive.resize(4 + 24 * files.len(), 0);
    let mut order: Vec<_> = files.iter().enumerate().collect();
    order.sort_by_key(|(_, [path, ..])| {
        EARLY
            .split_whitespace()
            .position(|early| path.strip_suffix(b".py") == Some(early.as_bytes()))
            .unwrap_or(usize::MAX)
    });
    for part in 0..3 {
        for &(index, file) in &order {
            let span = [archive.len(), file[part].len()].map(|value| (value as u32).to_le_bytes());
            archive[4 + 24 * index + 8 * part..][..8].copy_from_slice(span.as_flattened());
            archive.extend_from_slice(&file[part]);
        }
    }
    archive
}
