//! Allocates, traces and frees the instances of classes that C code defined, and of their subclasses.
//!
//! Invariant: such an instance lies in a block of the C API's allocator, aligned to 16 bytes, after its prefix.
//! The runtime traces the class, the attributes, the members and any builtin payload; `tp_traverse` does the rest.

use krait_object::class::attributes::Attributes;
use krait_object::class::foreign::Destructor;
use krait_object::memory::cell::NoPython;
use krait_object::memory::trace::Visitor;
use krait_object::memory::{alloc, release, tracking, weak};
use krait_object::types::{ByteArray, FrozenSet, Set, SetTable};

use crate::api::memory::{PyObject_Calloc, PyObject_Free};
use crate::prelude::*;

/// How deep C destructors may nest.
const DEEPEST: u32 = 50;

extern "C" fn do_nothing() -> c_int {
    0
}

/// The `tp_traverse` and `tp_clear` of a class whose fields the runtime looks after.
pub const LEAVE_TO_RUNTIME: *const () = do_nothing as _;

fn prefix_size(class_flags: u64) -> usize {
    alloc::prefix_size(class_flags).next_multiple_of(16)
}

unsafe fn start(object: P, class: &mut CType) -> P {
    if class.has(flags::HEAP_TYPE) {
        class.head.head.count += 1;
    }
    object.cast::<CObject>().write(CObject { count: 1, immortal: 0, class });
    object
}

/// A zeroed, untracked instance, with `tail` bytes after its basic size.
unsafe fn allocate(class: &mut CType, tail: usize) -> PyResult<P> {
    if !class.has(flags::FOREIGN) {
        let object = alloc::start_instance(class.class(), tail)?;
        object.add(1).cast::<u8>().write_bytes(0, class.class().state().members_start + tail - size_of::<CObject>());
        untrack(object);
        return Ok(object);
    }
    // Cython gives a class its list of weak references only after making it ready.
    class.flags |= if class.weak_list_offset > 0 { flags::WEAKREFABLE } else { 0 };
    let prefix = prefix_size(class.flags);
    let block = PyObject_Calloc(1, tail.saturating_add(prefix + class.basic_size as usize));
    if block.is_null() {
        return Err(memory_error());
    }
    let object = start(block.byte_add(prefix).cast(), class);
    if class.has(flags::COLLECTABLE) {
        tracking::start_untracked(object);
    }
    if class.has(flags::HAS_DICT) {
        Attributes::start(object, null_mut(), 0);
    }
    Ok(object)
}

/// An untracked instance with room for some items, whose builtin payload is empty.
unsafe fn allocate_items(class: *mut CType, count: isize) -> PyResult<P> {
    unsafe fn empty<T: Payload>(object: P, make: fn() -> T) {
        if class_of(object).class().layout_owner().is_exactly::<T>() {
            object.add(1).cast::<T>().write(make());
        }
    }
    super::ready(class)?;
    let (class, count) = (&mut *class, usize::try_from(count).map_err(|_| bad_call())?);
    // The runtime frees its own instances by their exact size.
    let items = match class.flags & (flags::FOREIGN | flags::FAMILIES) {
        flags::TUPLE => count,
        flags::TYPE | flags::INT => 0,
        _ => count + 1,
    };
    let tail = items.saturating_mul(class.item_size as usize);
    let object = allocate(class, tail.min(isize::MAX as usize).next_multiple_of(8))?;
    if class.item_size != 0 {
        (*object.cast::<CVarObject>()).size = count as isize;
    }
    if class.class().layout_owner().basic_size() > size_of::<CObject>() {
        empty(object, List::default);
        empty(object, Dict::default);
        empty(object, Set::default);
        empty(object, ByteArray::default);
        empty(object, || FrozenSet::from(SetTable::default()));
        if class.has(flags::BYTES | flags::TUPLE) {
            object.byte_add(24).cast::<i64>().write(-1);
        }
        if class.has(flags::TUPLE) {
            (0..count).for_each(|index| object.byte_add(32).cast::<Obj>().add(index).write(none()));
        }
    }
    Ok(object)
}

/// Allocates for a builtin `__new__`.
pub unsafe fn allocate_for_runtime(class: &Type, tail: usize) -> PyResult<P> {
    let c = c_type(class);
    if c.alloc != PyType_GenericAlloc as *const () as Function {
        enter()?;
        let count = tail.div_ceil(c.item_size.max(1) as usize);
        let object = typed::<unsafe extern "C" fn(P, usize) -> P>(c.alloc)(c.pointer(), count);
        return if object.is_null() { Err(thread_state::failure()) } else { Ok(object) };
    }
    allocate(c, tail).inspect(|&object| track(object))
}

