//! `_collections`: the native containers and helpers behind `collections`.

mod default_dict;
mod deque;
mod deque_iterators;
mod ordered_dict;
mod ordered_views;

use krait_object::prelude::*;
use krait_object::types::{TupleGetter, hash_key};

pub fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_class::<deque::Deque>()?;
    module.add_class::<deque_iterators::DequeIterator>()?;
    module.add_class::<deque_iterators::DequeReverseIterator>()?;
    module.add_class::<default_dict::DefaultDict>()?;
    module.add_class::<ordered_dict::OrderedDict>()?;
    module.add_class::<TupleGetter>()?;
    module.add_functions::<Helpers>()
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
