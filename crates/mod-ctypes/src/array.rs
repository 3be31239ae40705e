//! `Array`: a fixed number of items of one C type.

use krait_object::prelude::*;
use krait_object::types::{Buffer, Slice};

use crate::data::CData;
use crate::info::{CType, ClassAttributes, Kind};
use crate::meta::Meta;
use crate::scalar::{decode_wide, encode_wide};

/// The metaclass of array types.
#[py_class("_ctypes.PyCArrayType", base = Meta, reserve = 936 - 416, subclassable)]
pub struct ArrayType(Meta);

#[py_methods]
impl ArrayType {
    fn __init__(class: &Type, _args: Args<'_>) -> PyResult<()> {
        let required = |name: &Ref<Str>| {
            class
                .as_obj()
                .find_attr(name)?
                .ok_or_else(|| error!(AttributeError, "class must define a '{name}' attribute"))
        };
        CType::check_fresh(class)?;
        let length = required(name!("_length_"))?;
        let length = length.int_view().ok_or_else(|| type_error!("The '_length_' attribute must be an integer"))?;
        if length.is_negative() {
            return Err(value_error!("The '_length_' attribute must not be negative"));
        }
        let length = length.to_i64().ok_or_else(|| error!(OverflowError, "The '_length_' attribute is too large"))?;
        let item =
            CType::find(&required(name!("_type_"))?).ok_or_else(|| type_error!("_type_ must have storage info"))?;
        let size =
            length.checked_mul(item.size.get() as i64).ok_or_else(|| error!(OverflowError, "array too large"))?;
        item.sealed.set(true);
        let ctype = CType::declare(class, Kind::Array, size as usize, item.alignment.get(), length as usize)?;
        ctype.format.set(item.format.get());
        ctype.has_pointer.set(item.has_pointer.get());
        ctype.item.set(Some(item));
        let names = match ctype.item_code() {
            Some(b'c') => &[(name!("value"), false), (name!("raw"), true)][..],
            Some(b'u') => &[(name!("value"), false)],
            _ => &[],
        };
        names.iter().try_for_each(|&(name, is_raw)| {
            class.as_obj().generic_class_set(name, Some(Ref::new(Contents { is_raw }).as_obj()))
        })
    }
}

/// The bytes or the string in an array of characters, up to the first zero.
pub fn read_text(bytes: &[u8], is_wide: bool) -> PyResult<Obj> {
    let unit = if is_wide { 4 } else { 1 };
    let length = bytes.chunks_exact(unit).take_while(|unit| unit.iter().any(|&byte| byte != 0)).count() * unit;
    if is_wide { decode_wide(&bytes[..length]) } else { Ok(Bytes::new(&bytes[..length]).into()) }
}

/// The contents of an array of characters.
#[py_class("_ctypes.ArrayContents")]
struct Contents {
    is_raw: bool,
}

#[py_methods]
impl Contents {
    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _class: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        let data = instance.parse::<&CData>()?;
        if this.is_raw {
            Ok(Bytes::new(data.bytes()).into())
        } else {
            read_text(data.bytes(), data.info.item_code() == Some(b'u'))
        }
    }

    fn __set__(&self, data: &CData, value: &Obj) -> PyResult<()> {
        let class = || value.class().name();
        let (bytes, ending, kind) = match (data.info.item_code(), value.cast::<Str>(), value.cast::<Bytes>()) {
            _ if self.is_raw => (Buffer::of(value)?.to_vec(), 0, "byte string"),
            (Some(b'u'), Some(text), _) => (encode_wide(text.text()), 4, "string"),
            (Some(b'u'), ..) => return Err(type_error!("unicode string expected instead of {} instance", class())),
            (.., Some(bytes)) => (bytes.to_vec(), 1, "byte string"),
            _ => return Err(type_error!("bytes expected instead of {} instance", class())),
        };
        if bytes.len() > data.size.get() {
            return Err(value_error!("{kind} too long"));
        }
        data.overwrite(&[bytes, vec![0; ending]].concat());
        Ok(())
    }

    fn __delete__(&self, _instance: &Obj) -> PyResult<()> {
        Err(if self.is_raw {
            error!(AttributeError, "cannot delete attribute")
        } else {
            type_error!("can't delete attribute")
        })
    }
}

