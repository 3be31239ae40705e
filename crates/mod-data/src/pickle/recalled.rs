//! The objects that an unpickler has been told to remember, by number.
//!
//! Invariant: the numbers in `scattered` are all greater than those in `run`, which counts up from zero.

use krait_object::prelude::*;

/// The objects that an unpickler has read.
#[py_class("_pickle.UnpicklerMemoProxy")]
#[derive(Default)]
pub(super) struct Recalled {
    run: List,
    scattered: Dict,
}

impl Recalled {
    pub fn new() -> Ref<Self> {
        Ref::new(Self::default())
    }

    /// A copy of another memo, or of what its `copy` returned.
    pub fn from_object(source: &Obj) -> PyResult<Ref<Self>> {
        let refusal = || {
            type_error!("'memo' attribute must be an UnpicklerMemoProxy object or dict, not {}", source.class().name())
        };
        let entries =
            source.cast::<Self>().map_or_else(|| source.cast().cloned().ok_or_else(refusal), |other| other.copy())?;
        let memo = Self::new();
        for (key, value) in entries.entries() {
            let number = key.int_view().filter(|number| !number.is_negative());
            memo.put(number.ok_or_else(|| value_error!("memo key must be positive integers."))?.to_obj(), value)?;
        }
        Ok(memo)
    }

    /// The number that the next object gets, unless it is given one.
    #[inline]
    pub fn next_number(&self) -> usize {
        self.run.len() + self.scattered.len()
    }

    #[inline]
    pub fn get(&self, number: &Obj) -> PyResult<Option<Obj>> {
        let in_run = number.small_int().and_then(|number| self.run.get(number as usize));
        in_run.map_or_else(|| self.scattered.get(number), |found| Ok(Some(found)))
    }

    #[inline(always)]
    pub fn put(&self, number: Obj, value: Obj) -> PyResult<()> {
        match number.small_int().map(|number| number as usize) {
            Some(number) if number == self.run.len() && self.scattered.is_empty() => self.run.push(value),
            Some(number) if number < self.run.len() => {
                drop(self.run.replace(number, value));
                Ok(())
            }
            _ => self.scattered.set(number, value),
        }
    }
}

#[py_methods]
impl Recalled {
    /// Forget every object.
    fn clear(&self) {
        self.run.take();
        self.scattered.clear();
    }

    /// A dict of the object for each number.
    fn copy(&self) -> PyResult<Ref<Dict>> {
        let dict = Dict::new();
        self.run.iter().enumerate().try_for_each(|(number, value)| dict.set(number.into_obj(), value))?;
        dict.update_from(&self.scattered).map(|()| dict)
    }

    fn __reduce__(&self) -> PyResult<Obj> {
        Ok((Dict::class(), (self.copy()?,)).into_obj())
    }
}
