//! What a metaclass works out about a C type.
//!
//! Invariant: the record lies in its class's own dictionary and names that class, so it is never inherited. Once it
//! is sealed, its size no longer changes.

use std::cell::Cell;

use krait_object::memory::weak::WeakLink;
use krait_object::prelude::*;

use crate::field::CField;
use crate::function::Signature;
use crate::scalar::Scalar;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Simple(Scalar),
    Array,
    Pointer,
    Record,
    Function,
}

/// The layout of a C type.
#[py_class("_ctypes.StgInfo", no_methods)]
pub struct Info {
    owner: u64,
    pub kind: Kind,
    pub size: Cell<usize>,
    pub alignment: Cell<usize>,
    /// How many parts an instance has, each of which may keep an object alive.
    pub length: Cell<usize>,
    pub sealed: Cell<bool>,
    pub has_pointer: Cell<bool>,
    /// Whether values read as Python's own objects, not as instances.
    pub is_fundamental: Cell<bool>,
    pub format: Field<Option<Ref<Str>>>,
    pub item: Field<Option<CType>>,
    /// A record's fields, with those of its bases.
    pub fields: Field<Vec<Ref<CField>>>,
    pub signature: Field<Option<Ref<Signature>>>,
    pub pointer_class: Field<Option<Obj>>,
    /// The array class of this item that was last asked for, with its length.
    pub last_array: Field<Option<(isize, Ref<WeakLink>)>>,
}

/// A class together with its layout.
#[derive(Clone, Trace)]
pub struct CType {
    pub class: Ref<Type>,
    pub info: Ref<Info>,
}

impl std::ops::Deref for CType {
    type Target = Info;

    fn deref(&self) -> &Info {
        &self.info
    }
}

impl CType {
    pub fn find(class: &Obj) -> Option<Self> {
        let class = class.cast::<Type>()?;
        let info = class.lookup(name!("_b_layout_"))?.downcast::<Info>().ok()?;
        (info.owner == class.as_obj().id()).then(|| Self { class: class.clone(), info })
    }

    /// The type of a class that is about to have an instance.
    pub fn concrete(class: &Type) -> PyResult<Self> {
        let found = Self::find(class.as_obj()).ok_or_else(|| type_error!("abstract class"))?;
        found.sealed.set(true);
        Ok(found)
    }

    /// Checks that the metaclass has not run on the class yet.
    pub fn check_fresh(class: &Type) -> PyResult<()> {
        match Self::find(class.as_obj()) {
            Some(_) => Err(error!(SystemError, "StgInfo of '{}' is already initialized.", class.name())),
            None => Ok(()),
        }
    }

    pub fn declare(class: &Type, kind: Kind, size: usize, alignment: usize, length: usize) -> PyResult<Self> {
        Self::check_fresh(class)?;
        let is_pointer = match kind {
            Kind::Simple(scalar) => scalar.is_pointer(),
            _ => matches!(kind, Kind::Pointer | Kind::Function),
        };
        let (sealed, is_fundamental, format, item, fields, signature, pointer_class) = Default::default();
        let info = Ref::new(Info {
            owner: class.as_obj().id(),
            kind,
            size: size.into(),
            alignment: alignment.into(),
            length: length.into(),
            has_pointer: is_pointer.into(),
            sealed,
            is_fundamental,
            format,
            item,
            fields,
            signature,
            pointer_class,
            last_array: Field::default(),
        });
        class.as_obj().generic_class_set(name!("_b_layout_"), Some(info.as_obj()))?;
        Ok(Self { class: class.to_ref(), info })
    }
}

/// Sets attributes of a class without its metaclass's `__setattr__`.
pub trait ClassAttributes {
    fn generic_class_set(&self, name: &Ref<Str>, value: Option<&Obj>) -> PyResult<()>;
}

impl ClassAttributes for Obj {
    fn generic_class_set(&self, name: &Ref<Str>, value: Option<&Obj>) -> PyResult<()> {
        let slots = Type::class().slots();
        match (value, slots.set_attr().zip(slots.del_attr())) {
            (Some(value), Some((set, _))) => set(self, name.as_obj(), value).map(drop),
            (None, Some((_, delete))) => delete(self, name.as_obj()).map(drop),
            _ => self.generic_set_attr(name, value),
        }
    }
}

impl Info {
    pub fn scalar(&self) -> Option<Scalar> {
        if let Kind::Simple(scalar) = self.kind { Some(scalar) } else { None }
    }

    /// The letter of the items of an array or a pointer, if they are scalars.
    pub fn item_code(&self) -> Option<u8> {
        Some(self.item.get()?.scalar()?.code)
    }

    /// The length of each dimension, and the size of the innermost items.
    pub fn shape(&self) -> (Vec<usize>, usize) {
        let (mut shape, mut size) = (Vec::new(), self.size.get());
        let (mut length, mut next) = (self.length.get(), self.item.get().filter(|_| self.kind == Kind::Array));
        while let Some(item) = next {
            shape.push(length);
            (length, size, next) =
                (item.length.get(), item.size.get(), item.item.get().filter(|_| item.kind == Kind::Array));
        }
        (shape, size)
    }
}
