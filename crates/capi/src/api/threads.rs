//! The interpreter lock, thread states, and the locks and storage that extensions keep for themselves.

use std::sync::atomic::{AtomicU8, Ordering};
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use krait_object::state::{Thread, lock};

use crate::boundary::thread_state::{INTERPRETER, ThreadState, current, existing};
use crate::prelude::*;

const WAS_HELD: c_int = 0;
const WAS_RELEASED: c_int = 1;

/// A lock that any thread may release.
#[derive(Default)]
pub struct Lock {
    is_taken: Mutex<bool>,
    released: Condvar,
}

impl Lock {
    /// A negative time waits for ever.
    fn take(&self, microseconds: i64) -> bool {
        let guard = self.is_taken.lock().unwrap_or_else(PoisonError::into_inner);
        let patience = u64::try_from(microseconds).map_or(Duration::MAX, Duration::from_micros);
        let waited = self.released.wait_timeout_while(guard, patience, |is_taken| *is_taken);
        !std::mem::replace(&mut *waited.unwrap_or_else(PoisonError::into_inner).0, true)
    }
}

/// A `Py_tss_t`.
#[repr(C)]
#[derive(Default)]
pub struct Key {
    is_created: c_int,
    key: libc::pthread_key_t,
}

/// Ends the state of the calling thread, which C code started, and lets go of the lock.
unsafe fn leave(thread: Box<Thread>) {
    // A finalizer may take and release the lock meanwhile.
    current().holds.set(1);
    krait_mod_runtime::leave_thread();
    PyThreadState_Clear(current());
    thread.leave();
}

#[derive(Default)]
struct InterpreterDict(std::cell::OnceCell<Ref<Dict>>);

