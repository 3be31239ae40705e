//! Fills in the C fields of builtin and Python classes, and keeps them in step with the runtime's.
//!
//! Invariant: once an extension is loaded, every class that is ready has its C fields.

use std::ffi::CString;

use super::descriptors::{self, CMethod, CSlotWrapper};
use super::functions::is_constructor;
use super::inbound::Dispatch;
use super::instances::{self, PyObject_GC_Del, PyType_GenericAlloc};
use super::members::REQUIRED_OBJECT;
use super::slots::{self, ENTRIES, Entry, GET_BUFFER, Kind, Place, RELEASE_BUFFER, field};
use crate::api::objects::{PyObject_GenericGetAttr, PyObject_GenericSetAttr, PyObject_HashNotImplemented};
use crate::api::{buffers, memory};
use crate::prelude::*;

pub const GENERIC_GET: *const () = PyObject_GenericGetAttr as _;
pub const GENERIC_SET: *const () = PyObject_GenericSetAttr as _;
pub const UNHASHABLE: *const () = PyObject_HashNotImplemented as _;

/// The first class in the MRO that has an attribute, and the attribute. It leaves the caches alone.
pub fn find_owner(class: &Type, name: &Ref<Str>) -> Option<(Ref<Type>, Obj)> {
    let mro = class.mro()?;
    mro.iter().filter_map(Obj::cast::<Type>).find_map(|class| Some((class.clone(), class.dict().get_name(name)?)))
}

fn builtin_slot(class: &Type, entry: &Entry) -> Function {
    let (slots, plain) = (class.slots(), Object::class().slots());
    let is_sequence = slots.has(Slot::Len) && !class.has(flags::MAPPING);
    let applies = match (entry.kind, entry.at) {
        (Kind::GetNamed | Kind::StoreNamed, _) => false,
        (Kind::Item | Kind::StoreItem, _) | (_, slots::SEQUENCE_LENGTH) => is_sequence,
        (_, slots::MAPPING_LENGTH) => slots.has(Slot::GetItem),
        _ => true,
    };
    if !applies || !entry.slots.iter().any(|&(slot, _)| slots.has(slot)) {
        return if entry.kind == Kind::Hash { UNHASHABLE as Function } else { 0 };
    }
    match entry.slots[0].0 {
        Slot::GetAttribute if slots.has(Slot::GetAttr) => entry.trampoline(Dispatch::Builtin),
        _ if !entry.slots.iter().all(|&(slot, _)| slots.same(plain, slot)) => entry.trampoline(Dispatch::Builtin),
        Slot::GetAttribute => GENERIC_GET as Function,
        Slot::SetAttr => GENERIC_SET as Function,
        _ => entry.trampoline(Dispatch::Object),
    }
}

fn fill_builtin(class: &Type) {
    let c = c_type(class);
    c.name = CString::new(class.name()).unwrap_or_default().into_raw();
    c.bases = class.bases().into_obj().into_word().pointer();
    c.item_size = match class.flags() & flags::FAMILIES {
        flags::INT => 4,
        flags::TUPLE => 8,
        flags::BYTES => 1,
        flags::TYPE => size_of::<MemberDef>() as isize,
        _ => 0,
    };
    c.dealloc = instances::free_builtin_part as *const () as Function;
    c.alloc = PyType_GenericAlloc as *const () as Function;
    c.free = memory::PyObject_Free as *const () as Function;
    if class.has(flags::COLLECTABLE) {
        c.free = PyObject_GC_Del as *const () as Function;
        (c.traverse, c.clear) = (instances::LEAVE_TO_RUNTIME as Function, instances::LEAVE_TO_RUNTIME as Function);
    }
    c.dict_offset = -isize::from(class.has(flags::HAS_DICT));
    ENTRIES.iter().for_each(|entry| c.set_slot(entry.at, builtin_slot(class, entry)));
    // C code reads `tp_dict` without asking, so it cannot wait for the first lookup.
    class.dict();
    if class.is_exactly::<Bytes>() {
        c.set_slot(GET_BUFFER, buffers::export_bytes as *const () as Function);
    } else if find_owner(class, name!("__buffer__")).is_some() {
        c.set_slot(GET_BUFFER, buffers::export as *const () as Function);
        c.set_slot(RELEASE_BUFFER, buffers::end_export as *const () as Function);
    }
}

