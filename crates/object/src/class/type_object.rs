//! A class: CPython's `PyTypeObject`, with krait's own state behind `tp_cache`.

use std::cell::{Cell, OnceCell, RefCell};
use std::mem::{ManuallyDrop, offset_of};

use super::definition::PayloadOps;
use super::{Slots, StaticType, flags};
use crate::memory::trace::Visitor;
use crate::prelude::*;
use crate::value::Header;

type Dealloc = unsafe extern "C" fn(*mut Header);

/// The class of classes: type(object) is an object's class, and type(name, bases, dict) makes one.
#[py_class(
    "type",
    symbol = "PyType_Type",
    subclassable,
    weakref,
    no_methods,
    manual_trace,
    flags = flags::TYPE | flags::HAS_TAIL,
    reserve = 936 - 416,
    dealloc = crate::memory::release::free_instance
)]
pub struct Type {
    _size_and_name: [usize; 2],
    basic_size: Cell<usize>,
    _c_slots: [usize; 16],
    flags: Cell<u64>,
    pub(super) c_doc: Cell<*const std::ffi::c_char>,
    _c_collection: [usize; 3],
    pub(super) weak_list_offset: Cell<isize>,
    _c_tables: [usize; 5],
    pub(super) base: Field<Option<Ref<Type>>>,
    pub(super) dict: OnceCell<Ref<Dict>>,
    _c_descriptor: [usize; 2],
    pub(super) dict_offset: Cell<isize>,
    _c_lifecycle: [usize; 5],
    pub(super) bases: Field<Option<Ref<Tuple>>>,
    pub(super) mro: Field<Option<Ref<Tuple>>>,
    state: Cell<*mut TypeState>,
    /// In place of `tp_subclasses`, which leaves `tp_dealloc` to C code.
    dealloc_slot: Cell<Dealloc>,
    _c_lists: [usize; 2],
    pub(super) version: Cell<u32>,
    _c_end: [usize; 3],
}

const _: () = {
    const HEADER: usize = size_of::<Header>();
    assert!(HEADER + size_of::<Type>() == 416 && HEADER + offset_of!(Type, dealloc_slot) == 360);
    assert!(HEADER + offset_of!(Type, flags) == 168 && HEADER + offset_of!(Type, base) == 256);
    assert!(HEADER + offset_of!(Type, state) == 352 && HEADER + offset_of!(Type, version) == 384);
};

pub struct TypeState {
    pub slots: Slots,
    pub payload: PayloadOps,
    /// The offset of the first object field after the payload; they run to the basic size.
    pub members_start: usize,
    /// Where they end sooner, because the fields of a C structure follow.
    pub(super) members_limit: usize,
    /// The dotted name of a class that was defined in C.
    pub(super) c_name: Option<Box<str>>,
    /// How many attribute values a new instance has room for.
    pub inline_attributes: Cell<u16>,
    /// How many more shapes this class's instances may create.
    pub(crate) shape_budget: Cell<u16>,
    /// Set once an instance has left this class: borrows of the class may outlive that reference.
    pub(super) pinned: Cell<bool>,
    pub(super) custom_mro: Cell<bool>,
    pub(super) honest_version: Cell<Option<u32>>,
    pub(super) plain_check_version: Cell<Option<u32>>,
    /// The names in `__slots__` that became members, in order.
    pub(super) member_names: Vec<String>,
    /// The builtin class whose payload instances have.
    pub(super) layout_owner: *const Header,
    pub(super) origin: Option<&'static StaticType>,
    this: ManuallyDrop<Ref<Type>>,
    pub name: Field<Option<Ref<Str>>>,
    pub qualname: Field<Option<Ref<Str>>>,
    /// Direct subclasses, unowned: each removes itself when it dies.
    pub(super) subclasses: RefCell<Vec<*const Type>>,
}

