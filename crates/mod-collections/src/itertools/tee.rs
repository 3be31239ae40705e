//! `tee`: independent iterators over one source.
//!
//! Invariant: items wait in a chain of blocks that points only forwards, so a block is freed once the
//! slowest iterator has left it.

use std::cell::Cell;

use krait_builtins_containers::pull;
use krait_object::prelude::*;

const BLOCK_LENGTH: usize = 57;

#[py_class("itertools._tee_dataobject", no_methods)]
struct Block {
    source: Obj,
    items: List,
    next: Field<Option<Ref<Block>>>,
    fetching: Cell<bool>,
}

impl Block {
    fn new(source: Obj) -> Ref<Self> {
        Ref::new(Self { source, items: List::default(), next: Field::default(), fetching: Cell::new(false) })
    }

    fn fetch(&self) -> PyResult<Option<Obj>> {
        if self.fetching.replace(true) {
            return Err(error!(RuntimeError, "cannot re-enter the tee iterator"));
        }
        let item = pull(&self.source);
        self.fetching.set(false);
        item?.map(|item| self.items.push(item.clone()).map(|()| item)).transpose()
    }
}

/// An iterator that can be copied; the copies advance independently.
#[py_class("itertools._tee", weakref)]
pub struct Tee {
    block: Field<Option<Ref<Block>>>,
    index: Cell<usize>,
}

#[py_methods]
impl Tee {
    fn __new__(_: &Type, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ok(match iterable.get_iter()?.downcast::<Self>() {
            Ok(tee) => tee.__copy__(),
            Err(source) => Ref::new(Self { block: Field::new(Some(Block::new(source))), index: Cell::new(0) }),
        })
    }

    /// Another iterator at the same position.
    fn __copy__(&self) -> Ref<Self> {
        Ref::new(Self { block: Field::new(self.block.get()), index: self.index.clone() })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if self.index.get() >= BLOCK_LENGTH
            && let Some(full) = self.block.get()
        {
            full.next.set(full.next.get().or_else(|| Some(Block::new(full.source.clone()))));
            self.index.set(0);
            self.block.set(full.next.get());
        }
        let Some(block) = self.block.get() else { return Ok(None) };
        let item = block.items.get(self.index.get()).map_or_else(|| block.fetch(), |item| Ok(Some(item)))?;
        self.index.set(self.index.get() + usize::from(item.is_some()));
        Ok(item)
    }
}

#[py_functions]
impl TeeFunction {
    /// A tuple of n independent iterators over one iterable.
    fn tee(iterable: &Obj, #[arg(default = 2)] n: isize) -> PyResult<Ref<Tuple>> {
        let count = usize::try_from(n).map_err(|_| value_error!("n must be >= 0"))?;
        let mut copies = List::storage(count)?;
        if count > 0 {
            let first = Tee::__new__(Tee::class(), iterable)?;
            copies.resize_with(count, || first.__copy__().into());
        }
        Ok(Tuple::from_vec(copies))
    }
}
