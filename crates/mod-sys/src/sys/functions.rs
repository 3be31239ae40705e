//! The functions of `sys` that read or change the interpreter's state.

use std::cell::Cell;
use std::sync::atomic::Ordering;

use krait_object::prelude::*;
use krait_object::state::lock::SWITCH_INTERVAL;
use krait_vm::{AsyncGeneratorHooks, FrameObject, OriginTracking, current};

krait_object::struct_sequence! {
    /// What is called when an asynchronous generator starts, and when one is dropped unfinished.
    HookPair = "asyncgen_hooks" { firstiter, finalizer }
}

#[derive(Default)]
struct OpeningFlags(Cell<Option<i32>>);

#[py_functions]
impl Functions {
    /// Raise SystemExit with a status.
    fn exit(#[arg(none)] status: Option<&Obj>) -> PyResult<()> {
        Err(status.map_or_else(|| exc::SystemExit.bare(), |status| exc::SystemExit.with_args(status)))
    }

    /// Return the exception being handled, or None.
    fn exception() -> Option<Exc> {
        thread().handled.get()
    }

    /// Return the class, the value and the traceback of the exception being handled.
    fn exc_info() -> Obj {
        let error = thread().handled.get();
        (
            error.as_ref().map(|error| error.as_obj().class()),
            error.as_ref(),
            error.as_ref().and_then(|error| error.traceback.get()),
        )
            .into_obj()
    }

    /// Return the frame that is this many calls below the caller's.
    fn _getframe(#[arg(default = 0)] depth: i32) -> PyResult<Ref<FrameObject>> {
        current::frame(depth.max(0) as usize).ok_or_else(|| value_error!("call stack is not deep enough"))
    }

    /// Return the name of the module of the frame that is this many calls below the caller's.
    fn _getframemodulename(#[arg(named, default = 0)] depth: i32) -> Option<Obj> {
        current::frame(depth.max(0) as usize)?.globals().get_name(name!("__name__"))
    }

    /// Return each thread's innermost frame, by the thread's identifier.
    fn _current_frames() -> PyResult<Ref<Dict>> {
        let (frames, mut found) = (Dict::new(), Vec::new());
        interpreter()
            .each_thread(|thread| found.extend(current::frame_of(thread, 0).map(|frame| (thread.ident.get(), frame))));
        found.into_iter().try_for_each(|(ident, frame)| frames.set(ident.into_obj(), frame.into()))?;
        Ok(frames)
    }

    /// Return the exception that each thread is handling, or None, by the thread's identifier.
    fn _current_exceptions() -> PyResult<Ref<Dict>> {
        let (exceptions, mut found) = (Dict::new(), Vec::new());
        interpreter().each_thread(|thread| found.push((thread.ident.get(), thread.handled.get())));
        found.into_iter().try_for_each(|(ident, handled)| exceptions.set(ident.into_obj(), handled.into_obj()))?;
        Ok(exceptions)
    }

    /// Call a function with a tuple of arguments, as a debugger does from a trace function.
    fn call_tracing(func: &Obj, args: &Tuple) -> PyResult<Obj> {
        func.call(args)
    }

    /// Return how many references an object has, counting the argument only if it is a temporary.
    fn getrefcount(object: &Obj) -> u32 {
        object.reference_count().unwrap_or(3 << 30)
    }

    /// Tell whether an object is never freed.
    fn _is_immortal(object: &Obj) -> bool {
        object.reference_count().is_none()
    }

    /// Return the size of an object in bytes, without those that it refers to.
    fn getsizeof(#[arg(named)] object: &Obj, default: Option<Obj>) -> PyResult<Obj> {
        let measure = || {
            let size = object
                .call_special(name!("__sizeof__"), &[])?
                .ok_or_else(|| type_error!("Type {} doesn't define __sizeof__", object.class().name()))?;
            let size =
                usize::try_from(size.parse::<isize>()?).map_err(|_| value_error!("__sizeof__() should return >= 0"))?;
            Ok((size + krait_object::memory::alloc::prefix_size(object.class().flags())).into_obj())
        };
        measure().or_else(|error: Exc| default.filter(|_| error.matches(&exc::TypeError)).ok_or(error))
    }

    /// Return the one copy of a string that names share.
    fn intern(string: Ref<Str>) -> PyResult<Ref<Str>> {
        match string.as_obj().exact::<Str>() {
            Some(_) => Ok(string.interned()),
            None => Err(type_error!("can't intern subclass of string")),
        }
    }

    /// Tell whether a string is interned.
    fn _is_interned(string: &Str) -> bool {
        string.is_interned()
    }

    /// Return how deeply Python calls may nest.
    fn getrecursionlimit() -> isize {
        interpreter().recursion_limit()
    }

    /// Set how deeply Python calls may nest.
    fn setrecursionlimit(limit: i32) -> PyResult<()> {
        let depth = interpreter().recursion_limit() - thread().calls_left.get();
        match limit as isize {
            ..1 => Err(value_error!("recursion limit must be greater or equal than 1")),
            limit if limit <= depth => Err(error!(
                RecursionError,
                "cannot set the recursion limit to {limit} at the recursion depth {depth}: the limit is too low"
            )),
            limit => Ok(limit),
        }
        .map(|limit| interpreter().set_recursion_limit(limit))
    }

