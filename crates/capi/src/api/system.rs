//! The interpreter as a whole: `sys`, the collector, files, context variables, and C strings.

use krait_mod_runtime::ContextVar;
use krait_object::memory::collector::COLLECTOR;

use super::dicts::borrowed_value;
use crate::prelude::*;

/// The version of the interface: 3.14.8.
#[unsafe(no_mangle)]
static Py_Version: u64 = 0x030e_08f0;

/// A string in `sys`, which keeps it alive.
fn of_sys(name: &Ref<Str>) -> PyResult<*const u8> {
    Ok(interpreter().import_from("sys", name)?.parse::<&str>()?.as_ptr())
}

fn write(file: &Obj, text: Ref<Str>) -> PyResult<()> {
    file.call_method(name!("write"), &[text.into()]).map(drop)
}

api! {
    fn Py_IsInitialized() -> bool { true }
    fn Py_IsFinalizing() -> bool { interpreter().finalizing.get() }
    fn Py_GetVersion() -> *const u8 { of_sys(name!("version"))? }
    fn Py_GetPlatform() -> *const u8 { of_sys(name!("platform"))? }
    fn Py_GetCopyright() -> *const u8 { of_sys(name!("copyright"))? }
    fn Py_GetRecursionLimit() -> c_int { interpreter().recursion_limit() as c_int }
    fn Py_SetRecursionLimit(limit: c_int) { interpreter().set_recursion_limit(limit as isize) }
    fn Py_AtExit(function: Function) -> c_int { -libc::atexit(typed(function)).abs().min(1) }
    fn Py_PACK_VERSION(major: u32, minor: u32) -> u32 { Py_PACK_FULL_VERSION(major, minor, 0, 0, 0) }

    fn Py_PACK_FULL_VERSION(major: u32, minor: u32, micro: u32, level: u32, serial: u32) -> u32 {
        u32::from_be_bytes([major, minor, micro, level << 4 | serial & 0xf].map(|part| part as u8))
    }

    fn PySys_GetObject(name: Name) -> P { borrowed_value(&interpreter().sys, name.0.as_obj()).unwrap_or_default() }

    fn PySys_SetObject(name: Name, value: Option<Obj>) {
        match value {
            Some(value) => interpreter().sys.set(name.0.interned().into(), value)?,
            None => drop(interpreter().sys.remove(name.0.as_obj())?),
        }
    }

    fn PySys_AuditTuple(event: &str, values: Option<Ref<Tuple>>) { interpreter().audit(event, || values.unwrap_or_else(Tuple::empty))? }
    fn PyErr_SetInterrupt() { PyErr_SetInterruptEx(libc::SIGINT); }
    fn PyErr_SetInterruptEx(signal: c_int) -> c_int { -libc::raise(signal).abs().min(1) }

    fn PyGC_Enable() -> bool { COLLECTOR.enabled.replace(true) }
    fn PyGC_Disable() -> bool { COLLECTOR.enabled.replace(false) }
    fn PyGC_IsEnabled() -> bool { COLLECTOR.enabled.get() }
    fn PyGC_Collect() -> usize { if COLLECTOR.enabled.get() { thread_state::current().sheltered(|| COLLECTOR.collect(2)) } else { 0 } }

    fn PyFile_WriteString(text: Name, file: Obj) { write(&file, text.0)? }
    fn PyFile_WriteObject(object: Obj, file: Obj, is_raw: bool) { write(&file, if is_raw { object.str()? } else { object.repr()? })? }
    fn PyMarshal_WriteObjectToString(value: Obj, version: c_int) -> Obj { call_in("marshal", name!("dumps"), &[value, version.into_obj()])? }

    fn PyMarshal_ReadObjectFromString(start: *const u8, length: isize) -> Obj {
        call_in("marshal", name!("loads"), &[Bytes::new(array(start, length)?).into()])?
    }

    fn PyObject_AsFileDescriptor(file: Obj) -> c_int {
        let method = if file.is_a::<Int>() { None } else { file.find_attr(name!("fileno"))? };
        let number = method.map_or(Ok(file), |method| method.call(&[]))?;
        match number.is_a::<Int>().then(|| number.parse::<c_int>()).transpose()? {
            Some(descriptor @ 0..) => descriptor,
            Some(negative) => return Err(value_error!("file descriptor cannot be a negative integer ({negative})")),
            None => return Err(type_error!("argument must be an int, or have a fileno() method.")),
        }
    }

    fn PyContextVar_New(name: Name, default: Option<Obj>) -> Obj {
        ContextVar::class().as_obj().call_with_keywords(&[name.0.into()], default.map(|value| ("default", value)).as_slice())?
    }

    fn PyContextVar_Get(variable: Ref<ContextVar>, default: Option<Obj>, result: *mut P) {
        let found = match (ContextVar::value(&variable)?, default) {
            (None, None) => variable.as_obj().call_method(name!("get"), &[]).ok(),
            (value, default) => value.or(default),
        };
        result.write(found.into_c());
    }

    fn PyContextVar_Set(variable: Obj, value: Obj) -> Obj { variable.call_method(name!("set"), &[value])? }
    fn PyContextVar_Reset(variable: Obj, token: Obj) { variable.call_method(name!("reset"), &[token])?; }
    fn PyContext_CopyCurrent() -> Obj { krait_mod_runtime::copy_context() }

    fn PyOS_strtol(text: Chars, end: *mut *mut c_char, base: c_int) -> i64 { libc::strtol(text, end, base) }
    fn PyOS_strtoul(text: Chars, end: *mut *mut c_char, base: c_int) -> u64 { libc::strtoul(text, end, base) }
    fn PyOS_mystricmp(left: Chars, right: Chars) -> c_int { libc::strcasecmp(left, right) }
    fn PyOS_mystrnicmp(left: Chars, right: Chars, length: usize) -> c_int { libc::strncasecmp(left, right, length) }
    fn PyOS_setsig(signal: c_int, handler: usize) -> usize { libc::signal(signal, handler) }

    fn PyOS_getsig(signal: c_int) -> usize {
        let mut action: libc::sigaction = std::mem::zeroed();
        if libc::sigaction(signal, null(), &raw mut action) == 0 { action.sa_sigaction } else { libc::SIG_ERR }
    }
}
