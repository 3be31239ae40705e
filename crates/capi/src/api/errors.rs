//! The pending error, exception objects and classes, and warnings.

use krait_object::class::StaticType;
use krait_object::types::exception::os_error;
use krait_object::value::Header;

use crate::boundary::thread_state::current;
use crate::prelude::*;

unsafe extern "C" {
    /// The class of `BaseException`, whose address no constant function gives.
    static _PyExc_BaseException: Header;
}

#[unsafe(no_mangle)]
static PyExc_BaseException: Shared<*const Header> = Shared(&raw const _PyExc_BaseException);

macro_rules! exception_classes {
    ($($class:ident)*; $($alias:ident)*) => {
        $(exception_classes!($class, $class);)*
        $(exception_classes!($alias, OSError);)*
    };
    ($name:ident, $class:ident) => {
        const _: () = {
            #[unsafe(export_name = concat!("PyExc_", stringify!($name)))]
            static CLASS: &StaticType = &exc::$class.0;
        };
    };
}

exception_classes! {
    ArithmeticError AssertionError AttributeError BaseExceptionGroup BlockingIOError BrokenPipeError BufferError
    BytesWarning ChildProcessError ConnectionAbortedError ConnectionError ConnectionRefusedError ConnectionResetError
    DeprecationWarning EOFError EncodingWarning Exception FileExistsError FileNotFoundError FloatingPointError
    FutureWarning GeneratorExit ImportError ImportWarning IndentationError IndexError InterruptedError
    IsADirectoryError KeyError KeyboardInterrupt LookupError MemoryError ModuleNotFoundError NameError
    NotADirectoryError NotImplementedError OSError OverflowError PendingDeprecationWarning PermissionError
    ProcessLookupError PythonFinalizationError RecursionError ReferenceError ResourceWarning RuntimeError
    RuntimeWarning StopAsyncIteration StopIteration SyntaxError SyntaxWarning SystemError SystemExit TabError
    TimeoutError TypeError UnboundLocalError UnicodeDecodeError UnicodeEncodeError UnicodeError UnicodeTranslateError
    UnicodeWarning UserWarning ValueError Warning ZeroDivisionError;
    EnvironmentError IOError
}

/// The exception that a class and a value stand for. No error may be pending while it is made.
fn normalized(class: &Obj, value: Option<Obj>) -> Exc {
    drop(current().take_error());
    let Some(class) = class.cast::<Type>().filter(|class| class.holds::<Exception>()) else {
        return error!(
            SystemError,
            "exception {} is not a BaseException subclass",
            class.repr().unwrap_or_else(|_| Str::empty())
        );
    };
    match value.filter(|value| !value.is_none()) {
        None => class.instantiate_exception(Tuple::empty()),
        Some(ref value) if let Some(error) = value.cast::<Exception>().filter(|_| value.class().is_subclass(class)) => {
            error.clone()
        }
        Some(ref value) if let Some(values) = value.cast::<Tuple>() => {
            // SAFETY: the pointer is lent until the end of the expression.
            class.instantiate_exception(Tuple::from_fn(values.len(), |index| unsafe { own(lend(&values[index]).0) }))
        }
        Some(value) => class.instantiate_exception(Tuple::new([value])),
    }
}

/// The innermost exception being handled, whether by Python code or by a Cython generator.
fn handled() -> Option<Exc> {
    // SAFETY: each link is the runtime's own, or lies in a Cython generator that is running.
    unsafe {
        let links = std::iter::successors(current().handled.get().as_ref(), |link| link.outer.as_ref());
        links.filter(|link| !link.error.is_null()).find_map(|link| own(link.error).downcast().ok())
    }
}

unsafe fn set_handled(error: Option<Obj>) {
    let error = error.filter(Obj::is_a::<Exception>);
    drop(Stolen::from_c(std::mem::replace(&mut (*current().handled.get()).error, error.into_c())));
}

/// The exception that C code raises with a class and a value.
pub fn raised(class: &Obj, value: Option<Obj>) -> Exc {
    handled().into_iter().fold(normalized(class, value), Exc::with_context)
}

fn matches(given: &Obj, wanted: &Obj) -> bool {
    if let Some(choices) = wanted.cast::<Tuple>() {
        return thread().check_stack().is_ok() && choices.iter().any(|choice| matches(given, choice));
    }
    let class =
        if given.is_a::<Exception>() { Some(given.class()) } else { given.cast::<Type>().map(|class| &**class) };
    class.zip(wanted.cast::<Type>()).map_or(given.is(wanted), |(class, wanted)| class.is_subclass(wanted))
}