/// The C slot behind a special method: that of the class it comes from, or `None` if it is written in Python.
fn inherited_slot(class: &Type, owner: &Type, attribute: &Obj, at: Place) -> Option<Function> {
    if let Some(function) = attribute.exact::<CSlotWrapper>().and_then(|wrapper| wrapper.function_for(class, at)) {
        return Some(function);
    }
    let is_wrapper = attribute.is_a::<CSlotWrapper>() || attribute.is_a::<CMethod>() || is_constructor(attribute);
    (owner.is_builtin() || (owner.is_from_c() && (is_wrapper || !owner.is(class)))).then(|| c_type(owner).slot(at))
}

fn derived_slot(class: &Type, entry: &Entry) -> Function {
    let in_python = match entry.kind {
        Kind::GetNamed | Kind::StoreNamed | Kind::Concat | Kind::Repeat => 0,
        _ => entry.trampoline(Dispatch::Own),
    };
    let fallback = (entry.kind == Kind::GetAttribute).then(|| name!("__getattr__"));
    let names = entry.names().map(|(name, _)| name).chain(fallback);
    let mut functions = names.filter_map(|name| find_owner(class, name)).map(|(owner, attribute)| {
        match entry.kind == Kind::Hash && attribute.is_none() {
            true => UNHASHABLE as Function,
            false => inherited_slot(class, &owner, &attribute, entry.at).unwrap_or(in_python),
        }
    });
    let first = functions.next().unwrap_or(0);
    if functions.all(|other| other == first) { first } else { in_python }
}

fn derive_buffer(class: &Type) {
    let Some((owner, attribute)) = find_owner(class, name!("__buffer__")) else { return };
    for (at, in_python) in [(GET_BUFFER, buffers::export as *const ()), (RELEASE_BUFFER, buffers::end_export as _)] {
        c_type(class).set_slot(at, inherited_slot(class, &owner, &attribute, at).unwrap_or(in_python as Function));
    }
}

/// The names are borrowed from the class's state.
fn refresh_names(class: &Type) {
    let Some(heap) = c_type(class).heap_part() else { return };
    (heap.name, heap.qualname) = (address(&class.short_name()), address(&class.qualname()));
    heap.class.name = class.short_name().as_str().map_or(c"?".as_ptr(), |name| name.as_ptr().cast());
}

/// Lists a class's `__slots__` for its C metaclass, whose code reads those fields. So they must hold exposed values.
fn share_members(class: &Type) {
    let (c, names) = (c_type(class), class.member_names());
    let table = c.pointer().wrapping_byte_add(class.as_obj().class().basic_size()).cast::<MemberDef>();
    (c.head.size, c.members) = (names.len() as isize, table);
    for (index, name) in names.iter().map(|name| Str::intern(name)).enumerate() {
        let offset = (class.basic_size() - 8 * (names.len() - index)) as isize;
        let text = name.as_str().map_or(c"?".as_ptr(), |text| text.as_ptr().cast());
        // SAFETY: the class ends in room for its members. The descriptor keeps the class and the name alive.
        let member = unsafe {
            table.add(index).write(MemberDef { name: text, kind: REQUIRED_OBJECT, offset, flags: 0, doc: null() });
            &*table.add(index)
        };
        drop(class.dict().set(name.to_obj(), descriptors::member(class, member)));
    }
    class.modified();
}