api! {
    fn PyEval_SaveThread() -> *const ThreadState { (std::ptr::from_ref(current()), lock::let_go()).0 }
    fn PyEval_ReleaseThread(_state: P) { lock::let_go() }
    fn PyEval_AcquireThread(state: P) { PyEval_RestoreThread(state); }
    fn PyEval_InitThreads() {}

    fn PyEval_RestoreThread(_state: P) {
        let number = *libc::__errno_location();
        lock::take_back();
        *libc::__errno_location() = number;
    }

    fn PyGILState_Check() -> bool { lock::is_held() }
    fn PyGILState_GetThisThreadState() -> *const ThreadState { if lock::is_held() { current() } else { existing() } }

    fn PyGILState_Ensure() -> c_int {
        let was_held = lock::is_held();
        if was_held || lock::take_back() {
            current().holds.update(|holds| holds + 1);
        } else {
            let thread = Box::new(Thread::for_caller());
            thread.join();
            current().owned.set(Some(thread));
        }
        if was_held { WAS_HELD } else { WAS_RELEASED }
    }

    fn PyGILState_Release(before: c_int) {
        let state = current();
        state.holds.update(|holds| holds - 1);
        match (state.holds.get() == 0).then(|| state.owned.take()).flatten() {
            Some(thread) => leave(thread),
            None if before == WAS_RELEASED => lock::let_go(),
            None => {}
        }
    }

    /// A thread has only one state, so this gives the calling thread's.
    fn PyThreadState_New(_interpreter: P) -> *const ThreadState {
        if PyGILState_Ensure() == WAS_RELEASED { PyEval_SaveThread() } else { current() }
    }

    fn PyThreadState_DeleteCurrent() {
        match current().owned.take() {
            Some(thread) => leave(thread),
            None => lock::let_go(),
        }
    }

    fn PyThreadState_Swap(state: *const ThreadState) -> *const ThreadState {
        let before = PyThreadState_GetUnchecked();
        match (before.is_null(), state.is_null()) {
            (true, false) => _ = lock::take_back(),
            (false, true) => lock::let_go(),
            _ => {}
        }
        before
    }

    fn PyThreadState_Get() -> *const ThreadState { current() }
    fn PyThreadState_GetUnchecked() -> *const ThreadState { if lock::is_held() { current() } else { null() } }
    fn PyThreadState_GetInterpreter(state: *const ThreadState) -> *const c_void { (*state).interpreter }
    fn PyThreadState_GetID(state: *const ThreadState) -> u64 { (*state).ident }

    fn PyThreadState_GetDict() -> P {
        let dict = current().dict.get().unwrap_or_else(Dict::new);
        current().dict.set(Some(dict.clone()));
        address(&dict)
    }

    fn PyThreadState_Clear(state: *const ThreadState) {
        (*state).dict.set(None);
        (*state).set_error(None);
    }

    /// For the state of a C thread that has ended without its last `PyGILState_Release`.
    fn PyThreadState_Delete(state: *const ThreadState) {
        if let Some(thread) = (*state).owned.take() {
            thread.discard();
        }
    }

    fn PyInterpreterState_Get() -> *const usize { INTERPRETER.as_ptr() }
    fn PyInterpreterState_Main() -> *const usize { INTERPRETER.as_ptr() }
    fn PyInterpreterState_GetID(_interpreter: P) -> i64 { 0 }
    fn PyInterpreterState_GetDict(_interpreter: P) -> P { address(interpreter().state::<InterpreterDict>().0.get_or_init(Dict::new)) }

    fn PyThread_get_thread_ident() -> u64 { libc::pthread_self() as u64 }
    fn PyThread_get_thread_native_id() -> u64 { libc::gettid() as u64 }
    fn PyThread_allocate_lock() -> *mut Lock { Box::into_raw(Box::default()) }
    fn PyThread_free_lock(lock: *mut Lock) { drop((!lock.is_null()).then(|| Box::from_raw(lock))) }
    fn PyThread_acquire_lock(lock: *mut Lock, waits: bool) -> bool { (*lock).take(-i64::from(waits)) }
    fn PyThread_acquire_lock_timed(lock: *mut Lock, microseconds: i64, _signals: c_int) -> bool { (*lock).take(microseconds) }

    fn PyThread_release_lock(lock: *mut Lock) {
        let mut is_taken = (*lock).is_taken.lock().unwrap_or_else(PoisonError::into_inner);
        *is_taken = false;
        (*lock).released.notify_one();
    }

    fn PyThread_start_new_thread(function: Function, argument: *mut c_void) -> u64 {
        let mut started = 0;
        if libc::pthread_create(&raw mut started, null(), typed(function), argument) != 0 {
            return Ok(u64::MAX);
        }
        libc::pthread_detach(started);
        started
    }

    fn PyThread_tss_alloc() -> *mut Key { Box::into_raw(Box::default()) }
    fn PyThread_tss_free(key: *mut Key) { drop((!key.is_null()).then(|| (PyThread_tss_delete(key), Box::from_raw(key)))) }
    fn PyThread_tss_is_created(key: *mut Key) -> c_int { (*key).is_created }
    fn PyThread_tss_get(key: *mut Key) -> *mut c_void { libc::pthread_getspecific((*key).key) }
    fn PyThread_tss_set(key: *mut Key, value: *mut c_void) -> c_int { -libc::pthread_setspecific((*key).key, value).signum() }

    fn PyThread_tss_create(key: *mut Key) -> c_int {
        if (*key).is_created == 0 && libc::pthread_key_create(&raw mut (*key).key, None) == 0 {
            (*key).is_created = 1;
        }
        (*key).is_created - 1
    }

    fn PyThread_tss_delete(key: *mut Key) {
        if std::mem::take(&mut (*key).is_created) != 0 {
            libc::pthread_key_delete((*key).key);
        }
    }

    /// A negative time waits for ever. Returns whether the mutex was taken.
    fn _PyMutex_LockTimed(mutex: *const AtomicU8, nanoseconds: i64, _options: c_int) -> bool {
        let (mutex, started) = (&*mutex, Instant::now());
        while mutex.compare_exchange(0, 1, Ordering::Acquire, Ordering::Relaxed).is_err() {
            if u64::try_from(nanoseconds).is_ok_and(|most| started.elapsed() >= Duration::from_nanos(most)) {
                return Ok(false);
            }
            let pause = || std::thread::sleep(Duration::from_micros(50));
            if lock::is_held() { lock::without_lock(pause) } else { pause() }
        }
        true
    }

    /// The header's own code takes a free mutex, so this is reached only to wait.
    fn PyMutex_Lock(mutex: *const AtomicU8) { _PyMutex_LockTimed(mutex, -1, 0); }
    fn PyMutex_Unlock(mutex: *const AtomicU8) { (*mutex).store(0, Ordering::Release) }
    fn PyMutex_IsLocked(mutex: *const AtomicU8) -> bool { (*mutex).load(Ordering::Relaxed) != 0 }

    /// The interpreter lock already makes every section critical.
    fn PyCriticalSection_Begin(_section: P, _object: P) {}
    fn PyCriticalSection_End(_section: P) {}
    fn PyCriticalSection2_Begin(_section: P, _first: P, _second: P) {}
    fn PyCriticalSection2_End(_section: P) {}

    fn PyEval_ThreadsInitialized() -> bool { true }
    fn PyThread_init_thread() {}
    fn PyThread_ReInitTLS() {}
    fn PyThread_GetInfo() -> Obj { interpreter().import_from("sys", name!("thread_info"))? }
    fn PyThread_delete_key(key: u32) { libc::pthread_key_delete(key); }
    fn PyThread_get_key_value(key: u32) -> *mut c_void { libc::pthread_getspecific(key) }
    fn PyThread_set_key_value(key: u32, value: *mut c_void) -> c_int { -libc::pthread_setspecific(key, value).signum() }
    fn PyThread_delete_key_value(key: u32) { libc::pthread_setspecific(key, null()); }

    fn PyThread_create_key() -> c_int {
        let mut key = 0;
        if libc::pthread_key_create(&raw mut key, None) == 0 { key as c_int } else { -1 }
    }
}
