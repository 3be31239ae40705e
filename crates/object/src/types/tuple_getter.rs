//! The descriptor of a named tuple's field, which attribute caches see through.

use crate::prelude::*;

#[py_class("collections._tuplegetter")]
pub struct TupleGetter {
    pub index: isize,
    doc: Field<Obj>,
}

#[py_methods]
impl TupleGetter {
    fn __new__(_: &Type, index: isize, doc: Obj) -> Ref<Self> {
        Ref::new(Self { index, doc: Field::new(doc) })
    }

    fn __get__(this: &Ref<Self>, instance: Option<&Obj>, _: Option<&Obj>) -> PyResult<Obj> {
        let Some(instance) = instance else { return Ok(this.to_obj()) };
        let tuple = instance.cast::<Tuple>().ok_or_else(|| {
            let (index, class) = (this.index, instance.class().name());
            type_error!("descriptor for index '{index}' for tuple subclasses doesn't apply to '{class}' object")
        })?;
        tuple.get(this.index as usize).cloned().ok_or_else(|| error!(IndexError, "tuple index out of range"))
    }

    fn __set__(&self, _: &Obj, _: &Obj) -> PyResult<()> {
        Err(error!(AttributeError, "can't set attribute"))
    }

    fn __delete__(&self, _: &Obj) -> PyResult<()> {
        Err(error!(AttributeError, "can't delete attribute"))
    }

    fn __repr__(&self) -> PyResult<String> {
        Ok(format!("_tuplegetter({}, {})", self.index, self.doc.get().repr()?))
    }

    fn __reduce__(&self) -> Obj {
        (Self::class(), (self.index, self.doc.get())).into_obj()
    }

    #[py(getter)]
    fn __doc__(&self) -> Obj {
        self.doc.get()
    }

    #[py(setter, name = "__doc__")]
    fn set_doc(&self, doc: Option<Obj>) {
        self.doc.set(doc.unwrap_or_default());
    }
}
