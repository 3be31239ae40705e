//! Capsules, which only C code makes or opens.

use std::cell::Cell;
use std::ffi::{CStr, c_char, c_void};

use crate::class::foreign::{Destructor, hooks};
use crate::memory::cell::NoPython;
use crate::memory::release::{free_native, postpone};
use crate::prelude::*;
use crate::value::Header;

/// A pointer that one extension module hands to another.
#[py_class("PyCapsule", symbol = "PyCapsule_Type", dealloc = free_capsule)]
#[derive(Default)]
pub struct Capsule {
    pub pointer: Cell<*mut c_void>,
    name: Cell<*const c_char>,
    pub context: Cell<*mut c_void>,
    pub destructor: Cell<Option<Destructor>>,
}

unsafe extern "C" fn free_capsule(object: *mut Header) {
    // SAFETY: the object is a capsule whose count is zero.
    unsafe {
        match (*object.add(1).cast::<Capsule>()).destructor.get() {
            Some(_) if NoPython::in_force() => return postpone(object),
            Some(destructor) => (hooks().destroy)(object, destructor),
            None => {}
        }
        free_native::<Capsule>(object);
    }
}

impl Capsule {
    pub fn name(&self) -> Option<&CStr> {
        // SAFETY: `set_name` was promised a string that lasts.
        (!self.name.get().is_null()).then(|| unsafe { CStr::from_ptr(self.name.get()) })
    }

    /// # Safety
    /// The name must be null, or a string that outlives the capsule.
    pub unsafe fn set_name(&self, name: *const c_char) {
        self.name.set(name);
    }
}

#[py_methods]
impl Capsule {
    fn __repr__(this: &Ref<Self>) -> String {
        let name = this.name().map_or("NULL".into(), |name| format!("\"{}\"", name.to_string_lossy()));
        format!("<capsule object {name} at {:#x}>", this.as_obj().id())
    }
}
