//! `_thread`: threads and locks, for `threading`.

mod handle;
mod local;
mod locks;
pub mod queue;
#[allow(unsafe_code)]
mod system;

use handle::{Job, ThreadHandle, Threads};
use krait_object::prelude::*;
use locks::Lock;
pub use locks::RLock;
pub use system::{main_thread_ident, process_generation};

pub const MODULE: ModuleDef = ModuleDef { name: "_thread", doc: "Threads and locks, at a low level.", init };

krait_object::struct_sequence! {
    /// What threading.excepthook is called with.
    pub ExceptHookArgs = "_thread._ExceptHookArgs" { exc_type, exc_value, exc_traceback, thread }
}

fn init(module: &Ref<Module>) -> PyResult<()> {
    system::watch_main_thread();
    module.add_functions::<Functions>()?;
    for (alias, name) in [("start_new", "start_new_thread"), ("allocate", "allocate_lock"), ("exit_thread", "exit")] {
        module.set(alias, module.dict().get_str(name))?;
    }
    module.add_class::<ThreadHandle>()?;
    module.add_class::<Lock>()?;
    module.add_class::<RLock>()?;
    module.add_class::<local::Local>()?;
    module.add_type(ExceptHookArgs::class())?;
    module.set("LockType", Lock::class())?;
    module.set("error", exc::RuntimeError.class())?;
    module.set("TIMEOUT_MAX", locks::TIMEOUT_MAX)?;
    module.set("_NAME_MAXLEN", system::MAX_NAME_LEN)
}

#[py_functions]
impl Functions {
    /// Calls function(*args, **kwargs) in a new thread, and returns its ident.
    fn start_new_thread(function: Obj, args: Obj, kwargs: Option<Obj>) -> PyResult<u64> {
        if !function.is_callable() {
            return Err(type_error!("first arg must be callable"));
        }
        let args = args.downcast().map_err(|_| type_error!("2nd arg must be a tuple"))?;
        let keywords =
            kwargs.map(Obj::downcast).transpose().map_err(|_| type_error!("optional 3rd arg must be a dictionary"))?;
        let handle = Ref::new(ThreadHandle::default());
        ThreadHandle::start(&handle, Job { function, args, keywords }, true).map(|()| handle.ident())
    }

    /// Calls function() in a new thread, and returns a handle to join it by. Shutdown waits for it unless a daemon.
    fn start_joinable_thread(
        #[arg(named)] function: Obj,
        #[arg(none)] handle: Option<Obj>,
        #[arg(default = true)] daemon: bool,
    ) -> PyResult<Ref<ThreadHandle>> {
        if !function.is_callable() {
            return Err(type_error!("thread function must be callable"));
        }
        let handle = handle.map_or_else(|| Ok(Ref::new(ThreadHandle::default())), Obj::downcast);
        let handle = handle.map_err(|_| type_error!("'handle' must be a _ThreadHandle"))?;
        ThreadHandle::start(&handle, Job { function, args: Tuple::empty(), keywords: None }, daemon).map(|()| handle)
    }

    /// A handle for a thread that is running already.
    fn _make_thread_handle(ident: u64) -> PyResult<Ref<ThreadHandle>> {
        ThreadHandle::of_running(ident)
    }

    /// Waits for all other threads that are not daemons.
    fn _shutdown() {
        if let Err(error) = Threads::get().join_all() {
            interpreter().report_unraisable(
                error,
                "Exception ignored while joining a thread in _thread._shutdown()",
                None,
            );
        }
    }

    /// A new lock.
    fn allocate_lock() -> Ref<Lock> {
        Ref::new(Lock::default())
    }

    /// Ends this thread, by raising SystemExit.
    fn exit() -> PyResult<()> {
        Err(exc::SystemExit.bare())
    }

    /// Has the main thread run the Python handler of a signal, if it has one.
    fn interrupt_main(#[arg(default = libc::SIGINT)] signum: i32) -> PyResult<()> {
        if interpreter().import_from("_signal", name!("getsignal"))?.call1(&signum.into_obj())?.is_callable() {
            system::signal_main_thread(signum);
        }
        interpreter().check_signals()
    }

    /// A number that no other running thread has.
    fn get_ident() -> u64 {
        thread().ident.get()
    }

    /// The number by which the kernel knows this thread.
    fn get_native_id() -> i32 {
        system::native_id()
    }

    fn _get_main_thread_ident() -> u64 {
        main_thread_ident()
    }

    /// True, as there is only one interpreter.
    fn _is_main_interpreter() -> bool {
        true
    }

    /// True: threads may be daemons.
    fn daemon_threads_allowed() -> bool {
        true
    }

    /// The number of threads that this module has started and that are still running.
    fn _count() -> usize {
        Threads::get().count()
    }

    /// Sets the stack size of new threads, where 0 is the default, and returns the size before.
    fn stack_size(#[arg(default = 0)] size: isize) -> PyResult<usize> {
        match size {
            ..0 => Err(value_error!("size must be 0 or a positive value")),
            _ if (1..0x8000).contains(&size) => Err(value_error!("size not valid: {size} bytes")),
            _ => Ok(Threads::get().stack_size.replace(size as usize)),
        }
    }

    /// Names this thread for the operating system, which keeps only the start of the name.
    fn set_name(#[arg(named)] name: Text<'_>) {
        let name: String = name.iter().take_while(|&c| c != 0).map(|c| char::from_u32(c).unwrap_or('?')).collect();
        let kept = &name[..name.floor_char_boundary(system::MAX_NAME_LEN)];
        system::set_name(&std::ffi::CString::new(kept).unwrap_or_default());
    }

    /// The name of this thread for the operating system.
    fn _get_name() -> TextBuf {
        TextBuf::from_wtf8(system::name().as_bytes())
    }

    /// Prints an exception that ended a thread.
    fn _excepthook(args: &Obj) -> PyResult<()> {
        let fields =
            args.cast::<Tuple>().filter(|_| args.class().is(ExceptHookArgs::class())).map(|fields| fields.as_slice());
        let Some([class, value, traceback, thread_object]) = fields else {
            return Err(type_error!("_thread.excepthook argument type must be ExceptHookArgs"));
        };
        let file = match interpreter().sys.get_name(name!("stderr")).filter(|file| !file.is_none()) {
            None if !thread_object.is_none() => thread_object.get_attr(name!("_stderr"))?,
            file => file.unwrap_or_default(),
        };
        if file.is_none() || class.is(exc::SystemExit.class().as_obj()) {
            return Ok(());
        }
        let name = thread_object.find_attr(name!("name"))?.unwrap_or_else(|| Self::get_ident().into_obj());
        file.call_method(name!("write"), &[format!("Exception in thread {}:\n", name.str()?).into_obj()])?;
        let print = interpreter().import_from("traceback", name!("print_exception"))?;
        print.call_with_keywords(&[class.clone(), value.clone(), traceback.clone()], &[("file", file.clone())])?;
        file.call_method(name!("flush"), &[]).map(drop)
    }
}

/// Releases the context and the local values of a thread that is ending.
pub fn leave_thread() {
    crate::context::leave_thread();
    local::leave_thread();
}