impl TypeState {
    pub(super) fn new(this: *const Header, payload: PayloadOps, members_start: usize, base: Option<&Type>) -> Self {
        Self {
            slots: base.map_or_else(Slots::default, |base| base.slots().clone()),
            payload,
            members_start,
            members_limit: base.map_or(usize::MAX, |base| base.state().members_limit),
            c_name: None,
            inline_attributes: Cell::new(0),
            shape_budget: Cell::new(400),
            pinned: Cell::new(false),
            custom_mro: Cell::new(false),
            honest_version: Cell::new(None),
            plain_check_version: Cell::new(None),
            member_names: Vec::new(),
            layout_owner: this,
            origin: None,
            // SAFETY: the state lives no longer than its class, and this handle is never dropped.
            this: ManuallyDrop::new(unsafe { Ref::from_pointer(this) }),
            name: Field::default(),
            qualname: Field::default(),
            subclasses: RefCell::default(),
        }
    }
}

impl Type {
    pub(super) const fn unprepared(class_flags: u64, dealloc: Dealloc) -> Self {
        Self {
            _size_and_name: [0; 2],
            basic_size: Cell::new(0),

            dealloc_slot: Cell::new(dealloc),
            _c_slots: [0; 16],
            flags: Cell::new(class_flags),
            c_doc: Cell::new(std::ptr::null()),
            _c_collection: [0; 3],
            weak_list_offset: Cell::new(0),
            _c_tables: [0; 5],
            base: Field::new(None),
            dict: OnceCell::new(),
            _c_descriptor: [0; 2],
            dict_offset: Cell::new(0),
            _c_lifecycle: [0; 5],
            bases: Field::new(None),
            mro: Field::new(None),
            state: Cell::new(std::ptr::null_mut()),
            _c_lists: [0; 2],
            version: Cell::new(0),
            _c_end: [0; 3],
        }
    }

    pub(super) fn install(&self, state: TypeState, basic_size: usize, dealloc: Option<Dealloc>) {
        self.state.set(Box::into_raw(Box::new(state)));
        self.basic_size.set(basic_size);
        self.dealloc_slot.set(dealloc.unwrap_or(self.dealloc_slot.get()));
        self.flags.set(self.flags() | flags::READY);
    }

    #[inline(always)]
    pub fn dealloc(&self) -> Dealloc {
        self.dealloc_slot.get()
    }

    #[inline(always)]
    pub fn state(&self) -> &TypeState {
        // SAFETY: a class is prepared before anyone sees it, and owns its state from then on.
        unsafe { &*self.state.get() }
    }

    #[inline(always)]
    pub fn slots(&self) -> &Slots {
        &self.state().slots
    }

    #[inline(always)]
    pub fn flags(&self) -> u64 {
        self.flags.get()
    }

    #[inline(always)]
    pub fn has(&self, flag: u64) -> bool {
        self.flags() & flag != 0
    }

    /// Changes `ABSTRACT`, `SEQUENCE`, `MAPPING`, `IMMUTABLE` or `BASE_TYPE`; other bits describe the layout.
    pub fn set_flag(&self, flag: u64, on: bool) {
        let flag = flag & (flags::ABSTRACT | flags::SEQUENCE | flags::MAPPING | flags::IMMUTABLE | flags::BASE_TYPE);
        self.flags.set(if on { self.flags() | flag } else { self.flags() & !flag });
        self.modified();
    }

    #[inline(always)]
    pub fn basic_size(&self) -> usize {
        self.basic_size.get()
    }

    /// The number that caches guard on, or zero. It is never issued twice.
    #[inline(always)]
    pub fn version(&self) -> u32 {
        self.version.get()
    }

    #[inline(always)]
    pub fn is(&self, other: &Self) -> bool {
        std::ptr::eq(self, other)
    }

    #[inline(always)]
    pub fn is_exactly<T: Payload>(&self) -> bool {
        self.is(T::static_type().unprepared())
    }

    #[inline(always)]
    pub fn as_obj(&self) -> &Obj {
        self.state().this.as_obj()
    }

    #[inline(always)]
    pub fn to_ref(&self) -> Ref<Self> {
        // SAFETY: a `Type` exists only as the payload of a class.
        unsafe { Ref::from_payload(self) }
    }

    #[inline(always)]
    pub fn to_obj(&self) -> Obj {
        self.to_ref().into()
    }

