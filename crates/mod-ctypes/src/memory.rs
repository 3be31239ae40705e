//! The module's functions on instances and addresses.
//!
//! Invariant: the entry points that the library calls through ctypes itself run with the lock held. They return an
//! owned object, or zero with the error left in `PendingError`.

use std::ffi::c_int;

use krait_object::prelude::*;
use krait_object::types::{Buffer, MemoryView};
use krait_object::value::Word;

use crate::argument::Argument;
use crate::call::{PRIVATE_ERRNO, PendingError};
use crate::data::CData;
use crate::info::{CType, Kind};
use crate::scalar::{Raw, Scalar, decode_wide, low_bits, wide_at};

pub fn entry_points() -> [(&'static str, usize); 6] {
    [
        ("_memmove_addr", libc::memmove as *const ()),
        ("_memset_addr", libc::memset as _),
        ("_string_at_addr", string_at as _),
        ("_wstring_at_addr", wide_string_at as _),
        ("_memoryview_at_addr", view_at as _),
        ("_cast_addr", cast as _),
    ]
    .map(|(name, function)| (name, function as usize))
}

fn hand_over(work: impl FnOnce() -> PyResult<Obj>) -> u64 {
    let result = work().map_err(|error| interpreter().state::<PendingError>().0.set(Some(error)));
    result.map_or(0, |object| object.into_word().0)
}

/// # Safety
/// The address must be null, or that of so many bytes.
unsafe fn bytes_at<'a>(address: *const u8, size: isize) -> PyResult<&'a [u8]> {
    match size {
        ..0 => Err(error!(SystemError, "Negative size passed to PyBytes_FromStringAndSize")),
        0 => Ok(&[]),
        _ if address.is_null() => Err(value_error!("NULL pointer access")),
        // SAFETY: the caller's promise.
        _ => Ok(unsafe { std::slice::from_raw_parts(address, size as usize) }),
    }
}

unsafe extern "C" fn string_at(address: *const u8, size: c_int) -> u64 {
    // SAFETY: the program answers for the address.
    hand_over(|| unsafe {
        let size = if size != -1 {
            size as isize
        } else if address.is_null() {
            1
        } else {
            libc::strlen(address.cast()) as isize
        };
        Bytes::new_of(Bytes::class(), bytes_at(address, size)?).map(Obj::from)
    })
}

unsafe extern "C" fn wide_string_at(address: *const u8, size: c_int) -> u64 {
    // SAFETY: the program answers for the address.
    hand_over(|| unsafe {
        let size = if size != -1 {
            size as isize * 4
        } else if address.is_null() {
            1
        } else {
            wide_at(address).len() as isize
        };
        decode_wide(bytes_at(address, size)?)
    })
}

unsafe extern "C" fn view_at(address: *const u8, size: isize, readonly: c_int) -> u64 {
    hand_over(|| {
        if size < 0 {
            return Err(value_error!("memoryview_at: size is negative (or overflowed): {size}"));
        }
        // SAFETY: the program answers for the address, and for how long it stays valid.
        let memory = unsafe {
            Buffer::from_raw(none(), None, std::ptr::from_ref(bytes_at(address, size)?).cast_mut(), readonly != 0)
        };
        Ok(MemoryView::of_bytes(memory).into())
    })
}

unsafe extern "C" fn cast(address: *const u8, source: u64, class: u64) -> u64 {
    let words = [Word(source), Word(class)];
    // SAFETY: the library declares both as objects.
    let [source, class] = words.each_ref().map(|word| unsafe { Obj::borrow_word(word) });
    hand_over(|| {
        if !CType::find(class)
            .is_some_and(|ctype| ctype.has_pointer.get() && !matches!(ctype.kind, Kind::Array | Kind::Record))
        {
            let name = class.cast::<Type>().map_or(class.class(), |class| class).name();
            return Err(type_error!("cast() argument 2 must be a pointer type, not {name}"));
        }
        let result = class.call(&[])?;
        let pointer = result.parse::<&CData>()?;
        if let Some(data) = source.cast::<CData>() {
            // The two share their dependencies, among which is now the source itself.
            if !data.kept.is_some() {
                data.kept.set(Some(Dict::new().into()));
            }
            let shared = data.kept.get().and_then(|kept| kept.downcast::<Dict>().ok()).unwrap_or_else(Dict::new);
            shared.set(source.id().into_obj(), source.clone())?;
            pointer.kept.set(Some(shared.into()));
        } else if !source.is_a::<Int>() {
            pointer.keep(0, Some(source.clone()))?;
        }
        pointer.point_at(address);
        Ok(result)
    })
}

fn type_of(object: &Obj) -> Option<Ref<crate::info::Info>> {
    object.cast::<CData>().map(|data| data.info.clone()).or_else(|| Some(CType::find(object)?.info))
}

fn instance<'a>(object: &'a Obj, function: &str) -> PyResult<&'a Ref<CData>> {
    object
        .cast()
        .ok_or_else(|| type_error!("{function}() argument must be a ctypes instance, not '{}'", object.class().name()))
}

