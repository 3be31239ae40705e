//! What can be asked of any object: attributes, items, text, comparison, iteration and references.

use krait_object::class::attributes::Attributes;
use krait_object::memory::weak::WeakLink;
use krait_object::protocol::ReprGuard;
use krait_object::types::{BoundMethod, ClassMethod, SequenceIterator, StaticMethod};
use krait_vm::Step;

use super::text::Identifier;
use crate::prelude::*;

pub fn comparison(op: c_int) -> PyResult<CompareOp> {
    CompareOp::ALL.get(op as usize).copied().ok_or_else(bad_call)
}

unsafe fn assign(object: P, name: &Ref<Str>, value: Option<Obj>) -> PyResult<()> {
    let is_class = (*present(object)?.cast::<CObject>()).class.as_ref().is_some_and(|class| class.has(flags::TYPE));
    // mypyc sets attributes of a class before it has given it its bases, so this must not make it ready.
    if is_class && !(*object.cast::<CType>()).has(flags::READY) && value.is_some() {
        return (*object.cast::<CType>()).namespace()?.set(name.to_obj(), value.into_obj());
    }
    let object = own(object);
    value.map_or_else(|| object.del_attr(name), |value| object.set_attr(name, &value))
}

fn ignoring_errors(answer: PyResult<bool>, function: &str) -> bool {
    answer.unwrap_or_else(|error| {
        interpreter().report_unraisable(error, &format!("Exception ignored in {function}()"), None);
        false
    })
}

fn described(object: Option<Obj>, describe: fn(&Obj) -> PyResult<Ref<Str>>) -> PyResult<Ref<Str>> {
    object.map_or_else(|| Ok(Str::new("<NULL>")), |object| describe(&object))
}

pub fn call_builtin(name: &Ref<Str>, values: &[Obj]) -> PyResult<Obj> {
    interpreter().original_builtin(name).ok_or_else(bad_call)?.call(values)
}

fn as_list(mapping: &Obj, method: &Ref<Str>) -> PyResult<Ref<List>> {
    Ok(List::new(mapping.call_method(method, &[])?.to_vec()?))
}

unsafe fn referent(link: P) -> PyResult<Option<Obj>> {
    Ok(Obj::from_c(link)?.cast::<WeakLink>().ok_or_else(|| type_error!("expected a weakref"))?.referent())
}

fn constant(number: u32) -> PyResult<P> {
    #[derive(Default)]
    struct Constants(std::cell::OnceCell<[P; 10]>);
    let make = || {
        let singletons = [none(), false.into_obj(), true.into_obj(), krait_object::ellipsis(), not_implemented()];
        let empty = [Obj::int(0), Obj::int(1), Str::empty().into(), Bytes::new(b"").into(), Tuple::empty().into()];
        std::array::from_fn(|index| give(if index < 5 { &singletons[index] } else { &empty[index - 5] }))
    };
    interpreter().state::<Constants>().0.get_or_init(make).get(number as usize).copied().ok_or_else(bad_call)
}

/// The objects whose `repr` C code has begun.
#[derive(Default)]
struct OpenReprs(std::cell::RefCell<Vec<ReprGuard>>);