    #[inline(always)]
    pub fn layout_owner(&self) -> &'static Self {
        // SAFETY: it is a static class.
        unsafe { &*self.state().layout_owner.add(1).cast() }
    }

    /// The base whose layout this class extends: `__base__`.
    #[inline]
    pub fn base(&self) -> Option<&Self> {
        // SAFETY: a class pins its old base before it takes another, so the payload stays alive.
        unsafe { self.base.peek() }.as_deref()
    }

    /// Whether instances have a payload that starts with a `T`.
    #[inline(always)]
    pub fn holds<T: Payload>(&self) -> bool {
        #[inline(always)]
        fn extends(class: &Type, target: &Type) -> bool {
            std::iter::successors(class.base(), |class| class.base()).any(|class| class.is(target))
        }
        let target = T::static_type().unprepared();
        if T::FAMILY != 0 {
            self.has(T::FAMILY)
        } else if size_of::<T>() == 0 {
            self.is_subclass(target)
        } else {
            self.is(target) || (T::FLAGS & (flags::BASE_TYPE | flags::NATIVE_BASE) != 0 && extends(self, target))
        }
    }

    /// The name that error messages use: `int`, `collections.deque`, or a Python class's `__name__`.
    pub fn name(&self) -> String {
        match self.state().origin {
            Some(origin) => origin.definition().name.to_owned(),
            None => self.state().c_name.as_deref().map_or_else(|| self.short_name().to_string(), String::from),
        }
    }

    /// `__name__`.
    pub fn short_name(&self) -> Ref<Str> {
        self.state().name.get().unwrap_or_else(|| {
            let dotted = self.state().origin.map_or("", |origin| origin.definition().name);
            let name = Str::intern(dotted.rsplit('.').next().unwrap_or(dotted));
            self.state().name.set(Some(name.clone()));
            name
        })
    }

    /// `__qualname__`.
    pub fn qualname(&self) -> Ref<Str> {
        self.state().qualname.get().unwrap_or_else(|| self.short_name())
    }

    /// `__module__`.
    pub fn module(&self) -> Option<Obj> {
        let of_c = self.state().c_name.as_deref().filter(|_| !self.has(flags::HEAP_TYPE));
        match self.state().origin.map(|origin| origin.definition().name).or(of_c) {
            Some(dotted) => Some(dotted.rsplit_once('.').map_or("builtins", |parts| parts.0).into_obj()),
            None => self.dict().get_name(name!("__module__")),
        }
    }

    /// The qualified name, after the module's unless that is `builtins`.
    pub fn full_name(&self) -> String {
        match self.module().as_ref().and_then(Obj::cast::<Str>) {
            Some(module) if !module.eq_str("builtins") => format!("{module}.{}", self.qualname()),
            _ => self.qualname().to_string(),
        }
    }

    /// A builtin class's doc comment.
    pub fn builtin_doc(&self) -> Option<&'static str> {
        self.state().origin.map(|origin| origin.definition().doc)
    }

    /// The parameters of a builtin class's constructor, as `inspect` reads them.
    pub fn builtin_signature(&self) -> Option<&'static str> {
        let constructors =
            self.state().origin?.members().filter(|member| matches!(member.name(), "__new__" | "__init__"));
        constructors.filter_map(|member| member.signature()).find(|signature| *signature != "(*args, **kwargs)")
    }

    /// The class's own namespace. Change it through `set_attribute`, which keeps the slots right.
    pub fn dict(&self) -> &Ref<Dict> {
        if let Some(dict) = self.dict.get() {
            return dict;
        }
        let made = self.state().origin.and_then(|origin| origin.make_dict().ok());
        made.iter().for_each(|dict| dict.cache_as_namespace());
        self.dict.get_or_init(|| made.unwrap_or_else(Dict::new))
    }
}

// SAFETY: these are the handles that a class owns.
unsafe impl Trace for Type {
    fn trace(&self, visit: &mut Visitor<'_>) {
        self.base.trace(visit);
        self.bases.trace(visit);
        self.mro.trace(visit);
        self.dict.get().into_iter().for_each(|dict| dict.trace(visit));
    }

    fn break_cycles(&self) {
        self.modified();
        self.mro.set(None);
        self.dict.get().into_iter().for_each(|dict| Dict::clear(dict));
    }
}

impl Drop for Type {
    fn drop(&mut self) {
        // C code may allocate a type object and never finish it.
        if self.state.get().is_null() {
            return;
        }
        self.leave_bases();
        // SAFETY: only heap classes are dropped, and each owns its boxed state.
        drop(unsafe { Box::from_raw(self.state.get()) });
    }
}
