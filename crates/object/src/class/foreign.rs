//! What the object model knows of classes and code that C extensions bring.
//!
//! Invariant: no class has the `FOREIGN` flag, and no list is exposed, until the C API has installed its hooks.

use std::cell::Cell;

use super::definition::PayloadOps;
use super::{TypeState, flags};
use crate::memory::cell::Locked;
use crate::prelude::*;
use crate::value::Header;

pub type Destructor = unsafe extern "C" fn(*mut Header);

/// The size of a `PyMemberDef`. A class whose metaclass is foreign ends in a table of them, for its `__slots__`.
pub const MEMBER_SIZE: usize = 40;

/// The ways into C code that uses the C API.
pub struct Gateway {
    /// Makes the module of a compiled extension from its spec.
    pub create_module: fn(&Obj) -> PyResult<Obj>,
    /// Runs that module's initialisation.
    pub execute_module: fn(&Obj) -> PyResult<()>,
    /// Makes `datetime_CAPI`, given the module that has the classes.
    pub datetime_capsule: fn(&Ref<Module>) -> PyResult<Obj>,
    /// Readies the runtime for a call that `ctypes` makes with the lock held.
    pub enter: fn() -> PyResult<()>,
    /// Takes the error that such a call has left.
    pub leave: fn() -> PyResult<()>,
}

/// What the C API provides once it is in use.
pub struct Hooks {
    /// Gives the form of a value that C code may read.
    pub expose: fn(Obj) -> Obj,
    /// Told of a new class, of new bases, or of the special attribute of a class that has changed.
    pub class_changed: fn(&Type, Option<&Ref<Str>>),
    /// Allocates a zeroed instance of a foreign class, with a tail of so many bytes.
    pub allocate: unsafe fn(&Type, usize) -> PyResult<*mut Header>,
    /// Whether a foreign class can be indexed by position.
    pub is_sequence: fn(&Type) -> bool,
    /// Calls a C destructor on a dying object.
    pub destroy: unsafe fn(*mut Header, Destructor),
}

// SAFETY: only code that holds the lock installs or reads the hooks.
static HOOKS: Locked<Cell<Option<&'static Hooks>>> = unsafe { Locked::new(Cell::new(None)) };

/// Installs the hooks, and says whether there were none before.
pub fn install(hooks: &'static Hooks) -> bool {
    HOOKS.replace(Some(hooks)).is_none()
}

/// The form of a value that C code may read. The gateway must have been entered.
pub fn expose(value: Obj) -> Obj {
    (hooks().expose)(value)
}

pub(crate) fn hooks() -> &'static Hooks {
    HOOKS.get().expect("an extension has been loaded")
}

impl Type {
    /// Makes a class of a type object whose size, flags, base, bases and dictionary C code has filled in.
    ///
    /// # Safety
    /// The object must never be freed. `payload` and `dealloc` must suit its instances.
    pub unsafe fn adopt(object: *mut Header, name: &str, payload: PayloadOps, dealloc: Destructor) -> PyResult<()> {
        // SAFETY: the caller gives a type object.
        let class = unsafe { &*object.add(1).cast::<Self>() };
        let (base, size) = (class.base().unwrap_or(Object::class()), class.basic_size());
        let mut state = TypeState::new(object, payload, size, Some(base));
        if base.state().members_start < base.basic_size() {
            state.members_start = base.state().members_start;
            state.members_limit =
                base.state().members_limit.min(if size > base.basic_size() { base.basic_size() } else { usize::MAX });
        }
        state.layout_owner = base.state().layout_owner;
        state.c_name = Some(name.into());
        state.name.set(Some(Str::intern(name.rsplit('.').next().unwrap_or(name))));
        class.install(state, size, Some(dealloc));
        class.mro.set(Some(Tuple::from_vec(class.linearize()?)));
        class.join_bases();
        Ok(())
    }

    /// Whether this very class was defined in C.
    pub fn is_from_c(&self) -> bool {
        self.state().c_name.is_some()
    }

    /// The `tp_doc` of a class that was defined in C, which an extension may set at any time.
    pub fn c_doc(&self) -> Option<String> {
        // SAFETY: the field is null, or a string that lasts as long as the class.
        let doc = || unsafe { std::ffi::CStr::from_ptr(self.c_doc.get()) }.to_string_lossy().into_owned();
        (self.is_from_c() && !self.c_doc.get().is_null()).then(doc)
    }

    /// The names in `__slots__`, in the order of their fields, which are the last of an instance.
    pub fn member_names(&self) -> &[String] {
        &self.state().member_names
    }

    /// Whether this very class was defined in Rust.
    pub fn is_builtin(&self) -> bool {
        self.state().origin.is_some()
    }

    /// The nearest class that was defined in C, this one included, whose layout instances have.
    pub fn c_base(&self) -> Option<&Self> {
        std::iter::successors(Some(self), |class| class.base()).find(|class| class.is_from_c())
    }

    /// Whether instances keep their `__dict__` in a field of a C structure.
    pub fn has_c_dict(&self) -> bool {
        self.has(flags::FOREIGN) && self.dict_offset.get() > 0
    }

    /// Lets the C API bring its view of the class up to date.
    pub fn announce_change(&self, name: Option<&Ref<Str>>) {
        if let Some(hooks) = HOOKS.get() {
            (hooks.class_changed)(self, name);
        }
    }
}

impl Obj {
    fn c_field<T>(&self, offset: fn(&Type) -> isize) -> Option<&Field<Option<T>>> {
        let header = self.header().filter(|header| header.class().has(flags::FOREIGN) && offset(header.class()) > 0)?;
        // SAFETY: the class says that its instances have a pointer there.
        Some(unsafe { &*std::ptr::from_ref(header).byte_offset(offset(header.class())).cast() })
    }

    /// The field of a C structure that holds the `__dict__`.
    pub fn c_dict(&self) -> Option<&Field<Option<Ref<Dict>>>> {
        self.c_field(|class| class.dict_offset.get())
    }

    /// That `__dict__`, which is made if need be.
    pub(crate) fn ensure_c_dict(&self) -> Option<Ref<Dict>> {
        let field = self.c_dict()?;
        if !field.is_some() {
            field.set(Some(Dict::new()));
        }
        field.get()
    }

    /// A C destructor asks for weak references to be cleared only if the field for their list is not null.
    pub(crate) fn note_weak_reference(&self) {
        if let Some(field) = self.c_field(|class| class.weak_list_offset.get()) {
            std::mem::forget(field.replace(Some(none())));
        }
    }
}

/// The signature that a doc may open with, after the name and before a line of two dashes, and the rest of the doc.
pub fn split_doc(name: &str, doc: &str) -> (Option<String>, Option<String>) {
    let declared = doc.strip_prefix(name.rsplit('.').next().unwrap_or_default()).filter(|rest| rest.starts_with('('));
    let parts = declared.and_then(|rest| rest.split_once(")\n--\n\n")).filter(|(first, _)| !first.contains("\n\n"));
    let rest = parts.map_or(doc, |(_, rest)| rest);
    (parts.map(|(first, _)| format!("{first})")), (!rest.is_empty()).then(|| rest.to_owned()))
}