unsafe fn write_triple(error: Option<Exc>, class: *mut P, value: *mut P, traceback: *mut P) {
    class.write(error.as_ref().map(|error| error.as_obj().class().to_obj()).into_c());
    traceback.write(error.as_ref().and_then(|error| error.traceback.get()).into_c());
    value.write(error.map(Obj::from).into_c());
}

fn from_errno(number: std::io::Error, class: &Obj, filename: Option<Obj>, other: Option<Obj>) -> PyResult<P> {
    if number.kind() == std::io::ErrorKind::Interrupted {
        interpreter().check_signals()?;
    }
    let plain = os_error(&number, None, None).args();
    let details = match (filename, other) {
        (None, _) => plain.into(),
        (filename, None) => (&plain[0], &plain[1], filename).into_obj(),
        (filename, other) => (&plain[0], &plain[1], filename, 0, other).into_obj(),
    };
    Err(raised(class, Some(details)))
}

fn new_class(name: &str, doc: Option<&str>, base: Option<Obj>, namespace: Option<Ref<Dict>>) -> PyResult<Obj> {
    let (module, name) =
        name.rsplit_once('.').ok_or_else(|| error!(SystemError, "PyErr_NewException: name must be module.class"))?;
    let namespace = namespace.unwrap_or_else(Dict::new);
    namespace.set_default(name!("__module__").as_obj(), module.into_obj())?;
    doc.map(|doc| namespace.set_str("__doc__", doc)).transpose()?;
    let base = base.unwrap_or_else(|| exc::Exception.class().to_obj());
    let bases = if base.is_a::<Tuple>() { base } else { (base,).into_obj() };
    Type::class().as_obj().call(&[name.into_obj(), bases, namespace.into()])
}

pub fn warn(category: Option<Obj>, message: Obj, level: isize, source: Option<Obj>) -> PyResult<()> {
    let category = category.unwrap_or_else(|| exc::RuntimeWarning.class().to_obj());
    call_in("_warnings", name!("warn"), &[message, category, level.into_obj(), source.into_obj()]).map(drop)
}

fn warn_at(warning: [Obj; 4], module: Option<Obj>, registry: Option<Obj>) -> PyResult<()> {
    let values = [&warning, module.as_slice()].concat();
    let warn = interpreter().import_from("_warnings", name!("warn_explicit"))?;
    warn.call_with_keywords(&values, &[("registry", registry.into_obj())]).map(drop)
}

fn display(error: &Obj) -> PyResult<()> {
    call_in("sys", name!("__excepthook__"), &[error.class().to_obj(), error.clone(), none()]).map(drop)
}

fn import_error(class: &Obj, message: Obj, name: Option<Obj>, path: Option<Obj>) -> PyResult<P> {
    let error = class.call_with_keywords(&[message], &[("name", name.into_obj()), ("path", path.into_obj())])?;
    Err(raised(class, Some(error)))
}

fn chained(value: Stolen) -> Option<Exc> {
    value.0?.downcast().ok()
}

/// This needs no lock, as some extensions assume.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyErr_Occurred() -> P {
    let error = thread_state::existing().as_ref().map_or(null_mut(), |state| state.error.get());
    if error.is_null() { error } else { class_of(error).pointer() }
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_FatalErrorFunc(function: Chars, message: Chars) -> ! {
    eprintln!("Fatal Python error: {}: {}", c_text(function), c_text(message));
    std::process::abort()
}

macro_rules! unicode_error_fields {
    (objects: $($get:ident $name:literal),*; positions: $($get_at:ident $set_at:ident $position:literal),*; $($set_reason:ident)*) => { api! {
        $(fn $get(error: Obj) -> Obj { error.get_attr(name!($name))? })*
        $(fn $get_at(error: Obj, result: *mut isize) { result.write(error.get_attr(name!($position))?.parse()?) })*
        $(fn $set_at(error: Obj, position: isize) { error.set_attr(name!($position), &position.into_obj())? })*
        $(fn $set_reason(error: Obj, reason: &str) { error.set_attr(name!("reason"), &reason.into_obj())? })*
    }};
}

unicode_error_fields! {
    objects: PyUnicodeDecodeError_GetEncoding "encoding", PyUnicodeEncodeError_GetEncoding "encoding",
        PyUnicodeDecodeError_GetObject "object", PyUnicodeEncodeError_GetObject "object",
        PyUnicodeTranslateError_GetObject "object", PyUnicodeDecodeError_GetReason "reason",
        PyUnicodeEncodeError_GetReason "reason", PyUnicodeTranslateError_GetReason "reason";
    positions: PyUnicodeDecodeError_GetStart PyUnicodeDecodeError_SetStart "start",
        PyUnicodeEncodeError_GetStart PyUnicodeEncodeError_SetStart "start",
        PyUnicodeTranslateError_GetStart PyUnicodeTranslateError_SetStart "start",
        PyUnicodeDecodeError_GetEnd PyUnicodeDecodeError_SetEnd "end",
        PyUnicodeEncodeError_GetEnd PyUnicodeEncodeError_SetEnd "end",
        PyUnicodeTranslateError_GetEnd PyUnicodeTranslateError_SetEnd "end";
    PyUnicodeDecodeError_SetReason PyUnicodeEncodeError_SetReason PyUnicodeTranslateError_SetReason
}

