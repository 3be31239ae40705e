//! Shared libraries and their symbols.
//!
//! Invariant: a handle is an integer, for which the program answers.

use std::ffi::{CStr, CString, c_int, c_void};

use krait_builtins_text::{fs_decode, fs_encode};
use krait_object::prelude::*;
use krait_object::types::exception::ExceptionClass;

use crate::function::call_untyped;
use crate::scalar::low_bits;

fn c_string(bytes: &[u8]) -> PyResult<CString> {
    CString::new(bytes).map_err(|_| value_error!("embedded null byte"))
}

/// The loader's latest complaint, or else `fallback`.
fn failure(class: &'static ExceptionClass, fallback: &str) -> Exc {
    // SAFETY: the text, if there is one, is copied before the loader is called again.
    let text = unsafe { libc::dlerror().as_ref().map(|text| fs_decode(CStr::from_ptr(text).to_bytes())) };
    class.with(text.unwrap_or_else(|| Str::new(fallback)))
}

fn symbol(handle: &Obj, name: &[u8], kind: &str, class: &'static ExceptionClass) -> PyResult<*mut u8> {
    let (handle, name) = (low_bits(handle)?, c_string(name)?);
    // SAFETY: by the module's invariant. The first call forgets any earlier complaint.
    let address = unsafe { (libc::dlerror(), libc::dlsym(handle as _, name.as_ptr())).1 };
    if address.is_null() {
        Err(failure(class, &format!("{kind} '{}' not found", name.to_string_lossy())))
    } else {
        Ok(address.cast())
    }
}

/// The address of a symbol in a `CDLL`.
pub fn symbol_in(library: &Obj, name: &[u8], kind: &str, class: &'static ExceptionClass) -> PyResult<*mut u8> {
    let handle = Some(library.get_attr(name!("_handle"))?).filter(Obj::is_a::<Int>);
    symbol(
        &handle.ok_or_else(|| type_error!("the _handle attribute of the DLL object must be an integer"))?,
        name,
        kind,
        class,
    )
}

#[py_functions]
impl Libraries {
    /// Load a shared library, or with None the program itself, and return its handle.
    fn dlopen(name: &Obj, #[arg(default = 0)] flag: i32) -> PyResult<usize> {
        interpreter().audit("ctypes.dlopen", || (name,))?;
        let path = match name.cast::<Str>() {
            _ if name.is_none() => None,
            Some(_) => Some(c_string(&fs_encode(name.parse()?)?)?),
            None => Some(c_string(name.parse::<&Bytes>()?)?),
        };
        // SAFETY: the path is null or a C string.
        let handle =
            unsafe { libc::dlopen(path.as_deref().map_or(std::ptr::null(), CStr::as_ptr), flag | libc::RTLD_NOW) };
        if handle.is_null() { Err(failure(&exc::OSError, "dlopen() error")) } else { Ok(handle as usize) }
    }

    /// Give up a handle.
    fn dlclose(handle: &Obj) -> PyResult<()> {
        // SAFETY: by the module's invariant.
        if unsafe { libc::dlclose(low_bits(handle)? as _) } == 0 {
            Ok(())
        } else {
            Err(failure(&exc::OSError, "dlclose() error"))
        }
    }

    /// The address of a symbol.
    fn dlsym(handle: &Obj, name: &str) -> PyResult<usize> {
        symbol(handle, name.as_bytes(), "symbol", &exc::OSError).map(|address| address as usize)
    }

    /// The paths of the loaded shared libraries.
    fn dllist() -> Vec<Ref<Str>> {
        unsafe extern "C" fn add(library: *mut libc::dl_phdr_info, _: usize, paths: *mut c_void) -> c_int {
            // SAFETY: the loader passes a library with a name, and the list below.
            unsafe { (*paths.cast::<Vec<CString>>()).push(CStr::from_ptr((*library).dlpi_name).into()) };
            0
        }
        let mut paths = Vec::<CString>::new();
        // SAFETY: the callback expects this list.
        unsafe { libc::dl_iterate_phdr(Some(add), (&raw mut paths).cast()) };
        paths.iter().map(|path| fs_decode(path.to_bytes())).collect()
    }

    /// Call the function at an address, which returns an int.
    fn call_function(address: &Obj, arguments: &Tuple) -> PyResult<Obj> {
        call_untyped(low_bits(address)? as _, arguments)
    }

    /// The same as call_function.
    fn call_cdeclfunction(address: &Obj, arguments: &Tuple) -> PyResult<Obj> {
        Self::call_function(address, arguments)
    }
}