unsafe fn has_mark(object: P) -> bool {
    class_of(object).has(flags::COLLECTABLE) && (*object.cast::<CObject>()).immortal == 0
}

unsafe fn track(object: P) {
    if has_mark(object) && !tracking::is_tracked(&peek(object)) {
        tracking::track(object);
    }
}

pub unsafe fn untrack(object: P) {
    if has_mark(object) {
        tracking::untrack(object);
    }
}

unsafe fn clear_weak_references(object: P) {
    if class_of(object).has(flags::WEAKREFABLE) && tracking::may_have_weak_references(&peek(object)) {
        thread_state::current().sheltered(|| weak::referent_died(object));
    }
}

/// Calls a C destructor, which may run Python code and let other threads run.
pub unsafe fn destroy(object: P, destructor: Destructor) {
    release::outside_release(|| thread_state::current().sheltered(|| destructor(object)));
}

/// How the runtime frees an instance: through `tp_dealloc`, as soon as C code may run.
pub unsafe extern "C" fn release(object: P) {
    if NoPython::in_force() {
        return release::postpone(object);
    }
    let state = thread_state::current();
    let depth = state.depth.get();
    if depth > DEEPEST {
        untrack(object);
        return state.dying.borrow_mut().push(object);
    }
    state.depth.set(depth + 1);
    let mut next = Some(object);
    while let Some(object) = next {
        destroy(object, typed(class_of(object).dealloc));
        next = if depth == 0 { state.dying.borrow_mut().pop() } else { None };
    }
    state.depth.set(depth);
}

/// The `tp_dealloc` of a builtin class, which that of a C subclass ends by calling.
pub unsafe extern "C" fn free_builtin_part(object: P) {
    let class = class_of(object).class();
    if !class.has(flags::FOREIGN) {
        return class.dealloc()(object);
    }
    untrack(object);
    clear_weak_references(object);
    peek(object).members().iter().for_each(|member| member.set(None));
    if let Some(drop_payload) = class.state().payload.drop {
        drop_payload(object);
    }
    typed::<Destructor>(class_of(object).free)(object);
}

/// The `tp_dealloc` of a class on the heap that has none of its own.
pub unsafe extern "C" fn free_subclass_part(object: P) {
    if !class_of(object).has(flags::FOREIGN) {
        return class_of(object).class().dealloc()(object);
    }
    if PyObject_CallFinalizerFromDealloc(object) < 0 {
        return;
    }
    let (class, this) = (class_of(object), peek(object));
    let mut base = &*class;
    while base.dealloc == free_subclass_part as *const () as Function {
        base = &*base.base;
    }
    untrack(object);
    if base.weak_list_offset <= 0 {
        clear_weak_references(object);
    }
    let is_added = |member: &&Field<_>| std::ptr::from_ref(*member).addr() >= object.addr() + base.basic_size as usize;
    this.members().iter().filter(is_added).for_each(|member| member.set(None));
    if base.dict_offset == 0 {
        PyObject_ClearManagedDict(object);
        this.c_dict().into_iter().for_each(|dict| dict.set(None));
    }
    // The destructor of a base on the heap releases the class itself.
    let held = (class.has(flags::HEAP_TYPE) && !base.has(flags::HEAP_TYPE)).then(|| Obj::from_pointer(class.pointer()));
    typed::<Destructor>(base.dealloc)(object);
    drop(held);
}

struct Traversal<'a, 'b> {
    visit: &'a mut Visitor<'b>,
    /// The class, until `tp_traverse` has visited it: the runtime has done that already.
    counted: P,
}

unsafe extern "C" fn visit_one(child: P, traversal: *mut Traversal<'_, '_>) -> c_int {
    if child == (*traversal).counted {
        (*traversal).counted = null_mut();
    } else if !child.is_null() && !(*child.cast::<CObject>()).class.is_null() {
        ((*traversal).visit)(&peek(child));
    }
    0
}

pub unsafe fn trace(object: *const krait_object::value::Header, visit: &mut Visitor<'_>) {
    let class = class_of(object.cast_mut());
    (class.class().layout_owner().state().payload.trace)(object, visit);
    if class.traverse != 0 && class.has(flags::COLLECTABLE) {
        let mut traversal = Traversal { visit, counted: class.pointer() };
        let traverse = typed::<unsafe extern "C" fn(P, *const (), *mut c_void) -> c_int>(class.traverse);
        traverse(object.cast_mut(), visit_one as _, (&raw mut traversal).cast());
    }
}

