//! `accumulate`, `chain`, `starmap` and `zip_longest`: the iterators that join items or sources.

use std::cell::Cell;

use krait_builtins_containers::pull;
use krait_object::prelude::*;

/// The running totals of an iterable, or the running results of another function of two arguments.
#[py_class("itertools.accumulate", subclassable)]
pub struct Accumulate {
    source: Obj,
    function: Option<Obj>,
    initial: Field<Option<Obj>>,
    total: Field<Option<Obj>>,
}

#[py_methods]
impl Accumulate {
    fn __new__(
        class: &Type,
        #[arg(named)] iterable: &Obj,
        #[arg(none)] func: Option<Obj>,
        #[arg(keyword, none)] initial: Option<Obj>,
    ) -> PyResult<Ref<Self>> {
        let source = iterable.get_iter()?;
        Ref::new_of(class, Self { source, function: func, initial: Field::new(initial), total: Field::default() })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(item) = self.initial.take().map_or_else(|| pull(&self.source), |initial| Ok(Some(initial)))? else {
            return Ok(None);
        };
        let total = match (self.total.get(), &self.function) {
            (None, _) => item,
            (Some(total), None) => total.binary(BinaryOp::Add, &item)?,
            (Some(total), Some(function)) => function.call2(&total, &item)?,
        };
        self.total.set(Some(total.clone()));
        Ok(Some(total))
    }
}

/// The items of each iterable in turn.
#[py_class("itertools.chain", subclassable)]
pub struct Chain {
    sources: Field<Option<Obj>>,
    active: Field<Option<Obj>>,
}

#[py_methods]
impl Chain {
    fn __new__(class: &Type, iterables: &[Obj]) -> PyResult<Ref<Self>> {
        Self::from_iterable(class, Tuple::from_slice(iterables).as_obj())
    }

    /// A chain of the iterables that one iterable yields, each taken only when it is needed.
    #[py(classmethod)]
    fn from_iterable(class: &Type, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { sources: Field::new(Some(iterable.get_iter()?)), active: Field::default() })
    }

    /// A generic alias, such as chain[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        loop {
            if let Some(active) = self.active.get() {
                match pull(&active)? {
                    None => self.active.set(None),
                    item => return Ok(item),
                }
            }
            let Some(sources) = self.sources.get() else { return Ok(None) };
            match pull(&sources).and_then(|iterable| iterable.as_ref().map(Obj::get_iter).transpose()) {
                Ok(Some(iterator)) => self.active.set(Some(iterator)),
                ended => {
                    self.sources.set(None);
                    return ended;
                }
            }
        }
    }
}

/// What a function returns when each item is unpacked as its arguments.
#[py_class("itertools.starmap", subclassable)]
pub struct StarMap {
    function: Obj,
    source: Obj,
}

#[py_methods]
impl StarMap {
    fn __new__(class: &Type, function: Obj, iterable: &Obj) -> PyResult<Ref<Self>> {
        Ref::new_of(class, Self { function, source: iterable.get_iter()? })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let Some(item) = pull(&self.source)? else { return Ok(None) };
        match item.exact::<Tuple>() {
            Some(arguments) => self.function.call(arguments),
            None => self.function.call(&item.to_tuple()?),
        }
        .map(Some)
    }
}

/// Like zip, but it ends with the longest iterable; fillvalue stands in for the others' missing items.
#[py_class("itertools.zip_longest", subclassable)]
pub struct ZipLongest {
    sources: Vec<Field<Option<Obj>>>,
    active: Cell<usize>,
    filler: Obj,
}

#[py_methods]
impl ZipLongest {
    fn __new__(class: &Type, iterables: &[Obj], #[arg(none)] fillvalue: Option<Obj>) -> PyResult<Ref<Self>> {
        let sources =
            iterables.iter().map(|iterable| Ok(Field::new(Some(iterable.get_iter()?)))).collect::<PyResult<_>>()?;
        Ref::new_of(class, Self { sources, active: Cell::new(iterables.len()), filler: fillvalue.unwrap_or_default() })
    }

    fn __iter__(this: Obj) -> Obj {
        this
    }

    fn __next__(&self) -> PyResult<Option<Obj>> {
        let mut items = Vec::with_capacity(self.sources.len());
        for source in &self.sources {
            if self.active.get() == 0 {
                break;
            }
            let item = source.get().map_or(Ok(None), |source| pull(&source)).inspect_err(|_| self.active.set(0))?;
            if item.is_none() && source.take().is_some() {
                self.active.set(self.active.get().saturating_sub(1));
            }
            items.push(item.unwrap_or_else(|| self.filler.clone()));
        }
        Ok((self.active.get() > 0).then(|| Tuple::from_vec(items).into()))
    }
}

super::saved::by_fields! {
    Accumulate { source, function, initial, total }
    Chain { sources, active }
    StarMap { function, source }
    ZipLongest { sources, active, filler } => |own| own.active.get() <= own.sources.len();
}