#[unsafe(no_mangle)]
static _Py_SwappedOp: [c_int; 6] = [4, 5, 2, 3, 0, 1];

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_NewRef(object: P) -> P {
    if let Some(head) = object.cast::<CObject>().as_mut().filter(|head| head.count as i32 >= 0) {
        head.count += 1;
    }
    object
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn Py_DecRef(object: P) {
    if let Some(head) = object.cast::<CObject>().as_mut().filter(|head| head.count as i32 >= 0) {
        head.count -= 1;
        if head.count == 0 {
            crate::classes::instances::_Py_Dealloc(object);
        }
    }
}

api! {
    fn Py_XNewRef(object: P) -> P { Py_NewRef(object) }
    fn Py_IncRef(object: P) -> P { Py_NewRef(object) }
    fn _Py_IncRef(object: P) -> P { Py_NewRef(object) }
    fn _Py_DecRef(object: P) { Py_DecRef(object) }
    fn Py_TYPE(object: P) -> P { class_of(object).pointer() }
    fn Py_REFCNT(object: *mut CObject) -> usize { (*object).count as usize }
    fn _Py_SetRefcnt(object: *mut CObject, count: usize) { (*object).count = count as u32 }
    fn Py_Is(left: Obj, right: Obj) -> bool { left.is(&right) }
    fn Py_IsNone(object: Obj) -> bool { object.is_none() }
    fn Py_IsTrue(object: Obj) -> bool { object.as_bool() == Some(true) }
    fn Py_IsFalse(object: Obj) -> bool { object.as_bool() == Some(false) }
    fn Py_GetConstantBorrowed(number: u32) -> P { constant(number)? }
    fn Py_GetConstant(number: u32) -> P { Py_NewRef(constant(number)?) }
    fn PyUnstable_Object_IsUniquelyReferenced(object: P) -> bool { peek(object).is_unique() }
    fn PyUnstable_IsImmortal(object: P) -> bool { peek(object).reference_count().is_none() }
    /// Never, since an argument with one reference may be a variable that the caller has lent.
    fn PyUnstable_Object_IsUniqueReferencedTemporary(_object: P) -> bool { false }
    fn PyUnstable_Object_EnableDeferredRefcount(_object: P) -> bool { false }

    fn PyObject_Type(object: Obj) -> Obj { object.class().to_obj() }
    fn PyObject_IsInstance(object: Obj, classes: Obj) -> bool { object.is_instance(&classes)? }
    fn PyObject_IsSubclass(class: Obj, classes: Obj) -> bool { class.is_subclass_of(&classes)? }
    fn PyObject_IsTrue(object: Obj) -> bool { object.is_true()? }
    fn PyObject_Not(object: Obj) -> bool { !object.is_true()? }
    fn PyObject_Hash(object: Obj) -> i64 { object.hash()? }
    fn PyObject_GenericHash(object: Obj) -> i64 { object.identity_hash() }
    fn PyObject_HashNotImplemented(object: Obj) -> i64 { Err(type_error!("unhashable type: '{}'", object.class().name()))? }
    fn Py_HashPointer(pointer: usize) -> usize { pointer.rotate_right(4).min(usize::MAX - 1) }
    fn Py_HashBuffer(start: *const u8, length: isize) -> i64 { krait_object::types::hash_bytes(array(start, length)?) }
    fn PyObject_RichCompare(left: Obj, right: Obj, op: c_int) -> Obj { left.rich_compare(&right, comparison(op)?)? }

    fn PyObject_RichCompareBool(left: Obj, right: Obj, op: c_int) -> bool {
        match comparison(op)? {
            CompareOp::Eq => left.equals(&right)?,
            CompareOp::Ne if left.is(&right) => false,
            op => left.compare(&right, op)?,
        }
    }

    fn PyObject_Repr(object: Option<Obj>) -> Ref<Str> { described(object, Obj::repr)? }
    fn PyObject_Str(object: Option<Obj>) -> Ref<Str> { described(object, Obj::str)? }
    fn PyObject_ASCII(object: Option<Obj>) -> Ref<Str> { described(object, Obj::ascii)? }
    fn PyObject_Format(object: Obj, spec: Option<Ref<Str>>) -> Ref<Str> { object.format(&spec.unwrap_or_else(Str::empty))? }
    fn PyObject_Dir(object: Option<Obj>) -> Obj { call_builtin(name!("dir"), object.as_slice())? }
    fn Py_ReprLeave(_object: P) { drop(thread().state::<OpenReprs>().0.borrow_mut().pop()) }

    fn Py_ReprEnter(object: Obj) -> bool {
        ReprGuard::enter(&object).map(|guard| thread().state::<OpenReprs>().0.borrow_mut().push(guard)).is_none()
    }

    fn PyObject_Print(object: Option<Obj>, file: *mut libc::FILE, is_raw: bool) {
        let text = described(object, if is_raw { Obj::str } else { Obj::repr })?.to_string();
        libc::fwrite(text.as_ptr().cast(), 1, text.len(), file);
    }

    fn PyObject_GetAttr(object: Obj, name: Obj) -> Obj { object.get_attr(name.attribute_name()?)? }
    fn PyObject_GetAttrString(object: Obj, name: Name) -> Obj { object.get_attr(&name.0)? }
    fn PyObject_SetAttr(object: P, name: Obj, value: Option<Obj>) { assign(object, name.attribute_name()?, value)? }
    fn PyObject_SetAttrString(object: P, name: Name, value: Option<Obj>) { assign(object, &name.0.interned(), value)? }
    fn PyObject_DelAttr(object: Obj, name: Obj) { object.del_attr(name.attribute_name()?)? }
    fn PyObject_DelAttrString(object: Obj, name: Name) { object.del_attr(&name.0)? }
    fn PyObject_HasAttrWithError(object: Obj, name: Obj) -> bool { object.has_attr(name.attribute_name()?)? }
    fn PyObject_HasAttrStringWithError(object: Obj, name: Name) -> bool { object.has_attr(&name.0)? }
    fn PyObject_HasAttr(object: Obj, name: Ref<Str>) -> bool { ignoring_errors(object.has_attr(&name), "PyObject_HasAttr") }
    fn PyObject_GenericGetAttr(object: Obj, name: Obj) -> Obj { object.generic_get_attr(name.attribute_name()?)? }

    fn PyObject_HasAttrString(object: Obj, name: Name) -> bool {
        ignoring_errors(object.has_attr(&name.0), "PyObject_HasAttrString")
    }

    fn PyObject_GetOptionalAttr(object: Obj, name: Obj, result: *mut P) -> bool {
        store_found(result, name.attribute_name().and_then(|name| object.find_attr(name)))?
    }

    fn PyObject_GetOptionalAttrString(object: Obj, name: Name, result: *mut P) -> bool {
        store_found(result, object.find_attr(&name.0))?
    }

    fn PyObject_GenericSetAttr(object: Obj, name: Obj, value: Option<Obj>) {
        let name = name.attribute_name()?;
        match object.cast::<Type>() {
            Some(class) => {
                let directly = || class.set_attribute(name, value.clone()).map(drop);
                object.set_through_descriptor(name, value.as_ref()).unwrap_or_else(directly)?
            }
            None => object.generic_set_attr(name, value.as_ref())?,
        }
    }

    fn PyObject_GenericGetDict(object: Obj, _context: P) -> Ref<Dict> {
        let dict = object.cast::<Type>().map(|class| class.dict().clone()).or_else(|| object.instance_dict());
        dict.ok_or_else(|| error!(AttributeError, "This object has no __dict__"))?
    }

    fn PyObject_GenericSetDict(object: Obj, value: Option<Obj>, _context: P) {
        let not_dict = |other: Obj| type_error!("__dict__ must be set to a dictionary, not a '{}'", other.class().name());
        let dict = value.ok_or_else(|| type_error!("cannot delete __dict__"))?.downcast::<Dict>().map_err(not_dict)?;
        match Attributes::of_object(&object) {
            Some(attributes) => attributes.set_dict(Some(dict)),
            None => object.c_dict().ok_or_else(|| error!(AttributeError, "This object has no __dict__"))?.set(Some(dict)),
        }
    }

    fn _PyObject_GetDictPtr(object: Obj) -> *const P {
        match Attributes::of_object(&object) {
            // The attributes start with their dict.
            Some(attributes) => std::ptr::from_ref((attributes.move_to_dict(), attributes).1).cast(),
            None => object.c_dict().map_or(null(), |field| std::ptr::from_ref(field).cast()),
        }
    }

    fn PyObject_Size(object: Obj) -> usize { object.length()? }
    fn PyObject_Length(object: Obj) -> usize { object.length()? }
    fn PyObject_LengthHint(object: Obj, default: usize) -> usize { object.length_hint(default)? }
    fn PyObject_GetItem(object: Obj, key: Obj) -> Obj { object.get_item(&key)? }
    fn PyObject_SetItem(object: Obj, key: Obj, value: Obj) { object.set_item(&key, &value)? }
    fn PyObject_DelItem(object: Obj, key: Obj) { object.del_item(&key)? }
    fn PyObject_DelItemString(object: Obj, key: Name) { object.del_item(key.0.as_obj())? }

    fn PyMapping_Check(object: P) -> bool { class_of(object).slot(crate::classes::slots::MAPPING_ITEM) != 0 }
    fn PyMapping_Size(mapping: Obj) -> usize { mapping.length()? }
    fn PyMapping_Length(mapping: Obj) -> usize { mapping.length()? }
    fn PyMapping_Keys(mapping: Obj) -> Ref<List> { as_list(&mapping, name!("keys"))? }
    fn PyMapping_Values(mapping: Obj) -> Ref<List> { as_list(&mapping, name!("values"))? }
    fn PyMapping_Items(mapping: Obj) -> Ref<List> { as_list(&mapping, name!("items"))? }
    fn PyMapping_GetItemString(mapping: Obj, key: Name) -> Obj { mapping.get_item(key.0.as_obj())? }
    fn PyMapping_SetItemString(mapping: Obj, key: Name, value: Obj) { mapping.set_item(key.0.as_obj(), &value)? }
    fn PyMapping_GetOptionalItem(mapping: Obj, key: Obj, result: *mut P) -> bool { store_found(result, mapping.find_item(&key))? }
    fn PyMapping_HasKeyWithError(mapping: Obj, key: Obj) -> bool { mapping.find_item(&key)?.is_some() }
    fn PyMapping_HasKeyStringWithError(mapping: Obj, key: Name) -> bool { mapping.find_item(key.0.as_obj())?.is_some() }

    fn PyMapping_GetOptionalItemString(mapping: Obj, key: Name, result: *mut P) -> bool {
        store_found(result, mapping.find_item(key.0.as_obj()))?
    }

    fn PyMapping_HasKey(mapping: Obj, key: Obj) -> bool {
        ignoring_errors(mapping.find_item(&key).map(|item| item.is_some()), "PyMapping_HasKey")
    }

    fn PyMapping_HasKeyString(mapping: Obj, key: Name) -> bool {
        ignoring_errors(mapping.find_item(key.0.as_obj()).map(|item| item.is_some()), "PyMapping_HasKeyString")
    }

    fn PyObject_GetIter(object: Obj) -> Obj { object.get_iter()? }
    fn PyObject_GetAIter(object: Obj) -> Obj { call_builtin(name!("aiter"), &[object])? }
    fn PyObject_SelfIter(object: P) -> P { Py_NewRef(object) }
    fn PyIter_Check(object: Obj) -> bool { object.is_iterator() }
    fn PyAIter_Check(object: Obj) -> bool { object.class().slots().has(Slot::ANext) }
    fn PyIter_Next(iterator: Obj) -> Option<Obj> { iterator.next()? }
    fn PyIter_NextItem(iterator: Obj, item: *mut P) -> bool { store_found(item, iterator.next())? }
    fn PyCallIter_New(callable: Obj, sentinel: Obj) -> Obj { call_builtin(name!("iter"), &[callable, sentinel])? }

    fn PySeqIter_New(sequence: Obj) -> Obj {
        Ref::new(SequenceIterator { index: Default::default(), sequence: Field::new(Some(sequence)) }).into()
    }

    fn PyIter_Send(iterator: Obj, value: Obj, result: *mut P) -> bool {
        result.write(null_mut());
        let step = krait_vm::send_to(&iterator, &value)?;
        let (Step::Yielded(value) | Step::Returned(value)) = &step;
        result.write(give(value));
        matches!(step, Step::Yielded(_))
    }

    fn PyMethod_New(function: Obj, receiver: Obj) -> Obj { BoundMethod::new(function, receiver).into() }
    fn PyMethod_Function(method: Ref<BoundMethod>) -> P { method.function.word().pointer() }
    fn PyMethod_Self(method: Ref<BoundMethod>) -> P { method.receiver.word().pointer() }
    fn PyClassMethod_New(function: Obj) -> Obj { Ref::new(ClassMethod { function: Field::new(function) }).into() }
    fn PyStaticMethod_New(function: Obj) -> Obj { Ref::new(StaticMethod { function: Field::new(function) }).into() }
    fn Py_GenericAlias(origin: Obj, parameters: Obj) -> Obj { call_in("types", name!("GenericAlias"), &[origin, parameters])? }

    fn PyWeakref_GetRef(link: P, result: *mut P) -> bool { store_found(result, referent(link))? }
    fn PyWeakref_GetObject(link: P) -> P { lend(&referent(link)?.unwrap_or_default()).0 }

    fn PyWeakref_NewRef(object: Obj, callback: Option<Obj>) -> Obj {
        call_in("_weakref", name!("ref"), &[object, callback.into_obj()])?
    }

    fn PyWeakref_NewProxy(object: Obj, callback: Option<Obj>) -> Obj {
        call_in("_weakref", name!("proxy"), &[object, callback.into_obj()])?
    }

    fn PyWeakref_IsDead(link: P) -> bool { referent(link)?.is_none() }
    fn _PyObject_GetAttrId(object: P, name: *const Identifier) -> P { PyObject_GetAttrString(object, (*name).text) }
    fn _Py_SetImmortal(object: P) { crate::classes::instances::untrack(object); make_immortal(object) }
    fn PyUnstable_EnableTryIncRef(_object: P) {}
    fn PyUnstable_TryIncRef(object: P) -> bool { Py_REFCNT(object.cast()) != 0 && !Py_NewRef(object).is_null() }
    fn PyDescr_IsData(descriptor: Obj) -> bool { descriptor.class().slots().has(Slot::Set) }
}
