//! The structures of CPython's public headers.

use std::mem::offset_of;

use krait_object::value::Header;

use crate::prelude::*;

/// A `PyObject *`, which may be null.
pub type P = *mut Header;

/// The address of a C function, or zero.
pub type Function = usize;

/// The function at an address, with the signature that its place gives it.
pub unsafe fn typed<F: Copy>(function: Function) -> F {
    const { assert!(size_of::<F>() == size_of::<Function>()) };
    std::mem::transmute_copy(&function)
}

/// The bits of `tp_flags` that only C code uses.
pub mod c_flags {
    pub const NO_INSTANCES: u64 = 1 << 7;
    pub const VECTORCALL: u64 = 1 << 11;
    /// C code reads values out of instances, although the class is of no family. The bit is ours.
    pub const HAS_VALUES: u64 = 1 << 34;
}

#[repr(C)]
pub struct CObject {
    pub count: u32,
    pub immortal: u32,
    pub class: *mut CType,
}

#[repr(C)]
pub struct CVarObject {
    pub head: CObject,
    pub size: isize,
}

pub unsafe fn class_of<'a>(object: P) -> &'a mut CType {
    &mut *(*object.cast::<CObject>()).class
}

pub unsafe fn make_immortal(object: P) {
    let head = &mut *object.cast::<CObject>();
    (head.count, head.immortal) = (3 << 30, 5 << 16);
}

#[repr(C)]
pub struct CType {
    pub head: CVarObject,
    pub name: *const c_char,
    pub basic_size: isize,
    pub item_size: isize,
    pub dealloc: Function,
    pub vectorcall_offset: isize,
    pub getattr: Function,
    pub setattr: Function,
    pub as_async: *mut Function,
    pub repr: Function,
    pub as_number: *mut Function,
    pub as_sequence: *mut Function,
    pub as_mapping: *mut Function,
    pub hash: Function,
    pub call: Function,
    pub str: Function,
    pub getattro: Function,
    pub setattro: Function,
    pub as_buffer: *mut Function,
    pub flags: u64,
    pub doc: *const c_char,
    pub traverse: Function,
    pub clear: Function,
    pub compare: Function,
    pub weak_list_offset: isize,
    pub iter: Function,
    pub next: Function,
    pub methods: *const MethodDef,
    pub members: *const MemberDef,
    pub getsets: *const GetSetDef,
    pub base: *mut CType,
    pub dict: P,
    pub get: Function,
    pub set: Function,
    pub dict_offset: isize,
    pub init: Function,
    pub alloc: Function,
    pub new: Function,
    pub free: Function,
    pub is_gc: Function,
    pub bases: P,
    _runtime: [usize; 4],
    pub del: Function,
    _version: usize,
    pub finalize: Function,
    pub vectorcall: Function,
    _watchers: usize,
}

#[repr(C)]
pub struct CHeapType {
    pub class: CType,
    pub as_async: [Function; 4],
    pub as_number: [Function; 36],
    pub as_mapping: [Function; 3],
    pub as_sequence: [Function; 10],
    pub as_buffer: [Function; 2],
    pub name: P,
    _slots: P,
    pub qualname: P,
    _keys: usize,
    pub module: P,
    _name_storage: usize,
    pub token: *mut c_void,
    _caches: [usize; 3],
}

const _: () = assert!(size_of::<CType>() == 416 && offset_of!(CType, finalize) == 392);
const _: () = assert!(size_of::<CHeapType>() == 936 && offset_of!(CHeapType, module) == 888);

/// A class as C code sees it.
pub fn c_type<'a>(class: &Type) -> &'a mut CType {
    // SAFETY: a class has the layout of a `PyTypeObject`.
    unsafe { &mut *class.as_obj().word().pointer().cast() }
}

impl CType {
    pub fn pointer(&self) -> P {
        std::ptr::from_ref(self).cast_mut().cast()
    }

    /// The same class, which must be ready.
    pub fn class<'a>(&self) -> &'a Type {
        // SAFETY: a class that is ready is a `Type` after its header.
        unsafe { &*self.pointer().add(1).cast() }
    }

    #[inline(always)]
    pub fn has(&self, flag: u64) -> bool {
        self.flags & flag != 0
    }

    /// The class's dictionary, which is made if need be.
    pub unsafe fn namespace(&mut self) -> PyResult<Ref<Dict>> {
        if self.dict.is_null() {
            self.dict = give(Dict::new());
        }
        Ref::from_c(self.dict)
    }

    pub fn heap_part<'a>(&mut self) -> Option<&'a mut CHeapType> {
        // SAFETY: a class on the heap is allocated as a `PyHeapTypeObject`.
        self.has(flags::HEAP_TYPE).then(|| unsafe { &mut *std::ptr::from_mut(self).cast() })
    }
}

impl CHeapType {
    /// Points the class at the tables of slots that lie inside it.
    pub fn link_tables(&mut self) {
        self.class.as_async = self.as_async.as_mut_ptr();
        self.class.as_number = self.as_number.as_mut_ptr();
        self.class.as_mapping = self.as_mapping.as_mut_ptr();
        self.class.as_sequence = self.as_sequence.as_mut_ptr();
        self.class.as_buffer = self.as_buffer.as_mut_ptr();
    }
}

#[repr(C)]
pub struct MethodDef {
    pub name: *const c_char,
    pub function: Function,
    pub flags: c_int,
    pub doc: *const c_char,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct MemberDef {
    pub name: *const c_char,
    pub kind: c_int,
    pub offset: isize,
    pub flags: c_int,
    pub doc: *const c_char,
}

const _: () = assert!(size_of::<MemberDef>() == krait_object::class::foreign::MEMBER_SIZE);

#[repr(C)]
pub struct GetSetDef {
    pub name: *const c_char,
    pub get: Option<unsafe extern "C" fn(P, *mut c_void) -> P>,
    pub set: Option<unsafe extern "C" fn(P, P, *mut c_void) -> c_int>,
    pub doc: *const c_char,
    pub closure: *mut c_void,
}

/// An entry in the specification of a class or of a module.
#[repr(C)]
pub struct NumberedSlot {
    pub number: c_int,
    pub value: usize,
}

/// The entries of a table that may be null, up to the one whose first field, an `End`, is zero.
pub unsafe fn entries<T: 'static, End: Default + PartialEq>(table: *const T) -> impl Iterator<Item = &'static T> {
    let all = (0..).map_while(move |index| (!table.is_null()).then(|| table.add(index)));
    all.take_while(|entry| entry.cast::<End>().read() != End::default()).map(|entry| &*entry)
}

/// The entries of a table of things with names.
pub unsafe fn named<T: 'static>(table: *const T) -> impl Iterator<Item = &'static T> {
    entries::<T, usize>(table)
}