#[py_functions]
impl Memory {
    /// The size in bytes of a C type or an instance.
    fn sizeof(obj: &Obj) -> PyResult<usize> {
        let size = obj.cast::<CData>().map(|data| data.size.get()).or_else(|| Some(CType::find(obj)?.size.get()));
        size.ok_or_else(|| type_error!("this type has no size"))
    }

    /// The alignment of a C type or an instance.
    fn alignment(obj: &Obj) -> PyResult<usize> {
        type_of(obj).map(|info| info.alignment.get()).ok_or_else(|| type_error!("no alignment info"))
    }

    /// The format, the number of dimensions and the shape of a C type's buffers.
    fn buffer_info(obj: &Obj) -> PyResult<Obj> {
        let info = type_of(obj).ok_or_else(|| type_error!("not a ctypes type or object"))?;
        let shape: Vec<_> = info.shape().0.into_iter().map(IntoObj::into_obj).collect();
        Ok((info.format.get(), shape.len(), Tuple::from_vec(shape)).into_obj())
    }

    /// The address of an instance's memory.
    fn addressof(obj: &Obj) -> PyResult<usize> {
        Ok(instance(obj, "addressof")?.address.get() as usize)
    }

    /// A pointer to an instance, which can only be passed to a function.
    fn byref(obj: &Obj, #[arg(default = 0)] offset: isize) -> PyResult<Ref<Argument>> {
        Ok(Argument::reference(instance(obj, "byref")?, offset))
    }

    /// Give an instance more memory than its type has.
    fn resize(obj: &Obj, size: isize) -> PyResult<()> {
        let data = instance(obj, "resize")?;
        if size < data.info.size.get() as isize {
            return Err(value_error!("minimum size is {}", data.info.size.get()));
        }
        data.grow(size as usize)
    }

    /// The errno that the thread's last call with use_errno left.
    fn get_errno() -> i32 {
        PRIVATE_ERRNO.get()
    }

    /// Set the errno for the thread's next call with use_errno, and return the old one.
    fn set_errno(value: i32) -> i32 {
        PRIVATE_ERRNO.replace(value)
    }

    fn _unpickle(class: &Obj, state: &Tuple) -> PyResult<Obj> {
        let object = class.call_method(name!("__new__"), std::slice::from_ref(class))?;
        object.call_method(name!("__setstate__"), state)?;
        Ok(object)
    }

    /// The object whose id this is.
    #[py(name = "PyObj_FromPtr")]
    fn object_at(address: &Obj) -> PyResult<Obj> {
        // SAFETY: the program answers for the address.
        unsafe { Scalar::new(b'O').decode(Raw::of_word(low_bits(address)?)) }
    }

    /// Add a reference to an object, and return it.
    #[py(name = "Py_INCREF")]
    fn retain(object: Obj) -> Obj {
        std::mem::forget(object.clone());
        object
    }

    /// Give up a reference that Py_INCREF added, and return the object.
    #[py(name = "Py_DECREF")]
    fn release(object: Obj) -> Obj {
        // SAFETY: the program answers for the reference.
        drop(unsafe { Obj::from_word(object.word()) });
        object
    }
}
