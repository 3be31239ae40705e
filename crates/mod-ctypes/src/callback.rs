//! Python callables that C can call, from any thread.
//!
//! Invariant: the machine code and its description live exactly as long as the `Thunk` that they point at.

use std::ffi::c_void;

use krait_object::prelude::*;
use krait_object::state::with_lock;
use libffi_sys::{self as ffi, ffi_cif, ffi_closure};

use crate::call::{Interface, Returns, swapping_errno};
use crate::data::{CData, read};
use crate::info::{CType, Kind};
use crate::scalar::{Raw, Scalar};

/// The machine code behind a callback.
#[py_class("_ctypes.CThunkObject", no_methods)]
pub struct Thunk {
    callable: Field<Obj>,
    parameters: Vec<CType>,
    result: Option<Scalar>,
    flags: u32,
    interface: Box<Interface>,
    closure: *mut ffi_closure,
    pub code: *mut c_void,
}

impl Drop for Thunk {
    fn drop(&mut self) {
        // SAFETY: libffi allocated the closure.
        unsafe { ffi::ffi_closure_free(self.closure.cast()) }
    }
}

impl Thunk {
    pub fn new(callable: &Obj, argtypes: &[Obj], returns: &Returns, flags: u32) -> PyResult<Ref<Self>> {
        let parameters: Option<Vec<_>> = argtypes.iter().map(CType::find).collect();
        let parameters = parameters.ok_or_else(|| type_error!("the argument types of a callback must be C types"))?;
        let result = match returns {
            Returns::Nothing => None,
            Returns::Data(ctype) if ctype.scalar().is_some() => ctype.scalar(),
            _ => return Err(type_error!("invalid result type for callback function")),
        };
        let (mut interface, mut code) = (Box::<Interface>::default(), std::ptr::null_mut());
        parameters.iter().try_for_each(|parameter| interface.add_parameter(parameter))?;
        interface.prepare(returns)?;
        // SAFETY: the size is that of a closure.
        let closure = unsafe { ffi::ffi_closure_alloc(size_of::<ffi_closure>(), &raw mut code) }.cast::<ffi_closure>();
        if closure.is_null() {
            return Err(memory_error());
        }
        let thunk = Ref::new(Self {
            callable: Field::new(callable.clone()),
            parameters,
            result,
            flags,
            interface,
            closure,
            code,
        });
        let (cif, own) =
            (std::ptr::from_ref(&thunk.interface.cif).cast_mut(), std::ptr::from_ref::<Self>(&thunk).cast_mut());
        // SAFETY: by the module's invariant.
        match unsafe { ffi::ffi_prep_closure_loc(closure, cif, Some(enter), own.cast(), code) } {
            ffi::ffi_status_FFI_OK => Ok(thunk),
            status => Err(error!(RuntimeError, "ffi_prep_closure failed with {status}")),
        }
    }

    /// # Safety
    /// There must be an address of a value for each parameter.
    unsafe fn run(&self, arguments: *const *mut u8) -> PyResult<Obj> {
        thread().check_stack()?;
        // SAFETY: the caller's promise.
        let values = self.parameters.iter().enumerate().map(|(index, ctype)| unsafe {
            let address = *arguments.add(index);
            match ctype.scalar().filter(|_| ctype.is_fundamental.get()) {
                Some(scalar) => scalar.decode(read(scalar, address)),
                None => {
                    let start = if ctype.kind == Kind::Array { *address.cast() } else { address };
                    CData::copy_of(ctype, std::slice::from_raw_parts(start, ctype.size.get())).map(Obj::from)
                }
            }
        });
        self.callable.get().call(&values.collect::<PyResult<Vec<_>>>()?)
    }

    fn encode_result(scalar: Scalar, value: &Obj) -> PyResult<Raw> {
        let (raw, kept) = scalar.encode(value)?;
        // Nobody says when C is done with what the result points at.
        if kept.map(std::mem::forget).is_some() && scalar.code != b'O' {
            interpreter().warn(&exc::RuntimeWarning, "memory leak in callback function.")?;
        }
        Ok(raw)
    }
}

unsafe extern "C" fn enter(_: *mut ffi_cif, result: *mut c_void, arguments: *mut *mut c_void, thunk: *mut c_void) {
    // SAFETY: libffi passes what `Thunk::new` gave it, a value for each parameter, and room for the result, which is
    // at least a word. The flags never change, so they can be read without the lock.
    unsafe {
        let thunk = &*thunk.cast::<Thunk>();
        swapping_errno(thunk.flags, || {
            with_lock(|| {
                let (thunk, callable) = (Ref::from_payload(thunk), thunk.callable.get());
                let report = |error, message| interpreter().report_unraisable(error, message, Some(&callable));
                let value = thunk
                    .run(arguments.cast())
                    .map_err(|error| report(error, "Exception ignored while calling ctypes callback function"));
                let Some(scalar) = thunk.result else { return };
                let raw = value.and_then(|value| {
                    Thunk::encode_result(scalar, &value).map_err(|error| {
                        report(error, "Exception ignored while converting result of ctypes callback function")
                    })
                });
                let size = if scalar.is_float() { scalar.size() } else { 8 };
                result.cast::<u8>().copy_from(raw.unwrap_or_default().0.as_ptr(), size);
            });
        });
    }
}
