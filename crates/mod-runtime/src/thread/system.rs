//! What threads need from the operating system.
//!
//! Invariant: nothing here touches an object, so any of it can run without the interpreter lock.

use std::ffi::{CStr, CString};
use std::io;
use std::sync::Once;
use std::sync::atomic::{AtomicU32, AtomicU64, Ordering};
use std::time::Duration;

/// Sleeps while `word` holds `expected`, until it is woken, the time is up, or a signal arrives.
pub fn wait(word: &AtomicU32, expected: u32, timeout: Option<Duration>) -> io::Result<()> {
    let timeout =
        timeout.map(|time| libc::timespec { tv_sec: time.as_secs() as _, tv_nsec: time.subsec_nanos().into() });
    let timeout = timeout.as_ref().map_or(std::ptr::null(), std::ptr::from_ref);
    // SAFETY: the word and the timeout outlive the call.
    let result =
        unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAIT | libc::FUTEX_PRIVATE_FLAG, expected, timeout) };
    if result < 0 { Err(io::Error::last_os_error()) } else { Ok(()) }
}

/// Wakes one thread that waits on `word`.
pub fn wake_one(word: &AtomicU32) {
    // SAFETY: the word outlives the call.
    unsafe { libc::syscall(libc::SYS_futex, word, libc::FUTEX_WAKE | libc::FUTEX_PRIVATE_FLAG, 1) };
}

static FORKS: AtomicU32 = AtomicU32::new(0);
static MAIN_THREAD: AtomicU64 = AtomicU64::new(0);

/// Takes the calling thread as the main one, the first time; in the child of a fork, that is the thread that forked.
pub fn watch_main_thread() {
    extern "C" fn become_main() {
        FORKS.fetch_add(1, Ordering::Relaxed);
        // SAFETY: the call has no requirements.
        MAIN_THREAD.store(unsafe { libc::pthread_self() } as u64, Ordering::Relaxed);
    }
    static WATCHING: Once = Once::new();
    WATCHING.call_once(|| {
        become_main();
        // SAFETY: the handler is safe to run in the child of a fork.
        unsafe { libc::pthread_atfork(None, None, Some(become_main)) };
    });
}

/// What `threading.get_ident()` returns in the main thread.
pub fn main_thread_ident() -> u64 {
    watch_main_thread();
    MAIN_THREAD.load(Ordering::Relaxed)
}

/// A number that differs between a process and the child of its fork.
pub fn process_generation() -> u32 {
    FORKS.load(Ordering::Relaxed)
}

pub fn signal_main_thread(signal: i32) {
    // SAFETY: the main thread lasts as long as the process.
    unsafe { libc::pthread_kill(main_thread_ident() as libc::pthread_t, signal) };
}

pub fn native_id() -> i32 {
    // SAFETY: the call has no requirements.
    unsafe { libc::gettid() }
}

pub const MAX_NAME_LEN: usize = 15;

pub fn set_name(name: &CStr) {
    // SAFETY: the name ends in a NUL.
    unsafe { libc::pthread_setname_np(libc::pthread_self(), name.as_ptr()) };
}

pub fn name() -> CString {
    let mut buffer = [0_u8; MAX_NAME_LEN + 1];
    // SAFETY: the system writes within the buffer.
    unsafe { libc::pthread_getname_np(libc::pthread_self(), buffer.as_mut_ptr().cast(), buffer.len()) };
    CStr::from_bytes_until_nul(&buffer).unwrap_or_default().to_owned()
}
