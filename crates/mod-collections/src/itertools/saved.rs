//! The state of these iterators, which `pickle` refuses and a snapshot needs.
//!
//! Invariant: a state is a tuple of the fields that `by_fields!` lists, so those lists are part of the snapshot format.
//! A state that an iterator could not safely go on from is refused.

use std::cell::Cell;

use krait_object::prelude::*;

use super::{combinatoric, combining, endless, grouping, selecting};

/// What can be written as plain Python values.
pub(super) trait Part: Sized {
    fn save(&self) -> Obj;
    fn load(saved: &Obj) -> PyResult<Self>;
}

pub(super) fn misfit() -> Exc {
    value_error!("the state does not fit the iterator")
}

macro_rules! as_they_are {
    ($($kind:ty),*) => {$(
        impl Part for $kind {
            fn save(&self) -> Obj {
                Clone::clone(self).into_obj()
            }

            fn load(saved: &Obj) -> PyResult<Self> {
                saved.parse()
            }
        }
    )*};
}

as_they_are!(Obj, bool, usize, u64, Ref<Tuple>, Ref<grouping::GroupBy>);

impl<T: Part> Part for Vec<T> {
    fn save(&self) -> Obj {
        Tuple::from_vec(self.iter().map(T::save).collect()).into()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        saved.parse::<&Ref<Tuple>>()?.iter().map(T::load).collect()
    }
}

/// A tuple of one item or none.
impl<T: Part> Part for Option<T> {
    fn save(&self) -> Obj {
        Tuple::from_vec(self.iter().map(T::save).collect()).into()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        Vec::load(saved).map(|mut items| items.pop())
    }
}

impl<A: Part, B: Part> Part for (A, B) {
    fn save(&self) -> Obj {
        (self.0.save(), self.1.save()).into_obj()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        let [first, second] = saved.parse::<&Ref<Tuple>>()?.as_slice() else { return Err(misfit()) };
        Ok((A::load(first)?, B::load(second)?))
    }
}

impl<T: Part + Copy> Part for Cell<T> {
    fn save(&self) -> Obj {
        self.get().save()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        T::load(saved).map(Self::new)
    }
}

impl<T: Part + Clone> Part for Field<T> {
    fn save(&self) -> Obj {
        self.get().save()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        T::load(saved).map(Self::new)
    }
}

impl Part for List {
    fn save(&self) -> Obj {
        Tuple::from_vec(self.iter().collect()).into()
    }

    fn load(saved: &Obj) -> PyResult<Self> {
        let list = Self::default();
        list.extend(saved).map(|()| list)
    }
}

/// Lists each class's fields, and what must hold between them.
macro_rules! by_fields {
    ($($class:ident { $($field:ident),* } $(=> $test:expr;)?)*) => {$(
        impl super::saved::Part for $class {
            fn save(&self) -> Obj {
                Tuple::new([$(super::saved::Part::save(&self.$field)),*]).into()
            }

            fn load(saved: &Obj) -> PyResult<Self> {
                let [$($field),*] = saved.parse::<&Ref<Tuple>>()?.as_slice() else { return Err(super::saved::misfit()) };
                let tests: &[fn(&Self) -> bool] = &[$($test)?];
                let own = Self { $($field: super::saved::Part::load($field)?),* };
                if tests.iter().all(|test| test(&own)) { Ok(own) } else { Err(super::saved::misfit()) }
            }
        }
    )*};
}

pub(super) use by_fields;

macro_rules! for_classes {
    ($($module:ident: $($class:ident)*;)*) => {
        /// The state of an iterator of one of these exact classes.
        pub fn save(iterator: &Obj) -> Option<Obj> {
            None$($(.or_else(|| iterator.exact::<$module::$class>().map(|own| $module::$class::save(own))))*)*
        }

        pub fn load(class: &Type, state: &Obj) -> PyResult<Obj> {
            $($(if class.is_exactly::<$module::$class>() {
                return $module::$class::load(state).map(|own| Ref::new(own).into());
            })*)*
            Err(misfit())
        }
    };
}

for_classes! {
    combinatoric: Combinations CombinationsWithReplacement Permutations Product;
    combining: Accumulate Chain StarMap ZipLongest;
    endless: Count Cycle Repeat;
    grouping: Batched Group GroupBy Pairwise;
    selecting: Compress DropWhile FilterFalse ISlice TakeWhile;
}
