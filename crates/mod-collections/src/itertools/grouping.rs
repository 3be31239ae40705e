//! `batched`, `pairwise` and `groupby`: the iterators that gather neighbouring items.

use std::cell::Cell;

use krait_builtins_containers::pull;
use krait_object::prelude::*;

use super::pull_or_close;

/// Tuples of n items at a time. The last may be shorter, which is a ValueError if strict.
///
/// ```text
/// >>> list(batched(range(5), 2))
/// [(0, 1), (2, 3), (4,)]
///
/// ```
#[py_class("itertools.batched", subclassable)]
pub struct Batched {
    source: Field<Option<Obj>>,
    size: usize,
    strict: bool,
}

#[py_methods]
impl Batched {
    fn __new__(
        class: &Type,
        #[arg(named)] iterable: &Obj,
        n: isize,
        #[arg(keyword, default = false)] strict: bool,
    ) -> PyResult<Ref<Self>> {
        if n < 1 {
            return Err(value_error!("n must be at least one"));
        }
        Ref::new_of(class, Self { source: Field::new(Some(iterable.get_iter()?)), size: n as usize, strict })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let batch = List::from(List::storage(self.size.min(64))?);
        while batch.len() < self.size
            && let Some(item) = pull_or_close(&self.source)?
        {
            batch.push(item)?;
        }
        match batch.len() {
            0 => Ok(None),
            length if self.strict && length < self.size => Err(value_error!("batched(): incomplete batch")),
            _ => Ok(Some(Tuple::from_vec(batch.take()).into())),
        }
    }
}

/// Each item paired with the one after it.
#[py_class("itertools.pairwise", subclassable)]
pub struct Pairwise {
    source: Field<Option<Obj>>,
    previous: Field<Option<Obj>>,
}

#[py_methods]
impl Pairwise {
    fn __new__(class: &Type, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { source: Field::new(Some(iterable.get_iter()?)), previous: Field::default() })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        if !self.previous.is_some() {
            self.previous.set(pull_or_close(&self.source)?);
        }
        let Some(first) = self.previous.get() else { return Ok(None) };
        let second = pull_or_close(&self.source)?;
        self.previous.set(second.clone());
        Ok(second.map(|second| (first, second).into_obj()))
    }
}

/// A (key, group) pair for each run of items with equal keys. A group ends when the next one is taken.
#[py_class("itertools.groupby", subclassable)]
pub struct GroupBy {
    source: Obj,
    key: Option<Obj>,
    /// The key and the item that have been taken from the source but not handed out.
    waiting: Field<Option<(Obj, Obj)>>,
    group_key: Field<Option<Obj>>,
    /// Counts the groups; only the latest yields items.
    generation: Cell<u64>,
}

impl GroupBy {
    /// The key of the waiting item, after taking one if none waits.
    fn peek(&self) -> PyResult<Option<Obj>> {
        if let Some((key, _)) = self.waiting.get() {
            return Ok(Some(key));
        }
        let Some(item) = pull(&self.source)? else { return Ok(None) };
        let key = self.key.as_ref().map_or_else(|| Ok(item.clone()), |key| key.call1(&item))?;
        self.waiting.set(Some((key.clone(), item)));
        Ok(Some(key))
    }
}

#[py_methods]
impl GroupBy {
    fn __new__(class: &Type, #[arg(named)] iterable: &Obj, #[arg(none)] key: Option<Obj>) -> PyResult<Ref<Self>> {
        let (waiting, group_key, generation) = Default::default();
        Ref::new_of(class, Self { source: iterable.get_iter()?, key, waiting, group_key, generation })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(this: &Ref<Self>) -> PyResult<Option<Obj>> {
        this.generation.set(this.generation.get() + 1);
        while let Some(key) = this.peek()? {
            if !this.group_key.get().map_or(Ok(false), |current| current.equals(&key))? {
                this.group_key.set(Some(key.clone()));
                let group = Group { parent: this.clone(), key: key.clone(), generation: this.generation.get() };
                return Ok(Some((key, Ref::new(group)).into_obj()));
            }
            this.waiting.set(None);
        }
        Ok(None)
    }
}

#[py_class("itertools._grouper")]
pub struct Group {
    parent: Ref<GroupBy>,
    key: Obj,
    generation: u64,
}

#[py_methods]
impl Group {
    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let belongs = self.generation == self.parent.generation.get()
            && self.parent.peek()?.map_or(Ok(false), |key| self.key.equals(&key))?;
        Ok(if belongs { self.parent.waiting.take().map(|(_, item)| item) } else { None })
    }
}

super::saved::by_fields! {
    Batched { source, size, strict } => |own| own.size > 0;
    Pairwise { source, previous }
    GroupBy { source, key, waiting, group_key, generation } => |own| own.generation.get() < u64::MAX / 2;
    Group { parent, key, generation }
}
