//! `_collections`: the native containers and helpers behind `collections`.

mod default_dict;
mod deque;
mod deque_iterators;
mod ordered_dict;
mod ordered_views;

use krait_object::prelude::*;
use krait_object::types::hash_key;

use crate::call_repr;

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<deque::Deque>()?;
    module.add_class::<deque_iterators::DequeIterator>()?;
    module.add_class::<deque_iterators::DequeReverseIterator>()?;
    module.add_class::<default_dict::DefaultDict>()?;
    module.add_class::<ordered_dict::OrderedDict>()?;
    module.add_class::<TupleGetter>()?;
    module.add_functions::<Helpers>()
}

#[py_class("collections._tuplegetter")]
struct TupleGetter {
    index: isize,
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

    fn __repr__(&self) -> PyResult<TextBuf> {
        call_repr("_tuplegetter", &[self.index.into_obj(), self.doc.get()], None)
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

/// The dict, if its `get` and `__setitem__` are those of `dict` itself.
fn plain_counter(mapping: &Obj) -> Option<&Ref<Dict>> {
    let inherits = |name| mapping.class().lookup(name).zip(Dict::class().lookup(name)).is_some_and(|(a, b)| a.is(&b));
    mapping.cast::<Dict>().filter(|_| inherits(name!("get")) && inherits(name!("__setitem__")))
}

#[py_functions]
impl Helpers {
    /// Add one to the mapping's count of each item.
    fn _count_elements(mapping: &Obj, iterable: &Obj) -> PyResult<()> {
        let increment = |count: Obj| match count.small_int() {
            Some(count) => Ok(Obj::int(count + 1)),
            None => count.binary(BinaryOp::Add, &Obj::int(1)),
        };
        let mut items = iterable.iterate()?;
        if let Some(dict) = plain_counter(mapping) {
            return items.try_for_each(|item| {
                let item = item?;
                let hash = hash_key(&item)?;
                let count = increment(dict.get_hashed(&item, hash)?.unwrap_or(Obj::int(0)))?;
                dict.set_hashed(item, hash, count)
            });
        }
        let get = mapping.get_attr(name!("get"))?;
        items.try_for_each(|item| {
            item.and_then(|item| mapping.set_item(&item, &increment(get.call2(&item, &Obj::int(0))?)?))
        })
    }
}