api! {
    fn PyErr_SetObject(class: Obj, value: Option<Obj>) { Err(raised(&class, value))? }
    fn PyErr_SetNone(class: Obj) { Err(raised(&class, None))? }
    fn PyErr_SetString(class: Obj, message: Chars) { Err(raised(&class, Some(utf8(c_bytes(message))?.into())))? }
    fn PyErr_NoMemory() -> P { Err(memory_error())? }
    fn PyErr_BadArgument() -> c_int { (thread_state::raise(bad_argument()), 0).1 }
    fn PyErr_BadInternalCall() { Err(bad_call())? }
    fn _PyErr_BadInternalCall(file: Chars, line: c_int) { Err(error!(SystemError, "{}:{line}: bad argument to internal function", c_text(file)))? }
    #[allow(unreachable_code)]
    fn Py_FatalError(message: Chars) { _Py_FatalErrorFunc(c"an extension".as_ptr(), message) }
    fn PyErr_Clear() { drop(current().take_error()) }
    fn PyErr_CheckSignals() { interpreter().check_signals()? }
    fn PyErr_GetRaisedException() -> P { current().error.take() }
    fn PyErr_SetRaisedException(error: Stolen) { current().set_error(chained(error)) }
    fn PyErr_Fetch(class: *mut P, value: *mut P, traceback: *mut P) { write_triple(current().take_error(), class, value, traceback) }
    fn PyErr_GetHandledException() -> Option<Obj> { handled().map(Obj::from) }
    fn PyErr_SetHandledException(error: Option<Obj>) { set_handled(error) }
    fn PyErr_GetExcInfo(class: *mut P, value: *mut P, traceback: *mut P) { write_triple(handled(), class, value, traceback) }
    fn PyErr_SetExcInfo(_class: Stolen, value: Stolen, _traceback: Stolen) { set_handled(value.0) }

    fn PyErr_Restore(class: Stolen, value: Stolen, traceback: Stolen) {
        let error = class.0.map(|class| normalized(&class, value.0));
        error.iter().for_each(|error| error.traceback.set(traceback.0.clone().filter(|step| !step.is_none())));
        current().set_error(error);
    }

    fn PyErr_NormalizeException(class: *mut P, value: *mut P, _traceback: *mut P) {
        if !class.read().is_null() {
            let (old_class, old_value) = (take(class.read()), Stolen::from_c(value.read())?);
            let error = current().sheltered(|| normalized(&old_class, old_value.0));
            class.write(give(error.as_obj().class()));
            value.write(give(error));
        }
    }

    fn PyErr_GivenExceptionMatches(given: Option<Obj>, wanted: Option<Obj>) -> bool {
        given.zip(wanted).is_some_and(|(given, wanted)| matches(&given, &wanted))
    }

    fn PyErr_ExceptionMatches(wanted: P) -> c_int { PyErr_GivenExceptionMatches(PyErr_Occurred(), wanted) }

    fn PyErr_SetFromErrno(class: P) -> P { PyErr_SetFromErrnoWithFilenameObjects(class, null_mut(), null_mut()) }
    fn PyErr_SetFromErrnoWithFilenameObject(class: P, file: P) -> P { PyErr_SetFromErrnoWithFilenameObjects(class, file, null_mut()) }

    fn PyErr_SetFromErrnoWithFilenameObjects(class: Obj, file: Option<Obj>, other: Option<Obj>) -> P {
        from_errno(std::io::Error::last_os_error(), &class, file, other)?
    }

    fn PyErr_SetFromErrnoWithFilename(class: Obj, file: Chars) -> P {
        let number = std::io::Error::last_os_error();
        from_errno(number, &class, (!file.is_null()).then(|| krait_builtins_text::fs_decode(c_bytes(file)).into()), None)?
    }

    fn PyErr_SetImportError(message: Obj, name: Option<Obj>, path: Option<Obj>) -> P {
        import_error(exc::ImportError.class().as_obj(), message, name, path)?
    }

    fn PyErr_SetImportErrorSubclass(class: Obj, message: Obj, name: Option<Obj>, path: Option<Obj>) -> P {
        import_error(&class, message, name, path)?
    }

    fn PyErr_NewException(name: &str, base: Option<Obj>, namespace: Option<Ref<Dict>>) -> Obj { new_class(name, None, base, namespace)? }

    fn PyErr_NewExceptionWithDoc(name: &str, doc: Option<&str>, base: Option<Obj>, namespace: Option<Ref<Dict>>) -> Obj {
        new_class(name, doc, base, namespace)?
    }

    fn PyErr_WarnEx(category: Option<Obj>, message: Chars, level: isize) { warn(category, utf8(c_bytes(message))?.into(), level, None)? }

    fn PyErr_WarnExplicit(category: Obj, message: &str, file: &str, line: c_int, module: Option<&str>, registry: Option<Obj>) {
        warn_at([message.into_obj(), category, file.into_obj(), line.into_obj()], module.map(IntoObj::into_obj), registry)?
    }

    fn PyErr_WriteUnraisable(object: Option<Obj>) {
        if let Some(error) = current().take_error() {
            interpreter().report_unraisable(error, "Exception ignored in:", object.as_ref());
        }
    }

    fn PyErr_Print() { PyErr_PrintEx(1); }
    fn PyErr_PrintEx(_remembers: bool) { drop(current().take_error().map(|error| krait_mod_sys::sys::print_error(&error))) }
    fn PyErr_Display(_class: P, error: Obj, _traceback: P) { drop(display(&error)) }
    fn PyErr_DisplayException(error: Obj) { drop(display(&error)) }

    fn PyException_GetArgs(error: Exc) -> Ref<Tuple> { error.args() }
    fn PyException_SetArgs(error: Exc, args: Ref<Tuple>) { error.args.set(Some(args)) }
    fn PyException_GetTraceback(error: Exc) -> Option<Obj> { error.traceback.get() }
    fn PyException_SetTraceback(error: Obj, traceback: Obj) { call_own::<Exception>(name!("with_traceback"), &[error, traceback])?; }
    fn PyException_GetContext(error: Exc) -> Option<Obj> { error.context.get().map(Obj::from) }
    fn PyException_SetContext(error: Exc, context: Stolen) { error.context.set(chained(context)) }
    fn PyException_GetCause(error: Exc) -> Option<Obj> { error.cause.get().map(Obj::from) }
    fn PyExceptionClass_Name(class: *mut CType) -> Chars { (*class).name }

    fn PyException_SetCause(error: Exc, cause: Stolen) {
        error.suppress_context.set(true);
        error.cause.set(chained(cause));
    }

    fn PyUnicodeDecodeError_Create(encoding: &str, bytes: *const u8, length: isize, start: isize, end: isize, reason: &str) -> Exc {
        let details = (encoding, Bytes::new(array(bytes, length)?), start, end, reason).into_obj();
        exc::UnicodeDecodeError.class().instantiate_exception(details.parse()?)
    }

    fn _PyErr_SetKeyError(key: Obj) { Err(exc::KeyError.with(key))? }

    /// Makes an earlier error the context of the pending one, or else the pending one again.
    fn _PyErr_ChainExceptions1(earlier: Stolen) {
        let (earlier, pending) = (chained(earlier), current().take_error());
        if let (Some(pending), Some(_)) = (&pending, &earlier) {
            pending.context.set(earlier.clone());
        }
        current().set_error(pending.or(earlier));
    }

    /// Takes the value out of a pending `StopIteration`. With no error pending, the value is `None`.
    fn _PyGen_FetchStopIterationValue(result: *mut P) {
        result.write(give(match current().take_error() {
            Some(error) if error.matches(&exc::StopIteration) => error.as_obj().members().first().and_then(Field::get).into_obj(),
            Some(error) => return Err(error),
            None => none(),
        }));
    }

    fn _PyGen_SetStopIterationValue(value: Obj) { thread_state::raise(exc::StopIteration.with(value)) }

    fn PyErr_SyntaxLocation(file: Chars, line: c_int) { PyErr_SyntaxLocationEx(file, line, -1); }

    fn PyErr_SyntaxLocationEx(file: Option<&str>, line: c_int, column: c_int) {
        let error = thread_state::failure();
        let place = [(name!("filename"), file.into_obj()), (name!("lineno"), line.into_obj()), (name!("offset"), (column >= 0).then_some(column).into_obj())];
        place.iter().for_each(|(name, value)| drop(error.as_obj().set_attr(name, value)));
        thread_state::raise(error);
    }

    fn PyErr_ProgramText(file: &str, line: c_int) -> Option<Obj> {
        call_in("linecache", name!("getline"), &[file.into_obj(), line.into_obj()]).ok().filter(|text| text.length().is_ok_and(|length| length > 0))
    }

    fn PyErr_WarnExplicitObject(category: Obj, message: Obj, file: Obj, line: c_int, module: Option<Obj>, registry: Option<Obj>) {
        warn_at([message, category, file, line.into_obj()], module, registry)?
    }
}
