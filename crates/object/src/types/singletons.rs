//! `object`, and the values that exist once: `None`, `NotImplemented`, `Ellipsis`, `True` and `False`.

use krait_numeric::IBig;

use super::{Bool, Int};
use crate::prelude::*;
use crate::value::{Header, Word};

/// The base of all classes.
#[py_class("object", symbol = "PyBaseObject_Type", subclassable)]
pub struct Object;

#[py_methods]
impl Object {
    fn __getattribute__(this: &Obj, name: &Obj) -> PyResult<Obj> {
        this.generic_get_attr(name.attribute_name()?)
    }

    fn __setattr__(this: &Obj, name: &Obj, value: &Obj) -> PyResult<()> {
        this.check_generic_setter("__setattr__")?;
        this.generic_set_attr(name.attribute_name()?, Some(value))
    }

    fn __delattr__(this: &Obj, name: &Obj) -> PyResult<()> {
        this.check_generic_setter("__delattr__")?;
        this.generic_set_attr(name.attribute_name()?, None)
    }

    fn __hash__(this: &Obj) -> i64 {
        this.identity_hash()
    }
}

/// The class of None.
#[py_class("NoneType", no_methods)]
pub struct NoneType;

/// The class of NotImplemented.
#[py_class("NotImplementedType", no_methods)]
pub struct NotImplementedType;

/// The class of Ellipsis.
#[py_class("ellipsis", symbol = "PyEllipsis_Type", no_methods)]
pub struct EllipsisType;

#[repr(C)]
pub struct Singleton<T> {
    header: Header,
    payload: T,
}

// SAFETY: objects are used only under the interpreter lock.
unsafe impl<T> Sync for Singleton<T> {}

impl<T: Payload> Singleton<T> {
    const fn new(payload: T) -> Self {
        Self { header: Header::immortal(std::ptr::null()), payload }
    }

    fn prepare(&self) {
        self.header.class.set(T::class().as_obj().word().pointer());
    }

    #[inline(always)]
    pub fn word(&'static self) -> Word {
        Word::from_pointer(&raw const self.header)
    }

    #[inline(always)]
    pub fn get(&'static self) -> Obj {
        // SAFETY: the object is immortal, so a handle needs no unit of its count.
        unsafe { Obj::from_word(self.word()) }
    }
}

#[unsafe(export_name = "_Py_NoneStruct")]
pub static NONE: Singleton<NoneType> = Singleton::new(NoneType);
#[unsafe(export_name = "_Py_NotImplementedStruct")]
pub static NOT_IMPLEMENTED: Singleton<NotImplementedType> = Singleton::new(NotImplementedType);
#[unsafe(export_name = "_Py_EllipsisObject")]
pub static ELLIPSIS: Singleton<EllipsisType> = Singleton::new(EllipsisType);
#[unsafe(export_name = "_Py_FalseStruct")]
pub static FALSE: Singleton<Bool> = Singleton::new(Bool(Int::constant(0, IBig::ZERO)));
#[unsafe(export_name = "_Py_TrueStruct")]
pub static TRUE: Singleton<Bool> = Singleton::new(Bool(Int::constant(1, IBig::ONE)));

pub(crate) fn prepare() {
    NONE.prepare();
    NOT_IMPLEMENTED.prepare();
    ELLIPSIS.prepare();
    FALSE.prepare();
    TRUE.prepare();
}

#[inline(always)]
pub fn none() -> Obj {
    NONE.get()
}

#[inline(always)]
pub fn not_implemented() -> Obj {
    NOT_IMPLEMENTED.get()
}

pub fn ellipsis() -> Obj {
    ELLIPSIS.get()
}

impl Default for Obj {
    fn default() -> Self {
        none()
    }
}

impl Obj {
    #[inline(always)]
    pub fn is_none(&self) -> bool {
        self.word() == NONE.word()
    }

    #[inline(always)]
    pub fn is_not_implemented(&self) -> bool {
        self.word() == NOT_IMPLEMENTED.word()
    }

    #[inline(always)]
    pub fn bool(value: bool) -> Self {
        if value { TRUE.get() } else { FALSE.get() }
    }

    /// The value, if it is `True` or `False`.
    #[inline(always)]
    pub fn as_bool(&self) -> Option<bool> {
        (self.word() == TRUE.word() || self.word() == FALSE.word()).then(|| self.word() == TRUE.word())
    }
}
