//! `CType_Type`: what all the metaclasses have in common.

use krait_object::memory::weak::WeakLink;
use krait_object::prelude::*;
use krait_object::types::{Buffer, MemoryView};

use crate::argument::{Argument, substitute};
use crate::array::ArrayType;
use crate::data::CData;
use crate::info::CType;
use crate::scalar::low_bits;
use crate::{State, library};

/// The base of the metaclasses of C types.
#[py_class("_ctypes.CType_Type", base = Type, reserve = 936 - 416, subclassable)]
pub struct Meta(Type);

fn checked_offset(ctype: &CType, available: usize, offset: isize) -> PyResult<usize> {
    let offset = usize::try_from(offset).map_err(|_| value_error!("offset cannot be negative"))?;
    let needed = offset + ctype.size.get();
    if needed > available {
        return Err(value_error!("Buffer size too small ({available} instead of at least {needed} bytes)"));
    }
    Ok(offset)
}

fn array_class(item: &Type, length: isize) -> PyResult<Obj> {
    if length < 0 {
        return Err(value_error!("Array length must be >= 0, not {length}"));
    }
    let state = interpreter().state::<State>();
    let make_cache = || interpreter().import_from("weakref", name!("WeakValueDictionary"))?.call(&[]);
    let cache = state.array_classes.get().map_or_else(make_cache, Ok)?;
    state.array_classes.set(Some(cache.clone()));
    // An array class keeps its item class alive, so the address cannot be reused while the entry exists.
    let key = (item.as_obj().id(), length).into_obj();
    let known = cache.call_method(name!("get"), std::slice::from_ref(&key))?;
    if !known.is_none() {
        return Ok(known);
    }
    let namespace = Dict::new();
    namespace.set_str("_length_", length)?;
    namespace.set_str("_type_", item)?;
    let name = format!("{}_Array_{length}", item.name()).into_obj();
    let class =
        ArrayType::class().as_obj().call(&[name, (crate::array::Array::class(),).into_obj(), namespace.into()])?;
    cache.set_item(&key, &class)?;
    Ok(class)
}

/// `from_param` for a class that takes its own instances.
pub fn accept_instance(class: &Type, value: &Obj) -> PyResult<Obj> {
    if value.is_instance(class.as_obj())? {
        return Ok(value.clone());
    }
    if let Some(argument) = value.cast::<Argument>() {
        let (item, target) = (CType::find(class.as_obj()).and_then(|ctype| ctype.item.get()), &argument.kept);
        return match item {
            Some(item) if target.is_instance(item.class.as_obj())? => Ok(value.clone()),
            _ => Err(type_error!("expected {} instance instead of pointer to {}", class.name(), target.class().name())),
        };
    }
    let other = substitute(value)?;
    accept_instance(
        class,
        &other.ok_or_else(|| type_error!("expected {} instance instead of {}", class.name(), value.class().name()))?,
    )
}

#[py_methods]
impl Meta {
    fn __repeat__(class: &Type, length: &Obj) -> PyResult<Obj> {
        let (length, item) = (length.to_size(&exc::OverflowError)?, CType::find(class.as_obj()));
        let last = item.as_ref().and_then(|item| item.last_array.get()).filter(|(last, _)| *last == length);
        if let Some(array) = last.and_then(|(_, link)| link.referent()) {
            return Ok(array);
        }
        let (array, link) = (array_class(class, length)?, Ref::new(WeakLink::default()));
        WeakLink::attach(&link, &array, None)?;
        item.inspect(|item| item.last_array.set(Some((length, link))));
        Ok(array)
    }

    #[py(getter)]
    fn __pointer_type__(class: &Type) -> PyResult<Obj> {
        let known = CType::find(class.as_obj()).map(|ctype| ctype.pointer_class.get());
        let shown = || class.as_obj().repr();
        match known {
            Some(Some(pointer)) => Ok(pointer),
            Some(None) => Err(error!(AttributeError, "{} has no attribute '__pointer_type__'", shown()?)),
            None => Err(type_error!("{} must have storage info", shown()?)),
        }
    }

    #[py(setter, name = "__pointer_type__")]
    fn set_pointer_type(class: &Type, value: Option<Obj>) -> PyResult<()> {
        let Some(ctype) = CType::find(class.as_obj()) else {
            return Err(type_error!("{} must have storage info", class.as_obj().repr()?));
        };
        ctype.pointer_class.set(value);
        Ok(())
    }

    /// Convert a value to an argument of a C function.
    fn from_param(class: &Type, value: &Obj) -> PyResult<Obj> {
        accept_instance(class, value)
    }

    /// An instance that uses the memory at an address.
    fn from_address(class: &Type, value: &Obj) -> PyResult<Ref<CData>> {
        if !value.is_a::<Int>() {
            return Err(type_error!("integer expected"));
        }
        // SAFETY: the program answers for the address.
        unsafe { CData::at(&CType::concrete(class)?, low_bits(value)? as _) }
    }

    /// An instance that shares the memory of a writable buffer.
    fn from_buffer(class: &Type, obj: &Obj, #[arg(default = 0)] offset: isize) -> PyResult<Ref<CData>> {
        let (ctype, view) = (CType::concrete(class)?, MemoryView::of(obj)?);
        if view.layout.readonly {
            return Err(type_error!("underlying buffer is not writable"));
        }
        if !view.layout.is_contiguous(false) {
            return Err(type_error!("underlying buffer is not C contiguous"));
        }
        let memory = view.contiguous()?;
        let offset = checked_offset(&ctype, memory.len(), offset)?;
        // SAFETY: the range is within the buffer, whose view the instance keeps.
        let data = unsafe { CData::at(&ctype, memory[offset..].as_ptr().cast_mut()) }?;
        data.keep(-1, Some(view.into()))?;
        Ok(data)
    }

    /// An instance with a copy of the bytes of a buffer.
    fn from_buffer_copy(class: &Type, buffer: Buffer, #[arg(default = 0)] offset: isize) -> PyResult<Ref<CData>> {
        let ctype = CType::concrete(class)?;
        CData::copy_of(&ctype, &buffer[checked_offset(&ctype, buffer.len(), offset)?..])
    }

    /// An instance that uses a variable of a shared library.
    fn in_dll(class: &Type, dll: &Obj, name: &str) -> PyResult<Ref<CData>> {
        let address = library::symbol_in(dll, name.as_bytes(), "symbol", &exc::ValueError)?;
        // SAFETY: the program answers for the variable's type.
        unsafe { CData::at(&CType::concrete(class)?, address) }
    }
}