pub unsafe fn clear(object: *const krait_object::value::Header) {
    let class = class_of(object.cast_mut());
    if class.clear != 0 {
        thread_state::current().sheltered(|| typed::<unsafe extern "C" fn(P) -> c_int>(class.clear)(object.cast_mut()));
    }
    (class.class().layout_owner().state().payload.clear)(object);
}

#[unsafe(no_mangle)]
pub unsafe extern "C" fn _Py_Dealloc(object: P) {
    thread_state::current().sheltered(|| release::destroy(object));
}

api! {
    fn PyType_GenericAlloc(class: P, count: isize) -> P {
        let object = allocate_items(class.cast(), count)?;
        // A class that C code makes is never freed, and is not whole until it is ready.
        if !class_of(object).has(flags::TYPE) {
            track(object);
        }
        object
    }

    fn PyType_GenericNew(class: *mut CType, _values: P, _keywords: P) -> P {
        typed::<unsafe extern "C" fn(*mut CType, isize) -> P>((*class).alloc)(class, 0)
    }

    fn _PyObject_New(class: *mut CType) -> P { allocate_items(class, 0)? }
    fn _PyObject_NewVar(class: *mut CType, count: isize) -> P { allocate_items(class, count)? }
    fn _PyObject_GC_New(class: *mut CType) -> P { allocate_items(class, 0)? }
    fn _PyObject_GC_NewVar(class: *mut CType, count: isize) -> P { allocate_items(class, count)? }
    fn PyObject_GC_Track(object: P) { track(object) }
    fn PyObject_GC_UnTrack(object: P) { untrack(object) }
    fn PyObject_GC_IsTracked(object: P) -> bool { tracking::is_tracked(&peek(object)) }
    fn PyObject_GC_IsFinalized(object: P) -> bool { tracking::is_finalized(&peek(object)) }
    fn PyObject_IS_GC(object: P) -> bool { has_mark(object) }
    fn PyObject_ClearWeakRefs(object: P) { clear_weak_references(object) }
    fn PyObject_VisitManagedDict(_object: P, _visit: Function, _context: *mut c_void) {}
    fn PyObject_ClearManagedDict(object: P) { Attributes::of_object(&peek(object)).into_iter().for_each(Attributes::clear) }
    fn _Py_NewReference(object: P) { (*object.cast::<CObject>()).count = 1 }

    fn PyObject_Init(object: P, class: *mut CType) -> P {
        if object.is_null() {
            return Err(memory_error());
        }
        super::ready(class)?;
        start(object, &mut *class)
    }

    fn PyObject_InitVar(object: P, class: *mut CType, count: isize) -> P {
        (*present(PyObject_Init(object, class))?.cast::<CVarObject>()).size = count;
        object
    }

    fn PyObject_GC_Del(object: P) {
        untrack(object);
        clear_weak_references(object);
        PyObject_ClearManagedDict(object);
        PyObject_Free(object.byte_sub(prefix_size(class_of(object).flags)).cast());
    }

    fn PyObject_CallFinalizer(object: P) {
        let this = peek(object);
        if has_mark(object) {
            thread_state::current().sheltered(|| release::finalize(&this));
        } else if class_of(object).finalize != 0 {
            typed::<Destructor>(class_of(object).finalize)(object);
        }
    }

    /// Returns -1, with no error, if the finalizer has revived the object.
    fn PyObject_CallFinalizerFromDealloc(object: P) -> c_int {
        if !class_of(object).class().slots().has(Slot::Del) {
            return Ok(0);
        }
        let count = &raw mut (*object.cast::<CObject>()).count;
        count.write_volatile(1);
        track(object);
        PyObject_CallFinalizer(object);
        count.write_volatile(count.read_volatile() - 1);
        -c_int::from(count.read_volatile() != 0)
    }

    /// Moves an untracked instance of a C class to a block with room for so many items.
    fn _PyObject_GC_Resize(object: P, count: usize) -> P {
        let (class, prefix) = (class_of(object), prefix_size(class_of(object).flags));
        if !class.has(flags::FOREIGN) {
            return Err(bad_call());
        }
        let size = count.saturating_add(1).saturating_mul(class.item_size as usize).saturating_add(prefix + class.basic_size as usize);
        let block = crate::api::memory::PyObject_Realloc(object.byte_sub(prefix).cast(), size);
        if block.is_null() {
            return Err(memory_error());
        }
        let moved = block.byte_add(prefix).cast::<CVarObject>();
        (*moved).size = count as isize;
        moved.cast()
    }
}
