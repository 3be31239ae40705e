//! `_Pointer`: the address of items of one C type.
//!
//! Invariant: a null pointer is never followed. Any other is trusted, at any index.

use krait_object::prelude::*;
use krait_object::types::Slice;

use crate::argument::Argument;
use crate::array::read_items;
use crate::data::CData;
use crate::info::{CType, ClassAttributes, Kind};
use crate::meta::{Meta, accept_instance};

/// The metaclass of pointer types.
#[py_class("_ctypes.PyCPointerType", base = Meta, reserve = 936 - 416, subclassable)]
pub struct PointerType(Meta);

fn complete(pointer: &CType, item: &Obj) -> PyResult<()> {
    if !item.is_a::<Type>() {
        return Err(type_error!("_type_ must be a type"));
    }
    let Some(item) = CType::find(item) else { return Err(type_error!("{} must have storage info", item.repr()?)) };
    let lengths: Vec<_> = item.shape().0.iter().map(usize::to_string).collect();
    let shape = if lengths.is_empty() { String::new() } else { format!("({})", lengths.join(",")) };
    pointer.format.set(Some(Str::new(&format!("&{shape}{}", item.format.get().as_ref().unwrap_or(name!("B"))))));
    if !item.pointer_class.is_some() {
        item.pointer_class.set(Some(pointer.class.to_obj()));
    }
    pointer.item.set(Some(item));
    Ok(())
}

#[py_methods]
impl PointerType {
    fn __init__(class: &Type, _args: Args<'_>) -> PyResult<()> {
        let pointer = CType::declare(class, Kind::Pointer, 8, 8, 2)?;
        class.lookup(name!("_type_")).map_or(Ok(()), |item| complete(&pointer, &item))
    }

    /// Give an incomplete pointer type the type of its items.
    fn set_type(class: &Type, #[arg(name = "type")] item: &Obj) -> PyResult<()> {
        complete(&CType::concrete(class)?, item)?;
        class.as_obj().generic_class_set(name!("_type_"), Some(item))
    }

    /// Convert a value to an argument of a C function.
    fn from_param(class: &Type, value: &Obj) -> PyResult<Obj> {
        let Some(data) = value.cast::<CData>() else {
            return if value.is_none() { Ok(none()) } else { accept_instance(class, value) };
        };
        let item = CType::concrete(class)?.item.get();
        let item = item.ok_or_else(|| type_error!("cannot convert argument: POINTER _type_ type is unset."))?;
        if value.is_instance(item.class.as_obj())? {
            return Ok(Argument::reference(data, 0).into());
        }
        match data.info.item.get() {
            Some(given) if given.class.is_subclass(&item.class) => Ok(value.clone()),
            _ => accept_instance(class, value),
        }
    }
}

/// The base of pointer types, which POINTER() makes.
#[py_class("_ctypes._Pointer", base = CData, subclassable)]
pub struct Pointer(CData);

fn item_of(pointer: &CData) -> PyResult<CType> {
    pointer.info.item.get().ok_or_else(|| type_error!("Cannot create instance: has no _type_"))
}

fn follow(pointer: &CData, index: isize) -> PyResult<(CType, *mut u8)> {
    if pointer.target().is_null() {
        return Err(value_error!("NULL pointer access"));
    }
    let item = item_of(pointer)?;
    let address = pointer.target().wrapping_offset(index.wrapping_mul(item.size.get() as isize));
    Ok((item, address))
}

fn read_slice(pointer: &Ref<CData>, slice: &Slice) -> PyResult<Obj> {
    let bound = |value: &Obj| (!value.is_none()).then(|| value.to_size(&exc::ValueError)).transpose();
    let step = bound(&slice.step)?.unwrap_or(1);
    if step == 0 {
        return Err(value_error!("slice step cannot be zero"));
    }
    let start = bound(&slice.start)?.or((step > 0).then_some(0));
    let start = start.ok_or_else(|| value_error!("slice start is required for step < 0"))?;
    let stop = bound(&slice.stop)?.ok_or_else(|| value_error!("slice stop is required"))?;
    let count = if (stop > start) == (step > 0) { stop.abs_diff(start).div_ceil(step.unsigned_abs()) } else { 0 };
    let (item, first) = if count == 0 { (item_of(pointer)?, pointer.target()) } else { follow(pointer, 0)? };
    let mut indices = (0..count).map(|nth| start.wrapping_add((nth as isize).wrapping_mul(step)));
    // SAFETY: by the module's invariant.
    unsafe { read_items(pointer, &item, first, &mut indices) }
}

#[py_methods]
impl Pointer {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<CData>> {
        let ctype = CType::find(class.as_obj()).filter(|ctype| ctype.item.is_some());
        CData::zeroed(&ctype.ok_or_else(|| type_error!("Cannot create instance: has no _type_"))?)
    }

    fn __init__(this: &CData, value: Option<&Obj>) -> PyResult<()> {
        if value.is_some() { Self::set_contents(this, value) } else { Ok(()) }
    }

    /// The object that this points at.
    #[py(getter)]
    fn contents(this: &Ref<CData>) -> PyResult<Ref<CData>> {
        let (item, address) = follow(this, 0)?;
        // SAFETY: by the module's invariant.
        unsafe { CData::part(this, &item, address, 0) }
    }

    #[py(setter)]
    fn set_contents(this: &CData, value: Option<&Obj>) -> PyResult<()> {
        let (item, value) =
            (item_of(this)?, value.ok_or_else(|| type_error!("Pointer does not support item deletion"))?);
        let fits = value.is_instance(item.class.as_obj())?;
        let target = value.cast::<CData>().filter(|_| fits);
        let target =
            target.ok_or_else(|| type_error!("expected {} instead of {}", item.class.name(), value.class().name()))?;
        this.point_at(target.address.get());
        this.keep(1, Some(value.clone()))?;
        this.keep(0, target.keeper().kept.get())
    }

    fn __bool__(this: &CData) -> bool {
        !this.target().is_null()
    }

    fn __getitem__(this: &Ref<CData>, key: &Obj) -> PyResult<Obj> {
        if !key.has_index() {
            return read_slice(
                this,
                key.cast::<Slice>().ok_or_else(|| type_error!("Pointer indices must be integer"))?,
            );
        }
        let index = key.to_size(&exc::IndexError)?;
        let (item, address) = follow(this, index)?;
        // SAFETY: by the module's invariant.
        unsafe { CData::load(this, &item, address, index) }
    }

    fn __setitem__(this: &CData, key: &Obj, value: &Obj) -> PyResult<()> {
        if !key.has_index() {
            return Err(type_error!("sequence index must be integer, not '{}'", key.class().name()));
        }
        let index = key.to_size(&exc::IndexError)?;
        let (item, address) = follow(this, index)?;
        // SAFETY: by the module's invariant.
        unsafe { this.store(&item, address, index, value) }
    }

    fn __delitem__(&self, _key: &Obj) -> PyResult<()> {
        Err(type_error!("Pointer does not support item deletion"))
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, item: &Obj) -> PyResult<Obj> {
        class.generic_alias(item)
    }
}
