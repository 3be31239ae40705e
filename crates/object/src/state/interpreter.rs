//! The interpreter's state, and the services that lower crates need from higher ones.

use std::any::{Any, TypeId};
use std::cell::{Cell, RefCell};
use std::hash::{Hash, Hasher};
use std::rc::Rc;

use super::Thread;
use crate::memory::cell::Locked;
use crate::prelude::*;
use crate::types::{ExceptionClass, singletons};

/// One value for each type, made on first use.
#[derive(Default)]
pub(super) struct Extensions {
    all: RefCell<Vec<(TypeId, Rc<dyn Any>)>>,
    /// Values of `all` that were asked for lately, each at a place that its type's id chooses.
    recent: [Cell<Option<(TypeId, *const ())>>; 32],
}

/// Takes the bits of a type's id as they are, which the compiler can work out.
struct IdBits(u64);

impl Hasher for IdBits {
    #[inline(always)]
    fn write(&mut self, bytes: &[u8]) {
        self.0 = bytes.first().map_or(0, |&byte| byte.into());
    }

    #[inline(always)]
    fn finish(&self) -> u64 {
        self.0
    }
}

impl Extensions {
    #[inline]
    pub fn get<T: Default + 'static>(&self) -> Rc<T> {
        let (id, mut bits) = (TypeId::of::<T>(), IdBits(0));
        id.hash(&mut bits);
        let place = &self.recent[bits.finish() as usize % self.recent.len()];
        let value = match place.get() {
            Some((known, value)) if known == id => value,
            _ => self.find(id, || Rc::<T>::default(), place),
        };
        // SAFETY: the pointer is that of an `Rc<T>` in `all`, since `clear` forgets it before dropping that.
        unsafe {
            Rc::increment_strong_count(value.cast::<T>());
            Rc::from_raw(value.cast())
        }
    }

    #[inline(never)]
    fn find(&self, id: TypeId, make: fn() -> Rc<dyn Any>, place: &Cell<Option<(TypeId, *const ())>>) -> *const () {
        let found = self.all.borrow().iter().find(|(known, _)| *known == id).map(|(_, value)| Rc::as_ptr(value).cast());
        let value = found.unwrap_or_else(|| {
            let value = make();
            let pointer = Rc::as_ptr(&value).cast();
            self.all.borrow_mut().push((id, value));
            pointer
        });
        place.set(Some((id, value)));
        value
    }

    pub fn clear(&self) {
        while !self.all.borrow().is_empty() {
            self.recent.iter().for_each(|place| place.set(None));
            drop(self.all.take());
        }
    }
}

/// What the crates above this one provide.
pub struct Services {
    /// Imports a module by its absolute name, and returns the last component's module.
    pub import: fn(&Ref<Str>) -> PyResult<Obj>,
    /// Runs the handlers of signals that have arrived.
    pub check_signals: fn() -> PyResult<()>,
    /// Calls `sys.unraisablehook` with an error, a message and the object concerned.
    pub report_unraisable: fn(Exc, &str, Option<&Obj>),
    /// Makes a `types.GenericAlias`.
    pub generic_alias: fn(&Type, &Obj) -> Obj,
    pub c_api: crate::class::foreign::Gateway,
    pub native_modules: &'static [&'static [ModuleDef]],
}

pub struct Interpreter {
    /// `sys.modules`.
    pub modules: Ref<Dict>,
    /// The namespaces of `builtins` and `sys`.
    pub builtins: Ref<Dict>,
    pub sys: Ref<Dict>,
    pub services: Services,
    /// A copy of `builtins` from before any Python code ran.
    pub original_builtins: Ref<Dict>,
    /// `sys.get_int_max_str_digits()`; zero means no limit.
    pub int_max_str_digits: Cell<usize>,
    pub finalizing: Cell<bool>,
    pub(super) is_audited: Cell<bool>,
    recursion_limit: Cell<isize>,
    extensions: Extensions,
}

struct Process {
    interpreter: Cell<*const Interpreter>,
    threads: RefCell<Vec<*const Thread>>,
}

// SAFETY: only the holder of the lock touches it.
static PROCESS: Locked<Process> =
    unsafe { Locked::new(Process { interpreter: Cell::new(std::ptr::null()), threads: RefCell::new(Vec::new()) }) };

const DEFAULT_RECURSION_LIMIT: isize = 1000;

/// The running interpreter.
#[inline(always)]
pub fn interpreter() -> &'static Interpreter {
    // SAFETY: `Interpreter::start` comes before any other use of objects, and the state is never freed.
    unsafe { &*PROCESS.interpreter.get() }
}

pub(super) fn thread_started(thread: &Thread) {
    let started = !PROCESS.interpreter.get().is_null();
    thread.calls_left.set(if started { interpreter().recursion_limit() } else { DEFAULT_RECURSION_LIMIT });
    PROCESS.threads.borrow_mut().push(thread);
}

