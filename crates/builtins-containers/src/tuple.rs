//! The methods of `tuple`.
//!
//! Invariant: an operation that would copy an exact tuple unchanged returns the tuple itself.

use krait_object::prelude::*;
use krait_object::types::TupleIterator;

use crate::sequence::{self, Subscript, position};

fn is_exact(tuple: &Ref<Tuple>) -> bool {
    tuple.as_obj().exact::<Tuple>().is_some()
}

#[py_methods(Tuple)]
impl TupleMethods {
    fn __new__(class: &Type, iterable: Option<&Obj>) -> PyResult<Ref<Tuple>> {
        let items = iterable.map_or_else(|| Ok(Tuple::empty()), Obj::to_tuple)?;
        if class.is_exactly::<Tuple>() { Ok(items) } else { Tuple::new_of(class, &items) }
    }

    fn __repr__(this: &Ref<Tuple>) -> PyResult<Obj> {
        let close = if this.len() == 1 { ",)" } else { ")" };
        sequence::guarded_repr(this.as_obj(), "(...)", || sequence::join_reprs("(", this.iter().cloned(), close))
    }

    fn __hash__(this: &Tuple) -> PyResult<i64> {
        this.hash()
    }

    fn __richcmp__(this: &Tuple, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        let Some(other) = other.cast::<Tuple>() else { return Ok(not_implemented()) };
        sequence::compare(this.iter().zip(other.iter()), || (this.len(), other.len()), op)
    }

    fn __len__(this: &Tuple) -> usize {
        this.len()
    }

    fn __iter__(this: Ref<Tuple>) -> Ref<TupleIterator> {
        TupleIterator::new(this)
    }

    fn __contains__(this: &Tuple, value: &Obj) -> PyResult<bool> {
        Ok(sequence::find(0..this.len(), |at| this.get(at).cloned(), value)?.is_some())
    }

    fn __getitem__(this: &Ref<Tuple>, key: &Obj) -> PyResult<Obj> {
        match Subscript::parse(key, "tuple")? {
            Subscript::Index(index) => position(index, this.len())
                .map(|at| this[at].clone())
                .ok_or_else(|| error!(IndexError, "tuple index out of range")),
            Subscript::Slice(bounds) => Ok(match bounds.within(this.len()) {
                (_, count) if count == this.len() && bounds.step == 1 && is_exact(this) => this.to_obj(),
                (bounds, count) => Tuple::try_from_fn(count, |turn| {
                    this[(bounds.start + turn as isize * bounds.step) as usize].clone()
                })?
                .into(),
            }),
        }
    }

    fn __concat__(this: &Ref<Tuple>, other: &Obj) -> PyResult<Ref<Tuple>> {
        let refuse = || type_error!("can only concatenate tuple (not \"{}\") to tuple", other.class().name());
        Ok(match other.cast::<Tuple>().ok_or_else(refuse)? {
            other if this.is_empty() && is_exact(other) => other.clone(),
            other if other.is_empty() && is_exact(this) => this.clone(),
            other => Tuple::try_from_fn(this.len() + other.len(), |at| {
                this.get(at).unwrap_or_else(|| &other[at - this.len()]).clone()
            })?,
        })
    }

    fn __repeat__(this: &Ref<Tuple>, count: &Obj) -> PyResult<Ref<Tuple>> {
        match sequence::repeat_count(count)? {
            1 if is_exact(this) => Ok(this.clone()),
            count => sequence::repeated(this, count).map(Tuple::from_vec),
        }
    }

    fn __getnewargs__(this: &Tuple) -> (Ref<Tuple>,) {
        (Tuple::from_slice(this),)
    }

    /// The size of the tuple in memory, in bytes.
    fn __sizeof__(this: &Ref<Tuple>) -> usize {
        this.as_obj().class().basic_size() + size_of_val(this.as_slice())
    }

    /// A generic alias, such as tuple[int, str].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// How many items equal the value.
    fn count(this: &Tuple, value: &Obj) -> PyResult<usize> {
        sequence::count(this.iter().cloned(), value)
    }

    /// The index of the first item that equals the value; ValueError if there is none.
    fn index(this: &Tuple, value: &Obj, start: Option<&Obj>, stop: Option<&Obj>) -> PyResult<usize> {
        sequence::find(sequence::search_range(start, stop, || this.len())?, |at| this.get(at).cloned(), value)?
            .ok_or_else(|| value_error!("tuple.index(x): x not in tuple"))
    }
}
