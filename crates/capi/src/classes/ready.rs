//! `PyType_Ready`: makes a class of a type object that C code has filled in.
//!
//! Invariant: such a class is never freed, and its `tp_base` is the base whose builtin payload its instances have.

use krait_object::class::PayloadOps;
use krait_object::types::StaticMethod;

use super::descriptors::{self, CBufferMethod};
use super::functions::{self, CFunction, method_flags};
use super::instances::{self, PyObject_GC_Del};
use super::slots::{ENTRIES, GET_BUFFER, Kind, Place, RELEASE_BUFFER, awaiting, field};
use super::view::{self, GENERIC_GET, GENERIC_SET, UNHASHABLE};
use crate::api::memory::PyObject_Free;
use crate::prelude::*;

pub unsafe fn ready(class: *mut CType) -> PyResult<()> {
    let c = &mut *present(class)?;
    if c.has(flags::READY) {
        return Ok(());
    }
    if c.name.is_null() {
        return Err(error!(SystemError, "Type does not define the tp_name field."));
    }
    // Cython marks a static class as on the heap while it is made ready.
    if c.has(flags::HEAP_TYPE) && c.head.head.immortal == 0 {
        c.head.head.count += 1;
    } else {
        c.flags = c.flags & !flags::HEAP_TYPE | flags::IMMUTABLE;
        make_immortal(c.pointer());
    }
    let declared = settle_bases(c)?;
    let base = &*c.base;
    inherit_layout(c, base);
    c.namespace()?;
    let payload = PayloadOps { trace: instances::trace, clear: instances::clear, ..base.class().state().payload };
    Type::adopt(c.pointer(), &c_text(c.name), payload, instances::release)?;
    let class = c.class();
    if let Some(heap) = c.heap_part() {
        for (name, field) in [(heap.name, &class.state().name), (heap.qualname, &class.state().qualname)] {
            field.set(Option::from_c(name)?.or(field.get()));
        }
    }
    describe(c)?;
    inherit_slots(c, declared);
    if c.hash == 0 || c.hash == UNHASHABLE as Function {
        c.hash = UNHASHABLE as Function;
        class.dict().set_default(name!("__hash__").as_obj(), none())?;
    }
    Slot::ALL.iter().for_each(|&slot| class.slots().set(slot, None));
    ENTRIES.iter().for_each(|entry| view::adopt_slot(class, entry));
    class.modified();
    Ok(())
}

/// Fills in the metaclass, the base and the bases, and returns the base that the class named.
unsafe fn settle_bases<'a>(c: &mut CType) -> PyResult<&'a CType> {
    if c.base.is_null() {
        c.base = c_type(Object::class());
    }
    ready(c.base)?;
    let declared = &*c.base;
    if c.head.head.class.is_null() {
        c.head.head.class = declared.head.head.class;
    }
    ready(c.head.head.class)?;
    if c.bases.is_null() {
        c.bases = give((declared.class(),));
    }
    for &base in crate::boundary::expose::pointers_in(c.bases) {
        let base = Ref::<Type>::from_c(base)?;
        if (*c.base).class().layout_owner().is(Object::class()) && !base.layout_owner().is(Object::class()) {
            c.base = c_type(&base);
        }
    }
    std::mem::forget((*c.base).class().to_ref());
    Ok(declared)
}

fn inherit_layout(c: &mut CType, base: &CType) {
    c.basic_size = (c.basic_size.max(base.basic_size) as usize).next_multiple_of(8) as isize;
    for (own, inherited) in [
        (&mut c.item_size, base.item_size),
        (&mut c.weak_list_offset, base.weak_list_offset),
        (&mut c.dict_offset, base.dict_offset),
    ] {
        *own = if *own == 0 { inherited } else { *own };
    }
    if c.traverse == 0 && c.clear == 0 && base.has(flags::COLLECTABLE) {
        (c.traverse, c.clear) = (base.traverse, base.clear);
    }
    let collection = if c.has(flags::SEQUENCE | flags::MAPPING) { flags::SEQUENCE | flags::MAPPING } else { 0 };
    c.flags |= base.flags & flags::INHERITED & !collection | flags::FOREIGN;
    c.flags |= if c.item_size != 0 { flags::HAS_TAIL } else { 0 }
        | if c.weak_list_offset > 0 { flags::WEAKREFABLE } else { 0 };
    if c.has(flags::HAS_DICT) {
        c.flags |= flags::COLLECTABLE;
        c.dict_offset = if c.dict_offset > 0 { c.dict_offset } else { -1 };
    }
}

