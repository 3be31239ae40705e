//! Calls that C code makes. One of another C object goes straight to it.

use krait_object::protocol::call::call_with_first;
use smallvec::SmallVec;

use crate::classes::outbound::{as_vector, vectorcall_of};
use crate::prelude::*;

/// Says, beside the number of arguments, that the callee may use the place before them.
const HAS_SPARE_PLACE: usize = 1 << 63;

type Values = SmallVec<[Obj; 8]>;

#[inline]
unsafe fn own_all(pointers: *const P, count: usize) -> Values {
    let mut values = Values::new();
    (0..count).for_each(|index| values.push(own(pointers.add(index).read())));
    values
}

/// Lends `work` the arguments in a tuple and a dict from C code.
pub unsafe fn unpack(
    values: Option<&Ref<Tuple>>,
    keywords: Option<&Ref<Dict>>,
    work: impl FnOnce(Args<'_>) -> PyResult<Obj>,
) -> PyResult<Obj> {
    let values = values.map(|values| own_all(values.as_ptr().cast(), values.len())).unwrap_or_default();
    Args::with_dict(&values, keywords.map(|keywords| &**keywords), work)
}

#[inline]
unsafe fn unpack_vector(
    pointers: *const P,
    count: usize,
    names: P,
    work: impl FnOnce(Args<'_>) -> PyResult<Obj>,
) -> PyResult<Obj> {
    let names = Option::<Ref<Tuple>>::from_c(names)?;
    let values = own_all(pointers, (count & !HAS_SPARE_PLACE) + names.as_ref().map_or(0, |names| names.len()));
    work(Args::new(&values, names.as_deref()))
}

api! {
    fn PyCallable_Check(object: Option<Obj>) -> bool { object.is_some_and(|object| object.is_callable()) }
    fn PyObject_CallNoArgs(callable: Obj) -> Obj { callable.call(&[])? }
    fn PyObject_CallOneArg(callable: Obj, value: Obj) -> Obj { callable.call1(&value)? }
    fn PyVectorcall_NARGS(count: usize) -> usize { count & !HAS_SPARE_PLACE }

    fn PyObject_Call(callable: Obj, values: Option<Ref<Tuple>>, keywords: Option<Ref<Dict>>) -> Obj {
        unpack(values.as_ref(), keywords.as_ref(), |args| callable.call_args(args))?
    }

    fn PyObject_CallObject(callable: Obj, values: Option<Obj>) -> Obj {
        let values = values.map(Obj::downcast).transpose().map_err(|_| type_error!("argument list must be a tuple"))?;
        unpack(values.as_ref(), None, |args| callable.call_args(args))?
    }

    fn PyObject_Vectorcall(callable: P, pointers: *const P, count: usize, names: P) -> P {
        let this = Obj::from_c(callable)?;
        match vectorcall_of(callable, class_of(callable)) {
            Some(call) => enter().map(|()| call(callable, pointers, count, names))?,
            None => give(unpack_vector(pointers, count, names, |args| this.call_args(args))?),
        }
    }

    fn PyObject_VectorcallDict(callable: P, pointers: *const P, count: usize, keywords: Option<Ref<Dict>>) -> P {
        match keywords {
            None => PyObject_Vectorcall(callable, pointers, count, null_mut()),
            Some(keywords) => {
                give(Obj::from_c(callable)?.call_with_dict(&own_all(pointers, count & !HAS_SPARE_PLACE), Some(&keywords))?)
            }
        }
    }

    fn PyObject_VectorcallMethod(name: Ref<Str>, pointers: *const P, count: usize, names: P) -> Obj {
        unpack_vector(pointers, count, names, |args| {
            let (receiver, args) = args.split_first().ok_or_else(bad_call)?;
            match receiver.unbound_method(&name) {
                Some(method) => call_with_first(&method, receiver, args),
                None => receiver.get_attr(&name)?.call_args(args),
            }
        })?
    }

    fn _PyObject_MakeTpCall(_state: P, callable: Obj, pointers: *const P, count: usize, keywords: P) -> Obj {
        match Option::<Obj>::from_c(keywords)?.as_ref().and_then(Obj::cast::<Dict>) {
            Some(keywords) => callable.call_with_dict(&own_all(pointers, count), Some(keywords))?,
            None => unpack_vector(pointers, count, keywords, |args| callable.call_args(args))?,
        }
    }

    fn _Py_CheckFunctionResult(_state: P, _callable: P, result: P, _place: Chars) -> P {
        if result.is_null() { Err(thread_state::failure())? } else { result }
    }

    fn PyVectorcall_Call(callable: P, values: Ref<Tuple>, keywords: Option<Ref<Dict>>) -> Obj {
        let offset = class_of(callable).vectorcall_offset;
        let call = (offset > 0).then(|| callable.byte_offset(offset).cast::<Function>().read()).filter(|&call| call != 0);
        let refuse = || type_error!("'{}' object does not support vectorcall", peek(callable).class().name());
        let call = typed::<crate::classes::outbound::Vectorcall>(call.ok_or_else(refuse)?);
        Args::with_dict(&values, keywords.as_deref(), |args| {
            outcome(as_vector(args, |all, count, names| call(callable, all.as_ptr(), count, names)))
        })?
    }

    fn Py_EnterRecursiveCall(_place: Chars) { thread().check_stack()? }
    fn Py_LeaveRecursiveCall() {}
    fn PyCFunction_Call(callable: P, values: P, keywords: P) -> P { PyObject_Call(callable, values, keywords) }
    fn PyEval_CallObjectWithKeywords(callable: P, values: P, keywords: P) -> P { PyObject_Call(callable, values, keywords) }

    fn PyVectorcall_Function(callable: P) -> *const () {
        vectorcall_of(callable, class_of(callable)).map_or(null(), |call| call as _)
    }
}