fn fill_python(class: &Type) {
    let (c, base) = (c_type(class), class.base().unwrap_or(Object::class()));
    let (Some(heap), base) = (c.heap_part(), &*c_type(base)) else { return };
    if c.name.is_null() {
        let start = heap.as_async.as_mut_ptr().cast::<u8>();
        // SAFETY: these are the fields that a class on the heap adds, which nothing has used yet.
        unsafe { start.write_bytes(0, size_of::<CHeapType>() - size_of::<CType>()) };
        heap.link_tables();
        if class.has(flags::FOREIGN) && class.as_obj().class().has(flags::FOREIGN) {
            share_members(class);
        }
    }
    refresh_names(class);
    c.dealloc = instances::free_subclass_part as *const () as Function;
    (c.alloc, c.free) = (PyType_GenericAlloc as *const () as Function, PyObject_GC_Del as *const () as Function);
    let or_idle = |function| if function == 0 { instances::LEAVE_TO_RUNTIME as Function } else { function };
    (c.traverse, c.clear) = (or_idle(base.traverse), or_idle(base.clear));
    (c.item_size, c.weak_list_offset, c.vectorcall_offset) =
        (base.item_size, base.weak_list_offset, base.vectorcall_offset);
    c.dict_offset = if class.has(flags::HAS_DICT) { -1 } else { base.dict_offset };
    if class.bases().len() == 1 {
        let special =
            |key: &Ref<Str>| key.as_ascii().is_some_and(|key| key.starts_with("__") && Slot::named(key).is_some());
        let own: Vec<_> = class.dict().entries().filter_map(|(key, _)| key.downcast().ok().filter(special)).collect();
        for entry in ENTRIES {
            let is_own = own.iter().any(|name| entry.concerns(name));
            c.set_slot(entry.at, if is_own { derived_slot(class, entry) } else { base.slot(entry.at) });
        }
    } else {
        ENTRIES.iter().for_each(|entry| c.set_slot(entry.at, derived_slot(class, entry)));
        // Whichever C class comes first in the MRO, instances are made by the one whose layout they have.
        let inherits_c_new = find_owner(class, name!("__new__")).is_some_and(|(owner, _)| owner.is_from_c());
        if let Some(defining) = class.c_base().filter(|_| inherits_c_new) {
            c.new = c_type(defining).new;
            class.slots().inherit(defining.slots(), Slot::New);
        }
    }
    derive_buffer(class);
}

/// Fills those of a C class's runtime slots that an entry stands for, and that are still empty.
pub fn adopt_slot(class: &Type, entry: &Entry) {
    let (function, slots) = (c_type(class).slot(entry.at), class.slots());
    let is = |dispatch| function == entry.trampoline(dispatch);
    let is_generic =
        [(field!(getattro), GENERIC_GET), (field!(setattro), GENERIC_SET)].contains(&(entry.at, function as _));
    let fallback = (entry.kind == Kind::GetAttribute).then_some((Slot::GetAttr, None));
    for (slot, call) in entry.slots.iter().map(|&(slot, call)| (slot, Some(call))).chain(fallback) {
        match () {
            () if function == 0 || function == UNHASHABLE as Function || slots.has(slot) => {}
            () if is(Dispatch::Own) => class.refresh_slot(slot),
            () if is(Dispatch::Builtin) => slots.inherit(Dispatch::Builtin.slots(class), slot),
            () if is(Dispatch::Object) || is_generic => slots.inherit(Object::class().slots(), slot),
            () => slots.set(slot, call),
        }
    }
}

/// Answers the runtime's news of a class.
pub fn class_changed(class: &Type, name: Option<&Ref<Str>>) {
    let Some(name) = name else {
        return match () {
            () if class.is_builtin() => fill_builtin(class),
            () if class.is_from_c() => {}
            () => fill_python(class),
        };
    };
    if name.eq_str("__name__") || name.eq_str("__qualname__") {
        return refresh_names(class);
    }
    let concerned = || ENTRIES.iter().filter(|entry| entry.concerns(name));
    concerned().for_each(|entry| c_type(class).set_slot(entry.at, derived_slot(class, entry)));
    // A runtime slot that went on calling one of these C slots might now call itself.
    let called = || concerned().filter(|entry| !matches!(entry.kind, Kind::Concat | Kind::Repeat));
    let slots = called().flat_map(|entry| entry.slots).map(|&(slot, _)| slot);
    if class.is_from_c() {
        slots.for_each(|slot| class.slots().set(slot, None));
        called().for_each(|entry| adopt_slot(class, entry));
    } else if class.has(flags::FOREIGN) {
        slots.for_each(|slot| class.refresh_slot(slot));
    }
}

/// The `__new__` of the nearest builtin class.
pub fn builtin_constructor(class: &Type) -> PyResult<krait_object::native::NativeFn> {
    Dispatch::Builtin.slots(class).new().ok_or_else(bad_call)
}