    /// Return the seconds that a thread waits before it asks for its turn.
    fn getswitchinterval() -> f64 {
        SWITCH_INTERVAL.load(Ordering::Relaxed) as f64 / 1e6
    }

    /// Set the seconds that a thread waits before it asks for its turn.
    fn setswitchinterval(interval: f64) -> PyResult<()> {
        if interval <= 0.0 {
            return Err(value_error!("switch interval must be strictly positive"));
        }
        SWITCH_INTERVAL.store((interval * 1e6) as u64, Ordering::Relaxed);
        Ok(())
    }

    /// Return the most digits that converting between int and str allows.
    fn get_int_max_str_digits() -> usize {
        interpreter().int_max_str_digits.get()
    }

    /// Set the most digits that converting between int and str allows; 0 means any number.
    fn set_int_max_str_digits(#[arg(named)] maxdigits: i32) -> PyResult<()> {
        if maxdigits != 0 && maxdigits < 640 {
            return Err(value_error!("maxdigits must be >= 640 or 0"));
        }
        interpreter().int_max_str_digits.set(maxdigits as usize);
        Ok(())
    }

    /// Return this thread's hooks for asynchronous generators.
    fn get_asyncgen_hooks() -> PyResult<Obj> {
        let hooks = thread().state::<AsyncGeneratorHooks>();
        HookPair::new([hooks.first_iteration.get().into_obj(), hooks.finalizer.get().into_obj()])
    }

    /// Set what is called when an asynchronous generator starts, and when one is dropped unfinished.
    fn set_asyncgen_hooks(#[arg(named)] firstiter: Option<&Obj>, finalizer: Option<&Obj>) -> PyResult<()> {
        let hooks = thread().state::<AsyncGeneratorHooks>();
        for (name, hook, field) in
            [("finalizer", finalizer, &hooks.finalizer), ("firstiter", firstiter, &hooks.first_iteration)]
        {
            match hook {
                Some(hook) if hook.is_none() || hook.is_callable() => {
                    field.set(Some(hook.clone()).filter(|hook| !hook.is_none()))
                }
                Some(hook) => return Err(type_error!("callable {name} expected, got {}", hook.class().name())),
                None => {}
            }
        }
        Ok(())
    }

    /// Return how many frames a new coroutine records in cr_origin.
    fn get_coroutine_origin_tracking_depth() -> usize {
        OriginTracking::depth()
    }

    /// Set how many frames a new coroutine records in cr_origin.
    fn set_coroutine_origin_tracking_depth(#[arg(named)] depth: i32) -> PyResult<()> {
        depth.try_into().map(OriginTracking::set_depth).map_err(|_| value_error!("depth must be >= 0"))
    }

    /// Add a function that is called with each audit event and its arguments, unless an earlier hook objects.
    fn addaudithook(#[arg(named)] hook: Obj) -> PyResult<()> {
        match interpreter().audit("sys.addaudithook", Tuple::empty) {
            Err(error) if error.matches(&exc::Exception) => Ok(()),
            allowed => allowed.map(|()| interpreter().add_audit_hook(hook)),
        }
    }

    /// Pass an event to the audit hooks.
    fn audit(event: &str, args: &[Obj]) -> PyResult<()> {
        interpreter().audit(event, || Tuple::from_slice(args))
    }

    /// Return the flags with which extension modules are opened.
    fn getdlopenflags() -> i32 {
        interpreter().state::<OpeningFlags>().0.get().unwrap_or(libc::RTLD_NOW)
    }

    /// Set the flags with which extension modules are opened.
    fn setdlopenflags(flags: i32) {
        interpreter().state::<OpeningFlags>().0.set(Some(flags));
    }

    /// Return the encoding that str.encode uses by default.
    fn getdefaultencoding() -> &'static str {
        "utf-8"
    }

    /// Return the encoding of file names.
    fn getfilesystemencoding() -> &'static str {
        "utf-8"
    }

    /// Return the error handler for file names.
    fn getfilesystemencodeerrors() -> &'static str {
        "surrogateescape"
    }

    /// Return -1: the number of processors is never overridden.
    fn _get_cpu_count_config() -> i32 {
        interpreter().state::<krait_mod_os::ProcessorCount>().0.get().unwrap_or(-1)
    }

    /// Run the plain prompt until its input ends.
    fn _baserepl() -> PyResult<Obj> {
        interpreter().import_from("_prompt", name!("plain"))?.call(&[])
    }

    /// Tell whether the interpreter is shutting down.
    fn is_finalizing() -> bool {
        interpreter().finalizing.get()
    }

    /// Tell whether threads take turns under one lock.
    fn _is_gil_enabled() -> bool {
        true
    }

    /// Tell whether another process may attach a debugger.
    fn is_remote_debug_enabled() -> bool {
        false
    }

    /// Remove the descriptors that keep a replaced class alive.
    fn _clear_type_descriptors(class: &Type) -> PyResult<()> {
        if class.has(krait_object::class::flags::IMMUTABLE) {
            return Err(type_error!("argument is immutable"));
        }
        [name!("__dict__"), name!("__weakref__")]
            .into_iter()
            .try_for_each(|name| class.set_attribute(name, None).map(drop))
    }
}
