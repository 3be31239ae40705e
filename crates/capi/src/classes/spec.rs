//! Classes made from a specification, and the questions that C code asks of any class.

use std::ffi::CString;

use super::instances::{self, PyType_GenericAlloc};
use super::ready;
use super::slots::{Place, awaiting, buffer, field, mapping, number, sequence};
use crate::api::modules::ModuleSpec;
use crate::prelude::*;

#[repr(C)]
pub struct Spec {
    name: Chars,
    basic_size: c_int,
    item_size: c_int,
    flags: u32,
    slots: *const NumberedSlot,
}

const BASE: c_int = 48;
const BASES: c_int = 49;
const DOC: c_int = 56;
const TOKEN: c_int = 83;
const RELATIVE_OFFSET: c_int = 8;

/// The places of the slots that `typeslots.h` numbers from 1.
#[rustfmt::skip]
const PLACES: [Place; 82] = [
    buffer(0), buffer(1), mapping(2), mapping(0), mapping(1), number(8), number(0), number(13), number(9), number(4),
    number(18), number(29), number(33), number(19), number(26), number(31), number(24), number(21), number(28),
    number(23), number(22), number(25), number(20), number(32), number(27), number(16), number(10), number(11),
    number(2), number(6), number(15), number(7), number(5), number(3), number(12), number(1), number(30), number(14),
    sequence(5), sequence(1), sequence(7), sequence(8), sequence(9), sequence(3), sequence(0), sequence(2),
    field!(alloc), field!(base), field!(bases), field!(call), field!(clear), field!(dealloc), field!(del), field!(get),
    field!(set), field!(doc), field!(getattr), field!(getattro), field!(hash), field!(init), field!(is_gc),
    field!(iter), field!(next), field!(methods), field!(new), field!(repr), field!(compare), field!(setattr),
    field!(setattro), field!(str), field!(traverse), field!(members), field!(getsets), field!(free), number(34),
    number(35), awaiting(0), awaiting(1), awaiting(2), field!(finalize), awaiting(3), field!(vectorcall),
];

fn place_of(number: c_int) -> PyResult<Place> {
    PLACES.get((number as usize).wrapping_sub(1)).copied().ok_or_else(|| error!(RuntimeError, "invalid slot offset"))
}

unsafe fn kept(text: Chars) -> Chars {
    if text.is_null() { text } else { CString::from(CStr::from_ptr(text)).into_raw() }
}

/// Where the fields start that a class with a negative size adds to its base's.
fn own_data_offset(base: &Type) -> usize {
    base.basic_size().next_multiple_of(16)
}

/// Copies the members, of which three special ones are offsets for the class itself.
unsafe fn adopt_members(c: &mut CType, base: &Type) {
    let mut members = Vec::new();
    for mut member in named(c.members).copied() {
        if member.flags & RELATIVE_OFFSET != 0 {
            member.offset += own_data_offset(base) as isize;
            member.flags &= !RELATIVE_OFFSET;
        }
        match c_bytes(member.name) {
            b"__dictoffset__" => c.dict_offset = member.offset,
            b"__weaklistoffset__" => c.weak_list_offset = member.offset,
            b"__vectorcalloffset__" => c.vectorcall_offset = member.offset,
            _ => members.push(member),
        }
    }
    members.push(std::mem::zeroed());
    c.members = members.leak().as_ptr();
}

unsafe fn from_spec(metaclass: Option<Ref<Type>>, module: Option<Obj>, spec: &Spec, bases: P) -> PyResult<Obj> {
    let slots = || entries::<_, c_int>(spec.slots);
    let given = |number| slots().find(|slot| slot.number == number).map(|slot| slot.value as P);
    let bases = [Some(bases), given(BASES), given(BASE)].into_iter().flatten().find(|bases| !bases.is_null());
    let bases = bases.map_or_else(|| Object::class().to_obj(), |bases| own(bases));
    let bases = bases.downcast::<Tuple>().unwrap_or_else(|single| Tuple::new([single]));
    let base = Type::best_base(&bases)?;
    let metaclass = metaclass.as_deref().unwrap_or(Type::class()).winning_metaclass(&bases)?;
    let object = PyType_GenericAlloc(c_type(metaclass).pointer(), 0);
    let heap = &mut *present(object)?.cast::<CHeapType>();
    heap.link_tables();
    let c = &mut *object.cast::<CType>();
    (c.name, c.flags) = (kept(spec.name), u64::from(spec.flags) | flags::HEAP_TYPE);
    c.item_size = spec.item_size as isize;
    c.basic_size = match spec.basic_size as isize {
        size @ 0.. => size,
        added => (own_data_offset(base) + added.unsigned_abs().next_multiple_of(16)) as isize,
    };
    for slot in slots() {
        match slot.number {
            BASE | BASES => {}
            DOC => c.doc = kept(slot.value as Chars),
            TOKEN => heap.token = if slot.value == 0 { std::ptr::from_ref(spec) as _ } else { slot.value as _ },
            number => c.set_slot(place_of(number)?, slot.value),
        }
    }
    adopt_members(c, base);
    if c.dealloc == 0 {
        c.dealloc = instances::free_subclass_part as *const () as Function;
    }
    let dotted = c_text(c.name);
    let (module_name, name) = dotted.rsplit_once('.').map_or((None, &*dotted), |(module, name)| (Some(module), name));
    (heap.name, heap.qualname, heap.module) = (give(name), give(name), module.into_c());
    (c.base, c.bases) = (c_type(base), give(&bases));
    ready(c)?;
    if let Some(module_name) = module_name {
        c.class().dict().set_default(name!("__module__").as_obj(), module_name.into_obj())?;
    }
    Ok(Obj::from_pointer(object))
}

