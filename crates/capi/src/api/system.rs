//! The interpreter as a whole: `sys`, the collector, files, and C strings.

use krait_object::memory::collector::COLLECTOR;

use super::dicts::borrowed_value;
use crate::prelude::*;

/// The function that C code offers for an interpreter that waits for input. Toolkits set it, and krait never calls it.
#[unsafe(no_mangle)]
static mut PyOS_InputHook: Function = 0;

fn write(file: &Obj, text: Ref<Str>) -> PyResult<()> {
    file.call_method(name!("write"), &[text.into()]).map(drop)
}

api! {
    fn Py_GetRecursionLimit() -> c_int { interpreter().recursion_limit() as c_int }
    fn Py_SetRecursionLimit(limit: c_int) { interpreter().set_recursion_limit(limit as isize) }
    fn PySys_GetObject(name: Name) -> P { borrowed_value(&interpreter().sys, name.0.as_obj()).unwrap_or_default() }

    fn PySys_SetObject(name: Name, value: Option<Obj>) {
        match value {
            Some(value) => interpreter().sys.set(name.0.interned().into(), value)?,
            None => drop(interpreter().sys.remove(name.0.as_obj())?),
        }
    }

    fn PySys_AuditTuple(event: &str, values: Option<Ref<Tuple>>) { interpreter().audit(event, || values.unwrap_or_else(Tuple::empty))? }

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

    fn PyOS_strtol(text: Chars, end: *mut *mut c_char, base: c_int) -> i64 { libc::strtol(text, end, base) }
    fn PyOS_strtoul(text: Chars, end: *mut *mut c_char, base: c_int) -> u64 { libc::strtoul(text, end, base) }
    fn PyOS_mystricmp(left: Chars, right: Chars) -> c_int { libc::strcasecmp(left, right) }
    fn PyOS_mystrnicmp(left: Chars, right: Chars, length: usize) -> c_int { libc::strncasecmp(left, right, length) }
    fn PySys_GetXOptions() -> P { borrowed_value(&interpreter().sys, name!("_xoptions").as_obj())? }

    fn PyFile_FromFd(
        descriptor: c_int, _name: Chars, mode: &str, buffering: c_int, encoding: Option<&str>, errors: Option<&str>,
        newline: Option<&str>, closes: bool,
    ) -> Obj {
        let [encoding, errors, newline] = [encoding, errors, newline].map(IntoObj::into_obj);
        let values = [descriptor.into_obj(), mode.into_obj(), buffering.into_obj(), encoding, errors, newline, closes.into_obj()];
        call_in("_io", name!("open"), &values)?
    }

    /// A negative size asks for a whole line without its end, and for `EOFError` if there is none.
    fn PyFile_GetLine(file: Obj, size: c_int) -> Obj {
        let line = file.call_method(name!("readline"), (size > 0).then(|| size.into_obj()).as_slice())?;
        let end = if line.is_a::<Bytes>() { Bytes::new(b"\n").into() } else { "\n".into_obj() };
        match size {
            0.. => line,
            _ if line.length()? == 0 => return Err(error!(EOFError, "EOF when reading a line")),
            _ => line.call_method(name!("removesuffix"), &[end])?,
        }
    }
}