pub(super) fn thread_ended(thread: &Thread) {
    PROCESS.threads.borrow_mut().retain(|&other| !std::ptr::eq(other, thread));
}

impl Interpreter {
    /// Makes a new interpreter the running one, and returns its `builtins` and `sys`, still empty.
    /// Call it inside `Thread::run`, after every `extend`.
    pub fn start(services: Services) -> PyResult<[Ref<Module>; 2]> {
        for class in [Object::class, Tuple::class, Type::class, Str::class, Int::class, Float::class, Bytes::class] {
            class();
        }
        singletons::prepare();
        let [builtins, sys] = [Module::new(name!("builtins").to_obj())?, Module::new(name!("sys").to_obj())?];
        PROCESS.interpreter.set(Box::leak(Box::new(Self {
            modules: Dict::new(),
            builtins: builtins.dict(),
            sys: sys.dict(),
            services,
            original_builtins: Dict::new(),
            int_max_str_digits: Cell::new(4300),
            finalizing: Cell::new(false),
            is_audited: Cell::new(false),
            recursion_limit: Cell::new(DEFAULT_RECURSION_LIMIT),
            extensions: Extensions::default(),
        })));
        Ok([builtins, sys])
    }

    /// The interpreter's one value of a type: where a native module keeps its state.
    #[inline]
    pub fn state<T: Default + 'static>(&self) -> &'static T {
        // SAFETY: the interpreter keeps a reference for good.
        unsafe { &*Rc::as_ptr(&self.extensions.get::<T>()) }
    }

    /// Visits the state of every thread. `visit` must not run Python code.
    pub fn each_thread(&self, mut visit: impl FnMut(&Thread)) {
        // SAFETY: a thread leaves the list, under the lock, before its state is dropped.
        PROCESS.threads.borrow().iter().for_each(|&thread| visit(unsafe { &*thread }));
    }

    /// Makes sure that no other thread runs again: at shutdown, and in the child of a fork.
    pub fn abandon_other_threads(&self) {
        self.each_thread(|other| other.must_not_resume.set(!std::ptr::eq(other, thread())));
        PROCESS.threads.borrow_mut().retain(|&other| std::ptr::eq(other, thread()));
    }

    pub fn recursion_limit(&self) -> isize {
        self.recursion_limit.get()
    }

    pub fn set_recursion_limit(&self, limit: isize) {
        let change = limit - self.recursion_limit.replace(limit);
        self.each_thread(|thread| thread.calls_left.set(thread.calls_left.get() + change));
    }

    pub fn import(&self, name: &str) -> PyResult<Obj> {
        (self.services.import)(&Str::intern(name))
    }

    /// `from module import name`.
    pub fn import_from(&self, module: &str, name: &Ref<Str>) -> PyResult<Obj> {
        self.import(module)?.get_attr(name)
    }

    /// A value in `builtins`, such as the `iter` that `__reduce__` returns.
    pub fn builtin(&self, name: &Ref<Str>) -> PyResult<Obj> {
        self.builtins.get_name(name).ok_or_else(|| exc::AttributeError.with(name))
    }

    pub fn original_builtin(&self, name: &Ref<Str>) -> Option<Obj> {
        self.original_builtins.get_name(name)
    }

    /// Whether a field of `sys.flags` is set.
    pub fn flag(&self, name: &Ref<Str>) -> PyResult<bool> {
        let value = self.sys.get_name(name!("flags")).map(|flags| flags.find_attr(name)).transpose()?;
        value.flatten().map_or(Ok(false), |value| value.is_true())
    }

    /// `warnings.warn`, blaming the innermost Python frame.
    pub fn warn(&self, category: &'static ExceptionClass, message: &str) -> PyResult<()> {
        self.import_from("_warnings", name!("warn"))?.call2(&message.into_obj(), category.class().as_obj()).map(drop)
    }

    /// Long native loops, and system calls that a signal interrupted, call this.
    #[inline]
    pub fn check_signals(&self) -> PyResult<()> {
        if super::poll::is_due() && !crate::memory::cell::NoPython::in_force() {
            (self.services.check_signals)()
        } else {
            Ok(())
        }
    }

    /// Reports an error that has nowhere to go. The object's `repr` follows the message.
    pub fn report_unraisable(&self, error: Exc, message: &str, object: Option<&Obj>) {
        (self.services.report_unraisable)(error, message, object);
    }

    /// Makes a system call without the lock, and again after each signal whose handler returns.
    pub fn blocking<R>(&self, mut call: impl FnMut() -> std::io::Result<R> + Send) -> PyResult<std::io::Result<R>> {
        loop {
            match super::without_lock(&mut call) {
                Err(error) if error.kind() == std::io::ErrorKind::Interrupted => self.check_signals()?,
                result => return Ok(result),
            }
        }
    }
}