/// The first class in the MRO that is on the heap and passes a test.
fn find_heap_class(class: &Type, wanted: impl Fn(&CHeapType) -> bool) -> Option<&'static CHeapType> {
    let mro = class.mro()?;
    let classes = mro.iter().filter_map(Obj::cast::<Type>).filter_map(|class| c_type(class).heap_part());
    classes.map(|heap| &*heap).find(|heap| wanted(heap))
}

fn module_of(class: &Type) -> PyResult<P> {
    let module = c_type(class).heap_part().map(|heap| heap.module).filter(|module| !module.is_null());
    module.ok_or_else(|| type_error!("PyType_GetModule: Type '{}' has no associated module", class.name()))
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn PyType_IsSubtype(class: *mut CType, base: *mut CType) -> c_int {
    (class == base || ((*class).has(flags::READY) && (*class).class().is_subclass((*base).class()))).into()
}

api! {
    fn PyType_FromMetaclass(metaclass: Option<Ref<Type>>, module: Option<Obj>, spec: *const Spec, bases: P) -> Obj {
        from_spec(metaclass, module, &*spec, bases)?
    }

    fn PyType_FromModuleAndSpec(module: Option<Obj>, spec: *const Spec, bases: P) -> Obj {
        from_spec(None, module, &*spec, bases)?
    }

    fn PyType_FromSpecWithBases(spec: *const Spec, bases: P) -> Obj { from_spec(None, None, &*spec, bases)? }
    fn PyType_FromSpec(spec: *const Spec) -> Obj { from_spec(None, None, &*spec, null_mut())? }
    fn PyType_GetFlags(class: *mut CType) -> u64 { (*class).flags & u64::from(u32::MAX) }
    fn PyType_GetDict(class: Ref<Type>) -> Ref<Dict> { class.dict().clone() }
    fn PyType_GetName(class: Ref<Type>) -> Ref<Str> { class.short_name() }
    fn PyType_GetQualName(class: Ref<Type>) -> Ref<Str> { class.qualname() }
    fn PyType_GetFullyQualifiedName(class: Ref<Type>) -> Obj { class.full_name().into_obj() }
    fn PyType_GetModuleName(class: Ref<Type>) -> Obj { class.module().ok_or_else(|| exc::AttributeError.with("__module__"))? }
    fn PyType_GetModule(class: Ref<Type>) -> P { module_of(&class)? }
    fn PyType_GetModuleState(class: Ref<Type>) -> *mut () { Ref::<Module>::from_c(module_of(&class)?)?.c_state.get() }
    fn PyType_Freeze(class: Ref<Type>) { class.set_flag(flags::IMMUTABLE, true) }
    fn PyType_ClearCache() { Type::clear_lookup_cache() }

    fn PyType_Modified(class: *mut CType) {
        if (*class).has(flags::READY) {
            (*class).class().modified();
        }
    }

    fn PyType_GetSlot(class: Ref<Type>, number: c_int) -> *const c_void {
        match number {
            TOKEN => c_type(&class).heap_part().map_or(null(), |heap| heap.token.cast_const()),
            _ => c_type(&class).slot(place_of(number)?) as _,
        }
    }

    fn PyType_GetModuleByDef(class: Ref<Type>, definition: *mut ModuleSpec) -> P {
        let defines = |module: Ref<Module>| module.c_definition.get() == definition.cast();
        let found = find_heap_class(&class, |heap| !heap.module.is_null() && Ref::from_c(heap.module).is_ok_and(defines));
        let missing = || type_error!("PyType_GetModuleByDef: No superclass of '{}' has the given module", class.name());
        found.ok_or_else(missing)?.module
    }

    fn PyType_GetBaseByToken(class: Ref<Type>, token: *mut c_void, result: *mut P) -> bool {
        let found = find_heap_class(&class, |heap| heap.token == token);
        store_found(result, Ok(found.map(|heap| heap.class.class().to_obj())))?
    }

    fn PyObject_GetTypeData(object: P, class: Ref<Type>) -> P {
        object.byte_add(class.base().map_or(0, own_data_offset))
    }

    fn PyType_GetTypeDataSize(class: Ref<Type>) -> usize {
        class.basic_size().saturating_sub(class.base().map_or(0, own_data_offset))
    }

    fn _PyType_Lookup(class: Ref<Type>, name: Ref<Str>) -> P {
        match class.lookup(&name) {
            None => null_mut(),
            Some(found) if lend(&found).1.is_none() => found.word().pointer(),
            Some(_) => {
                let (owner, _) = super::view::find_owner(&class, &name).ok_or_else(bad_call)?;
                owner.modified();
                crate::api::dicts::borrowed_value(owner.dict(), name.as_obj())?
            }
        }
    }

    fn _PyType_LookupRef(class: Ref<Type>, name: Ref<Str>) -> Option<Obj> { class.lookup(&name) }
    fn PyType_SUPPORTS_WEAKREFS(class: Ref<Type>) -> bool { class.has(flags::WEAKREFABLE) }
    fn PyObject_GetItemData(object: P) -> P { object.byte_offset(class_of(object).basic_size) }
}
