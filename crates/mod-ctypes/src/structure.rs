//! `Structure` and `Union`. The library's `ctypes._layout` decides where their fields lie.
//!
//! Invariant: `_fields_` is accepted once, and only until the class has an instance, a subclass or a container.

use krait_object::prelude::*;

use crate::data::CData;
use crate::field::CField;
use crate::info::{CType, ClassAttributes, Kind};
use crate::meta::Meta;

fn base_of(class: &Type) -> Option<CType> {
    CType::find(class.base()?.as_obj()).filter(|base| base.kind == Kind::Record)
}

fn declare(class: &Type) -> PyResult<()> {
    let ctype = CType::declare(class, Kind::Record, 0, 0, 0)?;
    ctype.format.set(Some(name!("B").clone()));
    if let Some(base) = base_of(class) {
        base.sealed.set(true);
        ctype.size.set(base.size.get());
        ctype.alignment.set(base.alignment.get());
        ctype.length.set(base.length.get());
        ctype.has_pointer.set(base.has_pointer.get());
        ctype.format.set(base.format.get());
        ctype.fields.set(base.fields.get());
    }
    let fields = class.dict().get_name(name!("_fields_"));
    fields.map_or(Ok(()), |fields| class.as_obj().set_attr(name!("_fields_"), &fields))
}

fn lay_out(class: &Type, declared: &Obj, is_struct: bool) -> PyResult<()> {
    let ctype = CType::find(class.as_obj()).ok_or_else(|| type_error!("ctypes state is not initialized"))?;
    if ctype.sealed.get() {
        return Err(error!(AttributeError, "_fields_ is final"));
    }
    let options = [("is_struct", is_struct.into_obj()), ("base", base_of(class).map(|base| base.class).into_obj())];
    let plan = interpreter().import_from("ctypes._layout", name!("get_layout"))?;
    let plan = plan.call_with_keywords(&[class.to_obj(), declared.clone()], &options)?;
    let [size, alignment] = [name!("size"), name!("align")].map(|name| plan.get_attr(name)?.parse::<isize>());
    let (size, alignment, format) = (size?, alignment?, plan.get_attr(name!("format_spec"))?.parse()?);
    let own: Vec<Ref<CField>> =
        plan.get_attr(name!("fields"))?.to_vec()?.iter().map(Obj::parse).collect::<PyResult<_>>()?;
    if ctype.sealed.replace(true) {
        return Err(error!(AttributeError, "Structure or union cannot contain itself"));
    }
    ctype.size.set(size.max(0) as usize);
    ctype.alignment.set(alignment.max(1) as usize);
    ctype.format.set(Some(format));
    ctype.length.set(ctype.length.get() + own.len());
    ctype.has_pointer.set(ctype.has_pointer.get() || own.iter().any(|field| field.ctype.has_pointer.get()));
    // The fields of a subclass are numbered after its base's, so that each keeps its own objects alive.
    let first = ctype.fields.get().len() as isize;
    own.iter().for_each(|field| field.index.set(field.index.get().wrapping_add(first)));
    ctype.fields.set([&ctype.fields.get()[..], &own].concat());
    own.iter().try_for_each(|field| class.as_obj().set_attr(&field.name, field.as_obj()))?;
    let Some(names) = class.as_obj().find_attr(name!("_anonymous_"))? else { return Ok(()) };
    for name in names.to_vec().map_err(|_| type_error!("_anonymous_ must be a sequence"))? {
        let field = class.as_obj().get_attr(name.attribute_name()?)?.downcast::<CField>();
        let Ok(field) = field else {
            return Err(error!(AttributeError, "'{}' is specified in _anonymous_ but not in _fields_", name.str()?));
        };
        field.anonymous.set(true);
        expose_members(class, &field)?;
    }
    Ok(())
}

/// Makes the members of an anonymous field attributes of the class.
fn expose_members(class: &Type, outer: &CField) -> PyResult<()> {
    thread().check_stack()?;
    outer.ctype.class.as_obj().get_attr(name!("_fields_"))?;
    outer.ctype.fields.get().iter().map(|inner| inner.within(outer)).try_for_each(|inner| match inner.anonymous.get() {
        true => expose_members(class, &inner),
        false => class.as_obj().set_attr(&inner.name, inner.as_obj()),
    })
}

fn initialize(this: &Ref<CData>, args: Args<'_>) -> PyResult<()> {
    let fields = this.info.fields.get();
    if args.values().len() > fields.len() {
        return Err(type_error!("too many initializers"));
    }
    for (field, value) in fields.iter().zip(args.values()) {
        if args.keywords().iter().any(|(name, _)| name.equals(&field.name)) {
            return Err(type_error!("duplicate values for field {}", field.name.as_obj().repr()?));
        }
        this.as_obj().set_attr(&field.name, value)?;
    }
    args.keywords().iter().try_for_each(|(name, value)| this.as_obj().set_attr(name, value))
}

macro_rules! record {
    ($class:ident $name:literal, $metaclass:ident $metaclass_name:literal, $is_struct:literal) => {
        /// The metaclass of a kind of record.
        #[py_class($metaclass_name, base = Meta, reserve = 936 - 416, subclassable)]
        pub struct $metaclass(Meta);

        #[py_methods]
        impl $metaclass {
            fn __init__(class: &Type, _args: Args<'_>) -> PyResult<()> {
                let is_abstract = class.dict().get_name(name!("_abstract_")).is_some();
                if is_abstract { Ok(()) } else { declare(class) }
            }

            fn __setattr__(class: &Type, name: &Obj, value: &Obj) -> PyResult<()> {
                let name = name.attribute_name()?;
                if name.eq_str("_fields_") {
                    lay_out(class, value, $is_struct)?;
                }
                class.as_obj().generic_class_set(name, Some(value))
            }
        }

        /// The base of records whose members `_fields_` lists.
        #[py_class($name, base = CData, subclassable)]
        pub struct $class(CData);

        #[py_methods]
        impl $class {
            fn __new__(class: &Type, _args: Args<'_>) -> PyResult<Ref<CData>> {
                CData::zeroed(&CType::concrete(class)?)
            }

            fn __init__(this: &Ref<CData>, args: Args<'_>) -> PyResult<()> {
                initialize(this, args)
            }
        }
    };
}

record!(Structure "_ctypes.Structure", StructType "_ctypes.PyCStructType", true);
record!(Union "_ctypes.Union", UnionType "_ctypes.UnionType", false);
