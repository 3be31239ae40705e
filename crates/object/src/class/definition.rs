//! Builtin classes as process statics, prepared on first use.
//!
//! Invariant: a class is prepared before it has an instance or Python code sees it. Its
//! dictionary is filled later still, at the first lookup.

use std::cell::{Cell, RefCell};

use super::{Slot, Type, TypeState, flags};
use crate::memory::alloc::object_size;
use crate::memory::release::{free_instance, free_native};
use crate::memory::trace::Visitor;
use crate::native::{Member, MemberKind, Members};
use crate::prelude::*;
use crate::types::descriptors;
use crate::value::Header;

/// The Rust value inside instances of a builtin class. `#[py_class]` implements this.
///
/// # Safety
/// `static_type` must describe `Self`, with these flags.
pub unsafe trait Payload: Trace + Sized + 'static {
    const FLAGS: u64;
    /// The flag that marks all subclasses, if there is one.
    const FAMILY: u64;

    fn static_type() -> &'static StaticType;

    #[inline(always)]
    fn class() -> &'static Type {
        Self::static_type().class()
    }

    /// The bytes that follow a payload whose class has a tail.
    #[inline(always)]
    fn tail_size(&self) -> usize {
        if Self::FLAGS & flags::HAS_TAIL == 0 || Self::FLAGS & (flags::TUPLE | flags::BYTES | flags::INT) == 0 {
            return 0;
        }
        // SAFETY: tuples and bytes start with their length.
        let length = unsafe { std::ptr::from_ref(self).cast::<usize>().read() };
        match Self::FLAGS & flags::FAMILIES {
            flags::TUPLE => length * 8,
            flags::INT => crate::types::int::tail(length),
            _ => (length + 1).next_multiple_of(8),
        }
    }
}

/// What the runtime does with a payload without knowing its type. Each takes the object.
#[derive(Clone, Copy)]
pub struct PayloadOps {
    pub size: usize,
    /// Drops the payload, and returns the size of its tail.
    pub drop: Option<unsafe fn(*mut Header) -> usize>,
    pub trace: unsafe fn(*const Header, &mut Visitor<'_>),
    pub clear: unsafe fn(*const Header),
}

pub struct ClassDef {
    /// The name, after its module's unless that is `builtins`.
    pub name: &'static str,
    pub doc: &'static str,
    pub base: Option<fn() -> &'static StaticType>,
    pub flags: u64,
    pub payload: PayloadOps,
    /// Bytes that subclass instances keep free after the payload.
    pub reserve: usize,
    pub dealloc: unsafe extern "C" fn(*mut Header),
    /// Names, separated by spaces, of object fields after the base's. They read as `None` when unset.
    /// A name that starts with `-` gets no descriptor.
    pub fields: &'static str,
    pub members: &'static [Member],
}

impl ClassDef {
    pub const fn of<T: Payload>(name: &'static str, doc: &'static str) -> Self {
        unsafe fn drop_payload<T: Payload>(object: *mut Header) -> usize {
            // SAFETY: the caller passes a dying object with a `T` as payload.
            unsafe {
                let payload = object.add(1).cast::<T>();
                let tail = (*payload).tail_size();
                payload.drop_in_place();
                tail
            }
        }
        let payload = PayloadOps {
            size: object_size::<T>(),
            drop: if size_of::<T>() == 0 { None } else { Some(drop_payload::<T>) },
            // SAFETY: the caller passes a live object with a `T` as payload.
            trace: |object, visit| unsafe { (*object.add(1).cast::<T>()).trace(visit) },
            // SAFETY: as above.
            clear: |object| unsafe { (*object.add(1).cast::<T>()).break_cycles() },
        };
        let dealloc = if T::FLAGS & flags::HAS_DICT == 0 { free_native::<T> } else { free_instance };
        Self { name, doc, base: None, flags: T::FLAGS, payload, reserve: 0, dealloc, fields: "", members: &[] }
    }
}

#[repr(C)]
pub struct StaticType {
    header: Header,
    class: Type,
    definition: ClassDef,
    extensions: RefCell<Vec<&'static [Member]>>,
    /// Set when the class keeps its own `dealloc` although it has a `__del__`.
    finalizes_itself: Cell<bool>,
}

// SAFETY: classes are used only under the interpreter lock.
unsafe impl Sync for StaticType {}

/// Gives a class of another crate more members. Call it before the interpreter starts.
pub fn extend<T: Payload, M: Members>() {
    T::static_type().extend(M::MEMBERS);
}

impl StaticType {
    pub const fn new(definition: ClassDef) -> Self {
        Self {
            header: Header::immortal(std::ptr::null()),
            class: Type::unprepared(definition.flags, definition.dealloc),
            definition,
            extensions: RefCell::new(Vec::new()),
            finalizes_itself: Cell::new(false),
        }
    }

