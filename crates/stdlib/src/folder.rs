//! The folder where the library's files lie on disk, for programs that read them.
//!
//! Invariant: a folder is named after the library's contents and appears by one rename, so one that exists is
//! complete. Imports never read it.

use std::ffi::CString;
use std::fs::{self, DirBuilder};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::{env, io};

/// Stands for the paths and the contents of all files.
const DIGEST: &str = env!("LIBRARY_DIGEST");

/// The name of an empty file that tells this library's folder from CPython's, or another build's.
const MARKER: &str = concat!(".krait-", env!("LIBRARY_DIGEST"));

/// Whether a folder holds this build's library.
pub fn is_unpacked(folder: &Path) -> bool {
    folder.join(MARKER).exists()
}

/// This build's folder under `root`.
pub fn under(root: &Path) -> PathBuf {
    root.join(DIGEST).join("python3.14")
}

/// Where this user's unpacked libraries go: the cache folder, or failing that a private temporary one.
pub fn root() -> Option<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute());
    let cache = variable("XDG_CACHE_HOME").or_else(|| Some(variable("HOME")?.join(".cache")));
    let root = cache.map(|cache| cache.components().collect::<PathBuf>().join("krait"));
    root.filter(|root| is_unpacked(&under(root)) || can_fill(root)).or_else(private_root)
}

#[allow(unsafe_code)]
fn user() -> u32 {
    // SAFETY: the call takes no pointers.
    unsafe { libc::geteuid() }
}

/// Whether `root` is this user's to write in, or to make. A missing home is not made, nor another user's touched.
#[allow(unsafe_code)]
fn can_fill(root: &Path) -> bool {
    let nearest = root.ancestors().take(3).find_map(|folder| Some((folder, folder.metadata().ok()?)));
    nearest.is_some_and(|(folder, status)| {
        // SAFETY: the path ends in a NUL.
        let is_writable = |path: CString| unsafe { libc::access(path.as_ptr(), libc::W_OK | libc::X_OK) } == 0;
        status.is_dir() && status.uid() == user() && CString::new(folder.as_os_str().as_bytes()).is_ok_and(is_writable)
    })
}

/// Made at once, so that nobody else can put files under a name that modules already carry.
fn private_root() -> Option<PathBuf> {
    let root = std::path::absolute(env::temp_dir()).ok()?.join(format!("krait-{}", user()));
    drop(DirBuilder::new().mode(0o700).create(&root));
    let status = root.symlink_metadata().ok()?;
    (status.is_dir() && status.uid() == user() && status.mode() & 0o022 == 0).then_some(root)
}

/// Writes the library to `folder`, unless it is there. Several processes may do so at once.
pub fn unpack(folder: &Path) -> io::Result<()> {
    if is_unpacked(folder) {
        return Ok(());
    }
    fs::create_dir_all(folder.parent().unwrap_or(folder))?;
    // Process ids alone may repeat, between containers that share a home.
    let unique = std::hash::BuildHasher::hash_one(&std::hash::RandomState::new(), std::process::id());
    let scratch = folder.with_file_name(format!("partial-{unique:x}"));
    let outcome = write_files(&scratch).and_then(|()| fs::rename(&scratch, folder));
    crate::pages::release();
    outcome.or_else(|error| {
        drop(fs::remove_dir_all(&scratch));
        if is_unpacked(folder) { Ok(()) } else { Err(error) }
    })
}

fn write_files(folder: &Path) -> io::Result<()> {
    for file in crate::files_starting_with("") {
        let path = folder.join(file.path());
        fs::create_dir_all(path.parent().unwrap_or(folder))?;
        fs::write(path, file.contents())?;
    }
    fs::write(folder.join(MARKER), "")
}
