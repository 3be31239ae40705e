//! The Python half of the standard library, embedded in the binary with each module precompiled.
//!
//! Invariant: the archive is used where it lies, so it needs no relocation and no work at start-up. It holds the
//! number of files, a record for each in order of path, and then all paths, all code images and all compressed
//! contents. A record is an offset and a length for each of those three, as little-endian `u32`s.
//!
//! Paths are relative to the library's root, with `/` between their parts and none at either end.

#![deny(unsafe_code)]

pub mod folder;
pub mod pages;

use krait_bytecode::CodeView;

macro_rules! archive {
    () => {
        include_bytes!(concat!(env!("OUT_DIR"), "/stdlib.archive"))
    };
}

/// An array, not a reference, so that the linker script can place it by name.
static ARCHIVE: [u8; archive!().len()] = *archive!();

/// A file of the library.
#[derive(Clone, Copy)]
pub struct File(&'static Record);

type Record = [u8; 24];

impl File {
    fn part(self, index: usize) -> &'static [u8] {
        let words = self.0.as_chunks().0;
        &ARCHIVE[u32::from_le_bytes(words[2 * index]) as usize..][..u32::from_le_bytes(words[2 * index + 1]) as usize]
    }

    pub fn path(self) -> &'static str {
        std::str::from_utf8(self.part(0)).unwrap_or_default()
    }

    /// The module's code, compiled without `-O`; `None` for a data file.
    pub fn code(self) -> Option<CodeView<'static>> {
        Some(self.part(1)).filter(|image| !image.is_empty()).map(CodeView::new)
    }

    pub fn contents(self) -> Vec<u8> {
        lz4_flex::decompress_size_prepended(self.part(2)).expect("the build script compressed this")
    }

    /// The length of [`contents`](Self::contents), without decompressing them.
    pub fn size(self) -> usize {
        self.part(2).first_chunk().map_or(0, |&size| u32::from_le_bytes(size) as usize)
    }
}

/// The files whose paths start with `prefix`, in order.
pub fn files_starting_with(prefix: &str) -> impl Iterator<Item = File> {
    let (&count, rest) = ARCHIVE.split_first_chunk().expect("the archive starts with its count");
    let records: &[Record] = &rest.as_chunks().0[..u32::from_le_bytes(count) as usize];
    let (mut low, mut high) = (0, records.len());
    while low < high {
        let middle = low.midpoint(high);
        if File(&records[middle]).part(0) < prefix.as_bytes() { low = middle + 1 } else { high = middle }
    }
    records[low..].iter().map(File).take_while(|file| file.part(0).starts_with(prefix.as_bytes()))
}

pub fn find(path: &str) -> Option<File> {
    files_starting_with(path).next().filter(|file| file.part(0).len() == path.len())
}

fn folder_prefix(path: &str) -> String {
    if path.is_empty() { String::new() } else { format!("{path}/") }
}

/// Whether `path` is a folder; the empty path is the root.
pub fn is_dir(path: &str) -> bool {
    files_starting_with(&folder_prefix(path)).next().is_some()
}

/// The names of the files and folders in a folder, or nothing if `path` is none.
pub fn list_dir(path: &str) -> Vec<&'static str> {
    let prefix = folder_prefix(path);
    let mut names: Vec<_> =
        files_starting_with(&prefix).filter_map(|file| file.path()[prefix.len()..].split('/').next()).collect();
    names.dedup();
    names
}

/// The licence under which the library is distributed.
pub fn license() -> String {
    find("LICENSE.txt").map_or_else(String::new, |file| String::from_utf8_lossy(&file.contents()).into_owned())
}
