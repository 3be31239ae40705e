//! A folder that is filled only when a program first names it to the system: the standard library's.
//!
//! Invariant: every path and every argument of a new process passes through [`note_path`] before the system sees it.

use std::cell::{Cell, OnceCell};

use krait_object::prelude::*;

#[derive(Default)]
struct Pending {
    folder: OnceCell<Vec<u8>>,
    fill: Cell<Option<Box<dyn FnOnce()>>>,
}

/// Arranges for `fill` to run before the first use of `folder`, or of anything in it.
pub fn fill_on_demand(folder: &[u8], fill: Box<dyn FnOnce()>) {
    let pending = interpreter().state::<Pending>();
    pending.folder.get_or_init(|| folder.to_vec());
    pending.fill.set(Some(fill));
}

/// Fills the folder if `text` names it. The name may come anywhere, as in a shell command.
pub fn note_path(text: &[u8]) {
    let pending = interpreter().state::<Pending>();
    let Some(folder) = pending.folder.get() else { return };
    let ends = (folder.len()..=text.len()).filter(|&end| text.get(end).is_none_or(|&next| next == b'/'));
    if ends.into_iter().any(|end| text[..end].ends_with(folder))
        && let Some(fill) = pending.fill.take()
    {
        fill();
    }
}
