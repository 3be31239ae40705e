//! Keeps little of the archive in memory.
//!
//! The system maps the binary in long runs, so each import would otherwise keep far more than its own
//! module. A page that has been given back is mapped again when it is needed.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use crate::ARCHIVE;

/// What the system maps at once. It is a multiple of any page size.
const RUN: usize = 64 << 10;
/// The index, and the modules that every start needs.
const KEPT: usize = 256 << 10;

/// The runs that have been read since pages were last given back, then zeros.
static READ: [AtomicUsize; 8] = [const { AtomicUsize::new(0) }; _];

/// Notes that a part of the archive is about to be read, and first gives back the others if they are many.
pub fn will_read(part: &[u8]) {
    let (start, kept) = (part.as_ptr().addr(), ARCHIVE.as_ptr().addr() + KEPT);
    for run in start.max(kept) / RUN..(start + part.len()).div_ceil(RUN) {
        let place = READ.iter().find(|known| [0, run].contains(&known.load(Relaxed))).unwrap_or_else(|| {
            release();
            &READ[0]
        });
        place.store(run, Relaxed);
    }
}

#[allow(unsafe_code)]
pub(crate) fn release() {
    READ.iter().for_each(|known| known.store(0, Relaxed));
    let range = ARCHIVE.as_ptr_range();
    let (start, end) = ((range.start.addr() + KEPT).next_multiple_of(RUN), range.end.addr() / RUN * RUN);
    // SAFETY: these whole pages are a read-only mapping of the executable, so their contents stay the same.
    unsafe {
        libc::madvise(range.start.with_addr(start).cast_mut().cast(), end.saturating_sub(start), libc::MADV_DONTNEED)
    };
}
