//! `threading.local`.
//!
//! Invariant: the object owns each thread's attributes, and the thread refers to the object weakly, so the attributes
//! go when either of them does.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;

use foldhash::fast::FixedState;
use krait_object::class::Slot;
use krait_object::prelude::*;

use crate::weakref::WeakRef;

#[derive(Default)]
struct LastThreadNumber(Cell<u64>);

/// The objects in which this thread has attributes.
struct Used {
    /// Unlike an ident, never given to another thread.
    thread_number: u64,
    locals: RefCell<Vec<Ref<WeakRef>>>,
}

impl Default for Used {
    fn default() -> Self {
        let LastThreadNumber(last) = interpreter().state();
        Self { thread_number: last.replace(last.get() + 1), locals: RefCell::default() }
    }
}

/// Drops the attributes that the calling thread has in any object.
pub fn leave_thread() {
    let used = thread().state::<Used>();
    // A finalizer can add more.
    while let Some(link) = { used.locals.borrow_mut().pop() } {
        if let Some(Ok(local)) = link.get().map(Obj::downcast::<Local>) {
            let attributes = local.attributes.borrow_mut().remove(&used.thread_number);
            drop(attributes);
        }
    }
}

/// An object whose attributes are different for each thread.
#[py_class("_thread._local", subclassable, weakref)]
pub struct Local {
    /// What `__init__` is called with in each thread.
    args: Ref<Tuple>,
    keywords: Ref<Dict>,
    attributes: Guarded<HashMap<u64, Ref<Dict>, FixedState>>,
}

impl Local {
    fn add_thread(this: &Ref<Self>, used: &Used) -> PyResult<Ref<Dict>> {
        let (dict, link) = (Dict::new(), WeakRef::to(this.as_obj())?);
        this.attributes.borrow_mut().insert(used.thread_number, dict.clone());
        let mut locals = used.locals.borrow_mut();
        if locals.len() == locals.capacity() {
            locals.retain(|link| link.get().is_some());
            let live = locals.len();
            locals.reserve(live);
        }
        locals.push(link);
        Ok(dict)
    }

    fn dict(this: &Ref<Self>) -> PyResult<Ref<Dict>> {
        let used = thread().state::<Used>();
        if let Some(dict) = this.attributes.borrow().get(&used.thread_number) {
            return Ok(dict.clone());
        }
        let dict = Self::add_thread(this, &used)?;
        if has_init(this.as_obj().class()) {
            let init = this.as_obj().special(name!("__init__"))?.unwrap_or_default();
            init.call_with_dict(&this.args, Some(&this.keywords)).inspect_err(|_| {
                this.attributes.borrow_mut().remove(&used.thread_number);
            })?;
        }
        Ok(dict)
    }

    fn assign(this: &Ref<Self>, name: &Obj, value: Option<&Obj>) -> PyResult<()> {
        let (name, dict, object) = (name.attribute_name()?, Self::dict(this)?, this.as_obj());
        if name.eq_str("__dict__") {
            return Err(error!(AttributeError, "'{}' object attribute '__dict__' is read-only", object.class().name()));
        }
        object.set_through_descriptor(name, value).unwrap_or_else(|| match value {
            Some(value) => dict.set(name.to_obj(), value.clone()),
            None => dict.remove(name.as_obj())?.map(drop).ok_or_else(|| object.no_attribute(name)),
        })
    }
}

pub fn has_init(class: &Type) -> bool {
    !class.slots().same(Object::class().slots(), Slot::Init)
}

#[py_methods]
impl Local {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        if !args.all().is_empty() && !has_init(class) {
            return Err(type_error!("Initialization arguments are not supported"));
        }
        let (keywords, args) = (args.keywords().to_dict()?, Tuple::from_slice(args.values()));
        let local = Ref::new_of(class, Self { args, keywords, attributes: Guarded::default() })?;
        Self::add_thread(&local, &thread().state()).map(|_| local)
    }

    fn __getattribute__(this: &Ref<Self>, name: &Obj) -> PyResult<Obj> {
        let (name, dict, object) = (name.attribute_name()?, Self::dict(this)?, this.as_obj());
        let is_overridden = || object.class().lookup(name).is_some_and(|found| found.class().is_data_descriptor());
        match dict.get_name(name) {
            _ if name.eq_str("__dict__") => Ok(dict.into()),
            Some(value) if !is_overridden() => Ok(value),
            _ => object.generic_get_attr(name),
        }
    }

    fn __setattr__(this: &Ref<Self>, name: &Obj, value: &Obj) -> PyResult<()> {
        Self::assign(this, name, Some(value))
    }

    fn __delattr__(this: &Ref<Self>, name: &Obj) -> PyResult<()> {
        Self::assign(this, name, None)
    }
}
