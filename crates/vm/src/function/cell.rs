//! Cells: variables that nested functions share.

use krait_object::prelude::*;

/// A box for one variable of a closure: cell([contents]).
#[py_class("cell", symbol = "PyCell_Type")]
pub struct CellObject {
    pub contents: Field<Option<Obj>>,
}

impl CellObject {
    #[inline]
    pub fn new(contents: Option<Obj>) -> Ref<Self> {
        Ref::new(Self { contents: Field::new(contents) })
    }
}

#[py_methods]
impl CellObject {
    fn __new__(_class: &Type, contents: Option<Obj>) -> Ref<Self> {
        Self::new(contents)
    }

    fn __repr__(this: &Ref<Self>) -> String {
        let describe = |value: Obj| format!("{} object at {:#x}", value.class().name(), value.id());
        format!("<cell at {:#x}: {}>", this.as_obj().id(), this.contents.get().map_or("empty".into(), describe))
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Self>().map(|other| (self.contents.get(), other.contents.get())) {
            Some((Some(left), Some(right))) => left.rich_compare(&right, op),
            Some((left, right)) => Ok(Obj::bool(op.apply(left.is_some(), right.is_some()))),
            None => Ok(not_implemented()),
        }
    }

    #[py(getter)]
    fn cell_contents(&self) -> PyResult<Obj> {
        self.contents.get().ok_or_else(|| value_error!("Cell is empty"))
    }

    #[py(setter)]
    fn set_cell_contents(&self, contents: Option<Obj>) {
        self.contents.set(contents);
    }
}
