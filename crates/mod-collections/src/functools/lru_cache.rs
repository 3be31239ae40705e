//! The wrapper behind `functools.lru_cache` and `functools.cache`.
//!
//! Invariant: results come from the dict alone, and the recency ring only chooses what to evict. So a
//! thread switch or a re-entrant call in the middle of an update cannot give a wrong result.

use std::cell::Cell;

use krait_object::prelude::*;

use super::{bind_as_method, check_callable};
use crate::ring::{END, Ring};

/// A function that remembers its results, for the maxsize most recently used arguments or for all.
#[py_class("functools._lru_cache_wrapper", dict, weakref)]
pub struct LruCache {
    function: Obj,
    limit: Option<usize>,
    typed: bool,
    info_class: Obj,
    /// Separates positional from keyword arguments in a key.
    separator: Obj,
    /// The result for each key; with a limit, paired with the key's place in `recency`.
    results: Dict,
    recency: Guarded<Ring>,
    hits: Cell<u64>,
    misses: Cell<u64>,
}

impl LruCache {
    fn key(&self, args: Args<'_>) -> Obj {
        match (args.all(), args.names(), self.typed) {
            ([only], None, false) if only.class().is_exactly::<Int>() || only.class().is_exactly::<Str>() => {
                only.clone()
            }
            (values, None, false) => Tuple::from_slice(values).into(),
            (all, names, typed) => {
                let mut parts = args.values().to_vec();
                parts.extend(names.map(|_| self.separator.clone()));
                parts.extend(args.keywords().iter().flat_map(|(name, value)| [name.to_obj(), value.clone()]));
                parts.extend(all.iter().filter(|_| typed).map(|value| value.class().to_obj()));
                Tuple::from_vec(parts).into()
            }
        }
    }

    fn recall(&self, key: &Obj, hash: i64) -> PyResult<Option<Obj>> {
        let found = self.results.get_hashed(key, hash)?;
        let pair = found.as_ref().filter(|_| self.limit.is_some()).and_then(Obj::exact::<Tuple>);
        let Some([result, place]) = pair.map(|pair| pair.as_slice()) else { return Ok(found) };
        let place = place.parse()?;
        self.recency.borrow_mut().move_to_end(place, true);
        Ok(Some(result.clone()))
    }

    fn remember(&self, key: Obj, hash: i64, result: &Obj) -> PyResult<()> {
        let Some(limit) = self.limit else { return self.results.set_hashed(key, hash, result.clone()) };
        // A recursive call, or another thread, may have stored it meanwhile.
        if self.results.get_hashed(&key, hash)?.is_some() {
            return Ok(());
        }
        let mut ring = self.recency.borrow_mut();
        let oldest = ring.neighbour(END, false);
        let displaced = if ring.len() < limit { None } else { ring.remove(oldest) };
        let place = ring.push(key.clone(), hash)?;
        drop(ring);
        let _evicted = displaced.as_ref().map(|(key, hash)| self.results.remove_hashed(key, *hash)).transpose()?;
        self.results.set_hashed(key, hash, (result, place).into_obj())
    }

    fn compute(&self, args: Args<'_>) -> PyResult<Obj> {
        self.misses.set(self.misses.get() + 1);
        thread().check_stack()?;
        self.function.call_args(args)
    }
}

#[py_methods]
impl LruCache {
    fn __new__(
        class: &Type,
        #[arg(named)] user_function: Obj,
        maxsize: &Obj,
        typed: bool,
        cache_info_type: Obj,
    ) -> PyResult<Ref<Self>> {
        check_callable(&user_function)?;
        let limit = match maxsize.has_index() {
            true => Some(maxsize.to_size(&exc::OverflowError)?.max(0) as usize),
            false if maxsize.is_none() => None,
            false => return Err(type_error!("maxsize should be integer or None")),
        };
        let (results, recency, hits, misses) = Default::default();
        let (function, info_class, separator) = (user_function, cache_info_type, Ref::new(Object).into());
        Ref::new_of(class, Self { function, limit, typed, info_class, separator, results, recency, hits, misses })
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Obj> {
        if self.limit == Some(0) {
            return self.compute(args);
        }
        let key = self.key(args);
        let hash = key.hash()?;
        if let Some(result) = self.recall(&key, hash)? {
            self.hits.set(self.hits.get() + 1);
            return Ok(result);
        }
        let result = self.compute(args)?;
        self.remember(key, hash, &result).map(|()| result)
    }

    fn __get__(this: &Obj, instance: Option<&Obj>, _: Option<&Obj>) -> Obj {
        bind_as_method(this, instance)
    }

    fn __reduce__(this: &Obj) -> PyResult<Obj> {
        this.get_attr(name!("__qualname__"))
    }

    fn __copy__(this: Obj) -> Obj {
        this
    }

    fn __deepcopy__(this: Obj, _memo: &Obj) -> Obj {
        this
    }

    /// The counts of hits and misses, the limit, and how many results are held.
    fn cache_info(&self) -> PyResult<Obj> {
        let (hits, misses) = (self.hits.get().into_obj(), self.misses.get().into_obj());
        self.info_class.call(&[hits, misses, self.limit.into_obj(), self.results.len().into_obj()])
    }

    /// Forget every result, and reset the counts.
    fn cache_clear(&self) {
        let _keys = self.recency.replace(Ring::default());
        self.hits.set(0);
        self.misses.set(0);
        self.results.clear();
    }
}
