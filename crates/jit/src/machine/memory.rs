//! The memory that machine code lies in.
//!
//! Invariant: no page is ever writable and executable at once, and none is used twice.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

const LIMIT: usize = 64 << 20;
const PAGE: usize = 4096;

static USED: AtomicUsize = AtomicUsize::new(0);

pub fn is_closed() -> bool {
    USED.load(Ordering::Relaxed) >= LIMIT
}

/// Copies code to pages of its own. After a failure, nothing more is tried.
pub fn place(code: &[u8]) -> Result<usize, String> {
    static START: OnceLock<usize> = OnceLock::new();
    let size = code.len().next_multiple_of(PAGE);
    let offset = USED.fetch_add(size, Ordering::Relaxed);
    if offset + size > LIMIT {
        return Err("machine code has reached its limit".into());
    }
    // SAFETY: the pages lie in our own mapping, and nothing else has been given them.
    unsafe {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        let start =
            *START.get_or_init(|| libc::mmap(std::ptr::null_mut(), LIMIT, libc::PROT_NONE, flags, -1, 0) as usize);
        let pages = start.wrapping_add(offset) as *mut libc::c_void;
        if start != libc::MAP_FAILED as usize && libc::mprotect(pages, size, libc::PROT_READ | libc::PROT_WRITE) == 0 {
            pages.cast::<u8>().copy_from_nonoverlapping(code.as_ptr(), code.len());
            if libc::mprotect(pages, size, libc::PROT_READ | libc::PROT_EXEC) == 0 {
                return Ok(pages as usize);
            }
        }
    }
    USED.store(LIMIT, Ordering::Relaxed);
    Err(format!("no executable memory: {}", std::io::Error::last_os_error()))
}
