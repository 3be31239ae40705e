//! Keeps the parts of the executable that are never read out of the process's memory.
//!
//! Newer Linux kernels answer a fault by mapping a whole folio of the file, of 512 KiB or more, if it fits in the mapping.
//! Invariant: the advice given here changes nothing else, since read-only parts of a file are not dumped anyway.

const PIECE: usize = 512 << 10;

unsafe extern "C" {
    /// The linker puts these around the code and the read-only data.
    static __executable_start: u8;
    static etext: u8;
}

/// Cuts the mapping into pieces, by giving every other one a different flag.
pub fn divide() {
    let (start, end) = (&raw const __executable_start, &raw const etext);
    for piece in (start.addr().next_multiple_of(PIECE)..end.addr() - PIECE).step_by(2 * PIECE) {
        // SAFETY: by the invariant.
        unsafe { libc::madvise(start.with_addr(piece).cast_mut().cast(), PIECE, libc::MADV_DONTDUMP) };
    }
}
