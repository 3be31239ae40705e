//! `product`, `permutations` and the two kinds of combinations.
//!
//! Invariant: each steps a vector of indices through its arrangements in lexicographic order, and
//! every index is within its pool.

use std::cell::{Cell, RefCell};

use krait_object::prelude::*;

use super::saved::{Part, by_fields};

#[derive(Clone, Copy)]
enum Stage {
    Fresh,
    Running,
    Finished,
}

struct Indices {
    values: RefCell<Vec<usize>>,
    stage: Cell<Stage>,
}

impl Indices {
    /// `first` gives each position's index in the first arrangement, if `any` exists.
    fn new(any: bool, count: usize, first: impl Fn(usize) -> usize) -> PyResult<Self> {
        let (count, mut values) = (if any { count } else { 0 }, Vec::new());
        values.try_reserve_exact(count)?;
        values.extend((0..count).map(first));
        Ok(Self { values: RefCell::new(values), stage: Cell::new(if any { Stage::Fresh } else { Stage::Finished }) })
    }

    /// A tuple of the first `width` positions of the next arrangement. `step` gives `None` after the last.
    #[inline(always)]
    fn next<'a>(
        &self,
        width: usize,
        step: impl FnOnce(&mut [usize]) -> Option<()>,
        pool: impl Fn(usize) -> &'a Tuple,
    ) -> Option<Obj> {
        let mut values = self.values.borrow_mut();
        match self.stage.replace(Stage::Finished) {
            Stage::Fresh => {}
            Stage::Running => step(&mut values)?,
            Stage::Finished => return None,
        }
        self.stage.set(Stage::Running);
        Some(Tuple::from_fn(width, |at| pool(at)[values[at]].clone()).into())
    }
}

fn width(r: isize) -> PyResult<usize> {
    usize::try_from(r).map_err(|_| value_error!("r must be non-negative"))
}

/// Every tuple with one item from each iterable, the last varying fastest.
#[py_class("itertools.product", subclassable)]
pub struct Product {
    pools: Vec<Ref<Tuple>>,
    indices: Indices,
}

#[py_methods]
impl Product {
    fn __new__(class: &Type, iterables: &[Obj], #[arg(default = 1)] repeat: isize) -> PyResult<Ref<Self>> {
        let repeat = usize::try_from(repeat).map_err(|_| value_error!("repeat argument cannot be negative"))?;
        let width =
            iterables.len().checked_mul(repeat).filter(|&width| width <= isize::MAX as usize / size_of::<usize>());
        let width = width.ok_or_else(|| error!(OverflowError, "repeat argument too large"))?;
        let distinct = iterables.iter().take(width).map(Obj::to_tuple).collect::<PyResult<Vec<_>>>()?;
        let indices = Indices::new(distinct.iter().all(|pool| !pool.is_empty()), width, |_| 0)?;
        let mut pools = Vec::new();
        pools.try_reserve_exact(width)?;
        pools.extend(distinct.iter().cycle().take(width).cloned());
        Ref::new_of(class, Self { pools, indices })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let step = |indices: &mut [usize]| {
            indices.iter_mut().zip(&self.pools).rev().find_map(|(index, pool)| {
                *index = if *index + 1 < pool.len() { *index + 1 } else { 0 };
                (*index != 0).then_some(())
            })
        };
        self.indices.next(self.pools.len(), step, |at| &self.pools[at])
    }
}

/// Every way to choose r items, each in the iterable's order.
#[py_class("itertools.combinations", subclassable)]
pub struct Combinations {
    pool: Ref<Tuple>,
    width: usize,
    indices: Indices,
}

#[py_methods]
impl Combinations {
    fn __new__(class: &Type, #[arg(named)] iterable: &Obj, r: isize) -> PyResult<Ref<Self>> {
        let (pool, width) = (iterable.to_tuple()?, width(r)?);
        Ref::new_of(class, Self { indices: Indices::new(width <= pool.len(), width, |at| at)?, pool, width })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let step = |indices: &mut [usize]| {
            let at = (0..self.width).rfind(|&at| indices[at] + self.width < at + self.pool.len())?;
            (indices[at] + 1..).zip(&mut indices[at..]).for_each(|(value, index)| *index = value);
            Some(())
        };
        self.indices.next(self.width, step, |_| &self.pool)
    }
}

