//! Writes the stacks of threads to a descriptor.
//!
//! Invariant: nothing here allocates, so a signal handler can call it.

use std::ffi::CStr;
use std::fmt::Write;

use krait_object::prelude::*;
use krait_object::state::Thread;
use krait_vm::current;

const MOST_FRAMES: usize = 100;
const LONGEST_NAME: usize = 500;

/// Gathers text, and writes it whenever it is full and when it is dropped.
pub struct Report {
    fd: i32,
    buffer: [u8; 1024],
    length: usize,
}

impl Write for Report {
    fn write_str(&mut self, text: &str) -> std::fmt::Result {
        for byte in text.bytes() {
            if self.length == self.buffer.len() {
                self.flush();
            }
            self.buffer[self.length] = byte;
            self.length += 1;
        }
        Ok(())
    }
}

impl Drop for Report {
    fn drop(&mut self) {
        self.flush();
    }
}

impl Report {
    pub fn new(fd: i32) -> Self {
        Self { fd, buffer: [0; _], length: 0 }
    }

    fn flush(&mut self) {
        // SAFETY: the pointer and the length describe part of the buffer.
        unsafe { libc::write(self.fd, self.buffer.as_ptr().cast(), std::mem::take(&mut self.length)) };
    }

    fn escaped(&mut self, text: Text<'_>) {
        for code in text.iter().take(LONGEST_NAME) {
            _ = match code {
                0x20..0x7f => self.write_char(code as u8 as char),
                ..0x100 => write!(self, "\\x{code:02x}"),
                0x100..0x1_0000 => write!(self, "\\u{code:04x}"),
                _ => write!(self, "\\U{code:08x}"),
            };
        }
        _ = self.write_str(if text.len() > LONGEST_NAME { "..." } else { "" });
    }

    fn frames(&mut self, of: &Thread) {
        _ = self.write_str(" (most recent call first):\n");
        let mut depth = 0;
        current::walk(of, &mut |code, line| {
            depth += 1;
            if depth > MOST_FRAMES {
                _ = self.write_str("  ...\n");
                return false;
            }
            _ = self.write_str("  File \"");
            self.escaped(code.filename.get().text());
            _ = write!(self, "\", line {} in ", line.unwrap_or(-1));
            self.escaped(code.name().text());
            self.write_char('\n').is_ok()
        });
    }

    /// Writes the stack of the thread `current`, and if asked, of the others, newest first.
    pub fn threads(&mut self, current: Option<u64>, all_threads: bool) {
        let (mut count, mut is_first) = (0, true);
        interpreter().each_thread(|_| count += 1);
        for wanted in (0..count).rev() {
            let mut index = 0;
            interpreter().each_thread(|other| {
                let (ident, is_wanted) = (other.ident.get(), index == wanted && !other.frame.get().is_null());
                index += 1;
                if !is_wanted || (!all_threads && current != Some(ident)) {
                    return;
                }
                _ = self.write_str(if std::mem::take(&mut is_first) { "" } else { "\n" });
                if all_threads {
                    _ = write!(
                        self,
                        "{} {ident:#018x}",
                        if current == Some(ident) { "Current thread" } else { "Thread" }
                    );
                    let mut name = [0_u8; 32];
                    // SAFETY: a listed thread is running, and the system writes within the buffer.
                    unsafe { libc::pthread_getname_np(ident, name.as_mut_ptr().cast(), name.len()) };
                    if let Ok(Ok(name)) = CStr::from_bytes_until_nul(&name).map(CStr::to_str) {
                        _ = write!(self, " [{name}]");
                    }
                } else {
                    _ = self.write_str("Stack");
                }
                self.frames(other);
            });
        }
    }

    pub fn machine_stack(&mut self) {
        _ = self.write_str("Current thread's C stack trace (most recent call first):\n");
        let mut addresses = [std::ptr::null_mut(); 32];
        // SAFETY: the pointer and the count describe the array, and the loader's names are null or C strings.
        unsafe {
            let count = libc::backtrace(addresses.as_mut_ptr(), addresses.len() as i32);
            for &address in &addresses[..count.max(0) as usize] {
                let mut place = std::mem::zeroed();
                _ = match libc::dladdr(address, &mut place) != 0 && !place.dli_fname.is_null() {
                    true => {
                        let (file, offset) =
                            (CStr::from_ptr(place.dli_fname).to_str(), address as usize - place.dli_fbase as usize);
                        writeln!(
                            self,
                            "  Binary file \"{}\", at +{offset:#x} [{address:p}]",
                            file.unwrap_or("<unknown>")
                        )
                    }
                    false => writeln!(self, "  Binary file '<unknown>' [{address:p}]"),
                };
            }
            if count as usize == addresses.len() {
                _ = self.write_str("  <truncated rest of calls>\n");
            }
        }
    }
}
