//! The methods in which `bool` differs from `int`.
//!
//! Invariant: a bitwise operator gives a bool only if both operands are bools.

use krait_object::prelude::*;
use krait_object::types::Bool;

use crate::int::IntOperators;

fn bitwise(
    a: &Obj,
    b: &Obj,
    on_bools: fn(bool, bool) -> bool,
    on_ints: fn(&Obj, &Obj) -> PyResult<Obj>,
) -> PyResult<Obj> {
    a.as_bool().zip(b.as_bool()).map_or_else(|| on_ints(a, b), |(a, b)| Ok(Obj::bool(on_bools(a, b))))
}

#[py_methods(Bool)]
impl BoolMethods {
    fn __new__(_: &Type, #[arg(default = false)] object: bool) -> bool {
        object
    }

    fn __repr__(this: bool) -> &'static Ref<Str> {
        if this { name!("True") } else { name!("False") }
    }

    fn __invert__(this: bool) -> PyResult<i64> {
        interpreter().warn(
            &exc::DeprecationWarning,
            "Bitwise inversion '~' on bool is deprecated and will be removed in Python 3.16. This returns the bitwise \
             inversion of the underlying int object and is usually not what you expect from negating a bool. Use the \
             'not' operator for boolean negation or ~int(x) if you really want the bitwise inversion of the \
             underlying int.",
        )?;
        Ok(!i64::from(this))
    }

    fn __and__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        bitwise(this, other, |a, b| a & b, IntOperators::__and__)
    }

    fn __or__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        bitwise(this, other, |a, b| a | b, IntOperators::__or__)
    }

    fn __xor__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        bitwise(this, other, |a, b| a ^ b, IntOperators::__xor__)
    }

    fn __rand__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__and__(other, this)
    }

    fn __ror__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__or__(other, this)
    }

    fn __rxor__(this: &Obj, other: &Obj) -> PyResult<Obj> {
        Self::__xor__(other, this)
    }
}
