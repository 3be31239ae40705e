//! `_weakref`: weak references and proxies.
//!
//! Invariant: an object has at most one plain reference and one plain proxy without a callback; they are shared.

mod proxy;

use std::cell::Cell;

use krait_object::memory::weak::WeakLink;
use krait_object::prelude::*;
use proxy::{CallableProxy, Proxy};

pub const MODULE: ModuleDef = ModuleDef { name: "_weakref", doc: "References that do not keep an object alive.", init };

fn init(module: &Ref<Module>) -> PyResult<()> {
    module.add_functions::<Functions>()?;
    module.set("ref", WeakRef::class())?;
    module.add_class::<WeakRef>()?;
    module.add_class::<Proxy>()?;
    module.add_class::<CallableProxy>()
}

/// A link of the given class to `referent`: a shared one if it can be, or else what `make` returns.
fn link_to<T: Payload>(class: &Type, referent: &Obj, callback: Option<&Obj>, make: fn() -> T) -> PyResult<Ref<T>> {
    if class.is_exactly::<T>()
        && callback.is_none()
        && let Some(Ok(shared)) = WeakLink::shared(referent, class).map(|link| link.into_obj().downcast())
    {
        return Ok(shared);
    }
    let link = Ref::new_of(class, make())?;
    WeakLink::attach(link.as_obj().parse()?, referent, callback.cloned()).map(|()| link)
}

/// Refers to an object without keeping it alive; calling it gives the object, or None: ref(object, callback=None).
#[py_class("weakref.ReferenceType", symbol = "_PyWeakref_RefType", subclassable, base = WeakLink)]
#[derive(Default)]
pub struct WeakRef {
    link: WeakLink,
    hash: Cell<Option<i64>>,
}

impl WeakRef {
    pub fn to(referent: &Obj) -> PyResult<Ref<Self>> {
        link_to(Self::class(), referent, None, Self::default)
    }

    #[inline]
    pub fn get(&self) -> Option<Obj> {
        self.link.referent()
    }
}

fn arguments<'a>(method: &str, values: &'a [Obj]) -> PyResult<(&'a Obj, Option<&'a Obj>)> {
    match values {
        [referent] => Ok((referent, None)),
        [referent, callback] => Ok((referent, Some(callback).filter(|callback| !callback.is_none()))),
        [] => Err(type_error!("{method} expected at least 1 argument, got 0")),
        _ => Err(type_error!("{method} expected at most 2 arguments, got {}", values.len())),
    }
}

#[py_methods]
impl WeakRef {
    fn __new__(class: &Type, args: Args<'_>) -> PyResult<Ref<Self>> {
        let (referent, callback) = arguments("__new__", args.values())?;
        link_to(class, referent, callback, Self::default)
    }

    fn __init__(&self, args: Args<'_>) -> PyResult<()> {
        arguments("__init__", args.without_keywords("ref")?).map(drop)
    }

    fn __call__(&self, args: Args<'_>) -> PyResult<Option<Obj>> {
        match args.without_keywords("weakref")?.len() {
            0 => Ok(self.get()),
            count => Err(type_error!("weakref expected 0 arguments, got {count}")),
        }
    }

    fn __hash__(&self) -> PyResult<i64> {
        let compute = || self.get().ok_or_else(|| type_error!("weak object has gone away"))?.hash();
        self.hash.get().map_or_else(compute, Ok).inspect(|&hash| self.hash.set(Some(hash)))
    }

    fn __richcmp__(this: &Ref<Self>, other: &Obj, op: CompareOp) -> PyResult<Obj> {
        match other.cast::<Self>().filter(|_| op.is_equality()).map(|other| this.get().zip(other.get())) {
            None => Ok(not_implemented()),
            Some(Some((left, right))) => left.rich_compare(&right, op),
            Some(None) => Ok(Obj::bool(this.as_obj().is(other) == (op == CompareOp::Eq))),
        }
    }

    fn __repr__(this: &Ref<Self>) -> PyResult<String> {
        let address = this.as_obj().id();
        let Some(referent) = this.get() else { return Ok(format!("<weakref at {address:#x}; dead>")) };
        let name = referent.special(name!("__name__"))?.and_then(|name| Some(format!(" ({})", name.cast::<Str>()?)));
        let (class, name) = (referent.class().full_name(), name.unwrap_or_default());
        Ok(format!("<weakref at {address:#x}; to '{class}' at {:#x}{name}>", referent.id()))
    }

    /// A generic alias such as ref[int].
    #[py(classmethod)]
    fn __class_getitem__(class: &Type, parameters: &Obj) -> PyResult<Obj> {
        class.generic_alias(parameters)
    }

    /// What is to be called when the object dies.
    #[py(getter)]
    fn __callback__(&self) -> Option<Obj> {
        self.link.callback.get()
    }
}

#[py_functions]
impl Functions {
    /// The number of weak references and proxies to the object.
    fn getweakrefcount(object: &Obj) -> usize {
        WeakLink::links_to(object).count()
    }

    /// The weak references and proxies to the object, with the shared ones first.
    fn getweakrefs(object: &Obj) -> Vec<Ref<WeakLink>> {
        let mut links: Vec<_> = WeakLink::links_to(object).collect();
        links.sort_by_key(|link| match link.as_obj() {
            _ if link.callback.is_some() => 2,
            link if link.exact::<WeakRef>().is_some() => 0,
            link => 1 + u8::from(link.is_a::<WeakRef>()),
        });
        links
    }

    /// An object that stands in for another without keeping it alive.
    fn proxy(object: &Obj, #[arg(none)] callback: Option<&Obj>) -> PyResult<Obj> {
        Ok(match object.is_callable() {
            true => link_to(CallableProxy::class(), object, callback, CallableProxy::default)?.into(),
            false => link_to(Proxy::class(), object, callback, Proxy::default)?.into(),
        })
    }

    /// Removes a key if its value is a weak reference whose object has died.
    fn _remove_dead_weakref(dct: &Dict, key: &Obj) -> PyResult<()> {
        let Some(value) = dct.get(key)? else { return Ok(()) };
        let link = value.cast::<WeakLink>().ok_or_else(|| type_error!("not a weakref"))?;
        if link.referent().is_some() {
            return Ok(());
        }
        // Comparing keys can let another thread store a live reference meanwhile, and that one has to stay.
        dct.remove(key)?
            .filter(|removed| !removed.is(&value))
            .map_or(Ok(()), |live| dct.set_default(key, live).map(drop))
    }
}
