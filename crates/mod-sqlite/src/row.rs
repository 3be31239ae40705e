//! `Row`, whose values can also be found by their columns' names.

use krait_object::prelude::*;
use krait_object::types::Slice;

use crate::cursor::Cursor;

/// A row of values, indexed by position or by column name.
#[py_class("sqlite3.Row", subclassable)]
pub struct Row {
    values: Ref<Tuple>,
    description: Obj,
}

impl Row {
    fn names(&self) -> impl Iterator<Item = &Obj> {
        let columns = self.description.cast::<Tuple>().map_or(&[][..], |columns| columns.as_slice());
        columns.iter().filter_map(|column| column.cast::<Tuple>()?.first())
    }
}

#[py_methods]
impl Row {
    fn __new__(class: &Type, cursor: &Cursor, data: Ref<Tuple>) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { values: data, description: cursor.description.get() })
    }

    /// The names of the columns.
    fn keys(&self) -> Vec<&Obj> {
        self.names().collect()
    }

    fn __len__(&self) -> usize {
        self.values.len()
    }

    fn __iter__(&self) -> PyResult<Obj> {
        Tuple::from_slice(&self.values).as_obj().get_iter()
    }

    fn __getitem__(&self, key: &Obj) -> PyResult<Obj> {
        let Some(wanted) = key.cast::<Str>() else {
            if !key.has_index() && !key.is_a::<Slice>() {
                return Err(error!(IndexError, "Index must be int or string"));
            }
            return self.values.as_obj().get_item(key);
        };
        let matches = |name: &Ref<Str>| {
            name.equals(wanted)
                || name.as_ascii().zip(wanted.as_ascii()).is_some_and(|(a, b)| a.eq_ignore_ascii_case(b))
        };
        match self.names().position(|name| name.cast().is_some_and(matches)) {
            Some(index) => {
                self.values.get(index).cloned().ok_or_else(|| error!(IndexError, "tuple index out of range"))
            }
            None if self.description.is_none() => Err(error!(IndexError, "No item with key {}", key.repr()?)),
            None => Err(error!(IndexError, "No item with that key")),
        }
    }

    fn __hash__(&self) -> PyResult<i64> {
        Ok(self.description.hash()? ^ self.values.hash()?)
    }

    fn __richcmp__(&self, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Self>().filter(|_| op.is_equality()) {
            None => Ok(not_implemented()),
            Some(other) if self.description.equals(&other.description)? => {
                self.values.as_obj().rich_compare(other.values.as_obj(), op)
            }
            Some(_) => Ok(Obj::bool(op == CompareOp::Ne)),
        }
    }
}