/// Every way to choose r items, each in the iterable's order, where an item may be chosen again.
#[py_class("itertools.combinations_with_replacement", subclassable)]
pub struct CombinationsWithReplacement {
    pool: Ref<Tuple>,
    width: usize,
    indices: Indices,
}

#[py_methods]
impl CombinationsWithReplacement {
    fn __new__(class: &Type, #[arg(named)] iterable: &Obj, r: isize) -> PyResult<Ref<Self>> {
        let (pool, width) = (iterable.to_tuple()?, width(r)?);
        Ref::new_of(class, Self { indices: Indices::new(width == 0 || !pool.is_empty(), width, |_| 0)?, pool, width })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        let step = |indices: &mut [usize]| {
            let at = indices.iter().rposition(|index| index + 1 < self.pool.len())?;
            let value = indices[at] + 1;
            indices[at..].fill(value);
            Some(())
        };
        self.indices.next(self.width, step, |_| &self.pool)
    }
}

/// Every ordering of r items, or of all of them if r is None.
#[py_class("itertools.permutations", subclassable)]
pub struct Permutations {
    pool: Ref<Tuple>,
    width: usize,
    /// The chosen indices, and then the others in ascending order.
    indices: Indices,
}

/// How many of the unused indices, which are in order, lie below a chosen one.
#[inline]
fn count_below(indices: &[usize], limit: usize) -> usize {
    // That is every smaller index but the other chosen ones, which are few.
    let mut count = limit.min(indices.len());
    while count > 0 && indices[count - 1] > limit {
        count -= 1;
    }
    count
}

fn next_permutation(indices: &mut [usize], width: usize) -> Option<()> {
    let (chosen, unused) = indices.split_at_mut(width);
    let last = chosen.last_mut()?;
    if let Some(larger) = unused.get_mut(count_below(unused, *last)) {
        std::mem::swap(last, larger);
        return Some(());
    }
    unused.reverse();
    let pivot = indices.windows(2).rposition(|pair| pair[0] < pair[1])?;
    indices.swap(pivot, indices.iter().rposition(|&index| index > indices[pivot])?);
    indices[pivot + 1..].reverse();
    Some(())
}

#[py_methods]
impl Permutations {
    fn __new__(class: &Type, #[arg(named)] iterable: &Obj, #[arg(none)] r: Option<&Obj>) -> PyResult<Ref<Self>> {
        let pool = iterable.to_tuple()?;
        let width = match r {
            Some(r) if r.is_a::<Int>() => width(r.parse()?)?,
            Some(_) => return Err(type_error!("Expected int as r")),
            None => pool.len(),
        };
        Ref::new_of(class, Self { indices: Indices::new(width <= pool.len(), pool.len(), |at| at)?, pool, width })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> Option<Obj> {
        self.indices.next(self.width, |indices| next_permutation(indices, self.width), |_| &self.pool)
    }
}

impl Part for Indices {
    fn save(&self) -> Obj {
        (self.values.borrow().save(), self.stage.get() as usize).into_obj()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        let (values, stage): (Vec<usize>, usize) = Part::load(saved)?;
        let stage = [Stage::Fresh, Stage::Running].get(stage).copied().unwrap_or(Stage::Finished);
        Ok(Self { values: values.into(), stage: stage.into() })
    }
}

impl Indices {
    /// Whether the arrangement passes a test, if it will be used again.
    fn pass(&self, test: impl FnOnce(&[usize]) -> bool) -> bool {
        matches!(self.stage.get(), Stage::Finished) || test(&self.values.borrow())
    }

    fn choose_from(&self, pool: &Tuple, width: usize, ordered: fn(&usize, &usize) -> bool) -> bool {
        self.pass(|all| all.len() == width && all.is_sorted_by(ordered) && all.iter().all(|&at| at < pool.len()))
    }
}

by_fields! {
    Product { pools, indices } => |own| own.indices.pass(|all| {
        all.len() == own.pools.len() && all.iter().zip(&own.pools).all(|(&at, pool)| at < pool.len())
    });
    Combinations { pool, width, indices } => |own| own.indices.choose_from(&own.pool, own.width, usize::lt);
    CombinationsWithReplacement { pool, width, indices }
        => |own| own.indices.choose_from(&own.pool, own.width, usize::le);
    Permutations { pool, width, indices } => |own| own.indices.pass(|all| {
        let mut sorted = all.to_vec();
        sorted.sort_unstable();
        own.width <= all.len() && sorted.into_iter().eq(0..own.pool.len())
    });
}
