//! The methods of `None`, `NotImplemented` and `Ellipsis`.

use krait_object::prelude::*;
use krait_object::types::singletons::{EllipsisType, NoneType, NotImplementedType};

pub fn install() {
    extend::<NoneType, OfNone>();
    extend::<NotImplementedType, OfNotImplemented>();
    extend::<EllipsisType, OfEllipsis>();
}

fn only_instance(instance: Obj, class: &str, args: Args<'_>) -> PyResult<Obj> {
    if args.all().is_empty() { Ok(instance) } else { Err(type_error!("{class} takes no arguments")) }
}

#[py_methods(NoneType)]
impl OfNone {
    fn __new__(_class: &Type, args: Args<'_>) -> PyResult<Obj> {
        only_instance(none(), "NoneType", args)
    }

    fn __repr__(_this: &Obj) -> &'static Ref<Str> {
        name!("None")
    }

    fn __bool__(_this: &Obj) -> bool {
        false
    }

    /// A constant, so that sets that hold `None` have the same order in every run.
    fn __hash__(_this: &Obj) -> i64 {
        0xfca8_6420
    }
}

#[py_methods(NotImplementedType)]
impl OfNotImplemented {
    fn __new__(_class: &Type, args: Args<'_>) -> PyResult<Obj> {
        only_instance(not_implemented(), "NotImplementedType", args)
    }

    fn __repr__(_this: &Obj) -> &'static str {
        "NotImplemented"
    }

    fn __reduce__(this: &Obj) -> &'static str {
        Self::__repr__(this)
    }

    fn __bool__(_this: &Obj) -> PyResult<bool> {
        Err(type_error!("NotImplemented should not be used in a boolean context"))
    }
}

#[py_methods(EllipsisType)]
impl OfEllipsis {
    fn __new__(_class: &Type, args: Args<'_>) -> PyResult<Obj> {
        only_instance(krait_object::ellipsis(), "EllipsisType", args)
    }

    fn __repr__(_this: &Obj) -> &'static str {
        "Ellipsis"
    }

    fn __reduce__(this: &Obj) -> &'static str {
        Self::__repr__(this)
    }
}