/// Reads items that start at `first`; characters give bytes or a string.
///
/// # Safety
/// Each index must be that of an item.
pub unsafe fn read_items(
    whole: &Ref<CData>,
    item: &CType,
    first: *mut u8,
    indices: &mut dyn ExactSizeIterator<Item = isize>,
) -> PyResult<Obj> {
    let size = item.size.get();
    let address = |index: isize| first.wrapping_offset(index.wrapping_mul(size as isize));
    if let Some(code @ (b'c' | b'u')) = item.scalar().map(|scalar| scalar.code) {
        let bytes = Bytes::build(indices.len().saturating_mul(size), |bytes| {
            // SAFETY: the caller's promise.
            bytes
                .chunks_mut(size)
                .zip(indices)
                .for_each(|(unit, index)| unsafe { address(index).copy_to(unit.as_mut_ptr(), size) });
        })?;
        return if code == b'c' { Ok(bytes.into()) } else { decode_wide(&bytes) };
    }
    let mut items = List::storage(indices.len())?;
    for index in indices {
        // SAFETY: the caller's promise.
        items.push(unsafe { CData::load(whole, item, address(index), index) }?);
    }
    Ok(List::new(items).into())
}

/// The base of array types, which are made by multiplying a C type by a length.
#[py_class("_ctypes.Array", base = CData, subclassable)]
pub struct Array(CData);

fn item_of(array: &CData) -> PyResult<CType> {
    array.info.item.get().filter(|_| array.info.kind == Kind::Array).ok_or_else(|| type_error!("not an array instance"))
}

/// The index counted from the start, and the item's address.
fn locate(array: &CData, item: &CType, index: isize) -> PyResult<(isize, *mut u8)> {
    let length = array.info.length.get() as isize;
    let index = if index < 0 { index + length } else { index };
    if !(0..length).contains(&index) {
        return Err(error!(IndexError, "invalid index"));
    }
    Ok((index, array.address.get().wrapping_add(index as usize * item.size.get())))
}

fn assign(array: &CData, index: isize, value: &Obj) -> PyResult<()> {
    let item = item_of(array)?;
    let (index, address) = locate(array, &item, index)?;
    // SAFETY: the index was checked.
    unsafe { array.store(&item, address, index, value) }
}

#[py_methods]
impl Array {
    fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<CData>> {
        CData::zeroed(&CType::concrete(class)?)
    }

    fn __init__(this: &CData, args: Args<'_>) -> PyResult<()> {
        args.values().iter().zip(0..).try_for_each(|(value, index)| assign(this, index, value))
    }

    fn __len__(this: &CData) -> usize {
        this.info.length.get()
    }

    fn __getitem__(this: &Ref<CData>, key: &Obj) -> PyResult<Obj> {
        let item = item_of(this)?;
        if key.has_index() {
            let (index, address) = locate(this, &item, key.to_size(&exc::IndexError)?)?;
            // SAFETY: the index was checked.
            return unsafe { CData::load(this, &item, address, index) };
        }
        let slice = key.cast::<Slice>().ok_or_else(|| type_error!("indices must be integers"))?;
        let mut indices = slice.unpack()?.select(this.info.length.get()).map(|index| index as isize);
        // SAFETY: the slice selects within the length.
        unsafe { read_items(this, &item, this.address.get(), &mut indices) }
    }

    fn __setitem__(this: &CData, key: &Obj, value: &Obj) -> PyResult<()> {
        if key.has_index() {
            return assign(this, key.to_size(&exc::IndexError)?, value);
        }
        let slice = key.cast::<Slice>().ok_or_else(|| type_error!("indices must be integer"))?;
        let indices = slice.unpack()?.select(this.info.length.get());
        if value.length().ok() != Some(indices.len()) {
            return Err(value_error!("Can only assign sequence of same size"));
        }
        indices.enumerate().try_for_each(|(from, to)| assign(this, to as isize, &value.get_item(&from.into_obj())?))
    }

    fn __delitem__(&self, _key: &Obj) -> PyResult<()> {
        Err(type_error!("Array does not support item deletion"))
    }

    #[py(classmethod)]
    fn __class_getitem__(class: &Type, item: &Obj) -> PyResult<Obj> {
        class.generic_alias(item)
    }
}