    pub fn extend(&self, members: &'static [Member]) {
        if !self.class.has(flags::READY) {
            self.extensions.borrow_mut().push(members);
        }
    }

    /// Says that the class's `dealloc` decides when `__del__` is worth calling.
    pub fn keep_dealloc(&self) {
        self.finalizes_itself.set(true);
    }

    #[inline(always)]
    pub const fn address(&self) -> *const Header {
        &raw const self.header
    }

    /// The class, for code that runs after the core classes are prepared.
    #[inline(always)]
    pub(crate) fn unprepared(&self) -> &Type {
        &self.class
    }

    #[inline(always)]
    pub fn class(&'static self) -> &'static Type {
        if !self.class.has(flags::READY) {
            self.prepare();
        }
        &self.class
    }

    /// The class, as an instance of a builtin metaclass. Call it before Python code first sees the class.
    pub fn with_metaclass(&'static self, metaclass: &'static Type) -> &'static Type {
        let class = self.class();
        if metaclass.holds::<Type>() && !metaclass.has(flags::HEAP_TYPE) {
            self.header.class.set(metaclass.as_obj().word().pointer());
        }
        class
    }

    pub(super) fn definition(&self) -> &ClassDef {
        &self.definition
    }

    pub(super) fn members(&self) -> impl Iterator<Item = &'static Member> + use<> {
        let extensions = self.extensions.borrow().clone();
        self.definition.members.iter().chain(extensions.into_iter().flatten())
    }

    #[cold]
    #[inline(never)]
    fn prepare(&'static self) {
        let (class, definition) = (&self.class, &self.definition);
        let is_object = self.address() == Object::static_type().address();
        let base = (!is_object).then(|| definition.base.unwrap_or(Object::static_type)().class());
        self.header.class.set(Type::static_type().address());
        let members_start = definition.payload.size + definition.reserve;
        let fields_start = base.map_or(0, Type::basic_size).max(members_start);
        let size = fields_start + 8 * definition.fields.split_whitespace().count();
        let mut state = TypeState::new(self.address(), definition.payload, members_start, base);
        state.origin = Some(self);
        if let Some(base) = base.filter(|base| base.state().payload.size == definition.payload.size) {
            state.layout_owner = base.state().layout_owner;
        }
        state.slots.set(Slot::New, None);
        let (mut compares, mut hashes) = (false, false);
        for member in self.members() {
            if let MemberKind::Slot(slot, function) = member.kind {
                state.slots.set(slot, Some(function));
                compares |= slot == Slot::Compare;
                hashes |= slot == Slot::Hash;
            }
        }
        if compares && !hashes {
            state.slots.set(Slot::Hash, None);
        }
        if let Some(base) = base.filter(|base| state.slots.new().is_none() && base.base().is_some()) {
            state.slots.inherit(base.slots(), Slot::New);
        }
        let finalizes = state.slots.del().is_some() && class.has(flags::COLLECTABLE) && !self.finalizes_itself.get();
        class.install(state, size, finalizes.then_some(free_instance as _));
        class.set_static_hierarchy(base);
        class.announce_change(None);
    }

    /// Makes the class's dictionary from its members.
    pub(super) fn make_dict(&'static self) -> PyResult<Ref<Dict>> {
        let (class, dict) = (&self.class, Dict::new());
        let members: Vec<_> = self.members().collect();
        for &member in &members {
            descriptors::describe(class, member, &members, &dict)?;
        }
        let fields = self.definition.fields.split_whitespace();
        let first = class.basic_size() - 8 * fields.clone().count();
        for (offset, name) in (first..).step_by(8).zip(fields).filter(|(_, name)| !name.starts_with('-')) {
            dict.set_str(name, descriptors::MemberDescriptor::new(class, Str::intern(name), offset, true))?;
        }
        if class.slots().hash().is_none() {
            dict.set_str("__hash__", none())?;
        }
        if class.has(flags::HAS_DICT) && class.base().is_some_and(|base| !base.has(flags::HAS_DICT)) {
            dict.set_default(name!("__dict__").as_obj(), descriptors::dict_descriptor(class))?;
        }
        let doc = Some(self.definition.doc).filter(|doc| !doc.is_empty());
        dict.set_default(name!("__doc__").as_obj(), doc.into_obj())?;
        Ok(dict)
    }
}