/// Puts the slots, methods, members and properties that the class itself defines in its dictionary.
unsafe fn describe(c: &mut CType) -> PyResult<()> {
    let (class, dict) = (c.class(), c.class().dict());
    let add = |name: &Ref<Str>, value: Obj| dict.set_default(name.as_obj(), value).map(drop);
    if c.has(c_flags::NO_INSTANCES) {
        c.new = 0;
    }
    for (entry, function) in
        ENTRIES.iter().map(|entry| (entry, c.slot(entry.at))).filter(|&(_, function)| function != 0)
    {
        for (name, position) in entry.names() {
            let wrapper = match function as *const () {
                _ if entry.kind == Kind::New => functions::constructor(class).into(),
                function if function == UNHASHABLE => none(),
                function if function == GENERIC_GET || function == GENERIC_SET => {
                    Object::class().lookup(name).into_obj()
                }
                _ => descriptors::slot_wrapper(class, name, entry, position),
            };
            add(name, wrapper)?;
        }
    }
    if c.slot(GET_BUFFER) != 0 {
        add(name!("__buffer__"), CBufferMethod::new(class))?;
    }
    for method in named(c.methods) {
        let value = match method.flags & (method_flags::CLASS | method_flags::STATIC) {
            method_flags::STATIC => {
                let function = CFunction::new(method, Some(class.to_obj()), None, None);
                Ref::new(StaticMethod { function: Field::new(function.into()) }).into()
            }
            method_flags::CLASS => descriptors::class_method(class, method),
            _ => descriptors::method(class, method),
        };
        let name = Str::intern(&c_text(method.name));
        if method.flags & method_flags::COEXIST != 0 { dict.set(name.into(), value)? } else { add(&name, value)? }
    }
    for member in named(c.members) {
        add(&Str::intern(&c_text(member.name)), descriptors::member(class, member))?;
    }
    for property in named(c.getsets) {
        add(&Str::intern(&c_text(property.name)), descriptors::property(class, property))?;
    }
    add(name!("__doc__"), functions::split_doc(c.name, c.doc).1.into_obj())
}

/// Fills the C slots that the class left empty from the classes in its MRO.
fn inherit_slots(c: &mut CType, declared: &CType) {
    let class = c.class();
    let decides_equality =
        [name!("__eq__"), name!("__hash__")].iter().any(|name| class.dict().get_name(name).is_some());
    let pairs =
        [[field!(getattr), field!(getattro)], [field!(setattr), field!(setattro)], [field!(hash), field!(compare)]];
    let others = [field!(dealloc), field!(alloc), field!(free), field!(is_gc), GET_BUFFER, RELEASE_BUFFER, awaiting(3)];
    let is_single = |at: &Place| *at != field!(new) && !pairs.as_flattened().contains(at);
    let mro = class.mro().unwrap_or_else(Tuple::empty);
    for base in mro.iter().skip(1).filter_map(Obj::cast::<Type>).map(|base| &*c_type(base)) {
        for pair in pairs.iter().filter(|pair| !(pair[0] == field!(hash) && decides_equality)) {
            if pair.iter().all(|&at| c.slot(at) == 0) {
                pair.iter().for_each(|&at| c.set_slot(at, base.slot(at)));
            }
        }
        if c.vectorcall_offset == 0 {
            c.vectorcall_offset = base.vectorcall_offset;
        }
        c.flags |= if c.call == 0 { base.flags & c_flags::VECTORCALL } else { 0 };
        c.flags |= if c.get == 0 && c.has(flags::IMMUTABLE) { base.flags & flags::METHOD_DESCRIPTOR } else { 0 };
        for at in ENTRIES.iter().map(|entry| entry.at).filter(is_single).chain(others) {
            // What a base has merely inherited must not hide what a later base defines.
            // SAFETY: a base is null or a class, and lives as long as its subclass.
            let defines = unsafe { base.base.as_ref() }.is_none_or(|above| above.slot(at) != base.slot(at));
            if defines && c.slot(at) == 0 && c.place(at).is_some() {
                c.set_slot(at, base.slot(at));
            }
        }
    }
    for table in [field!(as_async), field!(as_number), field!(as_sequence), field!(as_mapping), field!(as_buffer)] {
        if c.slot(table) == 0 {
            c.set_slot(table, declared.slot(table));
        }
    }
    let extends_object = declared.class().is(Object::class());
    if c.new == 0 && !c.has(c_flags::NO_INSTANCES) && (c.has(flags::HEAP_TYPE) || !extends_object) {
        c.new = declared.new;
    }
    if c.has(flags::COLLECTABLE) && c.free == PyObject_Free as *const () as Function {
        c.free = PyObject_GC_Del as *const () as Function;
    }
}

api! {
    fn PyType_Ready(class: *mut CType) {
        ready(class)?
    }
}
